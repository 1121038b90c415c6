//! Which collections a dispatched session syncs, and when each context is next due.

use std::collections::BTreeSet;
use std::time::Duration;

use super::clock;
use crate::config::{Context, EventMode, Settings};
use crate::record::{Digest, DomainName, RecordId, SessionId, Timestamp};
use crate::report::{ContextReport, Status};
use crate::session::client::{ContextClient, Layout, SyncContext};
use crate::session::error::Error;
use crate::session::setup::Setup;
use crate::session::state::Session;
use crate::store::{ChangeSet, ContextId, Ending, HistoryEntry, Lease, Lookup, Scope, SyncMark};

/// However short a wait a system asks for, its user does not come back sooner than this.
const LEAST_WAIT: Duration = Duration::from_secs(1);
/// More failures in a row than this would lengthen no wait.
const MOST_FAILURES: usize = 32;

/// The wait after this many failures in a row. It is cut by up to half, so that users who failed together
/// do not come back together.
fn back_off(settings: &Settings, failures: usize, session: SessionId) -> Duration {
    let doublings = failures.saturating_sub(1).min(MOST_FAILURES - 1);
    let longest = settings.retry_after.saturating_mul(1 << doublings).min(settings.retry_after_at_most);
    let chance = Digest::new("jitter").bytes(&session.to_bytes()).finish() % 1024;
    longest - longest / 2048 * chance as u32
}

fn is_marked(client: &ContextClient<'_>, marks: &[SyncMark]) -> bool {
    let context = &client.context;
    let path = [client.binding.connector.as_str(), context.domain.as_str(), context.collection.as_str()];
    (1..=path.len())
        .map(|depth| Scope::of(&path[..depth]))
        .any(|scope| marks.iter().any(|it| it.scope == scope))
}

/// Reads the user's marks. A session that was asked for by name then syncs everything.
pub fn draw_up(session: &mut Session<'_>, clients: &[ContextClient<'_>]) -> Result<(), Error> {
    let marks = session.setup.store.schedule(&session.user.id)?.map(|it| it.marks).unwrap_or_default();
    let mut has_resumed = false;
    for account in &mut session.store.ledger.accounts {
        if account.parked.is_some()
            && marks.iter().any(|mark| mark.scope == Scope::resuming(&account.connector))
        {
            (account.parked, has_resumed) = (None, true);
        }
    }
    if session.is_dispatched() {
        // Whatever changed the user may have mended a failing context, so that is tried again too.
        let is_all = has_resumed || marks.iter().any(|mark| mark.scope == Scope::all());
        let (mut due, mut as_one) = (Vec::new(), BTreeSet::new());
        for client in clients {
            let state = session.store.state(client.id);
            if client.is_followed || !state.moves_in_doubt.is_empty() {
                as_one.insert(&client.context.domain);
            }
            match state.next_sync.filter(|next| *next > session.started && !is_all) {
                Some(next) if state.failures > 0 => _ = session.agenda.resting.insert(client.id, next),
                Some(_) if !is_marked(client, &marks) => {}
                _ => due.push(client),
            }
        }
        session.agenda.skipped = left_out(clients, due, &as_one);
    }
    session.agenda.marks = marks;
    Ok(())
}

/// Makes the user due at once, so that workers carry out what has been decided.
pub fn wake(session: &Session<'_>) -> Result<(), Error> {
    Ok(session.setup.store.mark(&session.user.id, &Scope::all(), Duration::ZERO)?)
}

/// Sets when a context that was on the agenda is next due.
pub fn reschedule(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    report: &ContextReport,
    now: Timestamp,
) -> Result<(), Error> {
    let (settings, id) = (&session.setup.settings, session.store.lease.session);
    let next = match &report.status {
        Status::Synced => Some(next_sync(session, context, report, now)?),
        Status::Unfinished => None,
        Status::Missing => Some(now + settings.poll_every),
        Status::Waiting(until) => Some(*until),
        Status::Off | Status::Parked(_) => Some(now + settings.longest_wait()),
        Status::Failed { .. } => {
            let state = session.store.state(context.id);
            state.failures = state.failures.saturating_add(1);
            state.retry_at.max(Some(now + back_off(settings, state.failures as usize, id)))
        }
    };
    let state = session.store.state(context.id);
    state.next_sync = next;
    if report.status == Status::Synced {
        state.failures = 0;
    }
    Ok(())
}

/// The next poll, unless one of the context's links is due before that.
fn next_sync(
    session: &Session<'_>,
    context: SyncContext<'_>,
    report: &ContextReport,
    now: Timestamp,
) -> Result<Timestamp, Error> {
    let settings = &session.setup.settings;
    // A slice that failed may have served a mark for rows that the resumed scan then passed by.
    let is_unsure = session.slice.is_resumed || report.in_doubt > 0;
    let is_polled = context.client.registered.settings.events == EventMode::Off || is_unsure;
    let poll = now + settings.poll_every;
    let mut by = if is_polled { poll } else { now + settings.longest_wait() };
    let first_due = |by, after| -> Result<_, Error> {
        let first = session.store.read(&Lookup::Due { context: context.id, by, after, limit: 1 })?.pop();
        Ok(first.and_then(|entry| entry.due(context.id)))
    };
    let mut due = first_due(Timestamp::LAST, None)?.filter(|due| *due <= by);
    // What this session could not move, another one straight after it would not move either.
    if due.is_some_and(|due| due <= session.started) {
        by = poll;
        due = first_due(by, Some((session.started, RecordId::from_bytes([u8::MAX; 16]))))?;
    }
    Ok(due.map_or(by, |due| due.max(now + LEAST_WAIT)))
}

/// Adds to the last commit the marks that were served, and when the user is next due.
pub fn close(session: &mut Session<'_>, layout: &Layout<'_>, now: Timestamp) {
    let times = layout.all_contexts().map(|context| session.store.state(context.id).next_sync);
    let wait = times.map(|next| next.map_or(Duration::ZERO, |next| next.duration_since(now))).min();
    // An account that follows its folders may have none yet, or one that could not be made.
    let mut following =
        session.store.ledger.accounts.iter().filter(|it| it.parked.is_none()).flat_map(|it| &it.following);
    let has_to_look = following.any(|it| it.folders.is_empty() || it.error.is_some());
    let wait = wait.into_iter().chain(has_to_look.then_some(session.setup.settings.poll_every)).min();
    // Contexts that an earlier slice read were not read again, so marks set since wait for the next cycle.
    let is_owed = session.slice.is_resumed && !session.agenda.marks.is_empty();
    session.store.pending.due_in =
        Some(if is_owed { Duration::ZERO } else { wait.unwrap_or(session.setup.settings.longest_wait()) });
    if !is_owed {
        session.store.pending.served = std::mem::take(&mut session.agenda.marks);
    }
}

/// The contexts that have no part in syncing those that are due. A new row can make the records that refer to it due,
/// so their domains take part. `as_one` are the domains whose collections are read together, to see whole moves.
fn left_out<'e>(
    all: &'e [ContextClient<'e>],
    mut due: Vec<&'e ContextClient<'e>>,
    as_one: &BTreeSet<&DomainName>,
) -> BTreeSet<ContextId> {
    let mut rest = Vec::from_iter(all);
    while let Some(Context { domain, collection, .. }) = due.pop().map(|it| &it.context) {
        let follows = |other: &mut &ContextClient<'_>| {
            other.context.domain == *domain
                && (other.context.collection == *collection || as_one.contains(domain))
                || other.domain.references().any(|(_, target)| target == domain)
        };
        due.extend(rest.extract_if(.., follows));
    }
    rest.into_iter().map(|client| client.id).collect()
}

/// Records a dispatched session that did not reach its end, and has its user back off. Their marks stay.
pub fn abort(setup: &Setup, lease: &Lease, started: Timestamp, error: &Error) -> Result<(), Error> {
    let (store, lease) = (&setup.store, Lease::new(&lease.user, lease.session, lease.duration));
    store.claim(&lease)?;
    // A history that cannot be read must not keep the user at the head of the queue.
    let history = store.history(&lease.user, MOST_FAILURES).unwrap_or_default();
    let failures = 1 + history.iter().take_while(|past| past.ending == Ending::Aborted).count();
    let now = clock::believed(started, history.first().map(|past| past.started));
    let changes = ChangeSet {
        history: Some(HistoryEntry::aborted(lease.session, started, setup.clock.now(), error.to_string())),
        history_from: Some(now - setup.settings.keep_history),
        due_in: Some(back_off(&setup.settings, failures, lease.session)),
        ..ChangeSet::default()
    };
    Ok(store.commit(&lease, &changes).and(store.release(&lease))?)
}
