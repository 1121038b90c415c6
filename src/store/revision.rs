//! The configuration under which a context is read and written, and since when.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::document::is_default;
use crate::record::FieldName;

/// Counts the changes to a context's configuration. The first that a row is read under is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Revision(pub u32);

/// A link remembers the revision under which its row was last read, so this tells which of its bases are good.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ConfigHistory {
    #[serde(rename = "revision")]
    pub revision: Revision,
    #[serde(rename = "fingerprint")]
    pub fingerprint: i64,
    #[serde(rename = "fields", default, skip_serializing_if = "is_default")]
    pub fields: BTreeMap<FieldName, FieldHistory>,
    /// For fields that nothing names.
    #[serde(rename = "others")]
    pub others: FieldHistory,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FieldHistory {
    /// A hash of how it is read, if it is.
    #[serde(rename = "read", default, skip_serializing_if = "is_default")]
    pub read: Option<i64>,
    #[serde(rename = "read_since")]
    pub read_since: Revision,
    /// A hash of how it is written, if it is.
    #[serde(rename = "write", default, skip_serializing_if = "is_default")]
    pub write: Option<i64>,
    #[serde(rename = "write_since")]
    pub write_since: Revision,
}

impl ConfigHistory {
    pub fn of(&self, field: &FieldName) -> &FieldHistory {
        self.fields.get(field).unwrap_or(&self.others)
    }
}
