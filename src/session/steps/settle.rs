//! Having the guard rule on a collection: changes first, because an edit in one context beats a delete in another.

use super::{deleting, guard, recall};
use crate::session::client::SyncContext;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::Mark;

pub fn settle(session: &mut Session<'_>, contexts: &[SyncContext<'_>]) -> Result<(), Error> {
    let mut ready = Vec::new();
    for &context in contexts {
        let has_deletes = session.store.has(context.id, Mark::Gone)?;
        let must_wait = has_deletes && may_have_moved(session, context)?;
        session.progress(context.id).risks.awaits_review = must_wait;
        if must_wait {
            continue;
        }
        if has_deletes || session.store.has(context.id, Mark::Suspect)? {
            guard::review(session, context)?;
        }
        // A link that goes when another context's delete passes waits a round, to see whether its row has moved.
        match has_deletes {
            true => ready.push(context),
            false => session.store.state(context.id).has_new_unreadable_row = false,
        }
    }
    ready.into_iter().try_for_each(|context| deleting::settle(session, context))
}

/// A vanished row may be back under a new id, and have been kept out because it is outside the filters.
fn may_have_moved(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    let (mut walk, mut is_awaited) = (Walk::marked(context.id, Mark::Gone), false);
    while session.store.has(context.id, Mark::KeptOut)?
        && let Some(mut page) = session.store.next_page(&mut walk)?
    {
        let all = Vec::from_iter(0..page.len());
        is_awaited |= !recall::kept_out_rows(session, context, &mut page, &all)?.is_empty();
        session.store.commit()?;
    }
    Ok(is_awaited)
}
