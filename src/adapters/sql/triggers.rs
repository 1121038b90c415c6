//! Writes the statements that make a delta table and the triggers that fill it.

use super::catalog::{Relation, Stored, same};
use super::plan::{Lists, Plan};
use super::statement::{commas, quote};
use super::{Connection, DeltaTable, Dialect};
use crate::AdapterError;
use crate::detection::{ChangeType, ViewLayout};

struct Generator<'a> {
    plan: &'a Plan<'a>,
    view: &'a DeltaTable,
    layout: ViewLayout,
    /// The delta table as it is now, if there is one.
    existing: Option<Relation>,
    copied: Vec<&'a Stored>,
}

/// What a trigger does after one kind of statement: inserts into the delta table.
type Reactions = [(&'static str, Vec<String>); 3];

/// `plans` are those of all the domains that share the view, beginning with `plan`.
pub(super) fn statements(
    connection: &mut dyn Connection,
    plan: &Plan<'_>,
    plans: &[Plan<'_>],
    view: &DeltaTable,
) -> Result<Vec<String>, AdapterError> {
    if let Some(other) = plans.iter().find(|other| other.primary.sql() != plan.primary.sql()) {
        let mistake =
            format!("shares {:?} with {:?}; write such triggers yourself", view.name, other.primary.name);
        return Err(plan.primary.mistake(mistake));
    }
    let is_copied =
        |column: &&Stored| plans.iter().flat_map(Plan::copied).any(|other| other.name == column.name);
    let generator = Generator {
        plan,
        view,
        layout: view.layout(&plan.table.anchor, plan.table.object_type.as_deref()),
        existing: Relation::find(connection, plan.dialect, Some(&plan.primary.schema), &view.name)?,
        copied: plan.primary.columns.iter().filter(is_copied).collect(),
    };
    let mut statements = generator.table()?;
    statements.extend(generator.triggers("rows", &plan.primary, generator.on_rows()));
    let mut tables = Vec::new();
    for lists in plans.iter().filter_map(|plan| plan.lists.as_ref()) {
        if !tables.contains(&&lists.relation.name) {
            tables.push(&lists.relation.name);
            let label = format!("lists{}", tables.len());
            statements.extend(generator.triggers(&label, &lists.relation, generator.on_lists(lists)));
        }
    }
    Ok(statements)
}

impl Generator<'_> {
    fn name(&self) -> &str {
        self.existing.as_ref().map_or(&self.view.name, |existing| &existing.name)
    }

    fn in_schema(&self, name: &str) -> String {
        format!("{}.{}", quote(&self.plan.primary.schema), quote(name))
    }

    /// How a trigger, an index or its body names a table: SQLite allows no schema there.
    fn inner(&self, name: &str) -> String {
        if self.plan.dialect == Dialect::Sqlite { quote(name) } else { self.in_schema(name) }
    }

    /// A column of the delta table, in the case that it has there.
    fn column(&self, name: &str) -> String {
        self.existing
            .as_ref()
            .and_then(|existing| existing.column(name).ok())
            .map_or_else(|| quote(name), |c| c.sql())
    }

    fn literal(&self, text: &str) -> String {
        match self.plan.dialect {
            Dialect::Postgres if text.contains('\\') => {
                format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
            }
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }

    /// Makes the table, or adds what it lacks: a trigger that names a missing column would fail the
    /// application's own writes.
    fn table(&self) -> Result<Vec<String>, AdapterError> {
        let table = self.in_schema(self.name());
        let own = || [&self.view.change_type].into_iter().chain(&self.view.attribute_name);
        let copied = self.copied.iter().map(|column| (&column.name, self.declared(column)));
        let columns = copied.chain(own().map(|name| (name, "text".into())));
        if let Some(name) = own().find(|name| self.copied.iter().any(|column| same(&column.name, name))) {
            return Err(self
                .plan
                .primary
                .mistake(format!("has a column {name:?}; give the delta table's another name")));
        }
        if let Some(existing) = &self.existing {
            let missing = columns.filter(|(name, _)| existing.column(name).is_err());
            return Ok(missing
                .map(|(name, kind)| format!("ALTER TABLE {table} ADD COLUMN {} {kind}", quote(name)))
                .collect());
        }
        let [order] = self.view.order.columns() else {
            return Err(self
                .plan
                .primary
                .mistake("can be given a delta table only if one column orders that"));
        };
        let (order, index) = (quote(order), format!("scope_of_{}", self.name()));
        let (counter, index) = match self.plan.dialect {
            Dialect::Sqlite => ("INTEGER PRIMARY KEY AUTOINCREMENT", self.in_schema(&index)),
            Dialect::Postgres => ("bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", quote(&index)),
        };
        let columns = commas(columns.map(|(name, kind)| format!("{} {kind}", quote(name))));
        let on = self.inner(self.name());
        let index = self
            .plan
            .scope
            .iter()
            .map(|scope| format!("CREATE INDEX {index} ON {on} ({}, {order})", scope.sql()));
        Ok([format!("CREATE TABLE {table} ({order} {counter}, {columns})")]
            .into_iter()
            .chain(index)
            .collect())
    }

    fn declared(&self, column: &Stored) -> String {
        match (self.plan.dialect, &*column.declared) {
            // Outside a strict table, ANY would turn '007' into 7.
            (Dialect::Sqlite, "" | "ANY" | "any") => String::new(),
            // SQLite takes any text for a type, and gives it back unquoted.
            (Dialect::Sqlite, name) if !name.chars().all(char::is_alphanumeric) => quote(name),
            (_, name) => name.into(),
        }
    }

    /// An insert of `row`'s columns. `rest` follows the values.
    fn entry(&self, row: &str, change: ChangeType, attribute: Option<&str>, rest: &str) -> String {
        let mut pairs: Vec<_> =
            self.copied.iter().map(|c| (self.column(&c.name), format!("{row}.{}", c.sql()))).collect();
        pairs.push((self.column(&self.view.change_type), self.literal(self.layout.name_of(change))));
        pairs.extend(
            self.view
                .attribute_name
                .iter()
                .zip(attribute)
                .map(|(name, value)| (self.column(name), value.into())),
        );
        let (columns, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        format!(
            "INSERT INTO {} ({}) SELECT {}{rest}",
            self.inner(self.name()),
            commas(columns),
            commas(values)
        )
    }

    /// Compares exactly, whatever the column's collation, and even where its type has no equality.
    fn differs<'c>(&self, columns: impl IntoIterator<Item = &'c Stored>) -> String {
        let one = |column: &Stored| match (self.plan.dialect, column.sql()) {
            (Dialect::Sqlite, name) => format!("OLD.{name} IS NOT NEW.{name} COLLATE BINARY"),
            (Dialect::Postgres, name) => {
                format!("OLD.{name}::text IS DISTINCT FROM NEW.{name}::text COLLATE \"C\"")
            }
        };
        format!("({})", columns.into_iter().map(one).collect::<Vec<_>>().join(" OR "))
    }

    /// A row that changes its key, its tenant or its type leaves one reader and joins another.
    fn on_rows(&self) -> Reactions {
        let moved =
            self.differs(self.plan.key.0.iter().chain(&self.plan.scope).chain(&self.plan.object_type));
        let edited = format!(" WHERE NOT {moved} AND {}", self.differs(self.copied.iter().copied()));
        let moved = format!(" WHERE {moved}");
        let add = |rest| self.entry("NEW", ChangeType::Add, None, rest);
        let delete = |rest| self.entry("OLD", ChangeType::Delete, None, rest);
        let modify = self.entry("NEW", ChangeType::Modify, None, &edited);
        [
            ("INSERT", vec![add("")]),
            ("UPDATE", vec![delete(&moved), add(&moved), modify]),
            ("DELETE", vec![delete("")]),
        ]
    }

    fn on_lists(&self, lists: &Lists<'_>) -> Reactions {
        let change =
            if self.view.attribute_name.is_some() { ChangeType::ModifyAttribute } else { ChangeType::Modify };
        let theirs = || lists.key.0.iter().chain(&lists.scope);
        let entry = |row: &str, condition: Option<String>| {
            let pairs = self.plan.key.0.iter().chain(&self.plan.scope).zip(theirs());
            let owner = pairs.map(|(ours, theirs)| format!("owner.{} = {row}.{}", ours.sql(), theirs.sql()));
            let owner = owner.chain(condition).collect::<Vec<_>>().join(" AND ");
            let rest = format!(" FROM {} AS owner WHERE {owner}", self.inner(&self.plan.primary.name));
            self.entry("owner", change, Some(&format!("{row}.{}", lists.name.sql())), &rest)
        };
        let moved = self.differs(theirs().chain([&lists.name]));
        [
            ("INSERT", vec![entry("NEW", None)]),
            ("UPDATE", vec![entry("OLD", Some(moved)), entry("NEW", None)]),
            ("DELETE", vec![entry("OLD", None)]),
        ]
    }

    fn triggers(&self, label: &str, table: &Relation, reactions: Reactions) -> Vec<String> {
        let on = self.inner(&table.name);
        let trigger = |(event, inserts): (&str, Vec<String>)| {
            // The delta table's name comes last, as PostgreSQL cuts a long name short.
            let name = format!("{}_{label}_to_{}", event.to_lowercase(), self.name());
            let (short, full) = (quote(&name), self.in_schema(&name));
            let body: String = inserts.iter().map(|insert| format!("\n    {insert};")).collect();
            match self.plan.dialect {
                Dialect::Sqlite => vec![
                    format!("DROP TRIGGER IF EXISTS {full}"),
                    format!("CREATE TRIGGER {full} AFTER {event} ON {on} BEGIN{body}\nEND"),
                ],
                Dialect::Postgres => {
                    let mut tag = String::from("$body");
                    while body.contains(&tag) {
                        tag.push('_');
                    }
                    // It runs as its owner, so that roles which write the table need no new rights.
                    vec![
                        format!(
                            "CREATE OR REPLACE FUNCTION {full}() RETURNS trigger LANGUAGE plpgsql \
                             SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS {tag}$ \
                             BEGIN{body}\n    RETURN NULL;\nEND {tag}$"
                        ),
                        format!("REVOKE ALL ON FUNCTION {full}() FROM PUBLIC"),
                        format!("DROP TRIGGER IF EXISTS {short} ON {on}"),
                        format!(
                            "CREATE TRIGGER {short} AFTER {event} ON {on} FOR EACH ROW EXECUTE FUNCTION {full}()"
                        ),
                    ]
                }
            }
        };
        reactions.into_iter().flat_map(trigger).collect()
    }
}
