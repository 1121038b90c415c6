//! Whether values that identify records have changed places, as when one column of a sheet is sorted alone.

use std::collections::{HashMap, HashSet};

use super::signs::Signs;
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
    pub rows: u64,
}

impl Shuffle {
    pub fn note(&mut self, signs: &Signs) {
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
    }

    pub fn involves(&self, signs: &Signs) -> bool {
        let is_partial = self.given_up.len() >= MOST_VALUES;
        signs.taken.iter().chain(&signs.given_up).any(|value| is_partial || self.moved.contains(value))
    }
}
