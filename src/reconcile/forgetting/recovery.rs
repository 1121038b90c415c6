//! Reading a row again whose link has [faded](super::fading). The row gives back the values that it still has.

use foldhash::HashSet;

use super::deleted;
use super::hashes::{Known, has_faded, hash, is_hash, relabelled, rewrite, values};
use super::reviving::{self, Returning};
use super::unsure;
use crate::config::{Domain, Operations, Rule};
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::values::elements;
use crate::reconcile::write::plan;
use crate::record::{FieldName, Record, Value};
use crate::store::{Action, Bases, HubRecord, Link, Pause, RecordEntry};

/// Has `merge` take in a row, once its link has got back the values that it can. `merge` returns whether its reading
/// stands. If a filter or the guard has dropped it, the link keeps its hashes for a later reading. Meanwhile the
/// guard finds the row's changes through [`hashes::seen`](super::hashes::seen).
pub fn recover_for(
    env: Env<'_>,
    entry: &mut RecordEntry,
    row: &Row,
    effects: &mut Effects,
    merge: impl FnOnce(&mut RecordEntry, &mut Effects) -> bool,
) {
    if !entry.record.is_hollow && entry.link(env.context.id).is_none_or(|link| !link.bases.is_faded) {
        merge(entry, effects);
        return;
    }
    let (faded, mut of_recovery, mut of_merge) = (entry.clone(), Effects::default(), Effects::default());
    if !recover(env, entry, row, &mut of_recovery) || merge(entry, &mut of_merge) {
        effects.append(of_recovery);
    } else {
        entry.record = faded.record.clone();
        for (link, old) in entry.links_mut().iter_mut().zip(faded.links()) {
            (link.bases, link.intents) = (old.bases.clone(), old.intents.clone());
        }
    }
    effects.append(of_merge);
}

/// Returns whether there is anything to merge. There is not if the record's values are gone and its delete stands.
fn recover(env: Env<'_>, entry: &mut RecordEntry, row: &Row, effects: &mut Effects) -> bool {
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return true };
    let view = context.view(&row.fields);
    let known = Known::among([&row.fields, &view, &record.fields]);
    let recovered = |value: &Value| {
        let relabelled = || relabelled(value, &record.fields).or_else(|| relabelled(value, &view));
        Some(known.get(value).or_else(relabelled).unwrap_or_else(|| value.clone()))
    };
    // Of a copy that was never read, only what was sent can show an edit.
    let sent = link.unseen_write().filter(|it| record.is_hollow && it.is_create()).map(|create| &create.row);
    let mut seen = sent.unwrap_or(&link.bases.seen).clone();
    rewrite(&mut seen, recovered);
    if link.bases.are_known() && !record.is_hollow {
        for intent in &mut link.intents {
            let has_no_row = has_faded(intent);
            [&mut intent.row, &mut intent.hub].into_iter().for_each(|fields| rewrite(fields, recovered));
            if has_no_row {
                intent.row = sent_for(env, &intent.hub);
            }
        }
        rewrite(&mut link.bases.agreed, recovered);
        unsure::settle(env, record, link, &mut seen, &row.fields, effects);
        resume(env, record, link, seen, &view);
        return true;
    }
    let as_written = with_unseen_updates(link, &seen, &row.fields, recovered);
    !deleted::delete_stands(env, entry, &as_written, row, effects)
        && join_anew(env, entry, row, &Returning { seen: &seen, now: &view }, effects)
}

/// What a create that was given up had sent, as far as its values are known again. References and UIDs are left out,
/// since what the row was sent for them was not the hub's value.
fn sent_for(env: Env<'_>, hub: &Record) -> Record {
    let mut known = hub.clone();
    known.retain(|field, value| {
        let refers = env.context.reference_fields.contains_key(field)
            || env.domain().uid_fields().any(|it| it == field);
        !refers && !value.elements().iter().any(is_hash)
    });
    plan::new_row(env.context, known)
}

/// Leaves a link with bases that can be merged from, for a row that last held `seen` and now holds `view`.
fn resume(env: Env<'_>, record: &HubRecord, link: &mut Link, mut seen: Record, view: &Record) {
    for intent in &mut link.intents {
        rewrite(&mut intent.hub, |value| (!is_hash(value)).then(|| value.clone()));
        show_clears(env, &record.fields, view, &mut intent.row);
    }
    replace_lost(env, &mut link.bases, &env.context.view(&seen), view);
    show_clears(env, &record.fields, view, &mut seen);
    (link.bases.seen, link.bases.is_faded) = (seen, false);
}

/// An update that nobody saw may have landed, and what it left in `row` is no edit.
fn with_unseen_updates(
    link: &Link,
    seen: &Record,
    row: &Record,
    recovered: impl Fn(&Value) -> Option<Value>,
) -> Record {
    let mut as_written = seen.clone();
    for intent in link.intents.iter().filter(|it| it.action == Action::Update && !seen.is_empty()) {
        let mut sent = intent.row.clone();
        rewrite(&mut sent, &recovered);
        for (field, _, found) in seen.differences(row).filter(|(field, _, found)| sent.get(field) == *found) {
            as_written.put(field, found);
        }
    }
    as_written
}

/// Drops a link's bases, which are of values that the record has forgotten. Returns whether the row is to be merged.
fn join_anew(
    env: Env<'_>,
    entry: &mut RecordEntry,
    row: &Row,
    returning: &Returning<'_>,
    effects: &mut Effects,
) -> bool {
    let Some((record, link)) = entry.linked(env.context.id) else { return true };
    let bases = std::mem::take(&mut link.bases);
    link.intents.clear();
    if !record.is_hollow {
        link.bases = reviving::recognise(env, record, &bases.agreed, returning);
        reviving::show_lost_clears(env, record, returning, effects);
    } else if can_fill(env.context, record) {
        let outdated = reviving::outdated(env, record, &bases, returning);
        refill(env, entry, returning, &bases, &outdated);
    } else {
        // The row outlives the record, which stays hollow for one that can fill it.
        link.set_live(&row.id);
        link.set_paused(Pause::RowEdited);
        return false;
    }
    true
}

/// Whether all that a row of this context holds may go into a hollow record.
fn can_fill(context: &ContextRules, record: &HubRecord) -> bool {
    context.gives.contains(Operations::UPDATE)
        && (context.gives.contains(Operations::CREATE) || record.awaited_context().is_some())
}

/// Has one row fill a hollow record again. What it lacks of another row's must not pass for a clear. So other rows
/// join it anew, knowing only what its edit has `outdated`. Old copies of a shared row keep their bases for the fields that it has.
fn refill(env: Env<'_>, entry: &mut RecordEntry, row: &Returning<'_>, reviver: &Bases, outdated: &Record) {
    (entry.record.is_hollow, entry.record.keys) = (false, None);
    for link in entry.links_mut() {
        match env.context.is_shared() && link.bases.is_faded {
            true => link.bases.agreed.retain(|field, _| env.context.receives_new(field)),
            false => {
                link.bases.agreed = if link.bases.is_faded {
                    reviving::outdated_in(env, row, reviver, outdated, link)
                } else {
                    Record::new()
                };
                link.bases.revision = None;
            }
        }
    }
}

/// A mapping may make nothing of a hash, and would then hide that a user has cleared the field. So the hub's value
/// stands in for the one that has gone.
fn show_clears(env: Env<'_>, hub: &Record, view: &Record, seen: &mut Record) {
    let before = env.context.view(seen);
    for (field, _) in hub.iter().filter(|(field, _)| view.get(field).is_none() && before.get(field).is_none())
    {
        for (theirs, value) in env.context.translator.write(field, hub) {
            if seen.elements(&theirs).iter().any(is_hash) {
                seen.put(&theirs, value.as_ref());
            }
        }
    }
}

/// Takes out of `agreed` the hashes of values that the row lacks, or has in its system's own form.
fn replace_lost(env: Env<'_>, bases: &mut Bases, seen: &Record, now: &Record) {
    let is_lost = |value: &Value| value.elements().iter().any(is_hash);
    let lost = Vec::from_iter(
        bases.agreed.iter().filter(|(_, it)| is_lost(it)).map(|(name, it)| (name.clone(), it.clone())),
    );
    rewrite(&mut bases.agreed, |value| (!is_hash(value)).then(|| value.clone()));
    for (field, value) in lost {
        if matches!(env.domain().rule(&field), Rule::Set(_)) {
            // To send the whole set again would undo an edit that is not taken.
            let has_local_edit = bases.local_edits.contains(&field)
                || !env.context.gives_edit(&field) && seen.get(&field) != now.get(&field);
            // An element that `seen` has lost too was removed by the row's user. Any other may be there in another form.
            let may_be_there = !seen.is_empty()
                && !has_local_edit
                && value.elements().iter().any(|it| is_hash(it) && !seen.elements(&field).contains(it));
            if has_local_edit {
                agree_on_respellings(env, bases, &field, seen);
            }
            bases.resend.extend(may_be_there.then_some(field));
        } else if let Some(value) = seen.get(&field).filter(|value| !is_lost(value)) {
            bases.agreed.put(&field, Some(value));
        }
    }
}

/// Takes a row's own spelling of a forgotten element for the agreed one, so that the hub's removal of it is still owed.
fn agree_on_respellings(env: Env<'_>, bases: &mut Bases, field: &FieldName, seen: &Record) {
    let key = |element: &Value| elements::cell(env.domain(), field, Some(element)).element;
    let mut agreed = bases.agreed.elements(field).to_vec();
    let known = Vec::from_iter(agreed.iter().filter_map(key));
    for lost in bases.respellings_in(field).filter(|it| !known.contains(&it.ours)) {
        agreed.extend(seen.elements(field).iter().filter(|it| key(it) == Some(lost.theirs)).cloned());
    }
    bases.agreed.put(field, elements::to_value(agreed).as_ref());
}

/// Whether a row still has at least half of the values that its link last saw, and no other identity.
pub fn is_recognised(domain: &Domain, link: &Link, row: &Row) -> bool {
    let now = HashSet::<Value>::from_iter(values(&row.fields).flat_map(|it| [it.clone(), hash(it)]));
    let telling = link.bases.seen.iter().filter(|(field, _)| *domain.rule(field) != Rule::Volatile);
    let (kept, changed): (Vec<&Value>, Vec<_>) =
        telling.flat_map(|(_, it)| it.elements()).partition(|it| now.contains(it));
    let is_other = |(field, seen): (&FieldName, &Value)| {
        *domain.rule(field) == Rule::Identity
            && row.fields.get(field).is_some_and(|own| own != seen && hash(own) != *seen)
    };
    kept.len() >= changed.len() && !link.bases.seen.iter().any(is_other)
}
