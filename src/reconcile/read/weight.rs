//! How many records a page may have, so that it is bounded by bytes too.

use crate::record::{Record, Value};

/// The content that a page may have. A session holds several copies of it.
const PAGE_BYTES: usize = 12 << 20;
/// So many rows are read before any are known, and show what the rest weigh.
pub const SAMPLE: usize = 100;
/// A lighter row counts as nothing, so that the estimate for ordinary rows never has to be stored.
const HEAVY: usize = 8 << 10;
/// The estimate follows heavier rows within a sample, and lighter ones only within this many.
const MEMORY: usize = 2000;

/// A row's bytes, or 0 if it is light.
pub fn of(row: &Record) -> usize {
    Some(row.iter().map(|(_, value)| bytes(value)).sum()).filter(|bytes| *bytes >= HEAVY).unwrap_or(0)
}

/// The estimate of a context's bytes in a row, after rows of these weights have been read.
pub fn learn(row_bytes: usize, weights: &[usize]) -> usize {
    let (count, total) = (weights.len(), weights.iter().copied().fold(0, usize::saturating_add));
    let Some(mean) = total.checked_div(count) else { return row_bytes };
    let window = if mean > row_bytes { SAMPLE } else { MEMORY }.max(count);
    row_bytes.saturating_mul(window - count).saturating_add(total) / window
}

pub fn page_size(most: usize, row_bytes: usize) -> usize {
    PAGE_BYTES.checked_div(row_bytes).map_or(most, |fit| fit.max(1).min(most))
}

fn bytes(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(elements) => elements.iter().map(bytes).sum(),
        Value::Structure(parts) => parts.iter().map(|(_, part)| bytes(part)).sum(),
        _ => 0,
    }
}
