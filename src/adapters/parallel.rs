//! Spreads work on many files or documents over the machine's cores.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "these are the adapters' threads")]

use std::sync::LazyLock;
use std::thread;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// Enough work to be worth a thread's start, or a turn at the queue.
const CHUNK: usize = 32;
/// More would only wait for a directory's lock, or for the part of a commit that cannot be shared.
const MOST_THREADS: usize = 4;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS));

/// The result of `work` for each input, in order.
pub(super) fn map<T: Send, R: Send>(
    inputs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let inputs = Vec::from_iter(inputs);
    let threads = THREADS.min(inputs.len().div_ceil(CHUNK));
    // A thread of a host's pool would run the host's other jobs while it waits, with our locks held.
    let may_spread = threads > 1 && rayon::current_thread_index().is_none();
    // Each call has its own pool, so that a folder on a drive that hangs holds up no other user.
    match may_spread.then(|| ThreadPoolBuilder::new().num_threads(threads).build()) {
        Some(Ok(pool)) => pool.install(|| inputs.into_par_iter().with_max_len(CHUNK).map(&work).collect()),
        _ => inputs.into_iter().map(work).collect(),
    }
}

/// Gives `consume` the result of `work` for each index below `count`, in order. Other threads work ahead of it,
/// and this one joins them whenever its next result is not ready. Rayon has no such stream in order.
#[cfg(feature = "sqlite")]
pub(super) fn ahead<R: Send + Sync, O>(
    count: usize,
    work: impl Fn(usize) -> R + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = &R>) -> O,
) -> O {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    let chunks = Vec::from_iter((0..count).step_by(CHUNK).map(|_| OnceLock::<Vec<R>>::new()));
    let results = |at: usize| {
        chunks[at].get_or_init(|| (at * CHUNK..count).take(CHUNK).map(&work).collect()).as_slice()
    };
    let next = AtomicUsize::new(0);
    let step = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < chunks.len()).map(results);
    thread::scope(|scope| {
        for _ in 1..THREADS.min(chunks.len()) {
            drop(thread::Builder::new().spawn_scoped(scope, || while step().is_some() {}));
        }
        let output = consume(&mut (0..chunks.len()).flat_map(|at| {
            while chunks[at].get().is_none() && step().is_some() {}
            results(at)
        }));
        // What has not been asked for is not needed.
        next.store(chunks.len(), Ordering::Relaxed);
        output
    })
}

/// Does `work` while another thread does `wait`, which mostly waits for the disk and may be repeated.
#[cfg(feature = "vdir")]
pub(super) fn during<W: Send, R>(wait: impl Fn() -> W + Sync, work: impl FnOnce() -> R) -> (W, R) {
    thread::scope(|scope| {
        let (waiter, result) = (thread::Builder::new().spawn_scoped(scope, &wait), work());
        (waiter.ok().and_then(|waiter| waiter.join().ok()).unwrap_or_else(&wait), result)
    })
}

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use super::*;

    #[test]
    fn a_thread_of_a_pool_does_its_own_work() {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let stays = |own| map(0..40 * CHUNK, |_| thread::current().id()).iter().all(|id| *id == own);
        assert!(pool.install(|| stays(thread::current().id())));
    }

    #[test]
    fn results_worked_out_ahead_come_whole_and_in_order() {
        for count in [0, 1, CHUNK, CHUNK + 1, 40 * CHUNK - 1] {
            let doubled = ahead(count, |at| 2 * at, |results| Vec::from_iter(results.copied()));
            assert_eq!(doubled, Vec::from_iter((0..count).map(|at| 2 * at)));
        }
    }
}
