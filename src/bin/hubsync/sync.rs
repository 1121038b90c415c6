//! `hubsync sync`.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use crate::wishes::{Choices, Wishes};
use clap::Args;
use hubsync::report::FolderEvent;
use hubsync::worker::Threads;
use hubsync::{CancelToken, Error, SyncOptions, User, UserId};

use crate::answer::Answer;
use crate::guard::Limits;
use crate::report::{Standing, Synced};
use crate::setup::Setup;
use crate::source::Source;
use crate::span::Span;
use crate::state::Purpose;
use crate::{Ending, Failure, Output, progress};

#[derive(Debug, Args)]
pub struct Arguments {
    /// A folder, a folder of folders, a .vcf, .ics or .csv file, a CardDAV or CalDAV URL such as https://USER@HOST/PATH,
    /// an address such as ada@example.org, a calendar feed's URL, or after `hubsync login` google:ADDRESS or microsoft:ADDRESS.
    /// The first wins conflicts. Without any, those of the last sync
    #[arg(value_name = "PLACE")]
    places: Vec<String>,
    /// List every place in full, whatever a server says has changed
    #[arg(long)]
    full: bool,
    /// Only show what would be created, changed and deleted
    #[arg(long, conflicts_with = "watch")]
    dry_run: bool,
    /// Print only what needs a person: something that waits or has failed, or a conflict
    #[arg(long, short, conflicts_with = "dry_run")]
    quiet: bool,
    /// Keep running, and sync again after each pause
    #[arg(long)]
    watch: bool,
    /// The pause with --watch, such as 10s, 5m or 1h
    #[arg(long, value_name = "TIME", default_value = "30s", requires = "watch")]
    every: Span,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    limits: Limits,
}

/// Ctrl-C, or a request to terminate.
struct Interrupt {
    token: CancelToken,
    signals: Receiver<()>,
}

impl Interrupt {
    fn catch() -> Result<Self, Failure> {
        let (token, (sender, signals)) = (CancelToken::new(), mpsc::channel());
        let cancelled = token.clone();
        ctrlc::set_handler(move || {
            // The second time it will not wait for a slow call. That is no worse than a crash.
            if cancelled.is_cancelled() {
                std::process::exit(1);
            }
            cancelled.cancel();
            _ = sender.send(());
        })?;
        Ok(Self { token, signals })
    }
}

struct Run<'a> {
    setup: Setup,
    source: &'a Source,
    output: Output,
    is_quiet: bool,
    /// What was last said to wait for each user, so that watching does not repeat it.
    told: HashMap<UserId, Vec<Standing>>,
}

pub fn run(arguments: &Arguments, output: Output) -> Result<Ending, Failure> {
    let Arguments { places, choices, limits, source, .. } = arguments;
    let wishes = Wishes { places, choices, limits, import: None };
    let options = SyncOptions::new().parallel(Threads::default());
    let mut first = if arguments.full { options.clone().full() } else { options.clone() };
    // Writes that were waiting for consent have it now.
    if source.options.send_invitations == Some(true) {
        first = first.retry_now();
    }
    if arguments.dry_run {
        let has_secret = source.options.password_command.is_some() || wishes.has_feed();
        let command = (!has_secret).then(|| format!("sync{}{}", wishes.arguments(), limits.flags()));
        return crate::operate::dry_run(
            &source.open_with(Purpose::Rehearse, wishes)?,
            source,
            &first,
            command.as_deref(),
            output,
        );
    }
    let setup = source.open_with(Purpose::Sync, wishes)?;
    let (interrupt, mut run) =
        (Interrupt::catch()?, Run { setup, source, output, is_quiet: arguments.quiet, told: HashMap::new() });
    let options = options.cancel_with(interrupt.token.clone());
    let mut ending = run.round(&first.cancel_with(interrupt.token.clone()));
    if !arguments.watch {
        return ending;
    }
    loop {
        if let Err(failure) = &ending {
            output.fail(failure);
            ending = Ok(Ending::NeedsAttention);
        }
        if interrupt.signals.recv_timeout(arguments.every.0) != Err(RecvTimeoutError::Timeout) {
            return ending;
        }
        ending = run.round(&options);
    }
}

/// One session for each user, with its report.
pub fn once(setup: Setup, source: &Source, options: &SyncOptions, output: Output) -> Result<Ending, Failure> {
    let interrupt = Interrupt::catch()?;
    Run { setup, source, output, is_quiet: false, told: HashMap::new() }
        .round(&options.clone().parallel(Threads::default()).cancel_with(interrupt.token.clone()))
}

impl Run<'_> {
    /// A session for each user. One that cannot run holds up no other.
    fn round(&mut self, options: &SyncOptions) -> Result<Ending, Failure> {
        let users = self.setup.users.clone();
        let (mut ending, mut failures) = (Ending::InStep, 0);
        for user in &users {
            let failure = match self.session(user, options) {
                Ok(report) => {
                    ending = ending.max(self.tell(&report)?);
                    continue;
                }
                Err(Error::Cancelled) => {
                    self.output.fail(&Failure::new(
                        "stopped. What was done is kept, and the next sync goes on from there",
                    ));
                    return Ok(Ending::NeedsAttention);
                }
                Err(Error::Busy(user)) => Failure::new(format_args!(
                    "another hubsync is at work on this state, for the user {user:?}; try again when it has ended"
                )),
                Err(error) => Failure::from(error),
            };
            (ending, failures) = (Ending::NeedsAttention, failures + 1);
            if failures == users.len() {
                return Err(failure);
            }
            self.output.fail(&Failure::new(format_args!("{}: {failure}", user.id)));
        }
        Ok(ending)
    }

    fn session(&self, user: &User, options: &SyncOptions) -> Result<hubsync::Report, Error> {
        // A new run may have a new password. Watching does not, and must not get the account locked.
        if !self.told.contains_key(&user.id) {
            let connectors = user.accounts.iter().map(|account| &account.connector);
            let mut servers = connectors.filter(|connector| self.setup.servers.contains(connector));
            servers.try_for_each(|server| self.setup.hub.resume(&user.id, server))?;
        }
        let options = options.clone();
        self.setup.hub.sync_with(&user.id, &if self.is_quiet { options } else { progress::shown(options) })
    }

    fn tell(&mut self, report: &hubsync::Report) -> Result<Ending, Failure> {
        let synced = Synced::new(report, &self.setup);
        let is_news = !report.is_quiet() || self.told.get(&report.user) != Some(&synced.standing());
        let needs_a_person = !report.is_in_step()
            || report.conflicts().next().is_some()
            || report.folders.iter().any(|it| {
                matches!(it.event, FolderEvent::Lost(_) | FolderEvent::Refused(_) | FolderEvent::Alone(_))
            })
            || !self.setup.notes.is_empty()
            || synced.has_duplicates();
        if is_news && (needs_a_person || !self.is_quiet) {
            let answer =
                Answer { result: &synced, notes: &self.setup.notes, advice: synced.advice(self.source) };
            self.output.print(&answer, &answer)?;
        }
        self.told.insert(report.user.clone(), synced.standing());
        self.setup.notes.clear();
        Ok(if report.is_in_step() { Ending::InStep } else { Ending::NeedsAttention })
    }
}
