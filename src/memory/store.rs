//! The in-memory store, which is also the reference for the others.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::lock;
use crate::connector::delta::SyncState;
use crate::host::{Clock, SystemClock};
use crate::record::{RowId, UserId, Version};
use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entries, Entry, HistoryEntry, JournalEntry, JournalOrder, JournalQuery,
    Lease, Ledger, Lookup, Mark, Pruning, Roster, StateStore, StoreError, StoreErrorKind, forward_dispatcher,
};

/// A store that lasts as long as the process. Its clones share their content.
#[derive(Clone)]
pub struct MemoryStore {
    roster: Arc<Roster>,
    states: Arc<Mutex<HashMap<UserId, Stored>>>,
}

#[derive(Clone, Default)]
struct Stored {
    ledger: Option<Ledger>,
    sync_states: BTreeMap<ContextId, SyncState>,
    entries: Entries,
    journal: VecDeque<(u64, JournalEntry)>,
    last_position: u64,
    history: Vec<HistoryEntry>,
}

impl MemoryStore {
    /// An empty store, whose leases run on the machine's clock.
    pub fn new() -> Self {
        Self::with_clock(SystemClock)
    }

    /// An empty store, whose leases run on this clock.
    pub fn with_clock(clock: impl Clock + 'static) -> Self {
        Self { roster: Arc::new(Roster::new(Arc::new(clock))), states: Arc::default() }
    }

    /// A separate store with the same content, as a backup would have it.
    #[must_use]
    pub fn snapshot(&self) -> Self {
        let (roster, states) = self.roster.snapshot(|| lock(&self.states).clone());
        Self { roster: Arc::new(roster), states: Arc::new(Mutex::new(states)) }
    }

    fn read<T: Default>(&self, user: &UserId, read: impl FnOnce(&Stored) -> T) -> Result<T, StoreError> {
        Ok(lock(&self.states).get(user).map(read).unwrap_or_default())
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("users", &self.roster.len()).finish_non_exhaustive()
    }
}

impl Stored {
    fn apply(&mut self, changes: &ChangeSet) -> Result<(), StoreError> {
        let linked_twice =
            |row| StoreError::new(StoreErrorKind::Refused, format!("row {row:?} would be linked twice"));
        self.entries.apply(&changes.entries).map_err(linked_twice)?;
        if !changes.erased.is_empty() {
            self.journal.retain(|(_, entry)| !changes.erased.contains(&entry.record));
        }
        self.journal.extend((self.last_position + 1..).zip(changes.journal.iter().cloned()));
        self.last_position += changes.journal.len() as u64;
        if let Some(pruning) = changes.pruning {
            self.prune(pruning);
        }
        if let Some(ledger) = &changes.ledger {
            ledger.apply_to(self.ledger.get_or_insert_default());
        }
        for (context, state) in &changes.sync_states {
            self.sync_states.entry(*context).or_default().apply(state);
        }
        self.history.extend(changes.history.clone());
        if let Some(from) = changes.history_from {
            self.history.retain(|session| session.started >= from);
        }
        if let Some(until) = changes.history_until {
            self.history.retain(|session| session.started <= until);
        }
        Ok(())
    }

    fn prune(&mut self, Pruning { before, among_first }: Pruning) {
        let first = self.journal.drain(..among_first.min(self.journal.len()));
        let kept = Vec::from_iter(first.filter(|(_, entry)| entry.at >= before));
        kept.into_iter().rev().for_each(|entry| self.journal.push_front(entry));
    }

    fn search(&self, query: &JournalQuery) -> Vec<(u64, JournalEntry)> {
        let start = self.journal.partition_point(|(at, _)| query.after.is_some_and(|after| *at <= after));
        let end = self.journal.partition_point(|(at, _)| query.before.is_none_or(|before| *at < before));
        let found = (self.journal.range(start..end.max(start)))
            .filter(|(_, entry)| query.record.is_none_or(|record| record == entry.record))
            .filter(|(_, entry)| query.session.is_none_or(|session| session == entry.session));
        match query.order {
            JournalOrder::OldestFirst => found.take(query.limit).cloned().collect(),
            JournalOrder::NewestFirst => found.rev().take(query.limit).cloned().collect(),
        }
    }
}

impl StateStore for MemoryStore {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        let write = || lock(&self.states).entry(lease.user.clone()).or_default().apply(changes);
        self.roster.commit(lease, changes, write)
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        self.roster.remove(id, || {
            lock(&self.states).remove(id);
            Ok(())
        })
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError> {
        self.read(user, |stored| stored.ledger.clone())
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError> {
        self.read(user, |stored| stored.sync_states.get(&context).cloned().unwrap_or_default())
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        self.read(user, |stored| stored.entries.load(lookup))
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        self.read(user, |stored| stored.entries.rows(context, after, limit))
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError> {
        self.read(user, |stored| stored.entries.marked(context, mark).map_or(0, |ids| ids.len() as u64))
    }

    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError> {
        self.read(user, |stored| stored.search(query))
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        self.read(user, |stored| stored.history.iter().rev().take(limit).cloned().collect())
    }
}

forward_dispatcher!([] MemoryStore, |store| store.roster);
