//! Copying a whole database, as it is at one moment.

#![allow(clippy::disallowed_methods, reason = "it removes a copy that failed")]

use std::path::Path;
use std::{fs, io};

use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use super::database::{Database, IN_MEMORY};
use super::failure::Result;
use super::file::{connect, create_private};

pub(super) fn in_memory(database: &Database) -> Result<Database> {
    let mut copy = Connection::open_in_memory()?;
    copy_into(database, &mut copy)?;
    Ok(Database::new(database.settings.configured(copy)?, IN_MEMORY.into(), database.settings.clone()))
}

pub(super) fn to_file(database: &Database, path: &Path) -> Result<()> {
    create_private(path)?;
    let copy = || copy_into(database, &mut database.settings.configured(connect(path)?)?);
    // Half a backup must not be taken for a whole one.
    copy().inspect_err(|_| drop(fs::remove_file(path)))
}

fn copy_into(database: &Database, copy: &mut Connection) -> Result<()> {
    database.with(|connection| match Backup::new(connection, copy)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(io::Error::new(io::ErrorKind::TimedOut, "the database is locked").into()),
    })
}
