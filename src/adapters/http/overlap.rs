//! Several requests in flight, so that each does not wait out the round trip of the one before.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "these are the adapters' threads")]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use super::url::Url;

/// The requests in flight to each server. A server bears them all together, whichever connector they come from.
static IN_FLIGHT: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
static HAS_LANDED: Condvar = Condvar::new();

fn in_flight() -> MutexGuard<'static, BTreeMap<String, usize>> {
    IN_FLIGHT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts as a request in flight until it is dropped.
struct Flight<'a>(&'a str);

impl<'a> Flight<'a> {
    /// Waits for as long as `must_wait` says so of the number that are in flight.
    fn begin(server: &'a str, must_wait: impl Fn(usize) -> bool) -> Self {
        let waited =
            HAS_LANDED.wait_while(in_flight(), |all| must_wait(all.get(server).copied().unwrap_or(0)));
        *waited.unwrap_or_else(PoisonError::into_inner).entry(server.into()).or_default() += 1;
        Self(server)
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let mut all = in_flight();
        if let Some(count @ 2..) = all.remove(self.0) {
            all.insert(self.0.into(), count - 1);
        }
        HAS_LANDED.notify_all();
    }
}

/// Does `work` for each input, begun in order. One is always under way, and more while `server` has fewer than `width` in
/// flight. Once it has returned a result that `ends` the run, no more is begun, and the inputs that are left have `None`.
pub(crate) fn overlap<T: Sync, R: Send + Sync>(
    server: &Url,
    inputs: &[T],
    width: usize,
    work: impl Fn(&T) -> R + Sync,
    ends: impl Fn(&R) -> bool + Sync,
) -> Vec<Option<R>> {
    let (server, results) = (server.origin(), Vec::from_iter(inputs.iter().map(|_| OnceLock::new())));
    let (next, has_ended) = (AtomicUsize::new(0), AtomicBool::new(false));
    let is_over = || has_ended.load(Ordering::Relaxed) || next.load(Ordering::Relaxed) >= inputs.len();
    let do_next = || {
        let at = (!is_over()).then(|| next.fetch_add(1, Ordering::Relaxed));
        let (input, result) = at.and_then(|at| inputs.get(at).zip(results.get(at)))?;
        has_ended.fetch_or(ends(result.get_or_init(|| work(input))), Ordering::Relaxed);
        Some(())
    };
    thread::scope(|scope| {
        let own = Flight::begin(&server, |_| false);
        let help = || loop {
            let _flight = Flight::begin(&server, |count| count >= width && !is_over());
            if do_next().is_none() {
                break;
            }
        };
        // If a thread cannot be started, the others do its share.
        (1..width.min(inputs.len())).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, help)));
        while do_next().is_some() {}
        // That wakes the helpers that still wait.
        drop(own);
    });
    results.into_iter().map(OnceLock::into_inner).collect()
}
