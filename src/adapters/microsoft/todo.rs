//! Tasks, through Microsoft To Do.

use super::api::{self, Graph};
use super::folders::{self, Folders};
use super::properties;
use super::task::{self, IRREGULAR, TASK};
use crate::adapters::cloud::api::{Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Items, Job};
use crate::adapters::cloud::json::{Json, KEPT, Paths as _, json, without_nulls};
use crate::adapters::cloud::{Kind, Unfit};
use crate::adapters::http::Method;
use crate::{
    AdapterError, Capabilities, DeltaPage, Limit, Outcome, Page, PageToken, Receipt, Row, RowId, SyncState,
    Version,
};

/// A task has no extended properties, so our own data is in an open extension.
const EXTENSION: &str = "hubsync.kept";

pub(super) static SERVICE: Service = Service {
    fields: || TASK.fields().chain(IRREGULAR).collect(),
    capabilities: || {
        Capabilities::new()
            .written_apart("recurrence", &["due", "status"])
            .limit("title", Limit::new().chars(255).stand_in("(no title)"))
            .limit("due", Limit::new().date_only())
    },
    convert: |settings, fields| TASK.read(&task::write(fields, &task::with_zone(settings, json!({})))?),
    has_feed: true,
    items: |settings, call, id| {
        Ok(Box::new(Todo { graph: Graph::new(settings, call)?, path: folders::items_path(Kind::Tasks, &id) }))
    },
    shelves: |settings, call| Ok(Box::new(Folders(Graph::new(settings, call)?, Kind::Tasks))),
};

struct Todo<'a> {
    graph: Graph<'a>,
    path: String,
}

impl Todo<'_> {
    fn task(&self, id: &RowId) -> String {
        format!("{}/{}", self.path, escape(id.as_str()))
    }

    fn set_recurrence(&self, id: &RowId, task: &Json) -> Ask {
        self.graph.ask(Method::Patch, &self.task(id)).body(json!({"recurrence": task["recurrence"]}))
    }

    fn unpack(&self, mut task: Json) -> Json {
        let extensions = task.remove("extensions");
        let ours = extensions.list("").iter().find(|it| it["extensionName"] == EXTENSION);
        task.put("/kept", properties::kept(&task, ours.and_then(|it| it.text("/value"))));
        task::with_zone(self.graph.settings, task)
    }

    fn written(&self, job: &Job<'_>) -> Result<Json, Unfit> {
        let mut new = task::write(
            &job.wanted(|task| TASK.read(task))?,
            &task::with_zone(self.graph.settings, job.item().clone()),
        )?;
        if let Job::Create(create) = job {
            new.put("/kept/key", create.key.to_string());
        }
        Ok(new)
    }
}

/// To Do answers a new due date of a recurring task by making a second task. So the recurrence is taken off while the date
/// changes, and then put back.
fn must_pause(old: &Json, new: &Json) -> bool {
    !old["recurrence"].is_null() && !new["recurrence"].is_null() && old["dueDateTime"] != new["dueDateTime"]
}

impl Items for Todo<'_> {
    fn api(&self) -> &Api<'_> {
        &self.graph.api
    }

    fn list(&self, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.graph.list(&self.graph.delta(&self.path), page, api::version)
    }

    /// The list is asked for too, since all the tasks of one that is gone would look deleted.
    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let expand = format!("extensions($filter=id eq '{EXTENSION}')");
        let tasks = items::get_all(
            self.api(),
            &Vec::from_iter(ids.iter().map(|id| self.graph.get(&self.task(id)).query("$expand", &*expand))),
        )?;
        if tasks.contains(&None) {
            self.api().fetch(&self.graph.get(self.path.trim_end_matches("/tasks")))?;
        }
        Ok(tasks.into_iter().map(|task| task.map(|task| self.unpack(task))).collect())
    }

    fn version(&self, task: &Json) -> Option<Version> {
        api::version(task)
    }

    fn row(&self, id: &RowId, task: &Json) -> Result<Row, AdapterError> {
        Ok(items::row(self, id, task, TASK.read(task)?, "/lastModifiedDateTime"))
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        if let Job::Delete(id, _) = job {
            return Ok(Some(self.graph.ask(Method::Delete, &self.task(id))));
        }
        let (old, mut new) = (job.item(), self.written(job)?);
        let kept = properties::kept_text(&new, self.api().now());
        [KEPT, "zone"].iter().for_each(|name| drop(new.remove(name)));
        let Some(id) = job.id() else {
            let extension = json!({"@odata.type": "microsoft.graph.openTypeExtension", "extensionName": EXTENSION, "value": kept});
            new.put("/extensions", vec![extension]);
            return Ok(Some(self.graph.ask(Method::Post, &self.path).body(without_nulls(new))));
        };
        let mut old = old.clone();
        if must_pause(&old, &new) {
            // Some accounts refuse every recurrence in a change, and there it would be gone for good.
            let probe = self.set_recurrence(id, &old).header("If-Match", old["@odata.etag"].as_str());
            let tag = self.api().write(&probe)?.remove("@odata.etag");
            old.put("/@odata.etag", tag.clone());
            new.put("/@odata.etag", tag);
            new.put("/recurrence", Json::Null);
        }
        Ok(self.graph.patch(&self.task(id), &old, &new))
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let written = first.map(|sent| self.api().written(sent)).transpose()?;
        let mut task = written.clone().unwrap_or_else(|| job.item().clone());
        let id = job.id_in(&task, "/id")?;
        if task["id"].is_null() {
            return Ok(Receipt::new(id));
        }
        items::carry_on(self.api(), &id, written.is_some(), || {
            let new = self.written(job)?;
            if must_pause(job.item(), &new) {
                task = self.api().write(&self.set_recurrence(&id, &new))?;
            }
            // Only a create writes our own data.
            task.put("/kept", if job.id().is_some() { job.item() } else { &new }[KEPT].clone());
            Ok(self
                .row(&id, &task::with_zone(self.graph.settings, task))
                .map_or(Receipt::new(&id), Receipt::from))
        })
    }

    fn position(&self) -> Result<SyncState, AdapterError> {
        Ok(self.graph.first_round(&self.graph.delta(&self.path))?.1)
    }

    fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        self.graph.poll(&self.graph.delta(&self.path), state)
    }
}
