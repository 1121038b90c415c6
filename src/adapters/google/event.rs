//! An event's fields in the Calendar API.

use crate::adapters::cloud::json::{Json, Paths as _, json, part, parts};
use crate::adapters::cloud::table::Column::{Coded, Kept, Text, Word};
use crate::adapters::cloud::table::{Table, Words, put_list, word_read, word_to_write};
use crate::adapters::cloud::{Unfit, meetings, schedule, zones};
use crate::ical::{Component, Item};
use crate::{DateTime, Record, Value, Zone};

pub(super) static EVENT: Table = Table(&[
    Text("uid", "/iCalUID"),
    Coded(&["title", "status"], read_title, write_title),
    Text("note", "/description"),
    Text("location", "/location"),
    Word("transparency", "/transparency", &[("", "opaque"), ("transparent", "transparent")]),
    Word("visibility", "/visibility", VISIBILITY),
    Coded(&["start", "end"], read_times, write_times),
    Coded(&RULES, read_rules, write_rules),
    Coded(&["alarms"], read_alarms, write_alarms),
    Kept("time_zones", "/kept/zones"),
]);

pub(super) static PEOPLE: Table = Table(&[Coded(&meetings::PEOPLE, read_people, write_people)]);

/// What the lines of `recurrence` say. Of `extras`, those are only the further rules.
const RULES: [&str; 4] = ["recurrence", "added_dates", "excluded_dates", "extras"];
const RULE_LINES: [&str; 4] = ["RRULE", "EXRULE", "RDATE", "EXDATE"];
const STATUS: Words = &[("", "confirmed"), ("tentative", "tentative")];
const VISIBILITY: Words =
    &[("", "default"), ("public", "public"), ("private", "private"), ("confidential", "confidential")];
const ANSWERS: Words = &[
    ("needs-action", "needsAction"),
    ("accepted", "accepted"),
    ("declined", "declined"),
    ("tentative", "tentative"),
];
const METHODS: Words = &[("display", "popup"), ("email", "email")];
const MOST_REMINDERS: usize = 5;
/// Four weeks.
const MOST_MINUTES: i64 = 40_320;

fn read_title(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    event.extend(word_read(STATUS, item.text("/status")).map(|status| ("status", status)));
    meetings::read_title(item, "/summary", event);
    Ok(())
}

/// To Google, an event that is cancelled is deleted.
fn write_title(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put("/status", word_to_write(STATUS, event.text("status")));
    meetings::mark_cancelled(event, item, "/summary");
    Ok(())
}

/// Google gives a time with an offset, and names the zone beside it.
pub(super) fn read_time(time: &Json) -> Option<Value> {
    if let Some(day) = time.text("/date") {
        return day.parse().ok().map(Value::Date);
    }
    let given: DateTime = time.text("/dateTime")?.parse().ok()?;
    let zone = time
        .text("/timeZone")
        .map(|name| zones::named(name).or_else(|| offset(name)))
        .unwrap_or(Some(Zone::Utc))?;
    let time = if *given.zone() == Zone::Floating {
        DateTime::new(given.local(), zone)
    } else {
        given.in_zone(&zone)?
    };
    Some(time.into())
}

/// A zone such as `GMT+01:00`, which some phones write.
fn offset(name: &str) -> Option<Zone> {
    name.trim_start_matches(char::is_alphabetic).parse().ok().map(Zone::Offset)
}

fn read_times(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    for field in ["start", "end"].into_iter().filter(|field| !item[field].is_null()) {
        event.insert(
            field,
            read_time(&item[field])
                .ok_or_else(|| Unfit(format!("its {field} cannot be read: {}", item[field])))?,
        );
    }
    Ok(())
}

fn write_times(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    for field in ["start", "end"] {
        let time = match event.get(field) {
            Some(Value::Date(day)) => json!({"date": day}),
            Some(Value::DateTime(time)) => {
                json!({"dateTime": zones::text(time.local()), "timeZone": zones::name(time.zone())})
            }
            _ => return Err(Unfit(format!("it has no {field}"))),
        };
        item.put(&format!("/{field}"), time);
    }
    Ok(())
}

fn is_rule_line(line: &str) -> bool {
    let name = line.split([':', ';']).next().unwrap_or_default();
    RULE_LINES.iter().any(|it| it.eq_ignore_ascii_case(name)) && !line.contains(char::is_control)
}

fn read_rules(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let lines =
        Vec::from_iter(item.list("/recurrence").iter().filter_map(|line| line.text("")).map(str::trim));
    if lines.is_empty() {
        return Ok(());
    }
    let unreadable = || Unfit(format!("its recurrence cannot be read: {}", item["recurrence"]));
    let text = format!(
        "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n{}\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n",
        lines.join("\r\n")
    );
    let read = Item::parse(text.as_bytes())
        .ok()
        .filter(|_| lines.iter().all(|line| is_rule_line(line)))
        .ok_or_else(unreadable)?;
    let (read, start) = (read.to_record(), read_time(&item["start"]).ok_or_else(unreadable)?);
    if !read.elements("extras").iter().all(schedule::is_rule) {
        return Err(unreadable());
    }
    event.extend(read.iter().filter(|(field, _)| RULES.contains(&field.as_str())));
    for field in ["added_dates", "excluded_dates"] {
        let in_zone = |date: &Value| {
            schedule::like(&start, date).filter(|_| date.as_structure().is_none()).unwrap_or(date.clone())
        };
        put_list(event, field, read.elements(field).iter().map(in_zone));
    }
    Ok(())
}

fn write_rules(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let mut rules = event.clone();
    rules.retain(|field, _| RULES.contains(&field.as_str()) && field != "extras");
    put_list(&mut rules, "extras", event.elements("extras").iter().filter(|it| schedule::is_rule(it)));
    if rules.elements("added_dates").iter().any(|date| date.as_structure().is_some()) {
        return Err("it has added dates with lengths of their own, which Google has no form for".into());
    }
    // Alone, they would make a series of no occurrences.
    if rules.len() == 1 {
        rules.remove("excluded_dates");
    }
    let written = Item::from_record(&rules, Component::Event).map_err(|why| Unfit(why.to_string()))?;
    let text = String::from_utf8_lossy(written.as_bytes()).replace("\r\n ", "");
    // The zones that come first have rules of their own.
    let lines =
        text.lines().skip_while(|line| *line != "BEGIN:VEVENT").take_while(|line| *line != "END:VEVENT");
    item.put("/recurrence", Vec::from_iter(lines.filter(|line| is_rule_line(line))));
    Ok(())
}

/// A calendar's own default reminders are not the event's.
fn read_alarms(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let alarm = |reminder: &Json| {
        let action = word_read(METHODS, reminder.text("/method"))?;
        Some(
            Record::new()
                .with("trigger", reminder["minutes"].as_i64()?.checked_mul(-60)?)
                .with("action", action),
        )
    };
    put_list(event, "alarms", item.list("/reminders/overrides").iter().filter_map(alarm));
    Ok(())
}

fn write_alarms(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let reminder = |alarm: &Value| {
        let minutes = schedule::minutes_before(alarm).filter(|minutes| *minutes <= MOST_MINUTES)?;
        Some(json!({"method": word_to_write(METHODS, part(alarm, "action").as_deref()), "minutes": minutes}))
    };
    let own = indexmap::IndexSet::<Json>::from_iter(event.elements("alarms").iter().filter_map(reminder));
    item.put(
        "/reminders",
        json!({"useDefault": false, "overrides": Vec::from_iter(own.into_iter().take(MOST_REMINDERS))}),
    );
    Ok(())
}

fn read_person(person: &Json) -> Option<Record> {
    Some(parts([("value", Some(person.text("/email")?)), ("name", person.text("/displayName"))]))
}

fn read_people(item: &Json, event: &mut Record) -> Result<(), Unfit> {
    let attendee = |person: &Json| {
        let more = parts([
            ("status", word_read(ANSWERS, person.text("/responseStatus"))),
            ("role", (person["optional"] == true).then_some("optional")),
            ("kind", (person["resource"] == true).then_some("resource")),
        ]);
        Some(Record::from_iter(read_person(person)?.iter().chain(more.iter())))
    };
    event.extend(read_person(&item["organizer"]).map(|organizer| ("organizer", organizer)));
    put_list(event, "attendees", item.list("/attendees").iter().filter_map(attendee));
    Ok(())
}

/// Only the organizer says who is invited, and each attendee answers for themselves. A new event can be given it all.
fn write_people(event: &Record, item: &mut Json) -> Result<(), Unfit> {
    let is_free = item["id"].is_null() || item["privateCopy"] == true;
    let is_organizer = is_free || item["organizer"]["self"] == true;
    let old = item.list("/attendees");
    let attendee = |person: &Value| {
        let address = meetings::address(person)?;
        let known =
            old.iter().find(|it| it.text("/email").is_some_and(|it| it.eq_ignore_ascii_case(&address)));
        let mut own = known.cloned().unwrap_or_else(|| new_person(person, &address));
        if is_free || own["self"] == true {
            own.put("/responseStatus", word_to_write(ANSWERS, part(person, "status").as_deref()));
        }
        let is_optional = part(person, "role").is_some_and(|role| role == "optional");
        if is_organizer && is_optional != (own["optional"] == true) {
            own.put("/optional", is_optional);
        }
        if known.is_none() && part(person, "kind").is_some_and(|kind| kind == "room" || kind == "resource") {
            own.put("/resource", true);
        }
        Some(own)
    };
    let wanted = Vec::from_iter(event.elements("attendees").iter().filter_map(attendee));
    let answered = |old: &Json| wanted.iter().find(|it| it["email"] == old["email"]).unwrap_or(old).clone();
    let attendees = if is_organizer { wanted.clone() } else { old.iter().map(answered).collect() };
    item.put("/attendees", attendees);
    if let Some((organizer, true)) = event.get("organizer").zip(Some(item["id"].is_null())) {
        meetings::address(organizer)
            .into_iter()
            .for_each(|address| item.put("/organizer", new_person(organizer, &address)));
    }
    Ok(())
}

fn new_person(person: &Value, address: &str) -> Json {
    Json::from_iter(
        [("email", Some(address.to_owned())), ("displayName", part(person, "name"))]
            .into_iter()
            .filter_map(|(name, it)| Some((name, it?))),
    )
}
