//! To Do's tasks.

use jiff::tz::TimeZone;

use super::super::message::{Answer, Asked, Json, json, ok, text};
use super::recurrence::{days, in_utc, instant};
use super::{Graph, Kind, error, refuse_nulls, require, shown};

const DAY: jiff::SignedDuration = jiff::SignedDuration::from_hours(24);

impl Graph {
    /// Many report that a change with a recurrence in it is refused (microsoft-graph-docs, issue 10503). It worked for
    /// ms-todo S20.
    pub(super) fn task(&mut self, asked: &Asked, list: &str, path: &[&str]) -> Answer {
        let item = match (&*asked.method, path) {
            ("POST", []) => {
                refuse_nulls(&asked.body)?;
                require(!text(&asked.body["title"]).is_empty(), 400, "invalidRequest")?;
                let body = json!({"contentType": "text", "content": ""});
                let blank = json!({"status": "notStarted", "importance": "normal", "isReminderOn": false, "categories": [], "body": body});
                self.blank(Kind::Task, list, blank)
            }
            ("GET", [id]) => return ok(shown(asked, &self.item(asked, id)?.json)),
            ("DELETE", [id]) => return self.remove(self.item(asked, id)?),
            ("PATCH", [id]) => self.item(asked, id)?,
            _ => return Err(error(405, "invalidRequest")),
        };

        let mut changes = asked.body.clone();
        let has_recurrence = asked.body["recurrence"].is_object();
        require(
            !(self.refuses_new_recurrence && has_recurrence && asked.method == "PATCH"),
            400,
            "invalidRequest",
        )?;
        // ms-todo S12.
        if has_recurrence && asked.body["recurrence"]["range"]["recurrenceTimeZone"].is_null() {
            changes["dueDateTime"] = in_utc(
                instant(changes.get("dueDateTime").unwrap_or(&item.json["dueDateTime"])).unwrap() + DAY,
            );
        }
        // A day is kept as its midnight in the zone that it was given in (the reply in `todotask-update`).
        for name in ["dueDateTime", "completedDateTime", "reminderDateTime"] {
            let Some(mut time) = changes.get(name).filter(|it| !it.is_null()).cloned() else { continue };
            if name != "reminderDateTime" {
                time["dateTime"] = format!("{}T00:00:00", &text(&time["dateTime"])[..10]).into();
            }
            changes[name] = in_utc(instant(&time).unwrap());
        }
        let is_due = !changes.get("dueDateTime").unwrap_or(&item.json["dueDateTime"]).is_null();
        let recurs = !changes.get("recurrence").unwrap_or(&item.json["recurrence"]).is_null();
        require(is_due || !recurs, 400, "invalidRequest")?;
        // A new due date on a recurring task makes a second task (ms-todo S20).
        if recurs && !item.json["recurrence"].is_null() && changes.get("dueDateTime").is_some() {
            let second = self.blank(Kind::Task, list, item.json.clone());
            self.store(second, &json!({}));
        }
        // Completing one leaves a completed copy, and moves it on to a midnight in UTC (ms-todo S12).
        if recurs && changes["status"] == "completed" {
            let done = self.blank(Kind::Task, list, item.json.clone());
            self.store(done, &changes);
            let due = (instant(&item.json["dueDateTime"]).unwrap() + DAY / 2)
                .to_zoned_datetime(TimeZone::UTC)
                .date();
            let days = days(&item.json["recurrence"], due + jiff::Span::new().years(2));
            let next = days.into_iter().find(|day| *day > due).unwrap();
            changes =
                json!({"dueDateTime": {"dateTime": format!("{next}T00:00:00.0000000"), "timeZone": "UTC"}});
        }
        // ms-todo, `docs/issues/005`.
        if changes["status"] == "completed" {
            changes["isReminderOn"] = false.into();
        }
        let task: Json = self.store(item, &changes);
        ok(shown(asked, &task))
    }
}
