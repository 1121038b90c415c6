//! Whether each system holds the hub's records, as far as it can.

use std::time::Duration;

use super::super::model::{self, Cell, Cells, MOST_ELEMENTS, WINDOW_DAYS, day_of};
use super::super::script::{FilterKind, Loss};
use super::super::truth::{Edit, Journalled, Passage};
use super::case::{Case, Oracle, Verdict, changes};
use crate::config::Operations;
use crate::store::Event;
use crate::{Record, Value};

impl Oracle<'_> {
    /// Whether a filter, here or in a system that retracts its copies, keeps this person's row from syncing now.
    pub(super) fn is_outside_filter(&self, case: &Case<'_>, at: usize) -> bool {
        let mut rows =
            self.world.systems[at].rows_of(case.person).map(|(_, row)| &row.fields).chain(case.record);
        rows.any(|fields| !self.passes(at, fields)) || self.may_be_withdrawn(case)
    }

    fn may_be_withdrawn(&self, case: &Case<'_>) -> bool {
        case.life.is_filterable && self.world.truth.systems.iter().any(|facts| facts.has_retracted)
    }

    /// Whether the hub has said that it leaves this cell of a row as found, and has had nothing new for it since.
    fn is_left_as_found(&self, case: &Case<'_>, at: usize, cell: &Cell, held: Option<&Value>) -> bool {
        let journal = || case.life.journal.iter().filter(|it| !it.is_rolled_back);
        let stands = |set_aside: &Journalled| {
            let news = || journal().filter(|it| changes(it, cell));
            // A change that was taken back before it was written is no news.
            let is_back = |it: &Journalled| {
                it.at > set_aside.calm && self.value_before(it, cell).as_ref() == case.cells.get(cell)
            };
            news().all(|it| it.at < set_aside.at || it.system == Some(at)) || news().any(is_back)
        };
        journal().filter(|entry| entry.system == Some(at)).any(|entry| match &entry.event {
            Event::SetAside { field, value, .. } if field == cell.field() => {
                self.journalled(entry, field.as_str(), value.as_ref()).get(cell) == held && stands(entry)
            }
            _ => false,
        })
    }

    fn value_before(&self, change: &Journalled, cell: &Cell) -> Option<Value> {
        let Event::Changed { field, before, .. } = &change.event else { return None };
        self.world.hub_cells(&Record::new().with(field, before.as_ref()?)).remove(cell)
    }

    fn passes(&self, system: usize, fields: &Record) -> bool {
        let (now, reach) = (self.world.now(), Duration::from_hours(24) * WINDOW_DAYS);
        match (
            self.world.systems[system].role.filter,
            fields.get("day").and(model::person_of(fields)).map(day_of),
        ) {
            (FilterKind::Pause | FilterKind::Retract, _) => {
                fields.text("kind").is_some_and(|kind| kind.starts_with('i'))
            }
            (FilterKind::Window, Some(day)) => day + reach >= now && day < now + reach,
            _ => true,
        }
    }

    pub(super) fn is_in_step(&self, case: &Case<'_>, at: usize) -> Verdict {
        let (world, system, name) = (self.world, &self.world.systems[at], self.name(at));
        let place = world.truth.places.get(&(case.person, at));
        let is_refused = system.poison.is_some_and(|(person, _)| person == case.person);
        if system.is_down
            || is_refused
            || place.is_some_and(|place| place.has_late_copy)
            || system.role.level == crate::Level::None
        {
            return Ok(());
        }
        let is_filtered = world.is_filtered(case.person, at);
        let may_be_withdrawn = self.may_be_withdrawn(case);
        let is_wanted = |record: &Record| self.passes(at, record) && !may_be_withdrawn;
        let (record, (id, row)) = match (case.record, system.rows_of(case.person).next()) {
            (Some(record), Some(row)) => (record, row),
            (Some(record), None) => {
                let is_untaken =
                    |edit: &Edit| edit.is_delete() && edit.system == at && edit.passage != Passage::Given;
                let stands = !world.gives(at, Operations::DELETE)
                    || is_filtered
                    || case.life.edits.iter().any(is_untaken);
                let may_stand = stands
                    && !world.mirrors(at)
                    && place
                        .is_some_and(|place| place.last_delete.is_some() || world.truth.state_lost.is_some());
                let is_owed = world.receives(at, Operations::CREATE) && is_wanted(record) && !may_stand;
                return if is_owed { Err(format!("P1: {name} lacks the record")) } else { Ok(()) };
            }
            (None, Some((id, _))) => {
                let is_copy = world.truth.rows.get(id).is_some_and(|facts| facts.made_by_user.is_none());
                let is_synced = world.gives(at, Operations::CREATE) && !self.may_have_outlived(case, at)
                    || is_copy && world.receives(at, Operations::DELETE) && !self.may_have_outlived(case, at);
                return if is_synced && !is_filtered {
                    Err(format!("P1: only {name} has the record"))
                } else {
                    Ok(())
                };
            }
            (None, None) => return Ok(()),
        };
        let is_paused =
            system.role.filter != FilterKind::Window && !(is_wanted(record) && self.passes(at, &row.fields));
        let is_out_of_window = system.role.filter == FilterKind::Window
            && is_filtered
            && (world.truth.rows.get(id).is_none_or(|facts| facts.made_by_user.is_some())
                || self.may_have_outlived(case, at));
        if is_paused || may_be_withdrawn || is_out_of_window || !world.receives(at, Operations::UPDATE) {
            return Ok(());
        }
        let (held, kept) =
            (system.cells(&row.fields), world.hub_cells(&model::damage(&system.habits, record.clone())));
        let own = world.truth.rows.get(id).map(|facts| &facts.own);
        let is_own = |cell: &Cell| own.is_some_and(|own| own.iter().any(|other| other.contends_with(cell)));
        let may_pass_for_copy = place.is_some_and(|place| place.has_raced_create)
            && world.truth.rows.get(id).is_some_and(|facts| facts.made_by_user.is_some());
        let is_limited = system.habits.loses(Loss::KeepsTwoElements);
        let has_joined_anew = || {
            let mut since =
                case.life.journal.iter().rev().take_while(|it| !matches!(it.event, Event::Created { .. }));
            case.was_made_anew()
                && since.any(|it| it.system == Some(at) && matches!(it.event, Event::Joined { .. }))
        };
        let is_right = |cell: &Cell| match (cell, held.get(cell), case.cells.get(cell)) {
            (_, held, hub) if held == hub || case.is_respelt(cell) => true,
            // A row that outlived an earlier record is its user's own, and nothing of it is cleared.
            (_, _, None)
                if !world.gives(at, Operations::UPDATE)
                    && !world.mirrors(at)
                    && (self.may_have_outlived(case, at) || is_filtered && has_joined_anew()) =>
            {
                true
            }
            // A user's row that passes for a create's copy looks as if they had cleared what it lacks.
            (_, None, _)
                if may_pass_for_copy && !world.gives(at, Operations::UPDATE) && !world.mirrors(at) =>
            {
                true
            }
            (Cell::Tag(_), Some(_), Some(_)) => system.habits.loses(Loss::DropsLabels),
            (Cell::Tag(_), None, _) => is_limited,
            (Cell::Boss, held, hub) => {
                let has_row = |boss: &Value| {
                    system
                        .rows
                        .values()
                        .any(|row| Value::from(row.person.0) == *boss && system.poison.is_none())
                };
                !self.is_steady(hub) || !self.is_steady(held) || !hub.is_none_or(has_row)
            }
            (_, held, _) => held == kept.get(cell),
        };
        let tags = |cells: &Cells| cells.keys().filter(|cell| matches!(cell, Cell::Tag(_))).count();
        let has_own_tags = own.is_some_and(|own| own.iter().any(|cell| matches!(cell, Cell::Tag(_))));
        match held.keys().chain(case.cells.keys()).find(|cell| {
            !is_right(cell) && !is_own(cell) && !self.is_left_as_found(case, at, cell, held.get(cell))
        }) {
            Some(cell) => Err(format!("P1: {name} differs in {cell:?}: it has {:?}", row.fields)),
            None if is_limited
                && !has_own_tags
                && !case.life.has_stray_respelling
                && !self.was_set_aside(case, at, &Cell::Tag(String::new()), 0)
                && world.gives(at, Operations::UPDATE)
                && tags(&held) < tags(&case.cells).min(MOST_ELEMENTS) =>
            {
                Err(format!("P1: {name} has room for more elements: it has {:?}", row.fields))
            }
            None => Ok(()),
        }
    }
}
