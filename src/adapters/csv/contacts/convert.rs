//! Between a row's cells, by heading, and a contact.

use crate::{Patch, Record, Value};

use super::headings::Headings;
use super::slot::{Slot, WORST_FIT};

const NAME_PARTS: [&str; 5] = ["name_prefix", "given_name", "middle_name", "family_name", "name_suffix"];

fn is_date(value: &Value) -> bool {
    let is_yearless = |text: &str| {
        let day = text.strip_prefix("--").map(|day| format!("2000{day}"));
        day.is_some_and(|day| day.len() == 8 && chrono::NaiveDate::parse_from_str(&day, "%Y%m%d").is_ok())
    };
    matches!(value, Value::Date(_) | Value::DateTime(_)) || value.as_text().is_some_and(is_yearless)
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
        for slot in &self.slots {
            let elements = [contact.elements(slot.field), &slot.read(cells)].concat();
            if !elements.is_empty() {
                contact.insert(slot.field, elements);
            }
        }
        let name = made_up_name(&contact);
        if self.makes_up_full_names() && !name.is_empty() {
            contact.insert("full_name", name);
        }
        contact
    }

    /// The cells after a change to the contact. What does not fit is left out, which the hub notices.
    pub(super) fn write(&self, cells: &Record, changes: &Patch) -> Record {
        let (before, mut cells) = (self.read(cells), cells.clone());
        for (field, value) in changes.iter() {
            if let Some(heading) = self.singles.get(field.as_str()) {
                match value
                    .filter(|value| !matches!(field.as_str(), "birthday" | "anniversary") || is_date(value))
                {
                    Some(value) => cells.insert(heading, value),
                    None => cells.remove(heading),
                };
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

/// Leaves each element that is there already in its columns, and gives the others those that fit best.
fn place(slots: &[&Slot], cells: &mut Record, elements: &[Value]) {
    let mut left: Vec<&Value> = elements.iter().collect();
    let old: Vec<Vec<Value>> = slots.iter().map(|slot| slot.read(cells)).collect();
    let mut new = old.clone();
    for (slot, kept) in slots.iter().zip(&mut new) {
        let mut claim = |old: &Value| {
            Some(left.remove(left.iter().position(|new| slot.held(new).as_ref() == Some(old))?))
        };
        kept.retain(|old| claim(old).is_some());
    }
    for misfit in 0..=WORST_FIT {
        left.retain(|element| {
            let fitting = (0..slots.len()).filter(|at| slots[*at].misfit(element, &new[*at]) == Some(misfit));
            // Columns that have just been freed come first, so that an edited element stays where it was.
            let best = fitting.min_by_key(|at| old[*at].is_empty());
            best.map(|at| new[at].extend(slots[at].held(element))).is_none()
        });
    }
    let changed = slots.iter().zip(old.iter().zip(&new)).filter(|(_, (old, new))| old != new);
    changed.for_each(|(slot, (_, new))| slot.write(cells, new));
}
