//! How a user's contexts stand between sessions.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::place::Place;
use crate::operator::text::{counted, moment};
use crate::record::{Printable, Timestamp, UserId};
use crate::report::{Failure, HeldDeletes, HeldJoin, Hold, Owed, Samples, Skipped, display};

/// How a user's contexts stand, and all that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// Whose they are.
    pub user: UserId,
    /// The contexts, in the order of syncing.
    pub contexts: Vec<ContextOverview>,
    /// The accounts and contexts that this hub cannot sync.
    pub skipped: Vec<Skipped>,
}

/// How one context stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextOverview {
    /// The context.
    pub place: Place,
    /// Its level is `None`, or its connector is disabled.
    pub is_off: bool,
    /// How many records have a row here, or had one whose delete has not spread.
    pub records: u64,
    /// When a session last tried it.
    pub last_sync: Option<Timestamp>,
    /// When a session last read and wrote it without an error.
    pub last_good_sync: Option<Timestamp>,
    /// What stopped the last session that tried it.
    pub error: Option<String>,
    /// The system asked not to be called before this time.
    pub retry_at: Option<Timestamp>,
    /// The account must sign in again, and then be [resumed](crate::Hub::resume).
    pub is_parked: bool,
    /// There may be changes here that the last session did not read: it yielded, or the feed gave a warning.
    pub is_unfinished: bool,
    /// How many records the next session has to look at here, and may write.
    pub due: u64,
    /// Deletes from here that the next session takes through the guard, or that are approved.
    pub pending_deletes: u64,
    /// Other changes from here that the next session takes through the guard, or that have been decided.
    pub pending_changes: u64,
    /// Records that have yet to be written here, as far as they are sampled.
    pub owed: Samples<Owed>,
    /// Creates that may or may not have landed.
    pub in_doubt: u64,
    /// Changes that look like an accident, and wait for a person.
    pub holds: Vec<Hold>,
    /// The one among them that is of deletes.
    pub held_deletes: Option<HeldDeletes>,
    /// Rows that wait for a person.
    pub held_joins: Samples<HeldJoin>,
    /// Rows that cannot be read, and records that cannot be written.
    pub failures: Samples<Failure>,
}

impl ContextOverview {
    fn write_trouble(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.holds.iter().try_for_each(|hold| write!(f, "\n  held: {hold}"))?;
        display::list(f, "held", &self.held_joins, ToString::to_string)?;
        display::failures(f, &self.failures)
    }

    /// Whether something is held or failing.
    pub fn needs_attention(&self) -> bool {
        let is_stopped = self.is_parked || self.error.is_some();
        is_stopped && !self.is_off
            || !self.holds.is_empty()
            || self.held_joins.count + self.failures.count > 0
    }

    /// Whether the hub has work here for the next session.
    pub fn is_due(&self) -> bool {
        let work = self.due + self.pending_deletes + self.pending_changes + self.in_doubt;
        self.owed.count > 0 || !self.is_off && (self.last_sync.is_none() || self.is_unfinished || work > 0)
    }
}

impl Overview {
    /// Whether something is held or failing.
    pub fn needs_attention(&self) -> bool {
        !self.skipped.is_empty() || self.contexts.iter().any(ContextOverview::needs_attention)
    }

    /// Whether the hub has work for the next session.
    pub fn is_due(&self) -> bool {
        self.contexts.iter().any(ContextOverview::is_due)
    }
}

impl Display for ContextOverview {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; ", self.place, counted(self.records, "record"))?;
        match (self.last_sync.map(moment), self.last_good_sync.map(moment)) {
            (None, _) => f.write_str("never synced")?,
            (Some(last), _) if self.last_sync == self.last_good_sync => write!(f, "last synced {last}")?,
            (Some(last), Some(good)) => write!(f, "last tried {last}, last good sync {good}")?,
            (Some(last), None) => write!(f, "last tried {last}, no good sync yet")?,
        }
        if self.is_off {
            f.write_str("; switched off")?;
            display::owed(f, &self.owed)?;
            return self.write_trouble(f);
        }
        let heading = if self.is_parked { "must sign in again" } else { "failed" };
        self.error.iter().try_for_each(|error| write!(f, "\n  {heading}: {}", Printable(error)))?;
        self.retry_at.iter().try_for_each(|time| write!(f, "\n  waiting until {}", moment(*time)))?;
        for (count, noun, state) in [
            (self.due, "record", "to bring up to date here"),
            (self.pending_deletes, "delete", "to spread from here"),
            (self.pending_changes, "change", "to settle here"),
            (self.in_doubt, "new record", "to confirm"),
        ] {
            if count > 0 {
                write!(f, "\n  for the next sync: {} {state}", counted(count, noun))?;
            }
        }
        if self.is_unfinished {
            f.write_str("\n  for the next sync: changes that the last one may not have read")?;
        }
        let mut timed = self.owed.samples.iter().filter(|owed| owed.not_before.is_some());
        timed.try_for_each(|owed| write!(f, "\n  waiting: {owed}"))?;
        self.write_trouble(f)
    }
}

impl Display for Overview {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = match (self.needs_attention(), self.is_due()) {
            (true, _) => "needs attention",
            (false, true) => "changes wait for the next sync",
            (false, false) => "in step as of the last sync",
        };
        write!(f, "{}: {summary}", self.user)?;
        self.skipped.iter().try_for_each(|skipped| write!(f, "\n{skipped}"))?;
        self.contexts.iter().try_for_each(|context| write!(f, "\n{context}"))
    }
}
