//! The waits of an entry, after the clock has been set back.

use super::{Collection, tidy};
use crate::record::Timestamp;
use crate::store::{Entry, Fate};

/// Ends the waits that may have been measured on a clock that showed `wrong`. A failed write is tried again
/// at once. A write in doubt may still land, so it gets the time of one that is made now.
pub fn rewind(collection: &Collection, entry: &mut Entry, wrong: Timestamp, now: Timestamp) {
    for link in entry.links.iter_mut() {
        tidy::retry_now(link);
        let late_writes = collection.side(link.context).map(|side| side.capabilities.late_writes);
        let window = collection.settings.call_timeout.saturating_add(late_writes.unwrap_or_default());
        for intent in &mut link.intents {
            if let Fate::Doubt(until) = &mut intent.fate {
                // A system that is down has not said how late its writes can be.
                let remaining = until.duration_since(wrong);
                *until = (*until).min(now + window.max(remaining));
            }
        }
    }
}
