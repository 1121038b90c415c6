//! A line's hashes.

use super::grid::Grid;
use crate::Value;
use crate::adapters::csv::ColumnType;
use crate::adapters::csv::cells::{Codec, unguard};
use crate::adapters::csv::lines::Line;
use crate::adapters::csv::marks::{Mark, Marks};
use crate::adapters::files::digest;

/// Blank cells and the order of the columns make no difference.
pub(super) fn exact_hash(grid: &Grid<'_>, line: &Line<'_>) -> u64 {
    let key = (0..).zip(grid.header.key.iter().copied());
    let cells = grid.codecs.iter().map(|codec| (codec.class, codec.place));
    key.chain(cells).fold(0, |sum, (column, place): (u32, usize)| match unguard(&line.text(place)) {
        "" => sum,
        text => sum.wrapping_add(digest(text.as_bytes()).wrapping_mul(u64::from(column) * 2 + 1)),
    })
}

/// `last` settles the dates that can no longer be read by themselves.
pub(super) fn marks(grid: &Grid<'_>, line: &Line<'_>, last: Option<&Marks>) -> Marks {
    let names = Vec::from_iter(grid.header.key.iter().map(|place| line.text(*place)));
    let others = grid.codecs.iter().filter(|codec| !grid.header.key.contains(&codec.place));
    let cells = others.filter_map(|codec| mark(codec, &line.text(codec.place), last));
    Marks::new(exact_hash(grid, line), names.iter().map(|text| unguard(text)), cells.collect())
}

/// `None` for a blank cell.
fn mark(codec: &Codec<'_>, cell: &str, last: Option<&Marks>) -> Option<Mark> {
    Some(match codec.read_knowing(cell, last) {
        Ok(None) => return None,
        Ok(Some(Value::Date(date))) => Mark::of_date(codec.class, date, cell),
        Ok(Some(Value::Text(text))) => Mark::of_cell(codec.class, &text),
        Ok(Some(_)) if codec.column.kind == ColumnType::Text => Mark::of_cell(codec.class, unguard(cell)),
        Ok(Some(value)) => Mark::of_cell(codec.class, &value.to_string()),
        Err(_) => Mark::unknown(codec.class),
    })
}
