//! A service beside a system in memory, with a clock that the test moves.

use std::time::Duration;

use hubsync::host::{Clock as _, ManualClock, SystemClock};
use hubsync::ical::{Component, Item};
use hubsync::memory::MemoryFolder;
use hubsync::vcard::Card;
use hubsync::{Account, Collections, Domain, Hub, MemoryConnector, MemoryStore, Record, Report, User};

use super::stand_in::{Service, StandIn};
use super::{ADA, Reading};

pub struct World<S: Service> {
    pub cloud: StandIn<S>,
    pub home: MemoryConnector,
    pub clock: ManualClock,
    pub hub: Hub,
}

#[derive(Clone, Copy, Default)]
pub struct Setup {
    pub reading: Reading,
    pub sends_invitations: bool,
    pub follows: bool,
    /// The service wins conflicts, and is read first.
    pub cloud_first: bool,
}

pub fn domains() -> [Domain; 3] {
    [Domain::contacts(), Component::Event.domain(), Component::Task.domain()]
}

pub fn card(lines: &str) -> Record {
    Card::parse(format!("BEGIN:VCARD\nVERSION:3.0\n{lines}\nEND:VCARD\n").as_bytes()).unwrap().to_record()
}

/// An event, and after each `---` one of its exceptions.
pub fn event(uid: &str, lines: &str) -> Record {
    item("VEVENT", uid, lines)
}

pub fn task(uid: &str, lines: &str) -> Record {
    item("VTODO", uid, lines)
}

fn item(name: &str, uid: &str, lines: &str) -> Record {
    let each = lines.split("\n---\n").map(|lines| format!("BEGIN:{name}\nUID:{uid}\n{lines}\nEND:{name}\n"));
    Item::parse(format!("BEGIN:VCALENDAR\n{}END:VCALENDAR\n", String::from_iter(each)).as_bytes())
        .unwrap()
        .to_record()
}

/// When the first hundred occurrences start, in UTC.
pub fn starts(event: &Record) -> Vec<String> {
    let all = Component::Event.occurrences(event, hubsync::Timestamp::EPOCH).unwrap().take(100);
    all.map(|it| it.get("start").unwrap().approximate_instant().unwrap().to_string()).collect()
}

impl<S: Service> World<S> {
    pub fn new(reading: Reading) -> Self {
        Self::with(Setup { reading, ..Setup::default() })
    }

    pub fn with(setup: Setup) -> Self {
        let (cloud, home, clock) =
            (StandIn::new(setup.reading), MemoryConnector::new(), ManualClock::new(SystemClock.now()));
        Self { hub: hub(&cloud, &home, &clock, setup), cloud, home, clock }
    }

    /// Starts again with a state that knows nothing.
    pub fn forget(&mut self, setup: Setup) {
        self.hub = hub(&self.cloud, &self.home, &self.clock, setup);
    }

    pub fn folder(&self, domain: &str) -> MemoryFolder {
        self.home.folder(ADA, domain)
    }

    #[track_caller]
    pub fn only(&self, domain: &str) -> Record {
        let [(_, fields)] = self.folder(domain).rows().try_into().unwrap();
        fields
    }

    pub fn try_sync(&self) -> Report {
        self.hub.sync("ada").unwrap()
    }

    #[track_caller]
    pub fn sync(&self) -> Report {
        let report = self.try_sync();
        assert!(report.is_in_step(), "{report}");
        report
    }

    /// Syncs, and then finds that nothing more is written.
    #[track_caller]
    pub fn settle(&self) -> Report {
        let report = self.sync();
        let before = self.cloud.state().log.len();
        let next = self.sync();
        assert!(
            next.is_quiet() && !self.cloud.state().log[before..].iter().any(|it| it.is_write()),
            "{next}"
        );
        report
    }

    /// Syncs until all is in step, an hour apart.
    #[track_caller]
    pub fn recover(&self) {
        self.cloud.state().is_down = false;
        for _ in 0..4 {
            self.clock.advance(Duration::from_hours(1));
            if self.try_sync().is_in_step() {
                break;
            }
        }
        self.settle();
    }

    /// What the service holds, as a hub that has never seen it finds it.
    pub fn remote(&self, domain: &str) -> Vec<Record> {
        let home = MemoryConnector::new();
        let report = hub(&self.cloud, &home, &self.clock, Setup::default()).sync("ada").unwrap();
        assert!(report.is_in_step(), "{report}");
        home.folder(ADA, domain).rows().into_iter().map(|(_, fields)| fields).collect()
    }

    #[track_caller]
    pub fn only_remote(&self, domain: &str) -> Record {
        let [fields] = self.remote(domain).try_into().unwrap();
        fields
    }
}

fn hub<S: Service>(cloud: &StandIn<S>, home: &MemoryConnector, clock: &ManualClock, setup: Setup) -> Hub {
    let builder = domains()
        .into_iter()
        .fold(Hub::builder(MemoryStore::new()).clock(clock.clone()), |it, domain| it.domain(domain));
    let service = S::connector(cloud.oauth(), &cloud.mock.url, setup.sends_invitations);
    let builder = match setup.cloud_first {
        true => builder.connector("cloud", service).connector("home", home.clone()),
        false => builder.connector("home", home.clone()).connector("cloud", service),
    };
    let account = |name| {
        Some(Collections::all())
            .filter(|_| setup.follows)
            .into_iter()
            .fold(Account::new(name, ADA), Account::follow)
    };
    let hub = builder.build().unwrap();
    hub.add_user(User::new("ada").with_account(account("home")).with_account(account("cloud"))).unwrap();
    hub
}
