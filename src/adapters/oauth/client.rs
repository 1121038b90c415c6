//! A program, as an authorization server knows it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A program that is registered with an authorization server, and what it asks for.
///
/// With serde it shows its secret. Its `Debug` form does not.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub(super) id: String,
    pub(super) secret: Option<String>,
    pub(super) authorize_url: String,
    pub(super) token_url: String,
    pub(super) scopes: Vec<String>,
    pub(super) parameters: Vec<(String, String)>,
    pub(super) redirect_host: String,
}

impl Client {
    /// A client of the server that has these two endpoints. Off this machine they must be `https`.
    pub fn new(
        id: impl Into<String>,
        authorize_url: impl Into<String>,
        token_url: impl Into<String>,
    ) -> Self {
        Self {
            id: id.into(),
            secret: None,
            authorize_url: authorize_url.into(),
            token_url: token_url.into(),
            scopes: Vec::new(),
            parameters: Vec::new(),
            redirect_host: "127.0.0.1".into(),
        }
    }

    /// Gives its secret.
    #[must_use]
    pub fn secret(self, secret: impl Into<String>) -> Self {
        Self { secret: Some(secret.into()), ..self }
    }

    /// Asks for just these scopes.
    #[must_use]
    pub fn scopes(self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { scopes: scopes.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a parameter to the page at which a person signs in, such as `login_hint`.
    #[must_use]
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Has the browser sent back to `localhost`, for a server that does not take `127.0.0.1`.
    #[must_use]
    pub fn redirects_to_localhost(self) -> Self {
        Self { redirect_host: "localhost".into(), ..self }
    }

    /// Uses other endpoints, such as those of a national cloud.
    #[must_use]
    pub fn endpoints(self, authorize_url: impl Into<String>, token_url: impl Into<String>) -> Self {
        Self { authorize_url: authorize_url.into(), token_url: token_url.into(), ..self }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("id", &self.id).field("scopes", &self.scopes).finish_non_exhaustive()
    }
}
