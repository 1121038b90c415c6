//! Which collections a dispatched session syncs, and when each context is next due.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Endpoint, Error, Layout, Session, Setup, Site, clock};
use crate::config::{EventMode, Settings};
use crate::host::IdSequence;
use crate::record::{Digest, RecordId, SessionId, Timestamp, UserId};
use crate::report::{ContextReport, Status};
use crate::store::{ChangeSet, ContextId, Ending, HistoryEntry, Lease, Lookup, Scope, SyncMark};

/// However short a wait a system asks for, its user does not come back sooner than this.
const LEAST_WAIT: Duration = Duration::from_secs(1);
/// More failures in a row than this would lengthen no wait.
const MOST_FAILURES: usize = 32;

/// What a session found waiting for it.
#[derive(Default)]
pub struct Agenda {
    marks: Vec<SyncMark>,
    /// The contexts of collections that are not due.
    pub skipped: BTreeSet<ContextId>,
    /// The contexts that are backing off, until when.
    pub resting: BTreeMap<ContextId, Timestamp>,
}

impl Agenda {
    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }
}

/// The wait after this many failures in a row. It is cut by up to half, so that users who failed together
/// do not come back together.
fn back_off(settings: &Settings, failures: usize, session: SessionId) -> Duration {
    let doublings = failures.saturating_sub(1).min(MOST_FAILURES - 1);
    let longest = settings.retry_after.saturating_mul(1 << doublings).min(settings.retry_after_at_most);
    let chance = Digest::new("jitter").bytes(&session.to_bytes()).finish() % 1024;
    longest - longest / 2048 * chance as u32
}

fn is_marked(endpoint: &Endpoint<'_>, marks: &[SyncMark]) -> bool {
    let context = &endpoint.context;
    let path = [endpoint.binding.connector.as_str(), context.domain.as_str(), context.collection.as_str()];
    (1..=path.len())
        .map(|depth| Scope::of(&path[..depth]))
        .any(|scope| marks.iter().any(|it| it.scope == scope))
}

impl Session<'_> {
    /// Reads the user's marks. A session that was asked for by name then syncs everything.
    pub(super) fn draw_up_agenda(&mut self, endpoints: &[Endpoint<'_>]) -> Result<(), Error> {
        let marks = self.setup.store.schedule(&self.user.id)?.map(|it| it.marks).unwrap_or_default();
        if self.is_dispatched() {
            // Whatever changed the user may have mended a failing context, so that is tried again too.
            let is_all = marks.iter().any(|mark| mark.scope == Scope::all());
            let mut due = Vec::new();
            for endpoint in endpoints {
                let state = self.work.context(endpoint.id);
                match state.next_sync.filter(|next| *next > self.started && !is_all) {
                    Some(next) if state.failures > 0 => _ = self.agenda.resting.insert(endpoint.id, next),
                    Some(_) if !is_marked(endpoint, &marks) => {}
                    _ => due.push(endpoint),
                }
            }
            self.agenda.skipped = left_out(endpoints, due);
        }
        self.agenda.marks = marks;
        Ok(())
    }

    /// Makes the user due at once, so that workers carry out what has been decided.
    pub(super) fn wake(&self) -> Result<(), Error> {
        Ok(self.setup.store.mark(&self.user.id, &Scope::all(), Duration::ZERO)?)
    }

    /// Sets when a context that was on the agenda is next due.
    pub(super) fn reschedule(
        &mut self,
        site: Site<'_>,
        report: &ContextReport,
        now: Timestamp,
    ) -> Result<(), Error> {
        let (settings, session) = (&self.setup.settings, self.work.lease.session);
        let next = match &report.status {
            Status::Synced => Some(self.next_sync(site, report, now)?),
            Status::Unfinished => None,
            Status::Waiting(until) => Some(*until),
            Status::Off | Status::Parked(_) => Some(now + settings.longest_wait()),
            Status::Failed { .. } => {
                let state = self.work.context(site.side.id);
                state.failures = state.failures.saturating_add(1);
                state.retry_at.max(Some(now + back_off(settings, state.failures as usize, session)))
            }
        };
        let state = self.work.context(site.side.id);
        state.next_sync = next;
        if report.status == Status::Synced {
            state.failures = 0;
        }
        Ok(())
    }

    /// The next poll, unless one of the context's links is due before that.
    fn next_sync(&self, site: Site<'_>, report: &ContextReport, now: Timestamp) -> Result<Timestamp, Error> {
        let (settings, context) = (&self.setup.settings, site.side.id);
        // A slice that failed may have served a mark for rows that the resumed scan then passed by.
        let is_unsure = self.slice.is_resumed || report.in_doubt > 0;
        let is_polled = site.endpoint.plug.settings.events == EventMode::Off || is_unsure;
        let poll = now + settings.poll_every;
        let mut by = if is_polled { poll } else { now + settings.longest_wait() };
        let first_due = |by, after| -> Result<_, Error> {
            let first = self.work.read(&Lookup::Due { context, by, after, limit: 1 })?.pop();
            Ok(first.and_then(|entry| entry.link(context)?.due))
        };
        let mut due = first_due(by, None)?;
        // What this session could not move, another one straight after it would not move either.
        if due.is_some_and(|due| due <= self.started) {
            by = poll;
            due = first_due(by, Some((self.started, RecordId::from_bytes([u8::MAX; 16]))))?;
        }
        Ok(due.map_or(by, |due| due.max(now + LEAST_WAIT)))
    }

    /// Adds to the last commit the marks that were served, and when the user is next due.
    pub(super) fn close_agenda(&mut self, layout: &Layout<'_>, now: Timestamp) {
        let times = layout.all_sites().map(|site| self.work.context(site.side.id).next_sync);
        let wait = times.map(|next| next.map_or(Duration::ZERO, |next| next.duration_since(now))).min();
        // Contexts that an earlier slice read were not read again, so marks set since wait for the next cycle.
        let is_owed = self.slice.is_resumed && !self.agenda.marks.is_empty();
        self.work.pending.due_in =
            Some(if is_owed { Duration::ZERO } else { wait.unwrap_or(self.setup.settings.longest_wait()) });
        if !is_owed {
            self.work.pending.served = std::mem::take(&mut self.agenda.marks);
        }
    }
}

/// The contexts that have no part in syncing those that are due. A new row can make the records that
/// refer to it due, so their domains take part.
fn left_out<'e>(all: &'e [Endpoint<'e>], mut due: Vec<&'e Endpoint<'e>>) -> BTreeSet<ContextId> {
    let mut rest = Vec::from_iter(all);
    while let Some(one) = due.pop() {
        let follows = |other: &mut &Endpoint<'_>| {
            (&other.context.domain, &other.context.collection)
                == (&one.context.domain, &one.context.collection)
                || other.domain.references().any(|(_, target)| *target == one.context.domain)
        };
        due.extend(rest.extract_if(.., follows));
    }
    rest.into_iter().map(|endpoint| endpoint.id).collect()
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

/// The ids of a new session, and its lease.
pub fn new_lease(setup: &Setup, user: &UserId, now: Timestamp) -> (IdSequence, Lease) {
    let mut ids = IdSequence::new(now, &*setup.ids);
    let lease = Lease::new(user, SessionId::from_bytes(ids.draw()), setup.settings.lease);
    (ids, lease)
}
