//! A deterministic simulation of the whole engine, through its public API.

mod accidents;
mod accounts;
mod backup;
mod commits;
mod connector;
mod coverage;
mod dice;
mod failing;
mod feeds;
mod habits;
mod knowledge;
mod landings;
mod line;
mod mapping;
mod model;
mod neighbours;
#[cfg(test)]
mod operator;
mod oracle;
mod orders;
mod play;
mod run;
mod script;
mod store;
mod system;
mod tally;
mod team;
mod troubles;
mod truth;
mod upsets;
mod users;
mod world;

use std::fmt;

pub use coverage::Coverage;
use run::MakeStore;
use script::Script;
pub use tally::Tally;

use crate::host::ManualClock;
use crate::store::{StoreError, WithDispatcher};
use crate::{MemoryStore, StateStore};

/// Plays histories of edits and faults against the engine, and checks its promises.
///
/// A seed draws the systems, their configuration, at least 30 users' actions and the faults. The same
/// seed always gives the same history.
///
/// ```
/// let tally = hubsync::testkit::Simulator::new().run(7)?;
/// assert_eq!(tally.histories(), 1);
/// # Ok::<(), hubsync::testkit::Breach>(())
/// ```
pub struct Simulator(Box<MakeStore>);

/// A history in which a promise was broken. Print it for the story.
#[derive(Clone, PartialEq, Eq)]
pub struct Breach {
    seed: u64,
    promise: String,
    story: Vec<String>,
}

impl Simulator {
    /// A simulator whose engines keep their state in memory.
    pub fn new() -> Self {
        Self::with_store(|clock| Ok(MemoryStore::with_clock(clock)))
    }

    /// A simulator that calls `make` for an empty store, once or more in each history. The store's leases
    /// must run on the clock that it is given.
    pub fn with_store<S: StateStore + 'static>(
        make: impl Fn(ManualClock) -> Result<S, StoreError> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move |clock| Ok(Box::new(WithDispatcher::new(make(clock.clone())?, clock)))))
    }

    /// Plays one history. If it breaks a promise, every step that it can do without is left out.
    pub fn run(&self, seed: u64) -> Result<Tally, Breach> {
        self.play(seed, Script::draw(seed))
    }

    /// As [`run`](Self::run), with each session played as dispatched ones that yield after every page.
    pub fn run_in_slices(&self, seed: u64) -> Result<Tally, Breach> {
        self.play(seed, Script { is_sliced: true, ..Script::draw(seed) })
    }

    /// Plays one history of two to four users who share a system, in which access is granted and withdrawn, and
    /// accounts are removed and brought back.
    pub fn run_team(&self, seed: u64) -> Result<Coverage, Breach> {
        team::play(seed, &self.0).map_err(|(promise, story)| Breach { seed, promise, story })
    }

    /// Plays one history of a user whose accounts [follow](crate::Account::follow) their own collections, in which those
    /// appear, are renamed and vanish, and items move between them.
    pub fn run_accounts(&self, seed: u64) -> Result<Coverage, Breach> {
        accounts::play(seed, &self.0).map_err(|(promise, story)| Breach { seed, promise, story })
    }

    fn play(&self, seed: u64, mut script: Script) -> Result<Tally, Breach> {
        let mut promise = match play::play(&script, &self.0, None).0 {
            Ok(tally) => return Ok(tally),
            Err(promise) => promise,
        };
        let kind = promise.chars().take(2).collect::<String>();
        let still_breaks = |script: &Script| {
            play::play(script, &self.0, None).0.is_err_and(|promise| promise.starts_with(&kind))
        };
        while let Some(shorter) = script.shorter().into_iter().find(still_breaks) {
            script = shorter;
        }
        let systems = ('A'..)
            .zip(&script.habits)
            .zip(&script.roles)
            .map(|((name, habits), role)| format!("{name}: {habits:?}\n   {role:?}"));
        let Script { policy, owner, page_size, hold_deletes_over, hold_from, is_sliced, .. } = &script;
        let heading = format!(
            "policy {policy:?}, owner {owner:?}, pages of {page_size}, deletes held over {hold_deletes_over}, others from {hold_from}, sliced: {is_sliced}"
        );
        let (outcome, story) = play::play(&script, &self.0, Some(systems.chain([heading]).collect()));
        promise = outcome.err().unwrap_or(promise);
        Err(Breach { seed, promise, story: story.unwrap_or_default() })
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").finish_non_exhaustive()
    }
}

impl Breach {
    /// The seed that gives the history.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}: {}\n{}", self.seed, self.promise, self.story.join("\n"))
    }
}

/// The same as `Display`, so that a failed test tells the story.
impl fmt::Debug for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Breach {}
