//! A report as text for people. Nothing from a record or a system reaches it unescaped.

use std::fmt::{self, Display, Formatter};

use indexmap::IndexMap;

use super::items::{MOST_NAMES, some_of};
use super::{
    Altered, Conflict, ContextReport, Damaged, Failure, HeldJoin, HoldReason, Owed, Report, Samples,
    SkipReason, Skipped, Status, Tally,
};
use crate::record::{Printable, Value};

const MOST_VALUE_CHARS: usize = 60;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_under(f, &self.user)
    }
}

impl Report {
    pub(crate) fn write_under(&self, f: &mut Formatter<'_>, heading: impl Display) -> fmt::Result {
        let summary = match (self.is_in_step(), self.is_quiet()) {
            (true, true) => "in step, nothing to do",
            (true, false) => "in step",
            (false, _) if self.has_yielded() => "under way",
            (false, _) => "needs attention",
        };
        write!(f, "{heading}: {summary}")?;
        self.skipped.iter().try_for_each(|skipped| write!(f, "\n{skipped}"))?;
        self.folders.iter().try_for_each(|folder| write!(f, "\n{folder}"))?;
        let is_dull = |context: &ContextReport| {
            context.is_in_step() && context.headlines().is_empty() && context.conflicts.count == 0
        };
        self.contexts
            .iter()
            .filter(|context| !is_dull(context))
            .try_for_each(|context| write!(f, "\n{context}"))
    }
}

pub fn tally(verb: &str, tally: Tally) -> Option<String> {
    let parts = [
        (tally.created, "new"),
        (tally.updated, "changed"),
        (tally.deleted, "deleted"),
        (tally.moved, "moved here"),
    ];
    let parts: Vec<String> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    (!parts.is_empty()).then(|| format!("{verb} {}", parts.join(", ")))
}

impl ContextReport {
    fn headlines(&self) -> Vec<String> {
        let counted = |count: u64, text: String| (count > 0).then_some(text);
        let status = match &self.status {
            Status::Off if self.waiting() > 0 => Some("switched off".into()),
            Status::Synced | Status::Off => None,
            Status::Missing => Some("is gone".into()),
            Status::Unfinished => Some("to be continued".into()),
            Status::Waiting(until) => Some(format!("waiting until {until} to call the system again")),
            Status::Parked(reason) => {
                Some(format!("sign in again, then resume the account: {}", Printable(reason)))
            }
            Status::Failed { message, .. } => Some(format!("failed: {}", Printable(message))),
        };
        let parts = [
            tally("found", self.taken),
            counted(self.joined, format!("joined {}", self.joined)),
            counted(self.withdrawn.count, format!("{} withdrawn", self.withdrawn.count)),
            counted(self.left.count, format!("left {}", self.left.count)),
            tally("wrote", self.written),
            counted(
                self.echoes,
                format!("dropped {} {}", self.echoes, if self.echoes == 1 { "echo" } else { "echoes" }),
            ),
            counted(self.filtered, format!("filtered out {}", self.filtered)),
            counted(self.undeleted.count, format!("kept {} from being deleted", self.undeleted.count)),
            counted(self.altered.count, format!("{} not kept as sent", self.altered.count)),
            counted(self.damaged.count, format!("ignored damage to {}", self.damaged.count)),
            counted(self.unconfirmed.count, format!("{} left as found", self.unconfirmed.count)),
            counted(self.in_doubt, format!("{} new not yet confirmed", self.in_doubt)),
            counted(self.pending, format!("{} read, and left for the next sync", self.pending)),
            self.scan_cause.as_ref().map(|cause| format!("read in full, since {}", Printable(cause))),
            status,
        ];
        parts.into_iter().flatten().collect()
    }
}

pub fn list<T>(
    f: &mut Formatter<'_>,
    heading: &str,
    items: &Samples<T>,
    show: impl Fn(&T) -> String,
) -> fmt::Result {
    items.samples.iter().try_for_each(|item| write!(f, "\n  {heading}: {}", show(item)))?;
    the_rest(f, heading, items)
}

fn the_rest<T>(f: &mut Formatter<'_>, heading: &str, items: &Samples<T>) -> fmt::Result {
    match items.count.saturating_sub(items.samples.len() as u64) {
        0 => Ok(()),
        more => write!(f, "\n  {heading}: and {more} more"),
    }
}

/// One line for each failure, but only one for the many items that one cause makes unreadable.
pub fn failures(f: &mut Formatter<'_>, failures: &Samples<Failure>) -> fmt::Result {
    let mut alike: IndexMap<Result<&str, usize>, Vec<&Failure>> = IndexMap::new();
    for (at, failure) in failures.samples.iter().enumerate() {
        let cause = if failure.retry_at.is_none() { Ok(failure.message.as_str()) } else { Err(at) };
        alike.entry(cause).or_default().push(failure);
    }
    for (cause, group) in alike {
        match cause {
            Ok(message) if group.len() > MOST_NAMES => {
                let samples = Vec::from_iter(group.iter().map(|it| it.description.clone()));
                let (count, message) = (group.len() as u64, Printable(message));
                let names = some_of(&Samples { count, samples });
                write!(
                    f,
                    "\n  failing: {count} items ({names}) cannot be read, and are left alone: {message}"
                )?;
            }
            _ => group.iter().try_for_each(|failure| write!(f, "\n  failing: {failure}"))?,
        }
    }
    the_rest(f, "failing", failures)
}

/// One line for each record that waits for a timer, and one for all the others.
pub fn owed(f: &mut Formatter<'_>, owed: &Samples<Owed>) -> fmt::Result {
    let (timed, others): (Vec<&Owed>, Vec<&Owed>) =
        owed.samples.iter().partition(|it| it.not_before.is_some());
    timed.iter().try_for_each(|owed| write!(f, "\n  waiting: {owed}"))?;
    let names = Vec::from_iter(others.iter().take(MOST_NAMES).map(|owed| owed.description.as_str()));
    match owed.count.saturating_sub(timed.len() as u64) {
        0 => Ok(()),
        _ if names.is_empty() => f.write_str("\n  waiting: records have yet to be written here"),
        count => {
            let more = if count > names.len() as u64 { "; and more" } else { "" };
            write!(f, "\n  waiting: yet to be written here: {}{more}", names.join("; "))
        }
    }
}

impl Display for ContextReport {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.domain)?;
        if !self.collection.as_str().is_empty() {
            write!(f, " ({})", Printable(self.renamed.as_deref().unwrap_or(self.collection.as_str())))?;
        }
        let headlines = self.headlines();
        write!(
            f,
            "/{}: {}",
            self.connector,
            if headlines.is_empty() { "no change".to_owned() } else { headlines.join("; ") }
        )?;
        list(f, "conflict", &self.conflicts, ToString::to_string)?;
        list(f, "not deleted", &self.undeleted, |name| {
            format!("{name} was edited or restored in the meantime")
        })?;
        list(f, "withdrawn", &self.withdrawn, |name| {
            format!("{name} may no longer be seen here, so its copies go")
        })?;
        list(f, "left", &self.left, |name| {
            format!("{name} was deleted here, and stays for those who share it")
        })?;
        list(f, "altered", &self.altered, ToString::to_string)?;
        list(f, "damaged", &self.damaged, ToString::to_string)?;
        list(f, "left as found", &self.unconfirmed, |it| {
            let (name, fields) = (&it.description, it.field_names());
            format!(
                "{name}: someone may have edited {fields} here, or this system changed it; each side keeps its own"
            )
        })?;
        self.holds.iter().try_for_each(|hold| write!(f, "\n  held: {hold}"))?;
        list(f, "held", &self.held_joins, ToString::to_string)?;
        owed(f, &self.owed)?;
        failures(f, &self.failures)?;
        list(f, "warning", &self.warnings, |warning| Printable(warning).to_string())
    }
}

fn brief(value: Option<&Value>) -> String {
    let Some(text) = value.map(Value::to_string) else { return "no value".to_owned() };
    match text.char_indices().nth(MOST_VALUE_CHARS) {
        Some((end, _)) => format!("\"{}...\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

impl Display for Conflict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { description, field, winner, loser, .. } = self;
        let (kept, lost) = (brief(self.kept.as_ref()), brief(self.lost.as_ref()));
        write!(
            f,
            "{description}: {field}: kept {kept} from {winner}; {lost} from {loser} was saved, and can be brought back"
        )
    }
}

impl Altered {
    fn field_names(&self) -> String {
        Vec::from_iter(self.fields.iter().map(ToString::to_string)).join(", ")
    }
}

impl Display for Altered {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: this system shortened, reformatted or left out {}; the others keep the original",
            self.description,
            self.field_names()
        )
    }
}

impl Display for Damaged {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let fields: Vec<String> = self.fields.iter().map(ToString::to_string).collect();
        write!(
            f,
            "{}: a program that saved it has mangled {}; that is no edit, and the others keep what they had",
            self.description,
            fields.join(", ")
        )
    }
}

impl Display for HeldJoin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> =
            self.candidates.iter().take(MOST_NAMES).map(|candidate| candidate.description.as_str()).collect();
        let why = match self.reason {
            HoldReason::Ambiguous => "matches several records",
            HoldReason::SameIdentity => "has the same unique id as another item here",
            HoldReason::MaybeOurs => "may be a copy that an earlier sync made",
            HoldReason::LateCopy => "seems to be a second copy that an earlier sync made",
            HoldReason::Erased => "seems to be a copy of a record that was erased",
        };
        let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join("; ")) };
        write!(
            f,
            "{} (id {}) {why}{names}. Say which record it is, or delete it.",
            self.description, self.row
        )
    }
}

impl Display for Owed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} has yet to be written here", self.description)?;
        self.not_before.iter().try_for_each(|time| {
            write!(f, "; an earlier write went unanswered, and may still land until {time}")
        })
    }
}

impl Display for Skipped {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.domain.iter().try_for_each(|domain| write!(f, "{domain}/"))?;
        let why = match self.reason {
            SkipReason::NoConnector => "there is no such connector; add it again, or remove the account",
            SkipReason::NoBinding => {
                "the connector has no such domain to sync; configure one, or remove this"
            }
            SkipReason::FoldersFailed => {
                "its collections could not all be listed, made or changed; a sync says why"
            }
            SkipReason::NotDue => "it was not due, and is still held or failing",
        };
        write!(f, "{}: not synced: {why}", self.connector)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.retry_at {
            Some(time) => {
                write!(f, "{}: {}; it is tried again from {time}", self.description, Printable(&self.message))
            }
            None => {
                // The id is often a file's name, which is what a person needs in order to mend it.
                let row =
                    self.row.iter().map(ToString::to_string).find(|row| !self.description.ends_with(row));
                let row = row.map(|row| format!(" (id {row})")).unwrap_or_default();
                write!(
                    f,
                    "{}{row} cannot be read, and is left alone: {}",
                    self.description,
                    Printable(&self.message)
                )
            }
        }
    }
}
