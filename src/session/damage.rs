//! Having a connector take out of a row what another program has mangled there.

use super::Session;
use crate::reconcile::Scene;
use crate::record::{FieldName, Record};
use crate::store::{Action, Entry, Link};

/// What the row may last have held, the likeliest first.
fn last_contents(link: &Link) -> Vec<&Record> {
    if let Some(landed) = link.unseen_write() {
        return vec![&landed.row];
    }
    let in_doubt = link.intents.iter().rev().filter(|intent| intent.action != Action::Delete);
    in_doubt.map(|intent| &intent.row).chain([&link.seen]).collect()
}

/// The row as it was before the hub's writes to it, if there were any.
fn before_writes(link: &Link) -> Option<Record> {
    if link.overwritten.is_empty() && link.unseen_write().is_none() {
        return None;
    }
    let mut row = link.seen.clone();
    let is_being_written =
        |field| link.unseen_write().is_some_and(|it| it.row.get(field) != link.seen.get(field));
    for (field, value) in link.overwritten.iter().filter(|(field, _)| !is_being_written(*field)) {
        row.put(field, Some(value));
    }
    Some(row)
}

impl Session<'_> {
    /// Puts back the damaged parts of a row that has just been read. Returns the fields that had any.
    pub(super) fn undo_damage(
        &self,
        scene: Scene<'_>,
        entry: Option<&Entry>,
        fields: &mut Record,
    ) -> Vec<FieldName> {
        let plug = self.setup.plugs.iter().find(|plug| plug.settings.name == scene.side.connector);
        let Some(plug) = plug else { return Vec::new() };
        let nothing = Record::new();
        let link = entry.and_then(|entry| entry.link(scene.side.id));
        let contents = link.map_or_else(|| vec![&nothing], last_contents);
        let mut damaged = Vec::new();
        for last in &contents {
            for (field, value) in plug.connector.undo_damage(scene.domain(), last, fields).iter() {
                let is_accounted_for = contents.iter().any(|last| last.get(field) == fields.get(field));
                if !is_accounted_for && !damaged.contains(field) {
                    fields.put(field, value);
                    damaged.push(field.clone());
                }
            }
        }
        // A program that opened the file before those writes mangles the older values. Made whole, they are
        // known to the guard for what they are.
        let Some(older) = link.and_then(before_writes) else { return damaged };
        for (field, value) in plug.connector.undo_damage(scene.domain(), &older, fields).iter() {
            let is_accounted_for = contents.iter().any(|last| last.get(field) == fields.get(field));
            if !is_accounted_for && value.is_some() && value == older.get(field) {
                fields.put(field, value);
                // It is a change after all, so the report must not say that it was ignored.
                damaged.retain(|other| other != field);
            }
        }
        damaged
    }
}
