//! Values in a row that may be a user's, or the system's own doing.
//!
//! Such a value stays where it is: it does not spread, and the hub's is not sent again. Only a later change
//! elsewhere writes over it, and that is shown as a conflict.

use std::collections::{BTreeMap, BTreeSet};

use super::contested;
use crate::config::Rule;
use crate::reconcile::effects::Effects;
use crate::reconcile::references;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::{damage, elements};
use crate::record::{FieldName, Record, Value};
use crate::store::{Bases, CellId, Event, HubRecord};

/// For each field whose user may have typed over a write of ours, the hub's fields as that write had them.
pub type TypedOver = BTreeMap<FieldName, Vec<Record>>;

/// Leaves a field as it is in `row`, or in a set just these elements. The journal gets the field's value, so
/// that a person can take it.
pub fn leave(
    env: Env<'_>,
    bases: &mut Bases,
    field: &FieldName,
    elements: &[Value],
    row: &Record,
    effects: &mut Effects,
) {
    match env.domain().rule(field) {
        Rule::Set(_) => {
            for cell in elements.iter().map(|it| elements::cell(env.domain(), field, Some(it))) {
                // The hub may know an element that the row has lost by another spelling.
                let is_lost = value(env, &cell, row).is_none();
                bases.unconfirmed.insert(if is_lost { in_our_spelling(bases, &cell) } else { cell });
            }
        }
        _ => _ = bases.unconfirmed.insert(CellId::of_field(field)),
    }
    journal(env, field, row, effects);
    effects.unconfirmed(field);
}

/// Notes a field of `row` as one that was not taken.
pub fn journal(env: Env<'_>, field: &FieldName, row: &Record, effects: &mut Effects) {
    let event = Event::SetAside { field: field.clone(), value: row.get(field).cloned(), was_rejected: false };
    effects.record(&env.context.connector, event);
}

fn value<'r>(env: Env<'_>, cell: &CellId, fields: &'r Record) -> Option<&'r Value> {
    let is_it = |element: &&Value| elements::cell(env.domain(), &cell.field, Some(element)) == *cell;
    match cell.element {
        Some(_) => fields.elements(&cell.field).iter().find(is_it),
        None => fields.get(&cell.field),
    }
}

/// Forgets the cells that a user has edited, which leaves no doubt about them. Where that user may never have
/// seen the hub's value, the edit is made a conflict, which it wins.
pub fn forget_edited(
    env: Env<'_>,
    bases: &mut Bases,
    [base, observed]: [&Record; 2],
    typed_over: &mut TypedOver,
) {
    let is_edited = |cell: &CellId| value(env, cell, base) != value(env, cell, observed);
    for cell in Vec::from_iter(bases.unconfirmed.extract_if(.., is_edited)) {
        let ours = in_our_spelling(bases, &cell);
        // The row lacked the hub's spelling only because it had this one.
        if value(env, &ours, base).is_none() {
            bases.unconfirmed.remove(&ours);
        }
        let (agreed, held) = (value(env, &ours, &bases.agreed), value(env, &cell, base));
        let was_shown = agreed.zip(held).is_some_and(|(agreed, held)| damage::could_be_made_of(agreed, held));
        if was_shown || !env.context.gives_edit(&cell.field) {
            continue;
        }
        typed_over.entry(cell.field.clone()).or_default().push(bases.agreed.clone());
        // Where the hub has nothing, the edit's only rival is a clear, which the merge looks for.
        if ours != cell {
            bases.contested.insert(ours);
        } else if agreed.is_some() {
            agree_as_held(env, bases, &cell, held);
        }
    }
}

fn in_our_spelling(bases: &Bases, cell: &CellId) -> CellId {
    let ours = cell.element.and_then(|theirs| bases.our_key(&cell.field, theirs));
    CellId { field: cell.field.clone(), element: ours.or(cell.element) }
}

/// Makes what the row holds in a cell the link's base, so that the hub's value counts as a change.
fn agree_as_held(env: Env<'_>, bases: &mut Bases, cell: &CellId, held: Option<&Value>) {
    let agreed = value(env, cell, &bases.agreed);
    let others = bases.agreed.elements(&cell.field).iter().filter(|element| Some(*element) != agreed);
    let as_held = match cell.element {
        Some(_) => elements::to_value(others.chain(held).cloned()),
        None => held.cloned(),
    };
    bases.agreed.put(&cell.field, as_held.as_ref());
}

/// Forgets the cells in which the hub has come to agree with the row.
pub fn forget_agreed(env: Env<'_>, bases: &mut Bases) {
    if !bases.unconfirmed.is_empty() {
        let held = references::view(env.context, &bases.seen, &bases.targets);
        bases.unconfirmed.retain(|cell| value(env, cell, &held) != value(env, cell, &bases.agreed));
    }
}

/// Our writes have turned the row that the link last saw into `after`, as the hub sees it. Each of these cells
/// that they changed has lost a conflict. Returns the others.
pub fn overrule(
    env: Env<'_>,
    record: &HubRecord,
    bases: &Bases,
    mut cells: BTreeSet<CellId>,
    after: &Record,
    effects: &mut Effects,
) -> BTreeSet<CellId> {
    if !cells.is_empty() {
        let before = references::view(env.context, &bases.seen, &bases.targets);
        let respelt = |cell: &CellId| {
            Some(CellId {
                field: cell.field.clone(),
                element: Some(bases.their_key(&cell.field, cell.element?)?),
            })
        };
        let has_changed = |cell: &CellId| {
            let mut forms = [cell.clone()].into_iter().chain(respelt(cell));
            after.is_empty() || forms.any(|form| value(env, &form, &before) != value(env, &form, after))
        };
        for cell in cells.extract_if(.., has_changed) {
            let lost = value(env, &cell, &before);
            // A copy that is taken back comes again with all that the record has.
            let is_gone = after.is_empty() && (lost.is_some() || record.deleted.is_some());
            let kept = value(env, &cell, &record.fields).filter(|_| !is_gone);
            if lost != kept {
                lose(env, record, &cell.field, lost, kept, effects);
            }
        }
    }
    cells
}

/// A write has taken the hub's values from `agreed` to `hub`, and left `after`. Forgets the cells that it shows to
/// have been the system's doing.
pub fn forget_cuts(
    env: Env<'_>,
    landed: &BTreeSet<FieldName>,
    [agreed, hub]: [&Record; 2],
    bases: &Bases,
    cells: &mut BTreeSet<CellId>,
    after: &Record,
) {
    if !cells.is_empty() {
        let before = references::view(env.context, &bases.seen, &bases.targets);
        cells.retain(|cell| {
            let [agreed, old, new, sent] = [agreed, &before, after, hub].map(|it| value(env, cell, it));
            let was_cut = agreed.zip(old).is_some_and(|(agreed, old)| damage::could_be_made_of(agreed, old));
            // A write in doubt may have been sent before the value was found, and so has shown no conflict for it.
            let has_landed = landed.contains(&cell.field) && agreed == sent;
            !((has_landed || was_cut) && is_cut_alike(old, new, sent))
        });
    }
}

/// Whether the system has cut `sent` to the length of `old`, which shows that `old` was its own doing too.
fn is_cut_alike(old: Option<&Value>, new: Option<&Value>, sent: Option<&Value>) -> bool {
    match [old, new, sent].map(|value| value.and_then(Value::as_text)) {
        [Some(old), Some(new), Some(sent)] => {
            new != old && new != sent && sent.starts_with(new) && old.chars().count() == new.chars().count()
        }
        _ => false,
    }
}

/// The link's row is known to have become `row`.
pub fn overrule_all(
    env: Env<'_>,
    record: &HubRecord,
    bases: &mut Bases,
    row: &Record,
    effects: &mut Effects,
) {
    if !bases.unconfirmed.is_empty() {
        let (cells, after) =
            (std::mem::take(&mut bases.unconfirmed), references::view(env.context, row, &bases.targets));
        bases.unconfirmed = overrule(env, record, bases, cells, &after, effects);
    }
}

/// The link's row is about to be made into `row`, which is empty for a delete. A value that looks like the
/// system's doing waits for the write's result, which may show that it was. Any other loses now, as does a
/// reference to a row that the hub does not know.
pub fn before_write(
    env: Env<'_>,
    record: &HubRecord,
    bases: &mut Bases,
    row: &Record,
    effects: &mut Effects,
) {
    let (context, domain) = (env.context, env.domain());
    if bases.unconfirmed.is_empty() && context.reference_fields.is_empty() {
        return;
    }
    let held = references::view(env.context, &bases.seen, &bases.targets);
    let is_damage = |cell: &CellId| match (value(env, cell, &bases.agreed), value(env, cell, &held)) {
        (Some(agreed), Some(held)) => damage::could_be_made_of(agreed, held),
        (_, held) => held.is_none(),
    };
    // A blank loses nothing to a record's delete, and stays as found if that is undone before it lands.
    let is_removed =
        |cell: &CellId| row.is_empty() && (record.deleted.is_none() || value(env, cell, &held).is_some());
    let mut cells: BTreeSet<CellId> =
        bases.unconfirmed.iter().filter(|cell| is_removed(cell) || !is_damage(cell)).cloned().collect();
    for field in context.reference_fields.keys().filter(|field| context.gives_edit(field)) {
        let unresolved = held.elements(field).iter().filter(|element| references::is_unresolved(element));
        let cell = |element| CellId { field: field.clone(), ..elements::cell(domain, field, Some(element)) };
        cells.extend(unresolved.map(cell));
    }
    let spared = overrule(
        env,
        record,
        bases,
        cells.clone(),
        &references::view(env.context, row, &bases.targets),
        effects,
    );
    // Until the write lands, the hub's value is owed, and the row's user has still not seen it.
    for cell in cells.difference(&spared) {
        bases.contested.insert(contested::whole_cell(context, cell));
        let held = value(env, cell, &held);
        let is_foreign = in_our_spelling(bases, cell) != *cell || held.is_some_and(references::is_unresolved);
        if bases.unconfirmed.remove(cell) && !row.is_empty() && !is_foreign {
            agree_as_held(env, bases, cell, held);
        }
    }
}

/// Journals and reports that a value in this context's row has lost to the hub's.
pub fn lose(
    env: Env<'_>,
    record: &HubRecord,
    field: &FieldName,
    lost: Option<&Value>,
    kept: Option<&Value>,
    effects: &mut Effects,
) {
    let winner = match &record.deleted {
        Some(deletion) => &deletion.connector,
        None => &record.origin_of(&elements::cell(env.domain(), field, kept.or(lost))).connector,
    };
    effects.conflict(field, (kept, winner), (lost, &env.context.connector));
}
