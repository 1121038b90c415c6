//! Several requests in flight, so that each does not wait out the round trip of the one before.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "these are the adapters' threads")]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

/// Does `work` for each input, at most `width` at a time and begun in order. Once it has returned a result that `ends` the
/// run, no more is begun, and the inputs that are left have `None`.
pub(crate) fn overlap<T: Sync, R: Send + Sync>(
    inputs: &[T],
    width: usize,
    work: impl Fn(&T) -> R + Sync,
    ends: impl Fn(&R) -> bool + Sync,
) -> Vec<Option<R>> {
    let results = Vec::from_iter(inputs.iter().map(|_| OnceLock::new()));
    let (next, has_ended) = (AtomicUsize::new(0), AtomicBool::new(false));
    let take_turns = || {
        while !has_ended.load(Ordering::Relaxed) {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some((input, result)) = inputs.get(at).zip(results.get(at)) else { break };
            has_ended.fetch_or(ends(result.get_or_init(|| work(input))), Ordering::Relaxed);
        }
    };
    thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        (1..width.min(inputs.len()))
            .for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, take_turns)));
        take_turns();
    });
    results.into_iter().map(OnceLock::into_inner).collect()
}
