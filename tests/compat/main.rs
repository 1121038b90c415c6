//! A program written against the first release, which uses each part of the API from outside.
//!
//! It must compile and pass unchanged in every later release. Add to it; never edit what is here.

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
mod sql;
mod stores;
mod vdir;
