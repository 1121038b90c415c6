//! A feed of what has changed in a user's records, made from their journal.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Hub;
use super::records::{Names, RowRef};
use crate::record::{
    CollectionName, ConnectorName, DomainName, FieldName, ParseValueError, RecordId, SessionId, Timestamp,
    UserId,
};
use crate::session::Error;
use crate::store::{Event, JournalEntry, JournalQuery, Lookup};

/// A place in a user's feed of changes. As text, and with serde, it is one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ChangeCursor {
    /// Positions mean nothing in another store.
    gaps: u32,
    position: u64,
    /// What follows is no older than this.
    at: Timestamp,
}

/// Part of a user's feed of changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangePage {
    /// Oldest first. A record may come several times.
    pub changes: Vec<RecordChange>,
    /// Where to go on from, now or later.
    pub next: ChangeCursor,
    /// Whether more may follow at once.
    pub has_more: bool,
    /// Changes may have been missed, as when the cursor was older than the journal or from another store. Read all
    /// [`records`](Hub::records) again, and then go on from `next`.
    pub has_gap: bool,
}

/// What one session did to one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RecordChange {
    /// The record. [`Hub::record`] has its values.
    pub record: RecordId,
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// What happened to it.
    pub kind: ChangeKind,
    /// For an update, the fields that changed.
    pub fields: Vec<FieldName>,
    /// Where the change was made.
    pub source: ConnectorName,
    /// The session that took it.
    pub session: SessionId,
    /// When.
    pub at: Timestamp,
    /// The rows that the record has as the feed is read, or had when it was deleted.
    pub rows: Vec<RowRef>,
}

/// What happened to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new, or has come back.
    Created,
    /// Its fields changed, or a row was joined to it or split from it.
    Updated,
    /// It was deleted, withdrawn or left.
    Deleted,
    /// It was [erased](Hub::erase), and its earlier changes are gone from the feed.
    Erased,
}

impl Hub {
    /// The changes in up to `limit` entries of a user's journal, from `after` or else from the oldest that it has.
    pub fn changes(
        &self,
        user: impl Into<UserId>,
        after: Option<ChangeCursor>,
        limit: usize,
    ) -> Result<ChangePage, Error> {
        let (user, now, limit) = (user.into(), self.0.clock.now(), limit.max(1));
        let names = self.names(&user)?;
        let gaps = names.ledger.gaps;
        // A user who was removed and added again has a new journal.
        let began = names.ledger.contexts.iter().map(|state| state.added).min().flatten();
        let is_of_this_journal =
            |it: &ChangeCursor| it.gaps == gaps && (it.position == 0 || Some(it.at) >= began);
        let has_gap =
            after.is_some_and(|it| !is_of_this_journal(&it) || it.at < now - self.0.settings.keep_journal);
        let from = after.filter(is_of_this_journal).map_or(0, |it| it.position);
        let entries = self.0.store.journal(&user, &JournalQuery::first(limit).after(from))?;
        let has_more = entries.len() >= limit;
        let next = match entries.last() {
            Some((position, last)) => {
                ChangeCursor { gaps, position: *position, at: if has_more { last.at } else { now } }
            }
            None => ChangeCursor { gaps, position: from, at: now },
        };
        let mut changes = Vec::from_iter(entries.iter().filter_map(|(_, entry)| change(&names, entry)));
        changes.dedup_by(absorb);
        let stored =
            self.0.store.load(&user, &Lookup::Ids(&Vec::from_iter(changes.iter().map(|it| it.record))))?;
        for change in
            changes.iter_mut().filter(|it| matches!(it.kind, ChangeKind::Created | ChangeKind::Updated))
        {
            let at = stored.binary_search_by_key(&change.record, |entry| entry.id);
            change.rows = at.map(|at| names.rows(&stored[at])).unwrap_or_default();
        }
        Ok(ChangePage { changes, next, has_more, has_gap })
    }
}

fn change(names: &Names, entry: &JournalEntry) -> Option<RecordChange> {
    let (mut fields, mut named) = (Vec::new(), Vec::new());
    let kind = match &entry.event {
        Event::Created { .. } | Event::Arrived { .. } | Event::Restored => ChangeKind::Created,
        Event::Joined { .. } | Event::Split { .. } => ChangeKind::Updated,
        Event::Changed { field, .. } => {
            fields.push(field.clone());
            ChangeKind::Updated
        }
        Event::Deleted { rows, contexts, .. } => {
            named.extend(contexts.iter().zip(rows).filter_map(|(context, row)| names.row(*context, row)));
            ChangeKind::Deleted
        }
        Event::Erased => ChangeKind::Erased,
        _ => return None,
    };
    let place = names.collection(entry.collection)?;
    Some(RecordChange {
        record: entry.record,
        domain: place.domain.clone(),
        collection: place.collection.clone(),
        kind,
        fields,
        source: entry.connector.clone(),
        session: entry.session,
        at: entry.at,
        rows: named,
    })
}

/// Makes one of the changes that one edit is journalled as. Returns whether it did.
fn absorb(later: &mut RecordChange, earlier: &mut RecordChange) -> bool {
    let origin = |it: &RecordChange| (it.record, it.session, it.source.clone(), it.kind);
    let is_part = origin(later) == origin(earlier);
    if is_part {
        later.fields.retain(|field| !earlier.fields.contains(field));
        earlier.fields.append(&mut later.fields);
    }
    is_part
}

impl fmt::Display for ChangeCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.gaps, self.position, self.at.as_micros())
    }
}

impl FromStr for ChangeCursor {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let [gaps, position, at] = <[&str; 3]>::try_from(Vec::from_iter(text.splitn(3, '.'))).ok()?;
            // Stores keep positions as signed numbers.
            let position = position.parse::<i64>().ok()?.try_into().ok()?;
            Some(Self { gaps: gaps.parse().ok()?, position, at: Timestamp::from_micros(at.parse().ok()?) })
        };
        parse().ok_or_else(|| ParseValueError::new(text, "a cursor of the feed of changes"))
    }
}

impl TryFrom<String> for ChangeCursor {
    type Error = ParseValueError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<ChangeCursor> for String {
    fn from(cursor: ChangeCursor) -> Self {
        cursor.to_string()
    }
}
