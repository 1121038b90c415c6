//! Times in the only zones that both services know: UTC, and those with IANA's names.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};

use super::Unfit;
use crate::ical::Component;
use crate::{DateTime, Record, Timestamp, Value, Zone};

pub(crate) const BEGINNING: Timestamp = Timestamp::from_micros(i64::MIN / 2);
/// Two zones are compared at one time in each of so many weeks.
const WEEKS_COMPARED: i64 = 160;
/// Tried first, since several zones may have the same rules and these are the names that people know.
const WELL_KNOWN: [&str; 8] = [
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "Australia/Sydney",
];

/// The zone as the services name it, if the tables have it.
pub(crate) fn known(zone: &Zone) -> Option<Zone> {
    match zone.iana_name().as_deref() {
        Some("UTC" | "Etc/UTC") => Some(Zone::Utc),
        Some(name) => Some(Zone::Named(name.into())),
        None => (*zone == Zone::Utc).then_some(Zone::Utc),
    }
}

pub(crate) fn named(name: &str) -> Option<Zone> {
    known(&Zone::Named(name.into()))
}

/// The name of a zone that is [`known`].
pub(crate) fn name(zone: &Zone) -> &str {
    if let Zone::Named(name) = zone { name } else { "UTC" }
}

pub(crate) fn in_utc(time: &DateTime) -> Option<NaiveDateTime> {
    Some(time.in_zone(&Zone::Utc)?.local())
}

pub(crate) fn day(time: &Value) -> Option<NaiveDate> {
    match time {
        Value::Date(day) => Some(*day),
        Value::DateTime(time) => Some(time.local().date()),
        _ => None,
    }
}

/// The day of which a service gives the midnight, which is that of UTC, of the `likely` zone, or of any other.
pub(crate) fn day_of_midnight(time: &DateTime, likely: Option<&Zone>) -> Option<NaiveDate> {
    /// The furthest east that many people live.
    const EAST: TimeDelta = TimeDelta::hours(13);
    let local = likely.and_then(|zone| time.in_zone(zone)).map(|it| it.local());
    let midnight = local.filter(|it| it.time() == chrono::NaiveTime::MIN);
    Some(midnight.or_else(|| in_utc(time)?.checked_add_signed(EAST))?.date())
}

/// A day with no year, as vCard writes it, in a year that has them all.
pub(crate) fn day_of_year(value: &Value) -> Option<NaiveDate> {
    let digits = value.as_text()?.strip_prefix("--")?.replace('-', "");
    NaiveDate::from_ymd_opt(2000, digits.get(..2)?.parse().ok()?, digits.get(2..)?.parse().ok()?)
}

/// As iCalendar keeps a time.
pub(crate) fn to_the_second(time: Timestamp) -> Timestamp {
    Timestamp::from_micros(time.as_micros().div_euclid(1_000_000) * 1_000_000)
}

/// A time as both services write it, without its zone.
pub(crate) fn text(local: NaiveDateTime) -> String {
    format!("{}T{}", local.date(), chrono::Timelike::with_nanosecond(&local.time(), 0).unwrap_or_default())
}

/// Puts one record's times in zones that the services know.
pub(crate) struct Zones {
    definitions: Option<Value>,
    /// Those that have been looked for.
    matches: Vec<(Zone, Option<Zone>)>,
}

impl Zones {
    pub fn of(fields: &Record) -> Self {
        Self { definitions: fields.get("time_zones").cloned(), matches: Vec::new() }
    }

    /// The same instant: on the same clock if a known zone has that, and otherwise in UTC.
    pub fn translate(&mut self, time: &DateTime) -> Result<DateTime, Unfit> {
        if let Some(zone) = known(time.zone()) {
            return Ok(DateTime::new(time.local(), zone));
        }
        let unknown = || Unfit(format!("nothing says what the time zone of {time} is"));
        let utc = self.weekly(time).next().ok_or_else(unknown)?;
        let found = self.matches.iter().find(|(zone, _)| zone == time.zone()).map(|(_, found)| found.clone());
        let zone = found.unwrap_or_else(|| self.find(time));
        self.matches.push((time.zone().clone(), zone.clone()));
        let utc = DateTime::new(utc, Zone::Utc);
        Ok(zone.and_then(|zone| utc.in_zone(&zone)).unwrap_or(utc))
    }

    /// When the clocks show this time, and the same in each week after it, in UTC.
    fn weekly(&self, time: &DateTime) -> impl Iterator<Item = NaiveDateTime> + use<> {
        let mut probe = Record::new().with("start", time.clone()).with("recurrence", "weekly");
        probe.extend(self.definitions.clone().map(|it| ("time_zones", it)));
        let starts = Component::Event.occurrences(&probe, BEGINNING).into_iter().flatten();
        starts
            .map_while(|it| if let Value::DateTime(start) = it.get("start")? { in_utc(start) } else { None })
    }

    /// A known zone whose clocks go as those of this time's do.
    fn find(&self, time: &DateTime) -> Option<Zone> {
        let own = Vec::from_iter((0..WEEKS_COMPARED).zip(self.weekly(time)));
        let is_alike = |zone: &Zone| {
            own.iter().all(|(week, utc)| {
                let local = time.local().checked_add_signed(TimeDelta::weeks(*week));
                local.and_then(|local| in_utc(&DateTime::new(local, zone.clone()))) == Some(*utc)
            })
        };
        let mut others = Vec::from_iter(jiff::tz::db().available().map(|name| name.to_string()));
        others.retain(|name| name.contains('/') && !name.starts_with("Antarctica"));
        others.sort_unstable();
        ["UTC"]
            .into_iter()
            .chain(WELL_KNOWN)
            .chain(others.iter().map(String::as_str))
            .filter_map(named)
            .find(is_alike)
    }
}
