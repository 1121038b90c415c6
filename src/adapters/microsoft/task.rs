//! A task's fields in Microsoft To Do.

use super::event::{read_note, read_priority, read_time, write_note, write_priority, write_time};
use super::pattern;
use crate::adapters::cloud::json::{Json, Paths as _};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::table::Column::{Coded, Kept, Text, Texts, Word};
use crate::adapters::cloud::table::{Table, Words, put_list};
use crate::adapters::cloud::{Unfit, schedule, zones};
use crate::ical::Component;
use crate::{Record, Value, Zone};

/// `zone` is not Graph's: it names the user's.
pub(super) static TASK: Table = Table(&[
    Kept("uid", "/kept/uid"),
    Text("title", "/title"),
    Coded(&["note"], read_note, write_note),
    Word("status", "/status", STATUS),
    Coded(&["completed"], read_completed, write_completed),
    Coded(&["priority"], read_priority, write_priority),
    Texts("categories", "/categories"),
    Coded(&["due", "recurrence"], read_schedule, write_schedule),
    Coded(&["alarms"], read_alarm, write_alarm),
]);

/// It is sent these only so that it can refuse them.
pub(super) const IRREGULAR: [&str; 3] = ["added_dates", "excluded_dates", "exceptions"];
const STATUS: Words = &[
    ("", "notStarted"),
    ("in-process", "inProgress"),
    ("completed", "completed"),
    ("cancelled", "deferred"),
];

/// A task with the user's zone, for the table.
pub(super) fn with_zone(settings: &Settings, mut task: Json) -> Json {
    task.put("/zone", settings.zone.as_ref().map(zones::name));
    task
}

fn zone(task: &Json) -> Zone {
    task.text("/zone").and_then(zones::named).unwrap_or(Zone::Utc)
}

/// To Do keeps a day as its midnight in the zone that it was set in, and gives that in UTC.
fn read_day(task: &Json, name: &str) -> Option<Value> {
    zones::day_of_midnight(&read_time(&task[name])?, Some(&zone(task))).map(Value::from)
}

fn write_day(task: &Json, day: &Value) -> Option<Json> {
    Some(write_time(zones::day(day)?.into(), &zone(task)))
}

/// iCalendar wants a time, so it is given that midnight.
fn read_completed(task: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let time = read_time(&task["completedDateTime"]).and_then(|time| time.in_zone(&Zone::Utc));
    fields.extend(time.filter(|_| task["status"] == "completed").map(|time| ("completed", time)));
    Ok(())
}

fn write_completed(fields: &Record, task: &mut Json) -> Result<(), Unfit> {
    let local = |time: &Value| match time {
        Value::DateTime(time) => time.in_zone(&zone(task)).map(Value::from),
        day => Some(day.clone()),
    };
    let day = fields
        .get("completed")
        .filter(|_| task["status"] == "completed")
        .and_then(|it| write_day(task, &local(it)?));
    task.put("/completedDateTime", day);
    Ok(())
}

/// To Do leaves a completed copy of each occurrence that is done. That still has the recurrence, but is no series.
fn read_schedule(task: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let Some(due) = read_day(task, "dueDateTime") else { return Ok(()) };
    if !task["recurrence"].is_null() && task["status"] != "completed" {
        let unreadable = || Unfit(format!("its recurrence cannot be read: {}", task["recurrence"]));
        fields.insert("recurrence", pattern::read(&task["recurrence"], &due).ok_or_else(unreadable)?);
    }
    fields.insert("due", due);
    Ok(())
}

fn write_schedule(fields: &Record, task: &mut Json) -> Result<(), Unfit> {
    let due = fields.get("due").and_then(zones::day).map(Value::from);
    let mut recurrence = match (fields.get("recurrence"), &due) {
        (Some(rule), Some(due)) => pattern::write(rule, due)?,
        (Some(_), None) => return Err("it recurs and has no due date, which To Do has no form for".into()),
        (None, _) => Json::Null,
    };
    if recurrence["range"]["type"].as_str().is_some_and(|it| it != "noEnd") {
        return Err("its recurrence has an end, which To Do has no form for".into());
    }
    // Without it, To Do moves the due date on by a day.
    if !recurrence.is_null() {
        recurrence.put("/range/recurrenceTimeZone", zones::name(&zone(task)));
    }
    if due != read_day(task, "dueDateTime") {
        task.put("/dueDateTime", due.and_then(|due| write_day(task, &due)));
    }
    task.put("/recurrence", recurrence);
    Ok(())
}

/// Completing a task turns its reminder off, which is no edit to the alarm.
fn read_alarm(task: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let time = read_time(&task["reminderDateTime"])
        .filter(|_| task["isReminderOn"] == true || task["status"] == "completed")
        .and_then(|it| it.in_zone(&Zone::Utc));
    put_list(
        fields,
        "alarms",
        time.map(|time| Record::new().with("trigger", time).with("action", "display")),
    );
    Ok(())
}

/// Only an alarm that is set for a time of its own.
fn write_alarm(fields: &Record, task: &mut Json) -> Result<(), Unfit> {
    let time = |alarm: &Value| match alarm.as_structure()?.get("trigger")? {
        Value::DateTime(time) => zones::in_utc(time),
        _ => None,
    };
    let time = fields.elements("alarms").iter().find_map(time);
    task.put("/isReminderOn", time.is_some() && task["status"] != "completed");
    if time != read_time(&task["reminderDateTime"]).and_then(|it| zones::in_utc(&it)) {
        task.put("/reminderDateTime", time.map(|time| write_time(time, &Zone::Utc)));
    }
    Ok(())
}

/// A task with these fields.
pub(super) fn write(fields: &Record, task: &Json) -> Result<Json, Unfit> {
    if IRREGULAR.iter().any(|field| fields.get(field).is_some()) {
        return Err("it has occurrences that differ from its rule, which To Do has no form for".into());
    }
    let mut fields = fields.clone();
    // To Do would only go on to the next occurrence.
    if fields.text("status") == Some("completed") {
        fields.remove("recurrence");
    }
    fields.extend(schedule::plain_rule(Component::Task, &fields)?.map(|rule| ("recurrence", rule)));
    let mut written = TASK.write(&fields, task)?;
    // These two are read by the status, so they may differ from the fields without the table seeing it.
    if written["status"] != task["status"] {
        write_alarm(&fields, &mut written)?;
        if fields.get("recurrence").is_none() {
            written.put("/recurrence", Json::Null);
        }
    }
    Ok(written)
}
