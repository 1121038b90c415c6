//! Which index rows a commit changes.

use super::{ContextId, Edits, Entry, EntryChange, Key, LinkIndex, Mark};
use crate::record::{RecordId, RowId, Timestamp};

/// What a commit changes in the indexes behind each [`Lookup`](super::Lookup). It has only what differs between
/// each entry's `before` and `after`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IndexChanges<'a> {
    /// For a table of links: those that are new, or changed in anything but their row's id, its version, or marks
    /// other than [`Linked`](Mark::Linked).
    pub links: Edits<(ContextId, RecordId), (RecordId, LinkIndex<'a>)>,
    /// Rows that are new to their link, or changed in presence or version, in order of context and row. Refuse
    /// the commit if a row that is put is still another entry's.
    pub rows: Edits<(ContextId, &'a RowId), (&'a RowId, RecordId, LinkIndex<'a>)>,
    /// Links' marks.
    pub marks: Edits<(ContextId, Mark, RecordId)>,
    /// Links' due times.
    pub due: Edits<(ContextId, Timestamp, RecordId)>,
    /// Entries' [keys](Entry::keys). Those that are put are in order.
    pub keys: Edits<(Key, RecordId)>,
    /// Entries' [references](Entry::references).
    pub references: Edits<(Key, RecordId)>,
}

fn rekey(edits: &mut Edits<(Key, RecordId)>, change: &EntryChange, keys: fn(&Entry) -> Vec<Key>) {
    let [old, new] =
        [&change.before, &change.after].map(|entry| entry.as_ref().map(keys).unwrap_or_default());
    for (edits, these, others) in [(&mut edits.removed, &old, &new), (&mut edits.put, &new, &old)] {
        let only_these = these.iter().filter(|key| others.binary_search(key).is_err());
        edits.extend(only_these.map(|key| (*key, change.id)));
    }
}

/// The marks that `link` has and `other` has not.
fn marks_beyond(link: &LinkIndex<'_>, other: Option<&LinkIndex<'_>>) -> impl Iterator<Item = Mark> {
    let others = other.map(|other| other.marks).unwrap_or_default();
    link.marks.iter().filter(move |mark| !others.contains(*mark))
}

/// The due time that `link` has and `other` has not.
fn due_beyond(link: &LinkIndex<'_>, other: Option<&LinkIndex<'_>>) -> Option<Timestamp> {
    link.due.filter(|_| other.is_none_or(|other| other.due != link.due))
}

impl<'a> IndexChanges<'a> {
    /// What these changes to entries call for.
    pub fn of(changes: &'a [EntryChange]) -> Self {
        let (mut found, mut before, mut after) = (Self::default(), Vec::new(), Vec::new());
        for change in changes {
            let both = change.before.as_ref().zip(change.after.as_ref());
            if !both.is_some_and(|(old, new)| old.key_lists().eq(new.key_lists())) {
                rekey(&mut found.keys, change, Entry::keys);
            }
            if !both.is_some_and(|(old, new)| old.each_reference().eq(new.each_reference())) {
                rekey(&mut found.references, change, Entry::references);
            }
            for (links, entry) in [(&mut before, &change.before), (&mut after, &change.after)] {
                links.clear();
                links.extend(entry.iter().flat_map(Entry::links));
            }
            for old in &before {
                found.take_out(change.id, old, after.iter().find(|new| new.context == old.context));
            }
            for new in &after {
                found.put_in(change.id, before.iter().find(|old| old.context == new.context), new);
            }
        }
        // Hashes and row ids come in no order, and neighbours share a page of an index.
        found.keys.put.sort_unstable();
        found.rows.put.sort_unstable_by_key(|(row, _, link)| (link.context, *row));
        found
    }

    fn take_out(&mut self, id: RecordId, old: &LinkIndex<'a>, new: Option<&LinkIndex<'a>>) {
        if new == Some(old) {
            return;
        }
        if new.is_none() {
            self.links.removed.push((old.context, id));
        }
        if let Some(row) = old.row.filter(|_| new.is_none_or(|new| new.row != old.row)) {
            self.rows.removed.push((old.context, row));
        }
        self.marks.removed.extend(marks_beyond(old, new).map(|mark| (old.context, mark, id)));
        self.due.removed.extend(due_beyond(old, new).map(|due| (old.context, due, id)));
    }

    fn put_in(&mut self, id: RecordId, old: Option<&LinkIndex<'a>>, new: &LinkIndex<'a>) {
        if old == Some(new) {
            return;
        }
        let state = |link: &LinkIndex<'a>| {
            let is_linked = link.marks.contains(Mark::Linked);
            (link.row.is_some(), link.present, is_linked, link.due, link.status, link.error)
        };
        if old.map(state) != Some(state(new)) {
            self.links.put.push((id, *new));
        }
        let row_state = |link: &LinkIndex<'a>| (link.row, link.present, link.version);
        if let Some(row) = new.row.filter(|_| old.map(row_state) != Some(row_state(new))) {
            self.rows.put.push((row, id, *new));
        }
        self.marks.put.extend(marks_beyond(new, old).map(|mark| (new.context, mark, id)));
        self.due.put.extend(due_beyond(new, old).map(|due| (new.context, due, id)));
    }
}
