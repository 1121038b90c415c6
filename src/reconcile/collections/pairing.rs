//! Which collection a folder belongs to, and whether it is still there. A folder is paired once, and then known by its target.

use std::collections::BTreeSet;

use super::plan;
use super::side::{self, Listed, Side};
use crate::connector::{Folder, Look};
use crate::reconcile::values::elements::fold;
use crate::record::{CollectionName, ConnectorName, SessionId};
use crate::store::{Family, FollowedFolder, Presence};

/// Notes which known folders are there. `emptied` are the collections that were removed and have no record left.
pub fn note_presence(sides: &mut [Side<'_>], emptied: &BTreeSet<CollectionName>, session: SessionId) {
    let is_back = |side: &Side<'_>, it: &FollowedFolder| it.is_removed() && side.listed(&it.target).is_some();
    let remade = sides.iter().flat_map(|side| side.folders.iter().filter(move |it| is_back(side, it)));
    // A user has made it again.
    Vec::from_iter(remade.map(|it| it.collection.clone())).iter().for_each(|it| plan::keep(sides, it));
    for side in sides.iter_mut().filter(|side| side.listing.is_some()) {
        for mut folder in std::mem::take(&mut side.folders) {
            if let Some(listed) = side.listed(&folder.target) {
                folder.presence = Presence::Present;
                folder.domains.clone_from(&listed.domains);
                folder.is_read_only = listed.folder.is_read_only;
            } else if !side::is_followed(side.wanted, &folder) {
                continue;
            } else if folder.is_present() {
                folder.presence = match side.level.gives() {
                    // There is nothing to lose, and it may be the hub's own doing.
                    true if emptied.contains(&folder.collection) => Presence::Approved,
                    true => Presence::Vanished(session),
                    false => Presence::Wanted,
                };
            }
            if folder.presence != Presence::Wanted || side.level.receives() {
                side.folders.push(folder);
            }
        }
    }
}

/// A listed folder that could be for any kind of record.
pub struct Blank {
    family: Family,
    side: ConnectorName,
    name: String,
}

pub fn blanks(sides: &[Side<'_>], family: &Family) -> Vec<Blank> {
    let names = sides.iter().flat_map(|side| {
        side.listing.iter().flatten().filter_map(move |it| Some((side, it.folder.blank.clone()?)))
    });
    names.map(|(side, name)| Blank { family: family.clone(), side: side.name.clone(), name }).collect()
}

/// A folder that is listed for two families belongs to the first that has a collection for it. `known` are all the account's.
pub fn doubt_blanks(side: &mut Side<'_>, family: &Family, blanks: &[Blank], known: &[FollowedFolder]) {
    let Some(listing) = &mut side.listing else { return };
    listing.retain_mut(|listed| {
        let is_twice = |it: &Blank| {
            it.family != *family && it.side == side.name && Some(&it.name) == listed.folder.blank.as_ref()
        };
        listed.is_undecided = blanks.iter().any(is_twice);
        let owners = || known.iter().filter(|it| it.target == listed.folder.target);
        !listed.is_undecided || owners().next().is_none() || owners().any(|it| it.family == *family)
    });
}

/// What makes a new folder and a known one the same collection, surest first.
#[derive(Clone, Copy)]
enum Likeness {
    Id,
    Name,
}

impl Likeness {
    fn holds(self, new: &Folder, known: &FollowedFolder, its_side: &Side<'_>) -> bool {
        let listed_name = its_side.listed(&known.target).map(|it| it.folder.name.as_str());
        let is_named_so =
            listed_name.into_iter().chain([known.name()]).any(|name| fold(name) == fold(&new.name));
        match self {
            // Many users' calendars have the same id, so someone else's must not be called otherwise.
            Self::Id if new.is_read_only || known.is_read_only => {
                new.id == known.id
                    && (is_named_so || new.look.name.is_none() || listed_name == Some(&known.id))
            }
            Self::Id => new.id == known.id,
            // Someone else's calendar is not the user's own, whatever they call it.
            Self::Name => !new.is_read_only && !known.is_read_only && is_named_so,
        }
    }
}

/// Gives each new folder a collection. `taken` are the names of collections that have nothing to do with them.
pub fn pair(sides: &mut [Side<'_>], family: &Family, taken: &BTreeSet<CollectionName>) {
    let count = sides.len();
    // Those that may be for another kind of record can only join what others have started.
    for (at, is_undecided) in [false, true].into_iter().flat_map(|it| (0..count).map(move |at| (at, it))) {
        let newcomers = |sides: &[Side<'_>]| {
            Vec::from_iter(sides[at].newcomers().filter(|it| it.is_undecided == is_undecided).cloned())
        };
        for likeness in [Likeness::Id, Likeness::Name] {
            let all = newcomers(sides);
            for new in &all {
                let Some(collection) = match_of(sides, at, &new.folder, likeness) else { continue };
                let is_rival = |other: &Listed| {
                    other.folder.target != new.folder.target
                        && match_of(sides, at, &other.folder, likeness).as_ref() == Some(&collection)
                };
                if !all.iter().any(is_rival) {
                    enrol(sides, at, new, family, collection);
                }
            }
        }
        for new in newcomers(sides).iter().filter(|_| !is_undecided) {
            let known = side::collections(sides);
            let numbered = (2..=u32::MAX).map(|number| format!("{} {number}", new.folder.name));
            let mut names =
                std::iter::once(new.folder.name.clone()).chain(numbered).map(CollectionName::from);
            if let Some(name) =
                names.find(|it| !it.as_str().is_empty() && !known.contains(it) && !taken.contains(it))
            {
                enrol(sides, at, new, family, name);
            }
        }
    }
}

/// The only collection that a new folder is like, among those for which its account has no other.
fn match_of(sides: &[Side<'_>], at: usize, new: &Folder, likeness: Likeness) -> Option<CollectionName> {
    let alike = sides
        .iter()
        .flat_map(|side| side.folders.iter().filter(move |known| likeness.holds(new, known, side)));
    let free =
        alike.filter(|known| !sides[at].folder(&known.collection).is_some_and(FollowedFolder::is_present));
    let mut found = BTreeSet::from_iter(free.map(|known| &known.collection));
    found.pop_first().filter(|_| found.is_empty()).cloned()
}

/// Makes a listed folder its account's in a collection. Its look has yet to be seen.
pub fn enrol(sides: &mut [Side<'_>], at: usize, new: &Listed, family: &Family, collection: CollectionName) {
    let shared =
        side::folders_of(sides, &collection).next().map(|(_, it)| it.shared.clone()).unwrap_or_default();
    // Someone wants the collection after all.
    plan::keep(sides, &collection);
    sides[at].folders.retain(|folder| folder.collection != collection);
    sides[at].folders.push(FollowedFolder {
        family: family.clone(),
        collection,
        target: new.folder.target.clone(),
        id: new.folder.id.clone(),
        domains: new.domains.clone(),
        is_read_only: new.folder.is_read_only,
        presence: Presence::Present,
        seen: Look::default(),
        owed: shared.beyond(&new.folder.look),
        shared,
        in_doubt: Default::default(),
    });
}
