//! Keeping a suspect change from the hub, and later merging it or putting the hub's values back.

use std::collections::BTreeSet;

use super::past;
use super::ruling::{self, Ruling};
use super::signs::Signs;
use crate::config::Rule;
use crate::connector::Row;
use crate::reconcile::observe::{self, Sight};
use crate::reconcile::operator::by_hand;
use crate::reconcile::references::{self, Directory};
use crate::reconcile::{Effects, Note, Scene, elements, settle};
use crate::record::{FieldName, Record};
use crate::store::{
    Admission, Deletion, Entry, Event, GuardState, HoldKind, HubRecord, Link, Removal, Review, Standing,
    Suspect, TroubleKind,
};

/// As [`observe::found`], unless what that would do to the record is suspect. Then the row waits on its link.
pub fn found(
    scene: Scene<'_>,
    entry: &mut Entry,
    row: &Row,
    sight: Sight,
    directory: &Directory,
    effects: &mut Effects,
) {
    if let Some(link) = entry.link_mut(scene.side.id).filter(|link| link.removal == Some(Removal::Away)) {
        // Its whole place has returned, which is not a user's wish to have back a record that was deleted since.
        link.stand(Standing::Live);
        link.arrived = scene.collection.is_referred_to;
    }
    let is_no_edit = |link: &Link| {
        let is_unchanged = link.is_present() && link.intents.is_empty() && link.seen == row.fields;
        link.suspect.is_none() && (is_unchanged || link.terms == 0)
    };
    if matches!(sight, Sight::Receipt | Sight::Remembered) || entry.link(scene.side.id).is_none_or(is_no_edit)
    {
        return observe::found(scene, entry, row, sight, directory, effects);
    }
    let earlier = entry.link_mut(scene.side.id).and_then(reopen);
    let (mut merged, mut its_effects) = (entry.clone(), Effects::default());
    observe::found(scene, &mut merged, row, sight, directory, &mut its_effects);

    let (Some(after), Some((record, link))) = (&merged.record, entry.linked(scene.side.id)) else { return };
    let suspect = Suspect {
        review: Review::Proposed,
        changes: elements::changed(scene.domain(), &record.fields, &after.fields).cloned().collect(),
        held: BTreeSet::new(),
        has_grown: false,
        disputed: BTreeSet::new(),
        standing: link.standing.clone(),
        fields: row.fields.clone(),
        version: row.version.clone(),
        modified: row.modified,
        data: row.data.clone(),
        read_at: Some(scene.now),
        is_reported: sight == Sight::Reported,
    };
    let undoes_delete =
        link.standing == Standing::Absent && record.deleted.is_some() && after.deleted.is_none();
    if !undoes_delete && Signs::of(scene, &record.fields, link, &suspect).is_empty() {
        *entry = merged;
        return effects.append(its_effects);
    }
    if !link.is_present() {
        link.stand(Standing::Live);
    }
    link.suspect = Some(Box::new(carry_over(scene, earlier, suspect)));
    // Without a version the row is read by every scan, so the hold lapses even if the old version returns.
    link.version = None;
    link.echo_pending = false;
    link.trouble.take_if(|trouble| trouble.kind == TroubleKind::Unreadable);
}

/// The row has gone or cannot be read, so what it last held is no longer a change to weigh.
pub fn forget(link: &mut Link) {
    // One that had vanished before stays live, so that its new absence goes through the guard.
    if reopen(link).is_some() && link.standing == Standing::Gone {
        link.stand(Standing::Live);
    }
}

/// Takes the suspect change off a link, which is then as it was before that row was read.
fn reopen(link: &mut Link) -> Option<Box<Suspect>> {
    let suspect = link.suspect.take()?;
    link.stand(suspect.standing.clone());
    Some(suspect)
}

/// A row that is read again stays held, or decided, in the fields that nobody has changed since.
/// Whatever else has changed in it goes through the guard.
fn carry_over(scene: Scene<'_>, earlier: Option<Box<Suspect>>, new: Suspect) -> Suspect {
    let Some(earlier) = earlier else { return new };
    if (&earlier.fields, &earlier.version) == (&new.fields, &new.version) {
        return Suspect { changes: new.changes, ..*earlier };
    }
    let (before, after) =
        (scene.side.translator.view(&earlier.fields), scene.side.translator.view(&new.fields));
    let is_same =
        |field: &FieldName| elements::same(scene.domain(), field, before.get(field), after.get(field));
    let mut held = earlier.held.clone();
    held.retain(|field| scene.domain().unit(field).iter().all(is_same));
    let has_grown = earlier.has_grown
        || !new.changes.iter().all(|field| earlier.changes.contains(field) && is_same(field));
    match earlier.review {
        _ if held.is_empty() && !earlier.held.is_empty() => new,
        Review::Proposed => new,
        Review::Approved(_) if has_grown => new,
        review => Suspect { review, held, disputed: earlier.disputed, has_grown, ..new },
    }
}

/// The hold that a row is to enter, or that is to take in more of it, with all of its held fields.
/// `None` leaves it as it is: held, decided, or free to pass.
pub fn hold(scene: Scene<'_>, entry: &Entry, ruling: &Ruling) -> Option<(HoldKind, BTreeSet<FieldName>)> {
    let link = entry.link(scene.side.id)?;
    let (suspect, signs) = (link.suspect.as_ref()?, ruling::undecided_signs(scene, entry, link)?);
    if suspect.review == Review::Proposed {
        return ruling.hold(link, &signs);
    }
    // Only the rest is weighed, so that a real edit is not taken for part of the earlier accident.
    let rest = Suspect { changes: &suspect.changes - &suspect.held, ..Suspect::clone(suspect) };
    let signs = Signs::of(scene, &entry.record.as_ref()?.fields, link, &rest);
    let more = ruling.hold(link, &signs).filter(|(_, fields)| !fields.is_subset(&suspect.held));
    match (suspect.review, more) {
        (Review::Held(earlier), Some((kind, fields))) => Some((kind.max(earlier), &fields | &suspect.held)),
        (Review::Held(earlier), None) if suspect.has_grown => Some((earlier, suspect.held.clone())),
        (_, more) => more.map(|(kind, fields)| (kind, &fields | &suspect.held)),
    }
}

/// Has a row that belongs to no record wait, if it is one that was deleted here. `earlier` is its last link.
pub fn found_unlinked(scene: Scene<'_>, state: &GuardState, earlier: Option<&Link>, link: &mut Link) {
    let is_new = link.standing == Standing::Unjoined(Admission::Open) && !link.behind;
    if is_new && past::tombstone(scene, state, &link.seen).is_some() {
        // A row that was edited after it was rejected is wanted after all.
        let earlier = earlier.filter(|earlier| earlier.seen == link.seen).and_then(|it| it.suspect.clone());
        link.suspect = earlier
            .or_else(|| Some(Box::new(Suspect { standing: link.standing.clone(), ..Suspect::default() })));
    }
}

/// Merges a link's suspect change. A row that has no record is left to the join.
pub fn pass(scene: Scene<'_>, entry: &mut Entry, directory: &Directory, effects: &mut Effects) {
    let has_record = entry.record.is_some();
    let Some(link) = entry.link_mut(scene.side.id) else { return };
    let (Some(suspect), Some(id), true) = (reopen(link), link.row.clone(), has_record) else { return };
    let Suspect { fields, version, modified, data, read_at, is_reported, .. } = *suspect;
    let row = Row { version, modified, data, ..Row::new(id, fields) };
    let sight = if is_reported { Sight::Reported } else { Sight::Read };
    observe::found(
        Scene { now: read_at.unwrap_or(scene.now), ..scene },
        entry,
        &row,
        sight,
        directory,
        effects,
    );
}

/// Leaves the record as it is in the held fields, so that the row is owed them. Its other edits are merged.
/// A row that came back after its record's delete is owed that delete again.
pub fn refuse(scene: Scene<'_>, entry: &mut Entry, directory: &Directory, effects: &mut Effects) {
    let Some(before) = entry.record.clone() else { return delete_again(scene, entry, directory, effects) };
    let Some(suspect) = entry.link(scene.side.id).and_then(|link| link.suspect.clone()) else { return };
    let (domain, others) = (scene.domain(), entry.links.clone());
    let view = |row: &Record| scene.side.translator.view(row);
    let (old, new) =
        (entry.link(scene.side.id).map(|link| view(&link.seen)).unwrap_or_default(), view(&suspect.fields));
    let mut merge = Effects::default();
    pass(scene, entry, directory, &mut merge);
    let Some((record, link)) = entry.linked(scene.side.id) else { return };

    // In a row that never left, a real edit beats a delete elsewhere, as it would have without the hold.
    let came_back = before.deleted.is_some() && suspect.standing == Standing::Absent;
    let refused = if came_back { &suspect.changes } else { &suspect.held };
    let refused = BTreeSet::from_iter(refused.iter().flat_map(|field| domain.unit(field)));
    for field in &refused {
        let value = record.fields.get(field).cloned();
        if value.as_ref() != before.fields.get(field) {
            if suspect.disputed.contains(field) {
                effects.notes.push(Note::Conflict {
                    field: field.clone(),
                    kept: before.fields.get(field).cloned(),
                    winner: by_hand::operator(),
                    lost: value.clone(),
                    loser: scene.side.connector.clone(),
                });
            }
            effects.record(
                &scene.side.connector,
                Event::SetAside { field: field.clone(), value, was_rejected: true },
            );
            record.fields.put(field, before.fields.get(field));
        }
    }
    link.behind = true;
    // A value that lost to an edit made elsewhere never reached the record, and only its conflict keeps it.
    let own = &scene.side.connector;
    let losses = merge.events.extract_if(.., |(by, event)| by == own && matches!(event, Event::Lost { .. }));
    effects.events.extend(losses);
    let conflicts =
        merge.notes.extract_if(.., |note| matches!(note, Note::Conflict { loser, .. } if loser == own));
    effects.notes.extend(conflicts);
    let is_revived = before.deleted.is_some() && record.deleted.is_none() && !came_back;
    let is_edited =
        elements::changed(domain, &old, &new).any(|it| !refused.contains(it) && scene.side.gives_edit(it));
    if elements::same_content(domain, &before.fields, &record.fields) && !(is_revived && is_edited) {
        // Nothing has happened that another context should hear of.
        *record = before;
        let link = link.clone();
        entry.links = others;
        effects
            .events
            .extend(merge.events.extract_if(.., |(_, event)| matches!(event, Event::SetAside { .. })));
        effects.notes.extend(merge.notes.extract_if(.., |note| matches!(note, Note::Unconfirmed(_))));
        entry.link_mut(scene.side.id).into_iter().for_each(|own| own.clone_from(&link));
        return;
    }
    let is_refused = |cell: &FieldName| {
        refused.iter().any(|field| field == cell || *domain.rule(field) == Rule::Group(cell.clone()))
    };
    record.origins.retain(|cell, _| !is_refused(&cell.field));
    record.origins.extend(before.origins.into_iter().filter(|(cell, _)| is_refused(&cell.field)));
    merge.events.retain(
        |(_, event)| !matches!(event, Event::Changed { field, .. } | Event::Lost { field, .. } if is_refused(field)),
    );
    merge.notes.retain(|note| !matches!(note, Note::Conflict { field, .. } if is_refused(field)));
    effects.append(merge);
}

/// Makes a deleted record of a row that has none, so that it goes as any other does, and an undo can restore it.
fn delete_again(scene: Scene<'_>, entry: &mut Entry, directory: &Directory, effects: &mut Effects) {
    let Some(link) = entry.link_mut(scene.side.id) else { return };
    let view = scene.side.translator.view(&link.seen);
    link.targets = directory.targets(scene.side, &view, &link.targets);
    let mut fields = references::resolve(scene.side, view, &link.targets);
    references::hide_unresolved(scene.side, &mut Record::new(), &mut fields);
    link.suspect = None;
    link.stand(Standing::Live);
    link.agreed = fields.clone();
    link.terms = scene.side.terms.revision;
    // A person has decided, so a reference that is resolved later must not pass for an edit that beats the delete.
    let deleted = Some(Deletion { connector: by_hand::operator(), by_owner: true });
    entry.record = Some(HubRecord { deleted, ..by_hand::new_record(fields, by_hand::origin(scene.now)) });
    effects.record(&by_hand::operator(), settle::obituary(entry));
}
