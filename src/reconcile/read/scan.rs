//! When a context's feed will not do, and all of it must be listed.

use crate::connector::{AdapterError, ErrorKind, Versions};
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::write::creates;
use crate::record::Timestamp;
use crate::store::{ContextState, Entry, Scan};

/// After this many failures in a row, a feed's position is taken to be the cause.
const MOST_FAILED_POLLS: u32 = 3;

/// `creates` are the entries whose creates are in doubt here.
pub fn is_due<'e>(env: Env<'_>, state: &ContextState, mut creates: impl Iterator<Item = &'e Entry>) -> bool {
    let is_old = state.last_scan.is_none_or(|last| last + env.collection.settings.full_scan_every <= env.now);
    state.scan != Scan::None
        || is_old
        || creates.any(|entry| entry.body.record().is_some_and(|entry| creates::needs_scan(env, entry)))
}

/// Notes a poll that failed. Returns whether to give up the feed's position, and scan.
pub fn blames_position(state: &mut ContextState, error: &AdapterError) -> bool {
    if error.kind() == ErrorKind::CursorExpired {
        state.scan = state.scan.max(Scan::Moved);
        return true;
    }
    if error.kind() == ErrorKind::SignIn || error.wait().is_some() {
        return false;
    }
    state.failed_polls = state.failed_polls.saturating_add(1);
    state.failed_polls >= MOST_FAILED_POLLS
}

/// Whether a row that is listed under the version that the hub knows may be passed by.
pub fn trusts_versions(context: &ContextRules, state: &ContextState) -> bool {
    state.scan != Scan::All && context.capabilities.versions != Versions::None
}

/// A scan that began at this time has taken in every row.
pub fn complete(state: &mut ContextState, started: Timestamp, has_feed: bool) {
    state.scan = if has_feed { Scan::None } else { Scan::Moved };
    state.last_scan = Some(started);
    state.failed_polls = 0;
    state.has_feed_warned = false;
    state.unacknowledged = has_feed;
}
