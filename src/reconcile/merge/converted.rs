//! Joining a row and a record of which one is only what an adapter has made of the other.

use super::cell::Cell;
use super::state::Merge;
use crate::reconcile::rules::context::ContextRules;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record};

/// Settles the fields in which that is all the difference, and returns them. The hub gets the original.
pub fn join(merge: &mut Merge<'_>, fields: &[FieldName], observed: &Record) -> Vec<FieldName> {
    let (context, domain) = (merge.env.context, merge.env.domain());
    let mut settled = Vec::new();
    for converter in merge.env.collection.contexts.iter().filter(|it| it.capabilities.converts.is_some()) {
        let (hub, is_own) = (merge.record.fields.clone(), converter.id == context.id);
        let (original, copy) = if is_own { (&hub, observed) } else { (observed, &hub) };
        let Some(converted) = as_held_by(converter, original) else { continue };
        for field in fields.iter().filter(|it| elements::counts(domain, it)) {
            let unit = domain.unit(field);
            let is_same = |one: &Record, other: &Record| {
                unit.iter().all(|member| elements::same(domain, member, one.get(member), other.get(member)))
            };
            let is_from_there =
                merge.source(&Cell::of_field(domain, field)).is_some_and(|it| it.id == converter.id);
            // With nothing on one side, the join fills it in as usual.
            let is_filled = unit.iter().any(|member| copy.get(member).is_some());
            if is_filled
                && !settled.contains(field)
                && !is_same(original, copy)
                && is_same(&converted, copy)
                && (is_own || is_from_there && unit.iter().all(|member| context.gives_edit(member)))
            {
                for member in &unit {
                    let is_held = is_own || context.translator.holds(member);
                    let value = if is_held { original.get(member) } else { hub.get(member) };
                    merge.set_field(member, value);
                    merge.bases.agreed.put(member, value);
                }
                settled.extend(unit);
            }
        }
    }
    settled
}

/// What a context would show of these fields, once it had been sent them.
fn as_held_by(context: &ContextRules, fields: &Record) -> Option<Record> {
    let written = fields.iter().flat_map(|(field, _)| context.translator.write(field, fields));
    let row = written.filter_map(|(theirs, value)| Some((theirs, value?))).collect();
    Some(context.view(&context.convert(&row)?))
}
