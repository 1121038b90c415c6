//! What a history must remember of a backup, to roll the store back to it.

use std::collections::BTreeMap;

use super::model::{Cells, Person};
use super::truth::{SessionNumber, Tick};
use super::world::World;
use crate::{Record, RecordId, RowId};

/// The store as it was at some time.
#[derive(Clone)]
pub struct Backup {
    pub commits: usize,
    pub session: SessionNumber,
    pub tick: Tick,
    pub records: BTreeMap<RecordId, Record>,
    /// What the hub may then have taken each row to hold.
    pub known: BTreeMap<RowId, Vec<Cells>>,
    /// What its creates in doubt would make a row of.
    pub awaited: BTreeMap<(Person, usize), Vec<Cells>>,
}

impl Backup {
    pub fn of(world: &World) -> Option<Self> {
        let known = world
            .truth
            .rows
            .iter()
            .map(|(id, row)| (id.clone(), [&row.awaited[..], &row.known].concat()))
            .collect();
        Some(Self {
            commits: world.commits.kept.as_ref()?.len(),
            session: world.truth.session,
            tick: world.truth.tick,
            records: world.commits.records.clone(),
            known,
            awaited: world.truth.places.iter().map(|(at, place)| (*at, place.awaited.clone())).collect(),
        })
    }
}
