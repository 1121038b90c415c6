//! A two-way connector for CardDAV address books and CalDAV calendars, and one that reads a published calendar.
//!
//! ```
//! use hubsync::dav::{Credentials, DavConnector};
//!
//! let server = DavConnector::new("https://dav.example/")?
//!     .credentials(|call| Ok(Credentials::basic(call.account().as_str(), "correct horse")));
//! # Ok::<(), hubsync::AdapterError>(())
//! ```
//!
//! `docs/dav.md` says how collections are found, what is sent, and what the limits are.

mod answers;
mod batch;
mod calendar_feed;
mod collection;
mod connector;
mod consent;
mod discovery;
mod escape;
mod feed;
mod folders;
mod http;
mod learnt;
mod lines;
mod options;
mod originals;
mod remembered;
mod reply;
mod requests;
mod scheduling;
mod settings;
mod srv;
#[cfg(test)]
mod tests;
mod url;
mod window;
mod writes;

pub use super::http::Credentials;
pub use calendar_feed::CalendarFeed;
pub use connector::DavConnector;
pub use folders::Explored;
pub use options::DavOptions;
pub use scheduling::Scheduling;
