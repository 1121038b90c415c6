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
    version: String,
    catalog: Catalog,
}

impl Source {
    pub fn plan(&self, call: &Call<'_>) -> Result<Plan<'_>, AdapterError> {
        self.plan_on(&mut *connect(&*self.driver, call)?, call)
    }

    fn plan_on(&self, connection: &mut dyn Connection, call: &Call<'_>) -> Result<Plan<'_>, AdapterError> {
        let (dialect, table, domain) = (self.driver.dialect(), &*self.table, Some(call.domain()));
        // A temporary view changes with other schemas, and another file may be attached under an old name.
        if dialect != Dialect::Sqlite || table.schema.is_some() {
            return Plan::new(connection, dialect, table, domain);
        }
        let version = schema_version(connection, "main")?;
        let known = call.scratch::<KnownCatalogs>();
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|it| !Arc::ptr_eq(&it.table, &self.table) || it.version == version);
        if let Some(known) = known.iter().find(|it| Arc::ptr_eq(&it.table, &self.table)) {
            return Plan::from_catalog(known.catalog.clone(), connection, dialect, table, domain);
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

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use super::*;
    use crate::Domain;
    use crate::adapters::sql::Sqlite;
    use crate::connector::Scratch;

    #[test]
    fn a_column_that_is_dropped_between_two_calls_of_a_session_is_missed_at_once() {
        let (driver, domain, scratch) =
            (Sqlite::in_memory().unwrap(), Domain::new("people"), Scratch::default());
        driver.execute("CREATE TABLE people (id integer PRIMARY KEY, name text)").unwrap();
        let table = Arc::new(Table::new("people", ["id"]).columns(["name"]));
        let (source, mut call) = (Source { driver: Arc::new(driver), table }, Call::new("hr", &domain));
        call.scratch = Some(&scratch);
        assert!(source.plan(&call).is_ok() && source.plan(&call).is_ok());
        assert_eq!(call.scratch::<KnownCatalogs>().lock().unwrap().len(), 1);
        source.driver.execute("ALTER TABLE people DROP COLUMN name").unwrap();
        let error = source.plan(&call).err().unwrap().to_string();
        assert!(error.contains(r#"lacks the column "name""#), "{error}");
    }
}
