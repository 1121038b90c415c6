//! How a context has been seen to keep groups of people.

use serde::{Deserialize, Serialize};

use super::document::is_default;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GroupHabits {
    #[serde(rename = "categories", skip_serializing_if = "is_default")]
    pub categories: Usage,
    #[serde(rename = "cards", skip_serializing_if = "is_default")]
    pub cards: Usage,
    /// The first group card of its own was a vCard 4.0.
    #[serde(rename = "version_4", skip_serializing_if = "is_default")]
    pub has_version_4: bool,
}

/// Which of a context's rows have had one form of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Usage {
    #[default]
    #[serde(rename = "none")]
    None,
    /// Only the hub's copies.
    #[serde(rename = "copies")]
    InCopies,
    #[serde(rename = "own")]
    InOwnRows,
}
