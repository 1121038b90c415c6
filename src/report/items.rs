//! The things that a report lists. Each names its record by the domain's description fields.

use serde::Serialize;

use crate::record::{ConnectorName, DomainName, FieldName, RecordId, RowId, Timestamp, Value};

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

/// A record whose create, change or delete has yet to reach a context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Owed {
    /// Its name.
    pub description: String,
    /// If it waits for an earlier write that may still land, the time from which it is written.
    pub not_before: Option<Timestamp>,
}

/// Part of a user's data that a session could not sync, or left out although it is not in step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The account's connector.
    pub connector: ConnectorName,
    /// The domain, unless this is about the whole account.
    pub domain: Option<DomainName>,
    /// Why.
    pub reason: SkipReason,
}

/// Why something was not synced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// The hub has no connector of that name.
    NoConnector,
    /// The hub lacks the domain, or the connector does not support it. With no domain, it supports none.
    NoBinding,
    /// It was not due in a dispatched session, and an earlier one left it held or failing.
    NotDue,
    /// The last session could not list, make or change the folders that its account follows.
    FoldersFailed,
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
    /// It has a key of a record that was [erased](crate::Hub::erase). Nothing that it says is stored.
    Erased,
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

/// How many names a line of text gives.
pub(super) const MOST_NAMES: usize = 5;

/// The first few of some names.
pub(crate) fn some_of(names: &Samples<String>) -> String {
    let shown = &names.samples[..names.samples.len().min(MOST_NAMES)];
    match names.count.saturating_sub(shown.len() as u64) {
        0 => shown.join("; "),
        more if shown.is_empty() => format!("{more} not named"),
        more => format!("{}; and {more} more", shown.join("; ")),
    }
}
