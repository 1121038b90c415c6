//! Whether a history keeps the promises.
//!
//! It does not merge. It asks of each value who entered it, and of each edit what became of it, and
//! accepts a loss only where it can itself name the later edit, the conflict or the limit behind it.

mod case;
mod edits;
mod in_step;

use std::collections::BTreeSet;

pub use case::Oracle;
use case::{Case, Verdict};
pub use edits::Moment;

use super::model::{self, Cell};
use super::script::{Loss, Ranking, Script};
use super::truth::{Edit, Fate, Journalled, Passage, Source};
use super::world::World;
use crate::Value;
use crate::config::Operations;
use crate::store::Event;

/// Settles the fate of each edit that has one by now, and counts it.
pub fn review(world: &mut World, script: &Script, moment: Moment) -> Verdict {
    let (oracle, mut fates) = (Oracle::new(world, script), Vec::new());
    for (person, life) in &world.truth.people {
        let case = oracle.case(*person, life);
        for at in (0..life.edits.len()).filter(|at| life.edits[*at].fate.is_none()) {
            let fate = oracle.fate(&case, at, moment).map_err(|breach| case.tell(&breach))?;
            fates.extend(fate.map(|fate| (*person, at, fate, oracle.excuse(&case, &life.edits[at]))));
        }
    }
    for (person, at, fate, excuse) in fates {
        let edit = &mut world.truth.life(person).edits[at];
        edit.fate = Some(fate);
        match (edit.source, fate, excuse) {
            (Source::OldRow, ..) => {}
            (_, Fate::Excused(excuse), _) => world.tally.count_edit(Some(excuse), true),
            (_, Fate::AccountedFor, excuse) => world.tally.count_edit(excuse, false),
        }
    }
    Ok(())
}

impl Oracle<'_> {
    pub fn convergence(&self) -> Verdict {
        self.each_case(|case| {
            (0..self.world.systems.len()).try_for_each(|system| self.is_in_step(case, system))
        })
    }

    pub fn everything(&self) -> Verdict {
        self.each_case(|case| {
            self.has_no_duplicate(case)?;
            self.invents_nothing(case)?;
            self.has_only_real_conflicts(case)
        })?;
        self.convergence()
    }

    fn each_case(&self, check: impl Fn(&Case<'_>) -> Verdict) -> Verdict {
        if self.records.keys().any(|person| !self.world.truth.people.contains_key(person)) {
            return Err("P4: the hub has a record of nobody".to_owned());
        }
        self.world.truth.people.iter().filter(|(_, life)| !life.is_tangled).try_for_each(|(person, life)| {
            let case = self.case(*person, life);
            check(&case).map_err(|breach| case.tell(&breach))
        })
    }

    fn has_no_duplicate(&self, case: &Case<'_>) -> Verdict {
        match self.records.get(&case.person) {
            Some(records) if records.len() > 1 => {
                Err(format!("P5: the hub has {} records of one person", records.len()))
            }
            _ => Ok(()),
        }
    }

    fn invents_nothing(&self, case: &Case<'_>) -> Verdict {
        let Some(record) = case.record else { return Ok(()) };
        let is_entered = |cell: &Cell, value: &Value| {
            let may_enter = |edit: &&Edit| edit.passage != Passage::Withheld;
            case.life
                .edits
                .iter()
                .filter(may_enter)
                .any(|edit| edit.cell == *cell && cell.fulfils(Some(value), edit.value.as_ref()))
        };
        if let Some((cell, value)) =
            case.cells.iter().find(|(cell, value)| !is_entered(cell, value) && !case.is_respelt(cell))
        {
            return Err(format!("P4: no user entered {value:?} in {cell:?}"));
        }
        if !case.life.has_stray_respelling
            && (model::has_renamed_element(record)
                || record.elements("tags").len()
                    != case.cells.keys().filter(|cell| matches!(cell, Cell::Tag(_))).count())
        {
            return Err("P4: an element is doubled, or is a system's own form of one".to_owned());
        }
        // Members can come from different users only where one of them could not see the other's.
        let is_partial = |system: usize| {
            self.world.systems[system].habits.loses(Loss::DropsGroupMember)
                || !self.world.receives(system, Operations::UPDATE)
        };
        let is_blurred = |edit: &Edit| {
            matches!(edit.cell, Cell::Member(_))
                && (is_partial(edit.system)
                    || edit.is_unsure
                    || edit.value.is_none()
                    || edit.passage != Passage::Given)
        };
        let is_set_aside = |it: &Journalled| matches!(&it.event, Event::SetAside { field, value: Some(_), .. } if field == "to" || field == "from");
        let is_simple = self.is_simple(case)
            && !case.life.edits.iter().any(is_blurred)
            && !case.life.journal.iter().any(is_set_aside);
        match ["from", "to"].map(|member| record.get(member).cloned()) {
            pair if is_simple && !case.life.pairs.contains(&pair) => {
                Err(format!("P4: no user put {pair:?} together"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the hub has had good bases for this person throughout.
    fn is_simple(&self, case: &Case<'_>) -> bool {
        self.world.truth.disturbed.is_none() && !self.is_ever_filtered(case)
    }

    fn is_ever_filtered(&self, case: &Case<'_>) -> bool {
        (0..self.world.systems.len()).any(|system| self.world.is_filtered(case.person, system))
    }

    fn has_only_real_conflicts(&self, case: &Case<'_>) -> Verdict {
        for entry in case.life.journal.iter().filter(|it| !it.is_disturbed && !self.is_ever_filtered(case)) {
            let Event::Lost { field, value, kept } = &entry.event else { continue };
            let cell = match field.as_str() {
                "when" | "from" | "to" => Cell::Member("from"),
                "tags" => value.iter().chain(kept).find_map(model::tag).map_or(Cell::Code, |(cell, _)| cell),
                "boss" => Cell::Boss,
                _ => ["a", "b", "kind"]
                    .into_iter()
                    .find(|single| field == single)
                    .map_or(Cell::Code, Cell::Single),
            };
            // A value that was left as found may be a user's, and one that refers to an unknown row is. The hub
            // cannot rank either, nor the delete of an owner.
            let is_untaken = (0..self.world.systems.len())
                .any(|system| self.was_set_aside(case, system, &cell, 0))
                || cell == Cell::Boss && !case.life.edits.iter().all(|it| self.had_record(it))
                || cell == Cell::Boss
                    && !case.life.edits.iter().all(|it| it.cell != cell || self.is_steady(it.value.as_ref()));
            let is_delete =
                kept.is_none() && self.world.owner.is_some() && case.life.edits.iter().any(Edit::is_delete);
            // A row that has moved may be taken for the late copy of a create.
            let mut places = self.world.truth.places.iter().filter(|(at, _)| at.0 == case.person);
            let may_be_copy = places.any(|(_, place)| {
                place.had_create_in_doubt
                    && place.moved.is_some_and(|moved| (entry.calm..entry.at).contains(&moved))
            });
            if is_untaken || is_delete || may_be_copy {
                continue;
            }
            let is_rival = |edit: &&Edit| edit.cell.contends_with(&cell) && edit.passage != Passage::Withheld;
            let rivals = Vec::from_iter(case.life.edits.iter().filter(is_rival));
            let is_unaware =
                |later: &Edit, edit: &Edit| later.calm < edit.at || later.is_baseless() || later.is_unlinked;
            let collide = |edit: &Edit, later: &Edit| {
                edit.system != later.system && edit.at < later.at && is_unaware(later, edit)
            };
            let baseless = || rivals.iter().filter(|edit| edit.is_baseless());
            let are_of_two_rows =
                |a: &Edit, b: &Edit| a.at < b.at && (a.cell == b.cell || a.system != b.system);
            // A row that can make no record meets, when it joins one, all that was entered while it waited.
            let is_merging = |it: &&Journalled| {
                matches!(it.event, Event::Lost { .. } | Event::Changed { .. } | Event::SetAside { .. })
            };
            let next = case.life.journal.iter().filter(|it| it.at > entry.at).find(|it| !is_merging(it));
            let joiner = next.filter(|it| matches!(it.event, Event::Joined { .. })).and_then(|it| it.system);
            let met_later = |waiting: &Edit, other: &Edit| {
                joiner == Some(waiting.system)
                    && other.system != waiting.system
                    && other.at < entry.at
                    && !self.world.gives(waiting.system, Operations::CREATE)
            };
            let has_join = case.was_made_anew()
                || rivals.iter().any(|a| baseless().any(|b| are_of_two_rows(a, b) || met_later(b, a)));
            // What a user enters over a write in doubt cannot be told from what they enter instead of it.
            if !has_join
                && !rivals
                    .iter()
                    .any(|edit| edit.is_unsure || rivals.iter().any(|later| collide(edit, later)))
            {
                return Err(format!("P3: {value:?} lost a conflict over {field} that never was"));
            }
            let author = |value: &Option<Value>| {
                let systems = BTreeSet::from_iter(
                    rivals.iter().filter(|edit| edit.value == *value).map(|edit| edit.system),
                );
                systems
                    .first()
                    .copied()
                    .filter(|_| systems.len() == 1 && value.is_some() && matches!(cell, Cell::Single(_)))
            };
            let is_reverted =
                rivals.iter().any(|edit| edit.source == Source::Repeated || edit.excuse.is_some());
            // What may have been typed over the hub's value wins, whatever the policy.
            let may_be_later = rivals.iter().any(|edit| edit.value == *kept && edit.is_unsure);
            if let (Some(loser), Some(winner), false) =
                (author(value), author(kept), is_reverted || may_be_later || case.was_made_anew())
                && (self.policy == Ranking::Priority && loser < winner
                    || self.policy == Ranking::Reversed && loser > winner)
            {
                return Err(format!("P3: {value:?} lost to {kept:?} against the policy"));
            }
        }
        Ok(())
    }
}
