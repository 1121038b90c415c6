//! Reading the hub's records. Nothing here takes a lease.

use serde::Serialize;

use super::Hub;
use crate::config::User;
use crate::reconcile::values::maps;
use crate::record::{CollectionName, ConnectorName, DomainName, Record, RecordId, RowId, UserId};
use crate::session::Error;
use crate::store::{CollectionId, ContextId, ContextState, Entry, Ledger, Lookup};

/// A hub record, and where its rows are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SyncedRecord {
    /// Its id.
    pub id: RecordId,
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// Its fields. References are to other hub records.
    pub fields: Record,
    /// Its rows, as of the last session.
    pub rows: Vec<RowRef>,
}

/// One row of a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RowRef {
    /// Its system, as reports name that.
    pub connector: ConnectorName,
    /// Its id there.
    pub id: RowId,
}

/// What turns the ids in a user's state into names.
pub(super) struct Names {
    user: User,
    pub ledger: Ledger,
}

impl Names {
    pub fn collection(&self, id: CollectionId) -> Option<&ContextState> {
        self.ledger.contexts.iter().find(|state| CollectionId::new(&state.domain, &state.collection) == id)
    }

    /// `None` in an account that the user no longer has.
    pub fn row(&self, context: ContextId, id: &RowId) -> Option<RowRef> {
        let state =
            self.ledger.contexts.iter().find(|state| state.id == context && state.dormant_since.is_none())?;
        Some(RowRef { connector: self.user.name_of(&state.connector, &state.account), id: id.clone() })
    }

    pub fn rows(&self, entry: &Entry) -> Vec<RowRef> {
        entry
            .links()
            .filter(|link| link.present)
            .filter_map(|link| self.row(link.context, link.row?))
            .collect()
    }
}

/// # Reading records
impl Hub {
    /// The hub's records in a domain's unnamed collection, oldest first.
    pub fn records(&self, user: impl Into<UserId>, domain: impl Into<DomainName>) -> Records<'_> {
        self.records_in(user, domain, CollectionName::default())
    }

    /// The hub's records in a named collection, oldest first.
    pub fn records_in(
        &self,
        user: impl Into<UserId>,
        domain: impl Into<DomainName>,
        collection: impl Into<CollectionName>,
    ) -> Records<'_> {
        let domain = domain.into();
        let collection = Some(CollectionId::new(&domain, &collection.into()));
        Records {
            hub: self,
            user: user.into(),
            domain,
            collection,
            after: None,
            page: Vec::new().into_iter(),
        }
    }

    /// The record with this id, unless it is deleted.
    pub fn record(&self, user: impl Into<UserId>, id: RecordId) -> Result<Option<SyncedRecord>, Error> {
        let names = self.names(&user.into())?;
        let entry = self.0.store.load(&names.user.id, &Lookup::Ids(&[id]))?.pop();
        Ok(entry.and_then(|entry| self.synced(&names, &entry)))
    }

    /// The record that has this row of a connector's.
    pub fn record_of_row(
        &self,
        user: impl Into<UserId>,
        connector: impl Into<ConnectorName>,
        domain: impl Into<DomainName>,
        row: impl Into<RowId>,
    ) -> Result<Option<SyncedRecord>, Error> {
        let (names, domain) = (self.names(&user.into())?, domain.into());
        let wanted = RowRef { connector: connector.into(), id: row.into() };
        let is_there = |it: &&ContextState| {
            it.domain == domain && names.row(it.id, &wanted.id).as_ref() == Some(&wanted)
        };
        for state in names.ledger.contexts.iter().filter(is_there) {
            let lookup = Lookup::Rows { context: state.id, rows: std::slice::from_ref(&wanted.id) };
            let record =
                self.0.store.load(&names.user.id, &lookup)?.pop().and_then(|it| self.synced(&names, &it));
            if let Some(record) = record.filter(|record| record.rows.contains(&wanted)) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    pub(super) fn names(&self, id: &UserId) -> Result<Names, Error> {
        let user = self.0.store.user(id)?.ok_or_else(|| Error::UnknownUser(id.clone()))?;
        Ok(Names { user, ledger: self.0.store.ledger(id)?.unwrap_or_default() })
    }

    fn synced(&self, names: &Names, entry: &Entry) -> Option<SyncedRecord> {
        let ContextState { domain, collection, .. } = names.collection(entry.collection)?;
        let (fields, rows) = (self.shown(domain, entry.fields()?), names.rows(entry));
        Some(SyncedRecord {
            id: entry.id,
            domain: domain.clone(),
            collection: collection.clone(),
            fields,
            rows,
        })
    }

    fn shown(&self, domain: &DomainName, fields: &Record) -> Record {
        self.0.domain(domain).map_or_else(|| fields.clone(), |bound| maps::for_host(&bound.domain, fields))
    }
}

/// A collection's records, read from the store a page at a time. It ends after an error.
#[derive(Debug)]
#[must_use = "it reads nothing until it is iterated"]
pub struct Records<'a> {
    hub: &'a Hub,
    user: UserId,
    domain: DomainName,
    /// `None` once there are no more pages.
    collection: Option<CollectionId>,
    after: Option<RecordId>,
    page: std::vec::IntoIter<Entry>,
}

impl std::iter::FusedIterator for Records<'_> {}

impl Iterator for Records<'_> {
    type Item = Result<(RecordId, Record), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let shown = |entry: Entry| Some((entry.id(), self.hub.shown(&self.domain, entry.fields()?)));
            if let Some(record) = self.page.find_map(shown) {
                return Some(Ok(record));
            }
            let (collection, limit) = (self.collection.take()?, self.hub.0.settings.page_size);
            let page = match self
                .hub
                .0
                .store
                .load(&self.user, &Lookup::Collection { collection, after: self.after, limit })
            {
                Ok(page) => page,
                Err(error) => return Some(Err(error.into())),
            };
            self.collection = (page.len() == limit).then_some(collection);
            (self.after, self.page) = (page.last().map(|entry| entry.id()), page.into_iter());
        }
    }
}
