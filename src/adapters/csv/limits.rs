//! Refuses text that is too much, in one pass that keeps none of it.

use super::header::Header;
use super::lines;

const MOST_ROWS: usize = 2_000_000;
const MOST_CELLS: usize = 20_000_000;
const MOST_ROW_BYTES: usize = 16 << 20;
/// With more rows that do not fit the header, and those the greater part, it is some other kind of file.
const MOST_MISFITS: usize = 10_000;

/// An error completes a sentence about the file.
pub(super) fn check(text: &str, header: &Header) -> Result<(), String> {
    let (mut rows, mut cells, mut misfits) = (0, 0, 0);
    for line in lines::split(text, header.delimiter) {
        let line = line?;
        rows += 1;
        cells += line.cells.len();
        if rows > MOST_ROWS || cells > MOST_CELLS {
            return Err("has more than 2 million rows or 20 million cells".into());
        }
        if line.length() > MOST_ROW_BYTES {
            return Err(format!("has more than 16 MiB in row {rows}"));
        }
        let is_unsplit = header.width > 1 && line.cells.len() == 1 && !line.text(0).is_empty();
        misfits += usize::from(is_unsplit || header.is_overrun_by(&line));
    }
    match misfits > MOST_MISFITS && misfits * 2 > rows {
        true => Err(format!("has {misfits} rows that do not fit its header, so it is damaged or is not CSV")),
        false => Ok(()),
    }
}
