//! Measures hubsync against its targets, and prints the table in `docs/performance.md`.
//!
//! `benches/run.sh [--percent N] [PART...]` installs what it needs, starts the servers and runs it.
#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "a benchmark makes files, runs programs, keeps time and prints"
)]

mod books;
mod cards;
mod dav;
mod directory;
mod disk;
mod duplicates;
mod folders;
mod growth;
mod in_memory;
mod programs;
mod relay;
mod sample;
mod shapes;
mod table;
mod tables;
mod triggers;
mod trips;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs};

use table::Table;

type Fallible<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;
type Part = fn(&mut Run) -> Fallible;

/// Those that compare times come first, before the others have filled the disk's queue.
const PARTS: [(&str, Part); 11] = [
    ("core", in_memory::run),
    ("folders", folders::run),
    ("dav", dav::run),
    ("far", dav::run_far),
    ("shapes", shapes::run),
    ("triggers", triggers::run),
    ("disk", disk::run),
    ("trips", trips::run),
    ("tables", tables::run),
    ("ldap", directory::run),
    ("growth", growth::run),
];

struct Run {
    /// How large the work is, as a share of the sizes that the targets name.
    percent: usize,
    /// Nothing in it is removed before the end, because ext4 is slow to reuse inodes that were just freed.
    scratch: PathBuf,
    table: Table,
}

impl Run {
    fn size(&self, full: usize) -> usize {
        full * self.percent / 100
    }

    fn directory(&self, name: &str) -> Fallible<PathBuf> {
        let path = self.scratch.join(name);
        fs::create_dir(&path)?;
        Ok(path)
    }
}

/// A figure is worth nothing unless the work was done right.
fn ensure(is_right: bool, otherwise: impl std::fmt::Display) -> Fallible {
    if is_right { Ok(()) } else { Err(format!("wrong result: {otherwise}").into()) }
}

/// What `benches/run.sh` exports.
fn setting(name: &str) -> Fallible<String> {
    env::var(name).map_err(|_| format!("{name} is not set; use benches/run.sh").into())
}

/// Returns whether every target was met.
fn measure(percent: usize, parts: &[&str]) -> Fallible<bool> {
    let names = PARTS.map(|(name, _)| name);
    if !(1..=1000).contains(&percent) || !parts.iter().all(|part| names.contains(part)) {
        let names = names.join(", ");
        return Err(format!("usage: benches/run.sh [--percent 1..1000] [PART...], of {names}").into());
    }
    // Not in the system's temporary directory, which may be in memory, where a flush is free.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut run = Run { percent, scratch: scratch.path().into(), table: Table::default() };
    for (name, part) in PARTS.into_iter().filter(|(name, _)| parts.is_empty() || parts.contains(name)) {
        let start = Instant::now();
        part(&mut run).map_err(|error| format!("{name}: {error}"))?;
        eprintln!("{name} took {:.0?}", start.elapsed());
    }
    println!("\n{}", run.table);
    if percent != 100 {
        println!("The sizes were {percent}% of those for which the targets are set.");
    }
    Ok(run.table.is_met())
}

fn start(arguments: &[&str]) -> Fallible<bool> {
    match arguments {
        [growth::CHILD, case, size] => growth::child(case, size.parse()?).map(|()| true),
        [directory::CHILD, folder] => directory::child(folder.as_ref()).map(|()| true),
        [tables::CHILD, store, directory] => tables::child(store, directory.as_ref()).map(|()| true),
        ["--percent", percent, parts @ ..] => measure(percent.parse().unwrap_or(0), parts),
        parts => measure(100, parts),
    }
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1).filter(|argument| argument != "--bench"));
    match start(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        Ok(is_met) => ExitCode::from(u8::from(!is_met)),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}
