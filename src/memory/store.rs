//! The in-memory store, which is also the reference for the others.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex};

use super::indexes::Entries;
use super::lock;
use crate::config::User;
use crate::delta::SyncState;
use crate::host::{Clock, SystemClock};
use crate::record::{RowId, SessionId, Timestamp, UserId, Version};
use crate::store::{
    ChangeSet, ContextId, Entry, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup, Mark,
    StateStore, StoreError, StoreErrorKind,
};

/// A store that lasts as long as the process. Its clones share their content.
#[derive(Clone)]
pub struct MemoryStore {
    users: Arc<Mutex<BTreeMap<UserId, Stored>>>,
    clock: Arc<dyn Clock>,
}

#[derive(Clone)]
struct Stored {
    user: User,
    holder: Option<(SessionId, Timestamp)>,
    ledger: Option<Ledger>,
    sync_states: BTreeMap<ContextId, SyncState>,
    entries: Entries,
    journal: Vec<JournalEntry>,
    history: Vec<HistoryEntry>,
}

impl MemoryStore {
    /// An empty store, whose leases run on the machine's clock.
    pub fn new() -> Self {
        Self::with_clock(SystemClock)
    }

    /// An empty store, whose leases run on this clock.
    pub fn with_clock(clock: impl Clock + 'static) -> Self {
        Self { users: Arc::default(), clock: Arc::new(clock) }
    }

    /// A separate store with the same content, as a backup would have it.
    #[must_use]
    pub fn snapshot(&self) -> Self {
        Self { users: Arc::new(Mutex::new(lock(&self.users).clone())), clock: self.clock.clone() }
    }

    fn read<T: Default>(&self, user: &UserId, read: impl FnOnce(&Stored) -> T) -> Result<T, StoreError> {
        Ok(lock(&self.users).get(user).map(read).unwrap_or_default())
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("users", &lock(&self.users).len()).finish_non_exhaustive()
    }
}

impl Stored {
    fn is_held_by(&self, lease: &Lease) -> bool {
        self.holder.is_some_and(|(session, _)| session == lease.session)
    }
}

fn lost(lease: &Lease) -> StoreError {
    StoreError::new(StoreErrorKind::LeaseLost, format!("this session does not have user {:?}", lease.user))
}

impl StateStore for MemoryStore {
    fn put_user(&self, user: &User) -> Result<(), StoreError> {
        let fresh = || Stored {
            user: user.clone(),
            holder: None,
            ledger: None,
            sync_states: BTreeMap::new(),
            entries: Entries::default(),
            journal: Vec::new(),
            history: Vec::new(),
        };
        lock(&self.users)
            .entry(user.id.clone())
            .and_modify(|stored| stored.user = user.clone())
            .or_insert_with(fresh);
        Ok(())
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        self.read(id, |stored| Some(stored.user.clone()))
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError> {
        let range = (after.map_or(Unbounded, Excluded), Unbounded);
        Ok(lock(&self.users)
            .range::<UserId, _>(range)
            .take(limit)
            .map(|(_, stored)| stored.user.clone())
            .collect())
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        lock(&self.users).remove(id);
        Ok(())
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        let (mut users, now) = (lock(&self.users), self.clock.now());
        let stored = users.get_mut(&lease.user).ok_or_else(|| lost(lease))?;
        if stored.holder.is_some_and(|(_, until)| now < until) && !stored.is_held_by(lease) {
            return Err(StoreError::new(
                StoreErrorKind::Busy,
                format!("another session has user {:?}", lease.user),
            ));
        }
        stored.holder = Some((lease.session, now + lease.duration));
        Ok(())
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        if let Some(stored) = lock(&self.users).get_mut(&lease.user).filter(|stored| stored.is_held_by(lease))
        {
            stored.holder = None;
        }
        Ok(())
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        let mut users = lock(&self.users);
        let stored = users
            .get_mut(&lease.user)
            .filter(|stored| stored.is_held_by(lease))
            .ok_or_else(|| lost(lease))?;
        let linked_twice =
            |row| StoreError::new(StoreErrorKind::Refused, format!("row {row:?} would be linked twice"));
        stored.entries.apply(&changes.entries).map_err(linked_twice)?;
        stored.holder = Some((lease.session, self.clock.now() + lease.duration));
        stored.journal.extend_from_slice(&changes.journal);
        if let Some(ledger) = &changes.ledger {
            stored.ledger = Some(ledger.clone());
        }
        for (context, state) in &changes.sync_states {
            stored.sync_states.entry(*context).or_default().apply(state);
        }
        stored.history.extend(changes.history.clone());
        if let Some(from) = changes.history_from {
            stored.history.retain(|session| session.started >= from);
        }
        Ok(())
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
        let skipped = query.after.map_or(0, |after| usize::try_from(after).unwrap_or(usize::MAX));
        self.read(user, |stored| {
            (stored.journal.iter().enumerate().skip(skipped))
                .filter(|(_, entry)| query.record.is_none_or(|record| record == entry.record))
                .filter(|(_, entry)| query.session.is_none_or(|session| session == entry.session))
                .take(query.limit)
                .map(|(index, entry)| (index as u64 + 1, entry.clone()))
                .collect()
        })
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        self.read(user, |stored| stored.history.iter().rev().take(limit).cloned().collect())
    }
}
