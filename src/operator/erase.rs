//! Finding all that the hub has on one person, and erasing it.

use std::collections::BTreeMap;
use std::collections::BTreeSet;

use super::journal;
use crate::config::Rule;
use crate::reconcile::forgetting::erasure;
use crate::reconcile::forgetting::fading;
use crate::reconcile::join::vetoes;
use crate::reconcile::references;
use crate::reconcile::rules::context::CollectionRules;
use crate::record::{ConnectorName, DomainName, Record, RecordId, RowId, Target, Value};
use crate::session::client::SyncContext;
use crate::session::commit::draft::Draft;
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::schedule::agenda;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{
    Body, CollectionId, ContextId, Event, HubRecord, JournalEntry, Key, Lookup, Mark, Origin, RecordEntry,
};

/// The marks of the entries that have values and no record.
const STRAYS: [Mark; 5] = [Mark::Abandoned, Mark::Unjoined, Mark::Held, Mark::Suspect, Mark::HeldRollback];

/// What one user's hub has of a shared row.
#[derive(Default)]
pub struct Traces {
    /// In the store, or only in the journal.
    pub records: BTreeSet<RecordId>,
    /// The collections in which the row is known without a record, as when the user has left it.
    pub kept_out: BTreeSet<CollectionId>,
    pub targets: BTreeSet<Option<Target>>,
    /// Those of a record that an earlier call has erased.
    pub keys: BTreeSet<Key>,
}

pub fn traces_of_row(
    session: &mut Session<'_>,
    connector: &ConnectorName,
    domain: &DomainName,
    row: &RowId,
) -> Result<Traces, Error> {
    let states =
        session.store.ledger.contexts.iter().filter(|it| it.connector == *connector && it.domain == *domain);
    let (own, mut found) =
        (BTreeMap::from_iter(states.map(|it| (it.id, it.target.clone()))), Traces::default());
    for (&context, target) in &own {
        for entry in session.store.read(&Lookup::Rows { context, rows: std::slice::from_ref(row) })? {
            match entry.record() {
                Some(record) if record.is_erased() => {
                    found.keys.extend(entry.keys());
                    continue;
                }
                Some(_) => found.records.insert(entry.id),
                None => found.kept_out.insert(entry.collection),
            };
            found.targets.insert(target.clone());
        }
    }
    let mut walk = journal::oldest_first(session, |query| query);
    while !own.is_empty()
        && let Some((_, entry)) = journal::next_event(session, &mut walk)?
    {
        if let Event::Deleted { rows, contexts, .. } = &entry.event {
            for target in
                rows.iter().zip(contexts).filter(|(it, _)| *it == row).filter_map(|(_, at)| own.get(at))
            {
                found.records.insert(entry.record);
                found.targets.insert(target.clone());
            }
        }
    }
    Ok(found)
}

/// Returns the keys by which a copy is known.
pub fn erase(session: &mut Session<'_>, record: RecordId) -> Result<BTreeSet<Key>, Error> {
    let layout = prepare::known_layout(session)?;
    let (stored, (_, events)) = (session.store.entry(record)?, journal::life(session, record)?);
    let stored = stored.filter(|draft| draft.record().is_some());
    let collection = stored.as_ref().map(|it| it.collection).or(events.first().map(|it| it.collection));
    let collection = collection.and_then(|id| layout.collection(id));
    let collection = collection.ok_or_else(|| Error::Refused(format!("there is no record {record}")))?;
    let now = session.now();
    let mut draft = stored.unwrap_or_else(|| blank(session, collection));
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
    layout.contexts(collection).try_for_each(|context| erase_strays(session, context, &keys))?;
    collection
        .dormant
        .iter()
        .try_for_each(|context| erase_dormant_strays(session, collection, *context, &keys))?;
    Ok(keys)
}

/// Has the copies of a record held that this user no longer has, and others have erased.
pub fn bar(session: &mut Session<'_>, collection: CollectionId, keys: &BTreeSet<Key>) -> Result<(), Error> {
    let (layout, now) = (prepare::known_layout(session)?, session.now());
    let Some(collection) = layout.collection(collection) else { return Ok(()) };
    let mut draft = blank(session, collection);
    draft.body.record_mut().into_iter().for_each(|entry| erasure::erase(entry, keys.iter().copied(), now));
    session.store.save(collection, &mut draft, now);
    session.store.ledger.has_erasures = true;
    session.store.commit()
}

fn blank(session: &mut Session<'_>, collection: &CollectionRules) -> Draft {
    let record = HubRecord::new(Record::new(), Origin::operator(session.now()));
    session.store.draft(collection, Body::from(RecordEntry::new(record, Vec::new())))
}

/// What a record's copies may say: its fields, its rows, and all that the journal shows it to have been.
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
    let mut past = entry.map(|entry| entry.record.fields.clone()).unwrap_or_default();
    for JournalEntry { event, .. } in events.iter().rev() {
        match event {
            Event::Deleted { fields, .. } => past = fields.clone(),
            Event::Joined { own, .. } => past.apply(own),
            Event::Changed { field, before: Some(old), .. } | Event::Lost { field, value: Some(old), .. } => {
                let is_set = matches!(collection.domain.rule(field), Rule::Set(_));
                past.put(
                    field,
                    Some(&if is_set {
                        Value::list(past.elements(field).iter().chain([old]))
                    } else {
                        old.clone()
                    }),
                );
            }
            _ => continue,
        }
        forms.push(past.clone());
    }
    forms
}

fn deleted_fields(entry: &JournalEntry) -> Option<&Record> {
    if let Event::Deleted { fields, .. } = &entry.event { Some(fields) } else { None }
}

/// The deleted records that were the same person: merged or moved into this one, or sure to have joined it. It adds what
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
        let is_merged = matches!(entry.event, Event::Merged { into, .. } | Event::Moved { into } if lives.contains(&into));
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
    for mark in STRAYS {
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

/// Without a context's mapping its rows cannot be compared. They are read again when it returns, so all are dropped.
fn erase_dormant_strays(
    session: &mut Session<'_>,
    collection: &CollectionRules,
    context: ContextId,
    keys: &BTreeSet<Key>,
) -> Result<(), Error> {
    let now = session.now();
    let is_copy = |hub: &Record| erasure::keys_of(collection, hub, now).iter().any(|it| keys.contains(it));
    for mut walk in STRAYS.map(|mark| Walk::marked(context, mark)) {
        while let Some(page) = session.store.next_page(&mut walk)? {
            for mut draft in page {
                match &mut draft.entry.body {
                    Body::LostCreate(lost) if is_copy(&lost.create.hub) => draft.discard(),
                    Body::Unmatched(row) => fading::forget_content(row),
                    _ => {}
                }
                session.store.save(collection, &mut draft, now);
            }
            session.store.commit()?;
        }
    }
    Ok(())
}
