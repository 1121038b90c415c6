//! The first sync of a full context with empty ones. No row can have a record to join, so each becomes
//! one as it is read, which saves a pass over the store.

use std::collections::HashSet;

use crate::config::Level;
use crate::connector::Page;
use crate::reconcile::join::promote;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::fetch::question::Answer;
use crate::session::fetch::{ahead, rows};
use crate::session::state::Session;
use crate::store::Lookup;

/// A first page under this share of a full one is not worth the calls that it takes to find out.
const LEAST_SHARE: usize = 20;

/// Finds out whether a scan whose first page has `rows` rows is an initial load.
pub fn consider(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    peers: &[SyncContext<'_>],
    rows: usize,
) -> Result<(), Error> {
    let first = Lookup::Collection { collection: context.collection.id, after: None, limit: 1 };
    // A row may have moved here from one of the account's other collections.
    let states = session
        .store
        .ledger
        .contexts
        .iter()
        .filter(|it| it.account == context.client.account && it.domain == context.domain().name);
    let has_siblings = states
        .into_iter()
        .any(|it| it.connector == context.system && it.id != context.id && it.last_sync.is_some());
    let is_possible = !has_siblings
        && rows.saturating_mul(LEAST_SHARE) >= session.setup.settings.page_size
        && promote::can_load_at_once(&context)
        && session.store.state(context.id).last_scan.is_none()
        && session.store.read(&first)?.is_empty();
    if !is_possible {
        return Ok(());
    }
    for peer in peers.iter().filter(|peer| peer.id != context.id && peer.level != Level::None) {
        if !session.progress(peer.id).is_extracted && !is_empty(session, *peer)? {
            return Ok(());
        }
    }
    session.progress(context.id).loaded = Some(HashSet::new());
    Ok(())
}

fn is_empty(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    let has_no_row = |page: &Page| page.rows.is_empty() && page.next.is_none();
    if let Some(Answer::Page(page)) = ahead::last(session, context.client) {
        return Ok(has_no_row(page));
    }
    let page = session.try_step(context.client, |session| rows::list(session, context, None))?;
    Ok(page.as_ref().is_some_and(has_no_row))
}
