//! Stands in for a host's threads. Calls that would overlap are made one after another, in an order that the seed draws.

use std::sync::{Mutex, PoisonError};

use super::dice::Dice;
use crate::SyncOptions;
use crate::host::{Job, Parallel};

/// How many contexts go side by side in a history, and the chances of their orders.
#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    pub width: usize,
    seed: u64,
}

struct Shuffled {
    width: usize,
    dice: Mutex<Dice>,
}

impl Overlap {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(!seed);
        Self { width: dice.one_of([1, 1, 2, 8]), seed: dice.roll() }
    }

    /// For the session of this number.
    pub fn options(self, session: u64) -> SyncOptions {
        let dice = Mutex::new(Dice::new(self.seed ^ session));
        SyncOptions::new().parallel(Shuffled { width: self.width, dice })
    }
}

impl Parallel for Shuffled {
    fn width(&self) -> usize {
        self.width
    }

    fn run(&self, jobs: Vec<Job<'_>>, own: &mut dyn FnMut()) {
        let mut turns = Vec::from_iter(jobs.into_iter().map(Some).chain([None]));
        while !turns.is_empty() {
            let at = self.dice.lock().unwrap_or_else(PoisonError::into_inner).below(turns.len());
            turns.swap_remove(at).map_or_else(&mut *own, |job| job());
        }
    }
}
