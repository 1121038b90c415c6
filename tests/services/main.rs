//! What takes more than one service: signing in, and the way of real exports through them all.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail by panicking")]
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the connectors work on a network")]

#[path = "../shared/browser.rs"]
mod browser;
#[path = "../shared/cloud/mod.rs"]
mod cloud;
mod corpus;
#[path = "../shared/mock.rs"]
mod http;
mod signing_in;
mod tokens;

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see tests/run.sh"))
}
