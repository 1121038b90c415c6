//! Why a session, or another action on a hub, did not happen.

use std::any::Any;

use crate::config::ConfigError;
use crate::connector::AdapterError;
use crate::record::{AccountId, ConnectorName, Printable, UserId};
use crate::store::StoreError;

/// Why an action on a hub did not happen, or did not finish. What it had committed stands, and a
/// later session carries on from there.
///
/// A connector's failure during a session is not one of these: it is in the [`Report`](crate::Report).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A user's accounts or contexts do not fit the hub.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The store failed.
    #[error("the store failed: {0}")]
    Store(StoreError),
    /// A connector failed outside a session.
    #[error("the connector failed: {0}")]
    Adapter(AdapterError),
    /// There is no such user.
    #[error("there is no user {0:?}")]
    UnknownUser(UserId),
    /// There is such a user already.
    #[error("there is already a user {0:?}")]
    UserExists(UserId),
    /// An account can belong to one user only.
    #[error("user {user:?} cannot have account {account:?} on {connector:?}, because user {owner:?} has it")]
    #[non_exhaustive]
    AccountTaken {
        /// The account's connector.
        connector: ConnectorName,
        /// The account.
        account: AccountId,
        /// The user who has it.
        owner: UserId,
        /// The user who was refused.
        user: UserId,
    },
    /// The claim has been run already, or it ran out and its user was claimed again or removed.
    #[error("the claim on user {0:?} has been used, or is void")]
    ClaimLost(UserId),
    /// A dispatched session panicked, with this message.
    #[error("the session panicked: {}", Printable(.0))]
    Panicked(String),
    /// The user is disabled.
    #[error("user {0:?} is disabled")]
    Disabled(UserId),
    /// Another session has the user.
    #[error("another session has user {0:?}; try again when it has ended")]
    Busy(UserId),
    /// The session was cancelled.
    #[error("the session was cancelled")]
    Cancelled,
    /// A decision was about something that has changed since it was reported.
    #[error("{0}; sync again and decide from the new report")]
    Stale(String),
    /// What an operator asked for cannot be done, for this reason. Nothing was changed.
    #[error("{0}")]
    Refused(String),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("it gave no message")
}

/// What cuts a step short.
pub enum Stop {
    Context(AdapterError),
    Session(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Session(error)
    }
}

/// The adapter broke its contract, so nothing that it said in this call can be used.
pub fn breach(what: impl std::fmt::Display) -> AdapterError {
    AdapterError::misconfigured(format!("the connector is at fault: {what}"))
}

impl Stop {
    pub fn breach(what: impl std::fmt::Display) -> Self {
        Self::Context(breach(what))
    }
}
