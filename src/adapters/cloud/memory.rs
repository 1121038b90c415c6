//! What a connector keeps for an account, in the hub's state. It has no token, and no item's content.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::{AdapterError, Bytes, Call, Timestamp};

const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    #[serde(rename = "format")]
    format: u32,
    /// For each of the service's quotas, when it may be used again.
    #[serde(rename = "waits")]
    pub waits: BTreeMap<String, Timestamp>,
    /// The id of each kind's usual shelf, where only a listing shows that.
    #[serde(rename = "usual")]
    pub usual: BTreeMap<Kind, String>,
    /// By their targets.
    #[serde(rename = "folders")]
    pub folders: BTreeMap<String, Remembered>,
}

/// One folder, as the hub knows it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Remembered {
    #[serde(rename = "id")]
    pub id: String,
    /// The name that both its halves last had.
    #[serde(rename = "name", default)]
    pub name: Option<String>,
    /// The service's ids of what it is made of.
    #[serde(rename = "shelves")]
    pub shelves: BTreeMap<Kind, String>,
}

impl Memory {
    /// Fails if a later release has written it, since a folder that is misread could look empty.
    pub fn check(call: &Call<'_>) -> Result<(), AdapterError> {
        let is_ours = |data: Bytes| serde_json::from_slice::<Self>(&data).is_ok_and(|it| it.format <= FORMAT);
        let later = || {
            AdapterError::misconfigured(
                "the account's data is damaged, or is from a later release of hubsync",
            )
        };
        call.account_data().is_none_or(is_ours).then_some(()).ok_or_else(later)
    }

    pub fn of(call: &Call<'_>) -> Self {
        call.account_data().and_then(|data| serde_json::from_slice(&data).ok()).unwrap_or_default()
    }

    pub fn change<T>(call: &Call<'_>, change: impl FnOnce(&mut Self) -> T) -> T {
        let before = Self { format: FORMAT, ..Self::of(call) };
        let mut memory = before.clone();
        let result = change(&mut memory);
        if let (Ok(data), true) = (serde_json::to_vec(&memory), memory != before) {
            call.set_account_data(data);
        }
        result
    }
}
