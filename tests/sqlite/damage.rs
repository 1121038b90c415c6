//! State that is lost, damaged, too new, or not ours.

use std::fs;
use std::path::Path;

use hubsync::sqlite::SqliteStore;
use hubsync::store::StoreErrorKind::{self, Corrupt, Refused, TooNew};
use hubsync::store::{Expected, UserDirectory};
use hubsync::{Error, User};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tempfile::{TempDir, tempdir};

use crate::world::packed;
use crate::world::{World, execute, people, query, uid, user};

/// Twenty people in step, and the store closed.
fn synced() -> (TempDir, World) {
    let directory = tempdir().unwrap();
    let world = World::with_people(directory.path(), 20);
    assert!(world.hub().sync("ada").unwrap().is_in_step());
    (directory, world)
}

#[track_caller]
fn assert_refused_and_untouched(path: &Path, kind: StoreErrorKind, words: &str) {
    let before = fs::read(path).unwrap();
    let error = SqliteStore::open(path).unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), kind, "{message}");
    assert!(message.starts_with(path.to_str().unwrap()) && message.contains(words), "{message}");
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

/// Overwrites the first page of a table.
fn scribble_on(path: &Path, table: &str) {
    let page = query(path, &format!("SELECT rootpage FROM sqlite_master WHERE name = '{table}'"));
    let (mut bytes, page) = (fs::read(path).unwrap(), page[0].parse::<usize>().unwrap());
    bytes[(page - 1) * 4096..page * 4096].fill(0xa5);
    fs::write(path, bytes).unwrap();
}

#[track_caller]
fn assert_sync_fails(hub: &hubsync::Hub, kind: StoreErrorKind) {
    match hub.sync("ada") {
        Err(Error::Store(error)) => assert_eq!(error.kind(), kind, "{error}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn when_the_state_is_lost_the_rows_are_joined_again_with_no_creates() {
    for lose in [|path: &Path| fs::remove_file(path), |path: &Path| fs::write(path, "")] {
        let (_directory, world) = synced();
        lose(&world.state).unwrap();
        let hub = world.hub();
        let report = hub.sync("ada").unwrap();
        let counts: Vec<_> = report.contexts.iter().map(|it| (it.joined, it.written.total())).collect();
        assert_eq!(counts, [(0, 0), (20, 0), (20, 0)]);
        world.assert_converges(&hub, "ada", &people(20));
    }
}

#[test]
fn a_corrupt_file_is_a_clear_stop() {
    let (_directory, world) = synced();
    let whole = fs::read(&world.state).unwrap();
    let no_header = [&[0; 100], &whole[100..]].concat();
    for bytes in [&whole[..whole.len() / 2], &whole[..50], &no_header, b"BEGIN:VCARD\r\nEND:VCARD\r\n"] {
        fs::write(&world.state, bytes).unwrap();
        assert_refused_and_untouched(&world.state, Corrupt, "restore a backup");
    }
    for table in ["hubsync_data_entries", "hubsync_data_keys", "hubsync_data_journal_by_record"] {
        fs::write(&world.state, &whole).unwrap();
        scribble_on(&world.state, table);
        assert_refused_and_untouched(&world.state, Corrupt, "restore a backup");
    }
}

#[test]
fn a_missing_table_is_not_taken_for_an_empty_one() {
    for (sql, words) in [
        ("DROP TABLE hubsync_data_rows", "hubsync_data_rows is missing"),
        ("DROP TABLE hubsync_data_format", "hubsync_data_format is missing"),
        ("DELETE FROM hubsync_data_format", "no format version"),
    ] {
        let (_directory, world) = synced();
        execute(&world.state, sql);
        assert_refused_and_untouched(&world.state, Corrupt, words);
    }
}

#[test]
fn damage_found_during_a_session_stops_it_and_all_further_writes() {
    let (_directory, world) = synced();
    scribble_on(&world.state, "hubsync_data_entries");
    let before = fs::read(&world.state).unwrap();
    let store = SqliteStore::options().check_up_to(0).open(&world.state).unwrap();
    let hub = world.hub_on(store.clone());
    world.crm.folder("ada").remove(&uid(3));
    assert_sync_fails(&hub, Corrupt);
    assert_eq!(store.put_user(&User::new("bob"), Expected::Anything).unwrap_err().kind(), Corrupt);
    assert_eq!(store.check().unwrap_err().kind(), Corrupt);
    drop((hub, store));
    assert_eq!(world.phone.folder("ada").records(), people(20));
    assert!(fs::read(&world.state).unwrap() == before, "the file was changed");
}

#[test]
fn an_unreadable_entry_stops_its_user_and_no_other() {
    let hex = String::from_iter(packed(r#"{"format":999}"#).iter().map(|byte| format!("{byte:02x}")));
    let from_the_future = format!("UPDATE hubsync_data_entries SET document = x'{hex}'");
    for (sql, kind) in [
        ("UPDATE hubsync_data_entries SET document = substr(document, 1, 80)", Corrupt),
        ("UPDATE hubsync_data_entries SET document = x'ff'", Corrupt),
        ("DELETE FROM hubsync_data_entries", Corrupt),
        (&from_the_future, TooNew),
    ] {
        let (_directory, world) = synced();
        execute(&world.state, sql);
        let hub = world.hub();
        assert_sync_fails(&hub, kind);
        assert_eq!(world.phone.folder("ada").records(), people(20));
        hub.add_user(user("bob")).unwrap();
        world.crm.folder("bob").add(&people(1)[0]);
        world.assert_converges(&hub, "bob", &people(1));
    }
}

#[test]
fn a_file_from_a_later_release_is_left_alone_even_with_a_log_to_replay() {
    let (directory, world) = synced();
    let crashed = Connection::open(&world.state).unwrap();
    crashed.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    crashed.execute_batch("UPDATE hubsync_data_format SET version = 999").unwrap();
    drop(crashed);
    let log = || fs::read(directory.path().join("state.db-wal")).unwrap();
    let before = log();
    assert_refused_and_untouched(&world.state, TooNew, "a later release, in format 999");
    assert!(!before.is_empty() && log() == before);
}

#[test]
fn a_store_stops_writing_once_a_later_release_has_migrated_its_file() {
    let (_directory, world) = synced();
    let hub = world.hub();
    execute(&world.state, "UPDATE hubsync_data_format SET version = 999");
    assert_sync_fails(&hub, TooNew);
}

#[test]
fn another_programs_database_is_left_alone() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("app.db");
    execute(&path, "CREATE TABLE orders (id)");
    assert_refused_and_untouched(&path, Refused, "give a table prefix");
}
