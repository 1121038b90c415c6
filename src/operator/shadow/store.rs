//! A store that keeps one session's commits in memory, over the real store. It holds only what changed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashSet;

use crate::config::User;
use crate::connector::delta::{StateChanges, SyncState};
use crate::record::{AccountId, ConnectorName, RecordId, RowId, SessionId, Timestamp, UserId, Version};
use crate::session::setup::Setup;
use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entries, Entry, EntryChange, Expected, HistoryEntry, JournalEntry,
    JournalQuery, Key, Lease, Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StateStore, StoreError,
    StoreErrorKind, UserDirectory,
};

/// The most entries that are asked of the real store at once in order to get past changed ones.
const LONGEST_STRIDE: usize = 1000;

/// Whether a shadow keeps sessions away from its user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leasing {
    /// One that calls systems must, or it would find a session's writes there without their commits.
    Real,
    None,
}

pub struct Overlay {
    real: Arc<Setup>,
    leasing: Leasing,
    layer: Mutex<Layer>,
}

struct Layer {
    changed: HashSet<RecordId>,
    /// The changed entries as the real store has them, and as they are now.
    hidden: Entries,
    shown: Entries,
    /// `None` until a commit changes it.
    ledger: Option<Ledger>,
    sync_states: Vec<(ContextId, StateChanges)>,
    renewed: Timestamp,
}

/// Where an entry comes in a paged look-up.
type Position = (Timestamp, RecordId);

fn position(lookup: &Lookup<'_>, entry: &Entry) -> Position {
    let due = if let Lookup::Due { context, .. } = lookup { entry.due(*context) } else { None };
    (due.unwrap_or(Timestamp::EPOCH), entry.id)
}

fn linked_twice(row: RowId) -> StoreError {
    StoreError::new(StoreErrorKind::Refused, format!("row {row:?} would be linked twice"))
}

impl Overlay {
    pub fn new(real: &Arc<Setup>, leasing: Leasing) -> Self {
        let (changed, hidden, shown, ledger, sync_states) = Default::default();
        let layer = Layer { changed, hidden, shown, ledger, sync_states, renewed: real.clock.now() };
        Self { real: real.clone(), leasing, layer: Mutex::new(layer) }
    }

    fn layer(&self) -> MutexGuard<'_, Layer> {
        self.layer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn page(&self, user: &UserId, lookup: &Lookup<'_>, limit: usize) -> Result<Vec<Entry>, StoreError> {
        let layer = self.layer();
        let (mut found, mut next, mut size) = (layer.shown.load(lookup), *lookup, limit);
        loop {
            let page = self.real.store.load(user, &next)?;
            let last = page.last().filter(|_| page.len() >= size).cloned();
            found.extend(page.into_iter().filter(|entry| !layer.changed.contains(&entry.id)));
            let is_short = |last: &Entry| {
                found.iter().filter(|it| position(lookup, it) <= position(lookup, last)).count() < limit
            };
            let Some(rest) = last.filter(is_short).and_then(|last| lookup.following(&last)) else { break };
            size = size.saturating_mul(2).min(LONGEST_STRIDE);
            next = rest.limited_to(size);
        }
        found.sort_by_key(|entry| position(lookup, entry));
        found.truncate(limit);
        Ok(found)
    }

    /// `wider` must find in the real store all that `lookup` would, were the changed entries not there.
    fn pick(&self, user: &UserId, lookup: &Lookup<'_>, wider: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        let (layer, mut candidates) = (self.layer(), Entries::default());
        let real =
            self.real.store.load(user, wider)?.into_iter().filter(|it| !layer.changed.contains(&it.id));
        let all = Vec::from_iter(real.chain(layer.shown.load(lookup)).map(EntryChange::add));
        candidates.apply(&all).map_err(linked_twice)?;
        Ok(candidates.load(lookup))
    }
}

impl StateStore for Overlay {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        let (layer, now) = (&mut *self.layer(), self.real.clock.now());
        if self.leasing == Leasing::Real && now.distance_to(layer.renewed) > lease.duration / 8 {
            // An empty commit renews the lease, and fails if another session has had the user.
            self.real.store.commit(lease, &ChangeSet::default())?;
            layer.renewed = now;
        }
        let (mut hidden, mut shown) = (Vec::new(), changes.entries.clone());
        for change in shown.iter_mut().filter(|change| layer.changed.insert(change.id)) {
            hidden.extend(change.before.take().map(EntryChange::add));
        }
        layer.hidden.apply(&hidden).and_then(|()| layer.shown.apply(&shown)).map_err(linked_twice)?;
        if let Some(changes) = &changes.ledger {
            if layer.ledger.is_none() {
                layer.ledger = self.real.store.ledger(&lease.user)?;
            }
            changes.apply_to(layer.ledger.get_or_insert_default());
        }
        layer.sync_states.extend_from_slice(&changes.sync_states);
        Ok(())
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError> {
        self.layer().ledger.clone().map_or_else(|| self.real.store.ledger(user), |ledger| Ok(Some(ledger)))
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError> {
        let mut state = self.real.store.sync_state(user, context)?;
        self.layer().sync_states.iter().filter(|(of, _)| *of == context).for_each(|(_, it)| state.apply(it));
        Ok(state)
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        match *lookup {
            _ if self.layer().changed.is_empty() => self.real.store.load(user, lookup),
            Lookup::Ids(_) | Lookup::Rows { .. } => self.pick(user, lookup, lookup),
            Lookup::Keys { keys, lacking, limit_each } => {
                let hidden =
                    self.layer().hidden.load(&Lookup::Keys { keys, lacking, limit_each: usize::MAX }).len();
                self.pick(
                    user,
                    lookup,
                    &Lookup::Keys { keys, lacking, limit_each: limit_each.saturating_add(hidden) },
                )
            }
            Lookup::Referring { limit, .. }
            | Lookup::Marked { limit, .. }
            | Lookup::Due { limit, .. }
            | Lookup::Collection { limit, .. } => self.page(user, lookup, limit),
        }
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        let layer = self.layer();
        let (mut rows, mut from) = (layer.shown.rows(context, after, limit), after.cloned());
        loop {
            let page = self.real.store.rows(user, context, from.as_ref(), limit)?;
            from = page.last().filter(|_| page.len() >= limit).map(|(row, _)| row.clone());
            let is_hidden = |row: &RowId| {
                !layer.hidden.load(&Lookup::Rows { context, rows: std::slice::from_ref(row) }).is_empty()
            };
            rows.extend(page.into_iter().filter(|(row, _)| !is_hidden(row)));
            if from.as_ref().is_none_or(|end| rows.iter().filter(|(row, _)| row <= end).count() >= limit) {
                break;
            }
        }
        rows.sort();
        rows.truncate(limit);
        Ok(rows)
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError> {
        let (layer, real) = (self.layer(), self.real.store.count(user, context, mark)?);
        let count = |entries: &Entries| entries.marked(context, mark).map_or(0, |ids| ids.len() as u64);
        Ok((real + count(&layer.shown)).saturating_sub(count(&layer.hidden)))
    }

    /// No decision rests on what the same session has added to the journal or the history.
    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError> {
        self.real.store.journal(user, query)
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        self.real.store.history(user, limit)
    }

    fn remove_user(&self, _: &UserId) -> Result<(), StoreError> {
        Ok(())
    }
}

impl UserDirectory for Overlay {
    fn put_user(&self, _: &User, _: Expected) -> Result<(), StoreError> {
        Ok(())
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        self.real.store.user(id)
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError> {
        self.real.store.users(after, limit)
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError> {
        self.real.store.owner(connector, account)
    }
}

impl Dispatcher for Overlay {
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError> {
        self.real.store.schedule(user)
    }

    fn mark(&self, _: &UserId, _: &Scope, _: Duration) -> Result<(), StoreError> {
        Ok(())
    }

    fn dispatch(&self, _: SessionId, _: Duration, _: &[ConnectorName]) -> Result<Option<UserId>, StoreError> {
        Ok(None)
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        if self.leasing == Leasing::Real { self.real.store.claim(lease) } else { Ok(()) }
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        if self.leasing == Leasing::Real { self.real.store.release(lease) } else { Ok(()) }
    }

    fn queue(&self) -> Result<Queue, StoreError> {
        self.real.store.queue()
    }

    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError> {
        self.real.store.sharers(keys)
    }
}
