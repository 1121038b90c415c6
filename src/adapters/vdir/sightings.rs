//! Which items an account has been told of since its last listing began.
//!
//! Two hubs that sync the same places at once both copy an item that has no UID, and each gives its copy
//! another. So before such a create, an equal item that this account has not been told of is taken for
//! the copy. One that it has been told of is a twin, which belongs to another record.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Call;
use crate::adapters::files::digest;
use crate::adapters::items::Format;

/// Only sessions that are under way need theirs.
const MOST_PLACES: usize = 64;

/// For the places that were listed last.
#[derive(Debug, Default)]
pub(super) struct Sightings(Mutex<VecDeque<(u64, Sighted)>>);

/// The names or keys of one place's items.
#[derive(Clone, Debug)]
pub(super) struct Sighted(Arc<Mutex<HashSet<u64>>>);

fn place(call: &Call<'_>, path: &Path, format: Format) -> u64 {
    let parts = [
        call.account().as_str().as_bytes(),
        format.component().as_bytes(),
        path.as_os_str().as_encoded_bytes(),
    ];
    digest(&parts.join(&0))
}

impl Sightings {
    pub fn start<'a>(
        &self,
        call: &Call<'_>,
        path: &Path,
        format: Format,
        names: impl Iterator<Item = &'a str>,
    ) {
        let place = place(call, path, format);
        let sighted = Sighted(Arc::new(Mutex::new(names.map(|name| digest(name.as_bytes())).collect())));
        let mut places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        places.retain(|(other, _)| *other != place);
        places.truncate(MOST_PLACES - 1);
        places.push_front((place, sighted));
    }

    /// `None` if another process made the listing.
    pub fn get(&self, call: &Call<'_>, path: &Path, format: Format) -> Option<Sighted> {
        let place = place(call, path, format);
        let places = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        places.iter().find(|(other, _)| *other == place).map(|(_, sighted)| sighted.clone())
    }
}

impl Sighted {
    pub fn has(&self, name: &str) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(&digest(name.as_bytes()))
    }

    pub fn add(&self, name: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(digest(name.as_bytes()));
    }
}
