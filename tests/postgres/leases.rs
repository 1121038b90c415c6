//! The SQL functions repeat the rules of leases, and must not drift from them.

use std::time::Duration;

use hubsync::host::ManualClock;
use hubsync::store::{ChangeSet, Expected, Lease, Scope, StoreError};
use hubsync::{MemoryStore, SessionId, StateStore, Timestamp, User};

use crate::schema::{Schema, url};

/// Makes the call that these numbers stand for, and tells what came of it.
fn call(store: &dyn StateStore, [kind, session, other, minutes]: [u8; 4]) -> String {
    let (dispatcher, ada) = (store.dispatcher().unwrap(), User::new("ada"));
    let [session, other] = [session, other].map(|n| SessionId::from_bytes([n % 3; 16]));
    let lease = Lease::new("ada", session, Duration::from_mins(u64::from(minutes % 6)));
    let mut ending = ChangeSet::default();
    ending.due_in = Some(lease.duration * 2);
    ending.served = dispatcher.schedule(&ada.id).unwrap().map(|it| it.marks).unwrap_or_default();
    let result: Result<(), StoreError> = match kind % 16 {
        0 => dispatcher.put_user(&ada, Expected::Anything),
        1 => dispatcher.mark(&ada.id, &Scope::of(&["crm"]), lease.duration),
        2..=3 => dispatcher.dispatch(session, lease.duration, &[]).map(drop),
        4..=6 => dispatcher.claim(&lease),
        7..=8 => dispatcher.claim(&lease.with_ticket(other)),
        9..=10 => store.commit(&lease, &ChangeSet::default()),
        11..=13 => store.commit(&lease, &ending),
        _ => dispatcher.release(&lease),
    };
    format!("{:?}, {:?}", result.map_err(|error| error.kind()), dispatcher.schedule(&ada.id).unwrap())
}

#[test]
#[ignore = "needs PostgreSQL: source tests/postgres.sh"]
fn any_calls_leave_the_schedule_that_they_leave_in_memory() {
    let (schema, clock) = (Schema::new(), ManualClock::new(Timestamp::EPOCH));
    let store = schema.options().clock(clock.clone()).open(&url()).unwrap();
    let (memory, mut dice) = (MemoryStore::with_clock(clock.clone()), 1_u64);
    for step in 0..1000 {
        dice = dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let [wait, kind, session, other, minutes, ..] = dice.to_be_bytes();
        clock.advance(Duration::from_mins(u64::from(wait % 2)));
        let numbers = [kind, session, other, minutes];
        assert_eq!(call(&store, numbers), call(&memory, numbers), "step {step}: {numbers:?}");
    }
}
