//! What the name of a zone means.
//!
//! A name that the zone tables know means what they say, even beside a VTIMEZONE: many of those are
//! out of date or cut short, and servers add and replace them.

mod defined;
mod generate;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use chrono::{FixedOffset, NaiveDateTime, TimeDelta};
use jiff::tz::TimeZone;

use self::defined::Defined;
pub(super) use self::generate::{generate, is_generated};
use super::expand::Budget;
use super::names::{field, part};
use super::times::{DAY, zone_named};
use crate::record::zones::from_tables;
use crate::{DateTime, Record, Value, Zone};

/// Whether a name needs no definition.
pub(super) fn is_known(name: &str) -> bool {
    !matches!(zone_named(name), Zone::Named(_)) || from_tables(name).is_some()
}

enum Offsets {
    Fixed(i32),
    Tables(TimeZone),
    Defined(Defined),
}

impl Offsets {
    /// Seconds east of UTC at an instant.
    fn at(&self, instant: i64) -> Option<i32> {
        match self {
            Self::Fixed(east) => Some(*east),
            Self::Tables(zone) => Some(zone.to_offset(jiff::Timestamp::from_second(instant).ok()?).seconds()),
            Self::Defined(zone) => zone.at(instant),
        }
    }

    /// A time that the clocks skip or repeat has the offset from before the change.
    fn at_local(&self, local: NaiveDateTime) -> Option<i32> {
        let wall = local.and_utc().timestamp();
        let (before, after) = (self.at(wall - DAY)?, self.at(wall + DAY)?);
        let fits = |east: &i32| self.at(wall - i64::from(*east)) == Some(*east);
        Some([before, after].into_iter().find(fits).unwrap_or(before))
    }
}

/// The zones of one record.
pub(super) struct Zones {
    definitions: HashMap<String, Value>,
    found: RefCell<HashMap<Zone, Option<Rc<Offsets>>>>,
    budget: Budget,
}

impl Zones {
    pub fn of(record: &Record) -> Self {
        Self { definitions: HashMap::new(), found: RefCell::default(), budget: Budget::new() }.or(record)
    }

    /// Also with the zones of another record.
    pub fn or(mut self, record: &Record) -> Self {
        for zone in record.elements(field::TIME_ZONES).iter().filter_map(Value::as_structure) {
            if let Some((name, definition)) = zone.text(part::NAME).zip(zone.get(part::DEFINITION)) {
                self.definitions.entry(name.to_owned()).or_insert_with(|| definition.clone());
            }
        }
        self
    }

    fn offsets(&self, zone: &Zone) -> Option<Rc<Offsets>> {
        let find = || match zone {
            Zone::Utc => Some(Offsets::Fixed(0)),
            Zone::Offset(offset) => Some(Offsets::Fixed(offset.local_minus_utc())),
            Zone::Named(name) => from_tables(name).map(Offsets::Tables).or_else(|| {
                Some(Offsets::Defined(Defined::parse(
                    self.definitions.get(&**name)?.as_text()?,
                    &self.budget,
                )))
            }),
            _ => None,
        };
        self.found.borrow_mut().entry(zone.clone()).or_insert_with(|| find().map(Rc::new)).clone()
    }

    /// None for a floating time, and in a zone that nothing explains.
    pub fn offset(&self, time: &DateTime) -> Option<FixedOffset> {
        FixedOffset::east_opt(self.offsets(time.zone())?.at_local(time.local())?)
    }

    fn instant(&self, time: &DateTime) -> Option<NaiveDateTime> {
        time.local().checked_sub_offset(self.offset(time)?)
    }

    /// What the clocks of `zone` show at this time.
    pub fn local_in(&self, time: &DateTime, zone: &Zone) -> Option<NaiveDateTime> {
        if time.zone() == zone {
            return Some(time.local());
        }
        let instant = self.instant(time)?;
        let east = self.offsets(zone)?.at(instant.and_utc().timestamp())?;
        instant.checked_add_signed(TimeDelta::seconds(east.into()))
    }

    /// The same instant in another zone, if that zone can name it. In a repeated hour it may not.
    fn convert(&self, value: &Value, zone: &Zone) -> Option<Value> {
        let Value::DateTime(time) = value else { return None };
        if time.zone() == zone {
            return None;
        }
        let converted = DateTime::new(self.local_in(time, zone)?, zone.clone());
        (self.instant(&converted) == self.instant(time)).then(|| converted.into())
    }
}

/// The zone of a series, in which a record names its occurrences.
pub(super) struct Clock<'a> {
    zones: &'a Zones,
    zone: Zone,
}

impl<'a> Clock<'a> {
    pub fn new(zones: &'a Zones, start: Option<&Value>) -> Self {
        let zone =
            if let Some(Value::DateTime(start)) = start { start.zone().clone() } else { Zone::Floating };
        Self { zones, zone }
    }

    /// A time in the zone of the series, so that one occurrence has one name. Anything else stays.
    pub fn align(&self, value: &Value) -> Value {
        self.zones.convert(value, &self.zone).unwrap_or_else(|| value.clone())
    }

    pub fn in_utc(&self, value: &Value) -> Value {
        self.zones.convert(value, &Zone::Utc).unwrap_or_else(|| value.clone())
    }
}
