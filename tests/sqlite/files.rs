//! Where the state is kept, who can read it, and copies of it.

use std::fs;
use std::time::Duration;

use hubsync::sqlite::SqliteStore;
use hubsync::store::{Expected, StoreErrorKind, UserDirectory};
use hubsync::{Account, Context, Filter, User};
use rusqlite::Connection;
use tempfile::tempdir;

use crate::world::{World, execute, people, person, query, uid};

#[cfg(unix)]
#[test]
fn the_file_its_log_and_its_backups_are_their_owners_alone() {
    use std::os::unix::fs::PermissionsExt;

    let directory = tempdir().unwrap();
    let path = |name| directory.path().join(name);
    fs::write(path("touched.db"), "").unwrap();
    fs::set_permissions(path("touched.db"), fs::Permissions::from_mode(0o644)).unwrap();
    let stores = ["new.db", "touched.db"].map(|name| SqliteStore::open(path(name)).unwrap());
    stores[0].back_up(path("backup.db")).unwrap();
    for name in ["new.db", "new.db-wal", "new.db-shm", "touched.db", "touched.db-wal", "backup.db"] {
        assert_eq!(fs::metadata(path(name)).unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_state_that_was_restored_readable_by_everyone_is_hidden_again() {
    use std::os::unix::fs::PermissionsExt;

    for (restored, expected) in [(0o644, 0o600), (0o640, 0o640)] {
        let directory = tempdir().unwrap();
        let path = |name| directory.path().join(name);
        drop(SqliteStore::open(path("state.db")).unwrap());
        fs::set_permissions(path("state.db"), fs::Permissions::from_mode(restored)).unwrap();
        let _store = SqliteStore::open(path("state.db")).unwrap();
        for name in ["state.db", "state.db-wal", "state.db-shm"] {
            assert_eq!(fs::metadata(path(name)).unwrap().permissions().mode() & 0o777, expected, "{name}");
        }
    }
}

#[test]
fn a_path_that_cannot_be_a_file_is_named_in_the_error() {
    let directory = tempdir().unwrap();
    for path in [directory.path().join("missing/state.db"), directory.path().into(), "".into()] {
        let error = SqliteStore::open(&path).unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Unavailable, "{error}");
        assert!(error.to_string().starts_with(path.to_str().unwrap()), "{error}");
    }
}

#[test]
fn inside_an_applications_database_it_touches_only_names_with_its_prefix() {
    let directory = tempdir().unwrap();
    let (world, path) = (World::with_people(directory.path(), 3), directory.path().join("app.db"));
    execute(
        &path,
        "PRAGMA user_version = 42; CREATE TABLE users (name); INSERT INTO users VALUES ('theirs')",
    );
    let permissions = fs::metadata(&path).unwrap().permissions();
    let open = |prefix| SqliteStore::options().table_prefix(prefix).open(&path).unwrap();
    world.assert_converges(&world.hub_on(open("sync_")), "ada", &people(3));

    assert_eq!(query(&path, "SELECT name FROM sqlite_master WHERE tbl_name NOT GLOB 'sync_*'"), ["users"]);
    let settings = "SELECT * FROM pragma_user_version, pragma_application_id, pragma_journal_mode, users";
    assert_eq!(query(&path, settings), ["42|0|delete|theirs"]);
    assert_eq!(fs::metadata(&path).unwrap().permissions(), permissions);
    assert_eq!(open("sync_").users(None, 10).unwrap().len(), 1);
    assert_eq!(open("other_").users(None, 10).unwrap().len(), 0);
}

#[test]
fn a_prefix_that_clashes_with_the_applications_names_changes_nothing() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("app.db");
    execute(&path, "CREATE TABLE app_users (name)");
    let error = SqliteStore::options().table_prefix("app_").open(&path).unwrap_err();
    assert!(error.to_string().contains("app_users already exists"), "{error}");
    assert_eq!(query(&path, "SELECT name FROM sqlite_master"), ["app_users"]);
}

#[test]
fn a_prefix_is_a_plain_name() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("app.db");
    for prefix in ["", "1a", "a b", "a; DROP TABLE users; --", "main.", "é", "SQLite_", &"a".repeat(33)] {
        let error = SqliteStore::options().table_prefix(prefix).open(&path).unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Refused, "{prefix}");
    }
    assert!(!path.exists());
}

#[test]
fn a_user_who_could_not_be_read_back_is_refused() {
    let store = SqliteStore::options().in_memory().unwrap();
    let deep = (0..100).fold(Filter::equals("title", "x"), |filter, _| Filter::any([filter]));
    let user = User::new("ada")
        .with_account(Account::new("crm", "ada").context(Context::new("contacts").filter(deep)));
    assert_eq!(store.put_user(&user, Expected::Anything).unwrap_err().kind(), StoreErrorKind::Refused);
    assert!(store.users(None, 1).unwrap().is_empty());
}

#[test]
fn an_older_backup_catches_up_without_doubling() {
    let directory = tempdir().unwrap();
    let (world, backup) = (World::with_people(directory.path(), 10), directory.path().join("backup.db"));
    let store = world.store();
    let hub = world.hub_on(store.clone());
    hub.sync("ada").unwrap();
    store.back_up(&backup).unwrap();
    let snapshot = store.snapshot().unwrap();
    world.phone.folder("ada").add(&person(10));
    hub.sync("ada").unwrap();

    for restored in [snapshot, SqliteStore::open(&backup).unwrap()] {
        let hub = world.hub_on(restored);
        assert_eq!(hub.records("ada", "contacts").count(), 10);
        world.assert_converges(&hub, "ada", &people(11));
    }
    assert_eq!(hub.history("ada", 10).unwrap().len(), 2);
}

#[test]
fn a_backup_never_overwrites_a_file() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("letter.txt");
    fs::write(&path, "Dear Charles").unwrap();
    SqliteStore::options().in_memory().unwrap().back_up(&path).unwrap_err();
    assert_eq!(fs::read_to_string(&path).unwrap(), "Dear Charles");
}

#[test]
fn a_removed_user_cannot_be_read_from_the_file_or_its_log() {
    let directory = tempdir().unwrap();
    let world = World::with_people(directory.path(), 50);
    let hub = world.hub();
    hub.sync("ada").unwrap();
    let names = || {
        let bytes = ["state.db", "state.db-wal"].map(|name| fs::read(directory.path().join(name)).unwrap());
        String::from_utf8_lossy(&bytes.concat()).matches("Person ").count()
    };
    assert!(names() >= 50);
    hub.remove_user("ada").unwrap();
    assert_eq!(names(), 0);
}

#[test]
fn a_long_transaction_elsewhere_delays_writes_and_not_reads() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("state.db");
    let open = || SqliteStore::options().lock_timeout(Duration::from_millis(20)).open(&path).unwrap();
    open().put_user(&User::new("ada"), Expected::Anything).unwrap();
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE; DELETE FROM hubsync_data_users").unwrap();
    let store = open();
    assert_eq!(store.users(None, 10).unwrap().len(), 1);
    assert_eq!(
        store.put_user(&User::new("bob"), Expected::Anything).unwrap_err().kind(),
        StoreErrorKind::Unavailable
    );
    drop(other);
    store.put_user(&User::new("bob"), Expected::Anything).unwrap();
}

#[test]
fn an_edit_writes_only_the_index_rows_that_differ() {
    let directory = tempdir().unwrap();
    let world = World::with_people(directory.path(), 20);
    let hub = world.hub();
    world.assert_converges(&hub, "ada", &people(20));
    execute(&world.state, "CREATE TABLE touched (name, entry)");
    for (table, entry) in [("entries", "id"), ("links", "entry"), ("rows", "entry"), ("keys", "entry")] {
        for (event, row) in [("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")] {
            let record = format!("INSERT INTO touched VALUES ('{event} {table}', {row}.{entry})");
            let trigger =
                format!("{event}_{table} AFTER {event} ON hubsync_data_{table} BEGIN {record}; END");
            execute(&world.state, &format!("CREATE TRIGGER {trigger}"));
        }
    }
    world.crm.folder("ada").edit(&uid(3), [("note", "not a key")]);
    hub.sync("ada").unwrap();
    let touched = query(&world.state, "SELECT name, count(DISTINCT entry) FROM touched GROUP BY name");
    assert_eq!(
        touched,
        ["DELETE keys|1", "INSERT keys|1", "UPDATE entries|1", "UPDATE links|1", "UPDATE rows|1"]
    );
    // Of its keys, only the hash of its whole content has changed.
    assert_eq!(query(&world.state, "SELECT count(*) FROM touched WHERE name GLOB '* keys'"), ["2"]);
}

#[test]
fn keys_that_a_large_commit_staged_are_found_and_later_filed() {
    let directory = tempdir().unwrap();
    let world = World::with_people(directory.path(), 700);
    let hub = world.builder(world.store()).settings(hubsync::config::Settings::default()).build().unwrap();
    hub.put_user(crate::world::user("ada")).unwrap();
    let (state, staged) = (world.state.clone(), std::sync::Arc::new(std::sync::Mutex::new(Vec::new())));
    people(700).iter().for_each(|person| _ = world.phone.folder("ada").add(person));
    let (seen, count) = (staged.clone(), "SELECT count(*) FROM hubsync_data_staged_keys");
    let options =
        hubsync::SyncOptions::new().on_progress(move |_| seen.lock().unwrap().extend(query(&state, count)));
    let report = hub.sync_with("ada", &options).unwrap();
    assert!(staged.lock().unwrap().iter().any(|count| count != "0"), "nothing was staged");
    assert_eq!((report.contexts[1].joined, query(&world.state, count)), (700, vec!["0".into()]));
    world.assert_converges(&hub, "ada", &people(700));
}
