//! When a context is the one that the ledger knows, and when it is retired. A retired context's links are
//! dropped, and nothing is deleted for it.

use std::collections::BTreeSet;

use crate::config::{Account, Binding, Context};
use crate::store::{ContextId, ContextState, Ledger};

/// Hashes of where a connector keeps a domain, and of that place's second name.
#[derive(Clone, Copy)]
pub struct Location {
    pub name: i64,
    pub alias: Option<i64>,
}

/// The id of a user's context, which is added to the ledger if it is new.
pub fn id_of(
    ledger: &mut Ledger,
    account: &Account,
    context: &Context,
    location: Option<Location>,
) -> ContextId {
    let is_it = |state: &&ContextState| {
        (&state.connector, &state.account, &state.domain)
            == (&account.connector, &account.id, &context.domain)
            && (&state.collection, &state.target) == (&context.collection, &context.target)
            && !state.retired
    };
    if let Some(state) = ledger.contexts.iter().find(is_it) {
        return state.id;
    }
    let id = ContextId(ledger.contexts.iter().map(|state| state.id.0).max().unwrap_or(0).saturating_add(1));
    ledger.contexts.push(ContextState {
        id,
        connector: account.connector.clone(),
        account: account.id.clone(),
        domain: context.domain.clone(),
        collection: context.collection.clone(),
        target: context.target.clone(),
        location: location.map(|it| it.name),
        location_alias: location.and_then(|it| it.alias),
        ..ContextState::default()
    });
    id
}

/// Retires the contexts whose connectors now reach other data, where their rows would all seem deleted.
pub fn retire_relocated(ledger: &mut Ledger, locate: impl Fn(&ContextState) -> Option<Location>) {
    let mut relocated = BTreeSet::new();
    for state in &mut ledger.contexts {
        let Some(now) = locate(state) else { continue };
        let is_same = |last| last == now.name || Some(last) == now.alias;
        if state.location.is_none_or(is_same) || state.location_alias.is_some_and(is_same) {
            state.location = Some(now.name);
            state.location_alias = now.alias;
        } else if !state.retired {
            state.retired = true;
            relocated.insert(state.connector.clone());
        }
    }
    // What a connector kept about the old data would mislead it, unless a context is still there.
    relocated.retain(|name| ledger.contexts.iter().all(|state| state.connector != *name || state.retired));
    ledger.accounts.retain(|account| !relocated.contains(&account.connector));
}

/// Retires the contexts that their user has given up, but not those whose connector this hub merely lacks.
pub fn retire_all_but(ledger: &mut Ledger, accounts: &[Account], active: &[(ContextId, &Binding)]) {
    let is_kept =
        |connector: &_, id: &_| accounts.iter().any(|it| it.connector == *connector && it.id == *id);
    ledger.accounts.retain(|state| is_kept(&state.connector, &state.account));
    for state in ledger.contexts.iter_mut().filter(|state| active.iter().all(|(id, _)| *id != state.id)) {
        let is_bound =
            active.iter().any(|(_, it)| it.connector == state.connector && it.domain == state.domain);
        state.retired |= is_bound || !is_kept(&state.connector, &state.account);
    }
}
