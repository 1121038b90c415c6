//! The connector through which the engine reaches a simulated system, and the faults on that way.

use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use super::dice::Dice;
use super::feeds::Sources;
use super::landings::{Arrival, describe, describe_outcome};
use super::line::Line;
use super::mapping::{self, from_system, their_name, to_system};
use super::model::{self, CUT_AT, MOST_ELEMENTS};
use super::script::{Candour, FeedKind, Loss, Upset, WriteFault};
use super::system::{Late, Refusal};
use super::tally::Reached;
use super::world::{LATE_WRITES, Shared, World, trace};
use crate::config::Operations;
use crate::{
    AdapterError, Call, Capabilities, Connector, Creates, DeltaSource, Fidelity, Limit, MemoryConnector,
    Outcome, Page, PageToken, Read, Record, RowId, Write,
};

pub struct Simulated {
    line: Line,
    sources: Sources,
    neighbours: Option<MemoryConnector>,
}

impl Simulated {
    pub fn new(world: &Shared, system: usize) -> Self {
        let line = Line { world: world.clone(), system };
        let neighbours = world.lock().systems[system].neighbours.clone();
        Self { sources: Sources::new(&line), line, neighbours }
    }

    /// What serves a call that is about the second collection.
    fn neighbours(&self, call: &Call<'_>) -> Option<&MemoryConnector> {
        call.target().and(self.neighbours.as_ref())
    }
}

impl World {
    fn write(&mut self, system: usize, write: &Write, fault: Option<WriteFault>) -> Outcome {
        let (now, person) = (self.now(), self.systems[system].person_in(write));
        let operation = match write {
            Write::Create(_) => Operations::CREATE,
            Write::Update(_) => Operations::UPDATE,
            Write::Delete(_) => Operations::DELETE,
        };
        if !self.receives(system, operation) {
            self.fail(format!(
                "P1: {} was sent a write that its level or binding forbids",
                self.systems[system].name
            ));
        }
        person
            .filter(|_| operation == Operations::CREATE)
            .into_iter()
            .for_each(|person| self.note_race(person, system));
        let is_poison = person.is_some() && self.systems[system].poison.map(|(person, _)| person) == person;
        let Some(fault) = fault.filter(|_| !is_poison).or(is_poison.then_some(WriteFault::Rejected)) else {
            return self.land(system, write, Arrival::InTime);
        };
        self.truth.systems[system].is_upset = true;
        let (reached, outcome) = match fault {
            WriteFault::Rejected => (Some(Reached::Rejected), Outcome::Rejected("no".to_owned())),
            WriteFault::Throttled => {
                (Some(Reached::Throttled), Outcome::RetryLater(Some(Duration::from_secs(20))))
            }
            WriteFault::Lost => (Some(Reached::WriteLost), Outcome::Unknown),
            WriteFault::Unanswered | WriteFault::Broken => {
                self.land(system, write, Arrival::InTime);
                (Some(Reached::WriteUnanswered), Outcome::Unknown)
            }
            WriteFault::Late | WriteFault::TooLate => {
                let is_unkeyed_create = operation == Operations::CREATE
                    && self.systems[system].habits.creates == Creates::Unkeyed;
                let is_too_late = fault == WriteFault::TooLate && is_unkeyed_create;
                self.systems[system].late.push(Late {
                    write: write.clone(),
                    lands_by: now + LATE_WRITES,
                    is_too_late,
                });
                self.note_if_feigned(system, write);
                (None, Outcome::Unknown)
            }
        };
        reached.into_iter().for_each(|reached| self.tally.reach(reached));
        if outcome == Outcome::Unknown {
            self.doubt_write(system, write);
        }
        outcome
    }

    /// The engine will take it that this may yet land.
    fn doubt_write(&mut self, system: usize, write: &Write) {
        let (at, Some(person)) = (&self.systems[system], self.systems[system].person_in(write)) else {
            return;
        };
        match write {
            Write::Create(create) => {
                let sent = at.cells(&model::damage(&at.habits, create.fields.clone()));
                // A row that a user has made since the session read this system may now pass for its copy.
                let is_new = |id| {
                    self.truth.rows.get(id).is_some_and(|row| row.made_by_user > self.truth.session_began)
                };
                let has_raced = at.rows_of(person).any(|(id, _)| is_new(id));
                let place = self.truth.place(person, system);
                place.had_create_in_doubt = true;
                place.has_raced_create |= has_raced;
                place.awaited.push(sent);
            }
            Write::Update(update) => {
                let sent = at.cells(&model::damage(&at.habits, update.fields.clone()));
                self.truth.row(&update.id).awaited.push(sent);
            }
            Write::Delete(_) => {}
        }
        self.doubt(person, system, self.now() + LATE_WRITES);
    }

    fn break_call(&mut self, system: usize, writes: &[Write]) {
        self.truth.systems[system].is_upset = true;
        writes.iter().for_each(|write| self.doubt_write(system, write));
    }

    fn maybe_land_late_write(&mut self, system: usize) {
        if let Some(at) = self.systems[system]
            .late
            .iter()
            .position(|late| !late.is_too_late)
            .filter(|_| self.dice.percent(15))
        {
            let late = self.systems[system].late.remove(at);
            self.land_late(system, &late.write, false);
        }
    }
}

impl Connector for Simulated {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        if let Some(neighbours) = self.neighbours(call) {
            return neighbours.list(call, page);
        }
        let (mut world, system) = (self.line.dial()?, self.line.system);
        let (after, size) =
            (page.map(|page| RowId::from(page.as_str())), world.systems[system].habits.page_size);
        let ids = Vec::from_iter(
            world.systems[system]
                .rows
                .range((after.map_or(Unbounded, Excluded), Unbounded))
                .take(size)
                .map(|(id, _)| id.clone()),
        );
        trace!(world, "  {}: list -> {ids:?}", world.systems[system].name);
        let has_feed = world.systems[system].habits.feed != FeedKind::None;
        let was_scanned = world.truth.systems[system].checkpoint > 0;
        world.tally.reach_if(has_feed && was_scanned, Reached::Rescan);
        world.tally.reach_if(page.is_some(), Reached::PagedExtract);
        let listed = Page::new(Vec::from_iter(ids.iter().filter_map(|id| world.list_row(system, id))));
        Ok(match ids.last() {
            Some(last) if ids.len() == size => listed.next(Some(last.as_str())),
            _ => listed,
        })
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        if let Some(neighbours) = self.neighbours(call) {
            return neighbours.read(call, ids);
        }
        let (world, system) = (&mut *self.line.dial()?, self.line.system);
        world.maybe_land_late_write(system);
        trace!(world, "  {}: read {ids:?}", world.systems[system].name);
        let read = |id: &RowId| match world.systems[system].rows.get(id) {
            None => Read::Absent,
            Some(stored) if stored.is_unreadable => {
                world.tally.reach(Reached::Unreadable);
                Read::Unreadable("garbled".to_owned())
            }
            Some(stored) => {
                let began = world.truth.session_began;
                let is_ours = world
                    .truth
                    .place(stored.person, system)
                    .landings
                    .last()
                    .is_some_and(|tick| Some(*tick) > began);
                world.tally.reach_if(is_ours, Reached::ReadBack);
                world.truth.show(stored.person, id, world.systems[system].cells(&stored.fields));
                Read::Found(world.systems[system].row(id, stored))
            }
        };
        Ok(ids.iter().map(read).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        if let Some(neighbours) = self.neighbours(call) {
            return neighbours.write(call, writes);
        }
        let system = self.line.system;
        let habits = self.line.world.lock().systems[system].habits.clone();
        let writes = &Vec::from_iter(writes.iter().map(|write| mapping::write_from_system(&habits, write)));
        let mut world =
            self.line.dial().inspect_err(|_| self.line.world.lock().break_call(system, writes))?;
        if call.deadline().is_some_and(|deadline| deadline <= world.now()) {
            return Err(AdapterError::retry("the deadline has passed"));
        }
        world.maybe_land_late_write(system);
        world.writes += writes.len() as u64;
        let fault = world.take_upset(|upset| {
            if let Upset::Write(fault, seed) = upset {
                Some((fault, Dice::new(seed).below(writes.len())))
            } else {
                None
            }
        });
        let mut outcomes = Vec::new();
        for (at, write) in writes.iter().enumerate() {
            let fault = fault.filter(|(_, victim)| *victim == at).map(|(fault, _)| fault);
            let outcome = world.write(system, write, fault);
            trace!(
                world,
                "  {}: {} -> {}{}",
                world.systems[system].name,
                describe(write),
                describe_outcome(&outcome),
                fault.map(|f| format!(" ({f:?})")).unwrap_or_default()
            );
            let spoils_call =
                world.systems[system].person_in(write).map(|person| (person, Refusal::OfTheCall))
                    == world.systems[system].poison;
            if spoils_call || fault == Some(WriteFault::Broken) {
                world.break_call(system, writes);
                return Err(if spoils_call {
                    AdapterError::rejected("bad request")
                } else {
                    AdapterError::retry("the connection was lost")
                });
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        if let Some(neighbours) = self.neighbours(call) {
            return neighbours.capabilities(call);
        }
        let world = self.line.world.lock();
        let habits = &world.systems[self.line.system].habits;
        let mut capabilities = Capabilities::new()
            .versions(habits.versions)
            .batch_size(habits.page_size)
            .late_writes(LATE_WRITES);
        capabilities.creates = habits.creates;
        capabilities.is_listed_at_once = habits.candour != Candour::Silent;
        capabilities.fidelity = if habits.is_exact() { Fidelity::Exact } else { Fidelity::Alters };
        if habits.candour == Candour::Predicts {
            let habits = habits.clone();
            let predict =
                move |row: &Record| to_system(&habits, &model::damage(&habits, from_system(&habits, row)));
            capabilities = capabilities.as_stored(move |row| Some(predict(row)));
        }
        let theirs = |field| their_name(habits, field);
        let declared = habits.losses.iter().filter(|_| habits.candour == Candour::Declares);
        Ok(declared.fold(capabilities, |capabilities, loss| match loss {
            Loss::CutsText => capabilities.limit(theirs("a"), Limit::new().chars(CUT_AT)),
            Loss::KeepsTwoElements => {
                capabilities.limit(theirs("tags"), Limit::new().elements(MOST_ELEMENTS))
            }
            Loss::DropsField => capabilities.fields(
                ["uid", "stamp", "code", "kind", "day", "a", "from", "to", "tags", "boss"].map(theirs),
            ),
            _ => capabilities,
        }))
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        self.neighbours(call).map_or_else(|| self.sources.get(), |neighbours| neighbours.delta_source(call))
    }
}
