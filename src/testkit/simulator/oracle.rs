//! Whether a history's end keeps the promises.
//!
//! It does not merge. It asks of each value who entered it, and of each edit what became of it, and
//! accepts a loss only where it can itself name the later edit, the conflict or the limit behind it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::model::{self, Cell, Cells, MOST_ELEMENTS, Person};
use super::run::{WINDOW_DAYS, day_of};
use super::script::{Candour, FilterKind, Loss, Ranking, Script};
use super::truth::{Claim, Edit, Life, Novelty};
use super::world::World;
use crate::config::Operations;
use crate::store::Event;
use crate::{Record, RecordId, Reference, Value};

type Verdict = Result<(), String>;

pub struct Oracle<'a> {
    world: &'a World,
    policy: Ranking,
    records: BTreeMap<Person, Vec<&'a Record>>,
}

/// One person's case.
struct Case<'a> {
    person: Person,
    life: &'a Life,
    record: Option<&'a Record>,
    cells: Cells,
}

impl Case<'_> {
    /// Whether copies of an earlier record may have joined this one, without a base.
    fn was_made_anew(&self) -> bool {
        self.life.journal.iter().filter(|event| matches!(event, Event::Created { .. })).count() > 1
    }
}

impl<'a> Oracle<'a> {
    pub fn new(world: &'a World, records: &'a [(RecordId, Record)], script: &Script) -> Self {
        let mut by_person: BTreeMap<Person, Vec<&Record>> = BTreeMap::new();
        for (_, record) in records {
            by_person.entry(model::person_of(record).unwrap_or(Person(u32::MAX))).or_default().push(record);
        }
        Self { world, policy: script.policy, records: by_person }
    }

    pub fn convergence(&self) -> Verdict {
        self.each_case(|case| {
            (0..self.world.systems.len()).try_for_each(|system| self.is_in_step(case, system))
        })
    }

    pub fn everything(&self) -> Verdict {
        self.each_case(|case| {
            self.has_no_duplicate(case)?;
            self.invents_nothing(case)?;
            self.loses_no_edit(case)?;
            self.has_only_real_conflicts(case)?;
            self.stays_deleted(case)
        })?;
        self.convergence()
    }

    fn each_case(&self, check: impl Fn(&Case<'_>) -> Verdict) -> Verdict {
        if self.records.keys().any(|person| !self.world.truth.people.contains_key(person)) {
            return Err("P4: the hub has a record of nobody".to_owned());
        }
        self.world.truth.people.iter().filter(|(_, life)| !life.is_tangled).try_for_each(|(person, life)| {
            let record = self.records.get(person).and_then(|records| records.first().copied());
            let case = Case {
                person: *person,
                life,
                record,
                cells: record.map(|record| self.cells(record)).unwrap_or_default(),
            };
            check(&case).map_err(|breach| format!("{breach}; of {person:?} the hub has {record:?}"))
        })
    }

    fn cells(&self, fields: &Record) -> Cells {
        model::cells(fields, |value| match value {
            Value::Reference(Reference::Record(id)) => self.world.commits.people.get(id).copied(),
            _ => None,
        })
    }

    fn name(&self, system: usize) -> &str {
        self.world.systems[system].name
    }

    fn is_reconfigured(&self, system: usize) -> bool {
        self.world.truth.systems[system].was_reconfigured
    }

    /// Whether a reference to this person must always have been translatable.
    fn is_steady(&self, boss: Option<&Value>) -> bool {
        let Some(boss) = boss else { return true };
        let Some(person) = boss.as_integer().and_then(|number| u32::try_from(number).ok()).map(Person) else {
            return false;
        };
        let is_plain = |life: &Life| {
            !life.is_tangled
                && !life.is_filterable
                && !life.has_had_new_id
                && !life.edits.iter().any(Edit::is_delete)
        };
        let has_late_copy =
            self.world.truth.places.iter().any(|((other, _), place)| *other == person && place.has_late_copy);
        self.records.contains_key(&person)
            && self.world.truth.people.get(&person).is_some_and(is_plain)
            && !has_late_copy
    }

    /// Whether a user's delete, on some system, may have left this system's row outside the hub.
    fn may_have_outlived(&self, case: &Case<'_>, system: usize) -> bool {
        let is_spared = !self.world.receives(system, Operations::DELETE)
            || self.is_reconfigured(system)
            || !self.world.gives(system, Operations::CREATE);
        is_spared && case.life.edits.iter().any(Edit::is_delete)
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
            let may_enter = |edit: &&Edit| edit.is_given || self.is_reconfigured(edit.system);
            case.life
                .edits
                .iter()
                .filter(may_enter)
                .any(|edit| edit.cell == *cell && cell.fulfils(Some(value), edit.value.as_ref()))
        };
        if let Some((cell, value)) = case.cells.iter().find(|(cell, value)| !is_entered(cell, value)) {
            return Err(format!("P4: no user entered {value:?} in {cell:?}"));
        }
        if model::has_renamed_element(record)
            || record.elements("tags").len()
                != case.cells.keys().filter(|cell| matches!(cell, Cell::Tag(_))).count()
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
                && (is_partial(edit.system) || edit.is_unsure || edit.value.is_none() || !edit.is_given)
        };
        let is_set_aside = |event: &Event| matches!(event, Event::SetAside { field, value: Some(_) } if field == "to" || field == "from");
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
        self.world.truth.state_lost.is_none()
            && (0..self.world.systems.len())
                .all(|system| !self.is_reconfigured(system) && !self.world.is_filtered(case.person, system))
    }

    /// Whether `later` replaces `edit`: its user had been shown the value, or the hub could not show it to them.
    fn replaces(&self, case: &Case<'_>, later: &Edit, edit: &Edit) -> bool {
        let (world, system, Some(seen)) = (self.world, later.system, edit.seen) else { return true };
        if later.cell != edit.cell && !later.is_delete() {
            return false;
        }
        if system == edit.system {
            return later.at > edit.at;
        }
        if !later.is_given && !self.is_reconfigured(system) {
            return false;
        }
        let habits = &world.systems[system].habits;
        let landings =
            world.truth.places.get(&(case.person, system)).into_iter().flat_map(|place| &place.landings);
        let was_shown = landings.into_iter().any(|tick| (seen.0..later.at).contains(tick));
        let cannot_show = edit.novelty != Novelty::New
            || !habits.losses.is_empty()
            || !world.receives(system, Operations::UPDATE)
            || world.is_filtered(case.person, system)
            || later.is_unsure && !habits.is_exact();
        // The hub could not tell this edit from another that entered the same, so to replace one is to replace both.
        let mut twins = case
            .life
            .edits
            .iter()
            .filter(|other| other.cell == edit.cell && other.value == edit.value && other.at != edit.at);
        let replaces_twin = |twin: &Edit| {
            later.value != twin.value && later.at > twin.at && twin.at < edit.at
                || later.settled.is_none_or(|settled| seen.1 <= settled)
        };
        let was_entered_there = |twin: &Edit| twin.system == system && twin.at < later.at;
        was_shown
            || twins.any(|twin| if later.is_delete() { was_entered_there(twin) } else { replaces_twin(twin) })
            || edit.value.is_none() && later.novelty == Novelty::Baseless
            || later.is_delete() && world.owner == Some(system)
            || self.is_reconfigured(system)
            || cannot_show && later.settled.is_none_or(|settled| seen.1 < settled)
            || edit.cell == Cell::Boss && !later.is_delete()
    }

    /// The values that a journal entry holds for a cell.
    fn is_journalled(&self, edit: &Edit, field: &str, value: Option<&Value>, kept: Option<&Value>) -> bool {
        let fields = match (field, value) {
            ("when", Some(Value::Structure(members))) => members.clone(),
            (_, Some(value)) => Record::new().with(field, value),
            (_, None) => Record::new(),
        };
        let is_about_cell = match &edit.cell {
            Cell::Member(member) => field == "when" || field == *member,
            Cell::Tag(_) if value.is_none() && kept.is_some() => {
                kept.and_then(model::tag).is_some_and(|(cell, _)| cell == edit.cell)
            }
            cell => field == cell.field(),
        };
        is_about_cell
            && (edit.cell == Cell::Boss
                || edit.cell.fulfils(self.cells(&fields).get(&edit.cell), edit.value.as_ref()))
    }

    /// Whether a copy may have outlived an earlier record and joined late, which fills blanks.
    fn may_meet_old_copy(&self, case: &Case<'_>) -> bool {
        let may_have_kept =
            |at: usize| self.world.is_filtered(case.person, at) || self.may_have_outlived(case, at);
        case.was_made_anew() && (0..self.world.systems.len()).any(may_have_kept)
    }

    fn may_be_held_as_copy(&self, case: &Case<'_>, system: usize) -> bool {
        self.world.truth.places.get(&(case.person, system)).is_some_and(|place| place.has_late_copy)
    }

    /// Whether a user typed just what their system's declared limit leaves of another edit, which stands for it.
    fn is_declared_cut(&self, case: &Case<'_>, edit: &Edit) -> bool {
        let (habits, Cell::Single(field)) = (&self.world.systems[edit.system].habits, &edit.cell) else {
            return false;
        };
        let is_whole = |other: &Value| {
            let kept = model::damage(habits, Record::new().with(*field, other));
            edit.value.as_ref().is_some_and(|cut| cut != other && kept.get(field) == Some(cut))
        };
        let mut others = case.life.edits.iter().filter(|other| other.cell == edit.cell);
        habits.candour == Candour::Declares
            && habits.loses(Loss::CutsText)
            && others.any(|other| other.value.as_ref().is_some_and(is_whole))
    }

    fn loses_no_edit(&self, case: &Case<'_>) -> Verdict {
        let is_accounted_for = |edit: &Edit| {
            let is_in_journal = |event: &Event| match event {
                Event::Lost { field, value, kept } => {
                    let is_removal = matches!(edit.cell, Cell::Tag(_)) && edit.value.is_none();
                    !(is_removal && value.is_some())
                        && self.is_journalled(edit, field.as_str(), value.as_ref(), kept.as_ref())
                }
                Event::SetAside { field, value } => {
                    let may_be_damage = edit.is_unsure && !self.world.systems[edit.system].habits.is_exact()
                        || edit.cell == Cell::Boss;
                    may_be_damage && self.is_journalled(edit, field.as_str(), value.as_ref(), None)
                }
                _ => false,
            };
            case.record.is_some() && edit.cell.fulfils(case.cells.get(&edit.cell), edit.value.as_ref())
                || case.life.edits.iter().any(|later| self.replaces(case, later, edit))
                || case.life.journal.iter().any(is_in_journal)
                || self.world.is_filtered(case.person, edit.system)
                || self.may_have_outlived(case, edit.system)
                || self.may_be_held_as_copy(case, edit.system)
                || self.is_declared_cut(case, edit)
                || edit.value.is_none() && self.may_meet_old_copy(case)
                || edit.cell == Cell::Boss && !self.is_steady(edit.value.as_ref())
        };
        let is_due = |edit: &&Edit| edit.claim == Claim::Binding && !edit.is_delete();
        match case
            .life
            .edits
            .iter()
            .filter(is_due)
            .find(|edit| edit.seen.is_some() && !is_accounted_for(edit))
        {
            Some(edit) if edit.cell == Cell::Code => {
                Err(format!("P6: no user deleted what was made in {}", self.name(edit.system)))
            }
            Some(edit) => Err(format!(
                "P3: {:?} in {:?}, from {}, is lost",
                edit.value,
                edit.cell,
                self.name(edit.system)
            )),
            None => Ok(()),
        }
    }

    fn has_only_real_conflicts(&self, case: &Case<'_>) -> Verdict {
        for event in case.life.journal.iter().filter(|_| self.is_simple(case)) {
            let Event::Lost { field, value, kept } = event else { continue };
            let cell = match field.as_str() {
                "when" => Cell::Member("from"),
                "tags" => value.iter().chain(kept).find_map(model::tag).map_or(Cell::Code, |(cell, _)| cell),
                "boss" => continue,
                _ => ["a", "b", "kind"]
                    .into_iter()
                    .find(|single| field == single)
                    .map_or(Cell::Code, Cell::Single),
            };
            let rivals = Vec::from_iter(
                case.life.edits.iter().filter(|edit| edit.cell.contends_with(&cell) && edit.is_given),
            );
            let is_unaware =
                |later: &Edit, edit: &Edit| later.calm < edit.at || later.novelty == Novelty::Baseless;
            let collide = |edit: &Edit, later: &Edit| {
                edit.system != later.system && edit.at < later.at && is_unaware(later, edit)
            };
            let baseless = || rivals.iter().filter(|edit| edit.novelty == Novelty::Baseless);
            let are_of_two_rows =
                |a: &Edit, b: &Edit| a.at < b.at && (a.cell == b.cell || a.system != b.system);
            let has_join =
                case.was_made_anew() || rivals.iter().any(|a| baseless().any(|b| are_of_two_rows(a, b)));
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
                rivals.iter().any(|edit| edit.novelty == Novelty::Repeated || edit.claim == Claim::Excused);
            if let (Some(loser), Some(winner), false) =
                (author(value), author(kept), is_reverted || case.was_made_anew())
                && (self.policy == Ranking::Priority && loser < winner
                    || self.policy == Ranking::Reversed && loser > winner)
            {
                return Err(format!("P3: {value:?} lost to {kept:?} against the policy"));
            }
        }
        Ok(())
    }

    /// A delete that nothing opposed must have spread.
    fn stays_deleted(&self, case: &Case<'_>) -> Verdict {
        let last_entry = case.life.edits.iter().filter(|edit| !edit.is_delete()).map(|edit| edit.at).max();
        let is_unopposed = |edit: &&Edit| {
            edit.is_delete() && edit.is_given && !edit.is_unsure && Some(edit.calm) > last_entry
        };
        let is_owned = |edit: &&Edit| {
            !self.may_have_outlived(case, edit.system)
                || case.life.edits.iter().filter(|edit| edit.is_delete()).count() == 1
        };
        let has_references = case.life.edits.iter().any(|edit| edit.cell == Cell::Boss);
        match case.life.edits.iter().filter(is_unopposed).find(is_owned) {
            Some(edit)
                if case.record.is_some()
                    && self.is_simple(case)
                    && !case.life.was_reprieved
                    && !has_references =>
            {
                Err(format!("P6: the delete in {} did not spread", self.name(edit.system)))
            }
            _ => Ok(()),
        }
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

    fn is_in_step(&self, case: &Case<'_>, at: usize) -> Verdict {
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
        let may_be_withdrawn = is_filtered
            && (0..world.systems.len())
                .any(|at| world.systems[at].role.filter == FilterKind::Retract || self.is_reconfigured(at));
        let is_wanted = |record: &Record| self.passes(at, record) && !may_be_withdrawn;
        let (record, (id, row)) = match (case.record, system.rows_of(case.person).next()) {
            (Some(record), Some(row)) => (record, row),
            (Some(record), None) => {
                let stands = !world.gives(at, Operations::DELETE) || is_filtered || self.is_reconfigured(at);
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
                    || is_copy && world.receives(at, Operations::DELETE);
                return if is_synced && !is_filtered && !self.is_reconfigured(at) {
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
            && world.truth.rows.get(id).is_none_or(|facts| facts.made_by_user.is_some());
        if is_paused || may_be_withdrawn || is_out_of_window || !world.receives(at, Operations::UPDATE) {
            return Ok(());
        }
        let (held, kept) =
            (system.cells(&row.fields), self.cells(&model::damage(&system.habits, record.clone())));
        let own = world.truth.rows.get(id).map(|facts| &facts.own);
        let is_own = |cell: &Cell| own.is_some_and(|own| own.iter().any(|other| other.contends_with(cell)));
        let is_limited = system.habits.loses(Loss::KeepsTwoElements);
        let is_right = |cell: &Cell| match (cell, held.get(cell), case.cells.get(cell)) {
            (_, held, hub) if held == hub => true,
            // A row that outlived an earlier record is its user's own, and nothing of it is cleared.
            (_, _, None)
                if !world.gives(at, Operations::UPDATE)
                    && !world.mirrors(at)
                    && self.may_have_outlived(case, at) =>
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
        match held.keys().chain(case.cells.keys()).find(|cell| !is_right(cell) && !is_own(cell)) {
            Some(cell) => Err(format!("P1: {name} differs in {cell:?}: it has {:?}", row.fields)),
            None if is_limited
                && !has_own_tags
                && world.gives(at, Operations::UPDATE)
                && tags(&held) < tags(&case.cells).min(MOST_ELEMENTS) =>
            {
                Err(format!("P1: {name} has room for more elements: it has {:?}", row.fields))
            }
            None => Ok(()),
        }
    }
}
