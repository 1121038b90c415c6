//! What becomes of a delete once the guard or a person has decided.

use crate::config::Operations;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::rules::context::Env;
use crate::reconcile::values::elements;
use crate::record::Record;
use crate::store::{DeleteStage, Deletion, Event, HubRecord, Link, Maker, RecordEntry, Step};

/// Moves a link's delete on to `stage`, and carries it out if that is approval.
pub fn advance(env: Env<'_>, entry: &mut RecordEntry, stage: DeleteStage, effects: &mut Effects) {
    let Some(link) = entry.link_mut(env.context.id) else { return };
    match stage {
        DeleteStage::Approved if link.is_gone() => carry_out(env, entry, effects),
        // A copy that is to be retracted has not vanished.
        DeleteStage::Away if link.is_present() => link.set_delete_stage(Some(DeleteStage::Held)),
        _ => link.set_delete_stage(Some(stage)),
    }
}

fn carry_out(env: Env<'_>, entry: &mut RecordEntry, effects: &mut Effects) {
    let (context, Some((record, link))) = (env.context, entry.linked(env.context.id)) else { return };
    // A row that has left the filter is sent nothing, so it never owes a write.
    let has_missed_edits = link.owes_write
        || link.withdraws && !elements::same_content(env.domain(), &link.bases.agreed, &record.fields);
    if record.deleted.is_some() {
        link.set_missing();
    } else if !context.gives.contains(Operations::DELETE) {
        link.set_removed();
    } else if has_missed_edits && !context.owns_existence {
        // An edit that its user never saw beats the delete, and the row is made again. One that is merged only
        // after the delete revives the record, in `read::observe`.
        link.set_missing();
        effects.record(&context.connector, Event::DeleteLost);
        effects.notes.push(Note::DeleteUndone);
    } else {
        link.set_missing();
        record.deleted =
            Some(Deletion { connector: context.connector.clone(), by_owner: context.owns_existence });
        if context.owns_existence {
            beat_edits(env, record, &link.bases.agreed, effects);
        }
        effects.record(&context.connector, deleted_event(entry));
        effects.notes.push(Note::Deleted);
        entry.wake_links(Some(context.id));
    }
}

/// The owner of existence has deleted a record, which beats any edit. Shows as conflicts the values that it has
/// gained since it was `before`.
pub fn beat_edits(env: Env<'_>, record: &HubRecord, before: &Record, effects: &mut Effects) {
    let (domain, Some(deletion)) = (env.domain(), &record.deleted) else { return };
    for field in elements::changed(domain, before, &record.fields) {
        let old = elements::cell_values(domain, field, before);
        for lost in elements::cell_values(domain, field, &record.fields).iter().filter(|it| !old.contains(it))
        {
            let loser = &record.origin_of(&elements::cell(domain, field, Some(lost))).connector;
            effects.conflict(field, (None, &deletion.connector), (Some(lost), loser));
        }
    }
}

/// All that is left of a deleted record once its links have confirmed.
pub fn deleted_event(entry: &RecordEntry) -> Event {
    let rows = entry.links().iter().filter_map(Link::row_id).cloned().collect();
    Event::Deleted { fields: entry.record.fields.clone(), rows }
}

/// A delete is refused: the row is put back, or the copy that was to be retracted becomes the user's own.
pub fn refuse(link: &mut Link) {
    if link.is_gone() {
        link.set_missing();
    } else {
        link.maker = Maker::User;
        link.set_delete_stage(None);
    }
}

/// A row that was saved into the empty folder of a drive vanishes when the drive is mounted. No one deleted it.
pub fn put_back_if_stranded(link: &mut Link, away_since: Step) {
    if link.is_gone() && link.past.born >= Some(away_since) {
        link.set_missing();
    }
}
