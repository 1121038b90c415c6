//! Living with a clock that was wrong for a while: no wait outlasts its setting once it is right, and one
//! session that is far ahead forgets nothing.

use std::time::Duration;

use super::{Error, Layout, Session};
use crate::reconcile::rewind::rewind;
use crate::record::Timestamp;
use crate::store::{JournalQuery, Ledger, Lookup, Pruning, Scan};

/// How far workers' clocks may disagree, and how far [`Ledger::latest`] may trail the last commit.
pub const TOLERANCE: Duration = Duration::from_mins(5);
/// A clock that has moved on by more than this since the last session may be wrong.
const LEAP: Duration = Duration::from_hours(60 * 24);
/// How many pages of the journal a session may prune, besides one for each page that it added.
const MOST_PRUNED_PAGES: usize = 10;

/// The latest time that the hub's clock is known to have shown.
pub fn latest(ledger: &Ledger) -> Option<Timestamp> {
    ledger.latest.or_else(|| ledger.contexts.iter().filter_map(|state| state.last_sync).max())
}

/// The time from which the age of the journal and the history is measured. What is pruned cannot be brought
/// back, so after a leap it takes a second session to believe the clock.
pub fn believed(now: Timestamp, previous: Option<Timestamp>) -> Timestamp {
    previous.filter(|previous| *previous + LEAP < now).unwrap_or(now)
}

impl Session<'_> {
    /// What the clock showed, if it has since been set back.
    fn wrong_time(&self) -> Option<Timestamp> {
        self.work.previous_time.filter(|previous| *previous > self.started + TOLERANCE)
    }

    /// If the clock has been set back, makes every context due.
    pub(super) fn rewind_contexts(&mut self) {
        if self.wrong_time().is_none() {
            return;
        }
        for state in &mut self.work.ledger.contexts {
            state.retry_at = None;
            state.next_sync = None;
            if state.last_scan > Some(self.started) {
                state.scan = state.scan.max(Scan::Moved);
            }
        }
    }

    /// If the clock has been set back, ends the waits of records, and judges them anew by date windows.
    /// The ledger keeps the wrong time until that is done, so a session that is cut short has it done again.
    pub(super) fn rewind_records(&mut self, layout: &Layout<'_>) -> Result<(), Error> {
        let Some(wrong) = self.wrong_time() else { return Ok(()) };
        let limit = self.setup.settings.page_size;
        for collection in &layout.collections {
            let mut after = None;
            loop {
                self.checkpoint()?;
                let mut page =
                    self.work.load(&Lookup::Collection { collection: collection.id, after, limit })?;
                let now = self.now();
                for draft in &mut page {
                    rewind(collection, draft, wrong + TOLERANCE, now);
                    self.work.save(collection, draft, now);
                }
                self.work.commit()?;
                if page.len() < limit {
                    break;
                }
                after = page.last().map(|draft| draft.id);
            }
            // Rows that a filter kept out are remembered without their content.
            for side in collection.sides.iter().filter(|side| !side.filters.is_empty()) {
                self.work.context(side.id).scan = Scan::All;
            }
        }
        self.work.ledger.latest = Some(self.started);
        self.work.ledger.set_back = Some(self.started);
        self.work.commit()
    }

    /// Forgets the sessions and the journal entries whose time is up. Those that are dated in the future
    /// count as made when the clock was found to be set back.
    pub(super) fn prune(&mut self) -> Result<(), Error> {
        let now = believed(self.started, self.work.previous_time);
        let from = now - self.setup.settings.keep_history;
        self.work.pending.history_from = Some(from);
        if self.work.ledger.set_back.is_some_and(|found| found < from) {
            self.work.pending.history_until = Some(self.now() + TOLERANCE);
        }
        self.prune_journal(now - self.setup.settings.keep_journal)
    }

    /// Drops a page in each commit. What is left waits for the next session.
    fn prune_journal(&mut self, before: Timestamp) -> Result<(), Error> {
        let (store, page) = (&self.setup.store, self.setup.settings.page_size);
        let future = self.now() + TOLERANCE;
        for _ in 0..MOST_PRUNED_PAGES + self.work.journalled / page {
            let Some((_, first)) = store.journal(&self.user.id, &JournalQuery::first(1))?.pop() else {
                break;
            };
            if first.at < before {
                self.work.pending.pruning = Some(Pruning::new(before, page));
            } else if first.at <= future {
                break;
            } else if *self.work.ledger.set_back.get_or_insert(self.started) < before {
                let entries = store.journal(&self.user.id, &JournalQuery::first(page))?;
                let misdated = entries.iter().take_while(|(_, entry)| entry.at > future).count();
                self.work.pending.pruning = Some(Pruning::new(Timestamp::from_micros(i64::MAX), misdated));
            } else {
                // It stays for now, but must not shield older entries behind it.
                self.work.pending.pruning = Some(Pruning::new(before, page));
                return self.work.commit();
            }
            self.work.commit()?;
        }
        Ok(())
    }
}
