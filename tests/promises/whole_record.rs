//! A naive engine in which the last whole record wins, for the oracle to reject.
//!
//! It even journals what it overwrites, so "in the hub or in the journal" alone would let it pass.

use std::collections::BTreeMap;

use hubsync::memory::MemoryFolder;
use hubsync::{MemoryConnector, RowId};

use crate::card::{self, Card, DOMAIN, Part};
use crate::engine::{Decision, Engine, Journaled, Outcome, USER};
use crate::system::{System, priorities};

pub struct LastWholeRecordWins {
    /// Worst priority first, so that the best is read last, and wins.
    systems: Vec<(System, MemoryFolder)>,
    records: Vec<Entry>,
}

struct Entry {
    card: Card,
    /// By system: the row, and what it last held.
    rows: BTreeMap<usize, (RowId, Card)>,
    changed: bool,
    deleted: bool,
}

impl LastWholeRecordWins {
    fn read(&mut self, at: usize, losers: &mut Vec<Journaled>) {
        let (system, folder) = &self.systems[at];
        for entry in &mut self.records {
            entry.deleted |= entry.rows.get(&at).is_some_and(|(id, _)| folder.get(id).is_none());
        }
        for (id, row) in folder.rows() {
            let row = card::from_record(&row);
            let is_its = |entry: &&mut Entry| match entry.rows.get(&at) {
                Some((linked, _)) => *linked == id,
                None => entry.card.get(&Part::Name) == row.get(&Part::Name),
            };
            let Some(entry) = self.records.iter_mut().find(is_its) else {
                let (card, rows) = (system.meaning(&row), BTreeMap::from([(at, (id, row))]));
                self.records.push(Entry { card, rows, changed: true, deleted: false });
                continue;
            };
            if entry.rows.insert(at, (id, row.clone())).is_none_or(|(_, before)| before != row) {
                let beaten = std::mem::replace(&mut entry.card, system.meaning(&row));
                if std::mem::replace(&mut entry.changed, true) {
                    let cells = card::differing_cells(&beaten, &entry.card);
                    losers.extend(cells.into_iter().map(|cell| Journaled::of(&entry.card, cell, &beaten)));
                }
            }
        }
    }

    fn write(&mut self, at: usize) {
        let (system, folder) = &self.systems[at];
        for entry in &mut self.records {
            let (row, id) = (system.fit(&entry.card), entry.rows.remove(&at).map(|(id, _)| id));
            if entry.deleted {
                id.map(|id| folder.remove(id));
            } else {
                let id = id.unwrap_or_else(|| folder.add(card::to_record(&row)));
                folder.put(&id, card::to_record(&row));
                entry.rows.insert(at, (id, row));
            }
        }
    }
}

impl Engine for LastWholeRecordWins {
    fn start(systems: &[System], connectors: &[MemoryConnector]) -> Self {
        let mut order = Vec::from_iter(0..systems.len());
        order.sort_by_key(|at| std::cmp::Reverse(priorities(systems)[*at]));
        let systems =
            order.into_iter().map(|at| (systems[at], connectors[at].folder(USER, DOMAIN))).collect();
        Self { systems, records: Vec::new() }
    }

    fn sync(&mut self) -> Outcome {
        let mut outcome = Outcome::default();
        for at in 0..self.systems.len() {
            if self.systems[at].0.gives() {
                self.read(at, &mut outcome.losers);
            }
        }
        for at in 0..self.systems.len() {
            if self.systems[at].0.receives() {
                self.write(at);
            }
        }
        self.records.retain_mut(|entry| {
            entry.changed = false;
            !entry.deleted
        });
        outcome.records = self.records.iter().map(|entry| entry.card.clone()).collect();
        outcome
    }

    fn decide(&mut self, _: usize, _: Decision) {
        panic!("it holds no deletes, so the oracle has rejected it before any is decided");
    }
}
