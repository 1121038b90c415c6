//! One user's entries, with an index behind every look-up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::OnceLock;

use super::{CollectionId, ContextId, Entry, EntryChange, Key, LinkIndex, Lookup, Mark};
use crate::record::{RecordId, RowId, Timestamp, Version};

const FIRST: RecordId = RecordId::from_bytes([0; 16]);
const LAST: RecordId = RecordId::from_bytes([u8::MAX; 16]);

#[derive(Clone, Default)]
pub(crate) struct Entries {
    /// A page's ids are mostly neighbours, and so share their nodes.
    by_id: BTreeMap<RecordId, Entry>,
    collections: BTreeSet<(CollectionId, RecordId)>,
    keys: BTreeSet<(Key, RecordId)>,
    references: BTreeSet<(Key, RecordId)>,
    contexts: BTreeMap<ContextId, Links>,
}

#[derive(Clone, Default)]
struct Links {
    rows: HashMap<RowId, RecordId>,
    /// The same in order, from a scan until they next change. Only a scan needs it, and reads all of it.
    sorted_rows: OnceLock<Vec<(RowId, RecordId)>>,
    marks: BTreeMap<Mark, BTreeSet<RecordId>>,
    due: BTreeSet<(Timestamp, RecordId)>,
}

impl Links {
    fn rows_mut(&mut self) -> &mut HashMap<RowId, RecordId> {
        self.sorted_rows.take();
        &mut self.rows
    }

    fn rows_after(&self, after: Option<&RowId>) -> &[(RowId, RecordId)] {
        let sorted = self.sorted_rows.get_or_init(|| {
            let mut rows = Vec::from_iter(self.rows.iter().map(|(row, id)| (row.clone(), *id)));
            rows.sort_unstable();
            rows
        });
        &sorted[sorted.partition_point(|(row, _)| Some(row) <= after)..]
    }
}

fn past<T>(after: Option<T>) -> (Bound<T>, Bound<T>) {
    (after.map_or(Unbounded, Excluded), Unbounded)
}

fn under<K: Ord + Copy>(
    index: &BTreeSet<(K, RecordId)>,
    key: K,
    after: Option<RecordId>,
) -> impl Iterator<Item = RecordId> {
    let from = after.map_or(Included((key, FIRST)), |id| Excluded((key, id)));
    index.range((from, Included((key, LAST)))).map(|(_, id)| *id)
}

fn links_of(entry: Option<&Entry>) -> impl Iterator<Item = LinkIndex<'_>> {
    entry.into_iter().flat_map(Entry::links)
}

fn link_in(entry: Option<&Entry>, context: ContextId) -> Option<LinkIndex<'_>> {
    entry?.index(context)
}

fn rekey(index: &mut BTreeSet<(Key, RecordId)>, changes: &[EntryChange], keys: fn(&Entry) -> Vec<Key>) {
    let mut added = Vec::new();
    for change in changes {
        let [old, new] =
            [&change.before, &change.after].map(|entry| entry.as_ref().map(keys).unwrap_or_default());
        if old != new {
            for key in old {
                index.remove(&(key, change.id));
            }
            added.extend(new.into_iter().map(|key| (key, change.id)));
        }
    }
    // In order, each finds most of its path through the tree in the processor's cache.
    added.sort_unstable();
    index.extend(added);
}

/// The rows that `entry` has and `other` has not.
fn rows_only_in<'a>(
    entry: Option<&'a Entry>,
    other: Option<&'a Entry>,
) -> impl Iterator<Item = (ContextId, &'a RowId)> {
    links_of(entry)
        .filter_map(|link| Some((link.context, link.row?)))
        .filter(move |(context, row)| other.and_then(|other| other.row_id(*context)) != Some(row))
}

impl Entries {
    /// Applies the changes, unless they would give a row to two entries: then it returns that row.
    pub fn apply(&mut self, changes: &[EntryChange]) -> Result<(), RowId> {
        self.move_rows(changes)?;
        rekey(&mut self.keys, changes, Entry::keys);
        rekey(&mut self.references, changes, Entry::references);
        changes.iter().for_each(|change| self.replace(change));
        Ok(())
    }

    /// Changes nothing if it fails.
    fn move_rows(&mut self, changes: &[EntryChange]) -> Result<(), RowId> {
        let mut undo: Vec<(ContextId, &RowId, Option<RecordId>)> = Vec::with_capacity(changes.len());
        let mut set = |context, row: &RowId, owner: Option<RecordId>| {
            let rows = self.contexts.entry(context).or_default().rows_mut();
            match owner {
                Some(owner) => rows.insert(row.clone(), owner),
                None => rows.remove(row),
            }
        };
        for (context, row) in changes.iter().flat_map(|c| rows_only_in(c.before.as_ref(), c.after.as_ref())) {
            undo.push((context, row, set(context, row, None)));
        }
        for change in changes {
            for (context, row) in rows_only_in(change.after.as_ref(), change.before.as_ref()) {
                let owner = set(context, row, Some(change.id));
                undo.push((context, row, owner));
                if owner.is_some() {
                    undo.into_iter().rev().for_each(|(context, row, owner)| _ = set(context, row, owner));
                    return Err(row.clone());
                }
            }
        }
        Ok(())
    }

    fn replace(&mut self, change: &EntryChange) {
        let (id, before, after) = (change.id, change.before.as_ref(), change.after.as_ref());
        let dropped = links_of(before).filter(|link| link_in(after, link.context).is_none());
        for context in links_of(after).chain(dropped).map(|link| link.context) {
            let state =
                |entry| link_in(entry, context).map(|link| (link.marks, link.due)).unwrap_or_default();
            let ((old_marks, old_due), (marks, due)) = (state(before), state(after));
            if (old_marks, old_due) == (marks, due) {
                continue;
            }
            let links = self.contexts.entry(context).or_default();
            for mark in old_marks.iter().filter(|mark| !marks.contains(*mark)) {
                links.marks.entry(mark).or_default().remove(&id);
            }
            for mark in marks.iter().filter(|mark| !old_marks.contains(*mark)) {
                links.marks.entry(mark).or_default().insert(id);
            }
            if old_due != due {
                old_due.map(|due| links.due.remove(&(due, id)));
                links.due.extend(due.map(|due| (due, id)));
            }
        }
        match after {
            Some(entry) => {
                if self.by_id.insert(id, entry.clone()).is_none() {
                    self.collections.insert((entry.collection(), id));
                }
            }
            None => {
                if let Some(entry) = self.by_id.remove(&id) {
                    self.collections.remove(&(entry.collection(), id));
                }
            }
        }
    }

    pub fn load(&self, lookup: &Lookup<'_>) -> Vec<Entry> {
        let sorted = |ids: &mut dyn Iterator<Item = RecordId>| ids.collect::<BTreeSet<_>>().into_iter();
        let ids: Vec<RecordId> = match *lookup {
            Lookup::Ids(ids) => sorted(&mut ids.iter().copied()).collect(),
            Lookup::Rows { context, rows } => {
                let links = self.contexts.get(&context);
                sorted(&mut rows.iter().filter_map(|row| links?.rows.get(row).copied())).collect()
            }
            Lookup::Keys { keys, lacking, limit_each } => {
                let wanted = |id: &RecordId| {
                    !lacking
                        .and_then(|context| link_in(self.by_id.get(id), context))
                        .is_some_and(|link| link.present)
                };
                let first = |key: &Key| under(&self.keys, *key, None).filter(wanted).take(limit_each);
                sorted(&mut keys.iter().flat_map(first)).collect()
            }
            Lookup::Referring { keys, after, limit } => {
                let first = |key: &Key| under(&self.references, *key, after).take(limit);
                sorted(&mut keys.iter().flat_map(first)).take(limit).collect()
            }
            Lookup::Marked { context, mark, after, limit } => self
                .marked(context, mark)
                .into_iter()
                .flat_map(|ids| ids.range(past(after)))
                .take(limit)
                .copied()
                .collect(),
            Lookup::Due { context, by, after, limit } => {
                let due =
                    self.contexts.get(&context).into_iter().flat_map(|links| links.due.range(past(after)));
                due.take_while(|(due, _)| *due <= by).take(limit).map(|(_, id)| *id).collect()
            }
            Lookup::Collection { collection, after, limit } => {
                under(&self.collections, collection, after).take(limit).collect()
            }
        };
        ids.iter().filter_map(|id| self.by_id.get(id).cloned()).collect()
    }

    pub fn rows(
        &self,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Vec<(RowId, Option<Version>)> {
        let rows = self.contexts.get(&context).into_iter().flat_map(|links| links.rows_after(after));
        rows.filter_map(|(row, id)| {
            let link = link_in(self.by_id.get(id), context).filter(|link| link.present)?;
            Some((row.clone(), link.version.cloned()))
        })
        .take(limit)
        .collect()
    }

    pub fn marked(&self, context: ContextId, mark: Mark) -> Option<&BTreeSet<RecordId>> {
        self.contexts.get(&context)?.marks.get(&mark)
    }
}
