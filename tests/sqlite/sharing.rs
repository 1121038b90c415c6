//! Threads and processes on one file.

use std::io::Read;
use std::path::Path;
use std::sync::Barrier;
use std::thread;

use hubsync::sqlite::SqliteStore;
use hubsync::store::{Expected, UserDirectory};
use hubsync::{Error, Hub, User};
use tempfile::tempdir;

use crate::child;
use crate::world::{World, people, person, user};

const WORKERS: u32 = 4;
const USERS: [&str; 3] = ["ada", "bob", "eve"];
const ROUNDS: usize = 5;

fn prepare(directory: &Path) -> World {
    let world = World::at(directory);
    for id in USERS {
        (0..20).for_each(|n| drop(world.crm.folder(id).add(&person(n))));
    }
    world
}

/// Every worker wants every user. Two sessions at once for one user would double the phone's rows.
fn work(hub: &Hub) {
    USERS.iter().for_each(|id| hub.put_user(user(id)).unwrap());
    for id in USERS.repeat(ROUNDS) {
        while let Err(error) = hub.sync(id) {
            assert!(matches!(error, Error::Busy { .. }), "{error}");
            thread::sleep(std::time::Duration::from_millis(2));
        }
    }
}

fn check(world: &World) {
    let hub = world.hub();
    for id in USERS {
        let history = hub.history(id, usize::MAX).unwrap();
        assert_eq!(history.len(), WORKERS as usize * ROUNDS);
        assert_eq!(history.iter().map(|session| session.written).sum::<u64>(), 40);
        world.assert_converges(&hub, id, &people(20));
    }
}

#[test]
fn threads_share_a_store_or_its_file() {
    let directory = tempdir().unwrap();
    let world = prepare(directory.path());
    let shared = world.hub();
    thread::scope(|scope| {
        for worker in 0..WORKERS {
            let hub = if worker < 2 { shared.clone() } else { world.hub() };
            scope.spawn(move || work(&hub));
        }
    });
    check(&world);
}

#[test]
fn processes_make_and_share_a_file() {
    if let Some((directory, _)) = child::job() {
        let world = World::at(&directory);
        // All start together, when the parent closes their input.
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
        return work(&world.hub());
    }
    let directory = tempdir().unwrap();
    let world = prepare(directory.path());
    let mut children: Vec<_> =
        (0..WORKERS).map(|n| child::command(&[], directory.path(), n).spawn().unwrap()).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.into_iter().for_each(|child| drop(child::passed(child)));
    check(&world);
}

#[test]
fn stores_that_open_a_new_file_at_once_all_get_it() {
    let (directory, start) = (tempdir().unwrap(), &Barrier::new(WORKERS as usize));
    for round in 0..40 {
        let path = &directory.path().join(format!("{round}.db"));
        thread::scope(|scope| {
            for worker in 0..WORKERS {
                scope.spawn(move || {
                    start.wait();
                    SqliteStore::open(path)
                        .unwrap()
                        .put_user(&User::new(worker.to_string()), Expected::Anything)
                        .unwrap();
                });
            }
        });
        assert_eq!(SqliteStore::open(path).unwrap().users(None, 10).unwrap().len(), WORKERS as usize);
    }
}
