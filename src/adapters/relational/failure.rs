//! What goes wrong, and the JSON documents that it can go wrong with.

use std::error::Error;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::{LeaseError, Ledger, StoreError, StoreErrorKind};
use crate::{User, UserId};

pub type Result<T> = std::result::Result<T, Failure>;

/// A [`StoreError`] that does not yet name the store.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Unavailable(Box<dyn Error + Send + Sync>),
    /// SQLite's own structures are damaged, so that a write could do more harm.
    #[cfg(feature = "sqlite")]
    #[error(
        "the file is damaged, or is no database ({0}); restore a backup, or move it away to start afresh"
    )]
    Damaged(String),
    /// What the database holds makes no sense.
    #[error("the state is damaged: {0}")]
    Corrupt(String),
    #[error("it was written by a later release, in format {found}; this one reads up to format {known}")]
    TooNew { found: usize, known: usize },
    #[error("{0}")]
    Refused(String),
    #[error("user {0:?} has changed")]
    Stale(UserId),
    #[error(transparent)]
    Lease(#[from] LeaseError),
}

#[derive(Debug, thiserror::Error)]
#[error("{place}: {failure}")]
struct Placed {
    place: String,
    failure: Failure,
}

impl Failure {
    pub fn at(self, place: impl ToString) -> StoreError {
        let kind = match self {
            Self::Unavailable(_) => StoreErrorKind::Unavailable,
            #[cfg(feature = "sqlite")]
            Self::Damaged(_) => StoreErrorKind::Corrupt,
            Self::Corrupt(_) => StoreErrorKind::Corrupt,
            Self::TooNew { .. } => StoreErrorKind::TooNew,
            Self::Refused(_) => StoreErrorKind::Refused,
            Self::Stale(_) => StoreErrorKind::Stale,
            Self::Lease(ref error) => error.kind(),
        };
        StoreError::new(kind, Placed { place: place.to_string(), failure: self })
    }
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(unstorable)
}

pub fn unstorable(error: serde_json::Error) -> Failure {
    Failure::Refused(format!("it cannot be stored: {error}"))
}

/// Refuses a user whose filters nest more deeply than they could be read back.
pub fn encode_user(user: &User) -> Result<String> {
    let document = encode(user)?;
    match serde_json::from_str::<User>(&document) {
        Ok(_) => Ok(document),
        Err(error) => Err(Failure::Refused(format!("user {:?} cannot be stored: {error}", user.id))),
    }
}

/// Reads a document, which is `what`.
pub fn decode<T: DeserializeOwned>(what: &str, document: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: usize,
    }
    let format = |document: &str| Some(serde_json::from_str::<Versioned>(document).ok()?.format);
    serde_json::from_str(document).map_err(|error| {
        match (format(document), encode(&Ledger::default()).ok().as_deref().and_then(format)) {
            (Some(found), Some(known)) if found > known => Failure::TooNew { found, known },
            _ => Failure::Corrupt(format!("{what} cannot be read: {error}")),
        }
    })
}
