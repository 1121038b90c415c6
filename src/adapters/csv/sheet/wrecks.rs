//! Cells of which a spreadsheet has left nothing to use, such as `#NAME?` and `4.91511E+12`.
//!
//! One that the cell's last value explains is damage, which the hub undoes. Any other was something that a
//! person typed, and that only they can type again.

use super::grid::Grid;
use crate::adapters::csv::ColumnType;
use crate::adapters::csv::cells::{Codec, is_month_less_day, unguard};
use crate::adapters::csv::damage::formulas;
use crate::adapters::csv::damage::numbers::{self, Written};
use crate::adapters::csv::lines::Line;
use crate::adapters::csv::marks::{Marks, hash};

/// Stands for every error.
const ERROR: &str = "#";

fn wreck_hash(codec: &Codec<'_>, form: &str) -> u32 {
    hash(&format!("{} {form}", codec.class))
}

fn stump(cell: &str) -> Option<f64> {
    Written::parse(cell.trim()).filter(|it| it.has_exponent && it.is_stump()).map(|it| it.value)
}

/// The hash of the wreck that a cell is, if it is one.
fn wreck(codec: &Codec<'_>, cell: &str) -> Option<u32> {
    let cell = cell.trim();
    let form = match codec.column.kind {
        // A narrow column hides any value so.
        _ if cell.starts_with("##") => return None,
        _ if formulas::is_error(cell) => ERROR.into(),
        ColumnType::Date if is_month_less_day(cell) => cell.into(),
        // Some programs show more digits than were foreseen.
        ColumnType::Text => format!("{:e}", numbers::shown(stump(cell)?, numbers::SHOWN_DIGITS)?),
        _ => return None,
    };
    Some(wreck_hash(codec, &form))
}

/// The hashes of the wrecks that a spreadsheet could make of a sound cell.
fn foreseen(codec: &Codec<'_>, cell: &str) -> Vec<u32> {
    let text = unguard(cell).trim();
    let mut forms = match codec.column.kind {
        ColumnType::Text => Vec::from_iter(numbers::stumps(text).iter().map(|stump| format!("{stump:e}"))),
        ColumnType::Date => Vec::from_iter(formulas::evaluate(text).map(|result| result.to_string())),
        _ => Vec::new(),
    };
    forms.extend(formulas::may_fail(text).then(|| ERROR.into()));
    forms.iter().map(|form| wreck_hash(codec, form)).collect()
}

/// What the register has for a row whose cells the hub has not seen. It is no cell's wreck.
const UNREAD: u32 = 0;

/// Whether these wrecks were foreseen for the cells that the row has, and not kept from before.
pub(super) fn are_current(wrecks: &[u32]) -> bool {
    !wrecks.contains(&UNREAD)
}

fn is_explained(wreck: u32, last: Option<&[u32]>) -> bool {
    last.is_none_or(|wrecks| wrecks.contains(&wreck))
}

/// The wrecks that a row's cells are or may become. A cut number may be cut again.
pub(super) fn of_row(grid: &Grid<'_>, line: &Line<'_>) -> Vec<u32> {
    let of_cell = |codec: &Codec<'_>| {
        let cell = line.text(codec.place);
        let wreck = wreck(codec, &cell);
        foreseen(codec, &cell).into_iter().filter(move |other| Some(*other) != wreck).chain(wreck)
    };
    grid.codecs.iter().flat_map(of_cell).collect()
}

/// What explains the wrecks in a row that has none on record: they are taken as they stand. But a cut number
/// in a row that someone has just added would pass for a value. An error would not, as the hub takes none.
pub(super) fn first(grid: &Grid<'_>, line: &Line<'_>, is_added: bool) -> Vec<u32> {
    let of_cell = |codec: &Codec<'_>| {
        let cell = line.text(codec.place);
        let is_cut = || codec.column.kind == ColumnType::Text && stump(&cell).is_some();
        wreck(codec, &cell).filter(|_| !(is_added && is_cut()))
    };
    grid.codecs.iter().filter_map(of_cell).collect()
}

/// The wrecks to remember in place of the `last`. The hub can undo only those of values that it has seen, so
/// a row that cannot be read keeps the ones that it had.
pub(super) fn next(grid: &Grid<'_>, line: &Line<'_>, marks: &Marks, last: &[u32]) -> Vec<u32> {
    let is_readable = |codec: &Codec<'_>| {
        let cell = line.text(codec.place);
        check(codec, &cell, Some(last)).is_ok() && codec.read_knowing(&cell, Some(marks)).is_ok()
    };
    match of_row(grid, line) {
        next if next == last || grid.codecs.iter().all(is_readable) => next,
        _ => last.iter().copied().chain(are_current(last).then_some(UNREAD)).collect(),
    }
}

/// An error completes a sentence about the cell.
pub(super) fn check(codec: &Codec<'_>, cell: &str, last: Option<&[u32]>) -> Result<(), String> {
    match wreck(codec, cell) {
        Some(wreck) if !is_explained(wreck, last) => Err(format!(
            "holds {:?}, which is what a spreadsheet left of a new value; \
             type it again as text, with an apostrophe in front",
            cell.trim()
        )),
        _ => Ok(()),
    }
}
