//! Whether the delete of a record whose values are forgotten still stands when one of its rows is read again.

use super::hashes::{hash, rewrite};
use crate::config::{Domain, Operations};
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::merge::unconfirmed;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::{Intent, Link, RecordEntry};

/// Whether the record stays deleted, whatever was edited in a row that last held `seen`. If so the row awaits its delete.
pub fn delete_stands(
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
    let changed = Vec::from_iter(elements::changed(env.domain(), &before, &now));
    if takes_edits && !changed.is_empty() {
        let beats_edits = deletion.beats_edits || is_kept_by_others && !context.is_shared();
        if may_be_systems_doing(env, link, &changed, &before) {
            changed.iter().for_each(|field| unconfirmed::journal(env, field, &now, effects));
        } else if !beats_edits {
            return false;
        }
        // Or the next read could take the same edit after all.
        record.deleted.iter_mut().for_each(|it| it.beats_edits |= beats_edits || is_teams);
        for (field, value) in gained(env.domain(), &before, &now) {
            effects.conflict(field, (None, &deletion.connector), (Some(value), &context.connector));
        }
    }
    if !is_teams {
        remember_by_hashes(env, link, row);
    }
    await_delete(env, link, row);
    true
}

/// With only hashes of what was sent, the system's own forms and defaults cannot be told from an edit.
fn may_be_systems_doing(env: Env<'_>, link: &Link, changed: &[&FieldName], before: &Record) -> bool {
    // A row that is only guessed to be our copy may be a user's own, unless most of it is as we sent it.
    let may_be_users_own = link.intents.iter().any(Intent::is_guessed) && changed.len() * 2 >= before.len();
    let was_sent = |field| link.intents.iter().any(|it| it.sends(field));
    !env.context.is_exact() && !may_be_users_own && changed.iter().copied().all(was_sent)
}

/// The values that a row has gained.
fn gained<'a>(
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

/// The row may be read again before it is deleted, and what has been decided about it is then no edit.
fn remember_by_hashes(env: Env<'_>, link: &mut Link, row: &Row) {
    let bases = &mut link.bases;
    (bases.seen, bases.is_faded) = (row.fields.clone(), true);
    rewrite(&mut bases.seen, |value| Some(hash(value)));
    for cell in &bases.unconfirmed {
        env.context.translator.copy_field(&cell.field, &row.fields, &mut bases.seen);
    }
}

/// Notes just enough of a row to delete it. One that a filter has paused outlives its record instead.
pub fn await_delete(env: Env<'_>, link: &mut Link, row: &Row) {
    if link.pause().is_none() {
        link.set_live(&row.id);
    }
    link.set_version(row.version.clone());
    link.set_echo_pending(false);
    link.data = row.data.clone();
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    link.intents.retain(|intent| intent.in_doubt_until() > Some(env.now));
}
