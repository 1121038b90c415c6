//! A master and its exceptions as one item, and that item as Google has it.

use super::event::{EVENT, PEOPLE, read_time};
use crate::adapters::cloud::Unfit;
use crate::adapters::cloud::json::{Json, KEPT, Paths as _, json};
use crate::adapters::cloud::meetings;
use crate::adapters::cloud::series::{self, Wanted};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::table::put_list;
use crate::{Record, Value};

/// Not Google's: the name at which an item has its exceptions, with the cancelled ones.
pub(super) const EXCEPTIONS: &str = "exceptions";
const PRIVATE: &str = "/extendedProperties/private";
const PROPERTY: &str = "hubsync";
/// Google cuts a property short at 1,024.
const CHARS_IN_A_PROPERTY: usize = 500;
/// Google cuts a longer one short.
pub(super) const MOST_NOTE_CHARS: usize = 8192;

pub(super) fn is_cancelled(event: &Json) -> bool {
    event["status"] == "cancelled"
}

/// Birthdays are the contacts', and a place of work is no event to any other calendar.
pub(super) fn is_synced(event: &Json) -> bool {
    !matches!(event.text("/eventType"), Some("birthday" | "workingLocation"))
}

/// The id of the row that an event is part of.
pub(super) fn row_id(event: &Json) -> Option<&str> {
    event.text("/recurringEventId").or(event.text("/id"))
}

pub(super) fn recurrence_id(exception: &Json) -> Option<Value> {
    read_time(&exception["originalStartTime"])
}

/// The item with this id, from its events. A user who is invited to single occurrences has no master.
pub(super) fn gather<'e>(id: &str, events: impl IntoIterator<Item = &'e Json>) -> Option<Json> {
    let (masters, exceptions): (Vec<_>, Vec<_>) =
        events.into_iter().filter(|it| row_id(it) == Some(id)).partition(|it| it["id"] == id);
    let mut item = match masters.first() {
        Some(master) => Some(*master).filter(|it| !is_cancelled(it) && is_synced(it)).map(unpack)?,
        None => {
            json!({"iCalUID": exceptions.iter().find(|it| !is_cancelled(it) && is_synced(it))?["iCalUID"]})
        }
    };
    // Those of what was once a series mean nothing.
    let is_single = !masters.is_empty() && item.list("/recurrence").is_empty();
    item.put("/exceptions", Vec::from_iter(exceptions.into_iter().filter(|_| !is_single).cloned()));
    Some(item)
}

fn property(number: usize) -> String {
    format!("{PROPERTY}{number}")
}

/// An event with our own data where the tables have it.
pub(super) fn unpack(event: &Json) -> Json {
    let text = String::from_iter((0..).map_while(|number| event.at(PRIVATE)[property(number)].as_str()));
    let mut item = event.clone();
    item.put("/kept", serde_json::from_str::<Json>(&text).ok());
    item
}

/// The reverse.
pub(super) fn pack(item: &Json) -> Json {
    let mut event = item.clone();
    event.remove(EXCEPTIONS);
    let kept = event.remove(KEPT);
    if kept != unpack(&event)[KEPT] {
        let mut private = event.at(PRIVATE).as_object().cloned().unwrap_or_default();
        private.retain(|name, _| !name.starts_with(PROPERTY));
        let chars = Vec::from_iter(kept.to_string().chars());
        let pieces = chars.chunks(CHARS_IN_A_PROPERTY).map(String::from_iter).enumerate();
        private.extend(pieces.map(|(number, piece)| (property(number), piece.into())));
        event.put(PRIVATE, private);
    }
    event
}

/// An occurrence goes by its master's data.
pub(super) fn within(item: &Json, occurrence: &Json) -> Json {
    let mut occurrence = occurrence.clone();
    occurrence.put("/kept", item[KEPT].clone());
    if item["privateCopy"] == true {
        occurrence.put("/privateCopy", true);
    }
    occurrence
}

pub(super) fn read(item: &Json) -> Result<Record, Unfit> {
    let (mut exceptions, mut cancelled) = (Vec::new(), Vec::new());
    for event in item.list("/exceptions") {
        let id = recurrence_id(event).ok_or("an exception does not say which occurrence it is for")?;
        match is_cancelled(event) {
            true => cancelled.push(id),
            false => exceptions.push((id, series::read(&EVENT, &PEOPLE, &within(item, event))?)),
        }
    }
    Ok(series::assemble(series::read(&EVENT, &PEOPLE, item)?, exceptions, cancelled))
}

/// Google has one visibility for a whole series, so that is the strictest that any part asks for.
pub(super) fn wanted(settings: &Settings, fields: &Record) -> Result<Wanted, Unfit> {
    let mut wanted = Wanted::new(settings, fields)?;
    let event = &mut wanted.event;
    let mut exceptions =
        Vec::from_iter(event.elements("exceptions").iter().filter_map(Value::as_structure).cloned());
    let is_hidden = |it: &&Value| matches!(it.as_text(), Some("private" | "confidential"));
    let hidden =
        [&*event].into_iter().chain(&exceptions).filter_map(|it| it.get("visibility")).find(is_hidden);
    let visibility = hidden.or(event.get("visibility")).cloned();
    for part in exceptions.iter_mut().chain([&mut *event]) {
        part.remove("visibility");
        part.extend(visibility.iter().map(|it| ("visibility", it)));
        let note = part.text("note").map(|note| String::from_iter(note.chars().take(MOST_NOTE_CHARS)));
        part.extend(note.map(|note| ("note", note)));
    }
    put_list(event, "exceptions", exceptions);
    Ok(wanted)
}

pub(super) fn convert(settings: &Settings, fields: &Record) -> Result<Record, Unfit> {
    let wanted = wanted(settings, fields)?;
    let mut master = EVENT.write(&wanted.event, &json!({}))?;
    meetings::keep_people(&wanted.event, &mut master)?;
    let exception = |fields: &Record| {
        series::read(
            &EVENT,
            &PEOPLE,
            &series::write_occurrence(&EVENT, fields, &within(&master, &json!({})))?,
        )
    };
    wanted.as_held(series::read(&EVENT, &PEOPLE, &master)?, exception)
}
