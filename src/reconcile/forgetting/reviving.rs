//! A row whose edit fills a forgotten record again has replaced or cleared some values. The other rows still have those,
//! and must not bring them back as they join.

use super::fading::last_seen_of;
use super::hashes::{as_hash, hash, is_hash, key_of, relabelled, values};
use crate::config::Rule;
use crate::reconcile::effects::Effects;
use crate::reconcile::merge::cell::Cell;
use crate::reconcile::merge::unconfirmed;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Bases, CellId, HubRecord, Link};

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

/// A join fills a row's blanks and adds to its sets. So each value that its user had cleared or removed loses a conflict.
pub fn show_lost_clears(env: Env<'_>, record: &HubRecord, row: &Returning<'_>, effects: &mut Effects) {
    let before = env.context.view(row.seen);
    for (field, value) in record.fields.iter().filter(|(field, _)| env.context.gives_edit(field)) {
        // If the rest of a group differs too, the join shows a conflict for all of it.
        let is_filled = || {
            let agrees = |member: &FieldName| {
                row.now.get(member).is_none_or(|it| record.fields.get(member) == Some(it))
            };
            row.has_cleared(env, field) && env.domain().unit(field).iter().all(agrees)
        };
        let returning = match env.domain().rule(field) {
            Rule::Single | Rule::Group(_) if is_filled() => vec![value],
            Rule::Set(rule) => {
                let [old, new] = [&before, row.now].map(|it| elements::keys(rule, it.elements(field)));
                let was_removed = |key| old.contains(&key) && !new.contains(&key);
                value.elements().iter().filter(|it| was_removed(elements::key(rule, it))).collect()
            }
            _ => Vec::new(),
        };
        returning
            .into_iter()
            .for_each(|value| unconfirmed::lose(env, record, field, None, Some(value), effects));
    }
}

/// Notes in the record the fields that were cleared and the elements that were removed. Returns the hashes, from the
/// row's `bases`, of what is outdated.
pub fn outdated(env: Env<'_>, record: &mut HubRecord, bases: &Bases, row: &Returning<'_>) -> Record {
    let (before, mut outdated) = (env.context.view(row.seen), Record::new());
    for (field, value) in bases.agreed.iter().filter(|(field, _)| env.context.gives_edit(field)) {
        match (env.domain().rule(field), row.now.get(field)) {
            (Rule::Set(rule), _) => {
                let is_gone = |it: &&Value| {
                    let relabelled = relabelled(it, row.now);
                    // The row may have had it without its label.
                    let is_it =
                        |old: &Value| key_of(rule, old).is_some_and(|key| key_of(rule, it) == Some(key));
                    values(row.seen).any(|old| is_it(old) || Some(old) == relabelled.as_ref())
                };
                let gone = value.elements().iter().filter(|it| is_hash(it)).filter(is_gone);
                let removed = gone
                    .clone()
                    .filter(|it| relabelled(it, row.now).is_none())
                    .filter_map(|it| key_of(rule, it));
                let held = elements::keys(rule, row.now.elements(field));
                let respelt = bases
                    .respellings_in(field)
                    .filter(|it| !held.contains(&it.theirs) && !held.contains(&it.ours));
                let respelt = respelt.filter(|_| before.elements(field).iter().any(is_hash));
                for key in removed.chain(respelt.map(|it| it.ours)) {
                    let cell = CellId { field: field.clone(), element: Some(key) };
                    record.origins.insert(cell, env.context.origin(env.now, None));
                }
                outdated.put(field, elements::to_value(gone.cloned()).as_ref());
            }
            (Rule::Single | Rule::Group(_), None) if row.has_cleared(env, field) => {
                let cell = Cell::of_field(env.domain(), field).id_of_clear(field);
                record.origins.insert(cell, env.context.origin(env.now, None));
                outdated.put(field, Some(&as_hash(value)));
            }
            (Rule::Single | Rule::Group(_), Some(now)) if before.get(field) != Some(now) => {
                outdated.put(field, Some(&as_hash(value)))
            }
            _ => {}
        }
    }
    outdated
}

/// What is `outdated` in the row of another `link`, now that `row`, whose bases were `reviver`, has filled the record.
pub fn outdated_in(
    env: Env<'_>,
    row: &Returning<'_>,
    reviver: &Bases,
    outdated: &Record,
    link: &Link,
) -> Record {
    // The hub's last value is a rival of the edit, if the reviving row was never sent it.
    let is_rival = |field: &FieldName| {
        let cell = elements::cell(env.domain(), field, None);
        !matches!(env.domain().rule(field), Rule::Set(_))
            && reviver.contested.contains(&cell)
            && link.bases.are_known()
            && !link.bases.contested.contains(&cell)
    };
    let mut outdated = outdated.clone();
    outdated.retain(|field, _| !is_rival(field));
    with_damage(env, row, &reviver.agreed, &outdated, link)
}

/// Adds what a row was known to hold only in its system's own form, which must not spread either. But that form is
/// better than nothing where the reviving `row` may have dropped an element that it was `sent`.
fn with_damage(env: Env<'_>, row: &Returning<'_>, sent: &Record, outdated: &Record, link: &Link) -> Record {
    let (bases, mut all) = (&link.bases, outdated.clone());
    for (field, agreed) in bases.agreed.iter().filter(|(field, _)| !bases.local_edits.contains(*field)) {
        let (context, has) = (env.context, row.now.elements(field).len() + outdated.elements(field).len());
        let may_have_dropped = context.may_damage(field) && has < sent.elements(field).len();
        let is_short = !row.seen.is_empty() && has < agreed.elements().len();
        if is_short && (may_have_dropped || !context.receives_new(field) || !context.gives_edit(field)) {
            continue;
        }
        // Only a value that was left as found is still whole.
        let held =
            last_seen_of(env.collection, link, field).filter(|it| is_hash(it) || bases.is_unconfirmed(field));
        let own = Vec::from_iter(held.map(as_hash).filter(|it| !agreed.elements().contains(it)));
        if !own.is_empty() {
            all.put(field, elements::to_value(outdated.elements(field).iter().cloned().chain(own)).as_ref());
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
