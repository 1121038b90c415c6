//! What an application shows its users, while workers run.

use hubsync::memory::Fault;
use hubsync::report::Status;
use hubsync::*;

use crate::team::*;
use crate::time::{DAY, MINUTE};

#[test]
fn reads_are_never_busy_and_keep_no_session_out() {
    let team = Team::apart();
    team.crm().put("7", person("Charles Babbage"));
    team.sync("ada");
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..100).for_each(|_| drop(team.hub.overview("ada").unwrap())));
        }
        (0..100).for_each(|_| drop(team.sync("ada")));
    });
    team.hub.mark_user("ada").unwrap();
    let _claims = Vec::from_iter(std::iter::from_fn(|| team.hub.claim().unwrap()));
    assert!(matches!(team.hub.sync("ada"), Err(Error::Busy(_))));
    assert_eq!(team.hub.explain("ada", "Babbage").unwrap().matches.count, 1);
    assert!(team.hub.conflicts("ada", 10).unwrap().conflicts.is_empty());
    let record = team.hub.record_of_row("ada", "crm", "contacts", "7").unwrap().unwrap();
    assert_eq!(Vec::from_iter(record.rows.iter().map(|row| row.connector.as_str())), ["crm", "phone"]);
    assert_eq!(team.hub.record("ada", record.id).unwrap(), Some(record));
    assert!(matches!(team.hub.overview("eve"), Err(Error::UnknownUser(_))));
}

#[test]
fn resume_works_while_a_worker_has_the_user() {
    let team = Team::apart();
    team.phone.fail(Fault::Call(ErrorKind::SignIn));
    let claim = team.hub.claim().unwrap().unwrap();
    assert!(!team.hub.run(&claim).unwrap().is_in_step());
    team.run_due();
    team.hub.mark(SyncNow::account("crm", "ada")).unwrap();
    let claim = team.hub.claim().unwrap().unwrap();
    team.hub.resume("ada", "phone").unwrap();
    assert_eq!(team.hub.run(&claim).unwrap().context("phone", "contacts").unwrap().status, Status::Synced);
}

#[test]
fn the_feed_of_changes_resumes_from_its_cursor_and_names_rows() {
    let team = Team::apart();
    let mut cursor = None;
    let mut read = || {
        let page = team.hub.changes("ada", cursor.take().map(|it: String| it.parse().unwrap()), 100).unwrap();
        cursor = Some(page.next.to_string());
        let told = |it: &RecordChange| (it.kind, it.fields.len(), it.rows[0].id.to_string(), it.rows.len());
        (Vec::from_iter(page.changes.iter().map(told)), page.has_gap)
    };
    team.crm().put("7", person("Charles Babbage"));
    team.sync("ada");
    assert_eq!(read(), (vec![(ChangeKind::Created, 0, "7".into(), 2)], false));
    team.crm().edit("7", [("note", "met"), ("title", "Inventor")]);
    team.sync("ada");
    assert_eq!(read(), (vec![(ChangeKind::Updated, 2, "7".into(), 2)], false));
    team.crm().remove("7");
    team.sync("ada");
    assert_eq!(read(), (vec![(ChangeKind::Deleted, 0, "7".into(), 2)], false));
    assert_eq!(read(), (vec![], false));
    team.clock.advance(31 * DAY);
    assert_eq!([read().1, read().1], [true, false]);
    assert!("1.-2.3".parse::<ChangeCursor>().is_err());
}

#[test]
fn the_queue_says_how_many_wait_and_for_how_long() {
    let team = Team::apart();
    team.clock.advance(MINUTE);
    let _claim = team.hub.claim().unwrap().unwrap();
    let queue = team.hub.queue().unwrap();
    assert_eq!((queue.waiting, queue.running, queue.longest_wait), (2, 1, MINUTE));
}

#[test]
fn a_cursor_from_before_a_user_was_removed_and_added_again_has_a_gap() {
    let team = Team::apart();
    team.crm().add(person("Charles Babbage"));
    let cursor = team.settle().hub.changes("ada", None, 100).unwrap().next;
    team.hub.remove_user("ada").unwrap();
    team.clock.advance(MINUTE);
    team.hub.add_user(user("ada")).unwrap();
    assert!(team.settle().hub.changes("ada", Some(cursor), 100).unwrap().has_gap);
}
