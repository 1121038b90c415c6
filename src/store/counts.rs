//! How many of a context's links have each mark, so that a session need not ask the store for what is not there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LinkIndex, Mark};

/// The links that have one mark, or that have a due time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Pile(u8);

impl Pile {
    pub const DUE: Self = Self(31);

    fn bits_of(link: Option<&LinkIndex<'_>>) -> u32 {
        link.map_or(0, |link| link.marks.bits() | u32::from(link.due.is_some()) << Self::DUE.0)
    }
}

impl From<Mark> for Pile {
    fn from(mark: Mark) -> Self {
        Self(mark as u8)
    }
}

/// A pile's size is known once the store has shown it, and is kept up to date by every commit from then on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(Pile, u64)>", into = "Vec<(Pile, u64)>")]
pub(crate) struct Counts(BTreeMap<Pile, u64>);

impl Counts {
    pub fn get(&self, pile: Pile) -> Option<u64> {
        self.0.get(&pile).copied()
    }

    pub fn learn(&mut self, pile: Pile, count: u64) {
        self.0.insert(pile, count);
    }

    /// Follows a change to one link.
    pub fn follow(&mut self, before: Option<&LinkIndex<'_>>, after: Option<&LinkIndex<'_>>) {
        let (before, after) = (Pile::bits_of(before), Pile::bits_of(after));
        let mut changed = before ^ after;
        while changed != 0 {
            let bit = changed.trailing_zeros();
            changed &= changed - 1;
            if let Some(count) = self.0.get_mut(&Pile(bit as u8)) {
                *count = count.saturating_add_signed(if after >> bit & 1 == 1 { 1 } else { -1 });
            }
        }
    }
}

impl From<Vec<(Pile, u64)>> for Counts {
    fn from(counts: Vec<(Pile, u64)>) -> Self {
        Self(counts.into_iter().collect())
    }
}

impl From<Counts> for Vec<(Pile, u64)> {
    fn from(counts: Counts) -> Self {
        counts.0.into_iter().collect()
    }
}
