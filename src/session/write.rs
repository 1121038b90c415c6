//! One call to write for each of some contexts, from the intents to the outcomes.

use std::time::Duration;

use foldhash::HashMap;

use super::client::SyncContext;
use super::commit::draft::Draft;
use super::error::{Error, Stop, breach};
use super::fetch::calls::{self, Ready};
use super::lane::Lane;
use super::state::Session;
use super::steps::{pages, rivals};
use crate::connector::{AdapterError, Call, Connector, ErrorKind, Outcome, Read, Receipt, Row, Write};
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::write::outcome;
use crate::reconcile::write::outcome::{Attempt, Next};
use crate::reconcile::write::plan::Plan;
use crate::record::{CreateKey, RowId, Timestamp};
use crate::store::{Entry, Lookup};

/// Plans, each with its entry's place among the drafts.
pub type Plans = Vec<(usize, Plan)>;

/// The writes of one call.
struct Batch<'l, 'c> {
    lane: &'l mut Lane<'c>,
    attempts: Vec<(usize, Attempt)>,
    deadline: Timestamp,
}

/// Commits the intents of these plans, makes each lane's writes in one call, and notes the outcomes.
pub fn write(
    session: &mut Session<'_>,
    drafts: &mut Vec<Draft>,
    plans: Vec<(&mut Lane<'_>, Plans)>,
) -> Result<(), Error> {
    session.checkpoint()?;
    let mut batches =
        Vec::from_iter(plans.into_iter().filter_map(|(lane, plans)| begin(session, drafts, lane, plans)));
    if batches.is_empty() {
        return Ok(());
    }
    session.store.commit()?;
    for Batch { lane, attempts, .. } in &mut batches {
        lane.attempt(session, drafts, |session, drafts, lane| {
            rivals::give_way(session, lane.context, drafts, attempts)
        })?;
    }
    batches.retain(|batch| !batch.attempts.is_empty() && session.may_call(batch.lane.context.client));
    let answers = send(session, &batches)?;
    let mut receipts: Vec<(&mut Lane<'_>, _)> = Vec::new();
    for (Batch { lane, attempts, .. }, answer) in batches.into_iter().zip(answers) {
        // What a save reports is put down to its context.
        receipts.last().into_iter().for_each(|(lane, _)| lane.save(session, drafts));
        match answer {
            Ok(outcomes) => {
                let rows = note_outcomes(session, drafts, lane, attempts, &outcomes)?;
                receipts.push((lane, rows));
            }
            Err(error) => lane.attempt(session, drafts, |session, drafts, lane| {
                note_failure(session, drafts, lane, &attempts, error)
            })?,
        }
    }
    // Only now, since a row that a system has stored in its own way may change the record. The last lane has not been saved,
    // so it goes first.
    for (lane, mut stored) in receipts.into_iter().rev() {
        let rows = drafts.iter_mut().enumerate().filter_map(|(at, draft)| {
            stored.remove(&at).map(|row| (draft, row.id.clone(), Read::Found(row)))
        });
        pages::take_in(session, lane.context, session.now(), rows.collect(), ReadReason::Receipt)?;
        lane.save(session, drafts);
    }
    Ok(())
}

/// Carries out plans as far as their intents. `None` if none of them needs a call.
fn begin<'l, 'c>(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lane: &'l mut Lane<'c>,
    mut plans: Plans,
) -> Option<Batch<'l, 'c>> {
    let (context, env, mut attempts) = (lane.context, session.env(lane.context), Vec::new());
    if session.progress(context.id).is_throttled || !session.may_call(context.client) {
        plans.retain(|(_, plan)| !plan.is_write());
    }
    // Deletes first, since a new row may need the name or the room that one frees.
    plans.sort_by_key(|(_, plan)| !matches!(plan, Plan::Delete));
    for (at, plan) in plans {
        let Some((entry, effects)) = drafts[at].record_mut() else { continue };
        let new_key = || CreateKey::from_bytes(session.store.ids.draw());
        let attempt = outcome::begin(env, entry, plan, new_key, effects);
        if attempt.is_some() || !effects.notes.is_empty() {
            session.save(context, &mut drafts[at]);
        }
        attempts.extend(attempt.map(|attempt| (at, attempt)));
    }
    if attempts.is_empty() {
        return None;
    }
    session.store.state(context.id).folder_version = None;
    Some(Batch { lane, attempts, deadline: env.now + session.setup.settings.call_timeout })
}

fn send(
    session: &mut Session<'_>,
    batches: &[Batch<'_, '_>],
) -> Result<Vec<Result<Vec<Outcome>, AdapterError>>, Error> {
    session.checkpoint()?;
    let (clock, mut ready) = (&*session.setup.clock, Vec::new());
    for Batch { lane, deadline, .. } in batches {
        session.account_calls(lane.context.client).ahead.clear();
        ready.push(Ready::new(session, lane.context.client, Some(*deadline)));
    }
    let write = |at: usize, connector: &dyn Connector, call: &Call<'_>| {
        let writes = Vec::from_iter(batches[at].attempts.iter().map(|(_, attempt)| attempt.write.clone()));
        let outcomes = match clock.now() < batches[at].deadline {
            true => connector.write(call, &writes)?,
            // The session stalled after committing its intents, and others may have given them up by now.
            false => vec![Outcome::RetryLater(Some(Duration::ZERO)); writes.len()],
        };
        match outcomes.len() == writes.len() {
            true => Ok(outcomes),
            false => {
                Err(breach(format_args!("it gave {} outcomes for {} writes", outcomes.len(), writes.len())))
            }
        }
    };
    calls::together(session, &ready, write, None)
}

/// The whole call failed. If it was refused, one row may be the cause, so the context goes on.
fn note_failure(
    session: &mut Session<'_>,
    drafts: &mut [Draft],
    lane: &mut Lane<'_>,
    attempts: &[(usize, Attempt)],
    error: AdapterError,
) -> Result<(), Stop> {
    let (context, env, message) = (lane.context, session.env(lane.context), error.full_message());
    for (at, attempt) in attempts {
        drafts[*at]
            .link_mut(context.id)
            .into_iter()
            .for_each(|link| outcome::unanswered(env, link, &message));
        session.progress(context.id).risks.unanswered_creates +=
            usize::from(matches!(attempt.write, Write::Create(_)));
        lane.open.insert(*at);
        lane.stale.insert(*at);
    }
    if error.kind() == ErrorKind::Rejected { Ok(()) } else { Err(Stop::Context(error)) }
}

/// Returns the rows that the outcomes hold, by their entries' places.
fn note_outcomes(
    session: &mut Session<'_>,
    drafts: &mut Vec<Draft>,
    lane: &mut Lane<'_>,
    attempts: Vec<(usize, Attempt)>,
    outcomes: &[Outcome],
) -> Result<HashMap<usize, Row>, Error> {
    let (context, env, mut stored) = (lane.context, session.env(lane.context), HashMap::default());
    let mut owners = owners(session, drafts, lane, &attempts, outcomes)?;
    for ((at, attempt), outcome) in attempts.into_iter().zip(outcomes) {
        if let Outcome::Done(receipt) = outcome {
            if !matches!(attempt.write, Write::Delete(_))
                && let Some(other) = owners.insert(receipt.id.clone(), at).filter(|other| *other != at)
                && !outcome::release_row(&mut drafts[other], context.id)
            {
                owners.insert(receipt.id.clone(), other);
                if let Some(entry) = drafts[at].body.record_mut() {
                    outcome::collide(env, entry, &attempt, &receipt.id);
                }
                continue;
            }
            count(session, context, &drafts[at], &attempt.write);
        }
        let Some((entry, effects)) = drafts[at].record_mut() else { continue };
        let next = outcome::finish(env, entry, &attempt, outcome, effects);
        lane.open.extend(matches!(next, Next::Read | Next::PlanAgain).then_some(at));
        match (next, outcome) {
            (Next::Read, Outcome::Done(Receipt { id, version, stored: Some(fields), data }))
                if !attempt.is_repeat() =>
            {
                stored.insert(
                    at,
                    Row { version: version.clone(), data: data.clone(), ..Row::new(id, fields.clone()) },
                );
            }
            (Next::Read, _) => _ = lane.stale.insert(at),
            (Next::PlanAgain, _) => session.progress(context.id).risks.unanswered_creates += 1,
            (Next::Stop, _) => session.progress(context.id).is_throttled = true,
            (Next::Nothing, _) => {}
        }
    }
    Ok(stored)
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

/// Who has the ids that these writes were answered with. Entries from outside the lane are added to it.
fn owners(
    session: &Session<'_>,
    drafts: &mut Vec<Draft>,
    lane: &mut Lane<'_>,
    attempts: &[(usize, Attempt)],
    outcomes: &[Outcome],
) -> Result<HashMap<RowId, usize>, Error> {
    let context = lane.context.id;
    let new_id = |((at, _), outcome): (&(usize, Attempt), &Outcome)| match outcome {
        Outcome::Done(receipt) if drafts[*at].row_id(context) != Some(&receipt.id) => {
            Some(receipt.id.clone())
        }
        _ => None,
    };
    let rows = Vec::from_iter(attempts.iter().zip(outcomes).filter_map(new_id));
    for other in session.store.load(&Lookup::Rows { context, rows: &rows })? {
        let at = drafts.iter().position(|draft| draft.id == other.id);
        lane.own.insert(at.unwrap_or(drafts.len()));
        drafts.extend(at.is_none().then_some(other));
    }
    Ok(lane.own.iter().filter_map(|at| Some((drafts[*at].row_id(context)?.clone(), *at))).collect())
}
