//! A mailbox's contact folders, calendars and task lists.

use super::api::Graph;
use crate::adapters::cloud::Kind;
use crate::adapters::cloud::api::escape;
use crate::adapters::cloud::json::{Json, Paths as _};
use crate::adapters::cloud::shelves::{self, Shelf, Shelves};
use crate::adapters::http::Method;
use crate::{AdapterError, Look};

/// The default contact folder and calendar have paths of their own, and here an empty id.
pub(super) struct Folders<'a>(pub Graph<'a>, pub Kind);

/// The path of a kind's folders, what it calls a folder's name, and the last part of the path to a folder's items.
fn words(kind: Kind) -> (&'static str, &'static str, &'static str) {
    match kind {
        Kind::Contacts => ("/contactFolders", "displayName", "contacts"),
        Kind::Events => ("/calendars", "name", "events"),
        Kind::Tasks => ("/todo/lists", "displayName", "tasks"),
    }
}

fn path(kind: Kind, id: &str) -> String {
    match (kind, id) {
        (Kind::Contacts, "") => String::new(),
        (Kind::Events, "") => "/calendar".into(),
        _ => format!("{}/{}", words(kind).0, escape(id)),
    }
}

pub(super) fn items_path(kind: Kind, id: &str) -> String {
    format!("{}/{}", path(kind, id), words(kind).2)
}

impl Folders<'_> {
    fn named(&self, name: &str) -> Json {
        Json::from_iter([(words(self.1).1, name)])
    }

    fn shelf(&self, folder: &Json) -> Option<Shelf> {
        let is_default_calendar = folder["isDefaultCalendar"] == true;
        Some(Shelf {
            id: if is_default_calendar { "" } else { folder.text("/id")? }.into(),
            name: folder[words(self.1).1].as_str().unwrap_or_default().into(),
            color: folder.text("/hexColor").map(str::to_owned),
            // Only a calendar's owner can share it. The list of flagged mail is made by Outlook.
            is_read_only: ["canEdit", "canShare", "isOwner"].iter().any(|right| folder[right] == false)
                && !is_default_calendar
                || folder["wellknownListName"] == "flaggedEmails",
            is_usual: is_default_calendar || folder["wellknownListName"] == "defaultList",
        })
    }
}

impl Shelves for Folders<'_> {
    fn list(&self) -> Result<Vec<Shelf>, AdapterError> {
        let Self(graph, kind) = self;
        let listed =
            graph.all(&graph.get(words(*kind).0).query("$top", (*kind != Kind::Tasks).then_some("1000")))?;
        // The contact folders that are listed are those within the default one.
        let default = (*kind == Kind::Contacts).then(|| Shelf { is_usual: true, ..Shelf::default() });
        Ok(default.into_iter().chain(listed.iter().filter_map(|folder| self.shelf(folder))).collect())
    }

    fn usual(&self) -> Result<String, AdapterError> {
        match self.1 {
            Kind::Tasks => shelves::remembered_usual(self.0.api.call, self.1, self),
            _ => Ok(String::new()),
        }
    }

    fn make(&self, name: &str) -> Result<String, AdapterError> {
        let Self(graph, kind) = self;
        graph
            .api
            .made(graph.api.send(&graph.ask(Method::Post, words(*kind).0).body(self.named(name)))?, "/id")
    }

    /// A calendar can be given only one of nine named colours, so it is given none.
    fn change(&self, id: &str, look: &Look) -> Result<(), AdapterError> {
        let Self(graph, kind) = self;
        look.name.iter().try_for_each(|name| {
            graph.api.change(&graph.ask(Method::Patch, &path(*kind, id)).body(self.named(name)))
        })
    }

    fn is_empty(&self, id: &str) -> Result<bool, AdapterError> {
        let Self(graph, kind) = self;
        let within = (*kind == Kind::Contacts).then(|| format!("{}/childFolders", path(*kind, id)));
        for path in within.into_iter().chain([items_path(*kind, id)]) {
            if !graph.all(&graph.get(&path))?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn remove(&self, id: &str) -> Result<(), AdapterError> {
        self.0.api.change(&self.0.ask(Method::Delete, &path(self.1, id)))
    }
}
