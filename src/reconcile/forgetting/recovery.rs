//! Reading a row again whose link has [faded](super::fading). The row gives back the values that it still has.

use std::collections::{HashMap, HashSet};

use super::fading::{hash, is_hash, relabelled, rewrite, values};
use super::reviving::{self, Returning};
use super::unsure;
use crate::config::{Domain, Operations, Rule};
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Action, Bases, Event, Link, Pause, RecordEntry};

/// Returns whether there is anything to merge. There is not if the record's values are gone and its delete stands.
pub fn recover(env: Env<'_>, entry: &mut RecordEntry, row: &Row, effects: &mut Effects) -> bool {
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return true };
    if !link.bases.is_faded && !record.is_hollow {
        return true;
    }
    let view = context.view(&row.fields);
    let known = HashMap::<Value, &Value>::from_iter(
        values(&row.fields).chain(values(&view)).chain(values(&record.fields)).map(|it| (hash(it), it)),
    );
    let recovered = |value: &Value| {
        let found = known
            .get(value)
            .map(|it| (*it).clone())
            .or_else(|| relabelled(value, &record.fields))
            .or_else(|| relabelled(value, &view));
        Some(found.unwrap_or_else(|| value.clone()))
    };
    // Of a copy that was never read, only what was sent can show an edit.
    let sent = link.unseen_write().filter(|it| record.is_hollow && it.is_create()).map(|create| &create.row);
    let mut seen = sent.unwrap_or(&link.bases.seen).clone();
    rewrite(&mut seen, recovered);
    if link.bases.are_known() && !record.is_hollow {
        for intent in &mut link.intents {
            [&mut intent.row, &mut intent.hub].into_iter().for_each(|fields| rewrite(fields, recovered));
        }
        rewrite(&mut link.bases.agreed, recovered);
        unsure::settle(env, record, link, &mut seen, &row.fields, effects);
        for intent in &mut link.intents {
            rewrite(&mut intent.hub, |value| (!is_hash(value)).then(|| value.clone()));
            show_clears(env, &record.fields, &view, &mut intent.row);
        }
        replace_lost(env, &mut link.bases, &context.view(&seen), &view);
        show_clears(env, &record.fields, &view, &mut seen);
        (link.bases.seen, link.bases.is_faded) = (seen, false);
        return true;
    }
    // A write that nobody saw may have landed, and what it left is no edit.
    let mut as_written = seen.clone();
    for intent in link.intents.iter().filter(|it| it.action == Action::Update && !seen.is_empty()) {
        let mut sent = intent.row.clone();
        rewrite(&mut sent, recovered);
        for (field, _, found) in
            seen.differences(&row.fields).filter(|(field, _, found)| sent.get(field) == *found)
        {
            as_written.put(field, found);
        }
    }
    if delete_stands(env, entry, &as_written, row, effects) {
        return false;
    }
    let Some((record, link)) = entry.linked(context.id) else { return true };
    let (is_hollow, agreed) = (record.is_hollow, std::mem::take(&mut link.bases).agreed);
    let returning = Returning { seen: &seen, now: &view };
    if !is_hollow {
        link.bases = reviving::recognise(env, record, &agreed, &returning);
        reviving::show_lost_clears(env, record, &returning, effects);
    }
    link.intents.clear();
    let can_revive = context.gives.contains(Operations::CREATE) || record.awaited_context().is_some();
    if is_hollow && !(can_revive && context.gives.contains(Operations::UPDATE)) {
        // It could not fill the record, so it outlives that.
        link.set_live(&row.id);
        link.set_paused(Pause::RowEdited);
        return false;
    }
    if is_hollow {
        let outdated = reviving::outdated(env, record, &agreed, &returning);
        refill(env, entry, &view, &outdated);
    }
    true
}

/// Whether the record stays deleted, whatever was edited in a row that last held `seen`. If so the row awaits its delete.
fn delete_stands(
    env: Env<'_>,
    entry: &mut RecordEntry,
    seen: &Record,
    row: &Row,
    effects: &mut Effects,
) -> bool {
    // To bring back a record that others have kept, a copy would have to push its old values on them.
    let is_kept_by_others =
        entry.links().iter().any(|it| it.is_present() && env.collection.sharing(it.context).is_some());
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return false };
    let is_old_row = !seen.is_empty() && (link.is_present() || link.create_in_doubt().is_some());
    let Some(deletion) = record.deleted.clone().filter(|_| is_old_row) else { return false };
    let (before, now) = (context.view(seen), context.view(&row.fields));
    // A shared row may bring the record back, and its copies then go on from their bases.
    let is_teams = context.is_shared() || is_kept_by_others || deletion.awaited_context().is_some();
    link.bases
        .unconfirmed
        .retain(|cell| cell.element.is_some() || before.get(&cell.field) == now.get(&cell.field));
    // A shared row may say who deletes it, and a value that was left as found goes to the journal first.
    if context.is_shared() || !link.bases.unconfirmed.is_empty() {
        link.bases.seen = seen.clone();
    }
    let takes_edits = context.gives.contains(Operations::UPDATE) && !context.is_only_left(record, link);
    if takes_edits && !elements::same_content(env.domain(), &before, &now) {
        // A row that is only guessed to be our copy may be a user's own, unless most of it is as we sent it.
        let is_mostly_ours = elements::changed(env.domain(), &before, &now).count() * 2 < before.len();
        let was_sent =
            |field| link.intents.iter().any(|it| it.sends(field) && (is_mostly_ours || !it.is_guessed()));
        // With only hashes of what was sent, the system's own forms and defaults cannot be told from an edit.
        let is_unsure = !context.is_exact() && elements::changed(env.domain(), &before, &now).all(was_sent);
        let beats_edits = deletion.beats_edits || is_kept_by_others && !context.is_shared();
        if !beats_edits && !is_unsure {
            return false;
        }
        for field in elements::changed(env.domain(), &before, &now).filter(|_| is_unsure) {
            let value = now.get(field).cloned();
            effects.record(
                &context.connector,
                Event::SetAside { field: field.clone(), value, was_rejected: false },
            );
        }
        // Or the next read could take the same edit after all.
        record.deleted.iter_mut().for_each(|it| it.beats_edits |= beats_edits || is_teams);
        for (field, value) in edits(env.domain(), &before, &now) {
            effects.conflict(field, (None, &deletion.connector), (Some(value), &context.connector));
        }
    }
    // The row may be read again before it is deleted, and what has been decided here is then no edit.
    if !is_teams {
        (link.bases.seen, link.bases.is_faded) = (row.fields.clone(), true);
        rewrite(&mut link.bases.seen, |value| Some(hash(value)));
        for theirs in
            link.bases.unconfirmed.iter().flat_map(|cell| context.translator.their_fields(&cell.field))
        {
            link.bases.seen.put(theirs, row.fields.get(theirs));
        }
    }
    await_delete(env, link, row);
    true
}

/// Has one row fill a hollow record again. What it lacks of another row's must not pass for a clear. So other rows
/// join it anew, knowing only what its edit has `outdated`. Old copies of a shared row keep their bases for the fields that it has.
fn refill(env: Env<'_>, entry: &mut RecordEntry, now: &Record, outdated: &Record) {
    (entry.record.is_hollow, entry.record.keys) = (false, None);
    for link in entry.links_mut() {
        match env.context.is_shared() && link.bases.is_faded {
            true => link.bases.agreed.retain(|field, _| env.context.receives_new(field)),
            false => {
                link.bases.revision = None;
                link.bases.agreed = if link.bases.is_faded {
                    reviving::with_damage(env, now, outdated, &link.bases)
                } else {
                    Record::new()
                };
            }
        }
    }
}

/// The values that a row has gained.
fn edits<'a>(
    domain: &'a Domain,
    seen: &'a Record,
    now: &'a Record,
) -> impl Iterator<Item = (&'a FieldName, &'a Value)> {
    now.iter().filter(|(field, _)| elements::counts(domain, field)).flat_map(|(field, _)| {
        let old = elements::cell_values(domain, field, seen);
        elements::cell_values(domain, field, now)
            .iter()
            .filter(|it| !old.contains(it))
            .map(move |it| (field, it))
    })
}

/// Notes just enough of a row to delete it.
pub fn await_delete(env: Env<'_>, link: &mut Link, row: &Row) {
    link.set_live(&row.id);
    link.set_version(row.version.clone());
    link.set_echo_pending(false);
    link.data = row.data.clone();
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    link.intents.retain(|intent| intent.in_doubt_until() > Some(env.now));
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
    for lost in bases.respellings.extract_if(.., |it| it.field == *field && !known.contains(&it.ours)) {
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
