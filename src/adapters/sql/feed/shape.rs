//! Notices what changes rows with no word in the feed: a `TRUNCATE`, a rebuilt table, a retyped column, a trigger that
//! was away. A position keeps a description of all such things, and expires when one differs.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::adapters::sql::catalog::{Relation, same, schema_version};
use crate::adapters::sql::changes::{COUNT, digest, short_hash};
use crate::adapters::sql::related::Child;
use crate::adapters::sql::rows::{Access, bytes};
use crate::adapters::sql::statement::{Statement, commas, outputs, quote};
use crate::adapters::sql::triggers::{self, Found, Watch};
use crate::adapters::sql::{Dialect, SqlValue};
use crate::{AdapterError, Call, Lifetime, StateChanges, SyncState};

const SHAPE: &str = "shape";

#[derive(Default, Serialize, Deserialize)]
struct Shape {
    /// Each hash stands under what it would mean if it differed. The most telling come first.
    marks: IndexMap<String, String>,
    /// In SQLite, how many entries the delta table had been given when the rows were last counted.
    counted_at: Option<String>,
    /// Why changes go unrecorded now, if they do.
    #[serde(skip)]
    fault: Option<String>,
}

/// Adds the shape to a position.
pub fn note(access: &mut Access<'_>, state: &mut SyncState) -> Result<(), AdapterError> {
    state.insert(SHAPE, Shape::read(access, None)?.text(), Lifetime::Lasting);
    Ok(())
}

/// At the start of a cycle, fails unless the shape is as `state` has it. A state that has none is given it.
pub fn check(
    access: &mut Access<'_>,
    state: &SyncState,
    changes: &mut StateChanges,
) -> Result<(), AdapterError> {
    if state.iter().any(|(.., lifetime)| lifetime == Lifetime::Temporary) {
        return Ok(());
    }
    let old: Option<Shape> = state.text(SHAPE).and_then(|text| serde_json::from_str(text).ok());
    let new = Shape::read(access, old.as_ref())?;
    let difference = old.as_ref().and_then(|old| {
        new.marks.keys().chain(old.marks.keys()).find(|it| old.marks.get(*it) != new.marks.get(*it))
    });
    if let Some(cause) = new.fault.as_ref().or(difference) {
        return Err(AdapterError::cursor_expired(cause.clone()));
    }
    changes.set(SHAPE, new.text(), Lifetime::Lasting);
    Ok(())
}

/// An application may fill a view of its own without triggers, so only their loss is a fault. A scan starts a new position,
/// and so the account remembers which tables have had them.
fn has_had_triggers(call: &Call<'_>, table: &str, has_now: bool) -> bool {
    let mut tables: BTreeSet<String> =
        call.account_data().and_then(|data| serde_json::from_slice(&data).ok()).unwrap_or_default();
    if has_now && tables.insert(table.into()) {
        call.set_account_data(serde_json::json!(tables).to_string());
    }
    tables.contains(table)
}

impl Shape {
    fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    fn mark(&mut self, meaning: String, description: &impl Serialize) {
        self.marks.insert(meaning, short_hash(&digest(description)));
    }

    fn read(access: &mut Access<'_>, old: Option<&Self>) -> Result<Self, AdapterError> {
        let (plan, mut shape) = (access.plan, Self::default());
        let tables =
            Vec::from_iter([&plan.primary].into_iter().chain(plan.children().map(|it| &it.relation)));
        for (table, column) in plan.columns() {
            shape.mark(
                format!("the column {:?} of {:?} has changed", column.name, table.name),
                &column.definition,
            );
        }
        let log = plan.delta().filter(|it| it.is_log());
        match (plan.dialect, log) {
            // A migration may rebuild a table and put its triggers back, and this is the only sure sign of it.
            (Dialect::Sqlite, Some(log)) => {
                shape.mark(
                    "the database's schema has changed".into(),
                    &[schema_version(access.connection, &log.schema)?],
                );
            }
            _ => shape.read_storage(access, &Vec::from_iter(tables.iter().copied().chain(log)))?,
        }
        let found = Found::on(access.connection, plan.dialect, plan.home(), plan.log_name(), &tables)?;
        for table in tables {
            let own = Vec::from_iter(
                found.iter().filter(|it| same(&it.table, &table.sql())).map(|it| (&it.revision, &it.body)),
            );
            shape.mark(format!("the triggers on {:?} have changed", table.name), &own);
        }
        if let Some((view, log)) = plan.view().zip(log) {
            let watches = Watch::all(access.connection, plan, view)?;
            let is_incomplete = !triggers::are_complete(plan, &watches);
            shape.fault = triggers::fault(&watches, &found).or_else(|| {
                is_incomplete.then(|| format!("a table that belongs to {:?} is missing", log.name))
            });
            shape.count_rows(access, log, &watches, old)?;
        } else if let Some(view) = plan.view() {
            let is_filled = found.iter().any(|it| {
                it.is_enabled
                    && same(&it.table, &plan.primary.sql())
                    && (it.is_of_format_1(view) || it.is_users_own_writer(view))
            });
            let has_lost = has_had_triggers(access.call, &plan.primary.name, is_filled) && !is_filled;
            shape.fault = has_lost.then(|| {
                format!(
                    "the triggers on {:?} that filled {:?} are missing or disabled",
                    plan.primary.name, view.name
                )
            });
        }
        shape.read_unwatched(access, log.is_some())?;
        Ok(shape)
    }

    /// A table that is emptied or rewritten gets a new file, and its partitions are part of it. Its row in the catalogue, or
    /// its schema's, is also replaced when rights change.
    fn read_storage(&mut self, access: &mut Access<'_>, tables: &[&Relation]) -> Result<(), AdapterError> {
        let mut statement = Statement::new(access.plan.dialect);
        let describe = |table: &&Relation| {
            match access.plan.dialect {
            Dialect::Postgres => format!(
                "(WITH RECURSIVE heirs (id) AS (SELECT to_regclass({})::oid UNION SELECT inhrelid FROM pg_inherits, heirs WHERE inhparent = id)
                  SELECT string_agg(concat_ws(' ', id, relfilenode, c.xmin, n.xmin), ' ' ORDER BY id)
                  FROM heirs JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace)",
statement.bind(&*table.sql())
            ),
            Dialect::Sqlite => format!("(SELECT rootpage || sql FROM {}.sqlite_master WHERE name = {})", quote(&table.schema), statement.bind(&*table.name)),
        }
        };
        let sql = format!("SELECT {}", commas(tables.iter().map(describe)));
        for (table, storage) in tables.iter().zip(statement.run(access.connection, &sql, "")?.concat()) {
            self.mark(format!("{:?} was emptied, rebuilt or altered", table.name), &storage.to_text());
        }
        Ok(())
    }

    /// The triggers' count draws ahead of the true one with each row that `REPLACE` removes.
    fn count_rows(
        &mut self,
        access: &mut Access<'_>,
        log: &Relation,
        watches: &[Watch<'_>],
        old: Option<&Self>,
    ) -> Result<(), AdapterError> {
        let counted = Vec::from_iter(watches.iter().filter(|it| it.is_counted));
        let Some(counts) = access.plan.helper(COUNT).filter(|_| !counted.is_empty()) else { return Ok(()) };
        let mut statement = Statement::new(Dialect::Sqlite);
        let entries = format!(
            "(SELECT coalesce(max(seq), 0) || '' FROM {} WHERE name = {})",
            log.beside("sqlite_sequence"),
            statement.bind(&*log.name)
        );
        // Counting reads the whole table, so it is spared while nothing is written.
        let is_due = format!(
            "{entries} IS NOT {}",
            statement.bind(old.and_then(|old| old.counted_at.as_deref()).unwrap_or_default())
        );
        let lead = |watch: &&Watch<'_>| {
            let kept = format!(
                "SELECT total(total) FROM {} WHERE name = {}",
                counts.sql(),
                statement.bind(&*watch.name(COUNT))
            );
            format!("CASE WHEN {is_due} THEN ({kept}) - (SELECT count(*) FROM {}) END", watch.relation.sql())
        };
        let sql = format!("SELECT {entries}, {}", commas(counted.iter().map(lead)));
        let mut row = statement.run(access.connection, &sql, "")?.concat().into_iter().map(|it| it.to_text());
        self.counted_at = row.next().flatten();
        for (watch, lead) in counted.into_iter().zip(row) {
            let meaning = format!("REPLACE has removed a row of {:?}", watch.relation.name);
            let mark = lead.or_else(|| old?.marks.get(&meaning).cloned());
            self.marks.insert(meaning, mark.unwrap_or_default());
        }
        Ok(())
    }

    /// Reads the children that no trigger or stamp speaks for: views beside our triggers, and otherwise the access table.
    fn read_unwatched(&mut self, access: &mut Access<'_>, has_triggers: bool) -> Result<(), AdapterError> {
        let (plan, call) = (access.plan, access.call);
        let mut read = |child: &Child, more: Vec<String>, statement: Statement| {
            let sql =
                format!("SELECT {} FROM {}", outputs(child.key.outputs().chain(more)), child.relation.sql());
            let hash = |row: &Vec<SqlValue>| digest(&Vec::from_iter(row.iter().map(bytes)));
            let mut rows = Vec::from_iter(statement.run(access.connection, &sql, "")?.iter().map(hash));
            rows.sort_unstable();
            Ok::<_, AdapterError>(rows)
        };
        for list in plan.lists.iter().filter(|list| has_triggers && list.child.relation.is_view) {
            let rows = read(
                &list.child,
                list.parts.iter().map(|it| it.output()).collect(),
                plan.scoped(list.child.scope.as_ref(), call)?,
            )?;
            self.mark(format!("the view of {} has changed", list.field), &rows);
        }
        if let Some((child, accounts)) =
            plan.access.as_ref().filter(|(child, _)| !has_triggers || child.relation.is_view)
        {
            let rows = read(child, Vec::new(), plan.scoped(Some(accounts), call)?)?;
            self.mark(format!("{:?} shows the account other rows", child.relation.name), &rows);
        }
        Ok(())
    }
}
