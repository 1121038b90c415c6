//! The results of an operator's actions, and their text. Nothing from a record or a system reaches
//! that text unescaped.

mod activity;
mod conflicts;
mod diff;
mod difference;
mod dry_run;
mod explanation;
mod overview;
mod undo;
mod verification;

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

pub use activity::{Action, Activity, Changes, PastSession};
pub use conflicts::{ConflictId, Conflicts, Fate, PastConflict};
pub use diff::{Diff, DiffKind, FieldChange};
pub use difference::{Cause, Difference, Gravity};
pub use dry_run::{ContextDiffs, DryRun};
pub use explanation::{Explanation, Explanations, Provenance, Source, SystemView};
pub use overview::{ContextOverview, Overview};
pub use undo::{Kept, KeptBecause, Reversal, Split, Undo};
pub use verification::{ContextVerification, Finding, Verification};

use super::Status;
use super::display::some_of;
use crate::record::{CollectionName, ConnectorName, DomainName, Printable, Timestamp};

/// Names a context. It displays as `calendar (work)/phone`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// Its connector.
    pub connector: ConnectorName,
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.collection.as_str() {
            "" => write!(f, "{}/{}", self.domain, self.connector),
            _ => write!(f, "{} ({})/{}", self.domain, self.collection, self.connector),
        }
    }
}

/// A time to the second, which is all that a reader wants.
fn moment(time: Timestamp) -> Timestamp {
    time.shifted(-time.as_micros().rem_euclid(1_000_000))
}

fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// What stopped a context, if anything did.
fn obstacle(status: &Status) -> Option<String> {
    match status {
        Status::Synced => None,
        Status::Off => Some("switched off".to_owned()),
        Status::Unfinished => Some("not finished".to_owned()),
        Status::Waiting(until) => Some(format!("the system asked us to wait until {}", moment(*until))),
        Status::Parked(reason) => Some(format!("must sign in again: {}", Printable(reason))),
        Status::Failed { message, .. } => Some(format!("failed: {}", Printable(message))),
    }
}
