//! What the database says of its tables.

use std::sync::Arc;

use super::changes::ROW;
use super::statement::{Statement, commas, quote};
use super::times::Counting;
use super::{ColumnType, Connection, Dialect, SqlValue, TimeUnit};
use crate::AdapterError;

/// A table or view that exists.
#[derive(Clone, Debug)]
pub(super) struct Relation {
    pub name: String,
    pub schema: String,
    pub columns: Vec<Stored>,
    pub is_view: bool,
    /// A constraint tells SQLite to delete the rows that a write collides with.
    pub replaces: bool,
    pub is_partitioned: bool,
    /// In SQLite, it was made in just the words that format 1 used for a delta table.
    pub is_spelt_as_format_1: bool,
}

/// A column that exists.
#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub dialect: Dialect,
    pub name: String,
    /// Its type, without any length.
    pub declared: String,
    /// It differs once the column has been altered, or dropped and added again.
    pub definition: String,
    pub kind: ColumnType,
    /// If it is an array, what that holds.
    pub elements: Option<ColumnType>,
    pub chars: Option<usize>,
    pub place_in_primary_key: Option<usize>,
    /// The database gives it a value where a write has none.
    pub is_filled: bool,
    pub is_generated: bool,

    /// SQLite gives such a column's highest number out again once its row is deleted.
    pub reuses_numbers: bool,
    pub counting: Counting,
}

/// `{}` is a list of each name's place and path. A domain counts as its base type.
const POSTGRES_COLUMNS: &str = "
    SELECT w.place::int, n.nspname::text, c.relname::text, (c.relkind IN ('v', 'm', 'f'))::int, 0,
           (c.relkind = 'p')::int, 0, a.attname::text,
           format_type(b.oid, -1), concat_ws(' ', a.attnum, a.atttypid, a.atttypmod, a.xmin,
               (SELECT array_agg(enumlabel ORDER BY oid) FROM pg_enum WHERE enumtypid IN (b.oid, b.typelem))),
           CASE WHEN b.typcategory = 'A' THEN format_type(b.typelem, -1) END,
           CASE WHEN t.typname IN ('varchar', 'bpchar') AND a.atttypmod > 4 THEN a.atttypmod - 4 END,
           (SELECT array_position(conkey, a.attnum) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'),
           (a.atthasdef OR a.attidentity <> '')::int, (a.attgenerated <> '' OR a.attidentity = 'a')::int, 0
    FROM (VALUES {}) AS w (place, path)
    JOIN pg_class c ON c.oid = coalesce(to_regclass(w.path), to_regclass(lower(w.path)))
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
    ORDER BY w.place, a.attnum";

/// The same for SQLite, whose first parameter is the schema.
fn sqlite_columns(names: &str, schema: &str) -> String {
    const FORMAT_1: &str = r#"CREATE TABLE "*" ("*" INTEGER PRIMARY KEY AUTOINCREMENT, "*" text)"#;
    let is_rowid = "(max(c.pk) OVER (PARTITION BY w.column1) = 1 AND c.pk = 1 AND upper(c.type) = 'INTEGER')";
    format!(
        "SELECT w.column1, ?1, m.name, m.type = 'view', m.sql LIKE '%CONFLICT%REPLACE%',
                0, m.sql GLOB '{FORMAT_1}', c.name, c.type, c.cid || c.type, NULL, NULL,
                nullif(c.pk, 0), c.dflt_value IS NOT NULL OR {is_rowid}, c.hidden > 0,
                {is_rowid} AND m.sql NOT LIKE '%AUTOINCREMENT%'
         FROM (VALUES {names}) AS w
         JOIN {}.sqlite_master m ON m.name = w.column2 COLLATE NOCASE AND m.type IN ('table', 'view')
         JOIN pragma_table_xinfo(m.name, ?1) c
         ORDER BY w.column1, c.cid",
        quote(schema)
    )
}

/// The relations that were asked for together, and exist.
#[derive(Clone)]
pub(super) struct Catalog(Arc<[(String, Relation)]>);

impl Catalog {
    pub fn read(
        connection: &mut dyn Connection,
        dialect: Dialect,
        schema: Option<&str>,
        names: &[String],
    ) -> Result<Self, AdapterError> {
        let mut statement = Statement::new(dialect);
        let sql = match dialect {
            Dialect::Postgres => {
                let path = |name| schema.into_iter().chain([name]).map(quote).collect::<Vec<_>>().join(".");
                let paths = names
                    .iter()
                    .zip(0..)
                    .map(|(name, at)| format!("({at}, {}::text)", statement.bind(&*path(name))));
                POSTGRES_COLUMNS.replace("{}", &commas(paths))
            }
            Dialect::Sqlite => {
                let schema = schema.unwrap_or("main");
                statement.bind(schema);
                sqlite_columns(
                    &commas(
                        names
                            .iter()
                            .zip(0..)
                            .map(|(name, at)| format!("({at}, {})", statement.bind(&**name))),
                    ),
                    schema,
                )
            }
        };
        let rows = Vec::from_iter(statement.run(connection, &sql, "")?.into_iter().map(texts::<16>));
        let relation = |rows: &[[String; 16]]| {
            let [place, schema, name, is_view, replaces, is_partitioned, is_format_1, ..] = rows.first()?;
            let columns = rows.iter().map(|row| Stored::new(dialect, row)).collect();
            let relation = Relation {
                name: name.clone(),
                schema: schema.clone(),
                columns,
                is_view: is_view == "1",
                replaces: replaces == "1",
                is_partitioned: is_partitioned == "1",
                is_spelt_as_format_1: is_format_1 == "1",
            };
            Some((names.get(place.parse::<usize>().ok()?)?.clone(), relation))
        };
        Ok(Self(rows.chunk_by(|a, b| a[0] == b[0]).filter_map(relation).collect()))
    }

    pub fn find(&self, name: &str) -> Option<&Relation> {
        self.0.iter().find(|(asked, _)| asked == name).map(|(_, relation)| relation)
    }

    pub fn require(&self, name: &str) -> Result<Relation, AdapterError> {
        self.find(name)
            .cloned()
            .ok_or_else(|| AdapterError::misconfigured(format!("there is no table or view {name:?}")))
    }
}

/// What SQLite counts up with every change to a schema.
pub(super) fn schema_version(connection: &mut dyn Connection, schema: &str) -> Result<String, AdapterError> {
    let [version] =
        texts(connection.query(&format!("PRAGMA {}.schema_version", quote(schema)), &[])?.concat());
    Ok(version)
}

/// A row of a query about the database itself. A null is empty.
pub(super) fn texts<const N: usize>(row: Vec<SqlValue>) -> [String; N] {
    std::array::from_fn(|at| row.get(at).and_then(SqlValue::to_text).unwrap_or_default())
}

impl Relation {
    /// Another object of its schema.
    pub fn beside(&self, name: &str) -> String {
        qualified(&self.schema, name)
    }

    /// Whether it is a delta table that only names rows, as our triggers fill it.
    pub fn is_log(&self) -> bool {
        self.columns.iter().any(|column| column.name == ROW)
    }

    /// The start of an insert that fails rather than displace a row.
    pub fn insert(&self) -> String {
        format!("INSERT{} INTO {}", if self.replaces { " OR ABORT" } else { "" }, self.sql())
    }

    /// The same for an update.
    pub fn update(&self) -> String {
        format!("UPDATE{} {}", if self.replaces { " OR ABORT" } else { "" }, self.sql())
    }

    pub fn primary_key(&self) -> Vec<&Stored> {
        let mut columns = Vec::from_iter(self.columns.iter().filter(|it| it.place_in_primary_key.is_some()));
        columns.sort_by_key(|it| it.place_in_primary_key);
        columns
    }

    pub fn sql(&self) -> String {
        self.beside(&self.name)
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

pub(super) fn qualified(schema: &str, name: &str) -> String {
    format!("{}.{}", quote(schema), quote(name))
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
    fn new(dialect: Dialect, row: &[String; 16]) -> Self {
        let [.., name, declared, definition, elements, chars, place, is_filled, is_generated, reuses_numbers] =
            row;
        // JSON would not give these back as they are written.
        let is_array = !matches!(&**elements, "" | "bytea" | "json" | "jsonb");
        Self {
            dialect,
            name: name.clone(),
            declared: declared.clone(),
            definition: definition.clone(),
            kind: kind(dialect, declared),
            elements: is_array.then(|| kind(dialect, elements)),
            chars: chars.parse().ok(),
            place_in_primary_key: place.parse().ok(),
            is_filled: is_filled == "1",
            is_generated: is_generated == "1",

            reuses_numbers: reuses_numbers == "1",
            counting: Counting::default(),
        }
    }

    pub fn sql(&self) -> String {
        quote(&self.name)
    }

    /// What to select.
    pub fn output(&self) -> String {
        match (self.dialect, self.kind) {
            (Dialect::Sqlite, _) | (_, ColumnType::Bytes) => self.sql(),
            _ => self.text(""),
        }
    }

    /// Its text, after a `prefix` such as `NEW.`. As JSON, PostgreSQL writes times in one form whatever its `DateStyle`.
    pub fn text(&self, prefix: &str) -> String {
        match self.dialect == Dialect::Postgres && self.kind.is_time() {
            true => format!("(to_json({prefix}{}) #>> '{{}}')", self.sql()),
            false => format!("CAST({prefix}{} AS text)", self.sql()),
        }
    }

    /// Whether the server's settings have a say in its text.
    pub fn is_styled(&self) -> bool {
        let is_plain = matches!(
            &*self.declared,
            "text" | "character varying" | "bpchar" | "character" | "uuid" | "json" | "jsonb" | "numeric"
        );
        self.dialect == Dialect::Postgres
            && matches!(self.kind, ColumnType::Text | ColumnType::Decimal)
            && !is_plain
    }

    /// A condition that it has just this value, whatever its collation. The first half can use an index.
    pub fn is_exactly(&self, statement: &mut Statement, prefix: &str, value: &SqlValue) -> String {
        let column =
            if self.kind == ColumnType::Any { self.text(prefix) } else { format!("{prefix}{}", self.sql()) };
        let loosely = format!("{column} = {}", statement.bind_compared(value));
        match (self.dialect, self.kind) {
            (Dialect::Sqlite, _) => {
                format!(
                    "{loosely} AND {} = CAST({} AS text) COLLATE BINARY",
                    self.text(prefix),
                    statement.bind(value.clone())
                )
            }
            (_, ColumnType::Text) if self.declared != "uuid" => {
                format!(
                    "{loosely} AND {} COLLATE \"C\" = {}",
                    self.text(prefix),
                    statement.bind(value.clone())
                )
            }
            _ => loosely,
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
    pub fn folded(&self, prefix: &str) -> String {
        format!("lower(trim(CAST({prefix}{} AS text)))", self.sql())
    }

    /// The database's clock, in the form that this column holds.
    pub fn now(&self) -> &'static str {
        match (
            self.dialect,
            self.counting.unit.or((self.kind == ColumnType::Integer).then_some(TimeUnit::Seconds)),
        ) {
            (Dialect::Sqlite, None) => "strftime('%Y-%m-%d %H:%M:%f', 'now')",
            (Dialect::Sqlite, Some(TimeUnit::Seconds)) => "CAST(strftime('%s', 'now') AS integer)",
            (Dialect::Sqlite, Some(TimeUnit::Milliseconds)) => {
                "CAST(round((julianday('now') - 2440587.5) * 86400000) AS integer)"
            }
            (Dialect::Sqlite, Some(TimeUnit::JulianDays)) => "julianday('now')",
            (Dialect::Postgres, None) => "clock_timestamp()",
            (Dialect::Postgres, Some(_)) => "floor(extract(epoch FROM clock_timestamp()))",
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

    /// The id of a row, as its [`Anchor`](crate::Anchor) would join it. It is null if any part is.
    pub fn id(&self, prefix: &str) -> String {
        let escaped = |column: &Stored| {
            let slash = if column.dialect == Dialect::Sqlite { "char(92)" } else { "chr(92)" };
            format!(
                "replace(replace({}, {slash}, {slash} || {slash}), '+', {slash} || '+')",
                column.text(prefix)
            )
        };
        match &self.0[..] {
            [only] => only.text(prefix),
            several => Vec::from_iter(several.iter().map(escaped)).join(" || '+' || "),
        }
    }

    pub fn has(&self, column: &Stored) -> bool {
        self.0.iter().any(|it| it.name == column.name)
    }

    pub fn require_any(&self, statement: &mut Statement, rows: &[Vec<SqlValue>]) {
        statement.require_any(&self.compared(), rows);
    }
}
