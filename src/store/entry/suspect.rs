//! A change to a row that waits for the guard.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::record::{Bytes, FieldName, Record, Timestamp, Version};
use crate::store::{HoldKind, Mark, Marks};

/// A change that could be part of an accident. It is not merged, and the link's bases stand still, until the
/// guard has seen what else changed in the context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Suspect {
    pub review: Review,
    /// The hub's fields that merging the row would change.
    pub changes: BTreeSet<FieldName>,
    /// Those of them that are held, and that a rejection puts back.
    pub held: BTreeSet<FieldName>,
    /// Held fields that may have a real edit too. A rejection reports each as a conflict.
    pub disputed: BTreeSet<FieldName>,
    /// The row has changed further since it was held or decided, and the guard has yet to weigh that.
    pub has_grown: bool,
    pub before: Before,
    /// The row as it was read.
    pub fields: Record,
    pub version: Option<Version>,
    pub modified: Option<Timestamp>,
    pub data: Option<Bytes>,
    pub read_at: Option<Timestamp>,
    /// A scan or the feed named the row, so it is not ahead of the feed's position.
    pub is_reported: bool,
}

/// The link's state before the row was read. One that had no row is live while its new row waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Before {
    Present,
    Gone,
    Missing,
    Removed,
}

/// How far a suspect change has come through the guard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Review {
    #[default]
    #[serde(rename = "proposed")]
    Proposed,
    #[serde(rename = "held")]
    Held(HoldKind),
    #[serde(rename = "approved")]
    Approved(HoldKind),
    #[serde(rename = "rejected")]
    Rejected(HoldKind),
}

impl Review {
    pub fn is_held(self) -> bool {
        matches!(self, Self::Held(_))
    }

    /// Whether a person has approved or rejected it.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Approved(_) | Self::Rejected(_))
    }

    pub fn marks(self) -> Marks {
        Marks::default()
            .with(Mark::Suspect, !self.is_held())
            .with(Mark::HeldClear, self == Self::Held(HoldKind::Clears))
            .with(Mark::HeldShuffle, self == Self::Held(HoldKind::Shuffle))
            .with(Mark::HeldRollback, self == Self::Held(HoldKind::Rollback))
    }
}
