//! The driver for PostgreSQL.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::BytesMut;
use postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Row};

use super::{Connection, Dialect, Driver, SqlValue};
use crate::{AdapterError, ErrorKind};

const MOST_IDLE: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

type Open = dyn Fn() -> Result<Client, postgres::Error> + Send + Sync;

/// A PostgreSQL database. It connects when it is first used, and its clones share their connections.
///
/// The client blocks on a runtime of its own, so neither use nor drop it on an async worker thread.
#[derive(Clone)]
pub struct Postgres {
    open: Arc<Open>,
    idle: Arc<Mutex<Vec<Client>>>,
}

impl Postgres {
    /// The database at a `postgresql://` URL or a `host=... user=...` string, without TLS. A statement
    /// may take 30 seconds, unless the address sets `statement_timeout` in its `options`.
    pub fn new(address: &str) -> Result<Self, AdapterError> {
        let mut config: Config = address.parse().map_err(AdapterError::misconfigured)?;
        config.options(&format!("-c statement_timeout=30s {}", config.get_options().unwrap_or_default()));
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        Ok(Self::connect_with(move || config.connect(NoTls)))
    }

    /// The database that `open` connects to, with the host's own TLS, credentials and timeouts.
    pub fn connect_with(open: impl Fn() -> Result<Client, postgres::Error> + Send + Sync + 'static) -> Self {
        Self { open: Arc::new(open), idle: Arc::default() }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Client>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}

impl Driver for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn connect(&self) -> Result<Box<dyn Connection + '_>, AdapterError> {
        // The server may have closed a connection while it lay idle.
        let alive = |mut client: Client| client.is_valid(CONNECT_TIMEOUT).is_ok().then_some(client);
        let client = std::iter::from_fn(|| self.idle().pop()).find_map(alive);
        let client = client.map_or_else(|| (self.open)(), Ok).map_err(classify)?;
        Ok(Box::new(Lent { client: Some(client), pool: self }))
    }
}

struct Lent<'a> {
    client: Option<Client>,
    pool: &'a Postgres,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut idle = self.pool.idle();
        if idle.len() < MOST_IDLE {
            idle.extend(self.client.take());
        }
    }
}

impl Connection for Lent<'_> {
    fn query(&mut self, sql: &str, parameters: &[SqlValue]) -> Result<Vec<Vec<SqlValue>>, AdapterError> {
        let client = self.client.as_mut().ok_or_else(|| AdapterError::retry("the connection is closed"))?;
        let parameters: Vec<_> = parameters.iter().map(Parameter).collect();
        let parameters: Vec<_> = parameters.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = client.query(sql, &parameters).map_err(classify)?;
        let values = |row: &Row| (0..row.len()).map(|column| value(row, column)).collect();
        rows.iter().map(values).collect::<Result<_, _>>().map_err(AdapterError::misconfigured)
    }
}

fn value(row: &Row, column: usize) -> Result<SqlValue, postgres::Error> {
    let value = match row.columns().get(column).map(postgres::Column::type_) {
        Some(&Type::BYTEA) => row.try_get::<_, Option<_>>(column)?.map(SqlValue::Bytes),
        Some(&Type::INT8) => row.try_get::<_, Option<_>>(column)?.map(SqlValue::Integer),
        Some(&Type::INT4) => row.try_get::<_, Option<i32>>(column)?.map(|n| SqlValue::Integer(n.into())),
        _ => row.try_get::<_, Option<_>>(column)?.map(SqlValue::Text),
    };
    Ok(value.unwrap_or(SqlValue::Null))
}

/// Travels as text, so that the server parses it as whatever type the column has.
#[derive(Debug)]
struct Parameter<'a>(&'a SqlValue);

impl ToSql for Parameter<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self.0 {
            SqlValue::Null => return Ok(IsNull::Yes),
            SqlValue::Bytes(bytes) => out.extend_from_slice(bytes),
            other => out.extend_from_slice(other.to_text().unwrap_or_default().as_bytes()),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        if matches!(self.0, SqlValue::Bytes(_)) { Format::Binary } else { Format::Text }
    }

    to_sql_checked!();
}

fn classify(error: postgres::Error) -> AdapterError {
    let Some(refusal) = error.as_db_error() else { return AdapterError::retry(error) };
    let kind = match refusal.code().code().split_at_checked(2).unwrap_or_default() {
        // Bad data, a constraint, a view's check, a size limit, a trigger's own exception.
        ("22" | "23" | "44" | "54" | "P0", _) => ErrorKind::Rejected,
        // Unsupported, read-only, credentials, no such database, schema, table or right.
        ("0A" | "28" | "3D" | "3F" | "42", _) | ("25", "006") | ("55", "000") => ErrorKind::Misconfigured,
        _ => ErrorKind::Retry,
    };
    AdapterError::new(kind, refusal.message())
}
