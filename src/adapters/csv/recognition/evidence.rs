//! Whether a row is an edit of one that is missing, by the weight of what they share.

use std::collections::HashMap;

use crate::adapters::csv::layout::Keys;
use crate::adapters::csv::marks::{ADDRESS, Mark, Marks, NUMBER, TEXT};

/// A word that no more names have says something about a row.
const RARE: u32 = 2;
/// A namesake with so many other addresses, numbers and dates may be someone else, and with one fewer
/// if it stands in another place.
const MANY_NEW_VALUES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Unclear,
    Different,
}

/// How two names compare, from the least alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// `Alice Ames` and `Bob Burns`.
    Strangers,
    /// `Mum` and `Jane Doe`, or two codes.
    Unlike,
    /// `Alice Ames` and `Bob Ames`.
    SameSurname,
    /// One of the rows has none.
    Unknown,
    /// `Ada Lovelace` and `Ada King`.
    SameGivenName,
    /// `Jhon Smith` and `John Smith`, or `Ada` and `Ada King`.
    Respelt,
    Same,
}

fn compare_names(old: &[Mark], new: &[Mark]) -> Likeness {
    let is_alike = |one: &Mark, other: &Mark| one.agrees(other) || one.class == other.class;
    let is_within = |these: &[Mark], those: &[Mark], is_like: &dyn Fn(&Mark, &Mark) -> bool| {
        these.iter().all(|word| those.iter().any(|other| is_like(word, other)))
    };
    let (Some(old_first), Some(new_first)) = (old.first(), new.first()) else { return Likeness::Unknown };
    if is_within(old, new, &Mark::agrees) && is_within(new, old, &Mark::agrees) {
        Likeness::Same
    } else if is_within(old, new, &is_alike) || is_within(new, old, &is_alike) {
        Likeness::Respelt
    } else if is_alike(old_first, new_first) {
        Likeness::SameGivenName
    } else if old.iter().any(|word| new.iter().any(|other| word.agrees(other))) {
        Likeness::SameSurname
    } else if old.len() > 1 && new.len() > 1 {
        Likeness::Strangers
    } else {
        Likeness::Unlike
    }
}

/// How many of the rows that were last seen have each value.
pub struct Frequencies(HashMap<u32, u32>);

impl Frequencies {
    pub fn new(rows: &[&Marks]) -> Self {
        let mut counts = HashMap::new();
        for row in rows {
            row.values().into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
        }
        Self(counts)
    }

    fn of(&self, mark: &Mark) -> u32 {
        self.0.get(&mark.value).copied().unwrap_or(0)
    }
}

impl Marks {
    /// Every hash that another row could agree with, once.
    pub(super) fn values(&self) -> Vec<u32> {
        let marks = self.name.iter().chain(&self.cells).filter(|mark| mark.value != 0);
        let mut values = Vec::from_iter(marks.flat_map(|mark| [mark.value, mark.damaged]));
        values.sort_unstable();
        values.dedup();
        values
    }
}

/// What speaks for and against two rows being one. A shared value's weight is divided among the rows that had it.
pub struct Evidence {
    name: Likeness,
    shares_rare_word: bool,
    /// The weight of the other cells that they share,
    shared: f32,
    /// and of the addresses, numbers and dates among those.
    personal: f32,
    /// The weight of the columns that both have filled, with different values.
    against: f32,
    /// How many of those now have an address, a number or a date that the file did not have.
    new_values: usize,
    /// The one stands where the other stood.
    is_in_place: bool,
}

impl Evidence {
    pub fn new(old: &Marks, new: &Marks, is_in_place: bool, frequencies: &Frequencies) -> Self {
        let is_rare_and_shared =
            |word: &Mark| frequencies.of(word) <= RARE && old.name.iter().any(|old| old.agrees(word));
        let mut evidence = Self {
            name: compare_names(&old.name, &new.name),
            shares_rare_word: new.name.iter().any(is_rare_and_shared),
            shared: 0.0,
            personal: 0.0,
            against: 0.0,
            new_values: 0,
            is_in_place,
        };
        for cell in new.cells.iter().filter(|cell| cell.value != 0) {
            if old.cells.iter().any(|old| old.agrees(cell)) {
                let weight = f32::from(cell.weight) / frequencies.of(cell).max(1) as f32;
                evidence.shared += weight;
                evidence.personal += if cell.weight > TEXT { weight } else { 0.0 };
            } else if old.cell(cell.class).is_some_and(|old| old.value != 0) {
                evidence.against += f32::from(cell.weight);
                evidence.new_values += usize::from(cell.weight > TEXT && frequencies.of(cell) == 0);
            }
        }
        evidence
    }

    pub fn has_same_name(&self) -> bool {
        self.name == Likeness::Same
    }

    /// Greater for a likelier pair.
    pub fn rank(&self) -> (i32, bool, bool) {
        (((self.shared - self.against) * 100.0) as i32, self.has_same_name(), self.is_in_place)
    }

    pub fn verdict(&self, keys: Keys) -> Verdict {
        // A key that is not synced says nothing but which row this is.
        if keys == Keys::Hub && !matches!(self.name, Likeness::Same | Likeness::Unknown) {
            Verdict::Different
        } else if self.is_sure(keys) {
            Verdict::Same
        } else if self.is_possible() {
            Verdict::Unclear
        } else {
            Verdict::Different
        }
    }

    fn is_sure(&self, keys: Keys) -> bool {
        let [text, number, address] = [TEXT, NUMBER, ADDRESS].map(f32::from);
        let is_unopposed = self.against == 0.0;
        let is_personal = self.personal >= number && self.shared > self.against;
        match self.name {
            Likeness::Same => {
                self.new_values + usize::from(!self.is_in_place) < MANY_NEW_VALUES || self.shared >= text
            }
            Likeness::Respelt => is_personal || is_unopposed && (self.is_in_place || self.shared >= text),
            Likeness::SameGivenName => is_personal || is_unopposed && self.is_in_place && self.shared >= text,
            Likeness::Unknown => {
                is_personal || is_unopposed && (self.shared >= text || self.is_in_place && self.shared > 0.0)
            }
            Likeness::Unlike if keys == Keys::Fields && self.is_in_place => {
                is_unopposed && self.shared >= number
            }
            // A household shares its number and its street.
            Likeness::SameSurname | Likeness::Unlike => is_unopposed && self.personal >= address,
            // A successor takes over even the mailbox.
            Likeness::Strangers => false,
        }
    }

    fn is_possible(&self) -> bool {
        let text = f32::from(TEXT);
        let is_unopposed = self.against == 0.0;
        let is_mostly_shared = self.shared >= text && self.shared >= self.against;
        match self.name {
            Likeness::Same => true,
            Likeness::Strangers => is_mostly_shared && (self.is_in_place || self.personal >= text),
            _ if self.personal >= text => true,
            Likeness::Respelt | Likeness::Unknown => self.is_in_place || is_mostly_shared,
            Likeness::SameGivenName => {
                self.is_in_place && (is_unopposed || is_mostly_shared || self.shares_rare_word)
            }
            Likeness::SameSurname | Likeness::Unlike => {
                self.is_in_place && (is_unopposed || is_mostly_shared)
            }
        }
    }
}
