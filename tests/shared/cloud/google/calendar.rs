//! Calendars and their events.

use std::collections::BTreeMap;

use hubsync::ical::{Component, Item};
use jiff::tz::TimeZone;

use super::super::message::{Answer, Answered, Asked, Json, json, list, now, ok, overlay, take, text};
use super::super::{ADA, Reading};
use super::{Google, error, precondition, require};

#[derive(Default)]
pub struct Calendars(BTreeMap<String, Calendar>);

#[derive(Default)]
struct Calendar {
    entry: Json,
    /// By id, each with its last change. A deleted one stays for a time, as cancelled (`Event.status`).
    events: BTreeMap<String, (u64, Json)>,
}

impl Calendars {
    pub fn new() -> Self {
        let entry = json!({"id": ADA, "summary": ADA, "accessRole": "owner", "primary": true, "backgroundColor": "#9fe1e7"});
        Self([(ADA.into(), Calendar { entry, events: BTreeMap::new() })].into())
    }
}

fn is_cancelled(event: &Json) -> bool {
    event["status"] == "cancelled"
}

/// A day counts as its midnight in UTC.
fn instant(time: &Json) -> Option<jiff::Timestamp> {
    let Some(given) = time["dateTime"].as_str() else {
        return format!("{}T00:00:00Z", time["date"].as_str()?).parse().ok();
    };
    let zone =
        time["timeZone"].as_str().map(|name| TimeZone::get(name).ok()).unwrap_or(Some(TimeZone::UTC))?;
    given
        .parse()
        .ok()
        .or_else(|| zone.to_timestamp(given.parse().ok().filter(|_| time["timeZone"].is_string())?).ok())
}

/// A time in the form of `model`, with the offset of its zone unless `model` is in UTC.
fn shown(at: jiff::Timestamp, model: &Json) -> Json {
    if model["date"].is_string() {
        return json!({"date": at.strftime("%Y-%m-%d").to_string()});
    }
    let local = at
        .in_tz(
            model["timeZone"].as_str().filter(|_| !text(&model["dateTime"]).ends_with('Z')).unwrap_or("UTC"),
        )
        .unwrap();
    let given = if local.offset().seconds() % 60 == 0 {
        local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
    } else {
        at.to_string()
    };
    Json::from_iter(
        [("dateTime", given.into()), ("timeZone", model["timeZone"].clone())]
            .into_iter()
            .filter(|(_, it): &(_, Json)| !it.is_null()),
    )
}

/// The occurrence of a series that its rules have at this time (`events.instances`).
fn occurrence(master: &Json, at: jiff::Timestamp) -> Option<Json> {
    let (start, end) = (instant(&master["start"])?, instant(&master["end"])?);
    let first = match master["start"]["timeZone"].as_str().filter(|_| master["start"]["date"].is_null()) {
        Some(zone) => format!("TZID={zone}:{}", start.in_tz(zone).ok()?.strftime("%Y%m%dT%H%M%S")),
        None => format!("VALUE=DATE:{}", start.strftime("%Y%m%d")),
    };
    let rules = String::from_iter(list(&master["recurrence"]).iter().map(|line| format!("{}\n", text(line))));
    let series = Item::parse(
        format!("BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART;{first}\n{rules}END:VEVENT\nEND:VCALENDAR\n")
            .as_bytes(),
    )
    .ok()?;
    let wanted = hubsync::Timestamp::from_micros(at.as_microsecond());
    let mut starts = Component::Event
        .occurrences(&series.to_record(), wanted)?
        .filter_map(|it| it.get("start")?.approximate_instant());
    starts.find(|it| *it >= wanted).filter(|it| *it == wanted && !rules.is_empty())?;
    let mut own = master.clone();
    take(&mut own, "recurrence");
    let (id, time) = (text(&master["id"]), shown(at, &master["start"]));
    let end = shown(at + end.duration_since(start), &master["end"]);
    let id = json!({"id": format!("{id}_{}", at.strftime("%Y%m%dT%H%M%SZ")), "recurringEventId": id});
    [id, json!({"start": time, "originalStartTime": time, "end": end})]
        .iter()
        .for_each(|it| overlay(&mut own, it));
    Some(own)
}

/// `EventDateTime`, `Event.reminders` and `EventReminder`. By the guide "Extended properties", one that is too long is cut
/// short without a word, which is worse than this refusal.
fn validate(event: &Json) -> Result<(), Answered> {
    let (start, end) =
        instant(&event["start"]).zip(instant(&event["end"])).ok_or_else(|| error(400, "invalid"))?;
    let (is_day, recurs) = (event["start"]["date"].is_string(), !list(&event["recurrence"]).is_empty());
    require(
        is_day == event["end"]["date"].is_string() && (start < end || start == end && !is_day),
        400,
        "timeRangeEmpty",
    )?;
    require(!recurs || is_day || event["start"]["timeZone"].is_string(), 400, "required")?;
    let reminders = list(&event["reminders"]["overrides"]);
    require(
        reminders.len() <= 5
            && reminders.iter().all(|it| it["minutes"].as_u64().is_some_and(|it| it <= 40_320)),
        400,
        "invalid",
    )?;
    require(list(&event["attendees"]).iter().all(|it| text(&it["email"]).contains('@')), 400, "invalid")?;
    let private = &event["extendedProperties"]["private"];
    let fits = private
        .as_object()
        .into_iter()
        .flatten()
        .all(|(name, it)| name.len() <= 44 && text(it).chars().count() <= 1024);
    require(fits && private.to_string().len() <= 32_000, 400, "invalid")
}

impl Google {
    /// A calendar that someone else has shared.
    pub fn share_calendar(&mut self, id: &str, name: &str) {
        let entry = json!({"id": id, "summary": name, "accessRole": "reader"});
        self.calendars.0.insert(id.into(), Calendar { entry, events: BTreeMap::new() });
    }

    /// An event as it arrives from someone else.
    pub fn receive(&mut self, calendar: &str, event: Json) {
        self.keep(calendar, event);
    }

    pub(super) fn calendar(&mut self, asked: &Asked, path: &[&str]) -> Answer {
        let (id, rest) = match (&*asked.method, path) {
            ("GET", ["users", "me", "calendarList"]) => {
                return self.page(
                    asked,
                    "items",
                    self.calendars.0.values().map(|it| &it.entry).collect(),
                    250,
                    true,
                );
            }
            ("POST", ["calendars"]) => {
                let id = format!("c{}@group.calendar.google.com", self.next());
                let entry = json!({"id": id, "summary": asked.body["summary"], "accessRole": "owner", "backgroundColor": "#7bd148"});
                self.calendars.0.insert(id.clone(), Calendar { entry, events: BTreeMap::new() });
                return ok(json!({"id": id}));
            }
            (_, ["users", "me", "calendarList", id, rest @ ..] | ["calendars", id, rest @ ..]) => {
                (if *id == "primary" { ADA } else { id }, rest)
            }
            _ => return Err(error(404, "notFound")),
        };
        let calendar = self.calendars.0.get_mut(id).ok_or_else(|| error(404, "notFound"))?;
        require(!asked.is_write() || calendar.entry["accessRole"] == "owner", 403, "requiredAccessLevel")?;
        match (&*asked.method, rest) {
            ("PATCH", []) => {
                overlay(&mut calendar.entry, &asked.body);
                ok(json!({"id": id}))
            }
            ("DELETE", []) => require(id != ADA, 400, "cannotDeletePrimaryCalendar").and_then(|()| {
                self.calendars.0.remove(id);
                ok(Json::Null)
            }),
            ("GET", ["events"]) => self.list(asked, id),
            ("POST", ["events"] | ["events", "import"]) => self.insert(asked, id, rest.len() == 2),
            (_, ["events", event, action @ ..]) => self.event(asked, id, event, action),
            _ => Err(error(404, "notFound")),
        }
    }

    /// `events.list`. Of a deleted event, only the few properties that `Event.status` promises are given.
    fn list(&self, asked: &Asked, calendar: &str) -> Answer {
        let since = self.since(asked, error(410, "fullSyncRequired"))?;
        require(since.is_none() || asked.get("iCalUID").is_none(), 400, "invalid")?;
        let is_listed = |(changed, event): &&(u64, Json)| {
            let is_shown = !is_cancelled(event)
                || event["recurringEventId"].is_string()
                || asked.get("showDeleted") == Some("true");
            since.map_or(is_shown, |it| *changed > it)
                && asked.get("iCalUID").is_none_or(|uid| event["iCalUID"] == uid)
        };
        let shown = |(_, event): &(u64, Json)| {
            let mut event = event.clone();
            if is_cancelled(&event)
                && (asked.get("showDeleted").is_none() || event["recurringEventId"].is_string())
            {
                let promised = ["id", "status", "recurringEventId", "originalStartTime"];
                event.as_object_mut().unwrap().retain(|name, _| promised.contains(&name.as_str()));
            }
            event
        };
        let all = Vec::from_iter(self.calendars.0[calendar].events.values().filter(is_listed).map(shown));
        self.page(asked, "items", all.iter().collect(), asked.number("maxResults").unwrap_or(250), true)
    }

    /// A deleted event's id stays taken (google-api-python-client, issue 846), and its UID is assumed to. Reports differ on
    /// whether an import writes over the event that has its UID (gcalcli, issues 599 and 784), which is the worse. That it
    /// needs the owner among the people is known from GAM's list of errors. Read harshly, it is no private copy unless it says so.
    fn insert(&mut self, asked: &Asked, calendar: &str, is_import: bool) -> Answer {
        let mut event = asked.body.clone();
        validate(&event)?;
        let same = self.calendars.0[calendar]
            .events
            .values()
            .find(|(_, it)| it["iCalUID"] == event["iCalUID"] && it["recurringEventId"].is_null());
        let same = same.map(|(_, it)| it["id"].clone());
        require(is_import || same.is_none(), 409, "duplicate")?;
        if is_import {
            let is_part = list(&event["attendees"])
                .iter()
                .chain([&event["organizer"]])
                .any(|it| it["email"] == calendar);
            require(
                event["iCalUID"].is_string() && is_part,
                400,
                "participantIsNeitherOrganizerNorAttendee",
            )?;
            if self.reading == Reading::Kind {
                event["privateCopy"] = true.into();
            }
        } else {
            event["organizer"] = json!({"email": calendar});
        }
        event["id"] = same.unwrap_or_else(|| format!("event{:06}", self.next()).into());
        self.notify(asked, calendar, &[&event]);
        ok(self.keep(calendar, event))
    }

    /// Even with `sendUpdates=none`, "some emails might still be sent" (`events.insert`, `events.delete`, `events.move`). Read
    /// harshly, all of theirs are.
    fn notify(&mut self, asked: &Asked, calendar: &str, forms: &[&Json]) {
        let is_told = asked.get("sendUpdates") == Some("all")
            || self.reading == Reading::Harsh && asked.method != "PUT";
        if is_told && forms[0]["privateCopy"] != true {
            let people = forms.iter().flat_map(|it| {
                if it["organizer"]["email"] == calendar {
                    list(&it["attendees"])
                } else {
                    std::slice::from_ref(&it["organizer"])
                }
            });
            let addresses = std::collections::BTreeSet::from_iter(people.map(|it| text(&it["email"])));
            self.mailed.extend(addresses.into_iter().filter(|it| *it != calendar).map(str::to_owned));
        }
    }

    /// Defaults are left out (libkgapi's test replies), and the user's own entries are marked (`EventAttendee.self`).
    fn keep(&mut self, calendar: &str, mut event: Json) -> Json {
        let (tick, id) = (self.next(), text(&event["id"]).to_owned());
        for name in ["start", "end"] {
            let at = instant(&event[name]).unwrap();
            event[name] = shown(at, &event[name]);
            // The offset is that of the calendar's own zone (`events.list`, `timeZone`). Read harshly, that is UTC.
            if self.reading == Reading::Harsh && event[name]["dateTime"].is_string() {
                event[name]["dateTime"] = at.to_string().into();
            }
        }
        let defaults = json!({"status": "confirmed", "iCalUID": format!("{id}@google.com"), "reminders": {"useDefault": true}, "sequence": 0, "eventType": "default"});
        defaults
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, it)| _ = event.as_object_mut().unwrap().entry(name).or_insert(it.clone()));
        overlay(&mut event, &json!({"etag": format!("\"{tick}\""), "updated": now()}));
        let is_default = |value: &Json| [json!(""), json!([]), json!("opaque"), Json::Null].contains(value);
        event
            .as_object_mut()
            .unwrap()
            .retain(|name, value| !is_default(value) && (name != "visibility" || *value != "default"));
        for (_, people) in event
            .as_object_mut()
            .unwrap()
            .iter_mut()
            .filter(|(name, _)| ["organizer", "attendees"].contains(&name.as_str()))
        {
            let people =
                if let Json::Array(all) = people { &mut all[..] } else { std::slice::from_mut(people) };
            people.iter_mut().filter(|it| it["email"] == calendar).for_each(|own| own["self"] = true.into());
        }
        self.calendars.0.get_mut(calendar).unwrap().events.insert(id, (tick, event.clone()));
        event
    }

    fn exceptions(&self, calendar: &str, id: &str) -> Vec<Json> {
        self.calendars.0[calendar]
            .events
            .values()
            .map(|(_, it)| it)
            .filter(|it| it["recurringEventId"] == id)
            .cloned()
            .collect()
    }

    fn find(&self, calendar: &str, id: &str) -> Option<Json> {
        let stored = |id| self.calendars.0[calendar].events.get(id).map(|(_, event)| event);
        stored(id).cloned().or_else(|| {
            let (master, at) = id.split_once('_')?;
            let at = jiff::civil::DateTime::strptime("%Y%m%dT%H%M%SZ", at).ok()?;
            occurrence(stored(master)?, TimeZone::UTC.to_timestamp(at).ok()?)
        })
    }

    fn event(&mut self, asked: &Asked, calendar: &str, id: &str, action: &[&str]) -> Answer {
        let old = self.find(calendar, id).ok_or_else(|| error(404, "notFound"))?;
        precondition(asked, &old)?;
        let mut new = old.clone();
        match (&*asked.method, action) {
            ("GET", []) => return ok(old),
            ("GET", ["instances"]) => {
                let given = asked.get("originalStart").unwrap();
                let at =
                    instant(&json!({if given.len() == 10 { "date" } else { "dateTime" }: given})).unwrap();
                return ok(
                    json!({"items": Vec::from_iter(self.find(calendar, &format!("{id}_{}", at.strftime("%Y%m%dT%H%M%SZ"))))}),
                );
            }
            // `events.move`. That private properties go along is assumed.
            ("POST", ["move"]) => {
                require(
                    old["organizer"]["self"] == true && !is_cancelled(&old),
                    403,
                    "forbiddenForNonOrganizer",
                )?;
                let to = asked.get("destination").unwrap();
                for mut event in self.exceptions(calendar, id).into_iter().chain([old.clone()]) {
                    event["organizer"] = json!({"email": to});
                    self.keep(to, event);
                }
                new["status"] = "cancelled".into();
            }
            ("DELETE", []) => {
                require(!is_cancelled(&old), 410, "deleted")?;
                new["status"] = "cancelled".into();
            }
            ("PATCH", []) => overlay(&mut new, &asked.body),
            // Whatever is left out is cleared (the guide "Extended properties" says so of those). The check on `sequence` is assumed.
            ("PUT", []) => {
                new = asked.body.clone();
                ["id", "iCalUID", "organizer", "recurringEventId", "originalStartTime", "privateCopy"]
                    .iter()
                    .for_each(|it| new[it] = old[it].clone());
                require(
                    new["sequence"].as_i64() >= old["sequence"].as_i64() || new["sequence"].is_null(),
                    400,
                    "invalid",
                )?;
            }
            _ => return Err(error(404, "notFound")),
        }
        validate(&new)?;
        self.notify(asked, calendar, &[&old, &new]);
        // An occurrence that is made private makes its series so, and one that is opened stays private (`Event.visibility`).
        if let Some(mut master) = self.find(calendar, text(&old["recurringEventId"])) {
            if new["visibility"] == "private" && master["visibility"] != "private" {
                master["visibility"] = "private".into();
                self.keep(calendar, master);
            } else {
                new["visibility"] = master["visibility"].clone();
            }
        }
        // The maintainer of OutlookGoogleCalendarSync, in its issue 1368.
        new["description"] = String::from_iter(text(&new["description"]).chars().take(8192)).into();
        let new = self.keep(calendar, new);
        // The exceptions go with their series. Nothing says what becomes of them when its times change.
        let is_retimed = ["start", "end", "recurrence"].iter().any(|it| old[it] != new[it]);
        for mut exception in self.exceptions(calendar, id) {
            let has_no_place = occurrence(&new, instant(&exception["originalStartTime"]).unwrap()).is_none();
            if is_cancelled(&new) || is_retimed && has_no_place && self.reading == Reading::Kind {
                exception["status"] = "cancelled".into();
                self.keep(calendar, exception);
            } else if is_retimed && self.reading == Reading::Harsh {
                self.calendars.0.get_mut(calendar).unwrap().events.remove(text(&exception["id"]));
            }
        }
        ok(if asked.method == "DELETE" { Json::Null } else { new })
    }
}
