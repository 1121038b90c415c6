//! The occurrences of a record: its rules, with dates added and excluded, and its exceptions.

use std::collections::HashSet;
use std::iter::{self, Peekable};
use std::rc::Rc;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

use super::expand::{Budget, Expansion};
use super::extras;
use super::names::{Set, field, part};
use super::rule::Rule;
use super::times::{DAY, Length};
use super::zones::Zones;
use crate::config::Occurrences;
use crate::{DateTime, Record, Timestamp, Value, Zone};

/// The most rules of one series that are followed, and the most changes to all later occurrences.
const MOST_RULES: usize = 4;
const MOST_SPLITS: usize = 64;

struct Occurrence {
    start: Timestamp,
    end: Timestamp,
    fields: Record,
}

type Stream = Peekable<Box<dyn Iterator<Item = Occurrence>>>;

fn wall(value: &Value) -> Option<NaiveDateTime> {
    match value {
        Value::Date(date) => Some(date.and_time(NaiveTime::MIN)),
        Value::DateTime(time) => Some(time.local()),
        _ => None,
    }
}

/// A date, or a time in the same zone as `model`.
fn like(model: &Value, local: NaiveDateTime) -> Value {
    match model {
        Value::DateTime(time) => DateTime::new(local, time.zone().clone()).into(),
        _ => local.date().into(),
    }
}

fn plus(time: NaiveDateTime, seconds: i64) -> Option<NaiveDateTime> {
    time.checked_add_signed(TimeDelta::try_seconds(seconds)?)
}

/// The times of a series or of an exception, and the other fields that its occurrences have.
struct Pattern {
    start: Value,
    /// The field that `start` came from. A task may have only its due date.
    anchor: &'static str,
    end: Option<(&'static str, Length)>,
    fields: Record,
}

struct Series {
    end_field: Option<&'static str>,
    zones: Zones,
    /// The starts that are excluded or have an exception, and the days that are so as a whole.
    replaced: (HashSet<NaiveDateTime>, HashSet<NaiveDate>),
}

impl Series {
    /// With its distance from UTC, where that is known.
    fn exact(&self, value: &Value) -> Value {
        match value {
            Value::DateTime(time)
                if let (Zone::Named(_), Some(offset)) = (time.zone(), self.zones.offset(time)) =>
            {
                DateTime::new(time.local(), Zone::Offset(offset)).into()
            }
            _ => value.clone(),
        }
    }

    /// What the clock of `model` shows at a time.
    fn on_clock(&self, value: &Value, model: &Value) -> Option<NaiveDateTime> {
        match (value, model) {
            (Value::DateTime(time), Value::DateTime(model)) => {
                self.zones.local_in(time, model.zone()).or(wall(value))
            }
            _ => wall(value),
        }
    }

    fn pattern(&self, times: &Record, fields: Record) -> Option<Pattern> {
        let time = |name| times.get(name).filter(|value| wall(value).is_some());
        let end_field = self.end_field;
        let Some(start) = time(field::START) else {
            return Some(Pattern { start: time(end_field?)?.clone(), anchor: end_field?, end: None, fields });
        };
        let between = |end: &Value| {
            let (start, end) =
                (self.exact(start).approximate_instant()?, self.exact(end).approximate_instant()?);
            Some(Length { days: 0, seconds: end.as_micros().saturating_sub(start.as_micros()) / 1_000_000 })
        };
        let duration = times.get(field::DURATION).and_then(Value::as_integer);
        let length = [end_field, Some(field::END)].into_iter().find_map(|name| between(time(name?)?));
        // A period holds its details itself.
        let details = times.get(field::DURATION_DETAILS).and_then(Value::as_structure).unwrap_or(times);
        let length = length.or(duration.map(|seconds| Length::of(seconds, Some(details))));
        let usual = Length { days: matches!(start, Value::Date(_)).into(), seconds: 0 };
        // Only an event has a length where it states none.
        let length = length.or((end_field == Some(field::END)).then_some(usual));
        Some(Pattern { start: start.clone(), anchor: field::START, end: end_field.zip(length), fields })
    }

    fn occurrence(&self, pattern: &Pattern, local: NaiveDateTime) -> Option<Occurrence> {
        let start = self.exact(&like(&pattern.start, local));
        let mut fields = pattern.fields.clone().with(pattern.anchor, &start);
        let end = pattern.end.and_then(|(name, length)| {
            let day = self.exact(&like(&pattern.start, plus(local, length.days.checked_mul(DAY)?)?));
            let end = like(&day, plus(wall(&day)?, length.seconds)?);
            fields.insert(name, &end);
            end.approximate_instant()
        });
        let start = start.approximate_instant()?;
        Some(Occurrence { start, end: end.map_or(start, |end| end.max(start)), fields })
    }

    fn replace(&mut self, id: &Value, start: &Value) {
        match (id, start, self.on_clock(id, start)) {
            (Value::DateTime(_), Value::DateTime(_), Some(local)) => drop(self.replaced.0.insert(local)),
            (.., local) => self.replaced.1.extend(local.map(|local| local.date())),
        }
    }

    fn stands(&self, local: NaiveDateTime) -> bool {
        !self.replaced.0.contains(&local) && !self.replaced.1.contains(&local.date())
    }
}

fn rules(record: &Record, series: &Series) -> Vec<Rule> {
    let is_rule = |extra: &&Value| extras::name_of(extra) == Some("RRULE");
    let repeats = record.elements(Set::Extras.field()).iter().filter(is_rule);
    let repeats = repeats.filter_map(|extra| extra.as_structure()?.get(part::VALUE));
    let in_utc = |until: &Value| match until {
        Value::DateTime(time) if let Some(utc) = series.zones.local_in(time, &Zone::Utc) => {
            DateTime::new(utc, Zone::Utc).into()
        }
        _ => until.clone(),
    };
    let rules = record.get(field::RECURRENCE).into_iter().chain(repeats);
    rules.filter_map(|rule| Rule::from_value(rule, in_utc).ok()).take(MOST_RULES).collect()
}

/// From one occurrence on, those of the series are moved by some seconds and follow a pattern.
struct Split {
    from: NaiveDateTime,
    shift: i64,
    pattern: Rc<Pattern>,
}

pub(super) fn occurrences(
    record: &Record,
    end_field: Option<&'static str>,
    from: Timestamp,
) -> Option<Occurrences> {
    let mut series = Series { end_field, zones: Zones::of(record), replaced: Default::default() };
    let main = series.pattern(record, Record::new()).map(Rc::new);
    let (mut listed, mut splits) = (Vec::new(), Vec::new());
    for exception in record.elements(field::EXCEPTIONS).iter().filter_map(Value::as_structure) {
        let id = exception.get(field::RECURRENCE_ID);
        let own = series
            .pattern(exception, exception.clone())
            .or_else(|| Some(Pattern { start: id?.clone(), fields: exception.clone(), ..**main.as_ref()? }));
        listed.extend(own.as_ref().and_then(|own| series.occurrence(own, wall(&own.start)?)));
        let Some((id, main)) = id.zip(main.as_ref()) else { continue };
        series.replace(id, &main.start);
        if let Some(own) =
            own.filter(|_| exception.get(field::THIS_AND_FUTURE) == Some(&Value::Boolean(true)))
            && let (Some(from), Some(to)) =
                (series.on_clock(id, &main.start), series.on_clock(&own.start, &main.start))
        {
            let pattern = Rc::new(Pattern { start: main.start.clone(), ..own });
            splits.push(Split { from, shift: (to - from).num_seconds(), pattern });
        }
    }
    let mut streams = Vec::new();
    if let Some(main) = main {
        record.elements(Set::ExcludedDates.field()).iter().for_each(|date| series.replace(date, &main.start));
        splits.sort_by_key(|split| split.from);
        splits.truncate(MOST_SPLITS);
        splits.insert(0, Split { from: NaiveDateTime::MIN, shift: 0, pattern: main.clone() });
        listed.extend(listed_dates(record, &mut series, &main, &splits));
        streams = ruled(record, &Rc::new(series), &main, &splits, from);
    } else if listed.is_empty() {
        return None;
    }
    listed.sort_by_key(|occurrence| occurrence.start);
    streams.push((Box::new(listed.into_iter()) as Box<dyn Iterator<Item = _>>).peekable());
    Some(Box::new(merge(streams, from)))
}

/// The start and the added dates. They are then taken as replaced, so that no rule gives them again.
fn listed_dates(record: &Record, series: &mut Series, main: &Pattern, splits: &[Split]) -> Vec<Occurrence> {
    let mut listed = Vec::new();
    for date in record.elements(Set::AddedDates.field()).iter().chain([&main.start]) {
        let period = date.as_structure().and_then(|period| series.pattern(period, Record::new()));
        let start = period.as_ref().map_or(date, |period| &period.start);
        let local = match (start, wall(&main.start)) {
            (Value::Date(day), Some(first)) => Some(day.and_time(first.time())),
            _ => series.on_clock(start, &main.start),
        };
        let Some(local) = local.filter(|local| series.stands(*local)) else { continue };
        series.replaced.0.insert(local);
        listed.extend(match (&period, splits.iter().rfind(|split| split.from <= local)) {
            (Some(period), _) => wall(&period.start).and_then(|start| series.occurrence(period, start)),
            (None, split) => {
                split.and_then(|split| series.occurrence(&split.pattern, plus(local, split.shift)?))
            }
        });
    }
    listed
}

/// One stream for each rule and split.
fn ruled(
    record: &Record,
    series: &Rc<Series>,
    main: &Pattern,
    splits: &[Split],
    from: Timestamp,
) -> Vec<Stream> {
    let (mut streams, budget) = (Vec::new(), Budget::new());
    let from = DateTime::new(chrono::DateTime::<Utc>::from(from).naive_utc(), Zone::Utc).into();
    let Some((start, from)) = wall(&main.start).zip(series.on_clock(&from, &main.start)) else {
        return streams;
    };
    for rule in rules(record, series) {
        let until = rule.until.as_ref().and_then(|until| match until {
            Value::Date(day) => day.and_hms_opt(23, 59, 59),
            _ => series.on_clock(until, &main.start),
        });
        for (at, split) in splits.iter().enumerate() {
            let last = splits.get(at + 1).and_then(|next| plus(next.from, -1));
            let length = split.pattern.end.map_or(0, |(_, length)| length.total());
            // Two hours more, in case the clocks change in between.
            let needed = plus(from, (-split.shift - 7200).saturating_sub(length.max(0))).unwrap_or(start);
            let times =
                Expansion::new(rule.clone(), start, until.into_iter().chain(last).min(), budget.clone());
            let times = times.before(needed.max(split.from), |local| series.stands(local));
            let (series, pattern, first, shift) =
                (series.clone(), split.pattern.clone(), split.from, split.shift);
            let stream = times.filter_map(move |local| {
                (local >= first && series.stands(local))
                    .then(|| series.occurrence(&pattern, plus(local, shift)?))?
            });
            streams.push((Box::new(stream) as Box<dyn Iterator<Item = _>>).peekable());
        }
    }
    streams
}

/// All the streams in order, from the last occurrence that ends before `from`.
fn merge(mut streams: Vec<Stream>, from: Timestamp) -> impl Iterator<Item = Record> {
    let mut all = iter::from_fn(move || {
        streams.retain_mut(|stream| stream.peek().is_some());
        let starts = streams.iter_mut().filter_map(|stream| Some((stream.peek()?.start, stream)));
        starts.min_by_key(|(start, _)| *start)?.1.next()
    })
    .peekable();
    let last_past = iter::from_fn(|| all.next_if(|occurrence| occurrence.end < from)).last();
    last_past.into_iter().chain(all).map(|occurrence| occurrence.fields)
}
