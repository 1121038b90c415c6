//! What users do to the systems.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dice::Dice;
use super::model::{self, Cell, Cells, Person, RENAMED};
use super::script::{FeedKind, FilterKind, Loss};
use super::system::Stored;
use super::tally::{Excuse, Reached};
use super::truth::{Edit, Passage, Source};
use super::world::{World, trace};
use crate::config::Operations;
use crate::store::Event;
use crate::{Level, Record, RowId, Value};

/// How many earlier states of a row a revert may go back.
const UNDO_DEPTH: usize = 2;

impl World {
    /// One user does one thing. What is impossible in the drawn system is drawn again.
    pub fn user_acts(&mut self, seed: u64) {
        let dice = &mut Dice::new(seed);
        self.actions += 1;
        for attempt in 0.. {
            // A row that the hub has just written is where most races are.
            let recent = self
                .truth
                .places
                .iter()
                .filter_map(|(place, facts)| Some((*facts.landings.last()?, *place)))
                .max();
            let (person, system) = match recent.filter(|_| dice.percent(25)) {
                Some((_, place)) => place,
                None => (
                    Person(dice.below(self.most_people as usize + attempt / 40) as u32),
                    dice.below(self.systems.len()),
                ),
            };
            let person = person.min(Person(self.truth.people.len() as u32));
            if self.truth.places.get(&(person, system)).is_some_and(|place| place.has_late_copy) {
                continue;
            }
            let row = dice.pick(self.systems[system].rows_of(person).map(|(id, _)| id.clone()));
            let is_done = match (row, dice.below(100)) {
                (None, 0..25) => self.create(system, person, dice),
                (None, 25..60) => self.restore(system, person),
                (None, _) => false,
                (Some(_), 0) => dice.percent(20) && self.create(system, person, dice),
                (Some(id), 1..7) => self.delete(system, &id),
                (Some(id), 7..20) => self.revert(system, &id, dice),
                (Some(id), _) => self.edit(system, &id, dice),
            };
            if is_done {
                return;
            }
        }
    }

    /// A value that nobody has entered before. No two start or end alike.
    fn token(&mut self, prefix: char) -> String {
        self.tokens += 1;
        let letter = |place: u32| char::from(b'a' + (self.tokens / place % 26) as u8);
        format!("{prefix}{}{}{}", letter(676), letter(26), letter(1))
    }

    fn text(&mut self, system: usize) -> Value {
        let token = self.token('a');
        if self.systems[system].habits.loses(Loss::CutsText) {
            token.into()
        } else {
            format!("{token}+{token}").into()
        }
    }

    fn element(&mut self, system: usize, key: &str) -> Value {
        match self.systems[system].habits.loses(Loss::DropsLabels) {
            true => Record::new().with("value", key).into(),
            false => Value::labelled(key, &self.token('l')),
        }
    }

    fn kind(&mut self, dice: &mut Dice) -> Value {
        let is_out =
            self.systems.iter().any(|system| system.role.filter != FilterKind::None) && dice.percent(40);
        self.token(if is_out { 'o' } else { 'i' }).into()
    }

    fn create(&mut self, system: usize, person: Person, dice: &mut Dice) -> bool {
        let mut fields =
            Record::new().with("code", person.0).with("a", self.text(system)).with("b", self.token('b'));
        fields =
            fields.with("from", self.token('f')).with("to", self.token('t')).with("kind", self.kind(dice));
        let key = if dice.percent(40) && !self.systems[system].habits.loses(Loss::RenamesElement) {
            RENAMED[0].to_owned()
        } else {
            self.token('e')
        };
        fields.insert("tags", Value::list([self.element(system, &key)]));
        if dice.percent(50) {
            fields.insert("uid", format!("u{}", person.0));
        }
        if person.0 % 2 == 1 && self.systems.iter().any(|system| system.role.filter == FilterKind::Window) {
            fields.insert("day", model::day_of(person));
        }
        let (id, fields) =
            (self.systems[system].new_id(person), model::damage(&self.systems[system].habits, fields));
        self.tally.reach(Reached::Create);
        let is_successor = self.truth.place(person, system).last_row.is_some();
        self.bring(
            system,
            &id,
            Stored { person, fields, change: 0, modified: self.now(), key: None, is_unreadable: false },
        );
        // The hub may take it for the earlier row under a new id, and so what it lacks for cleared.
        if is_successor {
            self.enter_blanks(system, &id, person);
        }
        true
    }

    fn restore(&mut self, system: usize, person: Person) -> bool {
        let Some((id, stored)) = self.systems[system].bin.remove(&person) else { return false };
        self.tally.reach(Reached::Restore);
        self.truth.life(person).has_stray_respelling |= model::has_renamed_element(&stored.fields);
        let is_successor = self.truth.place(person, system).last_row.as_ref() != Some(&id);
        self.bring(system, &id, stored);
        // What was cleared just before the delete can reach the hub only now.
        let over = self.last_known(&id);
        for (cell, at) in self.truth.row(&id).authors.clone() {
            if matches!(self.truth.life(person).edits[at], Edit { value: None, seen: None, .. }) {
                self.enter(system, &id, person, (&cell, None), &over, Source::OldRow);
            }
        }
        // What it lacks is cleared if the hub takes it for a later row, and stands if edits are no longer taken.
        if is_successor || self.truth.disturbed.is_some() && !self.gives(system, Operations::UPDATE) {
            self.enter_blanks(system, &id, person);
        }
        true
    }

    /// A row appears by a user's hand.
    fn bring(&mut self, system: usize, id: &RowId, stored: Stored) {
        let person = stored.person;
        let has_twin = self.systems[system].rows_of(person).next().is_some();
        let place = self.truth.place(person, system);
        place.has_raced_create |= place.had_create_in_doubt;
        let earlier = place.last_row.replace(id.clone());
        self.truth.life(person).is_tangled |= has_twin;
        // The hub may take it for the earlier row under a new id. A person who has had two at once may have two records.
        let (at, is_tangled) = (&self.systems[system], self.truth.life(person).is_tangled);
        let deleted =
            at.retired.iter().map(|(id, row)| (id, row)).chain(at.bin.get(&person).map(|it| (&it.0, &it.1)));
        let others = deleted.filter(|(_, row)| is_tangled && row.person == person).map(|(id, _)| id.clone());
        for earlier in Vec::from_iter(others.chain(earlier)) {
            self.truth
                .row(&earlier)
                .known
                .clone()
                .into_iter()
                .for_each(|cells| self.truth.row(id).know(cells));
        }
        let tick = self.truth.next_tick();
        let row = self.truth.row(id);
        row.made_by_user = Some(tick);
        row.was_shown = false;
        row.know(Cells::new());
        self.change(system, id, person, Some(stored));
    }

    pub fn delete(&mut self, system: usize, id: &RowId) -> bool {
        let Some(stored) = self.systems[system].rows.get(id).cloned() else { return false };
        self.tally.reach(Reached::Delete);
        self.change(system, id, stored.person, None);
        self.truth.place(stored.person, system).last_delete = Some(self.truth.tick);
        let calm = self.truth.calm;
        self.truth.place(stored.person, system).stale_since.get_or_insert(calm);
        let (at, person, system) = (system, stored.person, &mut self.systems[system]);
        let older = system.bin.insert(stored.person, (id.clone(), Stored { is_unreadable: false, ..stored }));
        system.retired.extend(older);
        self.excuse_if_successor(at, person);
        true
    }

    fn revert(&mut self, system: usize, id: &RowId, dice: &mut Dice) -> bool {
        let states = self.systems[system]
            .log
            .iter()
            .rev()
            .filter(|entry| entry.id == *id)
            .filter_map(|entry| entry.before.clone());
        let (Some(fields), Some(stored)) =
            (dice.pick(states.take(UNDO_DEPTH)), self.systems[system].rows.get(id).cloned())
        else {
            return false;
        };
        if fields == stored.fields
            || model::has_renamed_element(&fields) && !model::has_renamed_element(&stored.fields)
        {
            return false;
        }
        self.tally.reach(Reached::Revert);
        self.change(system, id, stored.person, Some(Stored { fields, ..stored }));
        true
    }

    pub fn edit(&mut self, system: usize, id: &RowId, dice: &mut Dice) -> bool {
        let Some(mut stored) = self.systems[system].rows.get(id).cloned() else { return false };
        let (before, mut tags) = (stored.fields.clone(), stored.fields.elements("tags").to_vec());
        let (fields, at) = (&mut stored.fields, dice.below(tags.len()));
        match dice.below(20) {
            0..4 => _ = fields.insert("a", self.text(system)),
            4..6 => _ = fields.insert("b", self.token('b')),
            6 => _ = fields.remove(dice.one_of(["a", "b", "to", "boss"])),
            7..9 => _ = fields.insert("from", self.token('f')),
            9..11 => *fields = fields.clone().with("from", self.token('f')).with("to", self.token('t')),
            11 => _ = fields.insert("kind", self.kind(dice)),
            12..14 => {
                _ = dice
                    .pick(self.systems[system].rows.keys())
                    .map(|boss| fields.insert("boss", Value::reference(boss)))
            }
            14..17 => {
                let key = self.token('e');
                tags.insert(at, self.element(system, &key));
            }
            17..19 if !tags.is_empty() => _ = tags.remove(at),
            _ if let Some(Value::Structure(parts)) = tags.get_mut(at) => {
                _ = parts.insert("label", self.token('l'))
            }
            _ => {}
        }
        match tags.is_empty() {
            true => fields.remove("tags"),
            false => fields.insert("tags", tags),
        };
        // A system's own users cannot enter what it cannot hold.
        if *fields == before || model::damage(&self.systems[system].habits, fields.clone()) != *fields {
            return false;
        }
        if dice.percent(30) {
            fields.insert("stamp", self.token('s'));
        }
        // Where the hub cannot update a row, it cannot keep track of which element was renamed to which.
        self.truth.life(stored.person).has_stray_respelling |=
            model::has_renamed_element(&before) && !self.receives(system, Operations::UPDATE);
        self.tally.reach(Reached::Edit);
        let is_damaged =
            !self.systems[system].habits.losses.is_empty() && self.truth.row(id).made_by_user.is_none();
        self.tally.reach_if(is_damaged, Reached::EditOfDamagedRow);
        self.tally.reach_if(self.systems[system].role.level == Level::InboundOnly, Reached::UntakenEdit);
        self.change(system, id, stored.person, Some(stored));
        true
    }

    /// Stores what a user did, and tells the oracle of each cell that it changed.
    fn change(&mut self, system: usize, id: &RowId, person: Person, row: Option<Stored>) {
        let (now, fields) = (self.now(), row.as_ref().map(|row| row.fields.clone()));
        let before = self.systems[system].store(id, row, now).map(|old| old.fields);
        match (&before, &fields) {
            (Some(before), Some(after)) => {
                trace!(self, "  user edits {id}: {:?}", Vec::from_iter(before.diff(after).iter()))
            }
            (None, Some(after)) => trace!(self, "  user makes {id}: {after}"),
            (_, None) => trace!(self, "  user deletes {id}"),
        }
        let [old, new] = [&before, &fields].map(|fields| {
            Arc::new(fields.as_ref().map(|fields| self.systems[system].cells(fields)).unwrap_or_default())
        });
        let over = if before.is_some() { old.clone() } else { self.last_known(id) };
        let is_restored = before.is_none() && self.truth.row(id).changed > 0;
        // Such a feed can miss a change that undoes one which the hub read ahead of its token.
        self.truth.systems[system].is_blind |=
            self.systems[system].habits.feed == FeedKind::NetChanges && self.truth.session_began.is_some();
        let cells: BTreeSet<&Cell> =
            if fields.is_some() { old.keys().chain(new.keys()).collect() } else { [&Cell::Code].into() };
        let has_moved_boss = before
            .as_ref()
            .zip(fields.as_ref())
            .is_some_and(|(before, after)| before.get("boss") != after.get("boss"));
        for cell in cells
            .into_iter()
            .filter(|cell| old.get(cell) != new.get(cell) || **cell == Cell::Boss && has_moved_boss)
        {
            let source = match before {
                None if is_restored && *cell != Cell::Code => Source::OldRow,
                None => Source::NewRow,
                Some(_) => self.source_of(person, cell, new.get(cell)),
            };
            self.enter(system, id, person, (cell, new.get(cell)), &over, source);
        }
        let (tick, facts) = (self.truth.next_tick(), self.truth.row(id));
        (facts.changed, facts.edited) = (tick, tick);
        if let Some(fields) = fields {
            self.note_group_and_kind(person, &fields);
            let feigns = self.feigns_landing(system, id, &fields);
            self.truth.life(person).is_tangled |= feigns;
            self.truth.place(person, system).has_feigned_write |= feigns;
            self.excuse_if_successor(system, person);
        }
    }

    /// While the hub has yet to take a row's delete, it may take the person's other row for that one under a new id. An
    /// edit to what the deleted row held is then no edit.
    fn excuse_if_successor(&mut self, at: usize, person: Person) {
        let (system, truth) = (&self.systems[at], &mut self.truth);
        let is_untaken = Some(truth.systems[at].checkpoint) < truth.place(person, at).last_delete;
        let deleted = system.bin.get(&person).and_then(|it| truth.rows.get(&it.0)).filter(|_| is_untaken);
        let (Some(deleted), Some(life)) = (deleted, truth.people.get_mut(&person)) else { return };
        let rows = system.rows_of(person).filter_map(|(id, _)| truth.rows.get(id));
        for at in rows.filter(|row| row.may_be_unlinked()).flat_map(|row| row.authors.values()) {
            let Edit { cell, value: Some(value), source: Source::Repeated, excuse, .. } =
                &mut life.edits[*at]
            else {
                continue;
            };
            if deleted.known.iter().any(|known| known.get(cell) == Some(value)) {
                excuse.get_or_insert(Excuse::Invisible);
            }
        }
    }

    /// Whether a row is just as an unconditional write that is still on its way would leave it. When that
    /// lands, nobody can tell which of the two was the user.
    fn feigns_landing(&self, system: usize, id: &RowId, fields: &Record) -> bool {
        let system = &self.systems[system];
        let is_feigned = |write: &crate::Write| {
            let crate::Write::Update(update) = write else { return false };
            let mut landed = fields.clone();
            landed.apply(&update.changes);
            update.id == *id && system.cells(&model::damage(&system.habits, landed)) == system.cells(fields)
        };
        !system.habits.versions.are_checked() && system.late.iter().any(|late| is_feigned(&late.write))
    }

    /// Notes whether a user typed a late write's values between the hub's read and its sending that write.
    pub fn note_if_feigned(&mut self, system: usize, write: &crate::Write) {
        let crate::Write::Update(crate::Update { id, changes, .. }) = write else { return };
        let Some(Stored { person, fields, .. }) = self.systems[system].rows.get(id).cloned() else { return };
        let (Some(row), Some(life)) = (self.truth.rows.get(id), self.truth.people.get(&person)) else {
            return;
        };
        let is_typed = |(cell, at): (&Cell, &usize)| {
            life.edits[*at].at > row.last_shown && changes.iter().any(|it| it.0 == cell.field())
        };
        let feigns = row.authors.iter().any(is_typed) && self.feigns_landing(system, id, &fields);
        self.truth.place(person, system).has_feigned_write |= feigns;
    }

    /// A user who edits or moves a row that outlived its record has made it their own, as it stands. So has one
    /// who changes the copy of a create in doubt past knowing.
    pub fn adopt_if_outlived(&mut self, system: usize, id: &RowId, makes_record: bool) {
        let binned = self.systems[system].bin.values().find(|it| it.0 == *id).map(|it| &it.1);
        let Some(Stored { person, fields, key, .. }) = self.systems[system].rows.get(id).or(binned).cloned()
        else {
            return;
        };
        let is_lost_copy = makes_record
            && key.is_some()
            && self.systems[system].habits.creates == crate::Creates::Unkeyed
            && self.truth.place(person, system).had_create_in_doubt;
        let is_spared = self.truth.systems[system].has_spared_rows || self.is_filtered(person, system);
        let written = self.truth.place(person, system).landings.last().copied();
        let row = self.truth.row(id);
        let (is_edited, authors) = (written.is_some_and(|tick| row.edited > tick), row.authors.clone());
        let life = self.truth.life(person);
        let was_deleted = life.journal.iter().any(|it| matches!(it.event, Event::Deleted { .. }));
        let has_outlived = is_spared && was_deleted && (is_edited || life.has_had_new_id);
        if !(has_outlived || is_lost_copy && is_edited) {
            return;
        }
        life.has_stray_respelling |= model::has_renamed_element(&fields);
        for at in authors.values() {
            if life.edits[*at].passage == Passage::Withheld {
                life.edits[*at].passage = Passage::Perhaps;
            }
        }
        self.note_group_and_kind(person, &fields);
        for (cell, value) in
            self.systems[system].cells(&fields).iter().filter(|it| !authors.contains_key(it.0))
        {
            self.enter(system, id, person, (cell, Some(value)), &Arc::default(), Source::OldRow);
        }
    }

    /// The hub cannot but take what a late write has left in a row for a user's doing.
    pub fn enter_as_users(&mut self, system: usize, id: &RowId, person: Person, fields: &Record) {
        self.truth.life(person).has_stray_respelling |= model::has_renamed_element(fields);
        self.note_group_and_kind(person, fields);
        let over = self.last_known(id);
        for (cell, value) in &self.systems[system].cells(fields) {
            self.enter(system, id, person, (cell, Some(value)), &over, Source::OldRow);
        }
        self.enter_blanks(system, id, person);
    }

    /// Counts every cell that the row lacks as cleared by its user.
    pub fn enter_blanks(&mut self, system: usize, id: &RowId, person: Person) {
        let over = self.last_known(id);
        let cells = self.systems[system]
            .rows
            .get(id)
            .map(|row| self.systems[system].cells(&row.fields))
            .unwrap_or_default();
        let blanks = self
            .truth
            .life(person)
            .edits
            .iter()
            .map(|edit| edit.cell.clone())
            .filter(|cell| !cells.contains_key(cell));
        for cell in BTreeSet::from_iter(blanks) {
            self.enter(system, id, person, (&cell, None), &over, Source::OldRow);
        }
    }

    pub fn note_group_and_kind(&mut self, person: Person, fields: &Record) {
        let life = self.truth.life(person);
        life.pairs.push(["from", "to"].map(|member| fields.get(member).cloned()));
        life.is_filterable |=
            fields.get("day").is_some() || fields.text("kind").is_none_or(|kind| kind.starts_with('o'));
    }

    /// What a row that appears stands in place of, as far as the hub can know.
    fn last_known(&mut self, id: &RowId) -> Arc<Cells> {
        Arc::new(
            self.truth.row(id).known.iter().rfind(|known| !known.is_empty()).cloned().unwrap_or_default(),
        )
    }

    fn source_of(&mut self, person: Person, cell: &Cell, value: Option<&Value>) -> Source {
        let is_same = |edit: &Edit| edit.cell == *cell && edit.value.as_ref() == value;
        if self.truth.life(person).edits.iter().any(is_same) { Source::Repeated } else { Source::New }
    }

    /// Whether a create in doubt could have left this row as it stands.
    fn passes_for_copy(&self, system: usize, id: &RowId) -> bool {
        let Some(row) = self.systems[system].rows.get(id) else { return false };
        let (cells, may_drop) =
            (self.systems[system].cells(&row.fields), !self.systems[system].habits.is_predictable());
        let is_left_of = |sent: &Cells| {
            *sent == cells || may_drop && cells.iter().all(|(cell, value)| sent.get(cell) == Some(value))
        };
        self.truth.places.get(&(row.person, system)).is_some_and(|place| place.awaited.iter().any(is_left_of))
    }

    /// Records one value as entered by a user, and works out how far the hub is bound to keep it.
    pub fn enter(
        &mut self,
        system: usize,
        id: &RowId,
        person: Person,
        (cell, value): (&Cell, Option<&Value>),
        over: &Arc<Cells>,
        source: Source,
    ) {
        let (at, calm) = (self.truth.next_tick(), self.truth.calm);
        let (shown, place) = (self.truth.row(id).last_shown, self.truth.place(person, system));
        // A row that was deleted before our write could be read back shows its result only when it is restored.
        let hides_write = place.last_row.as_ref() == Some(id)
            && place.last_fields.as_ref().is_none_or(|fields| fields.iter().any(|it| it == cell.field()))
            && place
                .landings
                .last()
                .is_some_and(|landed| shown < *landed && Some(*landed) < place.last_delete);
        let is_unsure = place.unsure_until.is_some() || hides_write;
        let [creates, updates, deletes] =
            [Operations::CREATE, Operations::UPDATE, Operations::DELETE].map(|it| self.gives(system, it));
        let is_known_gone =
            self.truth.place(person, system).last_delete.is_some_and(|deleted| deleted < calm)
                && self.truth.state_lost < Some(calm);
        let calm = self.truth.place(person, system).stale_since.filter(|_| !updates).unwrap_or(calm);
        let is_mirrored = self.mirrors(system) && self.receives(system, Operations::UPDATE);
        let is_as_sent = match cell {
            Cell::Code => self.passes_for_copy(system, id),
            _ => self.truth.place(person, system).awaited.iter().any(|sent| sent.get(cell) == value),
        };
        let row = self.truth.row(id);
        let passage = match (cell, value) {
            (Cell::Code, None) if deletes => Passage::Given,
            (Cell::Code, Some(_)) if creates => Passage::Given,
            (Cell::Code, _) => Passage::Withheld,
            _ if updates => Passage::Given,
            _ if creates && row.may_be_unlinked() => Passage::Perhaps,
            _ => Passage::Withheld,
        };
        // A restored row is as the hub last knew it, apart from being there.
        let is_invisible = match (cell, value) {
            _ if source == Source::OldRow => true,
            (Cell::Code, Some(_)) => {
                is_as_sent || !over.is_empty() && !is_known_gone && (row.changed > 0 || !updates)
            }
            _ => is_as_sent || row.known.iter().chain(&row.awaited).any(|known| known.get(cell) == value),
        };
        let is_unlinked = row.may_be_unlinked();
        if !updates && !is_mirrored {
            row.own.insert(cell.clone());
        }
        let edits = &mut self.truth.life(person).edits;
        edits.push(Edit {
            system,
            cell: cell.clone(),
            value: value.cloned(),
            over: over.clone(),
            at,
            calm,
            source,
            passage,
            is_unsure,
            is_unlinked,
            excuse: is_invisible.then_some(Excuse::Invisible),
            seen: None,
            settled: None,
            fate: None,
        });
        let at = edits.len() - 1;
        self.truth.row(id).authors.insert(cell.clone(), at);
    }
}
