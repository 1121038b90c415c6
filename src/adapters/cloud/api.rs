//! Requests to a JSON service: singly or in batches, and no faster than it allows.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::json::{Json, Paths as _};
use super::memory::Memory;
use crate::adapters::http::{Access, Client, Failure, Method, Reply, Request, Url};
use crate::host::{Clock as _, SystemClock};
use crate::{AdapterError, Call, ErrorKind, Outcome, Timestamp};

/// A wait up to this long is sat out within the call. A longer one is left to the hub.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often in a row the same requests are throttled before the call gives up.
const MOST_TRIES: u32 = 5;
/// Graph takes 4 MB in a request.
const MOST_BATCH_BYTES: usize = 3 << 20;
const MOST_REASON_CHARS: usize = 300;
/// A listing that goes on for longer is taken to be endless.
pub(crate) const MOST_PAGES: usize = 10_000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'~');

/// Text as one segment of a path, or one value in a query.
pub(crate) fn escape(text: &str) -> impl Display {
    // `..` would lead up even when it is escaped once.
    let is_dots = !text.is_empty() && text.len() <= 2 && text.bytes().all(|byte| byte == b'.');
    if is_dots { text.replace('.', "%252E") } else { utf8_percent_encode(text, ESCAPED).to_string() }
}

/// One request.
#[derive(Clone, Debug)]
pub(crate) struct Ask {
    pub method: Method,
    /// With its query, from the host's root.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Option<Json>,
}

impl Ask {
    pub fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, path: path.into(), headers: Vec::new(), body: None }
    }

    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::Get, path)
    }

    /// Adds a parameter to the query, if it has a value.
    pub fn query<'v>(mut self, name: &str, value: impl Into<Option<&'v str>>) -> Self {
        if let Some(value) = value.into() {
            self.path = format!(
                "{}{}{name}={}",
                self.path,
                if self.path.contains('?') { '&' } else { '?' },
                escape(value)
            );
        }
        self
    }

    /// Adds a header, if it has a value that a header can hold.
    pub fn header<'v>(mut self, name: &'static str, value: impl Into<Option<&'v str>>) -> Self {
        let value = value.into().filter(|value| !value.contains(char::is_control));
        self.headers.extend(value.map(|value| (name, value.to_owned())));
        self
    }

    pub fn body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn request(&self) -> Request {
        let request = Request { headers: self.headers.clone(), ..Request::new(self.method) }.wanting_body();
        match &self.body {
            Some(body) => request.body("application/json", body.to_string()),
            None => request,
        }
    }
}

/// The service's answer to one request.
#[derive(Clone, Debug, Default)]
pub(crate) struct Answer {
    pub status: u16,
    /// Null if it is not JSON.
    pub body: Json,
    /// The body, if it is not JSON.
    pub bytes: Vec<u8>,
    pub wait: Option<Duration>,
}

impl Answer {
    pub fn new(status: u16, bytes: Vec<u8>, wait: Option<Duration>) -> Self {
        match serde_json::from_slice(&bytes) {
            Ok(body) => Self { status, body, bytes: Vec::new(), wait },
            Err(_) => Self { status, body: Json::Null, bytes, wait },
        }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_absent(&self) -> bool {
        // A proxy's page is no word of the service's.
        matches!(self.status, 404 | 410) && self.body.at("/error").is_object()
    }

    /// Whether the error has this code or reason.
    pub fn says(&self, word: &str) -> bool {
        let reasons = ["/error/errors", "/error/details"].into_iter().flat_map(|it| self.body.list(it));
        let codes = ["/error/code", "/error/status"].map(|it| self.body.text(it));
        reasons.map(|it| it.text("/reason")).chain(codes).flatten().any(|it| it.eq_ignore_ascii_case(word))
    }
}

pub(crate) type Sent = Result<Answer, Failure>;

/// How one of a service's APIs differs from the others.
pub(crate) struct Dialect {
    /// For messages. APIs of one name share a quota.
    pub name: &'static str,
    pub batch_path: &'static str,
    pub batch_size: usize,
    pub pack: fn(&[&Ask]) -> Request,
    /// The answers in a batch's reply, each with the place of its request.
    pub unpack: fn(&Reply) -> Vec<(usize, Answer)>,
    /// Whether the request was turned away, to be made again later.
    pub is_throttled: fn(&Answer) -> bool,
}

/// How many microseconds the service's clock is ahead of this machine's.
#[derive(Default)]
struct Skew(Mutex<i64>);

/// Makes the requests of one call.
pub(crate) struct Api<'a> {
    pub call: &'a Call<'a>,
    pub base: &'a Url,
    dialect: &'static Dialect,
    client: Client<'a>,
    /// How many writes have been carried out.
    pub writes: Cell<usize>,
}

impl<'a> Api<'a> {
    pub fn new(access: &'a Access, dialect: &'static Dialect, call: &'a Call<'a>) -> Self {
        Self { call, base: &access.base, dialect, client: Client::new(access, call), writes: Cell::new(0) }
    }

    /// The time on the service's clock.
    pub fn now(&self) -> Timestamp {
        let skew = self.call.scratch::<Skew>().0.lock().map_or(0, |skew| *skew);
        Timestamp::from_micros(SystemClock.now().as_micros().saturating_add(skew))
    }

    /// The body of a success.
    pub fn fetch(&self, ask: &Ask) -> Result<Json, AdapterError> {
        self.body(self.send(ask)?)
    }

    pub fn body(&self, answer: Answer) -> Result<Json, AdapterError> {
        match answer.is_success() {
            true if answer.body.is_object() || answer.status == 204 => Ok(answer.body),
            true => Err(self.garbled("it is not JSON")),
            false => Err(self.error(&answer)),
        }
    }

    pub fn send(&self, ask: &Ask) -> Sent {
        self.send_all(std::slice::from_ref(ask)).pop().unwrap_or_else(|| Err(self.unanswered()))
    }

    /// One result for each, in order. The service may carry them out in any order.
    pub fn send_all(&self, asks: &[Ask]) -> Vec<Sent> {
        let sizes =
            Vec::from_iter(asks.iter().map(|ask| ask.body.as_ref().map_or(0, |it| it.to_string().len())));
        self.persist(asks.len(), |waiting| {
            let mut bytes = 0;
            let fit = waiting.iter().take(self.dialect.batch_size).take_while(|at| {
                bytes += sizes[**at];
                bytes <= MOST_BATCH_BYTES
            });
            let count = fit.count().max(1);
            match Vec::from_iter(waiting.iter().take(count).map(|at| &asks[*at]))[..] {
                [ask] => Ok(vec![self.alone(&self.url(&ask.path)?, &ask.request())?]),
                ref batch => self.batch(batch),
            }
        })
    }

    /// A request that is no JSON, or to another host. That is sent no token.
    pub fn send_to(&self, url: &Url, request: &Request) -> Sent {
        let mut sent = self.persist(1, |_| Ok(vec![self.alone(url, request)?]));
        sent.pop().unwrap_or_else(|| Err(self.unanswered()))
    }

    pub fn url(&self, path: &str) -> Result<Url, AdapterError> {
        self.base
            .join(&format!("{}{path}", self.base.path().trim_end_matches('/')))
            .map_err(|why| self.garbled(why))
    }

    /// Has `send` make the first few of the requests that are waiting, until each has its result. After an error, no
    /// more are made.
    fn persist(&self, count: usize, send: impl Fn(&[usize]) -> Result<Vec<Sent>, AdapterError>) -> Vec<Sent> {
        let mut results = Vec::from_iter((0..count).map(|_| None));
        let stop = self.fill_in(&mut results, send).err();
        let stop = Failure::Declined(stop.unwrap_or_else(|| AdapterError::retry("it was not sent")));
        results.into_iter().map(|sent| sent.unwrap_or_else(|| Err(stop.again()))).collect()
    }

    fn fill_in(
        &self,
        results: &mut [Option<Sent>],
        send: impl Fn(&[usize]) -> Result<Vec<Sent>, AdapterError>,
    ) -> Result<(), AdapterError> {
        self.check_wait()?;
        let mut waiting = Vec::from_iter(0..results.len());
        // Both count from the last time that a request got through.
        let (mut tries, mut has_renewed) = (0, false);
        while !waiting.is_empty() {
            let (before, mut throttled, mut is_refused) = (waiting.len(), None, false);
            for (&at, sent) in waiting.iter().zip(send(&waiting)?) {
                match sent {
                    Ok(answer) if (self.dialect.is_throttled)(&answer) => {
                        throttled = throttled.max(Some(answer.wait))
                    }
                    // A token can run out between the parts of a batch.
                    Ok(Answer { status: 401, .. }) => is_refused = true,
                    sent => results[at] = Some(sent),
                }
            }
            waiting.retain(|at| results[*at].is_none());
            if waiting.len() < before {
                (tries, has_renewed) = (0, false);
            } else {
                tries += 1;
            }
            if is_refused {
                if has_renewed || !self.client.renew_credentials()? {
                    return Err(self.client.unauthorized(self.base));
                }
                has_renewed = true;
            }
            if let Some(wait) = throttled {
                self.pause(wait, tries)?;
            }
        }
        Ok(())
    }

    fn check_wait(&self) -> Result<(), AdapterError> {
        let until = Memory::of(self.call).waits.remove(self.dialect.name);
        until
            .filter(|until| *until > self.call.now())
            .map_or(Ok(()), |until| Err(self.busy(until.duration_since(self.call.now()))))
    }

    /// With no time named, both services ask for waits that double. A long one is for the whole account, since the
    /// quota is.
    fn pause(&self, asked: Option<Duration>, tries: u32) -> Result<(), AdapterError> {
        let wait = asked.unwrap_or(Duration::from_secs(1 << tries.saturating_sub(1)));
        if tries < MOST_TRIES && wait <= LONGEST_PAUSE && self.call.time_left().is_none_or(|left| wait < left)
        {
            #[allow(clippy::disallowed_methods, reason = "the service has asked for it")]
            std::thread::sleep(wait);
            return Ok(());
        }
        Memory::change(self.call, |it| it.waits.insert(self.dialect.name.into(), self.call.now() + wait));
        Err(self.busy(wait))
    }

    fn busy(&self, wait: Duration) -> AdapterError {
        AdapterError::retry_after(
            wait,
            format!("{} has had too many requests for this account", self.dialect.name),
        )
    }

    /// The outer error is that of a request which was certainly not carried out.
    fn exchange(&self, url: &Url, request: &Request) -> Result<Result<Reply, Failure>, AdapterError> {
        match self.client.send(url, request) {
            Err(Failure::Declined(error)) => Err(error),
            sent => Ok(sent.inspect(|reply| {
                let skew = reply.date().as_micros().saturating_sub(SystemClock.now().as_micros());
                if let Ok(mut known) = self.call.scratch::<Skew>().0.lock() {
                    *known = skew;
                }
            })),
        }
    }

    fn alone(&self, url: &Url, request: &Request) -> Result<Sent, AdapterError> {
        let answer =
            |reply: Reply| Answer { wait: reply.wait(), ..Answer::new(reply.status, reply.body, None) };
        Ok(self.exchange(url, request)?.map(answer))
    }

    fn batch(&self, asks: &[&Ask]) -> Result<Vec<Sent>, AdapterError> {
        let request = (self.dialect.pack)(asks).wanting_body();
        let send = || self.exchange(&self.url(self.dialect.batch_path)?, &request);
        let mut sent = send()?;
        // The server may have closed a pooled connection just as it was taken.
        if sent.is_err() && asks.iter().all(|ask| !ask.method.is_write()) {
            sent = send()?;
        }
        let reply = match sent {
            Ok(reply) => reply,
            Err(failure) => return Ok(asks.iter().map(|_| Err(failure.again())).collect()),
        };
        let mut results = Vec::from_iter(asks.iter().map(|_| Err(self.unanswered())));
        let whole = Answer::new(
            reply.status,
            if reply.status == 200 { Vec::new() } else { reply.body.clone() },
            reply.wait(),
        );
        if (self.dialect.is_throttled)(&whole) {
            results.fill_with(|| Ok(whole.clone()));
        } else if whole.status >= 500 {
            results.fill_with(|| Err(Failure::Lost(self.error(&whole))));
        } else if !whole.is_success() {
            // What it says of the batch, such as 404, is not said of any item.
            return Err(self.error(&whole));
        }
        for (at, answer) in (self.dialect.unpack)(&reply) {
            if let Some(result) = results.get_mut(at) {
                *result = Ok(answer);
            }
        }
        Ok(results)
    }

    fn unanswered(&self) -> Failure {
        Failure::Lost(self.garbled("a request of the batch has no answer in it"))
    }

    pub fn garbled(&self, why: impl Display) -> AdapterError {
        AdapterError::retry(format!("the reply of {} cannot be used: {why}", self.dialect.name))
    }

    pub fn verdict(&self, answer: &Answer) -> String {
        let said = ["/error/code", "/error/message"].into_iter().filter_map(|it| answer.body.text(it));
        let said = self.client.without_token(&Vec::from_iter(said).join(": "));
        let said = String::from_iter(said.chars().take(MOST_REASON_CHARS));
        format!("{} answered {} {said}", self.dialect.name, answer.status).trim_end().into()
    }

    /// The error for a status that a request should not have had.
    pub fn error(&self, answer: &Answer) -> AdapterError {
        match answer.status {
            408 | 409 | 423 | 500.. => AdapterError::retry_after(answer.wait, self.verdict(answer)),
            _ => AdapterError::misconfigured(self.verdict(answer)),
        }
    }

    /// The body of a write that was carried out, or else its outcome.
    pub fn written(&self, sent: Sent) -> Result<Json, Outcome> {
        let answer = sent.map_err(|failure| match failure {
            Failure::Declined(error) => self.declined(&error),
            Failure::Lost(_) | Failure::Spoilt(_) => Outcome::Unknown,
        })?;
        match answer.status {
            200..300 => {
                self.writes.set(self.writes.get() + 1);
                Ok(answer.body)
            }
            _ if answer.is_absent() => Err(Outcome::Gone),
            412 => Err(Outcome::Mismatch),
            408 | 423 => Err(Outcome::RetryLater(answer.wait)),
            // Google's word for requests of one batch that got in each other's way.
            409 if answer.says("conflict") => Err(Outcome::RetryLater(answer.wait)),
            500.. => Err(Outcome::Unknown),
            _ => Err(Outcome::Rejected(self.verdict(&answer))),
        }
    }

    pub fn write(&self, ask: &Ask) -> Result<Json, Outcome> {
        self.written(self.send(ask))
    }

    /// The id of a collection that has just been made, which the answer has at this path.
    pub fn made(&self, answer: Answer, path: &str) -> Result<String, AdapterError> {
        self.accepted(&answer)?;
        answer.body.text(path).map(str::to_owned).ok_or_else(|| self.garbled("it has no id"))
    }

    /// Changes or removes a collection.
    pub fn change(&self, ask: &Ask) -> Result<(), AdapterError> {
        self.accepted(&self.send(ask)?)
    }

    fn accepted(&self, answer: &Answer) -> Result<(), AdapterError> {
        match answer.status {
            200..300 => Ok(()),
            400 | 403 | 405 | 409 => Err(AdapterError::rejected(self.verdict(answer))),
            _ => Err(self.error(answer)),
        }
    }

    /// The outcome of a write that this error kept from being made. One that lasts meets the next call too.
    pub fn declined(&self, error: &AdapterError) -> Outcome {
        match error.kind() {
            ErrorKind::Rejected => Outcome::Rejected(error.to_string()),
            _ => Outcome::RetryLater(error.wait().or(self.call.is_overdue().then_some(Duration::ZERO))),
        }
    }

    /// Gives `each` every page of a listing, from `first` on. `next` gives the request that follows a page.
    pub fn pages(
        &self,
        first: Ask,
        next: impl Fn(&Json) -> Result<Option<Ask>, AdapterError>,
        mut each: impl FnMut(Json),
    ) -> Result<(), AdapterError> {
        let mut ask = first;
        for _ in 0..MOST_PAGES {
            let page = self.fetch(&ask)?;
            let following = next(&page)?;
            each(page);
            match following {
                Some(following) if following.path == ask.path => break,
                Some(following) => ask = following,
                None => return Ok(()),
            }
        }
        Err(self.garbled("its pages do not end"))
    }
}
