//! What an adapter is told with every call.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::Scratch;
use crate::config::{ConnectorSettings, Domain, Filter, Instance};
use crate::host::{Clock, SystemClock};
use crate::record::{AccountId, Bytes, ServerName, Target, Timestamp};

/// Whose rows a call is about, and where they are.
pub struct Call<'a> {
    pub(crate) account: AccountId,
    pub(crate) domain: &'a Domain,
    pub(crate) their_name: Option<&'a str>,
    pub(crate) target: Option<Target>,
    pub(crate) filters: &'a [Filter],
    pub(crate) profile: Option<&'a BTreeMap<String, String>>,
    pub(crate) server_type: Option<&'a str>,
    pub(crate) instance: Option<&'a Instance>,
    pub(crate) server: Option<&'a ServerName>,
    pub(crate) language: Option<&'a str>,
    pub(crate) deadline: Option<Timestamp>,
    pub(crate) clock: &'a dyn Clock,
    pub(crate) account_data: Mutex<Option<Bytes>>,
    pub(crate) scratch: Option<&'a Scratch>,
}

impl<'a> Call<'a> {
    /// A call as a hub would make it, for using or testing an adapter without one.
    pub fn new(account: impl Into<AccountId>, domain: &'a Domain) -> Self {
        Self {
            account: account.into(),
            domain,
            their_name: None,
            target: None,
            filters: &[],
            profile: None,
            server_type: None,
            instance: None,
            server: None,
            language: None,
            deadline: None,
            clock: &SystemClock,
            account_data: Mutex::new(None),
            scratch: None,
        }
    }

    /// This call, aimed at a target.
    #[must_use]
    pub fn with_target(mut self, target: impl Into<Target>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// This call, in a context with these filters.
    #[must_use]
    pub fn with_filters(mut self, filters: &'a [Filter]) -> Self {
        self.filters = filters;
        self
    }

    /// This call, routed to an instance.
    #[must_use]
    pub fn with_instance(mut self, instance: &'a Instance) -> Self {
        self.instance = Some(instance);
        self
    }

    /// This call, to a connector with the profile and the server type of these settings.
    #[must_use]
    pub fn with_settings(mut self, settings: &'a ConnectorSettings) -> Self {
        (self.profile, self.server_type) = (Some(&settings.profile), settings.server_type.as_deref());
        self
    }

    /// This call, from a binding that has this name for the domain.
    #[must_use]
    pub fn with_their_name(mut self, name: &'a str) -> Self {
        self.their_name = Some(name);
        self
    }

    /// This call, with so much time to take.
    #[must_use]
    pub fn with_time_left(mut self, time: Duration) -> Self {
        self.deadline = Some(self.clock.now() + time);
        self
    }

    /// The system's id for the user.
    pub fn account(&self) -> &AccountId {
        &self.account
    }

    /// The kind of record.
    pub fn domain(&self) -> &Domain {
        self.domain
    }

    /// The binding's name for the domain, or else the domain's own.
    pub fn their_name(&self) -> &str {
        self.their_name.unwrap_or(self.domain.name.as_str())
    }

    /// The context's folder, table or URL. `None` means the account's usual one.
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    /// The context's filters, in the hub's field names. The hub applies them itself, but a listing
    /// or a feed may leave out rows that cannot pass.
    pub fn filters(&self) -> &[Filter] {
        self.filters
    }

    /// A setting from the connector's profile.
    pub fn profile(&self, name: &str) -> Option<&str> {
        self.profile?.get(name).map(String::as_str)
    }

    /// The product that the connector's servers run, if its settings say.
    pub fn server_type(&self) -> Option<&str> {
        self.server_type
    }

    /// The endpoint to use, if the connector has [instances](crate::config::ConnectorSettings::instance). To have
    /// the hub fail over to the next, fail with [`AdapterError::retry`](crate::AdapterError::retry).
    pub fn instance(&self) -> Option<&Instance> {
        self.instance
    }

    /// The server that the account is on.
    pub fn server(&self) -> Option<&ServerName> {
        self.server
    }

    /// The language of the account's user.
    pub fn language(&self) -> Option<&str> {
        self.language
    }

    /// The time on the hub's clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// When the call should give up, on the hub's clock. It must start no write after that.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.deadline
    }

    /// How long it is from now until the deadline, for a connector without the hub's clock. Zero once it
    /// has passed.
    pub fn time_left(&self) -> Option<Duration> {
        Some(self.deadline?.duration_since(self.clock.now()))
    }

    /// Whether the deadline has passed.
    pub fn is_overdue(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }

    /// A value that this account's calls share until the session ends, so that what one domain has asked the system
    /// need not be asked again for the next. It starts as the default, and may do so again at any call.
    pub fn scratch<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        self.scratch.map(Scratch::get).unwrap_or_default()
    }

    /// What the connector last stored for this account.
    pub fn account_data(&self) -> Option<Bytes> {
        self.account_data.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Stores data for this account, even if the call then fails. The store does not encrypt it, so
    /// keep secrets with the host.
    pub fn set_account_data(&self, data: impl Into<Bytes>) {
        *self.account_data.lock().unwrap_or_else(PoisonError::into_inner) = Some(data.into());
    }
}

/// Leaves out the profile and the account's data.
impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("account", &self.account)
            .field("domain", &self.domain.name)
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
