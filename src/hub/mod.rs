//! The hub: what a host holds and calls.

mod builder;
mod changes;
mod dispatch;
mod records;
mod users;

use std::fmt;
use std::sync::Arc;

pub use builder::HubBuilder;
pub use changes::{ChangeCursor, ChangeKind, ChangePage, RecordChange};
pub use dispatch::{Claim, SyncNow};
pub use records::{Records, RowRef, SyncedRecord};

use crate::record::{ConnectorName, UserId};
use crate::report::Report;
use crate::session::{Error, Session, Setup, SyncOptions, meter, run};
use crate::store::{HistoryEntry, JournalEntry, JournalQuery};

/// Keeps its users' records in step. It is cheap to clone, and can be shared between threads.
///
/// # Errors
///
/// Any method can fail with [`Error::Store`]. Syncing, deciding, and whatever else calls a system or changes a record
/// takes the user's lease. So it fails with [`Error::UnknownUser`] if there is no such user, and at once with
/// [`Error::Busy`] while another such call, or a [`Claim`], has the user. Then nothing has changed, and the call can be
/// repeated. Reading, marking, [resuming](Self::resume) and changing users are never busy.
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
        let result = run::sync(&mut Session::open(&self.0, &user.into(), options)?);
        meter::session(&result);
        result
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
