//! Tying a new row to the record that it was found to be.

use super::filter;
use super::observe::{self, Sight};
use super::references::{self, Directory};
use super::{Effects, Note, Scene, damage, doubt, elements, stray, tidy, unconfirmed};
use crate::config::{FilteredOut, Operations};
use crate::connector::Row;
use crate::record::{Record, Value};
use crate::store::{Admission, Entry, Event, Hold, HubRecord, Link, Maker, Proof, Standing};

/// Makes `stray`'s row the row of `entry` in this context, and merges the two.
pub fn attach(
    scene: Scene<'_>,
    entry: &mut Entry,
    stray: &Link,
    directory: &Directory,
    effects: &mut Effects,
) {
    let Some(row) = observe::remembered(stray) else { return };
    let (context, is_deleted) = (scene.side.id, entry.is_deleted());
    let view = |row: &Record| scene.side.translator.view(row);
    let is_same = |link: &Link| elements::same_content(scene.domain(), &view(&link.seen), &view(&row.fields));
    // A link of format 1 does not say that the hub took its copy back, but the filter does.
    let is_outside = entry.fields().is_some_and(|fields| !filter::follows(scene.side, fields));
    let is_retracted =
        is_outside && scene.side.filtered_out == FilteredOut::Retract || tidy::is_withdrawn(entry);
    // It stood beside the link's row, or has come in place of a copy that the hub took back.
    let is_another = |link: &Link| {
        let was_beside = matches!(stray.standing, Standing::Held(_, Hold::SameIdentity));
        let was_taken_back = link.was_taken_back()
            || is_retracted && link.standing == Standing::Absent && link.maker == Maker::Hub && !link.behind;
        (was_beside || was_taken_back && !is_deleted) && !is_same(link)
    };
    let may_be_ours = stray.maker == Maker::Hub || matches!(stray::admission(stray), Admission::SameAs(_));
    let hub = entry.record.as_ref().map(|record| record.fields.clone()).unwrap_or_default();
    match entry.link_mut(context) {
        Some(link) if link.standing == Standing::Creating && may_be_ours => {
            doubt::bind(scene, link, &row.id, Proof::Guessed, effects);
            leave_differences(scene, &hub, link, &row, effects);
        }
        // It is the vanished row under a new id, so the bases are good.
        Some(link)
            if link.terms > 0 && link.row.is_some() && link.unseen_write().is_none() && !is_another(link) =>
        {
            doubt::abandon_creates(scene, link, effects);
            link.intents.clear();
            link.row = Some(row.id.clone());
            // With other content it may be a user's own, and must not be removed as our copy.
            let is_same = is_same(link);
            if !is_same {
                link.maker = Maker::User;
            }
            // Where edits are not taken, only as a new row can it beat a delete elsewhere.
            let gives = |operation| scene.side.gives.contains(operation);
            let may_be_new = !is_same && gives(Operations::CREATE) && !gives(Operations::UPDATE);
            // An earlier join has shown that the row had not just moved.
            let is_confirmed_gone = link.was_taken_back() || is_deleted && link.standing == Standing::Absent;
            if may_be_new {
                link.removal = None;
            } else if link.standing == Standing::Gone
                || is_same && !gives(Operations::DELETE) && !is_confirmed_gone
            {
                // It has moved, which is not a user's wish to have it back.
                link.stand(Standing::Live);
                link.arrived = scene.collection.is_referred_to;
            }
        }
        earlier => {
            let mut aliases = stray.aliases.clone();
            if let Some(link) = earlier {
                doubt::abandon_creates(scene, link, effects);
                aliases.append(&mut link.aliases);
            }
            entry.links.retain(|link| link.context != context);
            let arrived = scene.collection.is_referred_to;
            let mut link =
                Link { row: Some(row.id.clone()), arrived, aliases, ..Link::new(context, Standing::Live) };
            let has_outlived = stray::admission(stray) == Admission::Outlived;
            let may_be_damaged = has_outlived
                && !stray.is_intact
                && (!scene.side.is_exact() || scene.side.translator.may_be_cut(&row.fields));
            link.is_intact = has_outlived && !may_be_damaged;
            if let Some(record) = entry.record.as_ref().filter(|_| may_be_damaged) {
                link.targets =
                    directory.targets(scene.side, &scene.side.translator.view(&row.fields), &link.targets);
                supersede(scene, record, &mut link, &row, effects);
            }
            entry.links.push(link);
        }
    }
    super::guard::suspect::found(scene, entry, &row, Sight::Reported, directory, effects);
}

/// A row that passes for a late copy may instead be one that a user has restored, or the link's last row, changed
/// back. So the values that would be that user's are left as found.
fn leave_differences(scene: Scene<'_>, hub: &Record, link: &mut Link, row: &Row, effects: &mut Effects) {
    let vanished = std::mem::take(&mut link.seen);
    let Some(create) = link.unseen_write() else { return };
    let [mut old, sent, new] = [&vanished, &create.row, &row.fields].map(|it| scene.side.translator.view(it));
    if vanished.is_empty() {
        old = new.clone();
        elements::changed(scene.domain(), &create.hub, hub).for_each(|field| old.put(field, hub.get(field)));
    }
    for field in elements::changed(scene.domain(), &old, &new) {
        let edited = elements::changed_in(scene.domain(), field, &sent, &new);
        let [was, is] = [&old, &new].map(|it| elements::cell_values(scene.domain(), field, it));
        let mut as_sent = elements::differing(was, is);
        as_sent.retain(|value| !edited.contains(&elements::cell(scene.domain(), field, Some(value))));
        if !as_sent.is_empty() {
            unconfirmed::leave(scene, link, field, &as_sent, &new, effects);
        }
    }
    link.seen = row.fields.clone();
}

/// An old copy that its system may have altered or cut has lost the bases that told its damage from edits. So
/// none of it spreads: it is sent the record, and what that writes over, unless it is a part of the same
/// value, loses a conflict.
fn supersede(scene: Scene<'_>, record: &HubRecord, link: &mut Link, row: &Row, effects: &mut Effects) {
    let (side, hub, view) = (scene.side, &record.fields, scene.side.translator.view(&row.fields));
    link.seen = row.fields.clone();
    link.agreed = hub.clone();
    link.terms = side.terms.revision;
    for field in elements::changed(scene.domain(), hub, &view) {
        if !side.receives_edit(field) {
            let differing = elements::differing(hub.elements(field), view.elements(field));
            unconfirmed::leave(scene, link, field, &differing, &view, effects);
            continue;
        }
        link.offers.insert(field.clone());
        // Until the write lands, the row's user has not seen the hub's value, and an edit is a conflict.
        let is_left =
            hub.get(field).zip(view.get(field)).is_some_and(|(ours, it)| damage::could_be_left_of(ours, it));
        if !is_left {
            link.agreed.put(field, view.get(field).filter(|value| !references::is_unresolved(value)));
        }
        let [ours, theirs] = [hub, &view].map(|fields| elements::cell_values(scene.domain(), field, fields));
        let cell = |value| elements::cell(scene.domain(), field, Some(value));
        for lost in theirs.iter().filter(|value| !ours.contains(value) && !value.is_blank()) {
            let kept = ours.iter().find(|value| cell(value) == cell(lost));
            let is_part_of =
                |kept: &Value| damage::could_be_left_of(kept, lost) && damage::overlay(kept, lost) == *kept;
            if !kept.is_some_and(is_part_of) {
                unconfirmed::lose(scene, record, field, Some(lost), kept, effects);
            }
        }
    }
    effects.record(&side.connector, Event::Joined { row: row.id.clone(), own: hub.diff(&view) });
    effects.notes.push(Note::Joined);
}
