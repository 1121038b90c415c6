//! One contact, or one event or task with its exceptions.

use super::Format;
use crate::vcard::{self, Card};
use crate::{Patch, Record};

/// An item with its bytes, which a change keeps wherever it can.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    Card(Card),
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
        match format {
            Format::Card => Card::parse(bytes).map(Self::Card).map_err(|error| (&error).into()),
        }
    }

    /// A new item in UTF-8. A card is of version 3.0, which every program takes, and has an FN.
    pub fn from_record(format: Format, record: &Record) -> Result<Self, Fault> {
        match format {
            Format::Card => Card::from_record(record, vcard::Version::V3_0)
                .map(Self::Card)
                .map_err(|error| (&error).into()),
        }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Card(_) => Format::Card,
        }
    }

    pub fn to_record(&self) -> Record {
        match self {
            Self::Card(card) => card.to_record(),
        }
    }

    /// Rewrites only the lines whose meaning changes. On an error the item is as it was.
    pub fn apply(&mut self, patch: &Patch) -> Result<(), Fault> {
        match self {
            Self::Card(card) => card.apply(patch).map_err(|error| (&error).into()),
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Card(card) => card.as_bytes(),
        }
    }
}
