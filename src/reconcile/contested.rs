//! The cells that the hub has changed since a row was last brought up to date.
//!
//! Comparing values misses a change that was taken back, and one that the row could not be sent.

use super::{Side, elements, references};
use crate::record::FieldName;
use crate::store::{CellId, Entry, HubRecord, Key, Link};

/// Adds the cells in which a record is ahead of a row.
pub fn note(side: &Side, link: &mut Link, record: &HubRecord) {
    if link.terms == 0 || link.row.is_none() {
        return link.contested.clear();
    }
    // The record remembers only so many removed elements, and a link that never catches up must not keep more.
    link.contested.retain(|cell| cell.element.is_none() || record.origins.contains_key(cell));
    link.contested.extend(elements::changed_cells(side.translator.domain(), &link.agreed, &record.fields));
}

/// A user has edited these references. Even if that changed nothing in the hub, they are rivals of any that
/// another context has yet to resolve.
pub fn second(side: &Side, entry: &mut Entry, cells: &[CellId]) {
    let is_waiting = |link: &&mut Link| link.context != side.id && link.targets.values().any(Option::is_none);
    entry.links.iter_mut().filter(is_waiting).for_each(|link| link.contested.extend(cells.iter().cloned()));
}

/// A link has caught up with the hub. Only a value in its row that the hub has not taken is still a rival: a
/// reference to an unknown row, or what was left as found.
pub fn catch_up(side: &Side, link: &mut Link) {
    if link.contested.is_empty() {
        return;
    }
    let held = references::resolve(side, side.translator.view(&link.seen), &link.targets);
    let unconfirmed = Vec::from_iter(link.unconfirmed.iter().map(|cell| whole_cell(side, cell)));
    link.contested.retain(|cell| {
        held.get(&cell.field).is_some_and(references::is_unresolved) || unconfirmed.contains(cell)
    });
}

/// Whether a field, or an element of it, was left as found and the hub has had nothing new for it since.
pub fn is_left_alone(side: &Side, link: &Link, field: &FieldName, element: Option<Key>) -> bool {
    let cell = CellId { field: field.clone(), element };
    link.unconfirmed.contains(&cell) && !link.contested.contains(&whole_cell(side, &cell))
}

/// A group's members are left as found one by one, but change as one cell.
pub fn whole_cell(side: &Side, cell: &CellId) -> CellId {
    CellId { element: cell.element, ..elements::cell(side.translator.domain(), &cell.field, None) }
}
