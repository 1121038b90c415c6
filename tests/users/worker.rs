//! The pool of threads must keep going, keep to its limits, and stop cleanly.
#![allow(clippy::disallowed_methods, reason = "threads, and a database file")]

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use hubsync::config::{EventMode, Settings};
use hubsync::sqlite::SqliteStore;
use hubsync::store::{Ending, SessionState};
use hubsync::worker::{Running, Worker};
use hubsync::*;

use crate::office::*;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Starts a worker, and tells of each session's user and whether they are in step.
fn start(worker: Worker) -> (Running, Receiver<(String, bool)>) {
    let (tell, ended) = channel();
    let worker = worker.on_session(move |user, result| {
        _ = tell.send((user.to_string(), result.as_ref().is_ok_and(Report::is_in_step)));
    });
    (worker.start().unwrap(), ended)
}

fn next(ended: &Receiver<(String, bool)>, count: usize) -> BTreeSet<(String, bool)> {
    (0..count).map(|_| ended.recv_timeout(PATIENCE).unwrap()).collect()
}

fn in_step<S: ToString>(users: impl IntoIterator<Item = S>) -> BTreeSet<(String, bool)> {
    users.into_iter().map(|user| (user.to_string(), true)).collect()
}

#[test]
fn two_workers_on_one_file_sync_every_user_once() {
    let (office, directory) = (Office::new(), tempfile::tempdir().unwrap());
    let hub =
        || office.builder(SqliteStore::open(directory.path().join("state.db")).unwrap()).build().unwrap();
    let (hub, other, (tell, ended)) = (hub(), hub(), channel());
    for id in (0..30).map(|n| n.to_string()) {
        office.crm.add(&id, &id);
        hub.add_user(user(&id)).unwrap();
    }
    let workers = [&hub, &other].map(|hub| {
        let tell = tell.clone();
        let observer = move |user: &UserId, result: &Result<Report, Error>| {
            _ = tell.send((user.to_string(), result.is_ok()))
        };
        Worker::new(hub.clone()).on_session(observer).start().unwrap()
    });
    assert_eq!(next(&ended, 30), in_step(0..30));
    drop(workers);
    assert_eq!(ended.try_iter().count(), 0);
    assert!((0..30).map(|n| n.to_string()).all(|id| office.phone.names(&id) == [id]));
}

#[test]
fn a_woken_worker_serves_a_mark_without_its_idle_wait() {
    let office = Office::with_events(EventMode::AtOnce);
    let (running, ended) = start(Worker::new(office.hire(&["ada"]).hub()).idle_wait(DAY));
    next(&ended, 1);
    office.crm.add("ada", "Charles");
    office.mark(SyncNow::account("crm", "ada"));
    running.wake();
    assert_eq!(next(&ended, 1), in_step(["ada"]));
    assert_eq!(office.phone.names("ada"), ["Charles"]);
}

#[test]
fn a_connector_at_its_limit_holds_up_only_its_own_users() {
    let (office, gate) = (Office::new(), Arc::new(Mutex::new(())));
    let (hub, closed) = (office.hire(&["a", "b", "c", "d", "e"]).hub(), gate.lock().unwrap());
    hub.add_user(User::new("other").account("phone", "other")).unwrap();
    let (inside, pair) = (Arc::new(AtomicUsize::new(0)), Arc::new(Barrier::new(3)));
    let (count, passage, both) = (inside.clone(), gate.clone(), pair.clone());
    office.crm.before_calls(move |_, _| {
        if count.fetch_add(1, SeqCst) < 2 {
            both.wait();
        }
        drop(passage.lock());
        Ok(())
    });
    let (_running, ended) = start(Worker::new(hub.clone()).threads(4).limit("crm", 2));
    assert_eq!(next(&ended, 1), in_step(["other"]));
    pair.wait();
    let is_waiting = |user: &&str| hub.schedule(*user).unwrap().unwrap().state() == SessionState::Ended;
    let seen = (inside.load(SeqCst), ["c", "d", "e"].iter().all(is_waiting));
    drop(closed);
    assert_eq!(seen, (2, true));
    assert_eq!(next(&ended, 5), in_step(["a", "b", "c", "d", "e"]));
}

#[test]
fn one_thread_outlives_a_panicking_connector_and_a_panicking_observer() {
    let (office, (tell, ended)) = (Office::new(), channel());
    office.crm.before_calls(|_, call| if call.account() == "bad" { panic!("a bug") } else { Ok(()) });
    let worker = Worker::new(office.hire(&["bad", "ada"]).hub()).threads(1).limit("crm", 1);
    let observer = move |user: &UserId, result: &Result<Report, Error>| {
        tell.send((user.to_string(), result.as_ref().unwrap().is_in_step())).unwrap();
        panic!("another bug");
    };
    let _running = worker.idle_wait(Duration::from_millis(1)).on_session(observer).start().unwrap();
    assert_eq!(next(&ended, 2), [("ada".into(), true), ("bad".into(), false)].into());
}

#[test]
fn a_worker_goes_on_once_its_store_is_back() {
    let (office, directory, (tell, errors)) = (Office::new(), tempfile::tempdir().unwrap(), channel());
    let path = directory.path().join("state.db");
    let hub = office
        .builder(SqliteStore::options().lock_timeout(Duration::ZERO).open(&path).unwrap())
        .build()
        .unwrap();
    hub.add_user(user("ada")).unwrap();
    let blocker = rusqlite::Connection::open(&path).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    let worker = Worker::new(hub).idle_wait(Duration::from_millis(1));
    let (_running, ended) = start(worker.on_error(move |error| _ = tell.send(error.to_string())));
    assert!((0..10).all(|_| errors.recv_timeout(PATIENCE).unwrap().contains("locked")));
    drop(blocker);
    assert_eq!(next(&ended, 1), in_step(["ada"]));
}

#[test]
fn stopping_ends_a_long_session_at_its_next_page_with_nothing_in_doubt() {
    let office = Office::new().settings(Settings::new().page_size(5));
    (0..100).for_each(|n| _ = office.crm.add("ada", &format!("P{n}")));
    let (hub, slot) = (office.hire(&["ada"]).hub(), Arc::new(Mutex::new(None::<Running>)));
    let (mut filling, worker) = (slot.lock().unwrap(), slot.clone());
    office.phone.before_calls(move |method, _| {
        drop(worker.lock().unwrap().take_if(|_| method == "write"));
        Ok(())
    });
    let (running, ended) = start(Worker::new(hub.clone()).threads(1));
    *filling = Some(running);
    drop(filling);
    next(&ended, 1);
    let last = hub.history("ada", 1).unwrap().remove(0);
    assert_eq!((last.ending, last.written, last.waiting), (Ending::Yielded, 5, 0));
    assert!(
        ended.recv_timeout(PATIENCE).is_err_and(|end| end == std::sync::mpsc::RecvTimeoutError::Disconnected)
    );
    assert!(office.drain()[0].is_in_step());
    assert_eq!(office.phone.names("ada"), office.crm.names("ada"));
}

#[test]
fn a_worker_that_could_do_nothing_or_limits_a_stranger_does_not_start() {
    let worker = || Worker::new(Office::new().hub());
    for mistaken in [worker().threads(0), worker().idle_wait(Duration::ZERO), worker().limit("erp", 1)] {
        assert_eq!(mistaken.start().unwrap_err().kind(), std::io::ErrorKind::InvalidInput);
    }
}
