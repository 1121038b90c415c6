//! Whether a context is as it was at an earlier time: every change to it since some step is undone.

use std::collections::BTreeMap;

use super::past;
use super::signs::Signs;
use crate::config::Settings;
use crate::reconcile::Scene;
use crate::record::{FieldName, Timestamp};
use crate::store::{GuardState, Link, Step, Tombstone};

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
    /// For each step, how many of the rows that it was the last to change are not as it left them.
    disturbed: BTreeMap<Step, u64>,
    /// How many rows are as they were just before each step.
    undone: BTreeMap<(Step, Undone), u64>,
    /// Whether any row has gone back to what it was, as opposed to vanishing.
    pub has_old_rows: bool,
    /// Whether an older copy could have taken the context's place without any row seeming rewritten.
    pub is_one_file: bool,
}

pub enum Verdict {
    Ordinary,
    /// The context is as it was just before this time.
    RolledBack(Timestamp),
    /// The same if its other rows were rewritten too, as a restore does. If not, a user has had second thoughts.
    IfRewritten(Timestamp),
}

impl Rollback {
    pub fn note_vanished(&mut self, link: &Link) {
        self.disturb(past::counted_step(link));
        if let Some(born) = link.born {
            self.undo(born, if born.is_hubs() { Undone::Arrival } else { Undone::OwnChange });
        }
    }

    pub fn note_returned(&mut self, tombstone: &Tombstone) {
        if tombstone.step.is_hubs() {
            self.has_old_rows = true;
            self.disturb(Some(tombstone.step));
            self.undo(tombstone.step, Undone::Write);
        }
    }

    pub fn note_changed(&mut self, scene: Scene<'_>, link: &Link, signs: &Signs) {
        let Some(last) = past::counted_step(link) else { return };
        // Like an edit that was merged at once, any change leaves nothing to say of its step.
        self.disturb(Some(last));
        let changed_last =
            |field: &FieldName| link.formers.iter().any(|it| it.until == last && it.field == *field);
        let Some(reverted) =
            signs.reverted.iter().filter(|it| changed_last(&it.field)).max_by_key(|it| it.until)
        else {
            return;
        };
        self.has_old_rows = true;
        // A field that has come back to its present value before goes back and forth, as a task's tick does.
        let present = past::hash(scene.domain(), &reverted.field, &scene.side.translator.view(&link.seen));
        if !link.formers.iter().any(|it| it.field == reverted.field && it.hash == present) {
            let is_hubs = last.is_hubs() || reverted.until.is_hubs();
            self.undo(reverted.until, if is_hubs { Undone::Write } else { Undone::OwnChange });
        }
    }

    fn disturb(&mut self, step: Option<Step>) {
        step.into_iter().for_each(|step| *self.disturbed.entry(step).or_default() += 1);
    }

    fn undo(&mut self, step: Step, what: Undone) {
        *self.undone.entry((step, what)).or_default() += 1;
    }

    /// The time of the first of the steps from `start` on, if any change that was made in them is undone.
    pub fn undone_since(&self, state: &GuardState, start: Step) -> Option<Timestamp> {
        let first = state.steps.iter().find(|size| size.step >= start)?;
        self.undone.keys().any(|(step, _)| *step >= start).then_some(first.at)
    }

    pub fn verdict(&self, state: &GuardState, limits: &Settings, now: Timestamp) -> Verdict {
        let (mut standing, mut since) = (None, None);
        // Edits that this very sync has taken may have been made after the restore.
        for size in state.steps.iter().rev().filter(|size| size.step != Step::of_users(state.sync)) {
            if self.disturbed.get(&size.step).is_none_or(|rows| *rows < size.rows) {
                standing = Some(size.step);
                break;
            }
            since = Some(size.at);
        }
        let undone = || self.undone.iter().filter(|((step, _), _)| Some(*step) > standing);
        let count = |wanted: Undone| -> u64 {
            undone().filter(|((_, what), _)| *what == wanted).map(|(_, rows)| rows).sum()
        };
        let (writes, arrivals) = (count(Undone::Write), count(Undone::Arrival));
        let all = writes + arrivals + count(Undone::OwnChange);
        let Some(since) = since.filter(|_| all >= limits.hold_rollback_from.max(1)) else {
            return Verdict::Ordinary;
        };
        let syncs = || undone().map(|((step, _), _)| step.sync());
        let is_one_sitting = syncs().min() == syncs().max() || now < since + limits.hold_window;
        let undoes_the_hub =
            (writes > 0 || self.is_one_file) && writes + arrivals >= limits.hold_rollback_from;
        if undoes_the_hub || all >= limits.hold_bulk_from || !is_one_sitting {
            Verdict::RolledBack(since)
        } else {
            Verdict::IfRewritten(since)
        }
    }
}

/// Whether most of a context's `untouched` rows have new versions, although nothing in them changed.
pub fn is_rewritten(state: &GuardState, untouched: u64) -> bool {
    state.rewritten.saturating_mul(2) > untouched
}
