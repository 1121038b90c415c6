//! What a session did, and what waits for a person.
//!
//! The text of a report is for people, and its wording may change. Its fields and its serde form are for programs.

pub(crate) mod display;
mod folders;
mod holds;
mod items;
mod progress;

use serde::Serialize;

pub use folders::{FolderEvent, FolderReport};
pub use holds::{Batch, DeleteBatch, HeldDeletes, Hold};
pub(crate) use items::some_of;
pub use items::{
    Altered, Candidate, Conflict, Damaged, Failure, HeldJoin, HoldReason, Owed, Samples, SkipReason, Skipped,
};
pub use progress::{Phase, Progress};

pub use crate::store::HoldKind;

use crate::connector::ErrorKind;
use crate::record::{CollectionName, ConnectorName, DomainName, SessionId, Timestamp, UserId};

/// What one session did. Print it, or serialise it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The session, as the journal names it.
    pub session: SessionId,
    /// Whose it was.
    pub user: UserId,
    /// When it started.
    pub started: Timestamp,
    /// When it ended.
    pub ended: Timestamp,
    /// Each of the user's contexts, in the order in which they were synced. A dispatched session leaves out
    /// the collections that were not due.
    pub contexts: Vec<ContextReport>,
    /// What happened to the folders that accounts follow.
    pub folders: Vec<FolderReport>,
    /// What has no part in `contexts`, and cannot be called in step.
    pub skipped: Vec<Skipped>,
}

/// What one session did in one context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextReport {
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// What its user calls the collection, if they have renamed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed: Option<String>,
    /// Its connector.
    pub connector: ConnectorName,
    /// How far it got.
    pub status: Status,
    /// Why its feed would not do, so that all of it was read. That is a note, and no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan_cause: Option<String>,
    /// Changes that entered the hub from here.
    pub taken: Tally,
    /// Rows that were found to be records that the hub had.
    pub joined: u64,
    /// Changes written here.
    pub written: Tally,
    /// Our own writes that came back, and were dropped.
    pub echoes: u64,
    /// Rows that its filter kept out, new records that it kept away, and links that it paused.
    pub filtered: u64,
    /// Creates that may or may not have landed. A later session finds out.
    pub in_doubt: u64,
    /// Records that have yet to be written here, other than those that are failing or in doubt. They are counted
    /// only as far as they are sampled, and not at all for a context that could not be reached.
    pub owed: Samples<Owed>,
    /// Changes that were read here, and that the next session takes into the hub or holds.
    pub pending: u64,
    /// Conflicts that came to light in this context's rows.
    pub conflicts: Samples<Conflict>,
    /// Records whose delete lost to an edit.
    pub undeleted: Samples<String>,
    /// Records that the user may no longer see here, and whose copies therefore go.
    pub withdrawn: Samples<String>,
    /// Shared records whose copy the user deleted here. They have left them, and the others keep them.
    pub left: Samples<String>,
    /// Writes that the system did not keep as they were sent, or for which the mapping had too few slots.
    pub altered: Samples<Altered>,
    /// Rows in which another program mangled values, which were not taken for edits.
    pub damaged: Samples<Damaged>,
    /// Rows with values that may be a user's edit, or what the system made of a write. They stay as they are
    /// on both sides. [`Hub::conflicts`](crate::Hub::conflicts) lists them, and
    /// [`Hub::bring_back`](crate::Hub::bring_back) takes one.
    pub unconfirmed: Samples<Altered>,
    /// Changes that look like an accident, and wait for a person. There is at most one hold of each kind.
    pub holds: Vec<Hold>,
    /// The one among them that is of deletes.
    pub held_deletes: Option<HeldDeletes>,
    /// Rows that wait for a person.
    pub held_joins: Samples<HeldJoin>,
    /// Rows that cannot be read, and records that cannot be written.
    pub failures: Samples<Failure>,
    /// What the feed could not make sense of, and work that kept making more work.
    pub warnings: Samples<String>,
}

/// How far a context got.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It was read and written, as far as its level allows.
    #[default]
    Synced,
    /// Its level is `None`, or its connector is disabled.
    Off,
    /// Its folder is gone from its account. That is held, or the next session acts on what a person has said.
    Missing,
    /// The session yielded, and the next one carries on.
    Unfinished,
    /// It is not called before this time: the system asked that, or it is backing off after a failure.
    Waiting(Timestamp),
    /// The account must sign in again, for this reason, and then be [resumed](crate::Hub::resume).
    Parked(String),
    /// A call failed. What is owed to the context waits.
    #[non_exhaustive]
    Failed {
        /// What to do about it.
        kind: ErrorKind,
        /// The adapter's message.
        message: String,
    },
}

/// Counts of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// New records or rows.
    pub created: u64,
    /// Changed ones.
    pub updated: u64,
    /// Deleted ones.
    pub deleted: u64,
    /// Those that came from another collection.
    pub moved: u64,
}

impl Tally {
    /// All of them together.
    pub fn total(&self) -> u64 {
        self.created + self.updated + self.deleted + self.moved
    }
}

impl ContextReport {
    /// How many changes entered the hub from here, of any kind.
    pub(crate) fn changes(&self) -> u64 {
        self.taken.total() + self.joined + self.withdrawn.count + self.left.count
    }

    /// How many rows and records are held, failing, in doubt, owed or pending.
    pub fn waiting(&self) -> u64 {
        let held: u64 = self.holds.iter().map(|hold| hold.records.count).sum();
        held + self.held_joins.count + self.failures.count + self.in_doubt + self.owed.count + self.pending
    }

    /// Whether nothing went wrong and nothing waits.
    pub fn is_in_step(&self) -> bool {
        matches!(self.status, Status::Synced | Status::Off) && self.waiting() + self.warnings.count == 0
    }
}

impl Report {
    /// Whether nothing went wrong and nothing waits or was skipped. Conflicts do not count, since the
    /// policy settled them, and nor does what a system is known not to keep.
    pub fn is_in_step(&self) -> bool {
        self.skipped.is_empty()
            && !self.folders.iter().any(FolderReport::is_failure)
            && self.contexts.iter().all(ContextReport::is_in_step)
    }

    /// Whether the session took nothing and wrote nothing.
    pub fn is_quiet(&self) -> bool {
        self.folders.iter().all(FolderReport::is_failure)
            && self
                .contexts
                .iter()
                .all(|context| context.changes() + context.written.total() + context.conflicts.count == 0)
    }

    /// Whether the session gave way with work left, for the next to carry on.
    pub fn has_yielded(&self) -> bool {
        self.contexts.iter().any(|context| context.status == Status::Unfinished)
    }

    /// This connector's context in a domain's unnamed collection.
    pub fn context(&self, connector: &str, domain: &str) -> Option<&ContextReport> {
        self.context_in(connector, domain, "")
    }

    /// This connector's context in a named collection.
    pub fn context_in(&self, connector: &str, domain: &str, collection: &str) -> Option<&ContextReport> {
        self.contexts
            .iter()
            .find(|it| it.connector == connector && it.domain == domain && it.collection == collection)
    }

    /// The sampled conflicts of all contexts.
    pub fn conflicts(&self) -> impl Iterator<Item = &Conflict> {
        self.contexts.iter().flat_map(|context| &context.conflicts.samples)
    }

    /// The holds of all contexts.
    pub fn holds(&self) -> impl Iterator<Item = &Hold> {
        self.contexts.iter().flat_map(|context| &context.holds)
    }

    /// The held deletes of all contexts.
    pub fn held_deletes(&self) -> impl Iterator<Item = &HeldDeletes> {
        self.contexts.iter().flat_map(|context| &context.held_deletes)
    }

    /// The sampled held joins of all contexts.
    pub fn held_joins(&self) -> impl Iterator<Item = &HeldJoin> {
        self.contexts.iter().flat_map(|context| &context.held_joins.samples)
    }
}
