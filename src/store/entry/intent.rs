//! Writes whose results the hub has not seen.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::connector::Versions;
use crate::record::RowId;
use crate::record::{CreateKey, FieldName, Record, Timestamp, Version};
use crate::store::document::micros;
use crate::store::{ContextId, LinkIndex, Mark, Marks};

/// A write, committed before it is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Intent {
    pub action: Action,
    pub fate: Fate,
    /// The whole row as it should become.
    pub row: Record,
    /// The hub's fields at the time.
    pub hub: Record,
    /// The hub's names for what an update sends.
    pub fields: BTreeSet<FieldName>,
    pub expected: Option<Version>,
    /// The row that an update or a delete names, unless it is of format 1.
    pub row_id: Option<RowId>,
    /// The row was last seen under another version, so this cannot land unless a user first changes it back.
    pub is_overtaken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    #[serde(rename = "create")]
    Create(CreateKey),
    #[serde(rename = "update")]
    Update,
    #[serde(rename = "delete")]
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    /// It may land until then.
    #[serde(rename = "doubt", with = "micros")]
    Doubt(Timestamp),
    /// It landed, and what the system made of it has not been seen.
    #[serde(rename = "landed")]
    Landed(Proof),
}

/// How we know that a write landed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Proof {
    /// The call said so, perhaps with the version that it made.
    #[serde(rename = "receipt")]
    Receipt(Option<Version>),
    /// An earlier session saw the row that this create made, but could not commit what it held.
    #[serde(rename = "seen")]
    Seen,
    /// The row is certainly from this create, but may be much older.
    #[serde(rename = "found")]
    Found,
    /// The row is probably from this create, but could be a user's own.
    #[serde(rename = "guessed")]
    Guessed,
}

/// A create that was given up, remembered in case its copy turns up after all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LostCreate {
    pub context: ContextId,
    pub create: Intent,
    pub forget_at: Timestamp,
}

impl Intent {
    pub fn in_doubt_until(&self) -> Option<Timestamp> {
        if let Fate::Doubt(until) = self.fate { Some(until) } else { None }
    }

    /// Whether its row has been seen under a version that it does not name.
    pub fn expects_other_than(&self, seen: Option<&Version>) -> bool {
        seen.is_some() && self.expected.as_ref() != seen
    }

    /// Notes whether the version that it names is past. Returns whether it can still land.
    pub fn note_version(&mut self, versions: Versions, is_past: bool) -> bool {
        let is_past = is_past && !self.is_create();
        self.is_overtaken = is_past && versions.are_checked() && self.expected.is_some();
        !(is_past && versions == Versions::Unique)
    }

    pub fn is_in_doubt(&self) -> bool {
        matches!(self.fate, Fate::Doubt(_))
    }

    pub fn create_key(&self) -> Option<CreateKey> {
        if let Action::Create(key) = self.action { Some(key) } else { None }
    }

    pub fn is_create(&self) -> bool {
        self.create_key().is_some()
    }

    /// Whether it is a create whose row may really be a user's own.
    pub fn is_guessed(&self) -> bool {
        self.fate == Fate::Landed(Proof::Guessed)
    }

    /// Whether it is an update that may yet land on this row.
    pub fn may_update(&self, row: &RowId, now: Timestamp) -> bool {
        self.action == Action::Update
            && self.row_id.as_ref() == Some(row)
            && self.in_doubt_until() > Some(now)
    }

    pub fn sends(&self, field: &FieldName) -> bool {
        self.is_create() || self.fields.contains(field)
    }
}

impl LostCreate {
    /// How long after giving a create up its copy is still recognised.
    pub const REMEMBERED: Duration = Duration::from_hours(30 * 24);

    pub fn index(&self) -> LinkIndex<'_> {
        LinkIndex {
            context: self.context,
            row: None,
            present: false,
            version: None,
            marks: Marks::default().with(Mark::Abandoned, true),
            due: Some(self.forget_at),
            status: "create given up",
            error: None,
        }
    }
}
