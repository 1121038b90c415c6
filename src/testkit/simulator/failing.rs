//! A store that has the world carry out each commit, so that the world can act first, or fail it.

use std::sync::Weak;

use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entry, FullStore, HistoryEntry, JournalEntry, JournalQuery, Lease,
    Ledger, Lookup, Mark, StoreError, StoreErrorKind, forward_dispatcher, forward_methods,
};
use crate::{RowId, StateStore, SyncState, UserId, Version};

pub trait Committer: Send + Sync {
    /// If this commit is to fail, whether it is applied all the same.
    fn failing_commit(&self, user: &UserId) -> Option<bool>;
    fn note_commit(&self, user: &UserId, journal: &[JournalEntry], is_answered: bool);
}

pub struct Failing {
    pub world: Weak<dyn Committer>,
    pub store: Box<dyn FullStore>,
}

impl StateStore for Failing {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        let failed = || StoreError::new(StoreErrorKind::Unavailable, "simulated fault");
        let world = self.world.upgrade().ok_or_else(failed)?;
        let is_applied_anyway = world.failing_commit(&lease.user);
        if is_applied_anyway != Some(false) {
            self.store.commit(lease, changes)?;
            world.note_commit(&lease.user, &changes.journal, is_applied_anyway.is_none());
        }
        is_applied_anyway.map_or(Ok(()), |_| Err(failed()))
    }

    forward_methods! { |this| this.store;
        remove_user(id: &UserId) -> ();
        ledger(user: &UserId) -> Option<Ledger>;
        sync_state(user: &UserId, context: ContextId) -> SyncState;
        load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
        rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
        count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
    }
}

forward_dispatcher!([] Failing, |this| this.store);
