//! Giving way after a time slice, and carrying on in the next session.
//!
//! A chain of slices does what one long session would, but hours can pass between two. So a slice looks for
//! new rows before it makes any. Each ends only after a page of progress, so the chain ends too.

use std::collections::HashSet;
use std::time::Duration;

use super::work::Draft;
use super::{Error, Layout, Session, Site, Stop};
use crate::connector::delta::{Lifetime, StateChanges, SyncState};
use crate::connector::{ErrorKind, Page};
use crate::record::{PageToken, RowId, Timestamp};
use crate::report::Status;
use crate::store::{Bookmark, ContextId, Extracted, Handover, Key, Mark, Stage};

const POSITION: &str = "position/";
const DONE: &str = "done/";

/// A session's place in a chain of slices.
#[derive(Default)]
pub struct Slice {
    /// What the session before it left, if that yielded.
    pub handover: Option<Handover>,
    /// It builds on what an earlier session read, and so may have missed what changed since.
    pub is_resumed: bool,
    pub has_yielded: bool,
    /// The time that it has spent looking for new rows.
    looked_for: Duration,
}

impl Slice {
    pub fn after(handover: Option<Handover>) -> Self {
        Self { handover, ..Self::default() }
    }
}

/// How far a scan has come.
pub struct Trail {
    context: ContextId,
    pub started: Timestamp,
    /// The feed's position from before the scan.
    pub position: Option<SyncState>,
    pub stage: Stage,
    /// The page token is an earlier session's, and may have expired.
    is_token_old: bool,
    /// Hashes of the rows that earlier sessions dealt with.
    earlier: HashSet<Key>,
    /// Hashes of those that this one has, unless it cannot yield.
    done: Option<Vec<Key>>,
}

impl Trail {
    fn is_resumed(&self) -> bool {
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

impl Session<'_> {
    /// Whether the session is to end here, having just committed a page of progress.
    pub(super) fn yields(&mut self) -> bool {
        // Every slice may have to look for new rows, so it works for at least as long as that took.
        let allowed = self.setup.settings.time_slice.max(self.slice.looked_for.saturating_mul(2));
        let is_up = || self.now().distance_to(self.started) >= allowed;
        self.slice.has_yielded |= self.options.is_asked_to_yield() || self.is_dispatched() && is_up();
        self.slice.has_yielded
    }

    /// Whether progress that was saved at this time may be built on. Whoever asks for a session by name
    /// expects it to see all that changed before they asked.
    fn may_resume(&self, saved: Timestamp) -> bool {
        self.is_dispatched()
            && !self.options.full
            && self.started.distance_to(saved) < self.setup.settings.longest_wait()
    }

    pub(super) fn take_over(&mut self, layout: &Layout<'_>) -> Result<(), Error> {
        let handover = self.slice.handover.take().filter(|handover| self.may_resume(handover.at));
        self.slice.is_resumed = handover.is_some();
        // A new chain serves the user's marks, so it must not pass by rows that an earlier one read before them.
        if !self.slice.is_resumed && self.agenda.has_marks() {
            layout.all_sites().try_for_each(|site| self.drop_bookmark(site.side.id))?;
        }
        for left in handover.into_iter().flat_map(|handover| handover.extracted) {
            if layout
                .all_sites()
                .any(|site| site.side.id == left.context && site.side.terms.revision == left.terms)
            {
                let run = self.run(left.context);
                // One that cannot be called now must not have its rows joined or its deletes believed.
                run.is_stale = true;
                run.is_extracted = run.report.status == Status::Synced;
                (run.scanned_from, run.expects_copies, run.is_throttled) =
                    (left.scanned_from, left.expects_copies, left.is_throttled);
                run.deletes_passed = left.deletes_passed;
            }
        }
        Ok(())
    }

    /// Joins the rows that users have made since an earlier slice read this context, if any of these records
    /// lacks a row there. Its create could double one of them. Returns whether it looked.
    pub(super) fn joins_new_rows(&mut self, site: Site<'_>, due: &[Draft]) -> Result<bool, Stop> {
        let context = site.side.id;
        let lacks_row =
            |draft: &Draft| !draft.is_deleted() && draft.link(context).is_some_and(|link| !link.is_present());
        if !self.run(context).may_have_unseen_rows() || !due.iter().any(lacks_row) {
            return Ok(false);
        }
        let began = self.now();
        self.extract_new_rows(site)?;
        self.slice.looked_for += self.now().duration_since(began);
        if !self.slice.has_yielded {
            self.run(context).has_looked_again = true;
            self.review_before_join(site)?;
            self.run(context).awaits_review |= self.work.has(context, Mark::Suspect)?;
            self.find_copies(site)?;
            self.join(site)?;
        }
        Ok(true)
    }

    /// Leaves in the ledger what the next slice need not read again.
    pub(super) fn hand_over(&mut self, layout: &Layout<'_>) {
        let extracted = |site: Site<'_>| {
            // Reading again is what finds the copies of unanswered creates.
            let run = self.runs.get(&site.side.id).filter(|run| {
                run.is_extracted && run.unanswered_creates == 0 && run.report.status == Status::Synced
            })?;
            Some(Extracted {
                context: site.side.id,
                terms: site.side.terms.revision,
                scanned_from: run.scanned_from,
                expects_copies: run.expects_copies,
                is_throttled: run.is_throttled,
                deletes_passed: run.deletes_passed,
            })
        };
        let extracted = layout.all_sites().filter_map(extracted).collect();
        self.work.ledger.handover = Some(Handover { at: self.now(), extracted });
    }

    /// The scan that an earlier session left unfinished, if it can go on.
    pub(super) fn resume_scan(&mut self, site: Site<'_>, has_feed: bool) -> Result<Option<Trail>, Error> {
        let context = site.side.id;
        let bookmark = self.work.context(context).bookmark.clone().filter(|bookmark| {
            (bookmark.terms, bookmark.has_feed) == (site.side.terms.revision, has_feed)
                && self.may_resume(bookmark.saved)
        });
        let Some(Bookmark { started, stage, .. }) = bookmark else {
            return self.drop_bookmark(context).map(|()| None);
        };
        let (mut position, mut earlier) = (SyncState::new(), HashSet::new());
        for (name, value, lifetime) in self.setup.store.sync_state(&self.user.id, context.of_scan())?.iter() {
            match name.strip_prefix(POSITION) {
                Some(name) => position.insert(name, value.clone(), lifetime),
                None => earlier.extend(value.as_chunks().0.iter().map(|hash| Key(i64::from_le_bytes(*hash)))),
            }
        }
        let trail = self.new_trail(site, started, has_feed.then_some(position));
        Ok(Some(Trail { is_token_old: matches!(stage, Stage::Page(_)), stage, earlier, ..trail }))
    }

    pub(super) fn new_trail(&self, site: Site<'_>, started: Timestamp, position: Option<SyncState>) -> Trail {
        let done = (self.is_dispatched() || self.options.may_be_asked_to_yield()).then(Vec::new);
        let (context, earlier) = (site.side.id, HashSet::new());
        Trail { context, started, position, stage: Stage::FirstPage, is_token_old: false, earlier, done }
    }

    /// Lists the page that a scan has come to. If its token has expired, the listing starts again, and
    /// passes by the rows that are done.
    pub(super) fn list_page(&mut self, site: Site<'_>, trail: &mut Trail) -> Result<Page, Stop> {
        let mut list = |token: Option<&PageToken>| {
            self.call(site.endpoint, |connector, call| connector.list(call, token))
        };
        let Stage::Page(token) = &trail.stage else { return list(None) };
        match (list(Some(token)), std::mem::take(&mut trail.is_token_old)) {
            (Err(Stop::Context(error)), true)
                if error.kind() != ErrorKind::SignIn && error.wait().is_none() =>
            {
                trail.stage = Stage::FirstPage;
                list(None)
            }
            (answer, _) => answer,
        }
    }

    /// Yields if it is time, and saves where the scan has come to.
    pub(super) fn pauses_scan(&mut self, site: Site<'_>, trail: &Trail) -> Result<bool, Error> {
        let Some(done) = trail.done.as_ref().filter(|done| !done.is_empty() && self.yields()) else {
            return Ok(false);
        };
        self.slice.is_resumed |= trail.is_resumed();
        let mut changes = StateChanges::default();
        let hashes = Vec::from_iter(done.iter().flat_map(|key| key.0.to_le_bytes()));
        changes.set(format!("{DONE}{}", self.work.lease.session), hashes, Lifetime::Lasting);
        for (name, value, lifetime) in trail.position.iter().flat_map(SyncState::iter) {
            changes.set(format!("{POSITION}{name}"), value.clone(), lifetime);
        }
        self.work.pending.sync_states.push((trail.context.of_scan(), changes));
        self.work.context(trail.context).bookmark = Some(Bookmark {
            started: trail.started,
            saved: self.now(),
            terms: site.side.terms.revision,
            has_feed: trail.position.is_some(),
            stage: trail.stage.clone(),
        });
        self.work.commit().map(|()| true)
    }

    pub(super) fn complete_scan(&mut self, trail: &Trail) -> Result<(), Error> {
        self.slice.is_resumed |= trail.is_resumed();
        self.run(trail.context).is_stale = trail.is_resumed();
        self.drop_bookmark(trail.context)
    }

    /// Adds to the next commit the end of a context's unfinished scan, if it has one.
    pub(super) fn drop_bookmark(&mut self, context: ContextId) -> Result<(), Error> {
        if self.work.context(context).bookmark.take().is_some() {
            let saved = self.setup.store.sync_state(&self.user.id, context.of_scan())?;
            self.work.pending.sync_states.push((context.of_scan(), saved.diff(&SyncState::new())));
        }
        Ok(())
    }
}
