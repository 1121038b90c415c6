//! The unit that a store keeps: a hub record with its links, or something that belongs to no record.

mod bases;
mod copy_on_write;
mod hub_record;
mod intent;
mod link;
mod record_entry;
mod stored;
mod suspect;
mod trouble;
mod unmatched;

use super::{CollectionId, ContextId, Key, LinkIndex};
use crate::record::{Record, RecordId, RowId, Timestamp};
use copy_on_write::CopyOnWrite;

pub(crate) use bases::{Bases, Respelling, Targets};
pub(crate) use hub_record::{CellId, DeleteCause, Deletion, HubRecord, Origin};
pub(crate) use intent::{Action, Fate, Intent, LostCreate, Proof};
pub(crate) use link::{DeleteStage, Link, LinkState, LinkedRow, Maker, Pause, RowPast};
pub(crate) use record_entry::RecordEntry;
pub(crate) use suspect::{Before, Review, Suspect};
pub(crate) use trouble::{Trouble, TroubleKind};
pub(crate) use unmatched::{Admission, JoinHold, RowContent, UnmatchedRow, UnmatchedState};

/// A hub record with all its links, or one row that belongs to no record.
///
/// Its serde form carries a format version, and needs a self-describing format such as JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(crate) id: RecordId,
    pub(crate) collection: CollectionId,
    pub(crate) body: Body,
    /// The keys under which other users find it, in order. They are worked out whenever it is saved.
    pub(crate) shares: Vec<Key>,
}

/// A session keeps what it loaded beside what it changes, so clones share their content until one is changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Body {
    Record(CopyOnWrite<RecordEntry>),
    Unmatched(CopyOnWrite<UnmatchedRow>),
    LostCreate(Box<LostCreate>),
    /// An id with nothing under it. It is never stored: to save it is to remove the entry.
    Vacant,
}

impl From<UnmatchedRow> for Body {
    fn from(row: UnmatchedRow) -> Self {
        Self::Unmatched(row.into())
    }
}

impl From<RecordEntry> for Body {
    fn from(entry: RecordEntry) -> Self {
        Self::Record(entry.into())
    }
}

impl Body {
    pub fn record(&self) -> Option<&RecordEntry> {
        if let Self::Record(entry) = self { Some(entry) } else { None }
    }

    pub fn record_mut(&mut self) -> Option<&mut RecordEntry> {
        if let Self::Record(entry) = self { Some(entry) } else { None }
    }

    pub fn unmatched(&self) -> Option<&UnmatchedRow> {
        if let Self::Unmatched(row) = self { Some(row) } else { None }
    }

    pub fn unmatched_mut(&mut self) -> Option<&mut UnmatchedRow> {
        if let Self::Unmatched(row) = self { Some(row) } else { None }
    }
}

impl Entry {
    pub(crate) fn new(id: RecordId, collection: CollectionId, body: Body) -> Self {
        Self { id, collection, body, shares: Vec::new() }
    }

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
        self.body.record()?.fields()
    }

    /// Its links. A row that belongs to no record counts as one, and so does a create that was given up.
    pub fn links(&self) -> impl Iterator<Item = LinkIndex<'_>> {
        let own = match &self.body {
            Body::Unmatched(row) => Some(row.index()),
            Body::LostCreate(lost) => Some(lost.index()),
            Body::Record(_) | Body::Vacant => None,
        };
        self.record_links().iter().map(Link::index).chain(own)
    }

    /// The keys under which it is found, sorted and without repeats.
    pub fn keys(&self) -> Vec<Key> {
        sorted(self.key_lists().flatten())
    }

    /// The keys of the records and rows that it refers to, sorted and without repeats.
    pub fn references(&self) -> Vec<Key> {
        sorted(self.each_reference())
    }

    /// The lists that its keys are made of.
    pub(crate) fn key_lists(&self) -> impl Iterator<Item = &[Key]> {
        let own = match &self.body {
            Body::Record(entry) => entry.record.keys.as_deref(),
            Body::Unmatched(row) => row.keys().map(|keys| &**keys),
            Body::LostCreate(_) | Body::Vacant => None,
        };
        let of_links = self.record_links().iter().filter_map(|link| link.keys.as_deref());
        own.into_iter().chain(of_links).filter(|keys| !keys.is_empty())
    }

    pub(crate) fn each_reference(&self) -> impl Iterator<Item = &Key> {
        let own = self.record().into_iter().flat_map(|record| &record.references);
        own.chain(self.record_links().iter().flat_map(|link| link.bases.targets.rows.keys()))
    }

    /// The hub record, even if it is deleted.
    pub(crate) fn record(&self) -> Option<&HubRecord> {
        Some(&self.body.record()?.record)
    }

    pub(crate) fn record_links(&self) -> &[Link] {
        self.body.record().map_or(&[], RecordEntry::links)
    }

    pub(crate) fn link(&self, context: ContextId) -> Option<&Link> {
        self.body.record()?.link(context)
    }

    pub(crate) fn link_mut(&mut self, context: ContextId) -> Option<&mut Link> {
        self.body.record_mut()?.link_mut(context)
    }

    /// What any kind of entry has to say of a context.
    pub(crate) fn index(&self, context: ContextId) -> Option<LinkIndex<'_>> {
        match &self.body {
            Body::Record(entry) => entry.link(context).map(Link::index),
            _ => self.links().find(|link| link.context == context),
        }
    }

    /// The id of its row in a context, present or not.
    pub(crate) fn row_id(&self, context: ContextId) -> Option<&RowId> {
        match &self.body {
            Body::Unmatched(row) => (row.context == context).then_some(&row.id),
            _ => self.link(context)?.row_id(),
        }
    }

    /// How far a change to its row in a context has come through the guard.
    pub(crate) fn review_mut(&mut self, context: ContextId) -> Option<&mut Review> {
        match &mut self.body {
            Body::Record(entry) => Some(&mut entry.link_mut(context)?.suspect_mut()?.review),
            Body::Unmatched(row) => match &mut row.state {
                UnmatchedState::New(_, review) => review.as_mut(),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn due(&self, context: ContextId) -> Option<Timestamp> {
        self.index(context)?.due
    }

    pub(crate) fn trouble(&self, context: ContextId) -> Option<&Trouble> {
        match &self.body {
            Body::Unmatched(row) => row.trouble.as_ref().filter(|_| row.context == context),
            _ => self.link(context)?.trouble.as_ref(),
        }
    }
}

fn sorted<'a>(keys: impl Iterator<Item = &'a Key>) -> Vec<Key> {
    let mut keys: Vec<Key> = keys.copied().collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
