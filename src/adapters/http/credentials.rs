//! Secrets, and who may be sent them.

use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http_auth::PasswordParams;
use ureq::http::{HeaderValue, Uri};

use super::digest::Challenges;
use super::url::Url;
use crate::AdapterError;

/// What signs an account in. Its `Debug` form shows no secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials(Scheme);

#[derive(Clone, PartialEq, Eq)]
enum Scheme {
    Basic { user: String, password: String },
    Bearer(String),
}

impl Credentials {
    /// A user's name and password, sent in UTF-8. A server that takes only Digest authentication is answered in that.
    pub fn basic(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self(Scheme::Basic { user: user.into(), password: password.into() })
    }

    /// An access token, such as OAuth gives.
    pub fn bearer(token: impl Into<String>) -> Self {
        Self(Scheme::Bearer(token.into()))
    }

    pub(super) fn user(&self) -> Option<&str> {
        if let Scheme::Basic { user, .. } = &self.0 { Some(user) } else { None }
    }

    pub(crate) fn token(&self) -> Option<&str> {
        if let Scheme::Bearer(token) = &self.0 {
            Some(token.as_str()).filter(|it| !it.is_empty())
        } else {
            None
        }
    }

    /// The `Authorization` header of one request.
    pub(super) fn header(
        &self,
        challenges: &Challenges,
        method: &str,
        url: &Url,
    ) -> Result<HeaderValue, AdapterError> {
        let digest = |username, password| {
            // Given a body, `http_auth` prefers `auth-int`, and does not hash it as RFC 7616 says.
            let uri = url.whole().parse::<Uri>().ok()?.path_and_query()?.to_string();
            challenges.answer(url, &PasswordParams { username, password, uri: &uri, method, body: None })
        };
        let text = match &self.0 {
            Scheme::Basic { user, password } if let Some(answer) = digest(user, password) => answer?,
            Scheme::Basic { user, .. } if user.contains(':') => {
                return Err(AdapterError::misconfigured("a user's name cannot hold a colon"));
            }
            Scheme::Basic { user, password } => {
                format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
            }
            Scheme::Bearer(token) => format!("Bearer {token}"),
        };
        let mut header = HeaderValue::try_from(text).map_err(|_| {
            AdapterError::misconfigured("the token holds a line break or a control character")
        })?;
        header.set_sensitive(true);
        Ok(header)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Scheme::Basic { user, .. } => f.debug_struct("Basic").field("user", user).finish_non_exhaustive(),
            Scheme::Bearer(_) => f.debug_struct("Bearer").finish_non_exhaustive(),
        }
    }
}

/// Whether credentials meant for `base` may go to `url`. `trusted` holds names and `*.` patterns.
pub(super) fn may_receive(url: &Url, base: &Url, trusted: &[String]) -> bool {
    let matches = |pattern: &String| match pattern.strip_prefix('*') {
        Some(suffix) => suffix.starts_with('.') && url.host().ends_with(suffix),
        None => url.host() == pattern,
    };
    url.has_origin_of(base) || url.is_upgrade_of(base) || url.is_secure() && trusted.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trusted_host_is_matched_by_whole_labels_and_only_over_tls() {
        let base = Url::parse("https://dav.example/").unwrap();
        let trusted = ["*.cloud.example".to_owned(), "one.example".to_owned(), "*".to_owned()];
        for (url, may) in [
            ("https://dav.example/x", true),
            ("https://p4.cloud.example/", true),
            ("https://one.example:8443/", true),
            ("https://dav.example:8443/", false),
            ("http://dav.example/", false),
            ("http://one.example/", false),
            ("https://stormcloud.example/", false),
            ("https://one.example.other.example/", false),
        ] {
            assert_eq!(may_receive(&Url::parse(url).unwrap(), &base, &trusted), may, "{url}");
        }
    }
}
