//! Holding back what may be half of a move, while another collection of the same account cannot be read.

use foldhash::HashSet;

use super::readiness::is_out_of_use;
use crate::reconcile::keys;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Entry, Key, Lookup, Mark, UnmatchedRow};

/// A collection that has failed in this many sessions in a row holds up the others no longer.
const MOST_FAILURES: u32 = 3;

/// Whether a row that has vanished from this context may be in one of its account that could not be read.
pub fn may_hide_row(session: &mut Session<'_>, all: &[SyncContext<'_>], context: SyncContext<'_>) -> bool {
    all.iter().any(|it| it.connector == context.connector && is_awaited(session, *it))
}

fn is_awaited(session: &mut Session<'_>, context: SyncContext<'_>) -> bool {
    !session.progress(context.id).is_extracted
        && !is_out_of_use(session, context)
        && !session.agenda.skipped.contains(&context.id)
        && session.store.state(context.id).failures < MOST_FAILURES
}

pub fn hold_back(session: &mut Session<'_>, all: &[SyncContext<'_>]) -> Result<(), Error> {
    let awaited = Vec::from_iter(all.iter().copied().filter(|it| is_awaited(session, *it)));
    let read = Vec::from_iter(all.iter().copied().filter(|it| session.progress(it.id).is_extracted));
    for &context in &read {
        session.progress(context.id).awaits_sibling |=
            awaited.iter().any(|it| it.connector == context.connector);
        // Another account's row would make a record, which would be created beside the one that waits.
        let peers = || read.iter().filter(|it| it.collection.id == context.collection.id);
        let unread = Vec::from_iter(
            awaited.iter().copied().filter(|it| peers().any(|peer| peer.connector == it.connector)),
        );
        if !unread.is_empty() {
            hold_new_rows(session, context, &unread)?;
        }
    }
    Ok(())
}

/// A new row may have come from one of `unread` if a row there has its identity.
fn hold_new_rows(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    unread: &[SyncContext<'_>],
) -> Result<(), Error> {
    let (mut waiting, mut new) = (Vec::new(), Vec::new());
    session.visit_marked(context.id, &[Mark::Unjoined], |entry, _| {
        let identities = |row: &UnmatchedRow| {
            let view = context.view(&row.fields());
            Vec::from_iter(unread.iter().flat_map(|it| keys::identities(it.collection, &view)))
        };
        new.extend(entry.body.unmatched().map(|row| (entry.id, identities(row))));
    })?;
    for page in new.chunks(session.store.page_size_in(context.id)) {
        let keys = Vec::from_iter(page.iter().flat_map(|(_, keys)| keys).copied());
        let mut there = session.store.read(&Lookup::Keys { keys: &keys, lacking: None, limit_each: 1 })?;
        there.retain(|entry| {
            unread.iter().filter_map(|it| entry.link(it.id)).any(|link| link.is_present() || link.is_gone())
        });
        let known = HashSet::<Key>::from_iter(there.iter().flat_map(Entry::keys));
        waiting.extend(
            page.iter().filter(|(_, keys)| keys.iter().any(|it| known.contains(it))).map(|(id, _)| *id),
        );
    }
    session.progress(context.id).risks.has_waiting_row = !waiting.is_empty();
    session.awaits_move.extend(waiting);
    Ok(())
}
