//! Tasks and their lists, through the Tasks API.

use std::cell::RefCell;

use super::api;
use crate::adapters::cloud::api::{Answer, Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Destination, Items, Job};
use crate::adapters::cloud::json::{Json, Paths as _, json, without_nulls};
use crate::adapters::cloud::members::Members;
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::shelves::{Shelf, Shelves};
use crate::adapters::cloud::table::Column::{Coded, Text, Word};
use crate::adapters::cloud::table::Table;
use crate::adapters::cloud::{Kind, Unfit, zones};
use crate::adapters::http::Method;
use crate::{
    AdapterError, Capabilities, Limit, Listed, Look, Outcome, Page, PageToken, Receipt, Record, Row, RowId,
    Timestamp, Value, Version, Write,
};

static TASK: Table = Table(&[
    Text("title", "/title"),
    Text("note", "/notes"),
    Word("status", "/status", &[("", "needsAction"), ("completed", "completed")]),
    Coded(&["completed"], read_completed, write_completed),
    Coded(&["due"], read_due, write_due),
]);

/// A task has no place for a UID, so its id stands in. The hub then names a parent by that.
static KIN: Table = Table(&[Text("uid", "/id"), Text("parent", "/parent")]);
/// It is sent these only so that it can refuse them.
const RECURRING: [&str; 2] = ["recurrence", "added_dates"];
const LISTS: &str = "/tasks/v1/users/@me/lists";
const DEFAULT: &str = "@default";

pub(super) static SERVICE: Service = Service {
    fields: || TASK.fields().chain(KIN.fields()).chain(RECURRING).collect(),
    capabilities: || {
        Capabilities::new()
            .batch_size(50)
            .written_apart("parent", &[])
            .foreign_keys()
            .limit("title", Limit::new().chars(1024))
            .limit("note", Limit::new().chars(8192))
            .limit("due", Limit::new().date_only())
    },
    convert,
    has_feed: false,
    items: |settings, call, list| {
        Ok(Box::new(Tasks {
            api: api::open(settings, call, Kind::Tasks)?,
            members: Members::new(call, &list),
            staying: RefCell::default(),
            list,
        }))
    },
    shelves: |settings, call| Ok(Box::new(Lists(api::open(settings, call, Kind::Tasks)?))),
};

fn read_completed(item: &Json, task: &mut Record) -> Result<(), Unfit> {
    let time = item.text("/completed").and_then(|time| time.parse::<Timestamp>().ok());
    task.extend(time.map(|time| ("completed", zones::to_the_second(time))));
    Ok(())
}

fn write_completed(task: &Record, item: &mut Json) -> Result<(), Unfit> {
    let time =
        task.get("completed").and_then(Value::approximate_instant).filter(|_| item["status"] == "completed");
    item.put("/completed", time.map(|time| time.to_string()));
    Ok(())
}

fn read_due(item: &Json, task: &mut Record) -> Result<(), Unfit> {
    task.extend(
        item.text("/due").and_then(|due| due.get(..10)?.parse().ok()).map(|day| ("due", Value::Date(day))),
    );
    Ok(())
}

fn write_due(task: &Record, item: &mut Json) -> Result<(), Unfit> {
    item.put("/due", task.get("due").and_then(zones::day).map(|day| format!("{day}T00:00:00.000Z")));
    Ok(())
}

fn write(fields: &Record, item: &Json) -> Result<Json, Unfit> {
    if RECURRING.iter().any(|field| fields.get(field).is_some()) {
        return Err("it recurs, and Google has no way to be told that".into());
    }
    let mut task = TASK.write(fields, item)?;
    if task["status"] != "completed" {
        task.remove("completed");
    }
    Ok(without_nulls(task))
}

fn convert(_: &Settings, fields: &Record) -> Result<Record, Unfit> {
    let mut held = TASK.read(&write(fields, &Json::Null)?)?;
    held.extend(fields.get("parent").map(|parent| ("parent", parent)));
    Ok(held)
}

fn tasks(list: &str) -> String {
    format!("/tasks/v1/lists/{}/tasks", escape(list))
}

/// Without `showHidden`, a task that was completed in one of Google's apps would look deleted.
fn listing(list: &str) -> Ask {
    Ask::get(tasks(list))
        .query("maxResults", "100")
        .query("showCompleted", "true")
        .query("showHidden", "true")
}

struct Tasks<'a> {
    api: Api<'a>,
    list: String,
    members: Members,
    /// The tasks that are to stay, if this call deletes any.
    staying: RefCell<Vec<Json>>,
}

impl Tasks<'_> {
    fn path(&self, id: &str) -> String {
        format!("{}/{}", tasks(&self.list), escape(id))
    }

    fn moving(&self, id: &RowId) -> Ask {
        Ask::new(Method::Post, format!("{}/move", self.path(id.as_str())))
    }

    fn all(&self) -> Result<Vec<Json>, AdapterError> {
        api::all(&self.api, &listing(&self.list), "/items")
    }

    /// Google would delete a task's sub-tasks with it, so those that stay are first made tasks of their own.
    fn lift_children(&self, parent: &RowId) -> Result<(), Outcome> {
        let children = self.staying.borrow();
        let children = children.iter().filter(|task| task["parent"] == parent.as_str()).filter_map(id);
        items::write_all(&self.api, children.map(|id| Ok(Some(self.moving(&id)))).collect())
            .1
            .map_or(Ok(()), Err)
    }

    /// Puts a task under its parent, if that is in this list and Google lets it have sub-tasks.
    fn place(&self, id: &RowId, task: Json, parent: Option<&str>) -> Result<Json, Outcome> {
        let found = self
            .fetch(&Vec::from_iter(parent.map(RowId::from)))
            .map_err(|error| self.api.declined(&error))?;
        let parent = parent.filter(|_| found.iter().any(Option::is_some));
        match parent == task.text("/parent") {
            true => Ok(task),
            false => {
                self.api.write(&self.moving(id).query("parent", parent)).or_else(|outcome| match outcome {
                    Outcome::Rejected(_) => Ok(task),
                    outcome => Err(outcome),
                })
            }
        }
    }
}

fn id(task: &Json) -> Option<RowId> {
    task.text("/id").map(RowId::from)
}

impl Items for Tasks<'_> {
    fn api(&self) -> &Api<'_> {
        &self.api
    }

    fn list(&self, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let page = self.api.fetch(&listing(&self.list).query("pageToken", page.map(PageToken::as_str)))?;
        self.members.note(page.list("/items").iter().filter_map(id));
        let listed =
            |task: &Json| id(task).map(|id| self.row(&id, task).map_or(Listed::Id(id, None), Listed::Row));
        Ok(Page::new(page.list("/items").iter().filter_map(listed)).next(page.text("/nextPageToken")))
    }

    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let results =
            self.api.send_all(&Vec::from_iter(ids.iter().map(|id| Ask::get(self.path(id.as_str())))));
        // A parent's UID from another system is no id of Google's, which it says with 400.
        let is_foreign = |sent: &Sent| sent.as_ref().is_ok_and(|it| it.status == 400 && it.says("invalid"));
        let foreign =
            Vec::from_iter(ids.iter().zip(&results).filter(|(_, sent)| is_foreign(sent)).map(|(id, _)| id));
        let as_absent = |sent: Sent| match is_foreign(&sent) {
            true => sent.map(|answer| Answer { status: 404, ..answer }),
            false => sent,
        };
        let found = items::found(&self.api, results.into_iter().map(as_absent))?;
        let found = found.into_iter().map(|task| task.filter(|it| it["deleted"] != true)).collect();
        let found = self.members.confirm(
            ids,
            found,
            |_| false,
            || Ok(self.all()?.iter().filter_map(id).collect()),
        )?;
        match foreign.into_iter().find(|id| self.members.has_seen(id)) {
            Some(id) => Err(self.api.garbled(format_args!("it lists {id}, and then calls that no id"))),
            None => Ok(found),
        }
    }

    fn version(&self, task: &Json) -> Option<Version> {
        task.text("/etag").map(Version::from)
    }

    fn row(&self, id: &RowId, task: &Json) -> Result<Row, AdapterError> {
        let fields = TASK.read(task)?.iter().chain(KIN.read(task)?.iter()).collect();
        Ok(items::row(self, id, task, fields, "/updated"))
    }

    fn prepare(&self, writes: &[Write]) -> Result<(), AdapterError> {
        let going = Vec::from_iter(writes.iter().filter(|it| matches!(it, Write::Delete(_))));
        if !going.is_empty() {
            // One that has changed since it was read is not deleted after all.
            let deletes = |write: &Write, task: &Json| {
                write.id() == id(task).as_ref()
                    && write.expected().is_none_or(|it| Some(it) == self.version(task).as_ref())
            };
            let stays = |task: &Json| !going.iter().any(|write| deletes(write, task));
            self.staying.replace(self.all()?.into_iter().filter(stays).collect());
        }
        Ok(())
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        let (old, path) =
            (job.item(), job.id().map_or_else(|| tasks(&self.list), |id| self.path(id.as_str())));
        let new = || write(&job.wanted(|task| TASK.read(task))?, old);
        let ask = match job {
            Job::Create(_) => Some(Ask::new(Method::Post, path).body(new()?)),
            Job::Update(..) => {
                Some(new()?).filter(|new| new != old).map(|new| Ask::new(Method::Put, path).body(new))
            }
            Job::Delete(id, _) => self.lift_children(id).map(|()| Some(Ask::new(Method::Delete, path)))?,
        };
        Ok(ask.map(|ask| ask.header("if-match", old.text("/etag"))))
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let written = first.map(|sent| self.api.written(sent)).transpose()?;
        let mut task = written.clone().unwrap_or_else(|| job.item().clone());
        let id = job.id_in(&task, "/id")?;
        if task["id"].is_null() {
            return Ok(Receipt::new(id));
        }
        self.members.note([id.clone()]);
        items::carry_on(&self.api, &id, written.is_some(), || {
            if job.touches("parent") {
                task = self.place(&id, task, job.wanted(|_| Ok(Record::new()))?.text("parent"))?;
            }
            Ok(self.row(&id, &task).map_or(Receipt::new(&id), Receipt::from))
        })
    }

    /// Nothing says whether sub-tasks go with their parent. So they go first, and are put under it again.
    fn move_to(&self, ids: &[RowId], to: &Destination<'_>) -> Result<Vec<Option<RowId>>, AdapterError> {
        let (to, tasks) = (to()?, self.fetch(ids)?);
        let parent = |at: usize| {
            ids.iter().position(|id| tasks[at].as_ref().is_some_and(|it| it["parent"] == id.as_str()))
        };
        let (children, others): (Vec<_>, Vec<_>) = (0..ids.len()).partition(|at| parent(*at).is_some());
        ids.iter().for_each(|id| self.members.forget(id));
        let mut moved = vec![None; ids.len()];
        for turn in [&children, &others] {
            let asks = turn.iter().map(|at| self.moving(&ids[*at]).query("destinationTasklist", &*to));
            for (at, sent) in turn.iter().zip(self.api.send_all(&Vec::from_iter(asks))) {
                moved[*at] = items::moved(&self.api, &ids[*at], Some(sent))?;
            }
        }
        let put_back = |at: &usize| {
            let path = format!("{}/{}/move", self::tasks(&to), escape(moved[*at].as_ref()?.as_str()));
            Some(Ask::new(Method::Post, path).query("parent", moved[parent(*at)?].as_ref()?.as_str()))
        };
        // One that fails has still moved, and shows as a task of its own.
        drop(self.api.send_all(&Vec::from_iter(children.iter().filter_map(put_back))));
        Ok(moved)
    }
}

struct Lists<'a>(Api<'a>);

fn list_path(id: &str) -> String {
    format!("{LISTS}/{}", escape(id))
}

impl Shelves for Lists<'_> {
    /// Nothing in the listing says which is the default, so that is asked in the same batch.
    fn list(&self) -> Result<Vec<Shelf>, AdapterError> {
        let all = Ask::get(LISTS).query("maxResults", "1000");
        let answers = self
            .0
            .send_all(&[all.clone(), Ask::get(list_path(DEFAULT))])
            .into_iter()
            .map(|sent| self.0.body(sent?));
        let answers = Json::from(answers.collect::<Result<Vec<_>, _>>()?);
        let lists = match answers[0]["nextPageToken"].is_null() {
            true => answers.list("/0/items").to_vec(),
            false => api::all(&self.0, &all, "/items")?,
        };
        let shelf = |list: &Json| {
            let (id, name) = (list.text("/id")?.into(), list.text("/title").unwrap_or_default().into());
            Some(Shelf { id, name, is_usual: list["id"] == answers[1]["id"], ..Shelf::default() })
        };
        Ok(lists.iter().filter_map(shelf).collect())
    }

    fn usual(&self) -> Result<String, AdapterError> {
        Ok(DEFAULT.into())
    }

    fn make(&self, name: &str) -> Result<String, AdapterError> {
        self.0.made(self.0.send(&Ask::new(Method::Post, LISTS).body(json!({"title": name})))?, "/id")
    }

    fn change(&self, id: &str, look: &Look) -> Result<(), AdapterError> {
        look.name.iter().try_for_each(|name| {
            self.0.change(&Ask::new(Method::Patch, list_path(id)).body(json!({"title": name})))
        })
    }

    /// Tasks that were assigned from a document are not synced, and would be deleted there too.
    fn is_empty(&self, id: &str) -> Result<bool, AdapterError> {
        Ok(api::all(&self.0, &listing(id).query("showAssigned", "true"), "/items")?.is_empty())
    }

    fn remove(&self, id: &str) -> Result<(), AdapterError> {
        self.0.change(&Ask::new(Method::Delete, list_path(id)))
    }
}
