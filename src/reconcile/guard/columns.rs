//! Which of a shuffled row's changes came with the shuffle, and which are someone's edits.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::signs::FieldEdit;
use crate::record::{Digest, FieldName};
use crate::store::Key;

/// Past this many values, no change is told from the shuffle.
const MOST_VALUES: usize = 100_000;

/// What has changed in all the suspect rows, field by field.
#[derive(Default)]
pub struct Columns {
    rows: BTreeMap<FieldName, u64>,
    given_up: HashSet<Key>,
    taken: HashSet<Key>,
    noted: usize,
}

impl Columns {
    pub fn note(&mut self, edit: &FieldEdit) {
        *self.rows.entry(edit.field.clone()).or_default() += 1;
        if self.noted < MOST_VALUES {
            self.noted += 1;
            self.given_up.insert(in_column(edit, edit.before));
            self.taken.insert(in_column(edit, edit.after));
        }
    }

    /// Whether the new value is one that another row gave up.
    pub fn has_moved_in(&self, edit: &FieldEdit) -> bool {
        self.given_up.contains(&in_column(edit, edit.after))
    }

    /// Whether a change has nothing to do with a shuffle of this many rows. A field that changed in most
    /// of them may be made of one that moved, as an address is of its town.
    pub fn is_apart(&self, edit: &FieldEdit, shuffled: u64) -> bool {
        let is_rare = self.rows.get(&edit.field).is_none_or(|rows| rows * 2 < shuffled);
        let has_moved_out = self.taken.contains(&in_column(edit, edit.before));
        self.noted < MOST_VALUES && is_rare && !self.has_moved_in(edit) && !has_moved_out
    }
}

fn in_column(edit: &FieldEdit, value: Key) -> Key {
    Key::new(&Digest::new("column").text(edit.field.as_str()).number(value.0.cast_unsigned()))
}
