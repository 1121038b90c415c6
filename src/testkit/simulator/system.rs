//! One simulated system: its rows, its log, and what it does with a write.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::mapping;
use super::model::{self, Cells, Person};
use super::script::{Habits, Loss, Payloads, Receipts, Role};
use crate::{
    CreateKey, Creates, Listed, MemoryConnector, Outcome, Patch, Receipt, Record, Reference, Row, RowId,
    Timestamp, Value, Version, Versions, Write,
};

pub struct System {
    pub name: &'static str,
    pub habits: Habits,
    pub role: Role,
    pub rows: BTreeMap<RowId, Stored>,
    /// Every id that it has ever given out.
    pub people: BTreeMap<RowId, Person>,
    /// The last row that a user deleted, for each person.
    pub bin: BTreeMap<Person, (RowId, Stored)>,
    /// The other deleted rows.
    pub retired: Vec<(RowId, Stored)>,
    pub log: Vec<Logged>,
    /// The feed has lost the entries before this one.
    pub pruned: usize,
    /// How many of the newest entries a lagging feed holds back.
    pub lag: usize,
    pub generation: u64,
    pub is_down: bool,
    /// It refuses to store this person.
    pub poison: Option<(Person, Refusal)>,
    pub late: Vec<Late>,
    /// Holds the second collection, if the history has one.
    pub neighbours: Option<MemoryConnector>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    OfTheWrite,
    OfTheCall,
}

#[derive(Clone)]
pub struct Stored {
    pub person: Person,
    pub fields: Record,
    /// The number of its last entry in the log.
    pub change: usize,
    pub modified: Timestamp,
    pub key: Option<CreateKey>,
    pub is_unreadable: bool,
}

pub struct Logged {
    pub id: RowId,
    pub at: Timestamp,
    pub before: Option<Record>,
    pub after: Option<Record>,
    pub is_acknowledged: bool,
}

/// A write that is on its way.
pub struct Late {
    pub write: Write,
    pub lands_by: Timestamp,
    pub is_too_late: bool,
}

/// What a write did to a row.
pub struct Landing {
    pub id: RowId,
    pub person: Person,
    pub before: Option<Record>,
    pub after: Option<Record>,
    /// What an update sent.
    pub changes: Patch,
}

impl System {
    pub fn new(name: &'static str, habits: Habits, role: Role) -> Self {
        let (rows, people, bin, retired, log, late) = Default::default();
        Self {
            name,
            habits,
            role,
            rows,
            people,
            bin,
            retired,
            log,
            pruned: 0,
            lag: 0,
            generation: 0,
            is_down: false,
            poison: None,
            late,
            neighbours: None,
        }
    }

    pub fn rows_of(&self, person: Person) -> impl Iterator<Item = (&RowId, &Stored)> {
        self.rows.iter().filter(move |(_, stored)| stored.person == person)
    }

    pub fn referent(&self, value: &Value) -> Option<Person> {
        if let Value::Reference(Reference::Row(id)) = value { self.people.get(id).copied() } else { None }
    }

    pub fn cells(&self, fields: &Record) -> Cells {
        model::cells(fields, |value| self.referent(value))
    }

    pub fn person_in(&self, write: &Write) -> Option<Person> {
        match write {
            Write::Create(create) => model::person_of(&create.fields),
            Write::Update(update) => self.people.get(&update.id).copied(),
            Write::Delete(delete) => self.people.get(&delete.id).copied(),
        }
    }

    pub fn new_id(&mut self, person: Person) -> RowId {
        // Scattered, so that new rows appear both before and after a listing's place.
        let id = RowId::from(format!("{}{}{}", self.name, self.people.len() * 7 % 10, self.people.len()));
        self.people.insert(id.clone(), person);
        id
    }

    /// Sets or removes a row, and logs it.
    pub fn store(&mut self, id: &RowId, row: Option<Stored>, now: Timestamp) -> Option<Stored> {
        let after = row.as_ref().map(|row| row.fields.clone());
        let old = match row {
            Some(row) => {
                self.rows.insert(id.clone(), Stored { change: self.log.len(), modified: now, ..row })
            }
            None => self.rows.remove(id),
        };
        let before = old.as_ref().map(|old| old.fields.clone());
        self.log.push(Logged { id: id.clone(), at: now, before, after, is_acknowledged: false });
        old
    }

    fn version(&self, stored: &Stored) -> Option<Version> {
        let number = match self.habits.versions {
            Versions::None => return None,
            Versions::Repeating => {
                let mut hasher = DefaultHasher::new();
                stored.fields.hash(&mut hasher);
                hasher.finish()
            }
            _ => stored.change as u64,
        };
        Some(number.to_string().into())
    }

    pub fn row(&self, id: &RowId, stored: &Stored) -> Row {
        let mut row =
            Row::new(id, mapping::to_system(&self.habits, &stored.fields)).modified(stored.modified);
        row.version = self.version(stored);
        row
    }

    pub fn listed(&self, id: &RowId, stored: &Stored) -> Listed {
        match self.habits.payloads {
            _ if stored.is_unreadable => Listed::Id(id.clone(), None),
            Payloads::Ids => Listed::Id(id.clone(), self.version(stored)),
            Payloads::Rows | Payloads::Partial => Listed::Row(self.row(id, stored)),
        }
    }

    fn receipt(&self, id: &RowId) -> Outcome {
        Outcome::Done(match (self.habits.receipts, self.rows.get(id).map(|stored| self.row(id, stored))) {
            (Receipts::Row, Some(row)) => row.into(),
            (Receipts::Version, Some(Row { version: Some(version), .. })) => {
                Receipt::new(id).version(version)
            }
            _ => Receipt::new(id),
        })
    }

    pub fn apply(&mut self, write: &Write, now: Timestamp) -> (Outcome, Option<Landing>) {
        let Some(person) = self.person_in(write) else {
            return (Outcome::Rejected("it names nobody".to_owned()), None);
        };
        let (id, row) = match write {
            Write::Create(create) => {
                let made = self.rows.iter().find(|(_, stored)| stored.key == Some(create.key));
                if let Some((id, _)) = made.filter(|_| self.habits.creates == Creates::Keyed) {
                    return (self.receipt(id), None);
                }
                // A keyed system takes the key for the row's id, so a repeat after a delete has the same one.
                let mut earlier = self
                    .bin
                    .values()
                    .chain(&self.retired)
                    .filter(|(_, stored)| stored.key == Some(create.key));
                let id = earlier
                    .next()
                    .filter(|_| self.habits.creates == Creates::Keyed)
                    .map(|(id, _)| id.clone());
                let (id, mut fields) = (
                    id.unwrap_or_else(|| self.new_id(person)),
                    model::damage(&self.habits, create.fields.clone()),
                );
                if self.habits.loses(Loss::ReplacesUid) {
                    fields.insert("uid", format!("own-{id}"));
                }
                (
                    id,
                    Some(Stored {
                        person,
                        fields,
                        change: 0,
                        modified: now,
                        key: Some(create.key),
                        is_unreadable: false,
                    }),
                )
            }
            Write::Update(update) => match self.check(&update.id, update.expected.as_ref()) {
                Ok(mut stored) => {
                    stored.fields.apply(&update.changes);
                    (
                        update.id.clone(),
                        Some(Stored { fields: model::damage(&self.habits, stored.fields.clone()), ..stored }),
                    )
                }
                Err(outcome) => return (outcome, None),
            },
            Write::Delete(delete) => match self.check(&delete.id, delete.expected.as_ref()) {
                Ok(stored) => {
                    self.retired.push((delete.id.clone(), stored));
                    (delete.id.clone(), None)
                }
                Err(outcome) => return (outcome, None),
            },
        };
        let after = row.as_ref().map(|row| row.fields.clone());
        let before = self.store(&id, row, now).map(|old| old.fields);
        let changes =
            if let Write::Update(update) = write { update.changes.clone() } else { Patch::default() };
        (self.receipt(&id), Some(Landing { id, person, before, after, changes }))
    }

    fn check(&self, id: &RowId, expected: Option<&Version>) -> Result<Stored, Outcome> {
        match self.rows.get(id) {
            None => Err(Outcome::Gone),
            Some(stored)
                if self.habits.versions.are_checked() && self.version(stored).as_ref() != expected =>
            {
                Err(Outcome::Mismatch)
            }
            Some(stored) => Ok(stored.clone()),
        }
    }
}
