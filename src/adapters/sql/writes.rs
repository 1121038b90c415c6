//! Writes rows. Each write locks its row, compares its version, and reads back what was stored.

use std::slice;
use std::time::Duration;

use super::SqlValue;
use super::catalog::{Key, Stored};
use super::driver::in_transaction;
use super::plan::{Lists, Plan, account};
use super::rows::{Access, Fetched, Lock};
use super::statement::{Statement, commas, outputs};
use super::table::Mark;
use crate::{
    AdapterError, Create, Delete, ErrorKind, Outcome, Patch, Read, RowId, Update, Value, Version, Write,
};

/// What a column is set to.
enum Set {
    Value(SqlValue),
    Now,
}

type Assignments<'a> = Vec<(&'a Stored, Set)>;

impl<'a> Access<'a> {
    /// One transaction for them all; if the database refuses any, one for each. Unlike savepoints,
    /// that also finds the culprit of a deferred constraint.
    pub fn write(&mut self, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let (plan, call) = (self.plan, self.call);
        let result = in_transaction(self.connection, plan.dialect, |connection| {
            // The wait for a connection or for SQLite's write lock may have used up the call's time.
            if call.is_overdue() {
                return Ok(vec![Outcome::RetryLater(Some(Duration::ZERO)); writes.len()]);
            }
            let mut access = Access { connection, plan, call };
            let one = |write: &Write| match write {
                Write::Create(create) => access.create(create),
                Write::Update(update) => access.update(update),
                Write::Delete(delete) => access.delete(delete),
            };
            writes.iter().map(one).collect()
        });
        match (result, writes) {
            (Err(error), [_]) if error.kind() == ErrorKind::Rejected => {
                Ok(vec![Outcome::Rejected(error.to_string())])
            }
            (Err(error), _) if error.kind() == ErrorKind::Rejected => call.write_each(writes, |one| {
                Ok(self.write(slice::from_ref(one))?.pop().unwrap_or(Outcome::Unknown))
            }),
            (result, _) => result,
        }
    }

    fn create(&mut self, create: &Create) -> Result<Outcome, AdapterError> {
        let plan = self.plan;
        let mut fields: Patch =
            create.fields.iter().map(|(name, value)| (name, Some(value.clone()))).collect();
        let mut set = plan.assignments(&fields)?;
        let key = SqlValue::Text(create.key.to_string());
        let mut earlier = None;
        if let Some(column) = &plan.create_key {
            let mut statement = plan.statement(self.call)?;
            statement.require_equal(&column.compared(), &key);
            earlier = self.select(statement, "", Lock::ForUpdate)?.pop();
            if let Some(row) = earlier.as_ref().filter(|row| plan.read(row) != Read::Absent) {
                // No version, for the row may have been edited since our write.
                return Ok(Outcome::done(&row.id));
            }
        }
        if let (None, Some(id)) = (&earlier, self.given_id(&set)?) {
            earlier = self.locked(&id)?;
            if earlier.as_ref().is_some_and(|row| plan.read(row) != Read::Absent) {
                return Ok(Outcome::Rejected(format!(
                    "{:?} has a row with the key {id} already",
                    plan.primary.name
                )));
            }
        }
        if earlier.is_some() {
            // A marked row holds the key, so it comes back, as the new row would have been.
            let is_key = |column: &Stored| plan.key.0.iter().any(|key| key.name == column.name);
            let others = plan.fields.iter().filter(|mapped| !is_key(&mapped.stored));
            let others = others.chain(plan.attributes().iter().map(|(_, mapped)| mapped));
            fields =
                others.map(|mapped| (mapped.field(), create.fields.get(mapped.field()).cloned())).collect();
            set = plan.assignments(&fields)?;
        }
        set.extend(plan.create_key.iter().map(|column| (column, Set::Value(key.clone()))));
        set.extend(plan.mark(false));
        let id = match &earlier {
            Some(row) => self.change(&row.id, set)?,
            None => self.insert(set)?,
        };
        self.finish(&id, &fields, earlier.as_ref())
    }

    fn update(&mut self, update: &Update) -> Result<Outcome, AdapterError> {
        let row = match self.expected(&update.id, update.expected.as_ref())? {
            Ok(row) => row,
            Err(outcome) => return Ok(outcome),
        };
        let id = self.change(&row.id, self.plan.assignments(&update.changes)?)?;
        if let Some(lists) = self.plan.lists.as_ref().filter(|_| id != row.id) {
            let mut statement = self.in_lists(lists, &row.id)?;
            let set =
                lists.key.0.iter().zip(self.key(&lists.key, &id)?).map(|(c, value)| (c, Set::Value(value)));
            let head = format!("UPDATE {} SET {}", lists.relation.sql(), equations(&mut statement, set));
            statement.run(self.connection, &head, "")?;
        }
        self.finish(&id, &update.changes, Some(&row))
    }

    fn delete(&mut self, delete: &Delete) -> Result<Outcome, AdapterError> {
        let (plan, id) = (self.plan, &delete.id);
        if let Err(outcome) = self.expected(id, delete.expected.as_ref())? {
            return Ok(outcome);
        }
        if let Some(mark) = plan.mark(true) {
            self.change(id, vec![mark])?;
        } else {
            if let Some(lists) = &plan.lists {
                self.in_lists(lists, id)?.run(
                    self.connection,
                    &format!("DELETE FROM {}", lists.relation.sql()),
                    "",
                )?;
            }
            self.in_primary(id)?.run(self.connection, &format!("DELETE FROM {}", plan.primary.sql()), "")?;
        }
        match self.locked(id)?.map_or(Read::Absent, |row| plan.read(&row)) {
            Read::Absent => Ok(Outcome::done(id)),
            _ => Err(self.ignored()),
        }
    }

    fn locked(&mut self, id: &RowId) -> Result<Option<Fetched>, AdapterError> {
        Ok(self.fetch(slice::from_ref(id), Lock::ForUpdate)?.remove(id))
    }

    /// The row, locked, or else why it may not be written.
    fn expected(
        &mut self,
        id: &RowId,
        version: Option<&Version>,
    ) -> Result<Result<Fetched, Outcome>, AdapterError> {
        let Some(fetched) = self.locked(id)? else { return Ok(Err(Outcome::Gone)) };
        Ok(match self.plan.read(&fetched) {
            Read::Absent | Read::Withdrawn => Err(Outcome::Gone),
            Read::Unreadable(reason) => Err(Outcome::Rejected(reason)),
            Read::Found(row) if version.is_some() && row.version.as_ref() != version => {
                Err(Outcome::Mismatch)
            }
            Read::Found(_) => Ok(fetched),
        })
    }

    /// The id of a new row, if the record and the account give all of its key.
    fn given_id(&self, set: &Assignments<'_>) -> Result<Option<RowId>, AdapterError> {
        let context = self.context()?;
        let part = |key: &Stored| match set.iter().chain(&context).find(|(column, _)| column.name == key.name)
        {
            Some((_, Set::Value(value))) => value.to_text(),
            _ => None,
        };
        let parts: Option<Vec<_>> = self.plan.key.0.iter().map(part).collect();
        Ok(parts.map(|parts| self.plan.table.anchor.join(parts)))
    }

    /// What makes a new row the call's own.
    fn context(&self) -> Result<Assignments<'a>, AdapterError> {
        let mut set = Assignments::new();
        if let Some(column) = &self.plan.scope {
            set.push((column, Set::Value(account(column, self.call)?)));
        }
        set.extend(
            self.plan.object_type.iter().map(|column| (column, Set::Value(self.call.their_name().into()))),
        );
        Ok(set)
    }

    fn insert(&mut self, mut set: Assignments<'a>) -> Result<RowId, AdapterError> {
        set.extend(self.context()?);
        set.extend(self.plan.stamp.iter().map(|column| (column, Set::Now)));
        let mut statement = Statement::new(self.plan.dialect);
        let head = format!("INSERT INTO {} {}", self.plan.primary.sql(), values(&mut statement, set));
        self.returning_id(statement, &head)
    }

    /// Returns the id that the row has afterwards.
    fn change(&mut self, id: &RowId, mut set: Assignments<'a>) -> Result<RowId, AdapterError> {
        set.extend(self.plan.stamp.iter().map(|column| (column, Set::Now)));
        if set.is_empty() {
            return Ok(id.clone());
        }
        let mut statement = self.in_primary(id)?;
        let head = format!("UPDATE {} SET {}", self.plan.primary.sql(), equations(&mut statement, set));
        self.returning_id(statement, &head)
    }

    fn returning_id(&mut self, statement: Statement, head: &str) -> Result<RowId, AdapterError> {
        let tail = format!("RETURNING {}", outputs(self.plan.key.outputs()));
        match &mut statement.run(self.connection, head, &tail)?[..] {
            [row] => Ok(self.plan.table.anchor.join(self.plan.key.take(&mut row.drain(..))?)),
            [] => Err(self.ignored()),
            _ => Err(AdapterError::rejected(format!(
                "several rows of {:?} have this key",
                self.plan.primary.name
            ))),
        }
    }

    /// Writes the lists that `changes` mentions, and answers with the row as it is then.
    fn finish(
        &mut self,
        id: &RowId,
        changes: &Patch,
        before: Option<&Fetched>,
    ) -> Result<Outcome, AdapterError> {
        let plan = self.plan;
        for (field, value) in changes.iter() {
            let at = plan.attributes().iter().position(|(_, mapped)| mapped.field() == field);
            if let (Some(lists), Some(at)) = (&plan.lists, at) {
                let held = before.and_then(|row| row.lists.get(at)).map_or(&[][..], Vec::as_slice);
                self.write_list(lists, at, id, held, value.map_or(&[], Value::elements))?;
            }
        }
        match self.locked(id)?.map_or(Read::Absent, |row| plan.read(&row)) {
            Read::Found(row) => Ok(Outcome::done(row)),
            Read::Unreadable(reason) => Err(AdapterError::rejected(reason)),
            Read::Absent | Read::Withdrawn => Err(self.ignored()),
        }
    }

    /// Touches only the elements that differ, so their other columns stay and triggers stay quiet.
    fn write_list(
        &mut self,
        lists: &Lists<'_>,
        attribute: usize,
        id: &RowId,
        held: &[SqlValue],
        wanted: &[Value],
    ) -> Result<(), AdapterError> {
        let dialect = self.plan.dialect;
        let Some((name, mapped)) = lists.attributes.get(attribute).filter(|(_, m)| m.column.is_written)
        else {
            return Ok(());
        };
        let mut missing = indexmap::IndexMap::new();
        for value in wanted {
            let raw = mapped.encode(Some(value), dialect)?;
            missing.extend(
                mapped.decode(&raw).unwrap_or_else(|_| Some(value.clone())).map(|value| (value, Some(raw))),
            );
        }
        for raw in held {
            if let Some(kept) = mapped.decode(raw).ok().flatten().and_then(|value| missing.get_mut(&value)) {
                *kept = None;
                continue;
            }
            let mut statement = self.in_lists(lists, id)?;
            let place = statement.bind(*name);
            statement.require(format!("{} = lower({place})", lists.name.folded()));
            statement.require_equal(&mapped.stored.sql(), raw);
            statement.run(self.connection, &format!("DELETE FROM {}", lists.relation.sql()), "")?;
        }
        for raw in missing.into_values().flatten() {
            let mut set: Vec<_> = lists.key.0.iter().zip(self.key(&lists.key, id)?).collect();
            if let Some(scope) =
                lists.scope.as_ref().filter(|scope| set.iter().all(|(key, _)| key.name != scope.name))
            {
                set.push((scope, account(scope, self.call)?));
            }
            set.extend([(&lists.name, (*name).into()), (&mapped.stored, raw)]);
            let set = set.into_iter().map(|(column, value)| (column, Set::Value(value))).collect();
            let mut statement = Statement::new(dialect);
            let head = format!("INSERT INTO {} {}", lists.relation.sql(), values(&mut statement, set));
            statement.run(self.connection, &head, "")?;
        }
        Ok(())
    }

    fn key(&self, key: &Key, id: &RowId) -> Result<Vec<SqlValue>, AdapterError> {
        self.plan
            .key_values(key, id)
            .ok_or_else(|| AdapterError::rejected(format!("{id} does not fit the key columns")))
    }

    fn in_primary(&self, id: &RowId) -> Result<Statement, AdapterError> {
        let mut statement = self.plan.statement(self.call)?;
        self.plan.key.require_any(&mut statement, &[self.key(&self.plan.key, id)?]);
        Ok(statement)
    }

    fn in_lists(&self, lists: &Lists<'_>, id: &RowId) -> Result<Statement, AdapterError> {
        let mut statement = self.plan.scoped(lists.scope.as_ref(), self.call)?;
        lists.key.require_any(&mut statement, &[self.key(&lists.key, id)?]);
        Ok(statement)
    }

    fn ignored(&self) -> AdapterError {
        AdapterError::rejected(format!("{:?} ignored the write, or hides its result", self.plan.primary.name))
    }
}

impl Plan<'_> {
    fn assignments(&self, changes: &Patch) -> Result<Assignments<'_>, AdapterError> {
        let mut set = Assignments::new();
        for (field, value) in changes.iter() {
            if !self.mapped().any(|mapped| mapped.field() == field) {
                return Err(AdapterError::rejected(format!(
                    "{:?} has no column for {field:?}",
                    self.primary.name
                )));
            }
            if let Some(mapped) = self.fields.iter().find(|m| m.field() == field && m.column.is_written) {
                set.push((&mapped.stored, Set::Value(mapped.encode(value, self.dialect)?)));
            }
        }
        Ok(set)
    }

    fn mark(&self, is_deleted: bool) -> Option<(&Stored, Set)> {
        let (column, mark) = self.deleted.as_ref()?;
        let set = match (mark, is_deleted) {
            (Mark::Flag, _) => Set::Value(SqlValue::Integer(is_deleted.into())),
            (Mark::Time, true) => Set::Now,
            (Mark::Time, false) => Set::Value(SqlValue::Null),
            (Mark::Status { deleted: status, .. }, true) | (Mark::Status { live: status, .. }, false) => {
                Set::Value(status.as_str().into())
            }
        };
        Some((column, set))
    }
}

fn expression(statement: &mut Statement, column: &Stored, set: Set) -> String {
    match set {
        Set::Value(value) => statement.bind(value),
        Set::Now => column.now().into(),
    }
}

fn equations<'a>(statement: &mut Statement, set: impl IntoIterator<Item = (&'a Stored, Set)>) -> String {
    commas(
        set.into_iter()
            .map(|(column, set)| format!("{} = {}", column.sql(), expression(statement, column, set))),
    )
}

fn values(statement: &mut Statement, set: Assignments<'_>) -> String {
    if set.is_empty() {
        return "DEFAULT VALUES".into();
    }
    let columns = commas(set.iter().map(|(column, _)| column.sql()));
    format!(
        "({columns}) VALUES ({})",
        commas(set.into_iter().map(|(column, set)| expression(statement, column, set)))
    )
}
