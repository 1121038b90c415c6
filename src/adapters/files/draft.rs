//! New bytes on their way to a file's name.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::content::digest;
use super::{Verdict, hidden, system};

/// A hidden file beside its destination. It is removed if it is dropped unpublished.
pub(crate) struct Draft {
    /// `None` once it may be someone else's file.
    path: Option<PathBuf>,
    destination: PathBuf,
    /// The digests of the file that it replaces, and of itself.
    replaces: Option<[u64; 2]>,
}

fn check_writable(path: &Path) -> io::Result<fs::Metadata> {
    match fs::metadata(path)? {
        metadata if metadata.permissions().readonly() => {
            Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"))
        }
        metadata => Ok(metadata),
    }
}

/// Writing such a file in place would leave half of it after a crash.
pub(super) fn explained(error: io::Error) -> io::Error {
    const MOUNTED: &str =
        "it is mounted on its own, so it cannot be replaced safely. Mount the folder that it is in instead";
    if error.kind() == io::ErrorKind::ResourceBusy { io::Error::new(error.kind(), MOUNTED) } else { error }
}

impl Draft {
    /// A draft for a name that is free.
    pub fn creating(destination: &Path, bytes: &[u8]) -> io::Result<Self> {
        Self::write(destination, bytes, OpenOptions::new(), None).map(|(draft, _)| draft)
    }

    /// A draft for a file, not a link, whose content has the digest `old`. It takes on the file's
    /// permissions and owner.
    pub fn replacing(destination: &Path, old: u64, bytes: &[u8]) -> io::Result<Self> {
        let model = check_writable(destination)?;
        let (draft, file) = Self::write(destination, bytes, system::private(), Some([old, digest(bytes)]))?;
        system::inherit(&file, destination, &model).map(|()| draft)
    }

    fn write(
        destination: &Path,
        bytes: &[u8],
        mut options: OpenOptions,
        replaces: Option<[u64; 2]>,
    ) -> io::Result<(Self, File)> {
        let path = hidden::draft_name(destination);
        let mut file = options.write(true).create_new(true).open(&path)?;
        let draft = Self { path: Some(path), destination: destination.into(), replaces };
        file.write_all(bytes).map(|()| (draft, file))
    }

    #[cfg(feature = "vdir")]
    pub fn destination(&self) -> &Path {
        &self.destination
    }

    #[cfg(feature = "vdir")]
    pub fn is_new(&self) -> bool {
        self.replaces.is_none()
    }

    pub(super) fn flush(&self) -> io::Result<()> {
        let mut options = OpenOptions::new();
        // Windows flushes only what is open for writing.
        options.read(true).write(cfg!(windows));
        self.path.iter().try_for_each(|path| options.open(path)?.sync_all())
    }

    /// Gives it its name, once it is flushed. After an error nothing has changed.
    pub fn publish(mut self) -> io::Result<Verdict> {
        let path = self.path.clone().ok_or(io::ErrorKind::NotFound)?;
        let Some(known @ [old, _]) = self.replaces else {
            let verdict = system::rename_unless_taken(&path, &self.destination)?;
            self.path.take_if(|_| verdict == Verdict::Made);
            return Ok(verdict);
        };
        if !hidden::holds(&self.destination, &[old]) {
            return Ok(Verdict::Overtaken);
        }
        let aside = hidden::aside_name(&self.destination, known);
        fs::rename(&path, &aside)?;
        self.path = None;
        swap_in(&aside, &self.destination, old).map_err(explained)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // If this fails, the next sweep finds it.
        drop(self.path.as_ref().map(fs::remove_file));
    }
}

/// Exchanges the two files, and back again if that displaced a save made since the last check.
pub(super) fn swap_in(aside: &Path, destination: &Path, old: u64) -> io::Result<Verdict> {
    let verdict = match system::exchange(aside, destination) {
        Ok(()) if hidden::holds(aside, &[old]) => {
            drop(fs::remove_file(aside));
            return Ok(Verdict::Made);
        }
        Ok(()) => Ok(system::exchange(aside, destination).map_or(Verdict::Made, |()| Verdict::Overtaken)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Verdict::Overtaken),
        Err(error) if system::is_unsupported(&error) => rename_over(aside, destination, old),
        Err(error) => Err(error),
    };
    hidden::clear(aside);
    verdict
}

/// For where names cannot be exchanged. A second name keeps hold of the displaced file, so that a save
/// into it since the last check can be put back.
pub(super) fn rename_over(new: &Path, destination: &Path, old: u64) -> io::Result<Verdict> {
    let kept = hidden::aside_name(destination, [old; 2]);
    let is_kept = fs::hard_link(destination, &kept).is_ok();
    let verdict = match hidden::holds(destination, &[old]) {
        true => fs::rename(new, destination).map(|()| Verdict::Made),
        false => Ok(Verdict::Overtaken),
    };
    if is_kept && matches!(verdict, Ok(Verdict::Made)) && !hidden::holds(&kept, &[old]) {
        return Ok(fs::rename(&kept, destination).map_or(Verdict::Made, |()| Verdict::Overtaken));
    }
    drop(fs::remove_file(&kept));
    verdict
}

/// Removes a file whose content has the digest `old`. Of a link, only the link goes.
#[cfg(feature = "vdir")]
pub(crate) fn remove(path: &Path, old: u64) -> io::Result<Verdict> {
    let aside = hidden::aside_name(path, [old; 2]);
    let moved = check_writable(path).and_then(|_| fs::rename(path, &aside));
    match moved {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Verdict::Overtaken),
        moved => moved.map_err(explained)?,
    }
    if hidden::holds(&aside, &[old]) {
        drop(fs::remove_file(&aside));
        return Ok(Verdict::Made);
    }
    drop(system::rename_unless_taken(&aside, path));
    hidden::clear(&aside);
    Ok(Verdict::Overtaken)
}
