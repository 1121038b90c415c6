//! The SQLite and PostgreSQL stores, and the worker.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use hubsync::host::SystemClock;
use hubsync::postgres::PostgresStore;
use hubsync::sqlite::SqliteStore;
use hubsync::store::StoreErrorKind;
use hubsync::worker::{Running, Worker};
use hubsync::{Domain, Hub, MemoryConnector, User};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_worker_runs_users_who_are_kept_in_sqlite() -> Result<(), Box<dyn Error>> {
    let (root, (sender, sessions)) = (tempfile::tempdir()?, mpsc::channel());
    let options = SqliteStore::options().clock(SystemClock).lock_timeout(MINUTE).check_up_to(0);
    let store = options.clone().open(root.path().join("state.db"))?;
    let hub = Hub::builder(store.clone())
        .domain(Domain::contacts())
        .connector("crm", MemoryConnector::new())
        .build()?;
    hub.add_user(User::new("ada").account("crm", "ada"))?;
    let running: Running = (Worker::new(hub.clone()).threads(1).idle_wait(MINUTE).limit("crm", 1))
        .on_session(move |user, result| drop(sender.send((user.clone(), result.is_ok()))))
        .on_error(|error| eprintln!("{error}"))
        .start()?;
    running.wake();
    assert_eq!(sessions.recv_timeout(MINUTE)?, ("ada".into(), true));
    running.stop();
    Worker::new(hub).start()?.cancel();

    store.check()?;
    store.back_up(root.path().join("backup.db"))?;
    let hub_on = |store| Hub::builder(store).domain(Domain::contacts()).build();
    assert_eq!(hub_on(SqliteStore::open(root.path().join("backup.db"))?)?.history("ada", 9)?.len(), 1);
    assert!(hub_on(options.table_prefix("sync_").in_memory()?)?.users(None, 9)?.is_empty());
    Ok(())
}

#[test]
fn postgres_refuses_bad_options_before_it_connects() {
    let options = PostgresStore::options().max_connections(2).timeout(MINUTE).clock(SystemClock);
    let refusal = options.password(|| Ok("secret".into())).schema("Not Plain").open("").unwrap_err();
    assert_eq!(refusal.kind(), StoreErrorKind::Refused);
    assert_eq!(PostgresStore::open("no address").unwrap_err().kind(), StoreErrorKind::Refused);
}
