//! Each user must run when due, never twice at once, and never at the cost of the others.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use hubsync::config::EventMode;
use hubsync::memory::{Calls, Fault};
use hubsync::report::Status;
use hubsync::store::{Ending, SessionState, StoreErrorKind};
use hubsync::*;

use crate::office::*;

#[test]
fn a_user_goes_from_dispatched_to_running_to_ended() {
    let office = Office::new();
    let (hub, seen) = (office.hire(&["ada"]).hub(), Arc::new(Mutex::new(None)));
    let state = |hub: &Hub| hub.schedule("ada").unwrap().unwrap().state();
    let claim = hub.claim().unwrap().unwrap();
    assert_eq!(state(&hub), SessionState::Dispatched);
    assert!(matches!(hub.sync("ada"), Err(Error::Busy(_))));
    let (other, copy, during) = (office.hub(), claim.clone(), seen.clone());
    office.crm.before_calls(move |_, _| {
        let is_refused = matches!(other.run(&copy), Err(Error::ClaimLost(_)));
        *during.lock().unwrap() = Some((state(&other), is_refused, other.claim().unwrap()));
        Ok(())
    });
    let queued: Claim = serde_json::from_str(&serde_json::to_string(&claim).unwrap()).unwrap();
    let report = office.hub().run(&queued).unwrap();
    assert_eq!(*seen.lock().unwrap(), Some((SessionState::Running(report.session), true, None)));
    assert_eq!(state(&hub), SessionState::Ended);
    assert!(matches!(hub.run(&claim), Err(Error::ClaimLost(_))));
}

#[test]
fn those_due_longest_go_first_and_are_polled_each_cycle() {
    let office = Office::new();
    let all = ["cy", "ada", "bob"].map(|user| format!("{user}: contacts, tasks"));
    assert_eq!(office.hire(&["cy", "ada", "bob"]).sessions(), all);
    assert!(office.wait(5 * MINUTE - SECOND).drain().is_empty());
    assert_eq!(office.wait(SECOND).drain().len(), 3);
}

#[test]
fn a_user_of_a_connector_that_is_avoided_is_not_claimed() {
    let office = Office::new();
    let hub = office.hire(&["ada"]).hub();
    assert_eq!(hub.claim_avoiding(&["crm".into()]).unwrap(), None);
    assert!(hub.claim_avoiding(&["another".into()]).unwrap().is_some());
}

#[test]
fn a_claim_that_is_never_run_lapses() {
    let office = Office::new();
    let forgotten = office.hire(&["ada"]).hub().claim().unwrap().unwrap();
    assert!(office.wait(4 * MINUTE).drain().is_empty());
    assert_eq!(office.wait(MINUTE).drain().len(), 1);
    assert!(matches!(office.hub().run(&forgotten), Err(Error::ClaimLost(_))));
}

#[test]
fn a_worker_that_wakes_after_being_taken_over_commits_and_writes_nothing() {
    let office = Office::new();
    office.crm.add("ada", "Charles");
    let (other, clock, phone) = (office.hire(&["ada"]).hub(), office.clock.clone(), office.phone.clone());
    office.phone.before_calls(move |method, _| {
        if method == "list" {
            phone.mend();
            clock.advance(6 * MINUTE);
            other.run(&other.claim().unwrap().unwrap()).unwrap();
        }
        Ok(())
    });
    let hub = office.hub();
    let late = hub.run(&hub.claim().unwrap().unwrap());
    assert!(matches!(late, Err(Error::Store(error)) if error.kind() == StoreErrorKind::LeaseLost));
    assert_eq!((hub.history("ada", 9).unwrap().len(), office.due_in("ada")), (1, 5 * MINUTE));
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_failing_context_backs_off_ever_longer_and_starts_again_once_mended() {
    let office = Office::with_events(EventMode::AtOnce);
    office.phone.memory.go_down();
    office.hire(&["ada"]).drain();
    for longest in [1, 2, 4, 8, 16, 32].map(|minutes| minutes * MINUTE) {
        // The two domains fail together, so they wait together.
        let wait = office.due_in("ada");
        assert!(longest / 2 <= wait && wait <= longest, "{wait:?} of {longest:?}");
        assert_eq!(office.wait(wait).drain().len(), 1);
    }
    office.phone.memory.come_up();
    assert!(office.wait(office.due_in("ada")).drain()[0].is_in_step());
    assert_eq!(office.due_in("ada"), 6 * HOUR);
    office.phone.memory.go_down();
    office.wait(6 * HOUR).drain();
    assert!(office.due_in("ada") <= MINUTE);
}

#[test]
fn users_who_fail_together_do_not_come_back_together() {
    let (office, users) = (Office::new(), ["a", "b", "c", "d", "e", "f", "g", "h"]);
    office.phone.memory.go_down();
    office.hire(&users).drain();
    assert!(BTreeSet::from(users.map(|user| office.due_in(user))).len() > 5);
}

#[test]
fn a_system_that_named_a_time_is_not_called_before_it_whatever_is_marked() {
    let office = Office::with_events(EventMode::AtOnce);
    office.phone.before_calls(|_, _| Err(AdapterError::retry_after(HOUR, "too many requests")));
    office.hire(&["ada"]).drain();
    assert_eq!(office.due_in("ada"), HOUR);
    office.phone.mend();
    office.crm.add("ada", "Charles");
    office.hub().mark_user("ada").unwrap();
    let report = office.drain().remove(0);
    assert!(matches!(report.context("phone", "contacts").unwrap().status, Status::Waiting(_)));
    office.wait(HOUR).drain();
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn events_do_not_cut_a_back_off_short_but_marking_the_user_does() {
    let office = Office::with_events(EventMode::AtOnce);
    office.phone.memory.go_down();
    office.hire(&["ada"]).drain();
    office.phone.memory.come_up();
    office.crm.add("ada", "Charles");
    office.mark(SyncNow::account("phone", "ada")).mark(SyncNow::account("crm", "ada")).drain();
    assert_eq!((office.hub().records("ada", "contacts").count(), office.phone.names("ada").len()), (1, 0));
    office.hub().mark_user("ada").unwrap();
    office.drain();
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_write_that_must_wait_brings_its_user_back_without_an_event() {
    for (outcome, wait) in [(Outcome::RetryLater(Some(2 * MINUTE)), 2), (Outcome::Rejected("full".into()), 1)]
    {
        let office = Office::with_events(EventMode::AtOnce);
        office.crm.add("ada", "Charles");
        office.phone.memory.fail(Fault::Answer(outcome));
        office.hire(&["ada"]).drain();
        assert_eq!(office.due_in("ada"), wait * MINUTE);
        assert_eq!(office.wait(wait * MINUTE).sessions(), ["ada: contacts"]);
        assert_eq!(office.phone.names("ada"), ["Charles"]);
    }
}

#[test]
fn a_connector_that_panics_fails_its_context_alone() {
    let office = Office::new();
    office.crm.add("ada", "Charles");
    office.crm.memory.folder("ada", "tasks").add([("title", "Write notes")]);
    office.phone.before_calls(|method, call| match (method, call.their_name()) {
        ("written", "contacts") => panic!("index out of bounds"),
        _ => Ok(()),
    });
    let report = office.hire(&["ada"]).drain().remove(0);
    assert!(report.to_string().contains("the connector panicked: index out of bounds"), "{report}");
    assert_eq!(office.phone.memory.folder("ada", "tasks").len(), 1);
    office.phone.mend();
    assert!(office.wait(HOUR).drain()[0].is_in_step());
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_session_that_fails_as_a_whole_backs_off_and_keeps_its_marks() {
    let office = Office::with_events(EventMode::AtOnce);
    office.hire(&["ada"]).drain();
    office.crm.add("ada", "Charles");
    let hub = office.mark(SyncNow::account("crm", "ada")).hub();
    let broken = SyncOptions::new().on_progress(|_| panic!("the host's own fault"));
    for longest in [MINUTE, 2 * MINUTE, 4 * MINUTE] {
        office.crm.contacts("ada").put("row", [("full_name", format!("{longest:?}"))]);
        let result = hub.run_with(&hub.claim().unwrap().unwrap(), &broken);
        assert!(matches!(result, Err(Error::Panicked(_))), "{result:?}");
        let (wait, last) = (office.due_in("ada"), hub.history("ada", 1).unwrap().remove(0));
        assert!(longest / 2 <= wait && wait <= longest, "{wait:?} of {longest:?}");
        assert_eq!((last.ending, last.error.unwrap().contains("own fault")), (Ending::Aborted, true));
        office.wait(wait);
    }
    office.drain();
    assert_eq!(office.phone.names("ada"), ["240s", "Charles"]);
}

#[test]
fn a_parked_account_is_left_alone_until_it_is_resumed_and_then_runs_at_once() {
    let office = Office::new();
    office.crm.add("ada", "Charles");
    office.phone.before_calls(|_, _| Err(AdapterError::sign_in("the token was revoked")));
    office.hire(&["ada"]).drain();
    office.phone.mend();
    office.mark(SyncNow::account("phone", "ada")).wait(DAY).drain();
    assert_eq!(office.phone.memory.take_calls(), Calls::default());
    assert!(matches!(office.hub().resume("ada", "fone"), Err(Error::Config(_))));
    office.hub().resume("ada", "phone").unwrap();
    office.drain();
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn approved_deletes_spread_without_an_event() {
    let office = Office::with_events(EventMode::AtOnce);
    let rows = ["A", "B", "C", "D", "E"].map(|name| office.crm.add("ada", name));
    office.hire(&["ada"]).drain();
    rows.iter().for_each(|row| drop(office.crm.contacts("ada").remove(row)));
    let batch = office.mark(SyncNow::account("crm", "ada")).drain()[0].held_deletes().next().unwrap().batch;
    office.hub().approve_deletes("ada", batch).unwrap();
    office.drain();
    assert!(office.phone.names("ada").is_empty());
}
