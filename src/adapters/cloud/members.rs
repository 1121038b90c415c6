//! Which collection an item is in, where a service finds it by its id wherever it has been moved, even to the bin.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::json::Json;
use crate::{AdapterError, Call, RowId};

/// For each collection, the items that this session has seen there.
#[derive(Default)]
struct Seen(Mutex<HashMap<String, HashSet<RowId>>>);

pub(crate) struct Members {
    seen: Arc<Seen>,
    collection: String,
}

impl Members {
    pub fn new(call: &Call<'_>, collection: &str) -> Self {
        Self { seen: call.scratch(), collection: collection.into() }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, HashSet<RowId>>> {
        self.seen.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, ids: impl IntoIterator<Item = RowId>) {
        self.lock().entry(self.collection.clone()).or_default().extend(ids);
    }

    pub fn has_seen(&self, id: &RowId) -> bool {
        self.lock().get(&self.collection).is_some_and(|ids| ids.contains(id))
    }

    pub fn forget(&self, id: &RowId) {
        self.lock().get_mut(&self.collection).map(|ids| ids.remove(id));
    }

    /// Takes out the items that were found, but elsewhere. `list` gives all that are here, and fails if the collection is
    /// gone. It is not called while what has been seen is enough. It may lag, so it has no say over an item that
    /// `is_surely_here`.
    pub fn confirm(
        &self,
        ids: &[RowId],
        mut items: Vec<Option<Json>>,
        is_surely_here: impl Fn(&Json) -> bool,
        list: impl FnOnce() -> Result<Vec<RowId>, AdapterError>,
    ) -> Result<Vec<Option<Json>>, AdapterError> {
        let is_known = |seen: &HashSet<RowId>| {
            ids.iter().zip(&items).all(|(id, item)| item.is_none() || seen.contains(id))
        };
        if !ids.is_empty() && !self.lock().get(&self.collection).is_some_and(is_known) {
            let here = HashSet::from_iter(list()?);
            for (id, item) in ids.iter().zip(&mut items) {
                item.take_if(|item| !here.contains(id) && !is_surely_here(item));
            }
            self.lock().insert(self.collection.clone(), here);
        }
        Ok(items)
    }
}
