//! Which columns of a file hold each field of a contact.

use std::collections::{BTreeMap, BTreeSet};

use super::days::{Events, SplitDate};
use super::languages::{GOOGLES_SEPARATOR, LABEL, Meaning, Place, WHOLE};
use super::meanings::{HeaderRow, Heading, Kept};
use super::slot::{Label, Slot};
use crate::adapters::csv::{Column, ColumnType, Layout};

pub(super) fn for_new_files() -> Vec<String> {
    let singles = "Name,First Name,Middle Name,Last Name,Name Prefix,Name Suffix,Nickname,Organization Name,\
                   Organization Title,Organization Department,Birthday,Notes,Labels";
    let (value, address) =
        ("Label,Value", "Label,Street,City,PO Box,Region,Postal Code,Country,Extended Address");
    let sets = [
        ("E-mail", 3, value),
        ("Phone", 4, value),
        ("Address", 2, address),
        ("Website", 2, value),
        ("Event", 1, value),
    ];
    let columns = |(stem, count, parts): (&'static str, u8, &'static str)| {
        (1..=count).flat_map(move |n| parts.split(',').map(move |part| format!("{stem} {n} - {part}")))
    };
    singles.split(',').map(Into::into).chain(sets.into_iter().flat_map(columns)).collect()
}

/// What a [`ContactSheet`](super::ContactSheet) takes a file's columns for.
#[derive(Clone, Debug)]
pub struct Headings {
    pub(super) singles: BTreeMap<&'static str, String>,
    /// Only where the birthday has no column of its own,
    pub(super) split_birthday: Option<SplitDate>,
    /// and only where the anniversary has none.
    pub(super) events: Events,
    pub(super) slots: Vec<Slot>,
    pub(super) is_outlooks: bool,
    /// The headings of the synced columns, by their names.
    synced: BTreeMap<String, Heading>,
    left_alone: Vec<String>,
}

impl Headings {
    /// `None` if nothing in the row could tell one contact from another.
    pub(super) fn new(row: &[String], kept: &Kept) -> Option<Self> {
        let HeaderRow { headings: mut row, is_outlooks, .. } = HeaderRow::new(row, kept);
        // Of two columns for one thing, the first counts.
        row.sort_by_key(|heading| !heading.is_kept);
        let singles = singles(&row);
        let (events, slots): (Vec<_>, _) = slots(&row).into_iter().partition(|it| it.field == "anniversary");
        let mut headings = Self {
            split_birthday: split_birthday(&row).filter(|_| !singles.contains_key("birthday")),
            events: Events::new(if singles.contains_key("anniversary") { &[] } else { &events }),
            singles,
            slots,
            is_outlooks,
            synced: BTreeMap::new(),
            left_alone: Vec::new(),
        };
        let names = BTreeSet::from_iter(headings.columns().map(|(_, name)| name.to_owned()));
        row.sort_by_key(|heading| heading.place);
        for heading in row.into_iter().filter(|heading| !heading.text.is_empty()) {
            match names.contains(&heading.name()) {
                true => _ = headings.synced.insert(heading.name(), heading),
                false => headings.left_alone.push(heading.text),
            }
        }
        (!headings.names().is_empty()).then_some(headings)
    }

    /// The headings as they were when only the kept columns were synced.
    pub(super) fn only(&self, kept: &Kept) -> Option<Self> {
        let mut row = Vec::from_iter(self.synced.values().filter(|it| kept.contains_key(&it.role())));
        row.sort_by_key(|heading| heading.place);
        Self::new(&Vec::from_iter(row.into_iter().map(|heading| heading.text.clone())), kept)
    }

    /// Each synced column's field and heading. A heading that the file repeats is numbered from its second
    /// column on: `Titre #2`.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let singles = self.singles.iter().map(|(field, heading)| (*field, heading.as_str()));
        let birthday = self.split_birthday.iter().flat_map(SplitDate::headings).map(|it| ("birthday", it));
        let events = self.events.headings().map(|heading| ("anniversary", heading));
        let slots = self.slots.iter().flat_map(|slot| slot.headings().map(|heading| (slot.field, heading)));
        singles.chain(birthday).chain(events).chain(slots)
    }

    /// The headings of the columns that are not synced.
    pub fn left_alone(&self) -> &[String] {
        &self.left_alone
    }

    /// Each synced column's heading, under a name that stays when it is spelled another way.
    pub(super) fn roles(&self) -> BTreeMap<String, String> {
        self.synced.values().map(|heading| (heading.role(), heading.text.clone())).collect()
    }

    /// How many of the file's columns have this heading, whether they are synced or not.
    pub(super) fn count(&self, text: &str) -> usize {
        let all = self.synced.values().map(|heading| &heading.text).chain(&self.left_alone);
        all.filter(|other| *other == text).count()
    }

    /// Whether `full_name` has no column, and is put together from the parts of the name.
    pub fn makes_up_full_names(&self) -> bool {
        !self.singles.contains_key("full_name")
            && ["given_name", "family_name"].iter().any(|f| self.singles.contains_key(f))
    }

    /// The columns that a row is recognised by, with the given name first.
    fn names(&self) -> Vec<&str> {
        let choices: [&[&str]; 4] =
            [&["given_name", "full_name", "family_name"], &["emails"], &["organization"], &["phones"]];
        let of = |fields: &[&str]| {
            let headings = |field| self.columns().filter(move |(other, _)| *other == field).map(|(_, it)| it);
            Vec::from_iter(fields.iter().copied().flat_map(headings))
        };
        choices.into_iter().map(of).find(|headings| !headings.is_empty()).unwrap_or_default()
    }

    /// Its fields are named as the columns are.
    pub(super) fn layout(&self) -> Layout {
        let columns = self.columns().filter_map(|(_, name)| self.synced.get(name)).map(column);
        columns.fold(Layout::recognised_by(self.names()), Layout::column)
    }
}

fn column(heading: &Heading) -> Column {
    let twin = heading.has_twin().then(|| (heading.text.clone(), heading.place));
    let column = Column { twin, ..Column::new(heading.name()) };
    match heading.meaning {
        Some(Meaning::Single("birthday" | "anniversary")) => column.holds(ColumnType::Date),
        // An event that is not synced must not make its row unreadable.
        Some(Meaning::Numbered { field: "anniversary", part: "value", .. }) => {
            Column { admits_text: true, ..column.holds(ColumnType::Date) }
        }
        _ => column,
    }
}

fn singles(row: &[Heading]) -> BTreeMap<&'static str, String> {
    let mut ranked = Vec::from_iter(row);
    ranked.sort_by_key(|heading| (!heading.is_kept, heading.rank));
    let mut singles = BTreeMap::new();
    for heading in ranked {
        if let Some(Meaning::Single(field)) = heading.meaning {
            singles.entry(field).or_insert_with(|| heading.name());
        }
    }
    singles
}

fn split_birthday(row: &[Heading]) -> Option<SplitDate> {
    let name = |meaning| row.iter().find(|heading| heading.meaning == Some(meaning)).map(Heading::name);
    Some(SplitDate {
        year: name(Meaning::BirthYear),
        month: name(Meaning::BirthMonth)?,
        day: name(Meaning::DayOfBirthMonth)?,
    })
}

/// What the columns of one slot have in common.
#[derive(PartialEq)]
enum Group {
    Alone(usize),
    Address(Place),
    Numbered(&'static str, u32),
}

fn slots(row: &[Heading]) -> Vec<Slot> {
    let mut groups = Vec::<(Group, Slot)>::new();
    for heading in row {
        let alone = Group::Alone(heading.place);
        let (group, field, label, part, separator) = match heading.meaning {
            Some(Meaning::Email(label)) => (alone, "emails", label, "value", None),
            Some(Meaning::Phone(label)) => (alone, "phones", label, "value", None),
            Some(Meaning::Website(label)) => (alone, "urls", label, "value", None),
            Some(Meaning::Categories(separator)) => (alone, "categories", "", "value", Some(separator)),
            Some(Meaning::Address(place, part)) => {
                (Group::Address(place), "addresses", place.label(), part, None)
            }
            Some(Meaning::Numbered { field, number, part }) => {
                (Group::Numbered(field, number), field, "", part, Some(GOOGLES_SEPARATOR))
            }
            _ => continue,
        };
        let at = groups.iter().position(|(other, _)| *other == group).unwrap_or_else(|| {
            let label = Label::Implied(label);
            groups.push((group, Slot { field, label, parts: BTreeMap::new(), whole: None, separator }));
            groups.len() - 1
        });
        groups[at].1.parts.entry(part).or_insert_with(|| heading.name());
    }
    groups.into_iter().filter_map(|(_, slot)| finished(slot)).collect()
}

/// Takes the label and the whole address out from among the parts.
fn finished(mut slot: Slot) -> Option<Slot> {
    if let Some(heading) = slot.parts.remove(LABEL) {
        slot.label = Label::Column(heading);
    }
    slot.whole = slot.parts.remove(WHOLE);
    if !slot.parts.contains_key("street") {
        slot.parts.extend(slot.whole.take().map(|heading| ("street", heading)));
    }
    (!slot.parts.is_empty()).then_some(slot)
}
