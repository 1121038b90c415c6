//! The command between two folders, against vdirsyncer and against the least that the work could take.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::cards::Cards;
use crate::programs::{Cost, Job, Place, Tool, cost};
use crate::table::{Amount, Target, grouped};
use crate::{Fallible, Run};

/// A session gets the best of these, since a virtual disk's speed varies from minute to minute.
const ROUNDS: usize = 3;

/// Runs our job and then the peer's.
pub fn both(jobs: &[Job; 2]) -> Fallible<[Cost; 2]> {
    Ok([jobs[0].sync()?, jobs[1].sync()?])
}

/// The least time of each tool over some rounds, and its greatest memory.
pub fn best(rounds: usize, mut round: impl FnMut() -> Fallible<[Cost; 2]>) -> Fallible<[Cost; 2]> {
    let mut best = round()?;
    for _ in 1..rounds {
        for (best, cost) in best.iter_mut().zip(round()?) {
            *best = Cost { time: best.time.min(cost.time), peak_bytes: best.peak_bytes.max(cost.peak_bytes) };
        }
    }
    Ok(best)
}

pub fn paths(folders: &[PathBuf]) -> impl Iterator<Item = &Path> {
    folders.iter().map(PathBuf::as_path)
}

/// A folder for each tool.
pub fn one_each(run: &Run, name: &str) -> Fallible<[PathBuf; 2]> {
    let [ours, theirs] = Tool::BOTH.map(|tool| run.directory(&format!("{name}-{tool:?}")));
    Ok([ours?, theirs?])
}

/// A job for each tool, between the places with its index.
pub fn jobs<'a>(run: &Run, name: &str, places: impl Fn(usize) -> [Place<'a>; 2]) -> Fallible<[Job; 2]> {
    let states = one_each(run, name)?;
    let [ours, theirs] = [0, 1].map(|at| Tool::BOTH[at].job(&states[at], &places(at)));
    Ok([ours?, theirs?])
}

fn stat_all(folders: [&Path; 2]) -> Fallible<Duration> {
    let start = Instant::now();
    for folder in folders {
        fs::read_dir(folder)?.try_for_each(|entry| entry?.metadata().map(drop))?;
    }
    Ok(start.elapsed())
}

pub fn run(run: &mut Run) -> Fallible {
    let count = run.size(100_000);
    let sources = one_each(run, "source")?;
    let mut cards = Cards::new(count);
    let bytes = cards.write(&sources[0])?;
    let size = bytes / count as u64;
    run.table
        .heading(format_args!("The command, folder to folder, {} cards of {size} bytes", grouped(count)));
    let (copying, _) = cost(Command::new("cp").arg("-rT").args(&sources))?;

    let mut rounds = Vec::new();
    let first = best(ROUNDS, || {
        let copies = one_each(run, &format!("copy-{}", rounds.len()))?;
        let places = |at: usize| [Place::Folder(&sources[at]), Place::Folder(&copies[at])];
        let jobs = jobs(run, &format!("state-{}", rounds.len()), places)?;
        let costs = both(&jobs)?;
        cards.check(paths(&copies))?;
        rounds.push((jobs, copies));
        Ok(costs)
    })?;
    let (jobs, copies) = rounds.pop().ok_or("there was no first sync")?;
    let second = both(&jobs)?;
    let state = jobs[0].state_bytes()?;
    let quiet = best(ROUNDS, || both(&jobs))?;
    let edit = best(ROUNDS, || cards.edit(paths(&sources)).and_then(|()| both(&jobs)))?;
    cards.check(paths(&sources).chain(paths(&copies)))?;
    let stat = || stat_all([&sources[0], &copies[0]]);
    let stat = stat()?.min(stat()?);

    let sessions = [
        ("First sync", first, Target::AtMost(0.33)),
        ("The session after it", second, Target::None),
        ("No change", quiet, Target::AtMost(0.05)),
        ("One edit", edit, Target::AtMost(0.05)),
    ];
    for (work, [ours, theirs], target) in sessions {
        run.table.row(work, ours.time, ("vdirsyncer", theirs.time), target);
    }
    let peak = |at: usize| Amount::Bytes(sessions.iter().fold(0, |most, it| most.max(it.1[at].peak_bytes)));
    run.table.row("Peak memory in any of these", peak(0), ("vdirsyncer", peak(1)), Target::AtMost(0.4));
    run.table.row(
        "The session after the first",
        second[0].time,
        ("a later one", quiet[0].time),
        Target::AtMost(1.5),
    );
    run.table.row("First sync, to its floor", first[0].time, ("`cp -r`", copying.time), Target::None);
    run.table.row("No change, to its floor", quiet[0].time, ("a stat of both sides", stat), Target::None);
    let (state, bytes) = (Amount::Bytes(state), Amount::Bytes(bytes));
    run.table.row("State on disk", state, ("the cards", bytes), Target::AtMost(4.0));
    Ok(())
}
