//! What a host can ask of one session.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::client::SyncContext;
use crate::config::Account;
use crate::connector::Write;
use crate::host::Parallel;
use crate::record::ConnectorName;
use crate::report::Progress;
use crate::store::{Entry, Event};

type Observer = dyn Fn(&Progress<'_>) + Send + Sync;

/// Is shown every change that a session makes, as a dry run needs.
pub trait Witness: Send + Sync {
    /// An entry is about to be saved with these events.
    fn taken(&self, context: SyncContext<'_>, entry: &Entry, events: &[(ConnectorName, Event)]);
    /// A write has been made, and has yet to change its link.
    fn written(&self, context: SyncContext<'_>, entry: &Entry, write: &Write);
}

/// How one session is to run.
#[derive(Clone, Default)]
pub struct SyncOptions {
    pub(super) full: bool,
    pub(super) retries_now: bool,
    pub(super) import: Option<Account>,
    cancel: Option<CancelToken>,
    give_way: Option<CancelToken>,
    pub(super) observer: Option<Arc<Observer>>,
    pub(super) parallel: Option<Arc<dyn Parallel>>,
    pub(crate) witness: Option<Arc<dyn Witness>>,
}

impl SyncOptions {
    /// An ordinary session.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scans every context in full, whatever its feed says.
    #[must_use]
    pub fn full(mut self) -> Self {
        self.full = true;
        self
    }

    /// Tries again at once the writes that have failed, as when their cause has just been mended.
    #[must_use]
    pub fn retry_now(mut self) -> Self {
        self.retries_now = true;
        self
    }

    /// Takes in an account's rows once, as from an export. Each joins its record or becomes a new one. Nothing is written to
    /// that account, nothing is deleted for what it lacks, and it is not remembered. Its connector must be one of the hub's.
    #[must_use]
    pub fn import(mut self, account: Account) -> Self {
        self.import = Some(account);
        self
    }

    /// Ends the session at its next call or page once `token` is cancelled.
    #[must_use]
    pub fn cancel_with(mut self, token: CancelToken) -> Self {
        self.cancel = Some(token);
        self
    }

    /// Has the session yield at its next page of reading or writing once `token` is cancelled. Unlike
    /// cancelling, that leaves no write in doubt, and a dispatched session carries on from the same place.
    #[must_use]
    pub fn yield_with(mut self, token: CancelToken) -> Self {
        self.give_way = Some(token);
        self
    }

    /// Calls `observer` after each page of work, on the session's thread.
    #[must_use]
    pub fn on_progress(mut self, observer: impl Fn(&Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Reads and writes a collection's contexts at the same time, and lists a context's next page while the last is
    /// stored. An account still gets one call at a time, and all else stays on the session's thread.
    #[must_use]
    pub fn parallel(mut self, parallel: impl Parallel + 'static) -> Self {
        self.parallel = Some(Arc::new(parallel));
        self
    }

    /// How many contexts go side by side.
    pub(super) fn width(&self) -> usize {
        self.parallel.as_ref().map_or(1, |parallel| parallel.width().max(1))
    }

    pub(super) fn may_be_asked_to_yield(&self) -> bool {
        self.give_way.is_some()
    }

    pub(super) fn is_asked_to_yield(&self) -> bool {
        self.give_way.as_ref().is_some_and(CancelToken::is_cancelled)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(CancelToken::is_cancelled)
    }
}

impl fmt::Debug for SyncOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SyncOptions")
            .field("full", &self.full)
            .field("cancel", &self.cancel)
            .finish_non_exhaustive()
    }
}

/// Stops sessions from another thread. Its clones are the same token.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels it, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
