//! A place as the state knows it.
//!
//! The state remembers the places as one user's accounts, in order. A connector's name is what reports call the place, and the
//! account's id is where it first was. Its contexts are the kinds that it has, and its notes say the rest.

use std::path::{Path, PathBuf};

use hubsync::csv::ContactSheet;
use hubsync::vdir::VdirConnector;
use hubsync::{Account, AccountId, Collections, ConnectorName, Context, DomainName, Level};

use crate::Failure;
use crate::adapters::{self, Access, Adapter};
use crate::kinds::{Kind, Kinds};
use crate::place::{self, Place};
use crate::wishes::Way;

/// Where it is, if it has moved.
const PLACE: &str = "place";
/// The way to it from the state's folder.
const FROM_STATE: &str = "from_state";
pub const WAY: &str = "way";
const LAYOUT: &str = "layout";
const SORTED: &str = "sorted";

/// What a sorted folder keeps its address books and its calendars in.
pub const SHELVES: [&str; 2] = ["contacts", "calendars"];

/// How a place has its collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// It is one collection of each of its kinds.
    Single,
    /// It is an account, or a folder of folders.
    Many,
    /// It has a folder of folders for each of the [`SHELVES`].
    Sorted,
}

pub struct Member {
    pub place: Place,
    pub name: ConnectorName,
    /// As the state has it, however the place is written now.
    pub id: AccountId,
    pub kinds: Kinds,
    pub layout: Layout,
    pub way: Way,
    pub is_new: bool,
    pub access: Access,
}

/// Where the state has it that an account's place is.
pub fn location(account: &Account) -> &str {
    account.notes.get(PLACE).map_or(account.id.as_str(), String::as_str)
}

/// Where it would be, had it moved with the state, which is in `home`.
pub fn location_beside(account: &Account, home: &Path) -> Option<PathBuf> {
    Some(home.join(account.notes.get(FROM_STATE)?)).filter(|path| path.exists())
}

pub fn shelf(kind: Kind) -> &'static str {
    SHELVES[usize::from(kind != Kind::Contacts)]
}

impl Member {
    pub fn new(place: Place, name: ConnectorName) -> Self {
        let (id, kinds, access) = (place.id().into(), Kinds::new(), Access::default());
        Self { place, name, id, kinds, layout: Layout::Single, way: Way::Both, is_new: true, access }
    }

    pub fn known(place: Place, account: &Account) -> Self {
        let note = |name| account.notes.get(name).map(String::as_str);
        let is_held =
            |kind: &Kind| account.contexts.iter().any(|context| context.domain == *kind.domain().name());
        Self {
            id: account.id.clone(),
            kinds: Kind::ALL.into_iter().filter(is_held).collect(),
            layout: match (&account.follow, note(LAYOUT)) {
                (None, _) => Layout::Single,
                (Some(_), Some(SORTED)) => Layout::Sorted,
                (Some(_), _) => Layout::Many,
            },
            way: note(WAY).and_then(Way::named).unwrap_or_default(),
            is_new: false,
            ..Self::new(place, account.connector.clone())
        }
    }

    /// Its account. Of its kinds, it syncs those that are `shared`.
    pub fn account(&self, shared: &Kinds, collections: &Collections, home: &Path) -> Account {
        let level = |kind: &Kind| match self.way {
            _ if self.layout != Layout::Single && !shared.contains(kind) => Level::None,
            Way::Both | Way::Busy => Level::Full,
            Way::OnlyRead => Level::OutboundOnly,
            Way::OnlyWrite => Level::InboundOnly,
        };
        let contexts = self.kinds.iter().map(|kind| Context::new(kind.domain().name()).level(level(kind)));
        let mut account = contexts.fold(Account::new(&self.name, self.id.clone()), Account::context);
        account.follow = (self.layout != Layout::Single).then(|| collections.clone());
        let notes = [
            (PLACE, Some(self.place.id()).filter(|id| !place::is_same(id, self.id.as_str()))),
            (
                FROM_STATE,
                self.place.path().and_then(|path| Some(place::way_from(home, path)?.to_str()?.into())),
            ),
            (WAY, (self.way != Way::Both).then(|| self.way.name().into())),
            (LAYOUT, (self.layout == Layout::Sorted).then(|| SORTED.into())),
        ];
        account.notes.extend(notes.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
        account
    }

    pub fn domains(&self) -> Vec<DomainName> {
        self.kinds.iter().map(|kind| kind.domain().name().clone()).collect()
    }

    pub fn sheet(&self) -> Option<ContactSheet> {
        let Place::Csv(path) = &self.place else { return None };
        Some(adapters::sheet(path, &self.domains(), &self.access))
    }

    pub fn connect(&self) -> Result<Adapter, Failure> {
        let (Place::Folder(path), Layout::Sorted) = (&self.place, self.layout) else {
            return adapters::connect(&self.place, &self.domains(), &self.access);
        };
        let shelve = |all: VdirConnector, kind: &Kind| {
            // A dry run has not made the shelves, and then the folder itself is as good: it has no collection.
            let shelf = Some(path.join(shelf(*kind))).filter(|shelf| !self.is_new || shelf.exists());
            all.folder(kind.domain().name(), shelf.unwrap_or_else(|| path.clone()))
        };
        Ok(std::sync::Arc::new(self.kinds.iter().fold(VdirConnector::new(), shelve)))
    }
}
