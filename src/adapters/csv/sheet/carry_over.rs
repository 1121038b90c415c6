//! Hashes a file's rows anew for another layout, so that they keep their ids when more columns are synced.

use std::collections::{HashMap, HashSet};

use super::{Sheet, hashing, wrecks};
use crate::adapters::csv::register::Register;

impl Sheet<'_> {
    /// Its register, as if it had been made for `later`, which is the same text.
    pub fn register_for(self, later: &Sheet<'_>) -> Register {
        let Self { grid, index, mut register, .. } = self;
        let (mut exact_hashes, mut found) = (HashMap::new(), HashSet::new());
        for (id, at) in index.rows.iter().filter_map(|(id, places)| Some((id, *places.first()?))) {
            let Some((was, line)) = grid.lines.get(at).zip(later.grid.lines.get(at)) else { continue };
            exact_hashes.insert(hashing::exact_hash(&grid, was), hashing::exact_hash(&later.grid, line));
            let Some(Some(known)) = register.rows.get_mut(&grid.number(id)) else { continue };
            found.insert(grid.number(id));
            known.marks = hashing::marks(&later.grid, line, Some(&known.marks));
            // A row that cannot be read must stay so.
            if known.wrecks.as_deref().is_none_or(wrecks::are_current) {
                known.wrecks = Some(wrecks::of_row(&later.grid, line));
            }
        }
        // The rows that are held or broken have no line to hash.
        let is_named_otherwise = !grid.header.key.iter().any(|place| later.grid.header.key.contains(place));
        let missing = register.rows.iter_mut().filter(|(number, _)| !found.contains(*number));
        for known in missing.filter_map(|(_, known)| known.as_mut()) {
            known.doubted = known.doubted.and_then(|exact| exact_hashes.get(&exact).copied());
            // What named the row, such as its e-mail address, is now one of its other cells.
            if is_named_otherwise {
                known.marks.cells.append(&mut known.marks.name);
            }
        }
        register
    }
}
