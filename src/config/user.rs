//! Whose records are synced, and where they are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Collections, ConfigError, Domain, Filter, Level, Mapping};
use crate::record::{AccountId, CollectionName, ConnectorName, DomainName, ServerName, Target, UserId};

/// Someone whose records are synced among their accounts. The serde form is also the stored one.
///
/// ```
/// use hubsync::{Account, Context, User};
///
/// let ada = User::new("ada").account("crm", "ada@corp.example").with_account(
///     Account::new("phone", "ada")
///         .context(Context::new("calendar").collection("work").target("/calendars/1"))
///         .context(Context::new("calendar").collection("home").target("/calendars/2")),
/// );
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct User {
    /// The host's id for them.
    pub id: UserId,
    /// A disabled user is not synced.
    #[serde(default = "enabled")]
    pub enabled: bool,
    /// Reports name the first on a connector after that, and any other as `connector:account`.
    #[serde(default)]
    pub accounts: Vec<Account>,
    /// The e-mail addresses by which meetings name them, besides any that are the ids of their accounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
}

/// A user's identity on one connector.
///
/// In a domain for which it lists no context, it has one default context: the unnamed collection,
/// with no target.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Account {
    /// The connector that reaches it.
    pub connector: ConnectorName,
    /// The system's id for the user. No other user has it on this connector.
    pub id: AccountId,
    /// The server that it is on, which decides the [instances](crate::config::Instance) that can reach it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<ServerName>,
    /// Its user's language, such as `de-CH`. Only the connector reads this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// At most one for each domain and collection.
    #[serde(default)]
    pub contexts: Vec<Context>,
    /// Which of its own folders are [followed](Self::follow), if any are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow: Option<Collections>,
    /// Whatever the host wants to remember about it. The hub only stores this, unencrypted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub notes: BTreeMap<String, String>,
}

/// One account's part in one domain and collection. Records sync among a user's contexts that share
/// both.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Context {
    /// The kind of record.
    pub domain: DomainName,
    /// The user's name for the collection, the same in all their accounts.
    #[serde(default)]
    pub collection: CollectionName,
    /// Where the system keeps it. A context that is given another target starts afresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// Which way changes flow, within what the connector, domain and binding allow.
    #[serde(default)]
    pub level: Level,
    /// Replaces the binding's filters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filters: Option<Vec<Filter>>,
    /// Replaces the binding's mapping. It is stored, so it cannot hold functions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<Mapping>,
}

pub(super) fn enabled() -> bool {
    true
}

impl User {
    /// A user with no accounts.
    pub fn new(id: impl Into<UserId>) -> Self {
        Self { id: id.into(), enabled: true, accounts: Vec::new(), addresses: Vec::new() }
    }

    /// Adds an account with the default contexts.
    #[must_use]
    pub fn account(self, connector: impl Into<ConnectorName>, id: impl Into<AccountId>) -> Self {
        self.with_account(Account::new(connector, id))
    }

    /// Adds an account.
    #[must_use]
    pub fn with_account(mut self, account: Account) -> Self {
        self.accounts.push(account);
        self
    }

    /// Adds one of their [`addresses`](#structfield.addresses).
    #[must_use]
    pub fn address(mut self, address: impl Into<String>) -> Self {
        self.addresses.push(address.into());
        self
    }

    /// What reports and the journal call one of their accounts.
    pub(crate) fn name_of(&self, connector: &ConnectorName, account: &AccountId) -> ConnectorName {
        match self.accounts.iter().find(|it| it.connector == *connector) {
            Some(first) if first.id != *account => {
                format!("{}:{}", connector.as_str(), account.as_str()).into()
            }
            _ => connector.clone(),
        }
    }
}

impl Account {
    /// An account with the default contexts.
    pub fn new(connector: impl Into<ConnectorName>, id: impl Into<AccountId>) -> Self {
        Self {
            connector: connector.into(),
            id: id.into(),
            server: None,
            language: None,
            contexts: Vec::new(),
            follow: None,
            notes: BTreeMap::new(),
        }
    }

    /// Says which server it is on.
    #[must_use]
    pub fn server(mut self, server: impl Into<ServerName>) -> Self {
        self.server = Some(server.into());
        self
    }

    /// Gives its user's language.
    #[must_use]
    pub fn language(mut self, language: impl Into<String>) -> Self {
        self.language = Some(language.into());
        self
    }

    /// Its contexts in a domain, or else the default one.
    pub(crate) fn contexts_in(&self, domain: &DomainName) -> Vec<Context> {
        let own = Vec::from_iter(self.contexts.iter().filter(|context| context.domain == *domain).cloned());
        if own.is_empty() { vec![Context::new(domain)] } else { own }
    }

    /// Syncs each of the account's own folders as a collection, as they are made, renamed and removed. Each is paired with
    /// its like in the user's other accounts that do this, or is made there. `docs/collections.md` has the rules.
    ///
    /// In each domain, the context that has no name and no target stands for all those folders, and gives them its
    /// level, filters and mapping.
    #[must_use]
    pub fn follow(mut self, collections: Collections) -> Self {
        self.follow = Some(collections);
        self
    }

    /// Whether one of its contexts stands for the folders that it follows.
    pub(crate) fn follows_with(&self, context: &Context) -> bool {
        self.follow.is_some() && context.target.is_none() && context.collection.as_str().is_empty()
    }

    /// Adds a context.
    #[must_use]
    pub fn context(mut self, context: Context) -> Self {
        self.contexts.push(context);
        self
    }
}

impl Context {
    /// The default context in a domain.
    pub fn new(domain: impl Into<DomainName>) -> Self {
        Self {
            domain: domain.into(),
            collection: CollectionName::default(),
            target: None,
            level: Level::Full,
            filters: None,
            mapping: None,
        }
    }

    /// Checks its own filters and mapping.
    pub(crate) fn check(&self, domain: &Domain) -> Result<(), ConfigError> {
        self.mapping.iter().try_for_each(|mapping| mapping.check(domain))?;
        self.filters.iter().flatten().try_for_each(|filter| filter.check(domain))
    }

    /// Names its collection.
    #[must_use]
    pub fn collection(mut self, name: impl Into<CollectionName>) -> Self {
        self.collection = name.into();
        self
    }

    /// Says where the system keeps it, if the account has several places for the domain: a folder's name, say, or a
    /// collection's URL. [`Hub::folders`](crate::Hub::folders) lists them.
    #[must_use]
    pub fn target(mut self, target: impl Into<Target>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// Limits which way changes flow.
    #[must_use]
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// Adds a filter of its own. Its own filters replace the binding's.
    #[must_use]
    pub fn filter(mut self, filter: Filter) -> Self {
        self.filters.get_or_insert_default().push(filter);
        self
    }

    /// Replaces the binding's mapping.
    #[must_use]
    pub fn mapping(mut self, mapping: Mapping) -> Self {
        self.mapping = Some(mapping);
        self
    }
}
