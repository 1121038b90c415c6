//! What DAV makes of HTTP's replies.

use ureq::http::StatusCode;

use super::reply::{self, Multistatus};
use super::settings::Settings;
use super::url::Url;
use crate::adapters::http;
pub(super) use crate::adapters::http::{Failure, Method, Reply, Request};
use crate::{AdapterError, Call};

/// Makes the requests of one call.
pub(super) struct Client<'a> {
    pub settings: &'a Settings,
    pub call: &'a Call<'a>,
    pub http: http::Client<'a>,
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings, call: &'a Call<'a>) -> Self {
        Self { settings, call, http: http::Client::new(&settings.access, call) }
    }

    pub fn send(&self, url: &Url, request: &Request) -> Result<Reply, Failure> {
        match self.http.send(url, request)? {
            busy @ Reply { status: 429 | 503, .. } => Err(Failure::Declined(AdapterError::retry_after(
                busy.wait(),
                format!("{}: {}", busy.url, busy.verdict()),
            ))),
            reply => Ok(reply),
        }
    }
}

impl Reply {
    /// A sync token or a tag, if it is the second of the last change, as SOGo's are, and that may not have ended. Another change
    /// within it would not show.
    pub(super) fn second_under_way(&self, token: &str) -> Option<i64> {
        let now = self.date().as_micros() / 1_000_000;
        token.parse().ok().filter(|second: &i64| second.abs_diff(now) <= 2)
    }

    /// The status, and the server's reason if it gave one.
    pub(super) fn verdict(&self) -> String {
        let phrase = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let verdict = format!("the server answered {} {}", self.status, phrase.unwrap_or_default());
        match reply::explanation(&self.body) {
            Some(reason) => format!("{} ({reason})", verdict.trim_end()),
            None => verdict.trim_end().into(),
        }
    }

    /// The error for a status that the request should not have had.
    pub(super) fn error(&self) -> AdapterError {
        let message = format!("{} {}: {}", self.method.name(), self.url, self.verdict());
        match self.status {
            408 | 423 | 500 | 502.. => AdapterError::retry(message),
            _ => AdapterError::misconfigured(message),
        }
    }

    pub(super) fn multistatus(&self) -> Result<Multistatus, AdapterError> {
        if self.status != 207 {
            return Err(self.error());
        }
        Multistatus::parse(&self.body).map_err(|why| self.garbled(why))
    }
}
