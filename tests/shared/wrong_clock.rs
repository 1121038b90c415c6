//! What every store must do after its clock was a year ahead.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::host::Clock;
use hubsync::store::{ChangeSet, Dispatcher, Expected, JournalQuery, Lease, StoreErrorKind};
use hubsync::{Domain, Hub, MemoryConnector, SessionId, StateStore, Timestamp, User};

use crate::time::{DAY, MINUTE};

const YEAR: Duration = Duration::from_hours(365 * 24);
const LEASE: Duration = Duration::from_mins(5);

/// A clock that can be set back.
#[derive(Clone)]
pub struct WallClock(Arc<Mutex<Timestamp>>);

impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }
}

impl WallClock {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new("2030-01-01T00:00:00Z".parse().unwrap())))
    }

    pub fn advance(&self, time: Duration) {
        let later = self.now() + time;
        *self.0.lock().unwrap() = later;
    }

    pub fn a_year_ahead<T>(&self, act: impl FnOnce() -> T) -> T {
        let right = self.now();
        self.advance(YEAR);
        let result = act();
        *self.0.lock().unwrap() = right;
        result
    }
}

fn lease(n: u8) -> Lease {
    Lease::new("ada", SessionId::from_bytes([n; 16]), LEASE)
}

fn is_busy(store: &impl Dispatcher, lease: &Lease) -> bool {
    store.claim(lease).inspect_err(|error| assert_eq!(error.kind(), StoreErrorKind::Busy)).is_err()
}

fn is_dispatched(store: &impl Dispatcher) -> bool {
    store.dispatch(SessionId::from_bytes([9; 16]), LEASE, &[]).unwrap().is_some()
}

pub fn no_wait_outlasts_its_setting<S: StateStore + Dispatcher + Clone + 'static>(
    store: S,
    clock: &WallClock,
) {
    let stories = [
        a_dead_sessions_lease_ends,
        a_live_session_keeps_its_user,
        the_user_comes_due,
        the_past_is_pruned_in_time,
    ];
    for story in stories {
        store.put_user(&User::new("ada"), Expected::Absent).unwrap();
        story(&store, clock);
        store.remove_user(&"ada".into()).unwrap();
    }
}

fn a_dead_sessions_lease_ends<S: StateStore + Dispatcher>(store: &S, clock: &WallClock) {
    clock.a_year_ahead(|| store.claim(&lease(1))).unwrap();
    assert!(is_busy(store, &lease(2)));
    clock.advance(LEASE - MINUTE);
    assert!(is_busy(store, &lease(2)));
    clock.advance(MINUTE);
    assert!(!is_busy(store, &lease(2)));

    // The clock jumps while this one runs, and only workers come for the user.
    clock.a_year_ahead(|| store.commit(&lease(2), &ChangeSet::default())).unwrap();
    assert!(!is_dispatched(store));
    clock.advance(LEASE);
    assert!(is_dispatched(store));
}

fn a_live_session_keeps_its_user<S: StateStore + Dispatcher>(store: &S, clock: &WallClock) {
    // It has a longer lease than its rival, and renews it on either clock.
    let long = Lease::new("ada", lease(1).session, LEASE * 4);
    let renew = || store.commit(&long, &ChangeSet::default()).unwrap();
    clock.a_year_ahead(|| store.claim(&long)).unwrap();
    for is_ahead in [true, true, false, false, true] {
        assert!(is_busy(store, &lease(2)));
        clock.advance(LEASE * 3);
        assert!(is_busy(store, &lease(2)) && !is_dispatched(store));
        if is_ahead { clock.a_year_ahead(renew) } else { renew() }
    }
}

fn the_user_comes_due<S: StateStore + Dispatcher>(store: &S, clock: &WallClock) {
    let mut last = ChangeSet::default();
    last.due_in = Some(MINUTE * 10);
    clock.a_year_ahead(|| {
        store.claim(&lease(1)).and_then(|()| store.commit(&lease(1), &last)).unwrap();
        store.release(&lease(1)).unwrap();
    });
    assert!(!is_dispatched(store));
    clock.advance(MINUTE * 9);
    assert!(!is_dispatched(store));
    clock.advance(MINUTE);
    assert!(is_dispatched(store));
}

fn the_past_is_pruned_in_time<S: StateStore + Dispatcher + Clone + 'static>(store: &S, clock: &WallClock) {
    let crm = MemoryConnector::new();
    let builder = Hub::builder(store.clone()).clock(clock.clone()).domain(Domain::contacts());
    let hub = builder.connector("crm", crm.clone()).build().unwrap();
    hub.put_user(User::new("ada").account("crm", "ada")).unwrap();
    let add = |name: &str| {
        crm.folder("ada", "contacts").add([("full_name", name)]);
        hub.sync("ada").unwrap();
        let journal = hub.journal("ada", &JournalQuery::first(99)).unwrap();
        (journal.len(), hub.history("ada", 99).unwrap().len())
    };
    add("Before");
    assert_eq!(clock.a_year_ahead(|| add("Misdated")), (2, 2), "the wrong clock erased the past");
    assert_eq!(add("After"), (3, 3));
    clock.advance(DAY * 29);
    assert_eq!(add("Later"), (4, 4));
    clock.advance(DAY * 2);
    assert_eq!(add("Last"), (2, 2));
}
