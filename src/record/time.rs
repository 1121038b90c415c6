//! Instants on the hub's clock, and date-times as users wrote them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use chrono::{FixedOffset, NaiveDateTime, Utc};

use super::{ParseValueError, Printable, zones};

/// An instant, to the microsecond. Arithmetic on it saturates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The start of 1970 in UTC.
    pub const EPOCH: Self = Self(0);
    pub(crate) const LAST: Self = Self(i64::MAX);

    /// The instant this many microseconds after [`EPOCH`](Self::EPOCH).
    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// Microseconds since [`EPOCH`](Self::EPOCH).
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    /// The time between the two, whichever is later: a clock can be set back.
    pub(crate) fn distance_to(self, other: Self) -> Duration {
        Duration::from_micros(self.0.abs_diff(other.0))
    }

    pub(crate) const fn shifted(self, micros: i64) -> Self {
        Self(self.0.saturating_add(micros))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.shifted(i64::try_from(duration.as_micros()).unwrap_or(i64::MAX))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        self.shifted(i64::try_from(duration.as_micros()).map_or(i64::MIN, |micros| -micros))
    }
}

impl From<chrono::DateTime<Utc>> for Timestamp {
    fn from(time: chrono::DateTime<Utc>) -> Self {
        Self(time.timestamp_micros())
    }
}

impl From<Timestamp> for chrono::DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        Self::from_timestamp_micros(time.0).unwrap_or(if time.0 < 0 { Self::MIN_UTC } else { Self::MAX_UTC })
    }
}

impl FromStr for Timestamp {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<DateTime>() {
            Ok(time) if matches!(time.zone, Zone::Utc | Zone::Offset(_)) => Ok(time.approximate_instant()),
            _ => Err(ParseValueError::new(text, "an instant such as 2030-01-31T09:00:00Z")),
        }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        DateTime::from(*self).fmt(f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Which clock a [`DateTime`] is read on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Zone {
    /// Whichever clock is on the wall.
    Floating,
    /// UTC.
    Utc,
    /// A fixed distance from UTC.
    Offset(FixedOffset),
    /// A zone under the name that its source used, such as `Europe/Berlin`.
    Named(Arc<str>),
}

impl Zone {
    /// IANA's name for a zone that is named in its way, in Windows's, or with a vendor's prefix.
    pub fn iana_name(&self) -> Option<String> {
        let Self::Named(name) = self else { return None };
        zones::from_tables(name)?.iana_name().map(str::to_owned)
    }
}

/// A date and time with its zone, kept as given: the hub never converts one.
///
/// As text it is `2030-01-31T09:00:00`, then nothing, `Z`, `+01:00` or `[Europe/Berlin]`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DateTime {
    local: NaiveDateTime,
    zone: Zone,
}

impl DateTime {
    /// What the clock of `zone` shows.
    pub fn new(local: NaiveDateTime, zone: Zone) -> Self {
        Self { local, zone }
    }

    /// The date and time on the zone's clock.
    pub fn local(&self) -> NaiveDateTime {
        self.local
    }

    /// The zone.
    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// The same instant on another zone's clock. `None` if either zone is floating, or has a name that is neither
    /// IANA's nor Windows's.
    pub fn in_zone(&self, zone: &Zone) -> Option<Self> {
        let instant = chrono::DateTime::<Utc>::from(self.instant()?);
        let east = match zone {
            Zone::Floating => return None,
            Zone::Utc => FixedOffset::east_opt(0)?,
            Zone::Offset(offset) => *offset,
            Zone::Named(name) => FixedOffset::east_opt(zones::offset_at_instant(name, instant.timestamp())?)?,
        };
        Some(Self::new(instant.naive_utc().checked_add_offset(east)?, zone.clone()))
    }

    /// `None` for a floating time, and for one in a zone that no table knows.
    pub(crate) fn instant(&self) -> Option<Timestamp> {
        let east = match &self.zone {
            Zone::Floating => return None,
            Zone::Utc => 0,
            Zone::Offset(offset) => offset.local_minus_utc(),
            Zone::Named(name) => zones::offset_at(name, self.local)?,
        };
        Some(Timestamp::from(self.local.and_utc()).shifted(-i64::from(east) * 1_000_000))
    }

    /// The same time with an offset in place of its zone's name, if the tables know that.
    pub(super) fn with_offset(&self) -> Self {
        let Zone::Named(name) = &self.zone else { return self.clone() };
        let offset = zones::offset_at(name, self.local).and_then(FixedOffset::east_opt);
        offset.map_or_else(|| self.clone(), |offset| Self::new(self.local, Zone::Offset(offset)))
    }

    /// Its instant, or else its time read as UTC.
    pub(crate) fn approximate_instant(&self) -> Timestamp {
        self.instant().unwrap_or_else(|| self.local.and_utc().into())
    }

    /// The text form, with the zone's name unescaped.
    pub(super) fn to_text(&self) -> String {
        match &self.zone {
            Zone::Floating => format!("{:?}", self.local),
            Zone::Utc => format!("{:?}Z", self.local),
            Zone::Offset(offset) => format!("{:?}{offset}", self.local),
            Zone::Named(name) => format!("{:?}[{name}]", self.local),
        }
    }
}

impl From<Timestamp> for DateTime {
    fn from(time: Timestamp) -> Self {
        Self::new(chrono::DateTime::<Utc>::from(time).naive_utc(), Zone::Utc)
    }
}

/// Reads `+01:00`, and the `+00:53:28` of local mean time that chrono's parser would cut short.
fn parse_offset(text: &str) -> Option<FixedOffset> {
    let (sign, digits) = text.split_at_checked(1)?;
    let parts: Vec<u8> = digits.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (hours, minutes, seconds) = match parts[..] {
        [hours, minutes @ 0..60] => (hours, minutes, 0),
        [hours, minutes @ 0..60, seconds @ 0..60] => (hours, minutes, seconds),
        _ => return None,
    };
    let east = i32::from(hours) * 3600 + i32::from(minutes) * 60 + i32::from(seconds);
    FixedOffset::east_opt(if sign == "-" { -east } else { east })
}

fn parse_date_time(text: &str) -> Option<DateTime> {
    let time = text.find('T')?;
    let end = text[time..].find(['Z', '+', '-', '[']).map_or(text.len(), |at| time + at);
    let (local, zone) = text.split_at(end);
    let zone = match zone {
        "" => Zone::Floating,
        "Z" => Zone::Utc,
        _ if zone.starts_with(['+', '-']) => Zone::Offset(parse_offset(zone)?),
        _ => Zone::Named(zone.strip_prefix('[')?.strip_suffix(']')?.into()),
    };
    Some(DateTime::new(local.parse().ok()?, zone))
}

impl FromStr for DateTime {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_date_time(text)
            .ok_or_else(|| ParseValueError::new(text, "a date-time such as 2030-01-31T09:00:00Z"))
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(&self.to_text()).fmt(f)
    }
}

impl fmt::Debug for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_zone_reads_back_as_written() {
        for zone in ["", "Z", "+01:00", "-09:30", "+00:53:28", "[Europe/Berlin]", "[(UTC+01:00) W. [Europe]]"]
        {
            let text = format!("2030-01-31T09:00:00.123456700{zone}");
            assert_eq!(text.parse::<DateTime>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_instant_needs_a_known_distance_from_utc() {
        let instant: Timestamp = "1970-01-01T01:00:01+01:00".parse().unwrap();
        assert_eq!(instant.as_micros(), 1_000_000);
        assert!("1970-01-01T01:00:01".parse::<Timestamp>().is_err());
    }
}
