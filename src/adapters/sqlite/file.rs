//! A database's file, which only its owner should read.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it makes files")]

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use rusqlite::{Connection, OpenFlags};

use super::failure::Result;

pub(super) fn connect(path: &Path) -> Result<Connection> {
    // SQLite gives a meaning to relative names such as `:memory:` and `file:x`.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Ok(Connection::open_with_flags(std::path::absolute(path)?, flags)?)
}

/// Makes an empty file that only its owner can read. SQLite gives its side files the same mode.
pub(super) fn create_private(path: &Path) -> io::Result<()> {
    // Closing a file drops all of the process's locks on it, so no other thread may have any yet.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

/// For an empty file that someone else made.
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(())
}

/// A file that was restored or copied may have been made readable by everyone, and its side files with it.
/// Access for a group is someone's choice, and stays. So does a mode that only another owner could change.
#[cfg(unix)]
pub(super) fn hide_from_the_world(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    let Ok(path) = fs::canonicalize(path) else { return };
    for suffix in ["", "-wal", "-shm"] {
        let mut name = path.clone().into_os_string();
        name.push(suffix);
        if let Ok(mode) = fs::metadata(&name).map(|file| file.permissions().mode())
            && mode & 0o007 != 0
        {
            _ = fs::set_permissions(&name, fs::Permissions::from_mode(mode & 0o700));
        }
    }
}
