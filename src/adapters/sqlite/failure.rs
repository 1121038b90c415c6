//! What SQLite's errors mean to a hub.

use std::io;

use rusqlite::{Error, ErrorCode};

pub(super) use crate::adapters::relational::{Failure, Result, decode, encode, encode_user, unstorable};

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
            _ => Self::Unavailable(error.into()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.into())
    }
}
