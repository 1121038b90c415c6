//! Where the hub keeps its state: the [`StateStore`] trait, and what crosses it.
//!
//! A host needs from here only the errors, and what [`Hub::journal`](crate::Hub::journal),
//! [`Hub::history`](crate::Hub::history) and [`Hub::schedule`](crate::Hub::schedule) take and return.
//!
//! The rest is for the author of a store. To a store, an [`Entry`], a [`Ledger`], a
//! [`User`], a [`JournalEntry`] and a [`HistoryEntry`] are each a serde document to keep whole, with
//! a few accessors that say how it must be found again.

mod change_set;
mod document;
mod entry;
mod error;
mod forward;
mod guard;
mod history;
mod index;
mod indexes;
mod journal;
mod ledger;
mod lookup;
mod progress;
mod revision;
mod schedule;
mod track_record;

pub use change_set::{ChangeSet, EntryChange, Lease, Pruning};
pub use entry::Entry;
pub(crate) use entry::{
    Action, Admission, Bases, Before, Body, CellId, DeleteStage, Deletion, Fate, HubRecord, Intent, JoinHold,
    Link, LinkState, LinkedRow, LostCreate, Maker, Origin, Pause, Proof, RecordEntry, Respelling, Review,
    RowContent, RowPast, Suspect, Targets, Trouble, TroubleKind, UnmatchedRow, UnmatchedState,
};
pub use error::{StoreError, StoreErrorKind};
pub use guard::HoldKind;
pub(crate) use guard::{FormerValue, GuardState, HoldState, Loss, Step, StepSize, Tombstone};
pub use history::{ContextHistory, Ending, HistoryEntry};
pub use index::{CollectionId, ContextId, Key, LinkIndex, Mark, Marks};
pub(crate) use indexes::Entries;
pub use journal::{Event, JournalEntry, JournalOrder, JournalQuery};
pub(crate) use ledger::{AccountState, ContextState, Scan, Shape};
pub use ledger::{ContextSummary, Ledger};
pub use lookup::Lookup;
pub(crate) use progress::{Bookmark, Extracted, Handover, Stage};
pub(crate) use revision::{ConfigHistory, FieldHistory, Revision};
pub use schedule::{Expected, Holder, Schedule, Scope, SessionState, SyncMark};
pub(crate) use track_record::{Filling, TrackRecord};

use std::time::Duration;

use crate::config::User;
use crate::connector::delta::SyncState;
use crate::record::{AccountId, ConnectorName, RowId, SessionId, UserId, Version};

/// Keeps users, hub records with their links, feed positions, the journal and the history. It holds
/// no sync logic.
///
/// Everything is kept by user, and no call touches two users' records. Reads see every commit that
/// has returned. Asking about an unknown user is no error: there is just nothing to find.
///
/// A store should keep with each user the time on its clock at which it last gave them out or committed. If a
/// claim or a dispatch finds that time in the future, the clock has been set back: the user's lease and due
/// time then have as long to run from now as they had from then.
///
/// The `testkit` feature has a conformance suite for it. A later release asks nothing more of a store, except
/// through new methods that have defaults. It may bring new [`Mark`]s, so index those by their [`bit`](Mark::bit).
pub trait StateStore: Send + Sync {
    /// Adds a user, or replaces the one with that id. Their other state, lease included, stays.
    /// In the same step it raises their [`revision`](Schedule::revision), and [marks](Self::mark)
    /// [all](Scope::all) of them with no wait.
    ///
    /// Fails with [`Stale`](StoreErrorKind::Stale) unless it holds what is `expected`, and otherwise with
    /// [`Refused`](StoreErrorKind::Refused) if one of their accounts is another user's. Neither check may
    /// be open to a race.
    fn put_user(&self, user: &User, expected: Expected) -> Result<(), StoreError>;

    /// The user with this id.
    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError>;

    /// Up to `limit` users whose ids sort after `after`, in the byte order of their ids.
    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError>;

    /// The user who has this account.
    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError>;

    /// Erases a user and all that is stored about them, lease included.
    fn remove_user(&self, id: &UserId) -> Result<(), StoreError>;

    /// When a user is due, who has them, and their marks.
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError>;

    /// Sets a sync-now mark, or counts one more setting of it, and makes the user due `within` this time
    /// unless they are due sooner. It needs no lease, and waits for none.
    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError>;

    /// Leases to `ticket` the user who has been due longest, among those who are enabled, under no
    /// running lease, and without an account on a connector in `avoiding`. They stay due until a commit
    /// says otherwise. Its cost must not depend on how many users are not due.
    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError>;

    /// Gives the user to the lease's session for its duration, on the store's own clock. Fails with
    /// [`Busy`](StoreErrorKind::Busy) while another session's lease runs, and with
    /// [`LeaseLost`](StoreErrorKind::LeaseLost) if there is no such user.
    ///
    /// A lease with a [`ticket`](Lease::ticket) takes that ticket's place, whether or not it has run out.
    /// It fails with `LeaseLost` unless the ticket, or its own session, is the user's holder.
    fn claim(&self, lease: &Lease) -> Result<(), StoreError>;

    /// Ends the lease. Does nothing if its session no longer has the user.
    fn release(&self, lease: &Lease) -> Result<(), StoreError>;

    /// Applies all of `changes` or none, durably, and starts the lease's duration anew.
    ///
    /// Fails with [`LeaseLost`](StoreErrorKind::LeaseLost) unless the lease's session is the last to
    /// have claimed the user and has not released them. Merely having run out is no loss. Fails with
    /// [`Refused`](StoreErrorKind::Refused) if two entries would be left with one row of one context.
    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError>;

    /// The ledger that was last committed.
    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError>;

    /// A context's sync state, with every committed change applied.
    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError>;

    /// The entries that `lookup` describes, each once.
    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError>;

    /// The [`row`](LinkIndex::row) and [`version`](LinkIndex::version) of up to `limit` links of a
    /// context that are [`present`](LinkIndex::present), in the byte order of their rows, after `after`.
    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError>;

    /// How many of a context's links have this mark.
    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError>;

    /// Journal entries, each with its position. A user's positions rise in the order of committing, and
    /// are not used again after pruning.
    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError>;

    /// Up to `limit` sessions, the last committed first.
    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError>;
}
