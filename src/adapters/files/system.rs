//! What differs between operating systems and file systems.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

#[cfg(target_os = "linux")]
use linux::{copy_attributes, rename_new};
#[cfg(target_os = "linux")]
pub(super) use linux::{exchange, flush_all};
#[cfg(all(target_os = "linux", feature = "vdir"))]
pub(crate) use linux::{file_clock, is_local};
#[cfg(all(not(target_os = "linux"), feature = "vdir"))]
pub(crate) use other::is_local;
#[cfg(not(target_os = "linux"))]
use other::{copy_attributes, rename_new};
#[cfg(not(target_os = "linux"))]
pub(super) use other::{exchange, flush_all};

use super::Verdict;

pub(super) fn is_unsupported(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
}

/// Renames a file, but never onto another.
pub(crate) fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<Verdict> {
    let by_link = || match fs::hard_link(from, to) {
        Ok(()) => {
            drop(fs::remove_file(from));
            Ok(())
        }
        Err(_) if fs::symlink_metadata(to).is_ok() => Err(io::ErrorKind::AlreadyExists.into()),
        // FAT has no links either.
        Err(_) => fs::rename(from, to),
    };
    match rename_new(from, to).or_else(|error| if is_unsupported(&error) { by_link() } else { Err(error) }) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(Verdict::Overtaken),
        renamed => renamed.map(|()| Verdict::Made),
    }
}

/// For a file that no one else may read until it has its permissions.
pub(super) fn private() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut, reason = "only Unix has modes"))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Gives `file` the owner and permissions of the one at `path`.
pub(super) fn inherit(file: &File, path: &Path, model: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may keep it in a group of theirs.
        let keep = |owner| fchown(file, owner, Some(model.gid()));
        drop(keep(Some(model.uid())).or_else(|_| keep(None)));
    }
    copy_attributes(path, file);
    // A file system without permissions may refuse even those that the file has.
    match file.metadata()?.permissions() == model.permissions() {
        true => Ok(()),
        false => file.set_permissions(model.permissions()),
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    use rustix::fs::{self, CWD, RenameFlags, XattrFlags};

    pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
        Ok(fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }

    pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
        Ok(fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
    }

    /// Flushes the directory's whole file system, if that reaches the disk.
    pub fn flush_all(directory: &File) -> Option<io::Result<()>> {
        // Most FUSE file systems are never told of it.
        const FUSE: fs::FsWord = 0x6573_5546;
        (fs::fstatfs(directory).ok()?.f_type != FUSE).then(|| Ok(fs::syncfs(directory)?))
    }

    /// Whether it is on a file system that this machine's kernel stamps. FUSE, 9p and virtiofs may be anyone's.
    #[cfg(feature = "vdir")]
    pub fn is_local(path: &Path) -> bool {
        const LOCAL: [u32; 13] = [
            0xEF53,      // ext2, ext3 and ext4
            0x5846_5342, // XFS
            0x9123_683E, // Btrfs
            0x2FC1_2FC1, // ZFS
            0xF2F5_2010, // F2FS
            0xCA45_1A4E, // bcachefs
            0x3153_464A, // JFS
            0x5265_4973, // ReiserFS
            0x3434,      // NILFS
            0x2405_1905, // UBIFS
            0x0102_1994, // tmpfs
            0x8584_58F6, // ramfs
            0x794C_7630, // overlayfs
        ];
        fs::statfs(path).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
    }

    /// The earliest time that a local file which is changed now can be given. It moves in ticks of up to 10 ms.
    #[cfg(feature = "vdir")]
    pub fn file_clock() -> Option<std::time::Duration> {
        rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse).try_into().ok()
    }

    /// Access control lists are among them. Those that we may not set are left out.
    pub fn copy_attributes(from: &Path, to: &File) {
        let mut names = [0; 4096];
        let length = fs::listxattr(from, &mut names[..]).unwrap_or(0);
        for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
            let mut value = vec![0; 1 << 16];
            if let Ok(length) = fs::getxattr(from, name, &mut value[..]) {
                _ = fs::fsetxattr(to, name, &value[..length], XattrFlags::empty());
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn rename_new(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn flush_all(_: &File) -> Option<io::Result<()>> {
        None
    }

    #[cfg(feature = "vdir")]
    pub fn is_local(_: &Path) -> bool {
        false
    }

    pub fn copy_attributes(_: &Path, _: &File) {}
}
