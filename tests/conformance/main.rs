//! The conformance suites: the in-memory adapters pass them, and adapters broken on purpose do not.

#![allow(clippy::unwrap_used, reason = "helpers may fail as tests do")]

mod broken_connectors;
mod broken_feeds;
mod broken_stores;
mod flaws;
mod memory;
mod own_store;
mod selection;
