//! A second collection on the same connectors. Its records have the same keys as the first's, and must never mix with them.
//! Their UIDs differ, since a row that leaves the one while its UID appears in the other has moved.

use super::mapping::to_system;
use super::model::DOMAIN;
use super::world::{USER, World};
use crate::config::Operations;
use crate::memory::MemoryFolder;
use crate::{Record, Value};

pub const NEIGHBOURS: &str = "neighbours";
const PEOPLE: u32 = 2;

impl World {
    fn neighbours(&self, system: usize) -> Option<MemoryFolder> {
        Some(self.systems[system].neighbours.as_ref()?.folder_at(USER, DOMAIN, NEIGHBOURS))
    }

    /// A user of the first system gives one of them a new text.
    pub fn edit_a_neighbour(&mut self) {
        let Some(folder) = self.neighbours(0) else { return };
        let person = self.truth.session % PEOPLE;
        let fields = Record::from([("kind", "in"), ("a", &*format!("neighbour {}", self.truth.session))]);
        let fields = fields.with("code", person).with("uid", format!("n{person}"));
        folder.put(format!("{DOMAIN}-{person}"), to_system(&self.systems[0].habits, &fields));
    }

    pub fn check_neighbours(&self) -> Result<(), String> {
        let texts = |system: usize| {
            let rows = self.neighbours(system).map(|folder| folder.rows()).unwrap_or_default();
            let text = |fields: Record| fields.get("a").or(fields.get("Text")).map(Value::to_string);
            let mut texts =
                Vec::from_iter(rows.into_iter().map(|(_, fields)| text(fields).unwrap_or_default()));
            texts.sort();
            texts
        };
        let all = Operations::CREATE | Operations::UPDATE;
        for (at, system) in self.systems.iter().enumerate() {
            let is_owed = self.gives(0, all) && self.receives(at, all) && self.truth.disturbed.is_none();
            let held = texts(at);
            if held.len() > PEOPLE as usize || held.iter().any(|text| !text.contains("neighbour")) {
                return Err(format!("P4: the second collection in {} has {held:?}", system.name));
            }
            if is_owed && held != texts(0) {
                return Err(format!("P1: the second collection in {} has {held:?}", system.name));
            }
        }
        Ok(())
    }
}
