//! Acting on a ruling, one row at a time: holding its change, merging it, or putting the hub's values back.

use std::collections::BTreeSet;

use super::ruling::Ruling;
use super::signs::Signs;
use super::{deletes, ruling, suspect};
use crate::config::Rule;
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::forgetting::{hashes, recovery};
use crate::reconcile::join::promote;
use crate::reconcile::read::observe;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::FieldName;
use crate::store::{
    Before, Body, DeleteCause, Deletion, Entry, Event, HoldKind, HubRecord, JournalEntry, Link, Maker,
    Origin, RecordEntry, Review, Suspect, UnmatchedRow,
};

pub enum Reviewed {
    /// It has entered a hold, or more of it has, with these fields.
    Held(HoldKind, BTreeSet<FieldName>),
    /// It has been merged, and has lost these fields.
    Passed(BTreeSet<FieldName>),
    /// It was held or rejected before, and nothing new is to be counted.
    AsDecided,
}

pub fn apply(
    env: Env<'_>,
    entry: &mut Entry,
    ruling: &Ruling,
    referents: &Referents,
    effects: &mut Effects,
) -> Reviewed {
    let signs = ruling::undecided_signs(env, entry);
    match &mut entry.body {
        Body::Record(entry) => linked(env, entry, signs, ruling, referents, effects),
        Body::Unmatched(row) => match (row.review(), ruling.hold(true, &Signs::default())) {
            (Some(Review::Proposed), Some((kind, fields))) => {
                row.set_review(Some(Review::Held(kind)));
                Reviewed::Held(kind, fields)
            }
            (Some(Review::Held(_)), _) => Reviewed::AsDecided,
            (Some(Review::Rejected(_)), _) => {
                entry.body = Body::from(delete_again(env, row, referents, effects));
                Reviewed::AsDecided
            }
            // The join takes it from here.
            _ => {
                row.set_review(None);
                Reviewed::Passed(BTreeSet::new())
            }
        },
        Body::LostCreate(_) | Body::Vacant => Reviewed::AsDecided,
    }
}

fn linked(
    env: Env<'_>,
    entry: &mut RecordEntry,
    signs: Option<Signs>,
    ruling: &Ruling,
    referents: &Referents,
    effects: &mut Effects,
) -> Reviewed {
    let hold =
        signs.as_ref().and_then(|signs| Some((hold(env, entry, signs, ruling)?, ruling.unexplained(signs))));
    let Some(change) = entry.link_mut(env.context.id).and_then(Link::suspect_mut) else {
        return Reviewed::AsDecided;
    };
    change.has_grown = false;
    match (hold, change.review) {
        (Some(((kind, fields), unexplained)), _) => {
            change.review = Review::Held(kind);
            change.disputed.retain(|field| change.held.contains(field));
            change.disputed.extend(&(&fields - &change.held) & &unexplained);
            change.held.clone_from(&fields);
            Reviewed::Held(kind, fields)
        }
        (None, Review::Held(_)) => Reviewed::AsDecided,
        (None, Review::Rejected(_)) => {
            refuse(env, entry, referents, effects);
            Reviewed::AsDecided
        }
        (None, Review::Proposed | Review::Approved(_)) => {
            pass(env, entry, referents, effects);
            Reviewed::Passed(signs.unwrap_or_default().cleared)
        }
    }
}

/// The hold that a row is to enter, or that is to take in more of it, with all of its held fields.
/// `None` leaves it as it is: held, decided, or free to pass.
fn hold(
    env: Env<'_>,
    entry: &RecordEntry,
    signs: &Signs,
    ruling: &Ruling,
) -> Option<(HoldKind, BTreeSet<FieldName>)> {
    let link = entry.link(env.context.id)?;
    let suspect = link.suspect()?;
    let is_back = suspect.before == Before::Missing;
    if suspect.review == Review::Proposed {
        return ruling.hold(is_back, signs);
    }
    // Only the rest is weighed, so that a real edit is not taken for part of the earlier accident.
    let rest = Suspect { changes: &suspect.changes - &suspect.held, ..suspect.clone() };
    let signs = Signs::of(env, &entry.record.fields, link, &rest);
    let more = ruling.hold(is_back, &signs).filter(|(_, fields)| !fields.is_subset(&suspect.held));
    match (suspect.review, more) {
        (Review::Held(earlier), Some((kind, fields))) => Some((kind.max(earlier), &fields | &suspect.held)),
        (Review::Held(earlier), None) if suspect.has_grown => Some((earlier, suspect.held.clone())),
        (_, more) => more.map(|(kind, fields)| (kind, &fields | &suspect.held)),
    }
}

/// Merges a link's suspect change, as of the time when it was read.
fn pass(env: Env<'_>, entry: &mut RecordEntry, referents: &Referents, effects: &mut Effects) {
    let Some(link) = entry.link_mut(env.context.id) else { return };
    let (Some(suspect), Some(id)) = (suspect::reopen(link), link.row_id().cloned()) else { return };
    let Suspect { fields, version, modified, data, read_at, is_reported, .. } = suspect;
    let row = Row { version, modified, data, ..Row::new(id, fields) };
    let reason = if is_reported { ReadReason::Reported } else { ReadReason::Asked };
    let env = Env { now: read_at.unwrap_or(env.now), ..env };
    recovery::recover_for(env, entry, &row, effects, |entry, effects| {
        observe::found(env, entry, &row, reason, referents, effects)
    });
}

/// Leaves the record as it is in the held fields, so that the row is owed them. Its other edits are merged.
/// A row that came back after its record's delete is owed that delete again.
fn refuse(env: Env<'_>, entry: &mut RecordEntry, referents: &Referents, effects: &mut Effects) {
    let (domain, unmerged) = (env.domain(), entry.clone());
    let Some((link, suspect)) = unmerged.link(env.context.id).and_then(|it| Some((it, it.suspect()?))) else {
        return;
    };
    let seen = hashes::seen(&link.bases, &suspect.fields);
    let (before, old, new) = (&unmerged.record, env.context.view(&seen), env.context.view(&suspect.fields));
    let mut merge = Effects::default();
    pass(env, entry, referents, &mut merge);
    let Some((record, link)) = entry.linked(env.context.id) else { return };

    // In a row that never left, a real edit beats a delete elsewhere, as it would have without the hold.
    let came_back = before.deleted.is_some() && suspect.before == Before::Missing;
    let refused = if came_back { &suspect.changes } else { &suspect.held };
    let refused = BTreeSet::from_iter(refused.iter().flat_map(|field| domain.unit(field)));
    for field in &refused {
        let value = record.fields.get(field).cloned();
        if value.as_ref() != before.fields.get(field) {
            if suspect.disputed.contains(field) {
                effects.notes.push(Note::Conflict {
                    field: field.clone(),
                    kept: before.fields.get(field).cloned(),
                    winner: JournalEntry::operator(),
                    lost: value.clone(),
                    loser: env.context.connector.clone(),
                });
            }
            effects.record(
                &env.context.connector,
                Event::SetAside { field: field.clone(), value, was_rejected: true },
            );
            record.fields.put(field, before.fields.get(field));
        }
    }
    link.owes_write = true;
    // A value that lost to an edit made elsewhere never reached the record, and only its conflict keeps it.
    let own = &env.context.connector;
    let losses = merge.events.extract_if(.., |(by, event)| by == own && matches!(event, Event::Lost { .. }));
    effects.events.extend(losses);
    let conflicts =
        merge.notes.extract_if(.., |note| matches!(note, Note::Conflict { loser, .. } if loser == own));
    effects.notes.extend(conflicts);
    let is_revived = before.deleted.is_some() && record.deleted.is_none() && !came_back;
    let is_edited =
        elements::changed(domain, &old, &new).any(|it| !refused.contains(it) && env.context.gives_edit(it));
    if elements::same_content(domain, &before.fields, &record.fields) && !(is_revived && is_edited) {
        // Nothing has happened that another context should hear of.
        let link = link.clone();
        *entry = unmerged;
        effects
            .events
            .extend(merge.events.extract_if(.., |(_, event)| matches!(event, Event::SetAside { .. })));
        effects.notes.extend(merge.notes.extract_if(.., |note| matches!(note, Note::Unconfirmed(_))));
        entry.put_link(link);
        return;
    }
    let is_refused = |cell: &FieldName| {
        refused.iter().any(|field| field == cell || *domain.rule(field) == Rule::Group(cell.clone()))
    };
    record.origins.retain(|cell, _| !is_refused(&cell.field));
    record.origins.extend(before.origins.clone().into_iter().filter(|(cell, _)| is_refused(&cell.field)));
    merge.events.retain(
        |(_, event)| !matches!(event, Event::Changed { field, .. } | Event::Lost { field, .. } if is_refused(field)),
    );
    merge.notes.retain(|note| !matches!(note, Note::Conflict { field, .. } if is_refused(field)));
    effects.append(merge);
}

/// Makes a deleted record of a row that has none, so that it goes as any other does, and an undo can restore it.
fn delete_again(
    env: Env<'_>,
    row: &UnmatchedRow,
    referents: &Referents,
    effects: &mut Effects,
) -> RecordEntry {
    let mut link = promote::first_link(env, row, env.context.view(&row.fields()), referents);
    link.maker = if row.may_be_ours { Maker::Hub } else { Maker::User };
    let mut record = HubRecord::new(link.bases.agreed.clone(), Origin::operator(env.now));
    // A person has decided, so a reference that is resolved later must not pass for an edit that beats the delete.
    record.deleted = Some(Deletion::for_good(JournalEntry::operator(), DeleteCause::Deleted, env.now));
    let entry = RecordEntry::new(record, vec![link]);
    effects.record(&JournalEntry::operator(), deletes::deleted_event(&entry));
    entry
}
