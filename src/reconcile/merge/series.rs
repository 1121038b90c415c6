//! Keeping exceptions and excluded dates with their series, when one side has moved it and the other has changed
//! them. Both sides' are put into the times of the series that won, and merged there as any set is.

use foldhash::{HashMap, HashSet};

use super::occurrences;
use super::state::Merge;
use crate::config::{Domain, Rule};
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Value};
use crate::store::CellId;

/// The sets whose elements are each about one occurrence.
const TIED: [&str; 2] = ["exceptions", "excluded_dates"];

pub fn is_tied(domain: &Domain, field: &FieldName) -> bool {
    domain.is_scheduled() && TIED.contains(&field.as_str()) && matches!(domain.rule(field), Rule::Set(_))
}

/// Whether two records have their occurrences at the same times.
pub fn have_one_schedule(left: &Record, right: &Record) -> bool {
    ["start", "recurrence"].iter().all(|field| left.get(field) == right.get(field))
}

/// A series on each side of a merge, and as the merge has left it.
pub struct Move {
    /// What the two last agreed on. It is empty in a join.
    base: Record,
    hub: Record,
    row: Record,
    merged: Record,
}

/// A set in the times of the merged series.
#[derive(Default)]
struct Followed {
    elements: Vec<Value>,
    /// Those that moved, each as it is now and as it was.
    moved: Vec<(Value, Value)>,
    /// Those that a user has entered since the base, for an occurrence that the series no longer has.
    stranded: Vec<Value>,
}

impl Move {
    /// `hub` and `base` are from before the merge. `None` unless a side has other times than those that won.
    pub fn of(merge: &Merge<'_>, hub: Record, base: Record) -> Option<Self> {
        let (row, merged) = (merge.bases.agreed.clone(), merge.record.fields.clone());
        let has_moved = |side: &Record| side.get("start").is_some() && !have_one_schedule(side, &merged);
        (merged.get("recurrence").is_some() && (has_moved(&hub) || has_moved(&row))).then_some(Self {
            base,
            hub,
            row,
            merged,
        })
    }

    /// The fields that need it. Where only the row's user has done anything, the row is taken as it is.
    pub fn fields(&self, merge: &Merge<'_>) -> Vec<FieldName> {
        let domain = merge.env.domain();
        let is_rows_alone = |field: &FieldName| {
            have_one_schedule(&self.row, &self.merged)
                && have_one_schedule(&self.hub, &self.base)
                && elements::same(domain, field, self.hub.get(field), self.base.get(field))
        };
        TIED.map(FieldName::from).into_iter().filter(|it| is_tied(domain, it) && !is_rows_alone(it)).collect()
    }

    /// Has `visit` merge one such field, given the row as it was and as it is.
    pub fn merge<'a>(
        &self,
        merge: &mut Merge<'a>,
        field: &FieldName,
        [seen, observed]: [&Record; 2],
        visit: impl FnOnce(&mut Merge<'a>, &Record, &Record),
    ) {
        let domain = merge.env.domain();
        let mover = if have_one_schedule(&self.row, &self.merged) { observed } else { &self.hub };
        let left = self.left_in_place(field, mover);
        let follow = |fields, from| self.follow(domain, field, fields, from, &left);
        let [hub, agreed, was, row] = [
            follow(&self.hub, &self.hub),
            follow(&self.base, &self.base),
            follow(seen, &self.base),
            follow(observed, &self.row),
        ];
        for (now, before) in &hub.moved {
            let [new, old] = [now, before].map(|it| elements::cell(domain, field, Some(it)));
            merge.record.origins.insert(new, merge.record.origin_of(&old).clone());
            merge.journal(field, Some(before), Some(now));
        }
        merge.record.fields = hub.set_in(field, &merge.record.fields);
        merge.bases.agreed = agreed.set_in(field, &merge.bases.agreed);
        visit(merge, &was.set_in(field, seen), &row.set_in(field, observed));
        let start = elements::cell(domain, &"start".into(), None);
        hub.stranded.iter().chain(&row.stranded).for_each(|element| lose(merge, field, element, &start));
        if !row.moved.is_empty() {
            // The row keeps its old times until it is written to, and its base must say so.
            let old_times: HashMap<&Value, &Value> =
                agreed.moved.iter().chain(&row.moved).map(|(now, before)| (now, before)).collect();
            let old = merge.bases.agreed.elements(field).iter().map(|it| *old_times.get(it).unwrap_or(&it));
            let old = elements::to_value(old.cloned());
            merge.bases.agreed.put(field, old.as_ref());
            merge.resend(field);
        }
    }

    /// The occurrences that whoever moved the series left as they were. That is theirs to say.
    fn left_in_place<'s>(&'s self, field: &FieldName, mover: &Record) -> HashSet<&'s Value> {
        let kept = HashSet::<&Value>::from_iter(mover.elements(field).iter().map(occurrences::id_of));
        self.base.elements(field).iter().map(occurrences::id_of).filter(|id| kept.contains(id)).collect()
    }

    fn follow(
        &self,
        domain: &Domain,
        field: &FieldName,
        fields: &Record,
        from: &Record,
        left: &HashSet<&Value>,
    ) -> Followed {
        let stays = from.get("start").is_none() || have_one_schedule(from, &self.merged);
        let (mut followed, old) =
            (Followed::default(), HashSet::<&Value>::from_iter(self.base.elements(field)));
        for element in fields.elements(field) {
            let now = match stays || left.contains(occurrences::id_of(element)) {
                true => Some(element.clone()),
                false => occurrences::follow(domain, element, from, &self.merged),
            };
            match &now {
                Some(now) if now != element => followed.moved.push((now.clone(), element.clone())),
                None if !old.contains(element) => followed.stranded.push(element.clone()),
                _ => {}
            }
            followed.elements.push(now.unwrap_or_else(|| element.clone()));
        }
        followed
    }
}

impl Followed {
    fn set_in(&self, field: &FieldName, fields: &Record) -> Record {
        let mut fields = fields.clone();
        fields.put(field, elements::to_value(self.elements.iter().cloned()).as_ref());
        fields
    }
}

/// Where one user has cancelled an occurrence and another has changed it, the change stands, as an edit beats a
/// delete. `sides` are the hub and the row from before the merge.
pub fn keep_changed_occurrences(merge: &mut Merge<'_>, sides: [&Record; 2]) {
    let [exceptions, excluded] = TIED.map(FieldName::from);
    let in_both = |fields: &Record| {
        let cancelled = HashSet::<&Value>::from_iter(fields.elements(&excluded));
        let changed =
            fields.elements(&exceptions).iter().filter(|it| cancelled.contains(occurrences::id_of(it)));
        Vec::from_iter(changed.cloned())
    };
    let old = sides.map(in_both).concat();
    let old = HashSet::<&Value>::from_iter(old.iter().map(occurrences::id_of));
    for exception in in_both(&merge.record.fields).iter().filter(|it| !old.contains(occurrences::id_of(it))) {
        let winner = elements::cell(merge.env.domain(), &exceptions, Some(exception));
        lose(merge, &excluded, occurrences::id_of(exception), &winner);
    }
}

/// An element loses a conflict to another cell.
fn lose(merge: &mut Merge<'_>, field: &FieldName, element: &Value, winner: &CellId) {
    let (domain, record) = (merge.env.domain(), &mut merge.record);
    if !record.fields.elements(field).contains(element) {
        return;
    }
    let winner = &record.origin_of(winner).connector;
    let loser = &record.origin_of(&elements::cell(domain, field, Some(element))).connector;
    merge.effects.conflict(field, (None, winner), (Some(element), loser));
    let others =
        elements::to_value(record.fields.elements(field).iter().filter(|it| *it != element).cloned());
    record.fields.put(field, others.as_ref());
    merge.journal(field, Some(element), None);
}
