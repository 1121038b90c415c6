//! Reads a file whole, and replaces it in one step.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this is the adapter's file access")]

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::{AdapterError, ErrorKind};

const MOST_BYTES: u64 = 128 << 20;

/// `fault` completes a sentence about the file.
pub(super) fn mistake(path: &Path, fault: impl Display) -> AdapterError {
    AdapterError::misconfigured(format!("{} {fault}", path.display()))
}

fn failure(path: &Path, verb: &str, error: &io::Error) -> AdapterError {
    use io::ErrorKind as Io;
    let is_lasting = matches!(
        error.kind(),
        Io::NotFound | Io::PermissionDenied | Io::ReadOnlyFilesystem | Io::NotADirectory
    );
    let kind = if is_lasting { ErrorKind::Misconfigured } else { ErrorKind::Retry };
    AdapterError::new(kind, format!("{} cannot be {verb}: {error}", path.display()))
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, AdapterError> {
    let failure = |error| failure(path, "read", &error);
    let too_large = || mistake(path, "is larger than 128 MiB");
    match fs::metadata(path).map_err(failure)? {
        metadata if !metadata.is_file() => return Err(mistake(path, "is not a file")),
        metadata if metadata.len() > MOST_BYTES => return Err(too_large()),
        _ => {}
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)).map_err(failure)?;
    if bytes.len() as u64 > MOST_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Replaces `old` by `new`, keeping the file's permissions and any link to it. Returns false, having
/// changed nothing, if someone has saved the file meanwhile.
pub(super) fn replace(path: &Path, old: &[u8], new: &[u8]) -> Result<bool, AdapterError> {
    let failure = |error| failure(path, "written", &error);
    if new.len() as u64 > MOST_BYTES {
        return Err(mistake(path, "would be larger than 128 MiB"));
    }
    let real = fs::canonicalize(path).map_err(failure)?;
    let (metadata, directory) = (fs::metadata(&real).map_err(failure)?, real.parent().unwrap_or(&real));
    if metadata.permissions().readonly() {
        return Err(mistake(path, "is read-only"));
    }
    let mut draft = tempfile::Builder::new().prefix(".hubsync-").tempfile_in(directory).map_err(failure)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may keep it in a group of theirs.
        let keep = |owner| fchown(draft.as_file(), owner, Some(metadata.gid()));
        drop(keep(Some(metadata.uid())).or_else(|_| keep(None)));
    }
    draft.write_all(new).map_err(failure)?;
    draft.as_file().set_permissions(metadata.permissions()).map_err(failure)?;
    draft.as_file().sync_all().map_err(failure)?;
    if read(&real)? != old {
        return Ok(false);
    }
    draft.persist(&real).map_err(|error| failure(error.error))?;
    // Windows and some file systems cannot sync a directory.
    drop(File::open(directory).and_then(|directory| directory.sync_all()));
    Ok(true)
}

/// Makes a file, unless there is one.
pub(super) fn create(path: &Path, bytes: &[u8]) -> Result<(), AdapterError> {
    let failure = |error| failure(path, "made", &error);
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failure)?;
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        file => {
            file.and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all())).map_err(failure)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_was_saved_meanwhile_is_not_replaced() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("people.csv");
        fs::write(&path, "theirs").unwrap();
        assert!(!replace(&path, b"as we read it", b"ours").unwrap());
        assert_eq!(read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
