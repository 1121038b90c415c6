//! Merging a set. This pairs the row's elements with the hub's, and the [`table`] merges each pair.

use super::cell::Cell;
use super::state::Merge;
use super::table::{Base, Choice};
use super::{pairing, table};
use crate::config::{ElementKey, Winner};
use crate::reconcile::rules::context::ContextRules;
use crate::reconcile::values::elements::Pairs;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Value};
use crate::store::{CellId, Key};

/// A field that is a set, and what identifies its elements.
#[derive(Clone, Copy)]
pub struct Set<'a> {
    pub field: &'a FieldName,
    pub rule: &'a ElementKey,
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

impl<'a> Set<'a> {
    /// A user has changed the row's elements from `seen` to `observed`.
    pub fn edit(self, merge: &mut Merge<'_>, seen: &[Value], observed: &[Value]) {
        let Self { field, rule } = self;
        let agreed = merge.bases.agreed.elements(field).to_vec();
        let hub = merge.record.fields.elements(field).to_vec();
        let to_observed = elements::pair_over_time(rule, seen, observed);
        let to_agreed = pairing::pair_seen(&merge.bases, field, rule, seen, &agreed);
        let to_hub = elements::pair_over_time(rule, &agreed, &hub);
        let (mut new_agreed, mut new_hub) = (Slots::new(&agreed), Slots::new(&hub));
        let lossiness = merge.env.context.lossiness(field);

        let added = elements::unpaired(&to_observed, observed.len()).into_iter();
        let mut added = Vec::from_iter(added.map(|at| self.as_added(merge, &observed[at], seen)));
        let removed = Vec::from_iter((0..seen.len()).filter(|at| to_observed[*at].is_none()));
        // One element out and one in is an edit of its key, so it keeps its place, and the parts that the system
        // dropped.
        let mut vacated = None;
        if let ([out], [new]) = (&removed[..], &mut added[..])
            && let Some(base) = to_agreed[*out]
            && let Some(grafted) = damage::graft(Some(&agreed[base]), Some(&seen[*out]), Some(new), lossiness)
        {
            *new = grafted;
            vacated = to_hub[base];
        }

        // First the elements that the row had.
        for (at, before) in seen.iter().enumerate() {
            match (to_agreed[at], to_observed[at].map(|at| &observed[at])) {
                (_, after) if after == Some(before) => {}
                (Some(base), after) => {
                    let theirs = damage::graft(Some(&agreed[base]), Some(before), after, lossiness);
                    let ours = to_hub[base].map(|at| &hub[at]);
                    let merged = self.edit_element(merge, &agreed[base], ours, theirs.as_ref());
                    if merged.as_ref() != ours {
                        merge.journal(field, ours, merged.as_ref());
                        new_hub.put(to_hub[base], merged);
                    }
                    new_agreed.put(Some(base), theirs);
                }
                // The system's own element: once a user has edited it, it is theirs.
                (None, Some(after)) => added.push(after.clone()),
                (None, None) => self.remove_untaken(merge, before, &hub, &to_hub),
            }
        }

        // Then the new ones. Each may be in the hub already: added elsewhere, or dropped by this system.
        // So may the hub's own form of an element that the row has lost, or has only in another form.
        let is_spare = |at: usize, ours: usize| match (to_observed[at], &new_hub.0[ours]) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(_), Some(kept)) => {
                *kept == hub[ours] && self.key(&seen[at]) != self.key(kept) && added.contains(kept)
            }
        };
        let held = (0..seen.len()).map(|at| to_hub[to_agreed[at]?].filter(|ours| !is_spare(at, *ours)));
        let spare = elements::unpaired(&held.collect(), hub.len());
        let spare_elements = Vec::from_iter(spare.iter().map(|at| hub[*at].clone()));
        let from_hub = elements::invert(&to_hub, hub.len());
        for (element, twin) in added.iter().zip(elements::pair(rule, &added, &spare_elements)) {
            let at = twin.map(|twin| spare[twin]);
            let (ours, base) = (at.map(|at| &hub[at]), at.and_then(|at| from_hub[at]));
            let (merged, theirs) = match (ours, base) {
                (Some(ours), Some(base)) if *ours == agreed[base] => {
                    (damage::overlay(element, ours), damage::overlay(element, ours))
                }
                (Some(ours), _) => self.unite(merge, ours, element),
                (None, _) => {
                    merge.edit_cell(&self.cell(element), None, None, Some(element));
                    (element.clone(), element.clone())
                }
            };
            merge.credit(&self.cell(&merged), ours, Some(&merged), Some(&theirs));
            merge.journal(field, ours, Some(&merged));
            new_hub.put(at.or(vacated.take().filter(|at| new_hub.0[*at].is_none())), Some(merged));
            new_agreed.put(base, Some(theirs));
        }

        let lacks_some = !elements::unpaired(&to_agreed, agreed.len()).is_empty();
        if observed.len() < seen.len() && lacks_some && !merge.bases.is_unconfirmed(field) {
            // There may be room now for what the system dropped.
            merge.resend(field);
        }
        merge.bases.agreed.put(field, new_agreed.finish().as_ref());
        merge.record.fields.put(field, new_hub.finish().as_ref());
    }

    /// What the hub is to hold of an element that a user has changed from `agreed` to `row`.
    fn edit_element(
        self,
        merge: &mut Merge<'_>,
        agreed: &Value,
        hub: Option<&Value>,
        row: Option<&Value>,
    ) -> Option<Value> {
        let cell = self.cell(agreed);
        // One user may dismiss an alarm while another moves it.
        let edits = hub.zip(row).filter(|(hub, _)| *self.rule == ElementKey::Alarm && *hub != agreed);
        let merged = match edits.and_then(|(hub, row)| damage::merge_parts(agreed, hub, row)) {
            Some(both) => {
                merge.bases.contested.remove(&cell.id);
                Some(both)
            }
            None => merge.edit_cell(&cell, Some(agreed), hub, row).of(hub, row),
        };
        // It may have another key now.
        if let Some(new) = merged.as_ref().filter(|new| Some(*new) != hub) {
            merge.credit(&self.cell(new), hub, Some(new), row);
        }
        merged
    }

    /// The set has no base, so the row's elements are added to the hub's.
    pub fn join(self, merge: &mut Merge<'_>, row: &[Value]) {
        let Self { field, rule } = self;
        let hub = merge.record.fields.elements(field).to_vec();
        // What was left as found stays so, unless it is known to be a respelling.
        let unconfirmed = &merge.bases.unconfirmed;
        let is_left =
            |element: &Value| !unconfirmed.is_empty() && unconfirmed.contains(&self.cell(element).id);
        let joined =
            |it: &Value| Some(self.in_our_spelling(merge, it)).filter(|ours| ours != it || !is_left(it));
        let row = Vec::from_iter(row.iter().filter_map(joined));
        let is_joined = |element: &Value| row.iter().any(|it| self.key(it) == self.key(element));
        let left = merge.bases.agreed.elements(field).iter().filter(|it| is_left(it) && !is_joined(it));
        let (mut new_hub, mut agreed) = (Slots::new(&hub), Vec::from_iter(left.cloned()));

        // The hub may be known to have changed or removed some of the row's elements since.
        let has_outdated = !merge.bases.are_known() && merge.bases.resend.remove(field);
        let outdated = if has_outdated { merge.bases.agreed.elements(field).to_vec() } else { Vec::new() };
        let mut pairs = elements::pair(rule, &row, &hub);
        elements::pair_loosely(&mut pairs, &row, &hub, |theirs, ours| {
            self.whole_of(merge, ours, theirs).is_some()
        });
        for (element, at) in row.iter().zip(pairs) {
            if outdated.contains(element) {
                agreed.push(element.clone());
                continue;
            }
            let ours = at.map(|at| &hub[at]);
            if ours.is_none() {
                self.recall_removal(merge, element);
            }
            let (merged, theirs) = match ours {
                Some(ours) => self.unite(merge, ours, element),
                None if merge.was_cleared(&self.cell(element), field) => {
                    let verdict = table::merge_cell(Base::Cleared, None, Some(element));
                    merge.settle(&self.cell(element), verdict, None, Some(element));
                    agreed.push(element.clone());
                    continue;
                }
                None => (element.clone(), element.clone()),
            };
            // A row that is joined again may have the hub's element only because it was sent it.
            if !merge.bases.are_known() || ours != Some(&merged) {
                merge.credit(&self.cell(&merged), ours, Some(&merged), Some(&theirs));
            }
            merge.journal(field, ours, Some(&merged));
            new_hub.put(at, Some(merged));
            agreed.push(theirs);
        }
        merge.bases.agreed.put(field, elements::to_value(agreed).as_ref());
        merge.record.fields.put(field, new_hub.finish().as_ref());
    }

    /// If a user removed an element that the hub knows only by its hash, or by the key of another spelling, notes that
    /// under the element's own cell.
    fn recall_removal(self, merge: &mut Merge<'_>, element: &Value) {
        let known_by = if elements::ignores_labels(self.rule) { element.unlabelled() } else { element };
        let cell = |key| CellId { field: self.field.clone(), element: Some(key) };
        let origins = &mut merge.record.origins;
        let respelt = merge
            .bases
            .our_key(self.field, self.key(element))
            .and_then(|ours| origins.get(&cell(ours)).cloned());
        if let Some(origin) = origins.remove(&cell(elements::faded(known_by))).or(respelt) {
            origins.entry(self.cell(element).id).or_insert(origin);
        }
    }

    /// Two forms of one element with no base: what the hub should hold, and what the row counts as holding.
    fn unite(self, merge: &mut Merge<'_>, hub: &Value, row: &Value) -> (Value, Value) {
        if let Some(whole) = self.whole_of(merge, hub, row).or((hub == row).then_some(hub)) {
            return (whole.clone(), whole.clone());
        }
        // They are one element, so a difference in its spelling is no conflict.
        let respelt = damage::as_spelt_in(self.rule, hub, row);
        let verdict = table::merge_cell(Base::Unknown, Some(hub), Some(&respelt));
        let theirs = if damage::has_spellings(self.rule) { respelt } else { row.clone() };
        let merged = match merge.settle(&self.cell(hub), verdict, Some(hub), Some(row)) {
            Choice::Keep => hub.clone(),
            Choice::Take => damage::overlay(&theirs, hub),
            Choice::Blend(both) => both,
        };
        (merged, theirs)
    }

    /// If one element is just what its system's limits leave of the other, that other.
    fn whole_of<'v>(self, merge: &Merge<'_>, hub: &'v Value, row: &'v Value) -> Option<&'v Value> {
        let cuts = |context: &ContextRules, whole: &Value, part: &Value| {
            context.limits_hash.is_some()
                && context.cuts_to(self.field, &Value::list([whole]), &Value::list([part]))
        };
        match hub == row {
            true => None,
            false if cuts(merge.env.context, hub, row) => Some(hub),
            false => {
                merge.source(&self.cell(hub)).is_some_and(|source| cuts(source, row, hub)).then_some(row)
            }
        }
    }

    /// A user has removed an element that the hub never took from this row.
    fn remove_untaken(self, merge: &mut Merge<'_>, element: &Value, hub: &[Value], agreed_to_hub: &Pairs) {
        let mut twins = hub.iter().enumerate().filter(|(_, it)| self.key(it) == self.key(element)).peekable();
        if twins.peek().is_none() {
            // An old copy must not bring that back either.
            merge.note_clear(&self.cell(element), self.field);
        } else if let Some((_, ours)) = twins.find(|(at, _)| !agreed_to_hub.contains(&Some(*at))) {
            // Another user has just added it.
            merge.show_conflict(&self.cell(ours), Winner::Hub, Some(ours), None);
        }
    }

    /// A user may have edited the system's form of an element before the hub saw that arrive.
    fn as_added(self, merge: &Merge<'_>, element: &Value, seen: &[Value]) -> Value {
        let ours = self.in_our_spelling(merge, element);
        let is_known = |it: &Value| [element, &ours].iter().any(|form| self.key(form) == self.key(it));
        let mut known = seen.iter().chain(merge.bases.agreed.elements(self.field));
        if ours != *element && known.any(is_known) { element.clone() } else { ours }
    }

    fn in_our_spelling(self, merge: &Merge<'_>, element: &Value) -> Value {
        let sent =
            merge.record.fields.elements(self.field).iter().chain(merge.bases.agreed.elements(self.field));
        pairing::in_our_spelling(&merge.bases, self.field, self.rule, element, sent)
    }

    fn key(self, element: &Value) -> Key {
        elements::key(self.rule, element)
    }

    fn cell(self, element: &Value) -> Cell<'a> {
        Cell::of_element(self.field, self.rule, element)
    }
}
