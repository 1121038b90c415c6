//! One call to write, from its intents to its outcomes.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::client::SyncContext;
use super::commit::draft::Draft;
use super::error::{Error, Stop};
use super::fetch::calls;
use super::state::Session;
use super::steps::{pages, rivals};
use crate::connector::{AdapterError, ErrorKind, Outcome, Read, Receipt, Row, Write};
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::write::outcome;
use crate::reconcile::write::outcome::{Attempt, Next};
use crate::reconcile::write::plan::Plan;
use crate::record::{CreateKey, RowId, Timestamp};
use crate::store::{ContextId, Entry, Lookup};

/// A page of due entries, by their places in it.
pub struct DuePage {
    pub drafts: Vec<Draft>,
    /// Those that may still need a write.
    pub open: BTreeSet<usize>,
    /// Those whose rows must be read before they are planned.
    pub stale: BTreeSet<usize>,
}

/// Commits the intents of these plans, makes their writes in one call, and notes the outcomes.
pub fn write(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: &mut DuePage,
    mut plans: Vec<(usize, Plan)>,
) -> Result<(), Stop> {
    session.checkpoint()?;
    if session.progress(context.id).is_throttled {
        plans.retain(|(_, plan)| !plan.is_write());
    }
    // Deletes first, since a new row may need the name or the room that one frees.
    plans.sort_by_key(|(_, plan)| !matches!(plan, Plan::Delete));
    let (env, mut attempts) = (session.env(context), Vec::new());
    for (at, plan) in plans {
        let Some((entry, effects)) = page.drafts[at].record_mut() else { continue };
        let new_key = || CreateKey::from_bytes(session.store.ids.draw());
        if let Some(attempt) = outcome::begin(env, entry, plan, new_key, effects) {
            session.save(context, &mut page.drafts[at]);
            attempts.push((at, attempt));
        }
    }
    if attempts.is_empty() {
        return Ok(());
    }
    session.store.state(context.id).folder_version = None;
    session.store.commit()?;
    rivals::give_way(session, context, &mut page.drafts, &mut attempts)?;
    if attempts.is_empty() {
        return Ok(());
    }
    let writes = Vec::from_iter(attempts.iter().map(|(_, attempt)| attempt.write.clone()));
    match send(session, context, &writes, env.now + session.setup.settings.call_timeout) {
        Ok(outcomes) => Ok(note_outcomes(session, context, page, attempts, &outcomes)?),
        Err(Stop::Context(error)) => note_failure(session, context, page, &attempts, error),
        Err(stop) => Err(stop),
    }
}

fn send(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    writes: &[Write],
    deadline: Timestamp,
) -> Result<Vec<Outcome>, Stop> {
    let clock = &*session.setup.clock;
    let outcomes = calls::once(session, context.client, Some(deadline), |connector, call| {
        match clock.now() < deadline {
            true => connector.write(call, writes),
            // The session stalled after committing its intents, and others may have given them up by now.
            false => Ok(vec![Outcome::RetryLater(Some(Duration::ZERO)); writes.len()]),
        }
    })?;
    match outcomes.len() == writes.len() {
        true => Ok(outcomes),
        false => {
            Err(Stop::breach(format_args!("it gave {} outcomes for {} writes", outcomes.len(), writes.len())))
        }
    }
}

/// The whole call failed. If it was refused, one row may be the cause, so the context goes on.
fn note_failure(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: &mut DuePage,
    attempts: &[(usize, Attempt)],
    error: AdapterError,
) -> Result<(), Stop> {
    let (env, message) = (session.env(context), error.full_message());
    for (at, attempt) in attempts {
        page.drafts[*at]
            .link_mut(context.id)
            .into_iter()
            .for_each(|link| outcome::unanswered(env, link, &message));
        session.progress(context.id).risks.unanswered_creates +=
            usize::from(matches!(attempt.write, Write::Create(_)));
        page.open.insert(*at);
        page.stale.insert(*at);
    }
    if error.kind() == ErrorKind::Rejected { Ok(()) } else { Err(Stop::Context(error)) }
}

fn note_outcomes(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    page: &mut DuePage,
    attempts: Vec<(usize, Attempt)>,
    outcomes: &[Outcome],
) -> Result<(), Error> {
    let (env, mut stored) = (session.env(context), HashMap::new());
    let mut owners = owners(session, context.id, page, &attempts, outcomes)?;
    for ((at, attempt), outcome) in attempts.into_iter().zip(outcomes) {
        if let Outcome::Done(receipt) = outcome {
            if !matches!(attempt.write, Write::Delete(_))
                && let Some(other) = owners.insert(receipt.id.clone(), at).filter(|other| *other != at)
                && !outcome::release_row(&mut page.drafts[other], context.id)
            {
                owners.insert(receipt.id.clone(), other);
                if let Some(entry) = page.drafts[at].body.record_mut() {
                    outcome::collide(env, entry, &attempt, &receipt.id);
                }
                continue;
            }
            count(session, context, &page.drafts[at], &attempt.write);
        }
        let Some((entry, effects)) = page.drafts[at].record_mut() else { continue };
        let next = outcome::finish(env, entry, &attempt, outcome, effects);
        page.open.extend(matches!(next, Next::Read | Next::PlanAgain).then_some(at));
        match (next, outcome) {
            (Next::Read, Outcome::Done(Receipt { id, version, stored: Some(fields), data }))
                if !attempt.is_repeat() =>
            {
                stored.insert(
                    at,
                    Row { version: version.clone(), data: data.clone(), ..Row::new(id, fields.clone()) },
                );
            }
            (Next::Read, _) => _ = page.stale.insert(at),
            (Next::PlanAgain, _) => session.progress(context.id).risks.unanswered_creates += 1,
            (Next::Stop, _) => session.progress(context.id).is_throttled = true,
            (Next::Nothing, _) => {}
        }
    }
    let drafts = page.drafts.iter_mut().enumerate();
    let rows = drafts
        .filter_map(|(at, draft)| stored.remove(&at).map(|row| (draft, row.id.clone(), Read::Found(row))));
    pages::take_in(session, context, env.now, rows.collect(), ReadReason::Receipt)?;
    // All together, because a row may have passed from one of them to another.
    session.save_all(context, &mut page.drafts);
    Ok(())
}

fn count(session: &mut Session<'_>, context: SyncContext<'_>, entry: &Entry, write: &Write) {
    let written = &mut session.report(context.id).written;
    match write {
        Write::Create(_) => written.created += 1,
        Write::Update(_) => written.updated += 1,
        Write::Delete(_) => written.deleted += 1,
    }
    session.options.witness.iter().for_each(|witness| witness.written(context, entry, write));
}

/// Who has the ids that these writes were answered with. Entries from outside the page are added to it.
fn owners(
    session: &Session<'_>,
    context: ContextId,
    page: &mut DuePage,
    attempts: &[(usize, Attempt)],
    outcomes: &[Outcome],
) -> Result<HashMap<RowId, usize>, Error> {
    let new_id = |((at, _), outcome): (&(usize, Attempt), &Outcome)| match outcome {
        Outcome::Done(receipt) if page.drafts[*at].row_id(context) != Some(&receipt.id) => {
            Some(receipt.id.clone())
        }
        _ => None,
    };
    let rows = Vec::from_iter(attempts.iter().zip(outcomes).filter_map(new_id));
    for other in session.store.load(&Lookup::Rows { context, rows: &rows })? {
        if page.drafts.iter().all(|draft| draft.id != other.id) {
            page.drafts.push(other);
        }
    }
    Ok(page
        .drafts
        .iter()
        .zip(0..)
        .filter_map(|(draft, at)| Some((draft.row_id(context)?.clone(), at)))
        .collect())
}
