//! Reads a file, and replaces it in one step.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "this is the adapter's file access")]

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::Layout;
use crate::AdapterError;
pub(super) use crate::adapters::files::mistake;
use crate::adapters::files::{self, Verdict, digest, failure};

const MOST_BYTES: u64 = 128 << 20;
/// The header must be within so many bytes of the start.
pub(super) const HEAD_BYTES: usize = 1 << 20;

fn reading<T>(path: &Path, work: impl FnOnce(&Metadata) -> io::Result<T>) -> Result<T, AdapterError> {
    fs::metadata(path).and_then(|metadata| work(&metadata)).map_err(|error| failure(path, "read", &error))
}

fn is_large(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.len() > HEAD_BYTES as u64
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, AdapterError> {
    reading(path, |metadata| files::read(path, metadata, MOST_BYTES))
}

/// The lines that the header may be among.
pub(super) fn read_head(path: &Path) -> Result<Vec<u8>, AdapterError> {
    reading(path, |metadata| {
        if !is_large(metadata) {
            return files::read(path, metadata, MOST_BYTES);
        }
        files::check_size(metadata.len(), MOST_BYTES)?;
        let mut head = Vec::new();
        File::open(path)?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        // No character may be cut in two. In big-endian UTF-16, a line break begins with a zero.
        let end = head.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(head.len());
        head.truncate(end);
        head.pop_if(|last| *last == 0 && end % 2 == 1);
        Ok(head)
    })
}

/// For a large file, a number that changes when it is saved or when `layout` does.
pub(super) fn stamp(path: &Path, layout: &Layout) -> Result<Option<u64>, AdapterError> {
    reading(path, |metadata| {
        if !is_large(metadata) {
            return Ok(None);
        }
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode = metadata.created().ok().map(from_epoch);
        let file = (metadata.len(), from_epoch(metadata.modified()?), inode);
        let facts = (file, layout.settings(), env!("CARGO_PKG_VERSION"));
        Ok(Some(digest(&serde_json::to_vec(&facts)?)))
    })
}

/// In nanoseconds, before or after it.
fn from_epoch(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH).unwrap_or_else(|before| before.duration()).as_nanos()
}

/// The file that LibreOffice or Excel keeps beside one that it has open.
pub(super) fn lock_beside(path: &Path) -> Option<PathBuf> {
    let paths = [path.to_owned()].into_iter().chain(fs::canonicalize(path));
    let locks = paths.flat_map(|path| {
        let name = path.file_name().unwrap_or_default().display();
        [format!(".~lock.{name}#"), format!("~${name}")].map(|lock| path.with_file_name(lock))
    });
    locks.into_iter().find(|lock| lock.exists())
}

/// Replaces `old` by `new`. Returns false, having changed nothing, if someone has saved the file meanwhile.
pub(super) fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<bool, AdapterError> {
    let verdict =
        files::check_size(new.len() as u64, MOST_BYTES).and_then(|()| files::replace(path, old, new));
    Ok(verdict.map_err(|error| failure(path, "written", &error))? == Verdict::Made)
}

/// Makes a file, unless there is one.
pub(super) fn create(path: &Path, bytes: &[u8]) -> Result<(), AdapterError> {
    files::create(path, bytes).map_err(|error| failure(path, "made", &error))
}
