//! Knows an item with no UID again after it was renamed in a file that it shares.
//!
//! Such an item's key is a hash of its first name or title. When one name leaves a file and another
//! comes with everything else the same, or with enough that only those two have, the new one
//! keeps the old one's key.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::contents::{Contents, hashed_key, key_hash};
use super::fingerprint::{Fingerprint, TELLING};
use crate::adapters::files::digest;

/// What the fields that two items share must weigh, if they differ in more than their names.
const ENOUGH: usize = 2;

/// An item as it was last seen.
#[derive(Clone, Copy)]
struct Known {
    key: u64,
    name: u64,
    fingerprint: Fingerprint,
}

impl Known {
    /// Its telling fields that have a value, each by its place in [`TELLING`].
    fn traits(&self) -> impl Iterator<Item = (usize, u32)> {
        self.fingerprint.traits.into_iter().enumerate().filter(|(_, hash)| *hash != 0)
    }
}

fn decode(note: &[u8]) -> Vec<Known> {
    let item = |bytes: &[u8]| {
        let (numbers, hashes) = bytes.split_at_checked(24)?;
        let [key, name, rest] = <[[u8; 8]; 3]>::try_from(numbers.as_chunks().0).ok()?.map(u64::from_le_bytes);
        let traits =
            std::array::from_fn(|at| hashes.as_chunks().0.get(at).copied().map_or(0, u32::from_le_bytes));
        Some(Known { key, name, fingerprint: Fingerprint { rest, traits } })
    };
    note.chunks_exact(24 + 4 * TELLING.len()).filter_map(item).collect()
}

fn encode(items: &[Known]) -> Vec<u8> {
    let mut note = Vec::new();
    for item in items {
        note.extend([item.key, item.name, item.fingerprint.rest].map(u64::to_le_bytes).as_flattened());
        note.extend(item.fingerprint.traits.map(u32::to_le_bytes).as_flattened());
    }
    note
}

/// The value of each key that has only one.
fn sole<K: Eq + Hash, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut values = HashMap::new();
    for (key, value) in pairs {
        values.entry(key).and_modify(|value| *value = None).or_insert(Some(value));
    }
    values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// For each new item that is one that has gone, by its name, that one's key.
fn recognise(gone: &[Known], new: &[Known], stayed: &[Known]) -> HashMap<u64, u64> {
    if gone.is_empty() || new.is_empty() {
        return HashMap::new();
    }
    let by_rest = |items: &[Known]| {
        sole(items.iter().filter(|it| it.fingerprint.rest != 0).map(|it| (it.fingerprint.rest, *it)))
    };
    let by_trait = |items: &[Known]| sole(items.iter().flat_map(|it| it.traits().map(|own| (own, *it))));
    let (left, came) = (by_rest(gone), by_rest(new));
    let mut keys =
        HashMap::from_iter(came.iter().filter_map(|(rest, it)| Some((it.name, left.get(rest)?.key))));

    // A value that any third item has, such as a switchboard's number, says nothing.
    let common = HashSet::<_>::from_iter(stayed.iter().flat_map(Known::traits));
    let (left, came) = (by_trait(gone), by_trait(new));
    let source = |item: &Known| {
        let rare = item.traits().filter(|own| came.contains_key(own) && !common.contains(own));
        let shared = Vec::from_iter(rare.filter_map(|own| Some((TELLING.get(own.0)?.1, left.get(&own)?))));
        let (_, old) = shared.first()?;
        let differing = old
            .fingerprint
            .traits
            .iter()
            .zip(item.fingerprint.traits)
            .filter(|(old, new)| **old != *new)
            .count();
        let is_it = shared.iter().all(|(_, other)| other.key == old.key)
            && shared.iter().map(|(weight, _)| weight).sum::<usize>() >= ENOUGH
            && differing <= 1
            && differing < shared.len();
        is_it.then_some((old.key, item.name))
    };
    let claimed = HashSet::<u64>::from_iter(keys.values().copied());
    for (key, name) in
        sole(new.iter().filter_map(source)).into_iter().filter(|(key, _)| !claimed.contains(key))
    {
        keys.entry(name).or_insert(key);
    }
    keys
}

/// The contents under other keys, if any must change, and the note that takes the place of `note`.
pub(super) fn follow(contents: &Contents, note: &[u8]) -> (Option<Contents>, Vec<u8>) {
    let mut gone: HashMap<u64, Known> = decode(note).into_iter().map(|item| (item.name, item)).collect();
    let mut stayed = Vec::new();
    let mut new = Vec::new();
    for entry in contents.entries.iter().filter_map(|(key, entry)| key_hash(key).and(Some(entry))) {
        let Some(name) = key_hash(&entry.name) else { continue };
        match gone.remove(&name) {
            Some(known) => stayed.push(Known { fingerprint: entry.fingerprint, ..known }),
            None => new.push(Known { key: name, name, fingerprint: entry.fingerprint }),
        }
    }
    // What a damaged file lacks may be back once it is mended.
    if !contents.faults.is_empty() {
        stayed.extend(std::mem::take(&mut gone).into_values());
    }
    let keys = recognise(&Vec::from_iter(gone.values().copied()), &new, &stayed);
    let mut taken: HashSet<u64> = stayed.iter().chain(gone.values()).map(|item| item.key).collect();
    for item in &mut new {
        match keys.get(&item.name) {
            Some(key) => item.key = *key,
            // The key of its name may belong to an item that once had that name.
            None => {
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
    (contents.rekeyed(key_of), encode(&all))
}
