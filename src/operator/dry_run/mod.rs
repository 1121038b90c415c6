//! Noting each change of a session that runs on a shadow of the hub.

pub mod result;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::diff::{Diff, DiffKind, FieldChange};
use super::place::Place;
use super::{shadow, timeline};
use crate::connector::Write;
use crate::record::{ConnectorName, Record, UserId};
use crate::report::ContextReport;
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::options::{SyncOptions, Witness};
use crate::session::run;
use crate::session::setup::Setup;
use crate::session::state::Session;
use crate::store::{Entry, Event};
use result::{ContextDiffs, DryRun};

#[derive(Default)]
struct Recorder(Mutex<BTreeMap<Place, ContextDiffs>>);

impl Recorder {
    fn with<T>(&self, place: Place, work: impl FnOnce(&mut ContextDiffs) -> T) -> T {
        let mut contexts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(
            contexts
                .entry(place.clone())
                .or_insert_with(|| ContextDiffs { place, ..ContextDiffs::default() }),
        )
    }
}

pub fn dry_run(setup: &Arc<Setup>, user: &UserId, options: &SyncOptions) -> Result<DryRun, Error> {
    let (recorder, mut options) = (Arc::<Recorder>::default(), options.clone());
    options.witness = Some(recorder.clone());
    let report = run::sync(&mut Session::open(
        &shadow::listing_all(shadow::of(setup, shadow::Leasing::Real)),
        user,
        &options,
    )?)?;
    let diffs = |ContextReport { domain, collection, renamed, connector, .. }: &ContextReport| {
        let place = Place {
            domain: domain.clone(),
            collection: collection.clone(),
            renamed: renamed.clone(),
            connector: connector.clone(),
        };
        recorder.with(place, std::mem::take)
    };
    Ok(DryRun { contexts: report.contexts.iter().map(diffs).collect(), report })
}

impl Witness for Recorder {
    fn taken(&self, context: SyncContext<'_>, entry: &Entry, events: &[(ConnectorName, Event)]) {
        let events = || events.iter().map(|(_, event)| event);
        let kinds = || events().filter_map(timeline::kind);
        let Some(kind) = kinds().find(|kind| *kind != DiffKind::Update).or(kinds().next()) else { return };
        let fields = match entry.fields() {
            Some(fields) if kind == DiffKind::Create => FieldChange::between(&Record::new(), fields),
            _ => timeline::field_changes(events()),
        };
        let row =
            events().find_map(|event| if let Event::Joined { row, .. } = event { Some(row) } else { None });
        let row = row.or(entry.row_id(context.id)).cloned();
        let diff = Diff { record: entry.id, description: context.describe(entry), row, kind, fields };
        self.with(Place::of(context), |context| context.taken.push(diff));
    }

    fn written(&self, context: SyncContext<'_>, entry: &Entry, write: &Write) {
        let (kind, row, fields) = match write {
            Write::Create(create) => {
                (DiffKind::Create, None, FieldChange::between(&Record::new(), &create.fields))
            }
            Write::Update(update) => {
                let seen = |field| entry.link(context.id)?.bases.seen.get(field);
                let changes =
                    update.changes.iter().map(|(field, after)| FieldChange::new(field, seen(field), after));
                (DiffKind::Update, Some(update.id.clone()), changes.collect())
            }
            Write::Delete(delete) => (DiffKind::Delete, Some(delete.id.clone()), Vec::new()),
        };
        let diff = Diff { record: entry.id, description: context.describe(entry), row, kind, fields };
        self.with(Place::of(context), |context| context.written.push(diff));
    }
}
