//! The SQLite file that holds the state.

use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy as _;
use hubsync::sqlite::SqliteStore;
use hubsync::store::{Dispatcher, Lease, UserDirectory};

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
        (Purpose::Rehearse, true) => idle_copy(path)?,
        _ => SqliteStore::options().end_dead_sessions().open(path)?,
    })
}

/// The command's own folder, which need not be there.
pub fn home() -> Result<PathBuf, Failure> {
    let folders = etcetera::choose_base_strategy()
        .map_err(|_| Failure::new("there is no home folder; set HOME, or name a state with --state FILE"))?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("hubsync"))
}

/// The state for when none is named. With `is_wanted`, its folder is made.
pub fn usual(is_wanted: bool) -> Result<PathBuf, Failure> {
    let folder = home()?;
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    if is_wanted {
        builder
            .recursive(true)
            .create(&folder)
            .map_err(|error| Failure::new(format_args!("{folder:?} cannot be made: {error}")))?;
    }
    Ok(folder.join("state.db"))
}

pub fn missing(path: &Path) -> Failure {
    let path = quoted(&path.to_string_lossy());
    Failure::new(format_args!(
        "nothing has been synced with {path}. Start with: hubsync sync --state {path} PLACE PLACE"
    ))
}

/// No session runs in a copy, whatever had the users when it was made.
fn idle_copy(path: &Path) -> Result<SqliteStore, Failure> {
    let copy = SqliteStore::options().open_copy(path)?;
    for user in copy.users(None, usize::MAX)? {
        if let Some(holder) = copy.schedule(&user.id)?.and_then(|schedule| schedule.holder) {
            copy.release(&Lease::new(user.id, holder.session, Duration::ZERO))?;
        }
    }
    Ok(copy)
}
