//! Calls across the bridge, and how they and their sessions end.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use hubsync::config::Settings;
use hubsync::memory::MemoryFolder;
use hubsync::report::Status;
use hubsync::tokio::AsyncHub;
use hubsync::{Error, ErrorKind, Hub, MemoryStore, Report};
use tokio::runtime::{Builder, Handle};

use crate::remote::World;

on_both!(
    an_async_connector_syncs_both_ways_and_then_by_its_feed,
    a_call_that_never_answers_fails_its_context_at_the_deadline,
    dropping_the_future_cancels_the_session_and_frees_the_user,
    sessions_beyond_the_limit_wait_and_other_calls_do_not,
    a_connectors_panic_reaches_the_task_and_the_hub_goes_on,
    a_session_run_on_the_runtime_thread_by_mistake_ends_without_a_panic,
);

fn hub(world: &World, timeout: Duration) -> Hub {
    let mut settings = Settings::default();
    settings.call_timeout = timeout;
    world.builder(MemoryStore::new()).settings(settings).build().unwrap()
}

fn add(world: &World, hub: &Hub, id: &str) -> [MemoryFolder; 2] {
    let (user, folders) = world.user(id);
    hub.add_user(user).unwrap();
    folders
}

fn with_users(users: &[&str]) -> (World, AsyncHub) {
    let world = World::default();
    let hub = hub(&world, Duration::from_mins(1));
    users.iter().for_each(|id| drop(add(&world, &hub, id)));
    (world, AsyncHub::new(hub, Handle::current()))
}

#[track_caller]
fn assert_retries(report: &Report, words: &str) {
    let status = &report.context("crm", "contacts").unwrap().status;
    assert!(
        matches!(status, Status::Failed { kind: ErrorKind::Retry, message, .. } if message.contains(words)),
        "{report}"
    );
}

async fn an_async_connector_syncs_both_ways_and_then_by_its_feed() {
    let (world, hub) = with_users(&["ada", "feedless"]);
    for (user, lists) in [("ada", 1), ("feedless", 2)] {
        let [crm, phone] = [&world.crm.system, &world.phone].map(|system| system.folder(user, "contacts"));
        hub.sync(user).await.unwrap();
        crm.edit(crm.find("full_name", "Mary Somerville").unwrap(), [("title", "Astronomer")]);
        assert!(hub.sync(user).await.unwrap().is_in_step());
        assert_eq!((crm.len(), phone.len(), world.crm.lists.swap(0, SeqCst)), (2, 2, lists));
        assert!(phone.find("title", "Astronomer").is_some());
        assert_eq!(world.crm.acknowledged.swap(0, SeqCst) > 0, user == "ada");
    }
}

async fn a_call_that_never_answers_fails_its_context_at_the_deadline() {
    let world = World::default();
    let hub = hub(&world, Duration::from_millis(200));
    add(&world, &hub, "ada");
    let _shut = world.crm.gate.write().await;
    assert_retries(&AsyncHub::new(hub, Handle::current()).sync("ada").await.unwrap(), "no answer");
}

async fn dropping_the_future_cancels_the_session_and_frees_the_user() {
    let (world, hub) = with_users(&["ada"]);
    let (hub, shut) = (hub.max_sessions(1), world.crm.gate.write().await);
    tokio::select! {
        _ = hub.sync("ada") => panic!("the gate is shut"),
        () = world.crm.until_called(1) => drop(shut),
    }
    // It has its turn once the first has ended, and finds all the work still to do.
    let report = hub.sync("ada").await.unwrap();
    assert_eq!(report.context("phone", "contacts").unwrap().written.created, 1);
}

async fn sessions_beyond_the_limit_wait_and_other_calls_do_not() {
    let users = ["ada", "bob", "cy", "dee", "eve"];
    let (world, hub) = with_users(&users);
    let (hub, shut) = (hub.max_sessions(2), world.crm.gate.write().await);
    let sessions = users
        .map(|user| (hub.clone(), user))
        .map(|(hub, user)| tokio::spawn(async move { hub.sync(user).await }));
    world.crm.until_called(2).await;
    assert_eq!(hub.with(|hub| hub.users(None, 10)).await.unwrap().len(), 5);
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!(world.crm.calls.load(SeqCst), 2);
    drop(shut);
    for session in sessions {
        assert!(session.await.unwrap().unwrap().is_in_step());
    }
}

async fn a_connectors_panic_reaches_the_task_and_the_hub_goes_on() {
    let (_, hub) = with_users(&["panics", "ada"]);
    let (hub, clone) = (hub.clone().max_sessions(1), hub);
    assert!(tokio::spawn(async move { clone.sync("panics").await }).await.unwrap_err().is_panic());
    assert!(hub.sync("ada").await.unwrap().is_in_step());
}

async fn a_session_run_on_the_runtime_thread_by_mistake_ends_without_a_panic() {
    let world = World::default();
    let hub = hub(&world, Duration::from_millis(200));
    add(&world, &hub, "ada");
    assert_retries(&hub.sync("ada").unwrap(), "no answer");
}

#[test]
fn a_runtime_that_shuts_down_fails_the_calls_that_wait_and_later_ones() {
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let (runtime, world) = (builder.enable_all().build().unwrap(), World::default());
        let hub = runtime.block_on(async { hub(&world, Duration::from_mins(1)) });
        let handle = AsyncHub::new(hub.clone(), runtime.handle().clone());
        ["ada", "bob"].iter().for_each(|id| drop(add(&world, &hub, id)));
        let shut = world.crm.gate.blocking_write();
        thread::scope(|scope| {
            let session = scope.spawn(|| hub.sync("ada").unwrap());
            runtime.block_on(world.crm.until_called(1));
            drop(runtime);
            assert_retries(&session.join().unwrap(), "shut down");
        });
        drop(shut);
        assert_retries(&hub.sync("bob").unwrap(), "shut down");
        let other = Builder::new_current_thread().build().unwrap();
        assert!(matches!(other.block_on(handle.sync("bob")), Err(Error::Cancelled)));
    }
}
