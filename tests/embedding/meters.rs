//! What the `metrics` facade is told.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};

use crate::team::*;

#[derive(Default)]
struct Meters(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Meters {
    fn of(&self, key: &Key) -> Arc<AtomicU64> {
        let name =
            key.labels().fold(key.name().to_owned(), |name, label| format!("{name} {}", label.value()));
        self.0.lock().unwrap().entry(name).or_default().clone()
    }

    fn get(&self, name: &str) -> Option<u64> {
        Some(self.0.lock().unwrap().get(name)?.load(Ordering::Relaxed))
    }
}

impl Recorder for Meters {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.of(key))
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(self.of(key))
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        self.of(key).fetch_add(1, Ordering::Relaxed);
        Histogram::noop()
    }
}

#[test]
fn sessions_are_counted_and_timed_and_a_dry_run_is_not() {
    let (team, meters) = (Team::apart(), Meters::default());
    team.crm().add(person("Charles Babbage"));
    metrics::with_local_recorder(&meters, || {
        team.hub.queue().unwrap();
        team.hub.dry_run("ada").unwrap();
        team.run_due();
    });
    assert_eq!(meters.get("hubsync_sessions_total in_step"), Some(3));
    assert_eq!(meters.get("hubsync_session_seconds"), Some(3));
    assert_eq!(meters.get("hubsync_changes_taken_total crm contacts"), Some(1));
    assert_eq!(meters.get("hubsync_rows_written_total phone contacts"), Some(1));
    assert_eq!(meters.get("hubsync_users_waiting").map(f64::from_bits), Some(3.0));
    assert!(meters.get("hubsync_call_seconds phone") > Some(3));
}
