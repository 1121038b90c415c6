//! What every connection of one store has in common.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::failure::{Failure, Result};
use super::schema::Prefix;
use crate::host::Clock;

/// Whose database it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Store,
    Application,
}

/// Options that have been found good.
#[derive(Clone)]
pub(super) struct Settings {
    pub prefix: Prefix,
    pub clock: Arc<dyn Clock>,
    pub owner: Owner,
    pub lock_timeout: Duration,
}

impl Settings {
    /// Sets what belongs to the connection, and nothing that is kept in the file.
    pub fn configured(&self, connection: Connection) -> Result<Connection> {
        connection.busy_timeout(self.lock_timeout)?;
        connection.set_prepared_statement_cache_capacity(90);
        // Plans must not depend on the values bound, or each new value prepares its statement again.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // EXTRA is FULL under WAL, and is what a rollback journal needs to survive a power cut.
        connection.execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
            PRAGMA cell_size_check = ON; PRAGMA cache_size = -16384;",
        )?;
        Ok(connection)
    }

    /// Reads every page that is ours, in a database of this format.
    pub fn check(&self, connection: &Connection, format: usize) -> Result<()> {
        // The application's own tables may need functions that this connection lacks.
        let parts = match self.owner {
            Owner::Store => vec!["1".into()],
            Owner::Application => self.prefix.tables(format).collect(),
        };
        for part in parts {
            let verdict: String =
                connection.query_row(&format!("PRAGMA quick_check({part})"), [], |row| row.get(0))?;
            if verdict != "ok" {
                return Err(Failure::Damaged(verdict.lines().last().unwrap_or_default().into()));
            }
        }
        Ok(())
    }

    /// Empties the log, which holds old copies of pages, unless that would mean waiting for a reader.
    pub fn empty_log(&self, connection: &Connection) -> Result<()> {
        connection.busy_timeout(Duration::ZERO)?;
        let emptied = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
        connection.busy_timeout(self.lock_timeout)?;
        Ok(emptied?)
    }
}
