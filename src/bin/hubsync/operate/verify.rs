//! `hubsync verify` and `hubsync sync --dry-run`, which read the places.

use clap::Args;
use hubsync::SyncOptions;
use hubsync::operator::Gravity;

use super::desk::{Desk, each_user};
use crate::setup::Setup;
use crate::source::Source;
use crate::{Ending, Failure, Output, progress};

#[derive(Debug, Args)]
pub struct Arguments {
    /// Then sync, taking what has drifted as edits and deletes made there. It can be undone
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    pub source: Source,
}

pub(super) fn run(desk: &Desk<'_>, arguments: &Arguments) -> Result<Ending, Failure> {
    let found = desk.ask(|hub, user| {
        let options = progress::shown(SyncOptions::new());
        if arguments.repair { hub.repair_with(user, &options) } else { hub.verify_with(user, &options) }
    })?;
    let (has, mut advice) = (|gravity| found.findings(gravity).next().is_some(), Vec::new());
    let is_well = found.repair.as_ref().map_or(found.is_in_step(), |report| report.is_in_step());
    match &found.repair {
        Some(report) if report.contexts.iter().any(|it| it.taken.updated + it.taken.deleted > 0) => {
            let undo = desk.line(format_args!("undo {}", report.session));
            advice.push(format!("to have the earlier values back instead, run {undo}"));
        }
        None if has(Gravity::Drift) => {
            advice.push(format!(
                "to take what has drifted as edits, and spread it, run {}",
                desk.line("verify --repair")
            ));
        }
        _ => {}
    }
    if !found.is_complete() {
        advice.push("mend what failed, and verify again".to_owned());
    }
    if !is_well && (found.repair.is_some() || has(Gravity::Waiting)) {
        advice.push(format!("to see what waits, and how to settle it, run {}", desk.line("status")));
    }
    if has(Gravity::KnownLoss) {
        advice.push(format!("known loss needs no repair; for the values, run {}", desk.line("explain NAME")));
    }
    desk.tell(&found, advice, Ending::attention_if(!is_well))
}

/// `command` is the subcommand that would do it, with its own arguments, unless those may hold a secret.
pub fn dry_run(
    setup: &Setup,
    source: &Source,
    options: &SyncOptions,
    command: Option<&str>,
    output: Output,
) -> Result<Ending, Failure> {
    each_user(setup, source, output, |desk| {
        let dry_run = desk.ask(|hub, user| hub.dry_run_with(user, &progress::shown(options.clone())))?;
        let advice = match dry_run.report.is_quiet() && dry_run.report.is_in_step() {
            true => Vec::new(),
            false => {
                let line = command.map(|command| desk.line(format_args!("{command}{}", source.flags())));
                vec![format!("to do it, run {}", line.as_deref().unwrap_or("the same without --dry-run"))]
            }
        };
        desk.tell(&dry_run, advice, Ending::attention_if(!dry_run.report.is_in_step()))
    })
}
