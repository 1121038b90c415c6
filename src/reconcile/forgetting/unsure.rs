//! Values in a returning row that may be a user's, or what its system made of one that the hub has since replaced and
//! forgotten. Nothing is left to tell which. So they do not spread, and lose a conflict to what the hub has now.

use std::collections::BTreeSet;

use super::hashes::{is_hash, key_of, rewrite};
use crate::config::{ElementKey, Rule};
use crate::reconcile::effects::Effects;
use crate::reconcile::merge::{contested, unconfirmed};
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Action, Bases, CellId, HubRecord, Intent, Key, Link, Respelling};

/// The link has got back all the values that it can. `seen` and `row` are in the system's names.
pub fn settle(
    env: Env<'_>,
    record: &HubRecord,
    link: &mut Link,
    seen: &mut Record,
    row: &Record,
    effects: &mut Effects,
) {
    let (before, now) = (env.context.view(seen), env.context.view(row));
    let mut fields = left_as_found(env, link, &before, &now);
    fields.extend(suppose_cuts(env, link, &before, row));
    let mut lose = |field: &FieldName, lost: Option<&Value>, kept: Option<&Value>| {
        if lost != kept && env.context.receives_edit(field) {
            unconfirmed::journal(env, field, &now, effects);
            unconfirmed::lose(env, record, field, lost, kept, effects);
        }
    };
    let (fields, kept): (Vec<_>, Vec<_>) =
        fields.into_iter().partition(|field| env.context.receives_edit(field));
    for field in &fields {
        lose(field, now.get(field), record.fields.get(field));
        // It has lost once, and the write that follows must not show that again.
        if link.bases.unconfirmed.remove(&CellId::of_field(field)) {
            link.bases.contested.insert(contested::whole_cell(env.context, &CellId::of_field(field)));
        }
    }
    for Respelt { field, unknown, lacking } in suppose_respellings(env, link, &before, row) {
        unknown.iter().for_each(|element| lose(&field, Some(element), None));
        let restored = record
            .fields
            .elements(&field)
            .iter()
            .filter(|it| lacking.contains(&elements::cell(env.domain(), &field, Some(it))));
        restored.for_each(|element| lose(&field, None, Some(element)));
    }
    for (field, old, new) in edited_respellings(env, record, link, &before, &now) {
        rewrite(seen, |value| Some(if value == old { new } else { value }.clone()));
        link.bases.resend.insert(field.clone());
        lose(&field, Some(new), None);
    }
    // Where the hub may not write, nothing loses.
    for field in kept
        .iter()
        .filter(|field| env.context.gives_edit(field) && now.get(field) != record.fields.get(field))
    {
        unconfirmed::leave(env, &mut link.bases, field, &[], &now, effects);
    }
}

/// The single fields that were left as found, that nobody has edited since, and that the hub has changed.
fn left_as_found(env: Env<'_>, link: &Link, before: &Record, now: &Record) -> BTreeSet<FieldName> {
    let is_unedited = |field| env.domain().unit(field).iter().all(|it| before.get(it) == now.get(it));
    let cells = link.bases.unconfirmed.iter().filter(|cell| cell.element.is_none());
    cells
        .map(|CellId { field, .. }| field)
        .filter(|field| link.bases.agreed.get(*field).is_some_and(is_hash) && is_unedited(field))
        .cloned()
        .collect()
}

/// Where a write that nobody saw sent a forgotten value, takes what the row holds for its result. Returns those fields.
fn suppose_cuts(env: Env<'_>, link: &mut Link, before: &Record, row: &Record) -> Vec<FieldName> {
    let (context, now, mut fields) = (env.context, env.context.view(row), Vec::new());
    for intent in &mut link.intents {
        // An exact system holds what it was sent, but the hub may have cut that to its limit, and forgotten the result.
        let was_cut_to_fit = |field: &FieldName| {
            let mut found = Record::new();
            context.translator.copy_field(field, row, &mut found);
            context.translator.may_be_cut(&found) && context.translator.read(field, &intent.row).is_none()
        };
        let may_be_cut = |(field, sent): &(&FieldName, &Value)| {
            let may_have_landed =
                !intent.is_in_doubt() || !intent.is_create() && before.get(field) != now.get(field);
            *env.domain().rule(field) == Rule::Single
                && is_hash(sent)
                && intent.sends(field)
                && may_have_landed
                && (!context.is_exact() || was_cut_to_fit(field))
        };
        for field in Vec::from_iter(intent.hub.iter().filter(may_be_cut).map(|(field, _)| field.clone())) {
            fields.push(field.clone());
            let Some(found) = now.get(&field) else { continue };
            context.translator.copy_field(&field, row, &mut intent.row);
            intent.hub.put(&field, Some(found));
            link.bases.agreed.put(&field, Some(found));
        }
    }
    fields
}

/// A set to which an unseen write added elements that are now forgotten.
struct Respelt {
    field: FieldName,
    /// Its elements that are not known to have been sent.
    unknown: Vec<Value>,
    /// Those that were sent, and that the system has respelt or a user has removed.
    lacking: Vec<CellId>,
}

/// The same for a write that added forgotten elements: the row's new ones that it did not send may be their spellings.
fn suppose_respellings(env: Env<'_>, link: &mut Link, before: &Record, row: &Record) -> Vec<Respelt> {
    let (context, now, mut found) = (env.context, env.context.view(row), Vec::new());
    // A row that comes where the link had none is the create's.
    let (is_missing, nothing) = (link.is_missing(), Record::new());
    let before = if is_missing { &nothing } else { before };
    let may_have_landed = |it: &&mut Intent| match it.action {
        Action::Create(_) => is_missing || !it.is_in_doubt(),
        Action::Update => !is_missing && !it.is_overtaken,
        Action::Delete => false,
    };
    for write in link.intents.iter_mut().rev().filter(may_have_landed).filter(|_| !context.is_exact()) {
        let mut fields = Vec::from_iter(write.hub.iter().map(|(field, _)| field.clone()));
        fields.retain(|field| write.sends(field) && context.receives_edit(field));
        for field in fields {
            let Rule::Set(rule) = env.domain().rule(&field) else { continue };
            let sent = if write.is_create() { write.hub.clone() } else { context.view(&write.row) };
            let old = older_keys(rule, write, &link.bases, &field, before);
            let is_new = |it: &&Value| !old.contains(&key_or_hash(rule, it));
            let added = Vec::from_iter(sent.elements(&field).iter().filter(is_new).cloned());
            let new = Vec::from_iter(now.elements(&field).iter().filter(is_new).cloned());
            let known = [&write.hub, before, &link.bases.agreed].map(|it| it.elements(&field)).concat();
            let unknown = Vec::from_iter(new.iter().filter(|it| !known.contains(it)).cloned());
            let older = match write.action == Action::Update && !write.is_in_doubt() {
                true => forgotten_spellings(rule, &link.bases, &field, [before, &sent, &now]),
                false => 0,
            };
            if unknown.is_empty() || added.iter().filter(|it| is_hash(it)).count() <= older {
                continue;
            }
            let cell = |element: &Value| elements::cell(env.domain(), &field, Some(element));
            let held = Vec::from_iter(new.iter().map(cell));
            let lacking = added.iter().map(cell).filter(|it| !held.contains(it)).collect();
            if write.is_create() {
                context.translator.copy_field(&field, row, &mut write.row);
            } else {
                let result = sent.elements(&field).iter().filter(|it| !is_new(it)).cloned().chain(new);
                let result = Record::new().with(&field, Value::list(result));
                let written = context.translator.write(&field, &result);
                written.iter().for_each(|(theirs, value)| write.row.put(theirs, value.as_ref()));
            }
            for fields in [&mut write.hub, &mut link.bases.agreed] {
                fields.put(&field, elements::to_value([fields.elements(&field), &unknown].concat()).as_ref());
            }
            found.push(Respelt { field, unknown, lacking });
        }
    }
    found
}

/// The keys of the elements that a row had before an update, in its own spelling and in the hub's. A create has none.
fn older_keys(
    rule: &ElementKey,
    write: &Intent,
    bases: &Bases,
    field: &FieldName,
    before: &Record,
) -> BTreeSet<Key> {
    let (seen, agreed) = (before.elements(field), bases.agreed.elements(field));
    // `agreed` is from before a write in doubt. But an element that the system had dropped may have been stored this time.
    let ours = if write.is_in_doubt() && agreed.len() <= seen.len() { agreed } else { &[] };
    let keys = seen.iter().chain(ours).map(|it| key_or_hash(rule, it));
    keys.chain(bases.respellings_in(field).map(|it| it.ours)).filter(|_| !write.is_create()).collect()
}

/// How many of the hashes that an update sent must be the hub's spellings of older elements: the row had those and has
/// them still, and was sent neither spelling in clear.
fn forgotten_spellings(rule: &ElementKey, bases: &Bases, field: &FieldName, rows: [&Record; 3]) -> usize {
    let [before, sent, now] = rows.map(|it| BTreeSet::from_iter(elements::keys(rule, it.elements(field))));
    let is_one = |Respelling { theirs, ours, .. }: &&Respelling| {
        before.contains(theirs) && now.contains(theirs) && !sent.contains(theirs) && !sent.contains(ours)
    };
    bases.respellings_in(field).filter(is_one).count()
}

fn key_or_hash(rule: &ElementKey, element: &Value) -> Key {
    key_of(rule, element).unwrap_or_else(|| elements::key(rule, element))
}

/// The row's own spellings of elements that the hub has removed, where a user's edit of them would spread: as they were, and are.
fn edited_respellings<'r>(
    env: Env<'_>,
    record: &HubRecord,
    link: &Link,
    before: &'r Record,
    now: &'r Record,
) -> Vec<(FieldName, &'r Value, &'r Value)> {
    let edited =
        link.bases.respellings.iter().filter(|it| env.context.gives_edit(&it.field)).filter_map(|it| {
            let Rule::Set(rule) = env.domain().rule(&it.field) else { return None };
            let find = |fields: &'r Record| {
                fields.elements(&it.field).iter().find(|found| elements::key(rule, found) == it.theirs)
            };
            let is_forgotten = [&record.fields, &link.bases.agreed].iter().all(|fields| {
                let keys = elements::keys(rule, fields.elements(&it.field));
                !keys.contains(&it.ours) && !keys.contains(&it.theirs)
            });
            let (old, new) = (find(before)?, find(now)?);
            (is_forgotten && old != new).then(|| (it.field.clone(), old, new))
        });
    edited.collect()
}
