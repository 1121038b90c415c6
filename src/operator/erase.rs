//! Finding all that the hub has on one person, and erasing it.

use std::collections::BTreeSet;

use super::journal;
use crate::reconcile::forgetting::erasure;
use crate::reconcile::join::vetoes;
use crate::reconcile::references;
use crate::reconcile::rules::context::CollectionRules;
use crate::record::{ConnectorName, DomainName, Record, RecordId, RowId};
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{Body, Event, HubRecord, JournalEntry, Key, Lookup, Mark, Origin, RecordEntry};

/// What the hub has of a row, in the store or only in the journal.
pub fn records_of_row(
    session: &mut Session<'_>,
    connector: &ConnectorName,
    domain: &DomainName,
    row: &RowId,
) -> Result<BTreeSet<RecordId>, Error> {
    let states =
        session.store.ledger.contexts.iter().filter(|it| it.connector == *connector && it.domain == *domain);
    let (own, mut found) = (Vec::from_iter(states.map(|state| state.id)), BTreeSet::new());
    for &context in &own {
        let entries = session.store.read(&Lookup::Rows { context, rows: std::slice::from_ref(row) })?;
        found.extend(
            entries.iter().filter(|it| it.record().is_some_and(|it| !it.is_erased())).map(|it| it.id),
        );
    }
    let mut walk = journal::oldest_first(session, |query| query);
    while !own.is_empty()
        && let Some((_, entry)) = journal::next_event(session, &mut walk)?
    {
        let is_it = match &entry.event {
            Event::Deleted { rows, contexts, .. } => {
                rows.iter().zip(contexts).any(|(it, at)| it == row && own.contains(at))
            }
            _ => false,
        };
        found.extend(is_it.then_some(entry.record));
    }
    Ok(found)
}

pub fn erase(session: &mut Session<'_>, record: RecordId) -> Result<(), Error> {
    let layout = prepare::known_layout(session)?;
    let (stored, (_, events)) = (session.store.entry(record)?, journal::life(session, record)?);
    let stored = stored.filter(|draft| draft.record().is_some());
    let collection = stored.as_ref().map(|it| it.collection).or(events.first().map(|it| it.collection));
    let collection = collection.and_then(|id| layout.collection(id));
    let collection = collection.ok_or_else(|| Error::Refused(format!("there is no record {record}")))?;
    let now = session.now();
    let mut draft = stored.unwrap_or_else(|| {
        let blank = RecordEntry::new(HubRecord::new(Record::new(), Origin::operator(now)), Vec::new());
        session.store.draft(collection, Body::Record(blank))
    });
    draft.id = record;
    let mut forms = forms(collection, draft.body.record(), &events);
    let lives = other_lives(session, collection, record, &mut forms)?;
    let keys =
        BTreeSet::from_iter(forms.iter().flat_map(|it| erasure::keys_of(collection, it, now).to_vec()));
    for mut life in session.store.load(&Lookup::Ids(&lives))?.into_iter().chain([draft]) {
        if let Some(entry) = life.body.record_mut() {
            erasure::erase(entry, keys.iter().copied(), now);
            life.effects.record(&JournalEntry::operator(), Event::Erased);
            session.store.save(collection, &mut life, now);
        }
    }
    session.store.pending.erased.extend(lives.into_iter().chain([record]));
    session.store.ledger.has_erasures = true;
    agenda::wake(session)?;
    session.store.commit()?;
    layout.contexts(collection).try_for_each(|context| erase_strays(session, context, &keys))
}

/// What a record's copies may say: its fields, its rows, and what it held when it was deleted.
fn forms(collection: &CollectionRules, entry: Option<&RecordEntry>, events: &[JournalEntry]) -> Vec<Record> {
    let mut forms = Vec::from_iter(entry.map(|entry| entry.record.fields.clone()));
    for link in entry.iter().flat_map(|entry| entry.links()) {
        forms.push(link.bases.agreed.clone());
        forms.extend(
            collection
                .context(link.context)
                .map(|it| references::view(it, &link.bases.seen, &link.bases.targets)),
        );
    }
    forms.extend(events.iter().filter_map(deleted_fields).cloned());
    forms
}

fn deleted_fields(entry: &JournalEntry) -> Option<&Record> {
    if let Event::Deleted { fields, .. } = &entry.event { Some(fields) } else { None }
}

/// The deleted records that were the same person: merged into this one, or deleted before it was made. It adds what
/// they held to `forms`.
fn other_lives(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    record: RecordId,
    forms: &mut Vec<Record>,
) -> Result<Vec<RecordId>, Error> {
    let (mut lives, mut candidates) = (BTreeSet::from([record]), Vec::new());
    let mut walk = journal::newest_first(session, |query| query);
    while let Some((_, entry)) = journal::next_event(session, &mut walk)? {
        let is_same = |fields: &&Record| {
            forms.iter().any(|it| vetoes::rule_that_joins(collection, [it, fields]).is_some())
        };
        let is_merged = matches!(entry.event, Event::Merged { into, .. } if lives.contains(&into));
        let is_earlier =
            entry.collection == collection.id && deleted_fields(&entry).filter(is_same).is_some();
        if (is_merged || is_earlier) && lives.insert(entry.record) {
            candidates.push(entry.record);
        }
    }
    // One that has been restored since is a record in its own right.
    let restored = session.store.read(&Lookup::Ids(&candidates))?;
    candidates.retain(|id| restored.iter().all(|entry| entry.id != *id || entry.fields().is_none()));
    for life in &candidates {
        forms.extend(journal::life(session, *life)?.1.iter().filter_map(deleted_fields).cloned());
    }
    Ok(candidates)
}

/// Drops the copies of the values that belong to no record: in rows that wait, and in creates that were given up.
fn erase_strays(
    session: &mut Session<'_>,
    context: SyncContext<'_>,
    keys: &BTreeSet<Key>,
) -> Result<(), Error> {
    let is_copy = |row: &Record| {
        erasure::sought_by(context.collection, &context, row).iter().any(|it| keys.contains(it))
    };
    for mark in [Mark::Abandoned, Mark::Unjoined, Mark::Held, Mark::Suspect, Mark::HeldRollback] {
        session.update_marked(context, mark, |_, page| {
            for draft in page {
                match &mut draft.entry.body {
                    Body::LostCreate(lost) if is_copy(&lost.create.row) => draft.discard(),
                    Body::Unmatched(row) if is_copy(&row.fields()) => erasure::hold(row),
                    _ => {}
                }
            }
            Ok::<_, Error>(())
        })?;
    }
    Ok(())
}
