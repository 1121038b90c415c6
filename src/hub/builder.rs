//! Putting a hub together, and refusing one that makes no sense.

use std::fmt;
use std::sync::Arc;

use super::Hub;
use crate::config::{Binding, Config, ConfigError, ConnectorSettings, Domain, Level, Settings};
use crate::connector::{Connector, Fields};
use crate::host::{Clock, IdSource, RandomIds, SystemClock};
use crate::record::{ConnectorName, Timestamp};
use crate::session::setup::{check_spelling, known_fields};
use crate::session::{DomainBindings, RegisteredConnector, Setup};
use crate::store::{JournalEntry, StateStore, WithDispatcher};

/// Describes a [`Hub`]. Nothing is checked before [`build`](Self::build).
#[must_use]
pub struct HubBuilder {
    store: Box<dyn StateStore>,
    clock: SharedClock,
    ids: Box<dyn IdSource>,
    connectors: Vec<RegisteredConnector>,
    config: Config,
}

/// The hub's clock, on which leases also run if the store does not keep them.
#[derive(Clone)]
struct SharedClock(Arc<dyn Clock>);

impl Clock for SharedClock {
    fn now(&self) -> Timestamp {
        self.0.now()
    }
}

impl Hub {
    /// Starts to describe a hub that keeps its state in `store`. If that has no
    /// [`dispatcher`](StateStore::dispatcher), the hub keeps its users in memory.
    pub fn builder(store: impl StateStore + 'static) -> HubBuilder {
        HubBuilder {
            store: Box::new(store),
            clock: SharedClock(Arc::new(SystemClock)),
            ids: Box::new(RandomIds),
            connectors: Vec::new(),
            config: Config::default(),
        }
    }
}

impl HubBuilder {
    /// Adds a kind of record.
    pub fn domain(mut self, domain: Domain) -> Self {
        self.config.domains.push(domain);
        self
    }

    /// Adds a system, bound to every domain that it supports. Unless bindings say otherwise, one that
    /// is added earlier wins conflicts.
    pub fn connector(mut self, name: impl Into<ConnectorName>, connector: impl Connector + 'static) -> Self {
        self.connectors.push(RegisteredConnector {
            settings: ConnectorSettings::new(name),
            connector: Box::new(connector),
        });
        self
    }

    /// Gives a connector other settings than the default ones.
    pub fn connector_settings(mut self, settings: ConnectorSettings) -> Self {
        self.config.connectors.push(settings);
        self
    }

    /// Replaces a connector's default binding to a domain.
    pub fn binding(mut self, binding: Binding) -> Self {
        self.config.bindings.push(binding);
        self
    }

    /// Sets sizes, times and thresholds.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.config.settings = Some(settings);
        self
    }

    /// Adds configuration that was read with serde.
    pub fn config(mut self, config: Config) -> Self {
        self.config.domains.extend(config.domains);
        self.config.connectors.extend(config.connectors);
        self.config.bindings.extend(config.bindings);
        self.config.settings = config.settings.or(self.config.settings);
        self
    }

    /// Takes the time from this clock, and not from the machine's.
    pub fn clock(mut self, clock: impl Clock + 'static) -> Self {
        self.clock = SharedClock(Arc::new(clock));
        self
    }

    /// Takes ids from this source, and not at random.
    pub fn ids(mut self, ids: impl IdSource + 'static) -> Self {
        self.ids = Box::new(ids);
        self
    }

    /// Checks the configuration, and makes the hub. It does not touch the store.
    pub fn build(mut self) -> Result<Hub, ConfigError> {
        let settings = self.config.settings.take().unwrap_or_default();
        settings.check()?;
        self.check_names()?;
        for given in &self.config.connectors {
            self.connectors
                .iter_mut()
                .filter(|registered| registered.settings.name == given.name)
                .for_each(|registered| registered.settings = given.clone());
        }
        for RegisteredConnector { settings, .. } in
            self.connectors.iter_mut().filter(|it| it.connector.is_read_only())
        {
            settings.max_level = settings.max_level.intersect(Level::OutboundOnly);
        }
        let domains = in_order(
            self.config.domains.clone(),
            |domain| domain.priority,
            |domain| format!("domain {:?}", domain.name),
        )?;
        let bind = |domain: Domain| {
            let place = format!("domain {:?}", domain.name);
            self.bind(domain).map_err(|error| error.within(place))
        };
        let domains = domains.into_iter().map(bind).collect::<Result<Vec<_>, _>>()?;
        domains.iter().try_for_each(|bound| self.check_references(bound, &domains))?;
        let Self { store, clock, ids, connectors, .. } = self;
        let store = Box::new(WithDispatcher::new(store, clock.clone()));
        Ok(Hub(Arc::new(Setup {
            store,
            clock: Box::new(clock),
            ids,
            settings: Arc::new(settings),
            connectors,
            domains,
        })))
    }

    fn known_connector(&self, name: &ConnectorName) -> Result<(), ConfigError> {
        let names: Vec<&ConnectorName> =
            self.connectors.iter().map(|registered| &registered.settings.name).collect();
        if names.contains(&name) {
            Ok(())
        } else {
            Err(ConfigError::new(format_args!("there is no connector {name:?}, only {names:?}")))
        }
    }

    fn known_domain(&self, name: &crate::record::DomainName) -> Result<(), ConfigError> {
        let names: Vec<_> = self.config.domains.iter().map(Domain::name).collect();
        if names.contains(&name) {
            Ok(())
        } else {
            Err(ConfigError::new(format_args!("there is no domain {name:?}, only {names:?}")))
        }
    }

    fn check_names(&self) -> Result<(), ConfigError> {
        let Config { domains, connectors, bindings, .. } = &self.config;
        if domains.is_empty() {
            return Err(ConfigError::new("the hub has no domain; add one, such as Domain::contacts()"));
        }
        if self.connectors.iter().any(|registered| registered.settings.name == JournalEntry::OPERATOR) {
            return Err(ConfigError::new("no connector can be named (operator): the journal uses that name"));
        }
        ConfigError::refuse_repeats(
            domains,
            |domain| &domain.name,
            |domain, _| format!("two domains are named {:?}", domain.name),
        )?;
        ConfigError::refuse_repeats(
            &self.connectors,
            |p| &p.settings.name,
            |p, _| format!("two connectors are named {:?}", p.settings.name),
        )?;
        ConfigError::refuse_repeats(
            connectors,
            |given| &given.name,
            |given, _| format!("connector {:?} is given settings twice", given.name),
        )?;
        ConfigError::refuse_repeats(
            connectors.iter().flat_map(|given| given.instances.iter().map(move |instance| (given, instance))),
            |(_, instance)| &instance.name,
            |(a, it), (b, _)| {
                format!("an instance of {:?} and one of {:?} are both named {:?}", a.name, b.name, it.name)
            },
        )?;
        ConfigError::refuse_repeats(
            bindings,
            |binding| (&binding.connector, &binding.domain),
            |binding, _| {
                format!("connector {:?} is bound to domain {:?} twice", binding.connector, binding.domain)
            },
        )?;
        connectors.iter().try_for_each(|given| {
            self.known_connector(&given.name).map_err(|error| error.within("connector settings"))
        })?;
        bindings.iter().try_for_each(|binding| {
            let place = format_args!("binding of {:?} to {:?}", binding.connector, binding.domain);
            self.known_connector(&binding.connector)
                .and(self.known_domain(&binding.domain))
                .map_err(|error| error.within(place))
        })
    }

    /// A connector's references are ids of its own rows, so it must sync the domain that they point into.
    fn check_references(&self, bound: &DomainBindings, all: &[DomainBindings]) -> Result<(), ConfigError> {
        let known = known_fields(&self.connectors, &bound.domain);
        let is_on = |binding: &&Binding| binding.max_level != Level::None;
        for (field, target) in bound.domain.references() {
            let targets = all.iter().filter(|it| it.domain.name == *target).flat_map(|it| &it.bindings);
            let lacks_target =
                |it: &&Binding| targets.clone().filter(is_on).all(|other| other.connector != it.connector);
            let carries = |it: &&Binding| {
                known.get(&it.connector).is_some_and(|own| it.mapping.passes(field, own.contains(field)))
            };
            if let Some(Binding { connector, .. }) =
                bound.bindings.iter().filter(is_on).filter(lacks_target).find(carries)
            {
                let why = format_args!(
                    "it refers to {target:?}, which {connector:?} does not sync, so its ids there cannot be \
 resolved. Sync {target:?} there too, or give the field the level `none` in that binding's mapping"
                );
                return Err(ConfigError::new(why)
                    .within(format_args!("domain {:?}: field {field:?}", bound.domain.name)));
            }
        }
        Ok(())
    }

    fn bind(&self, domain: Domain) -> Result<DomainBindings, ConfigError> {
        domain.check()?;
        for (name, field) in domain.fields.iter() {
            let connectors = field
                .policy
                .iter()
                .flat_map(|policy| policy.named_connectors())
                .try_for_each(|name| self.known_connector(name));
            let target = field.refers_to.iter().try_for_each(|target| self.known_domain(target));
            connectors.and(target).map_err(|error| error.within(format_args!("field {name:?}")))?;
        }
        domain
            .policy
            .named_connectors()
            .iter()
            .try_for_each(|name| self.known_connector(name))
            .map_err(|error| error.within("policy"))?;

        let known = known_fields(&self.connectors, &domain);
        let given = self.config.bindings.iter().filter(|binding| binding.domain == domain.name);
        let mapped = given.flat_map(|binding| &binding.mapping.fields).map(|map| &map.field);
        domain.check_spelling(&Vec::from_iter(known.values().flat_map(Fields::listed).chain(mapped)))?;
        let mut bindings = Vec::new();
        for RegisteredConnector { settings: ConnectorSettings { name, .. }, connector } in &self.connectors {
            let given = self
                .config
                .bindings
                .iter()
                .find(|binding| binding.connector == *name && binding.domain == domain.name);
            let checked = match (given, connector.supports(&domain)) {
                (Some(_), false) => Err(ConfigError::new("the connector does not support this domain")),
                (Some(binding), true) => check_spelling(&self.connectors, &domain, name, &binding.mapping)
                    .and_then(|()| binding.resolved(&domain))
                    .and_then(|it| it.check(&domain).map(|()| Some(it))),
                (None, supports) => Ok(supports.then(|| Binding::new(name, &domain.name))),
            };
            bindings.extend(checked.map_err(|error| error.within(format_args!("binding of {name:?}")))?);
        }
        let owners = bindings.iter().filter(|binding| binding.owns_existence);
        ConfigError::refuse_repeats(
            owners,
            |_| (),
            |a, b| format!("{:?} and {:?} both own existence", a.connector, b.connector),
        )?;
        let bindings = in_order(
            bindings,
            |binding| binding.priority,
            |binding| format!("binding of {:?}", binding.connector),
        )?;
        Ok(DomainBindings { domain: Arc::new(domain), bindings })
    }
}

/// Sorts by priority. Items that have none take the free numbers in the order given.
fn in_order<T>(
    items: Vec<T>,
    priority: impl Fn(&T) -> Option<u32>,
    name: impl Fn(&T) -> String,
) -> Result<Vec<T>, ConfigError> {
    let given: Vec<(u32, &T)> = items.iter().filter_map(|item| Some((priority(item)?, item))).collect();
    ConfigError::refuse_repeats(
        &given,
        |(number, _)| number,
        |(number, a), (_, b)| format!("{} and {} both have priority {number}", name(a), name(b)),
    )?;
    let taken: Vec<u32> = given.into_iter().map(|(number, _)| number).collect();
    let mut free = (0..=u32::MAX).filter(|number| !taken.contains(number));
    let mut numbered: Vec<(Option<u32>, T)> =
        items.into_iter().map(|item| (priority(&item).or_else(|| free.next()), item)).collect();
    numbered.sort_by_key(|(number, _)| *number);
    Ok(numbered.into_iter().map(|(_, item)| item).collect())
}

impl fmt::Debug for HubBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}
