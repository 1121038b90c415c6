//! A hub between a system in memory and one DAV collection.

use std::time::Duration;

use hubsync::dav::DavConnector;
use hubsync::host::ManualClock;
use hubsync::memory::MemoryFolder;
use hubsync::report::ContextReport;
use hubsync::{Binding, Domain, Filter, Hub, MemoryConnector, Record, Report, RowId, Timestamp};

use crate::hubs::{between, in_memory};

pub struct World {
    pub hub: Hub,
    pub local: MemoryFolder,
    clock: ManualClock,
}

impl World {
    pub fn contacts(dav: DavConnector) -> Self {
        Self::new(Domain::contacts(), dav)
    }

    pub fn new(domain: Domain, dav: DavConnector) -> Self {
        Self::filtered(domain, dav, Filter::All(Vec::new()))
    }

    pub fn filtered(domain: Domain, dav: DavConnector, filter: Filter) -> Self {
        let (memory, clock) =
            (MemoryConnector::new(), ManualClock::new(Timestamp::from_micros(1_800_000_000_000_000)));
        let local = memory.folder("ada", domain.name().as_str());
        let binding = Binding::new("dav", domain.name()).filter(filter);
        let hub = between(
            in_memory([domain]).binding(binding).clock(clock.clone()),
            "ada",
            ("local", memory),
            ("dav", dav),
        );
        Self { hub, local, clock }
    }

    /// Runs a session, and gives what it says of the server.
    pub fn try_sync(&self) -> ContextReport {
        self.hub.sync("ada").unwrap().contexts.into_iter().find(|context| context.connector == "dav").unwrap()
    }

    /// Runs a session that must leave everything in step.
    #[track_caller]
    pub fn sync(&self) -> Report {
        let report = self.hub.sync("ada").unwrap();
        assert!(report.is_in_step(), "{report}");
        report
    }

    #[track_caller]
    pub fn assert_quiet(&self) {
        let report = self.sync();
        assert!(report.is_quiet(), "{report}");
    }

    pub fn wait(&self, minutes: u64) {
        self.clock.advance(Duration::from_mins(minutes));
    }

    /// Adds a contact whose UID is its name.
    pub fn add(&self, name: &str) -> RowId {
        self.local.add([("uid", name), ("full_name", name)])
    }

    #[track_caller]
    pub fn row(&self, uid: &str) -> (RowId, Record) {
        let id = self.local.find("uid", uid).unwrap();
        (id.clone(), self.local.get(id).unwrap())
    }
}
