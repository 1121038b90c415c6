//! The driver for SQLite.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, OpenFlags};

use super::{Connection, Dialect, Driver, SqlValue};
use crate::AdapterError;

/// A SQLite database. Its clones share one connection.
#[derive(Clone, Debug)]
pub struct Sqlite(Arc<Mutex<rusqlite::Connection>>);

impl Sqlite {
    /// Opens a file that exists. It enforces foreign keys, and waits up to 30 seconds for a lock.
    /// Set other pragmas with [`execute`](Driver::execute).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, AdapterError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Self::prepared(rusqlite::Connection::open_with_flags(path, flags))
    }

    /// An empty database that lasts as long as its clones do.
    pub fn in_memory() -> Result<Self, AdapterError> {
        Self::prepared(rusqlite::Connection::open_in_memory())
    }

    fn prepared(connection: rusqlite::Result<rusqlite::Connection>) -> Result<Self, AdapterError> {
        let connection = connection.map_err(classify)?;
        // A session has more statements than the cache has room for by default.
        connection.set_prepared_statement_cache_capacity(64);
        connection
            .execute_batch("PRAGMA busy_timeout = 30000; PRAGMA foreign_keys = ON")
            .map_err(classify)?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn connect(&self) -> Result<Box<dyn Connection + '_>, AdapterError> {
        Ok(Box::new(Held(self.0.lock().unwrap_or_else(PoisonError::into_inner))))
    }
}

struct Held<'a>(MutexGuard<'a, rusqlite::Connection>);

impl Connection for Held<'_> {
    fn query(&mut self, sql: &str, parameters: &[SqlValue]) -> Result<Vec<Vec<SqlValue>>, AdapterError> {
        let mut statement = self.0.prepare_cached(sql).map_err(classify)?;
        let rows = statement.query_map(rusqlite::params_from_iter(parameters.iter().map(lend)), |row| {
            (0..row.as_ref().column_count()).map(|column| row.get_ref(column).map(own)).collect()
        });
        rows.and_then(Iterator::collect).map_err(classify)
    }
}

fn lend(value: &SqlValue) -> ToSqlOutput<'_> {
    ToSqlOutput::Borrowed(match value {
        SqlValue::Null => ValueRef::Null,
        SqlValue::Integer(number) => ValueRef::Integer(*number),
        SqlValue::Real(number) => ValueRef::Real(*number),
        SqlValue::Text(text) => ValueRef::Text(text.as_bytes()),
        SqlValue::Bytes(bytes) => ValueRef::Blob(bytes),
    })
}

fn own(value: ValueRef<'_>) -> SqlValue {
    match value {
        ValueRef::Null => SqlValue::Null,
        ValueRef::Integer(number) => SqlValue::Integer(number),
        ValueRef::Real(number) => SqlValue::Real(number),
        ValueRef::Text(bytes) => {
            str::from_utf8(bytes).map_or_else(|_| SqlValue::Bytes(bytes.into()), Into::into)
        }
        ValueRef::Blob(bytes) => SqlValue::Bytes(bytes.into()),
    }
}

fn classify(error: rusqlite::Error) -> AdapterError {
    use ErrorCode as Code;
    match error.sqlite_error_code() {
        Some(Code::ConstraintViolation | Code::TypeMismatch | Code::TooBig) => AdapterError::rejected(error),
        None
        | Some(
            Code::Unknown | Code::CannotOpen | Code::NotADatabase | Code::ReadOnly | Code::PermissionDenied,
        ) => AdapterError::misconfigured(error),
        Some(_) => AdapterError::retry(error),
    }
}
