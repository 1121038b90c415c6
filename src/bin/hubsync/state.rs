//! The SQLite file that holds the state.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use hubsync::StateStore;
use hubsync::sqlite::SqliteStore;
use hubsync::store::Lease;

use crate::Failure;
use crate::output::quoted;

/// What the hub is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To sync. The state is made if need be, and learns of new places and users.
    Sync,
    /// To try a sync. The hub has a copy of the state, which learns of them instead.
    Rehearse,
    /// To ask or decide. The state must exist, and its places and users stay as they are.
    Consult,
}

/// Only [`Purpose::Sync`] makes the file.
pub fn open(path: &Path, purpose: Purpose) -> Result<SqliteStore, Failure> {
    Ok(match (purpose, path.exists()) {
        (Purpose::Consult, false) => return Err(missing(path)),
        (Purpose::Rehearse, false) => SqliteStore::options().in_memory()?,
        (Purpose::Rehearse, true) => SqliteStore::open(path)?.snapshot()?,
        _ => SqliteStore::open(path)?,
    })
}

pub fn missing(path: &Path) -> Failure {
    let path = quoted(&path.to_string_lossy());
    Failure::new(format_args!(
        "nothing has been synced with {path}. Start with: hubsync sync --state {path} PLACE PLACE"
    ))
}

/// Each running command has a shared lock on a file beside the state. If no other has, the user's
/// lease is a killed process's, and there is no need to wait for it to run out.
pub fn announce(state: &Path, store: &SqliteStore, user: &str) -> Result<Option<File>, Failure> {
    let mut path = fs::canonicalize(state)?.into_os_string();
    path.push("-lock");
    let Ok(file) = File::options().create(true).append(true).read(true).open(path) else { return Ok(None) };
    if file.try_lock().is_ok() {
        if let Some(holder) = store.schedule(&user.into())?.and_then(|schedule| schedule.holder) {
            store.release(&Lease::new(user, holder.session, Duration::ZERO))?;
        }
        file.unlock()?;
    }
    Ok(file.lock_shared().ok().map(|()| file))
}
