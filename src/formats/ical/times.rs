//! Dates, times, durations and periods.

use chrono::{FixedOffset, Timelike};

use super::names::{field, part};
use super::property::Property;
use crate::formats::shared::dates::{self, Notation};
use crate::formats::shared::{Parameters, Refusal};
use crate::{DateTime, Record, Value, Zone};

pub(super) const DAY: i64 = 86_400;
/// iCalendar has no times at a fixed distance from UTC, so each such distance gets a zone.
const FIXED: &str = "Fixed";

/// `+0100`, or `+005328`.
pub(super) fn read_offset(text: &str) -> Option<FixedOffset> {
    let (sign, digits) = text.trim().split_at_checked(1)?;
    let digits = format!("{:0<6}", digits.replace(':', ""));
    let number: i32 = digits.parse().ok().filter(|number| digits.len() == 6 && *number >= 0)?;
    let east = number / 10_000 * 3600 + number / 100 % 100 * 60 + number % 100;
    FixedOffset::east_opt(if sign == "-" { -east } else { (sign == "+").then_some(east)? })
}

pub(super) fn write_offset(offset: FixedOffset) -> String {
    offset.to_string().replace(':', "")
}

/// The zone that a TZID stands for.
pub(super) fn zone_named(name: &str) -> Zone {
    let fixed =
        name.strip_prefix(FIXED).and_then(|text| read_offset(text).filter(|it| write_offset(*it) == text));
    match fixed {
        Some(offset) => Zone::Offset(offset),
        None if name == "UTC" => Zone::Utc,
        None => Zone::Named(name.into()),
    }
}

/// A date or a time. One with no zone of its own is in `zone`.
pub(super) fn read(text: &str, zone: Option<&str>) -> Option<Value> {
    Some(match dates::parse(&text.to_ascii_uppercase())? {
        Value::DateTime(time) => {
            let named = zone.filter(|_| *time.zone() == Zone::Floating).map(zone_named);
            DateTime::new(time.local().with_nanosecond(0)?, named.unwrap_or_else(|| time.zone().clone()))
                .into()
        }
        date => date,
    })
}

/// The text of a date or a time. Adds the parameters that it needs.
pub(super) fn write(value: &Value, parameters: &mut Parameters) -> Result<String, Refusal> {
    let plain = match value {
        Value::Date(_) => {
            parameters.add("value", "date");
            value.clone()
        }
        Value::DateTime(time) => {
            match time.zone() {
                Zone::Named(name) => parameters.add("tzid", name),
                Zone::Offset(offset) => parameters.add("tzid", &format!("{FIXED}{}", write_offset(*offset))),
                _ => {}
            }
            let zone = if *time.zone() == Zone::Utc { Zone::Utc } else { Zone::Floating };
            DateTime::new(time.local().with_nanosecond(0).unwrap_or(time.local()), zone).into()
        }
        _ => return Err("it holds something else where a date or a date-time belongs"),
    };
    dates::format(&plain, Notation::Basic).ok_or("its year is not one of four digits")
}

/// Whole days on the clock, and then exact seconds. When the clocks change, `P1D` is not `PT24H`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Length {
    pub days: i64,
    pub seconds: i64,
}

impl Length {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let (sign, rest) =
            text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
        let rest = rest.strip_prefix('P').filter(|rest| !matches!(*rest, "" | "T"))?;
        let (days, clock) = rest.split_once('T').unwrap_or((rest, ""));
        let sum = |mut text: &str, units: &[(char, i64)]| {
            let mut total = 0;
            for (letter, size) in units {
                if let Some((number, rest)) = text.split_once(*letter) {
                    total += i64::from(number.parse::<u32>().ok()?) * size;
                    text = rest;
                }
            }
            text.is_empty().then_some(sign * total)
        };
        let days = sum(days, &[('W', 7), ('D', 1)])?;
        let seconds = sum(clock, &[('H', 3600), ('M', 60), ('S', 1)])?;
        Some(Self { days, seconds }).filter(|length| length.total().abs() / DAY <= u32::MAX.into())
    }

    /// A record's number of seconds. As many as can be are days, unless `details` were read with just
    /// this number and say otherwise.
    pub fn of(total: i64, details: Option<&Record>) -> Self {
        let number = |name| details?.get(name)?.as_integer();
        let fits = |exact: &i64| {
            number(part::DESCRIBES) == Some(total)
                && (total.min(0)..=total.max(0)).contains(exact)
                && (total - exact) % DAY == 0
        };
        let seconds = number(part::EXACT_SECONDS).filter(fits).unwrap_or(total % DAY);
        Self { days: (total - seconds) / DAY, seconds }
    }

    /// In seconds.
    pub fn total(self) -> i64 {
        self.days.saturating_mul(DAY).saturating_add(self.seconds)
    }

    /// What [`of`](Self::of) needs besides the total. Mostly that is nothing.
    pub fn details(self) -> Record {
        match self.seconds.abs() < DAY {
            true => Record::new(),
            false => {
                Record::new().with(part::EXACT_SECONDS, self.seconds).with(part::DESCRIBES, self.total())
            }
        }
    }
}

pub(super) fn write_duration(value: &Value, details: Option<&Record>) -> Result<String, Refusal> {
    let total = value.as_integer().ok_or("it holds something else where a number of seconds belongs")?;
    u32::try_from((total / DAY).abs()).map_err(|_| "it is too long a time")?;
    let length = Length::of(total, details);
    let days = length.days.abs();
    let rest = length.seconds.abs();
    let mut text = format!("{}P", if total < 0 { "-" } else { "" });
    if days > 0 {
        text += &format!("{days}D");
    }
    if rest > 0 || days == 0 {
        let (hours, minutes, seconds) = (rest / 3600, rest / 60 % 60, rest % 60);
        text.push('T');
        // The grammar has no seconds straight after hours.
        let shown = [hours > 0, minutes > 0 || hours > 0 && seconds > 0, seconds > 0 || rest == 0];
        for (piece, _) in
            [(hours, 'H'), (minutes, 'M'), (seconds, 'S')].iter().zip(shown).filter(|(_, is)| *is)
        {
            text += &format!("{}{}", piece.0, piece.1);
        }
    }
    Ok(text)
}

/// A date, a time, or a structure of `start` and either `end` or `duration`.
pub(super) fn read_period(text: &str, zone: Option<&str>) -> Option<Value> {
    let Some((start, end)) = text.split_once('/') else { return read(text, zone) };
    let period = Record::new().with(field::START, read(start, zone)?);
    Some(match Length::parse(end) {
        Some(length) => {
            let period = period.with(field::DURATION, length.total());
            period.iter().chain(length.details().iter()).collect::<Record>().into()
        }
        None => period.with(field::END, read(end, zone)?).into(),
    })
}

/// The line for a date, a time or a period.
pub(super) fn write_line(name: &str, value: &Value) -> Result<Property, Refusal> {
    let mut property = Property::new(name, "");
    let Some(period) = value.as_structure() else {
        property.value = write(value, &mut property.parameters)?;
        return Ok(property);
    };
    let start = write(period.get(field::START).ok_or("a period has no `start`")?, &mut property.parameters)?;
    let mut of_end = Parameters::default();
    let end = match (period.get(field::END), period.get(field::DURATION)) {
        (Some(end), _) => write(end, &mut of_end)?,
        (None, duration) => {
            write_duration(duration.ok_or("a period has no `end` or `duration`")?, Some(period))?
        }
    };
    match (property.parameters.get("tzid"), of_end.get("tzid")) {
        ([], [zone]) if start.ends_with('Z') || !start.contains('T') => property.parameters.add("tzid", zone),
        (own, other) if own != other && !other.is_empty() => return Err("a period is in two zones"),
        _ => {}
    }
    property.parameters.take("value");
    property.parameters.add("value", "period");
    Ok(Property { value: format!("{start}/{end}"), ..property })
}
