//! One request and its reply: credentials, redirects, time-outs and bounds.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Read as _};
use std::time::Duration;

use ureq::Body;
use ureq::http::{self, HeaderMap, HeaderValue, StatusCode, header};

use super::credentials::{self, Credentials};
use super::reply::{self, Multistatus};
use super::settings::Settings;
use super::url::Url;
use crate::host::{Clock as _, SystemClock};
use crate::{AdapterError, Call, Timestamp};

const MOST_REDIRECTS: usize = 8;
/// A server cannot put an account to sleep for longer.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Propfind,
    Report,
    Get,
    /// A GET of something that is no member of a collection, and so may be redirected to any name.
    Download,
    Put,
    Delete,
    Move,
    Mkcol,
    Mkcalendar,
    Proppatch,
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::Propfind => "PROPFIND",
            Self::Report => "REPORT",
            Self::Get | Self::Download => "GET",
            Self::Move => "MOVE",
            Self::Mkcol => "MKCOL",
            Self::Mkcalendar => "MKCALENDAR",
            Self::Proppatch => "PROPPATCH",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        }
    }

    fn is_write(self) -> bool {
        !matches!(self, Self::Propfind | Self::Report | Self::Get | Self::Download)
    }

    fn is_for_member(self) -> bool {
        self.is_write() || self == Self::Get
    }
}

pub(super) struct Request {
    method: Method,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Request {
    pub fn new(method: Method) -> Self {
        Self { method, headers: Vec::new(), body: Vec::new() }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(self, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }.header("content-type", format!("{media_type}; charset=utf-8"))
    }
}

pub(super) struct Reply {
    method: Method,
    /// Where it came from, after redirects.
    pub url: Url,
    pub status: u16,
    headers: HeaderMap,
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

    /// A sync token or a tag, if it is the second of the last change, as SOGo's are, and that may not have ended. Another change
    /// within it would not show.
    pub fn second_under_way(&self, token: &str) -> Option<i64> {
        let now = self.date().as_micros() / 1_000_000;
        token.parse().ok().filter(|second: &i64| second.abs_diff(now) <= 2)
    }

    /// Whether a proxy says that it could not reach the server, or gave up on it.
    pub fn is_gateway_failure(&self) -> bool {
        matches!(self.status, 502 | 504 | 520..=530)
    }

    /// The status, and the server's reason if it gave one.
    pub fn verdict(&self) -> String {
        let phrase = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let verdict = format!("the server answered {} {}", self.status, phrase.unwrap_or_default());
        match reply::explanation(&self.body) {
            Some(reason) => format!("{} ({reason})", verdict.trim_end()),
            None => verdict.trim_end().into(),
        }
    }

    /// The error for a status that the request should not have had.
    pub fn error(&self) -> AdapterError {
        let message = format!("{} {}: {}", self.method.name(), self.url, self.verdict());
        match self.status {
            408 | 423 | 500 | 502.. => AdapterError::retry(message),
            _ => AdapterError::misconfigured(message),
        }
    }

    pub fn multistatus(&self) -> Result<Multistatus, AdapterError> {
        if self.status != 207 {
            return Err(self.error());
        }
        Multistatus::parse(&self.body).map_err(|why| self.garbled(why))
    }

    pub fn garbled(&self, why: impl fmt::Display) -> AdapterError {
        AdapterError::retry(format!("{} {}: the reply cannot be used: {why}", self.method.name(), self.url))
    }
}

/// Why there is no reply to act on.
pub(super) enum Failure {
    /// The request was certainly not carried out.
    Declined(AdapterError),
    /// It may have been carried out.
    Lost(AdapterError),
    /// The reply is cut short or too large, perhaps for one row's sake.
    Spoilt(AdapterError),
}

impl From<Failure> for AdapterError {
    fn from(failure: Failure) -> Self {
        let (Failure::Declined(error) | Failure::Lost(error) | Failure::Spoilt(error)) = failure;
        error
    }
}

/// Makes the requests of one call.
pub(super) struct Client<'a> {
    pub settings: &'a Settings,
    pub call: &'a Call<'a>,
    credentials: RefCell<Option<Credentials>>,
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings, call: &'a Call<'a>) -> Self {
        Self { settings, call, credentials: RefCell::new(None) }
    }

    pub fn is_late(&self) -> bool {
        self.call.is_overdue()
    }

    pub fn send(&self, url: &Url, request: &Request) -> Result<Reply, Failure> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            self.check_encryption(&url).map_err(Failure::Declined)?;
            let reply = self.send_signed(&url, request)?;
            match reply.status {
                301 | 302 | 307 | 308 => url = redirect(&reply).map_err(Failure::Declined)?,
                303 if !request.method.is_write() => url = redirect(&reply).map_err(Failure::Declined)?,
                401 => return Err(Failure::Declined(self.unauthorized(&url))),
                429 | 503 => return Err(Failure::Declined(busy(&reply))),
                _ => return Ok(reply),
            }
        }
        let message = format!("{url}: the server redirected more than {MOST_REDIRECTS} times");
        Err(Failure::Declined(AdapterError::misconfigured(message)))
    }

    /// Every request passes here, whether its URL was configured, remembered, linked to or redirected to.
    fn check_encryption(&self, url: &Url) -> Result<(), AdapterError> {
        let settings = self.settings;
        let is_private = settings.credentials.is_some() || settings.base.is_secure();
        if !is_private || url.is_secure() || url.is_loopback() || settings.allows_http {
            return Ok(());
        }
        Err(AdapterError::misconfigured(format!(
            "{url} is not encrypted, so nothing was sent to it. Use https, or on a network that you trust \
             turn on the option allow_http"
        )))
    }

    pub fn may_sign(&self, url: &Url) -> bool {
        credentials::may_receive(url, &self.settings.base, &self.settings.trusted_hosts)
    }

    fn ask_for_credentials(&self) -> Result<Option<Credentials>, Failure> {
        let credentials = self
            .settings
            .credentials
            .as_ref()
            .map(|ask| ask(self.call))
            .transpose()
            .map_err(Failure::Declined)?;
        self.credentials.replace(credentials.clone());
        Ok(credentials)
    }

    fn send_signed(&self, url: &Url, request: &Request) -> Result<Reply, Failure> {
        if !self.may_sign(url) {
            return self.exchange(url, request, None);
        }
        let known = self.credentials.borrow().clone();
        let first = if known.is_some() { known } else { self.ask_for_credentials()? };
        let reply = self.send_as(first.as_ref(), url, request)?;
        if reply.status != 401 {
            return Ok(reply);
        }
        // A token may have run out since it was given. The same password again would only count
        // towards a lock-out.
        match self.ask_for_credentials()? {
            second if second == first => Ok(reply),
            second => self.send_as(second.as_ref(), url, request),
        }
    }

    /// A refusal that sets a new challenge is answered once.
    fn send_as(
        &self,
        credentials: Option<&Credentials>,
        url: &Url,
        request: &Request,
    ) -> Result<Reply, Failure> {
        let challenges = &self.settings.challenges;
        let attempt = || {
            let header = credentials.map(|it| it.header(challenges, request.method.name(), url));
            self.exchange(url, request, header.transpose().map_err(Failure::Declined)?.as_ref())
        };
        let reply = attempt()?;
        let offered =
            reply.headers.get_all(header::WWW_AUTHENTICATE).into_iter().filter_map(|it| it.to_str().ok());
        let is_challenged = reply.status == 401
            && credentials
                .and_then(Credentials::user)
                .is_some_and(|user| challenges.note(url, user, offered));
        if is_challenged { attempt() } else { Ok(reply) }
    }

    fn exchange(&self, url: &Url, request: &Request, signed: Option<&HeaderValue>) -> Result<Reply, Failure> {
        let method = request.method;
        let place = format!("{} {url}", method.name());
        if self.is_late() {
            return Err(Failure::Declined(AdapterError::retry(format!(
                "{place}: the call's deadline has passed"
            ))));
        }
        let response = match self.run(url, request, signed) {
            // The server may have closed a pooled connection just as it was taken.
            Err(ureq::Error::Io(error)) if !method.is_write() && is_hang_up(&error) => {
                self.run(url, request, signed)
            }
            response => response,
        };
        let (head, body) = response.map_err(|error| self.failure(&place, &error))?.into_parts();
        let (status, mut bytes) = (head.status.as_u16(), Vec::new());
        if head.status.is_success() && !method.is_write() {
            bytes = self.read(&place, body)?;
        } else {
            // The status is the answer, whatever becomes of its explanation.
            _ = body.into_reader().take(reply::MOST_EXPLANATION_BYTES as u64).read_to_end(&mut bytes);
        }
        Ok(Reply { method, url: url.clone(), status, headers: head.headers, body: bytes })
    }

    fn run(
        &self,
        url: &Url,
        request: &Request,
        signed: Option<&HeaderValue>,
    ) -> Result<http::Response<Body>, ureq::Error> {
        let mut head = http::Request::builder().method(request.method.name()).uri(url.whole());
        for (name, value) in &request.headers {
            head = head.header(*name, value);
        }
        if let Some(authorization) = signed {
            head = head.header(header::AUTHORIZATION, authorization);
        }
        match request.body.as_slice() {
            [] => self.run_in_time(url, head.body(())?),
            body => self.run_in_time(url, head.body(body)?),
        }
    }

    fn run_in_time(
        &self,
        url: &Url,
        mut request: http::Request<impl ureq::AsSendBody>,
    ) -> Result<http::Response<Body>, ureq::Error> {
        // With no proxy before it to add TLS, SOGo closes every connection, and does not always say so.
        if url.is_sogos() && !url.is_secure() {
            request.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
        }
        let agent = self.settings.transport.agent(url, self.may_sign(url));
        agent.run(agent.configure_request(request).timeout_global(Some(self.settings.timeout)).build())
    }

    fn read(&self, place: &str, body: Body) -> Result<Vec<u8>, Failure> {
        let most = self.settings.max_reply_bytes;
        let oversized = || {
            let message = format!("{place}: the reply is larger than the limit of {most} bytes");
            Failure::Spoilt(AdapterError::misconfigured(message))
        };
        if body.content_length().is_some_and(|length| length > most) {
            return Err(oversized());
        }
        // Growing as it arrives would need room for the reply twice.
        let mut bytes = Vec::new();
        let announced = body.content_length().and_then(|length| usize::try_from(length).ok());
        bytes.try_reserve_exact(announced.unwrap_or(0)).map_err(|_| oversized())?;
        // Counted here, after decompression.
        match body
            .into_reader()
            .take(most.saturating_add(1))
            .read_to_end(&mut bytes)
            .map_err(ureq::Error::from)
        {
            Ok(length) if length as u64 > most => Err(oversized()),
            Ok(_) => Ok(bytes),
            Err(error @ ureq::Error::Timeout(_)) => Err(self.failure(place, &error)),
            Err(error) => Err(Failure::Spoilt(AdapterError::retry(format!(
                "{place}: the reply was cut short: {error}"
            )))),
        }
    }

    fn failure(&self, place: &str, error: &ureq::Error) -> Failure {
        use rustls::AlertDescription as Alert;
        use ureq::Error as E;
        let tls = match error {
            E::Rustls(error) => Some(error),
            E::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
            _ => None,
        };
        let unreachable = || {
            Failure::Declined(AdapterError::retry(format!("{place}: the server cannot be reached: {error}")))
        };
        match (error, tls) {
            (_, Some(error @ rustls::Error::InvalidCertificate(_))) => {
                let message = format!("{place}: the server's certificate is not trusted: {error}");
                Failure::Declined(AdapterError::misconfigured(message))
            }
            (
                _,
                Some(rustls::Error::AlertReceived(
                    alert @ (Alert::CertificateRequired
                    | Alert::BadCertificate
                    | Alert::UnknownCA
                    | Alert::CertificateExpired
                    | Alert::CertificateRevoked),
                )),
            ) => {
                let message = format!(
                    "{place}: the server wants a client certificate that it trusts ({alert:?}); give one as client_certificate"
                );
                Failure::Declined(AdapterError::misconfigured(message))
            }
            (E::Http(_) | E::BadUri(_) | E::Tls(_), _) => {
                Failure::Declined(AdapterError::rejected(format!("{place}: it cannot be sent: {error}")))
            }
            (E::HostNotFound | E::ConnectionFailed | E::ConnectProxyFailed(_), _) => unreachable(),
            (E::Io(error), _) if error.kind() == io::ErrorKind::ConnectionRefused => unreachable(),
            (E::Timeout(_), _) => {
                let message = format!("{place}: timed out after {:?}", self.settings.timeout);
                Failure::Lost(AdapterError::retry(message))
            }
            _ => Failure::Lost(AdapterError::retry(format!("{place}: {error}"))),
        }
    }

    fn unauthorized(&self, url: &Url) -> AdapterError {
        if self.settings.credentials.is_none() {
            AdapterError::sign_in(format!("{url}: the server wants credentials, and none were given"))
        } else if self.may_sign(url) {
            AdapterError::sign_in(format!("{url}: the server refused the credentials"))
        } else {
            AdapterError::misconfigured(format!(
                "{url} wants credentials, but they are meant for {}; use that URL instead, or trust its host",
                self.settings.base
            ))
        }
    }
}

fn time(text: &str) -> Option<Timestamp> {
    Some(Timestamp::from_micros(chrono::DateTime::parse_from_rfc2822(text).ok()?.timestamp_micros()))
}

fn busy(reply: &Reply) -> AdapterError {
    let message = format!("{}: {}", reply.url, reply.verdict());
    let wait = reply.header("retry-after").and_then(|after| {
        after
            .trim()
            .parse()
            .map(Duration::from_secs)
            .ok()
            .or_else(|| Some(time(after)?.duration_since(reply.date())))
    });
    match wait {
        Some(wait) => AdapterError::retry_after(wait.min(LONGEST_WAIT), message),
        None => AdapterError::retry(message),
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

/// Where a redirect leads, if it is safe to follow.
fn redirect(reply: &Reply) -> Result<Url, AdapterError> {
    let refuse =
        |why: String| AdapterError::misconfigured(format!("{}: the server redirects {why}", reply.url));
    let location = reply.header("location").ok_or_else(|| refuse("without saying where to".into()))?;
    let next = reply.url.join(location).map_err(|why| refuse(format!("to an unusable URL: {why}")))?;
    if reply.url.is_secure() && !next.is_secure() {
        return Err(refuse(format!("to {next}, which is not encrypted")));
    }
    // A page for signing in answers 200 or 404 to anything, which would pass for "done" or "deleted".
    if reply.method.is_for_member() && next.name() != reply.url.name() {
        return Err(refuse(format!("to {next}, which is not the same item")));
    }
    Ok(next)
}
