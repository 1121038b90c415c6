//! The things that a report lists. Each names its record by the domain's description fields.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::record::{
    ConnectorName, FieldName, ParseValueError, RecordId, RowId, SessionId, Timestamp, Value,
};
use crate::store::ContextId;

/// How many there were, and the first few.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Samples<T> {
    /// How many there were.
    pub count: u64,
    /// The first, up to [`Settings::report_samples`](crate::config::Settings::report_samples).
    pub samples: Vec<T>,
}

impl<T> Default for Samples<T> {
    fn default() -> Self {
        Self { count: 0, samples: Vec::new() }
    }
}

impl<T> Samples<T> {
    pub(crate) fn add(&mut self, most: usize, sample: impl FnOnce() -> T) {
        self.count += 1;
        if self.samples.len() < most {
            self.samples.push(sample());
        }
    }
}

/// Two values for one cell. In a set they are elements; for a group, structures of its fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conflict {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The field or group.
    pub field: FieldName,
    /// The value that won.
    pub kept: Option<Value>,
    /// Where that was entered.
    pub winner: ConnectorName,
    /// The value that lost, which is in the journal.
    pub lost: Option<Value>,
    /// Where that was entered.
    pub loser: ConnectorName,
}

/// A write that a system cut short, dropped in part, or rewrote. The hub's values are unaffected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Altered {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The fields that did not come back as they were sent.
    pub fields: Vec<FieldName>,
}

/// A row in which another program, such as a spreadsheet, mangled values. The hub's values are unaffected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Damaged {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
    /// The fields that were mangled, in the system's names.
    pub fields: Vec<FieldName>,
}

/// A row that cannot be read, or a record that cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its name.
    pub description: String,
    /// Its row, if it has one.
    pub row: Option<RowId>,
    /// What the system said.
    pub message: String,
    /// When the write is next tried. `None` for an unreadable row, which every session reads again.
    pub retry_at: Option<Timestamp>,
}

/// Too many deletes to spread without asking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldDeletes {
    /// What to [approve](crate::Hub::approve_deletes) or [reject](crate::Hub::reject_deletes).
    pub batch: DeleteBatch,
    /// The records that would go.
    pub records: Samples<String>,
    /// How many records the context had, these among them.
    pub out_of: u64,
}

/// Names a context's held deletes as they stood in one report. It goes stale when more are added.
///
/// With serde it is its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeleteBatch {
    pub(crate) context: ContextId,
    pub(crate) session: SessionId,
}

/// One word, which `FromStr` reads back.
impl fmt::Display for DeleteBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.session, self.context.0)
    }
}

impl FromStr for DeleteBatch {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(session, context): (&str, &str)| {
            Some(Self { context: ContextId(context.parse().ok()?), session: session.parse().ok()? })
        };
        text.split_once('.').and_then(parse).ok_or_else(|| ParseValueError::new(text, "a batch of deletes"))
    }
}

impl Serialize for DeleteBatch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for DeleteBatch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// A row that the hub will not join or spread without asking.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldJoin {
    /// What to [settle](crate::Hub::settle_join).
    pub id: RecordId,
    /// The row.
    pub row: RowId,
    /// Its name.
    pub description: String,
    /// Why it is held.
    pub reason: HoldReason,
    /// The records without a row here that it may be. They are not created here meanwhile.
    pub candidates: Vec<Candidate>,
}

/// Why a row is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HoldReason {
    /// It matches several different records.
    Ambiguous,
    /// Another row in the context has its identity.
    SameIdentity,
    /// It may be what a create in doubt made.
    MaybeOurs,
    /// It seems to be a create that landed after the hub gave it up.
    LateCopy,
}

/// A record that a held row may be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The record.
    pub record: RecordId,
    /// Its name.
    pub description: String,
}
