//! Threads for one session's calls.
#![allow(clippy::disallowed_methods, reason = "this adapter is the one that has threads")]

use std::panic::resume_unwind;
use std::thread;

use crate::host::{Job, Parallel};

/// A thread for each call that a session makes beside another.
///
/// ```
/// use hubsync::SyncOptions;
/// use hubsync::worker::Threads;
///
/// let options = SyncOptions::new().parallel(Threads::default());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Threads(usize);

impl Threads {
    /// For up to so many contexts at once. The default is 8.
    pub fn new(contexts: usize) -> Self {
        Self(contexts)
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self(8)
    }
}

impl Parallel for Threads {
    fn width(&self) -> usize {
        self.0
    }

    fn run(&self, jobs: Vec<Job<'_>>, own: &mut dyn FnMut()) {
        thread::scope(|scope| {
            let start =
                |job| thread::Builder::new().name("hubsync-call".into()).spawn_scoped(scope, job).ok();
            let started = Vec::from_iter(jobs.into_iter().filter_map(start));
            own();
            // The scope alone would lose a panic's message.
            started.into_iter().for_each(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
        });
    }
}
