//! The entries that a modified-since poll keeps in its sync state.

use super::{Document, SourceTime};
use crate::connector::AdapterError;
use crate::connector::delta::{Lifetime, StateChanges, SyncState};
use crate::record::{PageToken, RowId};

const SYNC_TIME: &str = "SYNC_TIME";
const CHECK_DOCS: &str = "SYNC_CHECK_DOCS";
/// Stands for the start of data.
const NULL_DATE: &str = "NULL_DATE";
const POLL_TIME: &str = "poll/time";
const POLL_PAGE: &str = "poll/page";
const POLL_COUNT: &str = "poll/count";

/// The "since" of a poll.
#[derive(Clone, Copy)]
pub(super) enum Since {
    StartOfData,
    Time(SourceTime),
}

impl Since {
    pub fn time(self) -> Option<SourceTime> {
        if let Self::Time(time) = self { Some(time) } else { None }
    }
}

fn time(state: &SyncState, name: &str) -> Result<Option<SourceTime>, AdapterError> {
    let parse = |_| state.text(name).unwrap_or_default().parse().map_err(AdapterError::cursor_expired);
    state.get(name).map(parse).transpose()
}

pub(super) fn since(state: &SyncState) -> Result<Option<Since>, AdapterError> {
    match state.text(SYNC_TIME) {
        Some(NULL_DATE) => Ok(Some(Since::StartOfData)),
        _ => Ok(time(state, SYNC_TIME)?.map(Since::Time)),
    }
}

pub(super) fn set_since(changes: &mut StateChanges, since: Since, check_delivered: bool) {
    let text = since.time().map_or(NULL_DATE.into(), |time| time.to_string());
    changes.set(SYNC_TIME, text, Lifetime::Lasting);
    changes.set(CHECK_DOCS, check_delivered.to_string(), Lifetime::Lasting);
}

/// When the unfinished cycle polled, and its next page.
pub(super) fn progress(state: &SyncState) -> Result<Option<(SourceTime, PageToken)>, AdapterError> {
    Ok(time(state, POLL_TIME)?.zip(state.text(POLL_PAGE).map(PageToken::from)))
}

pub(super) fn set_progress(
    changes: &mut StateChanges,
    state: &SyncState,
    polled: SourceTime,
    next: &PageToken,
) {
    changes.set(POLL_TIME, polled.to_string(), Lifetime::Temporary);
    changes.set(POLL_PAGE, next.as_str(), Lifetime::Temporary);
    // A repeated cycle can stop at the very page that the last did, and must still change the state.
    let count = state.text(POLL_COUNT).and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
    changes.set(POLL_COUNT, count.wrapping_add(1).to_string(), Lifetime::Temporary);
}

fn delivered_entry(id: &RowId) -> String {
    format!("delivered/{}", id.as_str())
}

fn id_of(document: &Document) -> &RowId {
    match document {
        Document::Live(row, _) => row.id(),
        Document::Stub(id, _) => id,
    }
}

/// Whether this cycle has delivered the document as it is now. A stub too has a time, since its document may
/// have been restored and deleted again.
pub(super) fn was_delivered(state: &SyncState, document: &Document) -> bool {
    let next_since = state.text(&delivered_entry(id_of(document))).and_then(|mark| mark.parse().ok());
    // An equal stamp may be a change later in the same tick.
    state.text(CHECK_DOCS) == Some("true") && next_since.is_some_and(|next| document.modified() < next)
}

pub(super) fn set_delivered(changes: &mut StateChanges, document: &Document, next_since: SourceTime) {
    changes.set(delivered_entry(id_of(document)), next_since.to_string(), Lifetime::Temporary);
}
