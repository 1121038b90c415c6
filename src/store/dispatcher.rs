//! Deciding which session has which user, and when.

use std::time::Duration;

use super::{Key, Lease, Queue, Schedule, Scope, Sharer, StoreError, UserDirectory};
use crate::record::{ConnectorName, SessionId, UserId};

/// Keeps who is due and who has them, so that any number of processes can share a store.
///
/// Keep a [`LeaseState`](super::LeaseState) with each user: its methods are the rules for these, and for a
/// clock that has been set back. The same store's [`commit`](super::StateStore::commit) must, in one step with
/// its changes, call [`LeaseState::commit`](super::LeaseState::commit), apply nothing if that fails, and
/// remove the marks that were [`served`](super::ChangeSet::served), and apply the
/// [`shares`](super::ChangeSet::shares).
pub trait Dispatcher: UserDirectory {
    /// When a user is due, who has them, and their marks.
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError>;

    /// Sets a sync-now mark, or counts one more setting of it, and makes the user due `within` this time
    /// unless they are due sooner. It needs no lease, and waits for none.
    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError>;

    /// Leases to `ticket` the user who has been due longest, among those who are under no running lease, and without
    /// an account on a connector in `avoiding`. That includes the disabled, whose journals must be pruned too. They
    /// stay due until a commit says otherwise. Its cost must not depend on how many users are not due.
    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError>;

    /// Gives the user to the lease's session for its duration, on the store's own clock. Fails with
    /// [`Busy`](super::StoreErrorKind::Busy) while another session's lease runs, and with
    /// [`LeaseLost`](super::StoreErrorKind::LeaseLost) if there is no such user.
    ///
    /// A lease with a [`ticket`](Lease::ticket) takes that ticket's place, whether or not it has run out.
    /// It fails with `LeaseLost` unless the ticket, or its own session, is the user's holder.
    fn claim(&self, lease: &Lease) -> Result<(), StoreError>;

    /// Ends the lease. Does nothing if its session no longer has the user.
    fn release(&self, lease: &Lease) -> Result<(), StoreError>;

    /// How many users are due.
    fn queue(&self) -> Result<Queue, StoreError>;

    /// All users' [`shares`](super::ChangeSet::shares) that have one of these keys, each once and in any order. A
    /// user's go when the user does.
    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError>;
}
