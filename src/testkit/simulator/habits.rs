//! The ways in which exact systems differ.

use super::dice::Dice;
use crate::{MemoryConnector, Versions};

#[derive(Clone, Copy, Debug)]
pub struct Habits {
    versions: Versions,
    has_feed: bool,
    has_keyed_creates: bool,
    lists_ids: bool,
    page_size: usize,
}

impl Habits {
    pub fn draw(dice: &mut Dice) -> Self {
        Self {
            versions: dice.one_of([Versions::Unique, Versions::Repeating]),
            has_feed: dice.percent(60),
            has_keyed_creates: dice.percent(50),
            lists_ids: dice.percent(30),
            page_size: dice.one_of([2, 100]),
        }
    }

    pub fn system(self) -> MemoryConnector {
        let mut system = MemoryConnector::new().versions(self.versions).page_size(self.page_size);
        for (has_it, quirk) in [
            (!self.has_feed, MemoryConnector::without_feed as fn(_) -> _),
            (!self.has_keyed_creates, MemoryConnector::assigns_ids),
            (self.lists_ids, MemoryConnector::lists_ids),
        ] {
            system = if has_it { quirk(system) } else { system };
        }
        system
    }
}
