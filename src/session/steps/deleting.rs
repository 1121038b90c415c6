//! Taking a context's deletes through the guard.

use super::holds;
use crate::reconcile::guard::{batches, deletes, losses};
use crate::report::Phase;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{DeleteStage, HoldKind, Link, Loss, Mark};

pub fn settle(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    // Approved deletes first, so that they do not count against new ones.
    let proposed = advance(session, context, |stage| (stage == DeleteStage::Approved).then_some(stage))?;
    let may_be_moves = session.store.state(context.id).has_new_unreadable_row;
    if proposed > 0 && (may_be_moves || holds::are_deletes_too_many(session, context, proposed)?) {
        hold(session, context, DeleteStage::Held)?;
    } else if proposed > 0 && !session.progress(context.id).awaits_sibling {
        advance(session, context, |_| Some(DeleteStage::Approved))?;
    }
    session.store.state(context.id).has_new_unreadable_row = false;
    Ok(())
}

/// Moves the proposed deletes on to `held`, in which they wait for a person.
pub fn hold(session: &mut Session<'_>, context: SyncContext<'_>, held: DeleteStage) -> Result<(), Error> {
    let id = session.store.lease.session;
    batches::set(session.store.state(context.id), HoldKind::Deletes, Some(id));
    advance(session, context, |stage| (stage == DeleteStage::Proposed).then_some(held)).map(drop)
}

/// Moves each unsettled delete on to the stage that `next` gives. Returns how many it gave none.
fn advance(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    next: impl Fn(DeleteStage) -> Option<DeleteStage>,
) -> Result<u64, Error> {
    let (mut walk, mut left) = (Walk::marked(context.id, Mark::Gone), 0);
    while let Some(mut page) = session.store.next_page(&mut walk)? {
        session.checkpoint()?;
        page.retain(|draft| !session.awaits_move.contains(&draft.id));
        let (env, mut moved, mut unasked) = (session.env(context), 0, 0);
        for (entry, effects) in page.iter_mut().filter_map(Draft::record_mut) {
            let stage = entry.link(context.id).and_then(Link::delete_stage);
            let Some(new) = stage.and_then(&next) else { continue };
            deletes::advance(env, entry, new, effects);
            unasked += u64::from(stage == Some(DeleteStage::Proposed) && new == DeleteStage::Approved);
            moved += 1;
        }
        if unasked > 0 {
            session.progress(context.id).deletes_passed += unasked;
            let loss = Loss { field: None, at: env.now, records: unasked, others: 0 };
            losses::add(&mut session.store.state(context.id).guard, &context.limits(), loss);
        }
        session.commit_all(context, &mut page)?;
        session.show_progress(context, Phase::Settle, moved);
        left += page.len() - moved;
    }
    Ok(left as u64)
}
