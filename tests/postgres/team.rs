//! Two hundred users who share one CRM, served by four worker processes that keep being killed.

use std::path::Path;
use std::time::Duration;

use hubsync::sql::Postgres;
use hubsync::{Binding, Hub, Record, SyncNow, User};

use crate::cluster::Cluster;
use crate::files::{Book, Files};
use crate::process::{Backlog, Process, builder, work_if_child};
use crate::schema::{person, rows, until};

const USERS: usize = 200;
const CONTACTS: usize = 5000;

/// Those who may see a contact: two neighbours, and for every tenth contact a third.
fn users_of(contact: usize) -> impl Iterator<Item = usize> {
    (contact..contact + 2 + usize::from(contact.is_multiple_of(10))).map(|it| it % USERS)
}

/// A contact's row has its number for an id. Everyone may see a row that a user has added.
fn may_see(account: &str, row: &str) -> bool {
    row.parse().ok().is_none_or(|contact| users_of(contact).any(|user| account.parse() == Ok(user)))
}

fn systems(root: &Path) -> [Files; 2] {
    let [crm, phone] = Files::pair(root, Duration::ZERO);
    [crm.shared(may_see), phone]
}

fn hub(url: &str, root: &Path) -> Hub {
    let [crm, phone] = systems(root);
    let builder = builder(url).connector("crm", crm).connector("phone", phone);
    builder.binding(Binding::new("crm", "contacts").shared()).build().unwrap()
}

fn sorted(records: impl IntoIterator<Item = Record>) -> Vec<Record> {
    let mut records = Vec::from_iter(records);
    records.sort_by(|one, other| one.text("uid").cmp(&other.text("uid")));
    records
}

fn held(book: &Book) -> Vec<Record> {
    sorted(book.rows().into_iter().map(|row| row.fields))
}

#[test]
#[ignore = "needs PostgreSQL, and starts a cluster of its own"]
fn a_team_converges_through_kills_and_an_edit_runs_only_those_who_have_its_row() {
    if work_if_child(hub) {
        return;
    }
    let (directory, cluster) = (tempfile::tempdir().unwrap(), Cluster::start());
    let (url, root) = (&cluster.url, directory.path());
    let (hub, [crm, phones], database) = (hub(url, root), systems(root), Postgres::new(url).unwrap());
    let phone = |user: usize| phones.book(&user.to_string());
    let settle = || {
        let unsettled = "SELECT 1 FROM hubsync.users WHERE leased_until > now() OR due < now() + '10 min'";
        until("every user had settled", || rows(&database, unsettled).is_empty());
    };
    let mut expected = Vec::from_iter((0..CONTACTS).map(person));
    expected.iter().enumerate().for_each(|(n, it)| _ = crm.book("").put(&n.to_string(), None, Some(it)));
    // Ten users add one person at once.
    (0..10).for_each(|user| phone(user).add(&person(CONTACTS)));
    for user in (0..USERS).map(|user| user.to_string()) {
        hub.add_user(User::new(&*user).account("crm", &*user).account("phone", &*user)).unwrap();
    }
    let mut workers = Vec::from_iter((0..4).map(|_| Process::start(url, root)));
    let mut kill_each = || {
        let _backlog = Backlog::start(&hub, |id| User::new(id));
        for worker in &mut workers {
            worker.sync_some();
            *worker = Process::start(url, root);
        }
    };
    kill_each();
    settle();

    // Only the user who edits is marked, so the others depend on the fan-out, also when its worker dies.
    let mut edit = |user: usize, contact: usize, field: &str| {
        phone(user).change(&format!("uid-{contact}"), Some((field, "edited")));
        expected[contact] = expected[contact].clone().with(field, "edited");
        hub.mark(SyncNow::account("phone", user.to_string())).unwrap();
    };
    for contact in (0..USERS).step_by(2) {
        edit(contact, contact, "note");
        edit(contact + 1, contact, "title");
    }
    kill_each();
    settle();

    let latest = rows(&database, "SELECT max(started)::text FROM hubsync.history").remove(0);
    edit(11, 1010, "note");
    settle();
    let ran = format!("SELECT DISTINCT user_id FROM hubsync.history WHERE started > '{latest}' ORDER BY 1");
    assert_eq!(rows(&database, &ran), ["10", "11", "12"]);

    assert!(held(&crm.book("")) == sorted(expected.iter().cloned().chain([person(CONTACTS)])));
    let mut theirs = vec![Vec::new(); USERS];
    (0..CONTACTS).for_each(|n| users_of(n).for_each(|user| theirs[user].push(expected[n].clone())));
    for (user, records) in theirs.into_iter().enumerate() {
        assert_eq!(held(&phone(user)), sorted(records.into_iter().chain([person(CONTACTS)])), "user {user}");
    }
}
