//! Task lists and their tasks.

use std::collections::BTreeMap;

use super::super::Reading;
use super::super::message::{Answer, Asked, Json, json, now, ok, overlay, take, text};
use super::{Google, error, precondition, require};

const DEFAULT: &str = "list0";

#[derive(Default)]
pub struct Tasks {
    titles: BTreeMap<String, Json>,
    /// By id, each with its list.
    tasks: BTreeMap<String, (String, Json)>,
}

impl Tasks {
    pub fn new() -> Self {
        Self { titles: [(DEFAULT.into(), "My Tasks".into())].into(), tasks: BTreeMap::new() }
    }
}

impl Google {
    pub(super) fn tasks(&mut self, asked: &Asked, path: &[&str]) -> Answer {
        let shown = |(id, title): (&String, &Json)| json!({"id": id, "title": title});
        let (list, rest) = match (&*asked.method, path) {
            ("GET", ["users", "@me", "lists"]) => {
                let all = Vec::from_iter(self.tasks.titles.iter().map(shown));
                return self.page(asked, "items", all.iter().collect(), 1000, false);
            }
            ("POST", ["users", "@me", "lists"]) => {
                let id = format!("list{}", self.next());
                self.tasks.titles.insert(id.clone(), asked.body["title"].clone());
                return ok(json!({"id": id}));
            }
            (_, ["users", "@me", "lists", id, rest @ ..] | ["lists", id, rest @ ..]) => {
                (if *id == "@default" { DEFAULT } else { id }, rest)
            }
            _ => return Err(error(404, "notFound")),
        };
        let own = self.tasks.titles.get_key_value(list).map(shown).ok_or_else(|| error(404, "notFound"))?;
        match (&*asked.method, rest) {
            ("GET", []) => ok(own),
            ("PATCH", []) => {
                self.tasks.titles.insert(list.into(), asked.body["title"].clone());
                ok(own)
            }
            ("DELETE", []) => require(list != DEFAULT, 400, "invalid").and_then(|()| {
                self.tasks.titles.remove(list);
                ok(Json::Null)
            }),
            // One that was completed in Google's own apps is hidden (`tasks.list`, `showCompleted`).
            ("GET", ["tasks"]) => {
                let is_shown = |task: &&Json| {
                    task["deleted"] != true
                        && (task["hidden"] != true || asked.get("showHidden") == Some("true"))
                };
                let all = self
                    .tasks
                    .tasks
                    .values()
                    .filter(|(its, _)| its == list)
                    .map(|(_, task)| task)
                    .filter(is_shown);
                self.page(
                    asked,
                    "items",
                    all.collect(),
                    asked.number("maxResults").unwrap_or(20).min(100),
                    false,
                )
            }
            ("POST", ["tasks"]) => {
                let mut task = asked.body.clone();
                task["id"] = format!("task{:06}", self.next()).into();
                task["parent"] = asked.get("parent").into();
                self.keep_task(list, task)
            }
            (_, ["tasks", id, action @ ..]) => self.task(asked, list, id, action),
            _ => Err(error(404, "notFound")),
        }
    }

    /// The lengths and the day of `Task`.
    fn keep_task(&mut self, list: &str, mut task: Json) -> Answer {
        require(
            text(&task["title"]).chars().count() <= 1024 && text(&task["notes"]).chars().count() <= 8192,
            400,
            "invalid",
        )?;
        task["due"] = task["due"].as_str().map(|due| format!("{}T00:00:00.000Z", &due[..10])).into();
        match task["status"] == "completed" {
            true => task["completed"] = task["completed"].as_str().map_or_else(now, str::to_owned).into(),
            false => overlay(&mut task, &json!({"status": "needsAction", "completed": null, "hidden": null})),
        }
        overlay(&mut task, &json!({"etag": format!("\"{}\"", self.next()), "updated": now()}));
        task.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != "");
        self.tasks.tasks.insert(text(&task["id"]).into(), (list.into(), task.clone()));
        ok(task)
    }

    /// That a deleted one is still given, and that a foreign id is a 400, are assumed. Nothing says whether one in another
    /// list is given.
    fn task(&mut self, asked: &Asked, list: &str, id: &str, action: &[&str]) -> Answer {
        let found = self.tasks.tasks.get(id).filter(|(its, _)| its == list || self.reading == Reading::Harsh);
        let (its_list, old) = found.cloned().ok_or_else(|| {
            if id.starts_with("task") { error(404, "notFound") } else { error(400, "invalid") }
        })?;
        precondition(asked, &old)?;
        let (mut new, mut list) = (old.clone(), its_list.as_str());
        match (&*asked.method, action) {
            ("GET", []) => return ok(old),
            ("DELETE", []) => {
                // Its sub-tasks go with it (gdata-provider, issue 409).
                let children = self.tasks.tasks.values_mut().filter(|(_, it)| it["parent"] == id);
                children.for_each(|(_, it)| it["deleted"] = true.into());
                new["deleted"] = true.into();
                return self.keep_task(list, new).and(ok(Json::Null));
            }
            ("PATCH", []) => overlay(&mut new, &asked.body),
            // Only a move changes the parent (`Task.parent`).
            ("PUT", []) => {
                new = asked.body.clone();
                require(take(&mut new, "id") == id, 400, "invalid")?;
                ["id", "parent", "hidden"].iter().for_each(|name| new[name] = old[name].clone());
            }
            ("POST", ["move"]) => {
                list = asked.get("destinationTasklist").unwrap_or(list);
                let is_there = |parent| {
                    self.tasks.tasks.get(parent).is_some_and(|(its, it)| its == list && it["hidden"] != true)
                };
                require(asked.get("parent").is_none_or(is_there), 400, "invalid")?;
                new["parent"] = asked.get("parent").into();
            }
            _ => return Err(error(404, "notFound")),
        }
        self.keep_task(list, new)
    }
}
