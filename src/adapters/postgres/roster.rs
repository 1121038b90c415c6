//! Users: whose accounts are whose, and when they are due.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio_postgres::Row;
use uuid::Uuid;

use super::database::{Database, micros};
use super::names::{self, LONGEST_KEY, account_key, key, shown, whole};
use crate::adapters::relational::{Failure, Result, encode_user};
use crate::store::{Expected, Holder, Key, Queue, Schedule, Scope, Sharer, SyncMark};
use crate::{RecordId, SessionId, Timestamp, User, UserId};

pub(super) fn put(database: &Database, user: &User, expected: Expected) -> Result<()> {
    let id = user.id.as_str().as_bytes();
    if id.len() > LONGEST_KEY {
        return Err(Failure::Refused(format!("a user's id may have {LONGEST_KEY} bytes, not {}", id.len())));
    }
    let revision = match expected {
        Expected::Anything => None,
        Expected::Absent => Some(0),
        Expected::Revision(revision) => Some(i64::try_from(revision).ok().filter(|it| *it > 0).unwrap_or(-1)),
    };
    // In one order, so that two puts cannot each wait for an account that the other has taken.
    let accounts: BTreeMap<_, _> =
        user.accounts.iter().map(|it| (account_key(&it.connector, &it.id), it)).collect();
    let (keys, connectors, names, ids): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (accounts.iter())
        .map(|(key, it)| {
            (key, it.connector.as_str().as_bytes(), shown(it.connector.as_str()), shown(it.id.as_str()))
        })
        .collect();
    let (document, all, now) = (encode_user(user)?, key(Scope::all().as_str()), database.now());
    let sql = &database.sql.put_user;
    database.write(
        &user.id,
        sql,
        &[&id, &revision, &user.enabled, &document, &keys, &connectors, &names, &ids, &all, &now],
    )
}

pub(super) fn mark(database: &Database, user: &UserId, scope: &Scope, within: Duration) -> Result<()> {
    let (id, scope) = (user.as_str().as_bytes(), scope.as_str());
    database.write(
        user,
        &database.sql.mark,
        &[&id, &key(scope), &whole(scope), &micros(within), &database.now()],
    )
}

pub(super) fn schedule(database: &Database, user: &UserId) -> Result<Option<Schedule>> {
    let time = |row: &Row, column| row.try_get(column).map(Timestamp::from_micros);
    let count = |row: &Row, column| row.try_get(column).map(i64::unsigned_abs);
    // A row for each mark, or one with none.
    let rows = database.query(&database.sql.schedule, &[&user.as_str().as_bytes()])?;
    let Some(first) = rows.first() else { return Ok(None) };
    let mut marks = Vec::new();
    for row in &rows {
        if let Some(scope) = row.try_get("scope")? {
            marks.push(SyncMark::new(
                Scope::from_stored(names::text(scope)?),
                count(row, "times")?,
                time(row, "at")?,
            ));
        }
    }
    marks.sort_by(|a, b| a.scope.cmp(&b.scope));
    let started = first.try_get::<_, Option<_>>("started")?.map(Timestamp::from_micros);
    let holder = match first.try_get::<_, Option<Uuid>>("session")? {
        Some(id) => {
            Some(Holder::new(SessionId::from_bytes(id.into_bytes()), started, time(first, "leased_until")?))
        }
        None => None,
    };
    Ok(Some(Schedule::new(count(first, "revision")?, time(first, "due")?, holder, marks)))
}

pub(super) fn queue(database: &Database) -> Result<Queue> {
    let Some(row) = database.query(&database.sql.queue, &[&database.now()])?.pop() else {
        return Ok(Queue::default());
    };
    let figure = |column: usize| row.try_get(column).map(i64::unsigned_abs);
    Ok(Queue::new(figure(0)?, figure(1)?, Duration::from_micros(figure(2)?)))
}

pub(super) fn sharers(database: &Database, keys: &[Key]) -> Result<Vec<Sharer>> {
    let read = |row: &Row| {
        let entry = RecordId::from_bytes(row.try_get::<_, Uuid>(2)?.into_bytes());
        Ok(Sharer::new(Key(row.try_get(0)?), names::text(row.try_get(1)?)?, entry))
    };
    let keys = Vec::from_iter(keys.iter().map(|key| key.0));
    database.query(&database.sql.sharers, &[&keys])?.iter().map(read).collect()
}
