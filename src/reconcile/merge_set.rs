//! Merging a set, element by element.

use super::elements::{self, Pairs};
use super::merge::{Cell, Merge, explains};
use super::{Side, damage};
use crate::config::{ElementKey, Winner};
use crate::record::{FieldName, Value};
use crate::store::{CellId, Link};

/// Pairs what a system holds with what it was sent, allowing for what it did to the elements.
pub fn pair_seen(link: &Link, field: &FieldName, rule: &ElementKey, seen: &[Value], sent: &[Value]) -> Pairs {
    let mut keys = elements::keys(rule, seen);
    let sent_keys = elements::keys(rule, sent);
    for alias in link.aliases.iter().filter(|alias| {
        alias.field == *field && sent_keys.contains(&alias.ours) && !sent_keys.contains(&alias.theirs)
    }) {
        keys.iter_mut().filter(|key| **key == alias.theirs).for_each(|key| *key = alias.ours);
    }
    let mut pairs = elements::pair_by_keys((seen, &keys), (sent, &sent_keys));
    elements::pair_loosely(&mut pairs, seen, sent, |seen, sent| match rule {
        ElementKey::Phone
            if let (Some(a), Some(b)) = (elements::key_text(rule, seen), elements::key_text(rule, sent)) =>
        {
            a.len().min(b.len()) >= damage::LEAST_DIGITS && (a.ends_with(&b) || b.ends_with(&a))
                || b.starts_with(&a)
        }
        _ => damage::could_be_left_of(sent.unlabelled(), seen.unlabelled()),
    });
    pairs
}

/// A set being changed. Removed elements leave a gap, so that indexes stay good.
struct Slots(Vec<Option<Value>>);

impl Slots {
    fn new(elements: &[Value]) -> Self {
        Self(elements.iter().cloned().map(Some).collect())
    }

    fn put(&mut self, at: Option<usize>, value: Option<Value>) {
        match at {
            Some(at) => self.0[at] = value,
            None => self.0.push(value),
        }
    }

    fn finish(self) -> Option<Value> {
        elements::to_value(self.0.into_iter().flatten())
    }
}

fn cell<'a>(field: &'a FieldName, rule: &ElementKey, element: &Value) -> Cell<'a> {
    Cell { id: CellId { field: field.clone(), element: Some(elements::key(rule, element)) }, field }
}

fn explains_element(side: &Side, field: &FieldName, whole: &Value, part: &Value) -> bool {
    side.lens.is_some() && explains(side, field, &Value::list([whole]), &Value::list([part]))
}

impl Merge<'_> {
    pub fn edit_set(&mut self, field: &FieldName, rule: &ElementKey, seen: &[Value], observed: &[Value]) {
        let (agreed, hub) =
            (self.link.agreed.elements(field).to_vec(), self.record.fields.elements(field).to_vec());
        let to_observed = elements::pair(rule, seen, observed);
        let to_agreed = pair_seen(self.link, field, rule, seen, &agreed);
        let to_hub = elements::pair(rule, &agreed, &hub);
        let (mut new_agreed, mut new_hub, loss) = (Slots::new(&agreed), Slots::new(&hub), self.loss(field));
        let mut added: Vec<Value> =
            elements::unpaired(&to_observed, observed.len()).iter().map(|at| observed[*at].clone()).collect();
        // A user may have edited the system's form of an element before the hub saw that arrive.
        for element in added.iter_mut().filter(|_| !self.link.aliases.is_empty()) {
            let ours = self.in_our_spelling(field, rule, element);
            let forms = [&*element, &ours].map(|it| elements::key(rule, it));
            if !seen.iter().chain(&agreed).any(|it| forms.contains(&elements::key(rule, it))) {
                *element = ours;
            }
        }
        let removed: Vec<usize> = (0..seen.len()).filter(|at| to_observed[*at].is_none()).collect();

        // One element out and one in is an edit of its key, so it keeps the parts that the system dropped.
        let mut vacated = None;
        if let ([out], [new]) = (&removed[..], &mut added[..])
            && let Some(base) = to_agreed[*out]
            && let Some(grafted) = damage::graft(Some(&agreed[base]), Some(&seen[*out]), Some(new), loss)
        {
            (*new, vacated) = (grafted, to_hub[base]);
        }

        let added_to_hub = |like: &Value| {
            let mut new =
                hub.iter().zip(0..).filter(|(_, at)| !to_hub.contains(&Some(*at))).map(|(it, _)| it);
            new.find(|it| elements::key(rule, it) == elements::key(rule, like))
        };
        for (at, before) in seen.iter().enumerate() {
            let after = to_observed[at].map(|at| &observed[at]);
            match to_agreed[at] {
                _ if after == Some(before) => {}
                // Its user has removed what another has just added.
                None if after.is_none()
                    && let Some(ours) = added_to_hub(before) =>
                {
                    self.show_conflict(&cell(field, rule, ours), Winner::Hub, Some(ours), None)
                }
                // A user may remove what the hub never took, and an old copy must not bring that back either.
                None if after.is_none() => {
                    let id = cell(field, rule, before).id;
                    if !hub.iter().any(|ours| cell(field, rule, ours).id == id) {
                        self.record.origins.insert(id, self.origin.clone());
                    }
                }
                // The system's own element: once a user has edited it, it is theirs.
                None => added.extend(after.cloned()),
                Some(base) => {
                    let theirs = damage::graft(Some(&agreed[base]), Some(before), after, loss);
                    let ours = to_hub[base].map(|at| &hub[at]);
                    let cell = cell(field, rule, &agreed[base]);
                    if self.decide(&cell, Some(&agreed[base]), ours, theirs.as_ref()) == Winner::Incoming {
                        self.note_change(field, ours, theirs.as_ref());
                        new_hub.put(to_hub[base], theirs.clone());
                    }
                    new_agreed.put(Some(base), theirs);
                }
            }
        }

        // What the user added may be in the hub already: added elsewhere, or dropped by this system.
        // So may the hub's own form of an element that the row has lost, or has only in another form.
        let is_spare = |at: usize, ours: usize| match (to_observed[at], &new_hub.0[ours]) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(_), Some(kept)) => {
                *kept == hub[ours]
                    && seen[at] != *kept
                    && elements::key(rule, &seen[at]) != elements::key(rule, kept)
                    && added.contains(kept)
            }
        };
        let held = (0..seen.len()).map(|at| to_hub[to_agreed[at]?].filter(|ours| !is_spare(at, *ours)));
        let held: Pairs = held.collect();
        let spare = elements::unpaired(&held, hub.len());
        let spare_elements: Vec<Value> = spare.iter().map(|at| hub[*at].clone()).collect();
        let mut from_hub: Pairs = vec![None; hub.len()];
        to_hub
            .iter()
            .enumerate()
            .filter_map(|(base, at)| Some((base, (*at)?)))
            .for_each(|(base, at)| from_hub[at] = Some(base));
        for (element, twin) in added.iter().zip(elements::pair(rule, &added, &spare_elements)) {
            let at = twin.map(|twin| spare[twin]);
            let (ours, base) = (at.map(|at| &hub[at]), at.and_then(|at| from_hub[at]));
            let (united, theirs) = match (ours, base) {
                (Some(ours), Some(base)) if *ours == agreed[base] => {
                    (damage::overlay(element, ours), damage::overlay(element, ours))
                }
                (Some(ours), _) => self.unite(field, rule, ours, element),
                (None, _) => {
                    self.show_if_contested(&cell(field, rule, element), None, Some(element));
                    (element.clone(), element.clone())
                }
            };
            self.credit(&cell(field, rule, &united), ours, Some(&united), Some(&theirs));
            self.note_change(field, ours, Some(&united));
            new_hub.put(at.or(vacated.take().filter(|at| new_hub.0[*at].is_none())), Some(united));
            new_agreed.put(base, Some(theirs));
        }

        let lacks_some = !elements::unpaired(&to_agreed, agreed.len()).is_empty();
        if observed.len() < seen.len() && lacks_some && !self.link.is_unconfirmed(field) {
            // There may be room now for what the system dropped.
            self.offer(field);
        }
        self.link.agreed.put(field, new_agreed.finish().as_ref());
        self.record.fields.put(field, new_hub.finish().as_ref());
    }

    /// An element of the row, spelt as the one that its system is known to have made it of.
    fn in_our_spelling(&self, field: &FieldName, rule: &ElementKey, element: &Value) -> Value {
        let key = elements::key(rule, element);
        let alias = self.link.aliases.iter().find(|it| it.field == *field && it.theirs == key);
        let mut sent = self.record.fields.elements(field).iter().chain(self.link.agreed.elements(field));
        let ours = alias.and_then(|alias| sent.find(|it| elements::key(rule, it) == alias.ours));
        ours.map_or_else(|| element.clone(), |ours| damage::respell(rule, ours, element))
    }

    pub fn join_set(&mut self, field: &FieldName, rule: &ElementKey, row: &[Value]) {
        let hub = self.record.fields.elements(field).to_vec();
        let in_our_spelling = |element: &Value| self.in_our_spelling(field, rule, element);
        // What was left as found stays so, unless it is known to be a respelling.
        let is_left = |element: &&Value| self.link.unconfirmed.contains(&cell(field, rule, element).id);
        let is_joined = |element: &&Value| !is_left(element) || in_our_spelling(element) != **element;
        let row = &Vec::from_iter(row.iter().filter(is_joined).map(in_our_spelling));
        let joined = elements::keys(rule, row);
        let left = self.link.agreed.elements(field).iter().filter(is_left);
        let left = Vec::from_iter(left.filter(|it| !joined.contains(&elements::key(rule, it))).cloned());
        let mut pairs = elements::pair(rule, row, &hub);
        elements::pair_loosely(&mut pairs, row, &hub, |theirs, ours| {
            explains_element(self.scene.side, field, ours, theirs)
                || self
                    .source(&cell(field, rule, ours))
                    .is_some_and(|source| explains_element(source, field, theirs, ours))
        });
        let (mut new_hub, mut agreed) = (Slots::new(&hub), left);
        for (element, at) in row.iter().zip(pairs) {
            let ours = at.map(|at| &hub[at]);
            let (united, theirs) = match ours {
                Some(ours) => self.unite(field, rule, ours, element),
                None if self.was_removed(&cell(field, rule, element).id) => {
                    self.show_conflict(&cell(field, rule, element), Winner::Hub, None, Some(element));
                    agreed.push(element.clone());
                    continue;
                }
                None => (element.clone(), element.clone()),
            };
            self.credit_join(&cell(field, rule, &united), ours, Some(&united), Some(&theirs));
            self.note_change(field, ours, Some(&united));
            new_hub.put(at, Some(united));
            agreed.push(theirs);
        }
        self.link.agreed.put(field, elements::to_value(agreed).as_ref());
        self.record.fields.put(field, new_hub.finish().as_ref());
    }

    /// Two forms of one element with no base: what the hub should hold, and what the row counts as holding.
    fn unite(&mut self, field: &FieldName, rule: &ElementKey, hub: &Value, row: &Value) -> (Value, Value) {
        let cell = cell(field, rule, hub);
        if hub == row || explains_element(self.scene.side, field, hub, row) {
            return (hub.clone(), hub.clone());
        }
        if self.source(&cell).is_some_and(|source| explains_element(source, field, row, hub)) {
            return (row.clone(), row.clone());
        }
        let united = damage::blend(hub, &damage::respell(rule, hub, row)).unwrap_or_else(|| {
            match self.contest(&cell, Some(hub), Some(row)) {
                Winner::Hub => hub.clone(),
                Winner::Incoming => damage::overlay(row, hub),
            }
        });
        (united, row.clone())
    }
}
