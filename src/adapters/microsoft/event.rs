//! An event's fields in Graph.

use chrono::{Months, NaiveDateTime};

use super::pattern;
use crate::adapters::cloud::json::{Json, Paths as _, as_text, json, part, parts};
use crate::adapters::cloud::table::Column::{Coded, Kept, Texts, Word};
use crate::adapters::cloud::table::{Table, Words, put_list, word_read, word_to_write};
use crate::adapters::cloud::{Unfit, meetings, schedule, zones};
use crate::{DateTime, Record, Value, Zone};

pub(super) static EVENT: Table = Table(&[
    Coded(&["uid"], read_uid, write_uid),
    Coded(&["title", "status", "transparency"], read_title, write_title),
    Coded(&["note"], read_note, write_note),
    Coded(&["location"], read_location, write_location),
    Word("visibility", "/sensitivity", SENSITIVITY),
    Coded(&["priority"], read_priority, write_priority),
    Texts("categories", "/categories"),
    Coded(&["start", "end", "recurrence"], read_schedule, write_schedule),
    Coded(&["alarms"], read_alarm, write_alarm),
    Kept("time_zones", "/kept/zones"),
]);

pub(super) static PEOPLE: Table = Table(&[Coded(&meetings::PEOPLE, read_people, write_people)]);

/// The properties that the tables read, and those that the connector does.
pub(super) const SELECT: &str = "subject,body,location,showAs,sensitivity,importance,categories,start,end,isAllDay,\
    originalStart,originalStartTimeZone,originalEndTimeZone,recurrence,isReminderOn,reminderMinutesBeforeStart,iCalUId,\
    organizer,attendees,isOrganizer,responseStatus,isCancelled,isOnlineMeeting,type,changeKey,createdDateTime,\
    lastModifiedDateTime";
/// Set by the tables so that an item reads as it will, though only Graph can write them.
pub(super) const DERIVED: [&str; 2] = ["originalStartTimeZone", "originalEndTimeZone"];

const SENSITIVITY: Words =
    &[("", "normal"), ("private", "private"), ("confidential", "confidential"), ("private", "personal")];
pub(super) const ANSWERS: Words = &[
    ("needs-action", "none"),
    ("accepted", "accepted"),
    ("declined", "declined"),
    ("tentative", "tentativelyAccepted"),
    ("accepted", "organizer"),
];
/// In an id that Outlook has made of another program's UID, that follows this (MS-OXCICAL, 2.1.3.1.1.20.26).
const FOREIGN_UID: &[u8] = b"vCal-Uid\x01\0\0\0";

fn read_uid(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let foreign = |id: &str| {
        let bytes =
            id.as_bytes().chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
        let bytes = bytes.collect::<Option<Vec<_>>>()?;
        let at = bytes.windows(FOREIGN_UID.len()).position(|it| it == FOREIGN_UID)? + FOREIGN_UID.len();
        String::from_utf8(bytes.get(at..)?.split(|byte| *byte == 0).next()?.into()).ok()
    };
    let outlooks = || item.text("/iCalUId").map(|id| foreign(id).unwrap_or_else(|| id.into()));
    event.extend(item.text("/kept/uid").map(str::to_owned).or_else(outlooks).map(|uid| ("uid", uid)));
    Ok(())
}

fn write_uid(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put("/kept/uid", event.get("uid").and_then(as_text));
    Ok(())
}

/// Outlook shows a meeting that has not been answered as tentative, which is not the meeting's own status.
fn read_title(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    match item.text("/showAs") {
        Some("free") => _ = event.insert("transparency", "transparent"),
        Some("tentative") if item["isOrganizer"] != false => _ = event.insert("status", "tentative"),
        _ => {}
    }
    meetings::read_title(item, "/subject", event);
    event.extend((item["isCancelled"] == true).then_some(("status", "cancelled")));
    Ok(())
}

fn write_title(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let shown = match (event.text("transparency"), event.text("status"), item.text("/showAs")) {
        (Some("transparent"), ..) => "free",
        (_, Some("tentative"), _) => "tentative",
        (.., Some("tentative")) if item["isOrganizer"] == false => "tentative",
        (.., Some("oof")) => "oof",
        (.., Some("workingElsewhere")) => "workingElsewhere",
        _ => "busy",
    };
    item.put("/showAs", shown);
    let mut event = event.clone();
    if item["isCancelled"] == true {
        event.remove("status");
    }
    meetings::mark_cancelled(&event, item, "/subject");
    Ok(())
}

pub(super) fn read_note(item: &Json, fields: &mut Record) -> Result<(), Unfit> {
    fields.extend(
        item.text("/body/content").map(|text| ("note", text.replace("\r\n", "\n").trim_end().to_owned())),
    );
    Ok(())
}

/// The body of an online meeting has what lets people join it, which a change to plain text would take away.
pub(super) fn write_note(fields: &Record, item: &mut Json) -> Result<(), Unfit> {
    if item["isOnlineMeeting"] != true {
        item.put("/body", json!({"contentType": "text", "content": fields.get("note").and_then(as_text).unwrap_or_default()}));
    }
    Ok(())
}

fn read_location(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    event.extend(item.text("/location/displayName").map(|name| ("location", name)));
    Ok(())
}

/// The old place's address and position go with its name.
fn write_location(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put(
        "/location",
        json!({"displayName": event.get("location").and_then(as_text).unwrap_or_default()}),
    );
    Ok(())
}

pub(super) fn read_priority(item: &Json, fields: &mut Record) -> Result<(), Unfit> {
    let priority = [("high", 1), ("low", 9)].into_iter().find(|(word, _)| item["importance"] == *word);
    fields.extend(priority.map(|(_, priority)| ("priority", priority)));
    Ok(())
}

/// As RFC 5545 divides them.
pub(super) fn write_priority(fields: &Record, item: &mut Json) -> Result<(), Unfit> {
    let importance = match fields.get("priority").and_then(Value::as_integer) {
        Some(1..=4) => "high",
        Some(6..=9) => "low",
        _ => "normal",
    };
    item.put("/importance", importance);
    Ok(())
}

fn zone(name: &str) -> Option<Zone> {
    if name == "tzone://Microsoft/Utc" { Some(Zone::Utc) } else { zones::named(name) }
}

pub(super) fn read_time(time: &Json) -> Option<DateTime> {
    Some(DateTime::new(
        time.text("/dateTime")?.trim_end_matches('Z').parse().ok()?,
        zone(time.text("/timeZone")?)?,
    ))
}

/// The day that a time of an all-day event stands for.
pub(super) fn read_day(item: &Json, time: &DateTime) -> Option<Value> {
    zones::day_of_midnight(time, item.text("/originalStartTimeZone").and_then(zone).as_ref()).map(Value::from)
}

pub(super) fn write_time(local: NaiveDateTime, zone: &Zone) -> Json {
    json!({"dateTime": zones::text(local), "timeZone": zones::name(zone)})
}

/// The zone whose clock a series keeps to. Its recurrence says, but by a name of Windows's, which stands for many. So the
/// one that the event was made in is taken if its clock is the same in both halves of the year.
fn own_zone(item: &Json, start: &DateTime) -> Option<Zone> {
    let original = item.text("/originalStartTimeZone").and_then(zone);
    let Some(recurring) = item.text("/recurrence/range/recurrenceTimeZone").and_then(zone) else {
        return original;
    };
    let clocks = |zone: &Zone| {
        [0, 6].map(|months| {
            zones::in_utc(&DateTime::new(
                start.local().checked_add_months(Months::new(months))?,
                zone.clone(),
            ))
        })
    };
    Some(original.filter(|original| clocks(original) == clocks(&recurring)).unwrap_or(recurring))
}

/// Graph gives times in UTC.
fn read_schedule(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    if item["start"].is_null() {
        return Ok(());
    }
    let unreadable = |what: &str| Unfit(format!("its {what} cannot be read: {}", item[what]));
    let time = |name| read_time(&item[name]).ok_or_else(|| unreadable(name));
    let (start, end, recurs) = (time("start")?, time("end")?, !item["recurrence"].is_null());
    let [start, end] = if item["isAllDay"] == true {
        [start, end].map(|time| read_day(item, &time))
    } else {
        let own = own_zone(item, &start).or((!recurs).then_some(Zone::Utc));
        let own = own.ok_or("it recurs in a time zone of Outlook's own, whose rules Graph does not give")?;
        let other = item
            .text("/originalEndTimeZone")
            .filter(|it| Some(*it) != item.text("/originalStartTimeZone"))
            .and_then(zone);
        let shown =
            |time: DateTime, zone: &Zone| if time.zone() == zone { Some(time) } else { time.in_zone(zone) };
        [shown(start, &own), shown(end, other.as_ref().unwrap_or(&own))].map(|time| time.map(Value::from))
    };
    let (start, end) = start.zip(end).ok_or_else(|| unreadable("start"))?;
    if recurs {
        event.insert(
            "recurrence",
            pattern::read(&item["recurrence"], &start).ok_or_else(|| unreadable("recurrence"))?,
        );
    }
    event.extend([("start", start), ("end", end)]);
    Ok(())
}

fn write_schedule(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let start = event.get("start").ok_or("it has no start")?;
    let held = |item: &Json| {
        let mut held = Record::new();
        read_schedule(item, &mut held).map(|()| held).unwrap_or_default()
    };
    let before = held(item);
    // What has not changed is not sent, since Outlook then drops the exceptions.
    if ["start", "end"].iter().any(|field| before.get(field) != event.get(field)) {
        for (field, derived) in ["start", "end"].into_iter().zip(DERIVED) {
            let time = match event.get(field) {
                Some(Value::Date(day)) => write_time((*day).into(), &Zone::Utc),
                Some(Value::DateTime(time)) => write_time(time.local(), time.zone()),
                _ => return Err(Unfit(format!("it has no {field}"))),
            };
            item.put(&format!("/{derived}"), time["timeZone"].clone());
            item.put(&format!("/{field}"), time);
        }
        item.put("/isAllDay", matches!(start, Value::Date(_)));
    }
    item.put("/recurrence", event.get("recurrence").map(|rule| pattern::write(rule, start)).transpose()?);
    Ok(())
}

fn read_alarm(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let minutes = item["reminderMinutesBeforeStart"].as_i64().filter(|_| item["isReminderOn"] == true);
    let alarm = |seconds: i64| Record::new().with("trigger", seconds).with("action", "display");
    put_list(event, "alarms", minutes.and_then(|minutes| minutes.checked_mul(-60)).map(alarm));
    Ok(())
}

fn write_alarm(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let minutes = event.elements("alarms").iter().find_map(schedule::minutes_before);
    item.put("/isReminderOn", minutes.is_some());
    minutes.into_iter().for_each(|minutes| item.put("/reminderMinutesBeforeStart", minutes));
    Ok(())
}

fn read_person(person: &Json) -> Option<Record> {
    let address = person.text("/emailAddress/address")?;
    Some(parts([
        ("value", Some(address)),
        ("name", person.text("/emailAddress/name").filter(|name| *name != address)),
    ]))
}

fn read_people(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let attendee = |person: &Json| {
        let more = parts([
            ("status", word_read(ANSWERS, person.text("/status/response"))),
            ("role", person.text("/type").filter(|it| *it == "optional")),
            ("kind", person.text("/type").filter(|it| *it == "resource")),
        ]);
        Some(Record::from_iter(read_person(person)?.iter().chain(more.iter())))
    };
    event.extend(read_person(&item["organizer"]).map(|organizer| ("organizer", organizer)));
    put_list(event, "attendees", item.list("/attendees").iter().filter_map(attendee));
    Ok(())
}

/// Only the organizer says who is invited. An answer is no property, but [an action](answer).
fn write_people(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let attendee = |person: &Value| {
        let address = meetings::address(person)?;
        let mut old = item.list("/attendees").iter();
        let known = old
            .find(|it| it.text("/emailAddress/address").is_some_and(|it| it.eq_ignore_ascii_case(&address)));
        let name = part(person, "name").unwrap_or_else(|| address.clone());
        let mut own =
            known.cloned().unwrap_or_else(|| json!({"emailAddress": {"address": address, "name": name}}));
        let kind = match (part(person, "kind").as_deref(), part(person, "role").as_deref()) {
            (Some("room" | "resource"), _) => "resource",
            (_, Some("optional")) => "optional",
            _ => "required",
        };
        own.put("/type", kind);
        Some(own)
    };
    if item["isOrganizer"] != false {
        let attendees = Vec::from_iter(event.elements("attendees").iter().filter_map(attendee));
        item.put("/attendees", attendees);
    }
    Ok(())
}

/// The action that gives the user's answer to someone else's meeting, if the record has a new one.
pub(super) fn answer(event: &Record, item: &Json, own_address: &str) -> Option<&'static str> {
    let own = event
        .elements("attendees")
        .iter()
        .find(|it| meetings::is_at(it, own_address))
        .filter(|_| item["isOrganizer"] == false)?;
    let wanted = word_to_write(ANSWERS, part(own, "status").as_deref());
    let actions =
        [("accepted", "accept"), ("tentativelyAccepted", "tentativelyAccept"), ("declined", "decline")];
    actions
        .into_iter()
        .find(|(answer, _)| *answer == wanted && item["responseStatus"]["response"] != wanted)
        .map(|(_, action)| action)
}
