//! To Do's tasks.

use super::super::message::{Answer, Asked, Json, json, ok, text};
use super::recurrence::{in_utc, instant};
use super::{Graph, Kind, error, refuse_nulls, require, shown};

impl Graph {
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
        // A day is kept as its midnight in the zone that it was given in (the reply in `todotask-update`).
        let mut changes = asked.body.clone();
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
        // Users report that a new due date on a recurring task makes a second task.
        if recurs && !item.json["recurrence"].is_null() && changes.get("dueDateTime").is_some() {
            let second = self.blank(Kind::Task, list, item.json.clone());
            self.store(second, &json!({}));
        }
        let task: Json = self.store(item, &changes);
        ok(shown(asked, &task))
    }
}
