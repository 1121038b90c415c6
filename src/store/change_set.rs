//! What a session commits.

use std::time::Duration;

use super::{ContextId, Edits, Entry, HistoryEntry, JournalEntry, Key, LedgerChanges, SyncMark};
use crate::connector::delta::StateChanges;
use crate::record::{RecordId, Timestamp};

/// Changes to one user's state, to be applied all together.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ChangeSet {
    /// At most one change for each entry. A row may pass from one entry to another, so take all the
    /// old rows out of an index before putting the new ones in. [`IndexChanges`](super::IndexChanges) lists both.
    pub entries: Vec<EntryChange>,
    /// Entries to append to the journal.
    pub journal: Vec<JournalEntry>,
    /// Records whose entries are dropped from the journal, before the new ones are put in.
    pub erased: Vec<RecordId>,
    /// Changes to what [`Dispatcher::sharers`](super::Dispatcher::sharers) finds. Any other store ignores them.
    pub shares: Edits<(Key, RecordId)>,
    /// Changes to the ledger.
    pub ledger: Option<LedgerChanges>,
    /// Changes to contexts' sync states, in order.
    pub sync_states: Vec<(ContextId, StateChanges)>,
    /// A session to append to the history.
    pub history: Option<HistoryEntry>,
    /// Sessions that started before this time are dropped from the history.
    pub history_from: Option<Timestamp>,
    /// So are those that started after this time, which a wrong clock dated. A store may keep them.
    pub history_until: Option<Timestamp>,
    /// Old entries to drop from the journal, once the new ones are in it.
    pub pruning: Option<Pruning>,
    /// Marks to remove, each only if its [`times`](SyncMark::times) is still the same.
    pub served: Vec<SyncMark>,
    /// The user is next due after this time, or when a mark set since the last claim asked, if that is
    /// sooner.
    pub due_in: Option<Duration>,
}

/// One bounded step in pruning a user's journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruning {
    /// Entries whose [`at`](JournalEntry::at) is earlier than this are dropped.
    pub before: Timestamp,
    /// Only this many entries are looked at: those with the lowest positions.
    pub among_first: usize,
}

impl Pruning {
    /// A step with these bounds.
    pub fn new(before: Timestamp, among_first: usize) -> Self {
        Self { before, among_first }
    }
}

/// An entry added, replaced or removed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryChange {
    /// Its id.
    pub id: RecordId,
    /// What the store holds now, so that it can update its indexes without reading.
    pub before: Option<Entry>,
    /// What it is to hold.
    pub after: Option<Entry>,
}

impl EntryChange {
    /// An entry that the store does not hold yet.
    pub fn add(entry: Entry) -> Self {
        Self { id: entry.id(), before: None, after: Some(entry) }
    }

    /// What the store holds, and what it is to hold under the same id.
    pub fn replace(before: Entry, after: Entry) -> Self {
        Self { id: before.id(), before: Some(before), after: Some(after) }
    }

    /// An entry that the store holds, and is to drop.
    pub fn remove(entry: Entry) -> Self {
        Self { id: entry.id(), before: Some(entry), after: None }
    }
}
