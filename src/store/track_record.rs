//! What a context has been seen to do with the hub's writes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Key;
use super::document::is_default;
use crate::record::FieldName;

/// It names fields as the hub does, and holds no values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TrackRecord {
    /// Fields that have come back as they were sent.
    #[serde(rename = "kept", skip_serializing_if = "is_default")]
    pub kept: BTreeSet<FieldName>,
    /// Fields in which the system itself has put a value that was nothing like ours.
    #[serde(rename = "rewritten", skip_serializing_if = "is_default")]
    pub rewritten: BTreeSet<FieldName>,
    /// The fields that every row we made came back with, so that the system may be one that fills them in.
    /// `None` until we have seen such a row.
    #[serde(rename = "never_blank", skip_serializing_if = "is_default")]
    pub never_blank: Option<BTreeMap<FieldName, Filling>>,
    /// The last value that was found in each field which we had left blank. It outlasts a change of configuration.
    #[serde(rename = "once_filled", skip_serializing_if = "is_default")]
    pub once_filled: BTreeMap<FieldName, Key>,
}

/// What a new row held in a field that we left blank. Values are known by their hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Filling {
    /// We have never left it blank.
    #[serde(rename = "untried")]
    Untried,
    /// One row had this, which may have been typed by its user.
    #[serde(rename = "once")]
    Once(Key),
    /// Two rows had this, so it is the system's default.
    #[serde(rename = "default")]
    Default(Key),
}
