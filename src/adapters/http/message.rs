//! A request, its reply, and why there may be none.

use std::fmt;
use std::time::Duration;

use ureq::http::HeaderMap;

use super::url::Url;
use crate::host::{Clock as _, SystemClock};
use crate::{AdapterError, ErrorKind, Timestamp};

/// A server cannot put an account to sleep for longer.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Propfind,
    Report,
    Get,
    /// A GET of something that is no member of a collection, and so may be redirected to any name.
    Download,
    Put,
    Post,
    Patch,
    Delete,
    Move,
    Mkcol,
    Mkcalendar,
    Proppatch,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Propfind => "PROPFIND",
            Self::Report => "REPORT",
            Self::Get | Self::Download => "GET",
            Self::Move => "MOVE",
            Self::Mkcol => "MKCOL",
            Self::Mkcalendar => "MKCALENDAR",
            Self::Proppatch => "PROPPATCH",
            Self::Put => "PUT",
            Self::Post => "POST",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }

    pub fn is_write(self) -> bool {
        !matches!(self, Self::Propfind | Self::Report | Self::Get | Self::Download)
    }

    pub fn is_for_member(self) -> bool {
        self.is_write() || self == Self::Get
    }
}

pub(crate) struct Request {
    pub method: Method,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// Whether more than the status of a success is needed.
    pub wants_body: bool,
}

impl Request {
    pub fn new(method: Method) -> Self {
        Self { method, headers: Vec::new(), body: Vec::new(), wants_body: !method.is_write() }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// With a body in UTF-8.
    pub fn body(self, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        self.bytes(format!("{media_type}; charset=utf-8"), body)
    }

    pub fn bytes(self, content_type: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }.header("content-type", content_type)
    }

    pub fn wanting_body(self) -> Self {
        Self { wants_body: true, ..self }
    }
}

pub(crate) struct Reply {
    pub method: Method,
    /// Where it came from, after redirects.
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The time on the server's clock.
    pub fn date(&self) -> Timestamp {
        self.header("date").and_then(time).unwrap_or_else(|| SystemClock.now())
    }

    /// Whether a proxy says that it could not reach the server, or gave up on it.
    pub fn is_gateway_failure(&self) -> bool {
        matches!(self.status, 502 | 504 | 520..=530)
    }

    /// How long the server has asked us to wait.
    pub fn wait(&self) -> Option<Duration> {
        wait(self.header("retry-after")?, self.date())
    }

    pub fn garbled(&self, why: impl fmt::Display) -> AdapterError {
        AdapterError::retry(format!("{} {}: the reply cannot be used: {why}", self.method.name(), self.url))
    }
}

/// Why there is no reply to act on.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The request was certainly not carried out.
    Declined(AdapterError),
    /// It may have been carried out.
    Lost(AdapterError),
    /// The reply is cut short or too large, perhaps for one row's sake.
    Spoilt(AdapterError),
}

impl Failure {
    /// The same, for another request that has met it too.
    pub fn again(&self) -> Self {
        let again = |error: &AdapterError| match error.kind() {
            ErrorKind::Retry => AdapterError::retry_after(error.wait(), error.to_string()),
            kind => AdapterError::new(kind, error.to_string()),
        };
        match self {
            Self::Declined(error) => Self::Declined(again(error)),
            Self::Lost(error) => Self::Lost(again(error)),
            Self::Spoilt(error) => Self::Spoilt(again(error)),
        }
    }
}

impl From<Failure> for AdapterError {
    fn from(failure: Failure) -> Self {
        let (Failure::Declined(error) | Failure::Lost(error) | Failure::Spoilt(error)) = failure;
        error
    }
}

fn time(text: &str) -> Option<Timestamp> {
    Some(Timestamp::from_micros(chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp_micros()))
}

/// What a `Retry-After` header asks for.
pub(crate) fn wait(after: &str, now: Timestamp) -> Option<Duration> {
    let seconds = after.trim().parse().map(Duration::from_secs).ok();
    Some(seconds.or_else(|| Some(time(after)?.duration_since(now)))?.min(LONGEST_WAIT))
}
