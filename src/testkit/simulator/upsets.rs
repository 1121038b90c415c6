//! What happens in the middle of a session, between its calls and commits.

use std::sync::MutexGuard;

use super::dice::Dice;
use super::script::Upset;
use super::tally::Reached;
use super::world::{LEASE, Shared, USER, World, trace};

impl Shared {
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
            world.commits.deletes.clear();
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
}
