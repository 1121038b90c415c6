//! Whether a context is as it was at an earlier time: every change to it since some step is undone.

use std::collections::{BTreeMap, BTreeSet};

use super::past;
use super::past::LastChange;
use super::signs::Signs;
use crate::config::Settings;
use crate::reconcile::rules::context::Env;
use crate::record::Timestamp;
use crate::store::{FormerValue, GuardState, Link, Step, StepSize, Tombstone};

/// Which change of a row has been undone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Undone {
    /// The hub's update or delete.
    Write,
    /// The hub's create, or a user's create or edit. People often think better of these by hand.
    Arrival,
    OwnChange,
}

#[derive(Default)]
pub struct Rollback {
    /// How many rows are not as their last change left them.
    disturbed: BTreeMap<LastChange, u64>,
    /// How many rows are as they were just before each step.
    undone: BTreeMap<(Step, Undone), u64>,
    /// Whether any row has gone back to what it was, as opposed to vanishing.
    pub has_old_rows: bool,
    /// Whether any field has changed that had changed before, and so may have been restored in between.
    pub has_edits_on_top: bool,
    /// Whether an older copy could have taken the context's place without any row seeming rewritten.
    pub is_one_file: bool,
}

pub enum RollbackVerdict {
    Ordinary,
    /// The context is as it was just before this time.
    RolledBack(Timestamp),
    /// The same if its other rows were rewritten too, as a restore does. If not, a user has had second thoughts.
    IfRewritten(Timestamp),
}

impl Rollback {
    pub fn note_vanished(&mut self, link: &Link) {
        self.disturb(past::counted_change(link));
        if let Some(born) = link.past.born {
            self.undo(born, if born.is_hubs() { Undone::Arrival } else { Undone::OwnChange });
        }
    }

    pub fn note_returned(&mut self, tombstone: &Tombstone) {
        if tombstone.step.is_hubs() {
            self.has_old_rows = true;
            self.disturb(Some(LastChange::of_delete(tombstone)));
            self.undo(tombstone.step, Undone::Write);
        }
    }

    pub fn note_changed(&mut self, env: Env<'_>, link: &Link, signs: &Signs) {
        self.has_edits_on_top |= signs.edits.iter().any(|edit| edit.follows.is_some());
        let Some(last) = past::counted_change(link) else { return };
        // Like an edit that was merged at once, any change leaves nothing to say of its step.
        self.disturb(Some(last));
        // A change that has been cancelled does not hide the one before it.
        let undoes_last = |reverted: &&FormerValue| {
            Some(reverted.until) < last.cancels
                || link.past.formers.iter().any(|it| it.until == last.step && it.field == reverted.field)
        };
        let Some(reverted) = signs.reverted.iter().filter(undoes_last).max_by_key(|it| it.until) else {
            return;
        };
        self.has_old_rows = true;
        // A field that has left its present value for this one before goes back and forth, as a task's tick does.
        let present = past::hash(env.domain(), &reverted.field, &env.context.view(&link.bases.seen));
        let mut earlier = link.past.formers.iter().take_while(|it| *it != reverted);
        if !earlier.any(|it| it.field == reverted.field && it.hash == present) {
            let is_hubs = last.step.is_hubs() || reverted.until.is_hubs();
            self.undo(reverted.until, if is_hubs { Undone::Write } else { Undone::OwnChange });
        }
    }

    fn disturb(&mut self, change: Option<LastChange>) {
        change.into_iter().for_each(|change| *self.disturbed.entry(change).or_default() += 1);
    }

    fn undo(&mut self, step: Step, what: Undone) {
        *self.undone.entry((step, what)).or_default() += 1;
    }

    /// The time of the first of the steps from `start` on, if any change that was made in them is undone.
    pub fn undone_since(&self, state: &GuardState, start: Step) -> Option<Timestamp> {
        let first = state.steps.iter().find(|size| size.step >= start)?;
        self.undone.keys().any(|(step, _)| *step >= start).then_some(first.at)
    }

    /// Whether a step has left a row that would be otherwise, had the context gone back to before `start`.
    fn stands(&self, size: &StepSize, start: Step) -> bool {
        let cancelled = size.cancels.iter().filter(|(step, _)| *step >= start).map(|(_, rows)| rows);
        let first = LastChange { step: size.step, cancels: None };
        let disturbed = self.disturbed.range(first..LastChange { cancels: Some(start), ..first });
        cancelled.chain(disturbed.map(|(_, rows)| rows)).sum::<u64>() < size.rows
    }

    /// The earliest step from which on nothing stands.
    fn start(&self, state: &GuardState) -> Option<Step> {
        let cancelled = state.steps.iter().flat_map(|size| &size.cancels).map(|(step, _)| *step);
        let disturbed = self.disturbed.keys().map(|change| change.step);
        let undone = self.undone.keys().map(|(step, _)| *step);
        let starts = BTreeSet::from_iter(undone.chain(disturbed).chain(cancelled));
        starts.into_iter().find(|start| !steps_from(state, *start).any(|size| self.stands(size, *start)))
    }

    /// The first of the hub's writes that are undone, if they are more than anyone takes back by hand.
    fn start_in_bulk(&self, limits: &Settings) -> Option<Step> {
        let writes = || self.undone.iter().filter(|((_, what), _)| *what == Undone::Write);
        let is_bulk = writes().map(|(_, rows)| rows).sum::<u64>() >= limits.hold_bulk_from;
        writes().next().map(|((step, _), _)| *step).filter(|_| is_bulk)
    }

    pub fn verdict(&self, state: &GuardState, limits: &Settings, now: Timestamp) -> RollbackVerdict {
        if self.undone.is_empty() {
            return RollbackVerdict::Ordinary;
        }
        let Some(start) = self.start(state).into_iter().chain(self.start_in_bulk(limits)).min() else {
            return RollbackVerdict::Ordinary;
        };
        let since = steps_from(state, start).next().map(|size| size.at);
        let undone = || self.undone.iter().filter(|((step, _), _)| *step >= start);
        let count = |wanted: Undone| -> u64 {
            undone().filter(|((_, what), _)| *what == wanted).map(|(_, rows)| rows).sum()
        };
        let (writes, arrivals) = (count(Undone::Write), count(Undone::Arrival));
        let all = writes + arrivals + count(Undone::OwnChange);
        let Some(since) = since.filter(|_| all >= limits.hold_rollback_from.max(1)) else {
            return RollbackVerdict::Ordinary;
        };
        let syncs = || undone().map(|((step, _), _)| step.sync());
        let is_one_sitting = syncs().min() == syncs().max() || now < since + limits.hold_window;
        let is_the_hubs = writes + arrivals >= limits.hold_rollback_from;
        // Someone who keeps changing their mind sooner or later takes back the fewest changes that count.
        let is_undecided = all <= limits.hold_rollback_from
            && !self.is_one_file
            && steps_from(state, start).any(|size| !size.cancels.is_empty());
        if is_the_hubs && (writes > 0 || self.is_one_file)
            || all >= limits.hold_bulk_from
            || !is_one_sitting && (is_the_hubs || !is_undecided)
        {
            RollbackVerdict::RolledBack(since)
        } else {
            RollbackVerdict::IfRewritten(since)
        }
    }
}

/// Leaves out the edits that this very sync has taken, which may have been made after the restore.
fn steps_from(state: &GuardState, start: Step) -> impl Iterator<Item = &StepSize> {
    state.steps.iter().filter(move |size| size.step >= start && size.step != Step::of_users(state.sync))
}

/// The last step that a rollback to just before this time leaves in place.
pub fn last_kept(state: &GuardState, as_of: Timestamp) -> Option<Step> {
    state.steps.iter().take_while(|size| size.at < as_of).last().map(|size| size.step)
}

/// Whether most of a context's `untouched` rows have new versions, although nothing in them changed.
pub fn is_rewritten(state: &GuardState, untouched: u64) -> bool {
    state.rewritten.saturating_mul(2) > untouched
}
