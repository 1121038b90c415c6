//! The trait for a feed of changes, and what crosses it.

mod anchor;
mod change;
pub mod detection;
mod state_changes;
mod sync_state;

pub use anchor::Anchor;
pub use change::{Change, DeltaPage, PartialRow};
pub use state_changes::{Lifetime, StateChanges};
pub use sync_state::SyncState;

use crate::connector::{AdapterError, Call};

/// A system's feed of changes. With one, a session's work follows what changed.
///
/// The source keeps its position in a [`SyncState`], which the hub commits together with each page
/// that it takes in. So a crash repeats a page at worst, and never skips one. The polls up to a page
/// that does not say [`more`](DeltaPage::more) are one *cycle*.
///
/// For a system without a sync token, see [`detection`].
pub trait DeltaSource: Send + Sync {
    /// Whether its payloads can be trusted to be up to date.
    fn feed(&self) -> Feed;

    /// The state from which [`poll`](Self::poll) reports every change made after this call. The hub
    /// asks for it just before a full scan. Where the token comes only at the end of a listing, page
    /// through one that has no fields.
    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError>;

    /// The next page of changes. If `state` is too old, fail with
    /// [`cursor_expired`](AdapterError::cursor_expired). Report a change that cannot be decoded by its row's
    /// id, for an error holds up all that follow it.
    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError>;

    /// `state` has been committed, so the source may discard what led up to it. It is called after
    /// each page and each full scan, and again before the next poll if it may not have finished, so
    /// repeating it must be harmless.
    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> Result<(), AdapterError> {
        let _ = (call, state);
        Ok(())
    }
}

/// Whether a feed's payloads can be trusted to be up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feed {
    /// A payload is the row as it is now, as with sync tokens and modified-since queries.
    Current,
    /// Entries may lag or be replayed, as in a delta view. They only tell the hub which rows to read.
    Log,
}
