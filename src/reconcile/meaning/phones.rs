//! Phone numbers, with and without their country codes. No country is ever assumed: a national number is the
//! international one that it would be in that one's own country.

use std::borrow::Cow;

use super::words;
use crate::record::Value;

/// So many digits at the end of a number are the same however it is dialled.
const KEY_DIGITS: usize = 6;
/// A number with fewer digits before its first letter spells the rest, as in `1-800-FLOWERS`.
const LEAST_DIALLED: usize = 7;
/// A shorter number without its leading zero is too easily another country's.
const LEAST_WITHOUT_TRUNK: usize = 9;
/// What is dialled before a country code. A spreadsheet drops the plus.
const EXITS: [&str; 6] = ["", "00", "011", "0011", "010", "810"];
/// The zeros of the other scripts whose digits people type into phones.
const ZEROS: [char; 6] = ['\u{660}', '\u{6f0}', '\u{966}', '\u{9e6}', '\u{e50}', '\u{ff10}'];

pub struct Number {
    digits: String,
    has_plus: bool,
    extension: String,
}

fn digit(letter: char) -> Option<char> {
    if letter.is_ascii() {
        return letter.is_ascii_digit().then_some(letter);
    }
    ZEROS.iter().find_map(|zero| char::from_digit(u32::from(letter).checked_sub(u32::from(*zero))?, 10))
}

/// No country code begins with another, so the first two digits say how long it is.
fn code_length(digits: &str) -> Option<usize> {
    Some(match digits.get(..2)?.parse::<u8>().ok()? {
        ..10 => return None,
        10..=19 | 70..=79 => 1,
        20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66 | 81 | 82 | 84 | 86 | 90..=95 | 98 => {
            2
        }
        _ => 3,
    })
}

/// What is dialled before a number within its country.
fn trunks(code: &str) -> &'static [&'static str] {
    match code {
        "1" => &["", "1"],
        "7" => &["", "8"],
        "36" => &["", "06"],
        "39" | "378" => &[""],
        "52" => &["", "01", "044", "045"],
        "370" | "375" | "992" | "993" | "998" => &["", "0", "8", "80"],
        _ => &["", "0"],
    }
}

impl Number {
    /// `None` if it has no digit.
    pub fn read(text: &str) -> Option<Self> {
        let (lead, rest) = text.split_at(text.find(|letter| digit(letter).is_some())?);
        let end = rest.find(|it: char| it.is_alphabetic() || matches!(it, ';' | ',' | '#'));
        let (dialled, after) = rest.split_at(end.unwrap_or(rest.len()));
        let mut digits = String::with_capacity(dialled.len());
        digits.extend(dialled.chars().filter_map(digit));
        let extension = match digits.len() < LEAST_DIALLED {
            true => words::plain(after),
            false => after.chars().filter_map(digit).collect(),
        };
        Some(Self { digits, has_plus: lead.contains(['+', '\u{ff0b}']), extension })
    }

    /// The country code and the rest, if it shows that it has one.
    fn international(&self) -> Option<(&str, &str)> {
        let digits = if self.has_plus { &self.digits } else { self.digits.strip_prefix("00")? };
        let (code, rest) = digits.split_at_checked(code_length(digits)?)?;
        Some((
            code,
            match code {
                // Here a zero is part of the number. Elsewhere it is the trunk's, as in +44 (0)20.
                "39" | "378" => rest,
                // The mark of a mobile, which is dialled only from abroad.
                "52" if rest.len() == 11 => rest.strip_prefix('1').unwrap_or(rest),
                _ => rest.trim_start_matches('0'),
            },
        ))
    }

    /// Digits that all forms of a number share, and few other numbers.
    pub fn key(&self) -> &str {
        let digits = self.international().map_or(&*self.digits, |(_, rest)| rest).trim_start_matches('0');
        &digits[digits.len().saturating_sub(KEY_DIGITS)..]
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.extension == other.extension
            && (self.digits == other.digits || self.is_dialled_as(other) || other.is_dialled_as(self))
    }

    fn is_dialled_as(&self, other: &Self) -> bool {
        let dialled = other.digits.as_str();
        match self.international() {
            own if other.has_plus => own.is_some() && own == other.international(),
            Some((code, rest)) => {
                let is_lead = |lead: &str| {
                    trunks(code).contains(&lead)
                        || lead.strip_suffix(code).is_some_and(|exit| EXITS.contains(&exit))
                };
                Some((code, rest)) == other.international()
                    || !rest.is_empty() && dialled.strip_suffix(rest).is_some_and(is_lead)
                    || code == "54" && is_argentine_mobile(dialled, rest)
            }
            None => {
                let has_trunk = |lead| lead == "0" || lead == "1" && self.digits.len() == 10;
                self.digits.len() >= LEAST_WITHOUT_TRUNK
                    && dialled.strip_suffix(&self.digits).is_some_and(has_trunk)
            }
        }
    }
}

/// An Argentine mobile has 9 before its area code from abroad, and 15 after it at home.
fn is_argentine_mobile(dialled: &str, rest: &str) -> bool {
    let mut splits = (2..=4).filter_map(|area| rest.strip_prefix('9')?.split_at_checked(area));
    splits.any(|(area, number)| dialled.trim_start_matches('0') == [area, "15", number].concat())
}

pub fn are_same(left: &Value, right: &Value) -> bool {
    let read = |value: &Value| Number::read(&text_of(value)?);
    read(left).zip(read(right)).is_some_and(|(ours, theirs)| ours.is_same(&theirs))
}

/// A database may keep a number as an integer.
pub fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value.unlabelled() {
        Value::Text(text) => Some(Cow::Borrowed(text)),
        Value::Integer(number) => Some(number.to_string().into()),
        _ => None,
    }
}

pub fn is_mobile(number: &Value) -> bool {
    number.label().and_then(Value::as_text).is_some_and(|label| label.contains("cell"))
}
