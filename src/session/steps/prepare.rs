//! From a hub's configuration and a user's accounts to the collections and contexts of one session.

use std::collections::{BTreeMap, BTreeSet};

use super::bookmark;
use crate::config::Level;
use crate::connector::Capabilities;
use crate::reconcile::groups::forms;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::rules::lifetime::Location;
use crate::reconcile::rules::resolve::Configured;
use crate::reconcile::rules::{lifetime, resolve, revision};
use crate::reconcile::{derived, uids, upgrade};
use crate::record::{ConnectorName, Digest, DomainName};
use crate::report::Status;
use crate::session::client::{ContextClient, Layout};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::fetch::calls;
use crate::session::setup::{DomainBindings, Setup};
use crate::session::state::Session;
use crate::store::{CollectionId, ContextId, ContextState, Key};

/// Where a connector keeps a domain, if the host has said. Its own name for the domain is part of that, since it
/// can choose a collection or a type of row.
fn location(setup: &Setup, connector: &ConnectorName, domain: &DomainName) -> Option<Location> {
    let settings = &setup.connector(connector)?.settings;
    let binding = setup.domain(domain)?.bindings.iter().find(|binding| binding.connector == *connector)?;
    let their_name = binding.their_name.as_deref().unwrap_or(domain.as_str());
    let hash = |name: &String| Key::new(&Digest::new("location").text(name).text(their_name)).0;
    Some(Location {
        name: hash(settings.locations.get(domain)?),
        alias: settings.location_aliases.get(domain).map(hash),
    })
}

/// The user's contexts in order of domain and priority, each matched with its state in the ledger.
pub fn clients<'a>(session: &mut Session<'a>) -> Result<Vec<ContextClient<'a>>, Error> {
    let (setup, user, ledger, mut clients) =
        (session.setup, &session.user, &mut session.store.ledger, Vec::new());
    lifetime::retire_relocated(ledger, |state| location(setup, &state.connector, &state.domain));
    for (domain, binding) in
        setup.domains.iter().flat_map(|it| it.bindings.iter().map(|binding| (&*it.domain, binding)))
    {
        let account = user.accounts.iter().find(|account| account.connector == binding.connector);
        let (Some(account), Some(registered)) = (account, setup.connector(&binding.connector)) else {
            continue;
        };
        for context in account.contexts_in(&binding.domain) {
            // The domain may have changed since the user was stored.
            let filters = context.filters.iter().flatten().try_for_each(|filter| filter.check(domain));
            filters
                .and_then(|()| context.mapping.iter().try_for_each(|mapping| mapping.check(domain)))
                .map_err(|error| {
                    error.within(format_args!(
                        "user {:?}: context of {:?} in {:?}",
                        user.id, binding.connector, binding.domain
                    ))
                })?;
            clients.push(ContextClient {
                id: lifetime::id_of(
                    ledger,
                    account,
                    &context,
                    location(setup, &binding.connector, &binding.domain),
                ),
                registered,
                domain,
                binding,
                account: account.id.clone(),
                server: account.server.clone(),
                language: account.language.clone(),
                context,
            });
        }
    }
    lifetime::retire_all_but(
        ledger,
        &user.accounts,
        &Vec::from_iter(clients.iter().map(|it| (it.id, it.binding))),
    );
    Ok(clients)
}

/// Asks each context that may be called what it can do.
pub fn ask_capabilities(
    session: &mut Session<'_>,
    clients: &[ContextClient<'_>],
) -> Result<BTreeMap<ContextId, Capabilities>, Error> {
    let mut answers = BTreeMap::new();
    for client in clients {
        let rest = session.agenda.resting.get(&client.id).copied();
        session.report(client.id).status = match session.store.state(client.id).retry_at.max(rest) {
            _ if session.agenda.skipped.contains(&client.id) => Status::Off,
            _ if !client.registered.settings.enabled || client.level() == Level::None => Status::Off,
            Some(time) if time > session.started => Status::Waiting(time),
            _ => Status::Synced,
        };
        session.attempt(client, |session| {
            answers.insert(
                client.id,
                calls::call(session, client, |connector, call| connector.capabilities(call))?,
            );
            Ok(())
        })?;
    }
    Ok(answers)
}

/// The layout as of the last session, with no connector asked.
pub fn known_layout<'a>(session: &mut Session<'a>) -> Result<Layout<'a>, Error> {
    let clients = clients(session)?;
    lay_out(session, clients, BTreeMap::new())
}

/// Resolves every context's rules, and brings the entries up to date with them.
pub fn lay_out<'a>(
    session: &mut Session<'a>,
    clients: Vec<ContextClient<'a>>,
    mut answers: BTreeMap<ContextId, Capabilities>,
) -> Result<Layout<'a>, Error> {
    let (setup, mut collections) = (session.setup, Vec::new());
    for bound in &setup.domains {
        let domain = &bound.domain;
        let states = session.store.ledger.contexts.iter().filter(|state| state.domain == domain.name);
        for name in BTreeSet::from_iter(states.map(|state| state.collection.clone())) {
            let own =
                clients.iter().filter(|it| it.binding.domain == domain.name && it.context.collection == name);
            let rules = |it: &ContextClient<'_>| {
                resolve::context_rules(
                    configured(bound, it, &clients),
                    answers.remove(&it.id),
                    session.store.state(it.id),
                )
            };
            let contexts = own.map(rules).collect();
            let is_retired =
                |it: &&ContextState| it.retired && it.domain == domain.name && it.collection == name;
            let refers =
                |other: &DomainBindings| other.domain.references().any(|(_, target)| *target == domain.name);
            collections.push(CollectionRules {
                id: CollectionId::new(&domain.name, &name),
                domain: domain.clone(),
                contexts,
                retired: session
                    .store
                    .ledger
                    .contexts
                    .iter()
                    .filter(is_retired)
                    .map(|state| state.id)
                    .collect(),
                bridges_groups: false,
                is_referred_to: setup.domains.iter().any(refers),
                settings: setup.settings.clone(),
            });
        }
    }
    // References cross collections, so every one is brought up to date before any is synced.
    collections.iter_mut().try_for_each(|collection| bring_up_to_date(session, collection))?;
    Ok(Layout { collections, clients: clients.into_iter().map(|client| (client.id, client)).collect() })
}

fn configured<'a>(
    bound: &'a DomainBindings,
    client: &'a ContextClient<'_>,
    all: &[ContextClient<'_>],
) -> Configured<'a> {
    let binding = client.binding;
    // A reference points into the account's collection of the same name, or else into its first.
    let target = |domain: &DomainName| {
        let own =
            all.iter().filter(|it| it.binding.connector == binding.connector && it.binding.domain == *domain);
        own.min_by_key(|it| it.context.collection != client.context.collection).map(|it| it.id)
    };
    Configured {
        domain: &bound.domain,
        binding,
        level: client.level(),
        filters: client.filters(),
        mapping: client.context.mapping.as_ref().unwrap_or(&binding.mapping),
        has_owner: bound.bindings.iter().any(|it| it.owns_existence),
        reference_fields: bound
            .domain
            .references()
            .map(|(field, domain)| (field.clone(), target(domain)))
            .collect(),
    }
}

/// Gives a collection's rules what its contexts have shown of their groups, and its entries those rules.
pub fn bring_up_to_date(session: &mut Session<'_>, collection: &mut CollectionRules) -> Result<(), Error> {
    forms::resolve(collection, &session.store.ledger.contexts);
    fill(session, collection)
}

/// After a change of configuration, works out every entry's keys and due times again. This is also
/// how a new context is filled, and how a retired one's links are dropped.
fn fill(session: &mut Session<'_>, collection: &mut CollectionRules) -> Result<(), Error> {
    let filled = (collection.id, revision::fingerprint(collection));
    if session.store.ledger.filled.contains(&filled) && collection.retired.is_empty() {
        return Ok(());
    }
    session.store.ledger.filled.retain(|(id, _)| *id != collection.id);
    let mut walk = Walk::collection(collection.id);
    while !walk.is_done() {
        let (page, now) = (session.next_page(&mut walk)?, session.now());
        for mut draft in page {
            upgrade::entry(&collection.domain, &mut draft);
            uids::announce_aliases(collection, &mut draft);
            derived::invalidate(&mut draft);
            session.store.save(collection, &mut draft, now);
        }
        if !walk.is_done() {
            session.store.commit()?;
        }
    }
    for &context in &collection.retired {
        bookmark::discard(session, context)?;
        [context, context.of_receipts()].into_iter().try_for_each(|id| session.store.clear_sync_state(id))?;
    }
    session.store.ledger.contexts.retain(|state| !collection.retired.contains(&state.id));
    session.store.ledger.filled.push(filled);
    collection.retired.clear();
    session.store.commit()
}
