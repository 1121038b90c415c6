//! Hashes by which a row is known again after an edit, or after a spreadsheet has damaged it.

use std::borrow::Cow;
use std::collections::HashSet;

use chrono::NaiveDate;
use unicode_normalization::UnicodeNormalization;

use super::damage::numbers::Written;
use super::damage::{formulas, letters};
use super::dates;
use crate::adapters::files::digest;

/// Of a row with more, the words that come first and the cells that weigh most are kept.
const MOST_WORDS: usize = 8;
const MOST_CELLS: usize = 24;
/// No more of a cell's text tells it from others.
const MOST_BYTES: usize = 1000;

/// What an e-mail address weighs, as evidence of whose row this is.
pub(super) const ADDRESS: u8 = 3;
/// What a date weighs, or a number as long as a telephone's.
pub(super) const NUMBER: u8 = 2;
/// What a company, a town or any other text weighs.
pub(super) const TEXT: u8 = 1;

/// One cell, or one word of a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark {
    /// Its value, whatever its case, accents and leading zeros. Zero if that cannot be made out.
    pub value: u32,
    /// The `value` that it would have after worse damage: `?` for letters, or digits lost.
    pub damaged: u32,
    /// A cell's column. For a word, its letters in any order, which a slip of the fingers leaves.
    pub class: u32,
    pub weight: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    /// All of its cells, to the last space.
    pub exact: u64,
    /// The words of the cells that name it, with the given name first.
    pub name: Vec<Mark>,
    /// Its other cells that are not blank.
    pub cells: Vec<Mark>,
}

/// Never zero.
pub(super) fn hash(text: &str) -> u32 {
    (digest(text.as_bytes()) as u32).max(1)
}

/// Tells an ambiguous date's text from others, whatever its padding and the length of its year.
fn hash_of_numbers(text: &str) -> u32 {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse::<u32>().ok());
    hash(&Vec::from_iter(numbers.take(3).map(|number| (number % 100).to_string())).join(" "))
}

/// A number's value and damaged value.
fn forms_of_number(text: &str) -> Option<[String; 2]> {
    let rounded = |number: f64| format!("{:.2e}", number.abs());
    match Written::parse(text) {
        Some(written) if written.is_stump() => return Some([rounded(written.value), rounded(written.value)]),
        _ if !text.chars().all(|c| c.is_ascii_digit() || "=+-()/., ".contains(c)) => return None,
        _ => {}
    }
    let has_fraction = text.matches(['.', ',']).count() == 1;
    let digits = if has_fraction { text.trim_end_matches('0') } else { text };
    let digits = digits.replace(|c: char| !c.is_ascii_digit(), "").trim_start_matches('0').to_owned();
    let is_sum = text.trim_start_matches(['=', '+', '-']).contains(['+', '-']);
    let damaged = match formulas::evaluate(text).filter(|_| is_sum) {
        Some(result) => result.abs().to_string(),
        None => rounded(digits.parse().ok()?),
    };
    Some([digits, damaged])
}

/// A text's value and damaged value.
fn forms_of_text(text: &str) -> [String; 2] {
    let stand_in = |c: char| if c.is_ascii() { c.to_ascii_lowercase() } else { '?' };
    let damaged = String::from_iter(text.chars().map(stand_in));
    match text.contains(letters::is_stand_in) {
        true => [damaged.clone(), damaged],
        false => [text.chars().map(letters::base).flat_map(char::to_lowercase).collect(), damaged],
    }
}

fn weight(text: &str) -> u8 {
    match text.bytes().filter(u8::is_ascii_digit).count() {
        _ if text.contains('@') && !text.contains(' ') => ADDRESS,
        6.. => NUMBER,
        _ => TEXT,
    }
}

/// The start of a cell, with its letters, spaces and apostrophes in their usual forms.
fn plain(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    if text.is_ascii() {
        return text.into();
    }
    let meant = letters::unscrambled(text);
    meant.as_deref().unwrap_or(text).nfkc().map(|c| if c == '\u{2019}' { '\'' } else { c }).collect()
}

impl Mark {
    pub fn of_cell(column: u32, text: &str) -> Self {
        let text = &*plain(text);
        if formulas::is_error(text) {
            return Self::unknown(column);
        }
        let [value, damaged] = forms_of_number(text).unwrap_or_else(|| forms_of_text(text));
        Self { value: hash(&value), damaged: hash(&damaged), class: column, weight: weight(text) }
    }

    /// Of a cell that could hold anything.
    pub fn unknown(column: u32) -> Self {
        Self { class: column, ..Self::default() }
    }

    pub fn of_date(column: u32, date: NaiveDate, text: &str) -> Self {
        let value = hash(&date.to_string());
        let is_clear = dates::possibilities(text).len() == 1;
        Self {
            value,
            damaged: if is_clear { value } else { hash_of_numbers(text) },
            class: column,
            weight: NUMBER,
        }
    }

    /// The date that this was the mark of, if `text` is that date as a spreadsheet might write it again:
    /// `12/10/85` leaves its order and its century open.
    pub fn recall_date(&self, text: &str) -> Option<NaiveDate> {
        let is_restyled = self.damaged == self.value || self.damaged == hash_of_numbers(text);
        let restyled = dates::possibilities(text).into_iter().filter(|_| is_restyled);
        restyled.chain(dates::serial(text)).find(|date| hash(&date.to_string()) == self.value)
    }

    fn of_word(word: &str) -> Self {
        let mut mark = Self::of_cell(0, word);
        let [value, _] = forms_of_text(word);
        let mut letters = Vec::from_iter(value.chars().filter(|c| *c != 'h'));
        letters.sort_unstable();
        letters.dedup();
        let is_word = value.chars().all(char::is_alphabetic);
        mark.class = if is_word { hash(&String::from_iter(letters)) } else { mark.value };
        mark
    }

    /// Whether the two are one value, but for damage to either.
    pub fn agrees(&self, other: &Self) -> bool {
        let is_known = self.value != 0 && other.value != 0;
        is_known && (self.value == other.value || self.value == other.damaged || self.damaged == other.value)
    }
}

impl Marks {
    pub fn new<'t>(exact: u64, names: impl Iterator<Item = &'t str>, mut cells: Vec<Mark>) -> Self {
        let mut name = Vec::new();
        for text in names.map(plain).filter(|text| !text.is_empty() && !formulas::is_error(text)) {
            let text = &*text;
            if forms_of_number(text).is_some() {
                name.push(Mark::of_word(text));
                continue;
            }
            // In `Lovelace, Ada` the given name comes last.
            let words = text.rsplit(',').flat_map(str::split_ascii_whitespace);
            name.extend(words.take(MOST_WORDS).map(Mark::of_word));
        }
        // A full name repeats its parts.
        let mut seen = HashSet::new();
        name.retain(|word| seen.insert(word.value));
        name.truncate(MOST_WORDS);
        cells.sort_by_key(|cell| u8::MAX - cell.weight);
        cells.truncate(MOST_CELLS);
        Self { exact, name, cells }
    }

    pub fn has_personal_cell(&self) -> bool {
        self.cells.iter().any(|cell| cell.weight > TEXT)
    }

    pub fn cell(&self, column: u32) -> Option<&Mark> {
        self.cells.iter().find(|cell| cell.class == column)
    }
}
