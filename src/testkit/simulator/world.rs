//! All that is outside the engine: the systems, the clock, and the record of what happened.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::dice::Dice;
use super::model::{self, Cell, Person};
use super::script::{FeedKind, FilterKind, Script, Upset};
use super::system::{Landing, Stored, System};
use super::tally::{Reached, Tally};
use super::truth::{Claim, Novelty, RowFacts, Truth};
use crate::config::{Operations, Untaken};
use crate::host::{Clock, ManualClock};
use crate::store::ChangeSet;
use crate::{Hub, Level, Outcome, RecordId, Timestamp, Write};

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
    pub breach: Option<String>,
    pub trace: Option<Vec<String>>,
}

/// What has been seen going into the store.
#[derive(Default)]
pub struct Commits {
    /// All of them, where a backup may be wanted.
    pub kept: Option<Vec<ChangeSet>>,
    pub people: BTreeMap<RecordId, Person>,
    pub entries: u64,
    pub events: u64,
    pub have_approved_deletes: bool,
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
        Self(Arc::new(Mutex::new(World {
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
            breach: None,
            trace,
        })))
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

    /// Whether filters may have kept this person from syncing with this system at some time.
    pub fn is_filtered(&self, person: Person, system: usize) -> bool {
        let is_reconfigured = self.truth.systems.iter().any(|facts| facts.was_reconfigured);
        let may_withdraw = self.systems.iter().any(|system| system.role.filter == FilterKind::Retract);
        let has_filter = self.systems[system].role.filter != FilterKind::None;
        (has_filter || may_withdraw || is_reconfigured)
            && self.truth.people.get(&person).is_some_and(|life| life.is_filterable)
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
        let is_exact = self.systems[system].habits.is_exact();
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
            if edit.novelty == Novelty::Repeated {
                edit.claim = Claim::Excused;
            }
            for (id, _) in self.systems[system].rows_of(person).filter(|_| !is_exact) {
                self.truth.rows.entry(id.clone()).or_default().own.insert(edit.cell.clone());
            }
        }
    }

    /// Notes whether a create is about to double a row that the hub could not have known of.
    pub fn note_race(&mut self, person: Person, system: usize) {
        let (may_lag, began) = (self.may_lag(system), self.truth.session_began);
        let is_hidden = |facts: &RowFacts| {
            facts.was_unreadable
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
            // What it was shown may not have been committed.
            for id in self.systems[system].rows.keys() {
                let (checkpoint, row) =
                    (self.truth.systems[system].checkpoint, self.truth.rows.entry(id.clone()).or_default());
                row.was_shown &= row.made_by_user.is_none_or(|made| made < checkpoint);
            }
            (0..self.truth.people.len() as u32).for_each(|person| self.doubt(Person(person), system, until));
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
        if !self.systems[system].habits.versions.are_checked() && !matches!(write, Write::Create(_)) {
            self.truth.excuse_unsettled(person, system);
        }
        self.truth.systems[system].is_upset = true;
        let outcome = self.land(system, write);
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
    pub fn land(&mut self, system: usize, write: &Write) -> Outcome {
        let now = self.now();
        let (outcome, landing) = self.systems[system].apply(write, now);
        self.tally.reach_if(outcome == Outcome::Mismatch, Reached::Mismatch);
        if let Some(landing) = landing {
            self.check_landing(system, &landing);
            self.note_landing(system, landing);
        }
        outcome
    }

    /// The promises that can be seen to break at the moment of a write.
    fn check_landing(&mut self, system: usize, Landing { id, person, before, after }: &Landing) {
        let name = self.systems[system].name;
        if after
            .as_ref()
            .and_then(|after| after.get("boss"))
            .is_some_and(|boss| self.systems[system].referent(boss).is_none())
        {
            self.fail(format!("P4: {name} was sent a reference that is not one of its ids"));
        }
        let other = self.systems[system]
            .rows_of(*person)
            .map(|(id, _)| id.clone())
            .find(|other| other != id && before.is_none());
        if let Some(other) = other.filter(|_| {
            !self.truth.life(*person).is_tangled && !self.truth.place(*person, system).has_late_copy
        }) {
            self.fail(format!("P5: the hub made {id} in {name}, where {other} was that record already"));
        }
    }

    fn note_landing(&mut self, system: usize, Landing { id, person, before, after }: Landing) {
        let (tick, session, now) = (self.truth.next_tick(), self.truth.session, self.now());
        let [old, new] = [&before, &after].map(|fields| {
            fields.as_ref().map(|fields| self.systems[system].cells(fields)).unwrap_or_default()
        });
        let place = self.truth.place(person, system);
        place.landings.push(tick);
        place.created_in = place.created_in.max(before.is_none().then_some(session));
        place.last_row = Some(id.clone());
        self.truth.doubt(person, system, now);
        self.truth.life(person);
        let is_unguarded = !self.systems[system].habits.versions.are_checked();
        let (gives, mirrors) = (self.gives(system, Operations::UPDATE), self.mirrors(system));
        let (Some(life), row) = (self.truth.people.get_mut(&person), self.truth.rows.entry(id).or_default())
        else {
            return;
        };
        for (cell, at) in &row.authors {
            // Without a precondition, an edit since the hub's last read can be overwritten or go unnoticed.
            if is_unguarded && life.edits[*at].seen.is_none() {
                life.edits[*at].claim = Claim::Excused;
                row.own.insert(cell.clone());
            }
        }
        let is_untouched = |cell: &Cell| old.get(cell) == new.get(cell) && after.is_some();
        self.tally.reach_if(!gives && mirrors && !row.authors.keys().all(is_untouched), Reached::Mirrored);
        row.authors.retain(|cell, _| is_untouched(cell));
        // A write that is built on the row's own elements can bring one of them back.
        row.own.retain(|cell| {
            is_untouched(cell) || matches!(cell, Cell::Tag(_)) && is_unguarded && !gives && !mirrors
        });
        if before.is_none() {
            row.made_by_user = None;
        }
        row.past.push((tick, old));
        let is_alive = !life.edits.iter().any(|edit| edit.is_delete());
        self.tally.reach_if(after.is_none() && is_alive, Reached::Retracted);
    }

    /// Notes what a commit that was applied says about the hub's records.
    pub fn note_commit(&mut self, changes: &ChangeSet) {
        self.commits.kept.iter_mut().for_each(|kept| kept.push(changes.clone()));
        self.commits.entries += changes.entries.len() as u64;
        self.commits.events += changes.journal.len() as u64;
        for change in &changes.entries {
            self.commits.people.extend(
                change.after.as_ref().and_then(|entry| Some((change.id, model::person_of(entry.fields()?)?))),
            );
            let is_tombstone = change.after.as_ref().is_some_and(|entry| entry.fields().is_none())
                && self.commits.people.contains_key(&change.id);
            self.tally.reach_if(
                is_tombstone && self.systems.iter().any(|system| system.is_down),
                Reached::DeleteWaited,
            );
        }
        let mut deletes = 0;
        for (at, entry) in changes.journal.iter().enumerate() {
            trace!(
                self,
                "  journal: {:?} from {}: {:?}",
                self.commits.people.get(&entry.record),
                entry.connector,
                entry.event
            );
            let is_joined_next = || {
                changes.journal[at..].iter().any(|later| {
                    later.record == entry.record && matches!(later.event, crate::store::Event::Joined { .. })
                })
            };
            match entry.event {
                crate::store::Event::Deleted { .. } => deletes += 1,
                crate::store::Event::SetAside { .. } => self.tally.reach(Reached::SetAside),
                crate::store::Event::Changed { .. } if is_joined_next() => {
                    self.tally.reach(Reached::JoinMerged)
                }
                _ => {}
            }
            if let Some(person) = self.commits.people.get(&entry.record) {
                self.truth.life(*person).journal.push(entry.event.clone());
            }
        }
        self.tally.reach_if(deletes > 0 && self.owner.is_some(), Reached::OwnerDeleted);
        if deletes > self.commits.most_deletes && !self.commits.have_approved_deletes {
            self.fail(format!("P6: {deletes} deletes passed the guard at once"));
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
