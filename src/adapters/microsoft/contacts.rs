//! Contacts, through Graph.

use super::api::{self, Graph};
use super::contact::{CONTACT, MOST_EMAILS};
use super::folders::{self, Folders};
use super::properties::{self, NUMBERS, OURS};
use crate::adapters::cloud::api::{Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Items, Job};
use crate::adapters::cloud::json::{Json, Paths as _};
use crate::adapters::cloud::members::Members;
use crate::adapters::cloud::settings::Settings;
use crate::adapters::cloud::{Kind, Unfit};
use crate::adapters::http::Method;
use crate::{
    AdapterError, Capabilities, DeltaPage, Limit, Outcome, Page, PageToken, Receipt, Record, Row, RowId,
    SyncState, Version,
};

/// Not Graph's: whether a contact may have a photo.
const HAS_PHOTO: &str = "hasPhoto";

pub(super) static SERVICE: Service = Service {
    fields: || CONTACT.fields().chain(["photo"]).collect(),
    capabilities: || {
        Capabilities::new()
            .written_apart("photo", &[])
            .limit("emails", Limit::new().elements(MOST_EMAILS))
            .limit("urls", Limit::new().elements(1))
    },
    convert,
    has_feed: true,
    items: |settings, call, id| {
        let path = folders::items_path(Kind::Contacts, &id);
        Ok(Box::new(Contacts {
            graph: Graph::new(settings, call)?,
            members: Members::new(call, &path),
            path,
        }))
    },
    shelves: |settings, call| Ok(Box::new(Folders(Graph::new(settings, call)?, Kind::Contacts))),
};

fn convert(_: &Settings, fields: &Record) -> Result<Record, Unfit> {
    let mut held = CONTACT.read(&CONTACT.write(fields, &Json::Null)?)?;
    held.extend(items::picture(fields).map(|(_, bytes)| ("photo", bytes.clone())));
    Ok(held)
}

struct Contacts<'a> {
    graph: Graph<'a>,
    path: String,
    members: Members,
}

impl Contacts<'_> {
    fn contact(&self, id: &RowId) -> String {
        format!("{}/{}", self.path, escape(id.as_str()))
    }

    fn photo(&self, method: Method, id: &RowId) -> Ask {
        self.graph.ask(method, &format!("{}/photo/$value", self.contact(id)))
    }

    fn delta(&self) -> Ask {
        self.graph.delta(&self.path).query("$select", "changeKey")
    }

    fn written(job: &Job<'_>) -> Result<Json, Unfit> {
        let mut new = CONTACT.write(&job.wanted(|item| CONTACT.read(item))?, job.item())?;
        if let Job::Create(create) = job {
            new.put("/kept/key", create.key.to_string());
        }
        Ok(new)
    }
}

impl Items for Contacts<'_> {
    fn api(&self) -> &Api<'_> {
        &self.graph.api
    }

    fn list(&self, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.graph.list(&self.delta(), page, api::version)
    }

    /// The folder is asked for a contact too, which shows that it is there, and by what id its contacts know it.
    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let expand = properties::expand(&[&NUMBERS[..], &[OURS]].concat());
        let asks = ids.iter().flat_map(|id| {
            let path = self.contact(id);
            [self.graph.get(&path).query("$expand", &*expand), self.graph.get(&format!("{path}/photo"))]
        });
        let mut answers =
            self.api().send_all(&Vec::from_iter(asks.chain([folders::sample(&self.graph, &self.path)])));
        let sample = self.api().body(answers.pop().ok_or_else(|| self.api().garbled("it is empty"))??)?;
        let (contacts, photos): (Vec<_>, Vec<_>) =
            answers.into_iter().enumerate().partition(|(at, _)| at % 2 == 0);
        let contacts = items::found(self.api(), contacts.into_iter().map(|(_, sent)| sent))?;
        let whole = |(contact, (_, photo)): (Option<Json>, (usize, Sent))| {
            let mut contact = properties::unpack(contact?);
            // A personal account may refuse the question, or describe a photo that is not there.
            contact.put(&format!("/{HAS_PHOTO}"), !photo.is_ok_and(|answer| answer.is_absent()));
            Some(contact)
        };
        let found = Vec::from_iter(contacts.into_iter().zip(photos).map(whole));
        let folder = sample.text(folders::OWN_ID);
        let is_here = |contact: &Json| folder.is_some() && contact.text("/parentFolderId") == folder;
        if found.iter().flatten().all(is_here) {
            return Ok(found);
        }
        ids.iter().for_each(|id| self.members.forget(id));
        self.members.confirm(ids, found, is_here, || Ok(self.graph.first_round(&self.delta())?.0))
    }

    fn version(&self, contact: &Json) -> Option<Version> {
        api::version(contact)
    }

    fn row(&self, id: &RowId, contact: &Json) -> Result<Row, AdapterError> {
        let mut fields = CONTACT.read(contact)?;
        if contact[HAS_PHOTO] == true {
            let photo = items::downloaded(self.api(), self.api().send(&self.photo(Method::Get, id))?)?;
            fields.extend(photo.map(|photo| ("photo", photo)));
        }
        Ok(items::row(self, id, contact, fields, "/lastModifiedDateTime"))
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        let old = job.item();
        let new = || Self::written(job).map(|new| properties::pack(old, new, self.api().now()));
        Ok(match job {
            Job::Create(_) => Some(self.graph.ask(Method::Post, &self.path).body(new()?)),
            Job::Update(update, _) => {
                self.graph.patch(&self.contact(&update.id), old, &new()?).map(|mut ask| {
                    // Otherwise Graph makes it up anew from the other names.
                    let name = ask
                        .body
                        .iter()
                        .find_map(|it| it.get("displayName"))
                        .unwrap_or(&old["displayName"])
                        .clone();
                    ask.body.iter_mut().for_each(|body| body.put("/displayName", name.clone()));
                    ask
                })
            }
            Job::Delete(id, _) => Some(self.graph.ask(Method::Delete, &self.contact(id))),
        })
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let written = first.map(|sent| self.api().written(sent)).transpose()?;
        let contact = written.as_ref().unwrap_or(job.item());
        let (id, had_photo) = (job.id_in(contact, "/id")?, job.item()[HAS_PHOTO] == true);
        if contact["id"].is_null() {
            return Ok(Receipt::new(id));
        }
        items::carry_on(self.api(), &id, written.is_some(), || {
            let wanted = job.wanted(|_| Ok(Record::new()))?;
            let photo = match items::picture(&wanted) {
                Some((media_type, bytes)) => {
                    self.photo(Method::Put, &id).request().bytes(media_type, &**bytes)
                }
                None if had_photo && job.touches("photo") && wanted.get("photo").is_none() => {
                    return Err(
                        Unfit::from("Graph cannot remove a contact's photo. Remove it in Outlook").into()
                    );
                }
                None if had_photo => return Ok(items::receipt(self, &id, contact)),
                None => {
                    let stored = properties::with_those_of(&Self::written(job)?, contact.clone());
                    return Ok(self.row(&id, &stored).map_or(Receipt::new(&id), Receipt::from));
                }
            };
            let url = self
                .api()
                .url(&self.photo(Method::Put, &id).path)
                .map_err(|error| self.api().declined(&error))?;
            self.api().written(self.api().send_to(&url, &photo))?;
            // The reply has no version, and without one the write would count as half done.
            let now = self
                .api()
                .fetch(&self.graph.get(&self.contact(&id)))
                .map_err(|error| self.api().declined(&error))?;
            let is_as_written =
                CONTACT.read(&properties::with_those_of(contact, now.clone())) == CONTACT.read(contact);
            Ok(if is_as_written { items::receipt(self, &id, &now) } else { Receipt::new(&id) })
        })
    }

    fn position(&self) -> Result<SyncState, AdapterError> {
        Ok(self.graph.first_round(&self.delta())?.1)
    }

    fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        self.graph.poll(&self.delta(), state)
    }
}
