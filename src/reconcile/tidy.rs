//! What follows from an entry's state, worked out before it is stored: its keys, the links that it
//! needs, and when each is due.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::filter::{self, Verdict};
use super::{Collection, Effects, Side, contested, elements, keys, references, stray};
use crate::config::{FilteredOut, Level, Operations, Untaken};
use crate::record::{Record, Timestamp};
use crate::store::{
    Admission, CellId, ContextId, Entry, HubRecord, Key, Link, Maker, PauseCause, Removal, Standing,
};

const AT_ONCE: Timestamp = Timestamp::EPOCH;
const MOST_REMOVED_ELEMENTS: usize = 64;

/// The record has changed, so every other context has something to look at.
pub fn wake_others(entry: &mut Entry, except: ContextId) {
    for link in entry.links.iter_mut().filter(|link| link.context != except) {
        link.behind = true;
        retry_now(link);
    }
}

pub fn retry_now(link: &mut Link) {
    if let Some(trouble) = &mut link.trouble {
        trouble.retry_at = AT_ONCE;
    }
}

/// Whether the record's source has taken it out of sync, and its copies with it.
pub fn is_withdrawn(entry: &Entry) -> bool {
    entry.links.iter().any(|link| link.withdraws)
}

/// The contexts in which a change to an entry may have freed an identity for another row.
pub fn freed_identities<'a>(before: &'a Entry, after: Option<&'a Entry>) -> impl Iterator<Item = ContextId> {
    let is_as_before = move |link: &&Link| {
        after
            .and_then(|after| after.link(link.context))
            .is_some_and(|now| now.is_present() && now.keys == link.keys)
    };
    before
        .links
        .iter()
        .filter(move |link| before.record.is_some() && link.is_present() && !is_as_before(link))
        .map(|link| link.context)
}

/// Forgets an entry's keys, because the configuration behind them has changed.
pub fn invalidate(entry: &mut Entry) {
    if let Some(record) = &mut entry.record {
        record.keys = None;
        entry.links.iter_mut().for_each(|link| link.keys = None);
    }
}

/// Returns whether there is anything left to store.
pub fn tidy(collection: &Collection, entry: &mut Entry, now: Timestamp, effects: &mut Effects) -> bool {
    entry.links.retain(|link| !collection.retired.contains(&link.context));
    let is_withdrawn = is_withdrawn(entry);
    let Some(record) = &mut entry.record else { return !entry.links.is_empty() };
    let is_deleted = record.deleted.is_some();
    for side in collection.sides.iter().filter(|_| !is_deleted) {
        if !entry.links.iter().any(|link| link.context == side.id) {
            entry.links.reserve_exact(1);
            entry.links.push(Link { behind: true, ..Link::new(side.id, Standing::Absent) });
        }
    }
    if !entry.links.is_sorted_by_key(|link| link.context) {
        entry.links.sort_by_key(|link| link.context);
    }
    let record_keys = record.keys.clone().unwrap_or_else(|| index(collection, record));
    entry.links.retain_mut(|link| {
        let Some(side) = collection.side(link.context) else { return !is_deleted || link.is_present() };
        let is_needed = match is_deleted {
            // It may be a row that has come back, and a feed need not report it again.
            _ if link.may_be_back() && side.level != Level::None => {
                link.due = Some(AT_ONCE);
                true
            }
            true => after_delete(side, link),
            false => {
                contested::note(side, link, record);
                schedule(side, link, &record.fields, is_withdrawn, now)
            }
        };
        // Nothing is written to a row until the guard has ruled on its change.
        link.due.take_if(|_| link.suspect.is_some());
        if is_needed && link.keys.is_none() {
            link.keys = Some(keys::of_link(collection, side, link, &record.fields, &record_keys));
        }
        is_needed
    });
    if entry.links.iter().all(|link| !link.behind) {
        forget_removed_elements(collection, record);
    }
    let is_waiting = |link: &Link| link.standing == Standing::Gone || awaits_delete(collection, link);
    if !is_deleted || entry.links.iter().any(is_waiting) {
        return true;
    }
    // Rows that could not be deleted outlive their record.
    for (side, mut link) in entry
        .links
        .drain(..)
        .filter(Link::is_present)
        .filter_map(|link| Some((collection.side(link.context)?, link)))
    {
        let view =
            if link.seen.is_empty() { record.fields.clone() } else { side.translator.view(&link.seen) };
        let (was_paused, terms) = (link.is_paused(), link.terms);
        let is_intact = stray::is_intact(side, &link);
        // A user's row that the filter kept from ever merging was no copy of the record.
        let is_own = was_paused && link.terms == 0 && !link.is_intact;
        link.standing = Standing::KeptOut(if is_own { Admission::Open } else { Admission::Outlived });
        stray::keep_out(collection, side, &mut link, &view, now);
        // A paused link's `seen` is out of date, and so are the keys made of it.
        link.due = was_paused.then_some(AT_ONCE);
        (link.terms, link.is_intact) = (if was_paused { 0 } else { terms }, is_intact);
        effects.detached.push(link);
    }
    false
}

/// Whether a deleted record's link has, or may yet get, a row to delete.
fn awaits_delete(collection: &Collection, link: &Link) -> bool {
    link.due.is_some()
        || link.suspect.is_some()
        || link.standing == Standing::Creating
        || collection.side(link.context).is_none()
}

fn index(collection: &Collection, record: &mut HubRecord) -> std::sync::Arc<[Key]> {
    let values = collection.domain.references().filter_map(|(field, _)| record.fields.get(field));
    record.references = values.flat_map(references::records_in).map(Key::of_record).collect();
    let keys = keys::of_record(collection, record);
    record.keys.insert(keys).clone()
}

/// That an element was removed is remembered, so that an old copy which joins later does not bring it back.
/// Past a limit the oldest are forgotten, once every context has heard of them.
fn forget_removed_elements(collection: &Collection, record: &mut HubRecord) {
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

fn next_attempt(link: &Link) -> Timestamp {
    link.trouble.as_ref().map_or(AT_ONCE, |trouble| trouble.retry_at)
}

/// The earlier of `work` and the end of the link's first doubt.
fn or_doubt(link: &Link, work: Option<Timestamp>) -> Option<Timestamp> {
    link.intents.iter().filter_map(|intent| intent.in_doubt_until()).chain(work).min()
}

/// Sets when a link of a live record is due, and returns whether the link is needed at all.
fn schedule(side: &Side, link: &mut Link, fields: &Record, is_withdrawn: bool, now: Timestamp) -> bool {
    if link.standing == Standing::Removed && side.untaken == Untaken::Mirror {
        link.stand(Standing::Absent);
    }
    if let Standing::Paused(cause) = link.standing {
        let is_copy = cause == PauseCause::Record
            && link.maker == Maker::Hub
            && side.receives.contains(Operations::DELETE);
        let is_retracted = is_copy && (side.filtered_out == FilteredOut::Retract || is_withdrawn);
        link.removal = link.removal.or(Some(Removal::Proposed)).filter(|_| is_retracted);
    }
    if link.is_present() {
        references::offer_unsent(side, fields, link);
    }
    let has_work = link.behind || link.trouble.is_some();
    link.due = match link.standing {
        Standing::Live if link.unseen_write().is_some() => Some(next_attempt(link)),
        Standing::Live => or_doubt(link, (has_work || !link.offers.is_empty()).then(|| next_attempt(link))),
        Standing::Paused(_) => {
            (has_work || link.removal == Some(Removal::Approved)).then(|| next_attempt(link))
        }
        Standing::Removed => has_work.then_some(AT_ONCE),
        Standing::Absent => {
            // A context may have kept out a row that is this record. Before a create that is looked into anyway.
            let may_hold_it = side.level != Level::None
                && !(side.gives.contains(Operations::CREATE) && side.receives.contains(Operations::CREATE));
            let is_wanted =
                !is_withdrawn && (side.receives.contains(Operations::CREATE) || may_hold_it && link.behind);
            let work = match if is_wanted { filter::admits(side, fields, now) } else { Verdict::Fails(None) }
            {
                Verdict::Passes => Some(next_attempt(link)),
                Verdict::Fails(next) => {
                    link.trouble = None;
                    // Its row may have moved, and been kept out under its new id.
                    if link.behind && link.row.is_some() && !link.was_taken_back() {
                        Some(AT_ONCE)
                    } else {
                        next
                    }
                }
            };
            if work.is_none() && link.row.is_none() && link.intents.is_empty() && !may_hold_it {
                return false;
            }
            or_doubt(link, work)
        }
        _ => None,
    };
    true
}

/// The same for a deleted record, which stays until every link has confirmed.
fn after_delete(side: &Side, link: &mut Link) -> bool {
    // A vanished row confirms the delete only once the join has shown that it has not just moved. That goes
    // for one whose delete was not taken, too.
    if link.standing == Standing::Removed && link.row.is_some() {
        link.stand(Standing::Gone);
    }
    let may_have_moved = link.standing == Standing::Gone && side.level != Level::None;
    let is_away = link.removal == Some(Removal::Away);
    if !link.was_taken_back() {
        link.removal = may_have_moved.then_some(if is_away { Removal::Away } else { Removal::Approved });
    }
    link.due = match link.standing {
        _ if may_have_moved => None,
        Standing::Live if side.receives.contains(Operations::DELETE) => {
            or_doubt(link, Some(next_attempt(link)))
        }
        // Its system must be read once more, since an edit there beats the delete.
        Standing::Live if link.behind && side.gives.contains(Operations::UPDATE) => Some(next_attempt(link)),
        // A write that landed after the row was let go would pass for its user's edit.
        Standing::Live => or_doubt(link, None).filter(|_| side.level != Level::None),
        Standing::Paused(_) | Standing::Creating => None,
        _ => {
            link.stand(Standing::Absent);
            link.trouble = None;
            or_doubt(link, None).filter(|_| side.level != Level::None)
        }
    };
    link.row.is_some() || link.standing != Standing::Absent
}
