//! What a store's author supplies, and the steps that clauses take with it.

use std::any::Any;
use std::fmt;
use std::panic::resume_unwind;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use super::samples::{adding, number, session};
use crate::host::ManualClock;
use crate::store::{Entry, Expected, FullStore, Lease, Lookup, StoreError, StoreErrorKind, WithDispatcher};
use crate::testkit::HookError;
use crate::testkit::conformance::suite::{Checked, same};
use crate::{StateStore, Timestamp, User};

type Reopen = Box<dyn Fn() -> Result<Box<dyn StateStore>, HookError>>;

/// An empty store, and a way to make time pass on its clock.
#[must_use]
pub struct StoreFixture {
    /// As a hub would have it.
    pub(super) store: Box<dyn FullStore>,
    pub(super) has_dispatcher: bool,
    pub(super) reopen: Option<Reopen>,
    pub(super) term: Duration,
    wait: Box<dyn Fn(Duration)>,
    /// Last, so that it is dropped after all that may use it.
    kept: Vec<Box<dyn Any>>,
}

impl StoreFixture {
    /// A fixture for this store. `wait` moves the store's clock on, or sleeps if it cannot be moved.
    pub fn new(store: impl StateStore + 'static, wait: impl Fn(Duration) + 'static) -> Self {
        Self {
            has_dispatcher: store.dispatcher().is_some(),
            // No clause waits for a lease that is not the store's own.
            store: Box::new(WithDispatcher::new(store, ManualClock::new(Timestamp::EPOCH))),
            reopen: None,
            term: Duration::from_secs(2),
            wait: Box::new(wait),
            kept: Vec::new(),
        }
    }

    /// A fixture for a store that has no [`dispatcher`](StateStore::dispatcher), and so no clock.
    pub fn without_clock(store: impl StateStore + 'static) -> Self {
        Self::new(store, |_| {})
    }

    /// A fixture for a store that can be given its clock.
    pub fn on_manual_clock<S: StateStore + 'static>(open: impl FnOnce(ManualClock) -> S) -> Self {
        let clock = ManualClock::new(Timestamp::from_micros(1_900_000_000_000_000));
        Self::new(open(clock.clone()), move |time| clock.advance(time))
    }

    /// How long the leases last that are left to run out. A call to the store must take well under a
    /// quarter of it. Default 2 seconds.
    pub fn short_lease(self, term: Duration) -> Self {
        Self { term, ..self }
    }

    /// How to open the same state once more, as another process would.
    pub fn reopens_with<S: StateStore + 'static>(
        self,
        open: impl Fn() -> Result<S, HookError> + 'static,
    ) -> Self {
        Self { reopen: Some(Box::new(move || Ok(Box::new(open()?)))), ..self }
    }

    /// Keeps something, such as a temporary directory, until the test ends.
    pub fn keeping(mut self, guard: impl Any) -> Self {
        self.kept.push(Box::new(guard));
        self
    }

    pub(super) fn put(&self, user: &User) -> Result<(), StoreError> {
        self.store.put_user(user, Expected::Anything)
    }

    /// Adds a user, and claims them for longer than any clause takes.
    pub(super) fn begin(&self, user: &str) -> Checked<Lease> {
        self.put(&User::new(user))?;
        let nth = self.store.users(None, 100)?.len();
        let lease = Lease::new(user, session(1000 + nth as u32), Duration::from_hours(1));
        self.store.claim(&lease)?;
        Ok(lease)
    }

    /// As [`begin`](Self::begin), for a user who has these entries.
    pub(super) fn begin_with(&self, entries: impl IntoIterator<Item = Checked<Entry>>) -> Checked<Lease> {
        let lease = self.begin("ada")?;
        self.store.commit(&lease, &adding(entries)?)?;
        Ok(lease)
    }

    /// Adds a user, and claims them with a lease that [`wait`](Self::wait) can outlast.
    pub(super) fn begin_briefly(&self) -> Checked<Lease> {
        self.put(&User::new("ada"))?;
        let lease = Lease::new("ada", session(1), self.term);
        self.store.claim(&lease)?;
        Ok(lease)
    }

    /// Waits for this many quarters of a short lease.
    pub(super) fn wait(&self, quarters: u32) {
        (self.wait)((self.term / 4).saturating_mul(quarters));
    }

    /// Fails unless a look-up finds the sample entries with these numbers, in this order.
    pub(super) fn finds(&self, lease: &Lease, lookup: Lookup<'_>, expected: &[u32]) -> Checked {
        let found: Vec<u32> = self.store.load(&lease.user, &lookup)?.iter().map(number).collect();
        let what: String = format!("{lookup:?}").chars().take(300).collect();
        same(&format!("the entries for {what}"), found, expected)
    }
}

/// What `call` returns on each of `count` threads that start together.
#[expect(clippy::disallowed_methods, reason = "calls are raced on threads")]
pub(super) fn at_once<T: Send>(count: u32, call: impl Fn(u32) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(count as usize);
    let run = &|n| {
        start.wait();
        call(n)
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|n| scope.spawn(move || run(n))));
        // A store that panics in a race must not pass for one that let a single call through.
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// Fails unless a call failed in this way.
pub(super) fn fails(what: &str, result: Result<(), StoreError>, kind: StoreErrorKind) -> Checked {
    same(what, result.map_err(|error| error.kind()), Err(kind))
}

impl fmt::Debug for StoreFixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreFixture").field("short_lease", &self.term).finish_non_exhaustive()
    }
}
