//! The way to one system, which its connector and its feed share.

use std::sync::MutexGuard;

use super::script::Upset;
use super::tally::Reached;
use super::world::{Shared, World, trace};
use crate::{AdapterError, Listed, RowId};

/// One system, as one engine reaches it.
#[derive(Clone)]
pub struct Line {
    pub world: Shared,
    pub system: usize,
}

impl Line {
    /// Lets happen what is to happen before a call, and fails the call if that is part of it.
    pub fn dial(&self) -> Result<MutexGuard<'_, World>, AdapterError> {
        let mut world = self.world.between_calls();
        let is_down = world.systems[self.system].is_down;
        if is_down || world.take_upset(|upset| matches!(upset, Upset::CallFails).then_some(())).is_some() {
            trace!(world, "  {}: a call fails", world.systems[self.system].name);
            world.tally.reach(if is_down { Reached::SystemDown } else { Reached::CallFails });
            world.truth.systems[self.system].is_upset = true;
            return Err(AdapterError::retry("no answer"));
        }
        Ok(world)
    }
}

impl World {
    /// A row as a listing or a feed gives it.
    pub fn list_row(&mut self, system: usize, id: &RowId) -> Option<Listed> {
        let stored = self.systems[system].rows.get(id)?;
        let listed = self.systems[system].listed(id, stored);
        if matches!(listed, Listed::Row(_)) {
            self.truth.show(stored.person, id, self.systems[system].cells(&stored.fields));
        }
        Some(listed)
    }
}
