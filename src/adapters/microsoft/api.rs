//! What all of Graph has in common: batches, throttling, pages and deltas.

use crate::adapters::cloud::api::{Answer, Api, Ask, Dialect, escape};
use crate::adapters::cloud::json::{self, Json, Paths as _, json};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::http::{self, Method, Reply, Request};
use crate::{AdapterError, Call, Change, DeltaPage, Listed, Page, PageToken, RowId, SyncState, Version};

pub(super) const HOST: &str = "https://graph.microsoft.com/";
const VERSION: &str = "/v1.0";
/// Otherwise an item's id changes when it is moved, and a body is HTML.
const OUTLOOK: &str = "IdType=\"ImmutableId\", outlook.body-content-type=\"text\"";
/// The entries of a sync state.
const DELTA: &str = "delta";
const NEXT: &str = "next";

static DIALECT: Dialect = Dialect {
    name: "Microsoft Graph",
    batch_path: "/v1.0/$batch",
    batch_size: 20,
    pack,
    unpack,
    // After any other 503, a write may have been carried out.
    is_throttled: |answer| answer.status == 429 || answer.status == 503 && answer.says("ErrorServerBusy"),
};

fn pack(asks: &[&Ask]) -> Request {
    let request = |(at, ask): (usize, &&Ask)| {
        let url = ask.path.strip_prefix(VERSION).unwrap_or(&ask.path);
        let content_type = ask.body.iter().map(|_| ("Content-Type", "application/json".to_owned()));
        let headers = Json::from_iter(ask.headers.iter().cloned().chain(content_type));
        let mut request =
            json!({"id": at.to_string(), "method": ask.method.name(), "url": url, "headers": headers});
        ask.body.iter().for_each(|body| request.put("/body", body.clone()));
        request
    };
    let requests = Vec::from_iter(asks.iter().enumerate().map(request));
    Request::new(Method::Post).body("application/json", json!({"requests": requests}).to_string())
}

fn unpack(reply: &Reply) -> Vec<(usize, Answer)> {
    let answer = |response: &Json| {
        let mut headers = response["headers"].as_object().into_iter().flatten();
        let after =
            headers.find(|(name, _)| name.eq_ignore_ascii_case("retry-after")).map(|(_, it)| it.to_string());
        let wait = after.and_then(|after| http::wait(after.trim_matches('"'), reply.date()));
        let status = response["status"].as_u64()?.try_into().ok()?;
        Some((
            response.text("/id")?.parse().ok()?,
            Answer { status, body: response["body"].clone(), bytes: Vec::new(), wait },
        ))
    };
    serde_json::from_slice::<Json>(&reply.body)
        .unwrap_or_default()
        .list("/responses")
        .iter()
        .filter_map(answer)
        .collect()
}

/// One mailbox, for the length of a call.
pub(super) struct Graph<'a> {
    pub api: Api<'a>,
    pub settings: &'a Settings,
    /// The path that all of its own begin with.
    owner: String,
}

impl<'a> Graph<'a> {
    pub fn new(settings: &'a Settings, call: &'a Call<'a>) -> Result<Self, AdapterError> {
        let owner = match settings.oauth.names_account() {
            true => format!("{VERSION}/me"),
            false => format!("{VERSION}/users/{}", escape(settings.address(call))),
        };
        Ok(Self { api: Api::new(settings.host(0)?, &DIALECT, call), settings, owner })
    }

    /// A request for something of the mailbox's.
    pub fn ask(&self, method: Method, path: &str) -> Ask {
        let ask = Ask::new(method, format!("{}{path}", self.owner));
        if path.starts_with("/todo") { ask } else { ask.header("Prefer", OUTLOOK) }
    }

    pub fn get(&self, path: &str) -> Ask {
        self.ask(Method::Get, path)
    }

    /// The request for what differs between two forms of an item, unless nothing does.
    pub fn patch(&self, path: &str, old: &Json, new: &Json) -> Option<Ask> {
        let changes = Json::from_iter(json::changed(old, new).map(|(name, value)| (name, value.clone())));
        let ask = self.ask(Method::Patch, path).header("If-Match", old["@odata.etag"].as_str());
        (changes != json!({})).then(|| ask.body(changes))
    }

    /// The request for a link that Graph has given, with the headers of the first. The token goes nowhere else.
    fn follow(&self, first: &Ask, link: &str) -> Result<Ask, AdapterError> {
        let path = link.find(&format!("{VERSION}/")).and_then(|at| link.get(at..));
        let path = path.ok_or_else(|| self.api.garbled("a link in it leads elsewhere"))?;
        Ok(Ask { path: path.into(), ..first.clone() })
    }

    fn pages(&self, first: &Ask, each: impl FnMut(Json)) -> Result<(), AdapterError> {
        let next = |page: &Json| match page["value"].is_array() {
            true => page["@odata.nextLink"].as_str().map(|link| self.follow(first, link)).transpose(),
            false => Err(self.api.garbled("it is no listing")),
        };
        self.api.pages(first.clone(), next, each)
    }

    /// A whole listing. It is paged by offset, so an item can be missed when another goes meanwhile. One of several pages
    /// is therefore repeated until it comes out the same.
    pub fn all(&self, ask: &Ask) -> Result<Vec<Json>, AdapterError> {
        const MOST_TIMES: usize = 4;
        let mut last = None;
        for _ in 0..MOST_TIMES {
            let (mut all, mut pages) = (Vec::new(), 0);
            self.pages(ask, |page| {
                pages += 1;
                all.extend_from_slice(page.list("/value"));
            })?;
            let ids = Vec::from_iter(all.iter().filter_map(id));
            if pages == 1 || last.as_ref() == Some(&ids) {
                return Ok(all);
            }
            last = Some(ids);
        }
        Err(self.api.garbled("the listing keeps changing"))
    }

    /// The first round of a delta, which lists everything and misses nothing.
    pub fn delta(&self, path: &str) -> Ask {
        let mut ask = self.get(&format!("{path}/delta"));
        let prefer = ask.headers.pop().map_or(String::new(), |(_, others)| format!("{others}, "));
        ask.header("Prefer", &*format!("{prefer}odata.maxpagesize=500"))
    }

    pub fn list(
        &self,
        delta: &Ask,
        page: Option<&PageToken>,
        version: impl Fn(&Json) -> Option<Version>,
    ) -> Result<Page, AdapterError> {
        let page = self
            .api
            .fetch(&page.map_or_else(|| Ok(delta.clone()), |link| self.follow(delta, link.as_str()))?)?;
        if page["@odata.nextLink"].is_null() && page["@odata.deltaLink"].is_null() {
            return Err(self.api.garbled("it is no listing"));
        }
        let live = page.list("/value").iter().filter(|item| item["@removed"].is_null());
        Ok(Page::new(live.filter_map(|item| Some(Listed::Id(id(item)?, version(item)))))
            .next(page["@odata.nextLink"].as_str()))
    }

    /// The ids in a delta's first round, and the link to its second.
    pub fn first_round(&self, delta: &Ask) -> Result<(Vec<RowId>, SyncState), AdapterError> {
        let (mut ids, mut link) = (Vec::new(), None);
        self.pages(delta, |page| {
            ids.extend(page.list("/value").iter().filter(|item| item["@removed"].is_null()).filter_map(id));
            link = page["@odata.deltaLink"].as_str().map(str::to_owned);
        })?;
        Ok((ids, SyncState::new().with(DELTA, link.ok_or_else(|| self.api.garbled("it has no delta link"))?)))
    }

    /// Its changes are partial and may be repeated, so only their ids are taken.
    pub fn poll(&self, delta: &Ask, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let link = state
            .text(NEXT)
            .or(state.text(DELTA))
            .ok_or_else(|| AdapterError::cursor_expired("there is no delta link"))?;
        let answer = self.api.send(&self.follow(delta, link)?)?;
        // To Do now and then answers a good link with 404. A listing shows whether the collection is gone.
        if matches!(answer.status, 400 | 404 | 410) || answer.says("SyncStateNotFound") {
            return Err(AdapterError::cursor_expired(self.api.verdict(&answer)));
        }
        let page = self.api.body(answer)?;
        let change = |item: &Json| {
            id(item).map(|id| {
                if item["@removed"].is_null() { Change::Modify(id.into()) } else { Change::Delete(id) }
            })
        };
        let changes = DeltaPage::new(page.list("/value").iter().filter_map(change));
        match (page["@odata.nextLink"].as_str(), page["@odata.deltaLink"].as_str()) {
            (Some(next), _) => Ok(changes.set_temporary(NEXT, next).more()),
            (None, Some(delta)) => Ok(changes.set(DELTA, delta)),
            (None, None) => Err(self.api.garbled("it has no delta link")),
        }
    }
}

pub(super) fn id(item: &Json) -> Option<RowId> {
    item.text("/id").map(RowId::from)
}

/// Some replies have only the one, and some only the other.
pub(super) fn version(item: &Json) -> Option<Version> {
    let tag = || Some(item["@odata.etag"].as_str()?.trim_start_matches("W/").trim_matches('"'));
    item.text("/changeKey").or_else(tag).map(Version::from)
}
