//! One folder of an in-memory system, and the user's way into it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::lock;
use super::quirks::Quirks;
use crate::connector::{Creates, Outcome, Receipt, Row, Versions, Write};
use crate::record::{AccountId, CreateKey, Digest, Patch, Record, RowId, Timestamp, Value, Version};

#[derive(Default)]
pub(super) struct Rows {
    /// In the order in which they were made.
    pub rows: BTreeMap<u64, Stored>,
    places: HashMap<RowId, u64>,
    by_create_key: HashMap<CreateKey, RowId>,
    /// The last change to each row, deleted ones too, by its number.
    pub log: BTreeMap<u64, RowId>,
    logged: HashMap<RowId, u64>,
    pub changes: u64,
    /// The feed refuses tokens of an earlier generation.
    pub generation: u64,
    assigned: u64,
    /// Each row that an account may not see.
    hidden: HashSet<(RowId, AccountId)>,
}

pub(super) struct Stored {
    pub id: RowId,
    fields: Record,
    change: u64,
    modified: Option<Timestamp>,
    create_key: Option<CreateKey>,
}

impl Stored {
    pub fn to_row(&self, quirks: &Quirks) -> Row {
        let mut row = Row::new(&self.id, self.fields.clone());
        (row.version, row.modified) = (self.version(quirks), self.modified);
        row.create_key = self.create_key.filter(|_| quirks.capabilities.creates == Creates::Keyed);
        row
    }

    fn version(&self, quirks: &Quirks) -> Option<Version> {
        let number = match quirks.capabilities.versions {
            Versions::None => return None,
            Versions::Repeating => {
                Digest::new("version").value(&Value::Structure(self.fields.clone())).finish()
            }
            Versions::Unchecked | Versions::Unique => self.change,
        };
        Some(number.to_string().into())
    }
}

impl Rows {
    pub fn get(&self, id: &RowId) -> Option<&Stored> {
        self.rows.get(self.places.get(id)?)
    }

    pub fn is_hidden(&self, id: &RowId, account: &AccountId) -> bool {
        !self.hidden.is_empty() && self.hidden.contains(&(id.clone(), account.clone()))
    }

    fn get_mut(&mut self, id: &RowId) -> Option<&mut Stored> {
        self.rows.get_mut(self.places.get(id)?)
    }

    fn note_change(&mut self, id: &RowId) -> u64 {
        self.changes += 1;
        if let Some(earlier) = self.logged.insert(id.clone(), self.changes) {
            self.log.remove(&earlier);
        }
        self.log.insert(self.changes, id.clone());
        self.changes
    }

    fn put(&mut self, id: &RowId, fields: Record) {
        let change = self.note_change(id);
        match self.get_mut(id) {
            Some(stored) => (stored.fields, stored.change) = (fields, change),
            None => {
                self.places.insert(id.clone(), change);
                self.rows.insert(
                    change,
                    Stored { id: id.clone(), fields, change, modified: None, create_key: None },
                );
            }
        }
    }

    fn remove(&mut self, id: &RowId) -> Option<Record> {
        let stored = self.rows.remove(&self.places.remove(id)?)?;
        stored.create_key.map(|key| self.by_create_key.remove(&key));
        self.note_change(id);
        Some(stored.fields)
    }

    fn assign_id(&mut self) -> RowId {
        loop {
            self.assigned += 1;
            let id = RowId::from(format!("row-{}", self.assigned));
            if !self.logged.contains_key(&id) {
                return id;
            }
        }
    }

    /// Carries out one of the hub's writes.
    pub fn write(&mut self, account: &AccountId, write: &Write, quirks: &Quirks) -> Outcome {
        if let Some(reason) = quirks.rejection.as_ref().and_then(|reject| reject(write)) {
            return Outcome::Rejected(reason);
        }
        let id = match write {
            Write::Create(create) => return self.create(create.key, &create.fields, quirks),
            Write::Update(update) => &update.id,
            Write::Delete(delete) => &delete.id,
        };
        let Some(stored) = self.get(id).filter(|_| !self.is_hidden(id, account)) else {
            return Outcome::Gone;
        };
        if quirks.capabilities.versions.are_checked() && write.expected() != stored.version(quirks).as_ref() {
            return Outcome::Mismatch;
        }
        if let Write::Update(update) = write {
            let mut fields = stored.fields.clone();
            fields.apply(&update.changes);
            self.put(id, quirks.alter(fields));
        } else {
            self.remove(id);
        }
        self.receipt(id, quirks)
    }

    fn create(&mut self, key: CreateKey, fields: &Record, quirks: &Quirks) -> Outcome {
        let id = match (quirks.capabilities.creates, self.by_create_key.get(&key)) {
            (Creates::Keyed, Some(id)) => return self.receipt(id, quirks),
            (Creates::Keyed, None) => key.to_string().into(),
            (Creates::Unkeyed, _) => self.assign_id(),
        };
        self.put(&id, quirks.alter(fields.clone()));
        self.by_create_key.insert(key, id.clone());
        if let Some(stored) = self.get_mut(&id) {
            stored.create_key = Some(key);
        }
        self.receipt(&id, quirks)
    }

    fn receipt(&self, id: &RowId, quirks: &Quirks) -> Outcome {
        Outcome::Done(Receipt {
            version: self.get(id).and_then(|stored| stored.version(quirks)),
            ..Receipt::new(id)
        })
    }
}

/// The rows of one account, domain and target in a [`MemoryConnector`](super::MemoryConnector), as
/// that system's user reaches them. The connector's quirks and faults do not apply here.
#[derive(Clone, Default)]
pub struct MemoryFolder(pub(super) Arc<Mutex<Rows>>);

impl MemoryFolder {
    /// Adds a row, and returns the id that it was given.
    pub fn add(&self, fields: impl Into<Record>) -> RowId {
        let mut rows = lock(&self.0);
        let id = rows.assign_id();
        rows.put(&id, fields.into());
        id
    }

    /// Adds a row under this id, or replaces the one that has it.
    pub fn put(&self, id: impl Into<RowId>, fields: impl Into<Record>) {
        lock(&self.0).put(&id.into(), fields.into());
    }

    /// Changes a row, and returns it as it now is. `None` if there is no such row.
    pub fn edit(&self, id: impl Into<RowId>, changes: impl Into<Patch>) -> Option<Record> {
        let (mut rows, id) = (lock(&self.0), id.into());
        let mut fields = rows.get(&id)?.fields.clone();
        fields.apply(&changes.into());
        rows.put(&id, fields.clone());
        Some(fields)
    }

    /// Sets the time at which the system says that a row was last changed.
    pub fn set_modified(&self, id: impl Into<RowId>, time: Timestamp) {
        if let Some(stored) = lock(&self.0).get_mut(&id.into()) {
            stored.modified = Some(time);
        }
    }

    /// Deletes a row, and returns what it held.
    pub fn remove(&self, id: impl Into<RowId>) -> Option<Record> {
        lock(&self.0).remove(&id.into())
    }

    /// Takes away an account's access to a row. Until then, every account of a [shared](super::MemoryConnector::shared)
    /// system has it.
    pub fn withdraw(&self, id: impl Into<RowId>, account: impl Into<AccountId>) {
        let (mut rows, id) = (lock(&self.0), id.into());
        rows.note_change(&id);
        rows.hidden.insert((id, account.into()));
    }

    /// Gives it back.
    pub fn grant(&self, id: impl Into<RowId>, account: impl Into<AccountId>) {
        let (mut rows, id) = (lock(&self.0), id.into());
        rows.note_change(&id);
        rows.hidden.remove(&(id, account.into()));
    }

    /// What a row holds.
    pub fn get(&self, id: impl Into<RowId>) -> Option<Record> {
        lock(&self.0).get(&id.into()).map(|stored| stored.fields.clone())
    }

    /// The first row whose `field` has this value.
    pub fn find(&self, field: &str, value: impl Into<Value>) -> Option<RowId> {
        let value = value.into();
        lock(&self.0)
            .rows
            .values()
            .find(|stored| stored.fields.get(field) == Some(&value))
            .map(|stored| stored.id.clone())
    }

    /// All rows, oldest first.
    pub fn rows(&self) -> Vec<(RowId, Record)> {
        lock(&self.0).rows.values().map(|stored| (stored.id.clone(), stored.fields.clone())).collect()
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        lock(&self.0).rows.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes the feed refuse every token that it has given out.
    pub fn expire_tokens(&self) {
        lock(&self.0).generation += 1;
    }

    /// Makes the feed forget the changes so far, while it still accepts old tokens.
    pub fn prune_log(&self) {
        lock(&self.0).log.clear();
    }
}

impl fmt::Debug for MemoryFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.rows()).finish()
    }
}
