//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use super::ParseValueError;

/// An exact decimal number of any length. It keeps its trailing zeros, but `1.50` equals `1.5`.
#[derive(Clone)]
pub struct Decimal(Arc<str>);

impl Decimal {
    /// The digits as given, with a point and a minus sign where needed.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is below zero, and its significant whole and fractional digits.
    pub(super) fn parts(&self) -> (bool, &str, &str) {
        let digits = self.0.trim_start_matches('-');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        (self.0.starts_with('-') && !(whole.is_empty() && fraction.is_empty()), whole, fraction)
    }
}

impl FromStr for Decimal {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let all_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        match all_digits(whole) && all_digits(fraction) {
            true => Ok(Self(text.trim_start_matches('+').into())),
            false => Err(ParseValueError::new(text, "a decimal number such as -12.50")),
        }
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        Self(number.to_string().into())
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let (negative, whole, fraction) = self.parts();
        let (other_negative, other_whole, other_fraction) = other.parts();
        let size = (whole.len(), whole, fraction).cmp(&(other_whole.len(), other_whole, other_fraction));
        other_negative.cmp(&negative).then(if negative { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn decimals_sort_by_value() {
        let ascending = ["-10", "-9.99", "-0.1", "0", "0.09", "0.1", "2", "10.000000000000000000000000001"];
        assert!(ascending.map(number).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn zeros_are_kept_but_do_not_count() {
        assert_eq!(number("01.50"), number("+1.5"));
        assert_eq!(number("-0.0"), number("0"));
        assert_eq!(number("1.50").as_str(), "1.50");
    }

    #[test]
    fn anything_but_plain_digits_is_refused() {
        for text in ["", "-", "1.", ".5", "1e3", "1,5", "--1", "1.2.3"] {
            assert!(text.parse::<Decimal>().is_err(), "{text}");
        }
    }
}
