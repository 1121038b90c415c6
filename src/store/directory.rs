//! Who the users are, and whose accounts are whose.

use super::StoreError;
use crate::config::User;
use crate::record::{AccountId, ConnectorName, UserId};

/// Keeps the users. Every [`Dispatcher`](super::Dispatcher) is one.
pub trait UserDirectory: Send + Sync {
    /// Adds a user, or replaces the one with that id. Their other state, lease included, stays.
    /// In the same step it raises their [`revision`](super::Schedule::revision), and [marks](super::Dispatcher::mark)
    /// [all](super::Scope::all) of them with no wait.
    ///
    /// Fails with [`Stale`](super::StoreErrorKind::Stale) unless it holds what is `expected`, and otherwise with
    /// [`Refused`](super::StoreErrorKind::Refused) if one of their accounts is another user's. Neither check may
    /// be open to a race.
    fn put_user(&self, user: &User, expected: Expected) -> Result<(), StoreError>;

    /// The user with this id.
    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError>;

    /// Up to `limit` users whose ids sort after `after`, in the byte order of their ids.
    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError>;

    /// The user who has this account.
    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError>;
}

/// What a store must hold for a user to be put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expected {
    /// That user or none.
    Anything,
    /// No user with that id.
    Absent,
    /// That user, at this [`revision`](super::Schedule::revision).
    Revision(u64),
}

impl Expected {
    /// Whether a user at this revision, or none, is as expected.
    pub fn admits(self, revision: Option<u64>) -> bool {
        match self {
            Self::Anything => true,
            Self::Absent => revision.is_none(),
            Self::Revision(expected) => revision == Some(expected),
        }
    }
}
