//! Why a record is as it is.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::conflicts::result::PastConflict;
use crate::operator::diff::contrast;
use crate::operator::difference::Difference;
use crate::operator::text::{counted, moment};
use crate::record::{
    CollectionName, ConnectorName, DomainName, FieldName, Printable, RecordId, RowId, SessionId, Timestamp,
    UserId, Value,
};
use crate::report::Samples;

/// The records that some text names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanations {
    /// What was asked for.
    pub text: String,
    /// Those that it names exactly or, if there are none, those that it names in part.
    pub matches: Samples<Explanation>,
}

/// One record, deleted or not, or one row that belongs to none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// Its id.
    pub record: RecordId,
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// Its name.
    pub description: String,
    /// Where its delete came from.
    pub deleted: Option<Source>,
    /// The last change to it that the journal has, which is what an undo of it would take back.
    pub last_change: Option<Source>,
    /// The rows that were found to be this record, as far as the journal goes.
    pub joins: Vec<Source>,
    /// Each field or element that it has, and each that the journal says was cleared.
    pub fields: Vec<Provenance>,
    /// How each system stands.
    pub systems: Vec<SystemView>,
    /// The values that lost, newest first.
    pub conflicts: Vec<PastConflict>,
}

/// Where and when a change entered the hub.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The system, or [`JournalEntry::OPERATOR`](crate::store::JournalEntry::OPERATOR).
    pub connector: ConnectorName,
    /// When the hub took it, if that is still known.
    pub at: Option<Timestamp>,
    /// The session, while the journal has it.
    pub session: Option<SessionId>,
    /// For a value from a [shared](crate::Binding::shared) system: the other user in whose own system it was entered.
    pub teammate: Option<UserId>,
}

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The field.
    pub field: FieldName,
    /// Its value, or one element of a set. `None` if it was cleared.
    pub value: Option<Value>,
    /// `None` for a deleted record that is older than the journal.
    pub source: Option<Source>,
    /// What it replaced, while the journal has that.
    pub replaced: Option<Value>,
}

/// One system's copy of a record, as of the last session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SystemView {
    /// The system.
    pub connector: ConnectorName,
    /// Its row, if it has one.
    pub row: Option<RowId>,
    /// Empty if it is in step.
    pub differences: Vec<Difference>,
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "from {}", self.connector)?;
        self.teammate.iter().try_for_each(|user| write!(f, " (an edit by {user})"))?;
        self.at.iter().try_for_each(|at| write!(f, " at {}", moment(*at)))
    }
}

impl Display for Provenance {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [value, replaced] = contrast(self.value.as_ref(), self.replaced.as_ref());
        match self.value {
            Some(_) => write!(f, "{}: {value}", self.field)?,
            None => write!(f, "{}: {replaced} was removed", self.field)?,
        }
        self.source.iter().try_for_each(|source| write!(f, ", {source}"))?;
        if self.value.is_some() && self.replaced.is_some() {
            write!(f, "; it replaced {replaced}")
        } else {
            Ok(())
        }
    }
}

impl Display for SystemView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.row {
            Some(row) => write!(f, "{} (id {row}):", self.connector)?,
            None => write!(f, "{} (no copy):", self.connector)?,
        }
        match &self.differences[..] {
            [] => f.write_str(" in step"),
            [only] => write!(f, " {only}"),
            all => all.iter().try_for_each(|difference| write!(f, "\n    {difference}")),
        }
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, id {})", self.description, self.domain, self.record)?;
        if let Some(source) = &self.deleted {
            write!(f, "\nDeleted: the delete came {source}")?;
            source.session.iter().try_for_each(|session| write!(f, ", in session {session}"))?;
        }
        let mut section = |heading: &str, lines: Vec<String>| match lines.is_empty() {
            true => Ok(()),
            false => write!(f, "\n{heading}:\n  {}", lines.join("\n  ")),
        };
        let heading = if self.deleted.is_some() { "It held" } else { "Fields" };
        section(heading, self.fields.iter().map(ToString::to_string).collect())?;
        section("Joined", self.joins.iter().map(|source| format!("an item {source}")).collect())?;
        section("Conflicts", self.conflicts.iter().map(ToString::to_string).collect())?;
        section("Systems", self.systems.iter().map(ToString::to_string).collect())
    }
}

impl Display for Explanations {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (text, Samples { count, samples }) = (Printable(&self.text), &self.matches);
        match &samples[..] {
            _ if *count == 0 => return write!(f, "No record has the name, key or id \"{text}\"."),
            [only] if *count == 1 => return only.fmt(f),
            _ => write!(f, "\"{text}\" matches {}:", counted(*count, "record"))?,
        }
        for found in samples {
            let state = if found.deleted.is_some() { " (deleted)" } else { "" };
            write!(f, "\n  {}  {}{state}", found.record, found.description)?;
        }
        match count.saturating_sub(samples.len() as u64) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}
