//! Holding back what may be half of a move, while another collection of the same account cannot be read.

use std::collections::HashSet;

use super::readiness::is_out_of_use;
use crate::reconcile::keys;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Entry, Key, Lookup, Mark};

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
    for &unread in all {
        if !is_awaited(session, unread) {
            continue;
        }
        for &other in all.iter().filter(|it| it.connector == unread.connector) {
            if session.progress(other.id).is_extracted {
                hold_back_in(session, other, unread)?;
            }
        }
    }
    Ok(())
}

/// Any vanished row may have gone to `unread`. A new one may have come from it if a row there has its identity.
fn hold_back_in(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    unread: SyncContext<'_>,
) -> Result<(), Error> {
    let (mut waiting, mut new) = (Vec::new(), Vec::new());
    session.visit_marked(context.id, &[Mark::Gone, Mark::Unjoined], |entry, _| {
        match entry.body.unmatched() {
            Some(row) => {
                new.push((entry.id, keys::identities(unread.collection, &context.view(&row.fields()))))
            }
            None => waiting.push(entry.id),
        }
    })?;
    for page in new.chunks(session.store.page_size_in(context.id)) {
        let keys = Vec::from_iter(page.iter().flat_map(|(_, keys)| keys).copied());
        let mut there = session.store.read(&Lookup::Keys { keys: &keys, lacking: None, limit_each: 1 })?;
        there.retain(|it| it.link(unread.id).is_some_and(|link| link.is_present() || link.is_gone()));
        let known = HashSet::<Key>::from_iter(there.iter().flat_map(Entry::keys));
        waiting.extend(
            page.iter().filter(|(_, keys)| keys.iter().any(|it| known.contains(it))).map(|(id, _)| *id),
        );
    }
    session.awaits_move.extend(waiting);
    Ok(())
}
