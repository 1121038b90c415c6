//! Four worker processes on one server, while everything goes wrong.

use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::Duration;

use hubsync::sql::Postgres;
use hubsync::{Hub, Record, User};

use crate::cluster::Cluster;
use crate::files::Files;
use crate::process::{Backlog, LEASE, Process, builder, signal, work_if_child};
use crate::schema::{person, rows, until};

const USERS: usize = 1000;

fn hub(url: &str, root: &Path) -> Hub {
    let [crm, phone] = Files::pair(root, Duration::from_millis(5));
    builder(url).connector("crm", crm).connector("phone", phone).build().unwrap()
}

fn name(user: usize) -> String {
    format!("user-{user:04}")
}

#[test]
#[ignore = "needs PostgreSQL, and starts a cluster of its own"]
fn every_user_converges_through_kills_a_freeze_and_a_restart() {
    if work_if_child(hub) {
        return;
    }
    let (directory, mut cluster) = (tempfile::tempdir().unwrap(), Cluster::start());
    let (url, root) = (cluster.url.clone(), directory.path());
    // They start on an empty database, and race to make the schema.
    let mut workers = Vec::from_iter((0..4).map(|_| Process::start(&url, root)));
    let (hub, [crm, phone]) = (hub(&url, root), Files::pair(root, Duration::ZERO));
    let database = Postgres::new(&url).unwrap();
    let count =
        |from: &str| rows(&database, &format!("SELECT count(*) FROM {from}"))[0].parse::<usize>().unwrap();

    // Both systems have person 0, and each has one that the other lacks.
    let arrive = |users: std::ops::Range<usize>| {
        for user in users.map(name) {
            [0, 1].iter().for_each(|n| crm.book(&user).add(&person(*n)));
            [0, 2].iter().for_each(|n| phone.book(&user).add(&person(*n)));
        }
    };
    let sign_up = |user: usize| {
        hub.add_user(User::new(name(user)).account("crm", name(user)).account("phone", name(user))).unwrap();
    };
    arrive(0..USERS);
    (0..USERS / 2).for_each(sign_up);
    let backlog = Backlog::start(&hub, |id| User::new(id).account("crm", id).account("phone", id));

    // Once it holds no user, a worker's freeze would show nothing, so it is tried again.
    let frozen = workers.remove(0);
    while frozen.count("fenced") == 0 {
        let freezes = frozen.count("freezing");
        assert!(freezes < 3, "no session was fenced");
        frozen.sync_some();
        writeln!(frozen.child.stdin.as_ref().unwrap()).unwrap();
        until("the worker froze", || frozen.count("freezing") > freezes);
        thread::sleep(LEASE + Duration::from_secs(1));
        // One whose session had made its last commit is not due, so nobody takes that lease over.
        until("its users were taken over", || {
            count("hubsync.users WHERE leased_until < now() AND due <= now()") == 0
        });
        signal("CONT", frozen.child.id());
        (USERS / 2 + freezes * 50..).take(50).for_each(sign_up);
        frozen.sync_some();
    }
    (USERS / 2 + frozen.count("freezing") * 50..USERS).for_each(sign_up);

    // Users edit and delete, whether or not their first session has come, or is under way.
    let edit = |user: usize| {
        crm.book(&name(user)).change("uid-0", Some(("title", &name(user))));
        phone.book(&name(user)).change("uid-0", Some(("note", "from the phone")));
        phone.book(&name(user)).add(&person(3));
        if user < 100 {
            crm.book(&name(user)).change("uid-1", None);
        }
        hub.mark_user(name(user)).unwrap();
    };
    let mut edited = (0..USERS).step_by(2).rev();
    let mut interrupted = 0;
    for round in 0..9 {
        edited.by_ref().take(50).for_each(edit);
        workers[round % 3].sync_some();
        workers[round % 3] = Process::start(&url, root);
        if round == 4 {
            workers[round % 3].sync_some();
            cluster.restart("");
            frozen.sync_some();
            interrupted = workers.iter().chain([&frozen]).map(|worker| worker.count("unavailable")).sum();
        }
    }
    drop(backlog);
    let unsettled = "hubsync.users WHERE leased_until > now() OR due < now() + '10 min'";
    edited.for_each(edit);
    until("every user had settled", || count(unsettled) == 0);
    assert!(interrupted > 0, "the restart interrupted no session");

    for user in 0..USERS {
        let mut expected = vec![person(0), person(1), person(2)];
        if user % 2 == 0 {
            expected[0] = person(0).with("title", name(user)).with("note", "from the phone");
            expected.push(person(3));
            expected.retain(|record| user >= 100 || *record != person(1));
        }
        let in_hub = hub.records(name(user), "contacts").map(|record| record.unwrap().1).collect();
        let held =
            |system: &Files| system.book(&name(user)).rows().into_iter().map(|row| row.fields).collect();
        for records in [in_hub, held(&crm), held(&phone)] {
            let records: Vec<Record> = records;
            let is_same = records.len() == expected.len() && expected.iter().all(|it| records.contains(it));
            assert!(is_same, "{}: {records:?}", name(user));
        }
    }
    // A create that a killed worker never made is remembered, in case it should land after all.
    assert_eq!(count("hubsync.links WHERE status NOT IN ('in step', 'create given up')"), 0);
    assert_eq!(count("hubsync.marks"), 0);
    let overlaps =
        "(SELECT started < lag(ended) OVER (PARTITION BY user_id ORDER BY started) AS overlaps_last
        FROM hubsync.history) h WHERE overlaps_last";
    assert_eq!(count(overlaps), 0);
    println!(
        "{} sessions, {} fenced, {interrupted} cut off by the restart",
        count("hubsync.history"),
        frozen.count("fenced")
    );
    for mut worker in workers.into_iter().chain([frozen]) {
        assert!(worker.child.wait().unwrap().success(), "a worker did not stop cleanly");
    }
}
