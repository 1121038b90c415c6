//! What Google's three APIs have in common: batches, throttling and pages.

use crate::adapters::cloud::Kind;
use crate::adapters::cloud::api::{Answer, Api, Ask, Dialect};
use crate::adapters::cloud::json::{Json, Paths as _};
use crate::adapters::cloud::settings::Settings;
use crate::adapters::http::{self, Method, Reply, Request};
use crate::{AdapterError, Call, Change, DeltaPage, SyncState};

pub(super) const HOSTS: [&str; 3] =
    ["https://people.googleapis.com/", "https://www.googleapis.com/", "https://tasks.googleapis.com/"];
/// No part can have it at the start of a line, since JSON is written with no line breaks.
const BOUNDARY: &str = "hubsync-batch";
/// The entries of a sync state.
pub(super) const TOKEN: &str = "token";
const PAGE: &str = "page";

/// Larger batches are allowed, but only run into the limits on rate.
const fn dialect(name: &'static str, batch_path: &'static str) -> Dialect {
    Dialect { name, batch_path, batch_size: 50, pack, unpack, is_throttled }
}

static DIALECTS: [Dialect; 3] = [
    dialect("Google Contacts", "/batch"),
    dialect("Google Calendar", "/batch/calendar/v3"),
    dialect("Google Tasks", "/batch"),
];

pub(super) fn open<'a>(
    settings: &'a Settings,
    call: &'a Call<'a>,
    kind: Kind,
) -> Result<Api<'a>, AdapterError> {
    Ok(Api::new(settings.host(kind as usize)?, &DIALECTS[kind as usize], call))
}

fn is_throttled(answer: &Answer) -> bool {
    let reasons = [
        "rateLimitExceeded",
        "userRateLimitExceeded",
        "quotaExceeded",
        "dailyLimitExceeded",
        "RATE_LIMIT_EXCEEDED",
    ];
    answer.status == 429 || answer.status == 403 && reasons.iter().any(|reason| answer.says(reason))
}

fn pack(asks: &[&Ask]) -> Request {
    let part = |(at, ask): (usize, &&Ask)| {
        let request = ask.request();
        let headers =
            String::from_iter(request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        format!(
            "--{BOUNDARY}\r\nContent-Type: application/http\r\nContent-ID: <{at}>\r\n\r\n{} {} HTTP/1.1\r\n{headers}\r\n{}\r\n",
            ask.method.name(),
            ask.path,
            String::from_utf8_lossy(&request.body)
        )
    };
    let body = String::from_iter(asks.iter().enumerate().map(part).chain([format!("--{BOUNDARY}--\r\n")]));
    Request::new(Method::Post).bytes(format!("multipart/mixed; boundary={BOUNDARY}"), body)
}

fn unpack(reply: &Reply) -> Vec<(usize, Answer)> {
    fn header<'h>(head: &'h str, name: &str) -> Option<&'h str> {
        let mut headers = head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
    let part = |part: &str| {
        let (outer, inner) = part.split_once("\n\n")?;
        let (head, body) = inner.split_once("\n\n").unwrap_or((inner, ""));
        let at =
            header(outer, "content-id")?.trim_matches(['<', '>']).strip_prefix("response-")?.parse().ok()?;
        let wait = header(head, "retry-after").and_then(|after| http::wait(after, reply.date()));
        Some((at, Answer::new(head.split_whitespace().nth(1)?.parse().ok()?, body.trim().into(), wait)))
    };
    let boundary =
        reply.header("content-type").and_then(|it| it.split_once("boundary=")?.1.split(';').next());
    let Some(boundary) = boundary.map(|it| it.trim().trim_matches('"')) else { return Vec::new() };
    let text = format!("\n{}", String::from_utf8_lossy(&reply.body)).replace("\r\n", "\n");
    text.split(&format!("\n--{boundary}")).filter_map(part).collect()
}

/// Gives `each` every page of a listing.
pub(super) fn pages(api: &Api<'_>, ask: &Ask, each: impl FnMut(Json)) -> Result<(), AdapterError> {
    let next =
        |page: &Json| Ok(page.text("/nextPageToken").map(|token| ask.clone().query("pageToken", token)));
    api.pages(ask.clone(), next, each)
}

/// All that a listing has at this path of its pages.
pub(super) fn all(api: &Api<'_>, ask: &Ask, path: &str) -> Result<Vec<Json>, AdapterError> {
    let mut all = Vec::new();
    pages(api, ask, |page| all.extend_from_slice(page.list(path))).map(|()| all)
}

/// The token comes only on the last page, so the listing is paged through.
pub(super) fn position(api: &Api<'_>, ask: &Ask) -> Result<SyncState, AdapterError> {
    let mut token = None;
    pages(api, ask, |page| token = page.text("/nextSyncToken").map(str::to_owned))?;
    Ok(SyncState::new().with(TOKEN, token.ok_or_else(|| api.garbled("it has no sync token"))?))
}

/// The listing's request for the changes since a state.
pub(super) fn since(ask: Ask, state: &SyncState) -> Result<Ask, AdapterError> {
    let token = state.text(TOKEN).ok_or_else(|| AdapterError::cursor_expired("there is no sync token"))?;
    Ok(ask.query("syncToken", token).query("pageToken", state.text(PAGE)))
}

/// A page of a feed, whose changes `read` finds.
pub(super) fn changes(
    api: &Api<'_>,
    answer: Answer,
    read: impl FnOnce(&Json) -> Vec<Change>,
) -> Result<DeltaPage, AdapterError> {
    // A page's token that has waited out a crash is refused with 400 too.
    if matches!(answer.status, 400 | 410) {
        return Err(AdapterError::cursor_expired(api.verdict(&answer)));
    }
    let page = api.body(answer)?;
    match (page.text("/nextPageToken"), page.text("/nextSyncToken")) {
        (Some(next), _) => Ok(DeltaPage::new(read(&page)).set_temporary(PAGE, next).more()),
        (None, Some(token)) => Ok(DeltaPage::new(read(&page)).set(TOKEN, token)),
        (None, None) => Err(api.garbled("it has no sync token")),
    }
}
