//! Opening a database without harming one that is not ours to change.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it waits for locks")]

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use super::database::{Database, IN_MEMORY};
use super::failure::{Failure, Result};
use super::file::{connect, create_private, make_private};
use super::schema::{self, Prefix, STEPS};
use super::settings::{Owner, Settings};
use super::{SqliteStore, backup};
use crate::host::{Clock, SystemClock};
use crate::store::StoreError;

/// How to open a [`SqliteStore`].
#[derive(Clone)]
#[must_use]
pub struct SqliteOptions {
    table_prefix: Option<String>,
    clock: Arc<dyn Clock>,
    lock_timeout: Duration,
    check_up_to: u64,
    ends_dead_sessions: bool,
}

impl SqliteStore {
    /// Opens a file of its own with the default [options](SqliteOptions::open). A new file can be read
    /// only by its owner.
    pub fn open(path: impl AsRef<Path>) -> std::result::Result<Self, StoreError> {
        Self::options().open(path)
    }

    /// The default options.
    pub fn options() -> SqliteOptions {
        SqliteOptions::default()
    }
}

impl Default for SqliteOptions {
    fn default() -> Self {
        Self {
            table_prefix: None,
            clock: Arc::new(SystemClock),
            lock_timeout: Duration::from_secs(30),
            check_up_to: 16 << 20,
            ends_dead_sessions: false,
        }
    }
}

impl SqliteOptions {
    /// Lives inside the application's database, in tables and views whose names start with `prefix`.
    /// The file's `user_version`, journal mode and permissions stay the application's.
    ///
    /// A prefix is a letter and up to 31 letters, digits and underscores.
    pub fn table_prefix(self, prefix: impl Into<String>) -> Self {
        Self { table_prefix: Some(prefix.into()), ..self }
    }

    /// The clock on which leases run. Default the machine's.
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// How long a call waits for another connection's transaction before it fails as
    /// [`Unavailable`](crate::store::StoreErrorKind::Unavailable). Default 30 seconds, and at most a day.
    pub fn lock_timeout(self, timeout: Duration) -> Self {
        Self { lock_timeout: timeout.min(Duration::from_hours(24)), ..self }
    }

    /// A database of up to this many bytes gets a [`check`](SqliteStore::check) as it is opened. In a
    /// larger one, damage is found when it is read. Default 16 MiB.
    pub fn check_up_to(self, bytes: u64) -> Self {
        Self { check_up_to: bytes, ..self }
    }

    /// If no other connection has the file open as it is opened, the sessions that it shows as running died
    /// with their process. This ends their leases, so that nobody waits for them to run out. It does nothing
    /// with a [`table_prefix`](Self::table_prefix).
    pub fn end_dead_sessions(self) -> Self {
        Self { ends_dead_sessions: true, ..self }
    }

    /// Opens the file, making it if there is none, and migrates it to this release's format.
    ///
    /// A file that is [damaged](crate::store::StoreErrorKind::Corrupt), was written by a
    /// [later release](crate::store::StoreErrorKind::TooNew), or is
    /// [another program's](crate::store::StoreErrorKind::Refused) is left as it is.
    pub fn open(self, path: impl AsRef<Path>) -> std::result::Result<SqliteStore, StoreError> {
        let path = path.as_ref();
        let open = || {
            let database = self.open_file(path)?;
            if !self.ends_dead_sessions || self.table_prefix.is_some() || !has_sessions(&database)? {
                return Ok(database);
            }
            drop(database);
            end_sessions_if_alone(&self.settings()?, path)?;
            self.open_file(path)
        };
        open().map(SqliteStore::new).map_err(|failure: Failure| failure.at(path.display()))
    }

    /// A store in memory with the content of a file, which is not migrated, so that an earlier release can
    /// still open it. It refuses what [`open`](Self::open) does.
    pub fn open_copy(self, path: impl AsRef<Path>) -> std::result::Result<SqliteStore, StoreError> {
        let path = path.as_ref();
        let copy = || {
            let settings = self.settings()?;
            let (connection, _) = self.connect_checked(path, &settings)?;
            let copy = backup::in_memory(&Database::new(connection, path.display().to_string(), settings))?;
            copy.with(|connection| schema::migrate(connection, &copy.settings.prefix, STEPS))?;
            Ok(SqliteStore::new(copy))
        };
        copy().map_err(|failure: Failure| failure.at(path.display()))
    }

    /// Makes an empty store that has no file, for tests.
    pub fn in_memory(self) -> std::result::Result<SqliteStore, StoreError> {
        let make = || {
            let settings = self.settings()?;
            let mut connection = settings.configured(Connection::open_in_memory()?)?;
            schema::migrate(&mut connection, &settings.prefix, STEPS)?;
            Ok(SqliteStore::new(Database::new(connection, IN_MEMORY.into(), settings)))
        };
        make().map_err(|failure: Failure| failure.at(IN_MEMORY))
    }

    fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            prefix: Prefix::new(self.table_prefix.as_deref().unwrap_or("hubsync_"))?,
            clock: self.clock.clone(),
            owner: if self.table_prefix.is_some() { Owner::Application } else { Owner::Store },
            lock_timeout: self.lock_timeout,
        })
    }

    fn open_file(&self, path: &Path) -> Result<Database> {
        let settings = self.settings()?;
        match create_private(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let (mut connection, format) = self.connect_checked(path, &settings)?;
        if settings.owner == Owner::Store {
            if format == 0 {
                make_private(path)?;
            }
            #[cfg(unix)]
            super::file::hide_from_the_world(path);
            use_wal(&connection, settings.lock_timeout)?;
        }
        if format < STEPS.len() {
            schema::migrate(&mut connection, &settings.prefix, STEPS)?;
        }
        Ok(Database::new(connection, path.display().to_string(), settings))
    }

    /// A connection to a file that we may use, and its format.
    fn connect_checked(&self, path: &Path, settings: &Settings) -> Result<(Connection, usize)> {
        let connection = connect(path)?;
        // Closing would otherwise copy a log that is left from a crash into a file that we refuse.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let mut connection = settings.configured(connection)?;
        let format = self.inspect(&*connection.transaction()?, settings)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok((connection, format))
    }

    /// Returns the format of a database that we may use. It writes nothing.
    fn inspect(&self, connection: &Connection, settings: &Settings) -> Result<usize> {
        let format = schema::format(connection, &settings.prefix, STEPS)?;
        let any = |sql: &str| connection.prepare(&settings.prefix.fill(sql))?.exists([]);
        if format > 0 || any("SELECT 1 FROM sqlite_master WHERE name = '{p}data_entries'")? {
            schema::check_tables(connection, &settings.prefix, format)?;
        }
        if format == 0 && settings.owner == Owner::Store && any("SELECT 1 FROM sqlite_master")? {
            return Err(Failure::Refused(
                "it is another program's database; to keep the state in it, give a table prefix".into(),
            ));
        }
        let number =
            |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).map(u64::from);
        if format > 0 && number("page_count")? * number("page_size")? <= self.check_up_to {
            settings.check(connection, format)?;
        }
        Ok(format)
    }
}

impl fmt::Debug for SqliteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteOptions")
            .field("table_prefix", &self.table_prefix)
            .field("lock_timeout", &self.lock_timeout)
            .field("check_up_to", &self.check_up_to)
            .field("ends_dead_sessions", &self.ends_dead_sessions)
            .finish_non_exhaustive()
    }
}

fn has_sessions(database: &Database) -> Result<bool> {
    let sql = database.settings.prefix.fill("SELECT 1 FROM {p}data_users WHERE started IS NOT NULL");
    database.with(|connection| Ok(connection.prepare(&sql)?.exists([])?))
}

/// Every connection to a file in WAL mode keeps a shared lock on it, so an exclusive one shows that there
/// is no other. A failed attempt can keep new readers out, which is why its connection is closed at once.
fn end_sessions_if_alone(settings: &Settings, path: &Path) -> Result<()> {
    let connection = settings.configured(connect(path)?)?;
    connection.busy_timeout(Duration::ZERO)?;
    let sql = "PRAGMA locking_mode = EXCLUSIVE;
            UPDATE {p}data_users SET session = NULL, started = NULL, leased_until = NULL WHERE started IS NOT NULL";
    match connection.execute_batch(&settings.prefix.fill(sql)) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(()),
        result => Ok(result?),
    }
}

fn use_wal(connection: &Connection, timeout: Duration) -> Result<()> {
    let start = Instant::now();
    // When two connections make this change at once, SQLite fails one of them rather than let it wait.
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || start.elapsed() >= timeout {
            return Err(error.into());
        }
        thread::sleep(Duration::from_millis(5));
    }
    // Commits in a row touch many of the same pages, which a longer log copies back only once.
    connection.pragma_update(None, "wal_autocheckpoint", 8192)?;
    Ok(connection.pragma_update(None, "journal_size_limit", 64 << 20)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_commit_goes_to_a_log_that_is_flushed() {
        let directory = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(directory.path().join("state.db")).unwrap();
        let sql = "SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_fullfsync";
        let read = |connection: &mut Connection| Ok(connection.query_row(sql, [], |row| row.try_into())?);
        assert_eq!(store.database().with::<(String, u8, bool)>(read).unwrap(), ("wal".into(), 3, true));
    }
}
