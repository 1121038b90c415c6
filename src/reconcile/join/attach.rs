//! Tying a new row to the record that it was found to be.

use crate::config::{FilteredOut, Operations, Rule};
use crate::connector::Row;
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::forgetting::recovery;
use crate::reconcile::guard::suspect;
use crate::reconcile::merge::unconfirmed;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references;
use crate::reconcile::references::Referents;
use crate::reconcile::rules::context::Env;
use crate::reconcile::rules::filter;
use crate::reconcile::values::{damage, elements};
use crate::reconcile::write::creates;
use crate::record::{Record, Value};
use crate::store::{
    Admission, Event, HubRecord, Intent, JoinHold, Link, LinkState, LinkedRow, Maker, Proof, RecordEntry,
    Targets, UnmatchedRow,
};

/// Makes `new` the row of `entry` in this context, and merges the two.
pub fn attach(
    env: Env<'_>,
    entry: &mut RecordEntry,
    new: &UnmatchedRow,
    referents: &Referents,
    effects: &mut Effects,
) {
    let (context, row) = (env.context, new.last_seen());
    let may_be_ours = new.may_be_ours || matches!(new.admission, Admission::SameAs(_));
    let is_last_row = entry.link(context.id).is_some_and(|link| is_last_row(env, entry, link, new));
    let mut late_updates = Vec::new();
    match entry.linked(context.id) {
        Some((record, link)) if link.is_creating() && may_be_ours => {
            creates::bind(env, link, &row.id, Proof::Guessed, effects);
            if !link.bases.is_faded {
                leave_differences(env, record, link, &row, effects);
            }
        }
        Some((record, link)) if is_last_row => keep_bases(env, record, link, &row, effects),
        earlier => {
            let mut link = Link::new(context.id, LinkState::Live(LinkedRow::new(row.id.clone())));
            link.is_unannounced = env.collection.is_referred_to;
            link.bases.respellings = new.respellings.clone();
            if let Some((_, earlier)) = earlier {
                creates::give_up(env, earlier, effects);
                link.bases.respellings.append(&mut earlier.bases.respellings);
                late_updates.extend(earlier.intents.extract_if(.., |it| it.may_update(&row.id, env.now)));
            }
            if let Admission::Outlived { is_intact, .. } = new.admission {
                // Others may have edited a shared row since, so it is never written over.
                link.is_intact_copy = is_intact
                    || context.is_shared()
                    || context.is_exact() && !context.translator.may_be_cut(&row.fields);
                if !link.is_intact_copy {
                    link.bases.targets =
                        referents.targets(context, &context.view(&row.fields), &Targets::default());
                    supersede(env, &entry.record, &mut link, &row, effects);
                }
            }
            entry.put_link(link);
        }
    }
    recovery::recover_for(env, entry, &row, effects, |entry, effects| {
        suspect::screen(env, entry, &row, ReadReason::Reported, referents, effects)
    });
    // An update in doubt explains nothing in a row that has no bases yet, but is no user's edit if it lands from now on.
    late_updates.retain_mut(|update| {
        update.note_version(context.capabilities.versions, update.expects_other_than(row.version.as_ref()))
    });
    if !late_updates.is_empty()
        && let Some(link) = entry.link_mut(context.id).filter(|link| link.bases.are_known())
    {
        link.intents.append(&mut late_updates);
    }
}

fn is_as_seen(env: Env<'_>, link: &Link, fields: &Record) -> bool {
    elements::same_content(env.domain(), &env.context.view(&link.bases.seen), &env.context.view(fields))
}

/// Whether a new row is the link's vanished one under a new id, so that the bases are good.
fn is_last_row(env: Env<'_>, entry: &RecordEntry, link: &Link, new: &UnmatchedRow) -> bool {
    // A link of format 1 does not say that the hub took its copy back, but the filter does.
    let is_retracted = || {
        let is_outside = entry.fields().is_some_and(|fields| !filter::follows(env.context, fields));
        is_outside && env.context.filtered_out == FilteredOut::Retract || entry.is_withdrawn()
    };
    let was_taken_back = link.is_taken_back()
        || link.is_missing() && link.maker == Maker::Hub && !link.owes_write && is_retracted();
    // It stood beside the link's row, or has come in place of a copy that the hub took back.
    let may_be_another = new.hold() == Some(JoinHold::SameIdentity) || was_taken_back && !entry.is_deleted();
    link.bases.are_known()
        && link.row_id().is_some()
        && link.unseen_write().is_none()
        && (!may_be_another || is_as_seen(env, link, &new.fields()))
}

/// Gives a link the new id of its row.
fn keep_bases(env: Env<'_>, record: &HubRecord, link: &mut Link, row: &Row, effects: &mut Effects) {
    creates::give_up(env, link, effects);
    link.intents.clear();
    link.set_row_id(&row.id);
    // With other content it may be a user's own, and must not be removed as our copy.
    let is_same = is_as_seen(env, link, &row.fields);
    if !is_same {
        link.maker = Maker::User;
    }
    let gives = |operation| env.context.gives.contains(operation);
    // An earlier join has shown that the row had not just moved.
    let is_confirmed_gone = link.is_taken_back() || record.deleted.is_some() && link.is_missing();
    if !is_same && gives(Operations::CREATE) && !gives(Operations::UPDATE) {
        // Where edits are not taken, only as a new row can it beat a delete elsewhere.
        link.forget_cause_of_absence();
    } else if link.is_gone() || is_same && !gives(Operations::DELETE) && !is_confirmed_gone {
        // It has moved, which is not a user's wish to have it back.
        link.set_live(&row.id);
        link.is_unannounced = env.collection.is_referred_to;
    }
}

/// A row that passes for a late copy may instead be one that a user has restored, or the link's last row, changed
/// back. So the values that would be that user's are left as found.
fn leave_differences(env: Env<'_>, record: &HubRecord, link: &mut Link, row: &Row, effects: &mut Effects) {
    let (hub, vanished) = (&record.fields, std::mem::take(&mut link.bases.seen));
    let Some(create) = link.unseen_write() else { return };
    let [mut old, sent, new] = [&vanished, &create.row, &row.fields].map(|it| env.context.view(it));
    if vanished.is_empty() {
        old = new.clone();
        elements::changed(env.domain(), &create.hub, hub).for_each(|field| old.put(field, hub.get(field)));
    }
    for field in elements::changed(env.domain(), &old, &new) {
        let edited = elements::changed_in(env.domain(), field, &sent, &new);
        let [was, is] = [&old, &new].map(|it| elements::cell_values(env.domain(), field, it));
        let mut as_sent = elements::differing(was, is);
        as_sent.retain(|value| !edited.contains(&elements::cell(env.domain(), field, Some(value))));
        if !as_sent.is_empty() {
            unconfirmed::leave(env, &mut link.bases, field, &as_sent, &new, effects);
        }
    }
    link.bases.seen = row.fields.clone();
    if !vanished.is_empty() {
        lose_replaced_cuts(env, record, link, &old, row, effects);
    }
}

/// The same for a value that the link's last row, `old`, did not have, and that looks like a cut of one that the hub has
/// since replaced. It loses now, since the system's cutting the next one alike would not show whose doing it was.
fn lose_replaced_cuts(
    env: Env<'_>,
    record: &HubRecord,
    link: &mut Link,
    old: &Record,
    row: &Row,
    effects: &mut Effects,
) {
    let (context, new) = (env.context, env.context.view(&row.fields));
    let is_unpredictable = |it: &&mut Intent| !it.is_in_doubt() && context.predict_stored(&it.row).is_none();
    let Some(create) = link.intents.iter_mut().find(is_unpredictable).filter(|_| !context.is_exact()) else {
        return;
    };
    for field in
        elements::changed(env.domain(), old, &new).filter(|it| *env.domain().rule(it) == Rule::Single)
    {
        let (sent, found, kept) = (create.hub.get(field), new.get(field), record.fields.get(field));
        let is_cut = sent.zip(found).is_some_and(|(sent, it)| sent != it && damage::is_cut_of(sent, it));
        if is_cut && kept != sent && kept != found && context.receives_edit(field) {
            unconfirmed::lose(env, record, field, found, kept, effects);
            context.translator.copy_field(field, &row.fields, &mut create.row);
            create.hub.put(field, found);
            link.bases.agreed.put(field, found);
        }
    }
}

/// An old copy that its system may have altered or cut has lost the bases that told its damage from edits. So
/// none of it spreads: it is sent the record, and what that writes over, unless it is a part of the same
/// value, loses a conflict.
fn supersede(env: Env<'_>, record: &HubRecord, link: &mut Link, row: &Row, effects: &mut Effects) {
    let (context, hub, view) = (env.context, &record.fields, env.context.view(&row.fields));
    link.bases.seen = row.fields.clone();
    link.bases.agreed = hub.clone();
    link.bases.revision = context.revision();
    for field in elements::changed(env.domain(), hub, &view) {
        if !context.receives_edit(field) {
            let differing = elements::differing(hub.elements(field), view.elements(field));
            unconfirmed::leave(env, &mut link.bases, field, &differing, &view, effects);
            continue;
        }
        link.bases.resend.insert(field.clone());
        // Until the write lands, the row's user has not seen the hub's value, and an edit is a conflict.
        let is_left =
            hub.get(field).zip(view.get(field)).is_some_and(|(ours, it)| damage::is_cut_of(ours, it));
        if !is_left {
            link.bases.agreed.put(field, view.get(field).filter(|value| !references::is_unresolved(value)));
        }
        // Nor may a reference spread once the row that it names is known.
        if view.get(field).is_some_and(references::is_unresolved) {
            link.bases.contested.insert(elements::cell(env.domain(), field, None));
        }
        let [ours, theirs] = [hub, &view].map(|fields| elements::cell_values(env.domain(), field, fields));
        let cell = |value| elements::cell(env.domain(), field, Some(value));
        for lost in theirs.iter().filter(|value| !ours.contains(value) && !value.is_blank()) {
            let kept = ours.iter().find(|value| cell(value) == cell(lost));
            let is_part_of =
                |kept: &Value| damage::is_cut_of(kept, lost) && damage::overlay(kept, lost) == *kept;
            if !kept.is_some_and(is_part_of) {
                unconfirmed::lose(env, record, field, Some(lost), kept, effects);
            }
        }
    }
    effects.record(&context.connector, Event::Joined { row: row.id.clone(), own: hub.diff(&view) });
    effects.notes.push(Note::Joined);
}
