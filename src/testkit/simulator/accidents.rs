//! An accident in one system, once a history has come to its end. It must be held, and nothing of it may spread.

use std::collections::BTreeMap;

use super::dice::Dice;
use super::model::{self, Cells, Person};
use super::run::{RETRY_TIMES, Run};
use super::script::{Accident, FilterKind, Upset};
use super::system::{Stored, System};
use super::tally::Reached;
use super::world::{USER, World, trace};
use crate::config::Operations;
use crate::{Record, RowId};

/// So many are added, and are the victims. That is more than half of any history's people.
const VICTIMS: std::ops::Range<u32> = 100..116;

type Rows = BTreeMap<RowId, Stored>;

impl World {
    /// Whether a system's changes all enter the hub, and the hub's are all written to it.
    fn is_two_way(&self, at: usize) -> bool {
        let system = &self.systems[at];
        let syncs = |operation| self.gives(at, operation) && self.receives(at, operation);
        [Operations::CREATE, Operations::UPDATE, Operations::DELETE].into_iter().all(syncs)
            && system.role.filter == FilterKind::None
    }

    /// Makes a system hold just these rows, as a program other than the hub would.
    fn put_rows(&mut self, at: usize, rows: &Rows) {
        let (now, system) = (self.now(), &mut self.systems[at]);
        for id in Vec::from_iter(system.rows.keys().chain(rows.keys()).cloned()) {
            system.store(&id, rows.get(&id).cloned(), now);
        }
    }

    /// A system's rows, with this change made to the victims'.
    fn changed(&self, at: usize, change: impl Fn(Person, &mut Record)) -> Rows {
        let mut rows = self.systems[at].rows.clone();
        let victims = rows.values_mut().filter(|row| VICTIMS.contains(&row.person.0));
        victims.for_each(|row| change(row.person, &mut row.fields));
        rows
    }

    fn add_victims(&mut self, at: usize) {
        let (now, system) = (self.now(), &mut self.systems[at]);
        for person in VICTIMS.map(Person) {
            let fields = Record::from([("a", "old"), ("kind", "in")]).with("code", person.0);
            let fields = model::damage(&system.habits, fields.with("uid", format!("u{}", person.0)));
            let id = system.new_id(person);
            system.store(
                &id,
                Some(Stored { person, fields, change: 0, modified: now, key: None, is_unreadable: false }),
                now,
            );
        }
    }

    /// What each system holds of the victims, and then the hub.
    fn victims(&self) -> Vec<Vec<Cells>> {
        let people = || VICTIMS.map(Person);
        let held = |system: &System| {
            people().flat_map(|it| system.rows_of(it)).map(|(_, row)| system.cells(&row.fields)).collect()
        };
        let records = people().filter_map(|it| self.hub_record(it)).map(|fields| self.hub_cells(fields));
        self.systems.iter().map(held).chain([records.collect()]).collect()
    }
}

impl Run<'_> {
    pub fn have_accident(
        &mut self,
        accident: Accident,
        upsets: &[(usize, Upset)],
        dice: &mut Dice,
    ) -> Result<(), String> {
        let Some((at, other)) = self.scene_of_accident(dice) else { return Ok(()) };
        self.world.lock().add_victims(other);
        self.settle_down(dice)?;
        let backup = self.world.lock().systems[at].rows.clone();
        if accident == Accident::RolledBack {
            let edited = self.world.lock().changed(other, |_, fields| _ = fields.insert("a", "new"));
            self.world.lock().put_rows(other, &edited);
            self.settle_down(dice)?;
        }

        let mut world = self.world.lock();
        let (whole, before) = (world.systems[at].rows.clone(), world.victims());
        let next = |person: Person| VICTIMS.start + (person.0 + 1) % VICTIMS.len() as u32;
        let (reached, mangled) = match accident {
            Accident::Emptied => (Reached::Emptied, Rows::new()),
            Accident::RolledBack => (Reached::RolledBack, backup),
            Accident::Cleared => (Reached::Cleared, world.changed(at, |_, fields| _ = fields.remove("a"))),
            Accident::Shuffled => {
                (Reached::Shuffled, world.changed(at, |it, fields| _ = fields.insert("code", next(it))))
            }
        };
        trace!(world, "{accident:?} ({})", world.systems[at].name);
        world.tally.reach(reached);
        world.put_rows(at, &mangled);
        let (name, mangled) = (world.systems[at].name, world.victims());
        drop(world);

        self.session(upsets)?;
        self.wait(RETRY_TIMES, dice.roll());
        let is_held =
            self.session(&[])?.is_some_and(|report| report.holds().any(|hold| hold.connector == name));
        if !is_held || self.world.lock().victims() != mangled {
            return Err(format!("P10: {name} was {accident:?}, and that was not held"));
        }

        if dice.percent(50) {
            trace!(self.world.lock(), "the data returns");
            self.world.lock().put_rows(at, &whole);
        } else {
            trace!(self.world.lock(), "a person rejects it");
            for hold in std::mem::take(&mut self.held) {
                self.hub()?
                    .reject(USER, hold.batch)
                    .map_err(|error| format!("P7: a decision failed: {error}"))?;
            }
        }
        self.session(upsets)?;
        self.settle_down(dice)?;
        match self.held.is_empty() && self.world.lock().victims() == before {
            true => Ok(()),
            false => Err(format!("P10: {name} was {accident:?}, and things are not as they were before")),
        }
    }

    /// The system that is to have the accident, and another whose users edit its records.
    fn scene_of_accident(&self, dice: &mut Dice) -> Option<(usize, usize)> {
        let mut world = self.world.lock();
        world.systems.iter_mut().for_each(|system| system.poison = None);
        let two_way = || (0..world.systems.len()).filter(|at| world.is_two_way(*at));
        let at = dice.pick(two_way())?;
        Some((at, dice.pick(two_way().filter(|other| *other != at))?))
    }

    fn settle_down(&mut self, dice: &mut Dice) -> Result<(), String> {
        for _ in 0..2 {
            self.wait(RETRY_TIMES, dice.roll());
            self.session(&[])?;
        }
        Ok(())
    }
}
