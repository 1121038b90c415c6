//! What is remembered of past sessions, and for how long.

use hubsync::config::{EventMode, Settings};
use hubsync::host::Clock;
use hubsync::store::{ContextHistory, Ending, JournalQuery};
use hubsync::*;

use crate::office::*;

fn journal(office: &Office) -> usize {
    office.hub().journal("ada", &JournalQuery::first(usize::MAX)).unwrap().len()
}

#[test]
fn a_session_is_remembered_with_each_contexts_counts_and_error() {
    let office = Office::new();
    office.crm.add("ada", "Charles");
    office.phone.before_calls(|_, call| match call.their_name() {
        "tasks" => Err(AdapterError::misconfigured("no such list")),
        _ => Ok(()),
    });
    office.hire(&["ada"]).drain();
    let last = office.hub().history("ada", 1).unwrap().remove(0);
    let line = |it: &ContextHistory| {
        format!("{}/{} {} {} {:?}", it.domain, it.connector, it.taken, it.written, it.error)
    };
    assert_eq!(
        Vec::from_iter(last.contexts.iter().map(line)),
        [
            "contacts/crm 1 0 None",
            "contacts/phone 0 1 None",
            "tasks/crm 0 0 None",
            r#"tasks/phone 0 0 Some("no such list")"#
        ]
    );
    assert_eq!((last.ending, last.error.unwrap().as_str()), (Ending::Finished, "tasks/phone: no such list"));
}

#[test]
fn the_last_good_sync_outlives_the_history_and_needs_every_context_well() {
    let office = Office::with_events(EventMode::AtOnce).settings(Settings::new().keep_history(DAY));
    let good = office.hire(&["ada"]).drain()[0].started;
    office.phone.before_calls(|_, call| match call.their_name() {
        "tasks" => Err(AdapterError::retry("down")),
        _ => Ok(()),
    });
    office.wait(2 * DAY).drain();
    let report = office.mark(SyncNow::account("crm", "ada").domain("contacts")).drain().remove(0);
    assert!(report.contexts.iter().all(|context| context.is_in_step()), "{report}");
    assert!(!report.is_in_step() && report.to_string().contains("not due, and is still held or failing"));
    assert_eq!(office.hub().history("ada", 9).unwrap().len(), 2);
    let ledger = office.store.ledger(&"ada".into()).unwrap().unwrap();
    let failing = ledger.contexts().find(|context| context.error.is_some()).unwrap();
    assert_eq!([ledger.last_good_sync(), failing.last_good_sync], [Some(good); 2]);
    assert_eq!(failing.last_sync, Some(office.clock.now()));
}

#[test]
fn a_context_remembers_its_previous_level() {
    let office = Office::new();
    office.hire(&["ada"]).drain();
    let lower =
        |ada: &mut User| ada.accounts[0].contexts = vec![Context::new("contacts").level(Level::OutboundOnly)];
    office.hub().update_user("ada", lower).unwrap();
    office.drain();
    office.wait(HOUR).drain();
    let ledger = office.store.ledger(&"ada".into()).unwrap().unwrap();
    let context = ledger.contexts().next().unwrap();
    assert_eq!((context.level, context.previous_level), (Some(Level::OutboundOnly), Some(Level::Full)));
}

#[test]
fn the_journal_is_kept_for_thirty_days_and_pruned_a_little_at_a_time() {
    let office = Office::new().settings(Settings::new().page_size(2));
    (0..30).for_each(|n| _ = office.crm.add("ada", &format!("Old {n}")));
    office.hire(&["ada"]).drain();
    office.crm.add("ada", "New");
    office.wait(30 * DAY).drain();
    assert_eq!(journal(&office), 31);
    office.wait(HOUR).drain();
    assert_eq!(journal(&office), 11);
    office.wait(HOUR).drain();
    assert_eq!(journal(&office), 1);
    assert_eq!(office.phone.names("ada").len(), 31);
}
