//! The kinds of record that need no configuration, and which place gets which.

use std::collections::BTreeSet;

use hubsync::Domain;
use hubsync::config::Class;
use hubsync::ical::Component;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Contacts,
    Events,
    Tasks,
    Journals,
}

pub type Kinds = BTreeSet<Kind>;

impl Kind {
    pub const ALL: [Self; 4] = [Self::Contacts, Self::Events, Self::Tasks, Self::Journals];
    pub const ICALENDAR: [Self; 3] = [Self::Events, Self::Tasks, Self::Journals];

    pub fn domain(self) -> Domain {
        match self {
            Self::Contacts => Domain::contacts(),
            Self::Events => Component::Event.domain(),
            Self::Tasks => Component::Task.domain(),
            Self::Journals => Component::Journal.domain(),
        }
    }

    pub fn of(class: Class) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.domain().class() == class)
    }
}

/// What a place is found to hold, or held before.
pub struct Holding {
    pub kinds: Kinds,
    /// A folder can take any kind.
    pub is_open: bool,
}

/// The kinds that each place syncs. An empty folder takes all that the others have. Another folder takes
/// a further kind only if that has nowhere else to go, from a place with which it shares one.
pub fn share(holdings: &[Holding]) -> Vec<Kinds> {
    let mut all: Kinds = holdings.iter().flat_map(|holding| &holding.kinds).copied().collect();
    if all.is_empty() {
        all.extend(Kind::ALL);
    }
    let first = |holding: &Holding| {
        if holding.is_open && holding.kinds.is_empty() { &all } else { &holding.kinds }.clone()
    };
    let firsts: Vec<Kinds> = holdings.iter().map(first).collect();
    let is_alone = |kind: &&Kind| firsts.iter().filter(|kinds| kinds.contains(kind)).count() == 1;
    let widen = |(holding, kinds): (&Holding, &Kinds)| {
        let partners = firsts.iter().filter(|other| holding.is_open && !other.is_disjoint(kinds));
        partners.flatten().filter(is_alone).chain(kinds).copied().collect()
    };
    holdings.iter().zip(&firsts).map(widen).collect()
}
