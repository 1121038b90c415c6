//! Systems that have names and forms of their own for some fields. They store the hub's, and translate at their edge.

use super::script::Habits;
use crate::config::{FieldMap, Mapping};
use crate::{Patch, Record, Value, Write};

/// The hub's names, and the system's.
const NAMES: [(&str, &str); 4] = [("a", "Text"), ("tags", "Labels"), ("from", "From"), ("boss", "Boss")];
/// Stands before each value of `b`.
const PREFIX: &str = "b:";

fn wrap(value: &Value) -> Option<Value> {
    Some(format!("{PREFIX}{}", value.as_text()?).into())
}

fn unwrap(value: &Value) -> Option<Value> {
    Some(value.as_text()?.strip_prefix(PREFIX)?.into())
}

/// A new revision changes nothing, but the hub cannot know that.
pub fn mapping(revision: u32) -> Mapping {
    let converted = Mapping::new().field(FieldMap::new("b").convert(revision, unwrap, wrap));
    NAMES.into_iter().fold(converted, |mapping, (ours, theirs)| mapping.rename(ours, theirs))
}

pub fn their_name<'a>(habits: &Habits, field: &'a str) -> &'a str {
    NAMES.iter().find(|(ours, _)| habits.is_mapped && *ours == field).map_or(field, |(_, theirs)| theirs)
}

pub fn to_system(habits: &Habits, fields: &Record) -> Record {
    if !habits.is_mapped {
        return fields.clone();
    }
    let value = |field: &str, value: &Value| if field == "b" { wrap(value) } else { Some(value.clone()) };
    fields
        .iter()
        .filter_map(|(it, old)| Some((their_name(habits, it.as_str()), value(it.as_str(), old)?)))
        .collect()
}

/// A field that arrives under the hub's name or in the hub's form is lost, as it would be in a real system.
fn field_from_system<'a>(field: &'a str, value: Option<&Value>) -> (&'a str, Option<Value>) {
    match NAMES.iter().find(|(ours, theirs)| [*ours, *theirs].contains(&field)) {
        Some((ours, theirs)) => (ours, value.filter(|_| field == *theirs).cloned()),
        None if field == "b" => (field, value.and_then(unwrap)),
        None => (field, value.cloned()),
    }
}

pub fn from_system(habits: &Habits, fields: &Record) -> Record {
    if !habits.is_mapped {
        return fields.clone();
    }
    let translated = fields.iter().map(|(field, value)| field_from_system(field.as_str(), Some(value)));
    translated.filter_map(|(field, value)| Some((field, value?))).collect()
}

pub fn write_from_system(habits: &Habits, write: &Write) -> Write {
    let mut write = write.clone();
    match &mut write {
        Write::Create(create) => create.fields = from_system(habits, &create.fields),
        Write::Update(update) if habits.is_mapped => {
            let changes =
                update.changes.iter().map(|(field, value)| field_from_system(field.as_str(), value));
            update.changes = Patch::from_iter(changes);
            update.fields = from_system(habits, &update.fields);
        }
        Write::Update(_) | Write::Delete(_) => {}
    }
    write
}
