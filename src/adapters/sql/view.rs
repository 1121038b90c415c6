//! A table's delta view, as a feed.

use std::collections::BTreeSet;

use super::catalog::{Key, Relation, Stored, same};
use super::driver::connect;
use super::plan::{Mapped, Plan};
use super::rows::{Access, Lock, bad_token};
use super::source::Source;
use super::statement::{MOST_KEYS, Statement, outputs};
use super::{ColumnType, DeltaTable, Driver, SqlValue};
use crate::detection::{DeltaView, EntryKey, ViewColumns, ViewEntry, ViewTables};
use crate::{
    AdapterError, Call, Change, DeltaPage, DeltaSource, Feed, FieldName, Listed, PartialRow, Patch, Record,
    Row, RowId, SyncState, Value,
};

pub(super) struct ViewFeed {
    pub source: Source,
    pub view: DeltaTable,
}

/// The view as the database has it during one call.
struct Tables<'a> {
    driver: &'a dyn Driver,
    plan: Plan<'a>,
    view: &'a DeltaTable,
    relation: Relation,
    order: Key,
}

impl ViewFeed {
    fn open(&self, call: &Call<'_>) -> Result<DeltaView<Tables<'_>>, AdapterError> {
        let (driver, table, view) = (&*self.source.driver, &*self.source.table, &self.view);
        let mut connection = connect(driver, call)?;
        let plan = Plan::new(&mut *connection, driver.dialect(), table)?;
        let relation =
            Relation::require(&mut *connection, plan.dialect, table.schema.as_deref(), &view.name)?;
        let order = relation.key(view.order.columns())?;
        if let [column @ Stored { reuses_numbers: true, .. }] = &order.0[..] {
            let mistake = format!("would use a number in {:?} again; declare it AUTOINCREMENT", column.name);
            return Err(relation.mistake(mistake));
        }
        if let Some(column) = order.0.iter().find(|column| column.kind == ColumnType::Any) {
            return Err(
                relation.mistake(format!("needs a declared type for {:?} to be ordered by it", column.name))
            );
        }
        let tables = Tables { driver, plan, view, relation, order };
        let layout = view.layout(&table.anchor, table.object_type.as_deref());
        Ok(DeltaView::new(tables, layout).page_size(table.page_size))
    }
}

impl DeltaSource for ViewFeed {
    fn feed(&self) -> Feed {
        Feed::Log
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.open(call)?.position(call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let view = self.open(call)?;
        let mut page = view.poll(call, state)?;
        for change in &mut page.changes {
            // The id alone still tells the reader which row to look at.
            let unreadable = Change::Modify(Listed::Id(change.id().clone(), None));
            *change = in_fields(&view.tables().plan, change).unwrap_or(unreadable);
        }
        Ok(page)
    }

    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> Result<(), AdapterError> {
        self.open(call)?.acknowledge(call, state)
    }
}

impl Tables<'_> {
    /// Reaches the call's rows, and those without an object type, which are there to be reported.
    fn statement(&self, call: &Call<'_>) -> Result<Statement, AdapterError> {
        let table = self.plan.table;
        let mut statement = self.plan.scoped(self.relation.optional(table.scope.as_ref())?.as_ref(), call)?;
        if let Some(column) = self.relation.optional(table.object_type.as_ref())? {
            let name = statement.bind(call.their_name());
            statement.require(format!("coalesce({}, '') IN (lower({name}), '')", column.folded()));
        }
        Ok(statement)
    }

    fn order_values(&self, key: &EntryKey) -> Result<Vec<SqlValue>, AdapterError> {
        self.order.values(self.view.order.split(&key.as_str().into())).ok_or_else(bad_token)
    }
}

impl ViewTables for Tables<'_> {
    fn columns(&self, _: &Call<'_>) -> Result<ViewColumns, AdapterError> {
        let primary = self.plan.copied().into_iter().map(|column| &column.name);
        Ok(ViewColumns::new(primary, self.relation.columns.iter().map(|column| &column.name)))
    }

    fn entries(
        &self,
        call: &Call<'_>,
        after: Option<&EntryKey>,
        limit: usize,
    ) -> Result<Vec<ViewEntry>, AdapterError> {
        let names = self.plan.copied().into_iter().map(|column| &column.name);
        let names: Vec<_> = names.chain([&self.view.change_type]).chain(&self.view.attribute_name).collect();
        let columns = names.iter().map(|name| Ok(self.relation.column(name)?.output()));
        let columns =
            self.order.outputs().map(Ok).chain(columns).collect::<Result<Vec<_>, AdapterError>>()?;
        let head = format!("SELECT {} FROM {}", outputs(columns), self.relation.sql());
        let mut statement = self.statement(call)?;
        let after = after.map(|key| self.order_values(key)).transpose()?;
        // One more, to see whether it has the key of the last, with which it would be removed unread.
        let order = statement.page(&self.order.compared(), after.as_deref(), limit.saturating_add(1));

        let names: Vec<FieldName> = names.into_iter().map(Into::into).collect();
        let (mut entries, mut keys) = (Vec::new(), BTreeSet::new());
        for row in statement.run(&mut *connect(self.driver, call)?, &head, &order)? {
            let mut row = row.into_iter();
            let key = self.view.order.join(self.order.take(&mut row)?);
            if !keys.insert(key.clone()) {
                let order = self.view.order.columns();
                return Err(self
                    .relation
                    .mistake(format!("has several rows with {key} in {order:?}, which must be unique")));
            }
            let columns: Record =
                names.iter().zip(row).filter_map(|(name, raw)| Some((name, carried(raw)?))).collect();
            entries.push(ViewEntry::new(EntryKey::new(key.as_str()), columns));
        }
        entries.truncate(limit);
        Ok(entries)
    }

    fn remove(&self, call: &Call<'_>, keys: &[EntryKey]) -> Result<(), AdapterError> {
        let keys = keys.iter().map(|key| self.order_values(key)).collect::<Result<Vec<_>, _>>()?;
        let mut connection = connect(self.driver, call)?;
        // From the oldest on, so that what a crash leaves to be replayed ends with the newest.
        keys.chunks(MOST_KEYS).try_for_each(|keys| {
            let mut statement = self.statement(call)?;
            self.order.require_any(&mut statement, keys);
            statement.run(&mut *connection, &format!("DELETE FROM {}", self.relation.sql()), "").map(drop)
        })
    }

    fn multi_values(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Record>, AdapterError> {
        let mut connection = connect(self.driver, call)?;
        let found = Access { connection: &mut *connection, plan: &self.plan, call }.lists(ids, Lock::None)?;
        let record = |lists: Vec<Vec<SqlValue>>| {
            let named = self.plan.attributes().iter().zip(lists).filter(|(_, list)| !list.is_empty());
            named
                .map(|((name, _), list)| (*name, Value::list(list.into_iter().filter_map(carried))))
                .collect()
        };
        Ok(found.into_iter().map(record).collect())
    }
}

/// Values pass through the [`DeltaView`] undecoded, so that a bad one spoils only its own change.
fn carried(raw: SqlValue) -> Option<Value> {
    match raw {
        SqlValue::Null => None,
        SqlValue::Integer(number) => Some(number.into()),
        SqlValue::Real(number) => {
            Some(number.to_string().parse().map_or(number.to_string().into(), Value::Decimal))
        }
        SqlValue::Text(text) => Some(text.into()),
        SqlValue::Bytes(bytes) => Some(Value::Bytes(bytes.into())),
    }
}

fn uncarried(value: Option<&Value>) -> SqlValue {
    match value {
        Some(Value::Integer(number)) => SqlValue::Integer(*number),
        Some(Value::Decimal(number)) => number.as_str().parse().map_or(SqlValue::Null, SqlValue::Real),
        Some(Value::Text(text)) => (**text).into(),
        Some(Value::Bytes(bytes)) => SqlValue::Bytes(bytes.to_vec()),
        _ => SqlValue::Null,
    }
}

fn decode(mapped: &Mapped<'_>, value: Option<&Value>) -> Result<Option<Value>, String> {
    match value {
        Some(Value::List(elements)) => {
            let elements = elements.iter().filter_map(|element| decode(mapped, Some(element)).transpose());
            Ok(Some(elements.collect::<Result<Vec<_>, _>>()?.into()))
        }
        single => mapped.decode(&uncarried(single)),
    }
}

/// A change in columns, as one in fields. `None` if it cannot be told in full.
fn in_fields(plan: &Plan<'_>, change: &Change) -> Option<Change> {
    let columns = plan.fields.iter().map(|mapped| (mapped.stored.name.as_str(), mapped));
    let named = columns.chain(plan.attributes().iter().map(|(name, mapped)| (*name, mapped)));
    let mark = plan.deleted.as_ref().map(|(column, _)| column.name.as_str());
    let deleted = Change::Delete(change.id().clone());
    match change {
        Change::Add(Listed::Row(row)) | Change::Modify(Listed::Row(row)) => {
            if plan.is_deleted(&uncarried(mark.and_then(|mark| row.fields.get(mark)))).ok()? {
                return Some(deleted);
            }
            let mut fields = Record::new();
            for (name, mapped) in named {
                decode(mapped, row.fields.get(name)).ok()?.map(|value| fields.insert(mapped.field(), value));
            }
            let row = Row::new(&row.id, fields).into();
            Some(if matches!(change, Change::Add(_)) { Change::Add(row) } else { Change::Modify(row) })
        }
        Change::ModifyAttribute(PartialRow { id, changes, .. }) => {
            let (attribute, value) = changes.iter().next()?;
            if mark.is_some_and(|mark| same(mark, attribute.as_str())) {
                return plan.is_deleted(&uncarried(value)).ok()?.then_some(deleted);
            }
            let changed = named.filter(|(name, _)| same(name, attribute.as_str()));
            let changes = changed.map(|(_, mapped)| Some((mapped.field(), decode(mapped, value).ok()?)));
            let changes = changes.collect::<Option<Patch>>()?;
            Some(Change::ModifyAttribute(PartialRow::new(id, changes)))
        }
        other => Some(other.clone()),
    }
}
