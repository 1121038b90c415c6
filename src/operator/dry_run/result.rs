//! What a session would do.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::diff::{Diff, DiffKind};
use crate::operator::place::Place;
use crate::operator::text::{counted, obstacle};
use crate::record::Printable;
use crate::report::{ContextReport, FolderEvent, FolderReport, Report, Status, display, some_of};
use crate::store::HoldKind;

/// All that a session would do, if every system stored just what it was sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DryRun {
    /// The report that it would end with, with no limit on samples. Ids that it would make, such as
    /// those of new records and of newly held batches, mean nothing to later calls.
    pub report: Report,
    /// The changes, for each of the report's contexts.
    pub contexts: Vec<ContextDiffs>,
}

/// What a session would take from one context, and write to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextDiffs {
    /// The context.
    pub place: Place,
    /// Changes to the hub's records, in the hub's field names.
    pub taken: Vec<Diff>,
    /// Writes, in order and in the system's field names. A row that the third of them would create is
    /// called `(new row 3)`.
    pub written: Vec<Diff>,
}

impl DryRun {
    /// A line for each place that would be written to, so that no one has to read the list to see a mistake.
    fn write_summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (report, contexts) = (&self.report, || self.contexts.iter().zip(&self.report.contexts));
        let is_write = |it: &&FolderReport| {
            matches!(it.event, FolderEvent::Made | FolderEvent::Changed(_) | FolderEvent::Removed)
        };
        let writes = contexts().map(|(_, it)| it.written.total()).sum::<u64>()
            + report.folders.iter().filter(is_write).count() as u64;
        write!(f, "{}: dry run, so nothing was changed. A sync would ", report.user)?;
        match writes {
            0 => write!(f, "write nothing.")?,
            _ => write!(f, "make {}.", counted(writes, "write"))?,
        }
        for (diffs, line) in
            contexts().filter_map(|(diffs, it)| Some((diffs, display::tally("would get", it.written)?)))
        {
            write!(f, "\n  {} {line}", diffs.place)?;
        }
        report.folders.iter().try_for_each(|folder| write!(f, "\n  {}", folder.foretold()))?;
        let waiting = |it: &ContextReport| {
            it.holds.iter().map(|hold| hold.records.count).sum::<u64>() + it.held_joins.count
        };
        let conflicts: u64 = report.contexts.iter().map(|it| it.conflicts.count).sum();
        let held: u64 = report.contexts.iter().map(waiting).sum();
        let counts = [(conflicts, "conflict", "be settled"), (held, "change", "wait for you")];
        counts
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .try_for_each(|(count, noun, fate)| write!(f, "\n  {} would {fate}", counted(count, noun)))
    }
}

impl Display for DryRun {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_summary(f)?;
        self.report.skipped.iter().try_for_each(|skipped| write!(f, "\n{skipped}"))?;
        for (ContextDiffs { place, taken, .. }, report) in self.contexts.iter().zip(&self.report.contexts) {
            if !taken.is_empty() {
                write!(f, "\nfrom {place}:")?;
            }
            for diff in taken {
                f.write_str("\n  ")?;
                // A new record's fields are shown where they are written.
                if diff.kind == DiffKind::Create { diff.write_heading(f) } else { diff.fmt(f) }?;
            }
            let mut notes = Vec::from_iter(obstacle(&report.status).filter(|_| report.status != Status::Off));
            notes.extend(report.conflicts.samples.iter().map(|conflict| format!("conflict: {conflict}")));
            notes.extend(
                report.undeleted.samples.iter().map(|name| format!("an edit beats the delete of {name}")),
            );
            notes.extend(report.holds.iter().map(|hold| {
                let what = if hold.kind == HoldKind::Deletes { "deletes" } else { "changes" };
                let (cause, count, names) = (hold.cause(), hold.records.count, some_of(&hold.records));
                format!(
                    "{cause}the {what} of {count} of {} records would wait for approval: {names}",
                    hold.out_of
                )
            }));
            notes.extend(report.owed.samples.iter().map(|owed| format!("waiting: {owed}")));
            notes.extend(report.held_joins.samples.iter().map(|held| format!("held: {held}")));
            notes.extend(report.failures.samples.iter().map(|failure| format!("failing: {failure}")));
            notes.extend(report.warnings.samples.iter().map(|text| format!("warning: {}", Printable(text))));
            notes.extend((report.filtered > 0).then(|| format!("filtered out {}", report.filtered)));
            if !notes.is_empty() && taken.is_empty() {
                write!(f, "\nin {place}:")?;
            }
            notes.iter().try_for_each(|note| write!(f, "\n  ! {note}"))?;
        }
        for context in self.contexts.iter().filter(|context| !context.written.is_empty()) {
            write!(f, "\nto {}:", context.place)?;
            context.written.iter().try_for_each(|diff| write!(f, "\n  {diff}"))?;
        }
        Ok(())
    }
}
