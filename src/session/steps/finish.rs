//! The end of a session: its report, the ledger's statuses and the history.

use std::collections::BTreeSet;

use super::following::{self, removal};
use super::{holds, import, polling, slices, sweep};
use crate::config::{Level, Operations};
use crate::reconcile::guard::past;
use crate::reconcile::write::plan;
use crate::record::{DomainName, Timestamp};
use crate::report::{
    ContextReport, Failure, FolderEvent, FolderReport, Owed, Report, Samples, SkipReason, Skipped, Status,
};
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::schedule::{agenda, prune};
use crate::session::state::Session;
use crate::store::{ContextHistory, Ending, Entry, HistoryEntry, Mark, Presence};

pub fn finish(session: &mut Session<'_>, layout: &Layout<'_>) -> Result<Report, Error> {
    let (started, ended) = (session.started, session.now());
    if session.slice.has_yielded {
        slices::hand_over(session, layout);
    }
    let (mut contexts, mut is_good) = (Vec::new(), !session.slice.has_yielded);
    for context in layout.all_contexts() {
        let mut is_off = false;
        if !session.agenda.skipped.contains(&context.id) {
            let report = contexts.push_mut(context_report(session, layout, context, ended)?);
            session.trace.record(context.id, report);
            agenda::reschedule(session, context, report, ended)?;
            session.store.state(context.id).needs_attention = !report.is_in_step();
            is_off = report.status == Status::Off;
        }
        is_good &= is_off || session.store.state(context.id).error.is_none();
    }
    let folders = folder_reports(session, layout, &contexts);
    is_good &= !folders.iter().any(FolderReport::is_failure);
    if !session.slice.has_yielded {
        sweep::sweep(session, layout)?;
    }
    agenda::close(session, layout, ended);
    let skipped = skipped(session, layout);
    is_good &= skipped.iter().all(|skipped| skipped.reason == SkipReason::NotDue);
    let report = Report {
        session: session.store.lease.session,
        user: session.user.id.clone(),
        started,
        ended,
        contexts,
        folders,
        skipped,
    };
    // A user can be woken for a mark that the session before had served already.
    if !session.is_dispatched() || !report.contexts.is_empty() {
        session.store.pending.history = Some(history(&report));
        session.store.ledger.last_good_sync =
            is_good.then_some(started).or(session.store.ledger.last_good_sync);
    }
    import::end(session);
    prune::prune(session)?;
    session.store.commit()?;
    Ok(report)
}

/// What happened to folders, and which of them have new records that no other has room for.
fn folder_reports(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    contexts: &[ContextReport],
) -> Vec<FolderReport> {
    let mut folders = std::mem::take(&mut session.survey.reports);
    for report in contexts.iter().filter(|it| it.taken.created > 0) {
        let followed = || {
            layout.clients.values().filter(|it| it.is_followed && it.context.collection == report.collection)
        };
        let others = || followed().filter(|it| it.name != report.connector && it.domain.is_scheduled());
        if others().next().is_some()
            && followed().filter(|it| it.context.domain == report.domain && it.domain.is_scheduled()).count()
                == 1
        {
            let name = report.renamed.clone().unwrap_or_else(|| report.collection.as_str().to_owned());
            folders.push(FolderReport {
                connector: report.connector.clone(),
                name,
                event: FolderEvent::Alone(report.domain.clone()),
            });
        }
    }
    folders
}

/// What the session did in a context, and all that waits there.
pub fn context_report(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    context: SyncContext<'_>,
    now: Timestamp,
) -> Result<ContextReport, Error> {
    if session.progress(context.id).is_extracted && polling::has_unspoken_warning(session, context.id) {
        session
            .warn(context.id, "in an earlier time slice, the feed could not make sense of something".into());
    }
    let progress = session.contexts.remove(&context.id).unwrap_or_default();
    let mut report = ContextReport {
        domain: context.client.context.domain.clone(),
        collection: context.client.context.collection.clone(),
        renamed: context.client.renamed.clone(),
        connector: context.connector.clone(),
        ..progress.report
    };
    if removal::is_over(session, context) {
        return Ok(ContextReport { status: Status::Off, ..report });
    }
    // Nothing is asked of it, but it is to be made again.
    if report.status == Status::Off && matches!(context.client.presence, Presence::Removed(_)) {
        report.status = Status::Missing;
    }
    if report.status == Status::Synced && session.slice.has_yielded {
        report.status = Status::Unfinished;
    }
    // A context at no level has no part in the sync. One whose connector is disabled falls behind.
    if context.level == Level::None {
        return Ok(report);
    }
    add_waiting(session, context, &mut report)?;
    report.holds.extend(removal::hold(session, layout, context)?);
    let state = session.store.state(context.id);
    if progress.is_extracted && !session.slice.has_yielded {
        past::end_sync(&mut state.guard, report.holds.iter().any(|hold| hold.stops_writes));
    }
    match &report.status {
        Status::Synced => {
            state.last_sync = Some(now);
            state.first_synced = context.first_synced.or(Some(now));
            state.last_good_sync = Some(now);
            state.error = None;
            state.retry_at = None;
        }
        Status::Parked(message) | Status::Failed { message, .. } => {
            state.last_sync = Some(now);
            state.error = Some(message.clone());
        }
        Status::Off | Status::Missing | Status::Unfinished | Status::Waiting(_) => {}
    }
    Ok(report)
}

fn add_waiting(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    report: &mut ContextReport,
) -> Result<(), Error> {
    let now = session.now();
    report.failures =
        holds::sample(session, context.id, Mark::Failing, |entry| failure(context, entry, now))?;
    report.in_doubt = session.store.count(context.id, Mark::InDoubt)?;
    if matches!(report.status, Status::Synced | Status::Off) {
        report.owed = owed(session, context)?;
        let marks = [Mark::Unjoined, Mark::Gone, Mark::Suspect].into_iter();
        report.pending = marks.map(|mark| session.store.count(context.id, mark)).sum::<Result<_, _>>()?;
    }
    // The join has named those with candidates already.
    let named = &mut report.held_joins;
    let mut held = holds::sample(session, context.id, Mark::Held, |entry| holds::held_join(context, entry))?;
    held.samples.retain(|other| named.samples.iter().all(|it| it.id != other.id));
    named.samples.append(&mut held.samples);
    named.samples.truncate(session.setup.settings.report_samples);
    named.count = held.count;
    report.holds = holds::report(session, context)?;
    report.held_deletes = report.holds.iter().find_map(|hold| hold.as_deletes());
    Ok(())
}

fn failure(context: SyncContext<'_>, entry: &Entry, now: Timestamp) -> Option<Failure> {
    let trouble = entry.trouble(context.id)?;
    Some(Failure {
        description: context.describe(entry),
        row: entry.row_id(context.id).cloned(),
        message: trouble.message.clone(),
        retry_at: (!trouble.is_unreadable()).then_some(trouble.retry_at.max(now)),
    })
}

/// Stops once it has as many as a report samples, or has met a link that is reported as failing.
fn owed(session: &Session<'_>, context: SyncContext<'_>) -> Result<Samples<Owed>, Error> {
    let (env, settings, mut owed) = (session.env(context), &session.setup.settings, Samples::default());
    let most = settings.report_samples;
    // No write stays in doubt for longer, and only such a one keeps another waiting.
    let mut walk = Walk::due(context.id, env.now + settings.call_timeout + context.capabilities.late_writes)
        .in_pages_of(most.max(1));
    while context.receives != Operations::NONE
        && owed.count < most.max(1) as u64
        && let Some(page) = session.store.next_page(&mut walk)?
    {
        for (draft, from) in page.iter().filter_map(|it| Some((it, plan::owed_from(env, it.body.record()?)?)))
        {
            owed.add(most, || Owed {
                description: context.describe(draft),
                not_before: (from > env.now).then_some(from),
            });
        }
        if page.iter().any(|draft| draft.trouble(context.id).is_some()) {
            break;
        }
    }
    Ok(owed)
}

/// The user's accounts and contexts that this hub cannot sync, and those in trouble that were not due.
pub fn skipped(session: &Session<'_>, layout: &Layout<'_>) -> Vec<Skipped> {
    let mut skipped = Vec::new();
    for account in &session.user.accounts {
        let connector = &account.connector;
        let name = session.user.name_of(connector, &account.id);
        let mut skip = |domain, reason| skipped.push(Skipped { connector: name.clone(), domain, reason });
        if session.setup.connector(connector).is_none() {
            skip(None, SkipReason::NoConnector);
            continue;
        }
        // One that follows its folders has no context until it has a folder.
        let askers = following::askers(session.setup, &session.user);
        let clients = || layout.clients.values().chain(&askers).filter(|client| client.name == name);
        if account.contexts.is_empty() && clients().next().is_none() {
            skip(None, SkipReason::NoBinding);
        }
        let is_bound = |domain: &DomainName| clients().any(|client| client.context.domain == *domain);
        let named = account.contexts.iter().filter(|it| it.level != Level::None).map(|it| &it.domain);
        for domain in BTreeSet::from_iter(named).into_iter().filter(|domain| !is_bound(domain)) {
            skip(Some(domain.clone()), SkipReason::NoBinding);
        }
        for state in session
            .store
            .ledger
            .contexts
            .iter()
            .filter(|state| state.connector == *connector && state.account == account.id)
        {
            if state.needs_attention && session.agenda.skipped.contains(&state.id) {
                skip(Some(state.domain.clone()), SkipReason::NotDue);
            }
        }
    }
    skipped
}

fn context_history(report: &ContextReport) -> Option<ContextHistory> {
    let error = match &report.status {
        Status::Off | Status::Waiting(_) if report.changes() == 0 => return None,
        Status::Off | Status::Waiting(_) => None,
        Status::Synced | Status::Missing | Status::Unfinished => None,
        Status::Parked(message) | Status::Failed { message, .. } => Some(message.clone()),
    };
    Some(ContextHistory {
        connector: report.connector.clone(),
        domain: report.domain.clone(),
        collection: report.collection.clone(),
        taken: report.changes(),
        written: report.written.total(),
        error,
    })
}

fn history(report: &Report) -> HistoryEntry {
    let contexts = Vec::from_iter(report.contexts.iter().filter_map(context_history));
    let error = |it: &ContextHistory| Some(format!("{}/{}: {}", it.domain, it.connector, it.error.as_ref()?));
    let mut unsynced = report.skipped.iter().filter(|skipped| skipped.reason != SkipReason::NotDue);
    HistoryEntry {
        session: report.session,
        started: report.started,
        ended: report.ended,
        taken: contexts.iter().map(|context| context.taken).sum(),
        written: contexts.iter().map(|context| context.written).sum(),
        waiting: report.contexts.iter().map(ContextReport::waiting).sum(),
        error: contexts
            .iter()
            .find_map(error)
            .or_else(|| report.folders.iter().find(|it| it.is_failure()).map(ToString::to_string))
            .or_else(|| unsynced.next().map(ToString::to_string)),
        ending: if report.has_yielded() { Ending::Yielded } else { Ending::Finished },
        contexts,
    }
}
