//! Changes that look like an accident, and wait for a person.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Samples;
use super::items::some_of;
use crate::record::{ConnectorName, FieldName, ParseValueError, SessionId, Timestamp};
use crate::store::{ContextId, HoldKind};

/// Changes from one context that look like an accident. None of them has spread.
///
/// It displays as what probably happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hold {
    /// What to [approve](crate::Hub::approve) or [reject](crate::Hub::reject).
    pub batch: Batch,
    /// What they look like.
    pub kind: HoldKind,
    /// Where they come from.
    pub connector: ConnectorName,
    /// The records that would change, go or come back.
    pub records: Samples<String>,
    /// How many records the context had.
    pub out_of: u64,
    /// The fields that would change.
    pub fields: Vec<FieldName>,
    /// For a rollback: the context looks as it did just before this time.
    pub as_of: Option<Timestamp>,
    /// The context looks emptied or rolled back, so nothing is written to it meanwhile.
    pub stops_writes: bool,
}

/// The part of a [`Hold`] of the kind [`Deletes`](HoldKind::Deletes) that is about its records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldDeletes {
    /// What to [approve](crate::Hub::approve_deletes) or [reject](crate::Hub::reject_deletes).
    pub batch: DeleteBatch,
    /// The records that would go.
    pub records: Samples<String>,
    /// How many records the context had, these among them.
    pub out_of: u64,
}

/// Names a [`Hold`] as it stood in one report. It goes stale when more is added to the hold.
///
/// With serde it is its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Batch {
    pub(crate) context: ContextId,
    pub(crate) session: SessionId,
    pub(crate) kind: HoldKind,
}

/// A batch of held deletes.
pub type DeleteBatch = Batch;

const SUFFIXES: [(HoldKind, &str); 5] = [
    (HoldKind::Vanished, ".vanished"),
    (HoldKind::Clears, ".clears"),
    (HoldKind::Shuffle, ".shuffle"),
    (HoldKind::Rollback, ".rollback"),
    (HoldKind::Deletes, ""),
];

impl Hold {
    /// What probably happened, as the start of a sentence. Of mere deletes there is nothing to guess.
    pub(crate) fn cause(&self) -> String {
        let connector = &self.connector;
        match (self.kind, self.as_of.map(chrono::DateTime::<chrono::Utc>::from)) {
            (HoldKind::Deletes, _) if !self.stops_writes => String::new(),
            (HoldKind::Deletes, _) => format!("{connector} looks emptied, as when a drive is not mounted: "),
            (HoldKind::Vanished, _) => format!("the collection is gone from {connector}: "),
            (HoldKind::Clears, _) => format!("{connector} may have lost a column or a field: "),
            (HoldKind::Shuffle, _) => {
                format!(
                    "{connector} looks shuffled or overwritten, as when a column is sorted alone or filled down: "
                )
            }
            (HoldKind::Rollback, time) => {
                let when = time.map(|time| time.format("on %-d %B %Y before %H:%M:%S UTC").to_string());
                let when = when.as_deref().unwrap_or("earlier");
                format!("{connector} looks as it did {when}, as when a backup is restored: ")
            }
        }
    }

    fn write_vanished(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}the other places keep it", self.cause())?;
        if self.records.count > 0 {
            write!(f, ", with all that was in it ({})", some_of(&self.records))?;
        }
        f.write_str(". Approve to remove it everywhere, or reject to have it put back.")
    }

    fn field_names(&self) -> String {
        Vec::from_iter(self.fields.iter().map(ToString::to_string)).join(", ")
    }

    pub(crate) fn as_deletes(&self) -> Option<HeldDeletes> {
        let Self { batch, records, out_of, .. } = self.clone();
        (self.kind == HoldKind::Deletes).then_some(HeldDeletes { batch, records, out_of })
    }
}

impl Display for Hold {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { connector, out_of, records: Samples { count, .. }, .. } = self;
        let effect = match self.kind {
            HoldKind::Vanished => return self.write_vanished(f),
            HoldKind::Deletes => "be deleted".to_owned(),
            HoldKind::Clears => format!("lose {}", self.field_names()),
            HoldKind::Shuffle => format!("have their {} replaced", self.field_names()),
            HoldKind::Rollback => "go back to how they were".to_owned(),
        };
        let (cause, names) = (self.cause(), some_of(&self.records));
        write!(f, "{cause}{count} of {out_of} records would {effect} ({names}). None of this has spread")?;
        if self.stops_writes {
            write!(f, ", and nothing is written to {connector} meanwhile")?;
        }
        f.write_str(". Approve or reject the batch.")
    }
}

/// One word, which `FromStr` reads back.
impl Display for Batch {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let suffix = SUFFIXES.iter().find(|(kind, _)| *kind == self.kind).map_or("", |(_, suffix)| suffix);
        write!(f, "{}.{}{suffix}", self.session, self.context.0)
    }
}

impl FromStr for Batch {
    type Err = ParseValueError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(kind, suffix): (HoldKind, &str)| {
            let (session, context) = text.strip_suffix(suffix)?.split_once('.')?;
            Some(Self { context: ContextId(context.parse().ok()?), session: session.parse().ok()?, kind })
        };
        SUFFIXES.into_iter().find_map(parse).ok_or_else(|| ParseValueError::new(text, "a held batch"))
    }
}

impl Serialize for Batch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
