//! From a hub's configuration and a user's accounts to the collections and contexts of one session.

use std::collections::{BTreeMap, BTreeSet};

use super::{bookmark, opening};
use crate::config::{Account, Binding, Context, Domain, Level, User};
use crate::connector::Capabilities;
use crate::reconcile::collections::side;
use crate::reconcile::groups::forms;
use crate::reconcile::rules::context::CollectionRules;
use crate::reconcile::rules::lifetime::{Location, Wanted};
use crate::reconcile::rules::resolve::Configured;
use crate::reconcile::rules::sharing::Sharing;
use crate::reconcile::rules::{lifetime, resolve, revision, sharing};
use crate::reconcile::{derived, uids, upgrade};
use crate::record::{AccountId, ConnectorName, Digest, DomainName};
use crate::report::Status;
use crate::session::client::{ContextClient, Layout};
use crate::session::commit::walk::Walk;
use crate::session::error::Error;
use crate::session::schedule::clock;
use crate::session::setup::{DomainBindings, Setup};
use crate::session::state::Session;
use crate::store::{CollectionId, ContextId, ContextState, Key, Ledger, Presence};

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

/// An account's contexts in a domain: those that it was given, and one for each folder that it follows.
fn contexts(ledger: &Ledger, account: &Account, domain: &DomainName) -> Vec<(Context, Option<Presence>)> {
    let (patterns, given): (Vec<_>, Vec<_>) =
        account.contexts_in(domain).into_iter().partition(|it| account.follows_with(it));
    let mut all = Vec::from_iter(given.into_iter().map(|context| (context, None)));
    let Some((pattern, wanted)) = patterns.first().zip(account.follow.as_ref()) else { return all };
    for folder in ledger.folders(&account.connector, &account.id) {
        let is_given = |(it, _): &(Context, _)| {
            it.collection == folder.collection || it.target.as_ref() == Some(&folder.target)
        };
        if folder.domains.contains(domain) && side::is_followed(wanted, folder) && !all.iter().any(is_given) {
            let level =
                pattern.level.intersect(if folder.is_read_only { Level::OutboundOnly } else { Level::Full });
            all.push((
                pattern.clone().collection(&folder.collection).target(&folder.target).level(level),
                Some(folder.presence),
            ));
        }
    }
    all
}

/// The user's contexts in order of domain and priority, each matched with its state in the ledger.
pub fn clients<'a>(session: &mut Session<'a>) -> Result<Vec<ContextClient<'a>>, Error> {
    let (setup, user, mut clients) = (session.setup, &session.user, Vec::new());
    let (now, ledger) =
        (clock::believed(session.started, session.store.previous_time), &mut session.store.ledger);
    let is_gone = |name: &ConnectorName| {
        setup.connector(name).is_none() && user.accounts.iter().all(|it| it.connector != *name)
    };
    lifetime::retire_relocated(ledger, |state| location(setup, &state.connector, &state.domain));
    for (domain, binding) in
        setup.domains.iter().flat_map(|it| it.bindings.iter().map(|binding| (&*it.domain, binding)))
    {
        let Some(registered) = setup.connector(&binding.connector) else { continue };
        for account in user.accounts.iter().filter(|account| account.connector == binding.connector) {
            for (context, presence) in contexts(ledger, account, &binding.domain) {
                // The domain may have changed since the user was stored.
                let place = format_args!(
                    "user {:?}: context of {:?} in {:?}",
                    user.id, binding.connector, binding.domain
                );
                context.check(domain).map_err(|error| error.within(place))?;
                let wanted = Wanted {
                    account,
                    context: &context,
                    location: location(setup, &binding.connector, &binding.domain),
                };
                lifetime::adopt_renamed(ledger, &wanted, is_gone);
                clients.push(ContextClient {
                    id: lifetime::id_of(ledger, &wanted, now),
                    is_followed: presence.is_some(),
                    presence: presence.unwrap_or_default(),
                    renamed: ledger.new_name(&context.domain, &context.collection),
                    ..ContextClient::new(registered, (domain, binding), (user, account), context)
                });
            }
        }
    }
    let active = Vec::from_iter(clients.iter().map(|it| (it.id, it.binding)));
    for dormant in lifetime::set_aside_all_but(ledger, &user.accounts, &active, (&setup.settings, now)) {
        bookmark::discard(session, dormant)?;
        session.store.clear_sync_state(dormant)?;
    }
    Ok(clients)
}

/// Asks each context that may be called what it can do. One that has returned with other data starts afresh.
pub fn ask_capabilities<'a>(
    session: &mut Session<'a>,
    clients: &mut Vec<ContextClient<'a>>,
) -> Result<BTreeMap<ContextId, Capabilities>, Error> {
    let mut answers = BTreeMap::new();
    for at in 0..clients.len() {
        let client = &clients[at];
        let rest = session.agenda.resting.get(&client.id).copied();
        let listing =
            session.survey.statuses.get(&(client.name.clone(), client.context.domain.clone())).cloned();
        session.report(client.id).status = match session.store.state(client.id).retry_at.max(rest) {
            _ if session.agenda.skipped.contains(&client.id) => Status::Off,
            _ if !client.registered.settings.enabled || client.level() == Level::None => Status::Off,
            _ if matches!(client.presence, Presence::Removed(_)) => Status::Off,
            _ if client.presence != Presence::Present => Status::Missing,
            Some(time) if time > session.started => Status::Waiting(time),
            // A system that could not list its folders is not asked about each of them.
            _ => listing.filter(|_| client.is_followed).unwrap_or_default(),
        };
        let answer = session.try_step(client, |session| opening::open(session, client))?;
        if session.store.state(client.id).retired {
            *clients = self::clients(session)?;
        }
        answers.extend(answer.map(|answer| (clients[at].id, answer)));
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
    let mut reconfigured = Vec::new();
    for bound in &setup.domains {
        let domain = &bound.domain;
        let states = session.store.ledger.contexts.iter().filter(|state| state.domain == domain.name);
        for name in BTreeSet::from_iter(states.map(|state| state.collection.clone())) {
            let own =
                clients.iter().filter(|it| it.binding.domain == domain.name && it.context.collection == name);
            let rules = |it: &ContextClient<'_>| {
                let state = session.store.state(it.id);
                let scanned_under = state.last_scan.map(|_| state.config.clone());
                let rules = resolve::context_rules(
                    configured(bound, &session.user, it, &clients),
                    answers.remove(&it.id),
                    state,
                );
                if scanned_under.is_some_and(|config| config != rules.config) {
                    reconfigured.push(it.id);
                }
                rules
            };
            let contexts = own.map(rules).collect();
            let states = session
                .store
                .ledger
                .contexts
                .iter()
                .filter(|it| it.domain == domain.name && it.collection == name);
            let ids = |is_it: fn(&ContextState) -> bool| {
                states.clone().filter(|it| is_it(it)).map(|it| it.id).collect()
            };
            let refers =
                |other: &DomainBindings| other.domain.references().any(|(_, target)| *target == domain.name);
            collections.push(CollectionRules {
                id: CollectionId::new(&domain.name, &name),
                domain: domain.clone(),
                contexts,
                dormant: ids(ContextState::is_dormant),
                dormant_sharing: states
                    .clone()
                    .filter(|it| it.is_dormant())
                    .filter_map(|state| {
                        let binding = bound.bindings.iter().find(|it| it.connector == state.connector)?;
                        Some((state.id, sharing_of(binding, domain, &session.user, &state.account)?))
                    })
                    .collect(),
                retired: ids(|state| state.retired),
                bridges_groups: false,
                is_referred_to: setup.domains.iter().any(refers),
                settings: setup.settings.clone(),
            });
        }
    }
    for context in reconfigured {
        session.report(context).scan_cause =
            Some("its fields, their limits or its settings have changed".into());
    }
    // References cross collections, so every one is brought up to date before any is synced.
    collections.iter_mut().try_for_each(|collection| bring_up_to_date(session, collection))?;
    Ok(Layout { collections, clients: clients.into_iter().map(|client| (client.id, client)).collect() })
}

fn sharing_of(binding: &Binding, domain: &Domain, user: &User, account: &AccountId) -> Option<Sharing> {
    Some(Sharing::new(
        sharing::space(&binding.connector, &binding.domain),
        binding.deleters(domain)?,
        user,
        account,
    ))
}

fn configured<'a>(
    bound: &'a DomainBindings,
    user: &User,
    client: &'a ContextClient<'_>,
    all: &[ContextClient<'_>],
) -> Configured<'a> {
    let binding = client.binding;
    // A reference points into the account's collection of the same name, or else into its first.
    let target = |domain: &DomainName| {
        let own = all.iter().filter(|it| it.name == client.name && it.binding.domain == *domain);
        own.min_by_key(|it| it.context.collection != client.context.collection).map(|it| it.id)
    };
    Configured {
        domain: &bound.domain,
        binding,
        name: client.name.clone(),
        fields: client.registered.connector.fields(client.domain),
        sharing: sharing_of(binding, client.domain, user, &client.account),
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
