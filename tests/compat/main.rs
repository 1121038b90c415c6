//! Programs that follow the first release's manual: its samples, and the calls that its text and tables name.
//!
//! Change one only together with an upgrade step in CHANGELOG.md. Add nothing that no manual shows.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, reason = "a host does I/O")]

mod asynchronous;
mod config;
mod connector;
mod csv;
mod dav;
mod detection;
mod formats;
mod hub;
mod records;
mod samples;
mod sql;
mod stores;
mod vdir;
