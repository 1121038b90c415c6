//! What it means when a linked row is found, missing or unreadable.

use super::echo::{Authorship, Echo, TypedOver};
use super::merge::{self, Merge, Merged};
use super::references::{self, Directory};
use super::{Collection, Effects, Note, Scene, contested, elements, filter, tidy, unconfirmed};
use crate::config::{FilteredOut, Operations, Untaken};
use crate::connector::Row;
use crate::record::{Record, RowId, Timestamp};
use crate::store::{
    Action, Entry, Event, Fate, Intent, Link, Maker, Origin, PauseCause, Proof, Removal, Standing, Trouble,
    TroubleKind,
};

/// How the hub came to look at a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// A scan or the feed named it.
    Reported,
    /// The extract ended with its echo still pending.
    Overdue,
    /// It was read just before or after a write.
    Read,
    /// The outcome of our write held it.
    Receipt,
    /// It was not read at all: this is `seen` again, to resolve its references.
    Remembered,
}

/// The row that a link last saw.
pub fn remembered(link: &Link) -> Option<Row> {
    let mut row = Row::new(link.row.clone()?, link.seen.clone());
    (row.version, row.modified, row.create_key) = (link.version.clone(), link.modified, link.create_key);
    row.data = link.data.clone();
    Some(row)
}

/// Whether a payload could be older than what the link knows, so that only a read can be believed.
pub fn distrusts(link: &Link, row: &Row) -> bool {
    let is_echo = if row.version.is_some() && link.version.is_some() {
        row.version == link.version
    } else {
        row.fields == link.seen
    };
    !link.is_present() || !link.intents.is_empty() || link.suspect.is_some() || link.echo_pending && !is_echo
}

/// Whether `seen` is the row as of the feed's last word on it, so that a partial change can be applied to it.
pub fn has_whole_row(link: &Link) -> bool {
    link.standing == Standing::Live
        && link.intents.is_empty()
        && !link.echo_pending
        && link.trouble.is_none()
        && link.suspect.is_none()
}

/// The row is listed under the version that the link knows.
pub fn unchanged(link: &mut Link, effects: &mut Effects) {
    if std::mem::take(&mut link.echo_pending) {
        effects.notes.push(Note::Echo);
    }
}

/// A feed has announced the row's new id.
pub fn moved(collection: &Collection, link: &mut Link, to: &RowId) {
    (link.row, link.version, link.arrived) = (Some(to.clone()), None, collection.is_referred_to);
}

pub fn found(
    scene: Scene<'_>,
    entry: &mut Entry,
    row: &Row,
    sight: Sight,
    directory: &Directory,
    effects: &mut Effects,
) {
    let is_deleted = entry.is_deleted();
    let Some(link) = entry.link_mut(scene.side.id) else { return };
    link.trouble.take_if(|trouble| trouble.kind == TroubleKind::Unreadable);
    let is_restored = !link.is_present() && came_back(scene, link, row);
    if (is_restored || link.terms == 0) && is_deleted && !scene.side.gives.contains(Operations::CREATE) {
        // Its user wants it, but cannot bring the record back; paused, it outlives the record.
        return link.stand(Standing::Paused(PauseCause::Row));
    }
    let has_write_to_see = link.terms > 0 && !link.intents.is_empty();
    let is_withdrawn = link.maker == Maker::Hub && tidy::is_withdrawn(entry);
    let untouched = (filter::has_any(scene.side) || is_withdrawn).then(|| entry.clone());
    let mut taken = Effects::default();
    let Some((merged, observed)) = take(scene, entry, row, sight, directory, &mut taken) else { return };
    let follows = |entry: &Entry| {
        entry.record.as_ref().is_some_and(|record| filter::follows(scene.side, &record.fields))
    };
    match untouched {
        Some(untouched) if is_withdrawn || !follows(entry) => {
            // What our own writes left is kept, so that a value which was left as found is not removed unseen.
            if merged.edited || merged.hub_changed || merged.strayed || !has_write_to_see {
                *entry = untouched;
            } else {
                effects.append(taken);
            }
            pause(scene, entry, row, merged, &observed, effects);
        }
        _ => {
            effects.append(taken);
            spread(scene, entry, merged, &observed, is_restored, effects);
        }
    }
}

/// Makes live a link whose row was thought not to exist. Returns whether a user brought it back.
fn came_back(scene: Scene<'_>, link: &mut Link, row: &Row) -> bool {
    let was_taken_back = link.was_taken_back();
    link.stand(Standing::Live);
    link.arrived = scene.collection.is_referred_to;
    link.trouble = None;
    // No create could have made it with the changes that it has had since.
    let view = |fields: &Record| scene.side.translator.view(fields);
    let distance =
        |from: &Record| elements::changed_cells(scene.domain(), &view(from), &view(&row.fields)).len();
    let is_possible = |create: &&Intent| {
        was_taken_back || link.agreed == create.hub || distance(&create.row) <= distance(&link.seen)
    };
    let Some(mut create) = link.create_in_doubt().filter(is_possible).cloned() else {
        return !link.unseen_write().is_some_and(Intent::is_create);
    };
    // A repeated create has landed after the row was deleted.
    (create.fate, link.agreed) = (Fate::Landed(Proof::Found), create.hub.clone());
    link.intents.push(create);
    false
}

fn take(
    scene: Scene<'_>,
    entry: &mut Entry,
    row: &Row,
    sight: Sight,
    directory: &Directory,
    effects: &mut Effects,
) -> Option<(Merged, Record)> {
    let (side, (record, link)) = (scene.side, entry.linked(scene.side.id)?);
    let view = side.translator.view(&row.fields);
    let mut targets = directory.targets(side, &view, &link.targets);
    let observed = references::resolve(side, view.clone(), &targets);
    let mut base = references::resolve(side, side.translator.view(&link.seen), &link.targets);
    let has_moved = !elements::same_content(scene.domain(), &base, &observed);
    let is_news = has_moved
        || !link.intents.is_empty()
        || link.version != row.version
        || link.terms != side.terms.revision;
    let had_writes = !link.intents.is_empty();
    let is_guessed = link.intents.iter().any(|intent| intent.fate == Fate::Landed(Proof::Guessed));
    let (mut typed_over, agreed) = (TypedOver::new(), link.agreed.clone());
    if had_writes {
        let landed = link.unseen_write().map(|write| write.fields.clone()).unwrap_or_default();
        let mut at_risk = std::mem::take(&mut link.unconfirmed);
        let authorship = if sight == Sight::Receipt { Authorship::Ours } else { Authorship::Unknown };
        // That a row id has come to stand for a record is not our write's doing.
        let as_written = targets.iter().chain(&link.targets).map(|(row, record)| (*row, *record)).collect();
        let observed = &references::resolve(side, view, &as_written);
        typed_over = Echo { scene, hub: &record.fields, link, base: &mut base, observed, effects }
            .absorb(row.version.as_ref(), authorship);
        for landed in elements::changed_cells(scene.domain(), &agreed, &link.agreed) {
            link.contested.remove(&landed);
        }
        unconfirmed::forget_cuts(scene, &landed, [&agreed, &record.fields], link, &mut at_risk, &base);
        let spared = unconfirmed::overrule(scene, record, link, at_risk, &base, effects);
        link.unconfirmed.extend(spared);
    }
    references::skip_outdated(side, &record.fields, [&link.seen, &row.fields], &mut base, &observed);
    unconfirmed::forget_edited(scene, link, [&base, &observed], &mut typed_over);

    // A reference to a row that the hub does not know yet is an edit too, and beats a delete.
    let awaits_referent = link.terms > 0
        && !had_writes
        && references::has_unresolved_edit(side, &link.seen, &row.fields, &observed);
    // Without a sure base, it may be an old copy's reference, which a user has since cleared.
    for field in side.targets.keys().filter(|field| link.terms == 0 || is_guessed && side.gives_edit(field)) {
        let cell = elements::cell(scene.domain(), field, None);
        if observed.get(field).is_some_and(references::is_unresolved) && record.origins.contains_key(&cell) {
            link.contested.insert(cell);
        }
    }
    let mut visible = observed.clone();
    references::hide_unresolved(side, &mut base, &mut visible);
    let is_typed = side.lens.is_some() && link.terms == side.terms.revision;
    let origin =
        Origin { connector: side.connector.clone(), at: scene.now, modified: row.modified, is_typed };
    let (mut before, unedited) = (record.fields.clone(), link.agreed.clone());
    let merged = Merge { scene, record, link, origin, typed_over, effects }.run(&base, &visible);
    // A row that may be a user's own, and not our copy, beats a delete as an edit does.
    let may_be_new = is_guessed
        && match side.gives.contains(Operations::CREATE) {
            true => !link.unconfirmed.is_empty() || merged.strayed,
            false => link.unconfirmed.iter().any(|cell| side.gives_edit(&cell.field)),
        };
    let merged = Merged { edited: merged.edited || awaits_referent || may_be_new, ..merged };
    if record.deleted.as_ref().is_some_and(|deletion| deletion.by_owner) && link.terms > 0 {
        // An edit loses even if another user had made the same.
        for field in elements::changed(scene.domain(), &unedited, &link.agreed).filter(|_| merged.edited) {
            before.put(field, unedited.get(field));
        }
        merge::lose_to_delete(scene, record, &before, effects);
    }

    let is_extract = matches!(sight, Sight::Reported | Sight::Overdue);
    if link.echo_pending && is_extract && !merged.edited && !merged.strayed {
        effects.notes.push(Note::Echo);
    }
    link.echo_pending = match sight {
        Sight::Reported => false,
        Sight::Overdue => has_moved,
        Sight::Read | Sight::Receipt => link.echo_pending || has_moved,
        Sight::Remembered => link.echo_pending,
    };
    // A new export stamp or order is not worth a commit, but a write should build on it.
    if is_news || !is_extract {
        link.see(row.fields.clone());
        (link.version, link.modified) = (row.version.clone(), row.modified);
        for (key, record) in link.targets.iter().filter(|_| !link.intents.is_empty()) {
            targets.entry(*key).or_insert(*record);
        }
        link.targets = targets;
    }
    link.data = row.data.clone().or(link.data.take());
    Some((merged, observed))
}

/// The merge stands: tell the other links.
fn spread(
    scene: Scene<'_>,
    entry: &mut Entry,
    merged: Merged,
    observed: &Record,
    is_restored: bool,
    effects: &mut Effects,
) {
    let Some((record, link)) = entry.linked(scene.side.id) else { return };
    let (connector, is_join) = (&scene.side.connector, link.terms == 0);
    if let Some(row) = link.row.clone().filter(|_| is_join) {
        effects.record(connector, Event::Joined { row, own: record.fields.diff(observed) });
        effects.notes.push(Note::Joined);
    } else if merged.hub_changed {
        effects.notes.push(Note::Updated);
    }
    let is_wanted = (is_restored || is_join) && scene.side.gives.contains(Operations::CREATE);
    let is_revived =
        record.deleted.take_if(|deletion| is_wanted || merged.edited && !deletion.by_owner).is_some();
    if is_revived {
        effects.record(connector, Event::Restored);
        effects.notes.push(Note::DeleteUndone);
    }
    // A row that its user has kept from the record is not deleted with it.
    if record.deleted.is_none() || link.standing != Standing::Paused(PauseCause::Row) {
        link.stand(Standing::Live);
    }
    link.terms = scene.side.terms.revision;
    let is_news = link.behind || is_join || merged.edited || merged.hub_changed;
    link.behind = !elements::same_content(scene.domain(), &link.agreed, &record.fields);
    if is_news && !link.behind {
        link.agreed = record.fields.clone();
        if link.offers.is_empty() {
            contested::catch_up(scene.side, link);
        }
    }
    if merged.edited {
        tidy::retry_now(link);
    }
    // A row that a user has just made or restored beats a delete elsewhere, as an edit does.
    if std::mem::take(&mut link.withdraws) || merged.hub_changed || merged.edited || is_revived || is_wanted {
        tidy::wake_others(entry, scene.side.id);
    }
    contested::second(scene.side, entry, &merged.cells);
}

/// The merge would leave the record outside the filter, so no edit is taken.
fn pause(
    scene: Scene<'_>,
    entry: &mut Entry,
    row: &Row,
    merged: Merged,
    observed: &Record,
    effects: &mut Effects,
) {
    let (side, Some((record, link))) = (scene.side, entry.linked(scene.side.id)) else { return };
    if !link.is_paused() {
        effects.notes.push(Note::Filtered);
    }
    let has_edits = merged.edited || link.terms == 0;
    link.stand(Standing::Paused(if has_edits { PauseCause::Row } else { PauseCause::Record }));
    (link.version, link.behind, link.echo_pending) = (row.version.clone(), false, false);
    // A retraction that was refused keeps its back-off.
    if link.removal != Some(Removal::Approved) {
        link.trouble = None;
    }
    link.data = row.data.clone().or(link.data.take());
    let is_source = link.maker == Maker::User && record.origin.connector == side.connector;
    let withdraws =
        side.filtered_out == FilteredOut::Retract && is_source && !filter::follows(side, observed);
    if std::mem::replace(&mut link.withdraws, withdraws) != withdraws {
        tidy::wake_others(entry, side.id);
    }
}

/// A read has confirmed that the row does not exist.
pub fn absent(scene: Scene<'_>, entry: &mut Entry) {
    let (side, is_deleted) = (scene.side, entry.is_deleted());
    let Some(link) = entry.link_mut(side.id) else { return };
    let is_ours = link.intents.iter().any(|intent| intent.action == Action::Delete);
    let was_never_seen =
        link.unseen_write().is_some_and(|it| it.is_create() && it.fate != Fate::Landed(Proof::Seen));
    let is_outside_filter = link.is_paused() && !link.withdraws;
    // Such a copy comes back if the record passes the filter again.
    let is_stale_copy = is_outside_filter && link.standing == Standing::Paused(PauseCause::Record);
    // An update cannot land on a row that is not there, but it can if a user restores it.
    link.intents.retain(|intent| intent.in_doubt_until().is_none_or(|until| until > scene.now));
    (link.version, link.echo_pending) = (None, false);
    link.trouble.take_if(|trouble| trouble.kind == TroubleKind::Unreadable);
    if !link.is_present() {
        return;
    }
    link.trouble = None;
    if is_ours {
        link.take_back();
    } else if is_stale_copy {
        link.stand(Standing::Absent);
        link.behind = true;
    } else if is_deleted {
        link.stand(Standing::Gone);
    } else if was_never_seen {
        // More likely than a user's delete is a system that never stored it.
        link.stand(Standing::Absent);
        link.trouble = Some(Trouble {
            kind: TroubleKind::Rejected,
            message: "the system accepted it, but has no such row".to_owned(),
            attempts: 1,
            retry_at: scene.now + scene.collection.settings.retry_after,
        });
    } else if is_outside_filter || !side.gives.contains(Operations::DELETE) {
        link.stand(if side.untaken == Untaken::Mirror { Standing::Absent } else { Standing::Removed });
        // It may be back under a new id, among the rows that are kept out.
        link.behind = true;
    } else {
        link.stand(Standing::Gone);
        link.removal = Some(Removal::Proposed);
    }
}

/// The row exists, but nothing can be said of it. It is read again in every session.
pub fn unreadable(link: &mut Link, message: &str) {
    if link.standing == Standing::Gone {
        link.stand(Standing::Live);
    }
    (link.version, link.echo_pending) = (None, false);
    let message = message.to_owned();
    link.trouble =
        Some(Trouble { kind: TroubleKind::Unreadable, message, attempts: 0, retry_at: Timestamp::EPOCH });
}

/// Whether what the link believes of its row rests on more than the last extract could confirm.
pub fn is_unconfirmed(link: &Link) -> bool {
    link.echo_pending || link.standing == Standing::Gone && link.removal == Some(Removal::Approved)
}
