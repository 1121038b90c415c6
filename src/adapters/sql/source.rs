//! A table and its database, which the connector and its feeds share.

use std::sync::{Arc, Mutex, PoisonError};

use super::catalog::{Catalog, schema_version};
use super::driver::connect;
use super::plan::Plan;
use super::rows::Access;
use super::{Connection, Dialect, Driver, Table};
use crate::{AdapterError, Call};

#[derive(Clone)]
pub(super) struct Source {
    pub driver: Arc<dyn Driver>,
    pub table: Arc<Table>,
}

/// Reading SQLite's catalogue costs more than most calls' own work, so a session does that again only after a change.
type KnownCatalogs = Mutex<Vec<KnownCatalog>>;

struct KnownCatalog {
    table: Arc<Table>,
    version: [String; 1],
    catalog: Catalog,
}

impl Source {
    pub fn plan(&self, call: &Call<'_>) -> Result<Plan<'_>, AdapterError> {
        self.plan_on(&mut *connect(&*self.driver, call)?, call)
    }

    fn plan_on(&self, connection: &mut dyn Connection, call: &Call<'_>) -> Result<Plan<'_>, AdapterError> {
        let (dialect, table, domain) = (self.driver.dialect(), &*self.table, Some(call.domain()));
        if dialect != Dialect::Sqlite {
            return Plan::new(connection, dialect, table, domain);
        }
        let version = schema_version(connection, table.schema.as_deref().unwrap_or("main"))?;
        let known = call.scratch::<KnownCatalogs>();
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|it| !Arc::ptr_eq(&it.table, &self.table) || it.version == version);
        if let Some(known) = known.iter().find(|it| Arc::ptr_eq(&it.table, &self.table)) {
            return Plan::by(known.catalog.clone(), connection, dialect, table, domain);
        }
        let plan = Plan::new(connection, dialect, table, domain)?;
        known.push(KnownCatalog { table: self.table.clone(), version, catalog: plan.catalog.clone() });
        Ok(plan)
    }

    /// As [`access`](Self::access), for a call that has its plan.
    pub fn access_by<T>(
        &self,
        plan: &Plan<'_>,
        call: &Call<'_>,
        work: impl FnOnce(&mut Access<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        work(&mut Access { connection: &mut *connect(&*self.driver, call)?, plan, call })
    }

    pub fn access<T>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(&mut Access<'_>) -> Result<T, AdapterError>,
    ) -> Result<T, AdapterError> {
        let mut connection = connect(&*self.driver, call)?;
        let plan = self.plan_on(&mut *connection, call)?;
        work(&mut Access { connection: &mut *connection, plan: &plan, call })
    }
}
