//! One connection, and the transactions on it.

use std::io;
use std::sync::{Mutex, OnceLock, PoisonError};

use rusqlite::config::DbConfig;
use rusqlite::{CachedStatement, Connection, OptionalExtension, Params, Row, TransactionBehavior};

use super::failure::{Failure, Result};
use super::schema::{STEPS, known_format};
use super::settings::{Owner, Settings};
use super::statements::Statements;
use crate::UserId;
use crate::store::StoreError;

/// What errors call a database that has no file.
pub(super) const IN_MEMORY: &str = "the store in memory";

pub(super) struct Database {
    connection: Mutex<Connection>,
    /// What SQLite found wrong with the file. Nothing is written to it from then on.
    damage: OnceLock<String>,
    /// What errors call it.
    pub place: String,
    pub settings: Settings,
    pub sql: Statements,
}

/// An open transaction.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    connection: &'a Connection,
    pub sql: &'a Statements,
}

/// The number under which a user's rows are kept.
pub(super) type UserNumber = i64;

/// A record's id, as it is stored.
pub(super) type Id = [u8; 16];

impl Database {
    pub fn new(connection: Connection, place: String, settings: Settings) -> Self {
        let sql = Statements::new(&settings.prefix);
        Self { connection: Mutex::new(connection), damage: OnceLock::new(), place, settings, sql }
    }

    /// Names the file in a failure.
    pub fn placed<T>(&self, result: Result<T>) -> std::result::Result<T, StoreError> {
        result.map_err(|failure| failure.at(&self.place))
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        // A transaction is rolled back as a panic unwinds, so the connection is still good.
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(&mut connection);
        if let Err(Failure::Damaged(damage)) = &result {
            self.damage.get_or_init(|| damage.clone());
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        }
        result
    }

    /// Reads from one moment of the database.
    pub fn read<T>(&self, read: impl FnOnce(Work<'_>) -> Result<T>) -> Result<T> {
        self.with(|connection| read(Work { connection: &*connection.transaction()?, sql: &self.sql }))
    }

    /// As [`read`](Self::read), for one user. An unknown one has the default.
    pub fn read_user<T: Default>(
        &self,
        user: &UserId,
        read: impl FnOnce(Work<'_>, UserNumber) -> Result<T>,
    ) -> Result<T> {
        self.read(|work| work.user(user)?.map_or_else(|| Ok(T::default()), |number| read(work, number)))
    }

    /// Leaves no old copy of a row in the file or in its log.
    pub fn scrub(&self) -> Result<()> {
        self.with(|connection| {
            // Deleted rows are zeroed, but a row that was moved within the file may have left a copy behind. An
            // application's own file is not ours to rewrite, which would renumber its rows.
            if self.settings.owner == Owner::Store && self.damage.get().is_none() {
                connection.execute_batch("VACUUM")?;
            }
            match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
                false => Ok(()),
                true => {
                    Err(io::Error::new(io::ErrorKind::TimedOut, "a reader keeps the log from being emptied")
                        .into())
                }
            }
        })
    }

    /// Writes all or nothing.
    pub fn write<T>(&self, write: impl FnOnce(Work<'_>) -> Result<T>) -> Result<T> {
        self.with(|connection| {
            if let Some(damage) = self.damage.get() {
                return Err(Failure::Damaged(damage.clone()));
            }
            // A transaction that began by reading could not wait for another writer.
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let work = Work { connection: &transaction, sql: &self.sql };
            // A later release may have migrated the file since this one opened it.
            known_format(work.first(&self.sql.format, [])?, STEPS)?;
            let answer = write(work)?;
            transaction.commit()?;
            Ok(answer)
        })
    }
}

impl<'a> Work<'a> {
    pub fn statement(self, sql: &str) -> Result<CachedStatement<'a>> {
        Ok(self.connection.prepare_cached(sql)?)
    }

    /// Returns whether any row changed.
    pub fn execute(self, sql: &str, parameters: impl Params) -> Result<bool> {
        Ok(self.statement(sql)?.execute(parameters)? > 0)
    }

    /// Runs one statement for each of some parameters.
    pub fn each(self, sql: &str, all: impl IntoIterator<Item = impl Params>) -> Result<()> {
        let mut all = all.into_iter().peekable();
        if all.peek().is_some() {
            let mut statement = self.statement(sql)?;
            all.try_for_each(|parameters| statement.execute(parameters).map(drop))?;
        }
        Ok(())
    }

    /// The first column of the first row.
    pub fn first<T: rusqlite::types::FromSql>(self, sql: &str, parameters: impl Params) -> Result<Option<T>> {
        Ok(self.statement(sql)?.query_row(parameters, |row| row.get(0)).optional()?)
    }

    /// As [`first`](Self::first), for each of some parameters.
    pub fn firsts<T: rusqlite::types::FromSql>(
        self,
        sql: &str,
        all: impl Iterator<Item = impl Params>,
    ) -> Result<Vec<Option<T>>> {
        let mut statement = self.statement(sql)?;
        all.map(|parameters| Ok(statement.query_row(parameters, |row| row.get(0)).optional()?)).collect()
    }

    /// Up to `limit` rows.
    pub fn page<T>(
        self,
        sql: &str,
        parameters: impl Params,
        limit: usize,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.statement(sql)?.query_map(parameters, read)?.take(limit).collect::<rusqlite::Result<_>>()?)
    }

    /// The first column of up to `limit` rows.
    pub fn column<T: rusqlite::types::FromSql>(
        self,
        sql: &str,
        parameters: impl Params,
        limit: usize,
    ) -> Result<Vec<T>> {
        self.page(sql, parameters, limit, |row| row.get(0))
    }

    pub fn user(self, id: &UserId) -> Result<Option<UserNumber>> {
        self.first(&self.sql.user_number, [id.as_str()])
    }
}
