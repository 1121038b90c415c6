//! Contacts, events and tasks as bytes, for the connectors that keep vCard and iCalendar.

#![cfg_attr(
    not(all(feature = "dav", feature = "vdir")),
    allow(dead_code, unused_imports, reason = "each connector uses its own part")
)]

mod document;
mod format;
mod item;
mod names;
mod stored;

pub(crate) use document::Document;
pub(crate) use format::Format;
pub(crate) use item::{Fault, Item};
pub(crate) use names::{safe_name, uid, with_uid, without_uid};
