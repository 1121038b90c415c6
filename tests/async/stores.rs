//! No store is opened, called or closed on a runtime thread, and none panics if it is.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use hubsync::host::{Clock, SystemClock};
use hubsync::tokio::AsyncHub;
use hubsync::{MemoryStore, StateStore, Timestamp};

use crate::remote::World;

on_both!(
    in_memory,
    #[cfg(feature = "sqlite")]
    on_sqlite,
    #[cfg(feature = "postgres")]
    #[ignore = "needs PostgreSQL: source tests/postgres.sh"]
    on_postgres,
);

/// A store's clock, which notes on which threads the store works and ends.
#[derive(Clone, Default)]
struct Threads {
    used: Arc<Mutex<Vec<ThreadId>>>,
    dropped: Arc<Mutex<Vec<ThreadId>>>,
}

struct Spy(Threads);

impl Clock for Spy {
    fn now(&self) -> Timestamp {
        self.0.used.lock().unwrap().push(thread::current().id());
        SystemClock.now()
    }
}

impl Drop for Spy {
    fn drop(&mut self) {
        self.0.dropped.lock().unwrap().push(thread::current().id());
    }
}

/// Each test's runtime has one thread for its tasks, which is the caller's.
async fn lives_off_the_runtime<S: StateStore + 'static>(open: impl Fn(Spy) -> S + Clone + Send + 'static) {
    let (world, threads) = (World::default(), Threads::default());
    for (closed, id) in ["ada", "bob"].into_iter().enumerate() {
        let (open, spy, (user, [crm, phone])) = (open.clone(), Spy(threads.clone()), world.user(id));
        let (world, used) = (world.clone(), threads.used.clone());
        let hub = AsyncHub::open(move || {
            used.lock().unwrap().push(thread::current().id());
            world.builder(open(spy)).build()
        });
        let hub = hub.await.unwrap();
        hub.with(|hub| hub.add_user(user)).await.unwrap();
        assert!(hub.sync(id).await.unwrap().is_in_step());
        assert_eq!((crm.len(), phone.len()), (2, 2));
        if id == "ada" {
            hub.close().await;
        } else {
            drop(hub);
            while threads.dropped.lock().unwrap().len() == closed {
                tokio::task::yield_now().await;
            }
        }
        assert_eq!(threads.dropped.lock().unwrap().len(), closed + 1);
    }
    for seen in [&threads.used, &threads.dropped] {
        assert!(!seen.lock().unwrap().contains(&thread::current().id()));
    }

    // Right on the runtime's thread it blocks, but works.
    let opened = open(Spy(threads));
    let store = opened.dispatcher().unwrap();
    store.put_user(&hubsync::User::new("cy"), hubsync::store::Expected::Absent).unwrap();
    assert!(store.user(&"cy".into()).unwrap().is_some());
}

async fn in_memory() {
    lives_off_the_runtime(MemoryStore::with_clock).await;
}

#[cfg(feature = "sqlite")]
async fn on_sqlite() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.db");
    lives_off_the_runtime(move |clock| {
        hubsync::sqlite::SqliteStore::options().clock(clock).open(&path).unwrap()
    })
    .await;
}

#[cfg(feature = "postgres")]
async fn on_postgres() {
    use hubsync::sql::{Driver, Postgres};

    let (url, schema) =
        (std::env::var("HUBSYNC_POSTGRES").unwrap(), format!("test_{}", uuid::Uuid::new_v4().simple()));
    let (connector, options) =
        (Postgres::new(&url).unwrap(), hubsync::postgres::PostgresStore::options().schema(&schema));
    lives_off_the_runtime(move |clock| options.clone().clock(clock).open(&url).unwrap()).await;
    connector.execute(&format!("DROP SCHEMA {schema} CASCADE")).unwrap();
}
