//! Writes a VTIMEZONE from the zone tables.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use chrono::{Datelike, FixedOffset, NaiveDateTime};
use indexmap::IndexMap;

use super::from_tables;
use crate::Zone;
use crate::formats::ical::property::Property;
use crate::formats::ical::rule::day_code;
use crate::formats::ical::times::{write_offset, zone_named};
use crate::formats::ical::tree::{Node, VTIMEZONE, enclose};
use crate::formats::lines::{LineEnd, with_line_end};
use crate::formats::shared::{dates, extension};

/// The start of 2100. Changes that follow no yearly rule are listed from 1970 until then.
const HORIZON: i64 = 4_102_444_800;
const LAST_YEAR: i32 = 2099;
/// In this many years a date falls on every day of the week.
const CYCLE: usize = 28;
const MOST_KEPT: usize = 256;

#[derive(PartialEq, Eq, Hash)]
struct Observance {
    before: i32,
    after: i32,
    is_daylight: bool,
    name: String,
}

pub(in crate::formats::ical) fn is_generated(zone: &Node<'_>) -> bool {
    zone.properties().any(|property| property.name.eq_ignore_ascii_case(extension::STAND_IN))
}

/// None for a name that is not known.
pub(in crate::formats::ical) fn generate(name: &str, end: LineEnd) -> Option<Vec<u8>> {
    // It takes far longer than the rest of an item, and a calendar uses few zones.
    static KEPT: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(zone) = kept.get(name) {
        return Some(with_line_end(zone, end));
    }
    let zone = define(name, end)?;
    if kept.len() < MOST_KEPT && name.len() < 100 {
        kept.insert(name.to_owned(), zone.clone());
    }
    Some(zone)
}

fn define(name: &str, end: LineEnd) -> Option<Vec<u8>> {
    let zone = match zone_named(name) {
        Zone::Offset(offset) => jiff::tz::Offset::from_seconds(offset.local_minus_utc()).ok()?.to_time_zone(),
        _ => from_tables(name)?,
    };
    let first = zone.to_offset_info(jiff::Timestamp::UNIX_EPOCH);
    let (mut before, is_daylight) = (first.offset().seconds(), first.dst().is_dst());
    let initial = Observance { before, after: before, is_daylight, name: first.abbreviation().to_owned() };
    let mut onsets = IndexMap::from([(initial, vec![NaiveDateTime::default()])]);
    for change in
        zone.following(jiff::Timestamp::UNIX_EPOCH).take_while(|it| it.timestamp().as_second() < HORIZON)
    {
        let local = chrono::DateTime::from_timestamp(change.timestamp().as_second() + i64::from(before), 0)?;
        let (after, name) = (change.offset().seconds(), change.abbreviation().to_owned());
        let observance = Observance { before, after, is_daylight: change.dst().is_dst(), name };
        onsets.entry(observance).or_default().push(local.naive_utc());
        before = after;
    }
    let mut lines = Property::of_text("TZID", name).encode(end);
    lines.extend(Property::new(&extension::STAND_IN.to_ascii_uppercase(), "1").encode(end));
    for (observance, onsets) in &onsets {
        let (rule, ruled) = yearly_rule(onsets).unzip();
        let (listed, ruled) = onsets.split_at_checked(onsets.len() - ruled.unwrap_or(0))?;
        // Some readers take DTSTART as an onset only if RDATE repeats it.
        let dates = listed.iter().filter(|_| listed.len() > 1).map(|onset| time("RDATE", *onset));
        if let Some(start) = listed.first() {
            lines.extend(write(observance, *start, dates.collect::<Option<_>>()?, end)?);
        }
        if let Some((start, rule)) = ruled.first().zip(rule) {
            lines.extend(write(observance, *start, vec![Property::new("RRULE", rule)], end)?);
        }
    }
    Some(enclose(VTIMEZONE, &lines, end))
}

fn time(name: &str, local: NaiveDateTime) -> Option<Property> {
    let value = crate::DateTime::new(local, Zone::Floating).into();
    Some(Property::new(name, dates::format(&value, dates::Notation::Basic)?))
}

fn write(
    observance: &Observance,
    start: NaiveDateTime,
    more: Vec<Property>,
    end: LineEnd,
) -> Option<Vec<u8>> {
    let offset = |name, east| Some(Property::new(name, write_offset(FixedOffset::east_opt(east)?)));
    let lines = [
        time("DTSTART", start)?,
        offset("TZOFFSETFROM", observance.before)?,
        offset("TZOFFSETTO", observance.after)?,
        Property::of_text("TZNAME", &observance.name),
    ];
    let lines: Vec<u8> = lines.iter().chain(&more).flat_map(|line| line.encode(end)).collect();
    Some(enclose(if observance.is_daylight { "DAYLIGHT" } else { "STANDARD" }, &lines, end))
}

/// The rule that the last onsets follow up to the horizon, and how many they are.
fn yearly_rule(onsets: &[NaiveDateTime]) -> Option<(String, usize)> {
    let last = onsets.last()?;
    let earliest = onsets.iter().rev().take(CYCLE).map(Datelike::day).min()?;
    let week = earliest..earliest + 7;
    let follows = |(onset, year): &(&NaiveDateTime, i32)| {
        (onset.year(), onset.month(), onset.weekday(), onset.time())
            == (*year, last.month(), last.weekday(), last.time())
            && week.contains(&onset.day())
    };
    let count = onsets.iter().rev().zip((0..=LAST_YEAR).rev()).take_while(follows).count();
    let day = day_code(last.weekday());
    let days = match earliest {
        _ if earliest + 6 == u32::from(last.num_days_in_month()) && last.month() != 2 => {
            format!("BYDAY=-1{day}")
        }
        1 | 8 | 15 | 22 => format!("BYDAY={}{day}", earliest.div_ceil(7)),
        _ => format!(
            "BYDAY={day};BYMONTHDAY={}",
            week.map(|day| day.to_string()).collect::<Vec<_>>().join(",")
        ),
    };
    (count >= CYCLE).then(|| (format!("FREQ=YEARLY;BYMONTH={};{days}", last.month()), count))
}
