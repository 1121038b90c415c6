//! What every store does.

use super::{
    ChangeSet, ContextId, Dispatcher, Entry, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup,
    Mark, StoreError,
};
use crate::connector::delta::SyncState;
use crate::record::{RowId, UserId, Version};

/// Keeps hub records with their links, feed positions, the journal and the history. It holds no sync logic.
///
/// Everything is kept by user, and no call touches two users' records. Reads see every commit that
/// has returned. Asking about an unknown user is no error: there is just nothing to find.
///
/// The `testkit` feature has a conformance suite for it. A later release may bring new [`Mark`]s, so index
/// those by their [`bit`](Mark::bit).
pub trait StateStore: Send + Sync {
    /// The store's own users, leases and due times, if it keeps them: `Some(self)`. A wrapper passes on what
    /// its inner store says.
    ///
    /// With `None`, the hub [keeps them in memory](super::WithDispatcher). Then only one hub may use the store
    /// at a time, and the host adds its users at each start.
    fn dispatcher(&self) -> Option<&dyn Dispatcher>;

    /// Applies all of `changes` to the lease's user or none, durably. Fails with
    /// [`Refused`](super::StoreErrorKind::Refused) if two entries would be left with one row of one context.
    ///
    /// A [`Dispatcher`] has more to do in the same step. Any other store ignores the rest of the lease,
    /// [`served`](ChangeSet::served), [`shares`](ChangeSet::shares) and [`due_in`](ChangeSet::due_in).
    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError>;

    /// Erases all that is stored about a user. A [`Dispatcher`] also drops the user and their lease.
    fn remove_user(&self, id: &UserId) -> Result<(), StoreError>;

    /// Destroys the copies of what commits have removed, such as those in a log or in free space. The hub calls it
    /// after an [erasure](crate::Hub::erase).
    fn scrub(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// The ledger, with every committed change applied.
    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError>;

    /// A context's sync state, with every committed change applied.
    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError>;

    /// The entries that `lookup` describes, each once.
    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError>;

    /// The [`row`](super::LinkIndex::row) and [`version`](super::LinkIndex::version) of up to `limit` links of a
    /// context that are [`present`](super::LinkIndex::present), in the byte order of their rows, after `after`.
    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError>;

    /// How many of a context's links have this mark.
    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError>;

    /// Journal entries, each with its position. A user's positions rise in the order of committing, and
    /// are not used again after pruning.
    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError>;

    /// Up to `limit` sessions, the last committed first.
    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError>;
}
