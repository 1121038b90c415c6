//! The hub's writes as they land, and what each does to users' edits.

use std::time::Duration;

use super::dice::Dice;
use super::model::{Cell, Cells};
use super::script::Receipts;
use super::system::Landing;
use super::tally::{Excuse, Reached};
use super::truth::Passage;
use super::world::{World, trace};
use crate::config::Operations;
use crate::{Outcome, Write};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    InTime,
    Late,
}

impl World {
    /// Lets time pass. Late writes land or vanish before their time is up.
    pub fn wait(&mut self, span: Duration, dice: &mut Dice) {
        let end = self.now() + span;
        for system in 0..self.systems.len() {
            for late in std::mem::take(&mut self.systems[system].late) {
                if !late.is_too_late && (late.lands_by <= end || dice.percent(40))
                    || late.is_too_late && late.lands_by <= self.now()
                {
                    self.land_late(system, &late.write, late.is_too_late);
                } else {
                    self.systems[system].late.push(late);
                }
            }
        }
        self.clock.advance(span);
    }

    pub fn land_late(&mut self, system: usize, write: &Write, is_too_late: bool) {
        let Some(person) = self.systems[system].person_in(write) else { return };
        // A keyed create can make its row a second time, once the first has been deleted.
        let is_second =
            matches!(write, Write::Create(_)) && self.systems[system].rows_of(person).next().is_none();
        let place = self.truth.place(person, system);
        place.has_late_copy |= is_too_late || is_second && place.created_in.is_some();
        self.truth.systems[system].is_upset = true;
        let outcome = self.land(system, write, Arrival::Late);
        trace!(
            self,
            "  {}: a late write arrives: {} -> {}",
            self.systems[system].name,
            describe(write),
            describe_outcome(&outcome)
        );
        self.tally.reach_if(
            matches!(outcome, Outcome::Done(_)),
            if is_too_late { Reached::CreateTooLate } else { Reached::WriteLate },
        );
    }

    /// Carries out one of the hub's writes.
    pub fn land(&mut self, system: usize, write: &Write, arrival: Arrival) -> Outcome {
        let now = self.now();
        let (outcome, landing) = self.systems[system].apply(write, now);
        self.tally.reach_if(outcome == Outcome::Mismatch, Reached::Mismatch);
        if let Some(landing) = landing {
            self.check_landing(system, &landing);
            self.note_landing(system, landing, arrival);
        }
        outcome
    }

    /// The promises that can be seen to break at the moment of a write.
    fn check_landing(&mut self, system: usize, Landing { id, person, before, after, .. }: &Landing) {
        let name = self.systems[system].name;
        if after
            .as_ref()
            .and_then(|after| after.get("boss"))
            .is_some_and(|boss| self.systems[system].referent(boss).is_none())
        {
            self.fail(format!("P4: {name} was sent a reference that is not one of its ids"));
        }
        // A row that came with a rollback, which a person has rejected, may be removed after the create.
        let rejected = self.truth.systems[system].rollback_rejected;
        let is_rejected = |row: &crate::RowId| {
            self.truth.rows.get(row).and_then(|facts| facts.made_by_user).is_some_and(|made| made < rejected)
        };
        let other = self.systems[system]
            .rows_of(*person)
            .map(|(id, _)| id.clone())
            .find(|other| other != id && before.is_none() && !is_rejected(other));
        let has_raced = self.truth.place(*person, system).has_raced_create;
        self.truth.life(*person).is_tangled |= has_raced && other.is_some();
        if let Some(other) = other.filter(|_| {
            !self.truth.life(*person).is_tangled && !self.truth.place(*person, system).has_late_copy
        }) {
            self.fail(format!("P5: the hub made {id} in {name}, where {other} was that record already"));
        }
    }

    fn note_landing(
        &mut self,
        system: usize,
        Landing { id, person, before, after, changes }: Landing,
        arrival: Arrival,
    ) {
        let (tick, session, now) = (self.truth.next_tick(), self.truth.session, self.now());
        let [old, new] = [&before, &after].map(|fields| {
            fields.as_ref().map(|fields| self.systems[system].cells(fields)).unwrap_or_default()
        });
        let checkpoint = self.truth.systems[system].checkpoint;
        let is_known = self.truth.row(&id).changed > 0;
        // The hub has seen that this write could not land, and a user has since brought its version back.
        let is_revived = self.systems[system].habits.versions == crate::Versions::Repeating
            && before.is_some()
            && self.truth.row(&id).edited > self.truth.systems[system].checkpoint
            && self.truth.row(&id).known.iter().any(|known| !known.is_empty() && *known != old);
        let place = self.truth.place(person, system);
        // A row that a create makes a second time may pass for the first, changed back by its user.
        let is_feigned = place.has_feigned_write
            || is_revived
            || before.is_none() && is_known && place.last_delete > Some(checkpoint);
        place.landings.push(tick);
        place.last_fields = before.is_some().then(|| changes.iter().map(|it| it.0.to_string()).collect());
        place.created_in = place.created_in.max(before.is_none().then_some(session));
        place.last_row = Some(id.clone());
        self.truth.doubt(person, system, now);
        self.truth.life(person);
        let has_record = self.hub_record(person).is_some();
        let is_unguarded = !self.systems[system].habits.versions.are_checked();
        let (began, is_filtered) = (self.truth.session_began, self.is_filtered(person, system));
        let in_hub =
            self.hub_record(person).filter(|_| is_filtered).map(|it| self.hub_cells(it)).unwrap_or_default();
        let (gives, mirrors) = (self.gives(system, Operations::UPDATE), self.mirrors(system));
        let (Some(life), row) =
            (self.truth.people.get_mut(&person), self.truth.rows.entry(id.clone()).or_default())
        else {
            return;
        };
        let is_untouched = |cell: &Cell| old.get(cell) == new.get(cell) && after.is_some();
        // Without a precondition, the most that an engine can do is to read the row just before it writes.
        let was_just_read = Some(row.last_shown) > began;
        for edit in row.authors.values().filter(|_| is_unguarded) {
            let edit = &mut life.edits[*edit];
            edit.is_unsure |= edit.at > row.last_shown;
        }
        // A version that repeats does not keep a late write from a row that has been changed back.
        let can_race = is_unguarded || arrival == Arrival::Late;
        let is_written = |cell: &Cell| {
            let is_sent = !matches!(cell, Cell::Tag(_)) && changes.iter().any(|it| it.0 == cell.field());
            is_sent || !is_untouched(cell)
        };
        for at in row.authors.iter().filter(|(cell, _)| can_race && is_written(cell)).map(|it| *it.1) {
            let edit = &mut life.edits[at];
            // What the configuration keeps from the hub is never taken in.
            let is_untaken = edit.settled.is_none()
                || edit.passage == Passage::Withheld
                || edit.passage == Passage::Perhaps && !gives
                || is_filtered && in_hub.get(&edit.cell) != edit.value.as_ref();
            let is_at_risk = !is_untouched(&edit.cell) || edit.seen.is_none();
            if arrival == Arrival::Late && is_untaken && is_at_risk
                || was_just_read && edit.at > row.last_shown
            {
                edit.excuse = Some(Excuse::Raced);
            }
        }
        // The hub cannot but take this write for a user's doing.
        for edit in life.edits.iter_mut().filter(|_| is_feigned && arrival == Arrival::Late) {
            let is_undone = !is_untouched(&edit.cell) && new.get(&edit.cell) != edit.value.as_ref();
            edit.excuse = edit.excuse.or(is_undone.then_some(Excuse::Raced));
        }
        self.tally.reach_if(!gives && mirrors && !row.authors.keys().all(is_untouched), Reached::Mirrored);
        row.authors.retain(|cell, _| is_untouched(cell));
        for (at, edit) in life.edits.iter_mut().enumerate().filter(|(_, edit)| edit.system == system) {
            // A set is written with the row's own elements, and without those that its user removed.
            if matches!(edit.cell, Cell::Tag(_))
                && !is_untouched(&edit.cell)
                && after.is_some()
                && new.get(&edit.cell) == edit.value.as_ref()
            {
                edit.passage =
                    if gives && edit.passage == Passage::Withheld { Passage::Perhaps } else { edit.passage };
                row.authors.extend(edit.fate.is_none().then(|| (edit.cell.clone(), at)));
            }
        }
        let has_receipt = self.systems[system].habits.receipts == Receipts::Row && arrival != Arrival::Late;
        if has_receipt {
            row.authors.values().for_each(|at| _ = life.edits[*at].seen.get_or_insert((tick, session)));
        }
        // A write that is built on the row's own elements can bring one of them back.
        row.own.retain(|cell| {
            is_untouched(cell) || matches!(cell, Cell::Tag(_)) && is_unguarded && !gives && !mirrors
        });
        if before.is_none() {
            row.made_by_user = None;
        }
        row.changed = tick;
        // The hub takes the row for what it last saw with this write's changes, which an unseen edit is not among.
        let mut expected = row.known.iter().rfind(|known| !known.is_empty()).cloned().unwrap_or_default();
        expected.retain(|cell, _| !is_written(cell));
        expected.extend(
            new.iter().filter(|(cell, _)| is_written(cell)).map(|(cell, it)| (cell.clone(), it.clone())),
        );
        if before.is_none() && !has_record {
            row.know(Cells::new());
        }
        row.know(expected);
        if has_receipt {
            row.know(new.clone());
        }
        let is_alive = !life.edits.iter().any(|edit| edit.is_delete());
        self.tally.reach_if(after.is_none() && is_alive, Reached::Retracted);
        if let Some(fields) = after.filter(|_| is_feigned && arrival == Arrival::Late) {
            self.enter_as_users(system, &id, person, &fields);
        }
    }
}

pub fn describe(write: &Write) -> String {
    match write {
        Write::Create(create) => format!("create {{{}}}", create.fields),
        Write::Update(update) => format!("update {} {:?}", update.id, Vec::from_iter(update.changes.iter())),
        Write::Delete(delete) => format!("delete {}", delete.id),
    }
}

pub fn describe_outcome(outcome: &Outcome) -> String {
    if let Outcome::Done(receipt) = outcome {
        format!("done, {}", receipt.id)
    } else {
        format!("{outcome:?}")
    }
}
