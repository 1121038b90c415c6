//! A two-way connector for Google's contacts, calendars and tasks.
//!
//! ```
//! use hubsync::google::{self, GoogleConnector};
//! use hubsync::oauth::{OAuth, TokenFolder};
//!
//! let client = google::client("1234.apps.googleusercontent.com", "its secret");
//! let google = GoogleConnector::new(OAuth::person(client, TokenFolder::new("tokens"))?).zone("Europe/London")?;
//! # Ok::<(), hubsync::AdapterError>(())
//! ```
//!
//! It has not been run against Google itself. `docs/google.md` says what it has been run against, what it holds, and how
//! to register a client.

mod api;
mod calendar;
mod calendars;
mod event;
mod groups;
mod people;
mod person;
mod series;
mod tasks;

use super::cloud::Kind;
use super::cloud::connector::{Cloud, cloud_connector};
use super::cloud::settings::Settings;
use crate::AdapterError;
use crate::oauth::{Client, OAuth};

/// The scopes that the connector needs for contacts, events and tasks.
pub const SCOPES: [&str; 3] = [
    "https://www.googleapis.com/auth/contacts",
    "https://www.googleapis.com/auth/calendar",
    "https://www.googleapis.com/auth/tasks",
];

/// A client that is registered with Google as a desktop app. It asks for the [`SCOPES`], and for the person's address.
pub fn client(id: impl Into<String>, secret: impl Into<String>) -> Client {
    Client::new(id, "https://accounts.google.com/o/oauth2/v2/auth", "https://oauth2.googleapis.com/token")
        .secret(secret)
        .scopes(["openid", "email"].into_iter().chain(SCOPES))
        // Without these, only the first sign-in is given a refresh token.
        .parameter("access_type", "offline")
        .parameter("prompt", "consent")
}

/// Reaches any number of Google accounts, each of which has its address as its id. Clones share their connections.
///
/// A context's target is one that [`folders`](crate::Connector::folders) gives, or Google's id for a calendar, a task list or
/// a contact group. Without one, the context has the account's contacts, its primary calendar or its default list.
#[derive(Clone)]
pub struct GoogleConnector(Cloud);

impl GoogleConnector {
    /// A connector whose accounts get their tokens from `oauth`. It makes no request yet.
    pub fn new(oauth: OAuth) -> Self {
        let service = |kind| match kind {
            Kind::Contacts => &people::SERVICE,
            Kind::Events => &calendar::SERVICE,
            Kind::Tasks => &tasks::SERVICE,
        };
        Self(Cloud { settings: Settings::new(oauth, &api::HOSTS), service })
    }
}

cloud_connector!(GoogleConnector);
