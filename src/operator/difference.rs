//! How a system differs from the hub, and why.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::diff::contrast;
use super::text::{joined, moment};
use crate::config::Filter;
use crate::record::{FieldName, Printable, Timestamp, Value};
use crate::store::HoldKind;

/// One way in which a system does not hold what the hub does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The field, in the hub's name for it. `None` if this is about the whole row.
    pub field: Option<FieldName>,
    /// The hub's value of that field.
    pub hub: Option<Value>,
    /// The system's.
    pub held: Option<Value>,
    /// Why they differ.
    pub cause: Cause,
}

/// Why a system differs from the hub.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Cause {
    /// The system has no place for the field, or the mapping leaves it out.
    NotCarried,
    /// The system's declared limits leave only this much.
    CutShort,
    /// This is what the system made of our write.
    Altered,
    /// It may be a user's edit or the system's own doing, so each side keeps its value.
    Unconfirmed,
    /// It means the same, and the row keeps its own spelling.
    Spelling,
    /// The mapping gives it this value.
    Mapped,
    /// The context's level or binding does not let this change pass.
    OneWay,
    /// The record fails this filter, at least until the time given.
    #[non_exhaustive]
    Filtered { filter: Option<Filter>, until: Option<Timestamp> },
    /// Its source took the record out of the source's filter, and so out of the other systems.
    Withdrawn,
    /// The row belongs to no record: it is filtered out or ignored, or its context makes no records.
    KeptOut,
    /// The row was left behind when its record was deleted or undone.
    Outlived,
    /// The next session deals with it.
    Owed,
    /// A write went unanswered, and may land until then.
    #[non_exhaustive]
    InDoubt { until: Option<Timestamp> },
    /// A write failed with this message, and is tried again from that time.
    #[non_exhaustive]
    Rejected { message: String, retry_at: Timestamp },
    /// The last session could not reach the system, which may have asked us to wait until some time.
    #[non_exhaustive]
    Unreachable { message: String, until: Option<Timestamp> },
    /// The row cannot be read.
    #[non_exhaustive]
    Unreadable { message: String },
    /// A delete waits for a person.
    DeleteHeld,
    /// The row's change looks like part of this kind of accident, and waits for a person.
    #[non_exhaustive]
    ChangeHeld { hold: HoldKind },
    /// The row waits for a person to say what it is.
    JoinHeld,
    /// The row has changed since the hub last read it.
    Edited,
    /// The row has gone, and the hub has not heard.
    Missing,
    /// The hub has not heard of this row.
    Unknown,
    /// The hub has seen the difference, and nothing accounts for it.
    Unexplained,
}

/// How much a difference matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gravity {
    /// It follows from the configuration or from the system's limits, and will stay.
    KnownLoss,
    /// The hub knows of it, and waits for a session or a person.
    Waiting,
    /// The hub does not know of it, or cannot account for it.
    Drift,
}

impl Cause {
    /// How much it matters.
    pub fn gravity(&self) -> Gravity {
        match self {
            Self::NotCarried
            | Self::CutShort
            | Self::Altered
            | Self::Unconfirmed
            | Self::Spelling
            | Self::Mapped
            | Self::OneWay
            | Self::Filtered { .. }
            | Self::Withdrawn
            | Self::KeptOut
            | Self::Outlived => Gravity::KnownLoss,
            Self::Owed
            | Self::InDoubt { .. }
            | Self::Rejected { .. }
            | Self::Unreachable { .. }
            | Self::Unreadable { .. }
            | Self::DeleteHeld
            | Self::ChangeHeld { .. }
            | Self::JoinHeld => Gravity::Waiting,
            Self::Edited | Self::Missing | Self::Unknown | Self::Unexplained => Gravity::Drift,
        }
    }
}

impl From<Cause> for Difference {
    fn from(cause: Cause) -> Self {
        Self { field: None, hub: None, held: None, cause }
    }
}

fn in_words(filter: &Filter) -> String {
    match filter {
        Filter::Equals { field, value } => format!("{field} = \"{value}\""),
        Filter::GreaterThan { field, value } => format!("{field} > \"{value}\""),
        Filter::LessThan { field, value } => format!("{field} < \"{value}\""),
        Filter::Before { field, date } => format!("{field} before {date}"),
        Filter::After { field, date } => format!("{field} after {date}"),
        Filter::Any(filters) => format!("({})", joined(filters.iter().map(in_words), " or ")),
        Filter::All(filters) => format!("({})", joined(filters.iter().map(in_words), " and ")),
        Filter::Not(filter) => format!("not {}", in_words(filter)),
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let till = |words: &str, time: &Option<Timestamp>| {
            time.map(|time| format!("{words} {}", moment(time))).unwrap_or_default()
        };
        f.write_str(&match self {
            Self::NotCarried => "not carried there".into(),
            Self::CutShort => "cut short to fit".into(),
            Self::Altered => "the system did not keep it as it was sent".into(),
            Self::Unconfirmed => "an edit there, or the system's own doing; left as found".into(),
            Self::Spelling => "the same, in the form that is used there".into(),
            Self::Mapped => "set by the mapping".into(),
            Self::OneWay => "the configuration does not let this change pass".into(),
            Self::Filtered { filter, until } => {
                let filter = filter.as_ref().map_or_else(|| "its filter".into(), in_words);
                format!("filtered out by {filter}{}", till(", until", until))
            }
            Self::Withdrawn => "withdrawn by the filter of the system that it came from".into(),
            Self::KeptOut => "this item is kept out of the sync".into(),
            Self::Outlived => "this item was left behind by a delete or an undo, and does not sync".into(),
            Self::Owed => "waiting for the next sync".into(),
            Self::InDoubt { until } => {
                format!("a write went unanswered{}", till(", and may land until", until))
            }
            Self::Rejected { message, retry_at } => {
                let retry_at = Some(*retry_at).filter(|time| *time > Timestamp::EPOCH);
                format!("rejected: {}{}", Printable(message), till("; waiting until", &retry_at))
            }
            Self::Unreachable { message, until } => {
                format!("the last sync failed: {}{}", Printable(message), till("; waiting until", until))
            }
            Self::Unreadable { message } => format!("cannot be read: {}", Printable(message)),
            Self::DeleteHeld => "its delete is held, to be approved or rejected".into(),
            Self::ChangeHeld { hold } => {
                let what = match hold {
                    HoldKind::Deletes | HoldKind::Clears => "many records lost this at once",
                    HoldKind::Shuffle => "values changed places or were overwritten in bulk",
                    HoldKind::Rollback => "the place looks as it did earlier",
                    HoldKind::Vanished => "its collection is gone",
                };
                format!("held, to be approved or rejected, because {what}")
            }
            Self::JoinHeld => "held until a person says which record it is".into(),
            Self::Edited => "changed there since the last sync".into(),
            Self::Missing => "gone from there since the last sync".into(),
            Self::Unknown => "added there since the last sync".into(),
            Self::Unexplained => "differs for no known reason".into(),
        })
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(field) = &self.field else { return self.cause.fmt(f) };
        write!(f, "{field}: {}", self.cause)?;
        let [held, hub] = contrast(self.held.as_ref(), self.hub.as_ref());
        if self.cause == Cause::NotCarried { Ok(()) } else { write!(f, " ({held} there, {hub} as synced)") }
    }
}
