//! Finding the records that some text names, and gathering their stories.

use indexmap::IndexMap;

use super::super::reporting::describe;
use super::super::{Error, Layout, Session, Site};
use crate::reconcile::Collection;
use crate::reconcile::operator::search::{Fit, Search};
use crate::reconcile::operator::{compare, provenance, timeline};
use crate::record::RecordId;
use crate::report::Samples;
use crate::report::operator::{Cause, Explanation, Explanations, Gravity, Source, SystemView};
use crate::store::{CollectionId, Entry, Event};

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

impl Session<'_> {
    pub fn explain(mut self, text: &str) -> Result<Explanations, Error> {
        let layout = self.known_layout()?;
        let best = self.search(&layout, text)?;
        let mut matches = Samples { count: best.records.len() as u64, samples: Vec::new() };
        for (record, collection) in best.records.into_iter().take(self.setup.settings.report_samples.max(1)) {
            if let Some(collection) = layout.collection(collection) {
                matches.samples.push(self.explain_record(&layout, collection, record)?);
            }
        }
        Ok(Explanations { text: text.to_owned(), matches })
    }

    /// Nothing indexes names, so anything but a record's id takes a pass over the records and the journal.
    fn search(&mut self, layout: &Layout<'_>, text: &str) -> Result<Best, Error> {
        let (search, mut best) = (Search::new(text), Best::default());
        if let Ok(id) = text.trim().parse() {
            let stored = self.entry(id)?.map(|entry| entry.collection);
            let known = stored.or(self.life(id)?.1.first().map(|event| event.collection));
            if let Some(collection) = known.filter(|id| layout.collection(*id).is_some()) {
                best.offer(Fit::Id, id, collection);
                return Ok(best);
            }
        }
        for collection in &layout.collections {
            let mut after = None;
            while let Some(page) = self.next_entries(collection.id, &mut after)? {
                for entry in page {
                    let view = || {
                        let link = entry.links.first().filter(|link| link.row.is_some())?;
                        Some(collection.side(link.context)?.translator.view(&link.seen))
                    };
                    let Some(fields) = entry.record.as_ref().map(|it| it.fields.clone()).or_else(view) else {
                        continue;
                    };
                    let rows = entry.links.iter().filter_map(|link| link.row.as_ref());
                    best.offer(search.fit(&collection.domain, &fields, rows), entry.id, collection.id);
                }
            }
        }
        let mut walk = self.newest_first(|query| query);
        while let Some((_, entry)) = self.next_event(&mut walk)? {
            if let (Event::Deleted { fields, rows }, Some(collection)) =
                (&entry.event, layout.collection(entry.collection))
            {
                best.offer(search.fit(&collection.domain, fields, rows.iter()), entry.record, collection.id);
            }
        }
        Ok(best)
    }

    fn explain_record(
        &mut self,
        layout: &Layout<'_>,
        collection: &Collection,
        id: RecordId,
    ) -> Result<Explanation, Error> {
        let ((positions, events), domain) = (self.life(id)?, &collection.domain);
        let entry = self.entry(id)?.unwrap_or(Entry {
            id,
            collection: collection.id,
            record: None,
            links: Default::default(),
        });
        let (record, delete) = (entry.record.as_ref(), timeline::last_delete(events.iter()));
        let fields = record.map(|record| &record.fields).or(delete.map(|(_, fields)| fields));
        let sites = Vec::from_iter(
            layout.sites(collection).filter(|it| fields.is_some() || entry.link(it.side.id).is_some()),
        );
        let description = match (fields, sites.first()) {
            (Some(fields), _) => domain.describe(fields),
            (None, Some(site)) => describe(*site, &entry),
            (None, None) => format!("record {id}"),
        };
        let stored = record.and_then(|record| record.deleted.as_ref());
        let stored = stored.map(|it| Source { connector: it.connector.clone(), at: None, session: None });
        let mut conflicts = Vec::new();
        for (position, event) in positions.iter().zip(&events).rev() {
            conflicts.extend(self.past_conflict(layout, *position, event)?);
        }
        let names = self.collection_names(collection.id);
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
            fields: fields.map(|fields| provenance::of(domain, fields, record, &events)).unwrap_or_default(),
            systems: sites.into_iter().map(|site| self.system_view(site, &entry)).collect(),
            conflicts,
        })
    }

    fn system_view(&mut self, site: Site<'_>, entry: &Entry) -> SystemView {
        let (mut differences, now) = (compare::known(self.scene(site), entry), self.now());
        let state = self.work.context(site.side.id);
        if let Some(message) = state.error.clone()
            && differences.iter().any(|difference| difference.cause.gravity() == Gravity::Waiting)
        {
            differences.push(
                Cause::Unreachable { message, until: state.retry_at.filter(|time| *time > now) }.into(),
            );
        }
        let row = entry.link(site.side.id).filter(|link| link.is_present()).and_then(|link| link.row.clone());
        SystemView { connector: site.side.connector.clone(), row, differences }
    }
}
