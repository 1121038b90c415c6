//! Translating references between a system's row ids and the hub's record ids.
//!
//! A link remembers what each row id that it has seen stood for. One that stands for nothing yet stays
//! a row id in the view and is not merged; once it resolves, the view changes as if a user had just
//! entered it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Side;
use crate::config::Rule;
use crate::record::{Record, RecordId, Reference, RowId, Value};
use crate::store::{ContextId, Entry, Key, Link, Standing, TroubleKind};

/// The record that each row stands for, by [`Key::of_row`].
pub type Targets = BTreeMap<Key, Option<RecordId>>;

/// What the store says of the rows and records that a page refers to.
#[derive(Default)]
pub struct Directory {
    records: HashMap<Key, RecordId>,
    rows: HashMap<(ContextId, RecordId), RowId>,
    live: HashSet<RecordId>,
}

impl Directory {
    pub fn learn(&mut self, entry: &Entry) {
        self.live.extend(entry.fields().map(|_| entry.id));
        for link in entry.links.iter().filter(|_| entry.record.is_some()) {
            let Some(row) = &link.row else { continue };
            self.records.insert(Key::of_row(link.context, row), entry.id);
            if link.is_present() && !entry.is_deleted() {
                self.rows.insert((link.context, entry.id), row.clone());
            }
        }
    }

    /// What the row ids in `view` stand for now. One whose record has gone keeps its `earlier` meaning.
    pub fn targets(&self, side: &Side, view: &Record, earlier: &Targets) -> Targets {
        let keys = rows_in(side, view).into_iter().map(|(context, row)| Key::of_row(context, &row));
        keys.map(|key| (key, self.records.get(&key).copied().or_else(|| *earlier.get(&key)?))).collect()
    }

    /// Whether a value is a reference to a record that was looked up, and has been deleted.
    pub fn is_dangling(&self, value: &Value) -> bool {
        matches!(value, Value::Reference(Reference::Record(record)) if !self.live.contains(record))
    }

    /// A hub value in a system's ids, and what those stand for. `None` if one of them has no row there.
    pub fn to_rows(&self, context: ContextId, value: &Value, targets: &mut Targets) -> Option<Value> {
        rewrite(value, &mut |reference| {
            let Reference::Record(record) = reference else { return Some(reference.clone()) };
            let row = self.rows.get(&(context, *record))?;
            targets.insert(Key::of_row(context, row), Some(*record));
            Some(Reference::Row(row.clone()))
        })
    }
}

pub fn visit(value: &Value, each: &mut impl FnMut(&Reference)) {
    match value {
        Value::Reference(reference) => each(reference),
        Value::List(elements) => elements.iter().for_each(|element| visit(element, each)),
        Value::Structure(parts) => parts.iter().for_each(|(_, part)| visit(part, each)),
        _ => {}
    }
}

fn rewrite(value: &Value, each: &mut impl FnMut(&Reference) -> Option<Reference>) -> Option<Value> {
    Some(match value {
        Value::Reference(reference) => each(reference)?.into(),
        Value::List(elements) => {
            Value::List(elements.iter().map(|element| rewrite(element, each)).collect::<Option<_>>()?)
        }
        Value::Structure(parts) => Value::Structure(
            parts.iter().map(|(name, part)| Some((name, rewrite(part, each)?))).collect::<Option<_>>()?,
        ),
        _ => value.clone(),
    })
}

/// The rows that a view refers to.
pub fn rows_in(side: &Side, view: &Record) -> Vec<(ContextId, RowId)> {
    let mut rows = Vec::new();
    for (value, context) in
        side.targets.iter().filter_map(|(field, context)| Some((view.get(field)?, *context)))
    {
        visit(value, &mut |reference| {
            if let Reference::Row(row) = reference {
                rows.push((context, row.clone()));
            }
        });
    }
    rows
}

/// The records that a value refers to.
pub fn records_in(value: &Value) -> Vec<RecordId> {
    let mut records = Vec::new();
    visit(value, &mut |reference| {
        if let Reference::Record(record) = reference {
            records.push(*record);
        }
    });
    records
}

pub fn is_unresolved(value: &Value) -> bool {
    let mut found = false;
    visit(value, &mut |reference| found |= matches!(reference, Reference::Row(_)));
    found
}

/// A view with its row ids turned into record ids, as far as `targets` goes.
pub fn resolve(side: &Side, mut view: Record, targets: &Targets) -> Record {
    for (field, context) in &side.targets {
        let mut each = |reference: &Reference| match reference {
            Reference::Row(row) if let Some(Some(record)) = targets.get(&Key::of_row(*context, row)) => {
                Some(Reference::Record(*record))
            }
            _ => Some(reference.clone()),
        };
        let resolved = view.get(field).and_then(|value| rewrite(value, &mut each));
        view.put(field, resolved.as_ref());
    }
    view
}

/// Whether a user has changed a field between `seen` and `row` so that it refers to a row that the hub does not
/// know yet. `observed` is the resolved view of `row`.
pub fn has_unresolved_edit(side: &Side, seen: &Record, row: &Record, observed: &Record) -> bool {
    side.targets.keys().any(|field| {
        observed.elements(field).iter().any(is_unresolved)
            && side.gives_edit(field)
            && side.translator.read(field, row) != side.translator.read(field, seen)
    })
}

/// A row id can come to stand for a new record, as when its row is deleted and restored. A field that holds it
/// all along follows, unless the hub has been given another value meanwhile: nobody has edited it.
pub fn skip_outdated(
    side: &Side,
    hub: &Record,
    [seen, row]: [&Record; 2],
    base: &mut Record,
    observed: &Record,
) {
    for field in side.targets.keys().filter(|it| !matches!(side.translator.domain().rule(it), Rule::Set(_))) {
        let is_outdated =
            base.get(field).is_some_and(|old| !is_unresolved(old) && Some(old) != hub.get(field));
        if is_outdated && side.translator.read(field, seen) == side.translator.read(field, row) {
            base.put(field, observed.get(field));
        }
    }
}

/// Takes unresolved references out of `observed` in a way that changes nothing: `base` loses the element or the
/// field too.
pub fn hide_unresolved(side: &Side, base: &mut Record, observed: &mut Record) {
    for field in side.targets.keys() {
        if let Rule::Set(_) = side.translator.domain().rule(field) {
            for view in [&mut *base, &mut *observed] {
                let resolved = view.elements(field).iter().filter(|element| !is_unresolved(element)).cloned();
                let resolved = super::elements::to_value(resolved);
                view.put(field, resolved.as_ref());
            }
        } else if observed.get(field).is_some_and(is_unresolved) {
            base.put(field, None);
            observed.put(field, None);
        }
    }
}

/// Offers a link the fields that refer to records whose rows, given by key, it was never sent.
pub fn offer_arrivals(side: &Side, fields: &Record, link: &mut Link, arrived: &HashMap<RecordId, Key>) {
    for field in side.targets.keys().filter(|field| side.receives_edit(field)) {
        let is_new = |record: &RecordId| {
            arrived.get(record).is_some_and(|key| link.targets.get(key) != Some(&Some(*record)))
        };
        if fields.get(field).is_some_and(|value| records_in(value).iter().any(is_new)) {
            // A row that has gone may come back.
            if link.row.is_some() || link.standing == Standing::Creating {
                link.offers.insert(field.clone());
                // The row's user has yet to see this reference.
                if !matches!(side.translator.domain().rule(field), Rule::Set(_)) {
                    link.contested.insert(super::elements::cell(side.translator.domain(), field, None));
                }
            }
            super::tidy::retry_now(link);
        }
    }
}

/// A reference that had no row to name was never sent, although the link's base has it. Its arrival is announced
/// only while the hub has it too, so once the hub differs the field is offered, in case it comes back.
pub fn offer_unsent(side: &Side, fields: &Record, link: &mut Link) {
    for field in side.targets.keys().filter(|field| side.receives_edit(field)) {
        let is_unsent = |record: &RecordId| !link.targets.values().any(|target| *target == Some(*record));
        let agreed = link.agreed.get(field).filter(|agreed| Some(*agreed) != fields.get(field));
        if agreed.is_some_and(|it| records_in(it).iter().any(is_unsent)) && !link.strayed.contains(field) {
            link.offers.insert(field.clone());
        }
    }
}

/// Whether a link's references can be resolved again from `seen`. Any other link is due to be read.
pub fn can_revisit(side: &Side, link: &Link) -> bool {
    let is_current = link.terms == side.terms.revision
        && link.intents.is_empty()
        && link.suspect.is_none()
        && !link.has_trouble(TroubleKind::Unreadable);
    link.standing == Standing::Live && is_current && !link.targets.is_empty()
}
