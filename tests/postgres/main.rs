//! The PostgreSQL store, on the server that `HUBSYNC_POSTGRES` names and on clusters of the tests' own.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    clippy::disallowed_macros,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "these tests use servers, threads and processes, and their helpers may fail as they do"
)]

mod cluster;
mod conformance;
mod cost;
mod files;
mod fleet;
#[path = "../shared/hubs.rs"]
mod hubs;
mod leases;
mod lifetime;
mod opening;
mod outages;
mod process;
mod relay;
mod schema;
mod team;
#[path = "../shared/time.rs"]
mod time;
mod tls;
mod views;
#[path = "../shared/wrong_clock.rs"]
mod wrong_clock;
