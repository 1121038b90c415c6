//! What an administrator sees.

use std::time::Duration;

use hubsync::store::{Dispatcher, Expected, Lease, UserDirectory};
use hubsync::{Outcome, User};
use rusqlite::Connection;
use tempfile::tempdir;

use crate::world::{World, query};

#[test]
fn the_views_show_users_contexts_links_and_history() {
    let directory = tempdir().unwrap();
    let mut world = World::with_people(directory.path(), 1);
    world.mail = world.mail.with_quirk(|_| Some(Outcome::Rejected("the book is full".into())));
    let (hub, store) = (world.hub(), world.store());
    let session = hub.sync("ada").unwrap().session;
    let record = hub.records("ada", "contacts").next().unwrap().unwrap().0;
    store.put_user(&User::new("bob"), Expected::Anything).unwrap();
    store.claim(&Lease::new("bob", session, Duration::from_mins(5))).unwrap();
    let (view, now) =
        (|name| query(&world.state, &format!("SELECT * FROM hubsync_{name}")), "2030-01-31T09:00:00Z");

    let columns =
        "user_id, enabled, state, session_id, started, leased_until, last_sync, last_good_sync, error";
    assert_eq!(
        query(&world.state, &format!("SELECT {columns} FROM hubsync_users ORDER BY user_id")),
        [
            format!("ada|1|ended|NULL|NULL|NULL|{now}|{now}|NULL"),
            format!("bob|1|running|{session}|{now}|2030-01-31T09:05:00Z|NULL|NULL|NULL")
        ]
    );
    assert_eq!(view("accounts WHERE connector = 'crm'"), ["ada|crm|ada"]);
    assert_eq!(view("marks WHERE user_id = 'bob'"), [format!("bob|*|1|{now}")]);
    assert_eq!(
        view("contexts WHERE connector = 'crm'"),
        [format!("ada|1|crm|ada|contacts||NULL|{now}|{now}|NULL|full|NULL|2030-01-31T09:05:00Z|NULL")]
    );
    assert_eq!(
        view("links ORDER BY context_id"),
        [
            format!("ada|1|crm|contacts||{record}|row-1|1|in step|NULL|NULL"),
            format!("ada|2|phone|contacts||{record}|row-2|NULL|in step|NULL|NULL"),
            format!("ada|3|mail|contacts||{record}|NULL|NULL|failing|the book is full|2030-01-31T09:01:00Z"),
        ]
    );
    assert_eq!(view("history"), [format!("ada|{session}|{now}|{now}|1|1|1|NULL")]);
}

#[test]
fn the_views_cannot_be_written() {
    let directory = tempdir().unwrap();
    let world = World::at(directory.path());
    world.store();
    let connection = Connection::open(&world.state).unwrap();
    for view in ["users", "accounts", "marks", "contexts", "links", "history"] {
        let error = connection.execute(&format!("DELETE FROM hubsync_{view}"), []).unwrap_err();
        assert!(error.to_string().contains("because it is a view"), "{error}");
    }
}
