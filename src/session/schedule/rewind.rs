//! Ending the waits that were measured on a clock which has since been set back.

use super::clock::TOLERANCE;
use crate::reconcile::due;
use crate::record::Timestamp;
use crate::session::client::Layout;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::Scan;

/// What the clock showed, if it has since been set back.
fn wrong_time(session: &Session<'_>) -> Option<Timestamp> {
    session.store.previous_time.filter(|previous| *previous > session.started + TOLERANCE)
}

/// If the clock has been set back, makes every context due.
pub fn contexts(session: &mut Session<'_>) {
    if wrong_time(session).is_none() {
        return;
    }
    session
        .store
        .ledger
        .accounts
        .iter_mut()
        .flat_map(|it| &mut it.following)
        .for_each(|it| it.retry_at = None);
    for state in &mut session.store.ledger.contexts {
        state.retry_at = None;
        state.next_sync = None;
        if state.last_scan > Some(session.started) {
            state.scan = state.scan.max(Scan::Moved);
        }
    }
}

/// If the clock has been set back, ends the waits of records, and judges them anew by date windows.
/// The ledger keeps the wrong time until that is done, so a session that is cut short has it done again.
pub fn records(session: &mut Session<'_>, layout: &Layout<'_>) -> Result<(), Error> {
    let Some(wrong) = wrong_time(session) else { return Ok(()) };
    for collection in &layout.collections {
        let mut walk = Walk::collection(collection.id);
        while !walk.is_done() {
            let (page, now) = (session.next_page(&mut walk)?, session.now());
            for mut draft in page {
                due::rewind(collection, &mut draft.body, wrong + TOLERANCE, now);
                session.store.save(collection, &mut draft, now);
            }
            session.store.commit()?;
        }
        // Rows that a filter kept out are remembered without their content.
        for context in collection.contexts.iter().filter(|context| !context.filters.is_empty()) {
            session.store.state(context.id).scan = Scan::All;
        }
    }
    session.store.ledger.latest = Some(session.started);
    session.store.ledger.set_back = Some(session.started);
    session.store.commit()
}
