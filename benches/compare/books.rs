//! Two address books in memory, and a hub between them.

use std::collections::HashSet;

use hubsync::config::Settings;
use hubsync::memory::MemoryFolder;
use hubsync::report::ContextReport;
use hubsync::{Domain, Hub, MemoryConnector, MemoryStore, Record, Report, StateStore, User};

use crate::sample::Person;
use crate::{Fallible, ensure};

pub const USER: &str = "ada";

pub struct Books {
    pub hub: Hub,
    pub crm: MemoryFolder,
    pub phone: MemoryFolder,
}

/// Made anew each time, since records that share their values compare faster than real ones do.
pub fn contacts(count: usize) -> impl DoubleEndedIterator<Item = Record> {
    (0..count).map(|n| Person(n).record())
}

pub fn total(report: &Report, count: impl Fn(&ContextReport) -> u64) -> usize {
    report.contexts.iter().map(count).sum::<u64>() as usize
}

impl Books {
    pub fn new() -> Fallible<Self> {
        Self::on(MemoryStore::new(), Settings::new().page_size)
    }

    pub fn on(store: impl StateStore + 'static, page: usize) -> Fallible<Self> {
        let system = || MemoryConnector::new().page_size(page);
        let (crm, phone) = (system(), system());
        let builder =
            Hub::builder(store).settings(Settings::new().page_size(page)).domain(Domain::contacts());
        let hub = builder.connector("crm", crm.clone()).connector("phone", phone.clone()).build()?;
        hub.add_user(User::new(USER).account("crm", USER).account("phone", USER))?;
        Ok(Self { hub, crm: crm.folder(USER, "contacts"), phone: phone.folder(USER, "contacts") })
    }

    pub fn fill(
        self,
        crm: impl IntoIterator<Item = Record>,
        phone: impl IntoIterator<Item = Record>,
    ) -> Self {
        crm.into_iter().for_each(|record| drop(self.crm.add(record)));
        phone.into_iter().for_each(|record| drop(self.phone.add(record)));
        self
    }

    /// Runs `session`, which must leave both books as the CRM's was, by this many joins and writes.
    pub fn checked<T>(
        &self,
        joins: usize,
        writes: usize,
        session: impl FnOnce(&Hub) -> Fallible<(Report, T)>,
    ) -> Fallible<T> {
        let expected: HashSet<Record> = self.crm.rows().into_iter().map(|(_, fields)| fields).collect();
        let (report, measured) = session(&self.hub)?;
        let done = (total(&report, |it| it.joined), total(&report, |it| it.written.total()));
        ensure(report.is_in_step() && done == (joins, writes), &report)?;
        for book in [&self.crm, &self.phone] {
            let found: HashSet<Record> = book.rows().into_iter().map(|(_, fields)| fields).collect();
            ensure(book.len() == expected.len() && found == expected, "the books differ")?;
        }
        Ok(measured)
    }
}
