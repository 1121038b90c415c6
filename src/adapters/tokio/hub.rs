//! A hub that tasks can wait for.

use std::panic;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::{CancelToken, Error, Hub, Report, SyncNow, SyncOptions, UserId};

/// Well under Tokio's 512 blocking threads, which connectors need too, for files and name look-ups.
const MOST_SESSIONS: usize = 64;

/// A [`Hub`] for async code. It is cheap to clone.
///
/// All that may block happens on the runtime's blocking threads: opening the store, every call, and
/// closing the store once the last clone is dropped. A panic in a call reaches the task that waits.
#[derive(Clone, Debug)]
pub struct AsyncHub {
    held: Arc<Held>,
    sessions: Arc<Semaphore>,
}

#[derive(Debug)]
struct Held {
    /// `None` only as it is dropped.
    hub: Option<Hub>,
    runtime: Handle,
}

impl Drop for Held {
    fn drop(&mut self) {
        let hub = self.hub.take();
        self.runtime.spawn_blocking(move || drop(hub));
    }
}

struct CancelOnDrop(CancelToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl AsyncHub {
    /// Calls `build` on a blocking thread of the current runtime, so that it can open the store.
    ///
    /// # Panics
    ///
    /// If it is awaited outside a Tokio runtime.
    pub async fn open<E: Send + 'static>(
        build: impl FnOnce() -> Result<Hub, E> + Send + 'static,
    ) -> Result<Self, E> {
        let runtime = Handle::current();
        match blocking(&runtime, || build().map(|hub| Self::new(hub, Handle::current()))).await {
            Some(opened) => opened,
            // The runtime is shutting down, and this task with it.
            None => std::future::pending().await,
        }
    }

    /// A handle on a hub that has been built, which uses this runtime's blocking threads.
    pub fn new(hub: Hub, runtime: Handle) -> Self {
        Self {
            held: Arc::new(Held { hub: Some(hub), runtime }),
            sessions: Arc::new(Semaphore::new(MOST_SESSIONS)),
        }
    }

    /// How many sessions this handle and its later clones run at once, while others wait their turn.
    /// Default 64, and at least 1. Keep it below the runtime's number of blocking threads.
    #[must_use]
    pub fn max_sessions(self, count: usize) -> Self {
        Self { sessions: Arc::new(Semaphore::new(count.clamp(1, Semaphore::MAX_PERMITS))), ..self }
    }

    /// Makes any calls to the hub. They run to their end even if this future is dropped. Fails with
    /// [`Error::Cancelled`] if the runtime has shut down.
    pub async fn with<T: Send + 'static>(
        &self,
        calls: impl FnOnce(&Hub) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let held = self.held.clone();
        let result = blocking(&self.held.runtime, move || held.hub.as_ref().map(calls)).await;
        result.flatten().unwrap_or(Err(Error::Cancelled))
    }

    /// See [`Hub::sync`]. Dropping this future cancels the session at its next call or page.
    pub async fn sync(&self, user: impl Into<UserId>) -> Result<Report, Error> {
        let token = CancelOnDrop(CancelToken::new());
        self.sync_with(user, SyncOptions::new().cancel_with(token.0.clone())).await
    }

    /// See [`Hub::sync_with`]. Once the session has begun, only the options' own token cancels it.
    pub async fn sync_with(&self, user: impl Into<UserId>, options: SyncOptions) -> Result<Report, Error> {
        let user = user.into();
        self.session(move |hub| hub.sync_with(user, &options)).await
    }

    /// See [`Hub::mark`]. It does not wait its turn behind sessions.
    pub async fn mark(&self, event: SyncNow) -> Result<Option<UserId>, Error> {
        self.with(|hub| hub.mark(event)).await
    }

    /// [Claims](Hub::claim) the user who has been due longest, and [runs](Hub::run) them. `None` if nobody
    /// is due. Dropping this future cancels the session at its next call or page, and the user stays due.
    pub async fn run_next(&self) -> Result<Option<Report>, Error> {
        let token = CancelOnDrop(CancelToken::new());
        let options = SyncOptions::new().cancel_with(token.0.clone());
        self.session(move |hub| hub.claim()?.map(|claim| hub.run_with(&claim, &options)).transpose()).await
    }

    /// Drops this handle. If it is the last and no call is running, waits until the hub is dropped.
    pub async fn close(self) {
        if let Some(mut held) = Arc::into_inner(self.held) {
            let hub = held.hub.take();
            blocking(&held.runtime, move || drop(hub)).await;
        }
    }

    async fn session<T: Send + 'static>(
        &self,
        run: impl FnOnce(&Hub) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let turn = self.sessions.clone().acquire_owned().await.map_err(|_| Error::Cancelled)?;
        // The turn ends with the session, which may outlast this future.
        self.with(move |hub| {
            let _turn = turn;
            run(hub)
        })
        .await
    }
}

/// `None` if the runtime has shut down.
async fn blocking<T: Send + 'static>(
    runtime: &Handle,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    #[cfg(feature = "tracing")]
    let work = {
        let span = tracing::Span::current();
        move || span.in_scope(work)
    };
    match runtime.spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => Some(value),
        Err(Ok(payload)) => panic::resume_unwind(payload),
        Err(Err(_)) => None,
    }
}
