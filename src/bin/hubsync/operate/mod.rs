//! The subcommands that show what sync does and take it back. Each ends by saying what to run next.

mod decide;
mod desk;
mod duplicates;
mod look;
mod undo;
mod verify;

use clap::Subcommand;
use desk::{for_all, for_one};
pub use verify::dry_run;

use crate::{Ending, Failure, Output};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show how each place stands, and all that waits for you
    Status(look::Status),
    /// Show what past syncs added, changed and deleted
    History(look::History),
    /// Show where a record's values came from, or who deleted it
    Explain(look::Explain),
    /// Take back the last change, or an earlier one: old values and deleted records return
    Undo(undo::Arguments),
    /// Let held changes spread to every place
    Approve(decide::Batch),
    /// Refuse held changes, so that the records are put back
    Reject(decide::Batch),
    /// List the values that lost a conflict
    Conflicts(look::Conflicts),
    /// Bring back a value that lost, say what a held item is, or split a wrong join
    Resolve(decide::Resolve),
    /// List the records that are likely to be the same person or event
    Duplicates(duplicates::Duplicates),
    /// Make one record of two duplicates, or of every pair above a score
    Merge(duplicates::Merge),
    /// Read everything, and show each difference from what was synced
    Verify(verify::Arguments),
}

pub fn run(command: &Command, output: Output) -> Result<Ending, Failure> {
    match command {
        Command::Status(it) => for_all(&it.source, output, look::status),
        Command::History(it) => for_all(&it.source, output, |desk| look::history(desk, it)),
        Command::Explain(it) => for_one(&it.source, output, |desk| look::explain(desk, it)),
        Command::Undo(it) => for_one(&it.source, output, |desk| undo::run(desk, it)),
        Command::Approve(it) => for_one(&it.source, output, |desk| decide::approve(desk, it)),
        Command::Reject(it) => for_one(&it.source, output, |desk| decide::reject(desk, it)),
        Command::Conflicts(it) => for_one(&it.source, output, |desk| look::conflicts(desk, it)),
        Command::Resolve(it) => for_one(&it.source, output, |desk| decide::resolve(desk, it)),
        Command::Duplicates(it) => for_all(&it.source, output, |desk| duplicates::list(desk, it)),
        Command::Merge(it) => for_one(&it.source, output, |desk| duplicates::merge(desk, it)),
        Command::Verify(it) => for_all(&it.source, output, |desk| verify::run(desk, it)),
    }
}
