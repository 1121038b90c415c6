//! Text that a spreadsheet took for a number, and wrote out again.

use crate::adapters::csv::{DecimalMark, numbers};

/// A spreadsheet keeps no more digits of a number.
const MOST_DIGITS: usize = 15;
/// It writes a whole number of so many digits with an exponent,
const EXPONENT_FROM: usize = 12;
/// and then shows at most these, or as many as fit in the column.
pub const SHOWN_DIGITS: usize = 6;
/// It rounds a fraction to no fewer characters.
const FRACTION_WIDTH: usize = 11;
const LONGEST: usize = 100;

/// A number as a spreadsheet writes one: with no plus, leading zero or grouping.
pub struct Written {
    pub value: f64,
    /// How many digits it has, without the zeros around them.
    digits: usize,
    pub has_exponent: bool,
    pub has_fraction: bool,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn significant_digits(text: &str) -> usize {
    text.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').len()
}

impl Written {
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['E', 'e']).map_or((text, None), |(m, e)| (m, Some(e)));
        let unsigned = mantissa.strip_prefix('-').unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, "0"));
        let is_plain = is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'));
        if !is_plain || exponent.is_some_and(|it| whole.len() > 1 || !it.starts_with(['+', '-'])) {
            return None;
        }
        Some(Self {
            value: text.replace(',', ".").parse().ok()?,
            digits: significant_digits(mantissa),
            has_exponent: exponent.is_some(),
            has_fraction: whole != unsigned,
        })
    }

    /// Whether it is `exact`, rounded to the digits that it shows.
    pub fn rounds(&self, exact: f64) -> bool {
        self.rounds_to(exact, self.digits.max(1))
    }

    fn rounds_to(&self, exact: f64, digits: usize) -> bool {
        let unit = 10_f64.powf(exact.abs().log10().floor() + 1.0 - digits as f64);
        // The digits past the last that it keeps are dropped, not rounded.
        let tolerance = if digits >= MOST_DIGITS { 1.1 } else { 0.500_001 };
        (self.value - exact).abs() <= unit * tolerance
    }

    /// Whether it is a long number of which only the first digits are left, such as `4.91511E+12`.
    pub fn is_stump(&self) -> bool {
        let length = self.value.abs().log10().floor() + 1.0;
        length >= EXPONENT_FROM as f64 && self.digits <= SHOWN_DIGITS
            || length > MOST_DIGITS as f64 && self.digits <= MOST_DIGITS
    }
}

/// The numbers that spreadsheets of different countries could take this text for.
fn readings(text: &str) -> Vec<String> {
    let is_numeric = |c: char| c.is_ascii_digit() || c.is_whitespace() || "+-().,'eE".contains(c);
    if text.len() > LONGEST || !text.chars().all(is_numeric) {
        return Vec::new();
    }
    let unspaced = text.starts_with(['+', '0']).then(|| text.replace(' ', ""));
    let marks = [DecimalMark::Point, DecimalMark::Comma];
    let spellings = [text].into_iter().chain(unspaced.as_deref());
    let readings = spellings.flat_map(|text| marks.map(|mark| numbers::read_with(text, mark)));
    readings.flatten().map(|number| number.as_str().into()).collect()
}

/// Whether `read` is the number in `last`, as a spreadsheet writes it.
pub fn is_made_of(last: &str, read: &str) -> bool {
    let Some(written) = Written::parse(read) else { return false };
    let is_padded = written.has_fraction && !written.has_exponent && read.ends_with('0');
    // A rounder number may be meant, but no one who means it also drops the plus or the zero.
    let fewest_digits = if last.starts_with(['+', '0']) { 1 } else { 3 };
    readings(last).iter().any(|number| {
        let Ok(exact) = number.parse::<f64>() else { return false };
        let is_whole = !number.contains('.');
        let length = number.trim_start_matches(['-', '0']).len();
        match significant_digits(number) {
            _ if written.has_exponent => written.value == exact || written.rounds(exact),
            // Version 1.10 follows 1.1, but no one adds `.0` to a postal code.
            _ if is_padded => is_whole && length >= 4 && written.value == exact,
            digits if digits == written.digits => {
                written.value == exact && (digits <= MOST_DIGITS || last.contains(read))
            }
            digits if digits < written.digits => false,
            _ if written.has_fraction => read.len() >= FRACTION_WIDTH && written.rounds(exact),
            _ if !written.is_stump() => false,
            // It went through an exponent, and was then shown in full again.
            _ => (fewest_digits..=SHOWN_DIGITS)
                .chain([MOST_DIGITS])
                .any(|digits| written.digits <= digits && written.rounds_to(exact, digits)),
        }
    })
}

/// A number rounded to so many digits. A spreadsheet rounds a half up, where formatting rounds it to even.
pub fn shown(number: f64, digits: usize) -> Option<f64> {
    format!("{:.*e}", digits.saturating_sub(1), number.abs().next_up().copysign(number)).parse().ok()
}

/// What may be left of the number in this text, if it is long enough to be written with an exponent.
pub fn stumps(text: &str) -> Vec<f64> {
    let exact = readings(text).into_iter().filter_map(|number| number.parse::<f64>().ok());
    let long = exact.filter(|number| number.abs().log10() + 1.0 >= EXPONENT_FROM as f64);
    let mut stumps = Vec::new();
    for (number, digits) in long.flat_map(|number| (1..=SHOWN_DIGITS).map(move |digits| (number, digits))) {
        stumps.extend(shown(number, digits).filter(|stump| !stumps.contains(stump)));
    }
    stumps
}

/// Whether someone typed a new long number over `last`, and the spreadsheet kept only its first digits.
pub fn has_lost_digits(last: &str, read: &str) -> bool {
    let is_dialled = last.chars().all(|c| c.is_ascii_digit() || "+-()/ ".contains(c));
    is_dialled && Written::parse(read).is_some_and(|written| written.has_exponent && written.is_stump())
}
