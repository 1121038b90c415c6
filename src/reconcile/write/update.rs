//! What to send to a row that is behind its record.

use std::collections::BTreeSet;

use super::stamps;
use crate::config::{ElementKey, Rule};
use crate::reconcile::meaning::compare;
use crate::reconcile::merge::{contested, pairing};
use crate::reconcile::references;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Patch, Record, Value};
use crate::store::{Bases, Targets};

pub struct PlannedUpdate {
    pub changes: Patch,
    /// The hub's names for what it sends.
    pub fields: BTreeSet<FieldName>,
    pub targets: Targets,
}

/// A value with its references as the system's ids. A set leaves out those that have no row there
/// yet; for a single there is then no answer.
pub fn in_row_ids(
    env: Env<'_>,
    field: &FieldName,
    value: Option<&Value>,
    referents: &Referents,
    targets: &mut Targets,
) -> Option<Option<Value>> {
    if env.domain().fields.get(field).is_some_and(|it| it.holds_uids) {
        return Some(value.map(|value| referents.aliases.to_rows(env.domain().rule(field), value, targets)));
    }
    let (Some(target), Some(value)) = (env.context.reference_fields.get(field), value) else {
        return Some(value.cloned());
    };
    match env.domain().rule(field) {
        Rule::Set(_) => Some(elements::to_value(
            value.elements().iter().filter_map(|e| referents.to_rows(*target, e, targets)),
        )),
        _ => referents.to_rows(*target, value, targets).map(Some),
    }
}

/// The fields to compare with what the system holds. A group goes whole.
fn owed(env: Env<'_>, hub: &Record, bases: &Bases) -> BTreeSet<FieldName> {
    let (context, domain, translator) = (env.context, env.domain(), &env.context.translator);
    // A change that the system could not show, as in the cut end of a text, is no reason to write.
    let shows = |field: &&FieldName| {
        matches!(domain.rule(field), Rule::Set(_)) && !translator.is_computed(field)
            || translator.write(field, hub) != translator.write(field, &bases.agreed)
    };
    let computed = translator.implicit_fields().filter(|field| translator.is_computed(field));
    let changed = elements::changed(domain, &bases.agreed, hub).chain(computed).filter(shows);
    // Sending again is no reason to write over a value that may be a user's.
    let resent = bases
        .resend
        .iter()
        .filter(|field| !contested::is_left_alone(context, bases, field, None) || context.mirrors(field));
    let wanted = changed.chain(resent).filter(|field| context.receives_edit(field));
    wanted.flat_map(|field| domain.unit(field)).filter(|field| context.receives_edit(field)).collect()
}

/// `None` if the row has all that it can hold.
pub fn update(env: Env<'_>, hub: &Record, bases: &Bases, referents: &Referents) -> Option<PlannedUpdate> {
    let (context, domain, translator) = (env.context, env.domain(), &env.context.translator);
    let owed = owed(env, hub, bases);
    if owed.is_empty() {
        return None;
    }
    let held = translator.view(&bases.seen);
    let seen = references::resolve(context, held.clone(), &bases.targets);
    let mut targets = Targets { uids: bases.targets.uids.clone(), ..Targets::default() };
    let (mut changes, mut sent) = (Vec::new(), BTreeSet::new());
    for field in &owed {
        let value = match domain.rule(field) {
            Rule::Set(rule) => elements::to_value(set_to_send(
                context,
                bases,
                field,
                rule,
                hub.elements(field),
                seen.elements(field),
            )),
            // No row will ever come for it, and the reference that it replaced must not stay.
            _ if hub
                .get(field)
                .is_some_and(|it| referents.is_dangling(it) && seen.get(field) != Some(it))
                && context.reference_fields.contains_key(field) =>
            {
                None
            }
            _ => hub.get(field).cloned(),
        };
        let Some(value) = in_row_ids(env, field, value.as_ref(), referents, &mut targets) else { continue };
        let (mut source, mut row) = (hub.clone(), bases.seen.clone());
        source.put(field, value.as_ref());
        let mut written = translator.write(field, &source);
        written.retain(|(theirs, value)| bases.seen.get(theirs) != value.as_ref());
        written.iter().for_each(|(theirs, value)| row.put(theirs, value.as_ref()));
        if !elements::same(domain, field, translator.read(field, &row).as_ref(), held.get(field)) {
            changes.extend(written);
            sent.extend(domain.unit(field));
        }
    }
    if changes.is_empty() {
        return None;
    }
    // Even the members that the row has already: a write that lands late must not leave half a group.
    let members = sent
        .iter()
        .filter(|field| matches!(domain.rule(field), Rule::Group(_)) && context.receives_edit(field));
    changes.extend(
        members
            .filter(|field| !context.reference_fields.contains_key(*field))
            .flat_map(|field| translator.write(field, hub)),
    );
    let hub = &stamps::advanced(env, hub, &held);
    for (field, _) in
        hub.iter().filter(|(field, _)| *domain.rule(field) == Rule::Volatile && context.receives_edit(field))
    {
        changes.extend(
            translator
                .write(field, hub)
                .into_iter()
                .filter(|(theirs, value)| bases.seen.get(theirs) != value.as_ref()),
        );
    }
    Some(PlannedUpdate { changes: changes.into_iter().collect(), fields: sent, targets })
}

/// The hub's elements, with those that the system holds first and in its order, so that one with few
/// slots keeps what it has.
fn set_to_send(
    context: &ContextRules,
    bases: &Bases,
    field: &FieldName,
    rule: &ElementKey,
    hub: &[Value],
    seen: &[Value],
) -> Vec<Value> {
    let stands = match bases.resend.contains(field) {
        true => bases.is_unconfirmed(field) && !context.mirrors(field),
        false => bases.is_unconfirmed(field) || bases.local_edits.contains(field),
    };
    if stands {
        return only_changes(context, bases, field, rule, hub, seen);
    }
    let pairs = pairing::pair_seen(bases, field, rule, seen, hub);
    // The row keeps its own spelling of an element, unless a user has changed the hub's.
    let as_spelt = |own: &Value, ours: &Value| {
        let is_as_agreed = |agreed: &Value| {
            compare::are_one_element(rule, agreed, ours) && damage::respell(rule, agreed, ours) == *ours
        };
        let keeps_spelling = damage::has_spellings(rule)
            && own != ours
            && !context.mirrors(field)
            && compare::are_one_element(rule, own, ours)
            && bases.agreed.elements(field).iter().any(is_as_agreed);
        if keeps_spelling { damage::respell(rule, own, ours) } else { ours.clone() }
    };
    // A reference that the hub cannot resolve yet is not the hub's to remove.
    let kept = seen.iter().zip(&pairs).filter_map(|(own, pair)| {
        pair.map(|at| as_spelt(own, &hub[at])).or_else(|| references::is_unresolved(own).then(|| own.clone()))
    });
    kept.chain(elements::unpaired(&pairs, hub.len()).into_iter().map(|at| hub[at].clone())).collect()
}

/// The system's own elements with just the hub's changes made to them, so that its user's edits stand.
fn only_changes(
    context: &ContextRules,
    bases: &Bases,
    field: &FieldName,
    rule: &ElementKey,
    hub: &[Value],
    seen: &[Value],
) -> Vec<Value> {
    let agreed = bases.agreed.elements(field);
    let (to_agreed, to_hub) =
        (pairing::pair_seen(bases, field, rule, seen, agreed), elements::pair(rule, agreed, hub));
    // Sending again covers every difference but what was left as found.
    let is_resent = |element: &Value| {
        bases.resend.contains(field)
            && !contested::is_left_alone(context, bases, field, Some(elements::key(rule, element)))
            && !references::is_unresolved(element)
    };
    let to_seen = elements::invert(&to_agreed, agreed.len());
    let is_owed = |base: usize| {
        let held = to_seen[base].map(|at| &seen[at]);
        is_resent(&agreed[base]) && held.is_none_or(|held| *held != agreed[base] && is_resent(held))
    };
    let is_unchanged = |base: usize| to_hub[base].is_some_and(|at| hub[at] == agreed[base]) && !is_owed(base);
    let unchanged: elements::Pairs =
        (0..agreed.len()).map(|base| to_hub[base].filter(|_| is_unchanged(base))).collect();
    let news: Vec<Value> =
        elements::unpaired(&unchanged, hub.len()).into_iter().map(|at| hub[at].clone()).collect();
    let own: Vec<Value> =
        seen.iter().zip(&to_agreed).filter(|(_, base)| base.is_none()).map(|(own, _)| own.clone()).collect();
    let untouched =
        seen.iter().zip(&to_agreed).filter(|(_, base)| base.is_some_and(is_unchanged)).map(|(own, _)| own);
    let unreplaced = own
        .iter()
        .zip(pairing::pair_seen(bases, field, rule, &own, &news))
        .filter(|(own, new)| new.is_none() && !is_resent(own))
        .map(|(own, _)| own);
    untouched.chain(unreplaced).chain(&news).cloned().collect()
}
