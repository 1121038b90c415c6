//! What a split did.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::diff::Diff;
use crate::record::ConnectorName;

/// A record, and the row that was taken out of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Split {
    /// The system whose row it is.
    pub connector: ConnectorName,
    /// What the record lost or got back.
    pub remaining: Diff,
    /// The row's new record, against the joined one. `None` if the row's context makes no records:
    /// the row is then ignored.
    pub parted: Option<Diff>,
    /// Whether the journal still had the join. If not, both records keep all the values.
    pub is_unmixed: bool,
}

impl Display for Split {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let becomes = if self.parted.is_some() { "a record of its own" } else { "ignored" };
        write!(f, "The item in {} is now {becomes}. The systems follow at the next sync.", self.connector)?;
        std::iter::once(&self.remaining).chain(&self.parted).try_for_each(|diff| write!(f, "\n  {diff}"))?;
        match self.is_unmixed {
            true => Ok(()),
            false => {
                f.write_str("\nThe join is too old to be on record, so correct the values of both by hand.")
            }
        }
    }
}
