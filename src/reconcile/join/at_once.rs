//! What can be decided about a new row without the join, in a collection that was empty when the session began.

use foldhash::HashSet;

use super::{attach, promote};
use crate::config::Operations;
use crate::reconcile::effects::Effects;
use crate::reconcile::keys;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::values::elements;
use crate::record::Record;
use crate::store::{Admission, Body, Entry, Key, LinkState, RecordEntry, UnmatchedRow};

/// Whether a context's rows can do without the join. A reference may name a row that comes later.
pub fn is_possible(context: &ContextRules) -> bool {
    context.gives.contains(Operations::CREATE) && context.reference_fields.is_empty()
}

fn free_row(body: &Body) -> Option<&UnmatchedRow> {
    body.unmatched().filter(|row| row.is_new() && row.review().is_none() && row.admission == Admission::Open)
}

/// Where there is no record to join: makes one of a new row, unless `taken` has one of its identities.
pub fn promote(env: Env<'_>, body: &mut Body, taken: &mut HashSet<Key>, effects: &mut Effects) {
    let Some(row) = free_row(body) else { return };
    let view = env.context.view(&row.fields());
    let identities = keys::identities(env.collection, &view);
    if !identities.iter().any(|identity| taken.contains(identity)) {
        *body = promote::promote(env, row, view, &Referents::default(), false, effects);
        taken.extend(identities.into_iter().filter(|_| body.record().is_some()));
    }
}

/// Whether a new row has no one identity. It may then have been listed under two ids, which only the join finds out.
pub fn needs_join(env: Env<'_>, body: &Body) -> bool {
    free_row(body).is_some() && sought(env, body).is_none()
}

/// The record that a new row is sure to be.
pub struct Sought {
    pub identity: Key,
    fields: Record,
}

pub fn sought(env: Env<'_>, body: &Body) -> Option<Sought> {
    let fields = env.context.view(&free_row(body)?.fields());
    Some(Sought { identity: only_identity(env, &fields)?, fields })
}

pub fn identity_of(env: Env<'_>, entry: &Entry) -> Option<Key> {
    only_identity(env, entry.fields()?)
}

/// A row with several identities may share one with another row, which only the join checks.
fn only_identity(env: Env<'_>, fields: &Record) -> Option<Key> {
    <[Key; 1]>::try_from(keys::identities(env.collection, fields)).ok().map(|[key]| key)
}

/// Ties a row to the record of its identity if the two are equal, since no other match could be better. Returns whether it did.
pub fn join(
    env: Env<'_>,
    entry: &mut RecordEntry,
    body: &Body,
    sought: &Sought,
    effects: &mut Effects,
) -> bool {
    let is_equal = |fields| elements::same_content(env.domain(), fields, &sought.fields);
    let is_free = entry
        .link(env.context.id)
        .is_none_or(|link| *link.state() == LinkState::NO_ROW && link.intents.is_empty());
    let is_sure = is_free && !entry.is_deleted() && entry.fields().is_some_and(is_equal);
    let Some(row) = body.unmatched().filter(|_| is_sure) else { return false };
    let in_step = Vec::from_iter(entry.links().iter().filter(|it| !it.owes_write).map(|it| it.context));
    attach::attach(env, entry, row, &Referents::default(), effects);
    // A join beats a delete that is still unread, and so wakes the other links. These rows have only just been read.
    let (record, links) = entry.parts_mut();
    for link in links.iter_mut().filter(|it| it.is_live() && in_step.contains(&it.context)) {
        link.owes_write &= link.bases.agreed != record.fields;
    }
    true
}
