//! Where an occurrence of a series is once the series has moved.

use std::time::Duration;

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use foldhash::HashSet;

use crate::config::Domain;
use crate::record::{DateTime, Record, Value};

/// A start that moves by less has only changed its time, even if it crosses midnight.
const SAME_DAY: Duration = Duration::from_hours(12);
const MOST_DAYS: i64 = 366;
/// Bounds the search among the occurrences of a series that recurs very often.
const MOST_OCCURRENCES: usize = 10_000;
const ENDS: [&str; 2] = ["end", "due"];

/// The occurrence that an exception or an excluded date is about.
pub fn id_of(element: &Value) -> &Value {
    element.as_structure().and_then(|parts| parts.get("recurrence_id")).unwrap_or(element)
}

fn clock(time: &Value) -> Option<NaiveDateTime> {
    match time {
        Value::Date(date) => Some(date.and_time(NaiveTime::MIN)),
        Value::DateTime(time) => Some(time.local()),
        _ => None,
    }
}

/// What the clock of a series' start shows at a time.
fn on_clock_of(start: &Value, time: &Value) -> Option<NaiveDateTime> {
    match (start, time) {
        (Value::DateTime(start), Value::Date(day)) => Some(day.and_time(start.local().time())),
        (Value::DateTime(start), Value::DateTime(time)) if start.zone() != time.zone() => {
            // The first step may cross a change of the clocks, which the second makes up for.
            (0..2).try_fold(start.local(), |local, _| {
                let shown = DateTime::new(local, start.zone().clone()).approximate_instant();
                let behind = time.approximate_instant().as_micros().checked_sub(shown.as_micros())?;
                local.checked_add_signed(TimeDelta::microseconds(behind))
            })
        }
        _ => clock(time),
    }
}

/// A time in the form and the zone of `model`.
fn like(model: &Value, local: NaiveDateTime) -> Value {
    match model {
        Value::DateTime(model) => DateTime::new(local, model.zone().clone()).into(),
        _ => local.date().into(),
    }
}

/// An exception or an excluded date of the series `from`, as it would be in the series `to`. `None` if that has
/// no such occurrence, or the domain cannot say.
pub fn follow(domain: &Domain, element: &Value, from: &Record, to: &Record) -> Option<Value> {
    let id = id_of(element);
    if clock(id).is_none() {
        return Some(element.clone());
    }
    let new_id = landing(domain, id, from, to)?;
    let Some(exception) = element.as_structure() else { return Some(new_id) };
    let mut moved = exception.clone().with("recurrence_id", &new_id);
    // One that a user has given a time of its own keeps that.
    if exception.get("start") == Some(id) {
        let length = |fields: &Record, end| Some(clock(fields.get(end)?)? - clock(fields.get("start")?)?);
        for end in ENDS {
            let Some(own) = length(exception, end) else { continue };
            let length = length(to, end).filter(|_| length(from, end) == Some(own)).unwrap_or(own);
            moved.insert(end, like(&new_id, clock(&new_id)?.checked_add_signed(length)?));
        }
        moved.insert("start", new_id);
    }
    Some(moved.into())
}

/// It is the first occurrence on its old day or after it, in the direction of the move and no further. So a class
/// that moves to Tuesdays takes its exceptions along, and one that begins a week later leaves them where they are.
fn landing(domain: &Domain, id: &Value, from: &Record, to: &Record) -> Option<Value> {
    let (old, new) = (from.get("start")?, to.get("start")?);
    let moved = on_clock_of(old, id)?.checked_add_signed(clock(new)? - clock(old)?)?;
    let is_same_day = old.approximate_instant()?.distance_to(new.approximate_instant()?) < SAME_DAY;
    let days = if is_same_day { 0 } else { (clock(new)?.date() - clock(old)?.date()).num_days() };
    let back = |step: i64| moved.checked_sub_signed(TimeDelta::days(days - step * days.signum()));
    let candidates = Vec::from_iter((0..=days.abs().min(MOST_DAYS)).filter_map(back));
    let Some(series) = &domain.series else { return (days == 0).then(|| like(new, moved)) };
    let (first, last) = (*candidates.iter().min()?, *candidates.iter().max()?);
    let starts = |fields: &Record| {
        let mut bare = fields.clone();
        bare.retain(|field, _| field != "exceptions" && field != "excluded_dates");
        let occurrences = series.0(&bare, like(new, first).approximate_instant()? - 4 * SAME_DAY)?;
        let starts = occurrences.take(MOST_OCCURRENCES).map_while(|it| clock(it.get("start")?));
        Some(HashSet::<NaiveDateTime>::from_iter(starts.take_while(|start| start.date() <= last.date())))
    };
    let (old_starts, new_starts) = (starts(from)?, starts(to)?);
    let landing = candidates.iter().find(|local| new_starts.contains(local))?;
    // A day that had an occurrence already has not taken this one's place.
    let is_taken = landing != candidates.first()? && old_starts.iter().any(|it| it.date() == landing.date());
    (!is_taken).then(|| like(new, *landing))
}
