//! A schema for one test on the shared server, and a small world to sync in it.

use std::time::{Duration, Instant};

use hubsync::memory::MemoryFolder;
use hubsync::postgres::{PostgresOptions, PostgresStore};
use hubsync::sql::{Driver, Postgres};
use hubsync::{Domain, Hub, HubBuilder, MemoryConnector, Record, StateStore};

use crate::hubs::user_on;

pub fn url() -> String {
    std::env::var("HUBSYNC_POSTGRES").expect("HUBSYNC_POSTGRES must hold a PostgreSQL URL")
}

/// Each row with bars between its values, which must be text or integers.
pub fn rows(database: &Postgres, sql: &str) -> Vec<String> {
    let rows = database.execute(sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let text = |value: &hubsync::sql::SqlValue| value.to_text().unwrap_or("NULL".into());
    rows.iter().map(|row| row.iter().map(text).collect::<Vec<_>>().join("|")).collect()
}

/// The limit only keeps a test that fails from hanging.
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_mins(10), "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// It is dropped with this value.
pub struct Schema {
    pub name: String,
    pub database: Postgres,
}

impl Schema {
    pub fn new() -> Self {
        Self {
            name: format!("test_{}", uuid::Uuid::new_v4().simple()),
            database: Postgres::new(&url()).unwrap(),
        }
    }

    pub fn options(&self) -> PostgresOptions {
        PostgresStore::options().schema(&self.name)
    }

    pub fn open(&self) -> PostgresStore {
        self.options().open(&url()).unwrap()
    }

    /// `@` stands for the schema.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        rows(&self.database, &sql.replace('@', &self.name))
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        drop(self.database.execute(&format!("DROP SCHEMA IF EXISTS {} CASCADE", self.name)));
    }
}

pub fn person(n: usize) -> Record {
    Record::from([("uid", format!("uid-{n}")), ("full_name", format!("Person {n}"))])
}

#[derive(Default)]
pub struct Systems {
    pub crm: MemoryConnector,
    pub phone: MemoryConnector,
}

impl Systems {
    pub fn builder(&self, store: impl StateStore + 'static) -> HubBuilder {
        let builder = Hub::builder(store).domain(Domain::contacts());
        builder.connector("crm", self.crm.clone()).connector("phone", self.phone.clone())
    }

    pub fn hub(&self, store: impl StateStore + 'static) -> Hub {
        self.builder(store).build().unwrap()
    }

    /// Adds a user with this many people in the CRM. Returns their folders there and on the phone.
    pub fn add(&self, hub: &Hub, user: &str, people: usize) -> [MemoryFolder; 2] {
        hub.add_user(user_on(user, ["crm", "phone"])).unwrap();
        let folders = [&self.crm, &self.phone].map(|system| system.folder(user, "contacts"));
        (0..people).for_each(|n| drop(folders[0].add(person(n))));
        folders
    }
}
