//! One person's case, and the questions about it that several checks ask.

use std::collections::BTreeMap;

use super::super::model::{self, Cell, Cells, Person};
use super::super::script::{Ranking, Script};
use super::super::truth::{Edit, Journalled, Life};
use super::super::world::World;
use crate::store::Event;
use crate::{Record, Reference, Value};

pub type Verdict = Result<(), String>;

pub struct Oracle<'a> {
    pub(super) world: &'a World,
    pub(super) policy: Ranking,
    pub(super) records: BTreeMap<Person, Vec<&'a Record>>,
}

/// One person's case.
pub(super) struct Case<'a> {
    pub(super) person: Person,
    pub(super) life: &'a Life,
    pub(super) record: Option<&'a Record>,
    pub(super) cells: Cells,
}

impl Case<'_> {
    /// Whether the hub may hold this element in two spellings, with no way to know that they are one.
    pub(super) fn is_respelt(&self, cell: &Cell) -> bool {
        self.life.has_stray_respelling && matches!(cell, Cell::Tag(key) if key == model::RENAMED[0])
    }

    pub(super) fn tell(&self, breach: &str) -> String {
        format!("{breach}; of {:?} the hub has {:?}", self.person, self.record)
    }

    /// Whether copies of an earlier record may have joined this one, without a base.
    pub(super) fn was_made_anew(&self) -> bool {
        self.life.journal.iter().filter(|it| matches!(it.event, Event::Created { .. })).count() > 1
    }
}

/// Whether a journal's field is this cell's.
pub(super) fn is_about(cell: &Cell, field: &str) -> bool {
    field == cell.field() || matches!(cell, Cell::Member(_)) && matches!(field, "when" | "from" | "to")
}

/// Whether an entry in the journal is a change to this very cell.
pub(super) fn changes(entry: &Journalled, cell: &Cell) -> bool {
    match (&entry.event, cell) {
        (Event::Changed { before, after, .. }, Cell::Tag(_)) => {
            before.iter().chain(after).filter_map(model::tag).any(|tag| tag.0 == *cell)
        }
        (Event::Changed { field, .. }, _) => field == cell.field(),
        _ => false,
    }
}

impl<'a> Oracle<'a> {
    pub fn new(world: &'a World, script: &Script) -> Self {
        let mut by_person: BTreeMap<Person, Vec<&Record>> = BTreeMap::new();
        for record in world.commits.records.values() {
            by_person.entry(model::person_of(record).unwrap_or(Person(u32::MAX))).or_default().push(record);
        }
        Self { world, policy: script.policy, records: by_person }
    }

    pub(super) fn case(&self, person: Person, life: &'a Life) -> Case<'a> {
        let record = self.records.get(&person).and_then(|records| records.first().copied());
        Case { person, life, record, cells: record.map(|it| self.world.hub_cells(it)).unwrap_or_default() }
    }

    pub(super) fn name(&self, system: usize) -> &str {
        self.world.systems[system].name
    }

    pub(super) fn has_late_copy(&self, case: &Case<'_>, system: usize) -> bool {
        self.world.truth.places.get(&(case.person, system)).is_some_and(|place| place.has_late_copy)
    }

    /// Whether a reference to this person must always have been translatable.
    pub(super) fn is_steady(&self, boss: Option<&Value>) -> bool {
        let Some(boss) = boss else { return true };
        let Some(person) = model::referent_of(boss) else { return false };
        let is_plain = |life: &Life| {
            !life.is_tangled
                && !(0..self.world.systems.len()).any(|system| self.world.is_filtered(person, system))
                && !life.has_had_new_id
                && !life.edits.iter().any(Edit::is_delete)
        };
        let has_late_copy =
            self.world.truth.places.iter().any(|((other, _), place)| *other == person && place.has_late_copy);
        self.records.contains_key(&person)
            && self.world.truth.people.get(&person).is_some_and(is_plain)
            && !has_late_copy
    }

    /// Whether a user's delete, on some system, may have left this system's row outside the hub.
    pub(super) fn may_have_outlived(&self, case: &Case<'_>, system: usize) -> bool {
        self.world.truth.systems[system].has_spared_rows && case.life.edits.iter().any(Edit::is_delete)
    }

    /// What the fields in a journal entry from this system hold.
    pub(super) fn journalled(&self, entry: &Journalled, field: &str, value: Option<&Value>) -> Cells {
        let fields = match (field, value) {
            ("when", Some(Value::Structure(members))) => members.clone(),
            (_, Some(value)) => Record::new().with(field, value),
            (_, None) => Record::new(),
        };
        match (value, entry.system) {
            (Some(Value::Reference(Reference::Row(_))), Some(system)) => {
                self.world.systems[system].cells(&fields)
            }
            _ => self.world.hub_cells(&fields),
        }
    }

    /// Whether the hub has said, since this time, that it leaves a field of a system's row as found.
    pub(super) fn was_set_aside(&self, case: &Case<'_>, system: usize, cell: &Cell, since: u64) -> bool {
        case.life.journal.iter().any(|entry| {
            let is_it =
                matches!(&entry.event, Event::SetAside { field, .. } if is_about(cell, field.as_str()));
            is_it && entry.system == Some(system) && entry.at > since
        })
    }
}
