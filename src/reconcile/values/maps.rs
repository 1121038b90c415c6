//! A map field. Systems and hosts have it as a structure. The hub keeps it as a set of entries, each a value
//! labelled with its key, so that it merges as any set does.

use super::elements;
use crate::config::Domain;
use crate::record::{Record, Value};

/// The key of a value that was no map, once it has been merged with one that was.
const KEYLESS: &str = "$value";

/// A value that is no structure, as JSON can be, is one entry with no key.
pub fn to_entries(map: &Value) -> Option<Value> {
    let entry = |value: &Value| Record::new().with("value", value);
    match map {
        Value::Structure(map) => {
            elements::to_value(map.iter().map(|(key, value)| entry(value).with("label", key.as_str()).into()))
        }
        other => Some(Value::list([entry(other)])),
    }
}

pub fn from_entries(entries: &Value) -> Value {
    let key = |entry: &Value| entry.label().and_then(Value::as_text).unwrap_or(KEYLESS).to_owned();
    match entries.elements() {
        [only] if only.label().is_none() => only.unlabelled().clone(),
        all => Record::from_iter(all.iter().map(|entry| (key(entry), entry.unlabelled()))).into(),
    }
}

/// A record's fields with its maps as structures.
pub fn for_host(domain: &Domain, fields: &Record) -> Record {
    let mut shown = fields.clone();
    for field in domain.map_fields() {
        shown.put(field, fields.get(field).map(from_entries).as_ref());
    }
    shown
}

/// Makes entries of what was stored before its field was declared a map.
pub fn adopt(domain: &Domain, fields: &mut Record) {
    let is_entry = |it: &Value| it.as_structure().is_some_and(|parts| parts.get("value").is_some());
    let is_plain = |value: &&Value| !matches!(value, Value::List(all) if all.iter().all(is_entry));
    for field in domain.map_fields() {
        if let Some(entries) = fields.get(field).filter(is_plain).map(to_entries) {
            fields.put(field, entries.as_ref());
        }
    }
}
