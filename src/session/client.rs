//! A user's contexts as one session has them: how to call each, and its rules.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::setup::RegisteredConnector;
use crate::config::{Account, Binding, Context, Domain, Filter, Instance, Level, Settings, User};
use crate::connector::Call;
use crate::reconcile::rules::context::{CollectionRules, ContextRules};
use crate::record::{AccountId, ConnectorName, ServerName, Timestamp};
use crate::store::{CollectionId, ContextId, Entry, Presence, UnmatchedRow};

/// What it takes to call a connector for one context.
#[derive(Clone)]
pub struct ContextClient<'a> {
    pub id: ContextId,
    pub registered: &'a RegisteredConnector,
    pub domain: &'a Domain,
    pub binding: &'a Binding,
    /// What reports call its account.
    pub name: ConnectorName,
    pub account: AccountId,
    pub server: Option<ServerName>,
    pub language: Option<String>,
    pub context: Context,
    /// Whether its folder is one that its account follows.
    pub is_followed: bool,
    /// Any other folder is taken to be present.
    pub presence: Presence,
    /// What its user calls the collection, if they have renamed it.
    pub renamed: Option<String>,
}

pub struct Layout<'a> {
    /// In the order of syncing.
    pub collections: Vec<CollectionRules>,
    pub clients: BTreeMap<ContextId, ContextClient<'a>>,
}

/// One context of a layout. It derefs to its rules.
#[derive(Clone, Copy)]
pub struct SyncContext<'a> {
    pub collection: &'a CollectionRules,
    pub rules: &'a ContextRules,
    pub client: &'a ContextClient<'a>,
}

impl<'a> ContextClient<'a> {
    /// A client that has no place in the ledger yet.
    pub fn new(
        registered: &'a RegisteredConnector,
        (domain, binding): (&'a Domain, &'a Binding),
        (user, account): (&User, &Account),
        context: Context,
    ) -> Self {
        Self {
            id: ContextId::default(),
            registered,
            domain,
            binding,
            name: user.name_of(&account.connector, &account.id),
            account: account.id.clone(),
            server: account.server.clone(),
            language: account.language.clone(),
            context,
            is_followed: false,
            presence: Presence::Present,
            renamed: None,
        }
    }

    pub fn filters(&self) -> &[Filter] {
        self.context.filters.as_ref().unwrap_or(&self.binding.filters)
    }

    pub fn level(&self) -> Level {
        [self.domain.max_level, self.binding.max_level, self.context.level]
            .into_iter()
            .fold(self.registered.settings.max_level, Level::intersect)
    }

    /// The active instances that serve its account.
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.registered.settings.instances.iter().filter(|it| it.active && it.reaches(self.server.as_ref()))
    }

    pub fn call(&self, deadline: Timestamp) -> Call<'_> {
        Call {
            their_name: self.binding.their_name.as_deref(),
            target: self.context.target.clone(),
            filters: self.filters(),
            server: self.server.as_ref(),
            language: self.language.as_deref(),
            deadline: Some(deadline),
            ..Call::new(&self.account, self.domain).with_settings(&self.registered.settings)
        }
    }
}

impl Layout<'_> {
    pub fn collection(&self, id: CollectionId) -> Option<&CollectionRules> {
        self.collections.iter().find(|collection| collection.id == id)
    }

    pub fn contexts<'s>(&'s self, collection: &'s CollectionRules) -> impl Iterator<Item = SyncContext<'s>> {
        let context = move |rules: &'s ContextRules| {
            Some(SyncContext { collection, rules, client: self.clients.get(&rules.id)? })
        };
        collection.contexts.iter().filter_map(context)
    }

    pub fn all_contexts(&self) -> impl Iterator<Item = SyncContext<'_>> {
        self.collections.iter().flat_map(|collection| self.contexts(collection))
    }
}

impl Deref for SyncContext<'_> {
    type Target = ContextRules;

    fn deref(&self) -> &ContextRules {
        self.rules
    }
}

impl SyncContext<'_> {
    /// The guard's limits here.
    pub fn limits(self) -> Settings {
        self.client.binding.guard.over(&self.collection.settings)
    }

    /// What a report calls an entry.
    pub fn describe(self, entry: &Entry) -> String {
        match (entry.record(), entry.body.unmatched().map(UnmatchedRow::fields)) {
            (Some(record), _) if !record.is_hollow => self.domain().describe(&record.fields),
            (None, Some(fields)) if !fields.is_empty() => self.domain().describe(&self.view(&fields)),
            _ => {
                entry.row_id(self.id).map_or_else(|| "a deleted item".to_owned(), |row| format!("item {row}"))
            }
        }
    }
}
