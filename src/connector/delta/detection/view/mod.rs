//! Changes read from a delta view: a table that triggers fill, and that its reader empties.

mod layout;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

pub use layout::{ChangeType, ViewLayout};
pub use tables::{EntryKey, ViewColumns, ViewEntry, ViewTables};

use self::layout::{Meaning, get, same};
use crate::connector::delta::{Change, DeltaPage, DeltaSource, Feed, PartialRow, SyncState};
use crate::connector::{AdapterError, Call, Row};
use crate::record::{FieldName, Patch, Record, RowId};

/// The keys of the rows that the last page took in.
const TAKEN: &str = "taken";
/// The last row that this cycle looked at. It ends with the cycle, so that the next one finds a row
/// that a slow transaction committed behind it.
const AFTER: &str = "after";

/// A [`DeltaSource`] over a delta view.
///
/// Each cycle reads the view from its start. [`acknowledge`](DeltaSource::acknowledge) removes exactly
/// the rows of the page that was committed; without it they are imported again. A row that cannot be
/// understood is kept, and is a warning in every cycle. A view can have only one reader for each
/// account and object type.
///
/// A payload holds the row's columns, but for those of the [`ViewLayout`] that are not the anchor, and
/// what the multi-value table holds at the time of the poll.
#[derive(Debug)]
pub struct DeltaView<T> {
    tables: T,
    layout: ViewLayout,
    page_size: usize,
}

impl<T: ViewTables> DeltaView<T> {
    /// A source that reads 1,000 rows at a time.
    pub fn new(tables: T, layout: ViewLayout) -> Self {
        Self { tables, layout, page_size: 1000 }
    }

    /// Sets how many rows it reads at a time.
    #[must_use]
    pub fn page_size(mut self, rows: usize) -> Self {
        self.page_size = rows.max(1);
        self
    }

    /// The tables that it reads.
    pub fn tables(&self) -> &T {
        &self.tables
    }

    fn checked_columns(&self, call: &Call<'_>) -> Result<ViewColumns, AdapterError> {
        let columns = self.tables.columns(call)?;
        self.layout.check(&columns)?;
        Ok(columns)
    }

    fn multi_values(
        &self,
        call: &Call<'_>,
        taken: &[(Meaning, ViewEntry)],
    ) -> Result<BTreeMap<RowId, Record>, AdapterError> {
        let ids = taken.iter().filter_map(|(meaning, _)| match meaning {
            Meaning::Add(id) | Meaning::Modify(id) | Meaning::Attribute(id, _) => Some(id.clone()),
            Meaning::Delete(_) => None,
        });
        let ids = Vec::from_iter(ids.collect::<BTreeSet<_>>());
        let values = if ids.is_empty() { Vec::new() } else { self.tables.multi_values(call, &ids)? };
        if values.len() != ids.len() {
            let mistake = format!("asked for the values of {} objects, and got {}", ids.len(), values.len());
            return Err(AdapterError::misconfigured(mistake));
        }
        Ok(ids.into_iter().zip(values).collect())
    }
}

impl<T: ViewTables> DeltaSource for DeltaView<T> {
    fn feed(&self) -> Feed {
        Feed::Log
    }

    /// Rows that are in the view already stay, and are replayed after the scan: no number marks off
    /// those that the scan will see.
    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.checked_columns(call)?;
        Ok(SyncState::new().with(TAKEN, ""))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let columns = self.checked_columns(call)?;
        let after = state.text(AFTER).map(EntryKey::new);
        let entries = self.tables.entries(call, after.as_ref(), self.page_size)?;
        let mut page = DeltaPage::default();
        if let Some(last) = entries.last().filter(|_| entries.len() >= self.page_size) {
            page = page.set_temporary(AFTER, last.key.as_str()).more();
        }
        let mut taken = Vec::with_capacity(entries.len());
        for entry in entries {
            match self.layout.interpret(&entry.columns, call.their_name()) {
                Ok(meaning) => taken.extend(meaning.map(|meaning| (meaning, entry))),
                Err(fault) => {
                    page.warnings
                        .push(format!("delta view row {:?} {fault}; it was kept", entry.key.as_str()));
                }
            }
        }
        let keys = pack(taken.iter().map(|(_, entry)| &entry.key));
        let multi_values = self.multi_values(call, &taken)?;
        for (meaning, entry) in taken {
            let mut fields = self.layout.payload(entry.columns);
            let mut whole = |id: &RowId| {
                for (name, values) in multi_values.get(id).into_iter().flat_map(Record::iter) {
                    fields.insert(name, values);
                }
                fields.clone()
            };
            page.changes.push(match meaning {
                Meaning::Add(id) => Change::Add(Row::new(&id, whole(&id)).into()),
                Meaning::Modify(id) => Change::Modify(Row::new(&id, whole(&id)).into()),
                Meaning::Delete(id) => Change::Delete(id),
                Meaning::Attribute(id, name) => {
                    let changes = attribute_patch(&whole(&id), name, &columns);
                    Change::ModifyAttribute(PartialRow::new(id, changes))
                }
            });
        }
        Ok(page.set(TAKEN, keys))
    }

    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> Result<(), AdapterError> {
        let keys = unpack(state.text(TAKEN).unwrap_or_default())
            .ok_or_else(|| AdapterError::cursor_expired("the sync state is not a delta view's"))?;
        if keys.is_empty() { Ok(()) } else { self.tables.remove(call, &keys) }
    }
}

/// Mentions the one attribute, because such a row may leave the other columns null.
fn attribute_patch(fields: &Record, attribute: FieldName, columns: &ViewColumns) -> Patch {
    match get(fields, attribute.as_str()) {
        Some((name, value)) => Patch::new().set(name, value),
        None => {
            let column = columns.view.iter().find(|column| same(column, attribute.as_str()));
            Patch::new().clear(column.map_or(attribute, FieldName::from))
        }
    }
}

/// Each key as its length, a colon and its text.
fn pack<'a>(keys: impl Iterator<Item = &'a EntryKey>) -> String {
    keys.map(|key| format!("{}:{}", key.as_str().len(), key.as_str())).collect()
}

fn unpack(mut text: &str) -> Option<Vec<EntryKey>> {
    let mut keys = Vec::new();
    while !text.is_empty() {
        let (length, rest) = text.split_once(':')?;
        let (key, rest) = rest.split_at_checked(length.parse().ok()?)?;
        keys.push(EntryKey::new(key));
        text = rest;
    }
    Some(keys)
}
