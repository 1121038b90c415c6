//! The records of these tests, in a form that owes nothing to the engine's.

use std::collections::{BTreeMap, BTreeSet};

use hubsync::config::{ElementKey, Field, JoinKey};
use hubsync::{Domain, Record, Value};

pub const DOMAIN: &str = "guests";

/// `uid` is no key. It is copied on create and never updated, so it tells which record a copy is of.
pub fn domain() -> Domain {
    Domain::new(DOMAIN)
        .field("uid", Field::identity())
        .field("emails", Field::set(ElementKey::Email))
        .field("start", Field::group("stay"))
        .field("end", Field::group("stay"))
        .key(JoinKey::new(["name"]))
        .described_by(["uid"])
}

/// The smallest thing that a user can change. An e-mail's text is its label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Uid,
    Name,
    Title,
    Note,
    City,
    Start,
    End,
    Email(u8),
}

pub type Card = BTreeMap<Part, String>;

const PLAIN: [Part; 7] = [Part::Uid, Part::Name, Part::Title, Part::Note, Part::City, Part::Start, Part::End];

impl Part {
    pub fn field(self) -> &'static str {
        match self {
            Self::Uid => "uid",
            Self::Name => "name",
            Self::Title => "title",
            Self::Note => "note",
            Self::City => "city",
            Self::Start => "start",
            Self::End => "end",
            Self::Email(_) => "emails",
        }
    }

    /// The unit of conflict, named by its first part.
    pub fn cell(self) -> Self {
        if self == Self::End { Self::Start } else { self }
    }

    pub fn is_email(self) -> bool {
        matches!(self, Self::Email(_))
    }
}

pub fn uid(card: &Card) -> &str {
    card.get(&Part::Uid).map_or("", String::as_str)
}

pub fn only(card: &Card, keep: impl Fn(Part) -> bool) -> Card {
    card.iter().filter(|(part, _)| keep(**part)).map(|(part, text)| (*part, text.clone())).collect()
}

pub fn cell_of(card: &Card, cell: Part) -> Card {
    only(card, |part| part.cell() == cell)
}

pub fn copy_cell(to: &mut Card, from: &Card, cell: Part) {
    to.retain(|part, _| part.cell() != cell);
    to.extend(cell_of(from, cell));
}

pub fn put(card: &mut Card, part: Part, text: Option<String>) {
    match text {
        Some(text) => card.insert(part, text),
        None => card.remove(&part),
    };
}

/// The parts in which two cards differ, the uid aside.
pub fn differences(a: &Card, b: &Card) -> BTreeSet<Part> {
    a.keys()
        .chain(b.keys())
        .copied()
        .filter(|part| *part != Part::Uid && a.get(part) != b.get(part))
        .collect()
}

pub fn differing_cells(a: &Card, b: &Card) -> BTreeSet<Part> {
    differences(a, b).into_iter().map(Part::cell).collect()
}

pub fn to_record(card: &Card) -> Record {
    let (mut record, mut emails) = (Record::new(), Vec::new());
    for (part, text) in card {
        match part {
            Part::Email(number) => emails.push(Value::labelled(format!("{number}@mail.example"), text)),
            _ => _ = record.insert(part.field(), text.as_str()),
        }
    }
    if emails.is_empty() { record } else { record.with("emails", Value::list(emails)) }
}

/// Panics on anything that no user of these tests could have entered, such as a repeated e-mail.
pub fn from_record(record: &Record) -> Card {
    let mut card = Card::new();
    for (field, value) in record.iter() {
        let field: &str = field.as_ref();
        if field == "emails" {
            for (part, label) in value.elements().iter().map(email) {
                assert!(card.insert(part, label).is_none(), "an e-mail is repeated in {record}");
            }
        } else {
            let part = PLAIN.into_iter().find(|part| part.field() == field).expect("a known field");
            card.insert(part, value.as_text().expect("text").to_owned());
        }
    }
    card
}

/// What the journal gives as the value of a field, a group or an element.
pub fn from_journal(field: &str, value: Option<&Value>) -> Card {
    match (field, value) {
        (_, None) => Card::new(),
        ("stay", Some(value)) => from_record(value.as_structure().expect("a group is a structure")),
        (_, Some(value)) => from_record(&Record::new().with(field, value)),
    }
}

fn email(element: &Value) -> (Part, String) {
    let parts = element.as_structure().expect("a labelled e-mail");
    let number = parts.text("value").and_then(|text| text.strip_suffix("@mail.example")?.parse().ok());
    (Part::Email(number.expect("a known address")), parts.text("label").expect("a label").to_owned())
}
