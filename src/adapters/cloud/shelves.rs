//! An account's address books, calendars and task lists, as the folders that the hub follows.
//!
//! Elsewhere one calendar holds both events and tasks, and these services keep them apart. So a folder is made of up to
//! two *shelves*: a calendar and a task list of the same name. One that is missing reads as empty, and is made when
//! something is first written to it. That way no calendar gets an empty task list for nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use super::Kind;
use super::memory::{Memory, Remembered};
use crate::{AdapterError, Call, Folder, FolderWrite, Look, Target};

/// An address book, a calendar or a task list.
#[derive(Clone, Default)]
pub(crate) struct Shelf {
    pub id: String,
    pub name: String,
    pub color: Option<String>,
    pub is_read_only: bool,
    /// The one that every account has. Its name is the service's choice, so it is neither spread nor changed.
    pub is_usual: bool,
}

/// An account's shelves of one kind.
pub(crate) trait Shelves {
    fn list(&self) -> Result<Vec<Shelf>, AdapterError>;
    /// The id of the one that every account has.
    fn usual(&self) -> Result<String, AdapterError>;
    /// Returns its id.
    fn make(&self, name: &str) -> Result<String, AdapterError>;
    fn change(&self, id: &str, look: &Look) -> Result<(), AdapterError>;
    /// Whether it has nothing at all that would go with it.
    fn is_empty(&self, id: &str) -> Result<bool, AdapterError>;
    fn remove(&self, id: &str) -> Result<(), AdapterError>;
}

/// What this session has listed.
#[derive(Default)]
struct Listings(Mutex<HashMap<Kind, Vec<Shelf>>>);

pub(crate) struct Folders<'a> {
    pub call: &'a Call<'a>,
    pub kind: Kind,
    pub shelves: &'a dyn Fn(Kind) -> Result<Box<dyn Shelves + 'a>, AdapterError>,
}

fn target_of(kind: Kind, id: &str) -> String {
    format!("{}:{id}", kind.name())
}

/// What a target that was listed or made consists of.
fn remembered(call: &Call<'_>, target: &Target) -> Option<Remembered> {
    Memory::of(call).folders.remove(target.as_str()).or_else(|| {
        let of = |kind: Kind| Some((kind, target.as_str().strip_prefix(&target_of(kind, ""))?.to_owned()));
        let (kind, id) = [Kind::Contacts, Kind::Events, Kind::Tasks].into_iter().find_map(of)?;
        Some(Remembered { id: kind.name().into(), name: None, shelves: [(kind, id)].into() })
    })
}

/// The usual shelf's id, from a listing the first time.
pub(crate) fn remembered_usual(
    call: &Call<'_>,
    kind: Kind,
    shelves: &dyn Shelves,
) -> Result<String, AdapterError> {
    if let Some(id) = Memory::of(call).usual.remove(&kind) {
        return Ok(id);
    }
    let usual = shelves.list()?.into_iter().find(|shelf| shelf.is_usual);
    let id = usual
        .ok_or_else(|| {
            AdapterError::misconfigured(format!("the account has no default for {}", kind.name()))
        })?
        .id;
    Memory::change(call, |memory| memory.usual.insert(kind, id.clone()));
    Ok(id)
}

impl Folders<'_> {
    /// The id of a target's shelf, if it has one of this kind. A target can also be that id itself.
    pub fn shelf(&self, target: Option<&Target>) -> Result<Option<String>, AdapterError> {
        let Some(target) = target else { return (self.shelves)(self.kind)?.usual().map(Some) };
        Ok(remembered(self.call, target)
            .map_or_else(|| Some(target.as_str().into()), |mut it| it.shelves.remove(&self.kind)))
    }

    /// As [`shelf`](Self::shelf), but it is made if need be.
    pub fn shelf_to_write(&self, target: Option<&Target>) -> Result<String, AdapterError> {
        if let Some(id) = self.shelf(target)? {
            return Ok(id);
        }
        let gone = || AdapterError::misconfigured("the collection is gone");
        let (target, mut folder) =
            target.and_then(|it| Some((it, remembered(self.call, it)?))).ok_or_else(gone)?;
        let (kind, id) = folder.shelves.first_key_value().ok_or_else(gone)?;
        let twin = self.listing(*kind)?.into_iter().find(|it| it.id == *id).ok_or_else(gone)?;
        let id = (self.shelves)(self.kind)?.make(if twin.is_usual { &folder.id } else { &twin.name })?;
        folder.shelves.insert(self.kind, id.clone());
        Memory::change(self.call, |memory| memory.folders.insert(target.as_str().into(), folder));
        self.forget_listings();
        Ok(id)
    }

    fn forget_listings(&self) {
        if let Ok(mut listings) = self.call.scratch::<Listings>().0.lock() {
            listings.clear();
        }
    }

    fn listing(&self, kind: Kind) -> Result<Vec<Shelf>, AdapterError> {
        if let Some(known) = self.listed(kind) {
            return Ok(known);
        }
        let listing = (self.shelves)(kind)?.list()?;
        if let Ok(mut all) = self.call.scratch::<Listings>().0.lock() {
            all.insert(kind, listing.clone());
        }
        Ok(listing)
    }

    fn listed(&self, kind: Kind) -> Option<Vec<Shelf>> {
        self.call.scratch::<Listings>().0.lock().ok()?.get(&kind).cloned()
    }

    pub fn list(&self) -> Result<Vec<Folder>, AdapterError> {
        let (listing, kind) = (self.listing(self.kind)?, self.kind);
        // A folder's name may have been changed in either half.
        for folder in Memory::of(self.call).folders.values().filter(|it| it.shelves.contains_key(&kind)) {
            folder.shelves.keys().try_for_each(|half| self.listing(*half).map(drop))?;
        }
        Memory::change(self.call, |Memory { folders, .. }| {
            for folder in folders.values_mut() {
                folder
                    .shelves
                    .retain(|its_kind, id| *its_kind != kind || listing.iter().any(|it| it.id == *id));
            }
            folders.retain(|_, folder| !folder.shelves.is_empty());
            Ok(listing.iter().map(|shelf| self.folder(folders, shelf)).collect())
        })
    }

    fn folder(&self, known: &mut BTreeMap<String, Remembered>, shelf: &Shelf) -> Folder {
        let own = known.iter().find(|(_, it)| it.shelves.get(&self.kind) == Some(&shelf.id));
        let twin = || known.iter().find(|(_, it)| self.is_twin(it, shelf));
        let target =
            own.or_else(twin).map_or_else(|| target_of(self.kind, &shelf.id), |(target, _)| target.clone());
        let id = if shelf.is_usual { self.kind.name() } else { &shelf.name };
        let entry = known.entry(target.clone()).or_insert_with(|| Remembered {
            id: id.into(),
            name: None,
            shelves: BTreeMap::new(),
        });
        entry.shelves.insert(self.kind, shelf.id.clone());

        // The calendar comes first, if there is one.
        let half = |(kind, id): (&Kind, &String)| match *kind == self.kind {
            true => Some(shelf.clone()),
            false => self.listed(*kind)?.into_iter().find(|it| it.id == *id),
        };
        let halves = Vec::from_iter(entry.shelves.iter().filter_map(half));
        let first = halves.first().unwrap_or(shelf);
        let mut folder = Folder::with_id(target, &entry.id).color(first.color.as_deref().unwrap_or_default());
        if halves.iter().all(|it| !it.is_usual) {
            if halves.iter().all(|it| it.name.to_lowercase() == first.name.to_lowercase()) {
                entry.name = Some(first.name.clone());
            } else {
                folder.is_renamed_in_part = true;
            }
            let renamed = halves.iter().find(|it| Some(&it.name) != entry.name.as_ref());
            let shown = renamed.filter(|_| folder.is_renamed_in_part).unwrap_or(first);
            folder = folder.name(&shown.name);
        }
        folder.is_read_only = shelf.is_read_only;
        folder.takes_any_kind = self.kind != Kind::Contacts && !shelf.is_read_only;
        folder
    }

    /// Whether a new shelf is the missing half of a folder, as after a crash or with a new state.
    fn is_twin(&self, folder: &Remembered, new: &Shelf) -> bool {
        let name = |shelf: &Shelf, kind: Kind| {
            if shelf.is_usual { kind.name().into() } else { shelf.name.to_lowercase() }
        };
        let is_alike = |(kind, id): (&Kind, &String)| {
            let listed = self.listed(*kind).into_iter().flatten().find(|it| it.id == *id);
            ![*kind, self.kind].contains(&Kind::Contacts)
                && *kind != self.kind
                && listed.is_some_and(|it| !it.is_read_only && name(&it, *kind) == name(new, self.kind))
        };
        !new.is_read_only && folder.shelves.iter().all(is_alike)
    }

    pub fn write(&self, write: &FolderWrite) -> Result<Target, AdapterError> {
        if let FolderWrite::Make { id, look, .. } = write {
            let shelves = (self.shelves)(self.kind)?;
            let shelf = shelves.make(look.name.as_ref().unwrap_or(id))?;
            let target = target_of(self.kind, &shelf);
            let folder = Remembered {
                id: id.clone(),
                name: look.name.clone(),
                shelves: [(self.kind, shelf.clone())].into(),
            };
            Memory::change(self.call, |memory| memory.folders.insert(target.clone(), folder));
            self.forget_listings();
            // It is there, whatever becomes of its colour.
            drop(shelves.change(&shelf, &without_name(look)));
            return Ok(target.into());
        }
        let target = self.call.target().ok_or_else(|| AdapterError::rejected("no collection is named"))?;
        let halves = remembered(self.call, target)
            .map_or_else(|| [(self.kind, target.as_str().into())].into(), |it| it.shelves);
        let mut found = Vec::new();
        for (kind, id) in halves {
            let listed = self.listing(kind)?.into_iter().find(|it| it.id == id);
            found.extend(
                listed.map(|shelf| (self.shelves)(kind).map(|shelves| (shelves, shelf))).transpose()?,
            );
        }
        self.forget_listings();
        let has_usual = found.iter().any(|(_, shelf)| shelf.is_usual);
        match write {
            FolderWrite::Change(look) => {
                let look = if has_usual { without_name(look) } else { look.clone() };
                found.iter().try_for_each(|(shelves, shelf)| shelves.change(&shelf.id, &look))?;
            }
            _ if has_usual => {
                return Err(AdapterError::rejected("every account has this one, so it cannot be removed"));
            }
            _ => {
                for (shelves, shelf) in &found {
                    if !shelves.is_empty(&shelf.id)? {
                        return Err(AdapterError::rejected("it is not empty"));
                    }
                }
                found.iter().try_for_each(|(shelves, shelf)| shelves.remove(&shelf.id))?;
            }
        }
        Ok(target.clone())
    }
}

fn without_name(look: &Look) -> Look {
    let mut look = look.clone();
    look.name = None;
    look
}
