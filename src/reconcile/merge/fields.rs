//! Going through a row field by field, to find what there is to merge.

use std::collections::BTreeSet;

use super::cell::Cell;
use super::series::Move;
use super::set::Set;
use super::state::Merge;
use super::unconfirmed::TypedOver;
use super::{converted, series, single, unconfirmed};
use crate::config::Rule;
use crate::reconcile::effects::Effects;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Bases, CellId, HubRecord, Origin};

/// A row, in the hub's field names and record ids.
pub struct Incoming<'a> {
    /// What it last held, after any writes of ours.
    pub seen: &'a Record,
    /// What it holds now.
    pub observed: &'a Record,
    pub origin: Origin,
    pub typed_over: TypedOver,
}

pub struct Merged {
    pub record: HubRecord,
    pub bases: Bases,
    pub effects: Effects,
    pub found: Findings,
}

/// What a merge found in a row.
#[derive(Default)]
pub struct Findings {
    /// A user's edit was merged, whether or not it won.
    pub edit: bool,
    /// A user's edit was not, because this context does not give that field.
    pub local_edit: bool,
    pub hub_changed: bool,
    /// The references that the user edited, even to what the hub had already.
    pub edited_references: Vec<CellId>,
}

/// What has become of a field of the row.
#[derive(Clone, Copy)]
struct FieldState {
    is_edited: bool,
    /// It has no base that can be used.
    must_join: bool,
}

/// What a pass through a row's fields carries from one to the next.
struct Pass<'a> {
    /// Nothing at all is known of the row.
    is_first_sight: bool,
    merged_groups: BTreeSet<&'a FieldName>,
    found: Findings,
}

pub fn merge(env: Env<'_>, record: HubRecord, bases: Bases, row: Incoming<'_>) -> Merged {
    let Incoming { seen, observed, origin, typed_over } = row;
    let (domain, before) = (env.domain(), record.fields.clone());
    let is_first_sight = !bases.are_known()
        && seen.is_empty()
        && bases.unconfirmed.is_empty()
        && bases.respellings.is_empty()
        && bases.local_edits.is_empty();
    let agreed = domain.is_scheduled().then(|| bases.agreed.clone());
    let mut merge = Merge { env, record, bases, origin, typed_over, effects: Effects::default() };
    let mut pass = Pass { is_first_sight, merged_groups: BTreeSet::new(), found: Findings::default() };
    let mut fields = fields_to_visit(&merge, seen, observed);
    let is_join = is_first_sight && !before.is_empty();
    let settled = if is_join { converted::join(&mut merge, &fields, observed) } else { Vec::new() };
    fields.retain(|field| !settled.contains(field));
    // What is tied to the occurrences of a series waits until it is known when those are.
    let mut tied = Vec::from_iter(fields.extract_if(.., |field| series::is_tied(domain, field)));
    fields.iter().for_each(|field| visit(&mut merge, &mut pass, field, seen, observed));
    let moved = agreed.and_then(|agreed| Move::of(&merge, before.clone(), agreed));
    if let Some(moved) = &moved {
        for field in moved.fields(&merge).into_iter().filter(|field| !settled.contains(field)) {
            tied.retain(|other| *other != field);
            moved.merge(&mut merge, &field, [seen, observed], |merge, seen, observed| {
                visit(merge, &mut pass, &field, seen, observed);
            });
        }
    }
    tied.iter().for_each(|field| visit(&mut merge, &mut pass, field, seen, observed));
    if !tied.is_empty() && moved.is_none() {
        series::keep_changed_occurrences(&mut merge, [&before, observed]);
    }
    let mut found = pass.found;
    found.hub_changed = !elements::same_content(domain, &before, &merge.record.fields);
    if found.hub_changed {
        follow_change(&mut merge, &before, observed);
    }
    Merged { record: merge.record, bases: merge.bases, effects: merge.effects, found }
}

fn visit<'a>(
    merge: &mut Merge<'a>,
    pass: &mut Pass<'a>,
    field: &FieldName,
    seen: &Record,
    observed: &Record,
) {
    let (context, domain) = (merge.env.context, merge.env.domain());
    let rule = domain.rule(field);
    let may_be_alike =
        pass.is_first_sight && matches!(rule, Rule::Single | Rule::Set(_)) && context.gives_edit(field);
    if may_be_alike
        && let Some(value) = observed.get(field)
        && merge.record.fields.get(field) == Some(value)
    {
        return join_alike(merge, field, rule, value);
    }
    let state = examine(merge, field, seen, observed);
    match rule {
        Rule::Identity if state.must_join => fill_identity(merge, field, observed.get(field)),
        Rule::Identity | Rule::Volatile => {}
        _ if !state.must_join && !state.is_edited => {}
        _ if !context.gives_edit(field) => {
            pass.found.local_edit |= !state.must_join;
            keep_local(merge, field, observed.get(field), state.must_join);
        }
        Rule::Group(name) if !pass.merged_groups.insert(name) => {}
        _ => {
            if merge.bases.are_known() {
                pass.found.edit |= state.is_edited;
                if context.reference_fields.contains_key(field) {
                    pass.found.edited_references.extend(elements::changed_in(domain, field, seen, observed));
                }
            }
            take(merge, field, state, seen, observed);
        }
    }
}

/// The fields that have changed in the row, or all of them if the configuration has.
fn fields_to_visit(merge: &Merge<'_>, seen: &Record, observed: &Record) -> Vec<FieldName> {
    let (context, bases) = (merge.env.context, &merge.bases);
    let mut fields = Vec::from_iter(&bases.local_edits);
    if bases.revision < context.revision() {
        let all = observed.zip(&merge.record.fields).chain(seen.zip(&bases.agreed));
        fields.extend(all.map(|(field, ..)| field).chain(context.translator.implicit_fields()));
    } else {
        fields.extend(seen.differences(observed).map(|(field, ..)| field));
    }
    fields.sort();
    fields.dedup();
    fields.into_iter().cloned().collect()
}

/// Also notes what a change of limits or of configuration means for the field.
fn examine(merge: &mut Merge<'_>, field: &FieldName, seen: &Record, observed: &Record) -> FieldState {
    let (env, context, bases) = (merge.env, merge.env.context, &mut merge.bases);
    let (before, now, history) = (seen.get(field), observed.get(field), context.config.of(field));
    // A field that the system now holds just as much of as it has room for may have been edited, or cut.
    let is_cut = before.zip(now).is_some_and(|(before, now)| context.cuts_to(field, before, now));
    if is_cut && context.gives_edit(field) {
        let cut = elements::differing(seen.elements(field), observed.elements(field));
        unconfirmed::leave(env, bases, field, &cut, observed, &mut merge.effects);
    }
    let is_dropped =
        now.is_none() && (context.translator.lacks(field) || context.translator.is_extension(field));
    let is_edited = !elements::same(env.domain(), field, before, now) && !is_cut && !is_dropped;
    let Some(revision) = bases.revision else { return FieldState { is_edited, must_join: true } };

    let is_remapped = history.read_since > revision;
    // A value that was left as found is not joined, since it may still be the system's own.
    let is_left = |cell: &CellId| cell.element.is_none() && env.domain().unit(field).contains(&cell.field);
    let must_join = !bases.unconfirmed.iter().any(is_left)
        && (is_remapped || bases.local_edits.contains(field) && context.gives_edit(field));
    // A new mapping may read another value, of which nobody has been told.
    if is_remapped && !is_cut && bases.unconfirmed.contains(&CellId::of_field(field)) {
        unconfirmed::leave(env, bases, field, &[], observed, &mut merge.effects);
    }
    if history.write_since > revision {
        merge.resend(field);
    }
    FieldState { is_edited, must_join }
}

/// Most fields of a join are alike on both sides, so there is nothing to merge. The row may still rank higher as
/// their origin.
fn join_alike(merge: &mut Merge<'_>, field: &FieldName, rule: &Rule, value: &Value) {
    let mut credit = |cell: Cell<'_>, value| merge.credit(&cell, Some(value), Some(value), Some(value));
    match rule {
        Rule::Set(rule) => {
            value.elements().iter().for_each(|it| credit(Cell::of_element(field, rule, it), it))
        }
        _ => credit(Cell::of_single(field), value),
    }
    merge.bases.agreed.put(field, Some(value));
}

fn take(merge: &mut Merge<'_>, field: &FieldName, state: FieldState, seen: &Record, observed: &Record) {
    let (context, domain) = (merge.env.context, merge.env.domain());
    let (before, now) = (seen.elements(field), observed.elements(field));
    let has_lost_some = || match domain.rule(field) {
        Rule::Set(rule) => elements::pair(rule, before, now).contains(&None),
        _ => now.len() < before.len(),
    };
    // A join would fill in what a user has just removed. So the row is joined as it was, and then edited.
    let is_edit = !state.must_join || state.is_edited && has_lost_some();
    let joined = state.must_join.then_some(if is_edit { seen } else { observed });
    let cell = Cell::of_field(domain, field);
    if let Rule::Set(rule) = domain.rule(field) {
        let set = Set { field, rule };
        if let Some(row) = joined {
            set.join(merge, row.elements(field));
        }
        if is_edit {
            set.edit(merge, before, now);
        }
    } else {
        if let Some(row) = joined {
            single::join(merge, &cell, seen, row);
        }
        if is_edit {
            single::edit(merge, &cell, seen, observed);
        }
    }
    merge.bases.local_edits.retain(|edited| !(cell.members().contains(edited) && context.gives_edit(edited)));
}

/// The row's value does not enter the hub. It is reverted, or stands until the hub changes that cell.
fn keep_local(merge: &mut Merge<'_>, field: &FieldName, value: Option<&Value>, is_join: bool) {
    let (context, domain, hub) = (merge.env.context, merge.env.domain(), &merge.record.fields);
    if is_join {
        // What the hub has is owed to a newly joined row, but nothing of the row's own is cleared.
        let shared = match domain.rule(field) {
            Rule::Set(rule) => {
                let row = value.map_or(&[][..], Value::elements);
                let paired = row.iter().zip(elements::pair(rule, row, hub.elements(field)));
                elements::to_value(paired.filter_map(|(element, pair)| pair.map(|_| element.clone())))
            }
            _ => hub.get(field).and(value).cloned(),
        };
        merge.bases.agreed.put(field, shared.as_ref());
    }
    let is_own = !elements::same(domain, field, hub.get(field), value) && (value.is_some() || !is_join);
    if context.mirrors(field) {
        merge.resend(field);
    } else if is_own && context.translator.meaning(field).is_some() {
        merge.bases.local_edits.insert(field.clone());
    } else {
        merge.bases.local_edits.remove(field);
    }
}

fn fill_identity(merge: &mut Merge<'_>, field: &FieldName, value: Option<&Value>) {
    let is_wanted = merge.record.fields.get(field).is_none() && merge.env.context.gives_edit(field);
    if is_wanted && value.is_some_and(|value| !value.is_blank()) {
        merge.set_field(field, value);
    }
}

/// Volatile fields travel with a real change, and what is computed for this system follows from it.
fn follow_change(merge: &mut Merge<'_>, before: &Record, observed: &Record) {
    let (context, translator) = (merge.env.context, &merge.env.context.translator);
    for (field, value) in observed.iter() {
        if *context.domain().rule(field) == Rule::Volatile && context.gives_edit(field) {
            merge.set_field(field, Some(value));
        }
    }
    for field in translator.implicit_fields().filter(|field| translator.is_computed(field)) {
        if translator.write(field, before) != translator.write(field, &merge.record.fields) {
            merge.resend(field);
        }
    }
}
