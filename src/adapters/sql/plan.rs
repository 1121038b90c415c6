//! A [`Table`] matched against the database. Every call makes one, so a dropped column is an error
//! and never a column of nulls.

use std::collections::BTreeSet;

use super::catalog::{Key, Relation, Stored};
use super::changes::Changes;
use super::statement::Statement;
use super::table::{Keys, Mark};
use super::{Column, ColumnType, Connection, Dialect, MultiValues, SqlValue, Table};
use crate::{AdapterError, Call, Capabilities, FieldName, Limit, RowId, Value, Versions};

pub(super) struct Plan<'a> {
    pub dialect: Dialect,
    pub table: &'a Table,
    pub primary: Relation,
    pub key: Key,
    pub fields: Vec<Mapped<'a>>,
    pub lists: Option<Lists<'a>>,
    pub scope: Option<Stored>,
    pub object_type: Option<Stored>,
    pub deleted: Option<(Stored, &'a Mark)>,
    pub stamp: Option<Stored>,
    pub create_key: Option<Stored>,
}

/// A column and its field.
pub(super) struct Mapped<'a> {
    pub stored: Stored,
    pub column: &'a Column,
}

/// The multi-value table.
pub(super) struct Lists<'a> {
    pub relation: Relation,
    pub key: Key,
    pub scope: Option<Stored>,
    pub name: Stored,
    pub attributes: Vec<(&'a str, Mapped<'a>)>,
}

impl<'a> Mapped<'a> {
    fn new(relation: &Relation, column: &'a Column) -> Result<Self, AdapterError> {
        Ok(Self { stored: relation.column(&column.name)?, column })
    }

    pub fn field(&self) -> &'a FieldName {
        &self.column.field
    }

    pub fn kind(&self) -> ColumnType {
        self.column.kind.unwrap_or(self.stored.kind)
    }

    pub fn decode(&self, raw: &SqlValue) -> Result<Option<Value>, String> {
        self.kind().decode(raw).map_err(|fault| format!("the column {:?} {fault}", self.stored.name))
    }

    pub fn encode(&self, value: Option<&Value>, dialect: Dialect) -> Result<SqlValue, AdapterError> {
        let refusal = |fault| AdapterError::rejected(format!("the column {:?} {fault}", self.stored.name));
        self.kind().encode(value, dialect).map_err(refusal)
    }

    fn limit(&self) -> Limit {
        let limit = self.stored.chars.into_iter().fold(Limit::new(), Limit::chars);
        if self.kind() == ColumnType::Date { limit.date_only() } else { limit }
    }
}

impl<'a> Lists<'a> {
    fn new(relation: Relation, table: &Table, lists: &'a MultiValues) -> Result<Self, AdapterError> {
        let key = relation.key(lists.key.as_ref().unwrap_or(&table.anchor).columns())?;
        if key.0.len() != table.anchor.columns().len() {
            return Err(relation.mistake(format!("needs as many key columns as {:?} has", table.name)));
        }
        let attributes =
            lists.attributes.iter().map(|(name, column)| Ok((&**name, Mapped::new(&relation, column)?)));
        Ok(Self {
            key,
            scope: relation.optional(table.scope.as_ref())?,
            name: relation.column(&lists.name_column)?,
            attributes: attributes.collect::<Result<_, AdapterError>>()?,
            relation,
        })
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        connection: &mut dyn Connection,
        dialect: Dialect,
        table: &'a Table,
    ) -> Result<Self, AdapterError> {
        let mut find = |name| Relation::require(connection, dialect, table.schema.as_deref(), name);
        let primary = find(&table.name)?;
        let key = primary.key(table.anchor.columns())?;
        let lists = table.multi_values.as_ref().map(|lists| Lists::new(find(&lists.table)?, table, lists));
        let deleted =
            table.soft_delete.as_ref().map(|soft| primary.column(&soft.column).map(|c| (c, &soft.mark)));
        let plan = Self {
            dialect,
            table,
            fields: table
                .columns
                .iter()
                .map(|column| Mapped::new(&primary, column))
                .collect::<Result<_, _>>()?,
            lists: lists.transpose()?,
            scope: primary.optional(table.scope.as_ref())?,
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
            key,
            primary,
        };
        plan.check().map(|()| plan)
    }

    fn check(&self) -> Result<(), AdapterError> {
        let mut fields = BTreeSet::new();
        if let Some(mapped) = self.mapped().find(|mapped| !fields.insert(mapped.field())) {
            return Err(self.primary.mistake(format!("has two columns for the field {:?}", mapped.field())));
        }
        if fields.is_empty() {
            return Err(self.primary.mistake("was given no column to sync"));
        }
        // A record that could write the scope column could move its row to another tenant.
        let own = self.scope.iter().chain(&self.object_type).chain(&self.stamp).chain(&self.create_key);
        let own = own.chain(self.deleted.iter().map(|(column, _)| column));
        let written =
            self.fields.iter().filter(|mapped| mapped.column.is_written).map(|mapped| &mapped.stored);
        let mut names = BTreeSet::new();
        if let Some(column) = own.chain(written).find(|column| !names.insert(&column.name)) {
            let mistake =
                format!("would have {:?} written twice; sync it read-only, or not at all", column.name);
            return Err(self.primary.mistake(mistake));
        }
        match self.stamp.as_ref().map(|stamp| (stamp, stamp.kind, self.dialect)) {
            None
            | Some((_, ColumnType::Integer | ColumnType::DateTime | ColumnType::Instant, _))
            | Some((_, ColumnType::Text | ColumnType::Any, Dialect::Sqlite)) => Ok(()),
            Some((stamp, ..)) => Err(self
                .primary
                .mistake(format!("has {:?} as {}, not as a time", stamp.name, stamp.declared))),
        }
    }

    pub fn attributes(&self) -> &[(&'a str, Mapped<'a>)] {
        self.lists.as_ref().map_or(&[], |lists| &lists.attributes)
    }

    pub fn mapped(&self) -> impl Iterator<Item = &Mapped<'a>> {
        self.fields.iter().chain(self.attributes().iter().map(|(_, mapped)| mapped))
    }

    /// The primary table's columns that a delta view must repeat.
    pub fn copied(&self) -> Vec<&Stored> {
        let all = self.key.0.iter().chain(&self.scope).chain(self.fields.iter().map(|mapped| &mapped.stored));
        let all = all.chain(&self.object_type).chain(self.deleted.iter().map(|(column, _)| column));
        let mut names = BTreeSet::new();
        all.filter(|column| names.insert(&column.name)).collect()
    }

    pub fn capabilities(&self) -> Capabilities {
        let mut capabilities =
            Capabilities::new().versions(Versions::Repeating).fields(self.mapped().map(Mapped::field));
        for mapped in &self.fields {
            capabilities = capabilities.limit(mapped.field(), mapped.limit().elements(1));
        }
        for (_, mapped) in self.attributes() {
            capabilities = capabilities.limit(mapped.field(), mapped.limit());
        }
        if self.create_key.is_some() { capabilities.keyed_creates() } else { capabilities }
    }

    /// A statement that reaches only the call's rows of the primary table.
    pub fn statement(&self, call: &Call<'_>) -> Result<Statement, AdapterError> {
        let mut statement = self.scoped(self.scope.as_ref(), call)?;
        if let Some(column) = &self.object_type {
            let name = statement.bind(call.their_name());
            statement.require(format!("{} = lower({name})", column.folded()));
        }
        Ok(statement)
    }

    /// A statement that reaches only the account's rows of the table that `scope` is in.
    pub fn scoped(&self, scope: Option<&Stored>, call: &Call<'_>) -> Result<Statement, AdapterError> {
        let mut statement = Statement::new(self.dialect);
        if let Some(column) = scope {
            statement.require_equal(&column.compared(), &account(column, call)?);
        }
        Ok(statement)
    }

    /// The values of `key` in the row with this id, or `None` if there can be no such row.
    pub fn key_values(&self, key: &Key, id: &RowId) -> Option<Vec<SqlValue>> {
        key.values(self.table.anchor.split(id))
    }

    /// Whether this value of the soft-delete column marks its row.
    pub fn is_deleted(&self, raw: &SqlValue) -> Result<bool, String> {
        match &self.deleted {
            None => Ok(false),
            Some((_, Mark::Time)) => Ok(raw.to_text().is_some_and(|text| !matches!(&*text, "" | "0"))),
            Some((_, Mark::Status { deleted, .. })) => Ok(raw.to_text().as_ref() == Some(deleted)),
            Some((column, Mark::Flag)) => match ColumnType::Boolean.decode(raw) {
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
