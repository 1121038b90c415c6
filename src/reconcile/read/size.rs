//! What the hub refuses to take from a system.

use crate::config::Domain;
use crate::connector::{Read, Row};
use crate::reconcile::references;
use crate::reconcile::rules::context::ContextRules;
use crate::reconcile::rules::translate::Translator;
use crate::record::{Record, Reference, Value};

const VALUE_OVERHEAD: usize = 16;

/// Makes unreadable a row that the hub cannot take.
pub fn refuse_unfit(context: &ContextRules, read: &mut Read) {
    if let Read::Found(row) = read
        && let Err(why) = check(&context.translator, &row.fields)
    {
        *read = Read::Unreadable(why);
    }
}

/// Refuses fields that are too large or too deep to store, or that hold references where none may be.
fn check(translator: &Translator, fields: &Record) -> Result<(), String> {
    let (mut room, mut has_references) = (Row::MAX_BYTES, false);
    for (name, value) in fields.iter() {
        measure(value, name.as_str().len(), 0, &mut room)
            .map_err(|limit| format!("field {name:?} {limit}"))?;
        references::visit(value, &mut |_| has_references = true);
    }
    if has_references { check_references(translator.domain(), &translator.view(fields)) } else { Ok(()) }
}

fn measure(value: &Value, name: usize, depth: usize, room: &mut usize) -> Result<(), String> {
    let size = match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Decimal(number) => number.as_str().len(),
        _ => 0,
    };
    *room = (room.checked_sub(VALUE_OVERHEAD + name + size))
        .ok_or_else(|| format!("takes the row past the limit of {} MiB", Row::MAX_BYTES >> 20))?;
    match value {
        Value::List(_) | Value::Structure(_) if depth == Row::MAX_DEPTH => {
            Err(format!("nests more than {} deep", Row::MAX_DEPTH))
        }
        Value::List(elements) => elements.iter().try_for_each(|element| measure(element, 0, depth + 1, room)),
        Value::Structure(parts) => {
            parts.iter().try_for_each(|(name, part)| measure(part, name.as_str().len(), depth + 1, room))
        }
        _ => Ok(()),
    }
}

/// Refuses references that the hub could not translate, and would hand to other systems as they are.
fn check_references(domain: &Domain, view: &Record) -> Result<(), String> {
    for (name, value) in view.iter() {
        let mut mistake = None;
        references::visit(value, &mut |reference| {
            if domain.fields.get(name).is_none_or(|field| field.refers_to.is_none()) {
                mistake = Some("holds a reference, but its domain does not say what it refers to");
            } else if !matches!(reference, Reference::Row(_)) {
                mistake = Some("refers to a hub record, where a row id is expected");
            }
        });
        if let Some(mistake) = mistake {
            return Err(format!("field {name:?} {mistake}"));
        }
    }
    Ok(())
}
