//! Knows an item with no UID again after it was renamed in a file that it shares.
//!
//! Such an item's key is a hash of its first name or title. When one name leaves a file and another
//! comes with everything else the same, the new one keeps the old one's key.

use std::collections::{HashMap, HashSet};

use super::contents::{Contents, hashed_key, key_hash};
use crate::Record;
use crate::adapters::files::digest;

/// Fields that say who or when. Two colleagues may be alike in all the others.
const TELLING: [&str; 6] = ["emails", "phones", "addresses", "birthday", "start", "due"];
/// Besides the name itself, what changes along with it.
const INCIDENTAL: [&str; 12] = [
    "middle_name",
    "name_prefix",
    "name_suffix",
    "vcard_fn",
    "vcard_n",
    "ical_summary",
    "revision",
    "product",
    "stamp",
    "sequence",
    "ical_calendar",
    "ical_zones",
];

/// A hash of all but an item's name, or zero if that is too little to know it by.
pub(super) fn mark(record: &Record, name_fields: &[&str]) -> u64 {
    let mut rest = record.clone();
    rest.retain(|field, _| !name_fields.contains(&field.as_str()) && !INCIDENTAL.contains(&field.as_str()));
    let json =
        serde_json::to_vec(&rest).ok().filter(|_| TELLING.iter().any(|field| rest.get(field).is_some()));
    json.map_or(0, |json| digest(&json))
}

/// An item as it was last seen.
#[derive(Clone, Copy)]
struct Known {
    key: u64,
    name: u64,
    mark: u64,
}

/// Those that are alone with their mark.
fn by_mark<'a>(items: impl Iterator<Item = &'a Known>) -> HashMap<u64, Option<u64>> {
    let mut keys = HashMap::new();
    for item in items.filter(|item| item.mark != 0) {
        keys.entry(item.mark).and_modify(|key| *key = None).or_insert(Some(item.key));
    }
    keys
}

/// The contents under other keys, if any must change, and the note that takes the place of `note`.
pub(super) fn follow(contents: &Contents, note: &[u8]) -> (Option<Contents>, Vec<u8>) {
    let numbers: Vec<u64> = note.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let before = numbers.as_chunks().0.iter().map(|&[key, name, mark]| (name, Known { key, name, mark }));
    let mut gone: HashMap<u64, Known> = before.collect();
    let mut stayed = Vec::new();
    let mut new = Vec::new();
    for entry in contents.entries.iter().filter_map(|(key, entry)| key_hash(key).and(Some(entry))) {
        let Some(name) = key_hash(&entry.name) else { continue };
        match gone.remove(&name) {
            Some(known) => stayed.push(Known { mark: entry.mark, ..known }),
            None => new.push(Known { key: name, name, mark: entry.mark }),
        }
    }
    // What a damaged file lacks may be back once it is mended.
    if !contents.faults.is_empty() {
        stayed.extend(std::mem::take(&mut gone).into_values());
    }
    let (left, came) = (by_mark(gone.values()), by_mark(new.iter()));
    let mut taken: HashSet<u64> = stayed.iter().chain(gone.values()).map(|item| item.key).collect();
    for item in &mut new {
        match (left.get(&item.mark), came.get(&item.mark)) {
            (Some(Some(key)), Some(Some(_))) => item.key = *key,
            // The key of its name may belong to an item that once had that name.
            _ => {
                while !taken.insert(item.key) {
                    item.key = digest(&item.key.to_le_bytes());
                }
            }
        }
    }
    let mut all = [stayed, new].concat();
    all.sort_unstable_by_key(|item| item.name);
    let key_of = |key: &str, name: &str| {
        let name = key_hash(key).and(key_hash(name))?;
        let item = all.get(all.binary_search_by_key(&name, |item| item.name).ok()?)?;
        (key_hash(key) != Some(item.key)).then(|| hashed_key(item.key))
    };
    let note = all.iter().flat_map(|item| [item.key, item.name, item.mark]).flat_map(u64::to_le_bytes);
    (contents.rekeyed(key_of), note.collect())
}
