//! Dates and times, in the basic and extended forms of ISO 8601.

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveTime, Timelike};

use crate::{DateTime, Value, Zone};

/// Whether the parts have dashes and colons between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    Basic,
    Extended,
}

/// Takes a number of exactly this many digits, and one separator after it.
fn number(text: &mut &str, digits: usize, separator: char) -> Option<u32> {
    let (number, rest) = text.split_at_checked(digits)?;
    *text = rest.strip_prefix(separator).filter(|rest| !rest.is_empty()).unwrap_or(rest);
    number.bytes().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u32::from(byte - b'0')))
}

fn date(mut text: &str) -> Option<NaiveDate> {
    let (year, month, day) =
        (number(&mut text, 4, '-')?, number(&mut text, 2, '-')?, number(&mut text, 2, '-')?);
    NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day).filter(|_| text.is_empty())
}

fn time(text: &str) -> Option<NaiveTime> {
    let (mut text, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let (hour, minute) = (number(&mut text, 2, ':')?, number(&mut text, 2, ':')?);
    let second = if text.is_empty() && fraction.is_empty() { 0 } else { number(&mut text, 2, ':')? };
    let scale = 10_u32.pow(9_usize.checked_sub(fraction.len())?.try_into().ok()?);
    let nanos = number(&mut { fraction }, fraction.len(), ':')? * scale;
    NaiveTime::from_hms_nano_opt(hour, minute, second, nanos).filter(|_| text.is_empty())
}

fn zone(text: &str) -> Option<Zone> {
    let (sign, mut digits) = match text.split_at_checked(1) {
        None => return Some(Zone::Floating),
        Some(("Z", "")) => return Some(Zone::Utc),
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        Some(_) => return None,
    };
    let hours = number(&mut digits, 2, ':')?;
    let minutes = if digits.is_empty() { 0 } else { number(&mut digits, 2, ':')? };
    let east = sign * i32::try_from(hours * 3600 + minutes * 60).ok()?;
    FixedOffset::east_opt(east).filter(|_| digits.is_empty() && minutes < 60).map(Zone::Offset)
}

/// A whole date, or one with a time.
pub(crate) fn parse(text: &str) -> Option<Value> {
    let Some((day, clock)) = text.trim().split_once('T') else { return date(text.trim()).map(Value::Date) };
    let (clock, offset) = clock.split_at_checked(clock.find(['Z', '+', '-']).unwrap_or(clock.len()))?;
    Some(DateTime::new(date(day)?.and_time(time(clock)?), zone(offset)?).into())
}

/// The basic form of a day with no year, if `text` is the extended one.
pub(crate) fn yearless(text: &str) -> Option<String> {
    let mut rest = text.strip_prefix("--")?;
    let (month, day) = (number(&mut rest, 2, '-')?, number(&mut rest, 2, '-')?);
    rest.is_empty().then(|| format!("--{month:02}{day:02}"))
}

/// Whether text would be taken for a date or a part of one, unless it were marked as text.
pub(crate) fn resembles_date(text: &str) -> bool {
    text.trim().bytes().all(|byte| b"0123456789-+:.,TZ".contains(&byte))
}

/// None for what ISO 8601 has no form for: a named zone, a year past four digits, an offset with seconds.
pub(crate) fn format(value: &Value, notation: Notation) -> Option<String> {
    let (dash, colon) = if notation == Notation::Extended { ("-", ":") } else { ("", "") };
    let (date, time) = match value {
        Value::Date(date) => (*date, None),
        Value::DateTime(time) => (time.local().date(), Some(time)),
        _ => return None,
    };
    let year = u32::try_from(date.year()).ok().filter(|year| *year <= 9999)?;
    let mut text = String::with_capacity(40);
    push_pairs(&mut text, &[("", year / 100), ("", year % 100), (dash, date.month()), (dash, date.day())]);
    let Some(time) = time else { return Some(text) };
    let local = time.local();
    push_pairs(&mut text, &[("T", local.hour()), (colon, local.minute()), (colon, local.second())]);
    match local.nanosecond() {
        0 => {}
        nanos @ ..1_000_000_000 => text.push_str(format!(".{nanos:09}").trim_end_matches('0')),
        _ => return None,
    }
    match time.zone() {
        Zone::Floating => {}
        Zone::Utc => text.push('Z'),
        Zone::Offset(offset) if offset.local_minus_utc() % 60 == 0 => {
            text.push_str(&offset.to_string().replace(':', colon))
        }
        _ => return None,
    }
    Some(text)
}

/// Appends numbers of two digits, each after its separator.
fn push_pairs(text: &mut String, pairs: &[(&str, u32)]) {
    for (separator, number) in pairs {
        text.push_str(separator);
        text.extend([number / 10, number % 10].into_iter().filter_map(|digit| char::from_digit(digit, 10)));
    }
}
