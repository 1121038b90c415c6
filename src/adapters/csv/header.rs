//! Finds the delimiter, the header row and the columns, by looking for the layout's headers.

use std::collections::BTreeSet;

use super::Layout;
use super::file::HEAD_BYTES;
use super::layout::Keys;
use super::lines::{self, Line};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// How far down the header may be.
const MOST_ROWS: usize = 100;

pub(super) struct Header {
    pub delimiter: char,
    /// Its index among the rows.
    pub row: usize,
    /// How many cells it has.
    pub width: usize,
    /// Where each of the key's columns is.
    pub key: Vec<usize>,
    /// Where each of the layout's columns is.
    pub columns: Vec<usize>,
}

/// `First Name`, `first_name` and `FirstName` are one header.
pub(super) fn folded(header: &str) -> String {
    let is_kept = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-');
    header.chars().filter(is_kept).flat_map(char::to_lowercase).collect()
}

/// The row that has the most different headers which `is_wanted` accepts, with its delimiter and index.
pub(super) fn likeliest(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<(char, usize, Line<'_>)> {
    let text = &text[..text.floor_char_boundary(HEAD_BYTES)];
    let (mut most, mut best) = (0, None);
    for delimiter in DELIMITERS {
        for (row, line) in lines::split(text, delimiter).take(MOST_ROWS).map_while(Result::ok).enumerate() {
            let texts = BTreeSet::from_iter(line.cells.iter().filter(|cell| !cell.is_empty()));
            let wanted = texts.into_iter().map(|cell| lines::unquote(cell)).filter(|text| is_wanted(text));
            let found = BTreeSet::from_iter(wanted.map(|text| folded(&text)));
            if found.len() > most {
                (most, best) = (found.len(), Some((delimiter, row, line)));
            }
        }
    }
    best
}

impl Header {
    /// An error completes a sentence about the file.
    pub fn find(text: &str, layout: &Layout) -> Result<Self, String> {
        let wanted: BTreeSet<_> = layout.headers().map(|name| folded(layout.header_of(name))).collect();
        let Some((delimiter, row, line)) = likeliest(text, |header| wanted.contains(&folded(header))) else {
            let headers = Vec::from_iter(layout.headers().collect::<indexmap::IndexSet<_>>());
            let what = if text.trim().is_empty() { "is empty" } else { "has no header row" };
            return Err(format!("{what}; it needs the columns {headers:?}"));
        };
        let place = |name| match layout.twin(name) {
            Some((header, place)) if line.text(place) == header => Ok(place),
            _ => position(&line, name),
        };
        let mut key = layout.headers().map(place).collect::<Result<Vec<_>, _>>()?;
        let columns = key.split_off(layout.anchor.columns().len());
        let header = Self { delimiter, row, width: line.cells.len(), key, columns };
        header.check(layout).map(|()| header)
    }

    /// Whether a row has something beyond the last column.
    pub fn is_overrun_by(&self, line: &Line<'_>) -> bool {
        line.cells.iter().skip(self.width).any(|cell| !cell.is_empty() && !lines::unquote(cell).is_empty())
    }

    fn check(&self, layout: &Layout) -> Result<(), String> {
        let (mut places, mut fields) = (BTreeSet::new(), BTreeSet::new());
        for (column, place) in layout.columns.iter().zip(&self.columns) {
            if !places.insert(place) || !fields.insert(&column.field) {
                return Err(format!("has a layout that uses {:?} or its field twice", column.header));
            }
        }
        let mut key = layout.anchor.columns().iter().zip(&self.key);
        match key.find(|(_, place)| places.contains(place) != (layout.keys != Keys::Hub)) {
            _ if self.key.is_empty() || self.columns.is_empty() => {
                Err("has a layout without a key or a column".into())
            }
            None => Ok(()),
            Some((header, _)) if layout.keys != Keys::Hub => {
                Err(format!("has a layout that does not sync the key field {header:?}"))
            }
            Some((header, _)) => {
                Err(format!("has a layout that syncs {header:?}; make it a key with `key_fields`"))
            }
        }
    }
}

fn position(line: &Line<'_>, header: &str) -> Result<usize, String> {
    let places = |is_match: &dyn Fn(&str) -> bool| {
        Vec::from_iter(line.texts().enumerate().filter(|(_, text)| is_match(text)).map(|(at, _)| at))
    };
    match (&places(&|text| folded(text) == folded(header))[..], &places(&|text| text == header)[..]) {
        ([only], _) | (_, [only]) => Ok(*only),
        ([], _) => {
            let found: Vec<String> =
                line.texts().take(30).map(|text| text.chars().take(40).collect()).collect();
            Err(format!("lacks the column {header:?}; its header row has {found:?}"))
        }
        _ => Err(format!("has the column {header:?} more than once")),
    }
}

/// Whether a row repeats the header, as in files that were joined.
pub(super) fn is_repeated(line: &Line<'_>, header: &Header, layout: &Layout) -> bool {
    let places = header.key.iter().chain(&header.columns);
    layout
        .headers()
        .zip(places)
        .all(|(name, place)| folded(&line.text(*place)) == folded(layout.header_of(name)))
}

/// A column's letters, as a spreadsheet shows them.
pub(super) fn letters(column: usize) -> String {
    let digits = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = digits.filter_map(|rest| ('A'..='Z').nth(rest % 26)).collect();
    letters.into_iter().rev().collect()
}
