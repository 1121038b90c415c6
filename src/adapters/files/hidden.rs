//! Our hidden files. Their names say enough to clear them up safely after a crash.

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::content::{digest, read};
use super::system;

const PREFIX: &str = ".hubsync-";
const MOST_BYTES: u64 = 1 << 30;

fn random() -> u64 {
    RandomState::new().hash_one(())
}

pub(super) fn draft_name(destination: &Path) -> PathBuf {
    destination.with_file_name(format!("{PREFIX}{:016x}.tmp", random()))
}

/// A name for what is displaced from `destination`, which is worth nothing if it has a `known` digest.
pub(super) fn aside_name(destination: &Path, [old, new]: [u64; 2]) -> PathBuf {
    let extension = destination.extension().and_then(OsStr::to_str);
    let extension = extension.filter(|text| text.len() < 9 && !text.contains('-')).unwrap_or("txt");
    destination.with_file_name(format!("{PREFIX}{:016x}-{old:016x}-{new:016x}-{extension}.tmp", random()))
}

fn parts(name: &OsStr) -> Option<Vec<&str>> {
    let parts: Vec<_> = name.to_str()?.strip_prefix(PREFIX)?.strip_suffix(".tmp")?.split('-').collect();
    let is_number = |part: &&str| part.len() == 16 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    (matches!(parts.len(), 1 | 4) && parts.iter().take(3).all(is_number)).then_some(parts)
}

pub(crate) fn is_ours(name: &OsStr) -> bool {
    parts(name).is_some()
}

/// Whether it is too old for a writer to be at work on it.
pub(super) fn is_old(path: &Path) -> bool {
    let age = fs::symlink_metadata(path).and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
    matches!(age, Ok(Ok(age)) if age > Duration::from_hours(1))
}

/// Whether the file's content has one of these digests.
pub(super) fn holds(path: &Path, digests: &[u64]) -> bool {
    let bytes = fs::metadata(path).and_then(|metadata| read(path, &metadata, MOST_BYTES));
    bytes.is_ok_and(|bytes| digests.contains(&digest(&bytes)))
}

/// Removes a hidden file of ours. If it is someone's save, it gets a visible name instead. A failure
/// leaves it for the next sweep.
pub(super) fn clear(path: &Path) {
    let Some(parts) = path.file_name().and_then(parts) else { return };
    let number = |text| u64::from_str_radix(text, 16).unwrap_or_default();
    match parts[..] {
        [id, old, new, extension] if !holds(path, &[number(old), number(new)]) => {
            drop(system::rename_unless_taken(
                path,
                &path.with_file_name(format!("recovered-{id}.{extension}")),
            ));
        }
        _ => drop(fs::remove_file(path)),
    }
}
