//! When a context is the one that the ledger knows. One that its user gives up lies dormant, and resumes if it
//! returns. One that will not return is retired: its links are dropped, and nothing is deleted for it.

use std::collections::BTreeSet;

use crate::config::{Account, Binding, Context, Level, Settings};
use crate::record::{ConnectorName, Timestamp};
use crate::store::{ContextId, ContextState, Ledger, Scan};

/// Hashes of where a connector keeps a domain, and of that place's second name.
#[derive(Clone, Copy)]
pub struct Location {
    pub name: i64,
    pub alias: Option<i64>,
}

impl Location {
    fn is_that_of(self, state: &ContextState) -> bool {
        let is_same = |last| last == self.name || Some(last) == self.alias;
        state.location.is_none_or(is_same) || state.location_alias.is_some_and(is_same)
    }
}

/// One of the contexts that a user has now.
pub struct Wanted<'a> {
    pub account: &'a Account,
    pub context: &'a Context,
    pub location: Option<Location>,
}

impl Wanted<'_> {
    /// Whether a state is its own, the connector's name aside.
    fn is_like(&self, state: &ContextState) -> bool {
        let Self { account, context, .. } = self;
        (&state.account, &state.domain) == (&account.id, &context.domain)
            && (&state.collection, &state.target) == (&context.collection, &context.target)
            && !state.retired
    }

    fn is(&self, state: &ContextState) -> bool {
        state.connector == self.account.connector && self.is_like(state)
    }
}

/// The id of a user's context. It is woken if it was dormant, and added to the ledger if it is new.
pub fn id_of(ledger: &mut Ledger, wanted: &Wanted<'_>, now: Timestamp) -> ContextId {
    if let Some(state) = ledger.contexts.iter_mut().find(|state| wanted.is(state)) {
        state.is_returning |= state.dormant_since.take().is_some();
        return state.id;
    }
    let Wanted { account, context, location } = wanted;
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
        added: Some(now),
        ..ContextState::default()
    });
    id
}

/// Gives a context that seems new the state of the one that is like it, on a connector that `is_gone`. That has
/// probably been renamed, and its rows will show whether it has.
pub fn adopt_renamed(ledger: &mut Ledger, wanted: &Wanted<'_>, is_gone: impl Fn(&ConnectorName) -> bool) {
    if ledger.contexts.iter().any(|state| wanted.is(state)) {
        return;
    }
    let is_former = |state: &&mut ContextState| {
        wanted.is_like(state)
            && is_gone(&state.connector)
            && wanted.location.is_none_or(|it| it.is_that_of(state))
    };
    let mut former = ledger.contexts.iter_mut().filter(is_former);
    let (Some(state), None) = (former.next(), former.next()) else { return };
    let old = std::mem::replace(&mut state.connector, wanted.account.connector.clone());
    state.dormant_since = None;
    state.is_returning = true;
    let new = &wanted.account.connector;
    if !ledger.accounts.iter().any(|it| it.connector == *new && it.account == wanted.account.id) {
        let own =
            ledger.accounts.iter_mut().filter(|it| it.connector == old && it.account == wanted.account.id);
        own.for_each(|account| account.connector = new.clone());
    }
}

/// Retires the contexts whose connectors now reach other data, where their rows would all seem deleted.
pub fn retire_relocated(ledger: &mut Ledger, locate: impl Fn(&ContextState) -> Option<Location>) {
    for state in &mut ledger.contexts {
        match locate(state) {
            Some(now) if now.is_that_of(state) => {
                (state.location, state.location_alias) = (Some(now.name), now.alias)
            }
            Some(_) if state.retired => {}
            Some(_) => {
                state.retired = true;
                let own = ledger
                    .accounts
                    .iter_mut()
                    .filter(|it| (&it.connector, &it.account) == (&state.connector, &state.account));
                own.for_each(|account| account.following = None);
            }
            None => {}
        }
    }
    forget_unused_accounts(ledger);
}

/// Has these contexts start afresh, should they be wanted again.
pub fn retire(ledger: &mut Ledger, is_among: impl Fn(&ContextState) -> bool) {
    ledger.contexts.iter_mut().filter(|state| is_among(state)).for_each(|state| state.retired = true);
}

/// What a connector kept about the old data would mislead it, unless a context is still there.
pub fn forget_unused_accounts(ledger: &mut Ledger) {
    let in_use = ledger.contexts.iter().filter(|state| !state.retired).map(|it| (&it.connector, &it.account));
    let in_use = BTreeSet::from_iter(in_use);
    ledger
        .accounts
        .retain(|state| state.following.is_some() || in_use.contains(&(&state.connector, &state.account)));
}

/// Makes dormant the contexts that their user has given up, but not those whose connector this hub merely lacks.
/// Returns their ids. It also retires those that have been dormant for too long.
pub fn set_aside_all_but(
    ledger: &mut Ledger,
    accounts: &[Account],
    active: &[(ContextId, &Binding)],
    (settings, now): (&Settings, Timestamp),
) -> Vec<ContextId> {
    let is_kept =
        |connector: &_, id: &_| accounts.iter().any(|it| it.connector == *connector && it.id == *id);
    let mut given_up = Vec::new();
    for state in
        ledger.contexts.iter_mut().filter(|it| !it.retired && active.iter().all(|(id, _)| *id != it.id))
    {
        let is_bound =
            active.iter().any(|(_, it)| it.connector == state.connector && it.domain == state.domain);
        if state.dormant_since.is_none() && (is_bound || !is_kept(&state.connector, &state.account)) {
            make_dormant(state, now);
            given_up.push(state.id);
        }
        let has_expired = |since| since + settings.keep_dormant <= now || state.last_sync.is_none();
        state.retired = state.dormant_since.is_some_and(has_expired);
    }
    for state in &mut ledger.accounts {
        let is_own = |connector: &_, id: &_| (connector, id) == (&state.connector, &state.account);
        let is_needed = accounts.iter().any(|it| it.follow.is_some() && is_own(&it.connector, &it.id))
            || ledger.contexts.iter().any(|it| !it.retired && is_own(&it.connector, &it.account));
        state.following.take_if(|_| !is_needed);
    }
    // One that is added again has signed in anew.
    ledger
        .accounts
        .iter_mut()
        .filter(|it| !is_kept(&it.connector, &it.account))
        .for_each(|it| it.parked = None);
    forget_unused_accounts(ledger);
    given_up
}

fn make_dormant(state: &mut ContextState, now: Timestamp) {
    *state = ContextState {
        dormant_since: Some(now),
        scan: Scan::All,
        level: Some(Level::None),
        previous_level: state.level,

        place: None,
        error: None,
        failures: 0,
        retry_at: None,
        next_sync: None,
        needs_attention: false,
        unacknowledged: false,
        ..std::mem::take(state)
    };
}
