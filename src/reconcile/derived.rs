//! What follows from an entry's state, worked out before it is stored: its keys, the links that it needs, and
//! whether it is needed itself. [`due`] says when each link is next looked at.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::effects::Effects;
use super::forgetting::erasure;
use super::groups::bridge;
use super::merge::contested;
use super::read::unmatched;
use super::rules::context::{CollectionRules, ContextRules, Env};
use super::shared::withdrawal;
use super::values::{damage, elements};
use super::{due, keys, references, uids};
use crate::config::Level;
use crate::record::{FieldName, Timestamp};
use crate::store::{
    Admission, Bases, Body, CellId, ContextId, Entry, HubRecord, Key, Link, LinkState, Maker, RecordEntry,
    UnmatchedRow,
};

const MOST_REMOVED_ELEMENTS: usize = 64;

/// The contexts in which a change to an entry may have freed an identity for another row.
pub fn freed_identities<'a>(before: &'a Entry, after: Option<&'a Entry>) -> impl Iterator<Item = ContextId> {
    let is_as_before = move |link: &&Link| {
        after
            .and_then(|after| after.link(link.context))
            .is_some_and(|now| now.is_present() && now.keys == link.keys)
    };
    before
        .record_links()
        .iter()
        .filter(move |link| link.is_present() && !is_as_before(link))
        .map(|link| link.context)
}

/// Forgets an entry's keys, because the configuration behind them has changed.
pub fn invalidate(entry: &mut Entry) {
    if let Some((record, links)) = entry.body.record_mut().map(RecordEntry::parts_mut) {
        // A hollow record has nothing to make them of again.
        if !record.is_hollow {
            record.keys = None;
        }
        links.iter_mut().for_each(|link| link.keys = None);
    }
}

/// Leaves the entry vacant if there is nothing more to store.
pub fn recompute(collection: &CollectionRules, body: &mut Body, now: Timestamp, effects: &mut Effects) {
    let is_needed = match body {
        Body::Record(entry) => {
            let made = withdrawal::made_row(collection, entry, now);
            recompute_links(collection, entry, now);
            let is_done = entry.is_deleted()
                && !entry.record.is_erased()
                && !entry.links().iter().any(|link| awaits_delete(collection, link))
                && !bridge::is_waiting(collection, &entry.record);
            if is_done {
                effects.detached.extend(outliving_rows(collection, entry, now).chain(made).map(Body::from));
            }
            !is_done
        }
        Body::Unmatched(row) => !collection.retired.contains(&row.context),
        Body::LostCreate(lost) => !collection.retired.contains(&lost.context),
        Body::Vacant => false,
    };
    if !is_needed {
        *body = Body::Vacant;
    }
}

fn recompute_links(collection: &CollectionRules, entry: &mut RecordEntry, now: Timestamp) {
    entry.links_mut().retain(|link| !collection.retired.contains(&link.context));
    let (is_withdrawn, is_deleted, (record, links)) =
        (entry.is_withdrawn(), entry.is_deleted(), entry.parts_mut());
    for context in collection.contexts.iter().filter(|_| !is_deleted) {
        if !links.iter().any(|link| link.context == context.id) {
            links.reserve_exact(1);
            links.push_mut(Link::new(context.id, LinkState::NO_ROW)).owes_write = true;
        }
    }
    if !links.is_sorted_by_key(|link| link.context) {
        links.sort_by_key(|link| link.context);
    }
    if record.keys.is_none() || collection.bridges_groups {
        record.references = referred_keys(collection, record);
    }
    let record_keys = record.keys.clone().unwrap_or_else(|| keys::of_record(collection, record));
    record.keys = Some(record_keys.clone());
    links.retain_mut(|link| {
        if record.is_erased() {
            erasure::strip(link);
        }
        let is_awaited = record.awaited_context() == Some(link.context);
        let until = withdrawal::awaited_until(collection, record).filter(|until| is_awaited && *until > now);
        let Some(context) = collection.context(link.context) else {
            // Its row may return when the record has been deleted and forgotten, too late to compare them.
            if !is_deleted {
                contested::add_changed(&collection.domain, link, record);
            }
            let is_unsettled = link.is_present() || link.is_gone() || link.create_in_doubt().is_some();
            return !is_deleted || is_unsettled || is_awaited;
        };
        let is_needed = if link.may_be_back() && context.level != Level::None {
            // It may be a row that has come back, and a feed need not report it again.
            link.due = Some(Timestamp::EPOCH);
            true
        } else if is_deleted {
            let is_needed = due::after_delete(context, record, link);
            link.due = link.due.or(until);
            // The id of a row may be made of a name.
            is_needed && !(record.is_erased() && link.is_missing() && link.intents.is_empty())
        } else {
            contested::add_changed(&collection.domain, link, record);
            due::schedule(context, link, &record.fields, is_withdrawn, now)
        };
        // Nothing is written to a row until the guard has ruled on its change.
        if link.suspect().is_some() {
            link.due = None;
        }
        if is_needed && link.keys.is_none() {
            link.keys = Some(keys::of_link(collection, context, link, &record.fields, &record_keys));
        }
        is_needed
    });
    if links.iter().all(|link| !link.owes_write) {
        forget_removed_elements(collection, record);
    }
}

/// Whether a deleted record's link has, or may yet get, a row to delete.
fn awaits_delete(collection: &CollectionRules, link: &Link) -> bool {
    link.due.is_some()
        || link.is_gone()
        || link.is_creating()
        || link.suspect().is_some()
        || collection.context(link.context).is_none()
}

/// The rows of a deleted record that could not be deleted with it.
fn outliving_rows(
    collection: &CollectionRules,
    entry: &RecordEntry,
    now: Timestamp,
) -> impl Iterator<Item = UnmatchedRow> {
    entry.links().iter().filter(|link| link.is_present()).filter_map(move |link| {
        let (context, seen) = (collection.context(link.context)?, &link.bases.seen);
        let view = if seen.is_empty() { entry.record.fields.clone() } else { context.view(seen) };
        // A paused link's `seen` is out of date, and a faded one's has hashes. Only a read gives such a row its keys.
        let was_paused = link.pause().is_some();
        // No edit brings back a record that its user has left, or may not see.
        let is_final = context.is_shared() || entry.record.awaited_context().is_some() || link.bases.is_faded;
        let revision = link.bases.revision.filter(|_| !was_paused && !is_final);
        // A user's row that the filter kept from ever merging was no copy of the record.
        let admission = match was_paused
            && !link.bases.are_known()
            && !link.is_intact_copy
            && entry.record.awaited_context().is_none()
        {
            true => Admission::Open,
            false => Admission::Outlived { revision, is_intact: is_intact(context, link) },
        };
        let row = unmatched::leave_behind(Env::new(collection, context, now), link, admission, &view)?;
        Some(UnmatchedRow { due: (was_paused || link.bases.is_faded).then_some(Timestamp::EPOCH), ..row })
    })
}

/// Whether all that a link's row holds was entered by users, and not made by its system of what we sent.
fn is_intact(context: &ContextRules, link: &Link) -> bool {
    let Bases { seen, agreed, targets, .. } = &link.bases;
    let held = references::view(context, seen, targets);
    let was_written =
        context.level.receives() || link.maker == Maker::Hub || !link.bases.respellings.is_empty();
    let may_be_made = |field: &FieldName| match (agreed.get(field), held.get(field)) {
        // What is left of a group is nothing that a user entered.
        (_, None) => was_written && context.domain().unit(field).iter().any(|it| held.get(it).is_some()),
        (agreed, Some(held)) => was_written || agreed.is_some_and(|it| damage::could_be_made_of(it, held)),
    };
    context.is_exact() && !context.translator.may_be_cut(seen)
        || link.intents.is_empty()
            && link.bases.unconfirmed.is_empty()
            && !elements::changed(context.domain(), agreed, &held).any(may_be_made)
}

/// The keys of what a record refers to, and those by which the bridge between the forms of a group finds it.
fn referred_keys(collection: &CollectionRules, record: &mut HubRecord) -> Vec<Key> {
    let (domain, mut keys) = (&collection.domain, bridge::index(collection, record));
    let values = domain.references().filter_map(|(field, _)| record.fields.get(field));
    keys.extend(values.flat_map(references::records_in).map(Key::of_record));
    keys.extend(uids::in_record(domain, &record.fields).map(|uid| uids::key_of_referrers(collection, uid)));
    keys
}

/// That an element was removed is remembered, so that an old copy which joins later does not bring it back.
/// Past a limit the oldest are forgotten, once every context has heard of them.
fn forget_removed_elements(collection: &CollectionRules, record: &mut HubRecord) {
    if record.origins.len() <= MOST_REMOVED_ELEMENTS {
        return;
    }
    let present: BTreeSet<CellId> = (record.fields.iter())
        .flat_map(|(field, value)| value.elements().iter().map(move |element| (field, element)))
        .map(|(field, element)| elements::cell(&collection.domain, field, Some(element)))
        .collect();
    let removed = record.origins.iter().filter(|(cell, _)| cell.element.is_some() && !present.contains(cell));
    let mut removed = Vec::from_iter(removed.map(|(cell, origin)| (Reverse(origin.at), cell.clone())));
    removed.sort_unstable();
    for (_, cell) in removed.iter().skip(MOST_REMOVED_ELEMENTS) {
        record.origins.remove(cell);
    }
}
