//! Giving way after a time slice, and carrying on in the next session.
//!
//! A chain of slices does what one long session would, but hours can pass between two. So a slice looks for
//! new rows before it makes any. Each ends only after a page of progress, so the chain ends too.

use super::{bookmark, extract, guard, join};
use crate::report::Status;
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::draft::Draft;
use crate::session::error::{Error, Stop};
use crate::session::state::Session;
use crate::store::{Extracted, Handover, Mark};

pub fn take_over(session: &mut Session<'_>, layout: &Layout<'_>) -> Result<(), Error> {
    let handover = session.slice.handover.take().filter(|handover| session.may_resume(handover.at));
    session.slice.is_resumed = handover.is_some();
    // A new chain serves the user's marks, so it must not pass by rows that an earlier one read before them.
    if !session.slice.is_resumed && !session.agenda.marks.is_empty() {
        layout.all_contexts().try_for_each(|context| bookmark::discard(session, context.id))?;
    }
    for left in handover.into_iter().flat_map(|handover| handover.extracted) {
        if layout.all_contexts().any(|it| it.id == left.context && it.config.revision == left.revision) {
            let progress = session.progress(left.context);
            // One that cannot be called now must not have its rows joined or its deletes believed.
            progress.is_extracted = progress.report.status == Status::Synced;
            progress.risks.is_stale = true;
            progress.scanned_from = left.scanned_from;
            progress.expects_copies = left.expects_copies;
            progress.is_throttled = left.is_throttled;
            progress.deletes_passed = left.deletes_passed;
        }
    }
    Ok(())
}

/// Joins the rows that users have made since an earlier slice read this context, if any of these records
/// lacks a row there. Its create could double one of them. Returns whether it looked.
pub fn join_new_rows(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    due: &[Draft],
) -> Result<bool, Stop> {
    let lacks_row = |draft: &Draft| {
        (draft.record().is_none() || draft.fields().is_some())
            && draft.index(context.id).is_some_and(|it| !it.present)
    };
    if !session.progress(context.id).risks.may_have_unseen_rows() || !due.iter().any(lacks_row) {
        return Ok(false);
    }
    let began = session.now();
    extract::new_rows(session, context)?;
    session.slice.looked_for += session.now().duration_since(began);
    if !session.slice.has_yielded {
        session.progress(context.id).risks.has_looked_again = true;
        guard::review_before_join(session, context)?;
        session.progress(context.id).risks.awaits_review |= session.store.has(context.id, Mark::Suspect)?;
        join::find_copies(session, context)?;
        join::join(session, context)?;
    }
    Ok(true)
}

/// Leaves in the ledger what the next slice need not read again.
pub fn hand_over(session: &mut Session<'_>, layout: &Layout<'_>) {
    let extracted = |context: SyncContext<'_>| {
        // Reading again is what finds the copies of unanswered creates.
        let progress = session.contexts.get(&context.id).filter(|progress| {
            progress.is_extracted
                && progress.risks.unanswered_creates == 0
                && progress.report.status == Status::Synced
        })?;
        Some(Extracted {
            context: context.id,
            revision: context.config.revision,
            scanned_from: progress.scanned_from,
            expects_copies: progress.expects_copies,
            is_throttled: progress.is_throttled,
            deletes_passed: progress.deletes_passed,
        })
    };
    let extracted = layout.all_contexts().filter_map(extracted).collect();
    session.store.ledger.handover = Some(Handover { at: session.now(), extracted });
}
