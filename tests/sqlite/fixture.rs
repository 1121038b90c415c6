//! Databases written by past releases, which every later one must open and sync on.
//!
//! Each folder in `tests/fixtures` has a store, and the systems as they were at that moment. To write one:
//!
//! ```sh
//! HUBSYNC_WRITE_FIXTURE=format-1 cargo test --features sqlite,testkit --test sqlite fixture::this_release
//! ```

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hubsync::config::Mapping;
use hubsync::host::SeededIds;
use hubsync::store::{Entry, Event, JournalEntry, JournalQuery, Lease, Ledger};
use hubsync::{
    Account, Binding, Context, Filter, Hub, JoinDecision, Level, Outcome, Record, SessionId, StateStore,
    User, Value, Write,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tempfile::tempdir;

use crate::world::{World, person, query, uid, user};

const NOTE: &str = "A note that is too long for the phone";

// What each person is there for. The others are plain.
const RICH: u32 = 0;
const CONTESTED: u32 = 1;
const PAUSED: u32 = 2;
const LOST_UPDATE: u32 = 3;
const DELETED: u32 = 4;
const HELD_DELETES: std::ops::Range<u32> = 5..14;
const REJECTED: u32 = 20;
const UNANSWERED_CREATE: u32 = 21;
const KEPT_OUT: u32 = 22;

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn copy(from: &Path, to: &Path) {
    for name in ["state.db", "systems.db"] {
        fs::write(to.join(name), fs::read(from.join(name)).unwrap()).unwrap();
    }
}

fn colleague(n: u32) -> Record {
    person(n).with("organization", "Engines")
}

fn every_kind_of_value() -> Record {
    let form = json!({
        "note": NOTE, "nickname": "Zoë \"渡辺\"\n\u{0}", "age": i64::MIN, "member": true,
        "balance": { "$decimal": "-1234567890123456789.10" }, "birthday": { "$date": "1815-12-10" },
        "photo": { "$bytes": "AP8=" }, "categories": ["a", "b"], "odd": { "$structure": { "$date": "no" } },
        "addresses": [{ "street": "12 St James's Square", "city": "London", "label": "home" }],
        "met": [
            { "$time": "1833-06-05T20:00:00" }, { "$time": "2030-01-31T09:00:00.5Z" },
            { "$time": "2030-01-31T09:00:00+05:30" }, { "$time": "2030-01-31T09:00:00[Europe/Berlin]" },
        ],
    });
    serde_json::from_value(form).unwrap()
}

/// The phone cuts notes. With `faulty`, it and the mail system also fail some writes.
fn world_at(directory: &Path, faulty: bool) -> World {
    let mut world = World::at(directory);
    let is = |fields: &Record, n| fields.text("uid") == Some(&uid(n));
    world.phone = world.phone.with_quirk(move |write| {
        let fields = match write {
            Write::Create(create) => &mut create.fields,
            Write::Update(update) => &mut update.fields,
            Write::Delete(_) => return None,
        };
        if let Some(start) = fields.text("note").and_then(|note| note.get(..10)).map(Value::from) {
            fields.insert("note", start);
        }
        match faulty {
            true if is(fields, REJECTED) => Some(Outcome::Rejected("the memory is full".into())),
            true if is(fields, UNANSWERED_CREATE) => Some(Outcome::Unknown),
            _ => None,
        }
    });
    world.mail = world.mail.with_quirk(move |write| match write {
        Write::Update(update) if faulty && is(&update.fields, LOST_UPDATE) => {
            update.expected = Some("a version that makes it fail".into());
            Some(Outcome::Unknown)
        }
        _ => None,
    });
    world
}

fn hub(world: &World, seed: u64) -> Hub {
    let phone = Binding::new("phone", "contacts")
        .mapping(Mapping::new().rename("full_name", "name"))
        .filter(Filter::equals("organization", "Engines"));
    world.builder(world.store()).ids(SeededIds::new(seed)).binding(phone).build().unwrap()
}

fn write_fixture(directory: &Path) {
    let world = world_at(directory, true);
    let ([crm, phone, mail], hub) = (world.systems().map(|system| system.folder("ada")), hub(&world, 1));
    let sync = || {
        world.clock.advance(Duration::from_mins(1));
        hub.sync("ada").unwrap();
    };
    let work = Context::new("contacts").collection("work").target("/books/1").level(Level::InboundOnly);
    let work =
        work.filter(Filter::equals("title", "Engineer")).mapping(Mapping::new().rename("note", "memo"));
    let mut bob = User::new("bob").with_account(Account::new("crm", "bob").context(work));
    bob.enabled = false;
    hub.add_user(bob).unwrap();
    hub.add_user(user("ada")).unwrap();

    let rows: Vec<_> = (0..HELD_DELETES.end).map(|n| crm.add(&colleague(n))).collect();
    crm.edit(
        &uid(RICH),
        Record::new().diff(&every_kind_of_value().with("manager", Value::reference(&rows[1]))),
    );
    phone.add(&Record::from([
        ("uid", uid(KEPT_OUT).as_str()),
        ("name", "A friend"),
        ("organization", "Club"),
    ]));
    sync();

    crm.edit(&uid(CONTESTED), [("title", "Countess")]);
    phone.edit(&uid(CONTESTED), [("title", "Lady")]);
    crm.edit(&uid(PAUSED), [("organization", "Looms")]);
    crm.remove(&uid(DELETED));
    sync();

    crm.add(&colleague(CONTESTED).with("full_name", "Another with that UID"));
    crm.add(&colleague(REJECTED));
    crm.add(&colleague(UNANSWERED_CREATE));
    crm.edit(&uid(LOST_UPDATE), [("title", "Professor")]);
    HELD_DELETES.for_each(|n| mail.remove(&uid(n)));
    sync();

    let crashed = Lease::new("ada", SessionId::from_bytes([7; 16]), Duration::from_mins(5));
    world.store().claim(&crashed).unwrap();
}

/// Fails if reading and writing a table's documents would drop or change anything.
fn assert_read_whole<T: Serialize + DeserializeOwned>(world: &World, table: &str) {
    for text in query(&world.state, &format!("SELECT document FROM hubsync_data_{table}")) {
        let read: T = serde_json::from_str(&text).unwrap();
        assert_eq!(serde_json::to_value(read).unwrap(), serde_json::from_str::<Json>(&text).unwrap());
    }
}

fn sync_on(fixture: &Path) {
    let directory = tempdir().unwrap();
    copy(fixture, directory.path());
    let world = world_at(directory.path(), false);
    world.clock.advance(Duration::from_hours(1));
    let ([crm, phone, mail], hub) = (world.systems().map(|system| system.folder("ada")), hub(&world, 2));

    assert_read_whole::<Entry>(&world, "entries");
    assert_read_whole::<Ledger>(&world, "ledgers");
    assert_read_whole::<User>(&world, "users");
    assert_read_whole::<JournalEntry>(&world, "journal");
    let states =
        "SELECT connector, status, count(*) FROM hubsync_links WHERE status <> 'in step' GROUP BY 1, 2";
    assert_eq!(
        query(&world.state, states),
        [
            "crm|join held|1",
            "mail|delete held|9",
            "mail|failing|1",
            "phone|failing|1",
            "phone|in doubt|1",
            "phone|kept out|1",
            "phone|paused|1"
        ]
    );
    assert_eq!(hub.history("ada", 10).unwrap().len(), 3);
    let journal = hub.journal("ada", &JournalQuery::first(1000)).unwrap();
    let lost =
        Event::Lost { field: "title".into(), value: Some("Lady".into()), kept: Some("Countess".into()) };
    assert!(journal.iter().any(|(_, entry)| entry.event == lost));

    // The rejected create and the lost update are still owed. The unanswered create had landed.
    let report = hub.sync("ada").unwrap();
    let counts: Vec<_> = report.contexts.iter().map(|it| (it.taken.total(), it.written.total())).collect();
    assert_eq!(counts, [(0, 0), (0, 1), (0, 1)], "{report}");
    let batch = report.held_deletes().next().unwrap().batch;
    assert_eq!(hub.reject_deletes("ada", batch).unwrap(), HELD_DELETES.len() as u64);
    hub.settle_join("ada", report.held_joins().next().unwrap().id, JoinDecision::Ignore).unwrap();
    phone.edit(&uid(RICH), [("name", "Ada Lovelace")]);
    hub.sync("ada").unwrap();
    let report = hub.sync("ada").unwrap();
    assert!(report.is_quiet() && report.is_in_step(), "{report}");

    let uids = |records: Vec<Record>| {
        records.iter().map(|it| it.text("uid").unwrap().to_owned()).collect::<Vec<_>>()
    };
    let expected = |more: &[u32]| {
        let all = (0..HELD_DELETES.end).filter(|n| *n != DELETED).chain([REJECTED, UNANSWERED_CREATE]);
        let mut uids: Vec<_> = all.chain(more.iter().copied()).map(uid).collect();
        uids.sort();
        uids
    };
    assert_eq!(uids(crm.records()), expected(&[CONTESTED]));
    assert_eq!(uids(phone.records()), expected(&[KEPT_OUT]));
    assert_eq!(uids(mail.records()), expected(&[]));
    let mut rich = colleague(RICH).with("full_name", "Ada Lovelace");
    rich.insert("manager", Value::reference(mail.find(&uid(CONTESTED)).unwrap().id));
    rich.apply(&Record::new().diff(&every_kind_of_value()));
    assert_eq!(mail.find(&uid(RICH)).unwrap().fields, rich);
}

#[test]
fn every_past_database_opens_and_syncs_on() {
    let folders: Vec<_> = fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(folders.contains(&fixtures().join("format-1")));
    let ours = |folder: &&PathBuf| folder.file_name().unwrap().to_str().unwrap().starts_with("format-");
    folders.iter().filter(ours).for_each(|folder| sync_on(folder));
}

#[test]
fn this_release_writes_a_database_that_syncs_on() {
    let directory = tempdir().unwrap();
    write_fixture(directory.path());
    sync_on(directory.path());
    if let Some(name) = std::env::var_os("HUBSYNC_WRITE_FIXTURE") {
        fs::create_dir_all(fixtures().join(&name)).unwrap();
        copy(directory.path(), &fixtures().join(name));
    }
}
