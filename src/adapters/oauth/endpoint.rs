//! Asking an authorization server for tokens (RFC 6749).

use std::time::Duration;

use serde::Deserialize;

use super::Client;
use super::tokens::AccessToken;
use crate::adapters::http::{self, Access, Method, Request, Url};
use crate::host::{Clock as _, SystemClock};
use crate::{AdapterError, ErrorKind};

/// For a server that does not say how long a token lasts. One that ends sooner is refused, and then renewed.
const USUAL_LIFE: Duration = Duration::from_hours(1);
const MOST_REASON_CHARS: usize = 300;
/// The parameters that no message may repeat.
const SECRETS: [&str; 5] = ["refresh_token", "client_secret", "code", "code_verifier", "assertion"];

pub(super) struct Endpoint(Access);

pub(super) struct Grant {
    pub access: AccessToken,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    access_token: Option<String>,
    /// Some servers write the number as text.
    expires_in: serde_json::Value,
    refresh_token: Option<String>,
    id_token: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// A URL to which secrets may go.
pub(super) fn private_url(text: &str) -> Result<Url, AdapterError> {
    match Url::parse(text) {
        Ok(url) if url.is_secure() || url.is_loopback() => Ok(url),
        Ok(url) => Err(AdapterError::misconfigured(format!("{url} is not encrypted; use https"))),
        Err(why) => {
            Err(AdapterError::misconfigured(format!("the authorization server's URL is unusable: {why}")))
        }
    }
}

impl Endpoint {
    pub fn new(url: &str) -> Result<Self, AdapterError> {
        // A redirect would take the secrets in the body along.
        Ok(Self(Access {
            follows_redirects: false,
            max_reply_bytes: 1 << 20,
            ..Access::new(private_url(url)?)
        }))
    }

    pub fn ask_as(&self, client: &Client, form: &[(&str, &str)]) -> Result<Grant, AdapterError> {
        let own = [("client_id", Some(&*client.id)), ("client_secret", client.secret.as_deref())];
        let own = own.into_iter().filter_map(|(name, value)| Some((name, value?)));
        self.ask(&Vec::from_iter(form.iter().copied().chain(own)))
    }

    pub fn ask(&self, form: &[(&str, &str)]) -> Result<Grant, AdapterError> {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = Request::new(Method::Post).header("accept", "application/json").wanting_body();
        let (url, began) = (&self.0.base, SystemClock.now());
        let reply = http::Client::unsigned(&self.0)
            .send(url, &request.bytes("application/x-www-form-urlencoded", body))?;
        let answer: Answer = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(token) = answer.access_token.filter(|token| reply.status == 200 && !token.is_empty()) {
            let seconds = answer.expires_in.as_u64().or_else(|| answer.expires_in.as_str()?.parse().ok());
            let expires = began + seconds.map_or(USUAL_LIFE, Duration::from_secs);
            return Ok(Grant {
                access: AccessToken { token, expires },
                refresh_token: answer.refresh_token.filter(|token| !token.is_empty()),
                id_token: answer.id_token,
            });
        }
        let secrets = form.iter().filter(|(name, value)| SECRETS.contains(name) && !value.is_empty());
        let error = answer.error.unwrap_or_default();
        let reason = format!("{error} {}", answer.error_description.unwrap_or_default());
        let reason = secrets.fold(reason, |reason, (_, secret)| reason.replace(secret, "..."));
        let reason =
            String::from_iter(reason.lines().next().unwrap_or_default().chars().take(MOST_REASON_CHARS));
        let message = format!("{url} gave no token (status {}) {reason}", reply.status).trim_end().to_owned();
        Err(match (error.as_str(), reply.status) {
            ("invalid_grant" | "interaction_required" | "consent_required" | "admin_policy_enforced", _) => {
                AdapterError::new(ErrorKind::SignIn, message)
            }
            ("temporarily_unavailable", _) | (_, 200 | 408 | 429 | 500..) => {
                AdapterError::retry_after(reply.wait(), message)
            }
            _ => AdapterError::misconfigured(message),
        })
    }
}
