//! Only what is marked must run, and no mark may be lost.

use hubsync::config::{EventMode, Field};
use hubsync::*;

use crate::office::*;

fn idle(events: EventMode) -> Office {
    let office = Office::with_events(events);
    office.hire(&["ada", "bob"]).drain();
    office
}

#[test]
fn only_the_marked_user_and_domain_run_until_the_safety_interval() {
    let office = idle(EventMode::AtOnce);
    office.crm.add("ada", "Charles");
    office.crm.add("bob", "Never announced");
    office.phone.before_calls(|_, call| {
        assert_eq!((call.account().as_str(), call.their_name()), ("ada", "contacts"));
        Ok(())
    });
    assert!(office.wait(HOUR).drain().is_empty());
    assert_eq!(office.mark(SyncNow::account("crm", "ada").domain("contacts")).sessions(), ["ada: contacts"]);
    assert_eq!(office.phone.names("ada"), ["Charles"]);
    office.phone.mend();
    assert_eq!(office.wait(5 * HOUR).sessions(), ["ada: tasks", "bob: contacts, tasks"]);
    assert_eq!(office.phone.names("bob"), ["Never announced"]);
}

#[test]
fn a_burst_of_marks_is_one_session() {
    let office = idle(EventMode::AtOnce);
    for _ in 0..50 {
        office.mark(SyncNow::account("crm", "ada")).mark(SyncNow::account("phone", "ada").domain("tasks"));
    }
    assert_eq!(office.hub().schedule("ada").unwrap().unwrap().marks.len(), 2);
    assert_eq!(office.sessions(), ["ada: contacts, tasks"]);
    assert_eq!(office.hub().schedule("ada").unwrap().unwrap().marks, []);
}

#[test]
fn marks_for_the_next_cycle_wait_for_it_and_do_not_put_it_off() {
    let office = idle(EventMode::NextCycle);
    for _ in 0..5 {
        assert!(office.mark(SyncNow::account("crm", "bob").domain("tasks")).drain().is_empty());
        office.wait(MINUTE);
    }
    assert_eq!(office.sessions(), ["bob: tasks"]);
}

#[test]
fn a_mark_set_while_the_session_runs_gets_another() {
    let office = idle(EventMode::AtOnce);
    let event = || SyncNow::account("crm", "ada").domain("contacts");
    let (hub, crm, phone) = (office.hub(), office.crm.clone(), office.phone.clone());
    office.phone.before_calls(move |method, _| {
        if method == "write" {
            phone.mend();
            crm.add("ada", "Mary");
            hub.mark(event()).unwrap();
        }
        Ok(())
    });
    office.crm.add("ada", "Charles");
    assert_eq!(office.mark(event()).sessions(), ["ada: contacts", "ada: contacts"]);
    assert_eq!(office.phone.names("ada"), ["Charles", "Mary"]);
}

#[test]
fn a_mark_outlives_a_session_that_is_cut_short() {
    let (office, cancel) = (idle(EventMode::AtOnce), CancelToken::new());
    office.crm.add("ada", "Charles");
    let hub = office.mark(SyncNow::account("crm", "ada").domain("contacts")).hub();
    let options = SyncOptions::new().cancel_with(cancel.clone()).on_progress(move |_| cancel.cancel());
    assert!(matches!(hub.run_with(&hub.claim().unwrap().unwrap(), &options), Err(Error::Cancelled)));
    assert_eq!(office.sessions(), ["ada: contacts"]);
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_session_asked_for_by_name_serves_the_marks() {
    let office = idle(EventMode::AtOnce);
    assert_eq!(
        office.mark(SyncNow::account("crm", "ada").domain("tasks")).hub().sync("ada").unwrap().contexts.len(),
        4
    );
    assert!(office.drain().is_empty());
}

#[test]
fn a_domain_is_polled_only_where_a_connector_lacks_events() {
    let mut office = Office::with_events(EventMode::AtOnce);
    office.config.connectors.pop();
    office.config.bindings.push(Binding::new("phone", "tasks").max_level(Level::None));
    office.hire(&["ada"]).drain();
    assert_eq!(office.wait(5 * MINUTE).sessions(), ["ada: contacts"]);
    assert_eq!(
        office.mark(SyncNow::account("phone", "ada").domain("contacts")).sessions(),
        ["ada: contacts"]
    );
}

#[test]
fn one_context_is_marked_by_its_collection_or_its_target() {
    let office = Office::with_events(EventMode::AtOnce);
    let list = |name: &str| Context::new("tasks").collection(name).target(format!("/lists/{name}"));
    let account = |connector| Account::new(connector, "ada").context(list("home")).context(list("work/old"));
    office
        .hub()
        .add_user(User::new("ada").with_account(account("crm")).with_account(account("phone")))
        .unwrap();
    office.crm.memory.folder_at("ada", "tasks", "/lists/home").add([("title", "Tune the harp")]);
    let report = office.drain().remove(0);
    assert_eq!(report.context_in("phone", "tasks", "home").unwrap().written.created, 1);
    assert_eq!(report.context("phone", "tasks"), None);

    let crm = || SyncNow::account("crm", "ada");
    assert_eq!(office.mark(crm().collection("tasks", "home")).sessions(), ["ada: tasks home"]);
    assert_eq!(office.mark(crm().target("tasks", "/lists/work/old")).sessions(), ["ada: tasks work/old"]);
    assert_eq!(office.mark(crm().collection("contacts", "")).sessions(), ["ada: contacts"]);
    for unsynced in [crm().target("tasks", "/lists/other"), SyncNow::account("crm", "stranger")] {
        assert_eq!(office.hub().mark(unsynced).unwrap(), None);
    }
    for mistaken in [crm().domain("todo"), SyncNow::account("erp", "ada")] {
        assert!(matches!(office.hub().mark(mistaken), Err(Error::Config(_))));
    }
    assert!(matches!(office.hub().mark_user("bob"), Err(Error::UnknownUser(_))));
    assert!(office.drain().is_empty());
}

#[test]
fn a_domain_runs_with_the_one_that_it_refers_to() {
    let mut office = Office::with_events(EventMode::AtOnce);
    office.config.domains[1] = Domain::tasks().field("owner", Field::single().refers_to("contacts"));
    office.hire(&["ada"]).drain();
    let crm = || SyncNow::account("crm", "ada");
    let task = Record::from([("title", "Call")]).with("owner", Value::reference("late"));
    office.crm.memory.folder("ada", "tasks").add(task);
    assert_eq!(office.mark(crm().domain("tasks")).sessions(), ["ada: tasks"]);
    office.crm.contacts("ada").put("late", [("full_name", "Charles")]);
    assert_eq!(office.mark(crm().domain("contacts")).sessions(), ["ada: contacts, tasks"]);
    let charles = office.phone.contacts("ada").find("full_name", "Charles").unwrap();
    assert_eq!(
        office.phone.memory.folder("ada", "tasks").rows()[0].1.get("owner"),
        Some(&Value::reference(charles))
    );
}
