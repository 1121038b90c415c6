//! Playing a history of whole accounts: its steps, and then sessions until all is quiet.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::oracle::Truth;
use super::picture::{self, Calendar, Picture, Shelf, USER};
use super::script::{Deed, Script, Step, Upset};
use crate::config::Settings;
use crate::host::{ManualClock, SeededIds};
use crate::report::{Batch, HoldKind, Status};
use crate::store::{Event, JournalEntry};
use crate::testkit::simulator::coverage::Played;
use crate::testkit::simulator::failing::{Committer, Failing};
use crate::testkit::simulator::orders::Overlap;
use crate::testkit::simulator::run::MakeStore;
use crate::{Account, Collections, Error, Hub, MemoryConnector, Report, Timestamp, User, UserId};

/// A hold is decided, its deletes spread, an edit beats one, the folder is made again, and is filled.
const MOST_SESSIONS: usize = 8;
/// A move waits for a failing folder in this many sessions.
const MOST_HALF_READS: usize = 3;

struct World {
    clock: ManualClock,
    overlap: Overlap,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub systems: Vec<MemoryConnector>,
    pub truth: Truth,
    /// The last that was given to a calendar, an item or a value.
    pub numbers: usize,
    pub down: BTreeSet<usize>,
    /// The folder that can be restored, and its system.
    pub removed: Option<(usize, Shelf)>,
    /// Those that have a new id, which the hub may not have seen.
    pub relocated: BTreeSet<Calendar>,
    /// The holds of vanished folders, as the last report had them.
    holds: Vec<(Batch, Calendar)>,
    upset: Option<Upset>,
    /// How the accounts were before the hub last had its turn.
    before: Vec<Picture>,
}

pub fn play(script: &Script, make: &MakeStore, is_told: bool) -> Played {
    let systems = script.systems.iter().map(|(habits, can_move)| match can_move {
        true => habits.system(),
        false => habits.system().without_moves(),
    });
    let mut truth = Truth { story: is_told.then(Vec::new), ..Truth::default() };
    truth.tell(|| format!("{:?}", Script { steps: Vec::new(), ..script.clone() }));
    let world = Arc::new(World {
        overlap: script.overlap,
        clock: ManualClock::new(Timestamp::from_micros(1_900_000_000_000_000)),
        state: Mutex::new(State { systems: systems.collect(), truth, ..State::default() }),
    });
    let failure = world.open(script, make).and_then(|hub| world.run(&hub, script)).err();
    let truth = std::mem::take(&mut world.state().truth);
    let breach = truth.breach.or(failure.map(|error| format!("failure: {error}")));
    (breach.map_or(Ok(truth.reached), Err), truth.story.unwrap_or_default())
}

impl State {
    fn pictures(&self) -> Vec<Picture> {
        self.systems.iter().map(Picture::of).collect()
    }

    fn judge_removals(&mut self) {
        for (before, after) in std::mem::take(&mut self.before).iter().zip(self.pictures()) {
            self.truth.judge_removals(before, &after);
        }
    }

    fn take_in(&mut self, report: &Report) {
        let calendar_of =
            |name: &str| Calendar(name.trim_start_matches("name").parse().unwrap_or(usize::MAX));
        let holds = report.contexts.iter().flat_map(|it| it.holds.iter().map(move |hold| (hold, it)));
        let vanished = holds.filter(|(hold, _)| hold.kind == HoldKind::Vanished);
        self.holds = vanished.map(|(hold, it)| (hold.batch, calendar_of(it.collection.as_str()))).collect();
        self.truth.reached.extend(self.holds.first().map(|_| "rule: a vanished collection is held"));
        for deeds in self.truth.items.values_mut() {
            let has = |system: usize, is_meant: fn(&Status) -> bool| {
                let mut own =
                    report.contexts.iter().filter(|it| it.connector == format!("s{system}").as_str());
                own.any(|it| is_meant(&it.status))
            };
            let is_read_beside = |is_meant: fn(&Status) -> bool| {
                deeds.moves.iter().any(|(at, _)| has(*at, |it| *it == Status::Synced) && has(*at, is_meant))
            };
            let (has_failed, is_gone) =
                (is_read_beside(|it| *it != Status::Synced), is_read_beside(|it| *it == Status::Missing));
            let is_read_whole =
                deeds.moves.iter().all(|(at, _)| has(*at, |_| true) && !has(*at, |it| *it != Status::Synced));
            deeds.half_reads = if is_read_whole { 0 } else { deeds.half_reads + usize::from(has_failed) };
            deeds.is_move_split |= is_gone || deeds.half_reads > MOST_HALF_READS;
        }
        let has_moved = report.contexts.iter().any(|it| it.written.moved > 0);
        self.truth.reached.extend(has_moved.then_some("rule: a system moves a row"));
    }
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(self: &Arc<Self>, script: &Script, make: &MakeStore) -> Result<Hub, Error> {
        let store = Failing { world: Arc::<Self>::downgrade(self), store: make(self.clock.clone())? };
        let mut builder =
            Hub::builder(store).clock(self.clock.clone()).ids(SeededIds::new(1)).domain(picture::domain());
        let mut user = User::new(USER);
        for (at, system) in self.state().systems.iter().enumerate() {
            builder = builder.connector(format!("s{at}"), system.clone());
            user = user.with_account(Account::new(format!("s{at}"), USER).follow(Collections::all()));
        }
        let hub = builder.settings(Settings::new().page_size(script.page_size)).build()?;
        hub.add_user(user).map(|()| hub)
    }

    fn run(&self, hub: &Hub, script: &Script) -> Result<(), Error> {
        for (roll, deed) in (0..).zip([vec![Deed::MakeFolder; 3], vec![Deed::Add; 4]].concat()) {
            self.state().act(&Step { system: 0, roll, deed }, false);
        }
        self.sync(hub, None)?;
        for step in &script.steps {
            match &step.deed {
                Deed::Sync(upset) => _ = self.sync(hub, upset.clone())?,
                Deed::Approve => self.decide(hub, true),
                Deed::Reject => self.decide(hub, false),
                _ => _ = self.state().act(step, false),
            }
        }
        self.state().truth.tell(|| "edits and faults stop".into());
        self.state().systems.iter().for_each(MemoryConnector::come_up);
        for _ in 0..MOST_SESSIONS {
            if self.sync(hub, None)? {
                return Ok(());
            }
            while !self.state().holds.is_empty() {
                self.decide(hub, script.page_size > 2);
            }
        }
        self.state().truth.require(false, || format!("P2: it is not quiet after {MOST_SESSIONS} sessions"));
        Ok(())
    }

    fn decide(&self, hub: &Hub, approves: bool) {
        let Some((batch, calendar)) = self.state().holds.pop() else { return };
        // It is stale if a session that failed has since seen the folder again.
        let is_decided = if approves { hub.approve(USER, batch) } else { hub.reject(USER, batch) }.is_ok();
        let mut state = self.state();
        state.truth.tell(|| {
            format!("{} the removal of {calendar:?}", if approves { "approves" } else { "rejects" })
        });
        state.truth.approved.extend((approves && is_decided).then_some(calendar));
        state.truth.reached.extend((!approves).then_some("rule: a rejected removal is put back"));
        state.removed.take_if(|(_, shelf)| shelf.calendar == calendar);
    }

    /// Returns whether the session found all in step, and did nothing. Deletes that it holds are approved.
    fn sync(&self, hub: &Hub, upset: Option<Upset>) -> Result<bool, Error> {
        self.clock.advance(Duration::from_hours(7));
        let mut state = self.state();
        (state.before, state.upset) = (state.pictures(), upset.clone());
        state.truth.sessions += 1;
        let options = self.overlap.options(state.truth.sessions as u64);
        drop(state);
        let result = hub.sync_with(USER, &options);
        let mut state = self.state();
        state.upset = None;
        state.truth.tell(|| {
            format!(
                "sync: {}",
                result.as_ref().map_or_else(ToString::to_string, ToString::to_string).replace('\n', "\n    ")
            )
        });
        state.judge_removals();
        let report = match result {
            Err(Error::Store(_)) if matches!(upset, Some(Upset::Fails { .. })) => return Ok(false),
            result => result?,
        };
        state.take_in(&report);
        state.delete_held(&report);
        if report.is_in_step() && upset.is_none() {
            let pictures = state.pictures();
            state.truth.judge(&pictures);
            state.relocated.clear();
            state.removed = None;
        }
        drop(state);
        for hold in report.holds().filter(|hold| hold.kind != HoldKind::Vanished) {
            self.state().truth.tell(|| "approves the deletes".into());
            hub.approve(USER, hold.batch)?;
        }
        Ok(report.is_in_step() && report.is_quiet())
    }
}

impl Committer for World {
    fn failing_commit(&self, _: &UserId) -> Option<bool> {
        let mut state = self.state();
        let is_due = |upset: &mut Upset| {
            let (Upset::Fails { commit, .. } | Upset::Interlude { commit, .. }) = upset;
            commit.checked_sub(1).map(|left| *commit = left).is_none()
        };
        match state.upset.take_if(is_due)? {
            Upset::Fails { is_applied, .. } => {
                state.truth.reached.insert("fault: a commit fails");
                state.truth.has_doubts = true;
                Some(is_applied)
            }
            Upset::Interlude { step, .. } => {
                state.judge_removals();
                state.truth.reached.insert("user: acted during a session");
                state.act(&step, true);
                state.before = state.pictures();
                None
            }
        }
    }

    fn note_commit(&self, _: &UserId, journal: &[JournalEntry], _: bool) {
        let losers = journal.iter().filter_map(|entry| match &entry.event {
            Event::Lost { value, .. } => value.as_ref().map(ToString::to_string),
            _ => None,
        });
        self.state().truth.losers.extend(losers);
    }
}
