//! Which index rows a commit changes.

use crate::store::{ContextId, Entry, EntryChange, Key, LinkIndex, Mark};
use crate::{RowId, Timestamp};

/// A record's id, as it is stored.
pub type Id = [u8; 16];

/// Rows of one table to take out, and then rows to put in.
pub struct Edits<Old, New = Old> {
    pub removed: Vec<Old>,
    pub put: Vec<New>,
}

/// Only what differs between each entry's `before` and `after`.
#[derive(Default)]
pub struct Difference<'a> {
    pub links: Edits<(ContextId, Id), (Id, LinkIndex<'a>)>,
    pub rows: Edits<(ContextId, &'a RowId), (&'a RowId, Id, LinkIndex<'a>)>,
    pub marks: Edits<(ContextId, Mark, Id)>,
    pub keys: Edits<(Key, Id)>,
    pub references: Edits<(Key, Id)>,
}

impl<Old, New> Default for Edits<Old, New> {
    fn default() -> Self {
        Self { removed: Vec::new(), put: Vec::new() }
    }
}

impl Edits<(Key, Id)> {
    fn rekey(&mut self, change: &EntryChange, keys: fn(&Entry) -> Vec<Key>) {
        let [old, new] =
            [&change.before, &change.after].map(|entry| entry.as_ref().map(keys).unwrap_or_default());
        for (edits, these, others) in [(&mut self.removed, &old, &new), (&mut self.put, &new, &old)] {
            let only_these = these.iter().filter(|key| others.binary_search(key).is_err());
            edits.extend(only_these.map(|key| (*key, change.id.to_bytes())));
        }
    }
}

/// What the table of links holds of one.
pub fn link_columns<'a>(
    link: &LinkIndex<'a>,
) -> (Option<bool>, bool, Option<i64>, &'static str, Option<&'a str>) {
    let (present, linked) = (link.row.map(|_| link.present), link.marks.contains(Mark::Linked));
    (present, linked, link.due.map(Timestamp::as_micros), link.status, link.error)
}

/// The marks that `link` has and `other` has not, but for `Linked`, which is a column of the link.
fn marks_beyond(link: LinkIndex<'_>, other: Option<LinkIndex<'_>>) -> impl Iterator<Item = Mark> {
    let others = other.map(|other| other.marks).unwrap_or_default();
    link.marks.iter().filter(move |mark| *mark != Mark::Linked && !others.contains(*mark))
}

fn link_in(entry: Option<&Entry>, context: ContextId) -> Option<LinkIndex<'_>> {
    entry?.links().find(|link| link.context == context)
}

impl<'a> Difference<'a> {
    pub fn of(changes: &'a [EntryChange]) -> Self {
        let mut difference = Self::default();
        for change in changes {
            let (id, before, after) = (change.id.to_bytes(), change.before.as_ref(), change.after.as_ref());
            difference.keys.rekey(change, Entry::keys);
            difference.references.rekey(change, Entry::references);
            for old in before.into_iter().flat_map(Entry::links) {
                difference.take_out(id, old, link_in(after, old.context));
            }
            for new in after.into_iter().flat_map(Entry::links) {
                difference.put_in(id, link_in(before, new.context), new);
            }
        }
        // Hashes and row ids come in no order, and neighbours share a page.
        difference.keys.put.sort_unstable();
        difference.rows.put.sort_unstable_by_key(|(row, _, link)| (link.context, *row));
        difference
    }

    fn take_out(&mut self, id: Id, old: LinkIndex<'a>, new: Option<LinkIndex<'a>>) {
        if new.is_none() {
            self.links.removed.push((old.context, id));
        }
        if let Some(row) = old.row.filter(|_| new.is_none_or(|new| new.row != old.row)) {
            self.rows.removed.push((old.context, row));
        }
        self.marks.removed.extend(marks_beyond(old, new).map(|mark| (old.context, mark, id)));
    }

    fn put_in(&mut self, id: Id, old: Option<LinkIndex<'a>>, new: LinkIndex<'a>) {
        if old.as_ref().map(link_columns) != Some(link_columns(&new)) {
            self.links.put.push((id, new));
        }
        let row_columns = |link: LinkIndex<'a>| (link.row, link.present, link.version);
        if let Some(row) = new.row.filter(|_| old.map(row_columns) != Some(row_columns(new))) {
            self.rows.put.push((row, id, new));
        }
        self.marks.put.extend(marks_beyond(new, old).map(|mark| (new.context, mark, id)));
    }
}
