//! All that is outside the engine: the systems, the clock, and the record of what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::dice::Dice;
use super::model::{self, Cells, Person};
use super::script::{FilterKind, Script, Upset};
use super::system::System;
use super::tally::{Reached, Tally};
use super::truth::Truth;
use crate::config::{Operations, Untaken};
use crate::host::{Clock, ManualClock};
use crate::store::ChangeSet;
use crate::{Hub, MemoryConnector, Record, RecordId, Reference, Timestamp, Value};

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
        world.tally.reach_if(script.overlap.width > 1, Reached::Overlapped);
        world.tally.reach_if(script.has_neighbours, Reached::Neighbours);
        world.tally.reach_if(script.habits.iter().any(|habits| habits.is_mapped), Reached::Mapped);
        drop(world);
        shared
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl World {
    pub fn now(&self) -> Timestamp {
        self.clock.now()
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
}
