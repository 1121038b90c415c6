//! Access tokens, as they are needed.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::assertion::ServiceAccount;
use super::endpoint::Endpoint;
use super::tokens::AccessToken;
use super::{Client, TokenStore, Tokens};
use crate::adapters::http::{Ask, Credentials};
use crate::host::{Clock as _, SystemClock};
use crate::{AccountId, AdapterError};

/// Past this many, those that have run out are dropped.
const MOST_CACHED: usize = 10_000;

/// Keeps accounts supplied with access tokens. Clones share them.
///
/// A grant that has been revoked fails with [`SignIn`](crate::ErrorKind::SignIn), which parks its account.
#[derive(Clone)]
pub struct OAuth(Arc<Source>);

struct Source {
    endpoint: Endpoint,
    flow: Flow,
    /// Under `None`, the one that serves every account.
    cached: Mutex<HashMap<Option<AccountId>, AccessToken>>,
    unstored: Mutex<HashMap<AccountId, Unstored>>,
}

enum Flow {
    Person(Client, Box<dyn TokenStore>),
    ServiceAccount(Box<ServiceAccount>),
    ClientCredentials(Client),
}

/// Tokens that the store failed to take. The refresh token that it still has may be spent.
struct Unstored {
    spent: String,
    tokens: Tokens,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OAuth {
    /// For people who have each [signed in](super::SignIn), and whose tokens are in `store` under their accounts' ids.
    ///
    /// It fails if the client's token endpoint is not a usable URL.
    pub fn person(client: Client, store: impl TokenStore + 'static) -> Result<Self, AdapterError> {
        Ok(Self::new(Endpoint::new(&client.token_url)?, Flow::Person(client, Box::new(store))))
    }

    /// For a Google service account with domain-wide delegation, from the JSON file of its key. It acts as the person
    /// whose address is the account's id.
    ///
    /// It fails if the key is unusable.
    pub fn service_account(
        key_file: impl AsRef<[u8]>,
        scopes: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, AdapterError> {
        let scope = Vec::from_iter(scopes.into_iter().map(Into::into)).join(" ");
        let account = ServiceAccount::new(key_file.as_ref(), scope)?;
        Ok(Self::new(Endpoint::new(account.token_url())?, Flow::ServiceAccount(Box::new(account))))
    }

    /// For a client that signs in as itself, with its secret, and may reach every account.
    ///
    /// It fails if the client has no secret, or its token endpoint is not a usable URL.
    pub fn client_credentials(client: Client) -> Result<Self, AdapterError> {
        if client.secret.is_none() {
            return Err(AdapterError::misconfigured("a client that signs in as itself needs its secret"));
        }
        Ok(Self::new(Endpoint::new(&client.token_url)?, Flow::ClientCredentials(client)))
    }

    fn new(endpoint: Endpoint, flow: Flow) -> Self {
        Self(Arc::new(Source { endpoint, flow, cached: Mutex::default(), unstored: Mutex::default() }))
    }

    /// An access token for an account, other than one that its server has just `refused`.
    pub fn access_token(&self, account: &AccountId, refused: Option<&str>) -> Result<String, AdapterError> {
        let Source { endpoint, flow, cached, .. } = &*self.0;
        let (key, now) = (self.names_account().then(|| account.clone()), SystemClock.now());
        if let Some(known) = lock(cached).get(&key).filter(|it| it.is_usable(now, refused)) {
            return Ok(known.token.clone());
        }
        let access = match flow {
            Flow::Person(client, store) => self.refresh(client, &**store, account, refused)?,
            Flow::ServiceAccount(key) => {
                let grant = "urn:ietf:params:oauth:grant-type:jwt-bearer";
                endpoint
                    .ask(&[("grant_type", grant), ("assertion", &key.assertion(account.as_str(), now)?)])?
                    .access
            }
            Flow::ClientCredentials(client) => {
                let form = [("grant_type", "client_credentials"), ("scope", &client.scopes.join(" "))];
                endpoint.ask_as(client, &form)?.access
            }
        };
        let mut cached = lock(cached);
        if cached.len() >= MOST_CACHED {
            cached.retain(|_, it| it.is_usable(now, None));
        }
        cached.insert(key, access.clone());
        Ok(access.token)
    }

    /// Nothing that the server gives is used until the store has it.
    fn refresh(
        &self,
        client: &Client,
        store: &dyn TokenStore,
        account: &AccountId,
        refused: Option<&str>,
    ) -> Result<AccessToken, AdapterError> {
        let Source { endpoint, unstored, .. } = &*self.0;
        let pending = |stored: &Tokens| {
            let all = lock(unstored);
            Some(all.get(account).filter(|it| it.spent == stored.refresh_token)?.tokens.clone())
        };
        // Tokens that could not be stored the last time go first, so the second turn starts from stored ones.
        for _ in 0..2 {
            let mut access = None;
            store.update(account, &mut |stored| {
                let stored =
                    stored.ok_or_else(|| AdapterError::sign_in(format!("{account} has not signed in")))?;
                let is_usable = |it: &AccessToken| it.is_usable(SystemClock.now(), refused);
                if let Some(tokens) = pending(&stored) {
                    return Ok(tokens);
                }
                // Another worker may have renewed it.
                access = stored.access.clone().filter(is_usable);
                if access.is_some() {
                    return Ok(stored);
                }
                let spent = stored.refresh_token;
                let grant =
                    endpoint.ask_as(client, &[("grant_type", "refresh_token"), ("refresh_token", &spent)])?;
                access = Some(grant.access);
                let refresh_token = grant.refresh_token.unwrap_or_else(|| spent.clone());
                let tokens = Tokens { refresh_token, access: access.clone() };
                lock(unstored).insert(account.clone(), Unstored { spent, tokens: tokens.clone() });
                Ok(tokens)
            })?;
            lock(unstored).remove(account);
            if let Some(access) = access {
                return Ok(access);
            }
        }
        Err(AdapterError::misconfigured("the token store does not renew or keep tokens"))
    }

    /// Whether a token says whose account it is for. If not, each request must.
    pub(crate) fn names_account(&self) -> bool {
        !matches!(self.0.flow, Flow::ClientCredentials(_))
    }

    #[cfg_attr(
        not(any(feature = "dav", feature = "google", feature = "microsoft")),
        allow(dead_code, reason = "only connectors use it")
    )]
    pub(crate) fn into_ask(self) -> Arc<Ask> {
        Arc::new(move |call, refused| {
            self.access_token(call.account(), refused.and_then(Credentials::token)).map(Credentials::bearer)
        })
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").finish_non_exhaustive()
    }
}
