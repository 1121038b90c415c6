//! The record of past sessions.

use serde::{Deserialize, Serialize};

use crate::record::{SessionId, Timestamp};

/// One session that ran to its end. The serde form is also the stored one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// Its id.
    #[serde(rename = "session")]
    pub session: SessionId,
    /// When it started.
    #[serde(rename = "started")]
    pub started: Timestamp,
    /// When it ended.
    #[serde(rename = "ended")]
    pub ended: Timestamp,
    /// How many changes entered the hub.
    #[serde(rename = "taken")]
    pub taken: u64,
    /// How many rows it wrote.
    #[serde(rename = "written")]
    pub written: u64,
    /// How many rows it left held or failing.
    #[serde(rename = "waiting")]
    pub waiting: u64,
    /// The first error that stopped one of its contexts.
    #[serde(rename = "error", default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}
