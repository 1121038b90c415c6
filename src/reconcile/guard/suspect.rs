//! Keeping a change from the hub if it could be part of an accident.

use std::collections::BTreeSet;

use super::past;
use super::signs::Signs;
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::keys;
use crate::reconcile::read::observe;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::FieldName;
use crate::store::{
    Admission, Before, DeleteStage, GuardState, Link, LinkedRow, RecordEntry, Review, Suspect, Tombstone,
    UnmatchedRow,
};

/// As [`observe::found`], unless what that would do to the record is suspect. Then the row waits on its link.
/// Returns whether it was merged.
pub fn screen(
    env: Env<'_>,
    entry: &mut RecordEntry,
    row: &Row,
    reason: ReadReason,
    referents: &Referents,
    effects: &mut Effects,
) -> bool {
    let is_awaited = entry.record.awaited_context() == Some(env.context.id);
    let Some(link) = entry.link_mut(env.context.id) else { return false };
    if link.delete_stage() == Some(DeleteStage::Away) {
        // Its whole place has returned, which is not a user's wish to have back a record that was deleted since.
        link.set_live(&row.id);
        link.is_unannounced = env.collection.is_referred_to;
    }
    // After an upgrade, a connector may read other fields from a row that nobody has touched.
    let is_read_anew = link.bases.revision != env.context.revision()
        && env.context.capabilities.versions.are_checked()
        && link.version().is_some_and(|version| row.version.as_ref() == Some(version));
    let is_unchanged =
        link.is_present() && link.intents.is_empty() && (link.bases.seen == row.fields || is_read_anew);
    let is_no_edit = link.suspect().is_none() && (is_unchanged || is_awaited || !link.bases.are_known());
    if is_no_edit || matches!(reason, ReadReason::Receipt | ReadReason::Remembered) {
        return observe::found(env, entry, row, reason, referents, effects);
    }
    let earlier = reopen(link);
    let (mut merged, mut its_effects) = (entry.clone(), Effects::default());
    let stands = observe::found(env, &mut merged, row, reason, referents, &mut its_effects);

    let Some(link) = entry.link(env.context.id) else { return false };
    let suspect = Suspect {
        review: Review::Proposed,
        changes: elements::changed(env.domain(), &entry.record.fields, &merged.record.fields)
            .cloned()
            .collect(),
        held: BTreeSet::new(),
        has_grown: false,
        disputed: BTreeSet::new(),
        before: Before::of(link),
        fields: row.fields.clone(),
        version: row.version.clone(),
        modified: row.modified,
        data: row.data.clone(),
        read_at: Some(env.now),
        is_reported: reason == ReadReason::Reported,
    };
    let undoes_delete = link.is_missing() && entry.is_deleted() && !merged.is_deleted();
    if !undoes_delete && Signs::of(env, &entry.record.fields, link, &suspect).is_empty() {
        *entry = merged;
        effects.append(its_effects);
        return stands;
    }
    let Some(link) = entry.link_mut(env.context.id) else { return false };
    if !link.is_present() {
        link.set_live(&row.id);
    }
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    // Without a version the row is read by every scan, so the hold lapses even if the old version returns.
    if let Some(waiting) = link.row_mut() {
        let suspect = Some(Box::new(carry_over(env, earlier, suspect)));
        *waiting = LinkedRow { suspect, ..LinkedRow::new(row.id.clone()) };
    }
    false
}

/// Has a row that belongs to no record wait, if it is one that was deleted here.
pub fn screen_unmatched(env: Env<'_>, state: &GuardState, earlier: &UnmatchedRow, row: &mut UnmatchedRow) {
    let is_new = row.is_new() && row.admission == Admission::Open && !row.needs_join;
    // One that a filter has only now let in was there all along, and came with no accident.
    let has_just_come = |tombstone: &Tombstone| {
        let sought = keys::kept_out(env.context.id, [tombstone.key]);
        earlier.keys().is_none_or(|known| !sought.iter().all(|key| known.contains(key)))
    };
    if is_new && past::tombstone(env, state, &row.fields()).is_some_and(has_just_come) {
        // A row that was edited after it was rejected is wanted after all.
        let decided = earlier.review().filter(|_| earlier.fields() == row.fields());
        row.set_review(decided.or(Some(Review::Proposed)));
    }
}

/// The row has gone or cannot be read, so what it last held is no longer a change to weigh.
pub fn forget(link: &mut Link) {
    // One that had vanished before stays live, so that its new absence goes through the guard.
    if let Some(suspect) = link.suspect_mut().filter(|suspect| suspect.before == Before::Gone) {
        suspect.before = Before::Present;
    }
    reopen(link);
}

/// Takes the suspect change off a link, which is then as it was before that row was read.
pub fn reopen(link: &mut Link) -> Option<Suspect> {
    let suspect = *link.row_mut()?.suspect.take()?;
    match suspect.before {
        Before::Present => {}
        Before::Gone => link.set_gone(DeleteStage::Proposed),
        Before::Missing => link.set_missing(),
        Before::Removed => link.set_removed(),
    }
    Some(suspect)
}

/// A row that is read again stays held, or decided, in the fields that nobody has changed since.
/// Whatever else has changed in it goes through the guard.
fn carry_over(env: Env<'_>, earlier: Option<Suspect>, new: Suspect) -> Suspect {
    let Some(earlier) = earlier else { return new };
    if (&earlier.fields, &earlier.version) == (&new.fields, &new.version) {
        return Suspect { changes: new.changes, ..earlier };
    }
    let (before, after) = (env.context.view(&earlier.fields), env.context.view(&new.fields));
    let is_same =
        |field: &FieldName| elements::same(env.domain(), field, before.get(field), after.get(field));
    let mut held = earlier.held.clone();
    held.retain(|field| env.domain().unit(field).iter().all(is_same));
    let has_grown = earlier.has_grown
        || !new.changes.iter().all(|field| earlier.changes.contains(field) && is_same(field));
    match earlier.review {
        _ if held.is_empty() && !earlier.held.is_empty() => new,
        Review::Proposed => new,
        Review::Approved(_) if has_grown => new,
        review => Suspect { review, held, disputed: earlier.disputed, has_grown, ..new },
    }
}
