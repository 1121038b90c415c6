//! Whether a record passes a context's filters, now or later.

use std::cmp::Ordering;

use super::context::ContextRules;
use crate::config::{Filter, FilteredOut, When, busy};
use crate::reconcile::groups::forms;
use crate::record::{Decimal, FieldName, Record, Timestamp, Value};

/// A series is judged by no more occurrences than this, so that an endless one cannot hang a session.
const MOST_OCCURRENCES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterResult {
    Passes,
    /// It fails, and unless it changes will go on failing at least until the time given, or for ever.
    Fails(Option<Timestamp>),
}

/// Whether a record that has no row in this context may have one.
pub fn admits(context: &ContextRules, fields: &Record, now: Timestamp) -> bool {
    check(context, fields, now) == FilterResult::Passes
}

/// The same, with the time at which a record that fails is worth another look.
pub fn check(context: &ContextRules, fields: &Record, now: Timestamp) -> FilterResult {
    if context.is_busy_only && !busy::takes_time(fields) || forms::is_unwanted(context, fields) {
        return FilterResult::Fails(None);
    }
    if context.filters.is_empty() {
        return FilterResult::Passes;
    }
    let mut dates = Vec::new();
    context.filters.iter().for_each(|filter| collect_dates(filter, &mut dates));
    let bounds = || dates.iter().map(|(_, date)| date.at(now));
    let series = context.domain().series.as_ref().zip(bounds().min());
    let occurrences = series.and_then(|(series, from)| series.0(fields, from));
    let mut next = None;
    for changes in
        occurrences.unwrap_or_else(|| Box::new(std::iter::once(Record::new()))).take(MOST_OCCURRENCES)
    {
        let occurrence: Record =
            if changes.is_empty() { fields.clone() } else { fields.iter().chain(changes.iter()).collect() };
        if all(&context.filters, &occurrence, Some(now)) == Some(true) {
            return FilterResult::Passes;
        }
        let mut is_beyond = true;
        for (field, date) in &dates {
            for time in occurrence.elements(field).iter().filter_map(Value::approximate_instant) {
                is_beyond &= Some(time) > bounds().max();
                // A moving bound passes the value at this moment, and the comparison turns.
                let turn = now + time.shifted(1).duration_since(date.at(now));
                if date.moves() && turn > now {
                    next = Some(next.map_or(turn, |next: Timestamp| next.min(turn)));
                }
            }
        }
        if is_beyond {
            break;
        }
    }
    FilterResult::Fails(next)
}

/// Whether a linked record goes on syncing. Date windows have no say in that.
pub fn follows(context: &ContextRules, fields: &Record) -> bool {
    let retracts_free = context.is_busy_only && context.filtered_out == FilteredOut::Retract;
    (!retracts_free || busy::takes_time(fields))
        && !forms::is_misplaced(context, fields)
        && all(&context.filters, fields, None) != Some(false)
}

fn collect_dates<'a>(filter: &'a Filter, dates: &mut Vec<(&'a FieldName, When)>) {
    match filter {
        Filter::Before { field, date } | Filter::After { field, date } => dates.push((field, *date)),
        Filter::Any(filters) | Filter::All(filters) => {
            filters.iter().for_each(|filter| collect_dates(filter, dates))
        }
        Filter::Not(filter) => collect_dates(filter, dates),
        Filter::Equals { .. } | Filter::GreaterThan { .. } | Filter::LessThan { .. } => {}
    }
}

/// Three-valued: without `now`, a date comparison is `None`, as is whatever depends on it.
pub fn test(filter: &Filter, fields: &Record, now: Option<Timestamp>) -> Option<bool> {
    let compares = |field: &FieldName, bound: &Value, wanted: Ordering| {
        Some(fields.elements(field).iter().any(|element| compare(element, bound) == Some(wanted)))
    };
    let times = |field| fields.elements(field).iter().filter_map(Value::approximate_instant);
    match filter {
        Filter::Equals { field, value } => compares(field, value, Ordering::Equal),
        Filter::GreaterThan { field, value } => compares(field, value, Ordering::Greater),
        Filter::LessThan { field, value } => compares(field, value, Ordering::Less),
        Filter::Before { field, date } => now.map(|now| times(field).any(|time| time < date.at(now))),
        Filter::After { field, date } => now.map(|now| times(field).any(|time| time >= date.at(now))),
        Filter::Not(filter) => test(filter, fields, now).map(|passes| !passes),
        Filter::All(filters) => all(filters, fields, now),
        Filter::Any(filters) => decided_by(true, filters, fields, now),
    }
}

fn all(filters: &[Filter], fields: &Record, now: Option<Timestamp>) -> Option<bool> {
    decided_by(false, filters, fields, now)
}

fn decided_by(decisive: bool, filters: &[Filter], fields: &Record, now: Option<Timestamp>) -> Option<bool> {
    let mut result = Some(!decisive);
    for filter in filters {
        match test(filter, fields, now) {
            Some(outcome) if outcome == decisive => return Some(decisive),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}

fn compare(element: &Value, bound: &Value) -> Option<Ordering> {
    let number = |value: &Value| match value {
        Value::Integer(number) => Some(Decimal::from(*number)),
        Value::Decimal(number) => Some(number.clone()),
        _ => None,
    };
    match (element.unlabelled(), bound) {
        _ if element == bound => Some(Ordering::Equal),
        (Value::Text(text), Value::Text(bound)) => Some(text.cmp(bound)),
        (Value::DateTime(time), Value::DateTime(bound)) => {
            Some(time.approximate_instant().cmp(&bound.approximate_instant()))
        }
        (value, _) if value == bound => Some(Ordering::Equal),
        (value, _) => Some(number(value)?.cmp(&number(bound)?)),
    }
}
