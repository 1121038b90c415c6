//! Reading the files of a folder.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use indexmap::IndexMap;

use super::contents::{Contents, Entry, Naming};
use super::names;
use super::reader::Reader;
use super::sightings::Sightings;
use super::snapshot::Snapshot;
use crate::adapters::files::failure;
use crate::adapters::items::Format;
use crate::adapters::parallel;
use crate::{AdapterError, Read, Row, RowId, Version};

pub(super) const MOST_BYTES: u64 = 64 << 20;

/// A folder, for the length of one call.
pub(super) struct Folder<'a> {
    pub path: PathBuf,
    pub format: Format,
    pub reader: &'a Reader,
    pub sightings: &'a Sightings,
    /// Its names as they are spelled, if the file system also opens other spellings.
    spellings: OnceLock<Option<HashSet<OsString>>>,
}

/// A file that has no broken item.
pub(super) struct ItemFile {
    pub snapshot: Snapshot,
    pub contents: Arc<Contents>,
}

impl ItemFile {
    /// Whether it holds one item, which is of our format.
    pub fn is_plain(&self) -> bool {
        self.contents.entries.contains_key("")
    }

    /// Whether it holds nothing: no item, and no component that we do not sync, such as a VFREEBUSY.
    pub fn is_empty(&self) -> bool {
        const FRAMES: [&[u8]; 4] = [b"VCALENDAR", b"VTIMEZONE", b"STANDARD", b"DAYLIGHT"];
        let is_content = |line: &[u8]| {
            line.split_at_checked("BEGIN:".len()).is_some_and(|(word, name)| {
                word.eq_ignore_ascii_case(b"BEGIN:")
                    && !FRAMES.iter().any(|frame| frame.eq_ignore_ascii_case(name.trim_ascii()))
            })
        };
        self.contents.entries.len() + self.contents.others == 0
            && !self.snapshot.bytes.split(|byte| matches!(byte, b'\r' | b'\n')).any(is_content)
    }

    pub fn version(&self, entry: &Entry) -> Version {
        if self.is_plain() { self.snapshot.version() } else { entry.version() }
    }

    pub fn row(&self, name: &str, key: &str, entry: &Entry) -> Row {
        let id = if key.is_empty() { name.into() } else { RowId::from(format!("{name}/{key}")) };
        let mut row = Row::new(id, entry.item.to_record()).version(self.version(entry));
        row.modified = self.snapshot.modified;
        row
    }
}

/// The positions of `ids`, by the file that each is in.
pub(super) fn by_file<'a>(ids: impl Iterator<Item = (usize, &'a RowId)>) -> IndexMap<&'a str, Vec<usize>> {
    let mut files = IndexMap::<_, Vec<_>>::new();
    ids.for_each(|(at, id)| files.entry(names::split(id.as_str()).0).or_default().push(at));
    files
}

impl<'a> Folder<'a> {
    pub fn new(path: PathBuf, format: Format, reader: &'a Reader, sightings: &'a Sightings) -> Self {
        Self { path, format, reader, sightings, spellings: OnceLock::new() }
    }

    pub fn failure(&self, verb: &str, error: &io::Error) -> AdapterError {
        failure(&self.path, verb, error)
    }

    pub fn path_of(&self, name: &str) -> Result<PathBuf, String> {
        let name = names::decode(name, self.format).ok_or("it is not the name of an item's file")?;
        Ok(self.path.join(name))
    }

    /// `None` if there is no such file. An error says why the file cannot be read.
    pub fn open(&self, name: &str) -> Result<Option<ItemFile>, String> {
        let path = self.path_of(name)?;
        self.reader.refusal(&path).map_or(Ok(()), Err)?;
        let snapshot = self.reader.snapshot(&path, MOST_BYTES).map_err(|error| error.to_string())?;
        let Some(snapshot) = snapshot.filter(|_| self.is_spelled(&path)) else {
            self.reader.forget(&path);
            return Ok(None);
        };
        let contents = Contents::parse(self.format, &snapshot.bytes, Naming::UnlessAlone)
            .and_then(|contents| contents.faults.first().cloned().map_or(Ok(contents), Err))
            .map_err(|fault| self.reader.refuse(&path, &snapshot, fault.to_string()))?;
        let file = ItemFile { contents: self.reader.follow_renames(&path, contents.into()), snapshot };
        match file.is_empty() {
            true => Err(self.reader.refuse(&path, &file.snapshot, "the file has no item in it".into())),
            false => Ok(Some(file)),
        }
    }

    /// Where case is ignored, a file renamed from `Ada` to `ada` must not be found under both names.
    fn is_spelled(&self, path: &Path) -> bool {
        let spellings = self.spellings.get_or_init(|| {
            let is_lower = path.extension() == Some(OsStr::new(self.format.extension()));
            let extension = self.format.extension();
            let other =
                path.with_extension(if is_lower { extension.to_uppercase() } else { extension.into() });
            fs::symlink_metadata(other).ok()?;
            let names = fs::read_dir(&self.path).ok()?.map(|entry| entry.map(|entry| entry.file_name()));
            names.collect::<io::Result<_>>().ok()
        });
        spellings.as_ref().is_none_or(|names| path.file_name().is_some_and(|name| names.contains(name)))
    }

    pub fn read(&self, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let read_file = |(name, positions): (&str, Vec<usize>)| {
            let file = self.open(name);
            let read = |at: usize| match (&file, names::split(ids[at].as_str()).1.unwrap_or_default()) {
                (Err(why), _) => Read::Unreadable(why.clone()),
                (Ok(None), _) => Read::Absent,
                (Ok(Some(file)), key) => {
                    file.contents.entries.get(key).map(|e| file.row(name, key, e)).into()
                }
            };
            positions.into_iter().map(|at| (at, read(at))).collect::<Vec<_>>()
        };
        let files = parallel::map(by_file(ids.iter().enumerate()), read_file);
        let mut reads: Vec<_> = files.into_iter().flatten().collect();
        reads.sort_unstable_by_key(|(at, _)| *at);
        // Afterwards, since a folder that went meanwhile made its files look deleted.
        fs::read_dir(&self.path).map_err(|error| self.failure("read", &error))?;
        Ok(reads.into_iter().map(|(_, read)| read).collect())
    }
}
