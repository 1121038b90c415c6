//! What the hub can be sure of, and what faults have left it in doubt about.

use super::model::{self, Cell, Cells, Person};
use super::script::FeedKind;
use super::system::{Stored, System};
use super::tally::Excuse;
use super::truth::{Edit, RowFacts};
use super::world::{CALL_TIMEOUT, LATE_WRITES, LEASE, World};
use crate::config::Operations;
use crate::{Level, Timestamp};

impl World {
    /// A clean session has left the hub knowing each of this system's rows as it last saw or wrote it.
    pub fn catch_up(&mut self, system: usize) {
        for (id, Stored { person, fields, .. }) in &self.systems[system].rows {
            let is_linked = self.hub_record(*person).is_some();
            let is_sure = self.truth.place(*person, system).unsure_until.is_none();
            let is_paused = self.is_filtered(*person, system);
            let began = self.truth.session_began;
            // A version alone can confirm a row, whatever a session that died was shown of it.
            let current = self.systems[system].cells(fields);
            let row = self.truth.row(id);
            row.awaited.retain(|_| !is_sure);
            if !is_linked {
                row.know(Cells::new());
            } else if !is_paused
                && Some(row.edited) < began
                && let Some(last) = row.known.iter().rposition(|known| !known.is_empty())
            {
                let confirmed = row.known.iter().position(|known| *known == current);
                row.known = vec![row.known.swap_remove(confirmed.unwrap_or(last))];
            }
        }
    }

    /// Whether the hub may go on for a while without hearing of a change in this system.
    pub fn may_lag(&self, system: usize) -> bool {
        let System { habits, role, .. } = &self.systems[system];
        habits.feed == FeedKind::Log || self.truth.systems[system].is_blind || role.level == Level::None
    }

    /// The hub has a write in doubt here. What users did before it, and the hub has yet to take in, is as
    /// hard to read as what they do after.
    pub fn doubt(&mut self, person: Person, system: usize, until: Timestamp) {
        self.truth.doubt(person, system, until);
        let is_written = self.receives(system, Operations::UPDATE);
        for fields in self.commits.records.values().filter(|it| model::person_of(it) == Some(person)) {
            let sent = self.hub_cells(&model::damage(&self.systems[system].habits, fields.clone()));
            for (id, _) in self.systems[system].rows_of(person) {
                // A set is written with the row's own elements.
                let (row, mut sent) = (self.truth.rows.entry(id.clone()).or_default(), sent.clone());
                let own = row
                    .known
                    .last()
                    .into_iter()
                    .flatten()
                    .filter(|it| matches!(it.0, Cell::Tag(_)) && row.own.contains(it.0));
                own.for_each(|(cell, value)| _ = sent.entry(cell.clone()).or_insert_with(|| value.clone()));
                for at in row.authors.values().filter(|_| is_written) {
                    let edit = self.truth.people.get_mut(&person).map(|life| &mut life.edits[*at]);
                    let is_as_sent =
                        |it: &&mut Edit| it.seen.is_none() && sent.get(&it.cell) == it.value.as_ref();
                    edit.filter(is_as_sent)
                        .into_iter()
                        .for_each(|it| _ = it.excuse.get_or_insert(Excuse::Invisible));
                }
                row.awaited.push(sent);
            }
            if self.systems[system].rows_of(person).next().is_none()
                && self.receives(system, Operations::CREATE)
            {
                self.truth.place(person, system).awaited.push(sent);
            }
        }
        let is_new = |(_, row): (_, &Stored)| {
            row.key.is_some()
                && self
                    .truth
                    .places
                    .get(&(person, system))
                    .is_some_and(|place| place.created_in == Some(self.truth.session))
        };
        // A user's row that the hub has never been shown stops no create.
        let is_unseen =
            |id| self.truth.rows.get(id).is_some_and(|it| it.made_by_user.is_some() && !it.was_shown);
        let may_be_create =
            self.systems[system].rows_of(person).next().is_none_or(|row| is_new(row) || is_unseen(row.0));
        self.truth.place(person, system).had_create_in_doubt |= may_be_create;
        let Some(life) = self.truth.people.get_mut(&person) else { return };
        for edit in life.edits.iter_mut().filter(|edit| edit.system == system && edit.settled.is_none()) {
            edit.is_unsure = true;
        }
    }

    /// Notes whether a create is about to double a row that the hub could not have known of.
    pub fn note_race(&mut self, person: Person, system: usize) {
        let (may_lag, began) = (self.may_lag(system), self.truth.session_began);
        let is_hidden = |facts: &RowFacts| {
            facts.unreadable.is_some()
                || facts.made_by_user.is_some() && !facts.was_shown && (may_lag || facts.made_by_user > began)
        };
        let could_not_know = self.systems[system]
            .rows_of(person)
            .any(|(id, _)| self.truth.rows.get(id).is_some_and(is_hidden));
        self.truth.life(person).is_tangled |= could_not_know;
    }

    /// An engine has stopped at a moment when it may have committed intents for anything.
    pub fn doubt_everything(&mut self) {
        let until = self.now() + LEASE + CALL_TIMEOUT + LATE_WRITES;
        for system in 0..self.systems.len() {
            self.truth.systems[system].is_upset = true;
            self.doubt_sightings(system);
            (0..self.truth.people.len() as u32).for_each(|person| self.doubt(Person(person), system, until));
        }
    }

    /// The new rows that the hub was shown since its last clean session may not have been committed.
    pub fn doubt_sightings(&mut self, system: usize) {
        for id in self.systems[system].rows.keys() {
            let (checkpoint, row) =
                (self.truth.systems[system].checkpoint, self.truth.rows.entry(id.clone()).or_default());
            row.was_shown &= row.made_by_user.is_none_or(|made| made < checkpoint);
        }
    }
}
