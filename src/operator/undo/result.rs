//! What an undo or a split changed in the hub.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::connector::Look;
use crate::operator::activity::result::Action;
use crate::operator::diff::Diff;
use crate::operator::text::{counted, joined, moment};
use crate::record::{ConnectorName, FieldName, Printable, RecordId, SessionId, Timestamp};
use crate::report::{Samples, some_of};

/// What an undo took back. The systems follow at the next session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Undo {
    /// The session that was undone.
    pub undone: SessionId,
    /// When that ran.
    pub at: Timestamp,
    /// What that was.
    pub action: Action,
    /// The undo's own session, which can be undone in turn. `None` for a preview, and if it changed nothing.
    pub session: Option<SessionId>,
    /// What changed, or would.
    pub reversed: Vec<Reversal>,
    /// The same for followed collections as a whole.
    pub folders: Vec<FolderReversal>,
    /// What stays as it is.
    pub kept: Vec<Kept>,
}

/// What an undo does to one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reversal {
    /// The change to the hub's record.
    #[serde(flatten)]
    pub diff: Diff,
    /// The systems that will not be sent it, because of their level, binding or filter.
    pub out_of_reach: Vec<ConnectorName>,
    /// The systems in which a user's own row stays, and stops syncing.
    pub spared: Vec<ConnectorName>,
    /// It is a meeting that comes back. Attendees who were told that it was cancelled are not invited again, unless a
    /// connector has been allowed to send invitations.
    pub has_uninvited: bool,
}

/// What an undo does to a followed collection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FolderReversal {
    /// What it was called.
    pub name: String,
    /// The parts of its look that go back. With none, its removal is held again.
    pub look: Option<Look>,
}

/// Something that the session did, and the undo leaves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Kept {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The field, unless this is about the whole record.
    pub field: Option<FieldName>,
    /// Why.
    pub because: KeptBecause,
}

/// Why an undo leaves something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeptBecause {
    /// It has been edited since.
    EditedSince,
    /// A user has deleted it since.
    DeletedSince,
    /// A record with the same keys has been made since, so bringing it back would double it.
    AddedAgain,
    /// The session added it, and the undo was not asked to [remove copies](crate::operator::UndoOptions::remove_copies).
    Added,
    /// The session joined a row to it. [`Hub::split`](crate::Hub::split) takes a join back.
    Joined,
    /// The session split it.
    Split,
    /// A user moved it to another collection.
    Moved,
    /// The decision about its delete has been carried out or replaced.
    Decided,
    /// Its user may no longer see it. It comes back if their access does.
    Withdrawn,
    /// The hub no longer has its collection, or one of its systems.
    NotSynced,
}

impl Display for KeptBecause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EditedSince => "edited since",
            Self::DeletedSince => "deleted since",
            Self::AddedAgain => "added again since",
            Self::Added => "added by that session; copies are removed only on request",
            Self::Joined => "joined by that session; a wrong join is split, not undone",
            Self::Split => "a split is not undone; delete the record that is one too many",
            Self::Moved => "moved to another collection; move it back where you moved it",
            Self::Decided => "the decision has been carried out or replaced",
            Self::Withdrawn => "access to it was withdrawn, and it comes back if that does",
            Self::NotSynced => "its collection or one of its systems is no longer synced",
        })
    }
}

impl Display for Reversal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.diff.write_heading(f)?;
        if !self.spared.is_empty() {
            write!(f, "; the user's own item in {} stays, and stops syncing", joined(&self.spared, ", "))?;
        }
        if !self.out_of_reach.is_empty() {
            write!(f, "; the configuration keeps this from {}", joined(&self.out_of_reach, ", "))?;
        }
        if self.has_uninvited {
            f.write_str("; attendees who were told of its cancellation are not invited again, unless you let the sync send invitations")?;
        }
        self.diff.write_fields(f)
    }
}

impl Display for Undo {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let session = format!("session {} ({}, {})", self.undone, self.action, moment(self.at));
        let counts = [(self.reversed.len(), "record"), (self.folders.len(), "collection")];
        let records = joined(
            counts.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| counted(count, noun)),
            " and ",
        );
        match self.session {
            _ if records.is_empty() => write!(f, "There is nothing to take back from {session}.")?,
            Some(_) => write!(f, "Undid {session} for {records}. The systems follow at the next sync.")?,
            None => write!(f, "Nothing was changed. Undoing {session} would change {records}:")?,
        }
        self.reversed.iter().try_for_each(|reversal| write!(f, "\n  {reversal}"))?;
        self.folders.iter().try_for_each(|FolderReversal { name, look }| match look {
            Some(look) => write!(f, "\n  ~ the collection \"{}\" gets back {look}", Printable(name)),
            None => write!(f, "\n  ! the removal of the collection \"{}\" is held again", Printable(name)),
        })?;
        let mut in_bulk =
            [KeptBecause::Added, KeptBecause::Joined].map(|because| (because, Samples::default()));
        for Kept { description, field, because, .. } in &self.kept {
            match (in_bulk.iter_mut().find(|(kind, _)| kind == because), field) {
                (Some((_, names)), _) => names.add(usize::MAX, || description.clone()),
                (None, Some(field)) => write!(f, "\n  kept: {description}: {field}: {because}")?,
                (None, None) => write!(f, "\n  kept: {description}: {because}")?,
            }
        }
        in_bulk.iter().filter(|(_, names)| names.count > 0).try_for_each(|(because, names)| {
            write!(f, "\n  kept: {} ({}): {because}", counted(names.count, "record"), some_of(names))
        })
    }
}
