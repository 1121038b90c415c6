//! OAuth 2: signing a person in, and keeping any account supplied with access tokens.
//!
//! | To act as | Once | Then give a connector |
//! |---|---|---|
//! | A person | [`SignIn`] | [`OAuth::person`] |
//! | Anyone in a Google Workspace domain | | [`OAuth::service_account`] |
//! | Anyone in a Microsoft 365 tenant | | [`OAuth::client_credentials`] |
//!
//! `docs/oauth.md` has a whole example, and says how to register a [`Client`].

mod assertion;
mod client;
mod endpoint;
mod folder;
mod sign_in;
mod source;
mod tokens;

pub use client::Client;
pub use folder::TokenFolder;
pub use sign_in::{SignIn, SignedIn};
pub use source::OAuth;
pub use tokens::{Renewal, TokenStore, Tokens};
