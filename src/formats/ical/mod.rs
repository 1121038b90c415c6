//! iCalendar events, tasks and journals, to and from records.
//!
//! A [`Calendar`] is a file of any number of items. An [`Item`] is one series with its exceptions. It
//! keeps its bytes, so a change rewrites only the lines that it touches. `docs/ical.md` lists the
//! fields and the limits.
//!
//! ```
//! use hubsync::Patch;
//! use hubsync::ical::{Component, Item};
//!
//! let file = "BEGIN:VCALENDAR\nBEGIN:VTODO\nuid:1\nSUMMARY:Oil\nEND:VTODO\nEND:VCALENDAR\n";
//! let mut item = Item::parse(file.as_bytes())?;
//! assert_eq!((item.kind(), item.to_record().text("title")), (Component::Task, Some("Oil")));
//!
//! item.apply(&Patch::new().set("title", "Oil the engine"))?;
//! assert_eq!(item.as_bytes(), file.replace("Oil", "Oil the engine").as_bytes());
//!
//! let copy = Item::from_record(&item.to_record(), Component::Task)?;
//! assert_eq!(copy.to_record(), item.to_record());
//! # Ok::<(), hubsync::ical::Error>(())
//! ```
//!
// `outline` finds and checks a file's components, and `tree` takes an item's apart. `read` gives each
// line's share of a record, and `edit` compares those shares to find the lines to keep. `series` does
// both for a whole item.

mod calendar;
mod component;
mod edit;
mod expand;
mod extras;
mod item;
mod layout;
mod names;
mod occurrences;
mod outline;
mod people;
mod property;
mod read;
mod rule;
mod series;
mod times;
mod tree;
mod write;
mod zones;

pub use super::shared::{Error, ErrorKind};
pub use calendar::Calendar;
pub use component::Component;
pub use item::Item;
