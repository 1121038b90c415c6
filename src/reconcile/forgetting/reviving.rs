//! A row whose edit fills a forgotten record again has replaced or cleared some values. The other rows still have those,
//! and must not bring them back as they join.

use super::fading::{hash, is_hash, key_of, relabelled, values};
use crate::config::Rule;
use crate::reconcile::effects::Effects;
use crate::reconcile::merge::unconfirmed;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Bases, CellId, HubRecord};

/// A returning row whose link has faded.
pub struct Returning<'a> {
    /// What it last held, in its system's names, with hashes for the values that it now lacks.
    pub seen: &'a Record,
    /// What it holds, in the hub's names.
    pub now: &'a Record,
}

impl Returning<'_> {
    fn has_cleared(&self, env: Env<'_>, field: &FieldName) -> bool {
        self.now.get(field).is_none()
            && env
                .context
                .translator
                .their_fields(field)
                .into_iter()
                .any(|theirs| self.seen.get(theirs).is_some())
    }
}

/// A join fills a row's blanks, so where its user had cleared a field, that clear loses a conflict.
pub fn show_lost_clears(env: Env<'_>, record: &HubRecord, row: &Returning<'_>, effects: &mut Effects) {
    for (field, value) in record.fields.iter().filter(|(field, _)| env.context.gives_edit(field)) {
        if matches!(env.domain().rule(field), Rule::Single) && row.has_cleared(env, field) {
            unconfirmed::lose(env, record, field, None, Some(value), effects);
        }
    }
}

/// Notes in the record the fields that were cleared and the elements that were removed. Returns the hashes, from `agreed`,
/// of what is outdated.
pub fn outdated(env: Env<'_>, record: &mut HubRecord, agreed: &Record, row: &Returning<'_>) -> Record {
    let (before, mut outdated) = (env.context.view(row.seen), Record::new());
    for (field, value) in agreed.iter().filter(|(field, _)| env.context.gives_edit(field)) {
        match (env.domain().rule(field), row.now.get(field)) {
            (Rule::Set(rule), _) => {
                let is_gone = |it: &&Value| {
                    let relabelled = relabelled(it, row.now);
                    values(row.seen).any(|old| old == *it || Some(old) == relabelled.as_ref())
                };
                let gone = value.elements().iter().filter(|it| is_hash(it)).filter(is_gone);
                for key in gone
                    .clone()
                    .filter(|it| relabelled(it, row.now).is_none())
                    .filter_map(|it| key_of(rule, it))
                {
                    let cell = CellId { field: field.clone(), element: Some(key) };
                    record.origins.insert(cell, env.context.origin(env.now, None));
                }
                outdated.put(field, elements::to_value(gone.cloned()).as_ref());
            }
            (Rule::Single, None) if row.has_cleared(env, field) => {
                _ = record.origins.insert(CellId::of_field(field), env.context.origin(env.now, None))
            }
            (Rule::Single | Rule::Group(_), Some(now)) if before.get(field) != Some(now) => {
                outdated.put(field, Some(&hash(value)))
            }
            _ => {}
        }
    }
    outdated
}

/// Adds to `outdated` what another row was known to hold only in its system's own form, which must not spread either.
/// That form is better than none, if the reviving row, which holds `now`, may have dropped the element.
pub fn with_damage(env: Env<'_>, now: &Record, outdated: &Record, bases: &Bases) -> Record {
    let mut all = outdated.clone();
    for (field, agreed) in bases.agreed.iter().filter(|(field, _)| !bases.local_edits.contains(*field)) {
        let is_short = now.elements(field).len() + outdated.elements(field).len() < agreed.elements().len();
        let context = env.context;
        if is_short
            && (context.may_damage(field) || !context.receives_new(field) || !context.gives_edit(field))
        {
            continue;
        }
        let held = bases.seen.elements(field).iter();
        let own = Vec::from_iter(held.filter(|it| is_hash(it) && !agreed.elements().contains(it)));
        if !own.is_empty() {
            all.put(field, elements::to_value(outdated.elements(field).iter().chain(own).cloned()).as_ref());
        }
    }
    all
}

/// The bases with which another row joins. `agreed` has the `outdated` values that its own user has not edited, and
/// `resend` their fields. The record notes such elements as removed.
pub fn recognise(env: Env<'_>, record: &mut HubRecord, outdated: &Record, row: &Returning<'_>) -> Bases {
    let (before, mut bases) = (env.context.view(row.seen), Bases::default());
    for (field, hashes) in outdated.iter() {
        if matches!(env.domain().rule(field), Rule::Set(_)) {
            let old = row.now.elements(field).iter().filter(|it| hashes.elements().contains(&hash(it)));
            for element in old.clone() {
                let origin = record.origin.clone();
                record.origins.entry(elements::cell(env.domain(), field, Some(element))).or_insert(origin);
            }
            let untouched = elements::to_value(old.filter(|it| before.elements(field).contains(it)).cloned());
            if untouched.is_some() && env.context.gives_edit(field) {
                bases.agreed.put(field, untouched.as_ref());
                bases.resend.insert(field.clone());
            }
        } else if !row.seen.is_empty()
            && env.domain().unit(field).iter().all(|it| before.get(it) == row.now.get(it))
        {
            for member in env.domain().unit(field).iter() {
                bases.agreed.put(member, row.now.get(member));
                bases.resend.insert(member.clone());
            }
        }
    }
    bases
}
