//! Changes files so that neither a crash nor another program's save loses anything.
//!
//! New bytes go to a hidden draft, which is flushed and then takes the file's name. What it displaces
//! is kept under a hidden name until it has proved to be what the change was based on.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this is the adapters' file access")]

mod content;
mod directory;
mod draft;
mod hidden;
mod system;
mod verdict;

use std::fmt::Display;
use std::fs;
use std::io;
use std::path::Path;

pub(crate) use content::{check_size, digest, read};
pub(crate) use directory::{Directory, parent};
pub(crate) use draft::Draft;
#[cfg(all(target_os = "linux", feature = "vdir"))]
pub(crate) use system::file_clock;
pub(crate) use verdict::Verdict;
#[cfg(feature = "vdir")]
pub(crate) use {draft::remove, hidden::is_ours, system::is_local, system::rename_unless_taken};

use crate::{AdapterError, ErrorKind};

/// `fault` completes a sentence about the file.
pub(crate) fn mistake(path: &Path, fault: impl Display) -> AdapterError {
    AdapterError::misconfigured(format!("{} {fault}", path.display()))
}

pub(crate) fn failure(path: &Path, verb: &str, error: &io::Error) -> AdapterError {
    use io::ErrorKind as Io;
    let is_lasting = matches!(
        error.kind(),
        Io::NotFound
            | Io::PermissionDenied
            | Io::ReadOnlyFilesystem
            | Io::NotADirectory
            | Io::InvalidInput
            | Io::FileTooLarge
            | Io::ResourceBusy
    );
    let kind = if is_lasting { ErrorKind::Misconfigured } else { ErrorKind::Retry };
    AdapterError::new(kind, format!("{} cannot be {verb}: {error}", path.display()))
}

/// An account or a target as one part of a path, which cannot lead out of its directory.
pub(crate) fn plain_name(name: &str) -> Result<&str, AdapterError> {
    let is_syntax = |c: char| c.is_control() || matches!(c, '/' | '\\' | ':');
    match name.is_empty() || name.starts_with('.') || name.contains(is_syntax) {
        true => Err(AdapterError::misconfigured(format!("{name:?} cannot be the name of a file"))),
        false => Ok(name),
    }
}

/// Replaces the `old` bytes of one file by `new`, durably, and through any link to it.
pub(crate) fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<Verdict> {
    let real = fs::canonicalize(path)?;
    let directory = Directory::enter_swept(parent(&real))?;
    let draft = Draft::replacing(&real, digest(old), new)?;
    directory.flush_drafts(&[&draft])?;
    let verdict = draft.publish()?;
    directory.flush().map(|()| verdict)
}

/// Makes a file, and its directory, unless there is one.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(parent(path))?;
    let directory = Directory::enter_swept(parent(path))?;
    let draft = Draft::creating(path, bytes)?;
    directory.flush_drafts(&[&draft])?;
    draft.publish().and_then(|_| directory.flush())
}

/// Clears up after a process that was killed while it replaced this file.
pub(crate) fn sweep_beside(path: &Path) {
    // The file can be read whether or not its directory can.
    drop(fs::canonicalize(path).and_then(|real| Directory::enter_swept(parent(&real))));
}

#[cfg(test)]
mod tests;

/// A name for a file or a folder that is the same by whichever path it is reached. `None` if it is not there.
pub(crate) fn identity(path: &Path) -> Option<String> {
    Some(path.canonicalize().ok()?.to_string_lossy().into_owned())
}
