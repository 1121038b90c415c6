//! The pool, with the statements for one schema.

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql};

use super::client::{Deadline, Fault, Pool};
use super::failure::about;
use super::statements::Statements;
use crate::UserId;
use crate::adapters::relational::Result;
use crate::host::Clock;
use crate::store::StoreError;

/// For work that grows with what is stored: a migration, or erasing a user.
pub(super) const LONG_TIMEOUT: Duration = Duration::from_hours(1);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Database {
    pub pool: Pool,
    pub sql: Statements,
    /// Names the store in messages.
    pub place: String,
    pub timeout: Duration,
    pub clock: Option<Arc<dyn Clock>>,
}

impl Database {
    /// Runs one statement as a transaction of its own, in one round trip. So a worker that freezes
    /// holds no lock.
    pub fn query(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>> {
        Ok(self.ask(self.timeout, sql, values)?)
    }

    pub fn ask(&self, time: Duration, sql: &str, values: Values<'_>) -> std::result::Result<Vec<Row>, Fault> {
        let deadline = Deadline::after(time);
        self.pool
            .lend(deadline)?
            .with(deadline, |connection| connection.query_prepared(sql, values, deadline))
    }

    /// Calls one of the functions that change a user.
    pub fn write(&self, user: &UserId, sql: &str, values: Values<'_>) -> Result<()> {
        self.ask(self.timeout, sql, values).map(drop).map_err(|fault| about(user, fault))
    }

    /// The first column of each row.
    pub fn column<T: FromSqlOwned>(&self, sql: &str, values: Values<'_>) -> Result<Vec<T>> {
        self.query(sql, values)?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// The time, unless the server is to read its own clock.
    pub fn now(&self) -> Option<i64> {
        self.clock.as_ref().map(|clock| clock.now().as_micros())
    }

    pub fn placed<T>(&self, work: impl FnOnce() -> Result<T>) -> std::result::Result<T, StoreError> {
        work().map_err(|failure| failure.at(&self.place))
    }
}

pub(super) fn limit(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// Short enough to be added to any time of day without overflow.
pub(super) fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX).min(i64::MAX / 2)
}
