//! Records as one line of text: `Ada; title=Countess; emails=[ada@home.example/home, ada@work.example]`.
//!
//! A part with no `=` is the record's name. In a change, `note=` clears the field.
//!
//! | Text | Value |
//! |---|---|
//! | `[a, b]` | list |
//! | `555/home` | labelled value |
//! | `{city:Bath\|street:High}` | structure |
//! | `#5`, `@row`, `bytes:abc` | integer, reference, bytes |
//! | `2030-01-31`, `2030-01-31T09:00:00Z` | date, date-time |

use chrono::NaiveDate;
use hubsync::{DateTime, Patch, Record, Value};

pub fn value(text: &str) -> Value {
    let between = |open, close| text.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
    if let Some(elements) = between('[', ']') {
        Value::list(elements.split(", ").map(value))
    } else if let Some(parts) = between('{', '}') {
        let parts = parts.split('|').map(|part| part.split_once(':').unwrap());
        parts.map(|(name, part)| (name, value(part))).collect::<Record>().into()
    } else if let Some(number) = text.strip_prefix('#') {
        Value::Integer(number.parse().unwrap())
    } else if let Some(row) = text.strip_prefix('@') {
        Value::reference(row)
    } else if let Some(bytes) = text.strip_prefix("bytes:") {
        Value::Bytes(bytes.into())
    } else if let Ok(date) = text.parse::<NaiveDate>() {
        date.into()
    } else if let Ok(time) = text.parse::<DateTime>() {
        time.into()
    } else if let Some((text, label)) = text.split_once('/') {
        Value::labelled(text, label)
    } else {
        text.into()
    }
}

pub fn patch(name_field: &str, text: &str) -> Patch {
    let parts = text.split("; ").map(|part| part.split_once('=').unwrap_or((name_field, part)));
    parts.map(|(name, text)| (name, (!text.is_empty()).then(|| value(text)))).collect()
}

pub fn record(name_field: &str, text: &str) -> Record {
    let mut record = Record::new();
    record.apply(&patch(name_field, text));
    record
}

pub fn plain(element: &Value) -> Value {
    let parts = element.as_structure().filter(|parts| parts.len() == 1);
    parts.and_then(|parts| parts.get("value")).unwrap_or(element).clone()
}

/// Records in a form to compare, in which neither their order nor that of their elements matters,
/// and an element with no label is its plain value.
pub fn picture(records: impl IntoIterator<Item = Record>) -> Vec<Record> {
    let sorted = |value: &Value| match value {
        Value::List(elements) => {
            let mut elements = Vec::from_iter(elements.iter().map(plain));
            elements.sort_by_cached_key(|element| format!("{element:?}"));
            elements.into()
        }
        other => other.clone(),
    };
    let mut records: Vec<Record> = records
        .into_iter()
        .map(|record| record.iter().map(|(name, value)| (name, sorted(value))).collect())
        .collect();
    records.sort_by_cached_key(|record| format!("{record:?}"));
    records
}
