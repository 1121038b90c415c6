//! What became of each edit. One that leaves both the hub and its row must have been replaced by a later edit, or
//! have lost a conflict.

use std::ops::Range;

use super::super::model::{self, Cell, Cells};
use super::super::script::{Candour, Loss};
use super::super::tally::Excuse;
use super::super::truth::{Edit, Fate, Journalled, Passage, Source, Tick};
use super::case::{Case, Oracle, changes, is_about};
use crate::config::Operations;
use crate::store::Event;
use crate::{Record, Value};

/// Whether more may yet happen to an edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Midway,
    /// The hub is about to lose its state, and to meet every row anew.
    StateLost,
    End,
}

impl Oracle<'_> {
    /// The fate of the edit in this place of a life, if it has one yet.
    pub(super) fn fate(&self, case: &Case<'_>, at: usize, moment: Moment) -> Result<Option<Fate>, String> {
        let edit = &case.life.edits[at];
        // With several rows and records, there is no saying in which of them a blank belongs.
        if case.life.is_tangled && (edit.value.is_none() || edit.cell == Cell::Code) {
            return Ok(Some(Fate::Excused(Excuse::Tangled)));
        }
        if case.is_respelt(&edit.cell) {
            return Ok(Some(Fate::Excused(Excuse::Respelt)));
        }
        if edit.is_delete() {
            return self.fate_of_delete(case, edit, moment);
        }
        let holds_it = |cells: &Cells| edit.cell.fulfils(cells.get(&edit.cell), edit.value.as_ref());
        let mut doubles = self.records.get(&case.person).into_iter().flatten().skip(1);
        let is_in_hub = case.record.is_some() && holds_it(&case.cells)
            || doubles.any(|record| holds_it(&self.world.hub_cells(record)));
        let is_in_row = self.world.systems[edit.system].rows_of(case.person).any(|(id, _)| {
            self.world.truth.rows.get(id).is_some_and(|row| row.authors.get(&edit.cell) == Some(&at))
        });
        let later = || case.life.edits.iter().filter(|later| self.could_replace(case, later, edit));
        let is_rejection = |it: &Journalled| {
            it.event == Event::ChangeRejected && it.system == Some(edit.system) && it.at > edit.at
        };
        // A row that has come back has no record, and so no journal, in which to note its rejection.
        let was_rejected = edit.settled.is_none_or(|settled| settled >= self.world.truth.session)
            && (!is_in_row || self.world.systems[edit.system].poison.is_some_and(|it| it.0 == case.person))
            && self.world.truth.systems[edit.system].rollback_rejected > edit.at;
        let was_refused =
            || edit.cell == Cell::Code || self.was_set_aside(case, edit.system, &edit.cell, edit.at);
        let awaits_result = || {
            let place = self.world.truth.places.get(&(case.person, edit.system));
            place.is_some_and(|place| place.unsure_until.is_some())
                && self.was_set_aside(case, edit.system, &edit.cell, edit.at)
        };
        let fate = match moment {
            // There is no record for a clear to be undone in.
            _ if edit.value.is_none() && case.record.is_none() && (!is_in_row || edit.settled.is_some()) => {
                Fate::AccountedFor
            }
            Moment::Midway if is_in_hub || is_in_row || self.has_moved_unreported(case) => return Ok(None),
            // It was made in a record that has been deleted, and a user has entered the value in a new one.
            _ if edit.value.is_none() && self.is_of_earlier_record(case, edit) => Fate::AccountedFor,
            Moment::StateLost if (is_in_hub || is_in_row) && edit.value.is_none() => {
                Fate::Excused(Excuse::StateLost)
            }
            _ if is_in_hub => Fate::AccountedFor,
            _ if is_in_row && (moment == Moment::StateLost || self.may_stand(case, edit)) => {
                Fate::AccountedFor
            }
            _ if later().any(|later| later.at > edit.at) || self.lost_a_conflict(case, edit) => {
                Fate::AccountedFor
            }
            _ if was_rejected || case.life.journal.iter().any(is_rejection) && was_refused() => {
                Fate::AccountedFor
            }
            _ if is_in_row && case.life.is_tangled && moment == Moment::End => Fate::Excused(Excuse::Tangled),
            _ if edit.passage != Passage::Given && self.gave_way(case, edit) => Fate::AccountedFor,
            // A write over a value that was left as found is a conflict once the hub has seen that it changed it.
            Moment::Midway if awaits_result() => return Ok(None),
            Moment::StateLost if awaits_result() || self.has_moved_unreported(case) => {
                Fate::Excused(Excuse::StateLost)
            }
            _ if let Some(excuse) = self.excuse(case, edit) => Fate::Excused(excuse),
            _ if self.is_cut_with_no_base(case, edit) => Fate::Excused(Excuse::StateLost),
            _ if later().next().is_some() => Fate::Excused(Excuse::OrderUnseen),
            _ => {
                let name = self.name(edit.system);
                return Err(match (&edit.cell, is_in_row) {
                    (Cell::Code, false) => format!("P6: no user deleted what was made in {name}"),
                    (cell, true) => format!("P3: {:?} in {cell:?}, from {name}, was never taken", edit.value),
                    (cell, false) => format!("P9: {:?} in {cell:?}, from {name}, is overwritten", edit.value),
                });
            }
        };
        Ok(Some(fate))
    }

    /// An edit that the hub cannot see gets no excuse if, had nobody touched the row, the hub would have its value
    /// too. That is so unless another user, a write in doubt or the system itself has had a say in its cell.
    pub(super) fn excuse(&self, case: &Case<'_>, edit: &Edit) -> Option<Excuse> {
        let is_rival = |other: &Edit| {
            other.is_delete() && other.at != edit.at
                || edit.is_unlinked
                    && other.cell == Cell::Code
                    && other.system == edit.system
                    && other.over.len() > 1
                || other.system != edit.system
                    && (other.cell.contends_with(&edit.cell) || edit.cell == Cell::Code)
        };
        let is_contested = || {
            edit.source == Source::OldRow
                || edit.is_unsure
                || case.life.is_tangled
                || self.world.truth.state_lost.is_some()
                || self.world.systems[edit.system].habits.losses.iter().any(|loss| loss.touches(&edit.cell))
                || self.was_set_aside(case, edit.system, &edit.cell, 0)
                || case.life.edits.iter().any(is_rival)
        };
        edit.excuse.filter(|excuse| *excuse != Excuse::Invisible || is_contested())
    }

    /// Whether a row's feed has dropped its new id. It then looks deleted, and at the next scan is a new row.
    fn has_moved_unreported(&self, case: &Case<'_>) -> bool {
        let truth = &self.world.truth;
        let is_hidden = |at: usize| {
            let moved = truth.places.get(&(case.person, at)).and_then(|place| place.moved);
            let is_its_delete = |it: &Journalled| {
                matches!(it.event, Event::Deleted { .. }) && it.system == Some(at) && Some(it.at) > moved
            };
            moved > Some(truth.systems[at].checkpoint)
                && case.life.journal.iter().any(is_its_delete)
                && truth.systems[at].is_blind
                && self.world.systems[at].rows_of(case.person).next().is_some()
        };
        (0..truth.systems.len()).any(is_hidden)
    }

    /// Whether an edit's row outlived its record, and joined or made another only after the edit.
    fn is_of_earlier_record(&self, case: &Case<'_>, edit: &Edit) -> bool {
        let is_filled = || {
            let is_rival =
                |it: &&Edit| it.system != edit.system && it.cell == edit.cell && it.value.is_some();
            case.life.edits.iter().filter(is_rival).any(|it| it.is_baseless() && it.at > edit.calm)
        };
        let is_joined = |it: &Journalled| {
            (matches!(it.event, Event::Joined { .. })
                || matches!(it.event, Event::Created { .. }) && is_filled())
                && it.system == Some(edit.system)
                && it.at > edit.at
        };
        (self.may_have_outlived(case, edit.system) || self.world.is_filtered(case.person, edit.system))
            && case.life.journal.iter().any(is_joined)
            && case.was_made_anew()
    }

    /// Whether the hub, having lost its state, met this value as just what its system leaves of a longer one.
    fn is_cut_with_no_base(&self, case: &Case<'_>, edit: &Edit) -> bool {
        let system = &self.world.systems[edit.system];
        let is_cut_of = |other: &Edit| {
            let whole = Record::from_iter(other.value.clone().map(|value| (other.cell.field(), value)));
            let left = system.cells(&model::damage(&system.habits, whole));
            other.cell == edit.cell
                && other.value != edit.value
                && left.get(&edit.cell) == edit.value.as_ref()
        };
        self.world.truth.state_lost > Some(edit.calm)
            && matches!((&edit.cell, &edit.value), (Cell::Single(_), Some(_)))
            && case.life.edits.iter().any(is_cut_of)
    }

    /// A delete that nothing opposed must spread.
    fn fate_of_delete(&self, case: &Case<'_>, delete: &Edit, moment: Moment) -> Result<Option<Fate>, String> {
        let opposes = |edit: &Edit| !edit.is_delete() && edit.at > delete.calm;
        let is_refusal = |it: &Journalled| it.at > delete.at && it.event == Event::DeleteRejected;
        // A change that was waiting behind a filter, or for a row to refer to, can reach the hub long after it was made.
        let is_late_change = |it: &Journalled| {
            let was_filtered = it.system.is_some_and(|system| self.world.is_filtered(case.person, system));
            it.at > delete.calm
                && match it.event {
                    Event::Changed { .. } | Event::Joined { .. } => true,
                    Event::Created { .. } => was_filtered && it.at > delete.at,
                    _ => false,
                }
        };
        let may_lose = delete.passage != Passage::Given
            || self.world.is_filtered(case.person, delete.system)
            || case.life.edits.iter().any(opposes)
            || case.life.journal.iter().any(|it| is_refusal(it) || is_late_change(it));
        Ok(match (moment, self.excuse(case, delete)) {
            _ if case.record.is_none() && delete.settled.is_some() || may_lose => Some(Fate::AccountedFor),
            (Moment::Midway, _) => None,
            (Moment::End, _) if case.record.is_none() => Some(Fate::AccountedFor),
            (Moment::StateLost, _) => Some(Fate::Excused(Excuse::StateLost)),
            (Moment::End, _) if self.has_late_copy(case, delete.system) => {
                Some(Fate::Excused(Excuse::Tangled))
            }
            (Moment::End, Some(excuse)) => Some(Fate::Excused(excuse)),
            (Moment::End, None) => {
                return Err(format!("P6: the delete in {} did not spread", self.name(delete.system)));
            }
        })
    }

    /// Whether `other` replaces `edit`, if it was made later: its user saw the value, or could not be shown it.
    fn could_replace(&self, case: &Case<'_>, other: &Edit, edit: &Edit) -> bool {
        let (world, system) = (self.world, other.system);
        // A new row removes whatever it lacks from the row that it is taken for.
        let is_new_row = other.cell == Cell::Code && case.life.is_tangled;
        if other.cell != edit.cell && !other.is_delete() && !is_new_row {
            return false;
        }
        if system == edit.system && other.at > edit.at {
            return true;
        }
        let Some(seen) =
            edit.seen.filter(|_| system != edit.system && (other.passage != Passage::Withheld || is_new_row))
        else {
            return false;
        };
        let is_repeated = || {
            case.life
                .edits
                .iter()
                .any(|it| it.at != edit.at && it.cell == edit.cell && it.value == edit.value)
        };
        // A reference is taken only once the row that it names has a record.
        let is_resolved = |it: &Journalled| {
            let is_boss = matches!(&it.event, Event::Changed { field, .. } if field == "boss");
            is_boss && it.system == Some(system) && it.at > seen.0 && !self.had_record(other)
        };
        // The guard or a filter can keep a change waiting while later ones are read.
        let has_waited = |it: &Journalled| {
            let Event::Changed { field, after, .. } = &it.event else { return false };
            let taken = self.journalled(it, field.as_str(), after.as_ref());
            it.system == Some(system)
                && it.at > seen.0
                && field == other.cell.field()
                && taken.get(&other.cell) == other.value.as_ref()
        };
        let first_change = || {
            let mut since =
                case.life.journal.iter().filter(|it| it.system == Some(system) && it.at > other.at);
            since.find(|it| changes(it, &other.cell))
        };
        // What the hub has already gives a delete nothing to beat, in a row that cannot make a record.
        let is_no_news = other.is_delete()
            && edit.source == Source::OldRow
            && !world.gives(edit.system, Operations::CREATE)
            && !case.life.journal.iter().any(|it| {
                it.at > edit.at
                    && it.system == Some(edit.system)
                    && matches!(&it.event, Event::Changed { field, .. } if field == edit.cell.field())
            })
            && case.life.edits.iter().any(|it| {
                it.system != edit.system
                    && it.source == Source::OldRow
                    && it.cell == edit.cell
                    && it.value == edit.value
            });
        let was_taken_after = is_no_news
            || case.life.journal.iter().any(is_resolved)
            || world.is_filtered(case.person, system) && first_change().is_some_and(has_waited)
            // A new row that cannot make a record is taken only when it has one to join.
            || other.is_baseless() && !world.gives(system, Operations::CREATE) && case.life.journal.iter().any(has_waited)
            || other.settled.is_none_or(|settled| {
                settled > seen.1
                    || settled == seen.1
                        && (other.seen > edit.seen
                        || is_repeated() && case.life.journal.iter().any(has_waited)
                        // The session that read it first ended before it had taken it.
                        || other.seen.is_some_and(|(_, session)| session < settled)
                        // Typing what the hub has already gives an owner's delete nothing to beat.
                        || other.is_delete() && world.owner == Some(system) && is_repeated()
                        || world.is_filtered(case.person, system)
                        || other.is_baseless()
                        || other.is_delete() && other.at > seen.0)
            });
        let saw_it = |it: &Edit| {
            !it.over.is_empty() && edit.cell.fulfils(it.over.get(&edit.cell), edit.value.as_ref())
        };
        let mut before = case.life.edits.iter().filter(|it| {
            it.system == system
                && it.at < other.at
                && (it.at > edit.at || it.settled == other.settled || it.seen.is_none() && it.at > other.calm)
        });
        // One of two rows may be taken for the other under a new id.
        let was_in_twin = || {
            let system = &world.systems[system];
            let mut states = system.log.iter().filter_map(|entry| entry.after.as_ref());
            states.any(|it| {
                model::person_of(it) == Some(case.person)
                    && edit.cell.fulfils(system.cells(it).get(&edit.cell), edit.value.as_ref())
            })
        };
        let was_shown = saw_it(other)
            || before.any(saw_it)
            || case.life.is_tangled && other.is_baseless() && was_in_twin();
        match other.at > edit.at {
            true => was_shown || was_taken_after && self.cannot_show(case, other, edit, seen.0),
            false => was_taken_after && (was_shown || self.cannot_show(case, other, edit, seen.0)),
        }
    }

    /// Whether the hub, having seen `edit` at this time, may have had no way to show it to `other`'s user.
    fn cannot_show(&self, case: &Case<'_>, other: &Edit, edit: &Edit, seen: u64) -> bool {
        let (world, system) = (self.world, other.system);
        let habits = &world.systems[system].habits;
        let landings =
            || world.truth.places.get(&(case.person, system)).into_iter().flat_map(|it| &it.landings);
        // It may have been written, and lost again to a late write or to a user who could not be told from the system.
        let was_sent = landings().any(|tick| (seen..other.at).contains(tick));
        // What differs in such a row passes for its user's edits, which stand.
        let may_pass_for_copy =
            world.truth.places.get(&(case.person, system)).is_some_and(|it| it.has_raced_create);
        let untaken = || {
            let own = case.life.edits.iter().filter(|it| it.system == system && it.cell == edit.cell);
            own.filter(|it| it.passage != Passage::Given)
        };
        let standing = || untaken().filter(|it| other.over.get(&edit.cell) == it.value.as_ref());
        let has_own_value = || standing().any(|it| it.source == Source::NewRow);
        // The hub is back at the value that was typed over there, so it has nothing new to send.
        let is_typed_over = || {
            edit.source == Source::Repeated
                && !world.mirrors(system)
                && standing().next().is_some()
                && untaken().any(|it| !it.over.is_empty() && it.over.get(&edit.cell) == edit.value.as_ref())
        };
        let unwritten_until = world.truth.systems[system].unwritten_until;
        let has_caught_up = landings().any(|tick| (unwritten_until..other.at).contains(tick));
        !other.over.is_empty()
            && (!world.receives(system, Operations::UPDATE)
                || unwritten_until > seen
                || unwritten_until > 0 && !has_caught_up
                || habits.losses.iter().any(|loss| loss.touches(&edit.cell))
                || was_sent && other.is_unsure
                || is_typed_over()
                || may_pass_for_copy && (!world.gives(system, Operations::UPDATE) || has_own_value())
                || (was_sent || other.is_delete()) && self.was_set_aside(case, system, &edit.cell, 0)
                || other.is_delete()
                    && edit.value.is_none()
                    && self.was_set_aside(case, edit.system, &edit.cell, edit.at)
                || edit.cell == Cell::Boss && !self.had_row_for(edit.value.as_ref(), system, seen..other.at))
    }

    /// Whether the person whom an edit refers to, if any, had a record when it was made.
    pub(super) fn had_record(&self, edit: &Edit) -> bool {
        let boss = edit.value.as_ref().filter(|_| edit.cell == Cell::Boss).and_then(model::referent_of);
        let life = boss.and_then(|boss| self.world.truth.people.get(&boss));
        life.is_none_or(|life| life.journal.first().is_some_and(|created| created.at < edit.at))
    }

    /// Whether the hub could refer to this person in a system throughout this time.
    fn had_row_for(&self, boss: Option<&Value>, system: usize, time: Range<Tick>) -> bool {
        let Some(person) = boss.and_then(model::referent_of) else { return boss.is_none() };
        let has_row = self.world.systems[system].rows_of(person).any(|(id, _)| {
            let landings = self.world.truth.places.get(&(person, system)).and_then(|it| it.landings.first());
            let made = self.world.truth.rows.get(id).and_then(|row| row.made_by_user).or(landings.copied());
            made.is_some_and(|made| made < time.start)
                && self
                    .world
                    .truth
                    .rows
                    .get(id)
                    .and_then(|row| row.unreadable.as_ref())
                    .is_none_or(|span| span.end < time.start || span.start >= time.end)
        });
        has_row && self.is_steady(boss)
    }

    fn lost_a_conflict(&self, case: &Case<'_>, edit: &Edit) -> bool {
        case.life.journal.iter().filter(|entry| entry.at > edit.at).any(|entry| {
            let Event::Lost { field, value, kept } = &entry.event else { return false };
            let is_this_cell = match &edit.cell {
                Cell::Tag(_) => {
                    value.as_ref().or(kept.as_ref()).and_then(model::tag).is_some_and(|it| it.0 == edit.cell)
                }
                cell => *field == cell.field() || *field == "when" && matches!(cell, Cell::Member(_)),
            };
            let lost = self.journalled(entry, field.as_str(), value.as_ref());
            is_this_cell && edit.cell.fulfils(lost.get(&edit.cell), edit.value.as_ref())
        })
    }

    /// Whether an edit that is still in its row was right not to spread.
    fn may_stand(&self, case: &Case<'_>, edit: &Edit) -> bool {
        let (world, system) = (self.world, edit.system);
        let habits = &world.systems[system].habits;
        let may_be_a_stranger =
            world.truth.places.get(&(case.person, system)).is_some_and(|it| it.had_create_in_doubt);
        let moved = world.truth.places.get(&(case.person, system)).and_then(|it| it.moved);
        let has_limit = habits.candour == Candour::Declares
            && [Loss::CutsText, Loss::KeepsTwoElements]
                .iter()
                .any(|it| habits.loses(*it) && it.touches(&edit.cell));
        let has_joined_since = || {
            let mut later =
                case.life.journal.iter().filter(|it| it.at > edit.at && it.system == Some(system));
            later.any(|it| matches!(it.event, Event::Joined { .. }))
        };
        let is_ambiguous = edit.is_unsure && !habits.is_predictable()
            || may_be_a_stranger && (edit.is_unsure || edit.is_unlinked || moved > Some(edit.calm))
            || has_limit
            || self.may_have_outlived(case, system)
            || world.is_filtered(case.person, system) && case.was_made_anew() && has_joined_since();
        // The hub had removed the element already, without being able to show that, and another user added it again.
        let is_stale_removal = matches!((&edit.cell, &edit.value), (Cell::Tag(_), None))
            && !world.receives(system, Operations::UPDATE)
            && case
                .life
                .edits
                .iter()
                .any(|it| it.cell == edit.cell && it.value.is_some() && it.at > edit.calm);
        let has_no_record = case.record.is_none()
            && (!world.gives(system, Operations::CREATE)
                || self.may_have_outlived(case, system)
                || world.is_filtered(case.person, system));
        edit.passage != Passage::Given
            || !world.gives(system, Operations::UPDATE)
            || has_no_record
            || is_stale_removal
            || self.is_outside_filter(case, system)
            || self.has_late_copy(case, system)
            || is_ambiguous && self.was_set_aside(case, system, &edit.cell, edit.at)
            || edit.cell == Cell::Boss && !self.is_steady(edit.value.as_ref())
    }

    /// An edit that the hub does not take stands until the hub has something new for that cell, unless it is mirrored.
    fn gave_way(&self, case: &Case<'_>, edit: &Edit) -> bool {
        let is_news = |entry: &Journalled| match &entry.event {
            Event::Changed { .. } if matches!(edit.cell, Cell::Tag(_)) => changes(entry, &edit.cell),
            Event::Changed { field, .. } => is_about(&edit.cell, field.as_str()),
            Event::Joined { .. } => entry.system == Some(edit.system),
            Event::Deleted { .. } => true,
            _ => false,
        };
        self.world.mirrors(edit.system)
            || edit.is_baseless()
            || self.world.truth.disturbed > Some(edit.calm)
            || self.world.is_filtered(case.person, edit.system)
            || case.life.journal.iter().any(|entry| entry.at > edit.calm && is_news(entry))
            || edit.cell == Cell::Boss
                && !self.had_row_for(case.cells.get(&Cell::Boss), edit.system, edit.calm..Tick::MAX)
    }
}
