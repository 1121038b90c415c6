//! A person's tokens, and the trait by which a host keeps them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{AccountId, AdapterError, Timestamp};

/// An access token is renewed this long before it ends, so that it outlasts the request.
const MARGIN: Duration = Duration::from_mins(1);

/// What lets a client act for one person.
///
/// Store it with serde, as you would a password. Its `Debug` form shows no token.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub(super) refresh_token: String,
    pub(super) access: Option<AccessToken>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct AccessToken {
    pub token: String,
    pub expires: Timestamp,
}

impl AccessToken {
    pub fn is_usable(&self, now: Timestamp, refused: Option<&str>) -> bool {
        now + MARGIN < self.expires && refused != Some(&self.token)
    }
}

impl Tokens {
    /// From a refresh token that the host got by a sign-in of its own.
    pub fn new(refresh_token: impl Into<String>) -> Self {
        Self { refresh_token: refresh_token.into(), access: None }
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

/// From an account's stored tokens, if it has any, those to store.
pub type Renewal<'a> = dyn FnMut(Option<Tokens>) -> Result<Tokens, AdapterError> + 'a;

/// Where a host keeps each person's [`Tokens`]. They are never in the hub's state.
pub trait TokenStore: Send + Sync {
    /// Gives `renew` the account's tokens, and stores those that it returns.
    ///
    /// A server may take each refresh token only once, and end the sign-in if it sees one again. So no other thread or
    /// process may be in this method for the account meanwhile, and the tokens must be durable when it returns. In a
    /// database, that is a transaction with `SELECT ... FOR UPDATE`.
    fn update(&self, account: &AccountId, renew: &mut Renewal<'_>) -> Result<(), AdapterError>;

    /// Stores the tokens of a new sign-in.
    fn put(&self, account: &AccountId, tokens: &Tokens) -> Result<(), AdapterError> {
        self.update(account, &mut |_| Ok(tokens.clone()))
    }
}

impl<S: TokenStore + ?Sized> TokenStore for std::sync::Arc<S> {
    fn update(&self, account: &AccountId, renew: &mut Renewal<'_>) -> Result<(), AdapterError> {
        (**self).update(account, renew)
    }

    fn put(&self, account: &AccountId, tokens: &Tokens) -> Result<(), AdapterError> {
        (**self).put(account, tokens)
    }
}
