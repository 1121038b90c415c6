//! The hub: what a host holds and calls.

mod builder;
mod dispatch;
mod users;

use std::fmt;
use std::sync::Arc;

pub use builder::HubBuilder;
pub use dispatch::{Claim, SyncNow};

use crate::record::{CollectionName, ConnectorName, DomainName, Record, RecordId, UserId};
use crate::report::Report;
use crate::session::{Error, Session, Setup, SyncOptions, run};
use crate::store::{CollectionId, HistoryEntry, JournalEntry, JournalQuery, Lookup};

/// Keeps its users' records in step. It is cheap to clone, and can be shared between threads.
///
/// # Errors
///
/// Any method can fail with [`Error::Store`]. Syncing, deciding, [`resume`](Self::resume), [`folders`](Self::folders)
/// and the operator's actions take the user's lease. So they fail with [`Error::UnknownUser`] if there is no such
/// user, and at once with [`Error::Busy`] while another of them, or a [`Claim`], has the user. Then nothing has
/// changed, and the call can be repeated. Changing users, marking and reading records, the journal or the history
/// take no lease.
#[derive(Clone)]
pub struct Hub(pub(crate) Arc<Setup>);

impl Hub {
    /// The names of its connectors, in the order in which they were added.
    pub fn connectors(&self) -> impl Iterator<Item = &ConnectorName> {
        self.0.connectors.iter().map(|registered| &registered.settings.name)
    }

    /// Runs one session for all of a user's contexts, due or not. A context that fails does not fail the
    /// session: see the report.
    pub fn sync(&self, user: impl Into<UserId>) -> Result<Report, Error> {
        self.sync_with(user, &SyncOptions::new())
    }

    /// As [`sync`](Self::sync), with a full scan, progress or a way to cancel.
    pub fn sync_with(&self, user: impl Into<UserId>, options: &SyncOptions) -> Result<Report, Error> {
        run::sync(&mut Session::open(&self.0, &user.into(), options)?)
    }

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
        let collection = Some(CollectionId::new(&domain.into(), &collection.into()));
        Records { hub: self, user: user.into(), collection, after: None, page: Vec::new().into_iter() }
    }

    /// Part of a user's journal, each entry with its position.
    pub fn journal(
        &self,
        user: impl Into<UserId>,
        query: &JournalQuery,
    ) -> Result<Vec<(u64, JournalEntry)>, Error> {
        Ok(self.0.store.journal(&user.into(), query)?)
    }

    /// A user's last sessions, newest first.
    pub fn history(&self, user: impl Into<UserId>, limit: usize) -> Result<Vec<HistoryEntry>, Error> {
        Ok(self.0.store.history(&user.into(), limit)?)
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub")
            .field("domains", &Vec::from_iter(self.0.domains.iter().map(|bound| bound.domain.name())))
            .field("connectors", &Vec::from_iter(self.connectors()))
            .finish_non_exhaustive()
    }
}

/// A collection's records, read from the store a page at a time. It ends after an error.
#[derive(Debug)]
#[must_use = "it reads nothing until it is iterated"]
pub struct Records<'a> {
    hub: &'a Hub,
    user: UserId,
    /// `None` once there are no more pages.
    collection: Option<CollectionId>,
    after: Option<RecordId>,
    page: std::vec::IntoIter<crate::store::Entry>,
}

impl std::iter::FusedIterator for Records<'_> {}

impl Iterator for Records<'_> {
    type Item = Result<(RecordId, Record), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(record) = self.page.find_map(|entry| Some((entry.id(), entry.fields()?.clone()))) {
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
