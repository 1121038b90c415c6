//! What each of these subcommands works with: one user's hub, and the way to answer.

use std::fmt::Display;
use std::time::{Duration, Instant};

use hubsync::{Error, Hub, UserId};
use serde::Serialize;

use crate::answer::Answer;
use crate::setup::Setup;
use crate::source::Source;
use crate::state::Purpose;
use crate::{Ending, Failure, Output};

/// How long a subcommand waits for a session that has the user, as one of `--watch` may.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Desk<'a> {
    pub setup: &'a Setup,
    pub user: &'a UserId,
    pub source: &'a Source,
    pub output: Output,
}

pub fn for_all(
    source: &Source,
    output: Output,
    work: impl Fn(&Desk<'_>) -> Result<Ending, Failure>,
) -> Result<Ending, Failure> {
    each_user(&source.open(Purpose::Consult)?, source, output, work)
}

pub fn for_one(
    source: &Source,
    output: Output,
    work: impl Fn(&Desk<'_>) -> Result<Ending, Failure>,
) -> Result<Ending, Failure> {
    let setup = source.open(Purpose::Consult)?;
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
pub fn each_user(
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
    pub fn ask<T>(&self, call: impl Fn(&Hub, &UserId) -> Result<T, Error>) -> Result<T, Failure> {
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
    pub fn line(&self, words: impl Display) -> String {
        let words = words.to_string();
        let (subcommand, rest) = words.split_at(words.find(' ').unwrap_or(words.len()));
        format!("`{}{rest}`", self.source.command(subcommand, self.user))
    }

    pub fn refusal(&self, why: impl Display, lead: &str, words: &str) -> Failure {
        Failure::new(format_args!("{why}; {lead} {}", self.line(words)))
    }

    /// Adds where to look to an error in what was named.
    pub fn pointing_to<T>(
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

    pub fn tell(
        &self,
        result: &(impl Display + Serialize),
        advice: Vec<String>,
        ending: Ending,
    ) -> Result<Ending, Failure> {
        let answer = Answer { result, notes: &self.setup.notes, advice };
        self.output.print(&answer, &answer).map(|()| ending)
    }

    /// For what has changed the hub, but no place yet.
    pub fn sync_next(&self) -> String {
        format!(
            "no place has been changed yet: to carry this out, run {} (--dry-run shows what it would write)",
            self.line("sync")
        )
    }
}
