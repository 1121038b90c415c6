//! The store as one engine reaches it: commits can fail, and the engine can crash at one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::script::{CommitFault, Upset};
use super::tally::Reached;
use super::world::{Shared, trace};
use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, FullStore, HistoryEntry, JournalEntry, JournalQuery,
    Key, Lease, Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError, StoreErrorKind,
    UserDirectory,
};
use crate::{AccountId, ConnectorName, RowId, SessionId, StateStore, SyncState, User, UserId, Version};

pub struct Faulty {
    pub world: Shared,
    pub store: Arc<dyn FullStore>,
    /// A crashed engine does nothing more, not even give back its lease.
    pub has_crashed: AtomicBool,
}

fn unavailable() -> StoreError {
    StoreError::new(StoreErrorKind::Unavailable, "simulated fault")
}

/// Passes these methods on to the real store.
macro_rules! pass_on {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$result, StoreError> {
            if self.has_crashed.load(Ordering::Relaxed) { Err(unavailable()) } else { self.store.$name($($argument),*) }
        }
    )*};
}

impl StateStore for Faulty {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    pass_on! {
        fn remove_user(id: &UserId) -> ();
        fn ledger(user: &UserId) -> Option<Ledger>;
        fn sync_state(user: &UserId, context: ContextId) -> SyncState;
        fn load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
        fn rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
        fn count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        fn journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        fn history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        if self.has_crashed.load(Ordering::Relaxed) {
            return Err(unavailable());
        }
        let mut world = self.world.between_calls();
        let fault =
            world.take_upset(|upset| if let Upset::Commit(fault) = upset { Some(fault) } else { None });
        if !matches!(fault, Some(CommitFault::CrashBefore | CommitFault::Fails)) {
            self.store.commit(lease, changes)?;
            world.note_commit(changes);
        }
        let Some(fault) = fault else { return Ok(()) };
        trace!(world, "  commit: {fault:?}");
        world.tally.reach(match fault {
            CommitFault::CrashBefore => Reached::CrashBeforeCommit,
            CommitFault::CrashAfter => Reached::CrashAfterCommit,
            CommitFault::Fails => Reached::CommitFails,
            CommitFault::ReplyLost => Reached::CommitReplyLost,
        });
        world.doubt_everything();
        self.has_crashed
            .store(matches!(fault, CommitFault::CrashBefore | CommitFault::CrashAfter), Ordering::Relaxed);
        Err(unavailable())
    }
}

impl UserDirectory for Faulty {
    pass_on! {
        fn put_user(user: &User, expected: Expected) -> ();
        fn user(id: &UserId) -> Option<User>;
        fn users(after: Option<&UserId>, limit: usize) -> Vec<User>;
        fn owner(connector: &ConnectorName, account: &AccountId) -> Option<UserId>;
    }
}

impl Dispatcher for Faulty {
    pass_on! {
        fn schedule(user: &UserId) -> Option<Schedule>;
        fn mark(user: &UserId, scope: &Scope, within: Duration) -> ();
        fn dispatch(ticket: SessionId, duration: Duration, avoiding: &[ConnectorName]) -> Option<UserId>;
        fn claim(lease: &Lease) -> ();
        fn release(lease: &Lease) -> ();
        fn queue() -> Queue;
        fn sharers(keys: &[Key]) -> Vec<Sharer>;
    }
}
