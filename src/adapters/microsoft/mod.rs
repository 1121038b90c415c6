//! A two-way connector for the contacts, calendars and To Do lists of Microsoft 365 and Outlook.com, through Graph.
//!
//! ```
//! use hubsync::microsoft::{self, MicrosoftConnector};
//! use hubsync::oauth::OAuth;
//!
//! let client = microsoft::company_client("its application id", "corp.example", "its secret");
//! let exchange = MicrosoftConnector::new(OAuth::client_credentials(client)?).zone("Europe/London")?;
//! # Ok::<(), hubsync::AdapterError>(())
//! ```
//!
//! It has not been run against Microsoft itself. `docs/microsoft.md` says what it has been run against, what it holds, and
//! how to register a client.

mod api;
mod calendar;
mod contact;
mod contacts;
mod event;
mod folders;
mod pattern;
mod properties;
mod series;
mod task;
mod todo;

use super::cloud::Kind;
use super::cloud::api::escape;
use super::cloud::connector::{Cloud, cloud_connector};
use super::cloud::settings::Settings;
use crate::AdapterError;
use crate::oauth::{Client, OAuth};

/// The delegated permissions that the connector needs for contacts, events and tasks.
pub const SCOPES: [&str; 3] = ["Contacts.ReadWrite", "Calendars.ReadWrite", "Tasks.ReadWrite"];

/// A client that people sign in to, registered as a desktop application. It asks for the [`SCOPES`], and for the person's
/// address. `tenant` is a company's domain or id, or `common` for any account.
pub fn client(id: impl Into<String>, tenant: &str) -> Client {
    let endpoint = |name| format!("https://login.microsoftonline.com/{}/oauth2/v2.0/{name}", escape(tenant));
    Client::new(id, endpoint("authorize"), endpoint("token"))
        .scopes(["openid", "email", "profile", "offline_access"].into_iter().chain(SCOPES))
        .parameter("prompt", "select_account")
        .redirects_to_localhost()
}

/// A client that signs in as itself, with the application permissions that a company's administrator has granted it.
pub fn company_client(id: impl Into<String>, tenant: &str, secret: impl Into<String>) -> Client {
    client(id, tenant).secret(secret).scopes(["https://graph.microsoft.com/.default"])
}

/// Reaches any number of mailboxes, each of which has its address as its account's id. Clones share their connections.
///
/// A context's target is one that [`folders`](crate::Connector::folders) gives, or Graph's id for a contact folder, a calendar
/// or a task list. Without one, the context has the mailbox's default.
#[derive(Clone)]
pub struct MicrosoftConnector(Cloud);

impl MicrosoftConnector {
    /// A connector whose accounts get their tokens from `oauth`. It makes no request yet.
    pub fn new(oauth: OAuth) -> Self {
        let service = |kind| match kind {
            Kind::Contacts => &contacts::SERVICE,
            Kind::Events => &calendar::SERVICE,
            Kind::Tasks => &todo::SERVICE,
        };
        Self(Cloud { settings: Settings::new(oauth, &[api::HOST]), service })
    }
}

cloud_connector!(MicrosoftConnector);
