//! A calendar that is published as one file at a URL.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher13;

use super::http::{Client, Method, Request};
use super::lines::{folded, starts_with, unfolded};
use super::{Credentials, DavConnector, DavOptions, feed};
use crate::adapters::items::{Format, uid};
use crate::ical::{Calendar, Component};
use crate::{
    AdapterError, Call, Capabilities, Connector, DeltaPage, DeltaSource, Domain, Feed, Fields, Folder,
    Listed, Outcome, Page, PageToken, Read, Record, Row, RowId, SyncState, Version, Versions, Write,
};

const EVENTS: Format = Format::Calendar(Component::Event);
/// In a position, the hash of the file.
const FILE: &str = "file";
/// Many publishers set these anew for every download.
const STAMPS: [&str; 3] = ["stamp", "ical_dtstamp", "ical_stamps"];

/// Reads the events of a calendar feed: a timetable, say, or a country's holidays. It is downloaded only when the server says
/// that it has changed, and is never written to.
///
/// ```
/// let holidays = hubsync::dav::CalendarFeed::new("webcal://calendars.example/holidays.ics")?;
/// # Ok::<(), hubsync::AdapterError>(())
/// ```
#[derive(Clone)]
pub struct CalendarFeed(DavConnector);

/// What is kept in the account's data of the last download.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Summary {
    #[serde(rename = "url")]
    url: String,
    #[serde(rename = "etag")]
    etag: Option<String>,
    #[serde(rename = "modified")]
    modified: Option<String>,
    #[serde(rename = "hash")]
    hash: String,
    #[serde(rename = "name")]
    name: String,
    #[serde(rename = "color")]
    color: String,
}

#[derive(Default)]
struct Events {
    rows: IndexMap<RowId, Row>,
    /// What is wrong with an event that cannot be read, and so might be any.
    fault: Option<String>,
}

/// The events are there if the file came.
type Answer = (Summary, Option<Arc<Events>>);
/// What this session has asked for.
type Fetched = Mutex<Option<Answer>>;

/// A feed's path is often all that lets anyone read it.
fn without_paths(error: &AdapterError) -> AdapterError {
    let cut = |word: &str| match word.splitn(4, '/').collect::<Vec<_>>()[..] {
        [scheme, "", host, _] => format!("{scheme}//{host}/…"),
        _ => word.to_owned(),
    };
    let message = Vec::from_iter(error.full_message().split(' ').map(cut)).join(" ");
    match error.wait() {
        Some(wait) => AdapterError::retry_after(wait, message),
        None => AdapterError::new(error.kind(), message),
    }
}

fn hash(bytes: &[u8]) -> String {
    format!("{:032x}", SipHasher13::new().hash(bytes).as_u128())
}

/// The text of one of the calendar's own properties, by the first of its names that it has.
fn property(file: &[u8], names: [&str; 2]) -> String {
    let own = || folded(file).skip(1).take_while(|line| !starts_with(line, b"BEGIN:")).map(unfolded);
    let value = names.iter().find_map(|name| {
        let line = own()
            .find(|line| [':', ';'].iter().any(|end| starts_with(line, format!("{name}{end}").as_bytes())))?;
        Some(String::from_utf8_lossy(&line).split_once(':')?.1.replace("\\,", ",").replace("\\;", ";"))
    });
    value.unwrap_or_default()
}

impl Events {
    fn parse(file: &[u8]) -> Result<Self, String> {
        let calendar = Calendar::parse(file).map_err(|error| error.to_string())?;
        // A page for signing in, or half a file, must not seem to be a calendar that has lost its events.
        if !calendar.has_whole_calendar() {
            return Err("it is no whole calendar".into());
        }
        let mut events = Self::default();
        for item in calendar.iter() {
            match item {
                Ok(item) if item.kind() == Component::Event => events.add(item.to_record()),
                Err(error) if !error.is_remark() => events.fault = Some(error.to_string()),
                _ => {}
            }
        }
        Ok(events)
    }

    fn add(&mut self, fields: Record) {
        let mut content = fields.clone();
        content.retain(|name, _| !STAMPS.contains(&name.as_str()));
        let version = hash(&serde_json::to_vec(&content).unwrap_or_default());
        let id = uid(&fields)
            .map(RowId::from)
            .filter(|id| !self.rows.contains_key(id))
            .unwrap_or_else(|| version.as_str().into());
        self.rows.insert(id.clone(), Row::new(id, fields).version(version));
    }

    /// A broken event is listed under a name of its own, so that it is reported.
    fn listed(&self) -> IndexMap<RowId, Option<Version>> {
        let broken = self.fault.iter().map(|_| ("(a broken event)".into(), None));
        self.rows.values().map(|row| (row.id.clone(), row.version.clone())).chain(broken).collect()
    }
}

impl CalendarFeed {
    /// A connector to the feed at an `https`, `http` or `webcal` URL. The last is fetched by `https`. It makes no request yet.
    pub fn new(url: &str) -> Result<Self, AdapterError> {
        let is_webcal = |(scheme, _): &(&str, &str)| {
            ["webcal", "webcals"].iter().any(|it| scheme.eq_ignore_ascii_case(it))
        };
        let url = url
            .trim()
            .split_once("://")
            .filter(is_webcal)
            .map_or(url.into(), |(_, rest)| format!("https://{rest}"));
        DavConnector::new(&url).map(Self)
    }

    /// As [`DavConnector::credentials`].
    #[must_use]
    pub fn credentials(
        self,
        ask: impl Fn(&Call<'_>) -> Result<Credentials, AdapterError> + Send + Sync + 'static,
    ) -> Self {
        Self(self.0.credentials(ask))
    }

    /// As [`DavConnector::options`].
    pub fn options(self, options: DavOptions) -> Result<Self, AdapterError> {
        self.0.options(options).map(Self)
    }

    /// Asks at most once in a session, and once more if the events of a file that has not changed are wanted after all.
    fn fetch(&self, call: &Call<'_>, needs_events: bool) -> Result<Answer, AdapterError> {
        self.ask(call, needs_events).map_err(|error| without_paths(&error))
    }

    fn ask(&self, call: &Call<'_>, needs_events: bool) -> Result<Answer, AdapterError> {
        let (scratch, url) = (call.scratch::<Fetched>(), &self.0.settings.access.base);
        let mut fetched = scratch.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = fetched.clone().filter(|(_, events)| events.is_some() || !needs_events) {
            return Ok(known);
        }
        let last = call.account_data().and_then(|data| serde_json::from_slice::<Summary>(&data).ok());
        let last = last.filter(|last| last.url == url.whole() && !needs_events);
        let conditions =
            last.iter().flat_map(|it| [("if-none-match", &it.etag), ("if-modified-since", &it.modified)]);
        let request = conditions.filter_map(|(name, value)| Some((name, value.as_ref()?))).fold(
            Request::new(Method::Download).header("accept", "text/calendar, */*;q=0.1"),
            |request, (name, value)| request.header(name, value),
        );
        let reply = Client::new(&self.0.settings, call).send(url, &request)?;
        let answer = match (reply.status, last) {
            (304, Some(last)) => (last, None),
            (200 | 203, _) => {
                let events = Events::parse(&reply.body).map_err(|why| reply.garbled(why))?;
                let header = |name| reply.header(name).map(str::to_owned);
                let summary = Summary {
                    url: url.whole(),
                    etag: header("etag"),
                    // It may change again within the second.
                    modified: header("last-modified").filter(|time| Some(time) != header("date").as_ref()),
                    hash: hash(&reply.body),
                    name: property(&reply.body, ["X-WR-CALNAME", "NAME"]),
                    color: property(&reply.body, ["X-APPLE-CALENDAR-COLOR", "COLOR"]),
                };
                call.set_account_data(serde_json::to_vec(&summary).map_err(AdapterError::retry)?);
                (summary, Some(Arc::new(events)))
            }
            _ => return Err(reply.error()),
        };
        Ok(fetched.insert(answer).clone())
    }

    fn events(&self, call: &Call<'_>) -> Result<(Summary, Arc<Events>), AdapterError> {
        self.fetch(call, true).map(|(summary, events)| (summary, events.unwrap_or_default()))
    }
}

/// Its path is often its secret.
impl fmt::Debug for CalendarFeed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CalendarFeed")
            .field("host", &self.0.settings.access.base.host())
            .finish_non_exhaustive()
    }
}

impl Connector for CalendarFeed {
    fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::new(self.events(call)?.1.listed().into_iter().map(|(id, version)| Listed::Id(id, version))))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let (_, events) = self.events(call)?;
        let lacking = || events.fault.clone().map_or(Read::Absent, Read::Unreadable);
        Ok(ids.iter().map(|id| events.rows.get(id).cloned().map_or_else(lacking, Read::Found)).collect())
    }

    fn write(&self, _: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        Ok(vec![Outcome::Rejected("a calendar feed is only read".into()); writes.len()])
    }

    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        Ok(Capabilities::new().versions(Versions::Repeating).batch_size(10_000))
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn supports(&self, domain: &Domain) -> bool {
        Format::of(domain) == Some(EVENTS)
    }

    fn fields(&self, _: &Domain) -> Fields {
        EVENTS.fields()
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        Some(self)
    }

    /// Just one. Its id is made of the URL, so that it never passes for a calendar of the user's own.
    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        let (Summary { name, color, url, .. }, _) = self.fetch(call, false)?;
        let name = if name.trim().is_empty() { self.0.settings.access.base.host() } else { &name };
        let mut folder =
            Folder::with_id("feed", format!("feed-{:.8}", hash(url.as_bytes()))).name(name).color(&color);
        folder.is_read_only = true;
        Ok(vec![folder])
    }
}

impl DeltaSource for CalendarFeed {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        let (summary, events) = self.events(call)?;
        Ok(feed::with_etags(SyncState::new().with(FILE, summary.hash), events.listed()))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        if state.text(FILE) == Some(&self.fetch(call, false)?.0.hash) {
            return Ok(DeltaPage::default());
        }
        let (summary, events) = self.events(call)?;
        Ok(feed::compare_etags(state, events.listed()).set(FILE, summary.hash))
    }
}
