//! Taking a context's suspect changes through the guard.

use std::collections::BTreeSet;

use super::{deleting, holds, join};
use crate::reconcile::guard::review::Reviewed;
use crate::reconcile::guard::ruling::Ruling;
use crate::reconcile::guard::survey::{RollbackSign, Survey};
use crate::reconcile::guard::{batches, deletes, losses, review, rollback, ruling};
use crate::reconcile::rules::context::Env;
use crate::record::FieldName;
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{ContextId, DeleteStage, GuardState, HoldKind, HoldState, Loss, Mark, Step};

/// How many links are loaded at a time to learn how many have a field. A few are usually enough.
const COUNTING_PAGE: usize = 100;

/// Reviews what the extract has just found, so that other contexts' new rows meet the records as changed.
pub fn review_before_join(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if !session.progress(context.id).is_extracted || !session.store.has(context.id, Mark::Suspect)? {
        return Ok(());
    }
    let survey = survey_changes(session, context)?;
    // Vanished rows are part of a rollback, and only the join shows that they have not just moved.
    if let Some(least) = survey.vanished_rows_that_matter(&context.limits()) {
        let counts = survey.marks_of_vanished().iter().map(|mark| session.store.count(context.id, *mark));
        if counts.sum::<Result<u64, _>>()? >= least {
            return Ok(());
        }
    }
    rule_on(session, context, survey).map(drop)
}

/// Passes or holds the suspect changes, and holds the deletes of a context that looks emptied or rolled back.
pub fn review(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<(), Error> {
    if let Some(since) = returned_after(session, context)? {
        session.update_marked(context, Mark::Gone, |_, page| {
            let links = page.iter_mut().filter_map(|draft| draft.link_mut(context.id));
            links.for_each(|link| deletes::put_back_if_stranded(link, since));
            Ok::<_, Error>(())
        })?;
    }
    let mut survey = survey_changes(session, context)?;
    session.visit_marked(context.id, survey.marks_of_vanished(), |entry, _| {
        entry.link(context.id).into_iter().for_each(|link| survey.note_vanished(link));
    })?;
    // The records of rows that have just passed must not be created beside them.
    if rule_on(session, context, survey)? { join::join(session, context) } else { Ok(()) }
}

/// Since when a context had looked emptied or rolled back, if its real data has just returned.
fn returned_after(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Option<Step>, Error> {
    let since = session.store.state(context.id).guard.away_since;
    Ok(if since.is_none() || holds::is_frozen(session, context)? { None } else { since })
}

fn survey_changes(session: &mut Session<'_>, context: SyncContext<'_>) -> Result<Survey, Error> {
    let (env, state) = (session.env(context), session.store.state(context.id).guard.clone());
    let mut survey = Survey::new(&context);
    session.visit_marked(context.id, &[Mark::Suspect], |entry, _| survey.note_suspect(env, &state, entry))?;
    let held = survey.held_marks(&state);
    session.visit_marked(context.id, held, |entry, _| survey.note_held(env, entry))?;
    if survey.shuffle.takers >= context.limits().hold_shuffle_from {
        let all = [&[Mark::Suspect], held].concat();
        session.visit_marked(context.id, &all, |entry, mark| survey.count_moves(env, entry, mark))?;
    }
    Ok(survey)
}

/// Returns whether it has passed rows that have yet to be joined.
fn rule_on(session: &mut Session<'_>, context: SyncContext<'_>, survey: Survey) -> Result<bool, Error> {
    holds::drop_lapsed(session, context.id)?;
    let (vanished, held_marks) = (survey.vanished, survey.marks_to_rule_again());
    let ruling = ruling(session, context, survey)?;
    if vanished > 0 {
        let is_away = if ruling.rollback.is_some() {
            add_to_batch(session, context.id, HoldKind::Rollback, BTreeSet::new(), &ruling);
            true
        } else {
            let missing = vanished + session.store.count(context.id, Mark::HeldDelete)?;
            holds::looks_emptied(session, context, missing)?
        };
        if is_away {
            deleting::hold(session, context, DeleteStage::Away)?;
        }
    }
    let mut has_unjoined = false;
    // The held rows come first: if the session dies, the others bring the next one back here.
    for &mark in held_marks.iter().chain(&[Mark::Suspect]) {
        session.update_marked(context, mark, |session, page| {
            carry_out(session, context, page, &ruling)?;
            has_unjoined |= mark == Mark::Suspect && page.iter().any(|draft| draft.record().is_none());
            Ok::<_, Error>(())
        })?;
    }
    Ok(has_unjoined)
}

/// Completes a survey with the counts that only the store has. Each is asked for only if it could matter.
fn ruling(session: &mut Session<'_>, context: SyncContext<'_>, survey: Survey) -> Result<Ruling, Error> {
    let (limits, state) = (context.limits(), session.store.state(context.id).guard.clone());
    let linked = |session: &Session<'_>| session.store.count(context.id, Mark::Linked);
    let rollback = match survey.rollback(&state, returned_after(session, context)?, &limits, session.now()) {
        RollbackSign::None => None,
        RollbackSign::Certain(as_of) => Some(as_of),
        RollbackSign::IfRewritten(_)
            if !rollback::is_rewritten(&state, linked(session)?.saturating_sub(survey.touched)) =>
        {
            None
        }
        RollbackSign::Likely(as_of) | RollbackSign::IfRewritten(as_of) => (survey.has_old_rows()
            || !holds::are_deletes_too_many(session, context, survey.vanished)?)
        .then_some(as_of),
    };
    let rows = if survey.shuffle.may_be_bulk(&limits) { linked(session)? } else { 0 };
    let last_kept = rollback.and_then(|as_of| rollback::last_kept(&state, as_of));
    let mut ruling =
        Ruling { rollback, last_kept, shuffle: survey.shuffle.beyond(&limits, rows), ..Ruling::default() };
    for (field, count) in survey.clears.into_iter().filter(|_| limits.hold_clears) {
        match left_after_clears(session, context, &state, &field, count)? {
            Some(others) => _ = ruling.keepers.insert(field, others),
            None => _ = ruling.clears.insert(field),
        }
    }
    Ok(ruling)
}

/// How many records are known to keep a field that `count` rows would lose. `None` if that is too few.
/// It counts no further than it must, and what it counts serves for the rest of the window.
fn left_after_clears(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    state: &GuardState,
    field: &FieldName,
    count: u64,
) -> Result<Option<u64>, Error> {
    if state.hold(HoldKind::Clears).is_some_and(|held| held.fields.contains(field)) {
        return Ok(None);
    }
    let (env, limits) = (session.env(context), context.limits());
    let recent = losses::recent(state, &limits, Some(field), env.now);
    let (lost, mut left) = (recent.lost + count, recent.left.saturating_sub(count));
    if losses::are_too_many(&limits, lost, left) {
        let mut walk = Walk::marked(context.id, Mark::Linked).in_pages_of(COUNTING_PAGE);
        left = 0;
        // Enough for twice the losses, so that the next few clears need no count.
        while losses::are_too_many(&limits, lost.saturating_mul(2), left) && !walk.is_done() {
            let page = session.next_page(&mut walk)?;
            left += page.iter().filter(|draft| ruling::keeps(env, draft, field)).count() as u64;
        }
    }
    Ok((!losses::are_too_many(&limits, lost, left)).then_some(left))
}

fn carry_out(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: &mut [Draft],
    ruling: &Ruling,
) -> Result<(), Error> {
    session.checkpoint()?;
    // The extract may have added to it.
    let track_record = session.store.state(context.id).track_record.clone();
    let (env, limits) = (Env { track_record: &track_record, ..session.env(context) }, context.limits());
    let links = page.iter().filter_map(|draft| draft.link(context.id));
    let linked =
        links.flat_map(|link| link.suspect().map(|it| &it.fields).into_iter().chain([&link.bases.seen]));
    let unlinked = page.iter().filter_map(|draft| Some(&draft.body.unmatched()?.content()?.fields));
    let referents = session.store.referents_of(context, linked.chain(unlinked))?;
    for draft in page {
        match review::apply(env, &mut draft.entry, ruling, &referents, &mut draft.effects) {
            Reviewed::Held(kind, fields) => add_to_batch(session, context.id, kind, fields, ruling),
            Reviewed::Passed(cleared) => {
                for field in cleared {
                    let others = ruling.keepers.get(&field).copied().unwrap_or(0);
                    let loss = Loss { field: Some(field), at: env.now, records: 1, others };
                    losses::add(&mut session.store.state(context.id).guard, &limits, loss);
                }
            }
            Reviewed::AsDecided => {}
        }
    }
    Ok(())
}

fn add_to_batch(
    session: &mut Session<'_>,
    context: ContextId,
    kind: HoldKind,
    fields: BTreeSet<FieldName>,
    ruling: &Ruling,
) {
    let as_of = ruling.rollback.filter(|_| kind == HoldKind::Rollback);
    let hold = HoldState { kind, session: Some(session.store.lease.session), fields, as_of };
    batches::add(session.store.state(context), hold);
}
