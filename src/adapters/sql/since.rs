//! A table's timestamp column, as a feed.

use chrono::{DateTime, TimeDelta, Utc};

use super::catalog::{Key, Stored};
use super::driver::connect;
use super::rows::{Access, Lock, bad_token};
use super::source::Source;
use super::statement::Statement;
use super::values::instant;
use super::{ColumnType, Dialect, SqlValue, TimestampColumn};
use crate::detection::{Document, DocumentPage, Documents, ModifiedSince, SourceTime};
use crate::{AdapterError, Anchor, Call, PageToken};

pub(super) fn feed(source: Source, column: &TimestampColumn) -> ModifiedSince<Source> {
    let feed = ModifiedSince::new(source).overlap(column.overlap).persistence(column.persistence);
    column.stubs_kept.into_iter().fold(feed.start_at(column.start), ModifiedSince::stubs_kept)
}

impl Documents for Source {
    fn now(&self, call: &Call<'_>) -> Result<SourceTime, AdapterError> {
        let sql = match self.driver.dialect() {
            // The end of the millisecond, for an application may stamp more finely than SQLite can.
            Dialect::Sqlite => "SELECT strftime('%Y-%m-%d %H:%M:%f', 'now') || '999999'",
            Dialect::Postgres => "SELECT to_json(clock_timestamp()) #>> '{}'",
        };
        let rows = connect(&*self.driver, call)?.query(sql, &[])?;
        let now = rows.iter().flatten().find_map(instant);
        now.map(Into::into).ok_or_else(|| AdapterError::retry("the database did not tell the time"))
    }

    fn modified_since(
        &self,
        call: &Call<'_>,
        since: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        self.access(call, |access| access.modified_since(since, page))
    }
}

impl Access<'_> {
    fn modified_since(
        &mut self,
        since: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        let (plan, size) = (self.plan, self.plan.table.page_size);
        let stamp = plan.stamp.as_ref().ok_or_else(|| plan.primary.mistake("has no timestamp column"))?;
        // With the key in the order, any number of rows can share a stamp.
        let order = Key([stamp].into_iter().chain(&plan.key.0).cloned().collect());
        let token = Anchor::new(order.0.iter().map(|column| &column.name));
        let after = page.map(|page| order.values(token.split(&page.as_str().into())).ok_or_else(bad_token));
        let mut statement = plan.statement(self.call)?;
        if let Some(since) = since {
            require_since(&mut statement, plan.dialect, stamp, since.into());
        }
        let tail = statement.page(&order.compared(), after.transpose()?.as_deref(), size + 1);
        let rows = self.select(statement, &tail, Lock::None)?;

        let mut found = DocumentPage::default();
        for row in rows.iter().take(size) {
            match (instant(&row.stamp.1), plan.listed(row)) {
                (Some(time), Some(listed)) => found.documents.push(Document::Live(listed, time.into())),
                (Some(time), None) => found.documents.push(Document::Stub(row.id.clone(), time.into())),
                (None, _) => found.warnings.push(format!(
                    "row {} has no time or count of seconds in {:?}, so only a full scan finds its changes",
                    row.id, stamp.name
                )),
            }
        }
        if let Some([last, _]) = rows.get(size - 1..) {
            let parts = last
                .stamp
                .0
                .to_text()
                .into_iter()
                .chain(plan.table.anchor.split(&last.id).into_iter().flatten());
            found.next = Some(token.join(parts).as_str().into());
        }
        Ok(found)
    }
}

/// Lets through at least the rows from `since` on. The exact comparison is left to [`ModifiedSince`].
fn require_since(statement: &mut Statement, dialect: Dialect, stamp: &Stored, since: DateTime<Utc>) {
    let column = stamp.sql();
    let before = |span| since.checked_sub_signed(span).unwrap_or(since);
    let (seconds, text) =
        (SqlValue::Integer(since.timestamp()), before(TimeDelta::seconds(1)).format("%FT%TZ"));
    let condition = match (stamp.kind, dialect) {
        (ColumnType::Integer, _) => format!("{column} >= {}", statement.bind(seconds)),
        (_, Dialect::Postgres) => {
            format!("{column} >= CAST({} AS timestamptz)", statement.bind(&*text.to_string()))
        }
        // SQLite's times are text in several forms and zones, or numbers, which sort before all text.
        // The ranges can use an index, and the last test narrows them.
        (_, Dialect::Sqlite) => format!(
            "({column} >= {day} OR {column} >= {seconds} AND {column} < {ceiling}) \
             AND coalesce(julianday({column}) >= julianday({text}), 1)",
            day = statement.bind(&*before(TimeDelta::hours(14)).format("%F").to_string()),
            seconds = statement.bind(seconds),
            ceiling = statement.bind("1970-"),
            text = statement.bind(&*text.to_string()),
        ),
    };
    statement.require(condition);
}
