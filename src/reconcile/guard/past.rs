//! Remembering just enough of how a context's rows were to know them again: hashes of their former values,
//! keys of the deleted ones, and how many rows each of the latest steps changed.

use std::collections::BTreeMap;

use crate::config::{Domain, Operations, Rule};
use crate::reconcile::keys;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::{Digest, FieldName, Record, Timestamp, Value};
use crate::store::{
    Before, ContextState, Entry, FormerValue, GuardState, Key, Link, Maker, Review, RowPast, Step, StepSize,
    Tombstone,
};

const MOST_FORMER_VALUES: usize = 16;
const MOST_STEPS: usize = 32;
/// For each step, how many of the earlier ones that it cancels are remembered.
const MOST_CANCELLED: usize = 16;
/// As many as one sync deletes without asking, by default.
const MOST_TOMBSTONES: usize = 500;

/// The same for equal values, whatever the order of a set. No value is a blank one.
pub fn hash(domain: &Domain, field: &FieldName, view: &Record) -> Key {
    let of = |value: &Value| Digest::new("former").value(value).finish();
    let hash = match (view.get(field).filter(|value| !value.is_blank()), domain.rule(field)) {
        (None, _) => 0,
        (Some(set), Rule::Set(_)) => set.elements().iter().map(of).fold(0, u64::wrapping_add),
        (Some(value), _) => of(value),
    };
    Key(hash.cast_signed())
}

/// The last change to a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastChange {
    pub step: Step,
    /// The earlier step whose change this one took back. A restore from before that has nothing to undo here.
    pub cancels: Option<Step>,
}

impl LastChange {
    pub fn of_delete(tombstone: &Tombstone) -> Self {
        Self { step: tombstone.step, cancels: tombstone.born }
    }

    fn of_link(link: &Link) -> Option<Self> {
        let Some(step) = link.past.formers.last().map(|former| former.until) else {
            return link.past.born.map(|step| Self { step, cancels: link.past.buried });
        };
        // A field may change twice in a step, when a system stores a write in its own way.
        let last_of_each_field: BTreeMap<_, _> = link
            .past
            .formers
            .iter()
            .filter(|it| it.until == step)
            .map(|it| (&it.field, it.cancels))
            .collect();
        Some(Self { step, cancels: last_of_each_field.into_values().min().flatten() })
    }
}

/// The tombstone of a row that was deleted and has come back.
pub fn tombstone<'s>(env: Env<'_>, state: &'s GuardState, row: &Record) -> Option<&'s Tombstone> {
    let key = (!state.tombstones.is_empty()).then(|| strongest_key(env, row))??;
    state.tombstones.iter().rfind(|tombstone| tombstone.key == key)
}

fn strongest_key(env: Env<'_>, row: &Record) -> Option<Key> {
    let view = env.context.view(row);
    keys::by_rule(env.collection, &view).into_iter().flatten().next()
}

/// A link's state, as far as the guard has let the hub know.
fn known_state(link: &Link) -> Before {
    link.suspect().map_or_else(|| Before::of(link), |suspect| suspect.before)
}

/// The link that ties an entry's record to a row, or did until a delete that has yet to pass.
fn linked<'e>(env: Env<'_>, entry: &'e Entry) -> Option<&'e Link> {
    entry.link(env.context.id).filter(|link| matches!(known_state(link), Before::Present | Before::Gone))
}

/// The change that a link counts as. The row of a paused link is not looked at, so it counts as none.
pub fn counted_change(link: &Link) -> Option<LastChange> {
    let is_counted = link.pause().is_none() && matches!(known_state(link), Before::Present | Before::Gone);
    LastChange::of_link(link).filter(|_| is_counted)
}

/// Notes what a change to an entry says of its row in one context, whichever decision made the change.
pub fn track(env: Env<'_>, ledger: &mut ContextState, before: Option<&Entry>, after: &mut Entry) {
    if env.context.gives == Operations::NONE {
        return;
    }
    let (state, old) = (&mut ledger.guard, before.and_then(|entry| linked(env, entry)));
    let (users, hubs) = (Step::of_users(state.sync), Step::of_hub(state.sync));
    match (old, linked(env, after)) {
        (None, None) => return,
        (Some(old), None) => {
            let is_ours = old.has_delete_intent();
            if is_ours || old.is_gone() && after.fields().is_none() {
                bury(env, state, old, if is_ours { hubs } else { users });
            }
        }
        (None, Some(new)) => {
            let row = new
                .intents
                .last()
                .filter(|_| new.bases.seen.is_empty())
                .map_or(&new.bases.seen, |create| &create.row);
            let buried = unbury(env, state, row);
            let born = match new.maker {
                Maker::Hub if !new.intents.is_empty() || new.is_echo_pending() => Some(hubs),
                // What a context held before its first sync has no earlier state to go back to.
                _ => ledger.last_sync.map(|_| users),
            };
            if let Some(link) = after.link_mut(env.context.id) {
                let born = born.filter(|_| env.context.gives.contains(Operations::DELETE));
                link.past = RowPast { born, buried, ..RowPast::default() };
            }
        }
        (Some(old), Some(new)) if old.bases.seen == new.bases.seen => {
            let is_ours = old.is_echo_pending() || !old.intents.is_empty();
            let has_new_version = old.version().zip(new.version()).is_some_and(|(old, new)| old != new);
            state.rewritten += u64::from(!is_ours && (has_new_version || old.row_id() != new.row_id()));
        }
        // A row that is about to be put back never really had its rejected values.
        (Some(old), _) if old.suspect().is_some_and(|it| matches!(it.review, Review::Rejected(_))) => {}
        (Some(old), Some(new)) if old.bases.seen.is_empty() || old.bases.is_faded || new.bases.is_faded => {}
        (Some(old), Some(_)) => {
            let is_edited =
                before.and_then(Entry::fields).is_some_and(|fields| Some(fields) != after.fields());
            let step = if old.intents.is_empty() || is_edited { users } else { hubs };
            if let Some(link) = after.link_mut(env.context.id) {
                add_formers(env, link, &old.bases.seen, step);
                if env.context.capabilities.is_one_file {
                    note_overwritten(link, old);
                }
            }
        }
    }
    let (from, to) = (old.and_then(counted_change), linked(env, after).and_then(counted_change));
    if from != to {
        to.into_iter().for_each(|change| enter(state, change, env.now));
        from.into_iter().for_each(|change| leave(state, change));
    }
    state.steps.drain(..state.steps.len().saturating_sub(MOST_STEPS));
}

fn add_formers(env: Env<'_>, link: &mut Link, before: &Record, until: Step) {
    let (context, domain) = (env.context, env.domain());
    let (before, after) = (context.view(before), context.view(&link.bases.seen));
    for field in elements::changed(domain, &before, &after).filter(|field| context.gives_edit(field)) {
        let present = hash(domain, field, &after);
        let cancels =
            link.past.formers.iter().find(|it| it.field == *field && it.hash == present).map(|it| it.until);
        let hash = hash(domain, field, &before);
        link.past.formers.retain(|former| former.field != *field || former.hash != hash);
        link.past.formers.push(FormerValue { field: field.clone(), hash, until, cancels });
    }
    link.past.formers.drain(..link.past.formers.len().saturating_sub(MOST_FORMER_VALUES));
}

fn note_overwritten(link: &mut Link, old: &Link) {
    let is_written =
        |field: &FieldName| old.intents.iter().any(|it| it.row.get(field) != old.bases.seen.get(field));
    for (field, _) in old.bases.seen.diff(&link.bases.seen).iter() {
        link.past.overwritten.put(field, old.bases.seen.get(field).filter(|_| is_written(field)));
    }
}

fn bury(env: Env<'_>, state: &mut GuardState, link: &Link, step: Step) {
    let Some(key) =
        strongest_key(env, &link.bases.seen).filter(|_| env.context.gives.contains(Operations::CREATE))
    else {
        return;
    };
    let tombstone = Tombstone { key, step, born: link.past.born };
    if step.is_hubs() {
        enter(state, LastChange::of_delete(&tombstone), env.now);
    }
    state.tombstones.push(tombstone);
    if state.tombstones.len() > MOST_TOMBSTONES {
        remove_tombstone(state, 0);
    }
}

/// Returns the step in which the row had been deleted.
fn unbury(env: Env<'_>, state: &mut GuardState, row: &Record) -> Option<Step> {
    let found = tombstone(env, state, row)?;
    let at = state.tombstones.iter().rposition(|other| other == found)?;
    Some(remove_tombstone(state, at))
}

/// Only the hub's deletes count towards a step. A user who brings back what they deleted loses nothing.
fn remove_tombstone(state: &mut GuardState, at: usize) -> Step {
    let change = LastChange::of_delete(&state.tombstones.remove(at));
    if change.step.is_hubs() {
        leave(state, change);
    }
    change.step
}

fn enter(state: &mut GuardState, LastChange { step, cancels }: LastChange, at: Timestamp) {
    let size = match state.steps.binary_search_by_key(&step, |size| size.step) {
        Ok(place) => &mut state.steps[place],
        Err(place) if step.sync() == state.sync => {
            state.steps.insert_mut(place, StepSize { step, at, rows: 0, cancels: Vec::new() })
        }
        Err(_) => return,
    };
    size.rows += 1;
    let Some(cancelled) = cancels else { return };
    match size.cancels.binary_search_by_key(&cancelled, |(step, _)| *step) {
        Ok(place) => size.cancels[place].1 += 1,
        Err(place) => size.cancels.insert(place, (cancelled, 1)),
    }
    size.cancels.drain(..size.cancels.len().saturating_sub(MOST_CANCELLED));
}

fn leave(state: &mut GuardState, change: LastChange) {
    if let Some(size) = state.steps.iter_mut().find(|size| size.step == change.step) {
        size.rows = size.rows.saturating_sub(1);
        size.cancels.retain_mut(|(step, rows)| {
            *rows = rows.saturating_sub(u64::from(Some(*step) == change.cancels));
            *rows > 0
        });
    }
    state.steps.retain(|size| size.rows > 0);
}

/// The context has been read to the end and judged, so later changes belong to later steps.
pub fn end_sync(state: &mut GuardState, is_away: bool) {
    state.rewritten = 0;
    state.away_since = is_away.then(|| state.away_since.unwrap_or(Step::of_users(state.sync)));
    if state.steps.last().is_some_and(|last| last.step.sync() == state.sync) {
        state.sync = state.sync.saturating_add(1);
    }
}
