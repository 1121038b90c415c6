//! Once a day, dropping the old values that are kept only because a context does not sync.

use std::time::Duration;

use super::prepare;
use crate::reconcile::forgetting::fading;
use crate::reconcile::forgetting::fading::Stalled;
use crate::reconcile::rules::context::CollectionRules;
use crate::record::Timestamp;
use crate::session::client::Layout;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::schedule::{clock, prune};
use crate::session::state::Session;
use crate::store::Mark;
use crate::store::{CollectionId, ContextState, Scan};

const EVERY: Duration = Duration::from_hours(24);

pub fn sweep(session: &mut Session<'_>, layout: &Layout<'_>) -> Result<(), Error> {
    let (now, keep) =
        (clock::believed(session.started, session.store.previous_time), session.setup.settings.keep_journal);
    if session.store.ledger.swept.is_some_and(|last| last.distance_to(now) < EVERY.min(keep)) {
        return Ok(());
    }
    let mut has_swept = false;
    for collection in &layout.collections {
        let stalled = stalled(session, collection, now - keep);
        has_swept |= !stalled.contexts.is_empty();
        if holds_anything(session, &stalled)? {
            fade(session, collection, &stalled)?;
        }
        // A deleted record also stays while a system refuses its delete.
        for context in &collection.contexts {
            if session.store.state(context.id).needs_attention {
                fade_along(session, collection, &stalled, Walk::marked(context.id, Mark::Failing))?;
                has_swept = true;
            }
        }
    }
    if has_swept {
        session.store.ledger.swept = Some(now);
        prune::prune_all(session)?;
    }
    Ok(())
}

/// All that is done for a user who is disabled.
pub fn tidy(session: &mut Session<'_>) -> Result<(), Error> {
    match prepare::known_layout(session) {
        Ok(layout) => sweep(session, &layout)?,
        // They may have been disabled because the hub no longer fits them.
        Err(Error::Config(_)) => {}
        Err(error) => return Err(error),
    }
    prune::prune_all(session)?;
    session.store.pending.due_in = Some(EVERY);
    session.store.commit()
}

fn stalled(session: &mut Session<'_>, collection: &CollectionRules, since: Timestamp) -> Stalled {
    let (started, states) = (session.started, session.store.ledger.contexts.iter_mut());
    let mut stalled = Stalled { contexts: Vec::new(), abandoned: Vec::new(), is_all_abandoned: true, since };
    let is_own =
        |state: &&mut ContextState| CollectionId::new(&state.domain, &state.collection) == collection.id;
    for state in states.filter(is_own) {
        let is_abandoned = state.dormant_since.is_some_and(|dormant| dormant < since);
        stalled.abandoned.extend(is_abandoned.then_some(state.id));
        stalled.is_all_abandoned &= is_abandoned;
        let last = state.last_good_sync.unwrap_or_else(|| *state.added.get_or_insert(started));
        stalled.contexts.extend((last < since).then_some(state.id));
    }
    stalled
}

/// A context that has been switched off from the start has no rows.
fn holds_anything(session: &Session<'_>, stalled: &Stalled) -> Result<bool, Error> {
    for context in &stalled.contexts {
        let has_creates =
            session.store.has(*context, Mark::InDoubt)? || session.store.has(*context, Mark::Abandoned)?;
        if stalled.abandoned.contains(context)
            || has_creates
            || !session.store.rows(*context, None, 1)?.is_empty()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn fade(session: &mut Session<'_>, collection: &CollectionRules, stalled: &Stalled) -> Result<(), Error> {
    // Only a read gets back what has faded.
    stalled.contexts.iter().for_each(|context| session.store.state(*context).scan = Scan::All);
    fade_along(session, collection, stalled, Walk::collection(collection.id))
}

fn fade_along(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    stalled: &Stalled,
    mut walk: Walk<'_>,
) -> Result<(), Error> {
    while !walk.is_done() {
        let (page, now) = (session.next_page(&mut walk)?, session.now());
        let mut has_dropped_records = false;
        for mut draft in page {
            let was_record = draft.body.record().is_some();
            fading::fade(collection, stalled, &mut draft.entry.body, now, &mut draft.effects);
            has_dropped_records |= was_record && draft.body.record().is_none();
            session.store.save(collection, &mut draft, now);
        }
        // The journal does not show that, so its readers must be told of a gap.
        session.store.ledger.gaps += u32::from(has_dropped_records);
        session.store.commit()?;
    }
    Ok(())
}
