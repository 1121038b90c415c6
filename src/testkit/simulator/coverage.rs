//! What the smaller simulations share: their tally, and the search for the shortest history that breaks a promise.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// How many histories reached each rule and fault. Print it for a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    histories: u64,
    reached: BTreeMap<&'static str, u64>,
}

impl Coverage {
    /// How many histories it covers.
    pub fn histories(&self) -> u64 {
        self.histories
    }

    /// Each rule and fault that was reached, with the number of histories that reached it.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.reached.iter().map(|(name, count)| (*name, *count))
    }
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.histories += other.histories;
        other.iter().for_each(|(name, count)| *self.reached.entry(name).or_default() += count);
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}  histories, of which reached:", self.histories)?;
        self.iter().try_for_each(|(name, count)| write!(f, "\n{count:>9}  {name}"))
    }
}

/// What a history reached or the promise that it broke, and its story if that was asked for.
pub(super) type Played = (Result<BTreeSet<&'static str>, String>, Vec<String>);

/// Fails with the broken promise, and the story of the shortest history that breaks it.
pub(super) fn play_and_shorten<S>(
    mut script: S,
    shorter: impl Fn(&S) -> Vec<S>,
    play: impl Fn(&S, bool) -> Played,
) -> Result<Coverage, (String, Vec<String>)> {
    let promise = match play(&script, false).0 {
        Ok(reached) => {
            return Ok(Coverage { histories: 1, reached: reached.into_iter().map(|it| (it, 1)).collect() });
        }
        Err(promise) => promise,
    };
    let kind = promise.split(':').next().unwrap_or_default();
    let still_breaks = |script: &S| play(script, false).0.is_err_and(|it| it.starts_with(kind));
    while let Some(shorter) = shorter(&script).into_iter().find(still_breaks) {
        script = shorter;
    }
    let (outcome, story) = play(&script, true);
    Err((outcome.err().unwrap_or(promise), story))
}
