//! Cells of which a spreadsheet has left nothing to use, such as `#NAME?` and `4.91511E+12`.
//!
//! One that the cell's last value explains is damage, which the hub undoes. Any other was something that a
//! person typed, and that only they can type again.

use super::Sheet;
use crate::adapters::csv::ColumnType;
use crate::adapters::csv::cells::{Codec, is_month_less_day, unguard};
use crate::adapters::csv::damage::formulas;
use crate::adapters::csv::damage::numbers::{self, Written};
use crate::adapters::csv::lines::Line;
use crate::adapters::csv::marks::hash;
use crate::adapters::csv::register::Known;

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

fn is_explained(wreck: u32, last: Option<&Known>) -> bool {
    last.and_then(|last| last.wrecks.as_ref()).is_none_or(|wrecks| wrecks.contains(&wreck))
}

impl Sheet<'_> {
    /// The wrecks that a row's cells may become, and those that they are with an explanation.
    pub(super) fn wrecks(&self, line: &Line<'_>, last: Option<&Known>) -> Vec<u32> {
        let of_cell = |codec: &Codec<'_>| {
            let cell = line.text(codec.place);
            match wreck(codec, &cell) {
                Some(wreck) if !is_explained(wreck, last) => Vec::new(),
                // A cut number may be cut again, and then foresees itself too.
                wreck => {
                    let others = foreseen(codec, &cell).into_iter().filter(|other| Some(*other) != wreck);
                    others.chain(wreck).collect()
                }
            }
        };
        self.codecs.iter().flat_map(of_cell).collect()
    }

    /// The same for a row that someone has just added. A cut number in it would pass for a value, so it has
    /// no explanation. An error needs none, since the hub never takes one.
    pub(super) fn wrecks_of_added(&self, line: &Line<'_>) -> Vec<u32> {
        let is_cut = |codec: &&Codec<'_>| {
            codec.column.kind == ColumnType::Text && stump(&line.text(codec.place)).is_some()
        };
        if self.codecs.iter().any(|codec| is_cut(&codec)) { Vec::new() } else { self.wrecks(line, None) }
    }
}

/// An error completes a sentence about the cell.
pub(super) fn check(codec: &Codec<'_>, cell: &str, known: Option<&Known>) -> Result<(), String> {
    match wreck(codec, cell) {
        Some(wreck) if !is_explained(wreck, known) => Err(format!(
            "holds {:?}, which is what a spreadsheet left of a new value; \
             type it again as text, with an apostrophe in front",
            cell.trim()
        )),
        _ => Ok(()),
    }
}
