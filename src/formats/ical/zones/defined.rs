//! A zone that only its VTIMEZONE explains.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use crate::formats::ical::expand::{Budget, Expansion};
use crate::formats::ical::rule::Rule;
use crate::formats::ical::times::{self, read_offset};
use crate::formats::ical::tree::Node;
use crate::{Value, Zone};

/// Rules are followed through these years. Outlook starts them in 1601.
const YEARS: [i32; 2] = [1900, 2200];

pub(super) struct Defined {
    /// In order: an instant, and the offsets before and after it.
    changes: Vec<(i64, i32, i32)>,
}

impl Defined {
    pub fn parse(definition: &str, budget: &Budget) -> Self {
        let mut changes = Vec::new();
        for observance in Node::parse(definition.trim().as_bytes()).nodes() {
            add(observance, budget, &mut changes);
        }
        changes.sort_unstable();
        Self { changes }
    }

    pub fn at(&self, instant: i64) -> Option<i32> {
        match self.changes.partition_point(|change| change.0 <= instant).checked_sub(1) {
            Some(last) => self.changes.get(last).map(|change| change.2),
            None => self.changes.first().map(|change| change.1),
        }
    }
}

fn add(observance: &Node<'_>, budget: &Budget, changes: &mut Vec<(i64, i32, i32)>) -> Option<()> {
    let offset = |name| read_offset(&observance.property(name)?.value);
    let after = offset("TZOFFSETTO")?;
    let before = offset("TZOFFSETFROM").unwrap_or(after);
    let local = |value: &Value| match value {
        Value::DateTime(time) if *time.zone() == Zone::Utc => time.local().checked_add_offset(before),
        Value::DateTime(time) => Some(time.local()),
        Value::Date(date) => Some(date.and_time(NaiveTime::MIN)),
        _ => None,
    };
    let read = |text: &str| local(&times::read(text, None)?);
    let start = read(&observance.property("DTSTART")?.value)?;
    let [first, last] = YEARS.map(|year| NaiveDate::from_yo_opt(year, 1).map(NaiveDateTime::from));
    let mut onsets = vec![start];
    for property in observance.properties() {
        match property.name.as_str() {
            "RDATE" => onsets.extend(property.value.split(',').filter_map(read)),
            "RRULE" if let Some(rule) = Rule::parse(&property.value) => {
                let until = rule.until.as_ref().and_then(local).into_iter().chain(last).min();
                onsets.extend(Expansion::new(rule, start, until, budget.clone()).near(first?));
            }
            _ => {}
        }
    }
    let (before, after) = (before.local_minus_utc(), after.local_minus_utc());
    changes
        .extend(onsets.iter().map(|onset| (onset.and_utc().timestamp() - i64::from(before), before, after)));
    Some(())
}
