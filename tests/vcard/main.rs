//! vCards to and from records.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests fail as tests do")]

mod corpus;
mod damage;
mod editing;
mod files;
mod inventory;
mod merging;
mod properties;
mod reading;
mod writing;

use hubsync::vcard::{Card, Version};
use hubsync::{Record, Value};

const VERSIONS: [Version; 3] = [Version::V2_1, Version::V3_0, Version::V4_0];

/// A card of these lines, which are separated by line feeds.
fn card(version: &str, lines: impl AsRef<[u8]>) -> Card {
    let begin = format!("BEGIN:VCARD\nVERSION:{version}\n");
    Card::parse(&[begin.as_bytes(), lines.as_ref(), b"\nEND:VCARD\n"].concat()).unwrap()
}

fn text(card: &Card) -> String {
    String::from_utf8(card.as_bytes().to_vec()).unwrap()
}

fn parts<const N: usize>(parts: [(&str, Value); N]) -> Value {
    Record::from(parts).into()
}

/// The record with its sets in one order.
fn sorted(record: &Record) -> Record {
    let sort = |value: &Value| match value {
        Value::List(elements) => {
            let mut elements = elements.to_vec();
            elements.sort_by_key(|element| serde_json::to_string(element).unwrap());
            elements.into()
        }
        _ => value.clone(),
    };
    record.iter().map(|(name, value)| (name, sort(value))).collect()
}

/// The record as this version can hold it: only 4.0 can write a phone number as a URI.
fn expressible(record: &Record, version: Version) -> Record {
    let plain = |phone: &Value| {
        let mut phone = phone.as_structure().unwrap().clone();
        if let Some(Value::Structure(mut parameters)) = phone.remove("parameters") {
            parameters.retain(|name, value| name != "value" || value.as_text() != Some("uri"));
            if !parameters.is_empty() {
                phone.insert("parameters", parameters);
            }
        }
        phone
    };
    match record.get("phones") {
        Some(phones) if version < Version::V4_0 => {
            record.clone().with("phones", Value::list(phones.elements().iter().map(plain)))
        }
        _ => record.clone(),
    }
}

/// The card's record, once it has been seen to survive every version with nothing lost.
#[track_caller]
fn record_of(card: &Card) -> Record {
    let record = card.to_record();
    for version in VERSIONS {
        let copy = Card::from_record(&record, version).unwrap();
        assert_eq!(copy.version(), version);
        assert_eq!(copy.to_record(), expressible(&record, version), "through {}", text(&copy));
    }
    record
}
