//! What it means for a record and its links when a linked row is found, missing or unreadable.

use super::reading::{ReadReason, Reading};
use crate::config::{FilteredOut, Operations, Untaken};
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::merge::contested;
use crate::reconcile::merge::fields::Findings;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::{ContextRules, Env};
use crate::reconcile::rules::filter;
use crate::reconcile::shared::withdrawal;
use crate::reconcile::values::elements;
use crate::record::{Record, RowId};
use crate::store::{
    Action, DeleteStage, Event, Fate, HubRecord, Intent, Link, Maker, Pause, Proof, RecordEntry, Trouble,
    TroubleKind,
};

/// Returns whether the reading was kept. It is dropped if its edits fail a filter, or cannot bring a deleted record back.
pub fn found(
    env: Env<'_>,
    entry: &mut RecordEntry,
    row: &Row,
    reason: ReadReason,
    referents: &Referents,
    effects: &mut Effects,
) -> bool {
    let (context, is_withdrawn) = (env.context, entry.is_withdrawn());
    if entry.record.awaited_context() == Some(context.id) {
        withdrawal::take_back_edits(env, entry);
    }
    let Some((record, link)) = entry.linked(context.id) else { return false };
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    let is_restored = !link.is_present() && came_back(env, link, row);
    let is_new_here = is_restored || !link.bases.are_known();
    // A row that its user wants, but that cannot bring its record back, is paused and outlives it. Only a copy of what
    // its user may not see goes, however often it is put back.
    if is_new_here
        && record.deleted.is_some()
        && !can_revive(context, record)
        && record.awaited_context().is_none()
    {
        link.set_paused(Pause::RowEdited);
        return false;
    }
    let reading = Reading::of(env, record, link, row, reason, referents);
    let found = &reading.found;
    let is_filtered = !record.is_taken_away()
        && (is_withdrawn && link.maker == Maker::Hub || !filter::follows(context, &reading.record.fields));
    // A reading that fails a filter is dropped whole. `seen` then stays as it was, so the row's edits are found
    // again once it passes. Only a reading with no edit in it is kept, for what it says of our own writes.
    let is_only_echo = link.bases.are_known()
        && !link.intents.is_empty()
        && !(found.edit || found.hub_changed || found.local_edit);
    let stands = !is_filtered || is_only_echo;
    if stands {
        *record = reading.record;
        *link = reading.link;
        effects.append(reading.effects);
    }
    match is_filtered {
        true => pause(env, entry, row, &reading.found, &reading.observed, effects),
        false => spread(env, entry, &reading.found, &reading.observed, is_restored, effects),
    }
    stands
}

/// Whether a row that is new to a deleted record, or has been restored, brings it back.
fn can_revive(context: &ContextRules, record: &HubRecord) -> bool {
    match record.awaited_context() {
        Some(awaited) => awaited == context.id,
        None => context.gives.contains(Operations::CREATE) && !record.is_erased(),
    }
}

/// Makes live a link whose row was thought not to exist. Returns whether a user brought it back.
fn came_back(env: Env<'_>, link: &mut Link, row: &Row) -> bool {
    let was_taken_back = link.is_taken_back();
    link.set_live(&row.id);
    link.is_unannounced = env.collection.is_referred_to;
    link.trouble = None;
    // A create in doubt explains the row, unless the row is nearer to what it last held than to what was sent.
    let view = |fields: &Record| env.context.view(fields);
    let distance =
        |from: &Record| elements::changed_cells(env.domain(), &view(from), &view(&row.fields)).len();
    let is_possible = |create: &&Intent| {
        was_taken_back
            || link.bases.agreed == create.hub
            || distance(&create.row) <= distance(&link.bases.seen)
    };
    let Some(create) = link.create_in_doubt().filter(is_possible).cloned() else {
        return !link.unseen_write().is_some_and(Intent::is_create);
    };
    // A repeated create has landed after the row was deleted.
    link.bases.agreed = create.hub.clone();
    link.intents.push(Intent { fate: Fate::Landed(Proof::Found), ..create });
    false
}

/// The merge stands, so the other links are told.
fn spread(
    env: Env<'_>,
    entry: &mut RecordEntry,
    found: &Findings,
    observed: &Record,
    is_restored: bool,
    effects: &mut Effects,
) {
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return };
    let Some(row) = link.row_id().cloned() else { return };
    let (is_join, maker) = (!link.bases.are_known(), link.maker);
    if is_join {
        effects.record(
            &context.connector,
            Event::Joined { row: row.clone(), own: record.fields.diff(observed) },
        );
        effects.notes.push(Note::Joined);
    } else if found.hub_changed {
        effects.notes.push(Note::Updated);
    }
    // An edit beats a delete elsewhere, and so does a row that a user has just made or restored. Where the edit
    // is merged before the delete, `guard::deletes` gives the same result.
    let is_awaited = record.awaited_context() == Some(context.id);
    let is_wanted = is_awaited || (is_restored || is_join) && can_revive(context, record);
    // A teammate's edit does not bring back a record that the user has left.
    let is_edited = found.edit && !context.is_only_left(record, link);
    if record.deleted.take_if(|deletion| is_wanted || is_edited && !deletion.beats_edits).is_some() {
        effects.record(&context.connector, Event::Restored);
        effects.notes.push(if is_awaited { Note::Created } else { Note::DeleteUndone });
    }
    // A row that its user has kept from the record is not deleted with it.
    if record.deleted.is_none() || link.pause() != Some(Pause::RowEdited) {
        link.set_live(&row);
    }
    link.bases.revision = context.revision();
    let is_news = link.owes_write || is_join || found.edit || found.hub_changed;
    // A row that has been let go is owed nothing of a deleted record, however often it is read.
    link.owes_write = (is_news || record.deleted.is_none())
        && !elements::same_content(env.domain(), &link.bases.agreed, &record.fields);
    if is_news && !link.owes_write {
        link.bases.agreed = record.fields.clone();
        if link.bases.resend.is_empty() {
            contested::catch_up(context, &mut link.bases);
        }
    }
    if found.edit {
        link.retry_now();
    }
    if std::mem::take(&mut link.withdraws) || found.hub_changed || found.edit || is_wanted {
        entry.wake_links(Some(context.id));
    }
    contested::note_reference_edits(context, entry, &found.edited_references);
    if is_join && maker == Maker::User {
        contested::note_join(env, entry, observed);
    }
}

/// The merge would leave the record outside the filter, so no edit is taken.
fn pause(
    env: Env<'_>,
    entry: &mut RecordEntry,
    row: &Row,
    found: &Findings,
    observed: &Record,
    effects: &mut Effects,
) {
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return };
    if link.pause().is_none() {
        effects.notes.push(Note::Filtered);
    }
    // An edit that was not taken when it was made may be due now, under a new configuration.
    let has_edits =
        found.edit || found.hub_changed && !link.bases.local_edits.is_empty() || !link.bases.are_known();
    link.set_paused(if has_edits { Pause::RowEdited } else { Pause::RecordFiltered { retraction: None } });
    link.set_version(row.version.clone());
    link.set_echo_pending(false);
    link.owes_write = false;
    // A retraction that was refused keeps its back-off.
    if link.delete_stage() != Some(DeleteStage::Approved) {
        link.trouble = None;
    }
    link.data = row.data.clone().or(link.data.take());
    let is_source = link.maker == Maker::User
        && env.collection.source_of(&record.origin).is_some_and(|it| it.id == context.id);
    let withdraws =
        context.filtered_out == FilteredOut::Retract && is_source && !filter::follows(context, observed);
    if std::mem::replace(&mut link.withdraws, withdraws) != withdraws {
        entry.wake_links(Some(context.id));
    }
}

/// A read has confirmed that the row does not exist.
pub fn absent(env: Env<'_>, entry: &mut RecordEntry) {
    let (context, is_deleted) = (env.context, entry.is_deleted());
    let Some(link) = entry.link_mut(context.id) else { return };
    let is_ours = link.has_delete_intent();
    let was_never_seen =
        link.unseen_write().is_some_and(|it| it.is_create() && it.fate != Fate::Landed(Proof::Seen));
    // A shared row that has gone is never made again unasked.
    let outside_filter = link.pause().filter(|_| !link.withdraws && !context.is_shared());
    link.trouble.take_if(|trouble| trouble.is_unreadable());
    if !link.is_present() {
        return end_doubts(env, link);
    }
    link.trouble = None;
    if is_ours {
        link.set_taken_back();
    } else if let Some(Pause::RecordFiltered { .. }) = outside_filter {
        // Such a copy comes back if the record passes the filter again.
        link.set_missing();
        link.owes_write = true;
    } else if is_deleted {
        link.set_gone(DeleteStage::Approved);
    } else if was_never_seen && context.is_shared() {
        // It may have been given to someone else at once, or never stored.
        link.intents.clear();
        link.bases.revision = None;
        link.set_removed();
    } else if was_never_seen {
        // More likely than a user's delete is a system that never stored it.
        link.set_missing();
        link.trouble = Some(Trouble {
            kind: TroubleKind::Rejected,
            message: "the system accepted it, but has no such row".to_owned(),
            attempts: 1,
            retry_at: env.now + env.collection.settings.retry_after,
        });
    } else if outside_filter.is_some() || !context.gives.contains(Operations::DELETE) {
        match context.untaken {
            Untaken::Mirror => link.set_missing(),
            Untaken::Stand => link.set_removed(),
        }
        // It may be back under a new id, among the rows that are kept out.
        link.owes_write = true;
    } else {
        link.set_gone(DeleteStage::Proposed);
    }
    end_doubts(env, link);
}

/// Forgets the writes that can no longer land on an absent row. An update may have landed unseen before the row
/// went, so it is kept while a user's restoring that row would resume the link.
fn end_doubts(env: Env<'_>, link: &mut Link) {
    let may_return = link.is_gone() || link.is_removed();
    link.intents.retain(|intent| {
        may_return && intent.action == Action::Update
            || intent.in_doubt_until().is_none_or(|until| until > env.now)
    });
}

/// The row exists, but nothing can be said of it.
pub fn unreadable(link: &mut Link, id: &RowId, message: &str) {
    if link.is_gone() {
        link.set_live(id);
    }
    link.set_version(None);
    link.set_echo_pending(false);
    link.trouble = Some(Trouble::unreadable(message));
}
