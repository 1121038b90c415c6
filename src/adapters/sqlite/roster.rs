//! Users: whose accounts are whose, who is due, and who has them.

use std::time::Duration;

use rusqlite::Row;

use super::database::{UserNumber, Work};
use super::failure::{Failure, Result, encode_user};
use crate::store::{Expected, Holder, Lease, Schedule, Scope, SyncMark};
use crate::{ConnectorName, SessionId, Timestamp, User, UserId};

pub(super) fn put(work: Work<'_>, user: &User, expected: Expected, now: Timestamp) -> Result<()> {
    let (sql, id, document) = (work.sql, user.id.as_str(), encode_user(user)?);
    if !expected.admits(work.first(&sql.revision, [id])?.map(i64::unsigned_abs)) {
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
    work.execute(&work.sql.hasten, (user, (now + within).as_micros())).map(drop)
}

pub(super) fn schedule(work: Work<'_>, user: UserNumber) -> Result<Option<Schedule>> {
    let time = |row: &Row<'_>, column| row.get(column).map(Timestamp::from_micros);
    let count = |row: &Row<'_>, column| row.get(column).map(i64::unsigned_abs);
    let mut marks = work.page(&work.sql.sync_marks, [user], usize::MAX, |row| {
        Ok(SyncMark::new(Scope::from_stored(row.get::<_, String>(0)?), count(row, 1)?, time(row, 2)?))
    })?;
    let mut found = work.page(&work.sql.schedule, [user], 1, |row| {
        let started = row.get::<_, Option<i64>>(3)?.map(Timestamp::from_micros);
        let holder = match row.get::<_, Option<[u8; 16]>>(2)? {
            Some(session) => Some(Holder::new(SessionId::from_bytes(session), started, time(row, 4)?)),
            None => None,
        };
        Ok(Schedule::new(count(row, 0)?, time(row, 1)?, holder, std::mem::take(&mut marks)))
    })?;
    Ok(found.pop())
}

/// The free user who has been due longest, and has no account on these connectors.
pub(super) fn next_due(work: Work<'_>, avoiding: &[ConnectorName], now: Timestamp) -> Result<Option<UserId>> {
    // One parameter must hold any number of names, whatever letters they have.
    let hex =
        |name: &ConnectorName| String::from_iter(name.as_str().bytes().map(|byte| format!("{byte:02X}")));
    let avoiding = String::from_iter(avoiding.iter().map(|name| format!("<{}>", hex(name))));
    let id: Option<String> = work.first(&work.sql.next_due, (now.as_micros(), avoiding))?;
    Ok(id.map(UserId::from))
}

/// Notes the time on a user. If the clock has been set back since the last note, their lease and their due
/// time have as long to run from now as they had from then.
pub(super) fn stamp(work: Work<'_>, user: UserNumber, now: Timestamp) -> Result<()> {
    work.execute(&work.sql.stamp, (user, now.as_micros())).map(drop)
}

/// Up to `limit` users whose last note is in the future.
pub(super) fn stamped_ahead(work: Work<'_>, now: Timestamp, limit: usize) -> Result<Vec<UserNumber>> {
    work.column(&work.sql.stamped_ahead, [now.as_micros()], limit)
}

/// Returns whether the user was free. That is no error here, since the note of the time must be kept.
pub(super) fn claim(work: Work<'_>, lease: &Lease, now: Timestamp) -> Result<bool> {
    let lost = || Failure::LeaseLost(lease.user.clone());
    let (user, ticket) = (work.user(&lease.user)?.ok_or_else(lost)?, lease.ticket.map(SessionId::to_bytes));
    stamp(work, user, now)?;
    let claim = (user, lease.session.to_bytes(), (now + lease.duration).as_micros(), now.as_micros(), ticket);
    match (work.execute(&work.sql.claim, claim)?, ticket) {
        (false, Some(_)) => Err(lost()),
        (was_free, _) => Ok(was_free),
    }
}
