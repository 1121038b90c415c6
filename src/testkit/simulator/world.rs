//! All that is outside the engine: the systems, the clock, and the record of what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::dice::Dice;
use super::model::{self, Cell, Cells, DOMAIN, Person};
use super::script::{FeedKind, FilterKind, Receipts, Script, Upset};
use super::system::{Landing, Stored, System};
use super::tally::{Excuse, Reached, Tally};
use super::truth::{Edit, Journalled, Passage, RowFacts, Truth};
use crate::config::{Operations, Untaken};
use crate::host::{Clock, ManualClock};
use crate::store::{ChangeSet, CollectionId, Event};
use crate::{Hub, Level, MemoryConnector, Outcome, Record, RecordId, Reference, Timestamp, Value, Write};

pub const USER: &str = "user";
pub const CALL_TIMEOUT: Duration = Duration::from_secs(10);
pub const LEASE: Duration = Duration::from_secs(30);
pub const LATE_WRITES: Duration = Duration::from_secs(60);
const NAMES: [&str; 5] = ["A", "B", "C", "D", "E"];

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

pub struct World {
    pub clock: ManualClock,
    pub systems: Vec<System>,
    pub owner: Option<usize>,
    pub most_people: u32,
    pub truth: Truth,
    pub tally: Tally,
    /// For what systems do by chance within a call.
    pub dice: Dice,
    pub tokens: u32,
    pub actions: usize,
    /// What is still to happen in the running session, and how many calls and commits it has made.
    pub upsets: Vec<(usize, Upset)>,
    pub calls: usize,
    /// Takes over when a lease is lost.
    pub second_engine: Option<Hub>,
    pub writes: u64,
    pub commits: Commits,
    /// The oracle has had its say about users' edits, and an accident may follow.
    pub has_ended: bool,
    pub breach: Option<String>,
    pub trace: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    InTime,
    Late,
}

/// What has been seen going into the store.
#[derive(Default)]
pub struct Commits {
    /// All of them, where a backup may be wanted.
    pub kept: Option<Vec<ChangeSet>>,
    pub people: BTreeMap<RecordId, Person>,
    pub entries: u64,
    pub events: u64,
    /// The hub's records, as of the last of them.
    pub records: BTreeMap<RecordId, Record>,
    /// The conflicts that the running session has journalled.
    pub conflicts: u64,
    /// The deletes that it has taken from each system, apart from those that a person approved.
    pub deletes: BTreeMap<usize, u64>,
    /// The records whose delete a person has approved.
    pub approved: BTreeSet<RecordId>,
    pub most_deletes: u64,
}

/// Adds a line to the trace, if one is being kept.
macro_rules! trace {
    ($world:expr, $($line:tt)*) => {
        if $world.trace.is_some() {
            let line = format!($($line)*);
            $world.trace.get_or_insert_default().push(line);
        }
    };
}
pub(super) use trace;

impl Shared {
    pub fn new(script: &Script, trace: Option<Vec<String>>) -> Self {
        let systems = NAMES
            .iter()
            .zip(&script.habits)
            .zip(&script.roles)
            .map(|((name, habits), role)| System::new(name, habits.clone(), role.clone()));
        let systems = systems.map(|mut system| {
            system.neighbours = script.has_neighbours.then(MemoryConnector::new);
            system
        });
        let shared = Self(Arc::new(Mutex::new(World {
            clock: ManualClock::new(Timestamp::EPOCH + Duration::from_hours(24 * 20_000)),
            systems: systems.collect(),
            owner: script.owner,
            most_people: script.people,
            truth: Truth {
                systems: script.habits.iter().map(|_| Default::default()).collect(),
                ..Truth::default()
            },
            tally: Tally::of_one_history(),
            dice: Dice::new(script.last_seed),
            tokens: 0,
            actions: 0,
            upsets: Vec::new(),
            calls: 0,
            second_engine: None,
            writes: 0,
            commits: Commits { most_deletes: script.hold_deletes_over, ..Commits::default() },
            has_ended: false,
            breach: None,
            trace,
        })));
        let mut world = shared.lock();
        (0..script.habits.len()).for_each(|system| world.note_role(system));
        world.tally.reach_if(script.is_sliced, Reached::Sliced);
        world.tally.reach_if(script.has_neighbours, Reached::Neighbours);
        world.tally.reach_if(script.habits.iter().any(|habits| habits.is_mapped), Reached::Mapped);
        drop(world);
        shared
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The moment before a call or a commit, at which users act and a second engine may take over.
    pub fn between_calls(&self) -> MutexGuard<'_, World> {
        let mut world = self.lock();
        world.calls += 1;
        while let Some(seed) =
            world.take_upset(|upset| if let Upset::User(seed) = upset { Some(seed) } else { None })
        {
            world.tally.reach(Reached::EditBetweenCalls);
            world.user_acts(seed);
        }
        if world.take_upset(|upset| matches!(upset, Upset::SecondEngine).then_some(())).is_some()
            && let Some(hub) = world.second_engine.take()
        {
            trace!(world, "  the engine stalls, and a second one takes over");
            world.tally.reach(Reached::LeaseLost);
            world.doubt_everything();
            world.wait(LEASE, &mut Dice::new(0));
            world.truth.session += 1;
            world.commits.deletes.clear();
            drop(world);
            let outcome = hub.sync(USER);
            world = self.lock();
            trace!(
                world,
                "  the second engine ends ({}), and the first wakes",
                outcome.map_or_else(|e| e.to_string(), |_| "well".to_owned())
            );
        }
        world
    }
}

impl World {
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The first upset of some kind whose time has come.
    pub fn take_upset<T>(&mut self, wanted: impl Fn(Upset) -> Option<T>) -> Option<T> {
        let (at, found) = self
            .upsets
            .iter()
            .enumerate()
            .filter(|(_, (due, _))| *due < self.calls)
            .find_map(|(at, (_, upset))| Some((at, wanted(*upset)?)))?;
        self.upsets.remove(at);
        Some(found)
    }

    pub fn fail(&mut self, breach: String) {
        trace!(self, "  !! {breach}");
        self.breach.get_or_insert(breach);
    }

    /// Whether this system's changes of one kind are to enter the hub.
    pub fn gives(&self, system: usize, operation: Operations) -> bool {
        let role = &self.systems[system].role;
        let is_barred = operation != Operations::UPDATE && self.owner.is_some_and(|owner| owner != system);
        role.level.gives() && role.gives.contains(operation) && !is_barred
    }

    /// Whether the hub's changes of one kind are to be written to this system.
    pub fn receives(&self, system: usize, operation: Operations) -> bool {
        let role = &self.systems[system].role;
        role.level.receives()
            && role.receives.contains(operation)
            && (operation == Operations::UPDATE || self.owner != Some(system))
    }

    pub fn mirrors(&self, system: usize) -> bool {
        self.systems[system].role.untaken == Untaken::Mirror
    }

    /// Notes what a system's role allows from now on, or has allowed until now.
    pub fn note_role(&mut self, system: usize) {
        let spares = !self.receives(system, Operations::DELETE) || !self.gives(system, Operations::CREATE);
        let is_written = self.receives(system, Operations::UPDATE);
        let (filter, facts) = (self.systems[system].role.filter, &mut self.truth.systems[system]);
        facts.has_had_filter |= filter != FilterKind::None;
        facts.has_retracted |= filter == FilterKind::Retract;
        facts.has_spared_rows |= spares;
        if !is_written {
            facts.unwritten_until = self.truth.tick + 1;
        }
    }

    /// Whether filters may have kept this person from syncing with this system at some time.
    pub fn is_filtered(&self, person: Person, system: usize) -> bool {
        let facts = &self.truth.systems;
        (facts[system].has_had_filter || facts.iter().any(|facts| facts.has_retracted))
            && self.truth.people.get(&person).is_some_and(|life| life.is_filterable)
    }

    pub fn hub_record(&self, person: Person) -> Option<&Record> {
        self.commits.records.values().find(|fields| model::person_of(fields) == Some(person))
    }

    pub fn hub_cells(&self, fields: &Record) -> Cells {
        model::cells(fields, |value| match value {
            Value::Reference(Reference::Record(id)) => self.commits.people.get(id).copied(),
            _ => None,
        })
    }

    /// A clean session has left the hub knowing each of this system's rows as it last saw or wrote it.
    pub fn catch_up(&mut self, system: usize) {
        for (id, Stored { person, .. }) in &self.systems[system].rows {
            let is_linked = self.hub_record(*person).is_some();
            let is_sure = self.truth.place(*person, system).unsure_until.is_none();
            let is_paused = self.is_filtered(*person, system);
            let began = self.truth.session_began;
            let row = self.truth.row(id);
            row.awaited.retain(|_| !is_sure);
            if !is_linked {
                row.know(Cells::new());
            } else if !is_paused
                && Some(row.edited) < began
                && let Some(last) = row.known.iter().rposition(|known| !known.is_empty())
            {
                row.known = vec![row.known.swap_remove(last)];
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
        let may_be_create = self.systems[system].rows_of(person).next().is_none_or(is_new);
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
        let mut expected = row.known.last().cloned().unwrap_or_default();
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
            let record = change.after.as_ref().and_then(|entry| entry.record.as_ref());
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
