//! When an event takes place: putting that in the form that both services have, and checking that nothing has moved.

use super::Unfit;
use super::json::part;
use super::table::put_list;
use super::zones::{self, BEGINNING, Zones};
use crate::ical::{Component, Item};
use crate::{DateTime, Record, Timestamp, Value, Zone};

pub(crate) const ID: &str = "recurrence_id";
/// The fields that say when.
pub(crate) const FIELDS: [&str; 9] = [
    "start",
    "end",
    "duration",
    "recurrence",
    "added_dates",
    "excluded_dates",
    "exceptions",
    "time_zones",
    "extras",
];
/// So many occurrences of a series are compared with those of its copy.
const MOST_COMPARED: usize = 400;

/// The properties among `extras` that are further rules.
pub(crate) fn is_rule(extra: &Value) -> bool {
    part(extra, "name")
        .is_some_and(|name| ["RRULE", "EXRULE"].iter().any(|it| it.eq_ignore_ascii_case(&name)))
}

/// A record's rule as iCalendar would give it back, so that it has one form.
pub(crate) fn plain_rule(kind: Component, fields: &Record) -> Result<Option<Value>, Unfit> {
    let Some(rule) = fields.get("recurrence") else { return Ok(None) };
    let item = Item::from_record(&Record::new().with("recurrence", rule), kind);
    Ok(item.map_err(|why| Unfit(why.to_string()))?.to_record().remove("recurrence"))
}

/// An event with a [`plain_rule`]. Times with no zone are put in `zone`, and a cancelled exception becomes an excluded date.
pub(crate) fn plain(fields: &Record, zone: Option<&Zone>) -> Result<Record, Unfit> {
    let mut plain = fields.clone();
    plain.extend(plain_rule(Component::Event, fields)?.map(|rule| ("recurrence", rule)));
    let (cancelled, live): (Vec<_>, Vec<_>) = fields
        .elements("exceptions")
        .iter()
        .partition(|it| part(it, "status").as_deref() == Some("cancelled"));
    if !cancelled.is_empty() && fields.text("status") != Some("cancelled") {
        let ids = cancelled.iter().filter_map(|it| it.as_structure()?.get(ID));
        plain.remove("exceptions");
        put_list(&mut plain, "exceptions", live);
        put_list(&mut plain, "excluded_dates", fields.elements("excluded_dates").iter().chain(ids));
    }
    map_times(&plain, &mut |time| match (time.zone(), zone) {
        (Zone::Floating, Some(zone)) => Ok(DateTime::new(time.local(), zone.clone())),
        (Zone::Floating, None) => {
            Err("its times have no zone, and the connector has not been told the user's".into())
        }
        _ => Ok(time.clone()),
    })
}

/// Every time in the fields that say when, however deep.
fn map_times(
    fields: &Record,
    map: &mut dyn FnMut(&DateTime) -> Result<DateTime, Unfit>,
) -> Result<Record, Unfit> {
    let mut mapped = fields.clone();
    for name in
        ["start", "end", "due", ID, "until", "recurrence", "added_dates", "excluded_dates", "exceptions"]
    {
        let Some(value) = fields.get(name) else { continue };
        let elements = value.elements().iter().map(|element| match element {
            Value::DateTime(time) => map(time).map(Value::from),
            Value::Structure(parts) => map_times(parts, map).map(Value::from),
            other => Ok(other.clone()),
        });
        let mut elements = elements.collect::<Result<Vec<_>, _>>()?;
        mapped.extend(
            if matches!(value, Value::List(_)) { Some(elements.into()) } else { elements.pop() }
                .map(|it| (name, it)),
        );
    }
    Ok(mapped)
}

/// A [`plain`] event with known zones and an end, in which all that names an occurrence has the form of the start.
pub(crate) fn portable(plain: &Record) -> Result<Record, Unfit> {
    let mut zones = Zones::of(plain);
    let mut event = map_times(plain, &mut |time| zones.translate(time))?;
    let exceptions =
        Vec::from_iter(event.elements("exceptions").iter().filter_map(Value::as_structure).cloned());
    if exceptions.iter().any(|it| it.get("this_and_future") == Some(&Value::Boolean(true))) {
        return Err(
            "it has a change to an occurrence and all later ones, which the service has no form for".into()
        );
    }
    let start = event.get("start").cloned();
    if start.is_some() {
        event = with_end(event)?;
    }
    let name = |time: &Value| start.as_ref().map_or_else(|| Some(time.clone()), |start| like(start, time));
    let excluded =
        Vec::from_iter(event.remove("excluded_dates").iter().flat_map(Value::elements).filter_map(name));
    let mut whole = Vec::new();
    for mut exception in exceptions {
        let id =
            exception.get(ID).and_then(name).ok_or("an exception does not say which occurrence it is for")?;
        if exception.get("start").is_none() {
            exception.insert("start", &id);
            exception.extend(length(&event).map(|seconds| ("duration", seconds)));
        }
        whole.push(with_end(exception.with(ID, id))?);
    }
    put_list(&mut event, "exceptions", whole);
    put_list(&mut event, "excluded_dates", excluded);
    if let (Some(mut rule), Some(start)) =
        (event.get("recurrence").and_then(Value::as_structure).cloned(), &start)
    {
        let until = rule.get("until").and_then(|until| last_moment(start, until));
        rule.extend(until.map(|until| ("until", until)));
        event.insert("recurrence", rule);
    }
    Ok(event)
}

/// A time in the form and the zone of a series' start.
pub(crate) fn like(start: &Value, time: &Value) -> Option<Value> {
    Some(match (start, time) {
        (Value::DateTime(start), Value::DateTime(time)) if start.zone() == time.zone() => time.clone().into(),
        (Value::DateTime(start), Value::DateTime(time)) => time.in_zone(start.zone())?.into(),
        (Value::DateTime(start), Value::Date(day)) => {
            DateTime::new(day.and_time(start.local().time()), start.zone().clone()).into()
        }
        _ => zones::day(time)?.into(),
    })
}

/// The end of a rule as RFC 5545 wants it: a date for a series of days, and otherwise in UTC.
pub(crate) fn last_moment(start: &Value, until: &Value) -> Option<Value> {
    let time = match (start, until) {
        (Value::DateTime(_), Value::DateTime(until)) => until.clone(),
        (Value::DateTime(start), Value::Date(day)) => {
            DateTime::new(day.and_hms_opt(23, 59, 59)?, start.zone().clone())
        }
        _ => return zones::day(until).map(Value::from),
    };
    time.in_zone(&Zone::Utc).map(Value::from)
}

/// In seconds.
pub(crate) fn length(event: &Record) -> Option<i64> {
    let [start, end] = ["start", "end"].map(|field| event.get(field)?.approximate_instant());
    Some((end?.as_micros() - start?.as_micros()) / 1_000_000)
}

fn with_end(mut event: Record) -> Result<Record, Unfit> {
    let start = event.get("start").cloned().ok_or("it has no start")?;
    let mut alone = event.clone();
    alone.retain(|field, _| ["start", "end", "duration"].contains(&field.as_str()));
    let first = Component::Event.occurrences(&alone, BEGINNING).and_then(|mut all| all.next());
    let own = event.get("end").filter(|end| std::mem::discriminant(*end) == std::mem::discriminant(&start));
    let end = own.cloned().or_else(|| like(&start, first?.get("end")?));
    let end = match (&start, end) {
        (Value::Date(day), end) => {
            end.as_ref().and_then(zones::day).filter(|end| end > day).or(day.succ_opt()).map(Value::from)
        }
        (Value::DateTime(_), Some(end)) if end.approximate_instant() < start.approximate_instant() => {
            return Err("it ends before it starts".into());
        }
        (Value::DateTime(_), end) => end.or(Some(start)),
        _ => None,
    };
    event.remove("duration");
    Ok(event.with("end", end.ok_or("its start is no date or time")?))
}

/// When its occurrences start.
pub(crate) fn instants(
    kind: Component,
    fields: &Record,
    from: Timestamp,
) -> impl Iterator<Item = Timestamp> + use<> {
    let all = kind.occurrences(fields, from).into_iter().flatten();
    all.filter_map(|it| it.get("start").or(it.get("due"))?.approximate_instant())
}

/// Whether the rules of a series have an occurrence at this time.
pub(crate) fn is_occurrence(series: &Record, id: &Value) -> bool {
    let mut bare = series.clone();
    bare.retain(|field, _| field != "exceptions" && field != "excluded_dates");
    id.approximate_instant()
        .is_some_and(|id| instants(Component::Event, &bare, id).find(|it| *it >= id) == Some(id))
}

/// Fails unless a copy takes place just when its original does.
pub(crate) fn check(kind: Component, original: &Record, copy: &Record) -> Result<(), Unfit> {
    let seconds = |fields| {
        instants(kind, fields, BEGINNING).map(|it| it.as_micros().div_euclid(1_000_000)).take(MOST_COMPARED)
    };
    let (ours, theirs) = (Vec::from_iter(seconds(original)), Vec::from_iter(seconds(copy)));
    let difference =
        (0..MOST_COMPARED).map(|at| [ours.get(at), theirs.get(at)]).find(|[ours, theirs]| ours != theirs);
    match difference.and_then(|pair| chrono::DateTime::from_timestamp(*pair.into_iter().flatten().min()?, 0))
    {
        Some(time) => Err(Unfit(format!(
            "the service cannot express its recurrence: a copy would differ on {}",
            time.date_naive()
        ))),
        None => Ok(()),
    }
}

/// How long before the start an alarm goes off, if that is how it is set.
pub(crate) fn minutes_before(alarm: &Value) -> Option<i64> {
    let alarm = alarm
        .as_structure()
        .filter(|it| it.get("from_end").is_none() && it.text("action") != Some("none"))?;
    Some(
        alarm.get("trigger")?.as_integer().filter(|seconds| (-i64::from(i32::MAX)..=0).contains(seconds))?
            / -60,
    )
}

/// Whether it has no occurrence left.
pub(crate) fn is_over(event: &Record, now: Timestamp) -> bool {
    let mut all = Component::Event.occurrences(event, now).into_iter().flatten();
    !all.any(|it| it.get("end").or(it.get("start")).and_then(Value::approximate_instant) >= Some(now))
}
