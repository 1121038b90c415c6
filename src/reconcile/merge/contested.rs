//! The cells that the hub has changed since a row was last brought up to date.
//!
//! Comparing values misses a change that was taken back, and one that the row could not be sent.

use std::collections::BTreeSet;

use crate::config::Domain;
use crate::reconcile::references;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record};
use crate::store::{Bases, CellId, HubRecord, Key, Link, Pause, RecordEntry};

/// Adds the cells in which a record is ahead of a row. It is done whenever an entry is saved.
pub fn add_changed(domain: &Domain, link: &mut Link, record: &HubRecord) {
    if !link.bases.are_known() || link.row_id().is_none() {
        return link.bases.contested.clear();
    }
    // The record remembers only so many removed elements, and a link that never catches up must not keep more.
    link.bases.contested.retain(|cell| cell.element.is_none() || record.origins.contains_key(cell));
    link.bases.contested.extend(elements::changed_cells(domain, &link.bases.agreed, &record.fields));
}

/// A user has edited these references. Even if that changed nothing in the hub, they are rivals of any that
/// another context has yet to resolve.
pub fn note_reference_edits(context: &ContextRules, entry: &mut RecordEntry, cells: &[CellId]) {
    for link in entry.links_mut().iter_mut().filter(|link| link.context != context.id) {
        if link.bases.targets.rows.values().any(Option::is_none) {
            link.bases.contested.extend(cells.iter().cloned());
        }
    }
}

/// A user's new row has joined with these values. Even those that the hub had already are rivals of an edit that waits
/// behind a filter, and of an owner's delete that waits for the guard.
pub fn note_join(env: Env<'_>, entry: &mut RecordEntry, row: &Record) {
    let (context, (record, links)) = (env.context, entry.parts_mut());
    let is_owners = |link: &Link| env.collection.context(link.context).is_some_and(|it| it.owns_existence);
    let is_waiting =
        |link: &Link| link.is_gone() && is_owners(link) || link.pause() == Some(Pause::RowEdited);
    for link in links.iter_mut().filter(|link| link.context != context.id && is_waiting(link)) {
        let [theirs, ours] =
            [row, &record.fields].map(|it| elements::changed_cells(context.domain(), &Record::new(), it));
        for cell in theirs.into_iter().filter(|cell| ours.contains(cell)) {
            // Or `add_changed` would drop it.
            record.origins.entry(cell.clone()).or_insert_with(|| record.origin.clone());
            link.bases.contested.insert(cell);
        }
    }
}

/// A link has caught up with the hub. Only a value in its row that the hub has not taken is still a rival: a
/// reference to an unknown row, or what was left as found.
pub fn catch_up(context: &ContextRules, bases: &mut Bases) {
    if bases.contested.is_empty() {
        return;
    }
    let held = references::view(context, &bases.seen, &bases.targets);
    let is_unresolved = |field: &&FieldName| held.get(field).is_some_and(references::is_unresolved);
    let unresolved = BTreeSet::from_iter(context.reference_fields.keys().filter(is_unresolved));
    let unconfirmed = BTreeSet::from_iter(bases.unconfirmed.iter().map(|cell| whole_cell(context, cell)));
    bases.contested.retain(|cell| unresolved.contains(&cell.field) || unconfirmed.contains(cell));
}

/// Whether a field, or an element of it, was left as found and the hub has had nothing new for it since.
pub fn is_left_alone(context: &ContextRules, bases: &Bases, field: &FieldName, element: Option<Key>) -> bool {
    let cell = CellId { field: field.clone(), element };
    // The hub changes an element under its own spelling.
    let ours = element
        .and_then(|theirs| bases.our_key(field, theirs))
        .map(|key| CellId { element: Some(key), ..cell.clone() });
    bases.unconfirmed.contains(&cell)
        && !ours.into_iter().chain([whole_cell(context, &cell)]).any(|it| bases.contested.contains(&it))
}

/// A group's members are left as found one by one, but change as one cell.
pub fn whole_cell(context: &ContextRules, cell: &CellId) -> CellId {
    CellId { element: cell.element, ..elements::cell(context.domain(), &cell.field, None) }
}
