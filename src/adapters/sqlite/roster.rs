//! Users: whose accounts are whose, who is due, and who has them.

use std::collections::BTreeSet;
use std::time::Duration;

use rusqlite::Row;

use super::database::{UserNumber, Work};
use super::failure::{Failure, Result, encode_user};
use crate::store::{
    Expected, Holder, Key, Lease, LeaseError, LeaseState, Queue, Schedule, Scope, Sharer, SyncMark,
};
use crate::{ConnectorName, RecordId, SessionId, Timestamp, User, UserId};

fn missing(user: UserNumber) -> Failure {
    Failure::Corrupt(format!("user number {user} is missing"))
}

fn revision(work: Work<'_>, user: UserNumber) -> Result<u64> {
    work.first(&work.sql.revision, [user])?.map(i64::unsigned_abs).ok_or_else(|| missing(user))
}

fn lease_state(work: Work<'_>, user: UserNumber) -> Result<LeaseState> {
    let read = |row: &Row<'_>| {
        let time = |column| row.get(column).map(Timestamp::from_micros);
        let any_time = |column| row.get(column).map(|micros: Option<i64>| micros.map(Timestamp::from_micros));
        let holder = match row.get::<_, Option<[u8; 16]>>(3)? {
            Some(session) => Some(Holder::new(SessionId::from_bytes(session), any_time(4)?, time(5)?)),
            None => None,
        };
        Ok(LeaseState { due: time(0)?, asked: any_time(1)?, stamped: time(2)?, holder })
    };
    work.page(&work.sql.lease, [user], 1, read)?.pop().ok_or_else(|| missing(user))
}

/// Applies one of the rules of leases to a user.
pub(super) fn change<T>(
    work: Work<'_>,
    user: UserNumber,
    rule: impl FnOnce(&mut LeaseState) -> T,
) -> Result<T> {
    let mut state = lease_state(work, user)?;
    let answer = rule(&mut state);
    let columns = (
        user,
        state.due.as_micros(),
        state.asked.map(Timestamp::as_micros),
        state.stamped.as_micros(),
        state.holder.map(|holder| holder.session.to_bytes()),
        state.holder.and_then(|holder| holder.started).map(Timestamp::as_micros),
        state.holder.map(|holder| holder.until.as_micros()),
    );
    work.execute(&work.sql.put_lease, columns)?;
    Ok(answer)
}

/// The number of the lease's user.
pub(super) fn leased(work: Work<'_>, lease: &Lease) -> Result<UserNumber> {
    Ok(work.user(&lease.user)?.ok_or_else(|| LeaseError::Lost(lease.user.clone()))?)
}

pub(super) fn put(work: Work<'_>, user: &User, expected: Expected, now: Timestamp) -> Result<()> {
    let (sql, id, document) = (work.sql, user.id.as_str(), encode_user(user)?);
    let found = work.user(&user.id)?.map(|number| revision(work, number)).transpose()?;
    if !expected.admits(found) {
        return Err(Failure::Stale(user.id.clone()));
    }
    work.execute(&sql.put_user, (id, user.enabled, document, now.as_micros()))?;
    let number = work.user(&user.id)?.ok_or_else(|| Failure::Corrupt(format!("user {id:?} is missing")))?;
    work.execute(&sql.remove_accounts, [number])?;
    for account in &user.accounts {
        let (connector, id) = (&account.connector, &account.id);
        if !work.execute(&sql.add_account, (connector.as_str(), id.as_str(), number))? {
            return Err(Failure::Refused(format!("account {id:?} on {connector:?} is another user's")));
        }
    }
    mark(work, number, &Scope::all(), Duration::ZERO, now)
}

pub(super) fn mark(
    work: Work<'_>,
    user: UserNumber,
    scope: &Scope,
    within: Duration,
    now: Timestamp,
) -> Result<()> {
    work.execute(&work.sql.put_sync_mark, (user, scope.as_str(), now.as_micros()))?;
    change(work, user, |state| state.hasten(now + within))
}

pub(super) fn schedule(work: Work<'_>, user: UserNumber) -> Result<Option<Schedule>> {
    let time = |row: &Row<'_>, column| row.get(column).map(Timestamp::from_micros);
    let count = |row: &Row<'_>, column| row.get(column).map(i64::unsigned_abs);
    let marks = work.page(&work.sql.sync_marks, [user], usize::MAX, |row| {
        Ok(SyncMark::new(Scope::from_stored(row.get::<_, String>(0)?), count(row, 1)?, time(row, 2)?))
    })?;
    let state = lease_state(work, user)?;
    Ok(Some(Schedule::new(revision(work, user)?, state.due, state.holder, marks)))
}

/// The free user who has been due longest, and has no account on these connectors.
pub(super) fn next_due(
    work: Work<'_>,
    avoiding: &[ConnectorName],
    now: Timestamp,
) -> Result<Option<(UserNumber, UserId)>> {
    // One parameter must hold any number of names, whatever letters they have.
    let hex =
        |name: &ConnectorName| String::from_iter(name.as_str().bytes().map(|byte| format!("{byte:02X}")));
    let avoiding = String::from_iter(avoiding.iter().map(|name| format!("<{}>", hex(name))));
    let read = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, String>(1)?.into()));
    Ok(work.page(&work.sql.next_due, (now.as_micros(), avoiding), 1, read)?.pop())
}

/// Up to `limit` users who are stamped in the future.
pub(super) fn stamped_ahead(work: Work<'_>, now: Timestamp, limit: usize) -> Result<Vec<UserNumber>> {
    work.column(&work.sql.stamped_ahead, [now.as_micros()], limit)
}

pub(super) fn queue(work: Work<'_>, now: Timestamp) -> Result<Queue> {
    let read = |row: &Row<'_>| {
        let count = |column| row.get(column).map(i64::unsigned_abs);
        let first = row.get::<_, Option<i64>>(2)?.map_or(now, Timestamp::from_micros);
        Ok(Queue::new(count(0)?, count(1)?, now.duration_since(first)))
    };
    Ok(work.page(&work.sql.queue, [now.as_micros()], 1, read)?.pop().unwrap_or_default())
}

pub(super) fn sharers(work: Work<'_>, keys: &[Key]) -> Result<Vec<Sharer>> {
    let mut found = Vec::new();
    for key in BTreeSet::from_iter(keys) {
        let read = |row: &Row<'_>| {
            Ok(Sharer::new(*key, row.get::<_, String>(0)?, RecordId::from_bytes(row.get(1)?)))
        };
        found.extend(work.page(&work.sql.sharers, [key.0], usize::MAX, read)?);
    }
    Ok(found)
}
