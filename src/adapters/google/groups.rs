//! Contact groups, which Google's own pages call labels.
//!
//! A group is a category of each of its members. Google has only one address book, so a further one is a group too, whose
//! name ends in [`BOOK`].

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::api;
use crate::adapters::cloud::Kind;
use crate::adapters::cloud::api::{Api, Ask, escape};
use crate::adapters::cloud::json::{Json, Paths as _, json};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::shelves::{Shelf, Shelves};
use crate::adapters::http::Method;
use crate::{AdapterError, Call, Look};

pub(super) const BOOK: &str = " (address book)";
const GROUPS: &str = "/v1/contactGroups";

/// The name of each group that a user has made, by its resource name.
pub(super) type Names = BTreeMap<String, String>;

/// Those that this session has listed.
#[derive(Default)]
struct Listed(Mutex<Option<Arc<Names>>>);

pub(super) struct Groups<'a> {
    pub api: Api<'a>,
    listed: Arc<Listed>,
}

fn path(id: &str) -> String {
    format!("{GROUPS}/{}", escape(id.trim_start_matches("contactGroups/")))
}

impl<'a> Groups<'a> {
    pub fn new(settings: &'a Settings, call: &'a Call<'a>) -> Result<Self, AdapterError> {
        Ok(Self { api: api::open(settings, call, Kind::Contacts)?, listed: call.scratch() })
    }

    pub fn listing() -> Ask {
        Ask::get(GROUPS).query("pageSize", "1000")
    }

    pub fn known(&self) -> Option<Arc<Names>> {
        self.listed.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn remember(&self, names: Names) -> Arc<Names> {
        self.listed.0.lock().unwrap_or_else(PoisonError::into_inner).insert(Arc::new(names)).clone()
    }

    /// Takes in a whole listing.
    pub fn learn(&self, groups: &[Json]) -> Arc<Names> {
        let own = groups.iter().filter(|group| group.text("/groupType") == Some("USER_CONTACT_GROUP"));
        self.remember(
            own.filter_map(|it| Some((it.text("/resourceName")?.into(), it.text("/name")?.into()))).collect(),
        )
    }

    pub fn names(&self) -> Result<Arc<Names>, AdapterError> {
        self.known().map_or_else(|| self.fresh_names(), Ok)
    }

    pub fn fresh_names(&self) -> Result<Arc<Names>, AdapterError> {
        Ok(self.learn(&api::all(&self.api, &Self::listing(), "/contactGroups")?))
    }

    /// Returns its resource name.
    pub fn add(&self, name: &str) -> Result<String, AdapterError> {
        let answer =
            self.api.send(&Ask::new(Method::Post, GROUPS).body(json!({"contactGroup": {"name": name}})))?;
        let id = self.api.made(answer, "/resourceName")?;
        if let Some(known) = self.known() {
            self.remember(
                known
                    .iter()
                    .map(|(id, name)| (id.clone(), name.clone()))
                    .chain([(id.clone(), name.into())])
                    .collect(),
            );
        }
        Ok(id)
    }
}

impl Shelves for Groups<'_> {
    fn list(&self) -> Result<Vec<Shelf>, AdapterError> {
        let book = |(id, name): (&String, &String)| {
            Some(Shelf { id: id.clone(), name: name.strip_suffix(BOOK)?.into(), ..Shelf::default() })
        };
        Ok([Shelf { is_usual: true, ..Shelf::default() }]
            .into_iter()
            .chain(self.fresh_names()?.iter().filter_map(book))
            .collect())
    }

    fn usual(&self) -> Result<String, AdapterError> {
        Ok(String::new())
    }

    fn make(&self, name: &str) -> Result<String, AdapterError> {
        self.add(&format!("{name}{BOOK}"))
    }

    fn change(&self, id: &str, look: &Look) -> Result<(), AdapterError> {
        let Some(name) = &look.name else { return Ok(()) };
        let etag = self.api.fetch(&Ask::get(path(id)))?.remove("etag");
        let group = json!({"contactGroup": {"etag": etag, "name": format!("{name}{BOOK}")}, "updateGroupFields": "name"});
        self.api.change(&Ask::new(Method::Put, path(id)).body(group))
    }

    fn is_empty(&self, id: &str) -> Result<bool, AdapterError> {
        Ok(self.api.fetch(&Ask::get(path(id)))?.at("/memberCount").as_u64().unwrap_or(0) == 0)
    }

    fn remove(&self, id: &str) -> Result<(), AdapterError> {
        self.api.change(&Ask::new(Method::Delete, path(id)))
    }
}
