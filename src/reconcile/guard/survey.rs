//! What all the changes that wait in a context add up to. The session shows it their entries a page at a time.

use std::collections::BTreeMap;

use super::rollback::{Rollback, RollbackVerdict};
use super::shuffle::Shuffle;
use super::signs::Signs;
use super::{past, ruling};
use crate::config::Settings;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::record::{FieldName, Timestamp};
use crate::store::{Before, DeleteStage, Entry, GuardState, HoldKind, Link, Mark, Review, Step};

#[derive(Default)]
pub struct Survey {
    /// How many rows would lose each field.
    pub clears: BTreeMap<FieldName, u64>,
    pub shuffle: Shuffle,
    rollback: Rollback,
    /// How many linked rows have changed or vanished.
    pub touched: u64,
    /// How many have just vanished.
    pub vanished: u64,
    /// Whether the rows that were held before are counted too. Their other changes have not passed, so
    /// nothing else counts them.
    includes_held: bool,
}

/// What a survey says of a rollback. Each time is the one that the context seems to have gone back to.
pub enum RollbackSign {
    None,
    Certain(Timestamp),
    /// Unless too many deletes explain it as well, which is the plainer thing to say.
    Likely(Timestamp),
    /// The same, if most of the context's other rows were rewritten too.
    IfRewritten(Timestamp),
}

impl Survey {
    pub fn new(context: &ContextRules) -> Self {
        let mut survey = Self::default();
        survey.rollback.is_one_file = context.capabilities.is_one_file;
        survey
    }

    /// An entry that has the mark `Suspect`.
    pub fn note_suspect(&mut self, env: Env<'_>, state: &GuardState, entry: &Entry) {
        if let Some(row) = entry.body.unmatched().filter(|row| row.review() == Some(Review::Proposed)) {
            past::tombstone(env, state, &row.fields())
                .into_iter()
                .for_each(|it| self.rollback.note_returned(it));
        }
        let (Some(link), Some(signs)) = (entry.link(env.context.id), ruling::undecided_signs(env, entry))
        else {
            return;
        };
        signs.cleared.iter().for_each(|field| *self.clears.entry(field.clone()).or_default() += 1);
        self.shuffle.note(&signs);
        let may_add_to_hold = !signs.cleared.is_empty() || has_grown(env, entry) && !signs.taken.is_empty();
        self.includes_held |= may_add_to_hold && state.holds.iter().any(|hold| hold.session.is_some());
        self.touched += 1;
        let is_back = link.suspect().is_some_and(|suspect| suspect.before == Before::Missing);
        match is_back.then(|| past::tombstone(env, state, &link.bases.seen)).flatten() {
            Some(tombstone) => self.rollback.note_returned(tombstone),
            None => self.rollback.note_changed(env, link, &signs),
        }
    }

    /// The marks of the rows, held before, that are to be ruled on again.
    pub fn marks_to_rule_again(&self) -> &'static [Mark] {
        if self.includes_held { &[Mark::HeldClear, Mark::HeldShuffle, Mark::HeldRollback] } else { &[] }
    }

    /// The marks of those that are to be counted. A session may have died having held only part of a shuffle.
    pub fn held_marks(&self, state: &GuardState) -> &'static [Mark] {
        let is_begun = self.shuffle.takers > 0 && state.hold(HoldKind::Shuffle).is_some();
        if is_begun && !self.includes_held { &[Mark::HeldShuffle] } else { self.marks_to_rule_again() }
    }

    pub fn note_held(&mut self, env: Env<'_>, entry: &Entry) {
        let signs = held_signs(env, entry);
        self.shuffle.note(&signs);
        for field in signs.cleared {
            self.clears.entry(field).and_modify(|count| *count += 1);
        }
    }

    /// A second look at an entry that was found by this mark, to count the values that changed places.
    pub fn count_moves(&mut self, env: Env<'_>, entry: &Entry, mark: Mark) {
        self.shuffle.count(&match mark {
            Mark::Suspect => ruling::undecided_signs(env, entry).unwrap_or_default(),
            _ => held_signs(env, entry),
        });
    }

    pub fn note_vanished(&mut self, link: &Link) {
        if link.is_gone() {
            self.rollback.note_vanished(link);
            self.touched += 1;
            self.vanished += u64::from(link.delete_stage() == Some(DeleteStage::Proposed));
        }
    }

    /// Whether any row has gone back to what it was, as opposed to vanishing.
    pub fn has_old_rows(&self) -> bool {
        self.rollback.has_old_rows
    }

    /// The marks of the vanished rows that could belong to the same accident.
    pub fn marks_of_vanished(&self) -> &'static [Mark] {
        if self.has_old_rows() { &[Mark::Gone, Mark::HeldDelete] } else { &[Mark::Gone] }
    }

    /// How many vanished rows it would take for these changes to be part of a rollback, if any number would.
    pub fn vanished_rows_that_matter(&self, limits: &Settings) -> Option<u64> {
        match self.rollback.has_old_rows {
            true => Some(1),
            false => self.rollback.has_edits_on_top.then_some(limits.hold_rollback_from.max(1)),
        }
    }

    /// `returned_after` is the step since which the context had been away, if its real data has just returned.
    pub fn rollback(
        &self,
        state: &GuardState,
        returned_after: Option<Step>,
        limits: &Settings,
        now: Timestamp,
    ) -> RollbackSign {
        if let Some(held) = state.hold(HoldKind::Rollback) {
            return RollbackSign::Certain(held.as_of.unwrap_or(now));
        }
        // The real data lacks the edits that were made to its stand-in, however few they are.
        if let Some(as_of) = returned_after.and_then(|since| self.rollback.undone_since(state, since)) {
            return RollbackSign::Certain(as_of);
        }
        match self.rollback.verdict(state, limits, now) {
            RollbackVerdict::RolledBack(as_of) => RollbackSign::Likely(as_of),
            RollbackVerdict::IfRewritten(as_of) if state.rewritten > 0 => RollbackSign::IfRewritten(as_of),
            RollbackVerdict::IfRewritten(_) | RollbackVerdict::Ordinary => RollbackSign::None,
        }
    }
}

fn has_grown(env: Env<'_>, entry: &Entry) -> bool {
    entry.link(env.context.id).and_then(Link::suspect).is_some_and(|suspect| suspect.has_grown)
}

/// A held row that has grown has two marks, and must count once.
fn held_signs(env: Env<'_>, entry: &Entry) -> Signs {
    (!has_grown(env, entry)).then(|| ruling::undecided_signs(env, entry)).flatten().unwrap_or_default()
}
