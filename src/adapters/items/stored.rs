//! What an item reads back as, worked out without writing it.

use super::{Format, Item};
use crate::ical::Component;
use crate::vcard::{Card, Version};
use crate::{Capabilities, Record};

impl Format {
    /// Adds what holds for any system that keeps an item's bytes as they were written.
    pub fn declare(self, capabilities: Capabilities) -> Capabilities {
        let capabilities = capabilities.as_stored(move |fields| self.as_stored(fields));
        match self {
            Self::Card => capabilities,
            // A description's HTML goes when its text changes, and a zone stays while a time uses it.
            // The other copies must follow.
            Self::Calendar(_) => capabilities.reactions(["extras", "time_zones"]),
        }
    }

    /// `None` where that depends on the item that the fields are written to.
    pub(crate) fn as_stored(self, fields: &Record) -> Option<Record> {
        let read_as = |version| Card::from_record(fields, version).ok().map(|card| card.to_record());
        let has = |field| fields.get(field).is_some();
        let is_certain = match self {
            // A card that is edited keeps its version.
            Self::Card => read_as(Version::V3_0) == read_as(Version::V4_0),
            // An end and a duration stay together only in an item that had both.
            Self::Calendar(Component::Task) => !(has("due") && has("duration")),
            Self::Calendar(_) => !(has("end") && has("duration")),
        };
        Item::like_original(self, fields).ok().filter(|_| is_certain).map(|item| item.to_record())
    }
}
