//! Counting what has vanished or is held, for the guard's limits and for the report.

use crate::reconcile::guard::{batches, losses};
use crate::report::{Batch, HeldJoin, Hold, HoldReason, Samples};
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{ContextId, DeleteStage, Entry, HoldKind, JoinHold, Link, Lookup, Mark};

fn count_held(session: &Session<'_>, context: ContextId, kind: HoldKind) -> Result<u64, Error> {
    kind.marks().iter().map(|mark| session.store.count(context, *mark)).sum()
}

/// Ends the batches whose data has all returned.
pub fn drop_lapsed(session: &mut Session<'_>, context: ContextId) -> Result<(), Error> {
    for (kind, _) in batches::waiting(session.store.state(context)) {
        if count_held(session, context, kind)? == 0 {
            batches::set(session.store.state(context), kind, None);
        }
    }
    Ok(())
}

/// Whether a context that has lost `gone` rows has next to none left.
pub fn looks_emptied(session: &Session<'_>, context: SyncContext<'_>, gone: u64) -> Result<bool, Error> {
    let Some(most) = losses::most_rows_if_emptied(&context.limits(), gone) else { return Ok(false) };
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    Ok(session.store.rows(context.id, None, most.saturating_add(1))?.len() <= most)
}

/// The same by the deletes that the guard has yet to see.
pub fn has_just_emptied(session: &Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    looks_emptied(session, context, session.store.count(context.id, Mark::Gone)?)
}

pub fn has_too_many_gone(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    let mut gone = 0;
    session.visit_marked(context.id, &[Mark::Gone], |entry, _| {
        gone += u64::from(entry.link(context.id).and_then(Link::delete_stage) == Some(DeleteStage::Proposed));
    })?;
    Ok(gone > 0 && are_deletes_too_many(session, context, gone)?)
}

/// Whether `proposed` deletes are too many, with those that are held and those that passed lately.
pub fn are_deletes_too_many(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    proposed: u64,
) -> Result<bool, Error> {
    let (limits, now) = (context.limits(), session.now());
    let waiting = proposed + session.store.count(context.id, Mark::HeldDelete)?;
    let lost = waiting + losses::recent(&session.store.state(context.id).guard, &limits, None, now).lost;
    if losses::are_over_limit(&limits, waiting, session.progress(context.id).deletes_passed)
        || looks_emptied(session, context, waiting)?
    {
        return Ok(true);
    }
    // The context's links are counted only if their number could matter.
    let left = || session.store.count(context.id, Mark::Linked).map(|linked| linked.saturating_sub(waiting));
    Ok(losses::are_too_many(&limits, lost, 0) && losses::are_too_many(&limits, lost, left()?))
}

/// Whether nothing may be written to a context. What is written to the empty folder of a drive that is not
/// mounted, or to a backup that was restored by mistake, vanishes when the real data returns.
pub fn is_frozen(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<bool, Error> {
    for (kind, _) in batches::waiting(session.store.state(context.id)) {
        let is_frozen = match kind {
            HoldKind::Deletes => looks_emptied(session, context, count_held(session, context.id, kind)?)?,
            // A row that has returned belongs to no record, so a create could double it.
            HoldKind::Rollback => {
                count_held(session, context.id, kind)? >= context.limits().hold_rollback_from.max(1)
                    || session
                        .store
                        .load_all(context.id, Mark::HeldRollback)?
                        .iter()
                        .any(|it| it.record().is_none())
            }
            HoldKind::Clears | HoldKind::Shuffle | HoldKind::Vanished => false,
        };
        if is_frozen {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The entries that have a mark, whichever session gave it.
pub fn sample<T>(
    session: &Session<'_>,
    context: ContextId,
    mark: Mark,
    each: impl Fn(&Entry) -> Option<T>,
) -> Result<Samples<T>, Error> {
    let most = session.setup.settings.report_samples;
    let first = session.store.read(&Lookup::Marked { context, mark, after: None, limit: most.max(1) })?;
    let count =
        if first.len() < most.max(1) { first.len() as u64 } else { session.store.count(context, mark)? };
    Ok(Samples { count, samples: first.iter().take(most).filter_map(each).collect() })
}

pub fn report(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Vec<Hold>, Error> {
    drop_lapsed(session, context.id)?;
    let mut holds = Vec::new();
    for (kind, last) in batches::waiting(session.store.state(context.id)) {
        let mut records = Samples::default();
        for mark in kind.marks() {
            let part = sample(session, context.id, *mark, |entry| Some(context.describe(entry)))?;
            records.count += part.count;
            records.samples.extend(part.samples);
        }
        records.samples.truncate(session.setup.settings.report_samples);
        let state = session.store.state(context.id).guard.hold(kind).cloned();
        holds.push(Hold {
            batch: Batch { context: context.id, session: last, kind },
            kind,
            connector: context.connector.clone(),
            out_of: session.store.count(context.id, Mark::Linked)?.max(records.count),
            records,
            fields: state.iter().flat_map(|state| state.fields.iter().cloned()).collect(),
            as_of: state.and_then(|state| state.as_of),
            stops_writes: matches!(kind, HoldKind::Deletes | HoldKind::Rollback)
                && is_frozen(session, context)?,
        });
    }
    Ok(holds)
}

/// A held row as a report has it, without its candidates.
pub fn held_join(context: SyncContext<'_>, entry: &Entry) -> Option<HeldJoin> {
    let row = entry.body.unmatched()?;
    let reason = match row.hold()? {
        JoinHold::Ambiguous => HoldReason::Ambiguous,
        JoinHold::SameIdentity => HoldReason::SameIdentity,
        JoinHold::MaybeOurs => HoldReason::MaybeOurs,
        JoinHold::LateCopy => HoldReason::LateCopy,
        JoinHold::Erased => HoldReason::Erased,
    };
    Some(HeldJoin {
        id: entry.id,
        row: row.id.clone(),
        description: context.describe(entry),
        reason,
        candidates: Vec::new(),
    })
}
