//! A two-way connector for `.vcf` and `.ics` files: a folder with a file for each item, as khal, khard
//! and vdirsyncer keep, or one file of many.
//!
//! ```
//! use hubsync::vdir::VdirConnector;
//!
//! let laptop = VdirConnector::new().folder("contacts", "contacts/").file("calendar", "calendar.ics");
//! ```
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this adapter is file access")]

mod connector;
mod contents;
mod creating;
mod fingerprint;
mod folder;
mod listing;
mod memo;
mod names;
mod reader;
mod renames;
mod sightings;
mod single;
mod snapshot;
mod stored;
mod subfolders;
#[cfg(test)]
mod tests;
mod writing;

pub use connector::VdirConnector;
