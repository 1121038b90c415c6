//! A hub's checked configuration and its adapters, which all of its sessions share.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{Binding, ConfigError, ConnectorSettings, Domain, Mapping, Settings, User};
use crate::connector::{Connector, Fields};
use crate::host::{Clock, IdSource};
use crate::record::{ConnectorName, DomainName, ServerName};
use crate::store::FullStore;

pub struct Setup {
    pub store: Box<dyn FullStore>,
    pub clock: Box<dyn Clock>,
    pub ids: Box<dyn IdSource>,
    pub settings: Arc<Settings>,
    pub connectors: Vec<RegisteredConnector>,
    /// In the order of syncing.
    pub domains: Vec<DomainBindings>,
}

/// A connector and its settings.
pub struct RegisteredConnector {
    pub settings: ConnectorSettings,
    pub connector: Box<dyn Connector>,
}

/// A domain and its bindings, in order of priority.
pub struct DomainBindings {
    pub domain: Arc<Domain>,
    pub bindings: Vec<Binding>,
}

/// Says that an account has no such `instance` to go to.
pub fn unserved(instance: &str, server: Option<&ServerName>) -> String {
    match server {
        Some(server) => format!("no {instance} serves server {server:?}"),
        None => format!("no {instance} serves an account that names no server"),
    }
}

/// The fields that the connectors which support a domain say they have.
pub fn known_fields<'c>(
    connectors: &'c [RegisteredConnector],
    domain: &Domain,
) -> BTreeMap<&'c ConnectorName, Fields> {
    let able = connectors.iter().filter(|registered| registered.connector.supports(domain));
    able.map(|registered| (&registered.settings.name, registered.connector.fields(domain))).collect()
}

/// Refuses a mapping of a connector's that misspells a field on either side.
pub fn check_spelling(
    connectors: &[RegisteredConnector],
    domain: &Domain,
    own: &ConnectorName,
    mapping: &Mapping,
) -> Result<(), ConfigError> {
    let known = known_fields(connectors, domain);
    let theirs = Vec::from_iter(known.get(own).into_iter().flat_map(Fields::listed));
    mapping.check_spelling(domain, &Vec::from_iter(known.values().flat_map(Fields::listed)), &theirs)
}

impl Setup {
    pub fn connector(&self, name: &ConnectorName) -> Option<&RegisteredConnector> {
        self.connectors.iter().find(|registered| registered.settings.name == *name)
    }

    pub fn domain(&self, name: &DomainName) -> Option<&DomainBindings> {
        self.domains.iter().find(|bound| bound.domain.name == *name)
    }

    /// Refuses a user whose accounts and contexts do not fit this hub.
    pub fn check_user(&self, user: &User) -> Result<(), ConfigError> {
        let check = || {
            ConfigError::refuse_repeats(
                &user.accounts,
                |account| (&account.connector, &account.id),
                |it, _| format!("account {:?} on {:?} is given twice", it.id, it.connector),
            )?;
            self.check_shared_accounts(user)?;
            user.accounts.iter().try_for_each(|account| {
                self.check_account(account)
                    .map_err(|error| error.within(format_args!("account on {:?}", account.connector)))
            })
        };
        check().map_err(|error| error.within(format_args!("user {:?}", user.id)))
    }

    /// Each of two such accounts would add a new record to the shared system.
    fn check_shared_accounts(&self, user: &User) -> Result<(), ConfigError> {
        self.domains.iter().flat_map(|bound| &bound.bindings).filter(|it| it.shared).try_for_each(|binding| {
let accounts = user.accounts.iter().filter(|it| it.connector == binding.connector);
let contexts = accounts.flat_map(|it| it.contexts_in(&binding.domain).into_iter().map(|context| (&it.id, context.collection.clone())));
ConfigError::refuse_repeats(&Vec::from_iter(contexts), |(_, collection)| collection.clone(), |(one, _), (other, _)| {
format!("accounts {one:?} and {other:?} both sync one collection of {:?} with {:?}, which is shared", binding.domain, binding.connector)
})})
    }

    fn check_account(&self, account: &crate::config::Account) -> Result<(), ConfigError> {
        let registered = self
            .connector(&account.connector)
            .ok_or_else(|| ConfigError::new("the hub has no such connector"))?;
        let (instances, server) = (&registered.settings.instances, account.server.as_ref());
        if !instances.is_empty() && !instances.iter().any(|instance| instance.reaches(server)) {
            return Err(ConfigError::new(unserved("instance", server)));
        }
        let contexts = &account.contexts;
        ConfigError::refuse_repeats(
            contexts,
            |context| (&context.domain, &context.collection),
            |a, b| {
                format!(
                    "targets {:?} and {:?} are both collection {:?} of {:?}",
                    a.target, b.target, a.collection, a.domain
                )
            },
        )?;
        ConfigError::refuse_repeats(
            contexts,
            |context| (&context.domain, &context.target),
            |a, b| {
                format!(
                    "collections {:?} and {:?} of {:?} have the same target",
                    a.collection, b.collection, a.domain
                )
            },
        )?;
        for context in contexts {
            let check = || {
                let bound = self
                    .domain(&context.domain)
                    .ok_or_else(|| ConfigError::new("the hub has no such domain"))?;
                if bound.bindings.iter().all(|binding| binding.connector != account.connector) {
                    return Err(ConfigError::new("the connector does not support that domain"));
                }
                if context.mapping.as_ref().is_some_and(|mapping| mapping.has_functions()) {
                    return Err(ConfigError::new(
                        "its mapping is stored, so it cannot hold functions; put them in the binding",
                    ));
                }
                context.check(&bound.domain)?;
                let mapping = context.mapping.as_ref();
                mapping.map_or(Ok(()), |mapping| {
                    check_spelling(&self.connectors, &bound.domain, &account.connector, mapping)
                })
            };
            check().map_err(|error| error.within(format_args!("context in {:?}", context.domain)))?;
        }
        Ok(())
    }
}
