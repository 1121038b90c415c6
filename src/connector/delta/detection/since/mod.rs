//! Changes found by asking what was modified since a time.

mod documents;
mod state;

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use documents::{Document, DocumentPage, Documents, SourceTime};

use self::state::Since;
use crate::connector::delta::{Change, DeltaPage, DeltaSource, Feed, StateChanges, SyncState};
use crate::connector::{AdapterError, Call};
use crate::record::{AccountId, DomainName, Target};

/// Where a poll begins when its state is empty. A hub scans in full instead, and polls from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StartAt {
    /// With every document that there is.
    #[default]
    StartOfData,
    /// With what is modified from the first poll on.
    EndOfData,
    /// With what was modified at or after this time.
    Time(SourceTime),
}

/// What is delivered when a cycle was cut short by a crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Persistence {
    /// The rest of the cycle, and the delivered documents that have changed since. The state holds
    /// an entry for each delivered document until the cycle completes.
    #[default]
    AfterRead,
    /// The whole cycle again. The state stays small.
    EndOfCycle,
}

/// A [`DeltaSource`] over a modified-since query.
///
/// A cycle delivers what was modified from its "since" up to the source's time when it began, both
/// inclusive. That time, less the overlap, is the next "since". So a document can arrive twice.
///
/// Keep one [`SyncState`] for each reader (a hub has one for each context). It holds:
///
/// | Entry | Value |
/// |---|---|
/// | `SYNC_TIME` | The "since" of the next poll, or `NULL_DATE` for the start of data. |
/// | `SYNC_CHECK_DOCS` | `true` while the next poll must look at the delivered documents. |
/// | `delivered/<id>` | The next "since" as it was when the document or its deletion was delivered. |
/// | `poll/...` | How far the running cycle has come. |
///
/// Use one `ModifiedSince` for all the pages of a cycle: it takes an unfinished cycle that it did not
/// begin for one that crashed.
#[derive(Debug)]
pub struct ModifiedSince<D> {
    documents: D,
    start: StartAt,
    persistence: Persistence,
    overlap: Duration,
    stubs_kept: Option<Duration>,
    running: Mutex<BTreeSet<Cycle>>,
}

type Cycle = (AccountId, DomainName, Option<Target>, SourceTime);

impl<D: Documents> ModifiedSince<D> {
    /// A source that begins at the start of data, persists after each read, and has an overlap of a minute.
    pub fn new(documents: D) -> Self {
        Self {
            documents,
            start: StartAt::default(),
            persistence: Persistence::default(),
            overlap: Duration::from_mins(1),
            stubs_kept: None,
            running: Mutex::default(),
        }
    }

    /// Sets where it begins when its state is empty.
    #[must_use]
    pub fn start_at(mut self, start: StartAt) -> Self {
        self.start = start;
        self
    }

    /// Sets what it delivers after a crash.
    #[must_use]
    pub fn persistence(mut self, persistence: Persistence) -> Self {
        self.persistence = persistence;
        self
    }

    /// Each poll looks back this far, for changes that were committed later than they were stamped.
    /// One that is later still is found only by a full scan. Default 1 minute.
    #[must_use]
    pub fn overlap(mut self, overlap: Duration) -> Self {
        self.overlap = overlap;
        self
    }

    /// The system purges deletion stubs after this long, so an older cursor has expired.
    #[must_use]
    pub fn stubs_kept(mut self, span: Duration) -> Self {
        self.stubs_kept = Some(span);
        self
    }

    /// The system that it asks.
    pub fn documents(&self) -> &D {
        &self.documents
    }

    fn running(&self) -> MutexGuard<'_, BTreeSet<Cycle>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_age(&self, since: SourceTime, now: SourceTime) -> Result<(), AdapterError> {
        let fault = match self.stubs_kept {
            _ if now < since => format!("the source's clock went back from {since} to {now}"),
            Some(span) if since < now.less(span) => format!("deletions since {since} may have been purged"),
            _ => return Ok(()),
        };
        Err(AdapterError::cursor_expired(fault))
    }
}

impl<D: Documents> DeltaSource for ModifiedSince<D> {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        let (mut state, mut changes) = (SyncState::new(), StateChanges::default());
        state::set_since(&mut changes, Since::Time(self.documents.now(call)?.less(self.overlap)), false);
        state.apply(&changes);
        Ok(state)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let cycle = |at| (call.account().clone(), call.domain().name().clone(), call.target().cloned(), at);
        let now = self.documents.now(call)?;
        let since = match (state::since(state)?, self.start) {
            (Some(since), _) => since,
            (None, StartAt::StartOfData) => Since::StartOfData,
            (None, StartAt::EndOfData) => Since::Time(now),
            (None, StartAt::Time(time)) if now < time => return Ok(DeltaPage::default()),
            (None, StartAt::Time(time)) => Since::Time(time),
        };
        since.time().map_or(Ok(()), |since| self.check_age(since, now))?;
        let progress = state::progress(state)?.filter(|(polled, _)| self.running().contains(&cycle(*polled)));
        let (polled, token) = progress.map_or((now, None), |(polled, token)| (polled, Some(token)));
        let found = self.documents.modified_since(call, since.time(), token.as_ref())?;
        if found.next.is_some() && found.next == token {
            return Err(AdapterError::misconfigured("the modified-since query gave the same page again"));
        }

        // The overlap must not reach back beyond where the reader began.
        let next_since = since.time().into_iter().fold(polled.less(self.overlap), SourceTime::max);
        let keeps_delivered = self.persistence == Persistence::AfterRead && found.next.is_some();
        let mut page =
            DeltaPage { more: found.next.is_some(), warnings: found.warnings, ..Default::default() };
        for document in found.documents {
            let modified = document.modified();
            let is_due = since.time().is_none_or(|since| since <= modified) && modified <= polled;
            if !is_due || self.persistence == Persistence::AfterRead && state::was_delivered(state, &document)
            {
                continue;
            }
            if keeps_delivered {
                state::set_delivered(&mut page.state, &document, next_since);
            }
            page.changes.push(match document {
                Document::Live(row, _) => Change::Modify(row),
                Document::Stub(id, _) => Change::Delete(id),
            });
        }
        if let Some(next) = &found.next {
            state::set_since(&mut page.state, since, keeps_delivered);
            state::set_progress(&mut page.state, state, polled, next);
            self.running().insert(cycle(polled));
        } else {
            state::set_since(&mut page.state, Since::Time(next_since), false);
            self.running().remove(&cycle(polled));
        }
        Ok(page)
    }
}
