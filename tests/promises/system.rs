//! What a system is like: its place in the hub, its protocol and its lossy habits.

use hubsync::{Level, Limit, MemoryConnector, Versions};

use crate::card::{Card, Part};

pub const NAMES: [&str; 4] = ["a", "b", "c", "d"];
pub const NOTE_CHARS: usize = 10;
pub const MOST_EMAILS: usize = 2;
pub const DEFAULT_CITY: &str = "Nowhere";

/// Whether a system has a lossy habit, and whether its connector tells the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Habit {
    No,
    Declared,
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct System {
    pub level: Level,
    /// Lower wins. Among equals, the earlier system does.
    pub rank: u8,
    pub versions: Versions,
    pub feed: bool,
    pub keyed: bool,
    pub lists_rows: bool,
    pub page: usize,
    pub cuts_note: Habit,
    pub drops_title: Habit,
    pub drops_end: Habit,
    pub defaults_city: Habit,
    pub few_emails: Habit,
}

/// The best kind of system, which failures shrink towards.
pub const PLAIN: System = System {
    level: Level::Full,
    rank: 0,
    versions: Versions::Unique,
    feed: true,
    keyed: true,
    lists_rows: true,
    page: 50,
    cuts_note: Habit::No,
    drops_title: Habit::No,
    drops_end: Habit::No,
    defaults_city: Habit::No,
    few_emails: Habit::No,
};

/// Each system's priority, 0 first.
pub fn priorities(systems: &[System]) -> Vec<usize> {
    let place = |at: usize| (systems[at].rank, at);
    (0..systems.len())
        .map(|at| (0..systems.len()).filter(|other| place(*other) < place(at)).count())
        .collect()
}

pub fn cut(note: &str) -> String {
    note.chars().take(NOTE_CHARS).collect()
}

impl System {
    pub fn gives(&self) -> bool {
        matches!(self.level, Level::Full | Level::OutboundOnly)
    }

    pub fn receives(&self) -> bool {
        matches!(self.level, Level::Full | Level::InboundOnly)
    }

    pub fn drops(&self, part: Part) -> Habit {
        match part {
            Part::Title => self.drops_title,
            Part::End => self.drops_end,
            _ => Habit::No,
        }
    }

    pub fn room_for_emails(&self) -> usize {
        if self.few_emails == Habit::No { usize::MAX } else { MOST_EMAILS }
    }

    /// What is left of a card in this system, but for the choice of e-mails.
    pub fn fit(&self, card: &Card) -> Card {
        let mut card = card.clone();
        card.retain(|part, _| self.drops(*part) == Habit::No);
        if self.cuts_note != Habit::No {
            card.entry(Part::Note).and_modify(|note| *note = cut(note));
        }
        if self.defaults_city != Habit::No {
            card.entry(Part::City).or_insert_with(|| DEFAULT_CITY.to_owned());
        }
        card
    }

    /// What is left of a card by the limits that the hub is told of.
    pub fn fit_as_declared(&self, card: &Card) -> Card {
        let mut card = card.clone();
        card.retain(|part, _| self.drops(*part) != Habit::Declared);
        if self.cuts_note == Habit::Declared {
            card.entry(Part::Note).and_modify(|note| *note = cut(note));
        }
        card
    }

    /// What a row says: a declared stand-in is no value.
    pub fn meaning(&self, row: &Card) -> Card {
        let mut card = row.clone();
        card.retain(|_, text| self.defaults_city != Habit::Declared || text != DEFAULT_CITY);
        card
    }

    /// A declared limit is not enforced, so that a write beyond it shows in the row.
    pub fn connector(&self) -> MemoryConnector {
        type Change<'a> = &'a dyn Fn(MemoryConnector) -> MemoryConnector;
        let mut connector = MemoryConnector::new().versions(self.versions).page_size(self.page);
        let declared = |habit| habit == Habit::Declared;
        let silent = |habit| habit == Habit::Silent;
        let limit = |connector: MemoryConnector, field: &str, limit: Limit| {
            connector.declares(|capabilities| capabilities.limit(field, limit))
        };
        let fields = ["uid", "name", "note", "city", "start", "emails"].into_iter().chain(
            [Part::Title, Part::End].into_iter().filter(|p| !declared(self.drops(*p))).map(Part::field),
        );
        let changes: [(bool, Change<'_>); 12] = [
            (!self.feed, &MemoryConnector::without_feed),
            (!self.keyed, &MemoryConnector::assigns_ids),
            (!self.lists_rows, &MemoryConnector::lists_ids),
            (silent(self.cuts_note), &|it| it.cuts("note", NOTE_CHARS)),
            (silent(self.drops_title), &|it| it.drops("title")),
            (silent(self.drops_end), &|it| it.drops("end")),
            (silent(self.defaults_city), &|it| it.adds_default("city", DEFAULT_CITY)),
            (silent(self.few_emails), &|it| it.cuts("emails", MOST_EMAILS)),
            (declared(self.cuts_note), &|it| limit(it, "note", Limit::new().chars(NOTE_CHARS))),
            (declared(self.defaults_city), &|it| limit(it, "city", Limit::new().stand_in(DEFAULT_CITY))),
            (declared(self.few_emails), &|it| limit(it, "emails", Limit::new().elements(MOST_EMAILS))),
            (declared(self.drops_title) || declared(self.drops_end), &|it| {
                it.declares(|capabilities| capabilities.fields(fields.clone()))
            }),
        ];
        for (_, change) in changes.into_iter().filter(|(applies, _)| *applies) {
            connector = change(connector);
        }
        connector
    }
}
