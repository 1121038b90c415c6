//! What one row does to its record.

use super::{Oracle, Presence, Reached, Replica};
use crate::card::{self, Card, Part};
use crate::engine::Journaled;
use crate::system::Habit;

impl Oracle {
    /// A linked row now holds `row`.
    pub(super) fn take_edits(&mut self, who: usize, at: usize, row: &Card) {
        let system = self.systems[at];
        let copy = self.people[who].replica(at);
        let (before, now) = (system.meaning(&copy.row), system.meaning(row));
        let base = copy.stands_for.clone();
        (copy.row, copy.presence) = (row.clone(), Presence::There);
        let changed = card::differences(&before, &now);
        if changed.is_empty() {
            return;
        }
        if !system.gives() {
            self.reached.insert(Reached::UntakenEdit);
            return;
        }
        if system.receives() && !card::differences(&before, &base).is_empty() {
            self.reached.insert(Reached::EditOfDamagedRow);
        }

        // What the user meant: the whole record as they knew it, with the parts that they changed.
        let mut meant = base.clone();
        changed.iter().for_each(|part| card::put(&mut meant, *part, now.get(part).cloned()));
        if system.receives()
            && changed.contains(&Part::Note)
            && let [Some(whole), Some(shown), Some(typed)] =
                [&base, &before, &now].map(|it| it.get(&Part::Note))
            && let Some(tail) = whole.strip_prefix(shown.as_str()).filter(|tail| !tail.is_empty())
            && shown.chars().last() == typed.chars().last()
        {
            self.reached.insert(Reached::TailKept);
            meant.insert(Part::Note, format!("{typed}{tail}"));
        }

        let person = &mut self.people[who];
        let unedited = person.card.clone();
        // Whether a deleted record is still there to be restored may hang on an unanswered write.
        self.is_open |= person.deleted && !system.receives() && !person.doubts.is_empty();
        if std::mem::take(&mut person.deleted) {
            person.edited = self.session;
            self.reached.insert(Reached::RestoredByLateEdit);
        }
        let changed_by_others = card::differing_cells(&person.card, &base);
        for cell in card::differing_cells(&before, &now) {
            card::copy_cell(&mut self.people[who].replica(at).stands_for, &meant, cell);
            if changed_by_others.contains(&cell) {
                self.contest(who, at, cell, &meant);
            } else {
                self.reached
                    .extend((!changed_by_others.is_empty()).then_some(Reached::MergeOfDifferentCells));
                self.accept(who, at, cell, &meant);
            }
        }
        if self.people[who].card != unedited {
            self.people[who].edited = self.session;
        }
    }

    /// A row turns out to be a record that the hub has. They have no common past.
    pub(super) fn join(&mut self, who: usize, at: usize, mut copy: Replica) {
        self.reached.insert(Reached::Join);
        let system = self.systems[at];
        let (mut theirs, ours) = (copy.stands_for.clone(), self.people[who].card.clone());
        if !system.gives() {
            // What only the row has stands, since nothing here enters the hub.
            copy.stands_for.retain(|part, _| !card::cell_of(&ours, part.cell()).is_empty());
            self.people[who].copies.insert(at, copy);
            return;
        }
        // What the system cannot hold is not missing from its group.
        if system.drops_end == Habit::Declared && theirs.contains_key(&Part::Start) {
            card::put(&mut theirs, Part::End, ours.get(&Part::End).cloned());
            copy.stands_for.clone_from(&theirs);
        }
        self.people[who].copies.insert(at, copy);
        self.people[who].edited = self.session;
        for cell in card::differing_cells(&theirs, &Card::new()) {
            // A row that has not heard of a user's clear does not undo it.
            let cleared = &self.people[who].cleared;
            let undoes = |part: &Part| cleared.contains(part) && !ours.contains_key(part);
            if card::cell_of(&theirs, cell).keys().any(undoes) {
                self.losers.push(Journaled::of(&ours, cell, &theirs));
                continue;
            }
            let Some(&author) =
                self.people[who].authors.get(&cell).filter(|_| !card::cell_of(&ours, cell).is_empty())
            else {
                self.accept(who, at, cell, &theirs);
                continue;
            };
            if self.is_declared_damage(at, cell, &theirs, &ours) {
                card::copy_cell(&mut self.people[who].replica(at).stands_for, &ours, cell);
                self.contest(who, at, cell, &ours);
            } else if self.is_declared_damage(author, cell, &ours, &theirs) {
                self.accept(who, at, cell, &theirs);
            } else if let Some(filled) = fill_blanks(&ours, &theirs, cell) {
                if filled != card::cell_of(&ours, cell) {
                    self.accept(who, at, cell, &filled);
                }
            } else {
                self.contest(who, at, cell, &theirs);
            }
        }
    }

    /// Whether what a system says it cannot hold explains how `whole` became `short`.
    fn is_declared_damage(&self, at: usize, cell: Part, short: &Card, whole: &Card) -> bool {
        let whole = card::cell_of(whole, cell);
        let fitted = self.systems[at].fit_as_declared(&whole);
        fitted != whole && fitted == card::cell_of(short, cell)
    }

    fn accept(&mut self, who: usize, at: usize, cell: Part, from: &Card) {
        let person = &mut self.people[who];
        let before = card::cell_of(&person.card, cell);
        person.cleared.extend(before.into_keys().filter(|part| !from.contains_key(part)));
        card::copy_cell(&mut person.card, from, cell);
        person.authors.insert(cell, at);
    }

    /// Two users set one cell, neither knowing of the other. Only here can a value lose.
    fn contest(&mut self, who: usize, at: usize, cell: Part, theirs: &Card) {
        let person = &self.people[who];
        let wins =
            person.authors.get(&cell).is_none_or(|author| self.priorities[at] <= self.priorities[*author]);
        if card::cell_of(&person.card, cell) != card::cell_of(theirs, cell) {
            self.losers.push(Journaled::of(&person.card, cell, if wins { &person.card } else { theirs }));
            self.reached.insert(match cell {
                Part::Start => Reached::GroupConflict,
                Part::Email(_) => Reached::ElementConflict,
                _ => Reached::SingleConflict,
            });
        }
        if wins {
            self.accept(who, at, cell, theirs);
        }
    }
}

/// One group with the other's parts in its blanks, if the row has a blank or fills one and no part differs.
fn fill_blanks(ours: &Card, theirs: &Card, cell: Part) -> Option<Card> {
    let (mut ours, theirs) = (card::cell_of(ours, cell), card::cell_of(theirs, cell));
    let is_compatible =
        ours != theirs && theirs.iter().all(|(part, text)| ours.get(part).is_none_or(|it| it == text));
    ours.extend(theirs);
    is_compatible.then_some(ours)
}
