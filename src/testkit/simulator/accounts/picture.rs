//! What an account holds, as its user sees it.

use std::collections::BTreeSet;

use crate::memory::MemoryFolder;
use crate::{Domain, MemoryConnector, Record, RowId, Target};

pub const USER: &str = "ada";
pub const DOMAIN: &str = "calendar";
/// The fields that users edit. Every value that they type is new.
pub const FIELDS: [&str; 2] = ["note", "location"];

/// Which of the user's calendars a folder is. Its id starts with this, also where the hub has made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Calendar(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(pub String);

#[derive(Clone, Debug)]
pub struct Shelf {
    pub target: Target,
    pub calendar: Calendar,
    pub name: String,
    pub rows: Vec<(RowId, Record)>,
}

/// An account's folders.
#[derive(Clone, Debug, Default)]
pub struct Picture(pub Vec<Shelf>);

pub fn domain() -> Domain {
    Domain::calendar()
}

pub fn folder(system: &MemoryConnector, target: &Target) -> MemoryFolder {
    system.folder_at(USER, DOMAIN, target)
}

impl Item {
    pub fn of(fields: &Record) -> Self {
        Self(fields.text("uid").unwrap_or_default().to_owned())
    }

    pub fn record(&self) -> Record {
        Record::from([("uid", self.0.as_str()), ("title", self.0.as_str())])
    }
}

impl Shelf {
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.rows.iter().map(|(_, fields)| Item::of(fields))
    }
}

impl Picture {
    pub fn of(system: &MemoryConnector) -> Self {
        let shelf = |it: crate::Folder| Shelf {
            calendar: Calendar(
                it.id.split('-').next().and_then(|number| number.parse().ok()).unwrap_or(usize::MAX),
            ),
            rows: folder(system, &it.target).rows(),
            target: it.target,
            name: it.name,
        };
        Self(system.folders_of(USER, DOMAIN).into_iter().map(shelf).collect())
    }

    pub fn shelves(&self, calendar: Calendar) -> impl Iterator<Item = &Shelf> {
        self.0.iter().filter(move |shelf| shelf.calendar == calendar)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Shelf, &RowId, &Record)> {
        self.0.iter().flat_map(|shelf| shelf.rows.iter().map(move |(id, fields)| (shelf, id, fields)))
    }

    pub fn copies(&self, item: &Item) -> Vec<(Calendar, &Record)> {
        self.rows()
            .filter(|(_, _, fields)| Item::of(fields) == *item)
            .map(|(shelf, _, fields)| (shelf.calendar, fields))
            .collect()
    }

    /// All that should be the same in every account.
    pub fn content(&self) -> BTreeSet<String> {
        let names = self.0.iter().map(|shelf| format!("{:?} is called {}", shelf.calendar, shelf.name));
        let rows = self.rows().map(|(shelf, _, fields)| {
            format!(
                "{:?} has {:?} with {:?}",
                shelf.calendar,
                Item::of(fields),
                FIELDS.map(|it| fields.text(it))
            )
        });
        names.chain(rows).collect()
    }
}
