//! Random histories over two to four systems, judged against an oracle that predicts every session.
//!
//! Users act between sessions, so there is one right outcome, and the oracle demands it: the hub's
//! records, every system's rows, the losers in the journal and the holds. A failure prints a shrunken
//! history as a line for `stories.rs`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod card;
mod engine;
mod history;
mod oracle;
mod stories;
mod system;
mod users;
mod whole_record;
mod world;

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use engine::Real;
use history::{History, Step, histories};
use oracle::{Broken, Promise, Reached};
use system::System;
use whole_record::LastWholeRecordWins;
use world::play;

const CASES: u32 = 500;
const SEED: u8 = 1;

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 1500, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[SEED; 32]))
}

/// Shows `look` the first of the histories that the engine is tested with.
fn for_each_history(cases: u32, look: impl FnMut(History)) {
    let look = RefCell::new(look);
    let show = |history| {
        look.borrow_mut()(history);
        Ok(())
    };
    runner(cases).run(&histories(), show).unwrap();
}

#[test]
fn the_engine_keeps_its_promises_in_random_histories() {
    let judge = |history| play::<Real>(&history).map(drop).map_err(|it| TestCaseError::fail(it.to_string()));
    if let Err(failure) = runner(CASES).run(&histories(), judge) {
        panic!("{failure}");
    }
}

#[test]
fn the_histories_reach_every_hard_situation() {
    let (cases, mut counts) = (CASES / 2, BTreeMap::new());
    for_each_history(cases, |history| {
        for reached in play::<Real>(&history).unwrap_or_default() {
            *counts.entry(reached).or_insert(0) += 1;
        }
    });
    let count = |reached| counts.get(&reached).copied().unwrap_or(0);
    let common = [
        Reached::SingleConflict,
        Reached::GroupConflict,
        Reached::ElementConflict,
        Reached::MergeOfDifferentCells,
        Reached::Join,
        Reached::HeldJoin,
        Reached::NewId,
        Reached::Delete,
        Reached::HeldDeletes,
        Reached::DeleteBeatenByEdit,
        Reached::Damage,
        Reached::EditOfDamagedRow,
        Reached::LostReplyToCreate,
        Reached::LostReplyToUpdate,
        Reached::UntakenEdit,
    ];
    let rare = [Reached::Approval, Reached::Rejection, Reached::RestoredByLateEdit, Reached::TailKept];
    for (situations, least) in [(&common[..], cases / 25), (&rare[..], 2)] {
        for reached in situations {
            assert!(count(*reached) >= least, "{reached:?} is reached too seldom: {counts:?}");
        }
    }
    assert!(count(Reached::OpenOutcome) <= cases / 25, "too many histories are cut short: {counts:?}");
}

/// The stand-in knows nothing of faults, holds or lossy systems. Failing on those would prove little,
/// so it also gets each history without them, and must then be caught losing edits.
#[test]
fn the_oracle_rejects_an_engine_in_which_the_last_whole_record_wins() {
    let (cases, mut rejected, mut lost_edits) = (CASES / 2, 0, 0);
    for_each_history(cases, |history| {
        rejected += u32::from(play::<LastWholeRecordWins>(&history).is_err());
        let verdict = play::<LastWholeRecordWins>(&only_edits(&history));
        lost_edits += u32::from(matches!(verdict, Err(Broken(Promise::LosesNoEdit, _))));
    });
    assert!(rejected > cases / 2, "only {rejected} of {cases} histories were rejected");
    assert!(lost_edits > cases / 5, "only {lost_edits} of {cases} histories showed a lost edit");
}

/// The same edits, to two different people on perfect systems.
fn only_edits(history: &History) -> History {
    let edits = history.steps.iter().filter(|step| matches!(step, Step::Sync | Step::Edit(..)));
    History {
        systems: history.systems.iter().map(|it| System { rank: it.rank, ..system::PLAIN }).collect(),
        steps: [Step::Import(0, 2), Step::Sync].iter().chain(edits).copied().collect(),
    }
}
