//! The first sync of a collection. The first context's rows have no record to join, so each becomes one as it is
//! read, and a later context's rows that equal their records join them as they are read. That saves passes over the store.

use std::collections::HashMap;

use crate::reconcile::join::at_once;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::state::{InitialLoad, Session};
use crate::store::Lookup;

/// A first page under this share of a full one is not worth the calls that it takes to find out.
const LEAST_SHARE: usize = 20;

/// Finds out whether a scan whose first page has `rows` rows is an initial load.
pub fn consider(session: &mut Session<'_>, context: SyncContext<'_>, rows: usize) -> Result<(), Error> {
    // A row may have moved here from one of the account's other collections.
    let has_siblings = session.store.ledger.contexts.iter().any(|it| {
        it.account == context.client.account
            && it.domain == context.domain().name
            && it.connector == context.system
            && it.id != context.id
            && it.last_sync.is_some()
    });
    let is_possible = !has_siblings
        && rows.saturating_mul(LEAST_SHARE) >= session.setup.settings.page_size
        && at_once::is_possible(&context)
        && session.store.state(context.id).last_scan.is_none();
    if !is_possible {
        return Ok(());
    }
    let collection = context.collection.id;
    if session.began_empty.contains(&collection) {
        session.progress(context.id).initial_load = Some(InitialLoad::Later);
    } else if session.store.read(&Lookup::Collection { collection, after: None, limit: 1 })?.is_empty() {
        session.began_empty.insert(collection);
        session.progress(context.id).initial_load = Some(InitialLoad::First(Default::default()));
    }
    Ok(())
}

/// Saves a page of rows that a scan or a feed has taken in, and first does with them what an initial load can.
pub fn save(session: &mut Session<'_>, context: SyncContext<'_>, page: &mut [Draft]) -> Result<(), Error> {
    let env = session.env(context);
    if matches!(session.progress(context.id).initial_load, Some(InitialLoad::Later)) {
        join_equals(session, context, page)?;
    }
    // In one pass, since a page is larger than the processor's cache.
    for draft in page {
        if let Some(InitialLoad::First(identities)) = &mut session.progress(context.id).initial_load {
            at_once::promote(env, &mut draft.entry.body, identities, &mut draft.effects);
        }
        session.save(context, draft);
    }
    Ok(())
}

fn join_equals(session: &mut Session<'_>, context: SyncContext<'_>, page: &mut [Draft]) -> Result<(), Error> {
    let env = session.env(context);
    let sought = Vec::from_iter(page.iter().map(|draft| at_once::sought(env, &draft.body)));
    let keys = Vec::from_iter(sought.iter().flatten().map(|it| it.identity));
    let found = session.store.load(&Lookup::Keys { keys: &keys, lacking: None, limit_each: 2 })?;
    let mut records = HashMap::new();
    for record in found {
        if let Some(identity) = at_once::identity_of(env, &record) {
            records.entry(identity).and_modify(|only| *only = None).or_insert(Some(record));
        }
    }
    for (draft, sought) in page.iter_mut().zip(sought) {
        if let Some(sought) = sought
            && let Some(Some(record)) = records.get_mut(&sought.identity)
            && let Some((entry, effects)) = record.record_mut()
            && at_once::join(env, entry, &draft.body, &sought, effects)
        {
            session.save(context, record);
            draft.discard();
        }
    }
    Ok(())
}
