//! Histories of two to four users who share one system, each with a phone and perhaps a laptop of their own.

mod deeds;
mod oracle;
mod people;
mod script;
mod watch;
mod world;

use std::collections::BTreeMap;
use std::fmt;

use super::run::MakeStore;
use script::Script;

/// How many histories of a team reached each of its rules and faults. Print it for a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TeamTally {
    histories: u64,
    reached: BTreeMap<&'static str, u64>,
}

impl TeamTally {
    /// How many histories it covers.
    pub fn histories(&self) -> u64 {
        self.histories
    }

    /// Each rule and fault that was reached, with the number of histories that reached it.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.reached.iter().map(|(name, count)| (*name, *count))
    }
}

impl std::ops::AddAssign for TeamTally {
    fn add_assign(&mut self, other: Self) {
        self.histories += other.histories;
        other.iter().for_each(|(name, count)| *self.reached.entry(name).or_default() += count);
    }
}

impl fmt::Display for TeamTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}  histories of a team, of which reached:", self.histories)?;
        self.iter().try_for_each(|(name, count)| write!(f, "\n{count:>9}  {name}"))
    }
}

/// Fails with the broken promise, and the story of the shortest history that breaks it.
pub(super) fn play(seed: u64, make: &MakeStore) -> Result<TeamTally, (String, Vec<String>)> {
    let mut script = Script::draw(seed);
    let promise = match world::play(&script, make, false).0 {
        Ok(reached) => {
            return Ok(TeamTally { histories: 1, reached: reached.into_iter().map(|it| (it, 1)).collect() });
        }
        Err(promise) => promise,
    };
    let kind = promise.split(':').next().unwrap_or_default();
    let still_breaks =
        |script: &Script| world::play(script, make, false).0.is_err_and(|it| it.starts_with(kind));
    loop {
        let Some(shorter) = script.shorter().find(still_breaks) else { break };
        script = shorter;
    }
    let (outcome, story) = world::play(&script, make, true);
    Err((outcome.err().unwrap_or(promise), story))
}
