//! The records of a simulation, and the cells into which the oracle takes them apart.
//!
//! Every value that a user enters is new, so each value in the end can be traced to its author. A
//! record's `code` names its person and is never edited or damaged.

use std::collections::BTreeMap;
use std::time::Duration;

use super::script::{Habits, Loss};
use crate::config::{ElementKey, Field, JoinKey, ValueKind};
use crate::{Domain, Record, Timestamp, Value};

pub const DOMAIN: &str = "things";
pub const CUT_AT: usize = 4;
pub const MOST_ELEMENTS: usize = 2;
pub const WINDOW_DAYS: u32 = 1;
pub const DEFAULT: &str = "default";
/// Some systems respell the first of these as the second.
pub const RENAMED: [&str; 2] = ["old!", "o-l-d"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Person(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    /// The person exists.
    Code,
    Single(&'static str),
    /// A member of the group.
    Member(&'static str),
    /// Its value is the number of the person referred to.
    Boss,
    /// Its value is the element's label, which is empty if it has none.
    Tag(String),
}

pub type Cells = BTreeMap<Cell, Value>;

impl Cell {
    pub fn field(&self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Single(field) | Self::Member(field) => field,
            Self::Boss => "boss",
            Self::Tag(_) => "tags",
        }
    }

    /// Whether the two win or lose together.
    pub fn contends_with(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Member(_), Self::Member(_)))
    }

    /// Whether `held` is what a user meant by `entered`. An element without a label says nothing of it.
    pub fn fulfils(&self, held: Option<&Value>, entered: Option<&Value>) -> bool {
        held == entered
            || matches!(self, Self::Tag(_)) && held.is_some() && entered.is_some_and(Value::is_blank)
    }
}

pub fn domain() -> Domain {
    Domain::new(DOMAIN)
        .field("uid", Field::identity())
        .field("stamp", Field::volatile())
        .field("kind", Field::single().kind(ValueKind::Text))
        .field("day", Field::single().kind(ValueKind::Date))
        .field("from", Field::group("when"))
        .field("to", Field::group("when"))
        .field("tags", Field::set(ElementKey::Value))
        .field("boss", Field::single().refers_to(DOMAIN))
        .replace_keys([JoinKey::new(["uid"]), JoinKey::new(["code"])])
        .described_by(["code"])
}

pub fn person_of(fields: &Record) -> Option<Person> {
    u32::try_from(fields.get("code")?.as_integer()?).ok().map(Person)
}

/// The person that a value of [`Cell::Boss`] stands for.
pub fn referent_of(boss: &Value) -> Option<Person> {
    u32::try_from(boss.as_integer()?).ok().map(Person)
}

/// Whether a system that cuts text leaves `part` of `whole`.
pub fn cuts(whole: &Value, part: &Value) -> bool {
    whole.as_text().and_then(|text| text.get(..CUT_AT)).is_some_and(|cut| part.as_text() == Some(cut))
}

pub fn tag(element: &Value) -> Option<(Cell, Value)> {
    let parts = element.as_structure()?;
    let key = parts.text("value").map(|key| if key == RENAMED[1] { RENAMED[0] } else { key })?;
    Some((Cell::Tag(key.to_owned()), parts.get("label").cloned().unwrap_or_else(|| "".into())))
}

pub fn has_renamed_element(fields: &Record) -> bool {
    fields
        .elements("tags")
        .iter()
        .any(|element| element.as_structure().and_then(|parts| parts.text("value")) == Some(RENAMED[1]))
}

pub fn cells(fields: &Record, referent: impl Fn(&Value) -> Option<Person>) -> Cells {
    let plain = [
        Cell::Code,
        Cell::Single("a"),
        Cell::Single("b"),
        Cell::Single("kind"),
        Cell::Member("from"),
        Cell::Member("to"),
    ];
    let mut cells: Cells = plain
        .into_iter()
        .filter_map(|cell| fields.get(cell.field()).map(|value| (cell, value.clone())))
        .collect();
    cells.extend(fields.elements("tags").iter().filter_map(tag));
    cells.extend(
        fields
            .get("boss")
            .map(|boss| (Cell::Boss, referent(boss).map_or(Value::from(-1), |person| person.0.into()))),
    );
    cells
}

impl Loss {
    /// Whether it can keep a user from seeing a value of this cell as it was entered.
    pub fn touches(self, cell: &Cell) -> bool {
        match self {
            Self::CutsText => *cell == Cell::Single("a"),
            Self::DropsField | Self::AddsDefault => *cell == Cell::Single("b"),
            Self::DropsGroupMember => *cell == Cell::Member("to"),
            Self::KeepsTwoElements | Self::DropsLabels => matches!(cell, Cell::Tag(_)),
            Self::RenamesElement | Self::ReplacesUid => false,
        }
    }
}

/// What a system makes of a row.
pub fn damage(habits: &Habits, mut fields: Record) -> Record {
    for loss in &habits.losses {
        let each_tag = |change: fn(&mut Record)| {
            let changed =
                fields.elements("tags").iter().filter_map(Value::as_structure).cloned().map(|mut parts| {
                    change(&mut parts);
                    parts
                });
            fields.get("tags").map(|_| Value::list(changed))
        };
        let (field, value) = match loss {
            Loss::CutsText => {
                ("a", fields.text("a").map(|text| text.chars().take(CUT_AT).collect::<String>().into()))
            }
            Loss::DropsField => ("b", None),
            Loss::AddsDefault => ("b", fields.get("b").cloned().or_else(|| Some(DEFAULT.into()))),
            Loss::DropsGroupMember => ("to", None),
            Loss::KeepsTwoElements => (
                "tags",
                fields.get("tags").map(|tags| Value::list(tags.elements().iter().take(MOST_ELEMENTS))),
            ),
            Loss::DropsLabels => ("tags", each_tag(|parts| _ = parts.remove("label"))),
            Loss::RenamesElement => (
                "tags",
                each_tag(|parts| {
                    _ = (parts.text("value") == Some(RENAMED[0])).then(|| parts.insert("value", RENAMED[1]))
                }),
            ),
            Loss::ReplacesUid => continue,
        };
        match value {
            value if fields.get(field) == value.as_ref() => None,
            Some(value) => fields.insert(field, value),
            None => fields.remove(field),
        };
    }
    fields
}

/// When a person's event is: now, or far enough ahead to enter the window during a history.
pub fn day_of(person: Person) -> Timestamp {
    Timestamp::EPOCH + Duration::from_hours(24 * 20_000 + 20 * u64::from(person.0))
}
