//! HTTP, for every connector that speaks it.

#![cfg_attr(
    not(all(feature = "dav", feature = "microsoft")),
    allow(dead_code, unused_imports, reason = "each connector uses its own part")
)]

mod access;
mod client;
mod credentials;
mod digest;
mod message;
pub(crate) mod overlap;
pub(crate) mod transport;
pub(crate) mod url;

pub(crate) use access::{Access, Ask};
pub(crate) use client::{Client, MOST_EXPLANATION_BYTES};
pub use credentials::Credentials;
pub(crate) use message::{Failure, Method, Reply, Request, wait};
pub(crate) use url::Url;
