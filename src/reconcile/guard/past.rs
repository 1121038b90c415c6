//! Remembering just enough of how a context's rows were to know them again: hashes of their former values,
//! keys of the deleted ones, and how many rows each of the latest steps changed.

use crate::config::{Domain, Operations, Rule};
use crate::reconcile::{Scene, elements, keys};
use crate::record::{Digest, FieldName, Record, Timestamp, Value};
use crate::store::{
    Action, ContextState, Entry, FormerValue, GuardState, Key, Link, Maker, Review, Standing, Step, StepSize,
    Tombstone,
};

const MOST_FORMER_VALUES: usize = 16;
const MOST_STEPS: usize = 32;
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

/// The step in which a link's row last changed.
pub fn last_step(link: &Link) -> Option<Step> {
    link.formers.last().map(|former| former.until).or(link.born)
}

/// The tombstone of a row that was deleted and has come back.
pub fn tombstone<'s>(scene: Scene<'_>, state: &'s GuardState, row: &Record) -> Option<&'s Tombstone> {
    let key = (!state.tombstones.is_empty()).then(|| strongest_key(scene, row))??;
    state.tombstones.iter().rfind(|tombstone| tombstone.key == key)
}

/// The same for the suspect row of a link that had none.
pub fn returned<'s>(scene: Scene<'_>, state: &'s GuardState, link: &Link) -> Option<&'s Tombstone> {
    let had_no_row = matches!(standing(link), Standing::Absent | Standing::Unjoined(_));
    had_no_row.then(|| tombstone(scene, state, &link.seen))?
}

fn strongest_key(scene: Scene<'_>, row: &Record) -> Option<Key> {
    let view = scene.side.translator.view(row);
    keys::by_rule(scene.collection, &view).into_iter().flatten().next()
}

/// A link's standing, as far as the guard has let the hub know.
fn standing(link: &Link) -> &Standing {
    link.suspect.as_ref().map_or(&link.standing, |suspect| &suspect.standing)
}

/// The link that ties an entry's record to a row, or did until a delete that has yet to pass.
fn linked<'e>(scene: Scene<'_>, entry: &'e Entry) -> Option<&'e Link> {
    let has_row =
        |link: &&Link| matches!(standing(link), Standing::Live | Standing::Paused(_) | Standing::Gone);
    entry.record.as_ref().and(entry.link(scene.side.id)).filter(has_row)
}

/// The step that a link counts towards. The row of a paused link is not looked at, so it counts towards none.
pub fn counted_step(link: &Link) -> Option<Step> {
    last_step(link).filter(|_| matches!(standing(link), Standing::Live | Standing::Gone))
}

/// Notes what a change to an entry says of its row in one context, whichever decision made the change.
pub fn track(scene: Scene<'_>, context: &mut ContextState, before: Option<&Entry>, after: &mut Entry) {
    if scene.side.gives == Operations::NONE {
        return;
    }
    let (state, old) = (&mut context.guard, before.and_then(|entry| linked(scene, entry)));
    let (users, hubs) = (Step::of_users(state.sync), Step::of_hub(state.sync));
    match (old, linked(scene, after)) {
        (None, None) => return,
        (Some(old), None) => {
            let is_ours = old.intents.iter().any(|intent| intent.action == Action::Delete);
            if is_ours || old.standing == Standing::Gone && after.fields().is_none() {
                bury(scene, state, &old.seen, if is_ours { hubs } else { users });
            }
        }
        (None, Some(new)) => {
            let row =
                new.intents.last().filter(|_| new.seen.is_empty()).map_or(&new.seen, |create| &create.row);
            unbury(scene, state, row);
            let born = match new.maker {
                Maker::Hub if !new.intents.is_empty() || new.echo_pending => Some(hubs),
                // What a context held before its first sync has no earlier state to go back to.
                _ => context.last_sync.map(|_| users),
            };
            if let Some(link) = after.link_mut(scene.side.id) {
                link.born = born.filter(|_| scene.side.gives.contains(Operations::DELETE));
                link.formers.clear();
            }
        }
        (Some(old), Some(new)) if old.seen == new.seen => {
            let is_ours = old.echo_pending || !old.intents.is_empty();
            let has_new_version =
                old.version.is_some() && new.version.is_some() && old.version != new.version;
            state.rewritten += u64::from(!is_ours && (has_new_version || old.row != new.row));
        }
        // A row that is about to be put back never really had its rejected values.
        (Some(old), _) if old.suspect.as_ref().is_some_and(|it| matches!(it.review, Review::Rejected(_))) => {
        }
        (Some(old), Some(_)) if old.seen.is_empty() => {}
        (Some(old), Some(_)) => {
            let is_edited =
                before.and_then(Entry::fields).is_some_and(|fields| Some(fields) != after.fields());
            let step = if old.intents.is_empty() || is_edited { users } else { hubs };
            after
                .link_mut(scene.side.id)
                .into_iter()
                .for_each(|link| add_formers(scene, link, &old.seen, step));
        }
    }
    let (from, to) = (old.and_then(counted_step), linked(scene, after).and_then(counted_step));
    if from != to {
        from.into_iter().for_each(|step| leave(state, step));
        to.into_iter().for_each(|step| enter(state, step, scene.now));
    }
}

fn add_formers(scene: Scene<'_>, link: &mut Link, before: &Record, until: Step) {
    let (side, domain) = (scene.side, scene.domain());
    let (before, after) = (side.translator.view(before), side.translator.view(&link.seen));
    for field in elements::changed(domain, &before, &after).filter(|field| side.gives_edit(field)) {
        let hash = hash(domain, field, &before);
        link.formers.retain(|former| former.field != *field || former.hash != hash);
        link.formers.push(FormerValue { field: field.clone(), hash, until });
    }
    link.formers.drain(..link.formers.len().saturating_sub(MOST_FORMER_VALUES));
}

fn bury(scene: Scene<'_>, state: &mut GuardState, row: &Record, step: Step) {
    let Some(key) = strongest_key(scene, row).filter(|_| scene.side.gives.contains(Operations::CREATE))
    else {
        return;
    };
    state.tombstones.push(Tombstone { key, step });
    if step.is_hubs() {
        enter(state, step, scene.now);
    }
    if state.tombstones.len() > MOST_TOMBSTONES {
        remove_tombstone(state, 0);
    }
}

fn unbury(scene: Scene<'_>, state: &mut GuardState, row: &Record) {
    let found = tombstone(scene, state, row);
    if let Some(at) = found.and_then(|found| state.tombstones.iter().rposition(|other| other == found)) {
        remove_tombstone(state, at);
    }
}

/// Only the hub's deletes count towards a step. A user who brings back what they deleted loses nothing.
fn remove_tombstone(state: &mut GuardState, at: usize) {
    let step = state.tombstones.remove(at).step;
    if step.is_hubs() {
        leave(state, step);
    }
}

fn enter(state: &mut GuardState, step: Step, at: Timestamp) {
    match state.steps.binary_search_by_key(&step, |size| size.step) {
        Ok(place) => state.steps[place].rows += 1,
        Err(place) if step.sync() == state.sync => state.steps.insert(place, StepSize { step, at, rows: 1 }),
        Err(_) => {}
    }
    state.steps.drain(..state.steps.len().saturating_sub(MOST_STEPS));
}

fn leave(state: &mut GuardState, step: Step) {
    state.steps.retain_mut(|size| {
        size.rows = size.rows.saturating_sub(u64::from(size.step == step));
        size.rows > 0
    });
}

/// The context has been read to the end and judged, so later changes belong to later steps.
pub fn end_sync(state: &mut GuardState, is_away: bool) {
    state.rewritten = 0;
    state.away_since = is_away.then(|| state.away_since.unwrap_or(Step::of_users(state.sync)));
    if state.steps.last().is_some_and(|last| last.step.sync() == state.sync) {
        state.sync = state.sync.saturating_add(1);
    }
}
