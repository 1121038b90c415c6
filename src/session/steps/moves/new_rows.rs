//! The rows that are new in a domain's collections, any of which may have come from another.

use foldhash::HashMap;

use crate::config::Operations;
use crate::reconcile::moves;
use crate::reconcile::rules::context::CollectionRules;
use crate::record::{ConnectorName, Record, RecordId, RowId};
use crate::session::client::SyncContext;
use crate::session::error::Error;
use crate::session::state::Session;
use crate::store::{Entry, Key, Mark};

/// A row that is new in its context.
#[derive(Clone)]
pub struct Arrival<'l> {
    pub context: SyncContext<'l>,
    pub entry: RecordId,
    pub row: RowId,
}

pub struct Arrivals<'l> {
    /// The collection whose keys serve for all.
    space: &'l CollectionRules,
    by_key: HashMap<Key, HashMap<ConnectorName, Vec<Arrival<'l>>>>,
}

impl<'l> Arrivals<'l> {
    pub fn load(session: &mut Session<'_>, all: &[SyncContext<'l>]) -> Result<Self, Error> {
        let mut arrivals = Self { space: all[0].collection, by_key: HashMap::default() };
        for &context in all {
            if !session.progress(context.id).is_extracted || !context.gives.contains(Operations::CREATE) {
                continue;
            }
            session.visit_marked(context.id, &[Mark::Unjoined, Mark::Suspect], |entry, _| {
                let Some(row) = entry.body.unmatched().filter(|row| row.is_new()) else { return };
                if let Some(key) = arrivals.key(context, &row.fields()) {
                    let account = arrivals.by_key.entry(key).or_default().entry(context.connector.clone());
                    account.or_default().push(Arrival { context, entry: entry.id, row: row.id.clone() });
                }
            })?;
        }
        Ok(arrivals)
    }

    pub fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    /// Those in the account of `context` that are like the row which the record had there.
    pub fn of(&self, record: &Entry, context: SyncContext<'_>) -> &[Arrival<'l>] {
        let alike = self.key_of_link(record, context).and_then(|key| self.by_key.get(&key));
        alike.and_then(|it| it.get(&context.connector)).map_or(&[], Vec::as_slice)
    }

    /// The entries of those that are like that row, in any account.
    pub fn anywhere(&self, record: &Entry, context: SyncContext<'_>) -> Vec<RecordId> {
        let alike = self.key_of_link(record, context).and_then(|key| self.by_key.get(&key));
        alike.into_iter().flat_map(HashMap::values).flatten().map(|it| it.entry).collect()
    }

    /// Takes out the one with this entry, which has been found to be the record's row.
    pub fn claim(&mut self, record: &Entry, context: SyncContext<'_>, entry: RecordId) {
        let alike = self.key_of_link(record, context).and_then(|key| self.by_key.get_mut(&key));
        if let Some(own) = alike.and_then(|it| it.get_mut(&context.connector)) {
            own.retain(|it| it.entry != entry);
        }
    }

    fn key_of_link(&self, record: &Entry, context: SyncContext<'_>) -> Option<Key> {
        self.key(context, &record.link(context.id)?.bases.seen)
    }

    fn key(&self, context: SyncContext<'_>, row: &Record) -> Option<Key> {
        moves::key(self.space, &context.view(row))
    }
}
