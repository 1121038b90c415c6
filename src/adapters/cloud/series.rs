//! A series, which is one record here and many items in a service: a master, and one for each occurrence that differs.

use super::Unfit;
use super::json::Json;
use super::meetings::{self, PEOPLE};
use super::schedule::{self, ID};
use super::settings::Settings;
use super::table::{Table, put_list};
use crate::ical::Component;
use crate::{Capabilities, Outcome, Record, Value, Zone};

/// The fields of a series that its occurrences do not have.
const OF_SERIES: [&str; 7] =
    ["uid", "recurrence", "added_dates", "excluded_dates", "exceptions", "time_zones", "extras"];
/// Those that take requests of their own.
pub(crate) const APART: [&str; 2] = ["exceptions", "excluded_dates"];
/// A change to these may take a series' exceptions away.
const TIMES: [&str; 6] = ["start", "end", "recurrence", "added_dates", "excluded_dates", "extras"];

pub(crate) fn capabilities() -> Capabilities {
    APART.into_iter().fold(Capabilities::new(), |it, field| it.written_apart(field, &TIMES))
}

/// An event as a record asks for it.
pub(crate) struct Wanted {
    plain: Record,
    pub event: Record,
}

/// What is to be done to one occurrence.
pub(crate) enum Step {
    Cancel,
    /// It is to have these fields: an exception's, or again those of the series.
    Set(Record),
}

fn id_of(exception: &Value) -> Option<&Value> {
    exception.as_structure()?.get(ID)
}

impl Wanted {
    pub fn new(settings: &Settings, fields: &Record) -> Result<Self, Unfit> {
        // A series stays in the zone that it was put in, wherever its user is by now.
        let own = match fields.get("start") {
            Some(Value::DateTime(start)) if *start.zone() != Zone::Floating => Some(start.zone()),
            _ => None,
        };
        let plain = schedule::plain(fields, own.or(settings.zone.as_ref()))?;
        Ok(Self { event: schedule::portable(&plain)?, plain })
    }

    /// The record that the service would show, given what it would show of the master and of an exception. It fails if
    /// that would take place at other times.
    pub fn as_held(
        &self,
        mut master: Record,
        held: impl Fn(&Record) -> Result<Record, Unfit>,
    ) -> Result<Record, Unfit> {
        if master.get("start").is_none() {
            return Err("it has no start, or is only some occurrences of someone else's series".into());
        }
        let recurs = ["recurrence", "added_dates"].iter().any(|field| master.get(field).is_some());
        let is_there = |id: &Value| recurs && schedule::is_occurrence(&master, id);
        let excluded =
            Vec::from_iter(self.event.elements("excluded_dates").iter().filter(|id| is_there(id)).cloned());
        let mut exceptions = Vec::new();
        for exception in self.event.elements("exceptions").iter().filter_map(Value::as_structure) {
            if let Some(id) = exception.get(ID).filter(|id| is_there(id)) {
                exceptions.push((id.clone(), held(exception)?));
            }
        }
        master.remove("excluded_dates");
        let whole = assemble(master, exceptions, excluded);
        schedule::check(Component::Event, &self.plain, &whole).map(|()| whole)
    }

    /// What must be done to occurrences, for a series that read as `before` when the write began, and now as `held`. Those
    /// that a user has changed meanwhile are left out, and the write is then to end with the outcome that is returned.
    pub fn steps(&self, before: &Record, held: &Record) -> (Vec<(Value, Step)>, Option<Outcome>) {
        let (users, steps): (Vec<_>, _) =
            self.differences(held).into_iter().partition(|(id, _)| is_changed_by_user(before, held, id));
        (steps, (!users.is_empty()).then_some(Outcome::Mismatch))
    }

    /// The occurrences in which `held` is not as wanted.
    pub fn differences(&self, held: &Record) -> Vec<(Value, Step)> {
        let (excluded, was_excluded) =
            (self.event.elements("excluded_dates"), held.elements("excluded_dates"));
        let (exceptions, had) = (self.event.elements("exceptions"), held.elements("exceptions"));
        let has_exception = |all: &[Value], id: &Value| all.iter().any(|it| id_of(it) == Some(id));
        let is_there = |id: &&Value| held.get("start").is_none() || schedule::is_occurrence(held, id);
        // Where a record has both, the exception stands, as it does in a calendar.
        let is_cancelled = |id: &Value| excluded.contains(id) && !has_exception(exceptions, id);

        let cancelled =
            excluded.iter().filter(|id| is_cancelled(id) && !was_excluded.contains(id)).filter(is_there);
        let changed = exceptions
            .iter()
            .filter(|it| !had.contains(it))
            .filter_map(|it| Some((id_of(it).filter(is_there)?, it.as_structure()?)));
        let restored = had.iter().filter_map(id_of).chain(was_excluded);
        let restored =
            restored.filter(|id| !excluded.contains(id) && !has_exception(exceptions, id)).filter(is_there);
        (cancelled.map(|id| (id.clone(), Step::Cancel)))
            .chain(changed.map(|(id, fields)| (id.clone(), Step::Set(fields.clone()))))
            .chain(restored.filter_map(|id| Some((id.clone(), Step::Set(occurrence(&self.event, id)?)))))
            .collect()
    }
}

/// Whether an occurrence has changed in a way that the change to its master does not explain.
fn is_changed_by_user(before: &Record, now: &Record, id: &Value) -> bool {
    let own = |series: &Record| {
        let mut fields =
            series.elements("exceptions").iter().find(|it| id_of(it) == Some(id))?.as_structure()?.clone();
        fields.remove(ID);
        Some(fields)
    };
    let [was_cancelled, is_cancelled] = [before, now].map(|it| it.elements("excluded_dates").contains(id));
    let is_retimed = TIMES.iter().any(|field| before.get(field) != now.get(field));
    if before.is_empty() || is_retimed && !is_cancelled && own(now).is_none() {
        return false;
    }
    if was_cancelled || is_cancelled {
        return was_cancelled != is_cancelled;
    }
    let [usual_before, usual_now] = [before, now].map(|it| occurrence(it, id).unwrap_or_default());
    let (was, is) =
        (own(before).unwrap_or_else(|| usual_before.clone()), own(now).unwrap_or_else(|| usual_now.clone()));
    let follows_master = |field: &str| {
        usual_before.get(field) != usual_now.get(field) && is.get(field) == usual_now.get(field)
    };
    was.diff(&is).iter().any(|(field, _)| !follows_master(field.as_str()))
}

/// The fields of an occurrence that does not differ from its series.
fn occurrence(series: &Record, id: &Value) -> Option<Record> {
    let mut fields = series.clone();
    fields.retain(|field, _| !OF_SERIES.contains(&field.as_str()) && field != "end");
    let end = schedule::like(series.get("end")?, &Value::from(id.approximate_instant()? + length(series)?))?;
    Some(fields.with("start", id).with("end", end))
}

fn length(series: &Record) -> Option<std::time::Duration> {
    Some(std::time::Duration::from_secs(schedule::length(series)?.try_into().ok()?))
}

/// One record, from the fields of a master and of its exceptions. Neither service can take an exception back, so one
/// that no longer differs is none.
pub(crate) fn assemble(
    mut series: Record,
    exceptions: Vec<(Value, Record)>,
    cancelled: Vec<Value>,
) -> Record {
    let start = series.get("start").cloned();
    let name =
        |id: &Value| start.as_ref().map_or_else(|| Some(id.clone()), |start| schedule::like(start, id));
    let mut excluded =
        Vec::from_iter(series.elements("excluded_dates").iter().chain(&cancelled).filter_map(name));
    let mut own = Vec::new();
    for (id, mut fields) in exceptions.into_iter().filter_map(|(id, fields)| Some((name(&id)?, fields))) {
        fields.retain(|field, _| !OF_SERIES.contains(&field.as_str()));
        excluded.retain(|it| *it != id);
        if occurrence(&series, &id).as_ref() != Some(&fields) {
            own.push(Value::from(fields.with(ID, id)));
        }
    }
    excluded.sort_by_key(Value::approximate_instant);
    excluded.dedup();
    own.sort_by_key(|it| id_of(it).and_then(Value::approximate_instant));
    series.remove("excluded_dates");
    put_list(&mut series, "excluded_dates", excluded);
    put_list(&mut series, "exceptions", own);
    series
}

/// The fields of a master or of an occurrence. `people` is the table of the service's own.
pub(crate) fn read(table: &Table, people: &Table, item: &Json) -> Result<Record, Unfit> {
    let mut fields = table.read(item)?;
    fields.extend(meetings::read_people(people, item)?.iter());
    Ok(fields)
}

/// An occurrence with these fields, other than its people and those of the whole series.
pub(crate) fn write_occurrence(table: &Table, fields: &Record, item: &Json) -> Result<Json, Unfit> {
    let mut own = fields.clone();
    own.retain(|field, _| !OF_SERIES.contains(&field.as_str()) && !PEOPLE.contains(&field.as_str()));
    own.extend(
        table
            .read(item)
            .iter()
            .flat_map(Record::iter)
            .filter(|(field, _)| OF_SERIES.contains(&field.as_str())),
    );
    table.write(&own, item)
}
