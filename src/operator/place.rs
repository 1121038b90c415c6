//! How a result names a context.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::config::Context;
use crate::record::{CollectionName, ConnectorName, DomainName};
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
    /// Its connector.
    pub connector: ConnectorName,
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.collection.as_str() {
            "" => write!(f, "{}/{}", self.domain, self.connector),
            _ => write!(f, "{} ({})/{}", self.domain, self.collection, self.connector),
        }
    }
}

impl Place {
    pub(super) fn of(context: SyncContext<'_>) -> Self {
        let Context { domain, collection, .. } = &context.client.context;
        Self { domain: domain.clone(), collection: collection.clone(), connector: context.connector.clone() }
    }

    /// A collection's domain and name, with no connector.
    pub(super) fn of_collection(ledger: &Ledger, id: CollectionId) -> Self {
        let state =
            ledger.contexts.iter().find(|state| CollectionId::new(&state.domain, &state.collection) == id);
        let (domain, collection) =
            state.map(|it| (it.domain.clone(), it.collection.clone())).unwrap_or_default();
        Self { domain, collection, ..Self::default() }
    }
}
