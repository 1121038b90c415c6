//! Keeping the place of a scan that yields, for the next slice.

use foldhash::HashSet;

use crate::connector::delta::{Lifetime, StateChanges, SyncState};
use crate::record::{RowId, Timestamp};
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Bookmark, ContextId, Key, Stage};

const POSITION: &str = "position/";
const DONE: &str = "done/";

/// How far a scan has come.
pub struct ScanProgress {
    context: ContextId,
    pub started: Timestamp,
    /// The feed's position from before the scan.
    pub position: Option<SyncState>,
    pub stage: Stage,
    /// The page token is an earlier session's, and may have expired.
    pub is_token_old: bool,
    /// Hashes of the rows that earlier sessions dealt with.
    earlier: HashSet<Key>,
    /// Hashes of those that this one has, unless it cannot yield.
    done: Option<Vec<Key>>,
}

impl ScanProgress {
    pub fn is_resumed(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn was_done(&self, row: &RowId) -> bool {
        self.is_resumed() && self.earlier.contains(&Key::of_row(self.context, row))
    }

    pub fn note_done(&mut self, row: &RowId) {
        if let Some(done) = &mut self.done {
            done.push(Key::of_row(self.context, row));
        }
    }
}

/// A scan from the start.
pub fn start(
    session: &Session<'_>,
    context: ContextId,
    started: Timestamp,
    position: Option<SyncState>,
) -> ScanProgress {
    let done = (session.is_dispatched() || session.options.may_be_asked_to_yield()).then(Vec::new);
    ScanProgress {
        context,
        started,
        position,
        stage: Stage::FirstPage,
        is_token_old: false,
        earlier: HashSet::default(),
        done,
    }
}

/// The scan that an earlier session left unfinished, if it can go on.
pub fn resume(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    has_feed: bool,
) -> Result<Option<ScanProgress>, Error> {
    let bookmark = session.store.state(context.id).bookmark.clone().filter(|it| {
        it.revision == context.config.revision && it.has_feed == has_feed && session.may_resume(it.saved)
    });
    let Some(Bookmark { started, stage, .. }) = bookmark else {
        return discard(session, context.id).map(|()| None);
    };
    let (mut position, mut earlier) = (SyncState::new(), HashSet::default());
    for (name, value, lifetime) in session.store.sync_state(context.id.of_scan())?.iter() {
        match name.strip_prefix(POSITION) {
            Some(name) => position.insert(name, value.clone(), lifetime),
            None => earlier.extend(value.as_chunks().0.iter().map(|hash| Key(i64::from_le_bytes(*hash)))),
        }
    }
    let scan = start(session, context.id, started, has_feed.then_some(position));
    Ok(Some(ScanProgress { is_token_old: matches!(stage, Stage::Page(_)), stage, earlier, ..scan }))
}

/// Yields if it is time, and saves where the scan has come to. Returns whether it did.
pub fn pause_if_due(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    scan: &ScanProgress,
) -> Result<bool, Error> {
    let Some(done) = scan.done.as_ref().filter(|done| !done.is_empty() && session.yields()) else {
        return Ok(false);
    };
    session.slice.is_resumed |= scan.is_resumed();
    let mut changes = StateChanges::default();
    let hashes = Vec::from_iter(done.iter().flat_map(|key| key.0.to_le_bytes()));
    changes.set(format!("{DONE}{}", session.store.lease.session), hashes, Lifetime::Lasting);
    for (name, value, lifetime) in scan.position.iter().flat_map(SyncState::iter) {
        changes.set(format!("{POSITION}{name}"), value.clone(), lifetime);
    }
    session.store.change_sync_state(scan.context.of_scan(), changes);
    session.store.state(scan.context).bookmark = Some(Bookmark {
        started: scan.started,
        saved: session.now(),
        revision: context.config.revision,
        has_feed: scan.position.is_some(),
        stage: scan.stage.clone(),
    });
    session.store.commit().map(|()| true)
}

/// Adds to the next commit the end of a context's unfinished scan, if it has one.
pub fn discard(session: &mut Session<'_>, context: ContextId) -> Result<(), Error> {
    match session.store.state(context).bookmark.take() {
        Some(_) => session.store.clear_sync_state(context.of_scan()),
        None => Ok(()),
    }
}
