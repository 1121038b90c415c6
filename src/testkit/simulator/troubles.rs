//! What goes wrong between sessions, and what operators do.

use std::sync::Arc;

use super::backup::Backup;
use super::dice::Dice;
use super::model::{self, Cell, Cells, Person};
use super::oracle::{self, Moment};
use super::run::Run;
use super::script::{FeedKind, Role, Trouble};
use super::system::{Refusal, Stored};
use super::tally::{Excuse, Reached};
use super::truth::{Passage, Source, Tick};
use super::world::{LEASE, USER, World, trace};
use crate::config::Operations;
use crate::report::{Hold, HoldKind};
use crate::store::Lease;
use crate::{Error, Level, RowId, SessionId, Value};

impl Run<'_> {
    pub fn trouble(&mut self, trouble: Trouble, dice: &mut Dice) -> Result<(), String> {
        let shared = self.world.clone();
        let mut world = shared.lock();
        let at = dice.below(world.systems.len());
        trace!(world, "{trouble:?} ({})", world.systems[at].name);
        let row = dice
            .pick(world.systems[at].rows.iter().map(|(id, row)| (id.clone(), row.person, row.is_unreadable)));
        match (trouble, row) {
            (Trouble::DownOrUp, _) => match world.systems.iter_mut().find(|system| system.is_down) {
                Some(system) => system.is_down = false,
                None => world.systems[at].is_down = true,
            },
            (Trouble::ExpireCursor, _) => world.systems[at].generation += 1,
            (Trouble::PruneLog, _) if world.systems[at].habits.feed != FeedKind::None => {
                world.tally.reach(Reached::LogPruned);
                world.systems[at].pruned = world.systems[at].log.len();
                world.blind(at);
            }
            (Trouble::Unreadable, Some((id, _, is_unreadable))) => {
                world.set_unreadable(at, &id, !is_unreadable)
            }
            (Trouble::Poison, _) => {
                let poison = (
                    Person(dice.below(world.most_people as usize) as u32),
                    dice.one_of([Refusal::OfTheWrite, Refusal::OfTheCall]),
                );
                world.systems[at].poison = world.systems[at].poison.xor(Some(poison));
            }
            (Trouble::Wipe, _) => {
                let rows = world.systems[at].rows.iter().map(|(id, row)| (id.clone(), row.person));
                for (id, person) in Vec::from_iter(rows) {
                    _ = !world.truth.place(person, at).has_late_copy && world.delete(at, &id);
                }
            }
            (Trouble::NewId, Some((id, person, false))) => world.give_new_id(at, &id, person),
            (Trouble::Decide, _) => {
                drop(world);
                self.decide(dice)?;
            }
            (Trouble::Backup, _) => self.backup = Backup::of(&world),
            (Trouble::RollBack, _) if self.backup.is_none() => {}
            (Trouble::RollBack | Trouble::LoseState, _) => {
                drop(world);
                self.replace_store(if matches!(trouble, Trouble::RollBack) {
                    self.backup.clone()
                } else {
                    None
                })?;
            }
            (Trouble::Reconfigure, _) => {
                world.reconfigure(at, dice);
                self.hub = None;
            }
            (Trouble::PruneLog | Trouble::Unreadable | Trouble::NewId, _) => {}
        }
        Ok(())
    }

    /// A person approves or rejects each batch in the last report.
    pub fn decide(&mut self, dice: &mut Dice) -> Result<(), String> {
        for Hold { batch, kind, connector, .. } in std::mem::take(&mut self.held) {
            let (hub, approves) = (self.hub()?, dice.percent(60));
            let mut world = self.world.lock();
            trace!(world, "a person {} a hold", if approves { "approves" } else { "rejects" });
            world.tally.reach(Reached::HoldDecided);
            let system = world.systems.iter().position(|system| connector == system.name);
            if let Some(system) = system.filter(|_| kind == HoldKind::Rollback && !approves) {
                world.truth.systems[system].rollback_rejected = world.truth.next_tick();
            }
            drop(world);
            match if approves { hub.approve(USER, batch) } else { hub.reject(USER, batch) } {
                Ok(_) | Err(Error::Stale(_)) => {}
                Err(error) => return Err(format!("P7: a decision failed: {error}")),
            }
        }
        Ok(())
    }

    /// Starts again with an empty store, or with one that has the first few commits.
    fn replace_store(&mut self, backup: Option<Backup>) -> Result<(), String> {
        oracle::review(&mut self.world.lock(), self.script, Moment::StateLost)?;
        self.hub = None;
        self.held.clear();
        self.store = Self::fresh_store(&self.world, self.make_store)?;
        let mut world = self.world.lock();
        world
            .commits
            .kept
            .iter_mut()
            .for_each(|kept| kept.truncate(backup.as_ref().map_or(0, |it| it.commits)));
        let lease = Lease::new(USER, SessionId::from_bytes([1; 16]), LEASE);
        let replay = || {
            self.store.claim(&lease)?;
            world.commits.kept.iter().flatten().try_for_each(|changes| self.store.commit(&lease, changes))?;
            self.store.release(&lease)
        };
        replay().map_err(|error| format!("the backup cannot be restored: {error}"))?;
        world.tally.reach(if backup.is_some() { Reached::StateRolledBack } else { Reached::StateLost });
        world.forget(backup.as_ref());
        self.backup = backup;
        Ok(())
    }
}

impl World {
    pub fn set_unreadable(&mut self, system: usize, id: &RowId, is_unreadable: bool) {
        let (now, Some(stored)) = (self.now(), self.systems[system].rows.get(id).cloned()) else { return };
        self.systems[system].store(id, Some(Stored { is_unreadable, ..stored }), now);
        let tick = self.truth.tick;
        self.truth.row(id).unreadable.get_or_insert(tick..tick).end =
            if is_unreadable { Tick::MAX } else { tick };
        // A row that moved and cannot be read looks deleted.
        // And the hub waits only so long for one that may be the copy of a create in doubt.
        let is_unseen_copy =
            self.truth.place(stored.person, system).had_create_in_doubt && !self.truth.row(id).was_shown;
        let life = self.truth.life(stored.person);
        life.is_tangled |= life.has_had_new_id || is_unseen_copy;
    }

    /// The feed will not report what has happened so far, so a row that moved can look deleted.
    fn blind(&mut self, system: usize) {
        self.truth.systems[system].is_blind = true;
        self.doubt_sightings(system);
        self.truth.people.values_mut().for_each(|life| life.is_tangled |= life.has_had_new_id);
    }

    /// The system moves a row, and says only that one was deleted and one added.
    fn give_new_id(&mut self, system: usize, old: &RowId, person: Person) {
        let checkpoint = self.truth.systems[system].checkpoint;
        let is_known = self.truth.row(old).changed < checkpoint;
        let is_sure = self.truth.place(person, system).unsure_until.is_none()
            && !self.truth.place(person, system).has_late_copy;
        if self.may_lag(system) || !is_sure || !is_known && self.truth.row(old).made_by_user.is_some() {
            return;
        }
        let (now, new) = (self.now(), self.systems[system].new_id(person));
        trace!(self, "  {old} becomes {new}");
        let stored = self.systems[system].store(old, None, now).map(|stored| Stored { key: None, ..stored });
        self.systems[system].store(&new, stored, now);
        self.truth.rows.remove(old).map(|facts| self.truth.rows.insert(new.clone(), facts));
        self.truth.place(person, system).last_row = Some(new);
        self.truth.place(person, system).moved = Some(self.truth.next_tick());
        self.truth.life(person).has_had_new_id = true;
        self.tally.reach(Reached::NewId);
    }

    /// The hub meets this system's rows anew, and must keep what they hold as it would any new row's.
    fn enter_anew(&mut self, system: usize, backup: Option<&Backup>) {
        // A deleted row may be restored, and the hub then compares it with what the backup knew.
        for (id, _) in self.systems[system].bin.values() {
            let known = backup.and_then(|backup| backup.known.get(id)).into_iter().flatten();
            self.truth.rows.entry(id.clone()).or_default().known.splice(..0, known.cloned());
        }
        for (id, stored) in self.systems[system].rows.clone() {
            let (person, cells) = (stored.person, self.systems[system].cells(&stored.fields));
            // A row that is newer than the backup may be taken for an earlier one under a new id.
            let is_earlier = |other: &RowId| {
                self.systems[system].people.get(other) == Some(&person)
                    && !self.systems[system].rows.contains_key(other)
            };
            let rows = backup.into_iter().flat_map(|backup| &backup.known);
            let rows = rows.filter(|(other, _)| {
                **other == id || is_earlier(other) && backup.is_some_and(|it| !it.known.contains_key(&id))
            });
            let known = Vec::from_iter(rows.flat_map(|(_, known)| known.clone()));
            self.truth.row(&id).known = known.clone();
            self.truth.row(&id).know(Cells::new());
            self.enter_blanks(system, &id, person);
            for (cell, value) in &cells {
                let typed = self.truth.people[&person].edits.iter();
                let typed = typed
                    .filter(|it| it.cell == *cell && it.source != Source::OldRow)
                    .flat_map(|it| &it.value);
                let is_cut_of = |whole: &Value| whole != value && model::cuts(whole, value);
                let is_whole = typed.clone().any(|it| it == value) && !typed.clone().any(is_cut_of);
                // A backup may have it as a base, or in a write that it was about to make.
                let in_backup = backup.iter().flat_map(|it| it.records.values()).map(|it| self.hub_cells(it));
                let sent = backup.and_then(|it| it.awaited.get(&(person, system))).into_iter().flatten();
                let is_old = in_backup
                    .chain(known.clone())
                    .chain(sent.cloned())
                    .any(|old| old.get(cell) == Some(value))
                    || backup.is_some() && (*cell == Cell::Code || self.truth.people[&person].has_had_new_id);
                self.enter(system, &id, person, (cell, Some(value)), &Arc::default(), Source::OldRow);
                let edit = self.truth.life(person).edits.last_mut();
                edit.into_iter()
                    .for_each(|edit| edit.excuse = (is_old || !is_whole).then_some(Excuse::StateLost));
            }
            self.note_group_and_kind(person, &stored.fields);
            self.truth.life(person).has_stray_respelling |= model::has_renamed_element(&stored.fields);
        }
    }

    fn forget(&mut self, backup: Option<&Backup>) {
        // Writes that no engine knows of any more could not be told from users' edits.
        self.systems.iter_mut().for_each(|system| system.late.clear());
        self.truth.state_lost = Some(self.truth.next_tick());
        self.truth.disturbed = self.truth.state_lost;
        self.commits.records = backup.map(|backup| backup.records.clone()).unwrap_or_default();
        for entry in self.truth.people.values_mut().flat_map(|life| &mut life.journal) {
            entry.is_rolled_back |= backup.is_none_or(|backup| entry.at > backup.tick);
        }
        let has_backup = backup.is_some();
        if let Some(backup) = backup {
            self.doubt_everything();
            for ((person, system), sent) in &backup.awaited {
                self.truth.place(*person, *system).awaited.extend(sent.iter().cloned());
            }
            // The hub takes in anew what it had taken since the backup.
            let edits = self.truth.people.values_mut().flat_map(|life| &mut life.edits);
            edits
                .filter(|edit| edit.is_delete() || edit.settled > Some(backup.session))
                .for_each(|edit| edit.settled = None);
            // Its decisions are back too.
            self.commits.approved.extend(self.commits.records.keys());
        }
        for system in 0..self.systems.len() {
            self.enter_anew(system, backup);
            // What a view had was acknowledged, and a net change is one since a token that is now older than what was read.
            if has_backup
                && matches!(self.systems[system].habits.feed, FeedKind::DeltaView | FeedKind::NetChanges)
            {
                self.blind(system);
            }
            for (id, stored) in self.systems[system].rows.clone() {
                let has_twin = self.systems[system].rows_of(stored.person).count() > 1
                    || self.truth.place(stored.person, system).has_late_copy;
                self.truth.life(stored.person).is_tangled |= has_twin;
                let (tick, row) = (self.truth.tick, self.truth.row(&id));
                (row.made_by_user, row.was_shown) = (Some(tick), false);
            }
        }
    }

    fn reconfigure(&mut self, system: usize, dice: &mut Dice) {
        let mut role = Role::draw(dice, 45);
        if self.owner == Some(system) && !role.level.gives() {
            role.level = Level::Full;
        }
        trace!(self, "  to {role:?}");
        self.tally.reach(Reached::Reconfigured);
        self.note_role(system);
        self.systems[system].role = role;
        self.note_role(system);
        self.truth.disturbed = Some(self.truth.next_tick());
        let gives_all =
            [Operations::CREATE, Operations::UPDATE, Operations::DELETE].map(|it| self.gives(system, it));
        for person in Vec::from_iter(self.truth.people.keys().copied()) {
            let in_hub = self.hub_record(person).map(|fields| self.hub_cells(fields)).unwrap_or_default();
            let rows = self.systems[system].rows_of(person);
            let held = Vec::from_iter(rows.map(|(_, row)| self.systems[system].cells(&row.fields)));
            for edit in self.truth.life(person).edits.iter_mut().filter(|edit| edit.system == system) {
                let is_held = (gives_all[0] || gives_all[1])
                    && held.iter().any(|cells| cells.get(&edit.cell) == edit.value.as_ref());
                let is_taken = edit.settled.is_some() && in_hub.get(&edit.cell) == edit.value.as_ref();
                if (edit.fate.is_none() || edit.settled.is_none() || is_held)
                    && (edit.passage != Passage::Given || !is_taken && gives_all != [true; 3])
                {
                    edit.passage = Passage::Perhaps;
                }
            }
            for (id, stored) in self.systems[system].rows_of(person).filter(|_| !gives_all[1]) {
                let (cells, row) = (self.systems[system].cells(&stored.fields), self.truth.row(id));
                row.own.extend(row.authors.keys().cloned());
                row.own.extend(cells.into_keys().filter(|_| row.known.iter().any(Cells::is_empty)));
            }
        }
    }
}
