//! Splits text into rows and cells that join up to the same text again.
//!
//! A general CSV reader would not do: it forgets how a cell was quoted, so a write would restyle cells
//! that are not ours, and it lets a stray quote swallow the following rows, which would look deleted.

use std::borrow::Cow;

/// The most that a spreadsheet has.
const MOST_COLUMNS: usize = 16_384;

/// One row, which may span several lines of text.
#[derive(Clone, Debug, Default)]
pub(super) struct Line<'a> {
    /// Each as it is written, with its quotes and padding.
    pub cells: Vec<Cow<'a, str>>,
    /// Empty only at the end of the file.
    pub end: &'a str,
}

impl Line<'_> {
    /// The text of a cell; blank if the row is too short to have it.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        self.cells.get(column).map_or("".into(), |cell| unquote(cell))
    }

    pub fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.cells.iter().map(|cell| unquote(cell))
    }

    /// In bytes, as it is written. Every delimiter is one.
    pub fn length(&self) -> usize {
        self.cells.iter().map(|cell| cell.len() + 1).sum::<usize>().saturating_sub(1) + self.end.len()
    }

    pub fn write_to(&self, text: &mut String, delimiter: char) {
        for (at, cell) in self.cells.iter().enumerate() {
            text.extend((at > 0).then_some(delimiter));
            text.push_str(cell);
        }
        text.push_str(self.end);
    }
}

/// The rows of `text`. An error completes a sentence about the file, and ends them.
pub(super) fn split(text: &str, delimiter: char) -> impl Iterator<Item = Result<Line<'_>, String>> {
    let (mut rest, mut number) = (text, 0_usize);
    std::iter::from_fn(move || {
        let text = Some(std::mem::take(&mut rest)).filter(|text| !text.is_empty())?;
        number += 1;
        let line = take_line(text, delimiter).map_err(|fault| format!("has {fault} in row {number}"));
        Some(line.map(|(line, after)| {
            rest = after;
            line
        }))
    })
}

fn take_line(mut rest: &str, delimiter: char) -> Result<(Line<'_>, &str), &'static str> {
    let mut line = Line::default();
    while line.cells.len() < MOST_COLUMNS {
        let (cell, after) = rest.split_at(cell_length(rest, delimiter)?);
        line.cells.push(cell.into());
        let Some(next) = after.strip_prefix(delimiter) else {
            // The first is what a text-mode write on Windows makes of a line end.
            line.end =
                ["\r\r\n", "\r\n", "\n", "\r"].into_iter().find(|end| after.starts_with(end)).unwrap_or("");
            let after = after.strip_prefix(line.end).unwrap_or_default();
            return Ok((line, after));
        };
        rest = next;
    }
    Err("more than 16,384 columns")
}

fn cell_length(text: &str, delimiter: char) -> Result<usize, &'static str> {
    let ends = [delimiter, '\r', '\n'];
    // Every delimiter is ASCII, and a search for bytes is much the faster.
    let is_end = |byte: u8| char::from(byte) == delimiter || byte == b'\r' || byte == b'\n';
    let bare = |from: &str| text.len() - from.len() + from.bytes().position(is_end).unwrap_or(from.len());
    if text.bytes().next().is_some_and(|first| is_end(first) || first.is_ascii_alphanumeric()) {
        return Ok(bare(text));
    }
    let is_padding = |c| is_padding(c) && !ends.contains(&c);
    let Some(inner) = text.trim_start_matches(is_padding).strip_prefix('"') else { return Ok(bare(text)) };
    let (quoted, after) = close_quote(inner).ok_or("a quote that is never closed")?;
    match after.trim_start_matches(is_padding) {
        after if after.is_empty() || after.starts_with(ends) => Ok(text.len() - after.len()),
        // As someone would type it: "Big" Al.
        _ if !quoted.contains(ends) => Ok(bare(after)),
        _ => Err("a quote that does not close at the end of a cell"),
    }
}

/// What is within the quotes, and what follows them.
fn close_quote(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        let (_, after) = rest.split_once('"')?;
        match after.strip_prefix('"') {
            Some(more) => rest = more,
            None => return Some((text.get(..text.len() - after.len() - 1)?, after)),
        }
    }
}

/// With the marks that joined files and DOS leave behind.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

pub(super) fn unquote(cell: &str) -> Cow<'_, str> {
    let cell = cell.trim_matches(is_padding);
    match cell.strip_prefix('"').and_then(close_quote) {
        Some((text, "")) if text.contains(['"', '\r']) => text
            .replace("\"\"", "\"")
            .replace("\r\r\n", "\n")
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .into(),
        Some((text, "")) => text.into(),
        _ => cell.into(),
    }
}

/// Which cells a file quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    WhereNeeded,
    All,
}

/// A number is quoted only for the delimiter in use. Other text is quoted for any, because a
/// spreadsheet in another locale would split there, and could run what follows.
pub(super) fn quote(text: &str, delimiter: char, quoting: Quoting) -> String {
    let is_number = text.chars().all(|c| c.is_ascii_digit() || matches!(c, '-' | ',' | '.'));
    let is_needed = text.contains([delimiter, '"', '\r', '\n'])
        || text.contains([',', ';', '\t']) && !is_number
        || text.starts_with(['#', '`'])
        || text.trim_matches(is_padding) != text;
    if is_needed || quoting == Quoting::All {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn whatever_splits_joins_up_to_the_same_text(text in "[a,;\" \r\n\té]{0,24}") {
            if let Ok(lines) = split(&text, ',').collect::<Result<Vec<_>, _>>() {
                let mut joined = String::new();
                lines.iter().for_each(|line| line.write_to(&mut joined, ','));
                proptest::prop_assert_eq!(&joined, &text);
            }
        }
    }
}
