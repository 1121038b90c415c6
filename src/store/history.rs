//! The record of past sessions.

use serde::{Deserialize, Serialize};

use super::document::is_default;
use crate::record::{CollectionName, ConnectorName, DomainName, SessionId, Timestamp};

/// One past session. The serde form is also the stored one.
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
    /// The first error that stopped one of its contexts, or the one that stopped it.
    #[serde(rename = "error", default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How it ended.
    #[serde(rename = "ending", default, skip_serializing_if = "is_default")]
    pub ending: Ending,
    /// The contexts that it called or tried to.
    #[serde(rename = "contexts", default, skip_serializing_if = "is_default")]
    pub contexts: Vec<ContextHistory>,
}

/// How a session ended. One whose process died leaves no history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ending {
    /// It ran to its end, though some contexts may have failed.
    #[default]
    #[serde(rename = "finished")]
    Finished,
    /// It gave way, and the next session carries on.
    #[serde(rename = "yielded")]
    Yielded,
    /// It was dispatched, and failed as a whole. What it had done by then is not counted.
    #[serde(rename = "aborted")]
    Aborted,
}

/// What one past session did in one context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContextHistory {
    /// Its connector.
    #[serde(rename = "connector")]
    pub connector: ConnectorName,
    /// Its domain.
    #[serde(rename = "domain")]
    pub domain: DomainName,
    /// Its collection.
    #[serde(rename = "collection", default, skip_serializing_if = "is_default")]
    pub collection: CollectionName,
    /// How many changes entered the hub from it.
    #[serde(rename = "taken", default, skip_serializing_if = "is_default")]
    pub taken: u64,
    /// How many rows were written to it.
    #[serde(rename = "written", default, skip_serializing_if = "is_default")]
    pub written: u64,
    /// What stopped it.
    #[serde(rename = "error", default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
}

impl HistoryEntry {
    pub(crate) fn aborted(session: SessionId, started: Timestamp, ended: Timestamp, error: String) -> Self {
        let (error, ending, contexts) = (Some(error), Ending::Aborted, Vec::new());
        Self { session, started, ended, taken: 0, written: 0, waiting: 0, error, ending, contexts }
    }
}
