//! Opening a store.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::PostgresStore;
use super::client::{Password, Pool, Server};
use super::database::Database;
use super::migration::migrate;
use super::schema::{STEPS, Schema};
use super::statements::Statements;
use crate::adapters::relational::{Failure, Result};
use crate::host::Clock;
use crate::store::StoreError;

/// Set on each connection.
///
/// Statistics describe the average user, or are missing, and one user may have a million times the
/// average. So the planner is left one way to run each statement: along the index that gives its order.
const SETTINGS: &str = "
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_sort = off;
    SET jit = off;
    SET max_parallel_workers_per_gather = 0;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '20s';
    SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// How a [`PostgresStore`] is opened.
#[derive(Clone)]
#[must_use]
pub struct PostgresOptions {
    schema: String,
    max_connections: usize,
    timeout: Duration,
    password: Option<Password>,
    clock: Option<Arc<dyn Clock>>,
}

impl PostgresStore {
    /// Opens the schema `hubsync` at an [address](super#addresses), with the default
    /// [options](PostgresOptions::open).
    pub fn open(address: &str) -> std::result::Result<Self, StoreError> {
        Self::options().open(address)
    }

    /// The default options.
    pub fn options() -> PostgresOptions {
        PostgresOptions::default()
    }
}

impl Default for PostgresOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(30);
        Self { schema: "hubsync".into(), max_connections: 10, timeout, password: None, clock: None }
    }
}

impl PostgresOptions {
    /// The schema that the store has to itself: up to 63 lower-case letters, digits and underscores.
    /// Default `hubsync`.
    pub fn schema(self, name: impl Into<String>) -> Self {
        Self { schema: name.into(), ..self }
    }

    /// How many connections the store and its clones may have open. A call holds one for a single
    /// statement, so a few serve many sessions. Default 10.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: count, ..self }
    }

    /// How long a call may take, with waiting for a connection and opening it. Default 30 seconds. A
    /// migration, or removing a user, may take an hour.
    pub fn timeout(self, time: Duration) -> Self {
        Self { timeout: time, ..self }
    }

    /// Each new connection asks `password` for one, such as a short-lived token.
    pub fn password(
        self,
        password: impl Fn() -> std::result::Result<String, Box<dyn Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self { password: Some(Arc::new(password)), ..self }
    }

    /// Runs leases and due times on this clock, in a test. By default they run on the server's, so that
    /// the workers' clocks need not agree.
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Some(Arc::new(clock)), ..self }
    }

    /// Connects to the database at an [address](super#addresses), and makes or migrates the schema. Any
    /// number of processes may do so at once.
    pub fn open(self, address: &str) -> std::result::Result<PostgresStore, StoreError> {
        let (database, schema) = self.prepare(address).map_err(|failure| failure.at("PostgreSQL"))?;
        database.placed(|| migrate(&database, &schema, STEPS))?;
        Ok(PostgresStore::new(database))
    }

    pub(super) fn prepare(self, address: &str) -> Result<(Database, Schema)> {
        if self.max_connections == 0 || self.timeout.is_zero() {
            return Err(Failure::Refused("max_connections and timeout must be more than zero".into()));
        }
        let (schema, server) = (Schema::new(&self.schema)?, Server::new(address, self.password, SETTINGS)?);
        let database = Database {
            place: format!("schema {} at {}", self.schema, server.place()),
            pool: Pool::new(server, self.max_connections),
            sql: Statements::new(&schema),
            timeout: self.timeout,
            clock: self.clock,
        };
        Ok((database, schema))
    }
}

impl fmt::Debug for PostgresOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresOptions")
            .field("schema", &self.schema)
            .field("max_connections", &self.max_connections)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
