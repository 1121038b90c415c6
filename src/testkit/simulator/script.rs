//! What a seed stands for: the systems, their configuration, and the steps of a history.

use super::dice::Dice;
use super::orders::Overlap;
use crate::config::Operations;
use crate::{Level, Versions};

/// A history has at least this many users' actions.
pub const LEAST_EDITS: usize = 30;

#[derive(Clone, Debug)]
pub struct Script {
    /// Each session is a chain of dispatched ones that yield after every page.
    pub is_sliced: bool,
    /// The user has a second collection on the same connectors.
    pub has_neighbours: bool,
    pub overlap: Overlap,
    pub habits: Vec<Habits>,
    pub roles: Vec<Role>,
    pub policy: Ranking,
    pub owner: Option<usize>,
    pub page_size: usize,
    pub hold_deletes_over: u64,
    /// So many clears, or records that are back as they were, are held.
    pub hold_from: u64,
    pub people: u32,
    pub steps: Vec<Step>,
    /// What happens after the end, and what upsets the sessions that meet it.
    pub accident: Option<(Accident, Vec<(usize, Upset)>)>,
    /// For the chances of the ending.
    pub last_seed: u64,
}

/// What a system is like. It never changes.
#[derive(Clone, Debug)]
pub struct Habits {
    pub versions: Versions,
    pub creates: crate::Creates,
    pub feed: FeedKind,
    pub payloads: Payloads,
    pub receipts: Receipts,
    pub page_size: usize,
    pub losses: Vec<Loss>,
    pub candour: Candour,
    /// It has its own names and forms for some fields.
    pub is_mapped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeedKind {
    None,
    /// Names every row that was touched.
    Current,
    /// Names only rows that differ from how they were at the token.
    NetChanges,
    /// Lags and replays, with payloads as they were at the time.
    Log,
    DeltaView,
    ModifiedSince,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payloads {
    Ids,
    Rows,
    /// Its feed gives only the fields that were touched.
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipts {
    Bare,
    Version,
    Row,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    CutsText,
    DropsField,
    KeepsTwoElements,
    AddsDefault,
    DropsGroupMember,
    DropsLabels,
    RenamesElement,
    ReplacesUid,
}

/// What a connector admits to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candour {
    /// Nothing, even if it is exact.
    Silent,
    /// Every loss that can be declared, and that it is exact if it has no other.
    Declares,
    /// No limit, but it can say what a row will read back as.
    Predicts,
}

/// How the hub is told to treat a system. It can change between sessions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Role {
    pub level: Level,
    pub gives: Operations,
    pub receives: Operations,
    pub untaken: crate::config::Untaken,
    pub filter: FilterKind,
    pub mapping_revision: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterKind {
    None,
    Pause,
    Retract,
    Window,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    Priority,
    Reversed,
    Latest,
}

/// Each step has its own seed, so that leaving one out disturbs the others as little as it can.
#[derive(Clone, Debug)]
pub enum Step {
    User(u64),
    /// A session, and what happens before its calls and commits of those numbers.
    Session(Vec<(usize, Upset)>),
    Wait {
        seconds: u64,
        seed: u64,
    },
    Trouble(Trouble, u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Upset {
    User(u64),
    /// It waits for the first call that it can happen to.
    Commit(CommitFault),
    Write(WriteFault, u64),
    CallFails,
    SecondEngine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitFault {
    CrashBefore,
    CrashAfter,
    Fails,
    ReplyLost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteFault {
    Lost,
    Unanswered,
    Late,
    TooLate,
    /// The call fails part of the way through.
    Broken,
    Rejected,
    Throttled,
}

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    DownOrUp,
    ExpireCursor,
    PruneLog,
    Unreadable,
    Poison,
    Wipe,
    NewId,
    Decide,
    Backup,
    RollBack,
    LoseState,
    Reconfigure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accident {
    Emptied,
    RolledBack,
    Cleared,
    Shuffled,
}

impl Habits {
    fn draw(dice: &mut Dice) -> Self {
        use Candour::{Declares, Predicts, Silent};
        use FeedKind::{Current, DeltaView, Log, ModifiedSince, NetChanges};
        use Loss::{
            AddsDefault, CutsText, DropsField, DropsGroupMember, DropsLabels, KeepsTwoElements,
            RenamesElement, ReplacesUid,
        };
        let mut losses = vec![
            CutsText,
            dice.one_of([DropsField, AddsDefault]),
            KeepsTwoElements,
            DropsGroupMember,
            DropsLabels,
            RenamesElement,
            ReplacesUid,
        ];
        let chance = dice.one_of([0, 0, 20, 45]);
        losses.retain(|_| dice.percent(chance));
        let candour = dice.one_of([Silent, Silent, Declares, Declares, Declares, Predicts]);
        // The hub can follow a renamed element only where no other goes missing in the same write.
        if candour != Declares && losses.contains(&KeepsTwoElements) {
            losses.retain(|loss| *loss != RenamesElement);
        }
        Self {
            versions: dice.one_of([
                Versions::Unique,
                Versions::Unique,
                Versions::Repeating,
                Versions::Unchecked,
                Versions::None,
            ]),
            creates: dice.one_of([crate::Creates::Keyed, crate::Creates::Unkeyed]),
            feed: dice.one_of([
                FeedKind::None,
                FeedKind::None,
                Current,
                Current,
                NetChanges,
                Log,
                DeltaView,
                ModifiedSince,
            ]),
            payloads: dice.one_of([Payloads::Ids, Payloads::Rows, Payloads::Rows, Payloads::Partial]),
            receipts: dice.one_of([Receipts::Bare, Receipts::Version, Receipts::Version, Receipts::Row]),
            page_size: dice.one_of([1, 2, 3, 100, 100, 100]),
            is_mapped: dice.percent(25),
            candour,
            losses,
        }
    }

    pub fn loses(&self, loss: Loss) -> bool {
        self.losses.contains(&loss)
    }

    /// Whether the hub can know what a write leaves without seeing it.
    pub fn is_predictable(&self) -> bool {
        self.is_exact() || self.candour == Candour::Predicts
    }

    pub fn is_exact(&self) -> bool {
        let can_be_declared =
            |loss: &Loss| matches!(loss, Loss::CutsText | Loss::DropsField | Loss::KeepsTwoElements);
        self.candour == Candour::Declares && self.losses.iter().all(can_be_declared)
    }
}

impl Role {
    /// `oddity` is the chance, in percent, of each departure from a plain two-way sync.
    pub fn draw(dice: &mut Dice, oddity: usize) -> Self {
        let some = |dice: &mut Dice| match dice.percent(oddity / 3) {
            true => Operations::ALL.without(dice.one_of([
                Operations::CREATE,
                Operations::UPDATE,
                Operations::DELETE,
            ])),
            false => Operations::ALL,
        };
        Self {
            level: if dice.percent(oddity) {
                dice.one_of([
                    Level::OutboundOnly,
                    Level::InboundOnly,
                    Level::OutboundOnly,
                    Level::InboundOnly,
                    Level::None,
                ])
            } else {
                Level::Full
            },
            gives: some(dice),
            receives: some(dice),
            untaken: if dice.percent(oddity) {
                crate::config::Untaken::Mirror
            } else {
                crate::config::Untaken::Stand
            },
            filter: if dice.percent(oddity / 2) {
                dice.one_of([FilterKind::Pause, FilterKind::Retract, FilterKind::Window])
            } else {
                FilterKind::None
            },
            mapping_revision: dice.percent(oddity).into(),
        }
    }
}

impl Script {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let (count, oddity) = (dice.one_of([2, 2, 2, 3, 3, 3, 4, 5]), dice.one_of([0, 0, 25, 45]));
        let mut script = Self {
            habits: (0..count).map(|_| Habits::draw(dice)).collect(),
            roles: (0..count).map(|_| Role::draw(dice, oddity)).collect(),
            policy: dice.one_of([Ranking::Priority, Ranking::Priority, Ranking::Reversed, Ranking::Latest]),
            owner: dice.percent(oddity / 3).then(|| dice.below(count)),
            page_size: dice.one_of([1, 2, 3, 1000, 1000, 1000]),
            hold_deletes_over: dice.one_of([1, 2, 500]),
            hold_from: dice.one_of([2, 3, 3]),
            accident: dice.percent(10).then(|| accident(dice)),
            people: dice.one_of([1, 2, 3, 4]),
            steps: Vec::new(),
            overlap: Overlap::draw(seed),
            is_sliced: dice.percent(10),
            has_neighbours: dice.percent(10),
            last_seed: dice.roll(),
        };
        if let Some(owner) = script.owner {
            script.roles[owner].level = dice.one_of([Level::Full, Level::OutboundOnly]);
        }
        // Some histories are calm, because the oracle is at its strictest there.
        let (hostility, interference) = (dice.one_of([0, 15, 40, 70]), dice.one_of([0, 30, 70]));
        let mut edits = 0;
        while edits < LEAST_EDITS {
            for _ in 0..dice.one_of([0, 1, 2, 3, 5, 7]) {
                script.steps.push(Step::User(dice.roll()));
                edits += 1;
            }
            while dice.percent(hostility / 2 + 8) {
                script.steps.push(Step::Trouble(trouble(dice, hostility), dice.roll()));
            }
            let mut upsets = Vec::new();
            while dice.percent(interference) {
                upsets.push((dice.below(count * 7), Upset::User(dice.roll())));
                edits += 1;
            }
            while dice.percent(hostility) {
                upsets.push((dice.below(count * 6), upset(dice)));
            }
            script.steps.push(Step::Session(upsets));
            if dice.percent(50) {
                script.steps.push(Step::Wait {
                    seconds: dice.one_of([5, 70, 70, 400, 400, 90_000]),
                    seed: dice.roll(),
                });
            }
        }
        script
    }

    /// Every script that is this one less one step or one upset, later ones first, or less one oddity of a system.
    pub fn shorter(&self) -> Vec<Self> {
        let mut scripts = Vec::new();
        for (at, step) in self.steps.iter().enumerate().rev() {
            scripts.push_mut(self.clone()).steps.remove(at);
            let Step::Session(upsets) = step else { continue };
            for left_out in 0..upsets.len() {
                let rest =
                    upsets.iter().enumerate().filter(|(at, _)| *at != left_out).map(|(_, upset)| *upset);
                scripts.push_mut(self.clone()).steps[at] = Step::Session(rest.collect());
            }
        }
        if self.overlap.width > 1 {
            scripts.push_mut(self.clone()).overlap.width = 1;
        }
        let plain = Role::draw(&mut Dice::new(0), 0);
        for (at, (habits, role)) in self.habits.iter().zip(&self.roles).enumerate() {
            for loss in 0..habits.losses.len() {
                scripts.push_mut(self.clone()).habits[at].losses.remove(loss);
            }
            if habits.is_mapped {
                scripts.push_mut(self.clone()).habits[at].is_mapped = false;
            }
            if habits.feed != FeedKind::None {
                scripts.push_mut(self.clone()).habits[at].feed = FeedKind::None;
            }
            if *role != plain {
                scripts.push_mut(self.clone()).roles[at] = plain.clone();
            }
        }
        scripts
    }
}

fn trouble(dice: &mut Dice, hostility: usize) -> Trouble {
    use Trouble::{
        Backup, Decide, DownOrUp, ExpireCursor, LoseState, NewId, Poison, PruneLog, Reconfigure, RollBack,
        Unreadable, Wipe,
    };
    match dice.below(10) {
        _ if hostility == 0 => dice.one_of([Wipe, NewId, Decide]),
        0..=2 => DownOrUp,
        3..=7 => {
            dice.one_of([ExpireCursor, PruneLog, Unreadable, Poison, Wipe, NewId, Decide, Backup, Backup])
        }
        _ => dice.one_of([RollBack, RollBack, LoseState, Reconfigure, Reconfigure]),
    }
}

fn accident(dice: &mut Dice) -> (Accident, Vec<(usize, Upset)>) {
    let kind = dice.one_of([Accident::Emptied, Accident::RolledBack, Accident::Cleared, Accident::Shuffled]);
    let fault = [CommitFault::CrashBefore, CommitFault::CrashAfter].map(Upset::Commit);
    let upset = (dice.below(60), dice.one_of([fault[0], fault[1], Upset::CallFails, Upset::SecondEngine]));
    (kind, Vec::from_iter(dice.percent(60).then_some(upset)))
}

fn upset(dice: &mut Dice) -> Upset {
    use WriteFault::{Broken, Late, Lost, Rejected, Throttled, TooLate, Unanswered};
    match dice.below(20) {
        0..=5 => Upset::Commit(dice.one_of([
            CommitFault::CrashBefore,
            CommitFault::CrashAfter,
            CommitFault::Fails,
            CommitFault::ReplyLost,
        ])),
        6..=16 => Upset::Write(
            dice.one_of([
                Lost, Unanswered, Unanswered, Late, Late, Late, TooLate, Broken, Rejected, Throttled,
            ]),
            dice.roll(),
        ),
        17 | 18 => Upset::CallFails,
        _ => Upset::SecondEngine,
    }
}
