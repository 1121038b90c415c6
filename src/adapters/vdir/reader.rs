//! Reads a place's files, with what the account's data remembers of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::contents::Contents;
use super::renames;
use super::snapshot::{Snapshot, Stamp};
use super::stored::Notes;
use crate::Call;
use crate::adapters::files::{self, digest};
use crate::adapters::items::Format;

/// A smaller file is refused about as quickly as its refusal is looked up.
pub(super) const LARGE_BYTES: usize = 1 << 20;

/// For the length of one call.
pub(super) struct Reader {
    format: Format,
    notes: Notes,
    place: PathBuf,
    /// Tells the place from the account's others, wherever it is moved.
    context: String,
    /// Otherwise a server may stamp files by its own clock and tell us late, so only content shows an edit.
    is_local: bool,
}

fn subject(topic: &str, path: &Path) -> u64 {
    digest(&[topic.as_bytes(), path.as_os_str().as_encoded_bytes()].concat())
}

/// Another release may be able to read what this one cannot.
fn refusal_mark(stamp: Stamp) -> [u8; 8] {
    digest(&[env!("CARGO_PKG_VERSION").as_bytes(), &stamp.0.to_le_bytes()].concat()).to_le_bytes()
}

impl Reader {
    pub fn new(call: &Call<'_>, place: &Path, format: Format) -> Self {
        let target = call.target().map_or("", |target| target.as_str());
        let context = format!("{}\0{target}\0", call.domain().name());
        Self {
            format,
            notes: Notes::load(call),
            place: place.into(),
            context,
            is_local: files::is_local(place),
        }
    }

    pub fn save(&self, call: &Call<'_>) {
        self.notes.save(call);
    }

    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        if self.is_local { Stamp::of(&fs::metadata(path).ok()?) } else { None }
    }

    /// The same, without the walk along its path.
    pub fn stamp_of_entry(&self, entry: &fs::DirEntry) -> Option<Stamp> {
        let metadata = self.is_local.then(|| entry.metadata())?.ok()?;
        if metadata.is_symlink() { self.stamp(&entry.path()) } else { Stamp::of(&metadata) }
    }

    /// `None` if there is no such file.
    pub fn snapshot(&self, path: &Path, most_bytes: u64) -> io::Result<Option<Snapshot>> {
        let snapshot = Snapshot::take(path, most_bytes)?;
        Ok(snapshot.map(|it| Snapshot { stamp: it.stamp.filter(|_| self.is_local), ..it }))
    }

    /// Why this file was refused, if it has not changed since.
    pub fn refusal(&self, path: &Path) -> Option<String> {
        let subject = subject(self.format.extension(), path);
        let note = self.notes.get(subject);
        let (mark, why) = note.split_first_chunk()?;
        if self.stamp(path).is_some_and(|stamp| refusal_mark(stamp) == *mark) {
            return Some(String::from_utf8_lossy(why).into());
        }
        self.notes.set(subject, Vec::new());
        None
    }

    /// Remembers why a file cannot be read, and returns that.
    pub fn refuse(&self, path: &Path, snapshot: &Snapshot, why: String) -> String {
        if let Some(stamp) = snapshot.stamp.filter(|_| snapshot.bytes.len() >= LARGE_BYTES) {
            let note = [&refusal_mark(stamp), why.as_bytes()].concat();
            self.notes.set(subject(self.format.extension(), path), note);
        }
        why
    }

    /// Where the keys of a file's items are noted. A note under the file's whole path is moved there.
    fn subject_of_keys(&self, path: &Path) -> u64 {
        let within = subject(&self.context, path.strip_prefix(&self.place).unwrap_or(path));
        let whole = subject(self.format.component(), path);
        let note = self.notes.get(whole);
        if !note.is_empty() {
            self.notes.set(whole, Vec::new());
            self.notes.set(within, note);
        }
        within
    }

    /// The contents, in which each item with no UID has the key that it had before any renaming.
    pub fn follow_renames(&self, path: &Path, contents: Arc<Contents>) -> Arc<Contents> {
        let subject = self.subject_of_keys(path);
        let (renamed, note) = renames::follow(&contents, &self.notes.get(subject));
        self.notes.set(subject, note);
        renamed.map_or(contents, Arc::new)
    }

    /// For a file that is gone.
    pub fn forget(&self, path: &Path) {
        self.notes.set(self.subject_of_keys(path), Vec::new());
    }
}
