//! The first sync of a collection, with fewer passes over the store. The first context's rows have no record to join,
//! and a later context's rows that equal their records join them as they are read.

use foldhash::{HashMap, HashSet};

use crate::config::Level;
use crate::connector::Page;
use crate::reconcile::join::at_once;
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::error::Error;
use crate::session::fetch::question::Answer;
use crate::session::fetch::{ahead, rows};
use crate::session::state::{InitialLoad, Session};
use crate::store::{Lookup, Mark};

/// A first page under this share of a full one is not worth the calls that it takes to find out.
const LEAST_SHARE: usize = 20;

/// Finds out whether a scan whose first page has `rows` rows is an initial load.
pub fn consider(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    peers: &[SyncContext<'_>],
    rows: usize,
) -> Result<(), Error> {
    // A row may have moved here from another collection, and then so must its record.
    let has_siblings = session.store.ledger.contexts.iter().any(|it| {
        it.domain == context.domain().name
            && it.collection != context.client.context.collection
            && it.last_sync.is_some()
    });
    let is_possible = !has_siblings
        && rows.saturating_mul(LEAST_SHARE) >= session.setup.settings.page_size
        && at_once::is_possible(&context)
        && session.store.state(context.id).last_scan.is_none();
    if !is_possible {
        return Ok(());
    }
    let first = Lookup::Collection { collection: context.collection.id, after: None, limit: 1 };
    let part = if session.began_empty.contains(&context.collection.id) {
        InitialLoad::Later
    } else if !session.store.read(&first)?.is_empty() {
        return Ok(());
    } else if are_empty(session, context, peers)? {
        InitialLoad::Alone(HashSet::default())
    } else {
        InitialLoad::First
    };
    session.progress(context.id).initial_load = Some(part);
    Ok(())
}

fn are_empty(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    peers: &[SyncContext<'_>],
) -> Result<bool, Error> {
    let has_no_row = |page: &Page| page.rows.is_empty() && page.next.is_none();
    for &peer in peers.iter().filter(|peer| peer.id != context.id && peer.level != Level::None) {
        let is_empty = session.progress(peer.id).is_extracted
            || match ahead::last(session, peer.client) {
                Some(Answer::Page(page)) => has_no_row(page),
                Some(Answer::Rows(_)) => false,
                _ => session
                    .try_step(peer.client, |session| rows::list(session, peer, None))?
                    .as_ref()
                    .is_some_and(has_no_row),
            };
        if !is_empty {
            return Ok(false);
        }
    }
    Ok(true)
}

/// After a whole scan of the first context, makes its records. Were they made of half a listing, another context's
/// row could join one in place of a better match that is not yet read.
pub fn complete(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if !matches!(session.progress(context.id).initial_load, Some(InitialLoad::First)) {
        return Ok(());
    }
    let (env, mut identities) = (session.env(context), HashSet::default());
    session.began_empty.insert(context.collection.id);
    session.update_marked(context, Mark::Unjoined, |session, page| {
        for draft in page.iter_mut() {
            at_once::promote(env, &mut draft.entry.body, &mut identities, &mut draft.effects);
        }
        session.show_progress(context, Phase::Join, page.len());
        session.checkpoint()
    })
}

/// Does with a row that has just been read what the first context of an initial load can.
pub fn promote(session: &mut Session<'_>, context: SyncContext<'_>, draft: &mut Draft) {
    let (env, part) = (session.env(context), &mut session.progress(context.id).initial_load);
    match part {
        Some(InitialLoad::Alone(identities)) => {
            at_once::promote(env, &mut draft.entry.body, identities, &mut draft.effects)
        }
        // Either all its rows make records before another context is read, or none does.
        Some(InitialLoad::First) if at_once::needs_join(env, &draft.body) => *part = None,
        _ => {}
    }
}

/// Joins the rows that have just been read to the records that they equal, if an earlier context has made those.
pub fn join_equals(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: &mut [Draft],
) -> Result<(), Error> {
    if !matches!(session.progress(context.id).initial_load, Some(InitialLoad::Later)) {
        return Ok(());
    }
    let env = session.env(context);
    let sought = Vec::from_iter(page.iter().map(|draft| at_once::sought(env, &draft.body)));
    let keys = Vec::from_iter(sought.iter().flatten().map(|it| it.identity));
    let found = session.store.load(&Lookup::Keys { keys: &keys, lacking: None, limit_each: 2 })?;
    let mut records = HashMap::default();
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
