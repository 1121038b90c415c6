//! Reads rows.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use siphasher::sip128::{Hasher128, SipHasher};

use super::catalog::{Stored, same};
use super::plan::Plan;
use super::statement::{MOST_KEYS, Statement, commas, outputs};
use super::values::instant;
use super::{ColumnType, Connection, Dialect, SqlValue};
use crate::{AdapterError, Call, Listed, Page, PageToken, Read, Record, Row, RowId, Value};

/// Stands for all the rows whose key is null. They cannot be told apart or found again, so they are reported as
/// one unreadable row.
const KEYLESS: &str = "(no key)";

/// A row as the database gave it.
#[derive(Clone)]
pub(super) struct Fetched {
    pub id: RowId,
    /// One for each of the plan's fields.
    values: Vec<SqlValue>,
    /// One for each of the plan's attributes, sorted.
    pub lists: Vec<Vec<SqlValue>>,
    deleted: SqlValue,
    create_key: SqlValue,
    /// The timestamp as it is stored, and as an instant.
    pub stamp: (SqlValue, SqlValue),
    is_repeated: bool,
}

/// Whether rows are read in order to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lock {
    None,
    ForUpdate,
}

/// One call's way into a table.
pub(super) struct Access<'a> {
    pub connection: &'a mut dyn Connection,
    pub plan: &'a Plan<'a>,
    pub call: &'a Call<'a>,
}

impl Access<'_> {
    pub fn list(&mut self, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let plan = self.plan;
        let after = page.map(|page| plan.key_values(&plan.key, &page.as_str().into()).ok_or_else(bad_token));
        let mut statement = plan.statement(self.call)?;
        let order =
            statement.page(&plan.key.compared(), after.transpose()?.as_deref(), plan.table.page_size + 1);
        let mut rows = self.select(statement, &order, Lock::None)?;
        let has_more = rows.len() > plan.table.page_size;
        rows.truncate(plan.table.page_size);
        let next = rows.last().filter(|_| has_more).map(|row| row.id.as_str());
        let mut met = BTreeSet::new();
        let keyless = (!has_more && self.has_keyless_rows()?).then(|| Listed::Id(KEYLESS.into(), None));
        let listed = rows.iter().filter_map(|row| plan.listed(row)).chain(keyless);
        Ok(Page::new(listed.filter(|row| met.insert(row.id().clone()))).next(next))
    }

    pub fn read(&mut self, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let rows = self.fetch(ids, Lock::None)?;
        let read = |id: &RowId| match rows.get(id) {
            Some(row) => Ok(self.plan.read(row)),
            None if id.as_str() == KEYLESS && self.has_keyless_rows()? => Ok(Read::Unreadable(format!(
                "rows of {:?} have a null in their key, and do not sync until they are given one",
                self.plan.primary.name
            ))),
            None => Ok(Read::Absent),
        };
        ids.iter().map(read).collect()
    }

    /// Those that are marked as deleted do not count.
    fn has_keyless_rows(&mut self) -> Result<bool, AdapterError> {
        let plan = self.plan;
        let mut statement = plan.statement(self.call)?;
        let nulls = Vec::from_iter(plan.key.0.iter().map(|column| format!("{} IS NULL", column.sql())));
        statement.require(format!("({})", nulls.join(" OR ")));
        let mark = plan.deleted.as_ref().map_or("NULL".into(), |(column, _)| column.output());
        let head = format!("SELECT DISTINCT {mark} FROM {}", plan.primary.sql());
        let marks = statement.run(self.connection, &head, "")?;
        Ok(marks.iter().flatten().any(|mark| plan.is_deleted(mark) != Ok(true)))
    }

    /// The rows with these ids, including those marked as deleted.
    pub fn fetch(&mut self, ids: &[RowId], lock: Lock) -> Result<BTreeMap<RowId, Fetched>, AdapterError> {
        let (plan, mut rows) = (self.plan, BTreeMap::new());
        let keys: Vec<_> = ids.iter().filter_map(|id| plan.key_values(&plan.key, id)).collect();
        for keys in keys.chunks(MOST_KEYS) {
            let mut statement = plan.statement(self.call)?;
            plan.key.require_any(&mut statement, keys);
            for row in self.select(statement, "", lock)? {
                // A key may be used again after its row was marked.
                if !rows.contains_key(&row.id) || !plan.is_marked(&row) {
                    rows.insert(row.id.clone(), row);
                }
            }
        }
        Ok(rows)
    }

    pub fn select(
        &mut self,
        statement: Statement,
        tail: &str,
        lock: Lock,
    ) -> Result<Vec<Fetched>, AdapterError> {
        let plan = self.plan;
        let or_null = |column: Option<&Stored>| column.map_or("NULL".into(), Stored::output);
        let as_instant = match &plan.stamp {
            Some(stamp) if plan.dialect == Dialect::Postgres && stamp.kind == ColumnType::DateTime => {
                format!("to_json(CAST({} AS timestamptz)) #>> '{{}}'", stamp.sql())
            }
            stamp => or_null(stamp.as_ref()),
        };
        let own =
            [plan.deleted.as_ref().map(|(column, _)| column), plan.create_key.as_ref(), plan.stamp.as_ref()];
        let columns = plan.key.outputs().chain(own.map(or_null)).chain([as_instant]);
        let columns = outputs(columns.chain(plan.fields.iter().map(|mapped| mapped.stored.output())));
        let head = format!("SELECT {columns} FROM {}", plan.primary.sql());

        let mut rows = Vec::new();
        for row in statement.run(self.connection, &head, &format!("{tail}{}", plan.locking(lock)))? {
            let mut row = row.into_iter();
            let id = plan.table.anchor.join(plan.key.take(&mut row)?);
            let mut next = || row.next().unwrap_or(SqlValue::Null);
            let (deleted, create_key, stamp) = (next(), next(), (next(), next()));
            let values = row.collect();
            rows.push(Fetched {
                id,
                values,
                lists: Vec::new(),
                deleted,
                create_key,
                stamp,
                is_repeated: false,
            });
        }
        let mut counts = BTreeMap::<RowId, usize>::new();
        for row in rows.iter().filter(|row| !plan.is_marked(row)) {
            *counts.entry(row.id.clone()).or_default() += 1;
        }
        let mut lists = self.lists(&Vec::from_iter(rows.iter().map(|row| row.id.clone())), lock)?.into_iter();
        for row in &mut rows {
            row.is_repeated = counts.get(&row.id).is_some_and(|count| *count > 1);
            row.lists = lists.next().unwrap_or_default();
        }
        Ok(rows)
    }

    /// For each id, the values of each attribute.
    pub fn lists(&mut self, ids: &[RowId], lock: Lock) -> Result<Vec<Vec<Vec<SqlValue>>>, AdapterError> {
        let plan = self.plan;
        let empty = vec![Vec::new(); plan.attributes().len()];
        let Some(lists) = plan.lists.as_ref().filter(|_| !empty.is_empty()) else {
            return Ok(vec![empty; ids.len()]);
        };
        let columns = lists.key.outputs().chain([lists.name.output()]);
        let columns =
            outputs(columns.chain(lists.attributes.iter().map(|(_, mapped)| mapped.stored.output())));
        let head = format!("SELECT {columns} FROM {}", lists.relation.sql());

        let mut found = BTreeMap::new();
        let keys: Vec<_> =
            BTreeSet::from_iter(ids).into_iter().filter_map(|id| plan.key_values(&lists.key, id)).collect();
        for keys in keys.chunks(MOST_KEYS) {
            let mut statement = plan.scoped(lists.scope.as_ref(), self.call)?;
            lists.key.require_any(&mut statement, keys);
            let names =
                commas(lists.attributes.iter().map(|(name, _)| format!("lower({})", statement.bind(*name))));
            statement.require(format!("{} IN ({names})", lists.name.folded()));
            for row in statement.run(self.connection, &head, plan.locking(lock))? {
                let mut row = row.into_iter();
                let id = plan.table.anchor.join(lists.key.take(&mut row)?);
                let name = row.next().and_then(|name| name.to_text()).unwrap_or_default();
                let slots = found.entry(id).or_insert_with(|| empty.clone());
                for (((attribute, _), slot), value) in lists.attributes.iter().zip(slots).zip(row) {
                    if same(attribute, name.trim()) && value != SqlValue::Null {
                        slot.push(value);
                    }
                }
            }
        }
        // A table has no order, and the version must not depend on the one that it happened to give.
        found.values_mut().flatten().for_each(|list| list.sort_by_cached_key(bytes));
        Ok(ids.iter().map(|id| found.get(id).unwrap_or(&empty).clone()).collect())
    }
}

impl Plan<'_> {
    fn locking(&self, lock: Lock) -> &'static str {
        if (lock, self.dialect) == (Lock::ForUpdate, Dialect::Postgres) { " FOR UPDATE" } else { "" }
    }

    fn is_marked(&self, row: &Fetched) -> bool {
        self.is_deleted(&row.deleted) == Ok(true)
    }

    pub fn read(&self, row: &Fetched) -> Read {
        self.decode(row).map_or_else(Read::Unreadable, Read::from)
    }

    /// An unreadable row is listed by id, so that the hub reads it and learns why.
    pub fn listed(&self, row: &Fetched) -> Option<Listed> {
        match self.decode(row) {
            Ok(row) => row.map(Listed::Row),
            Err(_) => Some(Listed::Id(row.id.clone(), None)),
        }
    }

    fn decode(&self, row: &Fetched) -> Result<Option<Row>, String> {
        if self.is_deleted(&row.deleted)? {
            return Ok(None);
        }
        if row.is_repeated {
            return Err(format!("several rows of {:?} have this key", self.primary.name));
        }
        let mut fields = Record::new();
        for (mapped, raw) in self.fields.iter().zip(&row.values) {
            mapped.decode(raw)?.map(|value| fields.insert(mapped.field(), value));
        }
        for ((_, mapped), list) in self.attributes().iter().zip(&row.lists) {
            let values = list.iter().filter_map(|raw| mapped.decode(raw).transpose());
            let values = values.collect::<Result<Vec<Value>, _>>()?;
            if !values.is_empty() {
                fields.insert(mapped.field(), values);
            }
        }
        let mut decoded = Row::new(&row.id, fields).version(version(row));
        decoded.modified = instant(&row.stamp.1).map(Into::into);
        decoded.create_key = row.create_key.to_text().and_then(|key| key.parse().ok());
        Ok(Some(decoded))
    }
}

pub(super) fn bad_token() -> AdapterError {
    AdapterError::cursor_expired("the position does not fit this table's key")
}

fn bytes(value: &SqlValue) -> Option<Vec<u8>> {
    match value {
        SqlValue::Bytes(bytes) => Some(bytes.clone()),
        other => other.to_text().map(String::into_bytes),
    }
}

/// A hash of what is synced, so a table needs no version column and other columns cause no conflict.
fn version(row: &Fetched) -> String {
    let mut hasher = SipHasher::new();
    for values in std::iter::once(&row.values).chain(&row.lists) {
        hasher.write(&(values.len() as u64).to_le_bytes());
        for bytes in values.iter().map(bytes) {
            hasher.write(&bytes.as_ref().map_or(u64::MAX, |bytes| bytes.len() as u64).to_le_bytes());
            hasher.write(&bytes.unwrap_or_default());
        }
    }
    format!("{:032x}", hasher.finish128().as_u128())
}
