//! One account's folders for one family of domains: those that the hub knows, and those that it has now.

use crate::config::{Class, Collections, Domain, Level};
use crate::connector::Folder;
use crate::record::{CollectionName, ConnectorName, DomainName, Target};
use crate::store::{Family, FollowedFolder};

pub struct Side<'a> {
    /// What reports call the account.
    pub name: ConnectorName,
    pub level: Level,
    pub wanted: &'a Collections,
    /// Those of the family that it syncs.
    pub domains: Vec<DomainName>,
    pub folders: Vec<FollowedFolder>,
    /// `None` if it could not be asked. Nothing is then concluded about it.
    pub listing: Option<Vec<Listed>>,
}

/// A folder, and the domains for which it was listed.
#[derive(Clone)]
pub struct Listed {
    pub folder: Folder,
    pub domains: Vec<DomainName>,
    /// It is blank, and its account lists it for another family too.
    pub is_undecided: bool,
}

/// A calendar can hold events, tasks and journals, so the first domain of each of those classes is of one family.
pub fn family_of<'d>(domain: &Domain, mut all: impl Iterator<Item = &'d Domain>) -> Family {
    let is_first = all.find(|it| it.class == domain.class).is_some_and(|first| first.name == domain.name);
    match domain.class {
        Class::Calendar | Class::Task | Class::Journal if is_first => Family::Calendars,
        _ => Family::Alone(domain.name.clone()),
    }
}

/// One that the patterns leave out is only remembered, so that no second one is made beside it.
pub fn is_followed(wanted: &Collections, folder: &FollowedFolder) -> bool {
    wanted.admits(&folder.id, folder.seen.name.as_deref().unwrap_or(folder.name()))
}

impl Side<'_> {
    pub fn folder(&self, collection: &CollectionName) -> Option<&FollowedFolder> {
        self.folders.iter().find(|folder| folder.collection == *collection)
    }

    pub fn listed(&self, target: &Target) -> Option<&Listed> {
        self.listing.iter().flatten().find(|listed| listed.folder.target == *target)
    }

    /// The folders that it has now, and that the hub does not know.
    pub fn newcomers(&self) -> impl Iterator<Item = &Listed> {
        let is_new = |listed: &&Listed| self.folders.iter().all(|it| it.target != listed.folder.target);
        self.listing.iter().flatten().filter(is_new)
    }

    /// Whether a folder that the hub knows is certainly not there.
    pub fn lacks(&self, folder: &FollowedFolder) -> bool {
        self.listing.is_some() && self.listed(&folder.target).is_none()
    }

    /// Whether what a user does to this folder spreads.
    pub fn gives(&self, folder: &FollowedFolder) -> bool {
        self.level.gives() && is_followed(self.wanted, folder)
    }

    /// Whether the hub may change this folder.
    pub fn receives(&self, folder: &FollowedFolder) -> bool {
        self.level.receives() && !folder.is_read_only && is_followed(self.wanted, folder)
    }
}

/// A collection's folders, each with its side, in order of priority.
pub fn folders_of<'s, 'a>(
    sides: &'s [Side<'a>],
    collection: &'s CollectionName,
) -> impl Iterator<Item = (&'s Side<'a>, &'s FollowedFolder)> + Clone {
    sides.iter().filter_map(|side| Some((side, side.folder(collection)?)))
}

/// Each collection once, in the order in which the sides have them.
pub fn collections(sides: &[Side<'_>]) -> indexmap::IndexSet<CollectionName> {
    sides.iter().flat_map(|side| &side.folders).map(|folder| folder.collection.clone()).collect()
}
