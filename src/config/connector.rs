//! What holds for a connector in every domain: its flags, its profile and its instances.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::Level;
use crate::record::{ConnectorName, DomainName, InstanceName, ServerName};

/// Settings that hold for a connector in every domain.
///
/// With serde it is a map of `name` and any of `enabled`, `max_level`, `events`, `server_type`, `profile`,
/// `instances`, `locations` and `location_aliases`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConnectorSettings {
    pub(crate) name: ConnectorName,
    #[serde(default = "super::user::enabled")]
    pub(crate) enabled: bool,
    #[serde(default)]
    pub(crate) max_level: Level,
    #[serde(default)]
    pub(crate) events: EventMode,
    #[serde(default)]
    pub(crate) server_type: Option<String>,
    #[serde(default)]
    pub(crate) profile: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) instances: Vec<Instance>,
    #[serde(default)]
    pub(crate) locations: BTreeMap<DomainName, String>,
    #[serde(default)]
    pub(crate) location_aliases: BTreeMap<DomainName, String>,
}

/// Without the profile's values and the locations, which may be secrets.
impl fmt::Debug for ConnectorSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectorSettings")
            .field("name", &self.name)
            .field("enabled", &self.enabled)
            .field("max_level", &self.max_level)
            .field("events", &self.events)
            .field("server_type", &self.server_type)
            .field("profile", &self.profile.keys())
            .field("instances", &self.instances)
            .field("locations", &self.locations.keys())
            .field("location_aliases", &self.location_aliases.keys())
            .finish()
    }
}

/// Whether a system tells the host of its changes, for the host to [mark](crate::Hub::mark).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventMode {
    /// It does not, so it is polled. A mark that is set all the same is served at once.
    #[default]
    Off,
    /// It does, and a mark makes its user due at once.
    AtOnce,
    /// It does, and a mark is served within [`poll_every`](crate::config::Settings::poll_every), so that a busy
    /// account has one session a cycle.
    NextCycle,
}

/// One endpoint of a connector, and the servers that it serves.
///
/// With serde it is a map of `name`, `uri` and any of `active` and `servers`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Instance {
    /// Its name, which no other instance in the hub has.
    pub name: InstanceName,
    /// Where it is. Only the connector reads this.
    pub uri: String,
    /// An inactive instance gets no calls.
    #[serde(default = "super::user::enabled")]
    pub active: bool,
    /// The servers that it serves. With none, it serves every account.
    #[serde(default)]
    pub servers: Vec<ServerName>,
}

impl ConnectorSettings {
    /// The default settings for the connector of this name.
    pub fn new(name: impl Into<ConnectorName>) -> Self {
        Self {
            name: name.into(),
            enabled: true,
            max_level: Level::Full,
            events: EventMode::Off,
            server_type: None,
            profile: BTreeMap::new(),
            instances: Vec::new(),
            locations: BTreeMap::new(),
            location_aliases: BTreeMap::new(),
        }
    }

    /// The connector is not called. What is owed to it waits, as for a system that is down.
    #[must_use]
    pub fn disabled(mut self) -> Self {
        self.enabled = false;
        self
    }

    /// The most that any of its contexts may do.
    #[must_use]
    pub fn max_level(mut self, level: Level) -> Self {
        self.max_level = level;
        self
    }

    /// Says whether it has events, and how soon they are served.
    #[must_use]
    pub fn events(mut self, events: EventMode) -> Self {
        self.events = events;
        self
    }

    /// The product that its servers run, such as `Exchange 2007`, which it gets with every call.
    #[must_use]
    pub fn server_type(mut self, name: impl Into<String>) -> Self {
        self.server_type = Some(name.into());
        self
    }

    /// A setting of the connector's own, which it gets with every call.
    #[must_use]
    pub fn profile(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.profile.insert(name.into(), value.into());
        self
    }

    /// Names the data that it reaches in a domain: a path, a URL or a table, say. When that changes, its
    /// contexts there start afresh: their rows are joined by their keys, and nothing is read as a delete.
    /// Only a hash of the name is stored. Giving a name for the first time, or none, changes nothing.
    #[must_use]
    pub fn location(mut self, domain: impl Into<DomainName>, name: impl Into<String>) -> Self {
        self.locations.insert(domain.into(), name.into());
        self
    }

    /// A second name for the [`location`](Self::location), such as a relative path beside an absolute one.
    /// The data is the same as long as one of the two names is as it was in the last session.
    #[must_use]
    pub fn location_alias(mut self, domain: impl Into<DomainName>, name: impl Into<String>) -> Self {
        self.location_aliases.insert(domain.into(), name.into());
        self
    }

    /// Adds an endpoint. An account starts on the first that is active and serves it.
    #[must_use]
    pub fn instance(mut self, instance: Instance) -> Self {
        self.instances.push(instance);
        self
    }
}

impl Instance {
    /// An active instance that serves every account.
    pub fn new(name: impl Into<InstanceName>, uri: impl Into<String>) -> Self {
        Self { name: name.into(), uri: uri.into(), active: true, servers: Vec::new() }
    }

    /// Adds a server. It then serves only the accounts on its servers.
    #[must_use]
    pub fn serves(mut self, server: impl Into<ServerName>) -> Self {
        self.servers.push(server.into());
        self
    }

    /// It gets no calls.
    #[must_use]
    pub fn inactive(mut self) -> Self {
        self.active = false;
        self
    }

    pub(crate) fn reaches(&self, server: Option<&ServerName>) -> bool {
        self.servers.is_empty() || server.is_some_and(|server| self.servers.contains(server))
    }
}
