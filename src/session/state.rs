//! What a session holds while it runs, and the few things that every step does with it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;

use super::client::{ContextClient, SyncContext};
use super::commit::draft::Draft;
use super::commit::user_store::UserStore;
use super::commit::walk::Walk;
use super::error::{Error, Stop};
use super::fetch::question::Fetched;
use super::options::SyncOptions;
use super::setup::Setup;
use super::trace::Trace;
use crate::config::{Context, User};
use crate::connector::{ErrorKind, Scratch};
use crate::host::IdSequence;
use crate::reconcile::effects::Note;
use crate::reconcile::rules::context::Env;
use crate::reconcile::write::risks::WriteRisks;
use crate::record::{
    AccountId, ConnectorName, DomainName, RecordId, SessionId, Target, Timestamp, UserId, Version,
};
use crate::report::{Altered, Conflict, ContextReport, Damaged, FolderReport, Phase, Progress, Status};
use crate::store::{CollectionId, ContextId, Entry, Handover, Key, Lease, Mark, SyncMark};

pub struct Session<'a> {
    pub setup: &'a Setup,
    pub options: &'a SyncOptions,
    pub user: User,
    pub started: Timestamp,
    pub store: UserStore<'a>,
    pub contexts: BTreeMap<ContextId, ContextProgress>,
    pub agenda: Agenda,
    pub slice: Slice,
    pub survey: Survey,
    accounts: BTreeMap<(ConnectorName, AccountId), AccountCalls>,
    /// The entries of records that have moved to another collection, and of their rows there. They wait for a context that cannot be reached.
    pub awaits_move: HashSet<RecordId>,
    /// The collections whose first records are all those of one context, and were made in this session.
    pub began_empty: HashSet<CollectionId>,
    pub delete_turn: DeleteTurn,
    pub has_put_off_deletes: bool,
    pub(super) trace: Trace,
}

/// What is kept for one account's calls while the session lasts.
#[derive(Default)]
pub struct AccountCalls {
    /// Its connector's.
    pub scratch: Arc<Scratch>,
    /// Answers that were fetched ahead of the steps that need them, the oldest first.
    pub ahead: VecDeque<Fetched>,
}

/// What this session knows of one context.
#[derive(Default)]
pub struct ContextProgress {
    pub report: ContextReport,
    /// Its extract has completed, so its rows may be joined and its deletes believed.
    pub is_extracted: bool,
    /// A scan has read some of its rows, which showed what they weigh.
    pub is_weighed: bool,
    /// When a scan that completed began.
    pub scanned_from: Option<Timestamp>,
    /// It has creates in doubt, whose copies must not be filtered out unseen.
    pub expects_copies: bool,
    pub risks: WriteRisks,
    /// It wants no more writes for now.
    pub is_throttled: bool,
    /// Another collection of its account could not be read. Its vanished rows may be there, so no delete of theirs passes.
    pub awaits_sibling: bool,
    /// How many of its deletes have passed the guard without a person.
    pub deletes_passed: u64,
    pub initial_load: Option<InitialLoad>,
    /// It has just held a row as the late copy of a create, whose record another context may yet make.
    pub has_new_late_copies: bool,
    /// Records with references whose rows were owed a write. A reference among their changes may yet get a row to name.
    pub owed_referrers: HashSet<RecordId>,
    /// Unreadable rows that have been read, and kept-out rows that have been recalled.
    pub tried: HashSet<RecordId>,
    rows_done: BTreeMap<Phase, u64>,
}

/// A context's part in the first sync of its collection, while its scan lasts.
pub enum InitialLoad {
    /// The others are empty, so its rows become records as they are read. These are their identities so far.
    Alone(HashSet<Key>),
    /// Its rows become the first records once all are read.
    First,
    Later,
}

/// Which rows may be deleted for now, where a system has foreign keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeleteTurn {
    /// Those that no row refers to, since a collection that has yet to be read may change the others' referrers.
    Unreferred,
    /// Also those whose referrers are owed no write.
    Released,
    Any,
}

/// What a session found waiting for it.
#[derive(Default)]
pub struct Agenda {
    pub marks: Vec<SyncMark>,
    /// The contexts of collections that are not due.
    pub skipped: BTreeSet<ContextId>,
    /// The contexts that are backing off, until when.
    pub resting: BTreeMap<ContextId, Timestamp>,
}

/// What a session has learnt of the folders that accounts follow. An account is known by what reports call it.
#[derive(Default)]
pub struct Survey {
    /// For each account and domain that was to be listed: `Synced`, or what stopped that.
    pub statuses: BTreeMap<(ConnectorName, DomainName), Status>,
    pub versions: BTreeMap<(ConnectorName, Target), Version>,
    pub reports: Vec<FolderReport>,
}

/// A session's place in a chain of slices.
#[derive(Default)]
pub struct Slice {
    /// What the session before it left, if that yielded.
    pub handover: Option<Handover>,
    /// It builds on what an earlier session read, and so may have missed what changed since.
    pub is_resumed: bool,
    pub has_yielded: bool,
    /// The time that it has spent looking for new rows.
    pub looked_for: Duration,
}

/// The ids of a new session, and its lease.
pub fn new_lease(setup: &Setup, user: &UserId, now: Timestamp) -> (IdSequence, Lease) {
    let mut ids = IdSequence::new(now, &*setup.ids);
    let lease = Lease::new(user, SessionId::from_bytes(ids.draw()), setup.settings.lease);
    (ids, lease)
}

impl<'a> Session<'a> {
    /// Takes the user's lease, which is given back when the session is dropped.
    pub fn open(setup: &'a Setup, user: &UserId, options: &'a SyncOptions) -> Result<Self, Error> {
        let started = setup.clock.now();
        Self::open_under(setup, new_lease(setup, user, started), options, started)
    }

    pub fn open_under(
        setup: &'a Setup,
        lease: (IdSequence, Lease),
        options: &'a SyncOptions,
        started: Timestamp,
    ) -> Result<Self, Error> {
        let mut store = UserStore::claim(setup, lease, started)?;
        if options.full {
            store.forget_counts();
        }
        let (slice, user) =
            (Slice { handover: store.ledger.handover.take(), ..Slice::default() }, &store.lease.user);
        // Read under the lease, so that an earlier session cannot have known a later user.
        let user = setup.store.user(user)?.ok_or_else(|| Error::UnknownUser(user.clone()))?;
        Ok(Self {
            trace: Trace::new(&store.lease),
            delete_turn: DeleteTurn::Unreferred,
            has_put_off_deletes: false,
            setup,
            options,
            user,
            started,
            store,
            contexts: BTreeMap::new(),
            agenda: Agenda::default(),
            survey: Survey::default(),
            accounts: BTreeMap::new(),
            awaits_move: HashSet::default(),
            began_empty: HashSet::default(),
            slice,
        })
    }

    /// Does one step for a context that has not failed. A failure stops that context alone.
    pub fn attempt(
        &mut self,
        client: &ContextClient<'_>,
        step: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        if let Some(reason) = self.store.account(client).parked.clone()
            && self.report(client.id).status == Status::Synced
        {
            self.report(client.id).status = Status::Parked(reason);
        }
        if !self.may_call(client) {
            return Ok(());
        }
        let error = match self.trace.span(client).in_scope(|| step(self)) {
            Ok(()) => return Ok(()),
            Err(Stop::Session(error)) => return Err(error),
            Err(Stop::Context(error)) => error,
        };
        let (kind, message) = (error.kind(), error.full_message());
        self.store.state(client.id).retry_at = error.wait().map(|wait| self.now() + wait);
        self.report(client.id).status = match kind {
            ErrorKind::SignIn => Status::Parked(self.store.account(client).parked.insert(message).clone()),
            _ => Status::Failed { kind, message },
        };
        self.store.commit()
    }

    /// The same for a step with a result, which is `None` unless the step was done.
    pub fn try_step<T>(
        &mut self,
        client: &ContextClient<'_>,
        step: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Error> {
        let mut result = None;
        self.attempt(client, |session| step(session).map(|it| result = Some(it)))?;
        Ok(result)
    }

    /// Whether a context has neither failed nor been left out, and the session has not yielded.
    pub fn may_call(&mut self, client: &ContextClient<'_>) -> bool {
        self.report(client.id).status == Status::Synced && !self.slice.has_yielded
    }

    pub fn account_calls(&mut self, client: &ContextClient<'_>) -> &mut AccountCalls {
        self.accounts.entry((client.binding.connector.clone(), client.account.clone())).or_default()
    }

    /// Whether it was claimed for being due, and not asked for by name.
    pub fn is_dispatched(&self) -> bool {
        self.store.lease.ticket.is_some()
    }

    /// A moment between calls at which the session may end, and at which its lease is kept alive.
    pub fn checkpoint(&mut self) -> Result<(), Error> {
        if self.options.is_cancelled() {
            return Err(Error::Cancelled);
        }
        self.store.renew()
    }

    /// The next page of a walk, which may be empty, after a checkpoint.
    pub fn next_page(&mut self, walk: &mut Walk<'_>) -> Result<Vec<Draft>, Error> {
        self.checkpoint()?;
        Ok(self.store.next_page(walk)?.unwrap_or_default())
    }

    pub fn now(&self) -> Timestamp {
        self.setup.clock.now()
    }

    pub fn env<'s>(&self, context: SyncContext<'s>) -> Env<'s> {
        Env::new(context.collection, context.rules, self.now())
    }

    pub fn progress(&mut self, context: ContextId) -> &mut ContextProgress {
        self.contexts.entry(context).or_default()
    }

    pub fn report(&mut self, context: ContextId) -> &mut ContextReport {
        &mut self.progress(context).report
    }

    /// Whether the session is to end here, having just committed a page of progress.
    pub fn yields(&mut self) -> bool {
        self.slice.has_yielded = self.is_due_to_yield();
        self.slice.has_yielded
    }

    pub fn is_due_to_yield(&self) -> bool {
        // Every slice may have to look for new rows, so it works for at least as long as that took.
        let allowed = self.setup.settings.time_slice.max(self.slice.looked_for.saturating_mul(2));
        let is_up = || self.now().distance_to(self.started) >= allowed;
        self.slice.has_yielded || self.options.is_asked_to_yield() || self.is_dispatched() && is_up()
    }

    /// Whether progress that was saved at this time may be built on. Whoever asks for a session by name
    /// expects it to see all that changed before they asked.
    pub fn may_resume(&self, saved: Timestamp) -> bool {
        self.is_dispatched()
            && !self.options.full
            && self.started.distance_to(saved) < self.setup.settings.longest_wait()
    }

    /// Reports what was decided about a draft, and adds it to the next commit.
    pub fn save(&mut self, context: SyncContext<'_>, draft: &mut Draft) {
        if let Some(witness) = &self.options.witness {
            witness.taken(context, draft, &draft.effects.events);
        }
        let (most, record) = (self.setup.settings.report_samples, draft.id);
        for note in std::mem::take(&mut draft.effects.notes) {
            let (report, description) = (self.report(context.id), || context.describe(draft));
            match note {
                Note::Created => report.taken.created += 1,
                Note::Joined => report.joined += 1,
                Note::Updated => report.taken.updated += 1,
                Note::Deleted => report.taken.deleted += 1,
                Note::Withdrawn => report.withdrawn.add(most, description),
                Note::Left => report.left.add(most, description),
                Note::Echo => report.echoes += 1,
                Note::Filtered => report.filtered += 1,
                Note::KeptFrom(other) => self.report(other).filtered += 1,
                Note::DeleteUndone => report.undeleted.add(most, description),
                Note::Altered(fields) => {
                    report.altered.add(most, || Altered { record, description: description(), fields })
                }
                Note::Damaged(fields) => {
                    report.damaged.add(most, || Damaged { record, description: description(), fields })
                }
                Note::Unconfirmed(fields) => {
                    report.unconfirmed.add(most, || Altered { record, description: description(), fields })
                }
                Note::Conflict { field, kept, winner, lost, loser } => {
                    report.conflicts.add(most, || Conflict {
                        record,
                        description: description(),
                        field,
                        kept,
                        winner,
                        lost,
                        loser,
                    });
                }
            }
        }
        self.store.save(context.collection, draft, self.now());
    }

    pub fn save_all(&mut self, context: SyncContext<'_>, drafts: &mut [Draft]) {
        drafts.iter_mut().for_each(|draft| self.save(context, draft));
    }

    pub fn commit_all(&mut self, context: SyncContext<'_>, drafts: &mut [Draft]) -> Result<(), Error> {
        self.save_all(context, drafts);
        self.store.commit()
    }

    /// Has `decide` change each page of a context's entries that have a mark, and commits it.
    pub fn update_marked<E: From<Error>>(
        &mut self,
        context: SyncContext<'_>,
        mark: Mark,
        mut decide: impl FnMut(&mut Self, &mut Vec<Draft>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut walk = Walk::marked(context.id, mark);
        while let Some(mut page) = self.store.next_page(&mut walk)? {
            decide(self, &mut page)?;
            self.commit_all(context, &mut page)?;
        }
        Ok(())
    }

    /// Shows `each` the entries that have these marks, but for those that have only moved.
    pub fn visit_marked(
        &mut self,
        context: ContextId,
        marks: &[Mark],
        mut each: impl FnMut(&Entry, Mark),
    ) -> Result<(), Error> {
        for &mark in marks {
            let mut walk = Walk::marked(context, mark);
            while let Some(page) = self.store.next_page(&mut walk)? {
                self.checkpoint()?;
                page.iter()
                    .filter(|it| !self.awaits_move.contains(&it.id))
                    .for_each(|draft| each(draft, mark));
            }
        }
        Ok(())
    }

    pub fn warn(&mut self, context: ContextId, warning: String) {
        let most = self.setup.settings.report_samples;
        self.report(context).warnings.add(most, || warning);
    }

    /// Tells the host's observer that so many more rows are done.
    pub fn show_progress(&mut self, context: SyncContext<'_>, phase: Phase, rows: usize) {
        let Some(observer) = self.options.observer.as_ref().filter(|_| rows > 0) else { return };
        let total = self.progress(context.id).rows_done.entry(phase).or_default();
        *total += rows as u64;
        let Context { domain, collection, .. } = &context.client.context;
        observer(&Progress { domain, collection, connector: &context.connector, phase, rows: *total });
    }
}
