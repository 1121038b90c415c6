//! Taking out of a row what another program has mangled there, such as the plus that a spreadsheet drops.

use crate::record::{FieldName, Patch, Record};
use crate::store::{Action, Body, ContextId, Link, UnmatchedRow};

/// Puts back the damaged parts of a row that has just been read, and returns the fields that had any. `undo` is
/// the connector's knowledge of such damage: given an earlier row and this one, what to put back.
pub fn restore(
    body: &Body,
    context: ContextId,
    fields: &mut Record,
    undo: impl Fn(&Record, &Record) -> Patch,
) -> Vec<FieldName> {
    let link = body.record().and_then(|entry| entry.link(context));
    let unlinked = body.unmatched().map(UnmatchedRow::fields).unwrap_or_default();
    let contents = link.map_or_else(|| vec![&unlinked], last_contents);
    let is_accounted_for =
        |field: &FieldName, now: &Record| contents.iter().any(|last| last.get(field) == now.get(field));
    let mut damaged = Vec::new();
    for last in &contents {
        for (field, value) in undo(last, fields).iter() {
            if !is_accounted_for(field, fields) && !damaged.contains(field) {
                fields.put(field, value);
                damaged.push(field.clone());
            }
        }
    }
    // A program that opened the file before our writes mangles the older values. Made whole, they are known to
    // the guard for what they are.
    let Some(older) = link.and_then(before_writes) else { return damaged };
    for (field, value) in undo(&older, fields).iter() {
        if !is_accounted_for(field, fields) && value.is_some() && value == older.get(field) {
            fields.put(field, value);
            // It is a change after all, so the report must not say that it was ignored.
            damaged.retain(|other| other != field);
        }
    }
    damaged
}

/// What the row may last have held, the likeliest first.
fn last_contents(link: &Link) -> Vec<&Record> {
    if let Some(landed) = link.unseen_write() {
        return vec![&landed.row];
    }
    let in_doubt = link.intents.iter().rev().filter(|intent| intent.action != Action::Delete);
    in_doubt.map(|intent| &intent.row).chain([&link.bases.seen]).collect()
}

/// The row as it was before the hub's writes to it, if there were any.
fn before_writes(link: &Link) -> Option<Record> {
    if link.past.overwritten.is_empty() && link.unseen_write().is_none() {
        return None;
    }
    let mut row = link.bases.seen.clone();
    let is_being_written =
        |field| link.unseen_write().is_some_and(|it| it.row.get(field) != link.bases.seen.get(field));
    for (field, value) in link.past.overwritten.iter().filter(|(field, _)| !is_being_written(*field)) {
        row.put(field, Some(value));
    }
    Some(row)
}
