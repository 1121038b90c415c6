//! Playing a script step by step, and bringing the history to its end.

use std::time::Duration;

use super::dice::Dice;
use super::oracle::{self, Moment, Oracle};
use super::run::{FULL_SCAN_EVERY, MakeStore, RETRY_TIMES, Run};
use super::script::{Script, Step};
use super::tally::Tally;
use super::world::{Shared, USER, World, trace};
use crate::Timestamp;
use crate::store::{Lookup, Mark, Pile};

/// The promise of convergence allows this many sessions.
const MOST_SESSIONS: usize = 3;

/// Returns what was reached, or the first broken promise, and the trace if one was asked for.
pub fn play(
    script: &Script,
    make_store: &MakeStore,
    trace: Option<Vec<String>>,
) -> (Result<Tally, String>, Option<Vec<String>>) {
    let world = Shared::new(script, trace);
    let played = Run::start(script, &world, make_store).and_then(|mut run| {
        script.steps.iter().try_for_each(|step| run.step(step))?;
        run.end()
    });
    let mut world = world.lock();
    // It holds the world, which would otherwise never be freed.
    world.second_engine = None;
    (world.breach.take().map_or(played, Err).map(|()| world.tally.clone()), world.trace.take())
}

impl Run<'_> {
    pub fn step(&mut self, step: &Step) -> Result<(), String> {
        match step {
            Step::User(seed) => self.world.lock().user_acts(*seed),
            Step::Session(upsets) => {
                self.world.lock().edit_a_neighbour();
                self.session(upsets)?;
            }
            Step::Wait { seconds, seed } => self.wait(Duration::from_secs(*seconds), *seed),
            Step::Trouble(trouble, seed) => self.trouble(*trouble, &mut Dice::new(*seed))?,
        }
        self.world.lock().breach.clone().map_or(Ok(()), Err)
    }

    /// Edits and faults have stopped: as many sessions as the promise allows, and more for each decision that a person makes.
    fn converge(&mut self, dice: &mut Dice) -> Result<(), String> {
        let mut sessions = 0;
        while sessions < MOST_SESSIONS {
            self.wait(RETRY_TIMES, dice.roll());
            let writes = self.world.lock().writes;
            let report = self.session(&[])?;
            sessions += 1;
            let is_down = |name: &crate::ConnectorName| {
                self.world.lock().systems.iter().any(|system| system.is_down && *name == system.name)
            };
            if report
                .iter()
                .flat_map(|report| &report.contexts)
                .any(|context| !context.holds.is_empty() && !is_down(&context.connector))
            {
                self.decide(dice)?;
                sessions = 0;
            } else if report.is_some_and(|report| report.is_in_step() && report.is_quiet())
                && self.world.lock().writes == writes
            {
                break;
            }
        }
        Ok(())
    }

    /// A session trusts the ledger's counts, and would not look for a link that they leave out.
    fn check_counts(&self) -> Result<(), String> {
        let (user, failed) = (USER.into(), |error| format!("the store cannot be read: {error}"));
        for state in self.store.ledger(&user).map_err(failed)?.unwrap_or_default().contexts {
            let due = Lookup::Due { context: state.id, by: Timestamp::LAST, after: None, limit: usize::MAX };
            let mut found = vec![(Pile::DUE, self.store.load(&user, &due).map_err(failed)?.len() as u64)];
            for &mark in Mark::ALL {
                found.push((mark.into(), self.store.count(&user, state.id, mark).map_err(failed)?));
            }
            if found.iter().any(|(pile, count)| state.counts.get(*pile).is_some_and(|known| known != *count))
            {
                return Err(format!("the ledger counts {:?}, and the store {found:?}", state.counts));
            }
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let dice = &mut Dice::new(self.script.last_seed);
        let needs_scan = self.world.lock().stop_faults();
        self.wait(RETRY_TIMES, dice.roll());
        self.wait(if needs_scan { FULL_SCAN_EVERY } else { Duration::ZERO }, dice.roll());
        if self.world.lock().systems.iter().any(|system| system.is_down) {
            if needs_scan {
                // That wait was as long as the journal, so the hub forgets the records that only await these systems.
                let world = &mut *self.world.lock();
                (world.truth.systems.iter_mut().zip(&world.systems))
                    .for_each(|(it, system)| it.has_spared_rows |= system.is_down);
            }
            self.converge(dice)?;
            Oracle::new(&self.world.lock(), self.script)
                .convergence()
                .map_err(|breach| format!("P7, with a system down: {breach}"))?;
            self.world.lock().systems.iter_mut().for_each(|system| system.is_down = false);
        }
        self.converge(dice)?;

        let counts = |world: &World| (world.writes, world.commits.events, world.commits.entries);
        let before = counts(&self.world.lock());
        let records = self.records()?;
        self.session(&[])?;
        let after = counts(&self.world.lock());
        if (after.0, after.1) != (before.0, before.1) || self.records()? != records {
            return Err("P2: a session after convergence wrote to a system, or changed a record".to_owned());
        }
        // That session may have had echoes to drop. The next has no such excuse.
        if after.2 != before.2 && self.session(&[]).map(|_| counts(&self.world.lock()))? != after {
            return Err("P2: sessions go on changing the store".to_owned());
        }
        let mut world = self.world.lock();
        if !world.commits.records.iter().eq(records.iter().map(|(id, fields)| (id, fields))) {
            return Err("the store does not hold the records that were committed".to_owned());
        }
        world.check_neighbours()?;
        self.check_counts()?;
        oracle::review(&mut world, self.script, Moment::End)?;
        Oracle::new(&world, self.script).everything()?;
        world.has_ended = true;
        drop(world);
        self.script
            .accident
            .iter()
            .try_for_each(|(accident, upsets)| self.have_accident(*accident, upsets, dice))
    }
}

impl World {
    /// Ends every fault but systems that are down and records that are refused. Returns whether a feed has missed something.
    fn stop_faults(&mut self) -> bool {
        trace!(self, "edits and faults stop");
        for system in 0..self.systems.len() {
            for id in Vec::from_iter(
                self.systems[system]
                    .rows
                    .iter()
                    .filter(|(_, row)| row.is_unreadable)
                    .map(|(id, _)| id.clone()),
            ) {
                self.set_unreadable(system, &id, false);
            }
        }
        self.truth.systems.iter().any(|facts| facts.is_blind)
    }
}
