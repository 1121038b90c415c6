//! Numbers, with either decimal mark and any grouping.

use super::DecimalMark;
use crate::Decimal;

impl DecimalMark {
    fn char(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

pub(super) fn read_with(text: &str, mark: DecimalMark) -> Option<Decimal> {
    let bare = text.replacen(['$', '€', '£', '¥', '₹'], "", 1);
    let text = bare.trim();
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let negative = bracketed.or(text.strip_prefix(['-', '\u{2212}'])).or(text.strip_suffix('-'));
    let digits = negative.or(text.strip_prefix('+')).unwrap_or(text);
    let (digits, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let exponent: i8 = exponent.parse().ok()?;
    let (whole, fraction) = digits.split_once(mark.char()).unwrap_or((digits, ""));

    let groups: Vec<_> = whole.split([',', '.', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = match &groups[..] {
        // Groups of two are as in 12,34,567.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
        }
        _ => true,
    };
    let all = groups.concat() + fraction;
    if !is_grouped || all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let places = isize::try_from(fraction.len()).ok()? - isize::from(exponent);
    let (zeros, places) = (places.min(0).unsigned_abs(), places.max(0).unsigned_abs());
    let all = "0".repeat((places + 1).saturating_sub(all.len())) + &all + &"0".repeat(zeros);
    let (whole, fraction) = all.split_at(all.len() - places);
    let (sign, point) = (if negative.is_some() { "-" } else { "" }, if places > 0 { "." } else { "" });
    format!("{sign}{whole}{point}{fraction}").parse().ok()
}

/// The mark that `text` must be using, if it can be read in only one way.
pub(super) fn evidence(text: &str) -> Option<DecimalMark> {
    match (read_with(text, DecimalMark::Point), read_with(text, DecimalMark::Comma)) {
        (Some(_), None) => Some(DecimalMark::Point),
        (None, Some(_)) => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// `mark` settles only what could be read in two ways. An error completes "the cell holds it, which".
pub(super) fn read(text: &str, mark: Option<DecimalMark>) -> Result<Decimal, &'static str> {
    match (read_with(text, DecimalMark::Point), read_with(text, DecimalMark::Comma), mark) {
        (Some(point), Some(comma), None) if point != comma => {
            Err("could have a fraction or thousands; say which with `Layout::decimal_mark`")
        }
        (_, Some(number), Some(DecimalMark::Comma)) | (Some(number), ..) | (_, Some(number), _) => Ok(number),
        (None, None, _) => Err("is not a number"),
    }
}

/// As [`read`], but `1,200` is clear: it is whole in only one way.
pub(super) fn read_whole(text: &str, mark: Option<DecimalMark>) -> Result<i64, &'static str> {
    let wholes = [DecimalMark::Point, DecimalMark::Comma].map(|mark| whole(&read_with(text, mark)?));
    match (wholes, mark) {
        ([Some(only), None] | [None, Some(only)], None) => Ok(only),
        _ => whole(&read(text, mark)?).ok_or("is not a whole number of up to 18 digits"),
    }
}

fn whole(number: &Decimal) -> Option<i64> {
    let (whole, fraction) = number.as_str().split_once('.').unwrap_or((number.as_str(), ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// Adds a zero where the number would otherwise depend on its neighbours to be read.
pub(super) fn write(number: &Decimal, mark: DecimalMark, setting: Option<DecimalMark>) -> String {
    let text = number.as_str().replace('.', mark.char().encode_utf8(&mut [0; 4]));
    if read(&text, setting).is_ok() { text } else { text + "0" }
}
