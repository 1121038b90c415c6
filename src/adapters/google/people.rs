//! Contacts, through the People API.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::api;
use super::groups::{BOOK, Groups, Names};
use super::person::{self, MASK, PERSON};
use crate::adapters::cloud::Unfit;
use crate::adapters::cloud::api::{Answer, Api, Ask, Sent, escape};
use crate::adapters::cloud::connector::Service;
use crate::adapters::cloud::items::{self, Destination, Items, Job};
use crate::adapters::cloud::json::{self, Json, KEPT, Paths as _, as_text, json};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::http::{Failure, Method, Request, Url};
use crate::{
    AdapterError, Bytes, Capabilities, Change, DeltaPage, ErrorKind, Listed, Outcome, Page, PageToken,
    Receipt, Record, Row, RowId, SyncState, Version, Write,
};

/// The most that one request creates or updates.
const BATCH: usize = 200;
/// The names go in the URL, which must stay short.
const NAMES_IN_A_READ: usize = 100;
/// What the user has entered, and nothing from the other person's own profile.
const SOURCE: &str = "READ_SOURCE_TYPE_CONTACT";
const CLIENT_KEY: &str = "hubsync";
const GROUP: &str = "/contactGroupMembership/contactGroupResourceName";
const MY_CONTACTS: &str = "contactGroups/myContacts";
/// The entry of a sync state that has the groups' names.
const NAMES: &str = "groups";

pub(super) static SERVICE: Service = Service {
    fields: || PERSON.fields().chain(["photo"]).collect(),
    capabilities: || Capabilities::new().batch_size(BATCH).written_apart("photo", &[]),
    convert,
    has_feed: true,
    items: |settings, call, book| Ok(Box::new(People { groups: Groups::new(settings, call)?, book })),
    shelves: |settings, call| Ok(Box::new(Groups::new(settings, call)?)),
};

fn convert(_: &Settings, fields: &Record) -> Result<Record, Unfit> {
    let mut held = PERSON.read(&person::write(fields, &json!({}))?)?;
    held.extend(items::picture(fields).map(|(_, bytes)| ("photo", bytes.clone())));
    Ok(held)
}

/// The names that this session has reported as changed. Until then a contact is still found by its old one, or it would
/// look deleted.
#[derive(Default)]
struct Former(Mutex<HashSet<RowId>>);

struct People<'a> {
    groups: Groups<'a>,
    /// The resource name of its group. It is empty for the contacts that are in no other book.
    book: String,
}

fn path(id: &RowId, action: &str) -> String {
    format!("/v1/people/{}:{action}", escape(id.as_str().trim_start_matches("people/")))
}

fn connections(mask: &str) -> Ask {
    Ask::get("/v1/people/me/connections")
        .query("personFields", mask)
        .query("sources", SOURCE)
        .query("pageSize", "1000")
}

fn feed() -> Ask {
    connections("metadata").query("requestSyncToken", "true")
}

fn memberships(person: &Json) -> impl Iterator<Item = &str> {
    person.list("/memberships").iter().filter_map(|it| it.text(GROUP))
}

/// What says that a person is among the user's contacts, and has that contact's tag.
fn source(person: &Json) -> Option<&Json> {
    person.list("/metadata/sources").iter().find(|source| source["type"] == "CONTACT")
}

/// Google gives every contact a picture of its initial.
fn photo_url(person: &Json) -> Option<&str> {
    person.list("/photos").iter().find(|photo| photo["default"] != true)?.text("/url")
}

/// The ids of the groups that users make are hexadecimal, and those of Google's own are words.
fn is_users(group: &str) -> bool {
    group.trim_start_matches("contactGroups/").bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_book(group: &str, names: &Names) -> bool {
    names.get(group).is_some_and(|name| name.ends_with(BOOK))
}

impl People<'_> {
    /// The groups' names, once it is sure that this book is among them, and those that these people are in.
    fn names(&self, people: &[&Json]) -> Result<Arc<Names>, AdapterError> {
        let needed = || people.iter().flat_map(|it| memberships(it)).filter(|it| is_users(it));
        let names = match self.groups.known() {
            Some(names) if needed().all(|group| names.contains_key(group)) => names,
            _ => self.groups.fresh_names()?,
        };
        match self.book.is_empty() || names.contains_key(&self.book) {
            true => Ok(names),
            false => Err(AdapterError::misconfigured(format!("there is no contact group {}", self.book))),
        }
    }

    fn is_label(&self, group: &str, names: &Names) -> bool {
        group != self.book && names.get(group).is_some_and(|name| !name.ends_with(BOOK))
    }

    /// A person as the table wants it, if it is in this book.
    fn unpack(&self, person: &Json, names: &Names) -> Option<Json> {
        let is_here = match self.book.is_empty() {
            true => !memberships(person).any(|group| is_book(group, names)),
            false => memberships(person).any(|group| group == self.book),
        };
        let mut item = is_here.then(|| person.clone())?;
        let labels = memberships(person)
            .filter(|group| self.is_label(group, names))
            .filter_map(|group| names.get(group));
        item.put("/labels", Vec::from_iter(BTreeSet::from_iter(labels.cloned())));
        let kept = person
            .list("/clientData")
            .iter()
            .find(|it| it["key"] == CLIENT_KEY)
            .and_then(|it| it.text("/value"));
        item.put("/kept", kept.and_then(|it| serde_json::from_str::<Json>(it).ok()));
        Some(item)
    }

    /// The reverse, for a person that was `old` and is to be in `book`.
    fn pack(&self, mut item: Json, old: &Json, book: &str, names: &Names) -> Json {
        let (labels, kept) = (item.remove("labels"), item.remove(KEPT));
        if labels != *old.at("/labels") || book != self.book || old.is_null() {
            let others = memberships(old).filter(|group| !self.is_label(group, names) && *group != self.book);
            let own = labels
                .list("")
                .iter()
                .filter_map(|label| find(names, label.as_str()?))
                .filter(|it| self.is_label(it, names));
            // A contact that is not in this one does not show among the user's.
            let groups =
                BTreeSet::from_iter(others.chain(own).chain([MY_CONTACTS, book]).filter(|it| !it.is_empty()));
            let membership = |group| json!({"contactGroupMembership": {"contactGroupResourceName": group}});
            item.put("/memberships", Vec::from_iter(groups.into_iter().map(membership)));
        }
        if kept != *old.at("/kept") {
            let others = old.list("/clientData").iter().filter(|it| it["key"] != CLIENT_KEY).cloned();
            item.put(
                "/clientData",
                Vec::from_iter(others.chain([json!({"key": CLIENT_KEY, "value": kept.to_string()})])),
            );
        }
        item
    }

    fn get(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let ask = |ids: &[RowId]| {
            let ask = Ask::get("/v1/people:batchGet").query("personFields", MASK).query("sources", SOURCE);
            ids.iter().fold(ask, |ask, id| ask.query("resourceNames", id.as_str()))
        };
        let mut responses = Vec::new();
        for sent in self.api().send_all(&Vec::from_iter(ids.chunks(NAMES_IN_A_READ).map(ask))) {
            responses.extend_from_slice(self.api().body(sent?)?.list("/responses"));
        }
        let person = |id: &RowId| match responses.iter().find(|it| it["requestedResourceName"] == id.as_str())
        {
            // Someone who was linked to a profile may still be found once the contact is deleted.
            Some(it) if it["person"].is_object() => {
                Ok(Some(&it["person"]).filter(|it| source(it).is_some()).cloned())
            }
            // The code for "not found".
            Some(it) if it["status"]["code"] == 5 => Ok(None),
            _ => Err(self.api().garbled(format_args!("it says nothing certain of {id}"))),
        };
        ids.iter().map(person).collect()
    }

    /// The URL is for a small copy, and `=s0` asks for the whole. It takes no token.
    fn photo(&self, url: &str) -> Result<Bytes, AdapterError> {
        let whole = url.rsplit_once("=s").map_or(url.into(), |(start, _)| format!("{start}=s0"));
        let is_googles = |url: &Url| {
            url.is_secure() && url.host().ends_with(".googleusercontent.com")
                || url.has_origin_of(self.api().base)
        };
        let url = Url::parse(&whole)
            .ok()
            .filter(is_googles)
            .ok_or(Unfit::from("its photo is not on a host of Google's"))?;
        let photo =
            items::downloaded(self.api(), self.api().send_to(&url, &Request::new(Method::Download))?)?;
        photo.ok_or_else(|| Unfit::from("its photo is not where Google says").into())
    }

    /// The request for a change. Its body has the whole person, and its query the properties that differ.
    fn update(id: &RowId, old: &Json, new: &Json) -> Option<Ask> {
        let mask = Vec::from_iter(json::changed(old, new).map(|(name, _)| name));
        (!mask.is_empty())
            .then(|| Ask::new(Method::Patch, id.as_str()).body(json!({"mask": mask, "person": new})))
    }

    /// One request for writes of one method. It fails as a whole, so it is halved until the one at fault stands alone.
    fn send_together(&self, asks: &[&Ask]) -> Vec<Sent> {
        let Some(method) = asks.first().map(|ask| ask.method) else { return Vec::new() };
        let bodies = || asks.iter().map(|ask| ask.body.as_ref().unwrap_or(&Json::Null));
        let (action, body) = match method {
            Method::Post => {
                let contacts = Vec::from_iter(bodies().map(|person| json!({"contactPerson": person})));
                ("Create", json!({"contacts": contacts, "readMask": MASK, "sources": [SOURCE]}))
            }
            Method::Patch => {
                let contacts = Json::from_iter(
                    asks.iter().zip(bodies()).map(|(ask, it)| (&ask.path, it["person"].clone())),
                );
                let mask = Vec::from_iter(BTreeSet::from_iter(
                    bodies().flat_map(|it| it.list("/mask")).filter_map(Json::as_str),
                ));
                (
                    "Update",
                    json!({"contacts": contacts, "updateMask": mask.join(","), "readMask": MASK, "sources": [SOURCE]}),
                )
            }
            _ => ("Delete", json!({"resourceNames": Vec::from_iter(asks.iter().map(|ask| &ask.path))})),
        };
        let answer = match self
            .api()
            .send(&Ask::new(Method::Post, format!("/v1/people:batch{action}Contacts")).body(body))
        {
            Ok(Answer { status: 400 | 404 | 413, .. }) if asks.len() > 1 => {
                return asks
                    .chunks(asks.len().div_ceil(2))
                    .flat_map(|half| self.send_together(half))
                    .collect();
            }
            Ok(answer) if answer.says("FAILED_PRECONDITION") && method == Method::Patch => {
                Answer { status: 412, ..answer }
            }
            Ok(answer) => answer,
            Err(failure) => return asks.iter().map(|_| Err(failure.again())).collect(),
        };
        let own = |(at, ask): (usize, &&Ask)| {
            let response = match method {
                _ if !answer.is_success() || method == Method::Delete => return Ok(answer.clone()),
                Method::Post => &answer.body["createdPeople"][at],
                _ => &answer.body["updateResult"][&ask.path],
            };
            match response["status"]["code"].as_u64() {
                _ if response["person"].is_object() => {
                    Ok(Answer { status: 200, body: response["person"].clone(), ..Answer::default() })
                }
                // The code for "invalid argument".
                Some(3) => Ok(Answer {
                    status: 400,
                    body: json!({"error": response["status"]}),
                    ..Answer::default()
                }),
                _ => Err(Failure::Lost(self.api().garbled("a contact of the batch has no result"))),
            }
        };
        asks.iter().enumerate().map(own).collect()
    }
}

/// The resource name of the group of this name.
fn find<'n>(names: &'n Names, label: &str) -> Option<&'n str> {
    let named =
        |is_it: &dyn Fn(&str) -> bool| names.iter().find(|(_, name)| is_it(name)).map(|(id, _)| id.as_str());
    named(&|name| name == label).or_else(|| named(&|name| name.to_lowercase() == label.trim().to_lowercase()))
}

impl Items for People<'_> {
    fn api(&self) -> &Api<'_> {
        &self.groups.api
    }

    fn list(&self, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let page = self.api().fetch(&connections(MASK).query("pageToken", page.map(PageToken::as_str)))?;
        let people = Vec::from_iter(page.list("/connections"));
        let names = self.names(&people)?;
        let listed = |item: Json| {
            let id = RowId::from(item.text("/resourceName")?);
            let row = photo_url(&item).is_none().then(|| self.row(&id, &item).ok()).flatten();
            Some(row.map_or_else(|| Listed::Id(id, self.version(&item)), Listed::Row))
        };
        let rows = people.iter().filter_map(|person| listed(self.unpack(person, &names)?));
        Ok(Page::new(rows).next(page.text("/nextPageToken")))
    }

    fn fetch(&self, ids: &[RowId]) -> Result<Vec<Option<Json>>, AdapterError> {
        let mut people = self.get(ids)?;
        if let Ok(former) = self.api().call.scratch::<Former>().0.lock() {
            for (id, person) in ids.iter().zip(&mut people).filter(|(id, _)| former.contains(*id)) {
                person.take_if(|person| person["resourceName"] != id.as_str());
            }
        }
        let names = self.names(&Vec::from_iter(people.iter().flatten()))?;
        Ok(people.iter().map(|person| self.unpack(person.as_ref()?, &names)).collect())
    }

    /// A group that is renamed changes its members' categories, and not their tags.
    fn version(&self, item: &Json) -> Option<Version> {
        let labels = item.list("/labels").iter().filter_map(Json::as_str);
        Some(items::digest(labels.chain(photo_url(item)).chain([source(item)?.text("/etag")?])))
    }

    fn row(&self, id: &RowId, item: &Json) -> Result<Row, AdapterError> {
        let mut fields = PERSON.read(item)?;
        fields.extend(photo_url(item).map(|url| self.photo(url)).transpose()?.map(|photo| ("photo", photo)));
        Ok(items::row(self, id, item, fields, "/metadata/sources/0/updateTime"))
    }

    /// Makes the groups that are missing. A category whose name Google refuses is left out.
    fn prepare(&self, writes: &[Write]) -> Result<(), AdapterError> {
        let fields = writes.iter().filter_map(|write| match write {
            Write::Create(create) => Some(&create.fields),
            Write::Update(update) => {
                Some(&update.fields).filter(|_| update.changes.iter().any(|(it, _)| it == "categories"))
            }
            Write::Delete(_) => None,
        });
        let labels = BTreeSet::from_iter(fields.flat_map(|it| it.elements("categories")).filter_map(as_text));
        for label in labels.iter().filter(|label| !label.ends_with(BOOK)) {
            if find(&*self.groups.names()?, label).is_none() {
                match self.groups.add(label) {
                    // A user may just have made it.
                    Err(error) if error.kind() == ErrorKind::Rejected => drop(self.groups.fresh_names()?),
                    added => drop(added?),
                }
            }
        }
        Ok(())
    }

    fn begin(&self, job: &Job<'_>) -> Result<Option<Ask>, Outcome> {
        let (old, names) = (job.item(), self.groups.known().unwrap_or_default());
        let written = || person::write(&job.wanted(|item| PERSON.read(item))?, old);
        Ok(match job {
            Job::Create(create) => {
                let mut item = written()?;
                item.put("/kept/key", create.key.to_string());
                Some(Ask::new(Method::Post, "").body(self.pack(item, old, &self.book, &names)))
            }
            Job::Update(update, _) => {
                Self::update(&update.id, old, &self.pack(written()?, old, &self.book, &names))
            }
            // Someone who is in another book too only leaves this one.
            Job::Delete(id, _) => {
                match memberships(old).find(|group| *group != self.book && is_book(group, &names)) {
                    Some(other) => Self::update(id, old, &self.pack(old.clone(), old, other, &names)),
                    None => Some(Ask::new(Method::Delete, id.as_str())),
                }
            }
        })
    }

    /// Google wants one account's changes one after another, and has a request for many of each method.
    fn send(&self, asks: &[Ask]) -> Vec<Sent> {
        let mut results = Vec::new();
        for method in [Method::Delete, Method::Patch, Method::Post] {
            let (places, own): (Vec<_>, Vec<_>) =
                asks.iter().enumerate().filter(|(_, ask)| ask.method == method).unzip();
            results.extend(
                places.into_iter().zip(own.chunks(BATCH).flat_map(|batch| self.send_together(batch))),
            );
        }
        results.sort_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, sent)| sent).collect()
    }

    fn finish(&self, job: &Job<'_>, first: Option<Sent>) -> Result<Receipt, Outcome> {
        let written = first.map(|sent| self.api().written(sent)).transpose()?;
        let mut person = written.clone().unwrap_or_else(|| job.item().clone());
        let id = job.id_in(&person, "/resourceName")?;
        items::carry_on(self.api(), &id, written.is_some(), || {
            let wanted = job.wanted(|_| Ok(Record::new()))?;
            let photo = match items::picture(&wanted) {
                Some((_, bytes)) => Some(Ask::new(Method::Patch, path(&id, "updateContactPhoto")).body(
                    json!({"photoBytes": STANDARD.encode(bytes), "personFields": MASK, "sources": [SOURCE]}),
                )),
                None => (job.touches("photo") && photo_url(&person).is_some()).then(|| {
                    Ask::new(Method::Delete, path(&id, "deleteContactPhoto"))
                        .query("personFields", MASK)
                        .query("sources", SOURCE)
                }),
            };
            if let Some(ask) = photo {
                person = self.api().write(&ask)?.remove("person");
                // A photo that was deleted can linger, and is then owed again.
                if ask.method == Method::Delete && photo_url(&person).is_some() {
                    return Ok(Receipt::new(&id));
                }
            }
            let item = self.unpack(&person, &self.groups.known().unwrap_or_default());
            Ok(match item.filter(|item| item["resourceName"].is_string()) {
                Some(item) if photo_url(&item).is_none() => {
                    self.row(&id, &item).map_or(Receipt::new(&id), Receipt::from)
                }
                Some(item) => items::receipt(self, &id, &item),
                None => Receipt::new(&id),
            })
        })
    }

    fn position(&self) -> Result<SyncState, AdapterError> {
        let state = api::position(self.api(), &feed())?;
        Ok(state.with(NAMES, json!(*self.names(&[])?).to_string()))
    }

    /// The feed says nothing of a group that is renamed, so the groups are listed beside it, in one batch.
    fn poll(&self, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let asks = [Some(api::since(feed(), state)?), self.groups.known().is_none().then(Groups::listing)];
        let mut answers = self.api().send_all(&Vec::from_iter(asks.into_iter().flatten())).into_iter();
        let changes = answers.next().ok_or_else(|| self.api().garbled("it is empty"))??;
        let groups = answers.next().map(|sent| self.api().body(sent?)).transpose()?;
        groups
            .filter(|it| it["nextPageToken"].is_null())
            .map(|it| self.groups.learn(it.list("/contactGroups")));
        let names = self.names(&[])?;
        let before: Names =
            state.get(NAMES).and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default();
        if before.iter().any(|(group, name)| names.get(group) != Some(name)) {
            return Err(AdapterError::cursor_expired("a contact group has been renamed or removed"));
        }
        let of_person = |person: &Json| {
            let id = RowId::from(person.text("/resourceName")?);
            let former = person.list("/metadata/previousResourceNames").iter().filter_map(Json::as_str);
            let last = if person["metadata"]["deleted"] == true {
                Change::Delete(id.clone())
            } else {
                Change::Modify(id.clone().into())
            };
            Some(Vec::from_iter(former.map(|former| Change::moved(former, &id)).chain([last])))
        };
        let page = api::changes(self.api(), changes, |page| {
            page.list("/connections").iter().filter_map(of_person).flatten().collect()
        })?;
        let former = page
            .changes
            .iter()
            .filter_map(|it| if let Change::Move { from, .. } = it { Some(from.clone()) } else { None });
        if let Ok(mut known) = self.api().call.scratch::<Former>().0.lock() {
            known.extend(former);
        }
        Ok(if before == *names { page } else { page.set(NAMES, json!(*names).to_string()) })
    }

    /// A contact gets another resource name when Google links it to a profile.
    fn moved(&self, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        let now = self.get(missing)?.into_iter().map(|person| person?.text("/resourceName").map(RowId::from));
        Ok(missing
            .iter()
            .zip(now)
            .filter_map(|(old, new)| Some((old.clone(), new.filter(|new| new != old)?)))
            .collect())
    }

    fn move_to(&self, ids: &[RowId], to: &Destination<'_>) -> Result<Vec<Option<RowId>>, AdapterError> {
        let (book, items, names) = (to()?, self.fetch(ids)?, self.names(&[])?);
        let asks = Vec::from_iter(ids.iter().zip(&items).map(|(id, item)| {
            let item = item.as_ref()?;
            Self::update(id, item, &self.pack(item.clone(), item, &book, &names))
        }));
        let mut results = self.send(&Vec::from_iter(asks.iter().flatten().cloned())).into_iter();
        ids.iter()
            .zip(&asks)
            .map(|(id, ask)| items::moved(self.api(), id, ask.as_ref().and_then(|_| results.next())))
            .collect()
    }
}
