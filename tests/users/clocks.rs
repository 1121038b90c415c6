//! One session runs with the clock a year ahead. Once it is right, nothing waits longer than its setting.

use hubsync::config::When;
use hubsync::host::Clock;
use hubsync::memory::Fault;
use hubsync::sqlite::SqliteStore;
use hubsync::*;

use crate::office::{DAY, HOUR, MINUTE};
use crate::wrong_clock::{WallClock, no_wait_outlasts_its_setting};

#[test]
fn leases_due_times_and_pruning_recover_in_memory() {
    let clock = WallClock::new();
    no_wait_outlasts_its_setting(MemoryStore::with_clock(clock.clone()), &clock);
}

#[test]
fn leases_due_times_and_pruning_recover_in_sqlite() {
    let clock = WallClock::new();
    no_wait_outlasts_its_setting(SqliteStore::options().clock(clock.clone()).in_memory().unwrap(), &clock);
}

/// Two calendars that have been synced once.
struct Pair {
    clock: WallClock,
    work: MemoryConnector,
    phone: MemoryConnector,
    hub: Hub,
}

impl Pair {
    fn new(phone: MemoryConnector, filter: Option<(&str, Filter)>) -> Self {
        let (clock, work) = (WallClock::new(), MemoryConnector::new());
        let mut builder = Hub::builder(MemoryStore::with_clock(clock.clone())).clock(clock.clone());
        if let Some((connector, filter)) = filter {
            builder = builder.binding(Binding::new(connector, "calendar").filter(filter));
        }
        builder = builder.domain(Domain::calendar()).connector("work", work.clone());
        let hub = builder.connector("phone", phone.clone()).build().unwrap();
        hub.add_user(User::new("ada").account("work", "ada").account("phone", "ada")).unwrap();
        hub.sync("ada").unwrap();
        Self { clock, work, phone, hub }
    }

    /// Adds an event for tomorrow, and syncs on the wrong clock.
    fn add_and_sync_ahead(&self) {
        let tomorrow = DateTime::from(self.clock.now() + DAY);
        self.work.folder("ada", "calendar").add(Record::from([("title", "Tea")]).with("start", tomorrow));
        self.clock.a_year_ahead(|| self.hub.sync("ada")).unwrap();
        assert_eq!(self.phone.folder("ada", "calendar").len(), 0);
    }

    fn copies_after(&self, wait: std::time::Duration) -> usize {
        self.clock.advance(wait);
        self.hub.sync("ada").unwrap();
        self.phone.folder("ada", "calendar").len()
    }
}

#[test]
fn a_write_that_failed_is_tried_again() {
    for outcome in [Outcome::Rejected("full".into()), Outcome::RetryLater(Some(MINUTE))] {
        let pair = Pair::new(MemoryConnector::new(), None);
        pair.phone.fail(Fault::Answer(outcome));
        pair.add_and_sync_ahead();
        assert_eq!(pair.copies_after(MINUTE), 1);
    }
}

#[test]
fn workers_come_back_to_a_system_that_was_down() {
    let pair = Pair::new(MemoryConnector::new(), None);
    pair.phone.go_down();
    pair.add_and_sync_ahead();
    pair.phone.come_up();
    assert_eq!(pair.hub.claim().unwrap(), None);
    pair.clock.advance(MINUTE);
    pair.hub.run(&pair.hub.claim().unwrap().unwrap()).unwrap();
    assert_eq!(pair.phone.folder("ada", "calendar").len(), 1);
}

#[test]
fn a_create_stays_in_doubt_for_its_window_and_no_longer() {
    let unkeyed = MemoryConnector::new().assigns_ids().declares(|_| Capabilities::new().late_writes(HOUR));
    let pair = Pair::new(unkeyed, None);
    pair.phone.fail(Fault::Late);
    pair.add_and_sync_ahead();
    assert_eq!(pair.copies_after(MINUTE), 0);
    assert_eq!(pair.copies_after(HOUR / 2), 0);
    assert_eq!(pair.copies_after(HOUR), 1);
}

#[test]
fn the_weekly_scan_is_not_put_off() {
    let pair = Pair::new(MemoryConnector::new(), None);
    pair.clock.a_year_ahead(|| pair.hub.sync("ada")).unwrap();
    pair.copies_after(MINUTE);
    pair.work.take_calls();
    pair.copies_after(DAY);
    assert_eq!(pair.work.take_calls().lists, 0);
    pair.copies_after(DAY * 7);
    assert_eq!(pair.work.take_calls().lists, 1);
}

#[test]
fn an_event_that_seemed_long_past_enters_its_window() {
    for filtered in ["work", "phone"] {
        let recent = Filter::after("start", When::days_ago(30));
        let pair = Pair::new(MemoryConnector::new(), Some((filtered, recent)));
        pair.add_and_sync_ahead();
        assert_eq!(pair.copies_after(MINUTE), 1, "filtered at {filtered}");
    }
}
