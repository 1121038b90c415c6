//! Passing calls on to another store. A pointer to a store is a store, so that a host can choose one at run
//! time, or share it with the hub.

use std::sync::Arc;

use super::{
    ChangeSet, ContextId, Dispatcher, Entry, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup,
    Mark, StateStore,
};
use crate::connector::delta::SyncState;
use crate::record::{RowId, UserId, Version};

/// Writes methods that call their namesakes on `$target`, in which `$this` is `self`.
macro_rules! forward_methods {
    (|$this:ident| $target:expr; $($method:ident($($name:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        fn $method(&self, $($name: $kind),*) -> Result<$answer, $crate::store::StoreError> {
            let $this = self;
            $target.$method($($name),*)
        }
    )*};
}

/// Implements `UserDirectory` and `Dispatcher` for a type, with the generic parameters in brackets. A method that is
/// named last is given each user before they are put.
macro_rules! forward_dispatcher {
    ([$($generics:tt)*] $store:ty, |$this:ident| $target:expr $(, $before_put:ident)?) => {
        const _: () = {
            use std::time::Duration;

            use $crate::config::User;
            use $crate::record::{AccountId, ConnectorName, SessionId, UserId};
            use $crate::store::{Dispatcher, Expected, Key, Lease, Queue, Schedule, Scope, Sharer, UserDirectory};
            use $crate::store::forward_methods;

            impl<$($generics)*> UserDirectory for $store {
                fn put_user(&self, user: &User, expected: Expected) -> Result<(), $crate::store::StoreError> {
                    let $this = self;
                    $($this.$before_put(&user.id)?;)?
                    $target.put_user(user, expected)
                }

                forward_methods! { |$this| $target;
                    user(id: &UserId) -> Option<User>;
                    users(after: Option<&UserId>, limit: usize) -> Vec<User>;
                    owner(connector: &ConnectorName, account: &AccountId) -> Option<UserId>;
                }
            }

            impl<$($generics)*> Dispatcher for $store {
                forward_methods! { |$this| $target;
                    schedule(user: &UserId) -> Option<Schedule>;
                    mark(user: &UserId, scope: &Scope, within: Duration) -> ();
                    dispatch(ticket: SessionId, duration: Duration, avoiding: &[ConnectorName]) -> Option<UserId>;
                    claim(lease: &Lease) -> ();
                    release(lease: &Lease) -> ();
                    queue() -> Queue;
                    sharers(keys: &[Key]) -> Vec<Sharer>;
                }
            }
        };
    };
}

pub(crate) use {forward_dispatcher, forward_methods};

macro_rules! pointers {
    ($($pointer:ident)*) => {$(
        impl<S: StateStore + ?Sized> StateStore for $pointer<S> {
            fn dispatcher(&self) -> Option<&dyn Dispatcher> {
                (**self).dispatcher()
            }

            forward_methods! { |pointer| **pointer;
                commit(lease: &Lease, changes: &ChangeSet) -> ();
                remove_user(id: &UserId) -> ();
                scrub() -> ();
                ledger(user: &UserId) -> Option<Ledger>;
                sync_state(user: &UserId, context: ContextId) -> SyncState;
                load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
                rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
                count(user: &UserId, context: ContextId, mark: Mark) -> u64;
                journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
                history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
            }
        }
    )*};
}

pointers!(Box Arc);
