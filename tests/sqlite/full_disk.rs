//! Running out of room fails the session, and loses nothing.

#![cfg(unix)]

use std::fs;
use std::io::Write;

use hubsync::store::StoreErrorKind;
use hubsync::{Error, Hub};
use tempfile::tempdir;

use crate::child;
use crate::world::{World, people};

const PEOPLE: u32 = 60;

/// Runs a session, which may fail only for want of room. Returns that failure.
fn try_sync(hub: &Hub) -> Option<String> {
    match hub.sync("ada") {
        Ok(_) => None,
        Err(Error::Store(error)) if error.kind() == StoreErrorKind::Unavailable => Some(error.to_string()),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn writes_that_the_system_cuts_short_fail_the_session_and_lose_nothing() {
    if let Some((directory, hours)) = child::job() {
        let world = World::at(&directory);
        world.clock.advance(std::time::Duration::from_hours(hours.into()));
        return try_sync(&world.hub()).into_iter().for_each(|failure| println!("failed: {failure}"));
    }
    let directory = tempdir().unwrap();
    let world = World::with_people(directory.path(), PEOPLE);
    drop(world.store());
    let fails = |round: &u32| {
        // In blocks of 512 bytes. It grows, so that each session fails at a later commit.
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", 400 + 23 * round);
        let child = child::command(&["sh", "-c", &script, "sh"], directory.path(), *round).spawn().unwrap();
        let failed = child::passed(child).contains("failed: ");
        // Closing the last connection empties the log, which would otherwise be over the limit at once.
        world.store().check().unwrap();
        failed
    };
    let failures = (0..100).take_while(fails).count();
    assert!((5..100).contains(&failures), "{failures} sessions failed");
    world.clock.advance(std::time::Duration::from_hours(100));
    world.assert_converges(&world.hub(), "ada", &people(PEOPLE));
}

#[test]
#[ignore = "mounts a small tmpfs, so it needs Linux, unshare and user namespaces"]
fn a_full_disk_fails_the_session_and_the_same_store_goes_on_once_there_is_room() {
    let Some((directory, _)) = child::job() else {
        let directory = tempdir().unwrap();
        let disk = directory.path().join("disk");
        fs::create_dir(&disk).unwrap();
        let script = r#"mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@""#;
        let wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk.to_str().unwrap()];
        return print!("{}", child::passed(child::command(&wrapper, directory.path(), 0).spawn().unwrap()));
    };
    let mut world = World::with_people(&directory, PEOPLE);
    world.state = directory.join("disk/state.db");
    let hub = world.hub();
    let mut ballast = fs::File::create(directory.join("disk/ballast")).unwrap();
    while ballast.write_all(&[0; 4096]).is_ok() {}
    let mut failures = 0;
    while let Some(failure) = try_sync(&hub) {
        assert!(failure.ends_with("database or disk is full"), "{failure}");
        failures += 1;
        ballast.set_len(ballast.metadata().unwrap().len() - 100_000).unwrap();
        world.clock.advance(std::time::Duration::from_mins(10));
    }
    println!("{failures} sessions failed");
    assert!(failures >= 5);
    ballast.set_len(0).unwrap();
    world.assert_converges(&hub, "ada", &people(PEOPLE));
    world.store().check().unwrap();
}
