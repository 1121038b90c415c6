//! One user's entries, with an index behind every look-up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::key_index::KeyIndex;
use super::{CollectionId, ContextId, Entry, EntryChange, IndexChanges, Key, LinkIndex, Lookup, Mark};
use crate::record::{RecordId, RowId, Timestamp, Version};

const FIRST: RecordId = RecordId::from_bytes([0; 16]);
const LAST: RecordId = RecordId::from_bytes([u8::MAX; 16]);

#[derive(Clone, Default)]
pub(crate) struct Entries {
    /// A page's ids are mostly neighbours, and so share their nodes.
    by_id: BTreeMap<RecordId, Entry>,
    collections: BTreeSet<(CollectionId, RecordId)>,
    keys: KeyIndex,
    references: KeyIndex,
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
    /// Returns the entry that had the row.
    fn set_owner(&mut self, row: &RowId, owner: Option<RecordId>) -> Option<RecordId> {
        let old = match owner {
            Some(owner) => self.rows.insert(row.clone(), owner),
            None => self.rows.remove(row),
        };
        if old != owner {
            self.sorted_rows.take();
        }
        old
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

fn link_in(entry: Option<&Entry>, context: ContextId) -> Option<LinkIndex<'_>> {
    entry?.index(context)
}

impl Entries {
    /// Applies the changes, unless they would give a row to two entries: then it returns that row.
    pub fn apply(&mut self, changes: &[EntryChange]) -> Result<(), RowId> {
        let indexes = IndexChanges::of(changes);
        self.move_rows(&indexes)?;
        let IndexChanges { marks, due, keys, references, .. } = indexes;
        self.keys.apply(keys);
        self.references.apply(references);
        for (context, mark, id) in marks.removed {
            self.links(context).marks.entry(mark).or_default().remove(&id);
        }
        for (context, mark, id) in marks.put {
            self.links(context).marks.entry(mark).or_default().insert(id);
        }
        for (context, time, id) in due.removed {
            self.links(context).due.remove(&(time, id));
        }
        for (context, time, id) in due.put {
            self.links(context).due.insert((time, id));
        }
        changes.iter().for_each(|change| self.replace(change));
        Ok(())
    }

    fn links(&mut self, context: ContextId) -> &mut Links {
        self.contexts.entry(context).or_default()
    }

    /// Changes nothing if it fails.
    fn move_rows(&mut self, IndexChanges { rows, .. }: &IndexChanges<'_>) -> Result<(), RowId> {
        let mut undo = Vec::with_capacity(rows.removed.len() + rows.put.len());
        for &(context, row) in &rows.removed {
            undo.push((context, row, self.links(context).set_owner(row, None)));
        }
        for &(row, id, link) in &rows.put {
            let owner = self.links(link.context).set_owner(row, Some(id));
            undo.push((link.context, row, owner));
            if owner.is_some_and(|owner| owner != id) {
                for (context, row, owner) in undo.into_iter().rev() {
                    self.links(context).set_owner(row, owner);
                }
                return Err(row.clone());
            }
        }
        Ok(())
    }

    fn replace(&mut self, change: &EntryChange) {
        match &change.after {
            Some(entry) => {
                if self.by_id.insert(change.id, entry.clone()).is_none() {
                    self.collections.insert((entry.collection(), change.id));
                }
            }
            None => {
                if let Some(entry) = self.by_id.remove(&change.id) {
                    self.collections.remove(&(entry.collection(), change.id));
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
                let first = |key: &Key| self.keys.under(*key, None).filter(wanted).take(limit_each);
                sorted(&mut keys.iter().flat_map(first)).collect()
            }
            Lookup::Referring { keys, after, limit } => {
                let first = |key: &Key| self.references.under(*key, after).take(limit);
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
                let from = after.map_or(Included((collection, FIRST)), |id| Excluded((collection, id)));
                self.collections
                    .range((from, Included((collection, LAST))))
                    .take(limit)
                    .map(|(_, id)| *id)
                    .collect()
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
