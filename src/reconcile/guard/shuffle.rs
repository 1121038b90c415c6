//! Whether values that identify records have changed places, as when one column of a sheet is sorted alone,
//! or have been overwritten in bulk, as when a column is filled down or two are swapped.

use foldhash::{HashMap, HashSet};

use super::columns::Columns;
use super::losses;
use super::signs::{FieldEdit, Signs};
use crate::config::Settings;
use crate::record::FieldName;
use crate::store::Key;

/// Past this many values, every row with a new identifying value is taken to be part of a shuffle that is found.
const MOST_VALUES: usize = 100_000;

/// It is shown every suspect row twice: to [`note`](Self::note), and then to [`count`](Self::count).
#[derive(Default)]
pub struct Shuffle {
    /// For each value that rows gave up, how many of them no other row has been seen to take.
    given_up: HashMap<Key, u64>,
    /// The values that changed places.
    moved: HashSet<Key>,
    /// How many rows took a new identifying value.
    pub takers: u64,
    /// How many of those took one that another row gave up.
    rows: u64,
    /// For each field, how many of the rest replaced an identifying value in it.
    overwritten: HashMap<FieldName, u64>,
    columns: Columns,
}

impl Shuffle {
    pub fn note(&mut self, signs: &Signs) {
        signs.edits.iter().for_each(|edit| self.columns.note(edit));
        self.takers += u64::from(!signs.taken.is_empty());
        if self.given_up.len() < MOST_VALUES {
            signs.given_up.iter().for_each(|value| *self.given_up.entry(*value).or_default() += 1);
        }
    }

    /// Each value that was given up counts once. Five Smiths who become Jones, while one Jones becomes
    /// Brown, have not changed places.
    pub fn count(&mut self, signs: &Signs) {
        let mut has_moved = false;
        for value in &signs.taken {
            if let Some(free @ 1..) = self.given_up.get_mut(value) {
                *free -= 1;
                self.moved.insert(*value);
                has_moved = true;
            }
        }
        self.rows += u64::from(has_moved);
        if !has_moved && !signs.taken.is_empty() {
            for field in signs.given_up_in.difference(&signs.cleared) {
                *self.overwritten.entry(field.clone()).or_default() += 1;
            }
        }
    }

    /// Whether it takes the number of the context's rows to tell if too many were overwritten.
    pub fn may_be_bulk(&self, limits: &Settings) -> bool {
        self.overwritten.values().any(|rows| *rows >= limits.hold_bulk_from)
    }

    /// What of it is too much for a context of `all` rows, if anything.
    pub fn beyond(mut self, limits: &Settings, all: u64) -> Option<Self> {
        if self.rows < limits.hold_shuffle_from.max(1) {
            self.moved.clear();
        }
        self.overwritten.retain(|_, rows| losses::are_bulk(limits, *rows, all));
        (!self.moved.is_empty() || !self.overwritten.is_empty()).then_some(self)
    }

    /// Whether a change to one of its rows could be part of it. Other columns may have moved too.
    pub fn takes_in(&self, edit: &FieldEdit) -> bool {
        let is_partial = self.given_up.len() >= MOST_VALUES;
        let rows = self.overwritten.values().copied().fold(self.rows, u64::max);
        is_partial
            || self.explains(edit)
            || edit.identities.iter().any(|value| self.moved.contains(value))
            || !self.columns.is_apart(edit, rows)
    }

    /// Whether a change is plainly part of it.
    pub fn explains(&self, edit: &FieldEdit) -> bool {
        self.overwritten.contains_key(&edit.field) || self.columns.has_moved_in(edit)
    }

    pub fn involves(&self, signs: &Signs) -> bool {
        let is_partial = self.given_up.len() >= MOST_VALUES;
        signs.taken.iter().chain(&signs.given_up).any(|value| is_partial || self.moved.contains(value))
            || signs.given_up_in.iter().any(|field| self.overwritten.contains_key(field))
    }
}
