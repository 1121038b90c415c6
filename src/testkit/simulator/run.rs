//! A history's engines and their sessions.

use std::sync::Arc;
use std::time::Duration;

use super::backup::Backup;
use super::connector::Simulated;
use super::dice::Dice;
use super::mapping::mapping;
use super::model::{self, DOMAIN, WINDOW_DAYS};
use super::neighbours::NEIGHBOURS;
use super::oracle::{self, Moment, Oracle};
use super::script::{FeedKind, FilterKind, Ranking, Script, Step, Trouble, Upset};
use super::store::Faulty;
use super::tally::Reached;
use super::world::{CALL_TIMEOUT, LEASE, Shared, USER, World, trace};
use crate::config::{FilteredOut, Policy, Settings, When};
use crate::host::{ManualClock, SeededIds};
use crate::report::{Hold, HoldKind, HoldReason, Status};
use crate::store::{Expected, FullStore, StoreError, StoreErrorKind};
use crate::{
    Account, Binding, Context, Error, Filter, Hub, Record, RecordId, Report, SyncOptions, Timestamp, User,
};

/// Longer than any back-off.
pub const RETRY_TIMES: Duration = Duration::from_hours(1);
pub const FULL_SCAN_EVERY: Duration = Duration::from_hours(24 * 30);

pub type MakeStore = dyn Fn(ManualClock) -> Result<Box<dyn FullStore>, StoreError> + Send + Sync;

pub struct Run<'a> {
    pub script: &'a Script,
    pub world: Shared,
    pub make_store: &'a MakeStore,
    pub store: Arc<dyn FullStore>,
    /// Dropped when the engine crashes or its configuration changes.
    pub hub: Option<Hub>,
    pub ids: SeededIds,
    pub backup: Option<Backup>,
    pub held: Vec<Hold>,
}

impl<'a> Run<'a> {
    pub fn start(script: &'a Script, world: &Shared, make_store: &'a MakeStore) -> Result<Self, String> {
        if script.steps.iter().any(|step| matches!(step, Step::Trouble(Trouble::RollBack, _))) {
            world.lock().commits.kept = Some(Vec::new());
        }
        let store = Self::fresh_store(world, make_store)?;
        Ok(Self {
            script,
            world: world.clone(),
            make_store,
            store,
            hub: None,
            ids: SeededIds::new(0),
            backup: None,
            held: Vec::new(),
        })
    }

    pub fn fresh_store(world: &Shared, make_store: &MakeStore) -> Result<Arc<dyn FullStore>, String> {
        let world = world.lock();
        let store: Arc<dyn FullStore> =
            make_store(world.clock.clone()).map_err(|error| format!("no store: {error}"))?.into();
        let user = world.systems.iter().fold(User::new(USER), |user, system| {
            let second = system
                .neighbours
                .as_ref()
                .map(|_| Context::new(DOMAIN).collection(NEIGHBOURS).target(NEIGHBOURS));
            let first = Account::new(system.name, USER).context(Context::new(DOMAIN));
            user.with_account(second.into_iter().fold(first, Account::context))
        });
        store.put_user(&user, Expected::Anything).map_err(|error| format!("no user: {error}"))?;
        Ok(store)
    }

    fn engine(&self) -> Result<Hub, String> {
        let (clock, systems) = {
            let world = self.world.lock();
            (
                world.clock.clone(),
                Vec::from_iter(world.systems.iter().map(|system| (system.name, system.role.clone()))),
            )
        };
        let policy = match self.script.policy {
            Ranking::Priority => Policy::priority(),
            Ranking::Reversed => Policy::prefer(systems.iter().rev().map(|(name, _)| *name)),
            Ranking::Latest => Policy::latest(),
        };
        let settings = Settings {
            page_size: self.script.page_size,
            hold_deletes_over: self.script.hold_deletes_over,
            hold_share_from: self.script.hold_from,
            hold_rollback_from: self.script.hold_from,
            call_timeout: CALL_TIMEOUT,
            lease: LEASE,
            time_slice: Duration::ZERO,
            retry_after_at_most: RETRY_TIMES / 2,
            full_scan_every: FULL_SCAN_EVERY,
            ..Settings::default()
        };
        let store =
            Faulty { world: self.world.clone(), store: self.store.clone(), has_crashed: false.into() };
        let mut builder = Hub::builder(store)
            .clock(clock)
            .ids(self.ids.clone())
            .settings(settings)
            .domain(model::domain().policy(policy));
        for (at, (name, role)) in systems.into_iter().enumerate() {
            let binding = Binding::new(name, DOMAIN)
                .max_level(role.level)
                .gives(role.gives)
                .receives(role.receives)
                .untaken(role.untaken);
            let window = Filter::all([
                Filter::after("day", When::days_ago(WINDOW_DAYS)),
                Filter::before("day", When::days_ahead(WINDOW_DAYS)),
            ]);
            let binding = match role.filter {
                FilterKind::None => binding,
                FilterKind::Pause => binding.filter(Filter::less_than("kind", "j")),
                FilterKind::Retract => {
                    binding.filter(Filter::less_than("kind", "j")).filtered_out(FilteredOut::Retract)
                }
                FilterKind::Window => {
                    binding.filter(Filter::any([!Filter::after("day", Timestamp::EPOCH), window]))
                }
            };
            let is_mapped = self.script.habits[at].is_mapped;
            let binding = if is_mapped { binding.mapping(mapping(role.mapping_revision)) } else { binding };
            let binding = if self.script.owner == Some(at) { binding.owns_existence() } else { binding };
            builder = builder.connector(name, Simulated::new(&self.world, at)).binding(binding);
        }
        builder.build().map_err(|error| format!("the hub was refused: {error}"))
    }

    pub fn hub(&mut self) -> Result<Hub, String> {
        let hub = self.hub.take().map_or_else(|| self.engine(), Ok)?;
        Ok(self.hub.insert(hub).clone())
    }

    pub fn wait(&self, span: Duration, seed: u64) {
        let mut world = self.world.lock();
        trace!(world, "{} seconds pass", span.as_secs());
        world.wait(span, &mut Dice::new(seed));
    }

    /// `None` if a simulated fault ended it.
    pub fn session(&mut self, upsets: &[(usize, Upset)]) -> Result<Option<Report>, String> {
        let (hub, second_engine) = (
            self.hub()?,
            upsets.iter().any(|(_, upset)| matches!(upset, Upset::SecondEngine)).then(|| self.engine()),
        );
        let (began, actions) = {
            let mut world = self.world.lock();
            (world.upsets, world.calls, world.second_engine) =
                (upsets.to_vec(), 0, second_engine.transpose()?);
            (world.begin_session(!upsets.is_empty()), world.actions)
        };
        let options = self.script.overlap.options(began.0);
        let mut outcome = if self.script.is_sliced {
            sync_in_slices(&hub, &self.world, &options)
        } else {
            hub.sync_with(USER, &options)
        };
        outcome.iter_mut().for_each(|report| report.contexts.retain(|it| it.collection != NEIGHBOURS));
        let mut world = self.world.lock();
        trace!(
            world,
            "  {}",
            outcome
                .as_ref()
                .map_or_else(ToString::to_string, |report| report.to_string().replace('\n', "\n    "))
        );
        let is_undisturbed = world.actions == actions;
        world.end_session(outcome.as_ref().ok(), began, is_undisturbed);
        oracle::review(&mut world, self.script, Moment::Midway)?;
        match outcome {
            Ok(report) => {
                let shown: u64 = report.contexts.iter().map(|context| context.conflicts.count).sum();
                if !self.script.is_sliced && shown < world.commits.conflicts {
                    return Err(
                        "P9: a value lost a conflict that the session's report does not show".to_owned()
                    );
                }
                if report.is_in_step() && upsets.is_empty() && world.truth.calm == began.0 && !world.has_ended
                {
                    let said = Oracle::new(&world, self.script).convergence();
                    said.map_err(|breach| format!("P11, said to be in step: {breach}"))?;
                }
                self.held = report.holds().cloned().collect();
                Ok(Some(report))
            }
            Err(Error::Store(error))
                if !upsets.is_empty()
                    && matches!(error.kind(), StoreErrorKind::Unavailable | StoreErrorKind::LeaseLost) =>
            {
                self.hub = None;
                (0..world.systems.len()).for_each(|system| world.doubt_sightings(system));
                world.wait(LEASE, &mut Dice::new(began.0));
                Ok(None)
            }
            Err(error) => Err(format!("P7: the session failed: {error}")),
        }
    }

    pub fn records(&mut self) -> Result<Vec<(RecordId, Record)>, String> {
        self.hub()?
            .records(USER, DOMAIN)
            .collect::<Result<_, _>>()
            .map_err(|error| format!("the records cannot be read: {error}"))
    }
}

/// The report of the last slice. A chain that does not end fails as if it had been cancelled.
fn sync_in_slices(hub: &Hub, world: &Shared, options: &SyncOptions) -> Result<Report, Error> {
    hub.mark_user(USER)?;
    for _ in 0..2000 {
        let report = hub.run_with(&hub.claim()?.ok_or_else(|| Error::Busy(USER.into()))?, options)?;
        // A chain that resumes an older one leaves the marks to a further session.
        if !report.has_yielded() && hub.schedule(USER)?.is_none_or(|schedule| schedule.marks.is_empty()) {
            return Ok(report);
        }
        world.lock().commits.deletes.retain(|_, _| report.has_yielded());
    }
    Err(Error::Cancelled)
}

impl World {
    fn begin_session(&mut self, is_hostile: bool) -> (u64, Timestamp) {
        self.truth.session += 1;
        self.commits.conflicts = 0;
        self.commits.deletes.clear();
        trace!(self, "session {}", self.truth.session);
        for (system, facts) in self.systems.iter_mut().zip(&mut self.truth.systems) {
            system.lag =
                if system.habits.feed == FeedKind::Log && is_hostile { self.dice.below(4) } else { 0 };
            facts.is_upset = system.lag > 0 || facts.is_blind;
        }
        let began = self.truth.next_tick();
        self.truth.session_began = Some(began);
        (began, self.now())
    }

    fn end_session(&mut self, report: Option<&Report>, began: (u64, Timestamp), is_undisturbed: bool) {
        self.second_engine = None;
        let contexts = report.map_or(&[][..], |report| &report.contexts);
        for (at, context) in contexts.iter().enumerate() {
            let is_clean = context.status == Status::Synced
                && context.failures.count + context.in_doubt == 0
                && context.holds.is_empty();
            if is_clean && !self.truth.systems[at].is_upset && !self.truth.systems[at].is_blind {
                let held = context
                    .held_joins
                    .samples
                    .iter()
                    .filter_map(|held| self.systems[at].people.get(&held.row));
                self.truth.settle(at, began, &Vec::from_iter(held.copied()));
                self.catch_up(at);
            }
            // A user's new row that is just like a create which was given up cannot be told from its late copy.
            for held in context.held_joins.samples.iter().filter(|held| held.reason == HoldReason::LateCopy) {
                let Some(person) = self.systems[at].people.get(&held.row).copied() else { continue };
                let place = self.truth.place(person, at);
                place.has_late_copy |= place.had_create_in_doubt;
            }
            let others_wrote = contexts.iter().any(|other| other.written.total() > 0);
            for (count, reached) in [
                (context.conflicts.count, Reached::Conflict),
                (context.echoes, Reached::Echo),
                (context.joined, Reached::Joined),
                (context.held_joins.count, Reached::JoinHeld),
                (context.taken.deleted, Reached::DeleteTaken),
                (context.undeleted.count, Reached::DeleteBeaten),
                (context.held_deletes.is_some().into(), Reached::DeletesHeld),
                (
                    context.holds.iter().any(|hold| hold.kind != HoldKind::Deletes).into(),
                    Reached::ChangesHeld,
                ),
                (context.in_doubt, Reached::CreateInDoubt),
                (context.filtered, Reached::Filtered),
                (
                    (matches!(context.status, Status::Failed { .. }) && others_wrote).into(),
                    Reached::OthersWentAhead,
                ),
            ] {
                self.tally.reach_if(count > 0, reached);
            }
        }
        if is_undisturbed && self.truth.systems.iter().all(|facts| facts.checkpoint == began.0) {
            self.truth.calm = began.0;
            for ((person, system), place) in &mut self.truth.places {
                place.stale_since.take_if(|_| self.systems[*system].rows_of(*person).next().is_some());
            }
        }
        self.truth.session_began = None;
        // Users whose moment never came act now, so that every history has its full number of edits.
        for (_, upset) in std::mem::take(&mut self.upsets) {
            if let Upset::User(seed) = upset {
                self.user_acts(seed);
            }
        }
    }
}
