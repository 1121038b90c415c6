//! A store for one process, written from the public API alone. It keeps JSON documents, and scans where a real
//! one would index.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::host::{ManualClock, SystemClock};
use hubsync::store::{
    ChangeSet, ContextId, Dispatcher, Entry, HistoryEntry, JournalEntry, JournalOrder, JournalQuery, Lease,
    Ledger, LinkIndex, Lookup, Mark, StoreError, StoreErrorKind, WithDispatcher,
};
use hubsync::testkit::{Simulator, StoreFixture};
use hubsync::{
    Domain, Error, Hub, HubBuilder, MemoryConnector, MemoryStore, RecordId, RowId, StateStore, SyncState,
    Timestamp, User, UserId, Version,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone, Default)]
struct Shelf(Arc<Mutex<BTreeMap<UserId, Drawer>>>);

#[derive(Default)]
struct Drawer {
    ledger: Option<Ledger>,
    sync_states: BTreeMap<ContextId, SyncState>,
    entries: BTreeMap<RecordId, Entry>,
    journal: Vec<(u64, JournalEntry)>,
    position: u64,
    history: Vec<HistoryEntry>,
}

/// A document as it comes back from the disk.
fn stored<T: Serialize + DeserializeOwned>(document: &T) -> T {
    serde_json::from_str(&serde_json::to_string(document).unwrap()).unwrap()
}

fn link(entry: &Entry, context: ContextId) -> Option<LinkIndex<'_>> {
    entry.links().find(|link| link.context == context)
}

impl Drawer {
    fn page(&self, after: Option<RecordId>, limit: usize, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        self.entries
            .values()
            .filter(|entry| Some(entry.id()) > after && wanted(entry))
            .take(limit)
            .cloned()
            .collect()
    }

    fn load(&self, lookup: &Lookup<'_>) -> Vec<Entry> {
        let all = usize::MAX;
        match *lookup {
            Lookup::Ids(ids) => self.page(None, all, |entry| ids.contains(&entry.id())),
            Lookup::Rows { context, rows } => self.page(None, all, |entry| {
                link(entry, context).and_then(|link| link.row).is_some_and(|row| rows.contains(row))
            }),
            Lookup::Keys { keys, lacking, limit_each } => {
                let lacks =
                    |entry: &Entry| !entry.links().any(|it| Some(it.context) == lacking && it.present);
                let under =
                    |key| self.page(None, limit_each, |entry| entry.keys().contains(key) && lacks(entry));
                BTreeMap::from_iter(keys.iter().flat_map(under).map(|it| (it.id(), it)))
                    .into_values()
                    .collect()
            }
            Lookup::Referring { keys, after, limit } => {
                self.page(after, limit, |entry| entry.references().iter().any(|key| keys.contains(key)))
            }
            Lookup::Marked { context, mark, after, limit } => self.page(after, limit, |entry| {
                link(entry, context).is_some_and(|link| link.marks.bits() & mark.bit() != 0)
            }),
            Lookup::Due { context, by, after, limit } => {
                let place = |entry: &Entry| Some((link(entry, context)?.due?, entry.id()));
                let is_due = |entry: &Entry| place(entry).is_some_and(|it| it.0 <= by && Some(it) > after);
                let mut due = self.page(None, all, is_due);
                due.sort_by_key(place);
                due.truncate(limit);
                due
            }
            Lookup::Collection { collection, after, limit } => {
                self.page(after, limit, |entry| entry.collection() == collection)
            }
        }
    }

    fn commit(&mut self, changes: &ChangeSet) -> Result<()> {
        let mut entries = self.entries.clone();
        for change in &changes.entries {
            entries.remove(&change.id);
            entries.extend(change.after.iter().map(|entry| (change.id, stored(entry))));
        }
        let mut rows = BTreeSet::new();
        let mut links = entries.values().flat_map(Entry::links);
        if !links.all(|link| link.row.is_none_or(|row| rows.insert((link.context, row)))) {
            return Err(StoreError::new(StoreErrorKind::Refused, "a row would be linked twice"));
        }
        drop(links);
        self.entries = entries;
        self.journal.retain(|(_, entry)| !changes.erased.contains(&entry.record));
        for entry in &changes.journal {
            self.position += 1;
            self.journal.push((self.position, stored(entry)));
        }
        if let Some(pruning) = changes.pruning {
            let first = ..pruning.among_first.min(self.journal.len());
            self.journal.extract_if(first, |(_, entry)| entry.at < pruning.before).for_each(drop);
        }
        if let Some(changes) = &changes.ledger {
            let ledger = self.ledger.get_or_insert_default();
            changes.apply_to(ledger);
            *ledger = stored(ledger);
        }
        for (context, state) in &changes.sync_states {
            self.sync_states.entry(*context).or_default().apply(state);
        }
        self.history.extend(changes.history.as_ref().map(stored));
        self.history.retain(|session| Some(session.started) >= changes.history_from);
        Ok(())
    }
}

impl Shelf {
    fn with<T: Default>(&self, user: &UserId, read: impl FnOnce(&Drawer) -> T) -> Result<T> {
        Ok(self.0.lock().unwrap().get(user).map(read).unwrap_or_default())
    }
}

impl StateStore for Shelf {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        None
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<()> {
        self.0.lock().unwrap().entry(lease.user.clone()).or_default().commit(changes)
    }

    fn remove_user(&self, id: &UserId) -> Result<()> {
        self.0.lock().unwrap().remove(id);
        Ok(())
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>> {
        self.with(user, |drawer| drawer.ledger.clone())
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState> {
        self.with(user, |drawer| drawer.sync_states.get(&context).cloned().unwrap_or_default())
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>> {
        self.with(user, |drawer| drawer.load(lookup))
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>> {
        self.with(user, |drawer| {
            let links = drawer.entries.values().filter_map(|entry| link(entry, context));
            let wanted = links.filter(|link| link.present && link.row > after);
            let rows = wanted.filter_map(|link| Some((link.row?.clone(), link.version.cloned())));
            BTreeMap::from_iter(rows).into_iter().take(limit).collect()
        })
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64> {
        Ok(self.load(user, &Lookup::Marked { context, mark, after: None, limit: usize::MAX })?.len() as u64)
    }

    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>> {
        let mut found = self.with(user, |drawer| drawer.journal.clone())?;
        found.retain(|(position, entry)| {
            Some(*position) > query.after
                && query.before.is_none_or(|before| *position < before)
                && query.record.is_none_or(|record| record == entry.record)
                && query.session.is_none_or(|session| session == entry.session)
        });
        match query.order {
            JournalOrder::OldestFirst => {}
            JournalOrder::NewestFirst => found.reverse(),
        }
        found.truncate(query.limit);
        Ok(found)
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>> {
        self.with(user, |drawer| drawer.history.iter().rev().take(limit).cloned().collect())
    }
}

hubsync::store_conformance! {
    mod contract [reopening] = {
        let shelf = Shelf::default();
        StoreFixture::without_clock(shelf.clone()).reopens_with(move || Ok(shelf.clone()))
    };
    mod with_the_librarys_dispatcher [directory, dispatcher] =
        StoreFixture::on_manual_clock(|clock| WithDispatcher::new(Shelf::default(), clock));
}

fn ada() -> User {
    User::new("ada").account("crm", "ada").account("phone", "ada")
}

/// A CRM with one contact, and an empty phone.
fn systems() -> [MemoryConnector; 2] {
    let crm = MemoryConnector::new();
    crm.folder("ada", "contacts").add([("full_name", "Charles Babbage")]);
    [crm, MemoryConnector::new()]
}

fn builder(store: impl StateStore + 'static, [crm, phone]: &[MemoryConnector; 2]) -> HubBuilder {
    Hub::builder(store)
        .domain(Domain::contacts())
        .connector("crm", crm.clone())
        .connector("phone", phone.clone())
}

#[test]
fn a_hub_syncs_on_it() {
    let (store, systems): (Arc<dyn StateStore>, _) = (Arc::new(Shelf::default()), systems());
    let hub =
        builder(Box::new(store.clone()), &systems).clock(ManualClock::new(Timestamp::EPOCH)).build().unwrap();
    hub.add_user(ada()).unwrap();
    assert!(hub.sync("ada").unwrap().is_in_step());
    assert_eq!(systems[1].folder("ada", "contacts").len(), 1);

    let ledger = store.ledger(&"ada".into()).unwrap().unwrap();
    let context = ledger.contexts().next().unwrap();
    assert_eq!((context.connector.as_str(), context.error, context.parked), ("crm", None, None));
    assert_eq!(context.last_good_sync, ledger.last_good_sync());
    assert_eq!(store.count(&"ada".into(), context.id, Mark::Linked).unwrap(), 1);
}

#[test]
fn after_a_restart_a_user_is_added_again_and_syncs_on() {
    let (shelf, systems) = (Shelf::default(), systems());
    let first = builder(shelf.clone(), &systems).build().unwrap();
    first.add_user(ada()).unwrap();
    first.sync("ada").unwrap();

    let second = builder(shelf.clone(), &systems).build().unwrap();
    assert!(matches!(second.sync("ada"), Err(Error::UnknownUser(_))));
    second.add_user(ada()).unwrap();
    assert!(second.sync("ada").unwrap().is_quiet());
    second.remove_user("ada").unwrap();
    assert!(shelf.0.lock().unwrap().is_empty());
}

#[test]
fn after_a_restart_it_is_still_known_who_has_a_shared_row() {
    let (shelf, systems) = (Shelf::default(), systems());
    let row = systems[0].folder("ada", "contacts").rows().remove(0).0;
    for _ in 0..2 {
        let shared = hubsync::Binding::new("crm", "contacts").shared();
        let hub = builder(shelf.clone(), &systems).binding(shared).build().unwrap();
        hub.add_user(ada()).unwrap();
        hub.sync("ada").unwrap();
        assert_eq!(hub.mark_rows("crm", "contacts", [&row]).unwrap(), ["ada"]);
    }
}

#[test]
fn its_users_come_due_on_the_hubs_clock() {
    let clock = ManualClock::new(Timestamp::EPOCH);
    let hub = builder(Shelf::default(), &systems()).clock(clock.clone()).build().unwrap();
    hub.add_user(ada()).unwrap();
    hub.run(&hub.claim().unwrap().unwrap()).unwrap();
    assert!(hub.claim().unwrap().is_none());
    clock.advance(Duration::from_hours(24));
    assert!(hub.claim().unwrap().is_some());
}

#[test]
fn hubs_share_the_users_and_leases_of_a_store_behind_any_pointer() {
    let stores: [Arc<dyn StateStore>; 2] =
        [Arc::new(MemoryStore::new()), Arc::new(WithDispatcher::new(Shelf::default(), SystemClock))];
    for store in stores {
        let [first, second] = [(); 2].map(|()| builder(Box::new(store.clone()), &systems()).build().unwrap());
        first.add_user(ada()).unwrap();
        let claim = first.claim().unwrap().unwrap();
        assert!(matches!(second.sync("ada"), Err(Error::Busy(_))));
        assert!(second.run(&claim).unwrap().is_in_step());
    }
}

#[test]
fn its_simulated_histories_are_those_in_memory() {
    let simulator = Simulator::with_store(|_| Ok(Shelf::default()));
    (0..4).for_each(|seed| assert_eq!(simulator.run(seed).unwrap(), Simulator::new().run(seed).unwrap()));
}
