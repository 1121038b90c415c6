//! The entries that have each key.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ops::Bound::{Excluded, Unbounded};

use foldhash::HashMap;

use super::{Edits, Key};
use crate::record::RecordId;

/// Keys are hashes, so in a tree each would cost several trips to memory.
#[derive(Clone, Default)]
pub(super) struct KeyIndex {
    /// The lowest id under each key. Most keys have no other.
    first: HashMap<Key, RecordId>,
    others: BTreeSet<(Key, RecordId)>,
}

impl KeyIndex {
    pub fn apply(&mut self, edits: Edits<(Key, RecordId)>) {
        edits.removed.into_iter().for_each(|(key, id)| self.remove(key, id));
        edits.put.into_iter().for_each(|(key, id)| self.insert(key, id));
    }

    /// In order.
    pub fn under(&self, key: Key, after: Option<RecordId>) -> impl Iterator<Item = RecordId> {
        let first = self.first.get(&key).copied();
        let others = first.into_iter().flat_map(move |first| self.others_past(key, after.unwrap_or(first)));
        first.filter(|first| Some(*first) > after).into_iter().chain(others)
    }

    fn others_past(&self, key: Key, id: RecordId) -> impl Iterator<Item = RecordId> {
        self.others.range((Excluded((key, id)), Unbounded)).take_while(move |it| it.0 == key).map(|it| it.1)
    }

    fn insert(&mut self, key: Key, id: RecordId) {
        match self.first.entry(key) {
            Vacant(first) => _ = first.insert(id),
            Occupied(first) if *first.get() == id => {}
            Occupied(mut first) => _ = self.others.insert((key, first.insert(id.min(*first.get())).max(id))),
        }
    }

    fn remove(&mut self, key: Key, id: RecordId) {
        if self.first.get(&key) != Some(&id) {
            self.others.remove(&(key, id));
            return;
        }
        let next = self.others_past(key, id).next();
        match next {
            Some(next) => {
                self.others.remove(&(key, next));
                self.first.insert(key, next);
            }
            None => _ = self.first.remove(&key),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_gives_what_a_sorted_set_would(steps: Vec<(bool, u8, u8)>, after: Option<u8>) {
            let (mut index, mut model) = (KeyIndex::default(), BTreeSet::new());
            let id = |number: u8| RecordId::from_bytes([number % 5; 16]);
            for (is_put, key, number) in steps {
                let (key, after) = (Key((key % 3).into()), after.map(id));
                if is_put {
                    index.insert(key, id(number));
                    model.insert((key, id(number)));
                } else {
                    index.remove(key, id(number));
                    model.remove(&(key, id(number)));
                }
                let expected = model.iter().filter(|it| it.0 == key && Some(it.1) > after).map(|it| it.1);
                prop_assert_eq!(Vec::from_iter(index.under(key, after)), Vec::from_iter(expected));
            }
        }
    }
}
