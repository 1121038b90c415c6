//! What a merge of duplicates did.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::diff::{Diff, FieldChange, contrast};
use crate::operator::text::{counted, joined};
use crate::record::{ConnectorName, RecordId, SessionId};

/// What a merge changed in the hub. The systems follow at the next session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Merge {
    /// What to [undo](crate::Hub::undo). `None` for a preview, and if nothing was merged.
    pub session: Option<SessionId>,
    /// The pairs that were merged, or would be.
    pub merged: Vec<MergedPair>,
    /// Why each of the other pairs was left.
    pub left: Vec<String>,
}

/// Two records that are now one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MergedPair {
    /// The record that stays, and what it gains.
    pub kept: Diff,
    /// The record that goes, with its rows.
    pub spare: RecordId,
    /// Its name.
    pub description: String,
    /// Its values that differed, each as `before`, with the one that stays as `after`.
    /// [`Hub::bring_back`](crate::Hub::bring_back) takes one.
    pub lost: Vec<FieldChange>,
    /// The systems that take no deletes, in which its row stays and stops syncing.
    pub stays_in: Vec<ConnectorName>,
}

impl Display for MergedPair {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} takes in {}", self.kept.description, self.description)?;
        if !self.stays_in.is_empty() {
            write!(
                f,
                "; the spare item in {} cannot be deleted, and stops syncing",
                joined(&self.stays_in, ", ")
            )?;
        }
        self.kept.write_fields(f)?;
        self.lost.iter().try_for_each(|FieldChange { field, before, after }| {
            let [lost, kept] = contrast(before.as_ref(), after.as_ref());
            write!(f, "\n      {field}: kept {kept}; {lost} can be brought back")
        })
    }
}

impl Display for Merge {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let pairs = counted(self.merged.len(), "pair");
        match self.session {
            _ if self.merged.is_empty() => f.write_str("There is nothing to merge.")?,
            Some(_) => write!(f, "Merged {pairs}. The systems follow at the next sync.")?,
            None => write!(f, "Nothing was changed. This would merge {pairs}:")?,
        }
        self.merged.iter().try_for_each(|pair| write!(f, "\n  {pair}"))?;
        self.left.iter().try_for_each(|why| write!(f, "\n  left: {why}"))
    }
}
