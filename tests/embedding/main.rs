//! The hub inside a product: typed records, a system that a team shares, and a customer's whole life.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::disallowed_methods,
    reason = "tests, some with files and threads"
)]

mod erasure;
mod lifetime;
#[cfg(feature = "metrics")]
mod meters;
mod pages;
mod private_fields;
mod sharing;
mod spelling;
mod team;
#[path = "../shared/time.rs"]
mod time;
mod typed;
