//! A hub record with its links: the unit that a store keeps.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::{is_default, micros, optional_micros};
use super::{CollectionId, ContextId, Key, Link, LinkIndex};
use crate::record::{ConnectorName, FieldName, Record, RecordId, Timestamp};

/// A hub record with all its links, or one row that belongs to no record.
///
/// Its serde form carries a format version, and needs a self-describing format such as JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) id: RecordId,
    pub(crate) collection: CollectionId,
    pub(crate) record: Option<HubRecord>,
    pub(crate) links: Links,
}

/// An entry's links. A session keeps what it loaded beside what it changes, so clones share them until then.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Links(Arc<Vec<Link>>);

impl Deref for Links {
    type Target = Vec<Link>;

    fn deref(&self) -> &Vec<Link> {
        &self.0
    }
}

impl DerefMut for Links {
    fn deref_mut(&mut self) -> &mut Vec<Link> {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Vec<Link>> for Links {
    fn from(links: Vec<Link>) -> Self {
        Self(Arc::new(links))
    }
}

impl<'a> IntoIterator for &'a Links {
    type Item = &'a Link;
    type IntoIter = std::slice::Iter<'a, Link>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The merged truth, with the origin of each value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HubRecord {
    pub fields: Record,
    /// Where the record, and so every cell not in `origins`, came from.
    pub origin: Origin,
    pub origins: BTreeMap<CellId, Origin>,
    pub deleted: Option<Deletion>,
    /// `None` from a change until they are worked out again, which is before every commit.
    pub keys: Option<Arc<[Key]>>,
    pub references: Vec<Key>,
}

/// A single field, a group, or an element of a set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct CellId {
    #[serde(rename = "field")]
    pub field: FieldName,
    #[serde(rename = "element", default, skip_serializing_if = "is_default")]
    pub element: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    #[serde(rename = "from")]
    pub connector: ConnectorName,
    /// When the hub took it.
    #[serde(rename = "at", with = "micros")]
    pub at: Timestamp,
    /// When the system says that its row was changed.
    #[serde(rename = "modified", with = "optional_micros", default, skip_serializing_if = "is_default")]
    pub modified: Option<Timestamp>,
    /// It was an edit in a system that has limits, so a value that looks cut short was typed that way.
    #[serde(rename = "typed", default, skip_serializing_if = "is_default")]
    pub is_typed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Deletion {
    #[serde(rename = "from")]
    pub connector: ConnectorName,
    /// It came from the system that owns existence, or from a person who rejected the row, so no edit undoes it.
    #[serde(rename = "by_owner", default, skip_serializing_if = "is_default")]
    pub by_owner: bool,
}

impl HubRecord {
    /// Where a cell's value was entered.
    pub fn origin_of(&self, cell: &CellId) -> &Origin {
        self.origins.get(cell).unwrap_or(&self.origin)
    }
}

impl Entry {
    /// Its id.
    pub fn id(&self) -> RecordId {
        self.id
    }

    /// Its collection, which never changes.
    pub fn collection(&self) -> CollectionId {
        self.collection
    }

    /// The hub record's fields, unless it is deleted or this entry is only a row.
    pub fn fields(&self) -> Option<&Record> {
        self.record.as_ref().filter(|record| record.deleted.is_none()).map(|record| &record.fields)
    }

    /// Its links.
    pub fn links(&self) -> impl Iterator<Item = LinkIndex<'_>> {
        self.links.iter().map(Link::index)
    }

    /// The keys under which it is found, sorted and without repeats.
    pub fn keys(&self) -> Vec<Key> {
        let own = self.record.iter().map(|record| &record.keys);
        sorted(
            own.chain(self.links.iter().map(|link| &link.keys))
                .flatten()
                .flat_map(|keys| keys.iter().copied()),
        )
    }

    /// The keys of the records and rows that it refers to, sorted and without repeats.
    pub fn references(&self) -> Vec<Key> {
        let own = self.record.iter().flat_map(|record| &record.references);
        sorted(own.chain(self.links.iter().flat_map(|link| link.targets.keys())).copied())
    }

    pub(crate) fn link(&self, context: ContextId) -> Option<&Link> {
        self.links.iter().find(|link| link.context == context)
    }

    pub(crate) fn link_mut(&mut self, context: ContextId) -> Option<&mut Link> {
        self.links.iter_mut().find(|link| link.context == context)
    }

    /// The hub record and one of its links.
    pub(crate) fn linked(&mut self, context: ContextId) -> Option<(&mut HubRecord, &mut Link)> {
        Some((self.record.as_mut()?, self.links.iter_mut().find(|link| link.context == context)?))
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.deleted.is_some())
    }
}

fn sorted(keys: impl Iterator<Item = Key>) -> Vec<Key> {
    let mut keys: Vec<Key> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
