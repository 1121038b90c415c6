//! Waiting, on a calling thread, for a future that uses the host's runtime.
//!
//! Tokio's own `block_on` panics on a runtime thread, and its timers panic once the runtime has shut
//! down. Here both end in an error.
#![allow(clippy::disallowed_types, reason = "a call has a deadline")]

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::unconstrained;

use crate::AdapterError;

struct Waiter {
    thread: Thread,
    /// Held during each poll, so that the runtime's drivers outlast it.
    has_shut_down: Mutex<bool>,
}

impl Waiter {
    fn has_shut_down(&self) -> MutexGuard<'_, bool> {
        self.has_shut_down.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Waiter {
    fn wake(self: Arc<Self>) {
        self.thread.unpark();
    }
}

/// Lives in a task until the wait is over. A runtime drops its tasks before it stops its drivers.
struct Lookout(Option<Arc<Waiter>>);

impl Lookout {
    async fn until(mut self, is_over: oneshot::Receiver<()>) {
        drop(is_over.await);
        self.0 = None;
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        if let Some(waiter) = self.0.take() {
            *waiter.has_shut_down() = true;
            waiter.wake();
        }
    }
}

/// Awaits what `call` returns, for at most `allowed`.
pub(super) fn wait<T, F: Future<Output = Result<T, AdapterError>>>(
    runtime: &Handle,
    allowed: Option<Duration>,
    call: impl FnOnce() -> F,
) -> Result<T, AdapterError> {
    let (start, allowed) = (Instant::now(), allowed.unwrap_or(Duration::MAX));
    let waiter = Arc::new(Waiter { thread: thread::current(), has_shut_down: Mutex::new(false) });
    let (_until_return, is_over) = oneshot::channel();
    runtime.spawn(Lookout(Some(waiter.clone())).until(is_over));
    let (_entered, waker) = (runtime.enter(), Waker::from(waiter.clone()));
    // Inside a task, its budget would run out and never be renewed.
    let mut future = pin!(unconstrained(async { call().await }));
    while start.elapsed() < allowed {
        let has_shut_down = waiter.has_shut_down();
        if *has_shut_down {
            return Err(AdapterError::retry("the connector's runtime has shut down"));
        }
        if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        drop(has_shut_down);
        thread::park_timeout(allowed.saturating_sub(start.elapsed()));
    }
    Err(AdapterError::retry(format!("the connector gave no answer within {allowed:.0?}")))
}
