//! Merging the names, colours and order of a collection's folders. Each is a cell, and the side that comes first wins.
//! One that a folder has lost is no change, since systems differ in which they keep.

use super::side::{self, Side};
use crate::connector::Look;
use crate::record::CollectionName;
use crate::report::{FolderEvent, FolderReport};
use crate::store::FollowedFolder;

/// Takes in what users have changed, and has it owed to the other folders. Returns the conflicts.
pub fn merge(sides: &mut [Side<'_>]) -> Vec<FolderReport> {
    side::collections(sides).iter().flat_map(|collection| merge_one(sides, collection)).collect()
}

/// What a user has changed in a folder since it was last listed.
fn edits(side: &Side<'_>, folder: &FollowedFolder) -> Look {
    let Some(listed) = side.listed(&folder.target).filter(|_| side.level.gives()) else {
        return Look::default();
    };
    if !side.wanted.admits(&folder.id, &listed.folder.name) {
        return Look::default();
    }
    let mut edits = listed.folder.look.beyond(&folder.seen).beyond(&folder.in_doubt);
    // Where its id is all the name that it has, a new id is a new name.
    if listed.folder.id != folder.id && listed.folder.look.name.is_none() {
        edits.name = Some(listed.folder.id.clone());
    }
    edits.beyond(&folder.shared)
}

fn merge_one(sides: &mut [Side<'_>], collection: &CollectionName) -> Vec<FolderReport> {
    let folders = side::folders_of(sides, collection);
    let before = folders.clone().next().map(|(_, folder)| folder.shared.clone()).unwrap_or_default();
    let all_edits = Vec::from_iter(folders.map(|(side, folder)| edits(side, folder)));
    let news = all_edits.iter().rev().fold(Look::default(), |news, edits| news.with(edits));
    let (shared, mut conflicts) = (before.with(&news), Vec::new());
    for (side, edits) in sides.iter_mut().filter(|side| side.folder(collection).is_some()).zip(all_edits) {
        let Some(at) = side.folders.iter().position(|it| it.collection == *collection) else { continue };
        let listed = side.listed(&side.folders[at].target).map(|it| it.folder.clone());
        let is_renamed_in_part = listed.as_ref().is_some_and(|it| it.is_renamed_in_part);
        let is_listed = listed.is_some();
        let folder = &mut side.folders[at];
        if let Some(listed) = listed {
            let landed = folder.in_doubt.beyond(&folder.in_doubt.beyond(&listed.look));
            folder.owed = folder.owed.with(&shared.within(&landed));
            (folder.id, folder.seen) = (listed.id, listed.look);
        }
        folder.owed = folder.owed.with(&news).beyond(&folder.seen);
        folder
            .owed
            .name
            .take_if(|name| folder.seen.name.is_none() && *name == folder.id && edits.name.is_some());
        if is_renamed_in_part {
            folder.owed.name.clone_from(&shared.name);
        }
        folder.shared = shared.clone();
        let lost = edits.beyond(&shared);
        if !lost.is_empty() {
            let (connector, name) = (side.name.clone(), folder.name().to_owned());
            conflicts.push(FolderReport { connector, name, event: FolderEvent::Lost(lost) });
        }
        if is_listed {
            let folder = &side.folders[at];
            side.folders[at].in_doubt =
                if side.receives(folder) { folder.owed.clone() } else { Look::default() };
        }
    }
    conflicts
}

/// A side's folder has just been sent these parts, and listed again. Whatever its system made of them is no user's change.
pub fn see_result(side: &mut Side<'_>, at: usize, sent: &Look) {
    let Some(found) = side.listed(&side.folders[at].target).map(|it| it.folder.look.clone()) else { return };
    let folder = &mut side.folders[at];
    (folder.seen, folder.in_doubt) = (folder.seen.with(&found.within(sent)), Look::default());
}
