//! Text that a spreadsheet took for a date or a time, such as the flat number `3/4`.

use std::time::SystemTime;

use chrono::{DateTime, Datelike, Timelike};

use crate::adapters::csv::dates;

/// In English, German, French, Spanish, Italian, Dutch and Portuguese. Three letters or more name one.
const MONTHS: [&str; 12] = [
    "january januar janvier enero gennaio januari janeiro",
    "february februar février febrero febbraio februari fevereiro",
    "march märz mrz mars marzo maart mrt março",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
const LONGEST: usize = 40;

/// Two or three numbers that could be a day, a month and a year, in some order.
struct Parts {
    numbers: Vec<u32>,
    named_month: Option<u32>,
    /// What is between them, and where a year of four digits is.
    pattern: String,
}

fn month(word: &str) -> Option<u32> {
    let word = word.to_lowercase();
    let is_it = |names: &str| word.len() >= 3 && names.split(' ').any(|name| name.starts_with(&word));
    (1..).zip(MONTHS).find_map(|(month, names)| is_it(names).then_some(month))
}

fn is_year(number: u32) -> bool {
    (1900..2200).contains(&number)
}

/// The years that a spreadsheet may have filled in: this one, in any time zone, and the one before, since a
/// file may be saved before New Year and read after it.
#[expect(clippy::disallowed_methods, reason = "a spreadsheet goes by the real clock, whatever the hub's")]
fn recent_years() -> impl Iterator<Item = u32> {
    const FURTHEST_ZONE: u64 = 14 * 3600;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let year = |seconds: u64| {
        let time = seconds.try_into().ok().and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        time.map_or(0, |time| time.year().unsigned_abs())
    };
    year(now).saturating_sub(1)..=year(now + FURTHEST_ZONE)
}

impl Parts {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = Self { numbers: Vec::new(), named_month: None, pattern: String::new() };
        let chars = Vec::from_iter(text.chars());
        let kind = |c: &char| (c.is_ascii_digit(), c.is_alphabetic());
        for run in chars.chunk_by(|one, other| kind(one) == kind(other)).map(String::from_iter) {
            if let Ok(number) = run.parse() {
                parts.numbers.push(number);
                parts.pattern.push(if is_year(number) { 'Y' } else { '0' });
            } else if run.chars().all(|c| "-/., ".contains(c)) {
                parts.pattern.push_str(&run);
            } else {
                parts.numbers.push(*parts.named_month.insert(month(&run)?));
                parts.pattern.push('M');
            }
        }
        let is_date = (2..=3).contains(&parts.numbers.len())
            && parts.numbers.iter().any(|number| (1..=12).contains(number))
            && parts.numbers.iter().all(|number| *number < 100 || is_year(*number));
        is_date.then_some(parts)
    }

    /// Whether `written` is this date in another style, perhaps with this year or the first of the month.
    fn is_restyled_as(&self, written: &Self) -> bool {
        let short = |parts: &Self| Vec::from_iter(parts.numbers.iter().map(|number| number % 100));
        let mut added = short(written);
        let is_kept = |number| added.iter().position(|it| *it == number).map(|at| added.remove(at)).is_some();
        if !short(self).into_iter().all(is_kept) {
            return false;
        }
        let years = |parts: &Self| parts.numbers.iter().copied().find(|number| is_year(*number));
        match (self.named_month.zip(written.named_month), years(self).zip(years(written))) {
            (Some((month, other)), _) if month != other => false,
            (_, Some((year, other))) if year != other => false,
            // Someone has swapped the day and the month.
            _ if self.pattern == written.pattern => short(self) == short(written),
            // Someone has added a year to `1 May`.
            (Some(_), _) => added.is_empty(),
            _ => added.iter().all(|number| written.could_be_filled_in(*number)),
        }
    }

    /// Whether a spreadsheet could have supplied the number of this date that ends in these two digits.
    fn could_be_filled_in(&self, short: u32) -> bool {
        match self.numbers.iter().find(|number| is_year(**number)) {
            Some(year) if year % 100 == short => recent_years().any(|recent| recent == *year),
            Some(_) => short == 1,
            None => {
                recent_years().any(|recent| recent % 100 == short)
                    || short == 1 && self.numbers.last() != Some(&1)
            }
        }
    }
}

/// Whether a spreadsheet could have written this date. It would not write `1-2` or `1.2.1`.
fn is_written(text: &str, parts: &Parts) -> bool {
    let is_full = parts.pattern.contains(['Y', '/']) || text.len() == "01.02.03".len();
    parts.named_month.is_some() || parts.numbers.len() == 3 && is_full
}

fn is_same_time(last: &str, read: &str) -> bool {
    match (dates::read_time(last), dates::read_time(read)) {
        (Some((last, zone)), Some((read, other))) => {
            zone == other && (last == read || last.with_second(0) == Some(read))
        }
        _ => false,
    }
}

/// Whether `read` is the date or time in `last`, as a spreadsheet writes it.
pub fn is_made_of(last: &str, read: &str) -> bool {
    if last.len().max(read.len()) > LONGEST {
        return false;
    }
    let ((last_date, last_time), (read_date, read_time)) = (dates::split(last), dates::split(read));
    let is_same_date = match (Parts::parse(last_date), Parts::parse(read_date)) {
        _ if last_date == read_date => true,
        (Some(old), Some(new)) => is_written(read_date, &new) && old.is_restyled_as(&new),
        (Some(_), None) => {
            dates::serial(read_date).is_some_and(|day| dates::possibilities(last_date).contains(&day))
        }
        (None, _) => false,
    };
    let could_be_date = last_date.is_empty() || Parts::parse(last_date).is_some();
    could_be_date && is_same_date && is_same_time(last_time, read_time)
}
