//! No size, length of time or instant may cause a panic, and no setting may stop a sync.

use std::time::Duration;

use hubsync::config::{Settings, When};
use hubsync::host::ManualClock;
use hubsync::operator::UndoOptions;
use hubsync::sqlite::SqliteStore;
use hubsync::store::JournalQuery;
use hubsync::*;

fn settings(size: usize, time: Duration) -> Settings {
    let sizes = Settings::new().page_size(size.max(1)).report_samples(size);
    let guard = sizes.hold_deletes_over(size as u64).hold_share_from(size as u64);
    let kept = guard
        .full_scan_every(time)
        .keep_history(time)
        .keep_journal(time)
        .safety_interval(time)
        .time_slice(time);
    let wait = time.max(Duration::from_millis(1));
    let calls = kept.call_timeout(wait).lease(wait.saturating_mul(2));
    calls.retry_after(wait).retry_after_at_most(wait).poll_every(wait)
}

fn play(store: Box<dyn StateStore>, clock: ManualClock, size: usize, time: Duration) -> bool {
    let (crm, phone) = (MemoryConnector::new(), MemoryConnector::new().cuts("note", 1));
    let window = Filter::any([
        Filter::after("birthday", When::days_ago(u32::MAX)),
        !Filter::after("birthday", When::days_ahead(u32::MAX)),
    ]);
    let hub = (Hub::builder(store).clock(clock).settings(settings(size, time)).domain(Domain::contacts()))
        .connector("crm", crm.clone())
        .connector("phone", phone.clone())
        .connector("full", MemoryConnector::new().rejects(|_| Some("no room".into())))
        .binding(Binding::new("phone", "contacts").filter(window))
        .build()
        .unwrap();
    hub.add_user(User::new("ada").account("crm", "ada").account("phone", "ada").account("full", "ada"))
        .unwrap();
    let (crm, phone) = (crm.folder("ada", "contacts"), phone.folder("ada", "contacts"));
    let days = [chrono::NaiveDate::MIN, chrono::NaiveDate::MAX];
    let rows = days
        .map(|day| crm.add(Record::from([("full_name", "Ada"), ("note", "engines")]).with("birthday", day)));
    hub.run(&hub.claim().unwrap().unwrap()).unwrap();
    hub.sync("ada").unwrap();
    assert_eq!(hub.records("ada", "contacts").count(), 2);

    crm.edit(&rows[0], [("title", "Dr")]);
    crm.remove(&rows[1]);
    let texts = [
        hub.dry_run("ada").unwrap().to_string(),
        hub.sync("ada").unwrap().to_string(),
        hub.overview("ada").unwrap().to_string(),
        hub.activity("ada", size).unwrap().to_string(),
        hub.conflicts("ada", size).unwrap().to_string(),
        hub.explain("ada", "Ada").unwrap().to_string(),
        hub.repair("ada").unwrap().to_string(),
        hub.undo("ada", &UndoOptions::new()).map_or_else(|error| error.to_string(), |undo| undo.to_string()),
    ];
    assert!(texts.iter().all(|text| !text.is_empty()));
    assert!(hub.journal("ada", &JournalQuery::last(size).before(u64::MAX)).unwrap().len() <= size);
    assert!(hub.history("ada", size).unwrap().len() <= size && hub.users(None, size).unwrap().len() <= size);
    phone.find("title", "Dr").is_some()
}

#[test]
fn the_least_and_the_greatest_settings_sync_and_no_clock_causes_a_panic() {
    for micros in [i64::MIN, -1, 0, 1_900_000_000_000_000, i64::MAX] {
        for (size, time) in [(0, Duration::ZERO), (usize::MAX, Duration::MAX), (0, Duration::MAX)] {
            let clock = ManualClock::new(Timestamp::from_micros(micros));
            let stores: [Box<dyn StateStore>; 2] = [
                Box::new(MemoryStore::with_clock(clock.clone())),
                Box::new(SqliteStore::options().clock(clock.clone()).in_memory().unwrap()),
            ];
            for store in stores {
                // Before the epoch nothing is due, and at the end of time every deadline has passed.
                let has_synced = play(store, clock.clone(), size, time);
                assert!(has_synced || !(0..i64::MAX).contains(&micros), "{micros} {size} {time:?}");
            }
        }
    }
}
