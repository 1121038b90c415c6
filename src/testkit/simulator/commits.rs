//! What the engine's commits say about the hub's records.

use super::model::{self, Cells, DOMAIN};
use super::tally::{Excuse, Reached};
use super::truth::Journalled;
use super::world::{World, trace};
use crate::config::Operations;
use crate::store::{ChangeSet, CollectionId, Event};
use crate::{Record, RecordId};

impl World {
    /// Notes what a commit that was applied says about the hub's records.
    pub fn note_commit(&mut self, changes: &ChangeSet) {
        self.commits.kept.iter_mut().for_each(|kept| kept.push(changes.clone()));
        self.commits.entries += changes.entries.len() as u64;
        self.commits.events += changes.journal.len() as u64;
        let collection = CollectionId::new(&DOMAIN.into(), &Default::default());
        for change in &changes.entries {
            if change.before.iter().chain(&change.after).any(|entry| entry.collection() != collection) {
                continue;
            }
            self.commits.records.remove(&change.id);
            let fields = change.after.as_ref().and_then(|entry| entry.fields());
            self.commits.records.extend(fields.map(|fields| (change.id, fields.clone())));
            let record = change.after.as_ref().and_then(|entry| entry.record());
            self.commits
                .people
                .extend(record.and_then(|it| Some((change.id, model::person_of(&it.fields)?))));
            let is_tombstone = change.after.as_ref().is_some_and(|entry| entry.fields().is_none())
                && self.commits.people.contains_key(&change.id);
            self.tally.reach_if(
                is_tombstone && self.systems.iter().any(|system| system.is_down),
                Reached::DeleteWaited,
            );
        }
        for (at, entry) in changes.journal.iter().enumerate().filter(|(_, it)| it.collection == collection) {
            let system = self.systems.iter().position(|system| entry.connector == system.name);
            trace!(
                self,
                "  journal: {:?} from {}: {:?}",
                self.commits.people.get(&entry.record),
                entry.connector,
                entry.event
            );
            let is_joined_next = || {
                changes.journal[at..]
                    .iter()
                    .any(|later| later.record == entry.record && matches!(later.event, Event::Joined { .. }))
            };
            match entry.event {
                Event::Deleted { .. } if self.commits.approved.remove(&entry.record) => {}
                Event::Deleted { .. } => system.into_iter().for_each(|system| self.note_delete(system)),
                Event::DeleteApproved => _ = self.commits.approved.insert(entry.record),
                Event::Lost { .. } => self.commits.conflicts += 1,
                Event::SetAside { .. } => self.tally.reach(Reached::SetAside),
                Event::Changed { .. } if is_joined_next() => self.tally.reach(Reached::JoinMerged),
                _ => {}
            }
            if let (Event::Deleted { fields, .. }, Some(system)) = (&entry.event, system) {
                self.excuse_if_moved_unreported(entry.record, fields, system);
            }
            if let (Event::Created { row } | Event::Joined { row, .. }, Some(system)) = (&entry.event, system)
            {
                self.adopt_if_outlived(system, row, matches!(entry.event, Event::Created { .. }));
            }
            if let Some(person) = self.commits.people.get(&entry.record) {
                let (at, is_disturbed) =
                    (self.truth.next_tick(), self.truth.disturbed > Some(self.truth.calm));
                let event = entry.event.clone();
                let entry = Journalled {
                    event,
                    system,
                    at,
                    calm: self.truth.calm,
                    is_disturbed,
                    is_rolled_back: false,
                };
                self.truth.life(*person).journal.push(entry);
            }
        }
    }

    /// A row whose feed has dropped its new id looks deleted, and its record goes to the journal.
    fn excuse_if_moved_unreported(&mut self, record: RecordId, journalled: &Record, system: usize) {
        let Some(person) = self.commits.people.get(&record).copied() else { return };
        let (facts, at) = (&self.truth.systems[system], &self.systems[system]);
        let moved = self.truth.places.get(&(person, system)).and_then(|place| place.moved);
        let is_hidden = facts.is_blind && moved > Some(facts.checkpoint);
        let Some((_, row)) = at.rows_of(person).next().filter(|_| is_hidden) else { return };
        let returning =
            if self.gives(system, Operations::CREATE) { at.cells(&row.fields) } else { Cells::new() };
        let journalled = self.hub_cells(journalled);
        for edit in &mut self.truth.life(person).edits {
            let is_in = |cells: &Cells| edit.cell.fulfils(cells.get(&edit.cell), edit.value.as_ref());
            if is_in(&journalled) && !is_in(&returning) {
                edit.excuse = Some(Excuse::Tangled);
            }
        }
    }

    fn note_delete(&mut self, system: usize) {
        self.tally.reach_if(self.owner.is_some(), Reached::OwnerDeleted);
        let deletes = self.commits.deletes.entry(system).or_default();
        *deletes += 1;
        if *deletes > self.commits.most_deletes {
            let breach = format!("P6: {deletes} deletes passed the guard in one session");
            self.fail(breach);
        }
    }
}
