//! Digest authentication (RFC 7616), for servers that take a password no other way.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use http_auth::{DigestClient, PasswordParams};

use super::url::Url;
use crate::AdapterError;

/// Past this many they are all dropped, which costs each account one request.
const MOST_CHALLENGES: usize = 10_000;

/// The last challenge that each server has set each user. Answering it again saves a refusal before every request.
#[derive(Default)]
pub(crate) struct Challenges(Mutex<HashMap<(String, String), DigestClient>>);

impl Challenges {
    fn lock(&self) -> MutexGuard<'_, HashMap<(String, String), DigestClient>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the challenge from a refusal's `WWW-Authenticate` headers. Returns whether there is one to answer: there is
    /// none if the server takes Basic too or repeats its nonce, for then the password was wrong.
    pub fn note<'h>(&self, url: &Url, user: &str, headers: impl Iterator<Item = &'h str>) -> bool {
        let offered =
            Vec::from_iter(headers.filter_map(|header| http_auth::parse_challenges(header).ok()).flatten());
        let takes_basic = offered.iter().any(|it| it.scheme.eq_ignore_ascii_case("Basic"));
        let (mut known, key) = (self.lock(), (url.host().to_owned(), user.to_owned()));
        match offered.iter().find_map(|it| DigestClient::try_from(it).ok()).filter(|_| !takes_basic) {
            Some(challenge) => {
                if known.len() >= MOST_CHALLENGES {
                    known.clear();
                }
                let (is_stale, nonce) = (challenge.stale(), challenge.nonce().to_owned());
                known.insert(key, challenge).is_none_or(|answered| is_stale || answered.nonce() != nonce)
            }
            // A server that has stopped asking for Digest is tried with Basic.
            None => known.remove(&key).is_some() && takes_basic,
        }
    }

    pub fn has(&self, url: &Url, user: &str) -> bool {
        self.lock().contains_key(&(url.host().to_owned(), user.to_owned()))
    }

    /// The `Authorization` header for a request, if its server has set a challenge.
    pub fn answer(&self, url: &Url, request: &PasswordParams<'_>) -> Option<Result<String, AdapterError>> {
        let answer =
            self.lock().get_mut(&(url.host().to_owned(), request.username.to_owned()))?.respond(request);
        Some(answer.map_err(|why| {
            AdapterError::misconfigured(format!("{url}: its Digest challenge cannot be answered: {why}"))
        }))
    }
}
