//! Time, randomness and threads, which the host supplies.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use crate::record::{Digest, Timestamp};

/// Where the hub gets the time.
pub trait Clock: Send + Sync {
    /// The time now, which must not be before [`Timestamp::EPOCH`]: nothing would be due.
    fn now(&self) -> Timestamp;
}

/// Where the hub gets its ids. It is asked once a session.
pub trait IdSource: Send + Sync {
    /// Bytes that no other call, here or on another machine, returns: a random UUID, for example.
    fn fresh(&self) -> [u8; 16];
}

/// A call to a connector, which any thread may make.
pub type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Where a session gets other threads, [if it is to](crate::SyncOptions::parallel). The feature `worker` has one.
pub trait Parallel: Send + Sync {
    /// How many of a user's contexts may be called at once.
    fn width(&self) -> usize;

    /// Starts every job at once, does `own` on this thread meanwhile, and returns when all have ended. The session does
    /// afterwards any job that was dropped.
    fn run(&self, jobs: Vec<Job<'_>>, own: &mut dyn FnMut());
}

/// The machine's clock. It is the builder's default.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the machine's clock")]
    fn now(&self) -> Timestamp {
        Timestamp::EPOCH + SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

pub(crate) struct RandomIds;

impl IdSource for RandomIds {
    #[expect(clippy::disallowed_methods, reason = "the one place that draws random ids")]
    fn fresh(&self) -> [u8; 16] {
        uuid::Uuid::new_v4().into_bytes()
    }
}

/// A clock for tests, which moves only when told to. Its clones show the same time.
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<AtomicI64>);

impl ManualClock {
    /// A clock that shows `now`.
    pub fn new(now: Timestamp) -> Self {
        Self(Arc::new(AtomicI64::new(now.as_micros())))
    }

    /// Moves it on.
    pub fn advance(&self, by: Duration) {
        self.0
            .update(Ordering::SeqCst, Ordering::SeqCst, |now| (Timestamp::from_micros(now) + by).as_micros());
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.0.load(Ordering::SeqCst))
    }
}

/// Ids for tests: the same seed gives the same ids. Its clones share one sequence.
#[derive(Clone, Debug)]
pub struct SeededIds {
    seed: u64,
    drawn: Arc<AtomicU64>,
}

impl SeededIds {
    /// The sequence for this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, drawn: Arc::default() }
    }
}

impl IdSource for SeededIds {
    fn fresh(&self) -> [u8; 16] {
        (u128::from(self.seed) << 64 | u128::from(self.drawn.fetch_add(1, Ordering::SeqCst))).to_be_bytes()
    }
}

/// The ids of one session: version 7 UUIDs that share their time and chance and count upwards, so
/// that records sort in the order in which they were met.
pub(crate) struct IdSequence(u128);

impl IdSequence {
    pub fn new(now: Timestamp, source: &dyn IdSource) -> Self {
        let millis = u128::try_from(now.as_micros() / 1000).unwrap_or(0);
        let chance = u128::from(Digest::new("ids").bytes(&source.fresh()).finish());
        let (version, variant) = (7 << 76, 2 << 62);
        Self(millis << 80 | version | (chance >> 52) << 64 | variant | (chance & 0x3fff_ffff) << 32)
    }

    pub fn draw(&mut self) -> [u8; 16] {
        self.0 = self.0.wrapping_add(1);
        self.0.to_be_bytes()
    }
}
