//! A store written from the public API alone. It keeps JSON documents, and scans where a real one would index.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::host::{Clock, ManualClock};
use hubsync::store::{
    ChangeSet, ContextId, Entry, Expected, HistoryEntry, Holder, JournalEntry, JournalOrder, JournalQuery,
    Lease, Ledger, LinkIndex, Lookup, Mark, Schedule, Scope, StoreError, StoreErrorKind, SyncMark,
};
use hubsync::testkit::StoreFixture;
use hubsync::{
    AccountId, ConnectorName, Domain, Hub, MemoryConnector, RecordId, RowId, SessionId, StateStore,
    SyncState, Timestamp, User, UserId, Version,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

type Result<T> = std::result::Result<T, StoreError>;

struct Shelf {
    clock: ManualClock,
    users: Mutex<BTreeMap<UserId, Drawer>>,
}

struct Drawer {
    user: User,
    schedule: Schedule,
    asked: Option<Timestamp>,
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

fn fail<T>(kind: StoreErrorKind) -> Result<T> {
    Err(StoreError::new(kind, format!("{kind:?}")))
}

fn link(entry: &Entry, context: ContextId) -> Option<LinkIndex<'_>> {
    entry.links().find(|link| link.context == context)
}

impl Drawer {
    fn has(&self, connector: &ConnectorName, id: &AccountId) -> bool {
        self.user.accounts.iter().any(|account| account.connector == *connector && account.id == *id)
    }

    fn is_held_by(&self, session: SessionId) -> bool {
        self.schedule.holder.is_some_and(|holder| holder.session == session)
    }

    fn is_free(&self, now: Timestamp) -> bool {
        self.schedule.holder.is_none_or(|holder| holder.until <= now)
    }

    fn mark(&mut self, scope: &Scope, by: Timestamp, now: Timestamp) {
        self.schedule.due = self.schedule.due.min(by);
        self.asked = Some(self.asked.map_or(by, |asked| asked.min(by)));
        let marks = &mut self.schedule.marks;
        let times: u64 = marks.extract_if(.., |mark| mark.scope == *scope).map(|mark| mark.times).sum();
        marks.push(SyncMark::new(Scope::from_stored(scope.as_str()), times + 1, now));
        marks.sort_by(|a, b| a.scope.cmp(&b.scope));
    }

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

    fn commit(&mut self, changes: &ChangeSet, now: Timestamp) -> Result<()> {
        let mut entries = self.entries.clone();
        for change in &changes.entries {
            entries.remove(&change.id);
            entries.extend(change.after.iter().map(|entry| (change.id, stored(entry))));
        }
        let mut rows = BTreeSet::new();
        let mut links = entries.values().flat_map(Entry::links);
        if !links.all(|link| link.row.is_none_or(|row| rows.insert((link.context, row)))) {
            return fail(StoreErrorKind::Refused);
        }
        drop(links);
        self.entries = entries;
        for entry in &changes.journal {
            self.position += 1;
            self.journal.push((self.position, stored(entry)));
        }
        if let Some(pruning) = changes.pruning {
            let first = ..pruning.among_first.min(self.journal.len());
            self.journal.extract_if(first, |(_, entry)| entry.at < pruning.before).for_each(drop);
        }
        self.ledger = changes.ledger.as_ref().map(stored).or(self.ledger.take());
        for (context, state) in &changes.sync_states {
            self.sync_states.entry(*context).or_default().apply(state);
        }
        self.history.extend(changes.history.as_ref().map(stored));
        self.history.retain(|session| Some(session.started) >= changes.history_from);
        for served in &changes.served {
            self.schedule.marks.retain(|mark| (&mark.scope, mark.times) != (&served.scope, served.times));
        }
        if let Some(due) = changes.due_in.map(|wait| now + wait) {
            self.schedule.due = self.asked.map_or(due, |asked| asked.min(due));
        }
        Ok(())
    }
}

impl Shelf {
    fn new(clock: ManualClock) -> Self {
        Self { clock, users: Mutex::default() }
    }

    fn with<T: Default>(&self, user: &UserId, work: impl FnOnce(&mut Drawer) -> T) -> Result<T> {
        Ok(self.users.lock().unwrap().get_mut(user).map(work).unwrap_or_default())
    }

    fn under(&self, lease: &Lease, work: impl FnOnce(&mut Drawer, Timestamp) -> Result<()>) -> Result<()> {
        let done = self.with(&lease.user, |drawer| Some(work(drawer, self.clock.now())))?;
        done.unwrap_or_else(|| fail(StoreErrorKind::LeaseLost))
    }
}

impl StateStore for Shelf {
    fn put_user(&self, user: &User, expected: Expected) -> Result<()> {
        let (mut users, now) = (self.users.lock().unwrap(), self.clock.now());
        if !expected.admits(users.get(&user.id).map(|drawer| drawer.schedule.revision)) {
            return fail(StoreErrorKind::Stale);
        }
        let mut others = users.values().filter(|other| other.user.id != user.id);
        if others.any(|other| user.accounts.iter().any(|it| other.has(&it.connector, &it.id))) {
            return fail(StoreErrorKind::Refused);
        }
        let drawer = users.entry(user.id.clone()).or_insert_with(|| Drawer {
            user: user.clone(),
            schedule: Schedule::new(0, now, None, Vec::new()),
            asked: None,
            ledger: None,
            sync_states: BTreeMap::new(),
            entries: BTreeMap::new(),
            journal: Vec::new(),
            position: 0,
            history: Vec::new(),
        });
        drawer.user = stored(user);
        drawer.schedule.revision += 1;
        drawer.mark(&Scope::all(), now, now);
        Ok(())
    }

    fn user(&self, id: &UserId) -> Result<Option<User>> {
        self.with(id, |drawer| Some(drawer.user.clone()))
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>> {
        let users = self.users.lock().unwrap();
        Ok(users
            .iter()
            .filter(|(id, _)| Some(*id) > after)
            .take(limit)
            .map(|(_, it)| it.user.clone())
            .collect())
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>> {
        Ok(self
            .users
            .lock()
            .unwrap()
            .values()
            .find(|it| it.has(connector, account))
            .map(|it| it.user.id.clone()))
    }

    fn remove_user(&self, id: &UserId) -> Result<()> {
        self.users.lock().unwrap().remove(id);
        Ok(())
    }

    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>> {
        self.with(user, |drawer| Some(drawer.schedule.clone()))
    }

    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<()> {
        self.with(user, |drawer| drawer.mark(scope, self.clock.now() + within, self.clock.now()))
    }

    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>> {
        let (mut users, now) = (self.users.lock().unwrap(), self.clock.now());
        let next = (users.values_mut())
            .filter(|it| it.user.enabled && it.schedule.due <= now && it.is_free(now))
            .filter(|it| it.user.accounts.iter().all(|account| !avoiding.contains(&account.connector)))
            .min_by_key(|it| it.schedule.due);
        Ok(next.map(|drawer| {
            drawer.schedule.holder = Some(Holder::new(ticket, None, now + duration));
            drawer.user.id.clone()
        }))
    }

    fn claim(&self, lease: &Lease) -> Result<()> {
        self.under(lease, |drawer, now| {
            match lease.ticket {
                _ if drawer.is_held_by(lease.session) => {}
                Some(ticket) if !drawer.is_held_by(ticket) => return fail(StoreErrorKind::LeaseLost),
                None if !drawer.is_free(now) => return fail(StoreErrorKind::Busy),
                _ => {}
            }
            drawer.schedule.holder = Some(Holder::new(lease.session, Some(now), now + lease.duration));
            drawer.asked = None;
            Ok(())
        })
    }

    fn release(&self, lease: &Lease) -> Result<()> {
        self.with(&lease.user, |it| _ = it.schedule.holder.take_if(|holder| holder.session == lease.session))
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<()> {
        self.under(lease, |drawer, now| {
            if !drawer.is_held_by(lease.session) {
                return fail(StoreErrorKind::LeaseLost);
            }
            drawer.commit(changes, now)?;
            drawer.schedule.holder.iter_mut().for_each(|holder| holder.until = now + lease.duration);
            Ok(())
        })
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
    mod contract [] = StoreFixture::on_manual_clock(Shelf::new);
}

#[test]
fn a_hub_syncs_on_it() {
    let (clock, crm, phone) =
        (ManualClock::new(Timestamp::EPOCH), MemoryConnector::new(), MemoryConnector::new());
    let store: Arc<dyn StateStore> = Arc::new(Shelf::new(clock.clone()));
    let builder = Hub::builder(Box::new(store.clone())).clock(clock).domain(Domain::contacts());
    let hub = builder.connector("crm", crm.clone()).connector("phone", phone.clone()).build().unwrap();
    hub.add_user(User::new("ada").account("crm", "ada").account("phone", "ada")).unwrap();
    crm.folder("ada", "contacts").add([("full_name", "Charles Babbage")]);
    assert!(hub.sync("ada").unwrap().is_in_step());
    assert_eq!(phone.folder("ada", "contacts").len(), 1);

    let ledger = store.ledger(&"ada".into()).unwrap().unwrap();
    let context = ledger.contexts().next().unwrap();
    assert_eq!((context.connector.as_str(), context.error, context.parked), ("crm", None, None));
    assert_eq!(context.last_good_sync, ledger.last_good_sync());
    assert_eq!(store.count(&"ada".into(), context.id, Mark::Linked).unwrap(), 1);
}
