//! The values that lost.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::operator::diff::contrast;
use crate::operator::text::moment;
use crate::record::{ConnectorName, FieldName, ParseValueError, RecordId, SessionId, Timestamp, Value};

/// Names a value that lost, for [`Hub::bring_back`](crate::Hub::bring_back). As text it is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConflictId(pub(crate) u64);

/// The latest values that lost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conflicts {
    /// Newest first.
    pub conflicts: Vec<PastConflict>,
    /// Whether the journal has earlier ones.
    pub has_more: bool,
}

/// A value that a user entered and the hub did not keep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PastConflict {
    /// What to bring back.
    pub id: ConflictId,
    /// The session in which it lost.
    pub session: SessionId,
    /// When.
    pub at: Timestamp,
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The field or group.
    pub field: FieldName,
    /// The value that lost: for a set an element, for a group a structure of its fields.
    pub lost: Option<Value>,
    /// Where that was entered.
    pub loser: ConnectorName,
    /// The value that won. `None` also for one that was set aside.
    pub kept: Option<Value>,
    /// It met no other edit, but was rejected, or could not be told from what the system did to our
    /// write. `lost` is then the whole field.
    pub was_set_aside: bool,
    /// It was set aside because a person [rejected](crate::Hub::reject) the batch that held it.
    pub was_rejected: bool,
    /// What has become of it.
    pub fate: Fate,
}

/// What has become of a value that lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    /// Only the journal has it.
    Lost,
    /// The record has it again.
    Back,
    /// The record has been deleted.
    Deleted,
}

impl Display for ConflictId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for ConflictId {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self).map_err(|_| ParseValueError::new(text, "the number of a conflict"))
    }
}

impl Display for PastConflict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { id, description, field, loser, .. } = self;
        let [lost, kept] = contrast(self.lost.as_ref(), self.kept.as_ref());
        write!(f, "conflict {id}, {}: {description}: {field}: {lost} from {loser} ", moment(self.at))?;
        match self.was_set_aside {
            true if self.was_rejected => f.write_str("was held, and then rejected")?,
            true => f.write_str("was left there and not taken, as it may be the system's own doing")?,
            false => write!(f, "lost to {kept}")?,
        }
        f.write_str(match self.fate {
            Fate::Lost => "",
            Fate::Back => " (it is back)",
            Fate::Deleted => " (the record has been deleted)",
        })
    }
}

impl Display for Conflicts {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.conflicts.is_empty() && !self.has_more {
            return f.write_str("No value on record has lost a conflict.");
        }
        f.write_str("Values that lost, newest first:")?;
        self.conflicts.iter().try_for_each(|conflict| write!(f, "\n  {conflict}"))?;
        if self.has_more { f.write_str("\n  and earlier ones") } else { Ok(()) }
    }
}
