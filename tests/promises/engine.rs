//! What the oracle sees of an engine, and the real one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hubsync::config::Settings;
use hubsync::host::{ManualClock, SeededIds};
use hubsync::report::DeleteBatch;
use hubsync::store::{Event, JournalQuery};
use hubsync::{Binding, Hub, MemoryConnector, MemoryStore, RecordId, RowId, User};

use crate::card::{self, Card, DOMAIN};
use crate::system::{NAMES, System, priorities};

pub const USER: &str = "ada";
/// Deletes are held from this many on, if they are at least half of a system's links.
pub const HOLD_FROM: usize = 3;
/// Longer than any retry time or late-write window.
const BETWEEN_SESSIONS: Duration = Duration::from_hours(7);

/// A value in the journal. It is empty if the cell was cleared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Journaled {
    pub record: String,
    pub field: String,
    pub value: Card,
}

/// The state after a session. Records are named by their uids.
#[derive(Debug, Default)]
pub struct Outcome {
    pub records: Vec<Card>,
    pub losers: Vec<Journaled>,
    pub set_aside: Vec<(usize, Journaled)>,
    pub journal_entries: usize,
    pub held_rows: BTreeSet<(usize, RowId)>,
    pub held_deletes: BTreeSet<(usize, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Approve,
    Reject,
}

pub trait Engine {
    fn start(systems: &[System], connectors: &[MemoryConnector]) -> Self;
    fn sync(&mut self) -> Outcome;
    /// Decides on the deletes that the last session held in a system.
    fn decide(&mut self, system: usize, decision: Decision);
}

pub struct Real {
    hub: Hub,
    clock: ManualClock,
    uids: BTreeMap<RecordId, String>,
    batches: BTreeMap<usize, DeleteBatch>,
    /// What each system's row was last reported to hold in a field that was left as found.
    left: BTreeMap<(RecordId, usize, hubsync::FieldName), Option<hubsync::Value>>,
}

fn system_named(name: &str) -> usize {
    NAMES.iter().position(|known| *known == name).expect("a known connector")
}

impl Engine for Real {
    fn start(systems: &[System], connectors: &[MemoryConnector]) -> Self {
        let clock = ManualClock::new("2024-05-01T09:00:00Z".parse().unwrap());
        let mut settings = Settings::default();
        settings.hold_share_from = HOLD_FROM as u64;
        // The oracle predicts that one limit, session by session. `tests/engine/accidents` has the others.
        settings.hold_window = BETWEEN_SESSIONS / 2;
        settings.hold_clears = false;
        settings.hold_bulk_over = 100;
        settings.hold_emptied_from = u64::MAX;
        settings.hold_shuffle_from = u64::MAX;
        settings.hold_rollback_from = u64::MAX;
        let mut builder = Hub::builder(MemoryStore::with_clock(clock.clone()))
            .clock(clock.clone())
            .ids(SeededIds::new(1))
            .settings(settings)
            .domain(card::domain());
        let mut user = User::new(USER);
        for (at, priority) in priorities(systems).into_iter().enumerate() {
            let binding =
                Binding::new(NAMES[at], DOMAIN).priority(priority as u32).max_level(systems[at].level);
            builder = builder.connector(NAMES[at], connectors[at].clone()).binding(binding);
            user = user.account(NAMES[at], USER);
        }
        let hub = builder.build().unwrap();
        hub.add_user(user).unwrap();
        Self { hub, clock, uids: BTreeMap::new(), batches: BTreeMap::new(), left: BTreeMap::new() }
    }

    fn sync(&mut self) -> Outcome {
        self.clock.advance(BETWEEN_SESSIONS);
        let report = self.hub.sync(USER).unwrap();
        let mut outcome = Outcome::default();
        for (id, record) in self.hub.records(USER, DOMAIN).map(Result::unwrap) {
            let card = card::from_record(&record);
            self.uids.insert(id, card::uid(&card).to_owned());
            outcome.records.push(card);
        }
        let query = JournalQuery::first(10_000).session(report.session);
        for (_, entry) in self.hub.journal(USER, &query).unwrap() {
            outcome.journal_entries += 1;
            let journaled = |field: &str, value: Option<&hubsync::Value>| Journaled {
                record: self.uids.get(&entry.record).cloned().unwrap_or_default(),
                field: field.to_owned(),
                value: card::from_journal(field, value),
            };
            let system = || system_named(entry.connector.as_ref());
            match &entry.event {
                Event::Lost { field, value, .. } => {
                    // What may be a user's value is written over only in a conflict, although here it is damage.
                    let left = self.left.get(&(entry.record, system(), field.clone()));
                    let loser = journaled(field.as_ref(), value.as_ref());
                    match left == Some(value) {
                        true => outcome.set_aside.push((system(), loser)),
                        false => outcome.losers.push(loser),
                    }
                }
                Event::SetAside { field, value, .. } => {
                    self.left.insert((entry.record, system(), field.clone()), value.clone());
                    outcome.set_aside.push((system(), journaled(field.as_ref(), value.as_ref())));
                }
                _ => {}
            }
        }
        for context in &report.contexts {
            let at = system_named(context.connector.as_ref());
            for held in &context.held_joins.samples {
                outcome.held_rows.insert((at, held.row.clone()));
            }
            if let Some(held) = &context.held_deletes {
                self.batches.insert(at, held.batch);
                outcome.held_deletes.extend(held.records.samples.iter().map(|uid| (at, uid.clone())));
            }
        }
        outcome
    }

    fn decide(&mut self, system: usize, decision: Decision) {
        let batch = self.batches[&system];
        match decision {
            Decision::Approve => self.hub.approve_deletes(USER, batch).unwrap(),
            Decision::Reject => self.hub.reject_deletes(USER, batch).unwrap(),
        };
    }
}

impl Journaled {
    /// The entry for one cell of `from`, which lost in `record`.
    pub fn of(record: &Card, cell: card::Part, from: &Card) -> Self {
        let field = if cell == card::Part::Start { "stay" } else { cell.field() };
        Self {
            record: card::uid(record).to_owned(),
            field: field.to_owned(),
            value: card::cell_of(from, cell),
        }
    }
}
