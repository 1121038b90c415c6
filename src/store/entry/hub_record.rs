//! The merged record, with the origin of each value.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::record::{ConnectorName, FieldName, Record, RecordId, Timestamp};
use crate::store::document::{is_default, micros, optional_micros};
use crate::store::{ContextId, JournalEntry, Key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubRecord {
    pub fields: Record,
    /// Where the record, and so every cell not in `origins`, came from.
    pub origin: Origin,
    /// A cell that is here and has no value was cleared by a user.
    pub origins: BTreeMap<CellId, Origin>,
    pub deleted: Option<Deletion>,
    /// `None` from a change until they are worked out again, which is before every commit.
    pub keys: Option<Arc<[Key]>>,
    pub references: Vec<Key>,
    /// The records that a person has said it is not.
    pub distinct_from: Vec<RecordId>,
    /// Its categories, or as a group its name and members, when they were last carried over to the other form.
    pub bridged: Option<Record>,
}

/// The unit of conflict: a single field, a group, or an element of a set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct CellId {
    #[serde(rename = "field")]
    pub field: FieldName,
    #[serde(rename = "element", default, skip_serializing_if = "is_default")]
    pub element: Option<Key>,
}

/// Where and when a value was entered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// `None` for what an operator entered, and in format 1.
    #[serde(rename = "in", default, skip_serializing_if = "is_default")]
    pub context: Option<ContextId>,
    /// The name that reports give it, which outlasts the context.
    #[serde(rename = "from")]
    pub connector: ConnectorName,
    /// When the hub took it.
    #[serde(rename = "at", with = "micros")]
    pub at: Timestamp,
    /// When the system says that its row was changed.
    #[serde(rename = "modified", with = "optional_micros", default, skip_serializing_if = "is_default")]
    pub modified: Option<Timestamp>,
    /// It was an edit in a system that has limits, so a value that looks cut short was typed that way.
    #[serde(rename = "typed", default, skip_serializing_if = "is_default")]
    pub is_typed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Deletion {
    #[serde(rename = "from")]
    pub connector: ConnectorName,
    /// It came from the system that owns existence, or from a person who rejected the row, so no edit undoes it.
    #[serde(rename = "by_owner", default, skip_serializing_if = "is_default")]
    pub by_owner: bool,
}

impl HubRecord {
    pub fn new(fields: Record, origin: Origin) -> Self {
        Self {
            fields,
            origin,
            origins: BTreeMap::new(),
            deleted: None,
            keys: None,
            references: Vec::new(),
            distinct_from: Vec::new(),
            bridged: None,
        }
    }

    /// Where a cell's value was entered.
    pub fn origin_of(&self, cell: &CellId) -> &Origin {
        self.origins.get(cell).unwrap_or(&self.origin)
    }
}

impl CellId {
    /// A field as a whole.
    pub fn of_field(field: &FieldName) -> Self {
        Self { field: field.clone(), element: None }
    }
}

impl Origin {
    /// What a person does through the hub, as in an undo.
    pub fn operator(at: Timestamp) -> Self {
        Self { context: None, connector: JournalEntry::operator(), at, modified: None, is_typed: false }
    }
}
