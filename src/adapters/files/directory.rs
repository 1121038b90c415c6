//! A directory that is being written to.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::{Draft, hidden, system};

/// Up to here, flushing each draft is quicker than flushing all that any program has written.
const FEW_DRAFTS: usize = 16;

/// A sweep holds a directory's lock for a moment. Another program, such as `flock`, may never let go.
const LOCK_TRIES: usize = 10;
const LOCK_PAUSE: Duration = Duration::from_millis(5);

/// While this is held, no process takes the directory's drafts for leftovers.
pub(crate) struct Directory(
    /// Windows cannot open a directory.
    Option<File>,
);

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Directory {
    pub fn enter(path: &Path) -> io::Result<Self> {
        if !fs::metadata(path)?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let handle = if cfg!(unix) { Some(File::open(path)?) } else { None };
        // Where we cannot have the lock no sweep can, and leftovers are told by their age.
        for _ in 0..LOCK_TRIES {
            match handle.as_ref().map(File::try_lock_shared) {
                Some(Err(fs::TryLockError::WouldBlock)) => std::thread::sleep(LOCK_PAUSE),
                _ => break,
            }
        }
        Ok(Self(handle))
    }

    pub fn enter_swept(path: &Path) -> io::Result<Self> {
        let names = fs::read_dir(path)?.filter_map(|entry| Some(entry.ok()?.file_name()));
        Self::sweep(path, &names.filter(|name| hidden::is_ours(name)).collect::<Vec<_>>());
        Self::enter(path)
    }

    /// Clears up these hidden files of ours, unless a writer is at work.
    pub fn sweep(path: &Path, names: &[OsString]) {
        if names.is_empty() {
            return;
        }
        let handle = File::open(path);
        let is_alone = match handle.as_ref().map(File::try_lock) {
            // Writers share the lock. Whoever keeps it to themselves is not one.
            Ok(Err(fs::TryLockError::WouldBlock))
                if handle.as_ref().is_ok_and(|it| it.try_lock_shared().is_ok()) =>
            {
                return;
            }
            locked => matches!(locked, Ok(Ok(()))),
        };
        let paths = names.iter().map(|name| path.join(name));
        paths.filter(|path| is_alone || hidden::is_old(path)).for_each(|path| hidden::clear(&path));
    }

    /// Puts these drafts, which are all in this directory, on the disk.
    pub fn flush_drafts(&self, drafts: &[&Draft]) -> io::Result<()> {
        let together = self.0.as_ref().filter(|_| drafts.len() > FEW_DRAFTS).and_then(system::flush_all);
        together.unwrap_or_else(|| drafts.iter().try_for_each(|draft| draft.flush()))
    }

    /// Puts its names on the disk.
    pub fn flush(&self) -> io::Result<()> {
        match self.0.as_ref().map_or(Ok(()), File::sync_all) {
            Err(error) if system::is_unsupported(&error) => Ok(()),
            flushed => flushed,
        }
    }
}
