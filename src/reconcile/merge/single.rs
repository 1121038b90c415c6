//! Merging a single field or a group. This works out what the row's value amounts to in the hub, and the
//! [`table`] does the rest.

use super::cell::Cell;
use super::state::Merge;
use super::table;
use super::table::Base;
use crate::config::Winner;
use crate::reconcile::meaning::compare;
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
    if !is_late && references::is_awaited(context, &merge.bases, cell.field) {
        merge.bases.contested.insert(cell.id.clone());
    }
    let choice = if is_late && hub.is_none() && row.is_some() && merge.bases.contested.remove(&cell.id) {
        merge.settle(cell, table::merge_cell(Base::Cleared, hub, row), hub, row)
    } else {
        merge.edit_cell(cell, agreed.as_ref(), hub, row)
    };
    store(merge, cell, choice.of(hub, row).as_ref(), row);
}

/// The field has no base.
pub fn join(merge: &mut Merge<'_>, cell: &Cell<'_>, seen: &Record, observed: &Record) {
    let joining = Joining { merge, cell, seen, observed };
    let base = if joining.undoes_clear() { Base::Cleared } else { Base::Unknown };
    let hub = cell.pack(|member| merge.record.fields.get(member));
    let whole_hub = cell.pack(|member| joining.whole_hub_value(member));
    let entered = cell.pack(|member| joining.entered(member));
    let whole_row = cell.pack(|member| joining.whole_row_value(member));
    let is_cleared = matches!(base, Base::Cleared);
    let (hub, row) = (hub.as_ref(), whole_row.as_ref());
    let ours = if is_cleared { hub } else { whole_hub.as_ref() };
    // The hub's value was taken for a cut of the row's, but a user typed it that short. So it loses a conflict.
    if ours != hub && ours == row && merge.record.origin_of(&cell.id).is_typed {
        merge.show_conflict(cell, Winner::Incoming, hub, row);
    }
    let merged = merge.settle(cell, table::merge_cell(base, ours, row), ours, row).of(ours, row);
    // A row that is joined again may have the hub's value only because it was sent it.
    if !is_cleared && (!merge.bases.are_known() || merged.as_ref() != hub) {
        merge.credit(cell, hub, merged.as_ref(), entered.as_ref());
    }
    // A blank is as good as nothing, so it is not worth a write.
    store(merge, cell, merged.as_ref(), row.filter(|row| merged.is_some() || !row.is_blank()));
}

/// The two sides of a join, for each member of a cell.
struct Joining<'a> {
    merge: &'a Merge<'a>,
    cell: &'a Cell<'a>,
    seen: &'a Record,
    observed: &'a Record,
}

impl Joining<'_> {
    /// The row's value, unless it is its system's default or refers to an unknown row.
    fn entered(&self, member: &FieldName) -> Option<&Value> {
        let Merge { env, record, bases, .. } = self.merge;
        let is_default = |value: &Value| {
            bases.are_known()
                && (record.fields.get(member).is_none() || bases.agreed.get(member).is_none())
                && track_record::has_filled_in(env.track_record, member, value)
                && self.seen.get(member) == Some(value)
        };
        self.observed.get(member).filter(|value| !references::is_unresolved(value) && !is_default(value))
    }

    /// The hub's value, or the row's if the hub's came from a system that would have cut or dropped that.
    fn whole_hub_value(&self, member: &FieldName) -> Option<&Value> {
        let hub = self.merge.record.fields.get(member);
        let is_damaged_from = |row: &&Value| {
            self.merge.source(self.cell).is_some_and(|source| match hub {
                Some(hub) => source.cuts_to(member, row, hub),
                None => source.drops(member),
            })
        };
        self.entered(member)
            .filter(is_damaged_from)
            .filter(|_| self.merge.env.context.gives_edit(member))
            .or(hub)
    }

    /// The row's value, or the hub's if the row has only what its system leaves of that, spells it in
    /// another way, or has no say.
    fn whole_row_value(&self, member: &FieldName) -> Option<&Value> {
        let (context, bases) = (self.merge.env.context, &self.merge.bases);
        // A new mapping may have cost the row its base, and its value still be what is left of the hub's.
        let was_sent = bases.are_known() && !bases.local_edits.contains(member) && context.may_damage(member);
        match (self.merge.record.fields.get(member), self.entered(member)) {
            (Some(hub), Some(row))
                if context.cuts_to(member, hub, row) || was_sent && damage::is_cut_of(hub, row) =>
            {
                Some(hub)
            }
            (hub, _)
                if compare::are_respelt(
                    context.domain(),
                    member,
                    &self.merge.record.fields,
                    self.observed,
                ) =>
            {
                hub
            }
            (hub, _)
                if self.is_outdated(member)
                    && (hub.is_some() || self.merge.was_cleared(self.cell, member)) =>
            {
                hub
            }
            (hub, None) if context.drops(member) => hub,
            (hub, _) if !context.gives_edit(member) => hub,
            (_, row) => row,
        }
    }

    /// Whether the hub is known to have a later value than the row, or a later clear.
    fn is_outdated(&self, member: &FieldName) -> bool {
        let bases = &self.merge.bases;
        !bases.are_known()
            && bases.resend.contains(member)
            && bases.agreed.get(member) == self.entered(member)
    }

    /// Whether the row would fill what a user has cleared. That clear is an edit, which the row has not heard of.
    fn undoes_clear(&self) -> bool {
        let Merge { env, record, bases, .. } = self.merge;
        let is_filled = |value: Option<&Value>| value.is_some_and(|value| !value.is_blank());
        self.cell.members().iter().any(|member| {
            !is_filled(record.fields.get(member))
                && is_filled(self.entered(member))
                && env.context.gives_edit(member)
                && !self.is_outdated(member)
                && (self.merge.was_cleared(self.cell, member)
                    || bases.are_known() && is_filled(bases.agreed.get(member)))
        })
    }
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
