//! Microsoft Graph. A source such as `event-update` is that page of its reference for v1.0, or of its guides. "ms-todo S12" is
//! a live run in `docs/research/spikes` of the project planetaryescape/ms-todo. What has no source is said to be assumed.

mod contacts;
pub mod csdl;
mod events;
mod recurrence;
mod todo;

use std::collections::BTreeMap;

use hubsync::microsoft::MicrosoftConnector;
use hubsync::oauth::OAuth;

use super::message::{Answer, Answered, Asked, Json, json, list, now, ok, overlay, take, text};
use super::stand_in::{Service, StandIn};
use super::{ADA, Reading};
use crate::http::{Reply, Request};

const PROPERTIES: &str = "singleValueExtendedProperties";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Contact,
    Event,
    Task,
}

#[derive(Clone)]
struct Item {
    kind: Kind,
    /// Its own, or that of one that it has left.
    folder: String,
    has_left: bool,
    changed: u64,
    json: Json,
    photo: Vec<u8>,
    /// Of a series, by the day on which each was first to be. `None` is one that is cancelled.
    exceptions: BTreeMap<jiff::civil::Date, Option<Json>>,
}

#[derive(Default)]
pub struct Graph {
    pub reading: Reading,
    /// See [`Graph::task`].
    pub refuses_new_recurrence: bool,
    /// Listings leave out what has changed after this tick, as io-msgraph's live tests found that they briefly do.
    listed_until: Option<u64>,
    days_passed: i64,
    /// The most items on a page.
    page_size: usize,
    folders: BTreeMap<String, (Kind, Json)>,
    items: BTreeMap<String, Item>,
    mailed: Vec<String>,
    /// Counts changes, and so gives ids, tags and tokens.
    tick: u64,
    /// Earlier tokens have expired.
    oldest_token: u64,
}

/// The guide `errors`.
fn error(status: u16, code: &str) -> Answered {
    Answered::new(status, json!({"error": {"code": code, "message": code}}))
}

fn require(holds: bool, status: u16, code: &str) -> Result<(), Answered> {
    if holds { Ok(()) } else { Err(error(status, code)) }
}

fn default_folder(kind: Kind) -> String {
    format!("default{kind:?}s=")
}

/// The item as a request asks for it. Extended properties and extensions come only by a filter that names them
/// (`singlevaluelegacyextendedproperty-get`), and never in the reply to a write.
fn shown(asked: &Asked, json: &Json) -> Json {
    let (mut json, expand) = (json.clone(), asked.get("$expand").unwrap_or_default().to_lowercase());
    for (name, key) in [(PROPERTIES, "id"), ("extensions", "extensionName")] {
        let named = |it: &&Json| expand.contains(&format!("id eq '{}'", text(&it[key]).to_lowercase()));
        let own = Vec::from_iter(list(&take(&mut json, name)).iter().filter(named).cloned());
        if !own.is_empty() {
            json[name] = own.into();
        }
    }
    // A body is HTML unless text is asked for (`event-get`).
    if json["start"].is_object() && !asked.header("prefer").contains("outlook.body-content-type=\"text\"") {
        json["body"] = json!({"contentType": "html", "content": format!("<html><body>{}</body></html>", text(&json["body"]["content"]))});
    }
    let is_selected = |name: &str| match asked.get("$select") {
        Some(select) => select.split(',').any(|it| it == name),
        None => !["originalStart", "cancelledOccurrences"].contains(&name),
    };
    let is_given =
        |name: &str| ["id", "@odata.etag", PROPERTIES, "extensions"].contains(&name) || is_selected(name);
    json.as_object_mut().unwrap().retain(|name, _| is_given(name));
    json
}

impl Graph {
    fn next(&mut self) -> u64 {
        self.tick += 1;
        self.tick
    }

    fn members<'g>(&'g self, folder: &'g str) -> impl Iterator<Item = &'g Item> {
        self.items.values().filter(move |item| {
            item.folder == folder && !item.has_left && self.listed_until.is_none_or(|it| item.changed <= it)
        })
    }

    /// What is made from now on is made some days later.
    pub fn let_days_pass(&mut self) {
        self.days_passed += 3;
    }

    pub fn let_listings_lag(&mut self) {
        self.listed_until = Some(self.tick);
    }

    /// Gives an item its changes and a new tag. Extended properties are merged one by one.
    fn store(&mut self, mut item: Item, changes: &Json) -> Json {
        let mut properties = list(&item.json[PROPERTIES]).to_vec();
        for new in list(&changes[PROPERTIES]) {
            properties.retain(|old| !text(&old["id"]).eq_ignore_ascii_case(text(&new["id"])));
            properties.push(json!({"id": text(&new["id"]).replace("0x3A", "0x3a"), "value": new["value"]}));
        }
        overlay(&mut item.json, changes);
        item.changed = self.next();
        let key = format!("key{}", item.changed);
        overlay(
            &mut item.json,
            &json!({"@odata.etag": format!("W/\"{key}\""), "lastModifiedDateTime": now(), PROPERTIES: properties}),
        );
        if item.kind != Kind::Task {
            item.json["changeKey"] = key.into();
        }
        self.items.insert(text(&item.json["id"]).into(), item.clone());
        item.json
    }

    fn blank(&mut self, kind: Kind, folder: &str, mut json: Json) -> Item {
        let made =
            (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * self.days_passed)).to_string();
        overlay(&mut json, &json!({"id": format!("AAk/{:06}=", self.next()), "createdDateTime": made}));
        Item {
            kind,
            folder: folder.into(),
            has_left: false,
            changed: 0,
            json,
            photo: Vec::new(),
            exceptions: BTreeMap::new(),
        }
    }

    /// As when a user copies an item some days after it was made. It is assumed to have the same extended properties, and a
    /// new time of making.
    pub fn copy(&mut self, id: &str) {
        let old = self.items[id].clone();
        self.let_days_pass();
        let (copy, mut changes) = (self.blank(old.kind, &old.folder, old.json), json!({}));
        if old.kind == Kind::Event {
            changes["iCalUId"] = "040000008200E00074C5B7101A82E008C0FFEE".into();
        }
        self.store(copy, &changes);
    }

    /// Listings are paged by offset (the guide `paging`).
    fn page(&self, asked: &Asked, all: Vec<Json>) -> Answer {
        let (from, size) =
            (asked.number("$skip").unwrap_or(0), asked.number("$top").unwrap_or(10).min(self.page_size));
        let mut page =
            json!({"value": Vec::from_iter(all.iter().skip(from).take(size).map(|it| shown(asked, it)))});
        if from + size < all.len() {
            let first = asked.target.split("&$skip=").next().unwrap();
            let joint = if first.contains('?') { "" } else { "?$top=10" };
            page["@odata.nextLink"] =
                format!("https://graph.microsoft.com{first}{joint}&$skip={}", from + size).into();
        }
        ok(page)
    }

    /// The guide `delta-query-overview`: changes may be repeated, may have only some properties, and 410 asks for a new
    /// start. The size of a page is not in the token (io-msgraph's changelog, 0.5.0).
    fn delta(&self, asked: &Asked, folder: &str) -> Answer {
        let token = asked.get("$skiptoken").or(asked.get("$deltatoken")).unwrap_or("0");
        let token = Vec::from_iter(token.splitn(3, '.'));
        let (since, after) = (token[0].parse::<u64>().unwrap(), token.get(2).copied().unwrap_or_default());
        require(since == 0 || since > self.oldest_token, 410, "SyncStateNotFound")?;
        let until = token.get(1).map_or(self.tick + 1, |it| it.parse().unwrap());
        let from = since.saturating_sub((self.reading == Reading::Harsh && since <= self.tick).into());
        let is_due = |(id, item): &(&String, &Item)| {
            id.as_str() > after
                && item.folder == folder
                && item.changed >= from
                && (since > 0 || !item.has_left)
        };
        let size =
            asked.header("prefer").split("odata.maxpagesize=").nth(1).map_or(10, |it| it.parse().unwrap());
        let mut due = self.items.iter().filter(is_due);
        let page = Vec::from_iter(due.by_ref().take(self.page_size.min(size)));
        let entry = |(id, item): &(&String, &Item)| match item.has_left {
            true => json!({"id": id, "@removed": {"reason": "deleted"}}),
            false => json!({"id": id, "@odata.etag": item.json["@odata.etag"]}),
        };
        let link = format!("https://graph.microsoft.com{}", asked.target.split('?').next().unwrap());
        let (name, link) = match due.next().and(page.last()) {
            Some((last, _)) => ("@odata.nextLink", format!("{link}?$skiptoken={since}.{until}.{last}")),
            None => ("@odata.deltaLink", format!("{link}?$deltatoken={until}")),
        };
        ok(json!({"value": Vec::from_iter(page.iter().map(entry)), name: link}))
    }

    /// The text of `user-list-contactfolders` leaves out the default one, and its example has it. That no default can be
    /// renamed or removed is assumed.
    fn folder(&mut self, asked: &Asked, kind: Kind, id: Option<&str>) -> Answer {
        let is_default = id == Some(&default_folder(kind));
        match (&*asked.method, id) {
            ("GET", None) => {
                let is_listed = |(id, (its, _)): &(&String, &(Kind, Json))| {
                    *its == kind && (**id != default_folder(Kind::Contact) || self.reading == Reading::Harsh)
                };
                self.page(
                    asked,
                    self.folders.iter().filter(is_listed).map(|(_, (_, json))| json.clone()).collect(),
                )
            }
            ("POST", None) => {
                let (mut json, id) = (asked.body.clone(), format!("folder{}=", self.next()));
                json["id"] = id.as_str().into();

                self.folders.insert(id, (kind, json.clone()));
                ok(json)
            }
            ("GET", Some(id)) => ok(self.folders[id].1.clone()),
            ("PATCH", Some(id)) if !is_default => {
                overlay(&mut self.folders.get_mut(id).unwrap().1, &asked.body);
                ok(self.folders[id].1.clone())
            }
            ("DELETE", Some(id)) if !is_default => ok(self.folders.remove(id).map(|_| Json::Null).unwrap()),
            _ => Err(error(400, "ErrorInvalidRequest")),
        }
    }

    /// An immutable id outlasts a move (the guide `outlook-immutable-id`). Read harshly, it finds an item even in the bin.
    /// If-Match is reported both to work on a change and not to, and never on a delete.
    fn item(&self, asked: &Asked, id: &str) -> Result<Item, Answered> {
        let is_found = |item: &&Item| {
            !item.has_left
                || self.reading == Reading::Harsh
                    && item.kind != Kind::Task
                    && asked.header("prefer").contains("ImmutableId")
        };
        let item = self.items.get(id).filter(is_found).ok_or_else(|| error(404, "ErrorItemNotFound"))?;
        let is_checked =
            asked.method == "PATCH" && self.reading == Reading::Kind && !asked.header("if-match").is_empty();
        require(
            !is_checked || item.json["@odata.etag"] == asked.header("if-match"),
            412,
            "ErrorIrresolvableConflict",
        )?;
        Ok(item.clone())
    }

    fn remove(&mut self, mut item: Item) -> Answer {
        item.has_left = true;
        let changes = if item.kind == Kind::Contact { json!({"parentFolderId": "bin="}) } else { json!({}) };
        let id = text(&self.store(item, &changes)["id"]).to_owned();
        // No user deletes an item in the second in which it was made.
        let later = jiff::Timestamp::now() + jiff::SignedDuration::from_mins(1);
        self.items.get_mut(&id).unwrap().json["lastModifiedDateTime"] = later.to_string().into();
        ok(Json::Null)
    }
}

impl Service for Graph {
    type Connector = MicrosoftConnector;
    const REMOVES_PHOTOS: bool = false;
    const KINDS_THAT_MOVE: u64 = 0;
    const REPEATS: &str = "\nRRULE:FREQ=WEEKLY";

    fn new(reading: Reading) -> Self {
        let folders = [
            (Kind::Contact, json!({"displayName": "Contacts"})),
            (
                Kind::Event,
                json!({"name": "Calendar", "isDefaultCalendar": true, "canEdit": true, "canShare": true, "hexColor": ""}),
            ),
            (
                Kind::Task,
                json!({"displayName": "Tasks", "wellknownListName": "defaultList", "isOwner": true}),
            ),
        ];
        let folders = folders.map(|(kind, mut json)| {
            json["id"] = default_folder(kind).into();
            (default_folder(kind), (kind, json))
        });
        Self { reading, page_size: 1000, folders: folders.into(), ..Self::default() }
    }

    fn connector(oauth: OAuth, url: &str, sends_invitations: bool) -> MicrosoftConnector {
        let connector = MicrosoftConnector::new(oauth).url(url).unwrap().zone("Europe/Berlin").unwrap();
        if sends_invitations { connector.send_invitations() } else { connector }
    }

    fn only_for(connector: MicrosoftConnector, address: &str) -> MicrosoftConnector {
        connector.address(address)
    }

    fn answer(&mut self, asked: &Asked) -> Answer {
        let path = asked.segments();
        let (["v1.0", "me", path @ ..] | ["v1.0", "users", ADA, path @ ..]) = &path[..] else {
            return Err(error(404, "ErrorInvalidUser"));
        };
        let (kind, folder, rest) = match path {
            ["contacts", ..] => (Kind::Contact, Some(default_folder(Kind::Contact)), path),
            // Assumed, as other programs do.
            ["contactFolders", "contacts"] => (Kind::Contact, Some(default_folder(Kind::Contact)), &[][..]),
            ["calendar", rest @ ..] => (Kind::Event, Some(default_folder(Kind::Event)), rest),
            [name @ ("contactFolders" | "calendars"), rest @ ..] | ["todo", name @ "lists", rest @ ..] => {
                let kind =
                    [("contactFolders", Kind::Contact), ("calendars", Kind::Event), ("lists", Kind::Task)]
                        .into_iter()
                        .find(|it| it.0 == *name);
                (kind.unwrap().1, rest.first().map(|id| (*id).to_owned()), rest.get(1..).unwrap_or_default())
            }
            _ => return Err(error(400, "BadRequest")),
        };
        require(folder.as_ref().is_none_or(|id| self.folders.contains_key(id)), 404, "ErrorItemNotFound")?;
        match (folder.as_deref(), rest, kind) {
            (folder, [], _) | (folder @ None, ..) => self.folder(asked, kind, folder),
            (_, ["childFolders"], _) => self.page(asked, Vec::new()),
            (Some(folder), [_], _) if !asked.is_write() => {
                self.page(asked, self.members(folder).map(|it| it.json.clone()).collect())
            }
            (Some(folder), [_, "delta"], Kind::Contact | Kind::Task) => self.delta(asked, folder),
            (Some(folder), [_, rest @ ..], Kind::Contact) => self.contact(asked, folder, rest),
            (Some(folder), [_, rest @ ..], Kind::Event) => self.event(asked, folder, rest),
            (Some(folder), [_, rest @ ..], Kind::Task) => self.task(asked, folder, rest),
        }
    }

    /// The guide `json-batching`: at most 20, answered in any order, and each throttled by itself.
    fn batch(request: &Request, each: &mut dyn FnMut(&Asked) -> Answered) -> Option<Reply> {
        let body: Json =
            serde_json::from_str(&request.body).ok().filter(|_| request.path == "/v1.0/$batch")?;
        let is_typed = |it: &Json| it["body"].is_null() || it["headers"]["Content-Type"].is_string();
        if list(&body["requests"]).len() > 20 || !list(&body["requests"]).iter().all(is_typed) {
            return Some(error(400, "BadRequest").reply());
        }
        let answer = |request: &Json| {
            let headers = request["headers"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, it)| (name.to_lowercase(), text(it).into()));
            let target = format!("/v1.0{}", text(&request["url"]));
            let answered = each(&Asked::new(
                text(&request["method"]),
                &target,
                headers.collect(),
                request["body"].to_string().as_bytes(),
            ));
            let headers = Json::from_iter(answered.retry_after.map(|it| ("Retry-After", it.to_string())));
            json!({"id": request["id"], "status": answered.status, "headers": headers, "body": answered.body})
        };
        Some(Reply::new(
            200,
            json!({"responses": Vec::from_iter(list(&body["requests"]).iter().rev().map(answer))})
                .to_string(),
        ))
    }

    fn refusal(&self, status: u16) -> Answered {
        match status {
            401 => error(401, "InvalidAuthenticationToken"),
            429 => error(429, "ApplicationThrottled"),
            _ => error(status, "ErrorInternalServerError"),
        }
    }

    fn check(asked: &Asked, answered: &Answered) -> Option<Vec<String>> {
        csdl::check(asked, answered)
    }

    fn mailed(&mut self) -> &mut Vec<String> {
        &mut self.mailed
    }

    fn set_page_size(&mut self, size: usize) {
        self.page_size = size;
    }

    fn path_of(target: &str) -> String {
        match target.split_once(':').unwrap() {
            ("contacts", id) => format!("/v1.0/me/contactFolders/{id}"),
            ("calendar", id) => format!("/v1.0/me/calendars/{id}"),
            (_, id) => format!("/v1.0/me/todo/lists/{id}"),
        }
    }

    fn occurrence(cloud: &StandIn<Self>, at: &str) -> (String, &'static str) {
        let events = "/v1.0/me/calendar/events";
        (
            format!("{events}/{}@{at:.10}", text(&cloud.get(events)["value"][0]["id"]).replace('/', "%2F")),
            "subject",
        )
    }

    fn expire_positions(&mut self) {
        self.oldest_token = self.next();
    }
}

/// A null in a new contact is answered with 500, and one in a new event with 400 (io-msgraph's live tests).
fn refuse_nulls(body: &Json) -> Result<(), Answered> {
    require(
        body.as_object().is_some_and(|it| !it.values().any(Json::is_null)),
        500,
        "ErrorInternalServerError",
    )
}
