//! The subcommands that show what sync does and take it back. Each ends by saying what to run next.

mod decide;
mod look;
mod undo;
mod verify;

use std::fmt::Display;
use std::time::{Duration, Instant};

use clap::Subcommand;
use hubsync::{Error, Hub, UserId};
use serde::Serialize;
pub use verify::dry_run;

use crate::answer::Answer;
use crate::setup::Setup;
use crate::source::Source;
use crate::state::Purpose;
use crate::{Ending, Failure, Output};

/// How long a subcommand waits for a session that has the user, as one of `--watch` may.
const PATIENCE: Duration = Duration::from_secs(20);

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
        Command::Verify(it) => for_all(&it.source, output, |desk| verify::run(desk, it)),
    }
}

/// One user's hub, and the way to answer.
struct Desk<'a> {
    setup: &'a Setup,
    user: &'a UserId,
    source: &'a Source,
    output: Output,
}

fn for_all(
    source: &Source,
    output: Output,
    work: impl Fn(&Desk<'_>) -> Result<Ending, Failure>,
) -> Result<Ending, Failure> {
    each_user(&source.open(Purpose::Consult, &[])?, source, output, work)
}

fn for_one(
    source: &Source,
    output: Output,
    work: impl Fn(&Desk<'_>) -> Result<Ending, Failure>,
) -> Result<Ending, Failure> {
    let setup = source.open(Purpose::Consult, &[])?;
    match &setup.users[..] {
        [first, _, ..] => Err(Failure::new(format_args!(
            "the configuration has {} users; name one, as in --user {}",
            setup.users.len(),
            crate::output::quoted(first.id.as_str())
        ))),
        _ => each_user(&setup, source, output, work),
    }
}

/// A user for whom it fails holds up no other.
fn each_user(
    setup: &Setup,
    source: &Source,
    output: Output,
    work: impl Fn(&Desk<'_>) -> Result<Ending, Failure>,
) -> Result<Ending, Failure> {
    let mut ending = Ending::InStep;
    for user in &setup.users {
        ending = match work(&Desk { setup, user: &user.id, source, output }) {
            Ok(own) => ending.max(own),
            Err(failure) if setup.users.len() == 1 => return Err(failure),
            Err(failure) => {
                output.fail(&Failure::new(format_args!("{}: {failure}", user.id)));
                Ending::NeedsAttention
            }
        };
    }
    Ok(ending)
}

impl Desk<'_> {
    /// Calls the hub, and waits if a session has the user.
    fn ask<T>(&self, call: impl Fn(&Hub, &UserId) -> Result<T, Error>) -> Result<T, Failure> {
        let start = Instant::now();
        loop {
            return match call(&self.setup.hub, self.user) {
                Err(Error::Busy(_)) if start.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(200));
                    continue;
                }
                Err(Error::Busy(_)) => {
                    Err(Failure::new("another hubsync is at work on this state; try again when it has ended"))
                }
                Err(Error::UnknownUser(_)) => {
                    Err(self.refusal("this user has not been synced yet", "start with", "sync"))
                }
                Err(Error::Stale(why)) => Err(self.refusal(&why, "see what waits now with", "status")),
                result => Ok(result?),
            };
        }
    }

    /// A whole command line, in backquotes. `words` are a subcommand and its own arguments.
    fn line(&self, words: impl Display) -> String {
        let words = words.to_string();
        let (subcommand, rest) = words.split_at(words.find(' ').unwrap_or(words.len()));
        format!("`{}{rest}`", self.source.command(subcommand, self.user))
    }

    fn refusal(&self, why: impl Display, lead: &str, words: &str) -> Failure {
        Failure::new(format_args!("{why}; {lead} {}", self.line(words)))
    }

    /// Adds where to look to an error in what was named.
    fn pointing_to<T>(
        &self,
        words: &str,
        call: impl Fn(&Hub, &UserId) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let outcome = self.ask(|hub, user| match call(hub, user) {
            Err(Error::Refused(why)) => Ok(Err(why)),
            other => other.map(Ok),
        })?;
        outcome.map_err(|why| self.refusal(&why, "see", words))
    }

    fn tell(
        &self,
        result: &(impl Display + Serialize),
        advice: Vec<String>,
        ending: Ending,
    ) -> Result<Ending, Failure> {
        let answer = Answer { result, notes: &self.setup.notes, advice };
        self.output.print(&answer, &answer).map(|()| ending)
    }

    /// For what has changed the hub, but no place yet.
    fn sync_next(&self) -> String {
        format!(
            "no place has been changed yet: to carry this out, run {} (--dry-run shows what it would write)",
            self.line("sync")
        )
    }
}

fn attention_if(is_needed: bool) -> Ending {
    if is_needed { Ending::NeedsAttention } else { Ending::InStep }
}
