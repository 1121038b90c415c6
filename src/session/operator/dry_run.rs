//! Noting each change of a session that runs on a shadow of the hub.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::super::reporting::describe;
use super::super::work::Draft;
use super::super::{Error, Session, Setup, Site, SyncOptions};
use crate::connector::{Outcome, Write};
use crate::reconcile::operator::timeline;
use crate::record::{Record, UserId};
use crate::report::ContextReport;
use crate::report::operator::{ContextDiffs, Diff, DiffKind, DryRun, FieldChange, Place};
use crate::store::Event;

#[derive(Default)]
pub struct Witness(Mutex<BTreeMap<Place, ContextDiffs>>);

impl Witness {
    fn with<T>(&self, place: Place, work: impl FnOnce(&mut ContextDiffs) -> T) -> T {
        let mut contexts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(
            contexts
                .entry(place.clone())
                .or_insert_with(|| ContextDiffs { place, ..ContextDiffs::default() }),
        )
    }
}

impl Setup {
    pub fn dry_run(self: &Arc<Self>, user: &UserId, options: &SyncOptions) -> Result<DryRun, Error> {
        let (witness, mut options) = (Arc::<Witness>::default(), options.clone());
        options.witness = Some(witness.clone());
        let report = Session::open(&self.shadow().listing_all(), user, &options)?.sync()?;
        let diffs = |ContextReport { domain, collection, connector, .. }: &ContextReport| {
            let place = Place {
                domain: domain.clone(),
                collection: collection.clone(),
                connector: connector.clone(),
            };
            witness.with(place, std::mem::take)
        };
        Ok(DryRun { contexts: report.contexts.iter().map(diffs).collect(), report })
    }
}

impl Session<'_> {
    /// Notes the events of a draft that is about to be saved.
    pub(in crate::session) fn witness_taking(&self, site: Site<'_>, draft: &Draft) {
        let Some(witness) = &self.options.witness else { return };
        let events = || draft.effects.events.iter().map(|(_, event)| event);
        let kinds = || events().filter_map(timeline::kind);
        let Some(kind) = kinds().find(|kind| *kind != DiffKind::Update).or(kinds().next()) else { return };
        let fields = match draft.fields() {
            Some(fields) if kind == DiffKind::Create => FieldChange::between(&Record::new(), fields),
            _ => timeline::field_changes(events()),
        };
        let row = events()
            .find_map(|event| if let Event::Joined { row, .. } = event { Some(row.clone()) } else { None });
        let row = row.or_else(|| draft.link(site.side.id)?.row.clone());
        let diff = Diff { record: draft.id, description: describe(site, draft), row, kind, fields };
        witness.with(site.place(), |context| context.taken.push(diff));
    }

    /// Notes a write whose outcome has yet to change its link.
    pub(in crate::session) fn witness_write(
        &self,
        site: Site<'_>,
        draft: &Draft,
        write: &Write,
        outcome: &Outcome,
    ) {
        let (Some(witness), Outcome::Done(_)) = (&self.options.witness, outcome) else { return };
        let (kind, row, fields) = match write {
            Write::Create(create) => {
                (DiffKind::Create, None, FieldChange::between(&Record::new(), &create.fields))
            }
            Write::Update(update) => {
                let seen = |field| draft.link(site.side.id)?.seen.get(field);
                let changes =
                    update.changes.iter().map(|(field, after)| FieldChange::new(field, seen(field), after));
                (DiffKind::Update, Some(update.id.clone()), changes.collect())
            }
            Write::Delete(delete) => (DiffKind::Delete, Some(delete.id.clone()), Vec::new()),
        };
        let diff = Diff { record: draft.id, description: describe(site, draft), row, kind, fields };
        witness.with(site.place(), |context| context.written.push(diff));
    }
}
