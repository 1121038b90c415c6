//! A pool of threads that runs due users until it is told to stop.
//!
//! Any number of workers, in any number of processes, may share a store. They need no other contact.
//!
//! ```
//! use hubsync::worker::Worker;
//! # use hubsync::*;
//! # let hub = Hub::builder(MemoryStore::new()).domain(Domain::contacts()).connector("crm", MemoryConnector::new()).build()?;
//!
//! let running = Worker::new(hub)
//!     .threads(8)
//!     .limit("crm", 2)
//!     .on_session(|user, result| if let Err(error) = result { eprintln!("{user}: {error}") })
//!     .start()?;
//! // ... until the process is told to end.
//! running.stop();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(clippy::disallowed_types, reason = "this adapter is the one that has threads")]

mod threads;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

pub use threads::Threads;

use crate::host::Parallel;
use crate::store::StoreErrorKind;
use crate::{CancelToken, Claim, ConnectorName, Error, Hub, Report, SyncOptions, UserId};

/// While the store keeps failing, a thread's wait doubles up to this many times.
const MOST_DOUBLINGS: u32 = 4;

type SessionObserver = dyn Fn(&UserId, &Result<Report, Error>) + Send + Sync;
type ErrorObserver = dyn Fn(&Error) + Send + Sync;

/// Describes a pool of threads that claim and run due users.
#[must_use = "a worker does nothing until it is started"]
pub struct Worker {
    hub: Hub,
    threads: usize,
    contexts: usize,
    idle_wait: Duration,
    limits: BTreeMap<ConnectorName, usize>,
    on_session: Box<SessionObserver>,
    on_error: Box<ErrorObserver>,
}

/// A worker that has been started. Dropping it [stops](Self::stop) it.
#[must_use = "the worker stops when this is dropped"]
pub struct Running {
    pool: Arc<Pool>,
    threads: Vec<JoinHandle<()>>,
}

struct Pool {
    worker: Worker,
    /// How many more sessions each limited connector may have.
    room: Mutex<BTreeMap<ConnectorName, usize>>,
    /// Counts the times that it has rung, so that a ring just before a wait is not missed.
    bell: (Mutex<u64>, Condvar),
    stop: CancelToken,
    cancel: CancelToken,
}

/// A session's share of the limited connectors, given back when it is dropped.
struct Places<'a> {
    pool: &'a Pool,
    connectors: Vec<ConnectorName>,
}

/// Nothing under these locks is left half-changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Worker {
    /// A worker of four threads for this hub.
    pub fn new(hub: Hub) -> Self {
        Self {
            hub,
            threads: 4,
            contexts: Threads::default().width(),
            idle_wait: Duration::from_secs(1),
            limits: BTreeMap::new(),
            on_session: Box::new(|_, _| {}),
            on_error: Box::new(|_| {}),
        }
    }

    /// How many sessions it runs at once. They mostly wait for systems, so this may well exceed the cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How many of a user's contexts a session [calls at once](SyncOptions::parallel). Default 8. With 1, it makes every
    /// call on its own thread.
    pub fn contexts(self, contexts: usize) -> Self {
        Self { contexts, ..self }
    }

    /// How long a thread that found nobody due waits before it looks again. Default 1 second.
    pub fn idle_wait(self, idle_wait: Duration) -> Self {
        Self { idle_wait, ..self }
    }

    /// The most sessions at once, in this worker, of users with an account on this connector. While it is
    /// at its limit, other users go ahead. With 0, this worker leaves such users to others.
    pub fn limit(mut self, connector: impl Into<ConnectorName>, sessions: usize) -> Self {
        self.limits.insert(connector.into(), sessions);
        self
    }

    /// Calls `observer` after each session, on the session's thread.
    pub fn on_session(
        self,
        observer: impl Fn(&UserId, &Result<Report, Error>) + Send + Sync + 'static,
    ) -> Self {
        Self { on_session: Box::new(observer), ..self }
    }

    /// Calls `observer` when a claim fails, as it does while the store is down. The worker keeps trying.
    pub fn on_error(self, observer: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { on_error: Box::new(observer), ..self }
    }

    /// Starts its threads. Fails if it has none, if `idle_wait` is zero, if a limit names a connector that
    /// the hub lacks, or if the system refuses a thread.
    pub fn start(self) -> io::Result<Running> {
        let invalid = |why: String| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        if self.threads == 0 || self.idle_wait.is_zero() {
            return invalid("a worker's threads and idle_wait cannot be zero".into());
        }
        if let Some(name) = self.limits.keys().find(|name| self.hub.connectors().all(|known| known != *name))
        {
            return invalid(format!("the worker limits {name:?}, but the hub has no such connector"));
        }
        let (room, (bell, stop, cancel)) = (Mutex::new(self.limits.clone()), Default::default());
        let pool = Arc::new(Pool { worker: self, room, bell, stop, cancel });
        let mut running = Running { pool, threads: Vec::new() };
        for number in 0..running.pool.worker.threads {
            let (pool, thread) =
                (running.pool.clone(), thread::Builder::new().name(format!("hubsync-{number}")));
            running.threads.push(thread.spawn(move || pool.serve())?);
        }
        Ok(running)
    }
}

impl Running {
    /// Has idle threads look for due users now. Call it after a mark, to save the wait.
    pub fn wake(&self) {
        self.pool.ring();
    }

    /// Claims no more users, and returns once each running session has ended or yielded. No work is lost,
    /// no write is left in doubt, and no user stays leased.
    pub fn stop(self) {}

    /// As [`stop`](Self::stop), but sessions end at their next call. That is no worse than a crash, and
    /// their users are free at once.
    pub fn cancel(self) {
        self.pool.cancel.cancel();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.pool.stop.cancel();
        self.pool.ring();
        // An observer may stop the worker from one of its own threads.
        let others = self.threads.drain(..).filter(|other| other.thread().id() != thread::current().id());
        others.for_each(|thread| _ = thread.join());
    }
}

impl Pool {
    fn ring(&self) {
        *lock(&self.bell.0) += 1;
        self.bell.1.notify_all();
    }

    fn serve(&self) {
        let options = SyncOptions::new().yield_with(self.stop.clone()).cancel_with(self.cancel.clone());
        let options = options.parallel(Threads::new(self.worker.contexts));
        let mut failures = 0;
        loop {
            let rung = *lock(&self.bell.0);
            if self.stop.is_cancelled() {
                return;
            }
            // Sessions catch their own panics. This is for those of a store's claim and of the observers.
            let turn = catch_unwind(AssertUnwindSafe(|| self.take_turn(&options))).unwrap_or(Turn::Failed);
            failures = if turn == Turn::Failed { (failures + 1).min(MOST_DOUBLINGS + 1) } else { 0 };
            if turn != Turn::Ran {
                let wait = self.worker.idle_wait.saturating_mul(1 << failures.saturating_sub(1));
                let is_quiet =
                    |rings: &mut u64| !self.stop.is_cancelled() && (*rings == rung || turn == Turn::Failed);
                drop(self.bell.1.wait_timeout_while(lock(&self.bell.0), wait, is_quiet));
            }
        }
    }

    fn take_turn(&self, options: &SyncOptions) -> Turn {
        let (claim, places) = match self.claim() {
            Ok(Some(claimed)) => claimed,
            Ok(None) => return Turn::Idle,
            Err(error) => {
                (self.worker.on_error)(&error);
                return Turn::Failed;
            }
        };
        let result = self.worker.hub.run_with(&claim, options);
        drop(places);
        (self.worker.on_session)(claim.user(), &result);
        match result {
            Err(Error::Store(error)) if error.kind() == StoreErrorKind::Unavailable => Turn::Failed,
            _ => Turn::Ran,
        }
    }

    fn claim(&self) -> Result<Option<(Claim, Places<'_>)>, Error> {
        let (hub, mut places) = (&self.worker.hub, Places { pool: self, connectors: Vec::new() });
        if self.worker.limits.is_empty() {
            return Ok(hub.claim()?.map(|claim| (claim, places)));
        }
        // Held across the claim, or two threads could each take a connector's last place.
        let mut room = lock(&self.room);
        let full = Vec::from_iter(room.iter().filter(|(_, left)| **left == 0).map(|(name, _)| name.clone()));
        let Some(claim) = hub.claim_avoiding(&full)? else { return Ok(None) };
        // A user who cannot be read just now may have an account anywhere.
        let user = hub.user(claim.user()).ok().flatten();
        for (name, left) in room.iter_mut().filter(|(_, left)| **left > 0) {
            if user.as_ref().is_none_or(|user| user.accounts.iter().any(|account| account.connector == *name))
            {
                *left -= 1;
                places.connectors.push(name.clone());
            }
        }
        Ok(Some((claim, places)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Ran,
    Idle,
    Failed,
}

impl Drop for Places<'_> {
    fn drop(&mut self) {
        if !self.connectors.is_empty() {
            let mut room = lock(&self.pool.room);
            room.iter_mut()
                .filter(|(name, _)| self.connectors.contains(name))
                .for_each(|(_, left)| *left += 1);
            // The thread that had them looks next by itself, but can fill only one of several places.
            if self.connectors.len() > 1 {
                self.pool.ring();
            }
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("threads", &self.threads)
            .field("contexts", &self.contexts)
            .field("idle_wait", &self.idle_wait)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Running").field(&self.pool.worker).finish()
    }
}
