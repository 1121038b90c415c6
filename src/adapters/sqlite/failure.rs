//! What goes wrong, and the JSON documents that it can go wrong with.

use std::io;

use rusqlite::{Error, ErrorCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::Ledger;
use crate::{StoreError, StoreErrorKind, UserId};

pub(super) type Result<T> = std::result::Result<T, Failure>;

/// A [`StoreError`] that does not yet name the file.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{0}")]
    Sqlite(Error),
    #[error("{0}")]
    Io(io::Error),
    /// SQLite's own structures are damaged, so that a write could do more harm.
    #[error(
        "the file is damaged, or is no database ({0}); restore a backup, or move it away to start afresh"
    )]
    Damaged(String),
    /// What SQLite holds makes no sense.
    #[error("the state is damaged: {0}")]
    Corrupt(String),
    #[error("it was written by a later release, in format {found}; this one reads up to format {known}")]
    TooNew { found: usize, known: usize },
    #[error("{0}")]
    Refused(String),
    #[error("user {0:?} has changed")]
    Stale(UserId),
    #[error("another session has user {0:?}")]
    Busy(UserId),
    #[error("this session does not have user {0:?}")]
    LeaseLost(UserId),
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
            Self::Sqlite(_) | Self::Io(_) => StoreErrorKind::Unavailable,
            Self::Damaged(_) | Self::Corrupt(_) => StoreErrorKind::Corrupt,
            Self::TooNew { .. } => StoreErrorKind::TooNew,
            Self::Refused(_) => StoreErrorKind::Refused,
            Self::Stale(_) => StoreErrorKind::Stale,
            Self::Busy(_) => StoreErrorKind::Busy,
            Self::LeaseLost(_) => StoreErrorKind::LeaseLost,
        };
        StoreError::new(kind, Placed { place: place.to_string(), failure: self })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match (&error, error.sqlite_error_code()) {
            (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => {
                Self::Damaged(error.to_string())
            }
            (_, Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig)) => Self::Refused(error.to_string()),
            (
                Error::FromSqlConversionFailure(..)
                | Error::IntegralValueOutOfRange(..)
                | Error::InvalidColumnType(..)
                | Error::Utf8Error(..),
                _,
            ) => Self::Corrupt(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::Refused(format!("it cannot be stored: {error}")))
}

/// Reads a document, which is `what`.
pub(super) fn decode<T: DeserializeOwned>(what: &str, document: &str) -> Result<T> {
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
