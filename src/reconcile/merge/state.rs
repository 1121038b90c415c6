//! A merge under way: acting on the table's verdicts, and keeping origins and the journal.

use super::cell::Cell;
use super::table::{Base, Choice, Judge, Verdict};
use super::unconfirmed::TypedOver;
use super::{rank, table};
use crate::config::Winner;
use crate::reconcile::effects::Effects;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Value};
use crate::store::{Bases, Event, HubRecord, Origin};

pub struct Merge<'a> {
    pub env: Env<'a>,
    pub record: HubRecord,
    pub bases: Bases,
    /// Where the row's values come from.
    pub origin: Origin,
    pub typed_over: TypedOver,
    pub effects: Effects,
}

impl<'a> Merge<'a> {
    /// Merges a cell that a user has changed from `agreed` to `row`.
    pub fn edit_cell(
        &mut self,
        cell: &Cell<'_>,
        agreed: Option<&Value>,
        hub: Option<&Value>,
        row: Option<&Value>,
    ) -> Choice {
        let is_contested = self.bases.contested.remove(&cell.id) || self.may_undo_clear(cell, hub, row);
        let base = if is_contested { Base::Contested(agreed) } else { Base::Known(agreed) };
        let choice = self.settle(cell, table::merge_cell(base, hub, row), hub, row);
        self.credit(cell, hub, if choice == Choice::Take { row } else { hub }, row);
        choice
    }

    /// Finds the winner if the verdict is a conflict. The loser goes to the journal and the report.
    pub fn settle(
        &mut self,
        cell: &Cell<'_>,
        verdict: Verdict,
        hub: Option<&Value>,
        row: Option<&Value>,
    ) -> Choice {
        let winner = match verdict {
            Verdict::Plain(choice) => return choice,
            Verdict::Conflict(Judge::HubWins) => Winner::Hub,
            Verdict::Conflict(Judge::RowWins) => Winner::Incoming,
            // The hub's value may have reached the row before its user edited it. The edit is then the later
            // one, and no policy may overwrite it on the guess that it was not.
            Verdict::Conflict(Judge::Policy) if self.unseen_values(cell).any(|sent| sent.as_ref() == hub) => {
                Winner::Incoming
            }
            Verdict::Conflict(Judge::Policy) => self.by_policy(cell, hub, row),
        };
        self.show_conflict(cell, winner, hub, row);
        if winner == Winner::Hub { Choice::Keep } else { Choice::Take }
    }

    pub fn show_conflict(
        &mut self,
        cell: &Cell<'_>,
        winner: Winner,
        hub: Option<&Value>,
        row: Option<&Value>,
    ) {
        let ours = (hub, &self.record.origin_of(&cell.id).connector);
        let theirs = (row, &self.origin.connector);
        match winner {
            Winner::Hub => self.effects.conflict(&cell.id.field, ours, theirs),
            Winner::Incoming => self.effects.conflict(&cell.id.field, theirs, ours),
        }
    }

    fn by_policy(&self, cell: &Cell<'_>, hub: Option<&Value>, row: Option<&Value>) -> Winner {
        rank::winner(self.env.collection, cell, (hub, self.record.origin_of(&cell.id)), (row, &self.origin))
    }

    /// What the hub had in a cell at each write that the row's user may have typed over.
    fn unseen_values(&self, cell: &Cell<'_>) -> impl Iterator<Item = Option<Value>> {
        let is_cell = |it: &&Value| elements::cell(self.env.domain(), cell.field, Some(it)) == cell.id;
        let writes = cell.members().iter().filter_map(|member| self.typed_over.get(member)).flatten();
        writes.map(move |sent| match cell.id.element {
            None => cell.pack(|member| sent.get(member)),
            Some(_) => sent.elements(cell.field).iter().find(is_cell).cloned(),
        })
    }

    /// Whether the row brings back what a user has cleared, and its own user may not have seen that clear.
    fn may_undo_clear(&self, cell: &Cell<'_>, hub: Option<&Value>, row: Option<&Value>) -> bool {
        let is_back = |member: &FieldName| {
            cell.part(hub, member).is_none()
                && cell.part(row, member).is_some()
                && self.was_cleared(cell, member)
        };
        self.unseen_values(cell).next().is_some() && cell.members().iter().any(is_back)
    }

    /// Whether a member that the hub has no value for has had one, which a user removed. A cell's origin
    /// outlasts its value for this purpose.
    pub fn was_cleared(&self, cell: &Cell<'_>, member: &FieldName) -> bool {
        self.record.origins.contains_key(&cell.id_of_clear(member))
    }

    pub fn note_clear(&mut self, cell: &Cell<'_>, member: &FieldName) {
        self.record.origins.insert(cell.id_of_clear(member), self.origin.clone());
    }

    /// The context in which the hub's value of a cell was entered.
    pub fn source(&self, cell: &Cell<'_>) -> Option<&'a ContextRules> {
        self.env.collection.source_of(self.record.origin_of(&cell.id))
    }

    /// Makes this context the cell's origin if it changed it, or entered the same value and ranks higher.
    pub fn credit(
        &mut self,
        cell: &Cell<'_>,
        before: Option<&Value>,
        after: Option<&Value>,
        row: Option<&Value>,
    ) {
        let is_entered =
            row == after && (self.bases.are_known() || after.is_some_and(|value| !value.is_blank()));
        let outranks = || {
            self.source(cell).is_none_or(|source| source.id != self.env.context.id)
                && self.by_policy(cell, after, row) == Winner::Incoming
        };
        if before != after || is_entered && outranks() {
            self.record.origins.insert(cell.id.clone(), self.origin.clone());
        }
    }

    /// Changes a whole field of the record.
    pub fn set_field(&mut self, field: &FieldName, value: Option<&Value>) {
        let before = self.record.fields.get(field).cloned();
        self.journal(field, before.as_ref(), value);
        self.record.fields.put(field, value);
    }

    pub fn journal(&mut self, field: &FieldName, before: Option<&Value>, after: Option<&Value>) {
        if before != after {
            self.record.keys = None;
            let event =
                Event::Changed { field: field.clone(), before: before.cloned(), after: after.cloned() };
            self.effects.record(&self.origin.connector, event);
        }
    }

    pub fn resend(&mut self, field: &FieldName) {
        if self.env.context.receives_edit(field) && elements::counts(self.env.domain(), field) {
            self.bases.resend.insert(field.clone());
        }
    }
}
