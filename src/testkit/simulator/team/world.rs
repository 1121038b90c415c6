//! Playing a team's history: its steps, and then sessions until all is quiet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use super::oracle::Truth;
use super::people::{ANCHOR, DOMAIN, Person, SINGLES, TAGS, USERS, domain, typed};
use super::script::{CRM, Deed, SYSTEMS, Script, Step, Upsets};
use super::watch::{Failing, Watched, Watcher};
use crate::config::{ConnectorSettings, EventMode, Settings};
use crate::host::{ManualClock, SeededIds};
use crate::memory::MemoryFolder;
use crate::report::Status;
use crate::testkit::simulator::dice::Dice;
use crate::testkit::simulator::run::MakeStore;
use crate::{Binding, Error, Hub, MemoryConnector, Patch, Record, RowId, Timestamp, User, Value};

/// A change passes from a user's system to the shared one, to a teammate's, and perhaps back as a conflict's winner.
const MOST_ROUNDS: usize = 8;

pub struct World {
    script: Script,
    clock: ManualClock,
    systems: [MemoryConnector; 3],
    hub: OnceLock<Hub>,
    truth: Mutex<Truth>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    people: i64,
    hidden: BTreeSet<(usize, RowId)>,
    /// The one account that each user is without.
    disconnected: BTreeMap<usize, usize>,
    down: BTreeSet<usize>,
    /// What is left of the upsets of each session that is running.
    upsets: BTreeMap<usize, Upsets>,
}

type Played = (Result<BTreeSet<&'static str>, String>, Vec<String>);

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
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reach(&self, what: &'static str) {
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

    fn users(&self) -> std::ops::Range<usize> {
        0..self.script.users.len()
    }

    fn put_user(&self, hub: &Hub, user: usize) -> Result<(), Error> {
        let without = self.state().disconnected.get(&user).copied();
        let systems = (0..self.script.users[user]).filter(|system| Some(*system) != without);
        hub.put_user(
            systems.fold(User::new(USERS[user]), |it, system| it.account(SYSTEMS[system], USERS[user])),
        )
    }

    /// The rows of an account, as its user sees them.
    fn rows(&self, user: usize, system: usize) -> Vec<(RowId, Record)> {
        let (mut rows, state) = (self.folder(user, system).rows(), self.state());
        rows.retain(|(id, _)| system != CRM || !state.hidden.contains(&(user, id.clone())));
        rows
    }

    fn copies(&self, user: usize, system: usize, person: Person) -> Vec<Record> {
        let rows = self.folder(user, system).rows().into_iter().map(|(_, fields)| fields);
        rows.filter(|fields| Person::of(fields) == person).collect()
    }

    fn new_person(&self) -> Person {
        let mut state = self.state();
        state.people += 1;
        Person(state.people - 1)
    }

    fn new_value(&self, person: Person) -> String {
        let mut truth = self.truth();
        truth.tick += 1;
        let value = format!("v{}", truth.tick);
        truth.owed.insert(value.clone(), person);
        value
    }

    fn take(&self, hub: &Hub, step: &Step) -> Result<(), Error> {
        let (user, system, dice) = (step.user, step.system, &mut Dice::new(step.roll));
        let mortal = |(_, fields): &(RowId, Record)| Person::of(fields) != ANCHOR;
        self.truth().tick += 1;
        match &step.deed {
            Deed::Add => self.add(user, system, self.new_person()),
            Deed::AddTwice => {
                let person = self.new_person();
                let both = [user, (user + 1) % self.users().len()];
                // A session that has read the phone would put the teammate's row beside this one.
                let is_syncing = both.iter().any(|user| self.state().upsets.contains_key(user));
                both.into_iter()
                    .take(if is_syncing { 1 } else { 2 })
                    .for_each(|user| self.add(user, 1, person));
                self.reach("user: two add one person");
            }
            Deed::Edit => dice
                .pick(self.rows(user, system))
                .into_iter()
                .for_each(|row| self.edit(user, system, row, dice)),
            Deed::Delete => {
                if let Some(row) = dice.pick(self.rows(user, system).into_iter().filter(mortal)) {
                    self.delete(hub, user, system, row)?;
                }
            }
            Deed::Withdraw => {
                if let Some(row) = dice.pick(self.rows(user, CRM).into_iter().filter(mortal)) {
                    self.withdraw(hub, user, row)?;
                }
            }
            Deed::Grant => {
                let hidden = dice.pick(self.state().hidden.clone());
                if let Some((user, id)) = hidden {
                    self.truth().tell(|| format!("{} may see {id} again", USERS[user]));
                    self.folder(user, CRM).grant(&id, USERS[user]);
                    self.state().hidden.remove(&(user, id));
                }
            }
            Deed::Disconnect => {
                let returning = self.state().disconnected.remove(&user);
                self.state().disconnected.extend(returning.is_none().then_some((user, system)));
                self.truth().tell(|| {
                    format!("{} is without {:?}", USERS[user], returning.is_none().then_some(SYSTEMS[system]))
                });
                self.reach(if returning.is_some() {
                    "user: an account returns"
                } else {
                    "user: an account is removed"
                });
                self.put_user(hub, user)?;
            }
            Deed::DownOrUp => {
                let was_down = !self.state().down.insert(system) && self.state().down.remove(&system);
                if was_down {
                    self.systems[system].come_up()
                } else {
                    self.systems[system].go_down()
                }
                self.truth()
                    .tell(|| format!("{} is {}", SYSTEMS[system], if was_down { "up" } else { "down" }));
            }
            Deed::Fail(fault) => {
                self.truth().tell(|| format!("{} is to fail: {fault:?}", SYSTEMS[system]));
                self.systems[system].fail(fault.clone());
            }
            Deed::Wait { minutes } => self.wait(*minutes),
            Deed::Sync(upsets) => _ = self.sync(hub, user, upsets)?,
        }
        Ok(())
    }

    fn add(&self, user: usize, system: usize, person: Person) {
        let tags = Value::list([self.new_value(person)]);
        let fields = person.record().with(SINGLES[0], self.new_value(person)).with(TAGS, tags);
        let id = self.folder(user, system).add(fields.clone());
        let mut truth = self.truth();
        truth.tell(|| format!("{} adds {id} to {}: {fields:?}", USERS[user], SYSTEMS[system]));
        truth.of(user, person).added_in.extend((system != CRM).then_some(system));
        truth.note_edit((system != CRM).then_some(user), person);
    }

    fn edit(&self, user: usize, system: usize, (id, fields): (RowId, Record), dice: &mut Dice) {
        let (person, tags) = (Person::of(&fields), fields.elements(TAGS));
        let patch = match dice.pick(SINGLES.map(Some).into_iter().chain([None])).flatten() {
            Some(field) => Patch::new().set(field, self.new_value(person)),
            None if tags.len() < 2 => Patch::new()
                .set(TAGS, Value::list(tags.iter().cloned().chain([self.new_value(person).into()]))),
            None => Patch::new().set(TAGS, Value::list(&tags[1..])),
        };
        let edited = self.folder(user, system).edit(&id, patch.clone()).unwrap_or_default();
        let mut truth = self.truth();
        truth.tell(|| format!("{} edits {id} in {}: {patch:?}", USERS[user], SYSTEMS[system]));
        typed(&fields).difference(&typed(&edited)).for_each(|replaced| _ = truth.owed.remove(replaced));
        if edited.elements(TAGS).len() < tags.len() {
            truth.dropped.insert(tags[0].to_string());
            let is_sure =
                system == CRM && truth.unconfirmed.iter().all(|it| !it.contains(&tags[0].to_string()));
            truth.removed.extend(is_sure.then(|| (tags[0].to_string(), person)));
        }
        truth.note_edit((system != CRM).then_some(user), person);
    }

    fn delete(
        &self,
        hub: &Hub,
        user: usize,
        system: usize,
        (id, fields): (RowId, Record),
    ) -> Result<(), Error> {
        let (person, may_delete) = (Person::of(&fields), self.truth().may_delete(user, Person::of(&fields)));
        // A delete of a row that the hub has not tied to the shared one tells it nothing.
        let record = hub.record_of_row(USERS[user], SYSTEMS[system], DOMAIN, &id)?;
        let is_known = record.is_some_and(|it| it.rows.iter().any(|row| row.connector == SYSTEMS[CRM]));
        let rivals = self.users().filter(|other| may_delete || *other == user);
        let places = rivals
            .flat_map(|it| (usize::from(!may_delete)..self.script.users[it]).map(move |system| (it, system)));
        let is_as_all = places
            .flat_map(|(it, system)| self.copies(it, system, person))
            .all(|it| typed(&it) == typed(&fields));
        let is_visible = self.rows(user, CRM).iter().any(|(_, it)| Person::of(it) == person);
        // A late create would make the row again, which is among the excuses.
        self.systems[system].land_late_writes();
        if system == CRM {
            self.truth().note_shared_delete(&fields);
        }
        self.folder(user, system).remove(&id);
        let mut truth = self.truth();
        truth.tell(|| format!("{} deletes {id} in {}", USERS[user], SYSTEMS[system]));
        typed(&fields).iter().for_each(|value| _ = truth.owed.remove(value));
        if system != CRM {
            let calm = truth.calm[user];
            let dealings = truth.of(user, person);
            dealings.has_deleted = true;
            dealings.is_delete_final = is_known && is_visible && is_as_all && dealings.last_edit < calm;
        }
        Ok(())
    }

    /// Someone who has added the person themselves, and cannot see that the team has them, rightly adds them again.
    /// So that is left out.
    fn withdraw(&self, hub: &Hub, user: usize, (id, fields): (RowId, Record)) -> Result<(), Error> {
        let (person, record) =
            (Person::of(&fields), hub.record_of_row(USERS[user], SYSTEMS[CRM], DOMAIN, &id)?);
        let is_tied = |system: &usize| {
            record.iter().flat_map(|it| &it.rows).any(|row| row.connector == SYSTEMS[*system])
        };
        let mut truth = self.truth();
        let dealings = truth.of(user, person);
        if dealings.added_in.iter().all(is_tied) {
            dealings.added_in.clear();
            dealings.is_delete_final = false;
            truth.tell(|| format!("{} may no longer see {id}", USERS[user]));
            self.folder(user, CRM).withdraw(&id, USERS[user]);
            self.state().hidden.insert((user, id));
        }
        Ok(())
    }

    /// Late writes land within their window.
    fn wait(&self, minutes: u64) {
        self.truth().tell(|| format!("late writes land, and {minutes} minutes pass"));
        self.systems.iter().for_each(MemoryConnector::land_late_writes);
        self.clock.advance(Duration::from_mins(minutes));
        if Duration::from_mins(minutes) > Settings::new().keep_journal {
            // The hub forgets a deleted record, so an edit of an old copy brings it back as that stands.
            self.truth().removed.retain(|_, person| !self.copies(0, CRM, *person).is_empty());
            if !self.state().disconnected.is_empty() {
                self.reach("user: an account is away for longer than the journal");
            }
        }
    }

    /// Returns whether the session found all in step, and did nothing. Whatever it holds is approved.
    fn sync(&self, hub: &Hub, user: usize, upsets: &Upsets) -> Result<bool, Error> {
        if self.state().upsets.contains_key(&user) {
            return Ok(false);
        }
        let began = self.truth().tick;
        self.truth().tell(|| format!("{} syncs", USERS[user]));
        self.state().upsets.insert(user, upsets.clone());
        let result = hub.sync(USERS[user]);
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

    fn failing_commit(&self, user: usize) -> Option<bool> {
        let mut state = self.state();
        let failing = &mut state.upsets.get_mut(&user)?.failing_commit;
        failing
            .take_if(|(commits, _)| commits.checked_sub(1).map(|left| *commits = left).is_none())
            .map(|it| it.1)
    }
}
