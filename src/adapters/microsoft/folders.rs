//! A mailbox's contact folders, calendars and task lists.

use super::api::Graph;
use crate::adapters::cloud::Kind;
use crate::adapters::cloud::api::{Answer, Ask, Sent, escape};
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

/// Where the answer to [`sample`] has the id by which a folder's contacts know it.
pub(super) const OWN_ID: &str = "/value/0/parentFolderId";

/// The request for any one of the contacts at a path.
pub(super) fn sample(graph: &Graph<'_>, contacts: &str) -> Ask {
    graph.get(contacts).query("$top", "1").query("$select", "parentFolderId")
}

impl Folders<'_> {
    fn named(&self, name: &str) -> Json {
        Json::from_iter([(words(self.1).1, name)])
    }

    /// The default contact folder's id, by a contact in it and by its well-known name. It may have no contact, and the name
    /// is not documented.
    fn ids_of_default(&self) -> Result<Vec<Json>, AdapterError> {
        let asks = [sample(&self.0, &items_path(Kind::Contacts, "")), self.0.get("/contactFolders/contacts")];
        let id = |(sent, path): (Sent, &str)| match sent? {
            Answer { status: 400..500, .. } if path != OWN_ID => Ok(Json::Null),
            answer => Ok(self.0.api.body(answer)?.at(path).clone()),
        };
        self.0.api.send_all(&asks).into_iter().zip([OWN_ID, "/id"]).map(id).collect()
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
        let mut listed =
            graph.all(&graph.get(words(*kind).0).query("$top", (*kind != Kind::Tasks).then_some("1000")))?;
        // Graph's page says that only the contact folders within the default one are listed, but its example has that too.
        if *kind == Kind::Contacts && !listed.is_empty() {
            let own = self.ids_of_default()?;
            listed.retain(|folder| !own.contains(&folder["id"]));
        }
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
