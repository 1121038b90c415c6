//! Events, and the occurrences of a series.

use jiff::civil::Date;

use super::super::message::{Answer, Answered, Asked, Json, json, list, ok, overlay, take, text};
use super::super::{ADA, Reading};
use super::recurrence::{self, in_utc, instant, zone};
use super::{Graph, Item, Kind, default_folder, error, refuse_nulls, require, shown};

/// A change to only these is assumed to mail no one, since attendees are never shown them.
const PERSONAL: [&str; 3] = ["isReminderOn", "reminderMinutesBeforeStart", "categories"];

fn series_zone(master: &Json) -> jiff::tz::TimeZone {
    zone(text(&master["recurrence"]["range"]["recurrenceTimeZone"])).unwrap_or(jiff::tz::TimeZone::UTC)
}

fn day_of(master: &Json, event: &Json) -> Date {
    instant(&event["start"]).unwrap().to_zoned_datetime(series_zone(master)).date()
}

/// The occurrences up to a day that are not cancelled, each with the day on which it was first to be.
fn occurrences(item: &Item, until: Date) -> Vec<(Date, Json)> {
    let (master, id) = (&item.json, text(&item.json["id"]));
    let (start, end) = (instant(&master["start"]).unwrap(), instant(&master["end"]).unwrap());
    let one = |day: Date| {
        let at = series_zone(master)
            .to_timestamp(day.to_datetime(start.to_zoned_datetime(series_zone(master)).time()))
            .unwrap();
        let mut own = master.clone();
        take(&mut own, super::PROPERTIES);
        let changes = json!({
            "id": format!("{id}@{day}"), "type": "occurrence", "seriesMasterId": id, "recurrence": null,
            "originalStart": at.to_string(), "start": in_utc(at), "end": in_utc(at + end.duration_since(start)),
        });
        overlay(&mut own, &changes);
        // What an exception has not changed follows the master (MS-OXOCAL, 2.2.1.44.2).
        if let Some(changes) = item.exceptions.get(&day) {
            overlay(&mut own, changes.as_ref()?);
        }
        Some((day, own))
    };
    recurrence::days(&master["recurrence"], until).into_iter().filter_map(one).collect()
}

impl Graph {
    /// An invitation from someone else.
    pub fn receive(&mut self, event: &Json) {
        let asked = Asked { body: event.clone(), ..Asked::default() };
        let item = self.blank_event(&default_folder(Kind::Event));
        let changes = self.changes(&asked, &item.json).unwrap();
        self.store(item, &changes);
    }

    /// When the occurrences of the only series start, up to 2045, by this stand-in's own reckoning.
    pub fn starts(&self) -> Vec<String> {
        let [item] =
            Vec::from_iter(self.items.values().filter(|it| it.kind == Kind::Event && !it.has_left))[..]
        else {
            panic!()
        };
        let mut all = Vec::from_iter(
            occurrences(item, jiff::civil::date(2045, 1, 1))
                .iter()
                .map(|(_, it)| instant(&it["start"]).unwrap()),
        );
        all.sort();
        all.iter().map(ToString::to_string).collect()
    }

    /// The defaults of the reply in `user-post-events`.
    fn blank_event(&mut self, folder: &str) -> Item {
        let blank = json!({
            "iCalUId": format!("040000008200E00074C5B7101A82E008{:016X}", self.next()), "type": "singleInstance",
            "organizer": {"emailAddress": {"address": ADA, "name": "Ada"}}, "isOrganizer": true, "attendees": [],
            "responseStatus": {"response": "organizer"}, "isReminderOn": true, "reminderMinutesBeforeStart": 15,
            "showAs": "busy", "sensitivity": "normal", "importance": "normal", "isAllDay": false, "isCancelled": false,
            "isOnlineMeeting": false, "recurrence": null, "categories": [], "subject": null,
            "body": {"contentType": "text", "content": ""}, "location": {"displayName": ""},
        });
        self.blank(Kind::Event, folder, blank)
    }

    /// What a request makes of an event's properties. Read harshly, zones come back by their Windows names.
    fn changes(&self, asked: &Asked, old: &Json) -> Result<Json, Answered> {
        let mut changes = asked.body.clone();
        let name = |zone: &Json| match (self.reading, text(zone)) {
            (Reading::Harsh, "Europe/Berlin") => "W. Europe Standard Time".into(),
            (Reading::Harsh, "America/New_York") => "Eastern Standard Time".into(),
            (Reading::Harsh, "UTC") => "tzone://Microsoft/Utc".into(),
            _ => zone.clone(),
        };
        let is_all_day = changes.get("isAllDay").unwrap_or(&old["isAllDay"]) == true;
        for (field, derived) in [("start", "originalStartTimeZone"), ("end", "originalEndTimeZone")] {
            let Some(time) = changes.get(field).cloned() else { continue };
            // Assumed, as Outlook has it.
            require(
                !is_all_day || text(&time["dateTime"]).contains("T00:00:00"),
                400,
                "ErrorInvalidRequest",
            )?;
            changes[derived] = name(&time["timeZone"]);
            changes[field] =
                in_utc(instant(&time).ok_or_else(|| error(400, "TimeZoneNotSupportedException"))?);
        }
        let [start, end] = ["start", "end"].map(|field| instant(changes.get(field).unwrap_or(&old[field])));
        require(start.is_some() && start <= end, 400, "ErrorPropertyValidationFailure")?;
        if let Some(recurrence) = changes.get("recurrence").cloned() {
            changes["type"] = if recurrence.is_null() { "singleInstance" } else { "seriesMaster" }.into();
        }
        // Every part is given back, used or not (the reply in `user-post-events`).
        if changes["recurrence"].is_object() {
            let mut pattern =
                json!({"month": 0, "dayOfMonth": 0, "firstDayOfWeek": "sunday", "index": "first"});
            let mut range =
                json!({"endDate": "0001-01-01", "numberOfOccurrences": 0, "recurrenceTimeZone": "UTC"});
            overlay(&mut pattern, &changes["recurrence"]["pattern"]);
            overlay(&mut range, &changes["recurrence"]["range"]);
            if range["recurrenceTimeZone"] != "UTC" {
                range["recurrenceTimeZone"] = name(&range["recurrenceTimeZone"]);
            }
            changes["recurrence"] = json!({"pattern": pattern, "range": range});
        }
        if let Some(content) = changes["body"]["content"].as_str().filter(|it| !it.is_empty()) {
            changes["body"]["content"] = format!("{}\r\n", content.replace('\n', "\r\n")).into();
        }
        for attendee in changes.get_mut("attendees").and_then(Json::as_array_mut).into_iter().flatten() {
            attendee.as_object_mut().unwrap().entry("status").or_insert(json!({"response": "none"}));
        }
        Ok(changes)
    }

    /// Attendees are mailed whatever the client wants (`user-post-events`, `event-update`, `event-delete`).
    fn notify(&mut self, asked: &Asked, old: &Json) {
        let is_news = asked
            .body
            .as_object()
            .is_none_or(|changes| changes.keys().any(|it| !PERSONAL.contains(&it.as_str())));
        let people = list(&old["attendees"])
            .iter()
            .chain(list(&asked.body["attendees"]))
            .filter(|_| is_news && old["isOrganizer"] == true);
        self.mailed.extend(std::collections::BTreeSet::from_iter(
            people.map(|it| text(&it["emailAddress"]["address"]).to_owned()),
        ));
    }

    pub(super) fn event(&mut self, asked: &Asked, folder: &str, path: &[&str]) -> Answer {
        let (mut item, rest) = match path {
            [] => (refuse_nulls(&asked.body).map(|()| self.blank_event(folder))?, path),
            [id] if let Some((master, day)) = id.split_once('@') => {
                return self.occurrence(asked, master, day.parse().unwrap());
            }
            [id, rest @ ..] => (self.item(asked, id)?, rest),
        };
        let far = |after: Date| after.saturating_add(jiff::Span::new().days(400));
        match (&*asked.method, rest) {
            // These come only in a read of a master by its id (io-msgraph's changelog, 0.4.5). That others refuse is assumed.
            ("GET", []) => {
                let (id, mut master) = (text(&item.json["id"]), item.json.clone());
                let cancelled = item
                    .exceptions
                    .iter()
                    .filter(|(_, it)| it.is_none())
                    .map(|(day, _)| format!("OID.{id}.{day}"));
                master["cancelledOccurrences"] = cancelled.collect();
                let mut master = shown(asked, &master);
                if asked.get("$expand").is_some_and(|it| it.contains("exceptionOccurrences")) {
                    require(item.json["type"] == "seriesMaster", 400, "ErrorInvalidRequest")?;
                    let all = item
                        .exceptions
                        .keys()
                        .last()
                        .map(|last| occurrences(&item, *last))
                        .unwrap_or_default();
                    master["exceptionOccurrences"] = all
                        .iter()
                        .filter(|(_, it)| it["type"] == "exception")
                        .map(|(_, it)| shown(asked, it))
                        .collect();
                }
                ok(master)
            }
            // `event-list-instances`.
            ("GET", ["instances"]) => {
                let [from, to] = ["startDateTime", "endDateTime"]
                    .map(|it| asked.get(it).unwrap().parse::<jiff::Timestamp>().unwrap());
                let all = occurrences(&item, far(to.to_zoned_datetime(jiff::tz::TimeZone::UTC).date()))
                    .into_iter()
                    .map(|(_, it)| it);
                self.page(
                    asked,
                    all.filter(|it| instant(&it["start"]) < Some(to) && instant(&it["end"]) >= Some(from))
                        .collect(),
                )
            }
            // `event-accept` and its like.
            ("POST", [action]) => {
                require(item.json["isOrganizer"] == false, 400, "ErrorInvalidRequest")?;
                self.mailed.push(text(&item.json["organizer"]["emailAddress"]["address"]).into());
                // One that is declined leaves the calendar (microsoft-graph-docs-contrib, issue 7924).
                if *action == "decline" {
                    return self.remove(item).and(Ok(Answered::new(202, Json::Null)));
                }
                let response = format!("{}ed", action.trim_end_matches('e'));
                self.store(item, &json!({"responseStatus": {"response": response}}));
                Ok(Answered::new(202, Json::Null))
            }
            ("DELETE", []) => {
                self.notify(asked, &item.json);
                // Nothing says that an attendee's delete sends no refusal.
                if item.json["isOrganizer"] == false {
                    self.mailed.push(text(&item.json["organizer"]["emailAddress"]["address"]).into());
                }
                self.remove(item)
            }
            (_, []) => {
                let changes = self.changes(asked, &item.json)?;
                self.notify(asked, &item.json);
                // A new pattern takes the exceptions away (MS-OXOCAL, 3.1.4.7.3.5). New times are assumed to.
                if ["start", "end", "recurrence"].iter().any(|it| changes.get(it).is_some()) {
                    item.exceptions.clear();
                }
                let event = self.store(item, &changes);
                ok(shown(asked, &event))
            }
            _ => Err(error(405, "ErrorInvalidRequest")),
        }
    }

    /// None may reach the day of one beside it (`event-update`). That the master gets a new tag is assumed.
    fn occurrence(&mut self, asked: &Asked, master: &str, day: Date) -> Answer {
        let mut item = self.item(asked, master)?;
        let all = occurrences(&item, day.saturating_add(jiff::Span::new().days(800)));
        let at =
            all.iter().position(|(its, _)| *its == day).ok_or_else(|| error(404, "ErrorItemNotFound"))?;
        let mut own = all[at].1.clone();
        let changes = (asked.method == "PATCH").then(|| self.changes(asked, &own)).transpose()?;
        if let Some(changes) = &changes {
            overlay(&mut own, changes);
            let beside = |at: Option<usize>| all.get(at?).map(|(_, it)| day_of(&item.json, it));
            let moved = day_of(&item.json, &own);
            let is_between = beside(at.checked_sub(1)).is_none_or(|it| it < moved)
                && beside(Some(at + 1)).is_none_or(|it| it > moved);
            require(is_between, 400, "ErrorOccurrenceCrossingBoundary")?;
        }
        self.notify(asked, &own);
        let earlier = item.exceptions.remove(&day).flatten().unwrap_or(json!({"type": "exception"}));
        item.exceptions.insert(
            day,
            changes.as_ref().map(|changes| {
                Json::from_iter(
                    [&earlier, changes].into_iter().flat_map(|it| it.as_object().unwrap().clone()),
                )
            }),
        );
        self.store(item, &json!({}));
        ok(changes.map(|_| shown(asked, &own)).unwrap_or_default())
    }
}
