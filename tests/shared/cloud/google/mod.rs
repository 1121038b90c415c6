//! Google's People, Calendar and Tasks APIs. A source such as `events.list` is that entry of their discovery documents.
//! What has no source is said to be assumed.

mod calendar;
pub mod discovery;
mod people;
mod tasks;

use hubsync::google::GoogleConnector;
use hubsync::oauth::OAuth;

use super::Reading;
use super::message::{Answer, Answered, Asked, Json, json, ok, text};
use super::stand_in::{Service, StandIn};
use crate::http::{Reply, Request};

#[derive(Default)]
pub struct Google {
    pub reading: Reading,
    /// The most items on a page.
    page_size: usize,
    pub people: people::People,
    calendars: calendar::Calendars,
    tasks: tasks::Tasks,
    mailed: Vec<String>,
    /// Counts changes, and so gives ids, tags and tokens.
    tick: u64,
    /// Earlier tokens have expired.
    oldest_token: u64,
}

/// The form of Calendar's guide "Handle API errors", with the `status` and `details` of the newer APIs (AIP-193).
fn error(status: u16, reason: &str) -> Answered {
    let body = json!({"code": status, "message": reason, "status": reason, "errors": [{"reason": reason}], "details": [{"reason": reason}]});
    Answered::new(status, json!({"error": body}))
}

fn require(holds: bool, status: u16, reason: &str) -> Result<(), Answered> {
    if holds { Ok(()) } else { Err(error(status, reason)) }
}

/// Calendar's guide "Get specific versions of resources". That Tasks does the same is assumed.
fn precondition(asked: &Asked, item: &Json) -> Result<(), Answered> {
    require(
        ["", item["etag"].as_str().unwrap_or_default()].contains(&asked.header("if-match")),
        412,
        "conditionNotMet",
    )
}

impl Google {
    fn next(&mut self) -> u64 {
        self.tick += 1;
        self.tick
    }

    /// The change after which a request's sync token reports. Read harshly, a feed repeats the last change before it.
    fn since(&self, asked: &Asked, expired: Answered) -> Result<Option<u64>, Answered> {
        let Some(token) = asked.get("syncToken") else { return Ok(None) };
        let tick = token.parse::<u64>().ok().filter(|tick| *tick >= self.oldest_token).ok_or(expired)?;
        let is_replayed = self.reading == Reading::Harsh && tick < self.tick;
        Ok(Some(tick.saturating_sub(is_replayed.into())))
    }

    /// The sync token is only on the last page, and another may be empty (`events.list`, `maxResults`). It is that of the
    /// time of the first, so that a change made meanwhile is not skipped.
    fn page(&self, asked: &Asked, name: &str, all: Vec<&Json>, size: usize, has_token: bool) -> Answer {
        let token = asked.get("pageToken").and_then(|it| it.split_once('.'));
        let (from, tick) =
            token.map_or((0, self.tick.to_string()), |(from, tick)| (from.parse().unwrap(), tick.into()));
        let size = if self.reading == Reading::Harsh && token.is_none() && all.len() > self.page_size {
            0
        } else {
            size.min(self.page_size)
        };
        let (mut page, items) = (json!({}), Vec::from_iter(all.iter().skip(from).take(size)));
        if !items.is_empty() && asked.get("fields").is_none_or(|fields| fields.contains(name)) {
            page[name] = json!(items);
        }
        if from + size < all.len() {
            page["nextPageToken"] = format!("{}.{tick}", from + size).into();
        } else if has_token {
            page["nextSyncToken"] = tick.into();
        }
        ok(page)
    }
}

impl Service for Google {
    type Connector = GoogleConnector;
    const REMOVES_PHOTOS: bool = true;
    const KINDS_THAT_MOVE: u64 = 3;
    const REPEATS: &str = "";

    fn new(reading: Reading) -> Self {
        Self {
            reading,
            page_size: 2500,
            calendars: calendar::Calendars::new(),
            tasks: tasks::Tasks::new(),
            ..Self::default()
        }
    }

    fn connector(oauth: OAuth, url: &str, sends_invitations: bool) -> GoogleConnector {
        let connector = GoogleConnector::new(oauth).url(url).unwrap().zone("Europe/Berlin").unwrap();
        if sends_invitations { connector.send_invitations() } else { connector }
    }

    fn only_for(connector: GoogleConnector, address: &str) -> GoogleConnector {
        connector.address(address)
    }

    fn answer(&mut self, asked: &Asked) -> Answer {
        match asked.segments()[..] {
            ["v1", ref rest @ ..] => self.people(asked, rest),
            ["photos", name] => self.photo(name),
            ["calendar", "v3", ref rest @ ..] => self.calendar(asked, rest),
            ["tasks", "v1", ref rest @ ..] => self.tasks(asked, rest),
            _ => Err(error(404, "notFound")),
        }
    }

    /// Calendar's guide "Send batch requests". The parts may be carried out in any order.
    fn batch(request: &Request, each: &mut dyn FnMut(&Asked) -> Answered) -> Option<Reply> {
        let api = match &*request.path {
            "/batch" => "",
            "/batch/calendar/v3" => "/calendar/v3/",
            _ => return None,
        };
        let boundary = request.header("content-type")?.strip_prefix("multipart/mixed; boundary=")?;
        let (start, end) = (format!("--{boundary}\r\n"), format!("--{boundary}--\r\n"));
        let parts = request.body.strip_suffix(&end)?.split(&start).skip(1);
        let mut answer = |part: &str| {
            let [outer, head, body] = Vec::from_iter(part.splitn(3, "\r\n\r\n"))[..] else {
                panic!("{part}")
            };
            let id = outer.split_once("Content-ID: <").unwrap().1.trim_end_matches('>');
            let words = Vec::from_iter(head.split_whitespace());
            assert!(outer.starts_with("Content-Type: application/http") && words[1].starts_with(api));
            let headers = head
                .lines()
                .filter_map(|line| line.split_once(": "))
                .map(|(name, it)| (name.to_lowercase(), it.into()));
            let host = ("host".into(), request.header("host").unwrap().into());
            let answered =
                each(&Asked::new(words[0], words[1], headers.chain([host]).collect(), body.as_bytes()));
            let wait = answered.retry_after.map(|it| format!("Retry-After: {it}\r\n")).unwrap_or_default();
            let body = if answered.body.is_null() { String::new() } else { format!("{:#}", answered.body) };
            let status = answered.status;
            format!(
                "--batch_x\r\nContent-Type: application/http\r\nContent-ID: <response-{id}>\r\n\r\nHTTP/1.1 {status} X\r\n{wait}\r\n{body}\r\n"
            )
        };
        let body = String::from_iter(Vec::from_iter(parts).into_iter().rev().map(&mut answer));
        Some(
            Reply::new(200, body + "--batch_x--\r\n")
                .header("content-type", "multipart/mixed; boundary=batch_x"),
        )
    }

    /// A rate limit is 429 or 403 (Calendar's guide "Handle API errors").
    fn refusal(&self, status: u16) -> Answered {
        match status {
            401 => error(401, "authError"),
            429 => error(if self.reading == Reading::Harsh { 403 } else { 429 }, "rateLimitExceeded"),
            _ => error(status, "backendError"),
        }
    }

    fn check(asked: &Asked, answered: &Answered) -> Option<Vec<String>> {
        discovery::check(asked, answered)
    }

    fn mailed(&mut self) -> &mut Vec<String> {
        &mut self.mailed
    }

    fn set_page_size(&mut self, size: usize) {
        self.page_size = size;
    }

    fn path_of(target: &str) -> String {
        match target.split_once(':').unwrap() {
            ("contacts", id) => format!("/v1/{id}"),
            ("calendar", id) => format!("/calendar/v3/calendars/{id}"),
            (_, id) => format!("/tasks/v1/users/@me/lists/{id}"),
        }
    }

    fn occurrence(cloud: &StandIn<Self>, at: &str) -> (String, &'static str) {
        let events = "/calendar/v3/calendars/primary/events";
        (
            format!("{events}/{}_{}", text(&cloud.get(events)["items"][0]["id"]), at.replace(['-', ':'], "")),
            "summary",
        )
    }

    fn expire_positions(&mut self) {
        self.oldest_token = self.next();
    }
}
