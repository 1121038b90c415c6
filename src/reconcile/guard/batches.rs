//! The batches that wait for a person, as the ledger keeps them.

use super::losses;
use crate::record::SessionId;
use crate::store::{ContextState, HoldKind, HoldState};

/// The most fields that a batch is described by.
const MOST_FIELDS: usize = 64;

/// Each kind of batch that waits, with the last session to add to it.
pub fn waiting(state: &ContextState) -> Vec<(HoldKind, SessionId)> {
    let deletes = state.held_in.filter(|_| state.guard.hold(HoldKind::Rollback).is_none());
    let others = state.guard.holds.iter().filter_map(|hold| Some((hold.kind, hold.session?)));
    deletes.map(|session| (HoldKind::Deletes, session)).into_iter().chain(others).collect()
}

/// Makes `session` the last to add to a batch, or with `None` ends the batch. A rollback takes in the deletes.
pub fn set(state: &mut ContextState, kind: HoldKind, session: Option<SessionId>) {
    let is_in_rollback = kind == HoldKind::Deletes && state.guard.hold(HoldKind::Rollback).is_some();
    let kind = if is_in_rollback { HoldKind::Rollback } else { kind };
    if matches!(kind, HoldKind::Deletes | HoldKind::Rollback) {
        state.held_in = session.filter(|_| kind == HoldKind::Deletes);
    }
    state.guard.holds.iter_mut().filter(|hold| hold.kind == kind).for_each(|hold| hold.session = session);
}

/// Adds to a batch of changes, or starts one. What was reported of it before goes stale.
pub fn add(state: &mut ContextState, mut hold: HoldState) {
    let (kind, session) = (hold.kind, hold.session);
    let known = state.guard.hold(kind).map(|hold| hold.fields.clone()).unwrap_or_default();
    hold.fields = known.into_iter().chain(hold.fields).take(MOST_FIELDS).collect();
    state.guard.holds.retain(|hold| hold.kind != kind);
    state.guard.holds.push(hold);
    state.guard.holds.sort_by_key(|hold| hold.kind);
    set(state, kind, session);
}

/// A person has decided about a batch.
pub fn end(state: &mut ContextState, kind: HoldKind) {
    set(state, kind, None);
    state.guard.away_since.take_if(|_| matches!(kind, HoldKind::Deletes | HoldKind::Rollback));
    losses::start_anew(&mut state.guard, kind);
}
