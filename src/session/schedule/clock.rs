//! How far the clock is believed, since it may have been wrong for a while.

use std::time::Duration;

use crate::record::Timestamp;
use crate::store::Ledger;

/// How far workers' clocks may disagree, and how far [`Ledger::latest`] may trail the last commit.
pub const TOLERANCE: Duration = Duration::from_mins(5);
/// A clock that has moved on by more than this since the last session may be wrong.
const LEAP: Duration = Duration::from_hours(60 * 24);

/// The latest time that the hub's clock is known to have shown.
pub fn latest(ledger: &Ledger) -> Option<Timestamp> {
    ledger.latest.or_else(|| ledger.contexts.iter().filter_map(|state| state.last_sync).max())
}

/// The time from which the age of the journal and the history is measured. What is pruned cannot be brought
/// back, so after a leap it takes a second session to believe the clock.
pub fn believed(now: Timestamp, previous: Option<Timestamp>) -> Timestamp {
    previous.filter(|previous| *previous + LEAP < now).unwrap_or(now)
}
