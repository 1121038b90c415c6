//! What a seed draws.

use crate::config::WhoDeletes;
use crate::memory::Fault;
use crate::testkit::simulator::dice::Dice;
use crate::testkit::simulator::habits::Habits;
use crate::testkit::simulator::orders::Overlap;
use crate::{ErrorKind, Outcome};

/// The shared system comes first.
pub const SYSTEMS: [&str; 3] = ["crm", "phone", "laptop"];
pub const CRM: usize = 0;

#[derive(Clone, Debug)]
pub struct Script {
    /// For each user, how many of the systems they have.
    pub users: Vec<usize>,
    pub habits: [Habits; 3],
    pub who_deletes: WhoDeletes,
    pub is_crm_last: bool,
    pub page_size: usize,
    pub overlap: Overlap,
    pub steps: Vec<Step>,
}

/// `roll` chooses the row and the field, so that leaving out one step changes no other.
#[derive(Clone, Debug)]
pub struct Step {
    pub user: usize,
    pub system: usize,
    pub roll: u64,
    pub deed: Deed,
}

#[derive(Clone, Debug)]
pub enum Deed {
    Add,
    /// Two users add one person, each in a system of their own.
    AddTwice,
    Edit,
    Delete,
    Withdraw,
    Grant,
    /// Removes the account, or adds it again.
    Disconnect,
    DownOrUp,
    Fail(Fault),
    Wait {
        minutes: u64,
    },
    Sync(Upsets),
}

#[derive(Clone, Debug, Default)]
pub struct Upsets {
    /// Steps that are taken just before the call of this number. Another user's session may be among them.
    pub interludes: Vec<(usize, Step)>,
    /// The commit that fails, and whether it is applied all the same.
    pub failing_commit: Option<(usize, bool)>,
}

impl Script {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let users = Vec::from_iter((0..2 + dice.below(3)).map(|_| 2 + dice.below(2)));
        Self {
            habits: [(); 3].map(|()| Habits::draw(dice)),
            who_deletes: dice.one_of([
                WhoDeletes::NoOne,
                WhoDeletes::Anyone,
                WhoDeletes::NamedIn("owner".into()),
            ]),
            is_crm_last: dice.percent(30),
            overlap: Overlap::draw(seed),
            page_size: dice.one_of([2, 1000]),
            steps: Vec::from_iter((0..40 + dice.below(30)).map(|_| Step::draw(dice, &users, true))),
            users,
        }
    }

    /// The same with one step, or one of a session's upsets, less.
    pub fn shorter(&self) -> impl Iterator<Item = Self> {
        let with = |at: usize, step: Option<Step>| {
            let mut script = self.clone();
            script.steps.splice(at..=at, step);
            script
        };
        let calmer = self.steps.iter().enumerate().flat_map(move |(at, step)| {
            let upsets = if let Deed::Sync(upsets) = &step.deed { upsets.fewer() } else { Vec::new() };
            upsets.into_iter().map(move |it| with(at, Some(Step { deed: Deed::Sync(it), ..step.clone() })))
        });
        (0..self.steps.len()).rev().map(move |at| with(at, None)).chain(calmer)
    }
}

impl Upsets {
    fn fewer(&self) -> Vec<Self> {
        let without = |at: usize| {
            let mut upsets = self.clone();
            upsets.interludes.remove(at);
            upsets
        };
        let no_failure = self.failing_commit.map(|_| Self { failing_commit: None, ..self.clone() });
        (0..self.interludes.len()).map(without).chain(no_failure).collect()
    }
}

impl Step {
    fn draw(dice: &mut Dice, users: &[usize], is_between_sessions: bool) -> Self {
        let user = dice.below(users.len());
        let faults = [
            Fault::Unanswered,
            Fault::Late,
            Fault::Answer(Outcome::Unknown),
            Fault::ReplyLostAfter(1),
            Fault::Call(ErrorKind::Retry),
        ];
        let deed = match dice.below(100) {
            0..4 => Deed::Add,
            4..8 => Deed::AddTwice,
            8..30 => Deed::Edit,
            30..36 => Deed::Delete,
            36..43 => Deed::Withdraw,
            43..48 => Deed::Grant,
            48..55 => Deed::Disconnect,
            55..57 => Deed::DownOrUp,
            57..62 => Deed::Fail(dice.one_of(faults)),
            62..66 if is_between_sessions => Deed::Wait { minutes: dice.one_of([2, 10, 10, 35 * 24 * 60]) },
            _ if is_between_sessions => Deed::Sync(Upsets {
                interludes: Vec::from_iter(
                    (0..dice.one_of([0, 0, 1, 3])).map(|_| (dice.below(8), Self::draw(dice, users, false))),
                ),
                failing_commit: dice.percent(12).then(|| (dice.below(8), dice.percent(50))),
            }),
            _ => Deed::Sync(Upsets::default()),
        };
        Self { user, system: dice.below(users[user]), roll: dice.roll(), deed }
    }
}
