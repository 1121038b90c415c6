//! Leases, and the rules by which a user is given out and comes due.

use std::time::Duration;

use super::{Holder, StoreError, StoreErrorKind};
use crate::record::{SessionId, Timestamp, UserId};

/// One session's hold on one user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lease {
    /// The user.
    pub user: UserId,
    /// The session. No two leases have the same one.
    pub session: SessionId,
    /// How long after a claim or a commit it keeps other sessions out.
    pub duration: Duration,
    /// The ticket to which the user was [dispatched](super::Dispatcher::dispatch), if they were.
    pub ticket: Option<SessionId>,
}

impl Lease {
    /// A lease to be claimed.
    pub fn new(user: impl Into<UserId>, session: SessionId, duration: Duration) -> Self {
        Self { user: user.into(), session, duration, ticket: None }
    }

    /// This lease, to be claimed in a ticket's place.
    #[must_use]
    pub fn with_ticket(self, ticket: SessionId) -> Self {
        Self { ticket: Some(ticket), ..self }
    }
}

/// Why a session cannot have its user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LeaseError {
    /// Another session's lease is running.
    #[error("another session has user {0:?}")]
    Busy(UserId),
    /// The user is gone, or has been given to another.
    #[error("this session does not have user {0:?}")]
    Lost(UserId),
}

impl LeaseError {
    /// The kind of error with which a store fails.
    pub fn kind(&self) -> StoreErrorKind {
        match self {
            Self::Busy(_) => StoreErrorKind::Busy,
            Self::Lost(_) => StoreErrorKind::LeaseLost,
        }
    }
}

impl From<LeaseError> for StoreError {
    fn from(error: LeaseError) -> Self {
        Self::new(error.kind(), error)
    }
}

/// Who has one user, and when they are due. A [`Dispatcher`](super::Dispatcher) reads it, calls one method with
/// the time on its clock, and writes it back, all under a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeaseState {
    /// From when the user may be dispatched.
    pub due: Timestamp,
    /// The last to have been given the user, unless it has released them. Its lease may have run out.
    pub holder: Option<Holder>,
    /// The earliest time that a mark has asked for since the last claim.
    pub asked: Option<Timestamp>,
    /// When the user was added, or last given out or committed to. A time in the future shows that the clock
    /// has been set back.
    pub stamped: Timestamp,
}

impl LeaseState {
    /// For a new user, who is due at once.
    pub fn new(now: Timestamp) -> Self {
        Self { due: now, holder: None, asked: None, stamped: now }
    }

    /// Whether no lease is running.
    pub fn is_free(&self, now: Timestamp) -> bool {
        self.holder.is_none_or(|holder| holder.until <= now)
    }

    fn is_held_by(&self, session: SessionId) -> bool {
        self.holder.is_some_and(|holder| holder.session == session)
    }

    /// Notes the time. If the clock has been set back since the last note, the lease and the due time have as
    /// long to run from now as they had from then. Before a dispatch, call it for all who are stamped in the future.
    pub fn stamp(&mut self, now: Timestamp) {
        let rewound = |time: Timestamp| time.min(now + time.duration_since(self.stamped));
        self.due = rewound(self.due);
        self.holder = self.holder.map(|holder| Holder { until: rewound(holder.until), ..holder });
        self.stamped = now;
    }

    /// Makes the user due by this time, as a mark asks. The commit of a running session cannot put that off.
    pub fn hasten(&mut self, by: Timestamp) {
        self.due = self.due.min(by);
        self.asked = Some(self.no_later_than_asked(by));
    }

    fn no_later_than_asked(&self, time: Timestamp) -> Timestamp {
        self.asked.map_or(time, |asked| asked.min(time))
    }

    /// Gives a user who is due and free to a ticket.
    pub fn dispatch(&mut self, ticket: SessionId, duration: Duration, now: Timestamp) {
        self.stamp(now);
        self.holder = Some(Holder::new(ticket, None, now + duration));
    }

    /// Gives the user to the lease's session. Write the state back even if this fails, or a lease from a clock
    /// that was ahead would be rewound afresh at every claim, and never run out.
    pub fn claim(&mut self, lease: &Lease, now: Timestamp) -> Result<(), LeaseError> {
        self.stamp(now);
        match lease.ticket {
            _ if self.is_held_by(lease.session) => {}
            Some(ticket) if self.is_held_by(ticket) => {}
            Some(_) => return Err(LeaseError::Lost(lease.user.clone())),
            None if self.is_free(now) => {}
            None => return Err(LeaseError::Busy(lease.user.clone())),
        }
        self.holder = Some(Holder::new(lease.session, Some(now), now + lease.duration));
        self.asked = None;
        Ok(())
    }

    /// Starts the lease anew, and has the user [`due_in`](super::ChangeSet::due_in) this time. Fails unless the
    /// lease's session is the last to have claimed the user and has not released them. Merely having run out is
    /// no loss.
    pub fn commit(
        &mut self,
        lease: &Lease,
        due_in: Option<Duration>,
        now: Timestamp,
    ) -> Result<(), LeaseError> {
        if !self.is_held_by(lease.session) {
            return Err(LeaseError::Lost(lease.user.clone()));
        }
        self.stamp(now);
        self.holder = self.holder.map(|holder| Holder { until: now + lease.duration, ..holder });
        if let Some(wait) = due_in {
            self.due = self.no_later_than_asked(now + wait);
        }
        Ok(())
    }

    /// Ends the lease, if its session still has the user.
    pub fn release(&mut self, lease: &Lease) {
        self.holder.take_if(|holder| holder.session == lease.session);
    }
}
