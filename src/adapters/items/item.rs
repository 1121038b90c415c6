//! One contact, or one event or task with its exceptions.

use super::Format;
use crate::vcard::{self, Card};
use crate::{Patch, Record, ical};

/// The field that is `4.0` for a card of that version, and otherwise absent.
const VERSION: &str = "vcard_version";

/// An item with its bytes, which a change keeps wherever it can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    Card(Card),
    Calendar(ical::Item),
}

/// Why bytes are no item of the format asked for, or a record cannot be one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// A sound item of another domain, such as a task among events.
    #[error("it is a {}", .0.component())]
    OtherKind(Format),
    #[error("{0}")]
    Invalid(String),
}

impl From<&vcard::Error> for Fault {
    fn from(error: &vcard::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<vcard::Error> for Fault {
    fn from(error: vcard::Error) -> Self {
        Self::from(&error)
    }
}

impl Item {
    /// Reads bytes that hold exactly one item.
    pub fn parse(format: Format, bytes: &[u8]) -> Result<Self, Fault> {
        let item = match format {
            Format::Card => Self::Card(Card::parse(bytes)?),
            Format::Calendar(_) => Self::Calendar(ical::Item::parse(bytes)?),
        };
        if item.format() == format { Ok(item) } else { Err(Fault::OtherKind(item.format())) }
    }

    /// A new item in UTF-8. A card is of version 3.0, which every program takes, and has an FN.
    pub fn from_record(format: Format, record: &Record) -> Result<Self, Fault> {
        Ok(match format {
            Format::Card => Self::Card(Card::from_record(record, vcard::Version::V3_0)?),
            Format::Calendar(kind) => Self::Calendar(ical::Item::from_record(record, kind)?),
        })
    }

    /// As [`from_record`](Self::from_record), but the record of a 4.0 card gives a 4.0 card.
    pub fn like_original(format: Format, record: &Record) -> Result<Self, Fault> {
        match (format, record.text(VERSION)) {
            (Format::Card, Some("4.0")) => Ok(Self::Card(Card::from_record(record, vcard::Version::V4_0)?)),
            _ => Self::from_record(format, record),
        }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Card(_) => Format::Card,
            Self::Calendar(item) => Format::Calendar(item.kind()),
        }
    }

    pub fn to_record(&self) -> Record {
        match self {
            Self::Card(card) if card.version() == vcard::Version::V4_0 => {
                card.to_record().with(VERSION, "4.0")
            }
            Self::Card(card) => card.to_record(),
            Self::Calendar(item) => item.to_record(),
        }
    }

    /// Rewrites only the lines whose meaning changes. On an error the item is as it was.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), Fault> {
        match self {
            Self::Card(card) => Ok(card.apply(patch)?),
            Self::Calendar(item) => Ok(item.apply(patch)?),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Card(card) => card.as_bytes(),
            Self::Calendar(item) => item.as_bytes(),
        }
    }
}
