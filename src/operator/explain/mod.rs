//! Finding the records that some text names, and gathering their stories.

mod provenance;
pub mod result;
mod search;
mod teammates;

use foldhash::HashSet;
use indexmap::IndexMap;

use super::difference::{Cause, Gravity};
use super::place::Place;
use super::{compare, conflicts, journal, timeline};
use crate::reconcile::rules::context::CollectionRules;
use crate::record::RecordId;
use crate::report::Samples;
use crate::session::client::{Layout, SyncContext};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::session::steps::prepare;
use crate::store::{Body, CollectionId, Entry, Event};
use result::{Explanation, Explanations, Source, SystemView};
use search::{Fit, Search};

/// The records that fit best so far.
#[derive(Default)]
struct Best {
    fit: Fit,
    records: IndexMap<RecordId, CollectionId>,
}

impl Best {
    fn offer(&mut self, fit: Fit, record: RecordId, collection: CollectionId) {
        if fit > self.fit {
            *self = Self { fit, ..Self::default() };
        }
        if fit == self.fit && fit != Fit::None {
            self.records.insert(record, collection);
        }
    }
}

pub fn explain(session: &mut Session<'_>, text: &str) -> Result<Explanations, Error> {
    let layout = prepare::known_layout(session)?;
    let best = search(session, &layout, text)?;
    let mut matches = Samples { count: best.records.len() as u64, samples: Vec::new() };
    for (record, collection) in best.records.into_iter().take(session.setup.settings.report_samples.max(1)) {
        if let Some(collection) = layout.collection(collection) {
            matches.samples.push(explain_record(session, &layout, collection, record)?);
        }
    }
    Ok(Explanations { text: text.to_owned(), matches })
}

/// Nothing indexes names, so anything but a record's id takes a pass over the records and the journal.
fn search(session: &mut Session<'_>, layout: &Layout<'_>, text: &str) -> Result<Best, Error> {
    let (search, mut best) = (Search::new(text), Best::default());
    if let Ok(id) = text.trim().parse() {
        let stored = session.store.entry(id)?.map(|entry| entry.collection);
        let known = stored.or(journal::life(session, id)?.1.first().map(|event| event.collection));
        if let Some(collection) = known.filter(|id| layout.collection(*id).is_some()) {
            best.offer(Fit::Id, id, collection);
            return Ok(best);
        }
    }
    for collection in &layout.collections {
        let mut walk = Walk::collection(collection.id);
        while let Some(page) = session.store.next_page(&mut walk)? {
            session.checkpoint()?;
            for entry in page {
                let view = || {
                    entry
                        .body
                        .unmatched()
                        .and_then(|row| Some(collection.context(row.context)?.view(&row.fields())))
                };
                let Some(fields) = entry.record().map(|it| it.fields.clone()).or_else(view) else { continue };
                let rows = entry.links().filter_map(|link| link.row);
                best.offer(search.fit(&collection.domain, &fields, rows), entry.id, collection.id);
            }
        }
    }
    let (mut walk, mut moved) = (journal::newest_first(session, |query| query), HashSet::default());
    while let Some((_, entry)) = journal::next_event(session, &mut walk)? {
        // What it has become is told in its stead.
        moved.extend(if let Event::Arrived { from } = entry.event { Some(from) } else { None });
        if let (Event::Deleted { fields, rows, .. }, Some(collection), false) =
            (&entry.event, layout.collection(entry.collection), moved.contains(&entry.record))
        {
            best.offer(search.fit(&collection.domain, fields, rows.iter()), entry.record, collection.id);
        }
    }
    Ok(best)
}

fn explain_record(
    session: &mut Session<'_>,
    layout: &Layout<'_>,
    collection: &CollectionRules,
    id: RecordId,
) -> Result<Explanation, Error> {
    let ((positions, events), domain) = (journal::life(session, id)?, &collection.domain);
    let vacant = Entry::new(id, collection.id, Body::Vacant);
    let entry = session.store.entry(id)?.map_or(vacant, |draft| draft.entry);
    let (record, delete) = (entry.record(), timeline::last_delete(events.iter()));
    let fields = record.map(|record| &record.fields).or(delete.map(|(_, fields)| fields));
    let contexts = Vec::from_iter(
        layout.contexts(collection).filter(|it| fields.is_some() || entry.index(it.id).is_some()),
    );
    let description = match (fields, contexts.first()) {
        (Some(fields), _) => domain.describe(fields),
        (None, Some(context)) => context.describe(&entry),
        (None, None) => format!("record {id}"),
    };
    let stored = record.and_then(|record| record.deleted.as_ref());
    let stored =
        stored.map(|it| Source { connector: it.connector.clone(), at: it.at, session: None, teammate: None });
    let mut conflicts = Vec::new();
    for (position, event) in positions.iter().zip(&events).rev() {
        conflicts.extend(conflicts::past_conflict(session, layout, *position, event)?);
    }
    let mut provenance =
        fields.map(|fields| provenance::of(domain, fields, record, &events)).unwrap_or_default();
    contexts.iter().try_for_each(|context| teammates::name(session, *context, &entry, &mut provenance))?;
    let names = Place::of_collection(&session.store.ledger, collection.id);
    Ok(Explanation {
        record: id,
        domain: names.domain,
        collection: names.collection,
        description,
        deleted: delete
            .map(|(event, _)| provenance::source(event))
            .or(stored)
            .filter(|_| entry.fields().is_none()),
        last_change: events.iter().rfind(|it| timeline::is_change(&it.event)).map(provenance::source),
        joins: provenance::joins(&events),
        fields: provenance,
        systems: contexts.into_iter().map(|context| system_view(session, context, &entry)).collect(),
        conflicts,
    })
}

fn system_view(session: &mut Session<'_>, context: SyncContext<'_>, entry: &Entry) -> SystemView {
    let (mut differences, now) = (compare::known(session.env(context), entry), session.now());
    let state = session.store.state(context.id);
    if let Some(message) = state.error.clone()
        && differences.iter().any(|difference| difference.cause.gravity() == Gravity::Waiting)
    {
        differences
            .push(Cause::Unreachable { message, until: state.retry_at.filter(|time| *time > now) }.into());
    }
    let row = entry.index(context.id).filter(|link| link.present).and_then(|link| link.row.cloned());
    SystemView { connector: context.connector.clone(), row, differences }
}
