//! What the database says of its tables.

use super::statement::{Statement, quote};
use super::{ColumnType, Connection, Dialect, SqlValue};
use crate::AdapterError;

/// A table or view that exists.
#[derive(Clone, Debug)]
pub(super) struct Relation {
    pub name: String,
    pub schema: String,
    pub columns: Vec<Stored>,
}

/// A column that exists.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    dialect: Dialect,
    pub name: String,
    /// Its type, as a column that copies it would declare it.
    pub declared: String,
    pub kind: ColumnType,
    pub chars: Option<usize>,
    /// SQLite gives such a column's highest number out again once its row is deleted.
    pub reuses_numbers: bool,
}

const POSTGRES_COLUMNS: &str = "
    SELECT n.nspname::text, c.relname::text, a.attname::text,
           format_type(coalesce(nullif(t.typbasetype, 0), t.oid), -1),
           CASE WHEN t.typname IN ('varchar', 'bpchar') AND a.atttypmod > 4 THEN a.atttypmod - 4 END, 0
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE c.oid = coalesce(to_regclass($1), to_regclass(lower($1)))
    ORDER BY a.attnum";

impl Relation {
    pub fn find(
        connection: &mut dyn Connection,
        dialect: Dialect,
        schema: Option<&str>,
        name: &str,
    ) -> Result<Option<Self>, AdapterError> {
        let rows = match dialect {
            Dialect::Postgres => {
                let path = schema.into_iter().chain([name]).map(quote).collect::<Vec<_>>().join(".");
                connection.query(POSTGRES_COLUMNS, &[SqlValue::Text(path)])?
            }
            Dialect::Sqlite => {
                let schema = schema.unwrap_or("main");
                let sql = format!(
                    "SELECT ?2, m.name, c.name, c.type, NULL,
                            max(c.pk) OVER () = 1 AND c.pk = 1 AND upper(c.type) = 'INTEGER'
                                AND m.sql NOT LIKE '%AUTOINCREMENT%'
                     FROM {}.sqlite_master m, pragma_table_xinfo(?1, ?2) c
                     WHERE m.name = ?1 COLLATE NOCASE AND m.type IN ('table', 'view') ORDER BY c.cid",
                    quote(schema)
                );
                connection.query(&sql, &[name.into(), schema.into()])?
            }
        };
        let text = |row: &[SqlValue], at: usize| row.get(at).and_then(SqlValue::to_text).unwrap_or_default();
        let columns = rows.iter().map(|row| Stored {
            dialect,
            name: text(row, 2),
            declared: text(row, 3),
            kind: kind(dialect, &text(row, 3)),
            chars: text(row, 4).parse().ok(),
            reuses_numbers: text(row, 5) == "1",
        });
        Ok(rows.first().map(|row| Self {
            schema: text(row, 0),
            name: text(row, 1),
            columns: columns.collect(),
        }))
    }

    pub fn require(
        connection: &mut dyn Connection,
        dialect: Dialect,
        schema: Option<&str>,
        name: &str,
    ) -> Result<Self, AdapterError> {
        Self::find(connection, dialect, schema, name)?
            .ok_or_else(|| AdapterError::misconfigured(format!("there is no table or view {name:?}")))
    }

    pub fn sql(&self) -> String {
        format!("{}.{}", quote(&self.schema), quote(&self.name))
    }

    pub fn column(&self, name: &str) -> Result<Stored, AdapterError> {
        let exact = self.columns.iter().find(|column| column.name == name);
        let found = exact.or_else(|| self.columns.iter().find(|column| same(&column.name, name)));
        found.cloned().ok_or_else(|| self.mistake(format!("lacks the column {name:?}")))
    }

    pub fn optional(&self, name: Option<&String>) -> Result<Option<Stored>, AdapterError> {
        name.map(|name| self.column(name)).transpose()
    }

    pub fn key(&self, names: &[String]) -> Result<Key, AdapterError> {
        let columns = names.iter().map(|name| self.column(name)).collect::<Result<Vec<_>, _>>()?;
        match columns.iter().find(|column| column.kind == ColumnType::Bytes) {
            Some(column) => {
                Err(self.mistake(format!("has binary data in {:?}, which cannot be a key", column.name)))
            }
            None if columns.is_empty() => Err(self.mistake("was given no key column")),
            None => Ok(Key(columns)),
        }
    }

    pub fn mistake(&self, what: impl AsRef<str>) -> AdapterError {
        AdapterError::misconfigured(format!("{:?} {}", self.name, what.as_ref()))
    }
}

pub(super) fn same(a: &str, b: &str) -> bool {
    a == b || a.to_lowercase() == b.to_lowercase()
}

fn kind(dialect: Dialect, declared: &str) -> ColumnType {
    let declared = declared.to_ascii_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    match (dialect, declared.as_str()) {
        (_, "date") => ColumnType::Date,
        (_, "boolean" | "bool") => ColumnType::Boolean,
        (_, "timestamp with time zone" | "timestamptz") => ColumnType::Instant,
        (Dialect::Postgres, "timestamp without time zone") => ColumnType::DateTime,
        (Dialect::Postgres, "smallint" | "integer" | "bigint") => ColumnType::Integer,
        (Dialect::Postgres, "numeric" | "real" | "double precision") => ColumnType::Decimal,
        (Dialect::Postgres, "bytea") => ColumnType::Bytes,
        (Dialect::Postgres, _) => ColumnType::Text,
        (Dialect::Sqlite, "" | "any") => ColumnType::Any,
        _ if has(&["datetime", "timestamp"]) => ColumnType::DateTime,
        _ if has(&["int"]) => ColumnType::Integer,
        _ if has(&["blob"]) => ColumnType::Bytes,
        _ if has(&["real", "floa", "doub", "num", "dec"]) => ColumnType::Decimal,
        _ => ColumnType::Text,
    }
}

impl Stored {
    pub fn sql(&self) -> String {
        quote(&self.name)
    }

    /// What to select. As JSON, PostgreSQL writes times in one form whatever its `DateStyle`.
    pub fn output(&self) -> String {
        match (self.dialect, self.kind) {
            (Dialect::Sqlite, _) | (_, ColumnType::Bytes) => self.sql(),
            (_, ColumnType::Date | ColumnType::DateTime | ColumnType::Instant) => {
                format!("to_json({}) #>> '{{}}'", self.sql())
            }
            _ => format!("CAST({} AS text)", self.sql()),
        }
    }

    /// What to compare with a key. Without a type, SQLite would find 7 unequal to '7'.
    pub fn compared(&self) -> String {
        if self.kind == ColumnType::Any { format!("CAST({} AS text)", self.sql()) } else { self.sql() }
    }

    /// The value that reads as `text`, or `None` if the column cannot hold one.
    pub fn key_value(&self, text: &str) -> Option<SqlValue> {
        let number = text.parse::<i64>().ok().filter(|_| self.kind == ColumnType::Integer);
        match (self.dialect, number) {
            (_, Some(number)) => (number.to_string() == text).then_some(SqlValue::Integer(number)),
            (Dialect::Postgres, None) if self.kind == ColumnType::Integer || text.contains('\0') => None,
            (Dialect::Postgres, None) if self.declared == "uuid" && uuid::Uuid::try_parse(text).is_err() => {
                None
            }
            _ => Some(text.into()),
        }
    }

    /// Its text without case or padding.
    pub fn folded(&self) -> String {
        format!("lower(trim(CAST({} AS text)))", self.sql())
    }

    /// The database's clock, in the form that this column holds.
    pub fn now(&self) -> &'static str {
        match (self.dialect, self.kind) {
            (Dialect::Sqlite, ColumnType::Integer) => "CAST(strftime('%s', 'now') AS integer)",
            (Dialect::Sqlite, _) => "strftime('%Y-%m-%d %H:%M:%f', 'now')",
            (Dialect::Postgres, ColumnType::Integer) => "floor(extract(epoch FROM clock_timestamp()))",
            (Dialect::Postgres, _) => "clock_timestamp()",
        }
    }
}

/// Columns that together identify or order rows.
#[derive(Clone, Debug)]
pub(super) struct Key(pub Vec<Stored>);

impl Key {
    pub fn outputs(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(Stored::output)
    }

    pub fn compared(&self) -> Vec<String> {
        self.0.iter().map(Stored::compared).collect()
    }

    /// The values that read as `parts`, or `None` if no row can have them.
    pub fn values(&self, parts: Option<Vec<String>>) -> Option<Vec<SqlValue>> {
        self.0.iter().zip(parts?).map(|(column, part)| column.key_value(&part)).collect()
    }

    /// Takes the key's text from the front of a row.
    pub fn take(&self, row: &mut impl Iterator<Item = SqlValue>) -> Result<Vec<String>, AdapterError> {
        let part = |column: &Stored| {
            let refusal = || AdapterError::rejected(format!("the key {:?} is null or binary", column.name));
            row.next().and_then(|value| value.to_text()).ok_or_else(refusal)
        };
        self.0.iter().map(part).collect()
    }

    pub fn require_any(&self, statement: &mut Statement, rows: &[Vec<SqlValue>]) {
        statement.require_any(&self.compared(), rows);
    }
}
