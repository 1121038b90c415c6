//! Birthdays and anniversaries, which may have no year.

use chrono::{Datelike, NaiveDate};

use crate::record::Value;

/// What Apple's programs write for no year. It is a leap year, so every day is in it.
const NO_YEAR: i32 = 1604;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Day {
    pub year: Option<i32>,
    pub month: u32,
    pub day: u32,
}

impl Day {
    /// A date, or the text of one. `--0131` has no year.
    pub fn read(value: &Value) -> Option<Self> {
        let date = match value {
            Value::Date(date) => *date,
            Value::DateTime(time) => time.local().date(),
            Value::Text(text) => {
                let text = text.trim().replacen("--", &NO_YEAR.to_string(), 1).replace('-', "");
                NaiveDate::parse_from_str(&text, "%Y%m%d").ok().filter(|_| text.len() == "19850131".len())?
            }
            _ => return None,
        };
        Some(Self {
            year: Some(date.year()).filter(|year| *year != NO_YEAR),
            month: date.month(),
            day: date.day(),
        })
    }

    /// Whether the two can be one day.
    pub fn fits(self, other: Self) -> bool {
        (self.month, self.day) == (other.month, other.day)
            && self.year.zip(other.year).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// Of one day with its year and without, the first.
pub fn fuller<'v>(left: &'v Value, right: &'v Value) -> Option<&'v Value> {
    let (ours, theirs) = (Day::read(left)?, Day::read(right)?);
    (ours.fits(theirs) && ours != theirs).then_some(if ours.year.is_some() { left } else { right })
}
