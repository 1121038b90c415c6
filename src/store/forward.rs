//! A pointer to a store is a store, so that a host can choose one at run time, or share it with the hub.

use std::sync::Arc;
use std::time::Duration;

use super::{
    ChangeSet, ContextId, Entry, Expected, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup,
    Mark, Schedule, Scope, StateStore, StoreError,
};
use crate::config::User;
use crate::connector::delta::SyncState;
use crate::record::{AccountId, ConnectorName, RowId, SessionId, UserId, Version};

macro_rules! forward {
    (@$pointer:ident $($method:ident($($name:ident: $kind:ty),*) -> $answer:ty;)*) => {
        impl<S: StateStore + ?Sized> StateStore for $pointer<S> {$(
            fn $method(&self, $($name: $kind),*) -> Result<$answer, StoreError> {
                (**self).$method($($name),*)
            }
        )*}
    };
    ($($methods:tt)*) => {
        forward!(@Box $($methods)*);
        forward!(@Arc $($methods)*);
    };
}

forward! {
    put_user(user: &User, expected: Expected) -> ();
    user(id: &UserId) -> Option<User>;
    users(after: Option<&UserId>, limit: usize) -> Vec<User>;
    owner(connector: &ConnectorName, account: &AccountId) -> Option<UserId>;
    remove_user(id: &UserId) -> ();
    schedule(user: &UserId) -> Option<Schedule>;
    mark(user: &UserId, scope: &Scope, within: Duration) -> ();
    dispatch(ticket: SessionId, duration: Duration, avoiding: &[ConnectorName]) -> Option<UserId>;
    claim(lease: &Lease) -> ();
    release(lease: &Lease) -> ();
    commit(lease: &Lease, changes: &ChangeSet) -> ();
    ledger(user: &UserId) -> Option<Ledger>;
    sync_state(user: &UserId, context: ContextId) -> SyncState;
    load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
    rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
    count(user: &UserId, context: ContextId, mark: Mark) -> u64;
    journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
    history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
}
