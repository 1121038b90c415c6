//! Merging a single field or a group. This works out what the row's value amounts to in the hub, and the
//! [`table`] does the rest.

use super::cell::Cell;
use super::state::Merge;
use super::table;
use super::table::Base;
use crate::config::Winner;
use crate::reconcile::references;
use crate::reconcile::rules::track_record;
use crate::reconcile::values::damage;
use crate::record::{FieldName, Record, Value};

/// A user has changed the field from what it was in `seen`.
pub fn edit(merge: &mut Merge<'_>, cell: &Cell<'_>, seen: &Record, observed: &Record) {
    let context = merge.env.context;
    let before = cell.pack(|member| seen.get(member));
    let after =
        cell.pack(|member| if context.gives_edit(member) { observed.get(member) } else { seen.get(member) });
    let agreed = cell.pack(|member| merge.bases.agreed.get(member));
    let hub = cell.pack(|member| merge.record.fields.get(member));
    let row = damage::graft(agreed.as_ref(), before.as_ref(), after.as_ref(), context.lossiness(cell.field));
    let (hub, row) = (hub.as_ref(), row.as_ref());
    // A user may clear what the hub never took.
    if before.is_some() && after.is_none() && hub.is_none() {
        merge.note_clear(cell, cell.field);
    }
    // A reference that has only now been resolved was entered before the hub's last change.
    let is_late = before.as_ref().is_some_and(references::is_unresolved);
    let choice = if is_late && hub.is_none() && row.is_some() && merge.bases.contested.remove(&cell.id) {
        merge.settle(cell, table::merge_cell(Base::Cleared, hub, row), hub, row)
    } else {
        merge.edit_cell(cell, agreed.as_ref(), hub, row)
    };
    store(merge, cell, choice.of(hub, row).as_ref(), row);
}

/// The field has no base.
pub fn join(merge: &mut Merge<'_>, cell: &Cell<'_>, seen: &Record, observed: &Record) {
    let (context, source) = (merge.env.context, merge.source(cell));
    let (fields, bases) = (&merge.record.fields, &merge.bases);
    let is_default = |member: &FieldName, value: &Value| {
        bases.are_known()
            && (fields.get(member).is_none() || bases.agreed.get(member).is_none())
            && track_record::has_filled_in(merge.env.track_record, member, value)
            && seen.get(member) == Some(value)
    };
    let entered = |member: &FieldName| {
        observed.get(member).filter(|value| !references::is_unresolved(value) && !is_default(member, value))
    };
    // A new mapping may have cost the row its base, and its value still be what is left of the hub's.
    let was_sent = |member: &FieldName| {
        bases.are_known() && !bases.local_edits.contains(member) && context.may_damage(member)
    };
    // On either side, a value that its system's limits explain as damage counts as the whole value.
    let ours = cell.pack(|member| match (fields.get(member), entered(member), source) {
        (Some(ours), Some(theirs), Some(source))
            if source.cuts_to(member, theirs, ours) && context.gives_edit(member) =>
        {
            Some(theirs)
        }
        (None, Some(theirs), Some(source)) if source.drops(member) && context.gives_edit(member) => {
            Some(theirs)
        }
        (ours, ..) => ours,
    });
    let theirs = cell.pack(|member| match (fields.get(member), entered(member)) {
        (Some(ours), Some(theirs)) if context.cuts_to(member, ours, theirs) => Some(ours),
        (Some(ours), Some(theirs)) if was_sent(member) && damage::could_be_left_of(ours, theirs) => {
            Some(ours)
        }
        (ours, None) if context.drops(member) => ours,
        (ours, theirs) if ours == theirs || !context.gives_edit(member) => ours,
        (_, theirs) => theirs,
    });
    // A blank that a user made is an edit, and a row that has not heard of it does not fill it.
    let is_filled = |value: Option<&Value>| value.is_some_and(|value| !value.is_blank());
    let undoes_clear = cell.members().iter().any(|member| {
        !is_filled(fields.get(member))
            && is_filled(entered(member))
            && context.gives_edit(member)
            && (merge.was_cleared(cell, member) || bases.are_known() && is_filled(bases.agreed.get(member)))
    });
    let (hub, entered) = (cell.pack(|member| fields.get(member)), cell.pack(entered));
    let (hub, theirs) = (hub.as_ref(), theirs.as_ref());
    let (base, ours) = if undoes_clear { (Base::Cleared, hub) } else { (Base::Unknown, ours.as_ref()) };
    // The hub's shorter value only looks cut: a user typed it so.
    if ours != hub && ours == theirs && merge.record.origin_of(&cell.id).is_typed {
        merge.show_conflict(cell, Winner::Incoming, hub, theirs);
    }
    let merged = merge.settle(cell, table::merge_cell(base, ours, theirs), ours, theirs).of(ours, theirs);
    // A row that is joined again may have the hub's value only because it was sent it.
    if !undoes_clear && (!merge.bases.are_known() || merged.as_ref() != hub) {
        merge.credit(cell, hub, merged.as_ref(), entered.as_ref());
    }
    // A blank is as good as nothing, so it is not worth a write.
    store(merge, cell, merged.as_ref(), theirs.filter(|theirs| merged.is_some() || !theirs.is_blank()));
}

fn store(merge: &mut Merge<'_>, cell: &Cell<'_>, hub: Option<&Value>, agreed: Option<&Value>) {
    for member in cell.members() {
        let value = cell.part(hub, member);
        if value.is_none() && merge.record.fields.get(member).is_some() {
            merge.note_clear(cell, member);
        }
        merge.set_field(member, value);
        merge.bases.agreed.put(member, cell.part(agreed, member));
    }
}
