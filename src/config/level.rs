//! Which way changes may flow.

use serde::{Deserialize, Serialize};

/// Which way changes flow, seen from the connected system.
///
/// A context runs at the intersection of its own level and those of its connector, domain and
/// binding. Two directions make four levels, so there will be no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Neither way.
    None,
    /// Changes leave the system. Nothing is written to it.
    OutboundOnly,
    /// Changes are written to the system. Nothing in it enters the hub.
    InboundOnly,
    /// Both ways.
    #[default]
    Full,
}

impl Level {
    /// Its name in configuration and in a store's views.
    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::OutboundOnly => "outbound_only",
            Self::InboundOnly => "inbound_only",
            Self::None => "none",
        }
    }

    /// What both levels allow.
    #[must_use]
    pub fn intersect(self, other: Self) -> Self {
        match (self, other) {
            (Self::Full, level) | (level, Self::Full) => level,
            _ if self == other => self,
            _ => Self::None,
        }
    }

    /// Whether the system's changes enter the hub.
    pub fn gives(self) -> bool {
        matches!(self, Self::OutboundOnly | Self::Full)
    }

    /// Whether the hub's changes are written to the system.
    pub fn receives(self) -> bool {
        matches!(self, Self::InboundOnly | Self::Full)
    }
}

/// What becomes of edits and deletes that the hub does not take from a system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Untaken {
    /// They stand until the hub changes that cell.
    #[default]
    Stand,
    /// They are reverted.
    Mirror,
}

/// A choice among creates, updates and deletes. With serde it is a list, such as `["create", "update"]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "Vec<Operation>")]
pub struct Operations(u8);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Create,
    Update,
    Delete,
}

impl Operations {
    /// None of the three.
    pub const NONE: Self = Self(0);
    /// New rows.
    pub const CREATE: Self = Self(1);
    /// Changes to fields.
    pub const UPDATE: Self = Self(2);
    /// Removal of rows.
    pub const DELETE: Self = Self(4);
    /// All three.
    pub const ALL: Self = Self(7);

    /// Whether all of `other` is among these.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// These, less `other`.
    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0.into()
    }
}

impl Default for Operations {
    fn default() -> Self {
        Self::ALL
    }
}

impl std::ops::BitOr for Operations {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl From<Vec<Operation>> for Operations {
    fn from(operations: Vec<Operation>) -> Self {
        operations.into_iter().fold(Self::NONE, |all, operation| {
            all | match operation {
                Operation::Create => Self::CREATE,
                Operation::Update => Self::UPDATE,
                Operation::Delete => Self::DELETE,
            }
        })
    }
}
