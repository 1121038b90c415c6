//! From a hub's configuration and a user's accounts to the collections and contexts of one session.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bound, Error, Plug, Session, Setup};
use crate::config::{Binding, Context, Domain, Filter, FilteredOut, Instance, Level, Operations, busy};
use crate::connector::delta::SyncState;
use crate::connector::{Call, Capabilities};
use crate::reconcile::{Collection, Side, Translator, terms, tidy, track_record};
use crate::record::{AccountId, CollectionName, ConnectorName, Digest, DomainName, ServerName, Timestamp};
use crate::report::Status;
use crate::store::{CollectionId, ContextId, ContextState, Key, Lookup, Scan, Shape};

/// What it takes to call a connector for one context.
pub struct Endpoint<'a> {
    pub id: ContextId,
    pub plug: &'a Plug,
    pub domain: &'a Domain,
    pub binding: &'a Binding,
    pub account: AccountId,
    pub server: Option<ServerName>,
    language: Option<String>,
    pub context: Context,
}

pub struct Layout<'a> {
    /// In the order of syncing.
    pub collections: Vec<Collection>,
    endpoints: BTreeMap<ContextId, Endpoint<'a>>,
}

/// One context, with all that is known about it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub collection: &'a Collection,
    pub side: &'a Side,
    pub endpoint: &'a Endpoint<'a>,
}

impl Endpoint<'_> {
    fn filters(&self) -> &[Filter] {
        self.context.filters.as_ref().unwrap_or(&self.binding.filters)
    }

    fn level(&self) -> Level {
        [self.domain.max_level, self.binding.max_level, self.context.level]
            .into_iter()
            .fold(self.plug.settings.max_level, Level::intersect)
    }

    /// The active instances that serve its account.
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.plug.settings.instances.iter().filter(|it| it.active && it.reaches(self.server.as_ref()))
    }

    pub fn call(&self, deadline: Timestamp) -> Call<'_> {
        Call {
            their_name: self.binding.their_name.as_deref(),
            target: self.context.target.clone(),
            filters: self.filters(),
            server: self.server.as_ref(),
            language: self.language.as_deref(),
            deadline: Some(deadline),
            ..Call::new(&self.account, self.domain).with_settings(&self.plug.settings)
        }
    }
}

/// Hashes of where a connector keeps a domain and of that place's alias, if the host has said. Its own name
/// for the domain is part of each, since it can choose a collection or a type of row.
fn location(setup: &Setup, connector: &ConnectorName, domain: &DomainName) -> Option<(i64, Option<i64>)> {
    let settings = &setup.plug(connector)?.settings;
    let binding = setup.bound(domain)?.bindings.iter().find(|binding| binding.connector == *connector)?;
    let their_name = binding.their_name.as_deref().unwrap_or(domain.as_str());
    let hash = |name: &String| Key::new(&Digest::new("location").text(name).text(their_name)).0;
    Some((hash(settings.locations.get(domain)?), settings.location_aliases.get(domain).map(hash)))
}

impl Layout<'_> {
    pub fn sites<'s>(&'s self, collection: &'s Collection) -> impl Iterator<Item = Site<'s>> {
        collection
            .sides
            .iter()
            .filter_map(move |side| Some(Site { collection, side, endpoint: self.endpoints.get(&side.id)? }))
    }

    pub fn all_sites(&self) -> impl Iterator<Item = Site<'_>> {
        self.collections.iter().flat_map(|collection| self.sites(collection))
    }
}

impl<'a> Session<'a> {
    /// The user's contexts in order of domain and priority, each matched with its state in the ledger.
    pub(super) fn endpoints(&mut self) -> Result<Vec<Endpoint<'a>>, Error> {
        let (setup, mut endpoints) = (self.setup, Vec::new());
        self.retire_relocated();
        for (bound, binding) in
            setup.domains.iter().flat_map(|bound| bound.bindings.iter().map(move |binding| (bound, binding)))
        {
            let account =
                self.user.accounts.iter().find(|account| account.connector == binding.connector).cloned();
            let (Some(account), Some(plug)) = (account, setup.plug(&binding.connector)) else { continue };
            for context in account.contexts_in(&binding.domain) {
                // The domain may have changed since the user was stored.
                let place = format!(
                    "user {:?}: context of {:?} in {:?}",
                    self.user.id, binding.connector, binding.domain
                );
                context
                    .filters
                    .iter()
                    .flatten()
                    .try_for_each(|filter| filter.check(&bound.domain))
                    .map_err(|e| e.within(&place))?;
                context
                    .mapping
                    .iter()
                    .try_for_each(|mapping| mapping.check(&bound.domain))
                    .map_err(|e| e.within(&place))?;
                let id = self.context_id(binding, &account.id, &context);
                endpoints.push(Endpoint {
                    id,
                    plug,
                    domain: &bound.domain,
                    binding,
                    account: account.id.clone(),
                    server: account.server.clone(),
                    language: account.language.clone(),
                    context,
                });
            }
        }
        self.retire_all_but(&endpoints);
        Ok(endpoints)
    }

    fn context_id(&mut self, binding: &Binding, account: &AccountId, context: &Context) -> ContextId {
        let states = &mut self.work.ledger.contexts;
        let is_it = |state: &&ContextState| {
            (&state.connector, &state.account, &state.domain)
                == (&binding.connector, account, &binding.domain)
                && (&state.collection, &state.target, state.retired)
                    == (&context.collection, &context.target, false)
        };
        if let Some(state) = states.iter().find(is_it) {
            return state.id;
        }
        let id = ContextId(states.iter().map(|state| state.id.0).max().unwrap_or(0).saturating_add(1));
        let (location, alias) = location(self.setup, &binding.connector, &binding.domain).unzip();
        states.push(ContextState {
            id,
            connector: binding.connector.clone(),
            account: account.clone(),
            domain: binding.domain.clone(),
            collection: context.collection.clone(),
            target: context.target.clone(),
            location,
            location_alias: alias.flatten(),
            ..ContextState::default()
        });
        id
    }

    /// Retires the contexts whose connectors now reach other data, where their rows would all seem deleted.
    fn retire_relocated(&mut self) {
        let (ledger, mut relocated) = (&mut self.work.ledger, BTreeSet::new());
        for state in &mut ledger.contexts {
            let Some((now, alias)) = location(self.setup, &state.connector, &state.domain) else { continue };
            let is_same = |last| last == now || Some(last) == alias;
            if state.location.is_none_or(is_same) || state.location_alias.is_some_and(is_same) {
                (state.location, state.location_alias) = (Some(now), alias);
            } else if !state.retired {
                state.retired = true;
                relocated.insert(state.connector.clone());
            }
        }
        // What a connector kept about the old data would mislead it, unless a context is still there.
        relocated
            .retain(|name| ledger.contexts.iter().all(|state| state.connector != *name || state.retired));
        ledger.accounts.retain(|account| !relocated.contains(&account.connector));
    }

    /// A context is retired when its user gives it up, but not when this hub merely lacks its connector.
    fn retire_all_but(&mut self, endpoints: &[Endpoint<'_>]) {
        let (accounts, ledger) = (&self.user.accounts, &mut self.work.ledger);
        let is_kept = |connector: &_, id: &_| {
            accounts.iter().any(|account| account.connector == *connector && account.id == *id)
        };
        ledger.accounts.retain(|state| is_kept(&state.connector, &state.account));
        for state in ledger
            .contexts
            .iter_mut()
            .filter(|state| endpoints.iter().all(|endpoint| endpoint.id != state.id))
        {
            let is_bound = endpoints
                .iter()
                .any(|e| e.binding.connector == state.connector && e.binding.domain == state.domain);
            state.retired |= is_bound || !is_kept(&state.connector, &state.account);
        }
    }

    /// Asks each context that may be called what it can do.
    pub(super) fn ask_capabilities(
        &mut self,
        endpoints: &[Endpoint<'_>],
    ) -> Result<BTreeMap<ContextId, Capabilities>, Error> {
        let mut answers = BTreeMap::new();
        for endpoint in endpoints {
            let rest = self.agenda.resting.get(&endpoint.id).copied();
            self.run(endpoint.id).report.status = match self.work.context(endpoint.id).retry_at.max(rest) {
                _ if self.agenda.skipped.contains(&endpoint.id) => Status::Off,
                _ if !endpoint.plug.settings.enabled || endpoint.level() == Level::None => Status::Off,
                Some(time) if time > self.started => Status::Waiting(time),
                _ => Status::Synced,
            };
            self.guarded_at(endpoint, |session| {
                answers.insert(
                    endpoint.id,
                    session.call(endpoint, |connector, call| connector.capabilities(call))?,
                );
                Ok(())
            })?;
        }
        Ok(answers)
    }

    /// A context that has not said what it can do is taken to hold what it held before.
    pub(super) fn lay_out(
        &mut self,
        endpoints: Vec<Endpoint<'a>>,
        mut answers: BTreeMap<ContextId, Capabilities>,
    ) -> Layout<'a> {
        let mut collections = Vec::new();
        for bound in &self.setup.domains {
            let states = self.work.ledger.contexts.iter().filter(|state| state.domain == bound.domain.name);
            let names: BTreeSet<CollectionName> = states.map(|state| state.collection.clone()).collect();
            for name in names {
                let own = endpoints
                    .iter()
                    .filter(|e| e.binding.domain == bound.domain.name && e.context.collection == name);
                let sides = own
                    .map(|endpoint| self.side(bound, endpoint, &endpoints, answers.remove(&endpoint.id)))
                    .collect();
                let retired = self
                    .work
                    .ledger
                    .contexts
                    .iter()
                    .filter(|s| s.retired && s.domain == bound.domain.name && s.collection == name);
                let refers =
                    |other: &Bound| other.domain.references().any(|(_, target)| *target == bound.domain.name);
                collections.push(Collection {
                    id: CollectionId::new(&bound.domain.name, &name),
                    domain: bound.domain.clone(),
                    sides,
                    retired: retired.map(|state| state.id).collect(),
                    is_referred_to: self.setup.domains.iter().any(refers),
                    settings: self.setup.settings.clone(),
                });
            }
        }
        Layout {
            collections,
            endpoints: endpoints.into_iter().map(|endpoint| (endpoint.id, endpoint)).collect(),
        }
    }

    fn side(
        &mut self,
        bound: &Bound,
        endpoint: &Endpoint<'_>,
        all: &[Endpoint<'_>],
        answer: Option<Capabilities>,
    ) -> Side {
        let (binding, level, state) = (endpoint.binding, endpoint.level(), self.work.context(endpoint.id));
        if state.level != Some(level) {
            state.previous_level = state.level.replace(level);
        }
        if let Some(capabilities) = &answer {
            state.shape = Shape { fields: capabilities.fields.clone(), limits: capabilities.limits.clone() };
        }
        let (mut targets, mut withheld) = (BTreeMap::new(), BTreeSet::new());
        for (field, domain) in bound.domain.references() {
            let own = all.iter().filter(|other| {
                other.binding.connector == binding.connector && other.binding.domain == *domain
            });
            match own.min_by_key(|other| other.context.collection != endpoint.context.collection) {
                Some(target) => _ = targets.insert(field.clone(), target.id),
                None => _ = withheld.insert(field.clone()),
            }
        }
        let mapping = endpoint.context.mapping.as_ref().unwrap_or(&binding.mapping);
        let translator = Translator::new(bound.domain.clone(), mapping, state.shape.clone(), withheld);
        // A copy that cannot be marked as free has to go, or it would go on blocking its time.
        let cannot_mark_free = binding.busy_only.is_some()
            && busy::FREE.iter().any(|(field, _)| !translator.holds(&(*field).into()));
        let existence = Operations::CREATE | Operations::DELETE;
        let (gives, receives) =
            match (binding.owns_existence, bound.bindings.iter().any(|other| other.owns_existence)) {
                (true, _) => (binding.gives, binding.receives.without(existence)),
                (false, true) => (binding.gives.without(existence), binding.receives),
                (false, false) => (binding.gives, binding.receives),
            };
        let mut side = Side {
            id: endpoint.id,
            connector: binding.connector.clone(),
            level,
            gives: if level.gives() { gives } else { Operations::NONE },
            receives: if level.receives() { receives } else { Operations::NONE },
            untaken: binding.untaken,
            filtered_out: if cannot_mark_free { FilteredOut::Retract } else { binding.filtered_out },
            owns_existence: binding.owns_existence,
            filters: endpoint.filters().to_vec(),
            is_busy_only: binding.busy_only.is_some(),
            lens: terms::lens(&translator),
            translator,
            targets,
            capabilities: answer.unwrap_or_default(),
            terms: Default::default(),
            track_record: Default::default(),
        };
        side.terms = terms::advance(&side, &state.terms);
        if side.terms != state.terms {
            (state.terms, state.scan) = (side.terms.clone(), Scan::All);
            state.track_record = track_record::reset(std::mem::take(&mut state.track_record));
        }
        side.track_record = state.track_record.clone();
        side
    }

    /// After a change of configuration, works out every entry's keys and due times again. This is also
    /// how a new context is filled, and how a retired one's links are dropped.
    pub(super) fn fill(&mut self, collection: &Collection) -> Result<(), Error> {
        let filled = (collection.id, terms::fingerprint(collection));
        if self.work.ledger.filled.contains(&filled) && collection.retired.is_empty() {
            return Ok(());
        }
        self.work.ledger.filled.retain(|(id, _)| *id != collection.id);
        let (mut after, limit) = (None, self.setup.settings.page_size);
        loop {
            self.checkpoint()?;
            let (mut page, now) = (
                self.work.load(&Lookup::Collection { collection: collection.id, after, limit })?,
                self.now(),
            );
            for draft in &mut page {
                tidy::invalidate(draft);
                self.work.save(collection, draft, now);
            }
            if page.len() < limit {
                break;
            }
            after = page.last().map(|draft| draft.id);
            self.work.commit()?;
        }
        for context in &collection.retired {
            self.drop_bookmark(*context)?;
            for id in [*context, context.of_receipts()] {
                let state = self.setup.store.sync_state(&self.user.id, id)?;
                self.work.pending.sync_states.push((id, state.diff(&SyncState::new())));
            }
        }
        self.work.ledger.contexts.retain(|state| !collection.retired.contains(&state.id));
        self.work.ledger.filled.push(filled);
        self.work.commit()
    }
}
