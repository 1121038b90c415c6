//! One request and its reply: credentials, redirects, time-outs and bounds.

use std::io::{self, Read as _};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ureq::Body;
use ureq::http::{self, HeaderValue, header};

use super::access::Access;
use super::credentials::{self, Credentials};
use super::message::{Failure, Method, Reply, Request};
use super::url::Url;
use crate::{AdapterError, Call};

/// So much is read of a refusal, or of a reply whose status is the answer.
pub(crate) const MOST_EXPLANATION_BYTES: usize = 64 << 10;
const MOST_REDIRECTS: usize = 8;

/// Makes the requests of one call.
pub(crate) struct Client<'a> {
    access: &'a Access,
    /// `None` outside a connector's call, as at a sign-in. Nothing is then signed.
    call: Option<&'a Call<'a>>,
    credentials: Mutex<Known>,
}

/// What the host has said of a call's credentials.
#[derive(Default)]
struct Known {
    current: Option<Credentials>,
    /// It was asked for others, and gave the same.
    has_no_others: bool,
    failure: Option<Failure>,
}

impl<'a> Client<'a> {
    pub fn new(access: &'a Access, call: &'a Call<'a>) -> Self {
        Self { call: Some(call), ..Self::unsigned(access) }
    }

    pub fn unsigned(access: &'a Access) -> Self {
        Self { access, call: None, credentials: Mutex::default() }
    }

    pub fn is_late(&self) -> bool {
        self.call.is_some_and(Call::is_overdue)
    }

    pub fn send(&self, url: &Url, request: &Request) -> Result<Reply, Failure> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            self.check_encryption(&url).map_err(Failure::Declined)?;
            let reply = self.send_signed(&url, request)?;
            match reply.status {
                301..=308 if !self.access.follows_redirects => return Ok(reply),
                301 | 302 | 307 | 308 => url = redirect(&reply).map_err(Failure::Declined)?,
                303 if !request.method.is_write() => url = redirect(&reply).map_err(Failure::Declined)?,
                401 if self.call.is_some() => return Err(Failure::Declined(self.unauthorized(&url))),
                _ => return Ok(reply),
            }
        }
        let message = format!("{url}: the server redirected more than {MOST_REDIRECTS} times");
        Err(Failure::Declined(AdapterError::misconfigured(message)))
    }

    /// Every request passes here, whether its URL was configured, remembered, linked to or redirected to.
    fn check_encryption(&self, url: &Url) -> Result<(), AdapterError> {
        let access = self.access;
        let is_private = access.credentials.is_some() || access.base.is_secure();
        if !is_private || url.is_secure() || url.is_loopback() || access.allows_http {
            return Ok(());
        }
        Err(AdapterError::misconfigured(format!(
            "{url} is not encrypted, so nothing was sent to it. Use https, or on a network that you trust \
             turn on the option allow_http"
        )))
    }

    pub fn may_sign(&self, url: &Url) -> bool {
        credentials::may_receive(url, &self.access.base, &self.access.trusted_hosts)
    }

    fn known_credentials(&self) -> MutexGuard<'_, Known> {
        self.credentials.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The credentials to send. The host is asked once, and again for each that are `refused`, however many requests
    /// are in flight.
    fn credentials(&self, refused: Option<&Credentials>) -> Result<Option<Credentials>, Failure> {
        let mut known = self.known_credentials();
        if let Some(failure) = &known.failure {
            return Err(failure.again());
        }
        if known.current.is_none() || known.current.as_ref() == refused && !known.has_no_others {
            let asked = self.access.credentials.as_ref().zip(self.call).map(|(ask, call)| ask(call, refused));
            match asked.transpose() {
                Ok(new) => {
                    (known.has_no_others, known.current) = (new.is_some() && new == known.current, new)
                }
                Err(error) => return Err(known.failure.insert(Failure::Declined(error)).again()),
            }
        }
        Ok(known.current.clone())
    }

    /// The credentials that were last sent have been refused. Returns whether there are others to try.
    pub fn renew_credentials(&self) -> Result<bool, Failure> {
        let refused = self.known_credentials().current.clone();
        Ok(self.credentials(refused.as_ref())? != refused)
    }

    /// Whether the server counts this user's requests, as Digest does, so that they must arrive in order.
    pub fn must_keep_order(&self, url: &Url) -> bool {
        let known = self.known_credentials();
        known
            .current
            .as_ref()
            .and_then(Credentials::user)
            .is_some_and(|user| self.access.challenges.has(url, user))
    }

    /// A server's words, without the token that it may have repeated in them.
    pub fn without_token(&self, text: &str) -> String {
        self.known_credentials()
            .current
            .iter()
            .filter_map(Credentials::token)
            .fold(text.into(), |text: String, it| text.replace(it, "..."))
    }

    fn send_signed(&self, url: &Url, request: &Request) -> Result<Reply, Failure> {
        if !self.may_sign(url) {
            return self.exchange(url, request, None);
        }
        let first = self.credentials(None)?;
        let reply = self.send_as(first.as_ref(), url, request)?;
        if reply.status != 401 {
            return Ok(reply);
        }
        // A token may have run out, but the same password again would only count towards a lock-out.
        let second = self.credentials(first.as_ref())?;
        if second == first { Ok(reply) } else { self.send_as(second.as_ref(), url, request) }
    }

    /// A refusal that sets a new challenge is answered once.
    fn send_as(
        &self,
        credentials: Option<&Credentials>,
        url: &Url,
        request: &Request,
    ) -> Result<Reply, Failure> {
        let challenges = &self.access.challenges;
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
        if head.status.is_success() && request.wants_body {
            bytes = self.read(&place, body)?;
        } else {
            // The status is the answer, whatever becomes of its explanation.
            _ = body.into_reader().take(MOST_EXPLANATION_BYTES as u64).read_to_end(&mut bytes);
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
            // A POST with no length is refused by some servers.
            [] if request.method != Method::Post => self.run_in_time(url, head.body(())?),
            body => self.run_in_time(url, head.body(body)?),
        }
    }

    fn run_in_time(
        &self,
        url: &Url,
        mut request: http::Request<impl ureq::AsSendBody>,
    ) -> Result<http::Response<Body>, ureq::Error> {
        if (self.access.hangs_up)(url) {
            request.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
        }
        let agent = self.access.transport.agent(url, self.may_sign(url));
        agent.run(agent.configure_request(request).timeout_global(Some(self.access.timeout)).build())
    }

    fn read(&self, place: &str, body: Body) -> Result<Vec<u8>, Failure> {
        let most = self.access.max_reply_bytes;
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
                let message = format!("{place}: timed out after {:?}", self.access.timeout);
                Failure::Lost(AdapterError::retry(message))
            }
            _ => Failure::Lost(AdapterError::retry(format!("{place}: {error}"))),
        }
    }

    pub fn unauthorized(&self, url: &Url) -> AdapterError {
        if self.access.credentials.is_none() {
            AdapterError::sign_in(format!("{url}: the server wants credentials, and none were given"))
        } else if self.may_sign(url) {
            AdapterError::sign_in(format!("{url}: the server refused the credentials"))
        } else {
            AdapterError::misconfigured(format!(
                "{url} wants credentials, but they are meant for {}; use that URL instead, or trust its host",
                self.access.base
            ))
        }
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
