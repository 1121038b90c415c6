//! The one index that spans users: who has a shared row, who is adding one, and whose a folder is.

use std::collections::BTreeSet;

use super::{Edits, Entry, EntryChange, Key, Ledger};
use crate::record::{RecordId, UserId};

/// A user who has a key among their [`shares`](super::ChangeSet::shares).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Sharer {
    /// The key.
    pub key: Key,
    /// The user.
    pub user: UserId,
    /// The entry that it was put with.
    pub entry: RecordId,
}

impl Sharer {
    /// A sharer with these parts.
    pub fn new(key: Key, user: impl Into<UserId>, entry: RecordId) -> Self {
        Self { key, user: user.into(), entry }
    }
}

/// A context's claim to its place belongs to no entry.
const NO_ENTRY: RecordId = RecordId::from_bytes([0; 16]);

fn compare(edits: &mut Edits<(Key, RecordId)>, id: RecordId, old: &[Key], new: &[Key]) {
    for (edits, these, others) in [(&mut edits.removed, old, new), (&mut edits.put, new, old)] {
        edits.extend(these.iter().filter(|key| others.binary_search(key).is_err()).map(|key| (*key, id)));
    }
}

/// What these changes to entries and to the ledger do to the index.
pub(crate) fn share_changes(entries: &[EntryChange], ledgers: [&Ledger; 2]) -> Edits<(Key, RecordId)> {
    let mut edits = Edits::default();
    for change in entries {
        let [old, new] =
            [&change.before, &change.after].map(|it| it.as_ref().map_or(&[][..], |it: &Entry| &it.shares));
        compare(&mut edits, change.id, old, new);
    }
    let [old, new] = ledgers.map(|ledger| {
        Vec::from_iter(BTreeSet::from_iter(ledger.contexts.iter().filter_map(|state| state.place)))
    });
    compare(&mut edits, NO_ENTRY, &old, &new);
    edits
}
