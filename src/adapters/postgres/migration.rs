//! Bringing a schema from one format to the next.

use super::client::{Connection, Deadline, Fault};
use super::database::{Database, LONG_TIMEOUT};
use super::schema::Schema;
use crate::adapters::relational::{Failure, Result};

/// These hold no data, so every migration replaces them. A change to them needs a step, if only an
/// empty one.
const DERIVED: [&str; 2] = [include_str!("functions.sql"), include_str!("views.sql")];

/// What a schema holds.
enum Found {
    Nothing,
    EmptySchema,
    Format(usize),
}

/// Takes the steps that the schema has not had, all or none. If there are none, it neither writes
/// nor locks.
pub(super) fn migrate(database: &Database, schema: &Schema, steps: &[&str]) -> Result<()> {
    let soon = Deadline::after(database.timeout);
    database.pool.lend(soon)?.with(soon, |connection| {
        let result = migrate_on(connection, schema, steps, soon);
        if result.is_err() {
            connection.close();
        }
        Ok::<_, Fault>(result)
    })?
}

fn migrate_on(connection: &mut Connection, schema: &Schema, steps: &[&str], soon: Deadline) -> Result<()> {
    if matches!(inspect(connection, schema, steps, soon)?, Found::Format(found) if found == steps.len()) {
        return Ok(());
    }
    let deadline = Deadline::after(LONG_TIMEOUT);
    let lock =
        format!("BEGIN; SELECT pg_advisory_xact_lock(hashtext('hubsync'), hashtext('{}'))", schema.name());
    connection.batch(&lock, deadline)?;
    // Another process may just have done the same.
    let (first, taken) = match inspect(connection, schema, steps, deadline)? {
        Found::Format(found) if found == steps.len() => return Ok(connection.batch("COMMIT", deadline)?),
        // Commits read this table, so they wait, and then those of an earlier release fail.
        Found::Format(found) => ("LOCK TABLE {s}.data_format", found),
        Found::EmptySchema => ("", 0),
        Found::Nothing => ("CREATE SCHEMA {s}", 0),
    };
    let last =
        format!("DELETE FROM {{s}}.data_format; INSERT INTO {{s}}.data_format VALUES ({})", steps.len());
    let script = [&[first], &steps[taken..], &DERIVED, &[&last, "COMMIT"]].concat().join(";\n");
    Ok(connection.batch(&schema.fill(&script), deadline)?)
}

fn inspect(
    connection: &mut Connection,
    schema: &Schema,
    steps: &[&str],
    deadline: Deadline,
) -> Result<Found> {
    let sql = "SELECT current_setting('server_version_num')::int >= 120000
                AND current_setting('server_encoding') = 'UTF8',
            (SELECT ARRAY(SELECT relname::text FROM pg_catalog.pg_class WHERE relnamespace = n.oid)
                FROM pg_catalog.pg_namespace n WHERE nspname = $1)";
    let row = connection.query(sql, &[&schema.name()], deadline)?.pop();
    let found = row.map(|row| Ok::<_, Failure>((row.try_get(0)?, row.try_get::<_, Option<Vec<String>>>(1)?)));
    let refused = |why: &str| Err(Failure::Refused(why.into()));
    match found.transpose()? {
        None | Some((false, _)) => refused("the store needs PostgreSQL 12 or later, and a database in UTF8"),
        Some((true, None)) => Ok(Found::Nothing),
        Some((true, Some(tables))) if tables.is_empty() => Ok(Found::EmptySchema),
        Some((true, Some(tables))) if tables.iter().any(|table| table == "data_format") => {
            let row =
                connection.query(&schema.fill("SELECT version FROM {s}.data_format"), &[], deadline)?.pop();
            match row.and_then(|row| usize::try_from(row.try_get::<_, i32>(0).ok()?).ok()) {
                None | Some(0) => Err(Failure::Corrupt("it has no format version".into())),
                Some(found) if found > steps.len() => Err(Failure::TooNew { found, known: steps.len() }),
                Some(found) => Ok(Found::Format(found)),
            }
        }
        Some(_) => refused("it holds tables that are not the store's; give the store a schema of its own"),
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the server is named by the environment")]
mod tests {
    use super::*;
    use crate::postgres::PostgresStore;
    use crate::postgres::schema::STEPS;

    const ADD_COLUMN: &str = "ALTER TABLE {s}.data_users ADD COLUMN visits integer NOT NULL DEFAULT 0";
    const COUNT_VISIT: &str = "UPDATE {s}.data_users SET visits = visits + 1";

    #[test]
    #[ignore = "needs the server that tests/run.sh starts"]
    fn later_steps_are_taken_in_order_once_and_all_or_none() {
        let options = PostgresStore::options().schema(format!("steps_{}", uuid::Uuid::new_v4().simple()));
        let (database, schema) = options.prepare(&std::env::var("HUBSYNC_POSTGRES").unwrap()).unwrap();
        let numbers = |sql| database.column::<i32>(&schema.fill(sql), &[]).unwrap();
        migrate(&database, &schema, STEPS).unwrap();
        numbers("INSERT INTO {s}.data_users (id, enabled, document) VALUES ('ada', true, '')");

        migrate(&database, &schema, &[STEPS, &[ADD_COLUMN, "DROP TABLE nothing"]].concat()).unwrap_err();
        assert_eq!(numbers("SELECT version FROM {s}.data_format"), [STEPS.len() as i32]);

        let later = [STEPS, &[ADD_COLUMN, COUNT_VISIT]].concat();
        migrate(&database, &schema, &later).unwrap();
        migrate(&database, &schema, &later).unwrap();
        assert_eq!(numbers("SELECT visits FROM {s}.data_users"), [1]);
        assert!(matches!(migrate(&database, &schema, STEPS), Err(Failure::TooNew { .. })));
        numbers("DROP SCHEMA {s} CASCADE");
    }
}
