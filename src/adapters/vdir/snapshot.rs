//! A file's bytes, with a version that any later edit moves.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::adapters::files::{self, digest};
use crate::{Timestamp, Version};

/// File times move in ticks of up to 10 ms, so two edits closer than this may get the same one.
#[cfg(unix)]
const TICK: Duration = Duration::from_millis(20);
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

/// How long until another edit would move the file's change time.
#[cfg(unix)]
fn rest_of_tick(metadata: &Metadata) -> Duration {
    use std::os::unix::fs::MetadataExt;
    let seconds = metadata.ctime().try_into().unwrap_or(0);
    let changed = Duration::new(seconds, metadata.ctime_nsec().try_into().unwrap_or(0));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // A time far ahead was set by another clock than the one that would stamp an edit now.
    let rest = changed.saturating_add(TICK).saturating_sub(now);
    if rest > Duration::from_secs(1) { Duration::ZERO } else { rest.min(TICK) }
}

#[cfg(not(unix))]
fn rest_of_tick(_: &Metadata) -> Duration {
    Duration::ZERO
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
            std::thread::sleep(rest_of_tick(&before));
            let (bytes, after) = (files::read(path, &before, most_bytes)?, fs::metadata(path)?);
            let (stamp, modified) = (Stamp::of(&after), after.modified().ok());
            if stamp == Stamp::of(&before) && modified == before.modified().ok() {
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
