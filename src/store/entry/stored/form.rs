//! The stored form of a link. It also serves for an unmatched row and for a lost create, so most of its
//! fields mean nothing in most states, and are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::difference::Difference;
use crate::record::{Bytes, CreateKey, FieldName, Record, RecordId, RowId, Timestamp, Version};
use crate::store::document::{is_default, optional_micros};
use crate::store::entry::bases::Respelling;
use crate::store::entry::hub_record::CellId;
use crate::store::entry::intent::{Action, Fate, Intent};
use crate::store::entry::link::{DeleteStage, Maker};
use crate::store::entry::suspect::Review;
use crate::store::entry::trouble::Trouble;
use crate::store::entry::unmatched::JoinHold;
use crate::store::{ContextId, FormerValue, Key, Step};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredLink {
    #[serde(rename = "context", skip_serializing_if = "is_default")]
    pub context: ContextId,
    #[serde(rename = "standing", skip_serializing_if = "is_default")]
    pub state: StoredState,
    #[serde(rename = "row", skip_serializing_if = "is_default")]
    pub row: Option<RowId>,
    #[serde(rename = "version", skip_serializing_if = "is_default")]
    pub version: Option<Version>,
    /// 0 for none.
    #[serde(rename = "terms", skip_serializing_if = "is_default")]
    pub revision: u32,
    /// A link's `owes_write`, or an unmatched row's `needs_join`.
    #[serde(rename = "behind", skip_serializing_if = "is_default")]
    pub behind: bool,
    #[serde(rename = "echo", skip_serializing_if = "is_default")]
    pub echo: bool,
    #[serde(rename = "strayed", skip_serializing_if = "is_default")]
    pub local_edits: BTreeSet<FieldName>,
    #[serde(rename = "contested", skip_serializing_if = "is_default")]
    pub contested: BTreeSet<CellId>,
    #[serde(rename = "aliases", skip_serializing_if = "is_default")]
    pub respellings: Vec<Respelling>,
    #[serde(rename = "faded", skip_serializing_if = "is_default")]
    pub is_faded: bool,
    #[serde(rename = "maker", skip_serializing_if = "is_default")]
    pub maker: Maker,
    #[serde(rename = "intact", skip_serializing_if = "is_default")]
    pub is_intact: bool,
    #[serde(rename = "withdraws", skip_serializing_if = "is_default")]
    pub withdraws: bool,
    #[serde(rename = "arrived", skip_serializing_if = "is_default")]
    pub is_unannounced: bool,
    /// `Approved` also says that the hub took a missing row back, or that an unmatched one has vanished.
    #[serde(rename = "removal", skip_serializing_if = "is_default")]
    pub stage: Option<DeleteStage>,
    #[serde(rename = "suspect", skip_serializing_if = "is_default")]
    pub suspect: Option<Box<StoredSuspect>>,
    #[serde(rename = "born", skip_serializing_if = "is_default")]
    pub born: Option<Step>,
    #[serde(rename = "formers", skip_serializing_if = "is_default")]
    pub formers: Vec<FormerValue>,
    #[serde(rename = "buried", skip_serializing_if = "is_default")]
    pub buried: Option<Step>,
    #[serde(rename = "overwritten", skip_serializing_if = "is_default")]
    pub overwritten: Record,
    #[serde(rename = "trouble", skip_serializing_if = "is_default")]
    pub trouble: Option<Trouble>,
    #[serde(rename = "create_key", skip_serializing_if = "is_default")]
    pub create_key: Option<CreateKey>,
    #[serde(rename = "data", skip_serializing_if = "is_default")]
    pub data: Option<Bytes>,
    #[serde(rename = "keys", skip_serializing_if = "is_default")]
    pub keys: Option<Arc<[Key]>>,
    #[serde(rename = "offers", skip_serializing_if = "is_default")]
    pub resend: FieldNames,
    #[serde(rename = "unconfirmed", skip_serializing_if = "is_default")]
    pub unconfirmed: BTreeSet<CellId>,
    #[serde(rename = "seen", skip_serializing_if = "is_default")]
    pub seen: Difference,
    #[serde(rename = "agreed", skip_serializing_if = "is_default")]
    pub agreed: Difference,
    #[serde(rename = "intents", skip_serializing_if = "is_default")]
    pub intents: Vec<StoredIntent>,
    #[serde(rename = "targets", skip_serializing_if = "is_default")]
    pub targets: Vec<(Key, Option<RecordId>)>,
    #[serde(rename = "uids", skip_serializing_if = "is_default")]
    pub uids: BTreeMap<String, String>,
    #[serde(rename = "modified", with = "optional_micros", skip_serializing_if = "is_default")]
    pub modified: Option<Timestamp>,
    #[serde(rename = "due", with = "optional_micros", skip_serializing_if = "is_default")]
    pub due: Option<Timestamp>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum StoredState {
    #[default]
    #[serde(rename = "live")]
    Live,
    #[serde(rename = "paused")]
    Paused(StoredPause),
    #[serde(rename = "gone")]
    Gone,
    #[serde(rename = "absent")]
    Missing,
    #[serde(rename = "removed")]
    Removed,
    #[serde(rename = "creating")]
    Creating,
    #[serde(rename = "unjoined")]
    New(StoredAdmission),
    #[serde(rename = "held")]
    Held(StoredAdmission, JoinHold),
    #[serde(rename = "kept_out")]
    KeptOut(StoredAdmission),
    #[serde(rename = "abandoned")]
    LostCreate,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum StoredPause {
    #[serde(rename = "record")]
    Record,
    #[serde(rename = "row")]
    Row,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum StoredAdmission {
    #[serde(rename = "open")]
    Open,
    #[serde(rename = "outlived")]
    Outlived,
    #[serde(rename = "same_as")]
    SameAs(RecordId),
    #[serde(rename = "distinct")]
    Distinct,
    #[serde(rename = "ignored")]
    Ignored,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredSuspect {
    #[serde(rename = "review")]
    pub review: Review,
    #[serde(rename = "changes", skip_serializing_if = "is_default")]
    pub changes: BTreeSet<FieldName>,
    #[serde(rename = "held", skip_serializing_if = "is_default")]
    pub held: BTreeSet<FieldName>,
    #[serde(rename = "grown", skip_serializing_if = "is_default")]
    pub has_grown: bool,
    #[serde(rename = "disputed", skip_serializing_if = "is_default")]
    pub disputed: BTreeSet<FieldName>,
    #[serde(rename = "standing", skip_serializing_if = "is_default")]
    pub before: StoredState,
    #[serde(rename = "fields", skip_serializing_if = "is_default")]
    pub fields: Record,
    #[serde(rename = "version", skip_serializing_if = "is_default")]
    pub version: Option<Version>,
    #[serde(rename = "modified", with = "optional_micros", skip_serializing_if = "is_default")]
    pub modified: Option<Timestamp>,
    #[serde(rename = "data", skip_serializing_if = "is_default")]
    pub data: Option<Bytes>,
    #[serde(rename = "read_at", with = "optional_micros", skip_serializing_if = "is_default")]
    pub read_at: Option<Timestamp>,
    #[serde(rename = "reported", skip_serializing_if = "is_default")]
    pub is_reported: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct StoredIntent {
    #[serde(rename = "action")]
    action: Action,
    #[serde(rename = "fate")]
    fate: Fate,
    #[serde(rename = "row")]
    row: Difference,
    #[serde(rename = "hub")]
    hub: Difference,
    #[serde(rename = "fields", default, skip_serializing_if = "is_default")]
    fields: FieldNames,
    #[serde(rename = "expected", default, skip_serializing_if = "is_default")]
    expected: Option<Version>,
    #[serde(rename = "overtaken", default, skip_serializing_if = "is_default")]
    is_overtaken: bool,
    #[serde(rename = "names", default, skip_serializing_if = "is_default")]
    row_id: Option<RowId>,
}

impl StoredIntent {
    pub fn new(intent: &Intent, hub: &Record) -> Self {
        Self {
            action: intent.action,
            fate: intent.fate.clone(),
            row: Difference::between(hub, &intent.row),
            hub: Difference::between(hub, &intent.hub),
            fields: FieldNames::List(intent.fields.clone()),
            expected: intent.expected.clone(),
            is_overtaken: intent.is_overtaken,
            row_id: intent.row_id.clone(),
        }
    }

    pub fn read(self, hub: &Record) -> Intent {
        let Self { action, fate, expected, is_overtaken, row_id, .. } = self;
        let (first, others) = self.fields.split();
        let (row, hub) = (self.row.apply_to(hub), self.hub.apply_to(hub));
        Intent { action, fate, row, hub, fields: &first | &others, expected, is_overtaken, row_id }
    }
}

/// Some fields. Format 1 says of each whether it is to be sent for the first time, or once more because the row
/// has a value that may be a user's.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FieldNames {
    List(BTreeSet<FieldName>),
    Format1(BTreeMap<FieldName, String>),
}

impl Default for FieldNames {
    fn default() -> Self {
        Self::List(BTreeSet::new())
    }
}

impl FieldNames {
    /// Those that are sent for the first time, and the others.
    pub fn split(self) -> (BTreeSet<FieldName>, BTreeSet<FieldName>) {
        match self {
            Self::List(fields) => (fields, BTreeSet::new()),
            Self::Format1(attempts) => attempts.keys().cloned().partition(|field| attempts[field] == "first"),
        }
    }
}
