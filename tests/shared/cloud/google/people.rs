//! Contacts and their groups.

use std::collections::BTreeMap;

use base64::prelude::*;

use super::super::Reading;
use super::super::message::{Answer, Answered, Asked, Json, json, list, now, ok, text};
use super::{Google, error, require};

#[derive(Default)]
pub struct People {
    /// By resource name, each with its last change.
    contacts: BTreeMap<String, (u64, Json)>,
    groups: BTreeMap<String, String>,
    photos: BTreeMap<String, Vec<u8>>,
}

const MY_CONTACTS: &str = "contactGroups/myContacts";

fn groups_of(person: &Json) -> impl Iterator<Item = &str> {
    list(&person["memberships"])
        .iter()
        .map(|it| text(&it["contactGroupMembership"]["contactGroupResourceName"]))
}

/// Only what the mask names is given (`people.get`, `personFields`).
fn masked(person: &Json, mask: &str) -> Json {
    let is_asked =
        |name: &str| ["resourceName", "etag"].contains(&name) || mask.split(',').any(|it| it == name);
    person
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| is_asked(name))
        .map(|(name, it)| (name, it.clone()))
        .collect()
}

impl Google {
    pub(super) fn people(&mut self, asked: &Asked, path: &[&str]) -> Answer {
        let body = &asked.body;
        match (&*asked.method, path) {
            ("GET", ["people", "me", "connections"]) => self.connections(asked),
            ("GET", ["people:batchGet"]) => {
                require(asked.all("resourceNames").count() <= 200, 400, "INVALID_ARGUMENT")?;
                let each = |name| self.response(name, asked.get("personFields").unwrap());
                ok(json!({"responses": Vec::from_iter(asked.all("resourceNames").map(each))}))
            }
            ("POST", ["people:batchCreateContacts"]) => {
                let people = Vec::from_iter(list(&body["contacts"]).iter().map(|it| &it["contactPerson"]));
                require(people.len() <= 200, 400, "INVALID_ARGUMENT")?;
                people.iter().try_for_each(|person| self.validate(person))?;
                let mut create = |person: &Json| {
                    let name = format!("people/c{:08}", self.next());
                    self.store(&name, person.clone());
                    self.response(&name, text(&body["readMask"]))
                };
                ok(json!({"createdPeople": Vec::from_iter(people.into_iter().map(&mut create))}))
            }
            ("POST", ["people:batchUpdateContacts"]) => self.update_all(body),
            ("POST", ["people:batchDeleteContacts"]) => {
                let names = Vec::from_iter(list(&body["resourceNames"]).iter().map(text));
                names.iter().try_for_each(|name| self.person(name).map(drop))?;
                for name in names {
                    let gone = (self.next(), json!({"resourceName": name, "metadata": {"deleted": true}}));
                    self.people.contacts.insert(name.into(), gone);
                }
                ok(json!({}))
            }
            (_, ["people", action]) if let Some((id, _)) = action.split_once(':') => {
                self.set_photo(asked, &format!("people/{id}"))
            }
            (_, ["contactGroups", rest @ ..]) => {
                self.groups(asked, rest.first().map(|id| format!("contactGroups/{id}")))
            }
            _ => Err(error(404, "NOT_FOUND")),
        }
    }

    /// An expired token is 400 (io-gpeople's changelog), and used to be 410.
    fn connections(&self, asked: &Asked) -> Answer {
        let since = self.since(
            asked,
            error(if self.reading == Reading::Harsh { 410 } else { 400 }, "EXPIRED_SYNC_TOKEN"),
        )?;
        let is_listed = |(changed, person): &&(u64, Json)| {
            since.map_or(person["metadata"]["deleted"] != true, |it| *changed > it)
        };
        let all = self.people.contacts.values().filter(is_listed);
        let all = Vec::from_iter(all.map(|(_, person)| masked(person, asked.get("personFields").unwrap())));
        let size = asked.number("pageSize").unwrap_or(100).min(1000);
        self.page(
            asked,
            "connections",
            all.iter().collect(),
            size,
            asked.get("requestSyncToken") == Some("true"),
        )
    }

    fn person(&self, name: &str) -> Result<&Json, Answered> {
        let has_had =
            |person: &&Json| list(&person["metadata"]["previousResourceNames"]).contains(&name.into());
        let found = self.people.contacts.get(name).map(|(_, person)| person);
        let found = found.or_else(|| self.people.contacts.values().map(|(_, person)| person).find(has_had));
        found.filter(|person| person["metadata"]["deleted"] != true).ok_or_else(|| error(404, "NOT_FOUND"))
    }

    /// `PersonResponse`.
    fn response(&self, name: &str, mask: &str) -> Json {
        match self.person(name) {
            Ok(person) => {
                json!({"requestedResourceName": name, "status": {}, "person": masked(person, mask)})
            }
            Err(_) => json!({"requestedResourceName": name, "httpStatusCode": 404, "status": {"code": 5}}),
        }
    }

    /// Four properties take one element (`people.createContact`).
    fn validate(&self, person: &Json) -> Result<(), Answered> {
        let is_single =
            ["biographies", "birthdays", "genders", "names"].iter().all(|it| list(&person[it]).len() <= 1);
        let is_known = |group: &str| {
            [MY_CONTACTS, "contactGroups/starred"].contains(&group) || self.people.groups.contains_key(group)
        };
        require(is_single && groups_of(person).all(is_known), 400, "INVALID_ARGUMENT")
    }

    /// Each needs its source's tag, and one group at least (`people.updateContact`). That one failure fails them all is assumed.
    fn update_all(&mut self, body: &Json) -> Answer {
        let (contacts, mask) = (body["contacts"].as_object().unwrap(), text(&body["updateMask"]));
        require(
            contacts.len() <= 200 && !mask.split(',').any(|it| ["photos", "metadata"].contains(&it)),
            400,
            "INVALID_ARGUMENT",
        )?;
        for (name, person) in contacts {
            let tag = |person: &Json| person["metadata"]["sources"][0]["etag"].clone();
            require(tag(self.person(name)?) == tag(person), 400, "FAILED_PRECONDITION")?;
            require(
                !mask.contains("memberships") || groups_of(person).next().is_some(),
                400,
                "INVALID_ARGUMENT",
            )?;
            self.validate(person)?;
        }
        let mut update = |(name, sent): (&String, &Json)| {
            let mut person = self.person(name).unwrap().clone();
            mask.split(',').for_each(|property| person[property] = sent[property].clone());
            self.store(name, person);
            (name.clone(), self.response(name, text(&body["readMask"])))
        };
        ok(json!({"updateResult": Json::from_iter(contacts.iter().map(&mut update))}))
    }

    /// Blanks are not given back, and each element says where it is from (libkgapi's recorded replies). Nothing says
    /// whether a free-form name outlasts parts that differ from it.
    fn store(&mut self, name: &str, mut person: Json) {
        let tick = self.next();
        if groups_of(&person).next().is_none() {
            person["memberships"] =
                json!([{"contactGroupMembership": {"contactGroupResourceName": MY_CONTACTS}}]);
        }
        if person["photos"].is_null() {
            person["photos"] =
                json!([{"url": "https://lh3.googleusercontent.com/initial=s100", "default": true}]);
        }
        if let Some(own) = person.pointer_mut("/names/0") {
            let parts = ["honorificPrefix", "givenName", "middleName", "familyName", "honorificSuffix"]
                .map(|it| text(&own[it]).to_owned());
            let joined = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(" ");
            if !joined.is_empty()
                && (self.reading == Reading::Harsh || text(&own["unstructuredName"]).is_empty())
            {
                own["unstructuredName"] = joined.into();
            }
            own["displayName"] = own["unstructuredName"].clone();
        }
        let properties = person.as_object_mut().unwrap();
        properties.retain(|_, value| !value.is_null() && *value != json!([]));
        for element in properties.values_mut().filter_map(Json::as_array_mut).flatten() {
            element.as_object_mut().unwrap().retain(|_, part| *part != "" && !part.is_null());
            element["metadata"] = json!({"source": {"type": "CONTACT", "id": "1"}});
        }
        person["resourceName"] = name.into();
        person["etag"] = format!("%e{tick}").into();
        person["metadata"]["sources"] =
            json!([{"type": "CONTACT", "id": "1", "etag": format!("#{tick}"), "updateTime": now()}]);
        self.people.contacts.insert(name.into(), (tick, person));
    }

    /// As when a contact is linked to a profile (`PersonMetadata.previousResourceNames`).
    pub fn give_new_name(&mut self, old: &str, new: &str) {
        let (_, mut person) = self.people.contacts.remove(old).unwrap();
        person["metadata"]["previousResourceNames"] = json!([old]);
        self.store(new, person);
    }

    /// JPEG or PNG (`UpdateContactPhotoRequest`). Read harshly, it is packed anew.
    fn set_photo(&mut self, asked: &Asked, name: &str) -> Answer {
        let mut person = self.person(name)?.clone();
        person["photos"] = Json::Null;
        if let Some(encoded) = asked.body["photoBytes"].as_str() {
            let (mut bytes, key) = (BASE64_STANDARD.decode(encoded).unwrap(), self.next().to_string());
            require(
                bytes.starts_with(b"\xff\xd8") || bytes.starts_with(b"\x89PNG"),
                400,
                "INVALID_ARGUMENT",
            )?;
            bytes.extend((self.reading == Reading::Harsh).then_some(0));
            person["photos"] = json!([{"url": format!("http://{}/photos/{key}=s100", asked.header("host"))}]);
            self.people.photos.insert(key, bytes);
        }
        self.store(name, person);
        let mask = asked.get("personFields").unwrap_or(text(&asked.body["personFields"]));
        ok(json!({"person": masked(self.person(name)?, mask)}))
    }

    /// The end of the URL gives the size (libkgapi's test replies). That `s0` is the original is known only from other programs.
    pub(super) fn photo(&self, name: &str) -> Answer {
        let (key, size) = name.split_once('=').unwrap();
        let bytes = &self.people.photos[key];
        Ok(Answered {
            status: 200,
            bytes: if size == "s0" { bytes } else { &bytes[..4] }.into(),
            ..Answered::default()
        })
    }

    /// Names are unique (`contactGroups.create`). A change to a group is assumed to be no change to its members.
    fn groups(&mut self, asked: &Asked, id: Option<String>) -> Answer {
        let name = text(&asked.body["contactGroup"]["name"]).to_owned();
        require(!self.people.groups.values().any(|it| *it == name), 409, "ALREADY_EXISTS")?;
        require(id.as_ref().is_none_or(|id| self.people.groups.contains_key(id)), 404, "NOT_FOUND")?;
        let id = match (&*asked.method, id) {
            ("GET", None) => {
                let own = json!({"resourceName": MY_CONTACTS, "name": "myContacts", "groupType": "SYSTEM_CONTACT_GROUP"});
                let all = Vec::from_iter(self.people.groups.keys().map(|id| self.group(id)).chain([own]));
                return self.page(
                    asked,
                    "contactGroups",
                    all.iter().collect(),
                    asked.number("pageSize").unwrap_or(30),
                    false,
                );
            }
            ("DELETE", Some(id)) => {
                self.people.groups.remove(&id);
                for memberships in self
                    .people
                    .contacts
                    .values_mut()
                    .filter_map(|(_, it)| it.get_mut("memberships")?.as_array_mut())
                {
                    memberships.retain(|it| it["contactGroupMembership"]["contactGroupResourceName"] != id);
                }
                return ok(json!({}));
            }
            (_, id) => id.unwrap_or_else(|| format!("contactGroups/{:016x}", self.next())),
        };
        if asked.is_write() {
            self.people.groups.insert(id.clone(), name);
        }
        ok(self.group(&id))
    }

    fn group(&self, id: &str) -> Json {
        let count =
            self.people.contacts.values().filter(|(_, person)| groups_of(person).any(|it| it == id)).count();
        json!({"resourceName": id, "etag": "g", "name": self.people.groups[id], "groupType": "USER_CONTACT_GROUP", "memberCount": count})
    }
}
