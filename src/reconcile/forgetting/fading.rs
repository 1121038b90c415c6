//! A context that does not sync, because its account is parked or removed, keeps old values alive in its links, and
//! deleted records too. Here those values give way to their hashes. That is enough to tell, when the row is read
//! again, which of them it still has, and so to get them back.

use foldhash::HashSet;

use super::hashes::{as_hash, has_hashes, hash, is_hash, rewrite, values};
use crate::config::{Domain, Rule};
use crate::reconcile::effects::Effects;
use crate::reconcile::guard::suspect;
use crate::reconcile::references;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::values::elements;
use crate::record::{FieldName, Record, Timestamp, Value};
use crate::store::{Admission, Body, ContextId, HubRecord, Link, RecordEntry, UnmatchedRow, UnmatchedState};

/// The contexts of one collection that have not synced since before the journal begins.
pub struct Stalled {
    pub contexts: Vec<ContextId>,
    /// Those among them that have been dormant for as long.
    pub abandoned: Vec<ContextId>,
    /// The collection has no other context.
    pub is_all_abandoned: bool,
    pub since: Timestamp,
}

pub fn fade(
    collection: &CollectionRules,
    stalled: &Stalled,
    body: &mut Body,
    now: Timestamp,
    effects: &mut Effects,
) {
    let is_needless = match body {
        Body::Record(entry) if is_orphan(stalled, entry) => {
            effects.detached.extend(copies_of_shared(collection, entry).map(Body::from));
            true
        }
        Body::Record(entry) => return fade_record(collection, stalled, entry, now),
        // Its copy may be waiting in a context that has not been read since.
        Body::LostCreate(lost) if lost.forget_at < now && !stalled.abandoned.contains(&lost.context) => {
            lost.create.row = Record::new();
            rewrite(&mut lost.create.hub, |value| Some(as_hash(value)));
            false
        }
        Body::LostCreate(lost) => lost.forget_at < now,
        Body::Unmatched(row) if row.content().is_none() || !stalled.contexts.contains(&row.context) => false,
        Body::Unmatched(row) => {
            forget_content(row);
            row.is_kept_out() && row.admission == Admission::Open
        }
        Body::Vacant => false,
    };
    if is_needless {
        *body = Body::Vacant;
    }
}

/// The next scan meets such a row anew, so only what was decided about it is kept.
pub fn forget_content(row: &mut UnmatchedRow) {
    row.version = None;
    row.state = row.emptied_state();
}

/// The user's own copies of a shared row. They may join it again, but must not make another if it has gone.
fn copies_of_shared(collection: &CollectionRules, entry: &RecordEntry) -> impl Iterator<Item = UnmatchedRow> {
    let is_shared = |link: &&Link| collection.sharing(link.context).is_some();
    let has_shared_row = entry.links().iter().filter(is_shared).any(Link::is_present);
    entry.links().iter().filter(move |link| has_shared_row && !is_shared(link)).filter_map(|link| {
        let admission = Admission::Outlived { revision: None, is_intact: false };
        Some(UnmatchedRow::new(
            link.context,
            link.row()?.id.clone(),
            UnmatchedState::KeptOut(None),
            admission,
        ))
    })
}

/// Whether only accounts that were removed long ago have a live record.
fn is_orphan(stalled: &Stalled, entry: &RecordEntry) -> bool {
    let mut with_rows =
        entry.links().iter().filter(|link| link.row_id().is_some() || link.is_creating()).peekable();
    let is_only_there =
        with_rows.peek().is_some() && with_rows.all(|link| stalled.abandoned.contains(&link.context));
    !entry.is_deleted() && (stalled.is_all_abandoned || is_only_there)
}

fn fade_record(collection: &CollectionRules, stalled: &Stalled, entry: &mut RecordEntry, now: Timestamp) {
    let (record, links) = entry.parts_mut();
    // The guard has yet to rule on a row that may bring the record back.
    let is_waiting =
        links.iter().any(|link| link.suspect().is_some() && !stalled.contexts.contains(&link.context));
    if record.deleted.as_mut().is_some_and(|deletion| *deletion.at.get_or_insert(now) < stalled.since)
        && !is_waiting
    {
        // Only the hashes of its keys can then tell a copy that a create in doubt has made, or a new row that would
        // double the shared one, or one that has outlived the record.
        let is_sought = |link: &Link| {
            let stays =
                collection.sharing(link.context).is_some() || !stalled.contexts.contains(&link.context);
            link.is_creating() || link.is_present() && stays
        };
        let keys = record.keys.clone().filter(|_| record.is_hollow || links.iter().any(is_sought));
        make_hollow(record);
        record.keys = keys;
    }
    let kept = HashSet::<&Value>::from_iter(values(&record.fields).flat_map(|it| [it, it.unlabelled()]));
    for link in links.iter_mut().filter(|link| record.is_hollow || stalled.contexts.contains(&link.context)) {
        link.end_doubts_without_row(now);
        let mut own = respelt(&collection.domain, &record.fields, link);
        own.extend(left_as_found(collection, &kept, link).filter(|_| !record.is_hollow).cloned());
        fade_link(link, &kept.iter().copied().chain(&own).collect());
    }
}

/// What a link's row last held for one of the hub's fields. A dormant link has no mapping to say which names that has.
pub(super) fn last_seen_of<'a>(
    collection: &'a CollectionRules,
    link: &'a Link,
    field: &'a FieldName,
) -> impl Iterator<Item = &'a Value> {
    let theirs =
        collection.context(link.context).map_or_else(|| vec![field], |it| it.translator.their_fields(field));
    theirs.into_iter().flat_map(|name| link.bases.seen.elements(name))
}

/// The values that were left as found in fields which the hub has not changed since. They are no old values, and
/// an edit or a late write there is judged by them.
fn left_as_found<'a>(
    collection: &'a CollectionRules,
    kept: &'a HashSet<&Value>,
    link: &'a Link,
) -> impl Iterator<Item = &'a Value> {
    let fields = link.bases.unconfirmed.iter().map(|cell| &cell.field);
    let unchanged =
        fields.filter(|field| link.bases.agreed.elements(field).iter().all(|it| kept.contains(it)));
    unchanged.flat_map(move |field| last_seen_of(collection, link, field))
}

/// The elements of a row that are its system's spellings of ones that the record still has.
fn respelt(domain: &Domain, hub: &Record, link: &Link) -> Vec<Value> {
    let mut found = Vec::new();
    for it in &link.bases.respellings {
        if let Rule::Set(rule) = domain.rule(&it.field)
            && elements::keys(rule, hub.elements(&it.field)).contains(&it.ours)
        {
            found.extend(
                values(&link.bases.seen).filter(|theirs| elements::key(rule, theirs) == it.theirs).cloned(),
            );
        }
    }
    found
}

/// Leaves of a deleted record only that it is deleted.
pub fn make_hollow(record: &mut HubRecord) {
    if !record.is_hollow {
        let blank = HubRecord::new(Record::new(), record.origin.clone());
        *record = HubRecord { deleted: record.deleted.take(), is_hollow: true, ..blank };
    }
}

/// An error may quote a value.
pub fn forget_message(link: &mut Link) {
    link.trouble
        .iter_mut()
        .for_each(|trouble| trouble.message = "it failed, for a reason that is not kept".into());
}

fn fade_link(link: &mut Link, kept: &HashSet<&Value>) {
    if link.suspect().is_some() {
        suspect::forget(link);
    }
    let is_kept = |value: &Value| {
        let mut refers = false;
        references::visit(value, &mut |_| refers = true);
        refers || is_hash(value) || kept.contains(value)
    };
    let hashed = |value: &Value| Some(if is_kept(value) { value.clone() } else { hash(value) });
    // A system's own form of a current value is no old value. Where only its name could tell, it may be either.
    let fade_row = |row: &mut Record, hub: &Record| {
        let is_current = |field: &FieldName| hub.elements(field).iter().all(|it| is_kept(it) && !is_hash(it));
        let is_all_current = hub.iter().all(|(field, _)| is_current(field));
        let mut current = row.clone();
        current.retain(|field, _| {
            !hub.is_empty() && (is_all_current || hub.get(field).is_some() && is_current(field))
        });
        rewrite(row, hashed);
        current.iter().for_each(|(field, value)| row.put(field, Some(value)));
    };
    for intent in &mut link.intents {
        fade_row(&mut intent.row, &intent.hub);
        rewrite(&mut intent.hub, hashed);
    }
    let bases = &mut link.bases;
    fade_row(&mut bases.seen, &bases.agreed);
    rewrite(&mut bases.agreed, hashed);
    let rows = link.intents.iter().flat_map(|intent| [&intent.row, &intent.hub]);
    bases.is_faded = rows.chain([&bases.seen, &bases.agreed]).any(has_hashes);
    link.past.overwritten = Record::new();
    if kept.is_empty() {
        link.data = None;
        link.set_version(None);
        forget_message(link);
    }
}
