//! A feed's position.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DeltaPage, Lifetime, StateChanges};
use crate::record::Bytes;

/// A feed's position: named byte strings, of any size and number.
///
/// A hub stores it. For a reader without a hub it has a serde form: a map from each name to a pair of
/// base64 text and `"lasting"` or `"temporary"`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SyncState(BTreeMap<String, (Bytes, Lifetime)>);

impl SyncState {
    /// A state with no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// This state with a lasting entry set.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Bytes>) -> Self {
        self.insert(name, value, Lifetime::Lasting);
        self
    }

    /// Sets an entry.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<Bytes>, lifetime: Lifetime) {
        self.0.insert(name.into(), (value.into(), lifetime));
    }

    /// The value of an entry.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(|(value, _)| &**value)
    }

    /// The value of an entry, if it is UTF-8.
    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.get(name)?).ok()
    }

    /// The entries, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Bytes, Lifetime)> {
        self.0.iter().map(|(name, (value, lifetime))| (name.as_str(), value, *lifetime))
    }

    /// Carries out changes.
    pub fn apply(&mut self, changes: &StateChanges) {
        for (name, entry) in &changes.0 {
            match entry {
                Some(entry) => self.0.insert(name.clone(), entry.clone()),
                None => self.0.remove(name),
            };
        }
    }

    /// Moves past a page, dropping the temporary entries if it ends a cycle. Returns what really
    /// changed, which is what has to be stored.
    pub fn advance(&mut self, page: &DeltaPage) -> StateChanges {
        let mut changes = page.state.clone();
        if !page.more {
            let temporary = |(_, lifetime): &(Bytes, Lifetime)| *lifetime == Lifetime::Temporary;
            changes.0.values_mut().for_each(|entry| drop(entry.take_if(|entry| temporary(entry))));
            for (name, _) in self.0.iter().filter(|(_, entry)| temporary(entry)) {
                changes.0.entry(name.clone()).or_insert(None);
            }
        }
        changes.0.retain(|name, entry| self.0.get(name) != entry.as_ref());
        self.apply(&changes);
        changes
    }

    /// The changes that turn this state into `other`.
    pub fn diff(&self, other: &Self) -> StateChanges {
        let names =
            self.0.keys().chain(other.0.keys()).filter(|name| self.0.get(*name) != other.0.get(*name));
        StateChanges(names.map(|name| (name.clone(), other.0.get(name).cloned())).collect())
    }
}
