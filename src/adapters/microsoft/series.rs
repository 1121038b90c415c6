//! A master and its exceptions as one item, and what Outlook allows of one.

use super::event::{EVENT, PEOPLE};
use crate::adapters::cloud::json::{Json, KEPT, Paths as _};
use crate::adapters::cloud::schedule::{self, ID};
use crate::adapters::cloud::series::{self, Wanted};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::{Unfit, meetings, zones};
use crate::ical::Component;
use crate::{DateTime, Record, Timestamp, Value, Zone};

/// The exceptions of a series are checked among so many of its occurrences. Beyond those, Outlook has the last word.
const MOST_CHECKED: usize = 5000;

/// When an occurrence of a series with this start was first to be.
pub(super) fn recurrence_id(start: &Value, occurrence: &Json) -> Option<Value> {
    let time = occurrence.text("/originalStart")?.parse::<Timestamp>().ok()?;
    match start {
        Value::Date(_) => super::event::read_day(
            occurrence,
            &DateTime::new(chrono::DateTime::from(time).naive_utc(), Zone::Utc),
        ),
        _ => schedule::like(start, &time.into()),
    }
}

/// An occurrence goes by its master's data. It is shown in the master's zone too, since Graph may say that its own is UTC.
pub(super) fn within(item: &Json, occurrence: &Json) -> Json {
    let mut occurrence = occurrence.clone();
    occurrence.put("/kept", item[KEPT].clone());
    if let Ok(Some(Value::DateTime(start))) = EVENT.read(item).map(|mut master| master.remove("start")) {
        super::event::DERIVED
            .iter()
            .for_each(|name| occurrence.put(&format!("/{name}"), zones::name(start.zone())));
    }
    occurrence
}

/// An attendee's own answer is a property of the event, and not always among the attendees'.
fn with_own_answer(item: &Json, own_address: &str) -> Json {
    let (mut item, answer) = (item.clone(), item["responseStatus"]["response"].clone());
    let is_answered = item["isOrganizer"] == false && answer.is_string();
    for attendee in
        item.get_mut("attendees").and_then(Json::as_array_mut).into_iter().flatten().filter(|_| is_answered)
    {
        if attendee.text("/emailAddress/address").is_some_and(|it| it.eq_ignore_ascii_case(own_address)) {
            attendee.put("/status/response", answer.clone());
        }
    }
    item
}

pub(super) fn read(item: &Json, own_address: &str) -> Result<Record, Unfit> {
    let one = |item: &Json| series::read(&EVENT, &PEOPLE, &with_own_answer(item, own_address));
    let master = one(item)?;
    let Some(start) = master.get("start").filter(|_| master.get("recurrence").is_some()) else {
        return Ok(master);
    };
    let unnamed = || Unfit::from("an exception does not say which occurrence it is for");
    let exception = |it: &Json| Ok((recurrence_id(start, it).ok_or_else(unnamed)?, one(&within(item, it))?));
    // Each is written as OID.<the master's id>.<the day in the series' zone>.
    let cancelled = |it: &Json| {
        it.text("").and_then(|it| it.rsplit('.').next()?.parse().ok()).map(Value::Date).ok_or_else(unnamed)
    };
    Ok(series::assemble(
        master.clone(),
        item.list("/exceptionOccurrences").iter().map(exception).collect::<Result<_, Unfit>>()?,
        item.list("/cancelledOccurrences").iter().map(cancelled).collect::<Result<_, _>>()?,
    ))
}

pub(super) fn convert(settings: &Settings, fields: &Record) -> Result<Record, Unfit> {
    if fields.elements("extras").iter().any(schedule::is_rule) {
        return Err("it has several rules of recurrence, and Outlook takes one".into());
    }
    let wanted = Wanted::new(settings, fields)?;
    let mut master = EVENT.write(&wanted.event, &Json::Null)?;
    meetings::keep_people(&wanted.event, &mut master)?;
    let exception = |fields: &Record| {
        let written = series::write_occurrence(&EVENT, fields, &within(&master, &Json::Null))?;
        series::read(&EVENT, &PEOPLE, &within(&master, &written))
    };
    let held = wanted.as_held(series::read(&EVENT, &PEOPLE, &master)?, exception)?;
    check_order(&held).map(|()| held)
}

/// Outlook lets no occurrence move to or past the day of one beside it.
fn check_order(series: &Record) -> Result<(), Unfit> {
    let Some(start) = series.get("start").filter(|_| series.get("exceptions").is_some()) else {
        return Ok(());
    };
    let all = Component::Event.occurrences(series, zones::BEGINNING).into_iter().flatten().take(MOST_CHECKED);
    let mut days = Vec::from_iter(all.filter_map(|it| {
        let day = zones::day(&schedule::like(start, it.get("start")?)?)?;
        Some((it.get(ID).or(it.get("start"))?.approximate_instant()?, day))
    }));
    days.sort_unstable();
    match days.array_windows().find(|[(_, earlier), (_, later)]| earlier >= later) {
        Some([_, (_, day)]) => Err(Unfit(format!(
            "an occurrence has been moved to or past another, on {day}, which Outlook does not allow"
        ))),
        None => Ok(()),
    }
}
