//! How a store fails.

use std::error::Error;
use std::fmt;

use crate::record::Printable;

/// A failed call to a store.
#[derive(Debug)]
pub struct StoreError {
    kind: StoreErrorKind,
    cause: Box<dyn Error + Send + Sync>,
}

/// What went wrong in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// It cannot be reached or written just now. A commit may or may not have been applied.
    Unavailable,
    /// Another session has the user.
    Busy,
    /// This session no longer has the user.
    LeaseLost,
    /// The change would break one of the store's constraints, and nothing was applied.
    Refused,
    /// The user is not as the caller expected, and nothing was applied.
    Stale,
    /// What it holds is damaged.
    Corrupt,
    /// What it holds was written by a later release.
    TooNew,
}

impl StoreError {
    /// An error of this kind. The cause is any error, or a message.
    pub fn new(kind: StoreErrorKind, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { kind, cause: cause.into() }
    }

    /// What went wrong.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&self.cause.to_string()).fmt(f)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}
