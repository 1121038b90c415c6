//! The command, run as a user would run it.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "these tests run the real binary")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod accidents;
#[path = "../shared/browser.rs"]
mod browser;
#[path = "../shared/cloud/mod.rs"]
mod cloud;
mod collections;
mod configuration;
mod databases;
mod desk;
#[path = "../shared/files.rs"]
mod files;
mod formats;
mod frozen;
mod habits;
#[path = "../shared/mock.rs"]
mod http;
mod importing;
#[cfg(target_os = "linux")]
mod kills;
mod matching;
mod one_way;
mod operating;
mod places;
mod repointing;
#[cfg(unix)]
mod running;
mod secrets;
mod servers;
mod services;
mod sheets;
mod spreadsheets;
mod urls;
