//! An account that takes part in one session only, and only gives.

use crate::config::{ConfigError, Level};
use crate::reconcile::rules::lifetime;
use crate::session::error::Error;
use crate::session::state::Session;

/// Adds it to the user, for this session.
pub fn begin(session: &mut Session<'_>) -> Result<(), Error> {
    let Some(mut account) = session.options.import.clone() else { return Ok(()) };
    let bindings = session.setup.domains.iter().flat_map(|bound| &bound.bindings);
    let own = bindings.filter(|binding| binding.connector == account.connector);
    let contexts = own.flat_map(|binding| account.contexts_in(&binding.domain));
    account.contexts = contexts
        .map(|it| {
            let level = it.level.intersect(Level::OutboundOnly);
            it.level(level)
        })
        .collect();
    if account.follow.is_some() {
        return Err(ConfigError::new("an account that is imported cannot follow collections").into());
    }
    session.user.accounts.push(account);
    session.setup.check_user(&session.user)?;
    // An earlier import may have been cut short, and what its rows were then must not make any seem deleted.
    end(session);
    Ok(())
}

/// Has its links dropped.
pub fn end(session: &mut Session<'_>) {
    if let Some(account) = &session.options.import {
        lifetime::retire(&mut session.store.ledger, |it| {
            it.connector == account.connector && it.account == account.id
        });
        lifetime::forget_unused_accounts(&mut session.store.ledger);
    }
}
