//! What a page does to a feed's position.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::record::Bytes;

/// How long an entry of a [`SyncState`](super::SyncState) is kept. Every store keeps it, so there will be no third kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    /// Until the source replaces or removes it.
    Lasting,
    /// Until the cycle completes.
    Temporary,
}

/// Changes to a [`SyncState`](super::SyncState). Only these are written, so a large state costs little to advance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StateChanges(pub(super) BTreeMap<String, Option<(Bytes, Lifetime)>>);

impl StateChanges {
    /// Sets an entry.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<Bytes>, lifetime: Lifetime) {
        self.0.insert(name.into(), Some((value.into(), lifetime)));
    }

    /// Removes an entry.
    pub fn remove(&mut self, name: impl Into<String>) {
        self.0.insert(name.into(), None);
    }

    /// The entries that change, each with its new value, or `None` where it is removed.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<(&Bytes, Lifetime)>)> {
        self.0
            .iter()
            .map(|(name, entry)| (name.as_str(), entry.as_ref().map(|(value, lifetime)| (value, *lifetime))))
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
