//! Between a row's cells, by heading, and a contact.

use crate::{Patch, Record, Value};

use super::days::Day;
use super::headings::Headings;
use super::slot::{GUESS, Slot};

const NAME_PARTS: [&str; 5] = ["name_prefix", "given_name", "middle_name", "family_name", "name_suffix"];
const DAYS: [&str; 2] = ["birthday", "anniversary"];

pub(super) fn append(contact: &mut Record, field: &str, more: &[Value]) {
    if !more.is_empty() {
        let elements = [contact.elements(field), more].concat();
        contact.insert(field, elements);
    }
}

fn made_up_name(contact: &Record) -> String {
    Vec::from_iter(NAME_PARTS.iter().filter_map(|part| contact.text(part))).join(" ")
}

/// Does to a contact, whose cells' damage has been undone, what only their meaning can tell.
pub(super) fn finish_repair(last: &Record, read: &Record, contact: &mut Record) {
    let (damaged, whole) = (made_up_name(read), made_up_name(contact));
    if damaged != whole && read.text("full_name") == Some(&damaged) {
        match whole.is_empty() {
            true => contact.remove("full_name"),
            false => contact.insert("full_name", whole),
        };
    }
    // No one can be called on `4.91511E+12`, even if that is all that the row ever had.
    let is_stump = |phone: &&Value| {
        let number = phone.unlabelled().as_text().unwrap_or_default().replace(',', ".");
        number.contains("E+") && number.parse::<f64>().is_ok() && !last.elements("phones").contains(phone)
    };
    let phones = Vec::from_iter(contact.elements("phones").iter().filter(|it| !is_stump(it)).cloned());
    match phones.is_empty() {
        true => contact.remove("phones"),
        false => contact.insert("phones", phones),
    };
}

impl Headings {
    pub(super) fn read(&self, cells: &Record) -> Record {
        let singles = self.singles.iter().filter_map(|(field, heading)| Some((*field, cells.get(heading)?)));
        let mut contact: Record = singles.collect();
        for field in DAYS {
            if let Some(day) = self.read_day(field, cells) {
                contact.insert(field, day);
            }
        }
        for slot in &self.slots {
            append(&mut contact, slot.field, &slot.read(cells));
        }
        let name = made_up_name(&contact);
        if self.makes_up_full_names() && !name.is_empty() {
            contact.insert("full_name", name);
        }
        contact
    }

    /// The private values that `read` leaves out, by their fields.
    pub(super) fn withheld(&self, cells: &Record) -> Record {
        let mut withheld = Record::new();
        self.slots.iter().for_each(|slot| append(&mut withheld, slot.field, &slot.withheld(cells)));
        withheld
    }

    fn read_day(&self, field: &str, cells: &Record) -> Option<Value> {
        match (self.singles.get(field), field) {
            (Some(heading), _) => {
                cells.get(heading).map(|it| Day::of(it).map_or_else(|| it.clone(), Day::value))
            }
            (None, "birthday") => self.split_birthday.as_ref()?.read(cells),
            (None, _) => self.events.read(cells),
        }
    }

    fn write_day(&self, field: &str, cells: &mut Record, day: Option<Day>) {
        if day.map(Day::value) == self.read_day(field, cells) {
            return;
        }
        // Outlook has no date without a year.
        let day = day.filter(|day| day.year().is_some() || !self.is_outlooks);
        match (self.singles.get(field), field) {
            (Some(heading), _) => put(cells, heading, day.map(Day::value)),
            (None, "birthday") => self.split_birthday.iter().for_each(|columns| columns.write(cells, day)),
            (None, _) => self.events.write(cells, day),
        }
    }

    /// The cells after a change to the contact. What does not fit is left out, which the hub notices.
    pub(super) fn write(&self, cells: &Record, changes: &Patch) -> Record {
        let (before, mut cells) = (self.read(cells), cells.clone());
        for (field, value) in changes.iter() {
            if DAYS.contains(&field.as_str()) {
                self.write_day(field.as_str(), &mut cells, value.and_then(Day::of));
            } else if let Some(heading) = self.singles.get(field.as_str()) {
                put(&mut cells, heading, value.cloned());
            }
            let slots: Vec<_> = self.slots.iter().filter(|slot| *field == slot.field).collect();
            place(&slots, &mut cells, value.map_or(&[], Value::elements));
        }
        // A name that has no parts goes whole into the first column for one.
        let first =
            ["given_name", "family_name"].into_iter().find_map(|part| Some((part, self.singles.get(part)?)));
        if let Some((part, heading)) = first.filter(|_| self.makes_up_full_names())
            && let Some((_, Some(name))) = changes.iter().find(|(field, _)| **field == "full_name")
            && before.get(part) == before.get("full_name")
            && !changes.iter().any(|(field, value)| value.is_some() && self.is_name_part(field.as_str()))
        {
            cells.insert(heading, name);
        }
        cells
    }

    /// What a contact would read back as. `None` if that depends on the columns that its elements were in.
    pub(super) fn as_stored(&self, sent: &Record) -> Option<Record> {
        let as_read = |value: &Value| match value {
            Value::DateTime(time) => Some(time.local().date().into()),
            Value::Text(text) if text.trim().is_empty() => None,
            Value::Text(text) => Some(text.replace("\r\n", "\n").replace('\r', "\n").into()),
            other => Some(other.clone()),
        };
        let cells = self.write(&Record::new(), &Record::new().diff(sent));
        let stored = self.read(&cells.iter().filter_map(|(name, it)| Some((name, as_read(it)?))).collect());
        let is_certain = |slot: &Slot| {
            let (sent, stored) = (sent.elements(slot.field), stored.elements(slot.field));
            let is_alike_everywhere = |element: &Value| {
                let mut slots = self.slots.iter().filter(|other| other.field == slot.field);
                slots.all(|other| other.held(element) == slot.held(element))
            };
            sent.len() == stored.len() && sent.iter().all(|it| stored.contains(it) || is_alike_everywhere(it))
        };
        self.slots.iter().all(is_certain).then_some(stored)
    }

    fn is_name_part(&self, field: &str) -> bool {
        NAME_PARTS.contains(&field) && self.singles.contains_key(field)
    }
}

fn put(cells: &mut Record, heading: &str, value: Option<Value>) {
    match value {
        Some(value) => cells.insert(heading, value),
        None => cells.remove(heading),
    };
}

/// Leaves each element in its columns if it still fits them, and gives the others those that fit best.
fn place(all: &[&Slot], cells: &mut Record, elements: &[Value]) {
    let slots = Vec::from_iter(all.iter().filter(|slot| !slot.is_blocked(cells)));
    let mut left: Vec<&Value> = elements.iter().collect();
    let old: Vec<Vec<Value>> = slots.iter().map(|slot| slot.read(cells)).collect();
    let mut new = old.clone();
    for (slot, kept) in slots.iter().zip(&mut new) {
        let mut claim = |old: &Value| {
            let stays =
                |new: &&Value| slot.held(new).as_ref() == Some(old) && slot.misfit(new, &[]).is_some();
            Some(left.remove(left.iter().position(stays)?))
        };
        kept.retain(|old| claim(old).is_some());
    }
    // A guess is only for a file that has no right column, and not for one in which that is taken.
    let has_column =
        |element: &Value| all.iter().filter_map(|it| it.misfit(element, &[])).any(|it| it < GUESS);
    for misfit in 0..=GUESS {
        left.retain(|element| {
            let fitting = (0..slots.len()).filter(|at| slots[*at].misfit(element, &new[*at]) == Some(misfit));
            let fitting = fitting.filter(|_| misfit < GUESS || !has_column(element));
            // Columns that have just been freed come first, so that an edited element stays where it was.
            let best =
                fitting.min_by_key(|at| (old[*at].is_empty(), misfit == GUESS && slots[*at].is_for_work()));
            best.map(|at| new[at].extend(slots[at].held(element))).is_none()
        });
    }
    // What a person has put in the file is not taken out for want of a better column.
    for (at, slot) in slots.iter().enumerate() {
        if new[at].is_empty() {
            new[at]
                .extend(left.iter().filter_map(|element| slot.held(element)).find(|it| old[at].contains(it)));
        }
    }
    let changed = slots.iter().zip(old.iter().zip(&new)).filter(|(_, (old, new))| old != new);
    changed.for_each(|(slot, (_, new))| slot.write(cells, new));
}
