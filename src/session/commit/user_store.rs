//! A session's dealings with the store: its lease, its look-ups, and the changes it has yet to commit.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::draft::Draft;
use super::tally::Tally;
use super::walk::Walk;
use crate::connector::delta::{Lifetime, StateChanges, SyncState};
use crate::host::IdSequence;
use crate::reconcile::effects::Effects;
use crate::reconcile::groups::forms;
use crate::reconcile::guard::past;
use crate::reconcile::read::{hints, weight};

use crate::reconcile::rules::context::{CollectionRules, Env};
use crate::reconcile::shared::index;

use crate::reconcile::write::creates;
use crate::reconcile::{derived, uids};
use crate::record::{ConnectorName, RecordId, RowId, Timestamp, Version};
use crate::session::client::ContextClient;
use crate::session::error::Error;
use crate::session::schedule::clock;
use crate::session::setup::Setup;
use crate::store::{
    AccountState, Body, ChangeSet, CollectionId, ContextId, ContextState, Entry, EntryChange, Event,
    JournalEntry, Key, Lease, Ledger, LedgerChanges, Lookup, Mark, Scope, Sharer, StoreErrorKind,
    share_changes,
};

pub struct UserStore<'a> {
    setup: &'a Setup,
    pub lease: Lease,
    pub ids: IdSequence,
    pub ledger: Ledger,
    stored_ledger: Ledger,
    tally: Tally,
    /// All that is to be committed but the entries and the ledger.
    pub pending: ChangeSet,
    entries: IndexMap<RecordId, EntryChange, RandomState>,
    /// The shared rows that have been written since the last commit, each with what its other users must sync.
    written: BTreeMap<Key, Scope>,
    renewed: Timestamp,
    /// The latest time that the clock showed before this session.
    pub previous_time: Option<Timestamp>,
    /// How many entries this session has added to the journal.
    pub journalled: usize,
    /// How many changes to entries this session has made.
    pub saved: u64,
}

impl<'a> UserStore<'a> {
    pub fn claim(setup: &'a Setup, (ids, lease): (IdSequence, Lease), now: Timestamp) -> Result<Self, Error> {
        let user = &lease.user.clone();
        setup.store.claim(&lease).map_err(|error| match error.kind() {
            StoreErrorKind::Busy => Error::Busy(user.clone()),
            StoreErrorKind::LeaseLost if lease.ticket.is_some() => Error::ClaimLost(user.clone()),
            StoreErrorKind::LeaseLost => Error::UnknownUser(user.clone()),
            _ => Error::Store(error),
        })?;
        let (ledger, stored_ledger, pending, entries) = Default::default();
        let mut store = Self {
            setup,
            lease,
            ids,
            ledger,
            stored_ledger,
            pending,
            entries,
            tally: Tally::default(),
            written: BTreeMap::new(),
            renewed: now,
            previous_time: None,
            journalled: 0,
            saved: 0,
        };
        store.ledger = setup.store.ledger(user)?.unwrap_or_default();
        store.stored_ledger = store.ledger.clone();
        store.tally = Tally::of(&store.ledger);
        store.previous_time = clock::latest(&store.ledger);
        Ok(store)
    }

    /// Has the store asked again.
    pub fn forget_counts(&mut self) {
        self.tally = Tally::default();
    }

    pub fn state(&mut self, id: ContextId) -> &mut ContextState {
        find_or_add(
            &mut self.ledger.contexts,
            |state| state.id == id,
            || ContextState { id, ..ContextState::default() },
        )
    }

    pub fn account(&mut self, client: &ContextClient<'_>) -> &mut AccountState {
        let (connector, account) = (&client.binding.connector, &client.account);
        let fresh = || AccountState {
            connector: connector.clone(),
            account: account.clone(),
            ..AccountState::default()
        };
        find_or_add(
            &mut self.ledger.accounts,
            |state| state.connector == *connector && state.account == *account,
            fresh,
        )
    }

    /// Entries as committed: saved changes must be committed before their entries are loaded again.
    pub fn read(&self, lookup: &Lookup<'_>) -> Result<Vec<Entry>, Error> {
        if self.tally.finds_nothing(lookup) {
            return Ok(Vec::new());
        }
        Ok(self
            .setup
            .store
            .load(&self.lease.user, lookup)
            .inspect(|found| self.tally.note(lookup, found.len()))?)
    }

    pub fn load(&self, lookup: &Lookup<'_>) -> Result<Vec<Draft>, Error> {
        Ok(drafts(self.read(lookup)?))
    }

    pub fn entry(&self, id: RecordId) -> Result<Option<Draft>, Error> {
        Ok(self.load(&Lookup::Ids(&[id]))?.pop())
    }

    /// How many entries of any domain may be in memory at a time.
    pub fn page_size(&self) -> usize {
        self.page_size_among(|_| true)
    }

    /// The same for the domain of one context.
    pub fn page_size_in(&self, context: ContextId) -> usize {
        let own = self.ledger.contexts.iter().find(|state| state.id == context);
        self.page_size_among(|state| own.is_none_or(|own| own.domain == state.domain))
    }

    fn page_size_among(&self, counts: impl Fn(&&ContextState) -> bool) -> usize {
        let heaviest = self.ledger.contexts.iter().filter(counts).map(|state| state.row_bytes).max();
        weight::page_size(self.setup.settings.page_size, heaviest.unwrap_or(0))
    }

    pub fn next_page(&self, walk: &mut Walk<'_>) -> Result<Option<Vec<Draft>>, Error> {
        Ok(self.read_page(walk)?.map(drafts))
    }

    /// The same for entries that will not be changed.
    pub fn read_page(&self, walk: &mut Walk<'_>) -> Result<Option<Vec<Entry>>, Error> {
        let most = walk.context().map_or_else(|| self.page_size(), |context| self.page_size_in(context));
        walk.step(most, |lookup| self.read(lookup))
    }

    /// For marks that only a few links have at a time.
    pub fn load_all(&self, context: ContextId, mark: Mark) -> Result<Vec<Draft>, Error> {
        self.load_rest(Walk::marked(context, mark))
    }

    /// For a walk that is known to be short.
    pub fn load_rest(&self, mut walk: Walk<'_>) -> Result<Vec<Draft>, Error> {
        let mut all = Vec::new();
        while let Some(page) = self.next_page(&mut walk)? {
            all.extend(page);
        }
        Ok(all)
    }

    pub fn has(&self, context: ContextId, mark: Mark) -> Result<bool, Error> {
        match self.tally.get(context, mark.into()) {
            Some(count) => Ok(count > 0),
            None => Ok(!self.read(&Lookup::Marked { context, mark, after: None, limit: 1 })?.is_empty()),
        }
    }

    pub fn count(&self, context: ContextId, mark: Mark) -> Result<u64, Error> {
        let known = self.tally.get(context, mark.into());
        let count = known.map_or_else(|| self.setup.store.count(&self.lease.user, context, mark), Ok)?;
        self.tally.learn(context, mark.into(), count);
        Ok(count)
    }

    /// The rows that are believed to exist in a context, up to `limit`, each with the version that a scan may pass by.
    pub fn rows(
        &self,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, Error> {
        Ok(self.setup.store.rows(&self.lease.user, context, after, limit)?)
    }

    pub fn sync_state(&self, context: ContextId) -> Result<SyncState, Error> {
        Ok(self.setup.store.sync_state(&self.lease.user, context)?)
    }

    pub fn change_sync_state(&mut self, context: ContextId, changes: StateChanges) {
        self.pending.sync_states.push((context, changes));
    }

    pub fn clear_sync_state(&mut self, context: ContextId) -> Result<(), Error> {
        let changes = self.sync_state(context)?.diff(&SyncState::new());
        self.change_sync_state(context, changes);
        Ok(())
    }

    /// A new entry.
    pub fn draft(&mut self, collection: &CollectionRules, body: Body) -> Draft {
        let entry = Entry::new(RecordId::from_bytes(self.ids.draw()), collection.id, body);
        Draft { entry, stored: None, effects: Effects::default() }
    }

    /// Adds to the next commit an event that is about a whole collection, under an id that no record has.
    pub fn note(&mut self, collection: CollectionId, connector: ConnectorName, event: Event, at: Timestamp) {
        let (session, record) = (self.lease.session, RecordId::from_bytes(self.ids.draw()));
        self.pending.journal.push(JournalEntry { session, at, collection, record, connector, event });
    }

    /// Adds a draft and its journal entries to the next commit, unless nothing has changed.
    pub fn save(&mut self, collection: &CollectionRules, draft: &mut Draft, now: Timestamp) {
        derived::recompute(collection, &mut draft.entry.body, now, &mut draft.effects);
        for state in &mut self.ledger.contexts {
            if let Some(context) = collection.context(state.id) {
                past::track(
                    Env::new(collection, context, now),
                    state,
                    draft.stored.as_ref(),
                    &mut draft.entry,
                );
            }
        }
        hints::drop_needless_echoes(collection, &mut draft.entry);
        uids::track(collection, &mut self.ledger.contexts, draft.stored.as_ref(), &mut draft.entry);
        forms::track(collection, &mut self.ledger.contexts, &draft.entry);
        draft.entry.shares = index::keys_of(&collection.domain, &self.ledger.contexts, &draft.entry);
        for (state, row) in
            draft.stored.iter().flat_map(|it| index::written(&self.ledger.contexts, it, &draft.entry))
        {
            self.written.insert(row, Scope::of(&[state.connector.as_str(), state.domain.as_str()]));
        }
        let (session, record) = (self.lease.session, draft.id);
        let events = draft.effects.events.drain(..);
        self.pending.journal.extend(events.map(|(connector, event)| JournalEntry {
            session,
            at: now,
            collection: collection.id,
            record,
            connector,
            event,
        }));
        for body in std::mem::take(&mut draft.effects.detached) {
            let mut detached = self.draft(collection, body);
            self.save(collection, &mut detached, now);
        }
        let after = Some(&draft.entry).filter(|entry| entry.body != Body::Vacant);
        if after != draft.stored.as_ref() {
            let before = std::mem::replace(&mut draft.stored, after.cloned());
            for context in before.iter().flat_map(|before| derived::freed_identities(before, after)) {
                self.ledger
                    .contexts
                    .iter_mut()
                    .filter(|state| state.id == context)
                    .for_each(|state| state.has_stale_twins = true);
            }
            self.entries.entry(record).or_insert(EntryChange { id: record, before, after: None }).after =
                after.cloned();
            self.saved += 1;
        }
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        let ChangeSet { journal, erased, sync_states, due_in, pruning, .. } = &self.pending;
        let is_idle = self.entries.is_empty()
            && journal.is_empty()
            && erased.is_empty()
            && sync_states.is_empty()
            && due_in.is_none()
            && pruning.is_none();
        if is_idle && self.ledger == self.stored_ledger { Ok(()) } else { self.commit_now() }
    }

    /// Leaves time for a whole call before the lease could run out.
    pub fn renew(&mut self) -> Result<(), Error> {
        if self.setup.clock.now().distance_to(self.renewed) > self.lease.duration / 4 {
            self.commit_now()
        } else {
            Ok(())
        }
    }

    /// The other users who have any of these keys.
    pub fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, Error> {
        let mut sharers = if keys.is_empty() { Vec::new() } else { self.setup.store.sharers(keys)? };
        sharers.retain(|sharer| sharer.user != self.lease.user);
        sharers.sort_unstable();
        Ok(sharers)
    }

    /// Makes due the others who have a row that this session has written.
    fn fan_out(&mut self) -> Result<(), Error> {
        let written = std::mem::take(&mut self.written);
        let sharers = self.sharers(&Vec::from_iter(written.keys().copied()))?;
        let marks =
            BTreeSet::from_iter(sharers.iter().filter_map(|it| Some((&it.user, written.get(&it.key)?))));
        Ok(marks
            .into_iter()
            .try_for_each(|(user, scope)| self.setup.store.mark(user, scope, Duration::ZERO))?)
    }

    fn commit_now(&mut self) -> Result<(), Error> {
        // First, since only a write that is still in doubt would have it done again.
        self.fan_out()?;
        let mut changes = std::mem::take(&mut self.pending);
        changes.entries = self
            .entries
            .drain(..)
            .map(|(_, change)| change)
            .filter(|c| c.before.is_some() || c.after.is_some())
            .collect();
        self.tally.follow(&changes.entries, &mut self.ledger);
        changes.shares = share_changes(&changes.entries, [&self.stored_ledger, &self.ledger]);
        let now = self.setup.clock.now();
        let latest = self.ledger.latest.or(self.previous_time);
        // The ledger is seldom written for the time alone.
        if self.ledger != self.stored_ledger || latest.is_some_and(|latest| latest + clock::TOLERANCE < now) {
            self.ledger.latest = latest.max(Some(now));
            changes.ledger = Some(LedgerChanges::advance(&mut self.stored_ledger, &self.ledger));
        }
        self.renewed = now;
        self.journalled += changes.journal.len();
        let committed = self.setup.store.commit(&self.lease, &changes);
        if committed.as_ref().is_err_and(|error| error.kind() == StoreErrorKind::Unavailable) {
            // If this fails too, the creates stay in doubt.
            let _ = salvage(&changes).map(|receipts| self.setup.store.commit(&self.lease, &receipts));
        }
        Ok(committed?)
    }
}

impl Drop for UserStore<'_> {
    fn drop(&mut self) {
        // A lease that cannot be given back runs out by itself.
        let _ = self.setup.store.release(&self.lease);
    }
}

fn find_or_add<T>(list: &mut Vec<T>, is_it: impl Fn(&T) -> bool, fresh: impl FnOnce() -> T) -> &mut T {
    match list.iter().position(is_it) {
        Some(at) => &mut list[at],
        None => list.push_mut(fresh()),
    }
}

fn drafts(entries: Vec<Entry>) -> Vec<Draft> {
    let draft = |entry: Entry| Draft { stored: Some(entry.clone()), entry, effects: Effects::default() };
    entries.into_iter().map(draft).collect()
}

/// The least that is worth keeping of a commit that failed, if anything is: the ids of the rows just created.
fn salvage(failed: &ChangeSet) -> Option<ChangeSet> {
    let mut receipts: BTreeMap<ContextId, StateChanges> = BTreeMap::new();
    for (before, after) in failed.entries.iter().filter_map(|it| it.before.as_ref().zip(it.after.as_ref())) {
        for (context, key, row) in creates::confirmed(before, after) {
            receipts.entry(context.of_receipts()).or_default().set(
                key.to_string(),
                row.as_str(),
                Lifetime::Lasting,
            );
        }
    }
    (!receipts.is_empty())
        .then(|| ChangeSet { sync_states: Vec::from_iter(receipts), ..ChangeSet::default() })
}
