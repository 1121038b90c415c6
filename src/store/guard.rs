//! What the guard remembers, on links and in the ledger.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::document::{is_default, micros, optional_micros};
use super::{Key, Mark};
use crate::record::{FieldName, SessionId, Timestamp};

/// What a context's held changes look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HoldKind {
    /// Too many records vanished, or all of them.
    #[serde(rename = "deletes")]
    Deletes,
    /// Too many records lost the same field.
    #[serde(rename = "clears")]
    Clears,
    /// Values that identify records changed places among them, or were overwritten in bulk.
    #[serde(rename = "shuffle")]
    Shuffle,
    /// The context is as it was at an earlier time.
    #[serde(rename = "rollback")]
    Rollback,
    /// A folder that its account [follows](crate::Account::follow) is gone.
    #[serde(rename = "vanished")]
    Vanished,
}

impl HoldKind {
    /// The marks of the links in a batch of this kind. A rollback takes in its context's held deletes.
    pub(crate) fn marks(self) -> &'static [Mark] {
        match self {
            Self::Deletes => &[Mark::HeldDelete],
            Self::Clears => &[Mark::HeldClear],
            Self::Vanished => &[],
            Self::Shuffle => &[Mark::HeldShuffle],
            Self::Rollback => &[Mark::HeldRollback, Mark::HeldDelete],
        }
    }
}

/// Orders the changes to a context's rows. Each sync has two steps: what its users had changed, and then
/// what the hub wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Step(u32);

impl Step {
    pub fn of_users(sync: u32) -> Self {
        Self(sync.saturating_mul(2))
    }

    pub fn of_hub(sync: u32) -> Self {
        Self(sync.saturating_mul(2) | 1)
    }

    pub fn is_hubs(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn sync(self) -> u32 {
        self.0 / 2
    }
}

/// A value that a row had until some step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FormerValue {
    #[serde(rename = "field")]
    pub field: FieldName,
    #[serde(rename = "hash")]
    pub hash: Key,
    #[serde(rename = "until")]
    pub until: Step,
    /// If the value that followed was itself a former one, the step until which the row had had it.
    #[serde(rename = "cancels", default, skip_serializing_if = "is_default")]
    pub cancels: Option<Step>,
}

/// What the guard remembers of one context. Every list in it is bounded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GuardState {
    /// The number of the sync that is under way. Only syncs that changed a row are counted.
    #[serde(rename = "sync", skip_serializing_if = "is_default")]
    pub sync: u32,
    /// The latest steps, oldest first.
    #[serde(rename = "steps", skip_serializing_if = "is_default")]
    pub steps: Vec<StepSize>,
    /// The rows that were deleted last, oldest first.
    #[serde(rename = "tombstones", skip_serializing_if = "is_default")]
    pub tombstones: Vec<Tombstone>,
    /// How many rows this sync has found with a new version and the same content.
    #[serde(rename = "rewritten", skip_serializing_if = "is_default")]
    pub rewritten: u64,
    /// Since when the context has looked emptied or rolled back. What its users have changed since then is
    /// in a stand-in for the real data.
    #[serde(rename = "away_since", skip_serializing_if = "is_default")]
    pub away_since: Option<Step>,
    /// The deletes and clears that have passed lately.
    #[serde(rename = "losses", skip_serializing_if = "is_default")]
    pub losses: Vec<Loss>,
    /// The last hold of each kind but deletes.
    #[serde(rename = "holds", skip_serializing_if = "is_default")]
    pub holds: Vec<HoldState>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StepSize {
    #[serde(rename = "step")]
    pub step: Step,
    #[serde(rename = "at", with = "micros")]
    pub at: Timestamp,
    /// How many rows were last changed in it.
    #[serde(rename = "rows")]
    pub rows: u64,
    /// How many of those it left as they had been just before some earlier step, oldest first.
    #[serde(rename = "cancels", default, skip_serializing_if = "is_default")]
    pub cancels: Vec<(Step, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tombstone {
    /// The row's strongest join key.
    #[serde(rename = "key")]
    pub key: Key,
    #[serde(rename = "step")]
    pub step: Step,
    #[serde(rename = "born", default, skip_serializing_if = "is_default")]
    pub born: Option<Step>,
}

/// Records that were deleted, or that lost one field, at about one time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Loss {
    #[serde(rename = "field", default, skip_serializing_if = "is_default")]
    pub field: Option<FieldName>,
    #[serde(rename = "at", with = "micros")]
    pub at: Timestamp,
    #[serde(rename = "records")]
    pub records: u64,
    /// At least this many other records were found to have the field.
    #[serde(rename = "others", default, skip_serializing_if = "is_default")]
    pub others: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HoldState {
    #[serde(rename = "kind")]
    pub kind: HoldKind,
    /// The last session to add to it. `None` once it has lapsed or been decided, which an undo can reverse.
    #[serde(rename = "session", default, skip_serializing_if = "is_default")]
    pub session: Option<SessionId>,
    #[serde(rename = "fields", default, skip_serializing_if = "is_default")]
    pub fields: BTreeSet<FieldName>,
    /// For a rollback, the time of the first change that it undoes.
    #[serde(rename = "as_of", with = "optional_micros", default, skip_serializing_if = "is_default")]
    pub as_of: Option<Timestamp>,
}

impl GuardState {
    /// The hold of this kind, if it waits for a person.
    pub fn hold(&self, kind: HoldKind) -> Option<&HoldState> {
        self.holds.iter().find(|hold| hold.kind == kind && hold.session.is_some())
    }
}
