//! Why a row cannot be read or written.

use serde::{Deserialize, Serialize};

use crate::record::Timestamp;
use crate::store::document::micros;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    #[serde(rename = "kind")]
    pub kind: TroubleKind,
    #[serde(rename = "message")]
    pub message: String,
    #[serde(rename = "attempts")]
    pub attempts: u32,
    #[serde(rename = "retry_at", with = "micros")]
    pub retry_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum TroubleKind {
    #[serde(rename = "unreadable")]
    Unreadable,
    #[serde(rename = "rejected")]
    Rejected,
    /// It was in a call that failed as a whole, and may have been the cause.
    #[serde(rename = "suspect")]
    InFailedCall,
    #[serde(rename = "delayed")]
    Delayed,
}

impl Trouble {
    /// Such a row is read again in every session.
    pub fn unreadable(message: &str) -> Self {
        Self {
            kind: TroubleKind::Unreadable,
            message: message.to_owned(),
            attempts: 0,
            retry_at: Timestamp::EPOCH,
        }
    }

    pub fn is_unreadable(&self) -> bool {
        self.kind == TroubleKind::Unreadable
    }
}
