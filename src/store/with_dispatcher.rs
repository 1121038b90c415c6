//! Making a whole store of one that keeps only state.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::CollectionId;
use super::Key;
use super::UserDirectory;
use super::share_changes;
use super::{
    ChangeSet, ContextId, Dispatcher, Entry, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup,
    Mark, Roster, StateStore, StoreError, forward_dispatcher, forward_methods,
};
use crate::connector::delta::SyncState;
use crate::host::Clock;
use crate::record::RecordId;
use crate::record::{RowId, UserId, Version};

/// All that a hub needs of a store.
pub(crate) trait FullStore: StateStore + Dispatcher {}

impl<S: StateStore + Dispatcher> FullStore for S {}

/// A store with its own [`Dispatcher`], or else with one in memory, which passes on one commit at a time.
///
/// Every hub wraps its store in one. So two hubs over a store that has no dispatcher would not see each other's
/// users and leases: wrap the store yourself, and give each hub a clone of an `Arc` of that.
pub struct WithDispatcher<S> {
    store: S,
    /// Unused if the store has a dispatcher.
    roster: Roster,
}

impl<S: StateStore> WithDispatcher<S> {
    /// Wraps a store. Leases that are kept in memory run on this clock.
    pub fn new(store: S, clock: impl Clock + 'static) -> Self {
        Self { store, roster: Roster::new(Arc::new(clock)) }
    }

    /// The roster starts empty, and commits tell it only what changes.
    fn recall_shares(&self, user: &UserId) -> Result<(), StoreError> {
        if self.store.dispatcher().is_none() && self.roster.user(user)?.is_none() {
            self.roster.add_shares(user, &stored_shares(&self.store, user)?);
        }
        Ok(())
    }
}

impl<S> fmt::Debug for WithDispatcher<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithDispatcher").finish_non_exhaustive()
    }
}

impl<S: StateStore> StateStore for WithDispatcher<S> {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        match self.store.dispatcher() {
            Some(_) => self.store.commit(lease, changes),
            None => self.roster.commit(lease, changes, || self.store.commit(lease, changes)),
        }
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        match self.store.dispatcher() {
            Some(_) => self.store.remove_user(id),
            None => self.roster.remove(id, || self.store.remove_user(id)),
        }
    }

    forward_methods! { |this| this.store;
        scrub() -> ();
        ledger(user: &UserId) -> Option<Ledger>;
        sync_state(user: &UserId, context: ContextId) -> SyncState;
        load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
        rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
        count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
    }
}

forward_dispatcher!([S: StateStore] WithDispatcher<S>, |this| this.store.dispatcher().unwrap_or(&this.roster), recall_shares);

/// All that a user's stored state has in the index.
fn stored_shares(store: &impl StateStore, user: &UserId) -> Result<Vec<(Key, RecordId)>, StoreError> {
    const PAGE: usize = 1000;
    let ledger = store.ledger(user)?.unwrap_or_default();
    let mut shares = share_changes(&[], [&Ledger::default(), &ledger]).put;
    let shared = ledger.contexts.iter().filter(|state| state.shared_as.is_some());
    for collection in BTreeSet::from_iter(shared.map(|it| CollectionId::new(&it.domain, &it.collection))) {
        let mut page = store.load(user, &Lookup::Collection { collection, after: None, limit: PAGE })?;
        while let Some(last) = page.last() {
            shares.extend(page.iter().flat_map(|entry| entry.shares.iter().map(|key| (*key, entry.id))));
            page = store.load(user, &Lookup::Collection { collection, after: Some(last.id), limit: PAGE })?;
        }
    }
    Ok(shares)
}
