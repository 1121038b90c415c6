//! A file's bytes, with a version that any later edit moves.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::adapters::files::{self, digest};
use crate::{Timestamp, Version};

/// No file system whose times are trusted rounds them by more.
const GRAIN: Duration = Duration::from_millis(1);
/// Enough grains for several ticks of the slowest clock.
const MOST_PAUSES: usize = 50;
const MOST_TRIES: usize = 5;

/// A hash of a file's inode, size, modification time and change time. No program can set the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp(pub u64);

impl Stamp {
    /// `None` where times are too coarse to tell edits apart, as on FAT, or there is no change time.
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        let [a, b, c, d] = times.map(i64::to_le_bytes);
        let parts = [metadata.ino().to_le_bytes(), metadata.len().to_le_bytes(), a, b, c, d];
        (metadata.ctime_nsec() % 1_000_000 != 0).then(|| Self(digest(parts.as_flattened())))
    }

    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }

    pub fn version(self) -> Version {
        version(self.0)
    }
}

pub(super) fn version(hash: u64) -> Version {
    format!("{hash:016x}").into()
}

/// Whether another edit now could leave the file's change time as it is.
#[cfg(target_os = "linux")]
fn is_within_tick(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().unwrap_or(0);
    let changed = Duration::new(seconds, metadata.ctime_nsec().try_into().unwrap_or(0));
    let rest = files::file_clock().and_then(|now| changed.saturating_add(GRAIN).checked_sub(now));
    // A time far ahead was set by another clock than the one that would stamp an edit now.
    rest.is_some_and(|rest| rest < Duration::from_secs(1))
}

/// No other system's times are trusted.
#[cfg(not(target_os = "linux"))]
fn is_within_tick(_: &Metadata) -> bool {
    false
}

pub(super) struct Snapshot {
    pub bytes: Vec<u8>,
    pub stamp: Option<Stamp>,
    pub modified: Option<Timestamp>,
}

impl Snapshot {
    /// `None` if there is no such file. A link that leads nowhere is an error.
    pub fn take(path: &Path, most_bytes: u64) -> io::Result<Option<Self>> {
        match Self::settled(path, most_bytes) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => match fs::symlink_metadata(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                Ok(link) if link.is_symlink() => Err(io::Error::other("it is a link that leads nowhere")),
                _ => Self::settled(path, most_bytes).map(Some),
            },
            snapshot => snapshot.map(Some),
        }
    }

    fn settled(path: &Path, most_bytes: u64) -> io::Result<Self> {
        let mut before = fs::metadata(path)?;
        for _ in 0..MOST_TRIES {
            (0..MOST_PAUSES).take_while(|_| is_within_tick(&before)).for_each(|_| std::thread::sleep(GRAIN));
            let is_settled = !is_within_tick(&before);
            let (bytes, after) = (files::read(path, &before, most_bytes)?, fs::metadata(path)?);
            let (stamp, modified) = (Stamp::of(&after), after.modified().ok());
            if stamp == Stamp::of(&before) && modified == before.modified().ok() {
                let stamp = stamp.filter(|_| is_settled);
                return Ok(Self { bytes, stamp, modified: modified.and_then(timestamp) });
            }
            before = after;
        }
        Err(io::Error::other("another program keeps changing it"))
    }

    pub fn version(&self) -> Version {
        self.stamp.map_or_else(|| version(digest(&self.bytes)), Stamp::version)
    }
}

/// A file's time can be set to anything, including what no calendar holds.
fn timestamp(time: SystemTime) -> Option<Timestamp> {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    chrono::DateTime::from_timestamp(since.as_secs().try_into().ok()?, since.subsec_nanos()).map(Into::into)
}
