//! What is to be done to an account's folders.

use super::side::{self, Side};
use crate::connector::Look;
use crate::record::{CollectionName, DomainName};
use crate::store::{FollowedFolder, Presence};

/// A folder to make.
pub struct NewFolder {
    pub collection: CollectionName,
    pub id: String,
    pub look: Look,
    pub domains: Vec<DomainName>,
}

/// The folders that a side lacks.
pub fn new_folders(sides: &[Side<'_>], at: usize) -> Vec<NewFolder> {
    let side = &sides[at];
    let has_vanished = |folder: &FollowedFolder| matches!(folder.presence, Presence::Vanished(_));
    // What is made in the empty folder of a drive that is not mounted vanishes when it is.
    let is_away = side.folders.iter().any(has_vanished) && side.listing.as_ref().is_some_and(Vec::is_empty);
    if side.listing.is_none() || !side.level.receives() {
        return Vec::new();
    }
    let new = |collection: CollectionName| {
        let mut folders = side::folders_of(sides, &collection);
        let is_going = folders.clone().any(|(_, it)| it.is_going());
        let model = match side.folder(&collection) {
            Some(own) => Some(own).filter(|own| own.presence == Presence::Wanted)?,
            None if is_going || is_away => return None,
            None => folders.find(|(side, it)| !has_vanished(it) && side.gives(it))?.1,
        };
        let domains = Vec::from_iter(side.domains.iter().filter(|it| model.domains.contains(it)).cloned());
        let (id, look) = (model.id.clone(), model.shared.clone());
        (!domains.is_empty() && side.wanted.admits(&id, model.name())).then(|| NewFolder {
            collection: collection.clone(),
            id,
            look,
            domains,
        })
    };
    side::collections(sides).into_iter().filter_map(new).collect()
}

/// The places among a side's folders of those that are owed a change of look.
pub fn changes(side: &Side<'_>) -> Vec<usize> {
    let is_due = |folder: &FollowedFolder| {
        !folder.owed.is_empty() && side.listed(&folder.target).is_some() && side.receives(folder)
    };
    (0..side.folders.len()).filter(|at| is_due(&side.folders[*at])).collect()
}

/// Has a collection that was being removed made again, wherever it is gone.
pub fn keep(sides: &mut [Side<'_>], collection: &CollectionName) {
    let folders = sides.iter_mut().flat_map(|side| &mut side.folders);
    for folder in folders.filter(|it| it.collection == *collection && it.is_going()) {
        folder.presence = Presence::Wanted;
    }
}
