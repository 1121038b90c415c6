//! The items of one file, each under a key that outlasts edits to the others.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::fingerprint::{Fingerprint, fingerprint};
use super::snapshot::version;
use crate::adapters::files::digest;
use crate::adapters::items::{self, Document, Fault, Format, Item};
use crate::adapters::parallel;
use crate::{Outcome, Version, Write};

/// Longer UIDs are hashed, because stores index ids.
const MOST_KEY_BYTES: usize = 200;

#[derive(Clone)]
pub(super) struct Contents {
    format: Format,
    document: Document,
    /// The items of our format.
    pub entries: IndexMap<String, Entry>,
    /// How many sound items of other formats it has.
    pub others: usize,
    /// Why each broken item is broken.
    pub faults: Vec<Fault>,
    /// How many remarks there are between its items.
    remarks: usize,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub item: Item,
    position: usize,
    digest: u64,
    /// Its key, were it the only one with its UID or name, and never renamed.
    pub name: String,
    /// What an item with no UID is known by once it is renamed.
    pub fingerprint: Fingerprint,
}

impl Entry {
    pub fn version(&self) -> Version {
        version(self.digest)
    }
}

/// How far a file's items need names.
#[derive(Clone, Copy)]
pub(super) enum Naming<'a> {
    /// An item that has its file to itself is known by the file, and has an empty key.
    UnlessAlone,
    /// Every item is named. Those that are also in these earlier contents need not be read for it.
    Always(Option<&'a Contents>),
}

fn uid_name(uid: &str) -> String {
    match uid.len() > MOST_KEY_BYTES || uid.contains(|c: char| c.is_control() || matches!(c, '#' | '(')) {
        true => format!("#{:016x}", digest(uid.as_bytes())),
        false => uid.into(),
    }
}

/// An item's name and fingerprint. Exports often have no UIDs, and none may be added to a file that has not changed.
fn identify(item: &Item) -> (String, Fingerprint) {
    if let Item::Calendar(item) = item
        && let Some(uid) = item.uid()
    {
        return (uid_name(&uid), Fingerprint::default());
    }
    let record = item.to_record();
    if let Some(uid) = items::uid(&record) {
        return (uid_name(uid), Fingerprint::default());
    }
    let fields: &[&str] = match item.format() == Format::Card {
        true => &["full_name", "given_name", "family_name"],
        false => &["title"],
    };
    let texts: Vec<_> = fields.iter().map(|field| record.text(field).unwrap_or_default()).collect();
    (hashed_key(digest(texts.join("\n").as_bytes())), fingerprint(&record, fields))
}

/// The key of an item that has no UID and no namesake.
pub(super) fn hashed_key(hash: u64) -> String {
    format!("##{hash:016x}")
}

pub(super) fn key_hash(key: &str) -> Option<u64> {
    u64::from_str_radix(key.strip_prefix("##")?, 16).ok()
}

/// What became of one write to a document.
pub(super) enum Step {
    Refused(Outcome),
    /// The item is now, or already was, at this position and of this name.
    Stands(usize, String),
    Removed,
}

/// A file as it would be after some writes.
pub(super) struct Revision {
    pub bytes: Vec<u8>,
    pub contents: Contents,
    /// One for each write.
    pub steps: Vec<Step>,
}

impl Contents {
    pub fn parse(format: Format, bytes: &[u8], naming: Naming<'_>) -> Result<Self, Fault> {
        let document = Document::parse(format, bytes)?;
        let mut ours = Vec::new();
        let mut faults = Vec::new();
        let mut others = 0;
        let mut remarks = 0;
        for (position, item) in document.items().into_iter().enumerate() {
            match item {
                Some(Ok(item)) if item.format() == format => ours.push((position, item)),
                Some(Ok(_)) => others += 1,
                Some(Err(fault)) => faults.push(fault),
                None => remarks += 1,
            }
        }
        let is_alone = matches!(naming, Naming::UnlessAlone) && ours.len() + others == 1;
        let known: HashMap<u64, &Entry> = match naming {
            Naming::Always(Some(earlier)) => earlier.entries.values().map(|e| (e.digest, e)).collect(),
            _ => HashMap::new(),
        };
        let entry = |(position, item): (usize, Item)| {
            let digest = digest(item.as_bytes());
            let (name, fingerprint) = match known.get(&digest) {
                _ if is_alone => (String::new(), Fingerprint::default()),
                Some(known) => (known.name.clone(), known.fingerprint),
                None => identify(&item),
            };
            Entry { item, position, digest, name, fingerprint }
        };
        Ok(Self { format, document, entries: keyed(parallel::map(ours, entry)), others, faults, remarks })
    }

    /// These contents with the keys that `new_key` gives for an entry's key and name, if it gives any.
    pub fn rekeyed(&self, new_key: impl Fn(&str, &str) -> Option<String>) -> Option<Self> {
        self.entries.iter().find_map(|(key, entry)| new_key(key, &entry.name))?;
        let mut contents = self.clone();
        let rekey = |(key, entry): (String, Entry)| (new_key(&key, &entry.name).unwrap_or(key), entry);
        contents.entries = contents.entries.into_iter().map(rekey).collect();
        Some(contents)
    }

    /// Why a file with no item at all is not just an empty one.
    pub fn why_unreadable(&self) -> Option<&Fault> {
        self.faults.first().filter(|_| self.entries.len() + self.others == 0)
    }

    /// The key and entry of an item that was written. A calendar may not keep it where it was put.
    pub fn find(&self, position: usize, name: &str) -> Option<(&String, &Entry)> {
        let among_namesakes = || {
            let index = self.entries.binary_search_by_key(&position, |_, entry| entry.position).ok()?;
            self.entries.get_index(index).filter(|(_, entry)| entry.name == name)
        };
        let by_key = || self.entries.get_key_value(name).filter(|(_, entry)| entry.name == name);
        let renamed =
            || self.entries.iter().find(|(key, entry)| entry.name == name && key_hash(key).is_some());
        self.entries.get_key_value("").or_else(by_key).or_else(among_namesakes).or_else(renamed)
    }

    /// Why an item that is not found may be there all the same.
    pub fn doubt(&self) -> Option<String> {
        self.faults.first().map(|fault| format!("it is missing from a damaged file, and counts as deleted if that is mended without it: {fault}"))
    }

    /// Carries out writes, each given with its item's key and the version that the item has for the hub.
    pub fn revise<'w>(
        &self,
        writes: impl Iterator<Item = (&'w Write, &'w str)>,
        version_of: impl Fn(&Entry) -> Version,
        naming: Naming<'_>,
    ) -> Result<Revision, Fault> {
        let mut editor = Editor {
            contents: self,
            document: self.document.clone(),
            added: HashMap::new(),
            changed: HashSet::new(),
            removed: Vec::new(),
        };
        let steps: Vec<_> = writes.map(|(write, key)| editor.write(write, key, &version_of)).collect();
        let Editor { mut document, mut removed, added, .. } = editor;
        removed.sort_unstable();
        // A file of cards that has only a remark left could not be told from a file of another kind.
        let is_emptied = self.format == Format::Card
            && self.faults.is_empty()
            && added.is_empty()
            && !removed.is_empty()
            && removed.len() == self.entries.len();
        document.retain(|position| !is_emptied && removed.binary_search(&position).is_err());
        let bytes = document.to_bytes();
        let contents = Self::parse(self.format, &bytes, naming)?;
        let expected = (self.entries.len() + added.len() - removed.len(), self.others, self.faults.len());
        if (contents.entries.len(), contents.others, contents.faults.len()) != expected {
            let broken = self.faults.first().map(|fault| format!("; mend it first: {fault}"));
            return Err(Fault::Invalid(format!(
                "its file would not read back{}",
                broken.unwrap_or_default()
            )));
        }
        let shift = |step: Result<Step, Fault>| match step {
            Ok(Step::Stands(position, name)) => {
                Step::Stands(position - removed.partition_point(|at| *at < position), name)
            }
            Ok(step) => step,
            Err(fault) => Step::Refused(Outcome::Rejected(fault.to_string())),
        };
        Ok(Revision { bytes, contents, steps: steps.into_iter().map(shift).collect() })
    }
}

/// Namesakes are told apart by their content, for their order changes when one of them goes.
fn keyed(entries: Vec<Entry>) -> IndexMap<String, Entry> {
    let mut counts = HashMap::<&str, usize>::new();
    entries.iter().for_each(|entry| *counts.entry(&entry.name).or_default() += 1);
    let mut copies = HashMap::<u64, usize>::new();
    let key = |entry: &Entry| match counts.get(entry.name.as_str()) {
        Some(1) => entry.name.clone(),
        _ => {
            let copy = copies.entry(entry.digest).and_modify(|copy| *copy += 1).or_insert(1);
            format!("{}#{:016x}#{copy}", entry.name, entry.digest)
        }
    };
    entries.iter().map(key).collect::<Vec<_>>().into_iter().zip(entries).collect()
}

struct Editor<'a> {
    contents: &'a Contents,
    document: Document,
    /// The positions of new items, by name.
    added: HashMap<String, usize>,
    changed: HashSet<usize>,
    removed: Vec<usize>,
}

impl Editor<'_> {
    fn write(
        &mut self,
        write: &Write,
        key: &str,
        version_of: impl Fn(&Entry) -> Version,
    ) -> Result<Step, Fault> {
        let (expected, changes) = match write {
            Write::Create(create) => return self.create(create),
            Write::Update(update) => (&update.expected, Some(&update.changes)),
            Write::Delete(delete) => (&delete.expected, None),
        };
        let Some(entry) = self.contents.entries.get(key) else {
            return Ok(Step::Refused(self.contents.doubt().map_or(Outcome::Gone, Outcome::Rejected)));
        };
        let is_stale = expected.as_ref().is_some_and(|expected| *expected != version_of(entry));
        if is_stale || !self.changed.insert(entry.position) {
            return Ok(Step::Refused(Outcome::Mismatch));
        }
        let Some(changes) = changes else {
            self.removed.push(entry.position);
            return Ok(Step::Removed);
        };
        let mut item = entry.item.clone();
        item.apply(changes)?;
        let (name, _) = identify(&item);
        self.document.put(entry.position, item).map(|()| Step::Stands(entry.position, name))
    }

    /// An item that has the UID already is what an earlier attempt made.
    fn create(&mut self, create: &crate::Create) -> Result<Step, Fault> {
        let Contents { format, entries, others, faults, remarks, .. } = self.contents;
        let item = Item::like_original(*format, &items::with_uid(create))?;
        let (name, _) = identify(&item);
        let there = entries.get(&name).map(|entry| entry.position).filter(|at| !self.removed.contains(at));
        if let Some(position) = there.or_else(|| self.added.get(&name).copied()) {
            return Ok(Step::Stands(position, name));
        }
        let position = entries.len() + others + faults.len() + remarks + self.added.len();
        self.document.put(position, item)?;
        self.added.insert(name.clone(), position);
        Ok(Step::Stands(position, name))
    }
}
