//! Translating references between a system's row ids and the hub's record ids.
//!
//! A link remembers what each row id that it has seen stood for. One that stands for nothing yet stays
//! a row id in the view and is not merged; once it resolves, the view changes as if a user had just
//! entered it. [`uids`] does the same for references by UID.

use foldhash::{HashMap, HashSet};

use super::rules::context::ContextRules;
use super::uids;
use super::uids::Aliases;
use super::values::elements;
use crate::config::{Operations, Rule};
use crate::record::{FieldName, Record, RecordId, Reference, RowId, Value};
use crate::store::{Bases, ContextId, Entry, Key, Link, Targets, TroubleKind};

/// What the store says of the rows and records that a page refers to.
#[derive(Default)]
pub struct Referents {
    records: HashMap<Key, RecordId>,
    rows: HashMap<(ContextId, RecordId), RowId>,
    live: HashSet<RecordId>,
    pub aliases: Aliases,
}

impl Referents {
    pub fn with(aliases: Aliases) -> Self {
        Self { aliases, ..Self::default() }
    }

    pub fn learn(&mut self, entry: &Entry) {
        self.live.extend(entry.fields().map(|_| entry.id));
        for link in entry.record_links() {
            let Some(row) = link.row_id() else { continue };
            self.records.insert(Key::of_row(link.context, row), entry.id);
            if link.is_present() && entry.fields().is_some() {
                self.rows.insert((link.context, entry.id), row.clone());
            }
        }
    }

    /// What the row ids in `view` stand for now. One whose record has gone keeps its `earlier` meaning.
    pub fn targets(&self, context: &ContextRules, view: &Record, earlier: &Targets) -> Targets {
        let keys = rows_in(context, view).into_iter().map(|(target, row)| Key::of_row(target, &row));
        let rows =
            keys.map(|key| (key, self.records.get(&key).copied().or_else(|| *earlier.rows.get(&key)?)));
        Targets { rows: rows.collect(), uids: self.aliases.of_view(context.domain(), view, earlier) }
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
            targets.rows.insert(Key::of_row(context, row), Some(*record));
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

pub fn rewrite(value: &Value, each: &mut impl FnMut(&Reference) -> Option<Reference>) -> Option<Value> {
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
pub fn rows_in(context: &ContextRules, view: &Record) -> Vec<(ContextId, RowId)> {
    let mut rows = Vec::new();
    for (value, target) in
        context.reference_fields.iter().filter_map(|(field, target)| Some((view.get(field)?, *target)))
    {
        visit(value, &mut |reference| {
            if let Reference::Row(row) = reference {
                rows.push((target, row.clone()));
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

/// A row in the hub's field names and record ids.
pub fn view(context: &ContextRules, row: &Record, targets: &Targets) -> Record {
    resolve(context, context.view(row), targets)
}

/// A view with its row ids turned into record ids, as far as `targets` goes.
pub fn resolve(context: &ContextRules, mut view: Record, targets: &Targets) -> Record {
    for (field, target) in &context.reference_fields {
        let mut each = |reference: &Reference| match reference {
            Reference::Row(row) if let Some(Some(record)) = targets.rows.get(&Key::of_row(*target, row)) => {
                Some(Reference::Record(*record))
            }
            _ => Some(reference.clone()),
        };
        let resolved = view.get(field).and_then(|value| rewrite(value, &mut each));
        view.put(field, resolved.as_ref());
    }
    uids::resolve(context.domain(), &mut view, targets);
    view
}

/// Whether a user has changed a field between `seen` and `row` so that it refers to a row that the hub does not
/// know yet. `observed` is the resolved view of `row`.
pub fn has_unresolved_edit(context: &ContextRules, seen: &Record, row: &Record, observed: &Record) -> bool {
    context.reference_fields.keys().any(|field| {
        observed.elements(field).iter().any(is_unresolved)
            && context.gives_edit(field)
            && context.translator.read(field, row) != context.translator.read(field, seen)
    })
}

/// A row id can come to stand for a new record, as when its row is deleted and restored. A field that holds it
/// all along follows, unless the hub has been given another value meanwhile: nobody has edited it.
pub fn skip_outdated(
    context: &ContextRules,
    hub: &Record,
    [seen, row]: [&Record; 2],
    base: &mut Record,
    observed: &Record,
) {
    for field in
        context.reference_fields.keys().filter(|it| !matches!(context.domain().rule(it), Rule::Set(_)))
    {
        let is_outdated =
            base.get(field).is_some_and(|old| !is_unresolved(old) && Some(old) != hub.get(field));
        if is_outdated && context.translator.read(field, seen) == context.translator.read(field, row) {
            base.put(field, observed.get(field));
        }
    }
}

/// Takes unresolved references out of `observed` in a way that changes nothing: `base` loses the element or the
/// field too.
pub fn hide_unresolved(context: &ContextRules, base: &mut Record, observed: &mut Record) {
    for field in context.reference_fields.keys() {
        if let Rule::Set(_) = context.domain().rule(field) {
            for view in [&mut *base, &mut *observed] {
                let resolved = view.elements(field).iter().filter(|element| !is_unresolved(element)).cloned();
                let resolved = elements::to_value(resolved);
                view.put(field, resolved.as_ref());
            }
        } else if observed.get(field).is_some_and(is_unresolved) {
            base.put(field, None);
            observed.put(field, None);
        }
    }
}

/// Has a link send again the fields that refer to records whose rows, given by key, it was never sent.
pub fn resend_arrivals(
    context: &ContextRules,
    fields: &Record,
    link: &mut Link,
    arrived: &HashMap<RecordId, Key>,
) {
    for field in context.reference_fields.keys().filter(|field| context.receives_edit(field)) {
        let is_new = |record: &RecordId| {
            arrived.get(record).is_some_and(|key| link.bases.targets.rows.get(key) != Some(&Some(*record)))
        };
        if fields.get(field).is_some_and(|value| records_in(value).iter().any(is_new)) {
            // A row that has gone may come back.
            if link.row_id().is_some() || link.is_creating() {
                link.bases.resend.insert(field.clone());
                // The row's user has yet to see this reference.
                if !matches!(context.domain().rule(field), Rule::Set(_)) {
                    link.bases.contested.insert(elements::cell(context.domain(), field, None));
                }
            }
            link.retry_now();
        }
    }
}

/// A reference that had no row to name was never sent, although `agreed` has it.
pub fn is_unsent(bases: &Bases, field: &FieldName) -> bool {
    let has_no_row = |record: &RecordId| !bases.targets.rows.values().any(|target| *target == Some(*record));
    bases.agreed.get(field).is_some_and(|it| records_in(it).iter().any(has_no_row))
        && !bases.local_edits.contains(field)
}

/// Whether a reference waits for a row to name, so that this row's user has not seen it.
pub fn is_awaited(context: &ContextRules, bases: &Bases, field: &FieldName) -> bool {
    context.reference_fields.contains_key(field)
        && context.receives_edit(field)
        && context.receives.contains(Operations::CREATE)
        && is_unsent(bases, field)
}

/// Has the fields that [were not sent](is_unsent) sent again, if they `may_be_missed`, since no arrival may be announced.
pub fn resend_unsent(
    context: &ContextRules,
    bases: &mut Bases,
    may_be_missed: impl Fn(&FieldName, &Value) -> bool,
) {
    for field in context.reference_fields.keys().filter(|field| context.receives_edit(field)) {
        let is_missed = bases.agreed.get(field).is_some_and(|agreed| may_be_missed(field, agreed));
        if is_missed && is_unsent(bases, field) {
            bases.resend.insert(field.clone());
        }
    }
}

/// A link with a write in doubt is next read when that doubt ends, and by then the write may have replaced a user's
/// reference to one of these rows. So this has it read now.
pub fn read_early(link: &mut Link, arrived: &HashMap<RecordId, Key>) {
    let has_arrived =
        |(key, record): (&Key, &Option<RecordId>)| record.is_none() && arrived.values().any(|it| it == key);
    link.owes_write |=
        link.is_live() && !link.intents.is_empty() && link.bases.targets.rows.iter().any(has_arrived);
}

/// Whether a link's references can be resolved again from `seen`. Any other link is due to be read.
pub fn can_revisit(context: &ContextRules, link: &Link) -> bool {
    let is_current = link.bases.revision == context.revision()
        && link.intents.is_empty()
        && link.suspect().is_none()
        && !link.bases.is_faded
        && !link.has_trouble(TroubleKind::Unreadable);
    let refers = !link.bases.targets.rows.is_empty() || !uids::in_row(context, &link.bases.seen).is_empty();
    link.is_live() && is_current && refers
}
