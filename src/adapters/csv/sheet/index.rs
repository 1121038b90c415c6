//! Where the row of each id is, and what to say of an id that has none.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::grid::Grid;
use crate::RowId;
use crate::adapters::csv::register::Register;

#[derive(Default)]
pub(super) struct Index {
    /// The rows that have each id.
    pub rows: IndexMap<RowId, Vec<usize>>,
    /// The ids that notes, totals and titles would have, and what to say of each. They are not listed,
    /// but neither are they absent.
    pub passed_over: BTreeMap<RowId, String>,
    /// What to say of each row that may or may not be one that is missing,
    pub unclear: BTreeMap<usize, String>,
    /// and of those, by their numbers in the register.
    pub awaited: HashMap<u64, String>,
    /// The id of each row whose key was changed in the file, by the number that it had.
    moves: HashMap<u64, RowId>,
}

impl Index {
    /// Takes over the changes of key that the register knows.
    pub fn note_moves(&mut self, grid: &Grid<'_>, register: &mut Register) {
        for id in self.rows.keys() {
            let former = register.get(grid.number(id)).and_then(|known| known.former);
            self.moves.extend(former.map(|former| (former, id.clone())));
        }
        let reused = Vec::from_iter(self.moves.keys().copied().filter(|it| register.get(*it).is_some()));
        reused.into_iter().for_each(|number| self.forget_move(grid, register, number));
    }

    /// A key that is in use again no longer leads to the row that once had it.
    pub fn forget_move(&mut self, grid: &Grid<'_>, register: &mut Register, former: u64) {
        let Some(number) = self.moves.remove(&former).map(|id| grid.number(&id)) else { return };
        register.rows.get_mut(&number).into_iter().flatten().for_each(|known| known.former = None);
    }

    /// The id that the row of this number has since its key was changed in the file.
    pub fn moved(&self, former: u64) -> Option<&RowId> {
        self.moves.get(&former).filter(|to| self.rows.contains_key(*to))
    }
}
