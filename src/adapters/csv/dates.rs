//! Dates and times, as spreadsheets write them in different countries.

use chrono::{Datelike, Days, FixedOffset, Month, NaiveDate, NaiveTime};

use super::DateOrder;
use crate::{DateTime, Zone};

const NO_DATE: &str = "is not a date such as 2030-01-31";

/// How a column writes dates that end with their year.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Style {
    pub order: DateOrder,
    pub separator: char,
}

/// The date, and the time that follows it.
pub(super) fn split(text: &str) -> (&str, &str) {
    let Some((before, _)) = text.split_once(':') else { return (text, "") };
    let (date, time) = text.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (date.trim_end_matches([' ', 'T', ',']), time)
}

/// The date if its day comes before its month, and if it comes after.
fn readings(text: &str) -> Result<[Option<NaiveDate>; 2], &'static str> {
    let parts: Vec<_> =
        text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).take(4).collect();
    let named = |part: &str| part.parse::<Month>().ok().map(|month| month.number_from_month());
    let date = |year: &str, month: &str, day: &str| {
        NaiveDate::from_ymd_opt(year.parse().ok()?, named(month).or(month.parse().ok())?, day.parse().ok()?)
    };
    let is_year = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    match parts[..] {
        [digits] if digits.len() == 8 => Ok([NaiveDate::parse_from_str(digits, "%Y%m%d").ok(); 2]),
        [year, month, day] if is_year(year) => Ok([date(year, month, day); 2]),
        [first, second, year] if is_year(year) => Ok([date(year, second, first), date(year, first, second)]),
        [first, second, year] if date(year, first, second).or(date(year, second, first)).is_some() => {
            Err("leaves its century open; write the year in full")
        }
        [days] if days.len() == 5 && serial(days).is_some() => {
            Err("may be a spreadsheet's count of days; give the column a date format, and save it again")
        }
        _ => Err(NO_DATE),
    }
}

/// Every day that the text could mean, whatever its order and its century.
pub(super) fn possibilities(text: &str) -> Vec<NaiveDate> {
    let (date, _) = split(text.trim());
    let (start, year) = date.split_at(date.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let in_full =
        ["19", "20"].into_iter().filter(|_| year.len() == 2).map(|century| format!("{start}{century}{year}"));
    let mut days = match readings(date) {
        Ok(days) => Vec::from_iter(days.into_iter().flatten()),
        Err(_) => in_full.flat_map(|date| readings(&date)).flatten().flatten().collect(),
    };
    days.dedup();
    days
}

/// A spreadsheet keeps a date as a count of days, and saves that if the cell has lost its format.
pub(super) fn serial(text: &str) -> Option<NaiveDate> {
    let days: u16 = text.trim().parse().ok()?;
    NaiveDate::from_ymd_opt(1899, 12, 30)?.checked_add_days(Days::new(days.into()))
}

/// Outlook writes `0/0/00` where there is no date.
pub(super) fn is_none(text: &str) -> bool {
    let parts: Vec<_> = text.split(['-', '/', '.']).take(4).collect();
    parts.len() == 3 && parts.iter().all(|part| part.parse() == Ok(0))
}

/// Whether the text could be one date, with or without a time.
pub(super) fn could_be_one(text: &str) -> bool {
    !possibilities(text).is_empty() && read_time(split(text).1).is_some()
}

/// The month and the day of `--01-31`, `--0131` or the German `31.01.`.
pub(super) fn yearless(text: &str) -> Option<(u32, u32)> {
    const LEAP_YEAR: i32 = 2000;
    let (month, day) = match text.strip_prefix("--") {
        Some(digits) => digits.split_at_checked(2)?,
        None => text.strip_suffix('.')?.split_once('.').map(|(day, month)| (month, day))?,
    };
    let date =
        NaiveDate::from_ymd_opt(LEAP_YEAR, month.parse().ok()?, day.trim_start_matches('-').parse().ok()?)?;
    Some((date.month(), date.day()))
}

/// What separates the numbers of a date that ends with its year, and their order if only one fits.
pub(super) fn evidence(text: &str) -> Option<(char, Option<DateOrder>)> {
    let (date, _) = split(text);
    let (at, separator) = date.char_indices().find(|(_, c)| !c.is_ascii_digit())?;
    if at > 2 || date.contains(char::is_alphabetic) {
        return None;
    }
    match readings(date).ok()? {
        [None, Some(_)] => Some((separator, Some(DateOrder::MonthFirst))),
        [Some(_), None] => Some((separator, Some(DateOrder::DayFirst))),
        // No country puts the month first with points.
        [Some(_), Some(_)] => Some((separator, (separator == '.').then_some(DateOrder::DayFirst))),
        [None, None] => None,
    }
}

/// `order` settles only what could be read in two ways. An error completes "the cell holds it, which".
pub(super) fn read(text: &str, order: Option<DateOrder>) -> Result<DateTime, &'static str> {
    if let Some(time) = text.parse().ok().filter(|time: &DateTime| matches!(time.zone(), Zone::Named(_))) {
        return Ok(time);
    }
    let (date, time) = split(text);
    let date = match (readings(date)?, order.or(evidence(text).and_then(|(_, order)| order))) {
        ([Some(one), Some(other)], None) if one != other => {
            return Err("could have its day or its month first; say which with `Layout::date_order`");
        }
        ([_, Some(date)], Some(DateOrder::MonthFirst)) | ([Some(date), _] | [_, Some(date)], _) => date,
        ([None, None], _) => return Err(NO_DATE),
    };
    let (time, zone) = read_time(time).ok_or("has no time of day such as 09:30:00")?;
    Ok(DateTime::new(date.and_time(time), zone))
}

pub(super) fn read_time(text: &str) -> Option<(NaiveTime, Zone)> {
    if text.is_empty() {
        return Some((NaiveTime::MIN, Zone::Floating));
    }
    let text =
        text.replace(['\u{a0}', '\u{202f}'], " ").replace(',', ".").replace("UTC", "Z").replace("GMT", "Z");
    let (clock, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    let forms = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let time = forms.iter().find_map(|form| NaiveTime::parse_from_str(clock.trim_end(), form).ok())?;
    let zone = match zone.strip_prefix('Z').unwrap_or(zone) {
        "" if zone.is_empty() => Zone::Floating,
        "" => Zone::Utc,
        hours if hours.len() == "+01".len() => {
            Zone::Offset(format!("{hours}:00").parse::<FixedOffset>().ok()?)
        }
        offset => Zone::Offset(offset.parse().ok()?),
    };
    Some((
        time,
        if matches!(zone, Zone::Offset(east) if east.local_minus_utc() == 0) { Zone::Utc } else { zone },
    ))
}

/// In the column's style, unless it would then depend on its neighbours to be read.
pub(super) fn write(date: NaiveDate, style: Option<Style>, setting: Option<DateOrder>) -> String {
    let styled = style.map(|Style { order, separator }| {
        let (day, month) = (date.day(), date.month());
        let (first, second) = if order == DateOrder::DayFirst { (day, month) } else { (month, day) };
        format!("{first:02}{separator}{second:02}{separator}{:04}", date.year())
    });
    let is_clear = |text: &String| read(text, setting).is_ok_and(|time| time.local().date() == date);
    styled.filter(is_clear).unwrap_or_else(|| date.to_string())
}
