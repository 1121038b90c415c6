//! The connector for folders and files of vCard and iCalendar.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "these tests use real files")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod accidents;
mod calendars;
mod conformance;
mod corpus;
mod faults;
#[path = "../shared/files.rs"]
mod files;
mod folders;
#[path = "../shared/hubs.rs"]
mod hubs;
mod one_file;
mod world;
