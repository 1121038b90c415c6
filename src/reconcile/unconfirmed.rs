//! Values in a row that may be a user's, or the system's own doing.
//!
//! Such a value stays where it is: it does not spread, and the hub's is not sent again. Only a later change
//! elsewhere writes over it, and that is shown as a conflict.

use std::collections::BTreeSet;

use super::echo::TypedOver;
use super::{Effects, Note, Scene, contested, damage, elements, references};
use crate::config::Rule;
use crate::record::{FieldName, Record, Value};
use crate::store::{CellId, Event, HubRecord, Link};

/// Leaves a field as it is in `row`, or in a set just these elements. The journal gets the field's value, so
/// that a person can take it.
pub fn leave(
    scene: Scene<'_>,
    link: &mut Link,
    field: &FieldName,
    elements: &[Value],
    row: &Record,
    effects: &mut Effects,
) {
    match scene.domain().rule(field) {
        Rule::Set(_) => {
            for cell in elements.iter().map(|it| elements::cell(scene.domain(), field, Some(it))) {
                // The hub may know an element that the row has lost by another spelling.
                let is_lost = value(scene, &cell, row).is_none();
                link.unconfirmed.insert(if is_lost { in_our_spelling(link, &cell) } else { cell });
            }
        }
        _ => _ = link.unconfirmed.insert(CellId { field: field.clone(), element: None }),
    }
    let event = Event::SetAside { field: field.clone(), value: row.get(field).cloned(), was_rejected: false };
    effects.record(&scene.side.connector, event);
    match effects.notes.last_mut() {
        Some(Note::Unconfirmed(fields)) if fields.contains(field) => {}
        Some(Note::Unconfirmed(fields)) => fields.push(field.clone()),
        _ => effects.notes.push(Note::Unconfirmed(vec![field.clone()])),
    }
}

fn value<'r>(scene: Scene<'_>, cell: &CellId, fields: &'r Record) -> Option<&'r Value> {
    let is_it = |element: &&Value| elements::cell(scene.domain(), &cell.field, Some(element)) == *cell;
    match cell.element {
        Some(_) => fields.elements(&cell.field).iter().find(is_it),
        None => fields.get(&cell.field),
    }
}

fn view(scene: Scene<'_>, link: &Link, row: &Record) -> Record {
    references::resolve(scene.side, scene.side.translator.view(row), &link.targets)
}

/// Forgets the cells that a user has edited, which leaves no doubt about them. Where that user may never have
/// seen the hub's value, the edit is made a conflict, which it wins.
pub fn forget_edited(
    scene: Scene<'_>,
    link: &mut Link,
    [base, observed]: [&Record; 2],
    typed_over: &mut TypedOver,
) {
    let is_edited = |cell: &CellId| value(scene, cell, base) != value(scene, cell, observed);
    for cell in Vec::from_iter(link.unconfirmed.extract_if(.., is_edited)) {
        let ours = in_our_spelling(link, &cell);
        let (agreed, held) = (value(scene, &ours, &link.agreed), value(scene, &cell, base));
        let was_shown = agreed.zip(held).is_some_and(|(agreed, held)| damage::could_be_made_of(agreed, held));
        if was_shown || !scene.side.gives_edit(&cell.field) {
            continue;
        }
        typed_over.entry(cell.field.clone()).or_default().push(link.agreed.clone());
        // Where the hub has nothing, the edit's only rival is a clear, which the merge looks for.
        if ours != cell {
            link.contested.insert(ours);
        } else if agreed.is_some() {
            agree_as_held(scene, link, &cell, held);
        }
    }
}

fn in_our_spelling(link: &Link, cell: &CellId) -> CellId {
    let alias = link.aliases.iter().find(|it| it.field == cell.field && Some(it.theirs) == cell.element);
    CellId { field: cell.field.clone(), element: alias.map(|alias| alias.ours).or(cell.element) }
}

/// Makes what the row holds in a cell the link's base, so that the hub's value counts as a change.
fn agree_as_held(scene: Scene<'_>, link: &mut Link, cell: &CellId, held: Option<&Value>) {
    let agreed = value(scene, cell, &link.agreed);
    let others = link.agreed.elements(&cell.field).iter().filter(|element| Some(*element) != agreed);
    let as_held = match cell.element {
        Some(_) => elements::to_value(others.chain(held).cloned()),
        None => held.cloned(),
    };
    link.agreed.put(&cell.field, as_held.as_ref());
}

/// Forgets the cells in which the hub has come to agree with the row.
pub fn forget_agreed(scene: Scene<'_>, link: &mut Link) {
    if !link.unconfirmed.is_empty() {
        let held = view(scene, link, &link.seen);
        link.unconfirmed.retain(|cell| value(scene, cell, &held) != value(scene, cell, &link.agreed));
    }
}

/// Our writes have turned the row that the link last saw into `after`, as the hub sees it. Each of these cells
/// that they changed has lost a conflict. Returns the others.
pub fn overrule(
    scene: Scene<'_>,
    record: &HubRecord,
    link: &Link,
    mut cells: BTreeSet<CellId>,
    after: &Record,
    effects: &mut Effects,
) -> BTreeSet<CellId> {
    if !cells.is_empty() {
        let before = view(scene, link, &link.seen);
        let respelt = |cell: &CellId| {
            let alias =
                link.aliases.iter().find(|it| it.field == cell.field && Some(it.ours) == cell.element)?;
            Some(CellId { field: cell.field.clone(), element: Some(alias.theirs) })
        };
        let has_changed = |cell: &CellId| {
            let mut forms = [cell.clone()].into_iter().chain(respelt(cell));
            after.is_empty() || forms.any(|form| value(scene, &form, &before) != value(scene, &form, after))
        };
        for cell in cells.extract_if(.., has_changed) {
            let lost = value(scene, &cell, &before);
            // A copy that is taken back comes again with all that the record has.
            let is_gone = after.is_empty() && (lost.is_some() || record.deleted.is_some());
            let kept = value(scene, &cell, &record.fields).filter(|_| !is_gone);
            if lost != kept {
                lose(scene, record, &cell.field, lost, kept, effects);
            }
        }
    }
    cells
}

/// A write has taken the hub's values from `agreed` to `hub`, and left `after`. Forgets the cells that it shows to
/// have been the system's doing.
pub fn forget_cuts(
    scene: Scene<'_>,
    landed: &BTreeSet<FieldName>,
    [agreed, hub]: [&Record; 2],
    link: &Link,
    cells: &mut BTreeSet<CellId>,
    after: &Record,
) {
    if !cells.is_empty() {
        let before = view(scene, link, &link.seen);
        cells.retain(|cell| {
            let [agreed, old, new, sent] = [agreed, &before, after, hub].map(|it| value(scene, cell, it));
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
    scene: Scene<'_>,
    record: &HubRecord,
    link: &mut Link,
    row: &Record,
    effects: &mut Effects,
) {
    if !link.unconfirmed.is_empty() {
        let (cells, after) = (std::mem::take(&mut link.unconfirmed), view(scene, link, row));
        link.unconfirmed = overrule(scene, record, link, cells, &after, effects);
    }
}

/// The link's row is about to be made into `row`, which is empty for a delete. A value that looks like the
/// system's doing waits for the write's result, which may show that it was. Any other loses now, as does a
/// reference to a row that the hub does not know.
pub fn before_write(
    scene: Scene<'_>,
    record: &HubRecord,
    link: &mut Link,
    row: &Record,
    effects: &mut Effects,
) {
    let (side, domain) = (scene.side, scene.domain());
    if link.unconfirmed.is_empty() && side.targets.is_empty() {
        return;
    }
    let held = view(scene, link, &link.seen);
    let is_damage = |cell: &CellId| match (value(scene, cell, &link.agreed), value(scene, cell, &held)) {
        (Some(agreed), Some(held)) => damage::could_be_made_of(agreed, held),
        (_, held) => held.is_none(),
    };
    // A blank loses nothing to a record's delete, and stays as found if that is undone before it lands.
    let is_removed =
        |cell: &CellId| row.is_empty() && (record.deleted.is_none() || value(scene, cell, &held).is_some());
    let mut cells: BTreeSet<CellId> =
        link.unconfirmed.iter().filter(|cell| is_removed(cell) || !is_damage(cell)).cloned().collect();
    for field in side.targets.keys().filter(|field| side.gives_edit(field)) {
        let unresolved = held.elements(field).iter().filter(|element| references::is_unresolved(element));
        let cell = |element| CellId { field: field.clone(), ..elements::cell(domain, field, Some(element)) };
        cells.extend(unresolved.map(cell));
    }
    let spared = overrule(scene, record, link, cells.clone(), &view(scene, link, row), effects);
    // Until the write lands, the hub's value is owed, and the row's user has still not seen it.
    for cell in cells.difference(&spared) {
        link.contested.insert(contested::whole_cell(side, cell));
        let held = value(scene, cell, &held);
        let is_foreign = in_our_spelling(link, cell) != *cell || held.is_some_and(references::is_unresolved);
        if link.unconfirmed.remove(cell) && !row.is_empty() && !is_foreign {
            agree_as_held(scene, link, cell, held);
        }
    }
}

/// Journals and reports that a value in this context's row has lost to the hub's.
pub fn lose(
    scene: Scene<'_>,
    record: &HubRecord,
    field: &FieldName,
    lost: Option<&Value>,
    kept: Option<&Value>,
    effects: &mut Effects,
) {
    let winner = match &record.deleted {
        Some(deletion) => &deletion.connector,
        None => &record.origin_of(&elements::cell(scene.domain(), field, kept.or(lost))).connector,
    };
    effects.conflict(field, (kept, winner), (lost, &scene.side.connector));
}
