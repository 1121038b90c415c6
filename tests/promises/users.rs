//! What users type. They can enter only what their system can hold.

use hubsync::Level;

use crate::card::{self, Card, Part};
use crate::history::Change;
use crate::system::{DEFAULT_CITY, Habit, System};

fn name(person: u8) -> String {
    format!("Person {person}")
}

/// Cut short, no two notes end alike unless one is an amendment of the other.
fn note(number: u8, long: bool) -> String {
    let letter = ['à', 'é', 'î', 'õ'][usize::from(number)];
    if long {
        format!("note {}, and the rest of {number}", String::from_iter([letter; 5]))
    } else {
        format!("memo {number}")
    }
}

/// The bits of `how` choose the fields that are filled in, and their values.
pub fn new_row(system: &System, uid: usize, person: u8, how: u8) -> Card {
    let (has, value) = (|bit: u8| how >> bit & 1 == 1, how >> 6);
    let mut row = Card::from([(Part::Uid, format!("u{uid}")), (Part::Name, name(person))]);
    let changes = [
        (has(0), Change::Title(Some(value))),
        (has(1) || system.defaults_city == Habit::Silent, Change::City(Some(value))),
        (has(2) && system.drops_end == Habit::No, Change::Stay(Some(value))),
        (has(3), Change::Email(value, Some(0))),
        (has(4), Change::Email(1, Some(value % 2))),
        (has(4), Change::Email(2, Some(0))),
    ];
    for (_, change) in changes.into_iter().filter(|(wanted, _)| *wanted) {
        row = edited(system, &row, None, change).unwrap_or(row);
    }
    // Pasted in, so a system that cuts notes starts with a cut one.
    card::put(&mut row, Part::Note, has(5).then(|| note(value % 2, true)));
    system.fit(&row)
}

/// `None` if the system does not let its user do that.
pub fn edited(system: &System, row: &Card, earlier: Option<&Card>, change: Change) -> Option<Card> {
    let mut new = row.clone();
    let mut set = |part: Part, prefix: &str, value: Option<u8>| {
        card::put(&mut new, part, value.map(|value| format!("{prefix} {value}")));
    };
    match change {
        Change::Title(value) => set(Part::Title, "Title", value),
        Change::City(value) => set(Part::City, "City", value),
        Change::Start(value) => set(Part::Start, "May", Some(value)),
        Change::End(value) => set(Part::End, "June", Some(value)),
        Change::Stay(value) => {
            set(Part::Start, "May", value);
            set(Part::End, "June", value);
        }
        Change::Email(address, label) => set(Part::Email(address), "label", label),
        Change::Rename(person) => _ = new.insert(Part::Name, name(person)),
        Change::Note(value) => {
            card::put(&mut new, Part::Note, value.map(|value| note(value, system.cuts_note == Habit::No)));
        }
        Change::AmendNote => {
            let note = new.get_mut(&Part::Note)?;
            let first = note.remove(0);
            note.insert(0, if first.is_lowercase() { '*' } else { 'n' });
        }
        Change::Revert => new.clone_from(earlier?),
    }
    let new = system.fit(&new);
    let changed = card::differences(row, &new);
    // A default that a user brings about is their edit, and could not be told from one that spread.
    let enters_default = system.defaults_city == Habit::Silent
        && changed.contains(&Part::City)
        && new[&Part::City] == DEFAULT_CITY;
    let competes = competes_for_slots(system) && changed.iter().any(|part| part.is_email());
    let fits = new.keys().filter(|part| part.is_email()).count() <= system.room_for_emails();
    (fits && !enters_default && !competes && !changed.is_empty()).then_some(new)
}

/// No rule says whether an untaken e-mail or one of the hub's gets the last slot.
pub fn competes_for_slots(system: &System) -> bool {
    system.level == Level::InboundOnly && system.few_emails != Habit::No
}
