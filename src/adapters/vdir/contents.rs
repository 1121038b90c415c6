//! The items of one file, each under a key that outlasts edits to the others.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::snapshot::version;
use crate::adapters::files::digest;
use crate::adapters::items::{self, Document, Fault, Format, Item};
use crate::adapters::parallel;
use crate::{Outcome, Version, Write};

/// Longer UIDs are hashed, because stores index ids.
const MOST_KEY_BYTES: usize = 200;

pub(super) struct Contents {
    format: Format,
    document: Document,
    /// The items of our format.
    pub entries: IndexMap<String, Entry>,
    /// How many sound items of other formats it has.
    pub others: usize,
    /// Why each broken item is broken.
    pub faults: Vec<Fault>,
}

pub(super) struct Entry {
    pub item: Item,
    position: usize,
    digest: u64,
    /// Its key, were it the only one with its UID or name.
    name: String,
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

/// Exports often have no UIDs, and none may be added to a file that has not changed.
fn name_of(item: &Item) -> String {
    if let Item::Calendar(item) = item
        && let Some(uid) = item.uid()
    {
        return uid_name(&uid);
    }
    let record = item.to_record();
    items::uid(&record).map(uid_name).unwrap_or_else(|| {
        let fields: &[&str] = match item.format() == Format::Card {
            true => &["full_name", "given_name", "family_name"],
            false => &["title"],
        };
        let texts: Vec<_> = fields.iter().map(|field| record.text(field).unwrap_or_default()).collect();
        format!("##{:016x}", digest(texts.join("\n").as_bytes()))
    })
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
        let (mut ours, mut others, mut faults) = (Vec::new(), 0, Vec::new());
        for (position, item) in document.items().into_iter().enumerate() {
            match item {
                Ok(item) if item.format() == format => ours.push((position, item)),
                Ok(_) => others += 1,
                Err(fault) => faults.push(fault),
            }
        }
        let is_alone = matches!(naming, Naming::UnlessAlone) && ours.len() + others == 1;
        let known: HashMap<u64, &String> = match naming {
            Naming::Always(Some(earlier)) => earlier.entries.values().map(|e| (e.digest, &e.name)).collect(),
            _ => HashMap::new(),
        };
        let entry = |(position, item): (usize, Item)| {
            let digest = digest(item.as_bytes());
            let name = match known.get(&digest) {
                _ if is_alone => String::new(),
                Some(name) => (*name).clone(),
                None => name_of(&item),
            };
            Entry { item, position, digest, name }
        };
        Ok(Self { format, document, entries: keyed(parallel::map(ours, entry)), others, faults })
    }

    /// The key and entry of an item that was written. A calendar may not keep it where it was put.
    pub fn find(&self, position: usize, name: &str) -> Option<(&String, &Entry)> {
        let among_namesakes = || {
            let index = self.entries.binary_search_by_key(&position, |_, entry| entry.position).ok()?;
            self.entries.get_index(index).filter(|(_, entry)| entry.name == name)
        };
        self.entries.get_key_value("").or_else(|| self.entries.get_key_value(name)).or_else(among_namesakes)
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
        document.retain(|position| removed.binary_search(&position).is_err());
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
        let name = name_of(&item);
        self.document.put(entry.position, item).map(|()| Step::Stands(entry.position, name))
    }

    /// An item that has the UID already is what an earlier attempt made.
    fn create(&mut self, create: &crate::Create) -> Result<Step, Fault> {
        let Contents { format, entries, others, faults, .. } = self.contents;
        let item = Item::from_record(*format, &items::with_uid(create))?;
        let name = name_of(&item);
        let there = entries.get(&name).map(|entry| entry.position).filter(|at| !self.removed.contains(at));
        if let Some(position) = there.or_else(|| self.added.get(&name).copied()) {
            return Ok(Step::Stands(position, name));
        }
        let position = entries.len() + others + faults.len() + self.added.len();
        self.document.put(position, item)?;
        self.added.insert(name.clone(), position);
        Ok(Step::Stands(position, name))
    }
}
