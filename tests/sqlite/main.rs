//! The SQLite store, on real files and in real processes.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    clippy::disallowed_macros,
    clippy::unwrap_used,
    clippy::panic,
    reason = "these tests use files, threads and processes, and their helpers may fail as they do"
)]

mod child;
mod conformance;
mod damage;
mod files;
mod fixture;
mod full_disk;
#[path = "../shared/hubs.rs"]
mod hubs;
mod killed;
mod sharing;
mod systems;
mod views;
mod world;
