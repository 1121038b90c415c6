//! A [`Table`] matched against the database. Every call makes one, so a dropped column is an error
//! and never a column of nulls.

use std::collections::BTreeSet;

use super::catalog::{Catalog, Key, Relation, Stored};
use super::changes::{Changes, HELPERS, OWED, READERS, REUSED};
use super::mapped::Mapped;
use super::related::{Child, List};
use super::statement::Statement;
use super::table::{Keys, Mark};
use super::{Column, ColumnType, Connection, DeltaTable, Dialect, SqlValue, Table, units};
use crate::{AdapterError, Anchor, Call, Capabilities, Domain, FieldName, RowId, Versions};

pub(super) struct Plan<'a> {
    pub dialect: Dialect,
    pub table: &'a Table,
    pub catalog: Catalog,
    pub primary: Relation,
    pub anchor: Anchor,
    pub key: Key,
    pub fields: Vec<Mapped>,
    pub lists: Vec<List>,
    /// The access table, and its column of accounts.
    pub access: Option<(Child, Stored)>,
    pub scope: Option<Stored>,
    pub object_type: Option<Stored>,
    pub deleted: Option<(Stored, &'a Mark)>,
    pub stamp: Option<Stored>,
    pub create_key: Option<Stored>,
}

fn names_of(table: &Table) -> Vec<String> {
    let others =
        table.multi_values.iter().map(|it| &it.table).chain(table.children.iter().map(|it| &it.table));
    let mut names = Vec::from_iter(
        [&table.name].into_iter().chain(others).chain(table.access.iter().map(|it| &it.table)).cloned(),
    );
    if let Changes::View(view) = &table.changes {
        names.push(view.name.clone());
        names.extend(HELPERS.map(|purpose| view.helper(purpose)));
    }
    names
}

/// The primary key, less the scope: an account's ids need not repeat its name.
fn anchor_of(primary: &Relation, scope: Option<&Stored>) -> Result<Anchor, AdapterError> {
    let mut columns = primary.primary_key();
    if columns.len() > 1 {
        columns.retain(|column| scope.is_none_or(|scope| scope.name != column.name));
    }
    match columns.is_empty() {
        true => Err(primary.mistake("has no primary key; name the columns that identify its rows")),
        false => Ok(Anchor::new(columns.into_iter().map(|column| &column.name))),
    }
}

impl<'a> Plan<'a> {
    /// Without a `domain` it serves only to make triggers.
    pub fn new(
        connection: &mut dyn Connection,
        dialect: Dialect,
        table: &'a Table,
        domain: Option<&Domain>,
    ) -> Result<Self, AdapterError> {
        let catalog = Catalog::read(connection, dialect, table.schema.as_deref(), &names_of(table))?;
        Self::from_catalog(catalog, connection, dialect, table, domain)
    }

    /// The same, from the catalogue of an earlier plan for this table.
    pub fn from_catalog(
        catalog: Catalog,
        connection: &mut dyn Connection,
        dialect: Dialect,
        table: &'a Table,
        domain: Option<&Domain>,
    ) -> Result<Self, AdapterError> {
        let primary = catalog.require(&table.name)?;
        let scope = primary.optional(table.scope.as_ref())?;
        let anchor = table.anchor.clone().map_or_else(|| anchor_of(&primary, scope.as_ref()), Ok)?;
        let key = primary.key(anchor.columns())?;
        let deleted =
            table.soft_delete.as_ref().map(|soft| primary.column(&soft.column).map(|c| (c, &soft.mark)));
        let mut plan = Self {
            dialect,
            table,
            fields: table
                .columns
                .iter()
                .map(|column| Mapped::new(&primary, column, domain))
                .collect::<Result<_, _>>()?,
            lists: Vec::new(),
            access: None,
            scope,
            object_type: primary.optional(table.object_type.as_ref())?,
            deleted: deleted.transpose()?,
            stamp: match &table.changes {
                Changes::Timestamp(column) => Some(primary.column(&column.name)?),
                _ => None,
            },
            create_key: match (&table.keys, &key.0[..]) {
                (Keys::Nowhere, _) => None,
                (Keys::InColumn(name), _) => Some(primary.column(name)?),
                (Keys::AsRowKey, [only]) => Some(only.clone()),
                (Keys::AsRowKey, _) => {
                    return Err(primary.mistake("needs a key of one column for client keys"));
                }
            },
            catalog,
            anchor,
            key,
            primary,
        };
        plan.add_other_columns(domain)?;
        plan.add_related_tables()?;
        plan.check()?;
        if dialect == Dialect::Sqlite && domain.is_some() {
            plan.find_units(connection)?;
        }
        Ok(plan)
    }

    /// The columns that the connector itself fills.
    fn own_columns(&self) -> impl Iterator<Item = &Stored> {
        let own = self.scope.iter().chain(&self.object_type).chain(&self.stamp).chain(&self.create_key);
        own.chain(self.deleted.iter().map(|(column, _)| column))
    }

    fn add_other_columns(&mut self, domain: Option<&Domain>) -> Result<(), AdapterError> {
        let Some(left_out) = &self.table.all_but else { return Ok(()) };
        // A misspelt one would sync what was to stay behind.
        let left_out =
            left_out.iter().map(|name| self.primary.column(name)).collect::<Result<Vec<_>, _>>()?;
        let named = self.fields.iter().flat_map(|it| [&it.stored].into_iter().chain(&it.zone));
        let filled_keys = self.key.0.iter().filter(|column| column.is_filled);
        let taken = BTreeSet::from_iter(
            self.own_columns().chain(named).chain(filled_keys).chain(&left_out).map(|it| &it.name),
        );
        let others = self.primary.columns.iter().filter(|column| !taken.contains(&column.name));
        let others = others.map(|column| Mapped::new(&self.primary, &Column::new(&column.name), domain));
        let others = others.collect::<Result<Vec<_>, _>>()?;
        self.fields.extend(others);
        Ok(())
    }

    fn add_related_tables(&mut self) -> Result<(), AdapterError> {
        if let Some(lists) = &self.table.multi_values {
            let child = self.child(&lists.table, lists.key.as_ref().unwrap_or(&self.anchor), true)?;
            for (name, column) in &lists.attributes {
                self.lists.push(List::of_attribute(child.clone(), &lists.name_column, name, column)?);
            }
        }
        for table in &self.table.children {
            self.lists.push(List::of_table(self.child(&table.table, &table.key, true)?, table)?);
        }
        if let Some(access) = &self.table.access {
            let child = self.child(&access.table, &access.key, false)?;
            self.access = Some((child.clone(), child.relation.column(&access.account)?));
        }
        Ok(())
    }

    fn child(&self, name: &str, key: &Anchor, is_list: bool) -> Result<Child, AdapterError> {
        let relation = self.catalog.require(name)?;
        let key = relation.key(key.columns())?;
        if key.0.len() != self.key.0.len() {
            return Err(relation.mistake(format!("needs as many key columns as {:?} has", self.primary.name)));
        }
        let primary_key = self.primary.primary_key();
        let is_key_unique = !primary_key.is_empty() && primary_key.iter().all(|column| self.key.has(column));
        // Where two accounts can have one key, it alone would mix their rows.
        let scope = match relation.optional(self.table.scope.as_ref()) {
            Err(_) if is_key_unique => None,
            Ok(_) if is_key_unique && !is_list => None,
            scope => scope?,
        };
        Ok(Child { relation, key, scope })
    }

    fn find_units(&mut self, connection: &mut dyn Connection) -> Result<(), AdapterError> {
        let synced = self.fields.iter_mut().filter(|it| it.kind.is_time()).map(|it| &mut it.stored);
        let marks =
            self.deleted.iter_mut().filter(|(_, mark)| matches!(mark, Mark::Time)).map(|(column, _)| column);
        units::find_units(connection, &self.primary, synced.chain(marks).chain(&mut self.stamp).collect())
    }

    fn check(&self) -> Result<(), AdapterError> {
        let mut fields = BTreeSet::new();
        if let Some(field) = self.field_names().find(|field| !fields.insert(*field)) {
            return Err(self.primary.mistake(format!("has two columns for the field {field:?}")));
        }
        if fields.is_empty() {
            return Err(self.primary.mistake("was given no column to sync"));
        }
        // A record that could write the scope column could move its row to another tenant.
        let written = self.fields.iter().filter(|mapped| mapped.is_written);
        let zones =
            BTreeSet::from_iter(written.clone().filter_map(|mapped| Some(&mapped.zone.as_ref()?.name)));
        let mut names = BTreeSet::new();
        let mut all =
            self.own_columns().chain(written.map(|mapped| &mapped.stored)).map(|it| &it.name).chain(zones);
        if let Some(name) = all.find(|name| !names.insert(*name)) {
            return Err(self
                .primary
                .mistake(format!("would have {name:?} written twice; sync it read-only, or not at all")));
        }
        match self.stamp.as_ref().map(|stamp| (stamp, stamp.kind, self.dialect)) {
            None
            | Some((_, ColumnType::Integer | ColumnType::DateTime | ColumnType::Instant, _))
            | Some((_, ColumnType::Text | ColumnType::Decimal | ColumnType::Any, Dialect::Sqlite)) => Ok(()),
            Some((stamp, ..)) => Err(self
                .primary
                .mistake(format!("has {:?} as {}, not as a time", stamp.name, stamp.declared))),
        }
    }

    pub fn field_names(&self) -> impl Iterator<Item = &FieldName> {
        self.fields.iter().map(|it| &it.field).chain(self.lists.iter().map(|it| &it.field))
    }

    /// The tables of its lists and its access table. One may come twice.
    pub fn children(&self) -> impl Iterator<Item = &Child> {
        self.lists.iter().map(|list| &list.child).chain(self.access.iter().map(|(child, _)| child))
    }

    pub fn view(&self) -> Option<&'a DeltaTable> {
        if let Changes::View(view) = &self.table.changes { Some(view) } else { None }
    }

    /// The delta table, if it exists.
    pub fn delta(&self) -> Option<&Relation> {
        self.catalog.find(&self.view()?.name)
    }

    /// The schema of the delta table and all that belongs to it.
    pub fn home(&self) -> &str {
        &self.delta().unwrap_or(&self.primary).schema
    }

    /// The delta table's name, in the case that the database has it in.
    pub fn log_name(&self) -> &str {
        self.delta().map(|it| &*it.name).or(self.view().map(|it| &*it.name)).unwrap_or_default()
    }

    pub fn keeps_readers(&self) -> bool {
        self.helper(READERS).is_some() && self.helper(OWED).is_some()
    }

    /// One of the delta table's helpers, if it exists.
    pub fn helper(&self, purpose: &str) -> Option<&Relation> {
        self.catalog.find(&self.view()?.helper(purpose))
    }

    /// Whether the database numbers the rows, and may do so again: SQLite after a delete, PostgreSQL after a `TRUNCATE`.
    pub fn may_reuse_keys(&self) -> bool {
        match (&self.key.0[..], self.dialect) {
            ([key], Dialect::Sqlite) => key.reuses_numbers,
            ([key], Dialect::Postgres) => key.is_filled && key.kind == ColumnType::Integer,
            _ => false,
        }
    }

    /// The table that tells one use of a key from the next. A key that is synced means the same record each time.
    pub fn reused(&self) -> Option<&Relation> {
        self.helper(REUSED)
            .filter(|_| self.may_reuse_keys() && !self.fields.iter().any(|it| self.key.has(&it.stored)))
    }

    /// Whether a copy of a row's columns tells all that the connector would read of it.
    pub fn is_plain(&self) -> bool {
        self.fields.iter().all(Mapped::is_plain)
            && self.lists.iter().all(|list| list.attribute.is_some())
            && self.access.is_none()
            && !self.is_styled()
    }

    /// Each column that has a say in what is read, with its table.
    pub fn columns(&self) -> impl Iterator<Item = (&Relation, &Stored)> {
        let fields = self.fields.iter().flat_map(|it| [&it.stored].into_iter().chain(&it.zone));
        let own = self.key.0.iter().chain(self.own_columns()).chain(fields).map(|it| (&self.primary, it));
        let keys = self
            .children()
            .flat_map(|child| child.key.0.iter().chain(&child.scope).map(|it| (&child.relation, it)));
        let parts =
            self.lists.iter().flat_map(|list| list.parts.iter().map(|it| (&list.child.relation, &it.stored)));
        own.chain(keys)
            .chain(parts)
            .chain(self.access.iter().map(|(child, accounts)| (&child.relation, accounts)))
    }

    pub fn is_styled(&self) -> bool {
        let parts = self.lists.iter().flat_map(|list| &list.parts);
        self.fields.iter().chain(parts).map(|it| &it.stored).chain(&self.key.0).any(Stored::is_styled)
    }

    /// The primary table's columns that a delta view of the user's own must repeat.
    pub fn copied(&self) -> Vec<&Stored> {
        let all = self.key.0.iter().chain(&self.scope).chain(self.fields.iter().map(|mapped| &mapped.stored));
        let all = all.chain(&self.object_type).chain(self.deleted.iter().map(|(column, _)| column));
        let mut names = BTreeSet::new();
        all.filter(|column| names.insert(&column.name)).collect()
    }

    pub fn capabilities(&self) -> Capabilities {
        let mut capabilities =
            Capabilities::new().versions(Versions::Repeating).foreign_keys().fields(self.field_names());
        for mapped in self.fields.iter().filter(|it| !it.is_array && it.kind != ColumnType::Json) {
            capabilities = capabilities.limit(&mapped.field, mapped.limit().elements(1));
        }
        for (list, value) in
            self.lists.iter().filter_map(|list| Some((list, &list.parts[list.value_place()?])))
        {
            capabilities = capabilities.limit(&list.field, value.limit());
        }
        capabilities.reuses_ids = self.reused().is_some();
        if self.create_key.is_some() { capabilities.keyed_creates() } else { capabilities }
    }

    /// A statement that reaches only the call's rows of the primary table.
    pub fn statement(&self, call: &Call<'_>) -> Result<Statement, AdapterError> {
        let mut statement = self.scoped(self.scope.as_ref(), call)?;
        if let Some(column) = &self.object_type {
            let name = statement.bind(call.their_name());
            statement.require(format!("{} = lower({name})", column.folded("")));
        }
        Ok(statement)
    }

    /// A statement that reaches only the account's rows of the table that `scope` is in.
    pub fn scoped(&self, scope: Option<&Stored>, call: &Call<'_>) -> Result<Statement, AdapterError> {
        let mut statement = Statement::new(self.dialect);
        if let Some(column) = scope {
            let condition = column.is_exactly(&mut statement, "", &account(column, call)?);
            statement.require(condition);
        }
        Ok(statement)
    }

    /// A condition that the call's account may see a row of the primary table, if there is an access table.
    pub fn visibility(
        &self,
        statement: &mut Statement,
        call: &Call<'_>,
    ) -> Result<Option<String>, AdapterError> {
        const ACCESS: &str = "\"#access\".";
        let Some((child, accounts)) = &self.access else { return Ok(None) };
        let pairs = child.key.0.iter().zip(&self.key.0).chain(child.scope.iter().zip(&self.scope));
        let mut conditions = Vec::from_iter(pairs.map(|(theirs, ours)| {
            format!("{ACCESS}{} = {}.{}", theirs.sql(), self.primary.sql(), ours.sql())
        }));
        conditions.push(accounts.is_exactly(statement, ACCESS, &account(accounts, call)?));
        Ok(Some(format!(
            "EXISTS (SELECT 1 FROM {} AS \"#access\" WHERE {})",
            child.relation.sql(),
            conditions.join(" AND ")
        )))
    }

    /// The values of `key` in the row with this id, or `None` if there can be no such row.
    pub fn key_values(&self, key: &Key, id: &RowId) -> Option<Vec<SqlValue>> {
        key.values(self.anchor.split(id))
    }

    /// Whether this value of the soft-delete column marks its row.
    pub fn is_deleted(&self, raw: &SqlValue) -> Result<bool, String> {
        match &self.deleted {
            None => Ok(false),
            Some((_, Mark::Time)) => Ok(raw.to_text().is_some_and(|text| !matches!(&*text, "" | "0"))),
            Some((_, Mark::Status { deleted, .. })) => Ok(raw.to_text().as_ref() == Some(deleted)),
            Some((column, Mark::Flag)) => match ColumnType::Boolean.decode(raw, column.counting) {
                Ok(flag) => Ok(flag == Some(true.into())),
                Err(fault) => Err(format!("the column {:?} {fault}", column.name)),
            },
        }
    }
}

pub(super) fn account(scope: &Stored, call: &Call<'_>) -> Result<SqlValue, AdapterError> {
    scope.key_value(call.account().as_str()).ok_or_else(|| {
        AdapterError::misconfigured(format!(
            "the column {:?} cannot hold the account {:?}",
            scope.name,
            call.account()
        ))
    })
}
