//! A session's dealings with the store: its lease, its look-ups, and the changes it has yet to commit.

use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;

use super::{Endpoint, Error, Setup, clock, receipts};
use crate::host::IdSequence;
use crate::reconcile::guard::past;
use crate::reconcile::{Collection, Effects, Scene, tidy};
use crate::record::{RecordId, Timestamp};
use crate::store::{
    AccountState, ChangeSet, ContextId, ContextState, Entry, EntryChange, JournalEntry, Lease, Ledger,
    LedgerChanges, Link, Lookup, Mark, StoreErrorKind,
};

pub struct Work<'a> {
    setup: &'a Setup,
    pub lease: Lease,
    pub ids: IdSequence,
    pub ledger: Ledger,
    stored_ledger: Ledger,
    /// All that is to be committed but the entries and the ledger.
    pub pending: ChangeSet,
    entries: IndexMap<RecordId, EntryChange>,
    renewed: Timestamp,
    /// The latest time that the clock showed before this session.
    pub previous_time: Option<Timestamp>,
    /// How many entries this session has added to the journal.
    pub journalled: usize,
    /// How many changes to entries this session has made.
    pub saved: u64,
}

/// An entry being worked on, and what the store will hold if it is not saved.
pub struct Draft {
    entry: Entry,
    stored: Option<Entry>,
    pub effects: Effects,
}

impl Draft {
    /// The entry and the effects of deciding about it.
    pub fn parts(&mut self) -> (&mut Entry, &mut Effects) {
        (&mut self.entry, &mut self.effects)
    }

    /// Saving it will remove it.
    pub fn discard(&mut self) {
        self.entry.record = None;
        self.entry.links = Default::default();
    }
}

impl Deref for Draft {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut Entry {
        &mut self.entry
    }
}

/// The place of a walk through a context's links that have a mark.
pub struct Marked {
    context: ContextId,
    mark: Mark,
    after: Option<RecordId>,
    is_done: bool,
}

impl Marked {
    pub fn new(context: ContextId, mark: Mark) -> Self {
        Self { context, mark, after: None, is_done: false }
    }
}

impl<'a> Work<'a> {
    pub fn claim(setup: &'a Setup, (ids, lease): (IdSequence, Lease), now: Timestamp) -> Result<Self, Error> {
        let user = &lease.user.clone();
        setup.store.claim(&lease).map_err(|error| match error.kind() {
            StoreErrorKind::Busy => Error::Busy(user.clone()),
            StoreErrorKind::LeaseLost if lease.ticket.is_some() => Error::ClaimLost(user.clone()),
            StoreErrorKind::LeaseLost => Error::UnknownUser(user.clone()),
            _ => Error::Store(error),
        })?;
        let (ledger, stored_ledger, pending, entries) = Default::default();
        let mut work = Self {
            setup,
            lease,
            ids,
            ledger,
            stored_ledger,
            pending,
            entries,
            renewed: now,
            previous_time: None,
            journalled: 0,
            saved: 0,
        };
        work.ledger = setup.store.ledger(user)?.unwrap_or_default();
        work.stored_ledger = work.ledger.clone();
        work.previous_time = clock::latest(&work.ledger);
        Ok(work)
    }

    pub fn context(&mut self, id: ContextId) -> &mut ContextState {
        find_or_add(
            &mut self.ledger.contexts,
            |state| state.id == id,
            || ContextState { id, ..ContextState::default() },
        )
    }

    pub fn account(&mut self, endpoint: &Endpoint<'_>) -> &mut AccountState {
        let (connector, account) = (&endpoint.binding.connector, &endpoint.account);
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
        let is_empty = match lookup {
            Lookup::Ids(ids) => ids.is_empty(),
            Lookup::Rows { rows, .. } => rows.is_empty(),
            Lookup::Keys { keys, .. } | Lookup::Referring { keys, .. } => keys.is_empty(),
            Lookup::Marked { .. } | Lookup::Due { .. } | Lookup::Collection { .. } => false,
        };
        Ok(if is_empty { Vec::new() } else { self.setup.store.load(&self.lease.user, lookup)? })
    }

    pub fn load(&self, lookup: &Lookup<'_>) -> Result<Vec<Draft>, Error> {
        let draft = |entry: Entry| Draft { stored: Some(entry.clone()), entry, effects: Effects::default() };
        Ok(self.read(lookup)?.into_iter().map(draft).collect())
    }

    pub fn next_page(&self, walk: &mut Marked) -> Result<Option<Vec<Draft>>, Error> {
        if walk.is_done {
            return Ok(None);
        }
        let limit = self.setup.settings.page_size;
        let page =
            self.load(&Lookup::Marked { context: walk.context, mark: walk.mark, after: walk.after, limit })?;
        (walk.after, walk.is_done) = (page.last().map(|draft| draft.id), page.len() < limit);
        Ok(Some(page).filter(|page| !page.is_empty()))
    }

    /// For marks that only a few links have at a time.
    pub fn load_all(&self, context: ContextId, mark: Mark) -> Result<Vec<Draft>, Error> {
        let (mut walk, mut all) = (Marked::new(context, mark), Vec::new());
        while let Some(page) = self.next_page(&mut walk)? {
            all.extend(page);
        }
        Ok(all)
    }

    pub fn has(&self, context: ContextId, mark: Mark) -> Result<bool, Error> {
        Ok(!self.read(&Lookup::Marked { context, mark, after: None, limit: 1 })?.is_empty())
    }

    pub fn count(&self, context: ContextId, mark: Mark) -> Result<u64, Error> {
        Ok(self.setup.store.count(&self.lease.user, context, mark)?)
    }

    /// A new entry with no record.
    pub fn draft(&mut self, collection: &Collection, links: Vec<Link>) -> Draft {
        let entry = Entry {
            id: RecordId::from_bytes(self.ids.draw()),
            collection: collection.id,
            record: None,
            links: links.into(),
        };
        Draft { entry, stored: None, effects: Effects::default() }
    }

    /// Adds a draft and its journal entries to the next commit, unless nothing has changed.
    pub fn save(&mut self, collection: &Collection, draft: &mut Draft, now: Timestamp) {
        if !tidy::tidy(collection, &mut draft.entry, now, &mut draft.effects) {
            draft.discard();
        }
        for state in &mut self.ledger.contexts {
            if let Some(side) = collection.side(state.id) {
                past::track(
                    Scene::new(collection, side, now),
                    state,
                    draft.stored.as_ref(),
                    &mut draft.entry,
                );
            }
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
        for link in std::mem::take(&mut draft.effects.detached) {
            let mut detached = self.draft(collection, vec![link]);
            self.save(collection, &mut detached, now);
        }
        let after = Some(&draft.entry).filter(|entry| entry.record.is_some() || !entry.links.is_empty());
        if after != draft.stored.as_ref() {
            let before = std::mem::replace(&mut draft.stored, after.cloned());
            for context in before.iter().flat_map(|before| tidy::freed_identities(before, after)) {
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
        let ChangeSet { journal, sync_states, due_in, pruning, .. } = &self.pending;
        let is_idle = self.entries.is_empty()
            && journal.is_empty()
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

    fn commit_now(&mut self) -> Result<(), Error> {
        let mut changes = std::mem::take(&mut self.pending);
        changes.entries = self
            .entries
            .drain(..)
            .map(|(_, change)| change)
            .filter(|c| c.before.is_some() || c.after.is_some())
            .collect();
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
            let _ =
                receipts::salvage(&changes).map(|receipts| self.setup.store.commit(&self.lease, &receipts));
        }
        Ok(committed?)
    }
}

impl Drop for Work<'_> {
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
