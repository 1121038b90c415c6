//! The tables and views, and bringing them from one format to the next.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::failure::{Failure, Result};

/// Step `n` turns format `n` into format `n + 1`, and format 0 has no tables. A step that has been
/// released is never changed.
pub(super) const STEPS: &[&str] = &[include_str!("tables.sql"), include_str!("format_2.sql")];

/// The tables of the latest format that hold a user's state.
pub(super) const USER_TABLES: &[&str] = &[
    "accounts",
    "sync_marks",
    "ledgers",
    "account_states",
    "contexts",
    "sync_states",
    "entries",
    "links",
    "rows",
    "marks",
    "keys",
    "staged_keys",
    "references",
    "shares",
    "journal",
    "history",
];

/// The tables that format 1 lacks, each with the format that brought it.
const LATER_TABLES: &[(&str, usize)] = &[("account_states", 2), ("shares", 2)];

/// What every name in the database starts with. It is safe to put into SQL.
#[derive(Clone, Debug)]
pub(super) struct Prefix(String);

impl Prefix {
    pub fn new(prefix: &str) -> Result<Self> {
        let plain = prefix.starts_with(|first: char| first.is_ascii_alphabetic())
            && prefix.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if plain && prefix.len() <= 32 && !prefix.to_ascii_lowercase().starts_with("sqlite_") {
            Ok(Self(prefix.into()))
        } else {
            Err(Failure::Refused(format!(
                "{prefix:?} cannot be a table prefix: use a letter and up to 31 letters, digits and \
                 underscores, not starting with sqlite_"
            )))
        }
    }

    /// Puts the prefix in place of each `{p}`.
    pub fn fill(&self, sql: &str) -> String {
        sql.replace("{p}", &self.0)
    }

    /// The names of all tables of a format.
    pub fn tables(&self, format: usize) -> impl Iterator<Item = String> {
        let is_there = move |table: &&&str| {
            LATER_TABLES.iter().all(|(later, since)| later != *table || *since <= format)
        };
        ["format", "users"]
            .iter()
            .chain(USER_TABLES)
            .filter(is_there)
            .map(|table| format!("{}data_{table}", self.0))
    }
}

fn has_table(connection: &Connection, name: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?1 COLLATE NOCASE";
    Ok(connection.prepare_cached(sql)?.exists([name])?)
}

/// The database's format, unless it is later than `steps` lead to. It writes nothing.
pub(super) fn format(connection: &Connection, prefix: &Prefix, steps: &[&str]) -> Result<usize> {
    if !has_table(connection, &prefix.fill("{p}data_format"))? {
        return Ok(0);
    }
    let sql = prefix.fill("SELECT version FROM {p}data_format");
    known_format(connection.query_row(&sql, [], |row| row.get(0)).optional()?, steps)
}

pub(super) fn known_format(version: Option<i64>, steps: &[&str]) -> Result<usize> {
    match version.and_then(|version| usize::try_from(version).ok()) {
        None | Some(0) => Err(Failure::Corrupt("it has no format version".into())),
        Some(found) if found > steps.len() => Err(Failure::TooNew { found, known: steps.len() }),
        Some(found) => Ok(found),
    }
}

/// Fails if a table of this format is missing.
pub(super) fn check_tables(connection: &Connection, prefix: &Prefix, format: usize) -> Result<()> {
    prefix.tables(format).try_for_each(|table| match has_table(connection, &table)? {
        true => Ok(()),
        false => Err(Failure::Corrupt(format!("the table {table} is missing"))),
    })
}

/// Takes the steps that the database has not had, all or none.
pub(super) fn migrate(connection: &mut Connection, prefix: &Prefix, steps: &[&str]) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read under the lock, since another process may just have done the same.
    let found = format(&transaction, prefix, steps)?;
    if found == steps.len() {
        return Ok(());
    }
    let run = |sql: &str| transaction.execute_batch(&prefix.fill(sql));
    let views = views();
    if found > 0 {
        views.iter().try_for_each(|(name, _)| run(&format!("DROP VIEW IF EXISTS {{p}}{name}")))?;
    }
    steps.iter().skip(found).try_for_each(|step| run(step))?;
    views.iter().try_for_each(|(name, query)| run(&format!("CREATE VIEW {{p}}{name} AS {query}")))?;
    run(&format!("DELETE FROM {{p}}data_format; INSERT INTO {{p}}data_format VALUES ({})", steps.len()))?;
    Ok(transaction.commit()?)
}

/// What an administrator sees. Views hold no data, so every migration makes them anew.
fn views() -> [(&'static str, String); 6] {
    let time = |micros: &str| format!("strftime('%Y-%m-%dT%H:%M:%SZ', {micros} / 1000000, 'unixepoch')");
    let uuid = |bytes: &str| {
        let groups = [(1, 4), (5, 2), (7, 2), (9, 2), (11, 6)];
        let groups = groups.map(|(start, length)| format!("hex(substr({bytes}, {start}, {length}))"));
        format!("CASE WHEN {bytes} IS NOT NULL THEN lower({}) END", groups.join(" || '-' || "))
    };
    let part = |name: &str| format!("json_extract(h.document, '$.{name}')");
    let last_session = |column: &str| {
        format!(
            "(SELECT {column} FROM {{p}}data_history h WHERE h.user = u.number ORDER BY h.position DESC LIMIT 1)"
        )
    };
    let users = format!(
        "SELECT u.id AS user_id, u.enabled,
            CASE WHEN u.session IS NULL THEN 'ended' WHEN u.started IS NULL THEN 'dispatched' ELSE 'running' END
            AS state, {} AS session_id, {} AS started, {} AS leased_until, {} AS due, {} AS last_sync,
            {} AS last_good_sync, {} AS error
        FROM {{p}}data_users u LEFT JOIN {{p}}data_ledgers l ON l.user = u.number",
        uuid("u.session"),
        time("u.started"),
        time("u.leased_until"),
        time("u.due"),
        last_session(&time("h.started")),
        time("l.last_good_sync"),
        last_session(&part("error")),
    );
    let accounts = "SELECT u.id AS user_id, a.connector, a.id AS account
        FROM {p}data_accounts a JOIN {p}data_users u ON u.number = a.user";
    let marks = format!(
        "SELECT u.id AS user_id, m.scope, m.times, {} AS marked
        FROM {{p}}data_sync_marks m JOIN {{p}}data_users u ON u.number = m.user",
        time("m.at"),
    );
    let contexts = format!(
        "SELECT u.id AS user_id, c.context AS context_id, c.connector, c.account, c.domain, c.collection,
            c.target, {} AS last_sync, {} AS last_good_sync, c.error, c.level, c.previous_level,
            {} AS next_sync, c.parked
        FROM {{p}}data_contexts c JOIN {{p}}data_users u ON u.number = c.user",
        time("c.last_sync"),
        time("c.last_good_sync"),
        time("c.next_sync"),
    );
    let links_from = |row: &str, version: &str, source: &str, only: &str| {
        format!(
            "SELECT u.id AS user_id, l.context AS context_id, c.connector, c.domain, c.collection,
                {} AS record_id, {row} AS row_id, {version} AS version, l.status, l.error, {} AS due
            FROM {source} JOIN {{p}}data_users u ON u.number = l.user
            LEFT JOIN {{p}}data_contexts c ON c.user = l.user AND c.context = l.context{only}",
            uuid("l.entry"),
            time("l.due"),
        )
    };
    let with_rows = "{p}data_rows r CROSS JOIN {p}data_links l USING (user, context, entry)";
    let links = format!(
        "{} UNION ALL {}",
        links_from("r.id", "r.version", with_rows, ""),
        links_from("NULL", "NULL", "{p}data_links l", " WHERE l.present IS NULL"),
    );
    let history = format!(
        "SELECT u.id AS user_id, {} AS session_id, {} AS started, substr({}, 1, 19) || 'Z' AS ended,
            {} AS taken, {} AS written, {} AS waiting, {} AS error
        FROM {{p}}data_history h JOIN {{p}}data_users u ON u.number = h.user",
        part("session"),
        time("h.started"),
        part("ended"),
        part("taken"),
        part("written"),
        part("waiting"),
        part("error"),
    );
    [
        ("users", users),
        ("accounts", accounts.into()),
        ("marks", marks),
        ("contexts", contexts),
        ("links", links),
        ("history", history),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADD_COLUMN: &str = "ALTER TABLE {p}data_users ADD COLUMN visits INTEGER NOT NULL DEFAULT 0";
    const COUNT_VISIT: &str = "UPDATE {p}data_users SET visits = visits + 1";

    /// A database in the latest format, with one user.
    fn current() -> (Connection, Prefix) {
        let (mut connection, prefix) = (Connection::open_in_memory().unwrap(), Prefix::new("t_").unwrap());
        migrate(&mut connection, &prefix, STEPS).unwrap();
        connection
            .execute_batch("INSERT INTO t_data_users (id, enabled, document) VALUES ('ada', 1, '')")
            .unwrap();
        (connection, prefix)
    }

    fn one<T: rusqlite::types::FromSql>(connection: &Connection, sql: &str) -> T {
        connection.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn later_steps_are_taken_in_order_and_once_and_keep_the_rows() {
        let (mut connection, prefix) = current();
        let later = [STEPS, &[ADD_COLUMN, COUNT_VISIT]].concat();
        migrate(&mut connection, &prefix, &later).unwrap();
        migrate(&mut connection, &prefix, &later).unwrap();
        assert_eq!(format(&connection, &prefix, &later).unwrap(), STEPS.len() + 2);
        assert_eq!(one::<i64>(&connection, "SELECT visits FROM t_data_users"), 1);
        assert_eq!(one::<String>(&connection, "SELECT user_id FROM t_users"), "ada");
        assert!(matches!(migrate(&mut connection, &prefix, STEPS), Err(Failure::TooNew { .. })));
    }

    #[test]
    fn a_step_that_fails_leaves_the_old_format_whole() {
        let (mut connection, prefix) = current();
        let schema = "SELECT group_concat(sql) FROM sqlite_master";
        let before: String = one(&connection, schema);
        migrate(&mut connection, &prefix, &[STEPS, &[ADD_COLUMN, "DROP TABLE nothing"]].concat())
            .unwrap_err();
        assert_eq!(format(&connection, &prefix, STEPS).unwrap(), STEPS.len());
        assert_eq!(one::<String>(&connection, schema), before);
    }

    #[test]
    fn the_list_of_tables_is_complete() {
        let (connection, prefix) = current();
        check_tables(&connection, &prefix, STEPS.len()).unwrap();
        let tables: i64 = one(&connection, "SELECT count(*) FROM sqlite_master WHERE type = 'table'");
        assert_eq!(tables, prefix.tables(STEPS.len()).count() as i64);
    }
}
