//! Contacts, events and tasks as bytes, for the connectors that keep vCard and iCalendar.
//!
//! Both formats hold any field, in extensions where they have no property for it, so a connector on
//! this layer declares no list of fields.
#![allow(dead_code, reason = "each connector uses its own part")]

mod document;
mod format;
mod item;
mod names;

#[allow(unused_imports, reason = "each connector uses its own part")]
pub(crate) use self::{
    document::Document,
    format::Format,
    item::{Fault, Item},
    names::{safe_name, uid, with_uid},
};
