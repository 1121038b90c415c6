//! The contract of a store, and the simulator's histories.

use std::sync::Mutex;
use std::time::Duration;

use hubsync::Timestamp;
use hubsync::host::ManualClock;
use hubsync::testkit::{Simulator, StoreFixture};

use crate::schema::{Schema, Systems, person, url};

fn on_manual_clock() -> StoreFixture {
    let (schema, clock) = (Schema::new(), ManualClock::new(Timestamp::EPOCH));
    let options = schema.options().clock(clock.clone());
    StoreFixture::new(options.clone().open(&url()).unwrap(), move |time| clock.advance(time))
        .reopens_with(move || Ok(options.clone().open(&url())?))
        .keeping(schema)
}

hubsync::store_conformance! {
    #[ignore = "needs PostgreSQL: source tests/postgres.sh"]
    mod store [directory, dispatcher, reopening, shared_leases] = on_manual_clock();
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn the_promises_hold_and_the_histories_are_those_in_memory() {
    for seed in 0..8 {
        let schemas = Mutex::new(Vec::new());
        let simulator = Simulator::with_store(move |clock| {
            schemas.lock().unwrap().push_mut(Schema::new()).options().clock(clock).open(&url())
        });
        assert_eq!(simulator.run(seed).unwrap(), Simulator::new().run(seed).unwrap());
    }
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn leases_and_due_times_run_on_the_servers_clock() {
    use hubsync::store::StoreErrorKind;
    use hubsync::store::{Dispatcher, Expected, Lease, UserDirectory};
    use hubsync::{SessionId, User};

    let schema = Schema::new();
    let (store, session) = (schema.open(), |n| SessionId::from_bytes([n; 16]));
    store.put_user(&User::new("ada"), Expected::Absent).unwrap();
    store.claim(&Lease::new("ada", session(1), Duration::from_millis(200))).unwrap();
    crate::schema::until("the lease ran out", || {
        store.dispatch(session(2), Duration::MAX, &[]).unwrap().is_some()
    });
    let rival = store.claim(&Lease::new("ada", session(3), Duration::ZERO));
    assert_eq!(rival.unwrap_err().kind(), StoreErrorKind::Busy);
    assert_eq!(schema.rows("SELECT leased_until::text FROM @.users"), ["infinity"]);
    assert_eq!(schema.rows("SELECT (now() - due BETWEEN '0.2 s' AND '10 min')::text FROM @.users"), ["true"]);
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn row_ids_too_long_for_an_index_sync_and_are_paged_in_order() {
    use hubsync::store::ContextId;
    use hubsync::{RowId, StateStore};

    let (schema, systems) = (Schema::new(), Systems::default());
    let (store, hub) = (schema.open(), systems.hub(schema.open()));
    let [crm, phone] = systems.add(&hub, "ada", 0);
    // Random, so that it cannot be compressed to fit.
    let long: String = (0..200).map(|_| uuid::Uuid::new_v4().simple().to_string()).collect();
    let short = ["\0", "zoe", &long[..1023], &long[..1024], &long[..1025]].map(String::from);
    let mut ids: Vec<RowId> = (0..150).map(|n| format!("{long}{n}")).chain(short).map(RowId::from).collect();
    ids.iter().enumerate().for_each(|(n, id)| crm.put(id, person(n)));
    assert!(hub.sync("ada").unwrap().is_in_step());
    crm.edit(&ids[7], [("title", "Countess")]);
    hub.sync("ada").unwrap();
    assert_eq!((phone.len(), phone.find("title", "Countess").is_some()), (ids.len(), true));

    ids.sort();
    for size in [7, 64, 1000] {
        let mut paged: Vec<RowId> = Vec::new();
        while let page = store.rows(&"ada".into(), ContextId(1), paged.last(), size).unwrap()
            && !page.is_empty()
        {
            paged.extend(page.into_iter().map(|(id, _)| id));
        }
        assert!(paged == ids, "pages of {size}");
    }
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn no_wait_outlasts_its_setting_after_the_clock_was_a_year_ahead() {
    let (schema, clock) = (Schema::new(), crate::wrong_clock::WallClock::new());
    let store = schema.options().clock(clock.clone()).open(&url()).unwrap();
    crate::wrong_clock::no_wait_outlasts_its_setting(store, &clock);
}
