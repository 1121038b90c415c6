//! One user, a few systems and a hub between them.

use std::cell::RefCell;
use std::time::Duration;

use hubsync::config::{Class, Config, FieldMap, Mapping, Settings};
use hubsync::host::{ManualClock, SeededIds};
use hubsync::memory::{Fault, MemoryFolder};
use hubsync::report::ContextReport;
use hubsync::store::{Event, JournalEntry, JournalQuery};
use hubsync::*;

use crate::notation::{patch, picture, record};
use crate::spies::{Store, System, Trace};
use crate::time::{self, SECOND};
pub use crate::time::{DAY, HOUR, MINUTE};

pub const USER: &str = "me";

/// The best kind of system: exact, versioned, keyed and with a feed.
pub fn ideal() -> MemoryConnector {
    MemoryConnector::new()
}

/// A system that declares nothing, and has neither versions nor a feed.
pub fn basic() -> MemoryConnector {
    ideal().declares(|_| Capabilities::new()).versions(Versions::None).without_feed()
}

/// A system that declares a limit on one field.
pub fn limited(field: &str, limit: Limit) -> MemoryConnector {
    ideal().declares(|capabilities| capabilities.limit(field, limit))
}

/// The systems are named `a`, `b`, `c` and `d`, in order of priority. The time is 1 January 2030.
///
/// The hub is built anew for every action, so no story can lean on what a process remembers.
pub struct World {
    pub clock: ManualClock,
    pub store: Store,
    pub trace: Trace,
    ids: SeededIds,
    systems: Vec<System>,
    config: RefCell<Config>,
    bindings: RefCell<Vec<(String, Binding)>>,
    report: RefCell<Option<Report>>,
}

impl World {
    /// Contacts, in this many ideal systems.
    pub fn ideal(count: usize) -> Self {
        Self::new((0..count).map(|_| ideal()))
    }

    /// Contacts, in these systems.
    pub fn new(systems: impl IntoIterator<Item = MemoryConnector>) -> Self {
        Self::of(Domain::contacts(), systems)
    }

    pub fn of(domain: Domain, systems: impl IntoIterator<Item = MemoryConnector>) -> Self {
        let clock = time::clock();
        let (trace, mut config) = (Trace::default(), Config::default());
        config.domains.push(domain);
        let named = ["a", "b", "c", "d"].into_iter().zip(systems);
        let world = Self {
            store: Store::new(MemoryStore::with_clock(clock.clone()), trace.clone()),
            systems: named.map(|(name, memory)| System::new(name, memory, trace.clone())).collect(),
            ids: SeededIds::new(1),
            config: config.into(),
            bindings: RefCell::default(),
            report: RefCell::default(),
            clock,
            trace,
        };
        world.accounts(world.systems.iter().map(|system| Account::new(&system.name, USER)));
        world
    }

    pub fn hub(&self) -> Hub {
        let mut config = self.config.borrow().clone();
        config.bindings.extend(self.bindings.borrow().iter().map(|(_, binding)| binding.clone()));
        let builder = Hub::builder(self.store.clone()).clock(self.clock.clone()).ids(self.ids.clone());
        let plug = |builder: HubBuilder, system: &System| builder.connector(&system.name, system.clone());
        self.systems.iter().fold(builder, plug).config(config).build().unwrap()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Config)) -> &Self {
        change(&mut self.config.borrow_mut());
        self
    }

    pub fn settings(&self, change: impl FnOnce(&mut Settings)) -> &Self {
        self.configure(|config| change(config.settings.get_or_insert_default()))
    }

    /// Replaces a system's binding with a change of the default one.
    pub fn bind(&self, system: &str, change: impl FnOnce(Binding) -> Binding) -> &Self {
        let mut bindings = self.bindings.borrow_mut();
        bindings.retain(|(name, _)| name != system);
        bindings.push((system.into(), change(Binding::new(system, self.domain()))));
        self
    }

    pub fn level(&self, system: &str, level: Level) -> &Self {
        self.bind(system, |binding| binding.max_level(level))
    }

    pub fn filter(&self, system: &str, filter: Filter) -> &Self {
        self.bind(system, |binding| binding.filter(filter))
    }

    pub fn map(&self, system: &str, field: FieldMap) -> &Self {
        self.bind(system, |binding| binding.mapping(Mapping::new().field(field)))
    }

    pub fn accounts(&self, accounts: impl IntoIterator<Item = Account>) -> &Self {
        self.hub().put_user(accounts.into_iter().fold(User::new(USER), User::with_account)).unwrap();
        self
    }

    /// Replaces the user's context on one system with a change of the default one.
    pub fn context(&self, system: &str, change: impl FnOnce(Context) -> Context) -> &Self {
        let mut accounts = self.hub().user(USER).unwrap().unwrap().accounts;
        let account = accounts.iter_mut().find(|account| account.connector == system).unwrap();
        account.contexts = vec![change(Context::new(self.domain()))];
        self.accounts(accounts)
    }

    fn domain(&self) -> DomainName {
        self.config.borrow().domains[0].name().clone()
    }

    fn name_field(&self) -> &'static str {
        match self.config.borrow().domains[0].class() {
            Class::Contact => "full_name",
            Class::Calendar | Class::Task => "title",
            _ => "name",
        }
    }

    pub fn system(&self, name: &str) -> &System {
        self.systems.iter().find(|system| system.name == name).unwrap()
    }

    pub fn folder(&self, system: &str) -> MemoryFolder {
        self.system(system).folder(USER, self.domain())
    }

    /// The row with this name, or else with this id.
    #[track_caller]
    pub fn row(&self, system: &str, name: &str) -> RowId {
        let folder = self.folder(system);
        let row = folder.find(self.name_field(), name).or_else(|| folder.get(name).map(|_| name.into()));
        row.unwrap_or_else(|| panic!("{system} has no {name}, only {folder:?}"))
    }

    /// Adds a row whose id is its name.
    pub fn create(&self, system: &str, text: &str) -> &Self {
        self.create_as(system, text.split("; ").next().unwrap(), text)
    }

    pub fn create_as(&self, system: &str, id: &str, text: &str) -> &Self {
        self.folder(system).put(id, record(self.name_field(), text));
        self
    }

    /// Adds `P0`, `P1` and so on.
    pub fn crowd(&self, system: &str, count: usize) -> &Self {
        (0..count).fold(self, |_, n| self.create(system, &format!("P{n}; emails=[p{n}@example.org]")))
    }

    #[track_caller]
    pub fn edit(&self, system: &str, name: &str, changes: &str) -> &Self {
        self.folder(system).edit(self.row(system, name), patch(self.name_field(), changes));
        self
    }

    /// Arranges an edit between the hub's reading of a system and its next write there.
    pub fn edit_before_write(&self, system: &str, name: &str, changes: &str) -> &Self {
        let (folder, row) = (self.folder(system), self.row(system, name));
        let changes = patch(self.name_field(), changes);
        self.system(system).just_before("write", move || drop(folder.edit(row, changes)));
        self
    }

    #[track_caller]
    pub fn delete(&self, system: &str, name: &str) -> &Self {
        self.folder(system).remove(self.row(system, name));
        self
    }

    pub fn delete_crowd(&self, system: &str, numbers: std::ops::Range<usize>) -> &Self {
        numbers.fold(self, |_, n| self.delete(system, &format!("P{n}")))
    }

    pub fn fail(&self, system: &str, fault: Fault) -> &Self {
        self.system(system).fail(fault);
        self
    }

    pub fn down(&self, system: &str) -> &Self {
        self.system(system).go_down();
        self
    }

    /// Ends all of a system's faults and hooks.
    pub fn up(&self, system: &str) -> &Self {
        self.system(system).come_up();
        self.system(system).behave();
        self
    }

    pub fn wait(&self, time: Duration) -> &Self {
        self.clock.advance(time);
        self
    }

    /// One session, a second after the last. The calls and writes on record are then its own.
    pub fn try_sync(&self, options: &SyncOptions) -> Result<(), Error> {
        self.wait(SECOND);
        self.systems.iter().for_each(|system| drop((system.writes.take(), system.take_calls())));
        drop((self.trace.take(), self.store.loaded.take()));
        self.report.replace(Some(self.hub().sync_with(USER, options)?));
        Ok(())
    }

    #[track_caller]
    pub fn sync(&self) -> &Self {
        self.try_sync(&SyncOptions::new()).unwrap();
        self
    }

    #[track_caller]
    pub fn scan(&self) -> &Self {
        self.try_sync(&SyncOptions::new().full()).unwrap();
        self
    }

    /// Two sessions, so that no echo is left pending.
    #[track_caller]
    pub fn settle(&self) -> &Self {
        self.sync().sync()
    }

    /// The three sessions that may be needed after a fault, with time for retries before each.
    #[track_caller]
    pub fn recover(&self) -> &Self {
        self.wait(HOUR * 7).sync().wait(HOUR * 7).sync().wait(HOUR * 7).sync()
    }

    /// A session that can commit nothing once this system has carried out a write.
    #[track_caller]
    pub fn crash_after_writing(&self, system: &str) -> &Self {
        let left = self.store.commits_left.clone();
        self.system(system).on_write(move |_| left.set(Some(0)));
        assert!(matches!(self.try_sync(&SyncOptions::new()), Err(Error::Store(_))));
        self.store.commits_left.set(None);
        self.up(system)
    }

    pub fn report(&self) -> Report {
        self.report.borrow().clone().unwrap()
    }

    /// The last report's part about one system.
    pub fn about(&self, system: &str) -> ContextReport {
        self.report().context(system, self.domain().as_str()).unwrap().clone()
    }

    pub fn writes(&self, system: &str) -> Vec<Write> {
        self.system(system).writes.get()
    }

    /// How many calls of the last session begin with this, such as `b.list` or `store.`.
    pub fn calls(&self, prefix: &str) -> usize {
        self.trace.get().iter().filter(|call| call.starts_with(prefix)).count()
    }

    pub fn journal(&self) -> Vec<JournalEntry> {
        let entries = self.hub().journal(USER, &JournalQuery::first(1_000_000)).unwrap();
        entries.into_iter().map(|(_, entry)| entry).collect()
    }

    /// What a system holds, or with `hub` the hub.
    pub fn records(&self, system: &str) -> Vec<Record> {
        match system {
            "hub" => self.hub().records(USER, self.domain()).map(|record| record.unwrap().1).collect(),
            _ => self.folder(system).rows().into_iter().map(|(_, fields)| fields).collect(),
        }
    }

    /// Each of these systems, such as `a b hub`, holds these records and nothing else.
    #[track_caller]
    pub fn assert_holds<const N: usize>(&self, systems: &str, expected: [&str; N]) -> &Self {
        let expected = picture(expected.map(|text| record(self.name_field(), text)));
        for system in systems.split(' ') {
            assert_eq!(picture(self.records(system)), expected, "in {system}, after {}", self.report());
        }
        self
    }

    /// Every system, and the hub, holds these records and nothing else.
    #[track_caller]
    pub fn assert_all<const N: usize>(&self, expected: [&str; N]) -> &Self {
        for system in &self.systems {
            self.assert_holds(&system.name, expected);
        }
        self.assert_holds("hub", expected)
    }

    #[track_caller]
    pub fn assert_count(&self, systems: &str, count: usize) -> &Self {
        for system in systems.split(' ') {
            assert_eq!(self.records(system).len(), count, "in {system}, after {}", self.report());
        }
        self
    }

    /// The last session sent each of these systems this many writes.
    #[track_caller]
    pub fn assert_wrote(&self, systems: &str, count: usize) -> &Self {
        for system in systems.split(' ') {
            assert_eq!(self.writes(system).len(), count, "to {system}: {:?}", self.writes(system));
        }
        self
    }

    /// The journal's losers are just these, each as `system: field=value`.
    #[track_caller]
    pub fn assert_lost<const N: usize>(&self, expected: [&str; N]) -> &Self {
        let lost = self.journal().into_iter().filter_map(|entry| match entry.event {
            Event::Lost { field, value, .. } => {
                Some(format!("{}: {field}={}", entry.connector, value.unwrap_or("".into())))
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(lost), expected);
        self
    }

    /// The values that the journal has set aside are just these, each as `system: field=value`.
    #[track_caller]
    pub fn assert_set_aside<const N: usize>(&self, expected: [&str; N]) -> &Self {
        let set_aside = self.journal().into_iter().filter_map(|entry| match entry.event {
            Event::SetAside { field, value, .. } => {
                Some(format!("{}: {field}={}", entry.connector, value.unwrap_or("".into())))
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(set_aside), expected);
        self
    }

    /// The last session left nothing held, failed or in doubt.
    #[track_caller]
    pub fn assert_in_step(&self) -> &Self {
        assert!(self.report().is_in_step(), "not in step: {}", self.report());
        self
    }

    /// A further session, and then a full scan, write nothing and change no hub record or journal.
    #[track_caller]
    pub fn assert_quiet(&self) -> &Self {
        let before = (self.records("hub"), self.journal());
        for options in [SyncOptions::new(), SyncOptions::new().full()] {
            self.try_sync(&options).unwrap();
            for system in &self.systems {
                assert_eq!(self.writes(&system.name), [], "not quiet: wrote to {}", system.name);
            }
            assert_eq!(self.records("hub"), before.0, "not quiet: the hub changed");
            assert_eq!(self.journal()[before.1.len()..], [], "not quiet: the journal grew");
            assert!(self.report().is_quiet(), "not quiet: {}", self.report());
        }
        self
    }
}
