//! A session's report, with what to do about all that waits for a person.

use std::fmt::{self, Display};

use hubsync::report::{Batch, ContextReport, Hold, HoldKind, Status};
use hubsync::{ErrorKind, Report};
use indexmap::IndexSet;
use serde::Serialize;

use crate::columns::Columns;
use crate::guard;
use crate::setup::Setup;
use crate::source::Source;

/// A sheet drops most of a card, and a line for each would bury the rest.
const MOST_ALTERED: usize = 3;

/// How far a context got, how much waits there, and in which batches.
pub type Standing = (Status, u64, Vec<Batch>);

#[derive(Serialize)]
pub struct Synced<'a> {
    in_step: bool,
    #[serde(flatten)]
    report: &'a Report,
    /// How the columns of each CSV file were taken.
    columns: Vec<Columns>,
    /// How many pairs there are in the domains that have new records. They are not counted if there are none.
    likely_duplicates: Option<usize>,
}

impl<'a> Synced<'a> {
    pub fn new(report: &'a Report, setup: &Setup) -> Self {
        let is_busy =
            |context: &ContextReport| context.taken.total() + context.joined + context.written.total() > 0;
        let sheets = setup
            .sheets
            .iter()
            .filter(|(name, _)| report.contexts.iter().any(|c| c.connector == *name && is_busy(c)));
        let columns =
            sheets.filter_map(|(name, sheet)| Some(Columns::new(name, &sheet.headings().ok()?))).collect();
        Self {
            in_step: report.is_in_step(),
            report,
            columns,
            likely_duplicates: count_duplicates(report, setup),
        }
    }

    pub fn has_duplicates(&self) -> bool {
        self.likely_duplicates > Some(0)
    }

    pub fn advice(&self, source: &Source) -> Vec<String> {
        let command = |subcommand: &str| source.command(subcommand, &self.report.user);
        let advice = self.report.contexts.iter().flat_map(|context| advice(context, &command));
        let duplicates = self
            .has_duplicates()
            .then(|| format!("to see the likely duplicates and merge them, run `{}`", command("duplicates")));
        advice
            .chain(
                self.report
                    .folders
                    .iter()
                    .filter(|it| it.is_failure())
                    .map(|it| format!("{}: mend what failed, and sync again; nothing is lost", it.connector)),
            )
            .chain(
                self.report
                    .contexts
                    .is_empty()
                    .then(|| {
                        "no calendar or address book is synced: there is none, or the patterns leave all out"
                            .into()
                    })
                    .filter(|_| self.in_step),
            )
            .chain(ways_back(self.report, &command))
            .chain(duplicates)
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }

    /// What waits, to tell whether a later report has any news.
    pub fn standing(&self) -> Vec<Standing> {
        let standing = |context: &ContextReport| {
            let batches = context.holds.iter().map(|hold| hold.batch).collect();
            (context.status.clone(), context.waiting() + context.warnings.count, batches)
        };
        let failures =
            self.report.folders.iter().filter(|it| it.is_failure()).map(|_| (Status::Missing, 1, Vec::new()));
        self.report.contexts.iter().map(standing).chain(failures).collect()
    }
}

/// The sync has been done, so a count that fails is only left out.
fn count_duplicates(report: &Report, setup: &Setup) -> Option<usize> {
    let domains = report.contexts.iter().filter(|context| context.taken.created > 0).map(|it| &it.domain);
    let count = |domain| Some(setup.hub.duplicates_in(&report.user, domain).ok()?.pairs.len());
    IndexSet::<_>::from_iter(domains).into_iter().map(count).reduce(|sum, count| Some(sum? + count?))?
}

fn advice(context: &ContextReport, command: &dyn Fn(&str) -> String) -> Vec<String> {
    let status = match &context.status {
        Status::Parked(_) => {
            Some("correct the user, password or token, or run `hubsync login`, and sync again".to_owned())
        }
        Status::Waiting(until) => Some(format!("sync again after {until}")),
        Status::Failed { kind: ErrorKind::Retry, .. } => {
            Some("sync again when it can be reached; nothing is lost".into())
        }
        Status::Failed { .. } => Some("mend what failed, and sync again; nothing is lost".into()),
        _ => None,
    };
    let has_failure =
        |is_write: bool| context.failures.samples.iter().any(|f| f.retry_at.is_some() == is_write);
    let decide = |hold: &Hold| {
        let (held, rejection, approval) =
            (guard::what_is_held(hold), guard::rejection(hold, "them"), guard::approval(hold));
        let (batch, approve, reject) = (hold.batch, command("approve"), command("reject"));
        let lapse = if hold.stops_writes {
            "\n    or bring back the real data, and the hold ends by itself"
        } else {
            ""
        };
        let which = (hold.kind == HoldKind::Vanished).then(|| {
            format!(" ({})", context.renamed.as_deref().unwrap_or(context.collection.as_str()).escape_debug())
        });
        let held = held + &which.unwrap_or_default();
        format!(
            "{held}; decide, and then sync again\n    {rejection}: `{reject} {batch}`\n    \
             {approval}: `{approve} {batch}`{lapse}"
        )
    };
    let timer = context.owed.samples.iter().filter_map(|owed| owed.not_before).max();
    let all = [
        timer.map(|time| format!("sync again after {time}, to write what waits")),
        (context.status == Status::Off && context.waiting() > 0)
            .then(|| "switch it on again to settle what waits, or remove it".into()),
        (context.pending > 0).then(|| "sync again, to take in what was read".into()),
        status,
        (context.held_joins.count > 0).then(|| {
            format!(
                "delete the held items if they are copies, or see the choices with `{}`",
                command("status")
            )
        }),
        has_failure(false)
            .then(|| "mend or restore what cannot be read; removing it deletes its copies too".into()),
        has_failure(true)
            .then(|| "mend the cause or edit the records that failed; a later sync tries them again".into()),
        (context.in_doubt > 0)
            .then(|| "sync again in a few minutes, to learn whether the new items arrived".into()),
        (context.warnings.count > 0)
            .then(|| format!("to compare everything, run `{}`", command("sync --full"))),
    ];
    context
        .holds
        .iter()
        .map(decide)
        .chain(all.into_iter().flatten())
        .map(|what| format!("{}: {what}", context.connector))
        .collect()
}

/// How to get back what a session has removed.
fn ways_back(report: &Report, command: &dyn Fn(&str) -> String) -> Vec<String> {
    let (deleted, mut ways) = (report.contexts.iter().map(|it| it.taken.deleted).sum::<u64>(), Vec::new());
    if deleted > 0 {
        ways.push(format!(
            "if deleting {deleted} was a mistake, run `{} {}`",
            command("undo"),
            report.session
        ));
        ways.push(format!("to see what happened, run `{}`", command("history")));
    }
    if report.conflicts().next().is_some() {
        ways.push(format!("if you want a value that lost, run `{}`", command("conflicts")));
    }
    ways
}

impl Display for Synced<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut report = self.report.clone();
        let mut stopped = Vec::new();
        report.contexts.retain_mut(|context| {
            context.altered.samples.truncate(MOST_ALTERED);
            context.damaged.samples.truncate(MOST_ALTERED);
            context.echoes = 0;
            // A place that is down is down for every kind, and once is enough to say so.
            let folder = (context.status == Status::Missing).then(|| context.collection.clone());
            let stop = (context.connector.clone(), context.status.clone(), folder);
            let is_busy = context.taken.total() + context.written.total() + context.waiting() > 0
                || !context.holds.is_empty();
            let is_repeat = stop.1 != Status::Synced && !is_busy && stopped.contains(&stop);
            stopped.push(stop);
            !is_repeat
        });
        report.fmt(f)?;
        self.columns.iter().try_for_each(|columns| write!(f, "\n{columns}"))?;
        match self.likely_duplicates {
            None | Some(0) => Ok(()),
            Some(1) => f.write_str("\nThere is 1 pair of likely duplicates."),
            Some(count) => write!(f, "\nThere are {count} pairs of likely duplicates."),
        }
    }
}
