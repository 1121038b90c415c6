//! How a result names a context.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::config::Context;
use crate::record::{CollectionName, ConnectorName, DomainName, Printable};
use crate::session::client::SyncContext;
use crate::store::{CollectionId, Ledger};

/// Names a context. It displays as `calendar (work)/phone`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Its domain.
    pub domain: DomainName,
    /// Its collection.
    pub collection: CollectionName,
    /// What its user calls the collection, if they have renamed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed: Option<String>,
    /// Its connector.
    pub connector: ConnectorName,
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.renamed.as_deref().unwrap_or(self.collection.as_str()) {
            "" => write!(f, "{}/{}", self.domain, self.connector),
            name => write!(f, "{} ({})/{}", self.domain, Printable(name), self.connector),
        }
    }
}

impl Place {
    pub(super) fn of(context: SyncContext<'_>) -> Self {
        let Context { domain, collection, .. } = &context.client.context;
        Self {
            domain: domain.clone(),
            collection: collection.clone(),
            renamed: context.client.renamed.clone(),
            connector: context.connector.clone(),
        }
    }

    /// A collection's domain and name, with no connector.
    pub(super) fn of_collection(ledger: &Ledger, id: CollectionId) -> Self {
        let state =
            ledger.contexts.iter().find(|state| CollectionId::new(&state.domain, &state.collection) == id);
        let (domain, collection) =
            state.map(|it| (it.domain.clone(), it.collection.clone())).unwrap_or_default();
        Self { renamed: ledger.new_name(&domain, &collection), domain, collection, ..Self::default() }
    }
}
