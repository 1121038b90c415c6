//! What past sessions and decisions did.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::operator::diff::DiffKind;
use crate::operator::place::Place;
use crate::operator::text::{counted, moment};
use crate::record::{Printable, SessionId, Timestamp, UserId};
use crate::report::{Samples, some_of};
use crate::store::JournalEntry;

/// The latest sessions and decisions that changed, wrote or failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// Whose they were.
    pub user: UserId,
    /// Newest first.
    pub sessions: Vec<PastSession>,
}

/// What one session or decision did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PastSession {
    /// What to [undo](crate::Hub::undo).
    pub session: SessionId,
    /// When it ran.
    pub at: Timestamp,
    /// What it was.
    pub action: Action,
    /// The records that it changed, or decided about.
    pub changes: Vec<Changes>,
    /// The followed collections whose look it changed, or whose removal it decided about.
    pub folders: Vec<Place>,
    /// How many values lost a conflict.
    pub conflicts: u64,
    /// How many rows it wrote.
    pub written: u64,
    /// How many rows it left held or failing.
    pub waiting: u64,
    /// The first error that stopped one of its contexts.
    pub error: Option<String>,
}

/// What a session was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Syncing.
    Sync,
    /// Approving a held batch.
    Approve,
    /// Rejecting a held batch.
    Reject,
    /// Bringing back a value that lost.
    BringBack,
    /// Splitting a join.
    Split,
    /// Merging duplicates.
    Merge,
    /// Undoing this session.
    Undo(SessionId),
}

/// The records to which one system made one kind of change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// Where the changes came from.
    pub place: Place,
    /// Their kind.
    pub kind: DiffKind,
    /// The records' names.
    pub records: Samples<String>,
}

impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sync => "sync",
            Self::Approve => "held changes approved",
            Self::Reject => "held changes rejected",
            Self::BringBack => "a value brought back",
            Self::Split => "a join split",
            Self::Merge => "duplicates merged",
            Self::Undo(session) => return write!(f, "undo of {session}"),
        })
    }
}

impl Display for PastSession {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}  session {}  ", moment(self.at), self.session)?;
        match self.action {
            Action::Approve
                if self.folders.is_empty() && self.changes.iter().all(|it| it.kind == DiffKind::Delete) =>
            {
                f.write_str("held deletes approved")
            }
            action => action.fmt(f),
        }?;
        for Changes { place, kind, records } in &self.changes {
            write!(f, "\n  {} {} {kind}", kind.sign(), records.count)?;
            if place.connector != JournalEntry::OPERATOR {
                write!(f, " in {place}")?;
            }
            write!(f, ": {}", some_of(records))?;
        }
        self.folders.iter().try_for_each(|place| write!(f, "\n  ~ the collection {place}"))?;
        let counts = [
            (self.written > 0).then(|| format!("wrote {}", counted(self.written, "item"))),
            (self.conflicts > 0).then(|| format!("settled {}", counted(self.conflicts, "conflict"))),
            (self.waiting > 0).then(|| format!("left {} held or failing", self.waiting)),
            self.error.as_ref().map(|error| format!("failed: {}", Printable(error))),
        ];
        match Vec::from_iter(counts.into_iter().flatten()) {
            counts if counts.is_empty() => Ok(()),
            counts => write!(f, "\n  {}", counts.join("; ")),
        }
    }
}

impl Display for Activity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.sessions.is_empty() {
            true => write!(f, "{}: no session on record has changed anything", self.user)?,
            false => write!(f, "{}: the sessions that did something, newest first", self.user)?,
        }
        self.sessions.iter().try_for_each(|session| write!(f, "\n{session}"))
    }
}
