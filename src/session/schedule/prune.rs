//! Forgetting old sessions and journal entries. One session on a clock that is far ahead forgets nothing.

use super::clock;
use super::clock::TOLERANCE;
use crate::record::Timestamp;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{JournalQuery, Pruning};

/// How many pages of the journal a session may prune, besides one for each page that it added.
const MOST_PRUNED_PAGES: usize = 10;

/// Forgets the sessions and the journal entries whose time is up. Those that are dated in the future
/// count as made when the clock was found to be set back.
pub fn prune(session: &mut Session<'_>) -> Result<(), Error> {
    prune_up_to(session, MOST_PRUNED_PAGES + session.store.journalled / session.setup.settings.page_size)
}

/// The same however long it takes, for a user who has few sessions.
pub fn prune_all(session: &mut Session<'_>) -> Result<(), Error> {
    prune_up_to(session, usize::MAX)
}

fn prune_up_to(session: &mut Session<'_>, pages: usize) -> Result<(), Error> {
    let now = clock::believed(session.started, session.store.previous_time);
    let from = now - session.setup.settings.keep_history;
    session.store.pending.history_from = Some(from);
    if session.store.ledger.set_back.is_some_and(|found| found < from) {
        session.store.pending.history_until = Some(session.now() + TOLERANCE);
    }
    prune_journal(session, now - session.setup.settings.keep_journal, pages)
}

/// Drops a page in each commit. What is left waits for the next session.
fn prune_journal(session: &mut Session<'_>, before: Timestamp, pages: usize) -> Result<(), Error> {
    let (store, page) = (&session.setup.store, session.setup.settings.page_size);
    let future = session.now() + TOLERANCE;
    if session.store.ledger.journal_from.is_some_and(|first| (before..=future).contains(&first)) {
        return Ok(());
    }
    for _ in 0..pages {
        let Some((_, first)) = store.journal(&session.user.id, &JournalQuery::first(1))?.pop() else {
            break;
        };
        if first.at < before {
            session.store.pending.pruning = Some(Pruning::new(before, page));
        } else if first.at <= future {
            session.store.ledger.journal_from = Some(first.at);
            break;
        } else if *session.store.ledger.set_back.get_or_insert(session.started) < before {
            let entries = store.journal(&session.user.id, &JournalQuery::first(page))?;
            let misdated = entries.iter().take_while(|(_, entry)| entry.at > future).count();
            session.store.pending.pruning = Some(Pruning::new(Timestamp::LAST, misdated));
        } else {
            // It stays for now, but must not shield older entries behind it.
            session.store.pending.pruning = Some(Pruning::new(before, page));
            return session.store.commit();
        }
        session.store.commit()?;
    }
    Ok(())
}
