//! Playing a team's history: its steps, and then sessions until all is quiet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::oracle::Truth;
use super::people::{DOMAIN, Person, USERS, domain, user_of};
use super::script::{CRM, Deed, SYSTEMS, Script, Upsets};
use super::watch::{Watched, Watcher};
use crate::config::{ConnectorSettings, EventMode, Settings};
use crate::host::{ManualClock, SeededIds};
use crate::memory::MemoryFolder;
use crate::report::Status;
use crate::store::JournalEntry;
use crate::testkit::simulator::coverage::Played;
use crate::testkit::simulator::dice::Dice;
use crate::testkit::simulator::failing::{Committer, Failing};
use crate::testkit::simulator::run::MakeStore;
use crate::{Binding, Error, Hub, MemoryConnector, Record, RowId, Timestamp, User, UserId};

/// A change passes from a user's system to the shared one, to a teammate's, and perhaps back as a conflict's winner.
const MOST_ROUNDS: usize = 8;

pub struct World {
    pub script: Script,
    pub clock: ManualClock,
    pub systems: [MemoryConnector; 3],
    hub: OnceLock<Hub>,
    truth: Mutex<Truth>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub people: i64,
    pub hidden: BTreeSet<(usize, RowId)>,
    /// The one account that each user is without.
    pub disconnected: BTreeMap<usize, usize>,
    pub down: BTreeSet<usize>,
    /// What is left of the upsets of each session that is running.
    pub upsets: BTreeMap<usize, Upsets>,
}

pub fn play(script: &Script, make: &MakeStore, is_told: bool) -> Played {
    let world = Arc::new(World {
        script: script.clone(),
        clock: ManualClock::new(Timestamp::from_micros(1_900_000_000_000_000)),
        systems: script.habits.map(|habits| habits.system()),
        hub: OnceLock::new(),
        truth: Mutex::new(Truth::new(script.who_deletes.clone(), is_told)),
        state: Mutex::default(),
    });
    world.truth().tell(|| format!("{:?}", Script { steps: Vec::new(), ..script.clone() }));
    let failure = world.open(make).and_then(|hub| world.run(hub)).err();
    let truth = &mut *world.truth();
    let breach = truth.breach.take().or(failure.map(|error| format!("failure: {error}")));
    (breach.map_or_else(|| Ok(truth.reached.clone()), Err), truth.story.take().unwrap_or_default())
}

impl World {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reach(&self, what: &'static str) {
        self.truth().reached.insert(what);
    }

    fn open(self: &Arc<Self>, make: &MakeStore) -> Result<&Hub, Error> {
        drop(self.systems[CRM].clone().shared());
        let store = Failing { world: Arc::<Self>::downgrade(self), store: make(self.clock.clone())? };
        let mut builder =
            Hub::builder(store).clock(self.clock.clone()).ids(SeededIds::new(1)).domain(domain());
        let order = if self.script.is_crm_last { [1, 2, CRM] } else { [CRM, 1, 2] };
        for at in order {
            let watched =
                Watched { world: Arc::<Self>::downgrade(self), at, system: self.systems[at].clone() };
            let settings = ConnectorSettings::new(SYSTEMS[at]).events(EventMode::AtOnce);
            builder = builder.connector(SYSTEMS[at], watched).connector_settings(settings);
        }
        let shared = Binding::new(SYSTEMS[CRM], DOMAIN).shared().who_deletes(self.script.who_deletes.clone());
        let hub =
            builder.binding(shared).settings(Settings::new().page_size(self.script.page_size)).build()?;
        Ok(self.hub.get_or_init(|| hub))
    }

    fn run(&self, hub: &Hub) -> Result<(), Error> {
        (0..3).for_each(|_| self.add(0, CRM, self.new_person()));
        self.users().try_for_each(|user| self.put_user(hub, user))?;
        self.settle(hub)?;
        self.script.steps.iter().try_for_each(|step| self.take(hub, step))?;
        self.truth().tell(|| "edits and faults stop".into());
        self.systems.iter().for_each(MemoryConnector::come_up);
        self.state().disconnected.clear();
        self.users().try_for_each(|user| self.put_user(hub, user))?;
        self.settle(hub)?;
        self.judge();
        self.check_fan_out(hub)
    }

    pub fn users(&self) -> std::ops::Range<usize> {
        0..self.script.users.len()
    }

    pub fn put_user(&self, hub: &Hub, user: usize) -> Result<(), Error> {
        let without = self.state().disconnected.get(&user).copied();
        let systems = (0..self.script.users[user]).filter(|system| Some(*system) != without);
        hub.put_user(
            systems.fold(User::new(USERS[user]), |it, system| it.account(SYSTEMS[system], USERS[user])),
        )
    }

    /// The rows of an account, as its user sees them.
    pub fn rows(&self, user: usize, system: usize) -> Vec<(RowId, Record)> {
        let (mut rows, state) = (self.folder(user, system).rows(), self.state());
        rows.retain(|(id, _)| system != CRM || !state.hidden.contains(&(user, id.clone())));
        rows
    }

    pub fn copies(&self, user: usize, system: usize, person: Person) -> Vec<Record> {
        let rows = self.folder(user, system).rows().into_iter().map(|(_, fields)| fields);
        rows.filter(|fields| Person::of(fields) == person).collect()
    }

    /// Returns whether the session found all in step, and did nothing. Whatever it holds is approved.
    pub fn sync(&self, hub: &Hub, user: usize, upsets: &Upsets) -> Result<bool, Error> {
        if self.state().upsets.contains_key(&user) {
            return Ok(false);
        }
        let began = self.truth().tick;
        self.truth().tell(|| format!("{} syncs", USERS[user]));
        self.state().upsets.insert(user, upsets.clone());
        let result = hub.sync_with(USERS[user], &self.script.overlap.options(began));
        self.state().upsets.remove(&user);
        let crm = result.as_ref().ok().and_then(|report| report.context(SYSTEMS[CRM], DOMAIN));
        self.truth().end_session(user, crm.is_some_and(|it| it.status == Status::Synced));
        self.truth().tell(|| {
            result.as_ref().map_or_else(ToString::to_string, ToString::to_string).replace('\n', "\n    ")
        });
        let report = match result {
            Err(Error::Store(_)) if upsets.failing_commit.is_some() => {
                self.reach("fault: a commit fails");
                return Ok(false);
            }
            result => result?,
        };
        if report.contexts.iter().any(|context| context.left.count > 0) {
            self.reach("rule: a user leaves a record");
        }
        if report.is_in_step()
            && upsets.interludes.is_empty()
            && !self.state().disconnected.contains_key(&user)
        {
            self.truth().calm[user] = began;
            self.truth().unconfirmed[user].clear();
        }
        for hold in report.holds() {
            // A step between two calls may have removed the account.
            _ = hub.approve(USERS[user], hold.batch);
        }
        Ok(report.is_in_step() && report.is_quiet())
    }

    fn settle(&self, hub: &Hub) -> Result<(), Error> {
        for _ in 0..MOST_ROUNDS {
            self.wait(7 * 60);
            let quiet = self.users().map(|user| self.sync(hub, user, &Upsets::default()));
            if !quiet.collect::<Result<Vec<_>, _>>()?.contains(&false) {
                return Ok(());
            }
        }
        self.truth().require(false, || format!("P2: it is not quiet after {MOST_ROUNDS} rounds"));
        Ok(())
    }

    fn judge(&self) {
        let people = self.state().people;
        for person in (0..people).map(Person) {
            let of_user = |user: usize| {
                let may_see = self.rows(user, CRM).iter().any(|(_, fields)| Person::of(fields) == person);
                (
                    may_see,
                    (1..self.script.users[user]).map(|system| self.copies(user, system, person)).collect(),
                )
            };
            let copies = Vec::from_iter(self.users().map(of_user));
            self.truth().judge(person, &self.copies(0, CRM, person), &copies);
        }
    }

    /// One more edit must reach all who have the row, although only its own user is marked.
    fn check_fan_out(&self, hub: &Hub) -> Result<(), Error> {
        let drain = || {
            while let Some(claim) = hub.claim()? {
                hub.run(&claim)?;
            }
            Ok::<_, Error>(())
        };
        drain()?;
        let row = self.rows(0, 1).pop();
        row.into_iter().for_each(|row| self.edit(0, 1, row, &mut Dice::new(0)));
        hub.mark_user(USERS[0])?;
        drain()?;
        self.judge();
        Ok(())
    }
}

impl Watcher for World {
    fn truth(&self) -> MutexGuard<'_, Truth> {
        self.truth.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn folder(&self, user: usize, system: usize) -> MemoryFolder {
        self.systems[system].folder(USERS[user], DOMAIN)
    }

    fn before_call(&self, user: usize) {
        let mut due = Vec::new();
        if let Some(upsets) = self.state().upsets.get_mut(&user) {
            due.extend(
                upsets
                    .interludes
                    .extract_if(.., |(calls, _)| calls.checked_sub(1).map(|left| *calls = left).is_none()),
            );
        }
        for (_, step) in due {
            self.reach(if matches!(step.deed, Deed::Sync(_)) {
                "fault: two sessions overlap"
            } else {
                "user: acted between two calls"
            });
            let failure = self.hub.get().and_then(|hub| self.take(hub, &step).err());
            self.truth().require(failure.is_none(), || format!("failure: {failure:?}"));
        }
    }
}

impl Committer for World {
    fn note_commit(&self, user: &UserId, journal: &[JournalEntry], is_answered: bool) {
        self.truth().note_journal(user_of(user.as_str()), journal);
        if !is_answered {
            self.truth().note_unanswered_commit(user_of(user.as_str()));
        }
    }

    fn failing_commit(&self, user: &UserId) -> Option<bool> {
        let mut state = self.state();
        let failing = &mut state.upsets.get_mut(&user_of(user.as_str()))?.failing_commit;
        failing
            .take_if(|(commits, _)| commits.checked_sub(1).map(|left| *commits = left).is_none())
            .map(|it| it.1)
    }
}
