//! Ada, Bob and Cy, who each have a phone and an account in one CRM.

use hubsync::host::ManualClock;
use hubsync::memory::MemoryFolder;
use hubsync::store::{CollectionId, JournalQuery, Lookup};
use hubsync::*;

use crate::time;

pub const USERS: [&str; 3] = ["ada", "bob", "cy"];

pub struct Team {
    pub hub: Hub,
    pub store: MemoryStore,
    pub clock: ManualClock,
    pub crm: MemoryConnector,
    pub phone: MemoryConnector,
    domain: Domain,
}

pub fn person(name: &str) -> Record {
    let email = format!("{}@example.org", name.to_lowercase().replace(' ', "."));
    Record::new().with("full_name", name).with("emails", Value::list([Value::labelled(email, "work")]))
}

pub fn user(name: &str) -> User {
    User::new(name).account("crm", name).account("phone", name)
}

pub fn texts(folder: &MemoryFolder, field: &str) -> Vec<String> {
    let mut texts =
        Vec::from_iter(folder.rows().iter().filter_map(|(_, row)| row.text(field).map(String::from)));
    texts.sort();
    texts
}

impl Team {
    pub fn new() -> Self {
        Self::of(Domain::contacts(), Binding::shared)
    }

    /// Each has a CRM of their own.
    pub fn apart() -> Self {
        Self::with(Domain::contacts(), MemoryConnector::new(), |binding| binding)
    }

    pub fn of(domain: Domain, bind: impl FnOnce(Binding) -> Binding) -> Self {
        Self::with(domain, MemoryConnector::new().shared(), bind)
    }

    fn with(domain: Domain, crm: MemoryConnector, bind: impl FnOnce(Binding) -> Binding) -> Self {
        let (clock, phone) = (time::clock(), MemoryConnector::new());
        let store = MemoryStore::with_clock(clock.clone());
        let builder = Hub::builder(store.clone()).clock(clock.clone()).domain(domain.clone());
        let builder = builder.connector("crm", crm.clone()).connector("phone", phone.clone());
        let hub = builder.binding(bind(Binding::new("crm", domain.name()))).build().unwrap();
        USERS.into_iter().for_each(|name| hub.add_user(user(name)).unwrap());
        Self { hub, store, clock, crm, phone, domain }
    }

    /// The start of another hub on the same store.
    pub fn builder(&self) -> HubBuilder {
        Hub::builder(self.store.clone()).clock(self.clock.clone()).domain(self.domain.clone())
    }

    /// As Ada has it.
    pub fn crm(&self) -> MemoryFolder {
        self.crm.folder("ada", self.domain.name())
    }

    pub fn phone(&self, user: &str) -> MemoryFolder {
        self.phone.folder(user, self.domain.name())
    }

    pub fn copy(&self, user: &str, name: &str) -> RowId {
        let phone = self.phone(user);
        phone.find("full_name", name).or_else(|| phone.find("title", name)).unwrap()
    }

    pub fn sync(&self, user: &str) -> Report {
        self.hub.sync(user).unwrap()
    }

    #[track_caller]
    pub fn settle(&self) -> &Self {
        for _ in 0..2 {
            USERS.into_iter().for_each(|user| _ = self.sync(user));
        }
        for report in USERS.map(|user| self.sync(user)) {
            assert!(report.is_in_step() && report.is_quiet(), "{report}");
        }
        self
    }

    /// Runs those who are due, and returns their names.
    pub fn run_due(&self) -> Vec<String> {
        let claims = std::iter::from_fn(|| self.hub.claim().unwrap());
        claims.map(|claim| self.hub.run(&claim).unwrap().user.to_string()).collect()
    }

    /// Lets a worker run for so many days.
    pub fn pass_days(&self, days: usize) {
        for _ in 0..days {
            self.clock.advance(time::DAY);
            self.run_due();
        }
    }

    /// How many rows each of the three phones has.
    pub fn counts(&self) -> [usize; 3] {
        USERS.map(|user| self.phone(user).len())
    }

    /// The user's entries, journal, ledger and history.
    pub fn stored(&self, user: &str) -> String {
        let collection = CollectionId::new(self.domain.name(), &CollectionName::default());
        let entries =
            self.store.load(&user.into(), &Lookup::Collection { collection, after: None, limit: 1000 });
        serde_json::to_string(&(
            entries.unwrap(),
            self.hub.journal(user, &JournalQuery::first(1000)).unwrap(),
            self.store.ledger(&user.into()).unwrap(),
            self.hub.history(user, 1000).unwrap(),
        ))
        .unwrap()
    }
}
