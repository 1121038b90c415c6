//! Three systems and a store in one directory.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hubsync::config::{Field, Settings};
use hubsync::host::ManualClock;
use hubsync::sqlite::SqliteStore;
use hubsync::{Domain, Hub, Record, User, Value};
use rusqlite::Connection;
use rusqlite::types::Value as Sql;

use crate::hubs::user_on;
use crate::systems::{Kind, System};

pub struct World {
    pub state: PathBuf,
    pub clock: ManualClock,
    pub crm: System,
    pub phone: System,
    pub mail: System,
}

pub fn uid(n: u32) -> String {
    format!("uid-{n:04}")
}

pub fn person(n: u32) -> Record {
    Record::from([("uid", uid(n)), ("full_name", format!("Person {n}"))])
        .with("emails", Value::list([Value::labelled(format!("p{n}@example.org"), "work")]))
}

pub fn people(count: u32) -> Vec<Record> {
    (0..count).map(person).collect()
}

pub fn user(id: &str) -> User {
    user_on(id, ["crm", "phone", "mail"])
}

/// The rows of a query, each as its columns joined by `|`.
pub fn query(path: &Path, sql: &str) -> Vec<String> {
    let connection = Connection::open(path).unwrap();
    let mut statement = connection.prepare(sql).unwrap();
    let columns = statement.column_count();
    let text = |value| match value {
        Sql::Null => "NULL".into(),
        Sql::Integer(number) => number.to_string(),
        Sql::Text(text) => text,
        Sql::Blob(bytes) => unpacked(&bytes),
        other => format!("{other:?}"),
    };
    let rows = statement.query_map([], |row| (0..columns).map(|n| row.get(n).map(text)).collect());
    rows.unwrap().map(|row: rusqlite::Result<Vec<_>>| row.unwrap().join("|")).collect()
}

const DICTIONARY: &[u8] = include_bytes!("../../src/adapters/sqlite/dictionary.txt");

/// A document in the form that `docs/stored-formats.md` describes.
pub fn packed(text: &str) -> Vec<u8> {
    let (text, length) = (text.as_bytes(), u32::try_from(text.len()).unwrap().to_le_bytes());
    let sum = siphasher::sip::SipHasher13::new().hash(text).to_le_bytes();
    [&length[..], &sum[..4], &lz4_flex::block::compress_with_dict(text, DICTIONARY)].concat()
}

fn unpacked(packed: &[u8]) -> String {
    let length = u32::from_le_bytes(*packed.first_chunk().unwrap()) as usize;
    String::from_utf8(lz4_flex::block::decompress_with_dict(&packed[8..], length, DICTIONARY).unwrap())
        .unwrap()
}

pub fn execute(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

impl World {
    pub fn at(directory: &Path) -> Self {
        Self {
            state: directory.join("state.db"),
            clock: ManualClock::new("2030-01-31T09:00:00Z".parse().unwrap()),
            crm: System::open(directory, "crm", Kind::Modern),
            phone: System::open(directory, "phone", Kind::Plain),
            mail: System::open(directory, "mail", Kind::Modern),
        }
    }

    /// A world in which Ada has this many people in the CRM.
    pub fn with_people(directory: &Path, count: u32) -> Self {
        let world = Self::at(directory);
        people(count).iter().for_each(|person| drop(world.crm.folder("ada").add(person)));
        world
    }

    pub fn systems(&self) -> [&System; 3] {
        [&self.crm, &self.phone, &self.mail]
    }

    pub fn store(&self) -> SqliteStore {
        SqliteStore::options().clock(self.clock.clone()).open(&self.state).unwrap()
    }

    /// A hub with small pages, so that a session has many commits.
    pub fn builder(&self, store: impl hubsync::StateStore + 'static) -> hubsync::HubBuilder {
        let mut settings = Settings::default();
        settings.page_size = 8;
        let contacts = Domain::contacts().field("manager", Field::single().refers_to("contacts"));
        (Hub::builder(store).clock(self.clock.clone()).settings(settings).domain(contacts))
            .connector("crm", self.crm.clone())
            .connector("phone", self.phone.clone())
            .connector("mail", self.mail.clone())
    }

    /// A hub on this store, with Ada as a user.
    pub fn hub_on(&self, store: SqliteStore) -> Hub {
        let hub = self.builder(store).build().unwrap();
        hub.put_user(user("ada")).unwrap();
        hub
    }

    pub fn hub(&self) -> Hub {
        self.hub_on(self.store())
    }

    /// Three sessions, once leases and doubts have run out, must leave every system with just these
    /// records, and a fourth must be quiet.
    pub fn assert_converges(&self, hub: &Hub, user: &str, expected: &[Record]) {
        for _ in 0..3 {
            self.clock.advance(Duration::from_hours(7));
            hub.sync(user).unwrap();
        }
        let report = hub.sync(user).unwrap();
        assert!(report.is_quiet() && report.is_in_step(), "{report}");
        for records in self.systems().map(|system| system.folder(user).records()) {
            let only_in = |these: &[Record], others: &[Record]| -> Vec<Record> {
                these.iter().filter(|record| !others.contains(record)).cloned().collect()
            };
            assert_eq!(only_in(&records, expected), only_in(expected, &records));
            assert_eq!(records.len(), expected.len());
        }
        assert_eq!(hub.records(user, "contacts").map(Result::unwrap).count(), expected.len());
    }
}
