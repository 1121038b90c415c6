//! Taking a row's changes into its record, cell by cell.

use std::collections::BTreeSet;

use super::damage::{self, Loss};
use super::echo::TypedOver;
use super::{Effects, Scene, Side, elements, rank, references, track_record, unconfirmed};
use crate::config::{Contender, Operations, Rule, Winner};
use crate::record::{FieldName, Record, Value};
use crate::store::{CellId, Event, HubRecord, Key, Link, Origin};

pub struct Merge<'a> {
    pub scene: Scene<'a>,
    pub record: &'a mut HubRecord,
    pub link: &'a mut Link,
    /// Where the incoming values come from.
    pub origin: Origin,
    pub typed_over: TypedOver,
    pub effects: &'a mut Effects,
}

/// What a merge found.
#[derive(Default)]
pub struct Merged {
    /// A user's edit was offered to the hub, whether or not it won.
    pub edited: bool,
    /// A user's edit was not, because this context does not give that field.
    pub strayed: bool,
    pub hub_changed: bool,
    /// The references that the user edited, even to what the hub had already.
    pub cells: Vec<CellId>,
}

/// One cell, and a field that belongs to it.
pub struct Cell<'a> {
    pub id: CellId,
    pub field: &'a FieldName,
}

impl Merge<'_> {
    /// `base` is what the system last held, and `observed` what it holds now, both as the hub sees them.
    pub fn run(mut self, base: &Record, observed: &Record) -> Merged {
        let (side, domain, before) = (self.scene.side, self.scene.domain(), self.record.fields.clone());
        let mut merged = Merged::default();
        if self.link.terms == 0 && self.adds_nothing(observed) {
            self.link.agreed = before;
            return merged;
        }
        let mut done = BTreeSet::new();
        for field in self.fields_to_visit(base, observed) {
            let (seen, now) = (base.get(&field), observed.get(&field));
            // A field that the system no longer carries has not been edited. One that it now holds just as much
            // of as it has room for may have been.
            let is_cut = seen.zip(now).is_some_and(|(seen, now)| explains(side, &field, seen, now));
            if is_cut && side.gives_edit(&field) {
                let cut = elements::differing(base.elements(&field), observed.elements(&field));
                unconfirmed::leave(self.scene, self.link, &field, &cut, observed, self.effects);
            }
            let is_loss = is_cut || now.is_none() && side.translator.lacks(&field);
            let is_edit = !elements::same(domain, &field, seen, now) && !is_loss;
            let joins = !self.is_left_as_found(&field)
                && (self.has_no_base(&field)
                    || self.link.strayed.contains(&field) && side.gives_edit(&field));
            // A new mapping may read another value, of which nobody has been told.
            let is_left = self.link.unconfirmed.contains(&CellId { field: field.clone(), element: None });
            if is_left && !is_cut && self.link.terms > 0 && self.has_no_base(&field) {
                unconfirmed::leave(self.scene, self.link, &field, &[], observed, self.effects);
            }
            if self.link.terms > 0 && side.terms.of(&field).write_since > self.link.terms {
                self.offer(&field);
            }
            match domain.rule(&field) {
                Rule::Volatile => {}
                Rule::Identity if joins => self.fill_identity(&field, now),
                Rule::Identity => {}
                _ if !joins && !is_edit => {}
                _ if !side.gives_edit(&field) => {
                    merged.strayed |= is_edit && !joins;
                    self.leave(&field, now, joins);
                }
                _ if done.contains(&field) => {}
                rule => {
                    merged.edited |= is_edit && self.link.terms > 0;
                    if self.link.terms > 0 && side.targets.contains_key(&field) {
                        merged.cells.extend(elements::changed_in(domain, &field, base, observed));
                    }
                    // A join would fill in what a user has just removed, so that is merged after it.
                    let is_removal = is_edit
                        && match rule {
                            Rule::Set(key) => {
                                elements::pair(key, base.elements(&field), observed.elements(&field))
                                    .contains(&None)
                            }
                            _ => now.map_or(0, |it| it.elements().len()) < base.elements(&field).len(),
                        };
                    match rule {
                        Rule::Set(key) if joins && is_removal => {
                            self.join_set(&field, key, base.elements(&field));
                            self.edit_set(&field, key, base.elements(&field), observed.elements(&field));
                        }
                        _ if joins && is_removal => {
                            self.join_unit(&field, base, base);
                            self.edit_unit(&field, base, observed);
                        }
                        Rule::Set(key) if joins => self.join_set(&field, key, observed.elements(&field)),
                        Rule::Set(key) => {
                            self.edit_set(&field, key, base.elements(&field), observed.elements(&field))
                        }
                        _ if joins => self.join_unit(&field, base, observed),
                        _ => self.edit_unit(&field, base, observed),
                    }
                    for member in domain.unit(&field) {
                        if side.gives_edit(&member) {
                            self.link.strayed.remove(&member);
                        }
                        done.insert(member);
                    }
                }
            }
        }
        merged.hub_changed = !elements::same_content(domain, &before, &self.record.fields);
        if merged.hub_changed {
            self.take_volatile(observed);
            // What is computed for this system follows from its user's edits too.
            for field in side.translator.implicit_fields().filter(|field| side.translator.is_computed(field))
            {
                if side.translator.write(field, &before) != side.translator.write(field, &self.record.fields)
                {
                    self.offer(field);
                }
            }
        }
        merged
    }

    /// Whether a joining row is just the record, and too low in rank to become the origin of any cell.
    fn adds_nothing(&self, observed: &Record) -> bool {
        let (side, record) = (self.scene.side, &*self.record);
        let origins = record.origins.values().chain([&record.origin]).map(|origin| &origin.connector);
        side.translator.is_transparent()
            && side.gives.contains(Operations::UPDATE)
            && self.link.strayed.is_empty()
            && rank::always_win(self.scene.collection, origins, &side.connector)
            && *observed == record.fields
    }

    fn fields_to_visit(&self, base: &Record, observed: &Record) -> BTreeSet<FieldName> {
        let mut fields: BTreeSet<FieldName> =
            base.differences(observed).map(|(field, ..)| field.clone()).collect();
        fields.extend(self.link.strayed.iter().cloned());
        if self.link.terms < self.scene.side.terms.revision {
            let all = observed
                .iter()
                .chain(self.record.fields.iter())
                .chain(self.link.agreed.iter())
                .map(|(field, _)| field);
            fields.extend(all.chain(self.scene.side.translator.implicit_fields()).cloned());
        }
        fields
    }

    /// Such a value is not joined after a change of configuration, since it may still be the system's own.
    fn is_left_as_found(&self, field: &FieldName) -> bool {
        let is_in_unit =
            |cell: &CellId| cell.element.is_none() && self.scene.domain().unit(field).contains(&cell.field);
        self.link.terms > 0 && self.link.unconfirmed.iter().any(is_in_unit)
    }

    fn has_no_base(&self, field: &FieldName) -> bool {
        self.link.terms == 0 || self.scene.side.terms.of(field).read_since > self.link.terms
    }

    pub fn offer(&mut self, field: &FieldName) {
        if self.scene.side.receives_edit(field) && elements::counts(self.scene.domain(), field) {
            self.link.offers.insert(field.clone());
        }
    }

    /// The row's value does not enter the hub. It is reverted, or stands until the hub changes that cell.
    fn leave(&mut self, field: &FieldName, value: Option<&Value>, joins: bool) {
        let (side, hub) = (self.scene.side, self.record.fields.get(field));
        let differs = !elements::same(self.scene.domain(), field, hub, value);
        if joins {
            // What the hub has is owed to a newly joined row, but nothing of the row's own is cleared.
            let shared = match self.scene.domain().rule(field) {
                Rule::Set(key) => {
                    let row = value.map_or(&[][..], Value::elements);
                    let pairs = elements::pair(key, row, self.record.fields.elements(field));
                    elements::to_value(
                        row.iter()
                            .zip(pairs)
                            .filter(|(_, pair)| pair.is_some())
                            .map(|(element, _)| element.clone()),
                    )
                }
                _ => value.filter(|_| hub.is_some()).cloned(),
            };
            self.link.agreed.put(field, shared.as_ref());
        }
        if side.mirrors(field) {
            self.offer(field);
        } else if differs && (value.is_some() || !joins) && side.translator.meaning(field).is_some() {
            self.link.strayed.insert(field.clone());
        } else {
            self.link.strayed.remove(field);
        }
    }

    fn fill_identity(&mut self, field: &FieldName, value: Option<&Value>) {
        let is_wanted = self.record.fields.get(field).is_none() && self.scene.side.gives_edit(field);
        if let Some(value) = value.filter(|value| is_wanted && !value.is_blank()) {
            self.set_field(field, Some(value));
        }
    }

    fn take_volatile(&mut self, observed: &Record) {
        for (field, value) in observed.iter() {
            if *self.scene.domain().rule(field) == Rule::Volatile && self.scene.side.gives_edit(field) {
                self.set_field(field, Some(value));
            }
        }
    }

    fn set_field(&mut self, field: &FieldName, value: Option<&Value>) {
        let before = self.record.fields.get(field).cloned();
        self.note_change(field, before.as_ref(), value);
        self.record.fields.put(field, value);
    }

    pub fn note_change(&mut self, field: &FieldName, before: Option<&Value>, after: Option<&Value>) {
        if before != after {
            self.record.keys = None;
            let event =
                Event::Changed { field: field.clone(), before: before.cloned(), after: after.cloned() };
            self.effects.record(&self.origin.connector, event);
        }
    }

    fn cell<'f>(&self, field: &'f FieldName) -> Cell<'f> {
        let name = if let Rule::Group(group) = self.scene.domain().rule(field) { group } else { field };
        Cell { id: CellId { field: name.clone(), element: None }, field }
    }

    /// The value of a single, or a group's fields as one structure.
    fn pack<'r>(&self, field: &FieldName, source: impl Fn(&FieldName) -> Option<&'r Value>) -> Option<Value> {
        if !matches!(self.scene.domain().rule(field), Rule::Group(_)) {
            return source(field).cloned();
        }
        let members = self.scene.domain().unit(field).into_iter();
        Some(Value::Structure(
            members.filter_map(|member| source(&member).map(|value| (member, value))).collect(),
        ))
    }

    fn unpack(&self, field: &FieldName, value: Option<&Value>) -> Vec<(FieldName, Option<Value>)> {
        if !matches!(self.scene.domain().rule(field), Rule::Group(_)) {
            return vec![(field.clone(), value.cloned())];
        }
        let part = |member: &FieldName| value?.as_structure()?.get(member).cloned();
        self.scene.domain().unit(field).into_iter().map(|member| (member.clone(), part(&member))).collect()
    }

    fn store(&mut self, field: &FieldName, hub: Option<&Value>, agreed: Option<&Value>) {
        for (member, value) in self.unpack(field, hub) {
            if value.is_none() && self.record.fields.get(&member).is_some() {
                self.record.origins.insert(self.cleared(&member), self.origin.clone());
            }
            self.set_field(&member, value.as_ref());
        }
        for (member, value) in self.unpack(field, agreed) {
            self.link.agreed.put(&member, value.as_ref());
        }
    }

    fn edit_unit(&mut self, field: &FieldName, base: &Record, observed: &Record) {
        let side = self.scene.side;
        let seen = self.pack(field, |member| base.get(member));
        let now =
            self.pack(
                field,
                |member| if side.gives_edit(member) { observed.get(member) } else { base.get(member) },
            );
        let agreed = self.pack(field, |member| self.link.agreed.get(member));
        let hub = self.pack(field, |member| self.record.fields.get(member));
        let theirs = damage::graft(agreed.as_ref(), seen.as_ref(), now.as_ref(), self.loss(field));
        let cell = self.cell(field);
        // A user may clear what the hub never took.
        if seen.is_some() && now.is_none() && hub.is_none() {
            self.record.origins.insert(self.cleared(field), self.origin.clone());
        }
        // A reference that has only now been resolved is older than a clear that its user was never shown.
        let is_late = seen.as_ref().is_some_and(references::is_unresolved);
        if is_late && hub.is_none() && theirs.is_some() && self.link.contested.remove(&cell.id) {
            self.show_conflict(&cell, Winner::Hub, None, theirs.as_ref());
            return self.store(field, None, theirs.as_ref());
        }
        let winner = self.decide(&cell, agreed.as_ref(), hub.as_ref(), theirs.as_ref());
        self.store(field, if winner == Winner::Hub { &hub } else { &theirs }.as_ref(), theirs.as_ref());
    }

    fn join_unit(&mut self, field: &FieldName, base: &Record, observed: &Record) {
        let (side, cell, fields) = (self.scene.side, self.cell(field), self.record.fields.clone());
        let source = self.source(&cell);
        let (track_record, had_base) = (self.scene.track_record, self.link.terms > 0);
        let agreed = self.link.agreed.clone();
        let is_default = |member: &FieldName, value: &Value| {
            had_base
                && (fields.get(member).is_none() || agreed.get(member).is_none())
                && track_record::has_filled_in(track_record, member, value)
                && base.get(member) == Some(value)
        };
        let row = |member: &FieldName| {
            observed
                .get(member)
                .filter(|value| !references::is_unresolved(value) && !is_default(member, value))
        };
        // A value that its system's limits explain as damage counts as the whole value.
        let ours = self.pack(field, |member| match (fields.get(member), row(member)) {
            (Some(ours), Some(theirs))
                if side.gives_edit(member) && source.is_some_and(|s| explains(s, member, theirs, ours)) =>
            {
                Some(theirs)
            }
            (None, Some(theirs))
                if side.gives_edit(member)
                    && source
                        .is_some_and(|source| source.lens.is_some() && !source.translator.holds(member)) =>
            {
                Some(theirs)
            }
            (ours, _) => ours,
        });
        let theirs = self.pack(field, |member| match (fields.get(member), row(member)) {
            (Some(ours), Some(theirs)) if explains(side, member, ours, theirs) => Some(ours),
            (Some(ours), Some(theirs)) if self.was_sent(member) && damage::could_be_left_of(ours, theirs) => {
                Some(ours)
            }
            (ours, _) if !side.gives_edit(member) => ours,
            (ours, None) if side.lens.is_some() && !side.translator.holds(member) => ours,
            (_, theirs) => theirs,
        });
        let hub = self.pack(field, |member| fields.get(member));
        // A blank that a user made is an edit, and a row that has not heard of it does not fill it.
        let is_filled = |value: Option<&Value>| value.is_some_and(|value| !value.is_blank());
        let would_be_undone = |member: &FieldName| {
            let was_cleared = self.was_removed(&self.cleared(member))
                || self.link.terms > 0 && is_filled(self.link.agreed.get(member));
            was_cleared && !is_filled(fields.get(member)) && is_filled(row(member)) && side.gives_edit(member)
        };
        if self.scene.domain().unit(field).iter().any(would_be_undone) {
            self.show_conflict(&cell, Winner::Hub, hub.as_ref(), theirs.as_ref());
            return self.store(field, hub.as_ref(), theirs.as_ref());
        }
        if ours != hub && ours == theirs && self.origin_of(&cell).is_typed {
            self.show_conflict(&cell, Winner::Incoming, hub.as_ref(), theirs.as_ref());
        }
        let united = match (&ours, &theirs) {
            (Some(ours), Some(theirs)) => Some(match damage::blend(ours, theirs) {
                Some(blended) => blended,
                None if self.contest(&cell, Some(ours), Some(theirs)) == Winner::Hub => ours.clone(),
                None => theirs.clone(),
            }),
            (None, Some(theirs)) if theirs.is_blank() => None,
            _ => ours.or(theirs.clone()),
        };
        self.credit_join(&cell, hub.as_ref(), united.as_ref(), self.pack(field, row).as_ref());
        // A blank is as good as nothing, so it is not worth a write.
        let agreed = theirs.filter(|theirs| united.is_some() || !theirs.is_blank());
        self.store(field, united.as_ref(), agreed.as_ref());
    }

    /// Whether a cell that the hub has no value for has had one, which a user removed.
    pub fn was_removed(&self, cell: &CellId) -> bool {
        self.record.origins.contains_key(cell)
    }

    /// Where the record notes who cleared a field. A group's own cell would not say which member that was.
    fn cleared(&self, field: &FieldName) -> CellId {
        let is_member = matches!(self.scene.domain().rule(field), Rule::Group(_));
        CellId { field: field.clone(), element: is_member.then_some(Key(0)) }
    }

    /// Whether the row's value may be what is left of the hub's, although a new mapping has cost it its base.
    fn was_sent(&self, field: &FieldName) -> bool {
        self.link.terms > 0 && !self.link.strayed.contains(field) && self.scene.side.may_damage(field)
    }

    pub fn loss(&self, field: &FieldName) -> Loss {
        if self.scene.side.may_damage(field) { Loss::Possible } else { Loss::Impossible }
    }

    fn origin_of(&self, cell: &Cell<'_>) -> &Origin {
        self.record.origin_of(&cell.id)
    }

    fn rank(&self, cell: &Cell<'_>, hub: Option<&Value>, theirs: Option<&Value>) -> Winner {
        fn contender<'a>(value: Option<&'a Value>, origin: &'a Origin) -> Contender<'a> {
            Contender { value, connector: &origin.connector, modified: origin.modified }
        }
        let (hub, incoming) = (contender(hub, self.origin_of(cell)), contender(theirs, &self.origin));
        rank::rank(self.scene.collection, cell.field, &cell.id.field, &hub, &incoming)
    }

    /// Makes this context the cell's origin if it changed it, or entered the same value and ranks higher.
    pub fn credit(
        &mut self,
        cell: &Cell<'_>,
        before: Option<&Value>,
        after: Option<&Value>,
        theirs: Option<&Value>,
    ) {
        let seconds = || {
            let entered =
                theirs == after && (self.link.terms > 0 || after.is_some_and(|value| !value.is_blank()));
            entered
                && self.origin_of(cell).connector != self.origin.connector
                && self.rank(cell, after, theirs) == Winner::Incoming
        };
        if before != after || seconds() {
            self.record.origins.insert(cell.id.clone(), self.origin.clone());
        }
    }

    /// As `credit`, but a row that is joined again may have the hub's value only because it was sent it.
    pub fn credit_join(
        &mut self,
        cell: &Cell<'_>,
        before: Option<&Value>,
        after: Option<&Value>,
        theirs: Option<&Value>,
    ) {
        if self.link.terms == 0 || before != after {
            self.credit(cell, before, after, theirs);
        }
    }

    /// Settles a cell that the user changed from `agreed` to `theirs`.
    pub fn decide(
        &mut self,
        cell: &Cell<'_>,
        agreed: Option<&Value>,
        hub: Option<&Value>,
        theirs: Option<&Value>,
    ) -> Winner {
        let winner = match (hub == agreed, theirs == hub) {
            (_, true) => Winner::Hub,
            (true, false) => {
                self.show_if_contested(cell, hub, theirs);
                Winner::Incoming
            }
            (false, false) if hub.is_none_or(Value::is_blank) && theirs.is_none_or(Value::is_blank) => {
                Winner::Hub
            }
            (false, false) => self.contest(cell, hub, theirs),
        };
        self.link.contested.remove(&cell.id);
        self.credit(cell, hub, if winner == Winner::Hub { hub } else { theirs }, theirs);
        winner
    }

    /// The row's value is taken, since the hub has what it last agreed. But that has lost a conflict if another
    /// user changed it and changed it back, or removed the value of a row that may not be our copy.
    pub fn show_if_contested(&mut self, cell: &Cell<'_>, hub: Option<&Value>, theirs: Option<&Value>) {
        let is_unsure = self.sent_values(cell).next().is_some();
        let mut members = self.unpack(cell.field, hub).into_iter().zip(self.unpack(cell.field, theirs));
        let is_restored = match cell.id.element {
            Some(_) => hub.is_none() && self.was_removed(&cell.id),
            None => members.any(|((member, hub), (_, theirs))| {
                hub.is_none() && theirs.is_some() && self.was_removed(&self.cleared(&member))
            }),
        };
        if self.link.contested.remove(&cell.id) || is_unsure && is_restored {
            self.show_conflict(cell, Winner::Incoming, hub, theirs);
        }
    }

    /// A real conflict. The loser goes to the journal and the report.
    pub fn contest(&mut self, cell: &Cell<'_>, hub: Option<&Value>, theirs: Option<&Value>) -> Winner {
        let outcome = match self.may_be_typed_over(cell, hub) {
            true => Winner::Incoming,
            false => self.rank(cell, hub, theirs),
        };
        self.show_conflict(cell, outcome, hub, theirs);
        outcome
    }

    /// Whether the hub's value may have reached the row before its user edited it. The edit is then the later
    /// one, and no policy may overwrite it on the guess that it was not.
    fn may_be_typed_over(&self, cell: &Cell<'_>, hub: Option<&Value>) -> bool {
        self.sent_values(cell).any(|sent| sent.as_ref() == hub)
    }

    /// What the hub had in a cell at each write that the row's user may have typed over.
    fn sent_values(&self, cell: &Cell<'_>) -> impl Iterator<Item = Option<Value>> {
        let domain = self.scene.domain();
        let value = move |sent: &Record| match cell.id.element {
            None => self.pack(cell.field, |member| sent.get(member)),
            Some(_) => {
                let is_cell = |it: &&Value| elements::cell(domain, cell.field, Some(it)) == cell.id;
                sent.elements(cell.field).iter().find(is_cell).cloned()
            }
        };
        domain
            .unit(cell.field)
            .into_iter()
            .filter_map(|member| self.typed_over.get(&member))
            .flatten()
            .map(value)
    }

    pub fn show_conflict(
        &mut self,
        cell: &Cell<'_>,
        outcome: Winner,
        hub: Option<&Value>,
        theirs: Option<&Value>,
    ) {
        let ours = (hub, &self.record.origin_of(&cell.id).connector);
        let theirs = (theirs, &self.origin.connector);
        match outcome {
            Winner::Hub => self.effects.conflict(&cell.id.field, ours, theirs),
            Winner::Incoming => self.effects.conflict(&cell.id.field, theirs, ours),
        }
    }
}

/// The owner of existence has deleted a record, which beats any edit. Shows as conflicts the values that it has
/// gained since it was `before`.
pub fn lose_to_delete(scene: Scene<'_>, record: &HubRecord, before: &Record, effects: &mut Effects) {
    let (domain, Some(deletion)) = (scene.domain(), &record.deleted) else { return };
    for field in elements::changed(domain, before, &record.fields) {
        let old = elements::cell_values(domain, field, before);
        for lost in elements::cell_values(domain, field, &record.fields).iter().filter(|it| !old.contains(it))
        {
            let loser = &record.origin_of(&elements::cell(domain, field, Some(lost))).connector;
            effects.conflict(field, (None, &deletion.connector), (Some(lost), loser));
        }
    }
}

impl<'a> Merge<'a> {
    /// The context in which the hub's value of a cell was entered.
    pub fn source(&self, cell: &Cell<'_>) -> Option<&'a Side> {
        self.scene.collection.side_of(&self.origin_of(cell).connector)
    }
}

/// Whether `part` is just what a system's declared limits would leave of a different `whole`.
pub fn explains(side: &Side, field: &FieldName, whole: &Value, part: &Value) -> bool {
    side.lens.is_some() && whole != part && side.translator.reduce(field, whole).as_ref() == Some(part)
}
