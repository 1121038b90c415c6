//! What a session that yields leaves in the ledger for the next.

use serde::{Deserialize, Serialize};

use super::document::is_default;
use super::{ContextId, Revision};
use crate::record::{PageToken, Timestamp};

/// It is good for the very next session only: any other commit removes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Handover {
    #[serde(rename = "at")]
    pub at: Timestamp,
    #[serde(rename = "extracted")]
    pub extracted: Vec<Extracted>,
}

/// A context whose extract has completed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extracted {
    #[serde(rename = "context")]
    pub context: ContextId,
    #[serde(rename = "terms")]
    pub revision: Revision,
    #[serde(rename = "scanned_from", default, skip_serializing_if = "is_default")]
    pub scanned_from: Option<Timestamp>,
    #[serde(rename = "expects_copies", default, skip_serializing_if = "is_default")]
    pub expects_copies: bool,
    #[serde(rename = "throttled", default, skip_serializing_if = "is_default")]
    pub is_throttled: bool,
    #[serde(rename = "deletes_passed", default, skip_serializing_if = "is_default")]
    pub deletes_passed: u64,
}

/// The place of an unfinished scan. The feed's position and the rows that are done can be large, so they
/// are in the sync state of [`ContextId::of_scan`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    #[serde(rename = "started")]
    pub started: Timestamp,
    #[serde(rename = "saved")]
    pub saved: Timestamp,
    #[serde(rename = "terms")]
    pub revision: Revision,
    #[serde(rename = "has_feed")]
    pub has_feed: bool,
    #[serde(rename = "stage")]
    pub stage: Stage,
}

/// What a scan does next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    #[serde(rename = "first_page")]
    FirstPage,
    #[serde(rename = "page")]
    Page(PageToken),
    /// The listing has ended, and the rows that it lacked are read.
    #[serde(rename = "unlisted")]
    Unlisted,
}

impl ContextId {
    /// The id under which a context's unfinished scan is kept. Contexts count up from 1, so none has it.
    pub(crate) fn of_scan(self) -> Self {
        Self(!self.0)
    }

    /// The id under which it keeps the rows of creates whose outcome could not be committed.
    pub(crate) fn of_receipts(self) -> Self {
        Self(self.0 | 1 << 30)
    }
}
