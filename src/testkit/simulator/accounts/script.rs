//! What a seed draws.

use crate::memory::Fault;
use crate::testkit::simulator::dice::Dice;
use crate::testkit::simulator::habits::Habits;
use crate::testkit::simulator::orders::Overlap;
use crate::{ErrorKind, Outcome};

#[derive(Clone, Debug)]
pub struct Script {
    /// Each system's habits, and whether it can move a row.
    pub systems: Vec<(Habits, bool)>,
    pub page_size: usize,
    pub overlap: Overlap,
    pub steps: Vec<Step>,
}

/// `roll` chooses the folder, the row and the field.
#[derive(Clone, Debug)]
pub struct Step {
    pub system: usize,
    pub roll: u64,
    pub deed: Deed,
}

#[derive(Clone, Debug)]
pub enum Deed {
    MakeFolder,
    /// The user makes the same folder in two systems, under one name and two ids.
    MakeFolderTwice,
    Rename,
    /// A folder gets a new id, as when a directory is renamed.
    Relocate,
    RemoveFolder,
    /// The folder that was last removed is back, with its rows.
    Restore,
    Approve,
    Reject,
    Add,
    Edit,
    Delete,
    Move,
    DownOrUp,
    Fail(Fault),
    Sync(Option<Upset>),
}

/// What happens at a session's commit of this number.
#[derive(Clone, Debug)]
pub enum Upset {
    Fails { commit: usize, is_applied: bool },
    Interlude { commit: usize, step: Box<Step> },
}

impl Script {
    pub fn draw(seed: u64) -> Self {
        let dice = &mut Dice::new(seed);
        let systems = Vec::from_iter((0..2 + dice.below(2)).map(|_| (Habits::draw(dice), dice.percent(60))));
        let steps = Vec::from_iter((0..40 + dice.below(30)).map(|_| Step::draw(dice, systems.len())));
        Self { overlap: Overlap::draw(seed), page_size: dice.one_of([2, 1000]), systems, steps }
    }

    /// The same with one step, or one session's upset, less.
    pub fn shorter(&self) -> Vec<Self> {
        let with = |at: usize, step: Option<Step>| {
            let mut script = self.clone();
            script.steps.splice(at..=at, step);
            script
        };
        let upset =
            self.steps.iter().enumerate().filter(|(_, step)| matches!(step.deed, Deed::Sync(Some(_))));
        let calmer = upset.map(|(at, step)| with(at, Some(Step { deed: Deed::Sync(None), ..step.clone() })));
        (0..self.steps.len()).rev().map(|at| with(at, None)).chain(calmer).collect()
    }
}

impl Step {
    fn draw(dice: &mut Dice, systems: usize) -> Self {
        let faults = [
            Fault::Unanswered,
            Fault::Answer(Outcome::Unknown),
            Fault::ReplyLostAfter(1),
            Fault::Call(ErrorKind::Retry),
        ];
        let deed = match dice.below(100) {
            0..3 => Deed::MakeFolder,
            3..4 => Deed::MakeFolderTwice,
            4..10 => Deed::Rename,
            10..13 => Deed::Relocate,
            13..16 => Deed::RemoveFolder,
            16..18 => Deed::Restore,
            18..22 => Deed::Approve,
            22..26 => Deed::Reject,
            26..33 => Deed::Add,
            33..49 => Deed::Edit,
            49..52 => Deed::Delete,
            52..66 => Deed::Move,
            66..67 => Deed::DownOrUp,
            67..71 => Deed::Fail(dice.one_of(faults)),
            71..75 => Deed::Sync(Some(Upset::Fails { commit: dice.below(20), is_applied: dice.percent(50) })),
            75..79 => {
                let deed = dice.one_of([Deed::Move, Deed::Edit, Deed::Add, Deed::Rename, Deed::RemoveFolder]);
                let step = Box::new(Self { system: dice.below(systems), roll: dice.roll(), deed });
                Deed::Sync(Some(Upset::Interlude { commit: dice.below(12), step }))
            }
            _ => Deed::Sync(None),
        };
        Self { system: dice.below(systems), roll: dice.roll(), deed }
    }
}
