//! One run for one user. It moves data between the traits and the decisions, and decides nothing itself.

mod agenda;
mod arrivals;
mod calls;
mod clock;
mod damage;
mod decisions;
mod error;
mod extract;
mod founding;
mod guard;
mod holds;
mod intake;
mod join;
mod layout;
mod operator;
mod options;
mod push;
mod recall;
mod receipts;
mod reporting;
mod settle;
mod setup;
mod shadow;
mod slices;
mod trace;
mod work;
mod write;

use std::collections::{BTreeMap, HashSet};

use agenda::Agenda;
pub use agenda::{abort, new_lease};
use error::Stop;
pub use error::{Error, panic_message};
use layout::{Endpoint, Layout, Site};
pub use operator::UndoOptions;
pub use options::{CancelToken, SyncOptions};
pub use setup::{Bound, Plug, Setup};
use slices::Slice;
use trace::Trace;
use work::Work;

use crate::config::{Operations, User};
use crate::connector::ErrorKind;
use crate::host::IdSequence;
pub use crate::reconcile::decision::{BatchDecision, JoinDecision};
use crate::reconcile::{Collection, Scene};
use crate::record::{RecordId, Timestamp, UserId};
use crate::report::{ContextReport, Phase, Report, Status};
use crate::store::{ContextId, Key, Lease};

/// Work that one step finds for an earlier one is done in a further round, up to this many.
const MOST_ROUNDS: usize = 12;

pub struct Session<'a> {
    setup: &'a Setup,
    options: &'a SyncOptions,
    user: User,
    started: Timestamp,
    work: Work<'a>,
    runs: BTreeMap<ContextId, Run>,
    agenda: Agenda,
    slice: Slice,
    trace: Trace,
}

/// What this session knows of one context.
#[derive(Default)]
struct Run {
    report: ContextReport,
    /// Its extract has completed, so its rows may be joined and its deletes believed.
    is_extracted: bool,
    /// An earlier slice read it, or part of it, so a user may have made or deleted rows there since.
    is_stale: bool,
    /// This slice has looked for the new ones.
    has_looked_again: bool,
    /// Its changes have yet to pass the guard, and a row among them may be one that a create would double.
    awaits_review: bool,
    /// When a scan that completed began.
    scanned_from: Option<Timestamp>,
    /// It has creates in doubt, whose copies must not be filtered out unseen.
    expects_copies: bool,
    /// It wants no more writes for now.
    is_throttled: bool,
    unanswered_creates: usize,
    /// How many of its deletes have passed the guard without a person.
    deletes_passed: u64,
    /// While its scan founds the collection: the identities of the records so far.
    founded: Option<HashSet<Key>>,
    /// It has just held a row as the late copy of a create, whose record another context may yet make.
    has_new_late_copies: bool,
    /// Records that a held row may be, and which therefore are not created.
    withheld: HashSet<RecordId>,
    /// Records with references whose rows were behind. A reference among their changes may yet get a row to name.
    referrers_behind: HashSet<RecordId>,
    /// Unreadable rows that have been read, and kept-out rows that have been recalled.
    tried: HashSet<RecordId>,
    progress: BTreeMap<Phase, u64>,
}

impl Run {
    fn may_have_unseen_rows(&self) -> bool {
        self.is_stale && !self.has_looked_again
    }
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
        let mut work = Work::claim(setup, lease, started)?;
        let (slice, user) = (Slice::after(work.ledger.handover.take()), &work.lease.user);
        // Read under the lease, so that an earlier session cannot have known a later user.
        let user = setup.store.user(user)?.ok_or_else(|| Error::UnknownUser(user.clone()))?;
        Ok(Self {
            trace: Trace::new(&work.lease),
            setup,
            options,
            user,
            started,
            work,
            runs: BTreeMap::new(),
            agenda: Agenda::default(),
            slice,
        })
    }

    pub fn sync(mut self) -> Result<Report, Error> {
        if !self.user.enabled {
            return Err(Error::Disabled(self.user.id));
        }
        let endpoints = self.endpoints()?;
        self.rewind_contexts();
        self.draw_up_agenda(&endpoints)?;
        let capabilities = self.ask_capabilities(&endpoints)?;
        let layout = self.lay_out(endpoints, capabilities);
        // References cross collections, so every one is brought up to date before any is synced.
        layout.collections.iter().try_for_each(|collection| self.fill(collection))?;
        self.rewind_records(&layout)?;
        self.take_over(&layout)?;
        let mut unsettled = self.slice.is_resumed;
        for collection in &layout.collections {
            let sites = Vec::from_iter(layout.sites(collection));
            for &site in &sites {
                self.guarded(site, |session| session.extract(site, &sites))?;
                self.run(site.side.id).founded = None;
                self.review_before_join(site)?;
            }
            unsettled |= self.rounds(&layout, &[collection])?;
        }
        if unsettled
            && layout.collections.len() > 1
            && layout.collections.iter().any(|collection| collection.is_referred_to)
        {
            self.rounds(&layout, &Vec::from_iter(&layout.collections))?;
        }
        self.finish(&layout)
    }

    /// Joins, settles and pushes until that changes nothing. Returns whether it ever did.
    fn rounds(&mut self, layout: &Layout<'_>, collections: &[&Collection]) -> Result<bool, Error> {
        let start = self.work.saved;
        for _ in 0..MOST_ROUNDS {
            let before = self.work.saved;
            collections.iter().try_for_each(|collection| self.round(layout, collection))?;
            if self.work.saved == before {
                return Ok(self.work.saved != start);
            }
        }
        for site in collections.iter().filter_map(|collection| layout.sites(collection).next()) {
            let warning =
                format!("records were still changing after {MOST_ROUNDS} rounds; the next sync goes on");
            self.warn(site, vec![warning]);
        }
        Ok(true)
    }

    fn round(&mut self, layout: &Layout<'_>, collection: &Collection) -> Result<(), Error> {
        if self.slice.has_yielded {
            return Ok(());
        }
        let mut sites: Vec<Site<'_>> =
            layout.sites(collection).filter(|site| self.run(site.side.id).is_extracted).collect();
        let by_priority = sites.clone();
        // Rows that can only join must wait for the records that others make.
        sites.sort_by_key(|site| !site.side.gives.contains(Operations::CREATE));
        let before = self.work.saved;
        for &site in &sites {
            self.find_copies(site)?;
            self.guarded(site, |session| session.repeat_creates(site))?;
            self.join(site)?;
        }
        // A held row may also be one of the records that were made after its turn.
        for site in sites {
            let has_late_copies = std::mem::take(&mut self.run(site.side.id).has_new_late_copies);
            self.work.context(site.side.id).has_stale_twins |= has_late_copies;
            if has_late_copies
                || self.work.saved != before && self.run(site.side.id).report.held_joins.count > 0
            {
                self.join(site)?;
            }
        }
        layout.sites(collection).try_for_each(|site| self.announce_arrivals(layout, site))?;
        self.settle(&by_priority)?;
        by_priority.iter().try_for_each(|site| self.guarded(*site, |session| session.push(*site)))
    }

    /// Does one step for a context that has not failed. A failure stops that context alone.
    fn guarded(
        &mut self,
        site: Site<'_>,
        step: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        self.guarded_at(site.endpoint, step)
    }

    fn guarded_at(
        &mut self,
        endpoint: &Endpoint<'_>,
        step: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Error> {
        let _span = self.trace.enter(endpoint);
        if let Some(reason) = self
            .work
            .account(endpoint)
            .parked
            .clone()
            .filter(|_| self.run(endpoint.id).report.status == Status::Synced)
        {
            self.run(endpoint.id).report.status = Status::Parked(reason);
        }
        if self.run(endpoint.id).report.status != Status::Synced || self.slice.has_yielded {
            return Ok(());
        }
        let error = match step(self) {
            Ok(()) => return Ok(()),
            Err(Stop::Session(error)) => return Err(error),
            Err(Stop::Context(error)) => error,
        };
        let (kind, message) = (error.kind(), error.full_message());
        self.work.context(endpoint.id).retry_at = error.wait().map(|wait| self.now() + wait);
        self.run(endpoint.id).report.status = match kind {
            ErrorKind::SignIn => Status::Parked(self.work.account(endpoint).parked.insert(message).clone()),
            _ => Status::Failed { kind, message },
        };
        self.work.commit()
    }

    /// Whether it was claimed for being due, and not asked for by name.
    fn is_dispatched(&self) -> bool {
        self.work.lease.ticket.is_some()
    }

    /// A moment between calls at which the session may end, and at which its lease is kept alive.
    fn checkpoint(&mut self) -> Result<(), Error> {
        if self.options.is_cancelled() {
            return Err(Error::Cancelled);
        }
        self.work.renew()
    }

    fn now(&self) -> Timestamp {
        self.setup.clock.now()
    }

    fn scene<'s>(&self, site: Site<'s>) -> Scene<'s> {
        Scene::new(site.collection, site.side, self.now())
    }

    fn run(&mut self, context: ContextId) -> &mut Run {
        self.runs.entry(context).or_default()
    }
}
