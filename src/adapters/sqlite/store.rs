//! The store itself.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Row;
use serde::de::DeserializeOwned;

use super::commit::Commit;
use super::database::{Database, Work};
use super::failure::{self, decode};
use super::packing::unpack;
use super::schema::STEPS;
use super::{backup, load, roster};
use crate::adapters::parallel;
use crate::adapters::relational::read_ledger;
use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, HistoryEntry, JournalEntry, JournalOrder,
    JournalQuery, Key, Lease, Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError,
    UserDirectory,
};
use crate::{
    AccountId, ConnectorName, Lifetime, RowId, SessionId, StateStore, SyncState, Timestamp, User, UserId,
    Version,
};

/// A store in a SQLite database. A commit that has returned survives a power cut.
///
/// Its clones share one connection, and take turns on it. Any number of stores, in any number of
/// processes on one machine, may have the same file open.
#[derive(Clone)]
pub struct SqliteStore(Arc<Database>);

impl SqliteStore {
    /// Copies the whole database, as it is at one moment, to a new file that only its owner can read.
    /// To restore it, open that file.
    pub fn back_up(&self, path: impl AsRef<Path>) -> Result<(), StoreError> {
        let (path, place) = (path.as_ref(), &self.0.place);
        backup::to_file(&self.0, path)
            .map_err(|failure| failure.at(format!("copying {place} to {}", path.display())))
    }

    /// A separate store in memory with the same content and clock, as a backup would have it.
    pub fn snapshot(&self) -> Result<Self, StoreError> {
        self.0.placed(backup::in_memory(&self.0)).map(Self::new)
    }

    /// Reads every page of the store, and fails if SQLite finds one damaged.
    pub fn check(&self) -> Result<(), StoreError> {
        self.0.placed(self.0.with(|connection| self.0.settings.check(connection, STEPS.len())))
    }

    pub(super) fn new(database: Database) -> Self {
        Self(Arc::new(database))
    }

    fn now(&self) -> Timestamp {
        self.0.settings.clock.now()
    }

    #[cfg(test)]
    pub(super) fn database(&self) -> &Database {
        &self.0
    }

    /// Decodes after the read has ended, so that other threads need not wait for that.
    fn decoded<T: DeserializeOwned>(
        &self,
        what: &str,
        documents: failure::Result<Vec<String>>,
    ) -> Result<Vec<T>, StoreError> {
        self.0.placed(documents.and_then(|all| all.into_iter().map(|text| decode(what, &text)).collect()))
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.0.place).finish()
    }
}

/// The least text that sorts after `text`, or the least of all.
fn successor(text: Option<&str>) -> String {
    text.map(|text| format!("{text}\0")).unwrap_or_default()
}

impl StateStore for SqliteStore {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        self.0.placed(self.0.write(|work| {
            let mut statements = work.sql.erase.iter().chain([&work.sql.remove_user]);
            let user = work.user(id)?;
            statements.try_for_each(|sql| work.each(sql, user.map(|user| [user])))
        }))?;
        self.0.placed(self.0.with(|connection| self.0.settings.empty_log(connection)))
    }

    fn scrub(&self) -> Result<(), StoreError> {
        self.0.placed(self.0.scrub())
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        self.0.placed(Commit::of(changes, |commit, documents| {
            self.0.write(|work| {
                let user = roster::leased(work, lease)?;
                roster::change(work, user, |state| state.commit(lease, changes.due_in, self.now()))??;
                commit.write(work, user, documents)
            })
        }))
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError> {
        let parts = self.0.read_user(user, |work, user| {
            let mut parts = Vec::new();
            for sql in [&work.sql.ledger, &work.sql.account_states, &work.sql.context_states] {
                parts.extend(work.page(sql, [user], usize::MAX, |row| Ok((row.get(0)?, row.get(1)?)))?);
            }
            Ok(parts)
        });
        self.0.placed(parts.and_then(read_ledger))
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError> {
        self.0.placed(self.0.read_user(user, |work, user| {
            let mut state = SyncState::new();
            work.page(&work.sql.sync_state, (user, context.0), usize::MAX, |row| {
                let lifetime = if row.get(1)? { Lifetime::Temporary } else { Lifetime::Lasting };
                state.insert(row.get::<_, String>(0)?, row.get::<_, Vec<u8>>(2)?, lifetime);
                Ok(())
            })?;
            Ok(state)
        }))
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        let documents = self.0.read_user(user, |work, user| load::documents(work, user, lookup));
        let unpacked = |all: Vec<Vec<u8>>| parallel::map(all, |packed| unpack::<Entry>("an entry", &packed));
        self.0.placed(documents.and_then(|all| unpacked(all).into_iter().collect()))
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        let from = successor(after.map(RowId::as_str));
        let read = |row: &Row<'_>| {
            Ok((row.get_ref(0)?.as_str()?.into(), row.get_ref(1)?.as_str_or_null()?.map(Version::from)))
        };
        self.0.placed(
            self.0.read_user(user, |work, user| {
                work.page(&work.sql.rows, (user, context.0, from), limit, read)
            }),
        )
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError> {
        let count = self.0.read_user(user, |work, user| match mark {
            Mark::Linked => work.first(&work.sql.count_linked, (user, context.0)),
            _ => work.first(&work.sql.count_marked, (user, context.0, mark.bit())),
        });
        Ok(self.0.placed(count)?.map_or(0, i64::unsigned_abs))
    }

    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError> {
        let bound = |position: u64| i64::try_from(position).unwrap_or(i64::MAX);
        let (after, before) = (query.after.map_or(0, bound), query.before.map_or(i64::MAX, bound));
        let read = |row: &Row<'_>| Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get::<_, Vec<u8>>(1)?));
        let found = self.0.read_user(user, |work, user| {
            let (sql, limit) = (work.sql, query.limit);
            let [all, by_record, by_session] = match query.order {
                JournalOrder::OldestFirst => [&sql.journal, &sql.record_journal, &sql.session_journal],
                JournalOrder::NewestFirst => {
                    [&sql.journal_back, &sql.record_journal_back, &sql.session_journal_back]
                }
            };
            match (query.record, query.session.map(SessionId::to_bytes)) {
                (Some(record), session) => {
                    work.page(by_record, (user, after, before, record.to_bytes(), session), limit, read)
                }
                (None, Some(session)) => work.page(by_session, (user, after, before, session), limit, read),
                (None, None) => work.page(all, (user, after, before), limit, read),
            }
        });
        let unpacked =
            |(position, packed): (u64, Vec<u8>)| Ok((position, unpack("a journal entry", &packed)?));
        self.0.placed(found.and_then(|found| found.into_iter().map(unpacked).collect()))
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        let documents = self.0.read_user(user, |work, user| work.column(&work.sql.history, [user], limit));
        self.decoded("a past session", documents)
    }
}

impl UserDirectory for SqliteStore {
    fn put_user(&self, user: &User, expected: Expected) -> Result<(), StoreError> {
        self.0.placed(self.0.write(|work| roster::put(work, user, expected, self.now())))
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        Ok(self.decoded("a user", self.0.read(|work| work.column(&work.sql.user, [id.as_str()], 1)))?.pop())
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError> {
        let from = successor(after.map(UserId::as_str));
        self.decoded("a user", self.0.read(|work| work.column(&work.sql.users, [from], limit)))
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError> {
        let id =
            self.0.read(|work| work.first::<String>(&work.sql.owner, (connector.as_str(), account.as_str())));
        Ok(self.0.placed(id)?.map(UserId::from))
    }
}

impl Dispatcher for SqliteStore {
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError> {
        self.0.placed(self.0.read_user(user, roster::schedule))
    }

    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError> {
        self.0.placed(self.0.write(|work| {
            work.user(user)?.map_or(Ok(()), |user| roster::mark(work, user, scope, within, self.now()))
        }))
    }

    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError> {
        let next_due = |work: Work<'_>| roster::next_due(work, avoiding, self.now());
        // An idle worker must not take the write lock just to learn that nobody is due.
        let is_idle = |work: Work<'_>| {
            Ok(next_due(work)?.is_none() && roster::stamped_ahead(work, self.now(), 1)?.is_empty())
        };
        if self.0.placed(self.0.read(is_idle))? {
            return Ok(None);
        }
        self.0.placed(self.0.write(|work| {
            let now = self.now();
            for user in roster::stamped_ahead(work, now, usize::MAX)? {
                roster::change(work, user, |state| state.stamp(now))?;
            }
            let Some((user, id)) = next_due(work)? else { return Ok(None) };
            roster::change(work, user, |state| state.dispatch(ticket, duration, now))?;
            Ok(Some(id))
        }))
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        // A refusal is no error in the transaction, since the note of the time must be kept.
        let claimed = self.0.write(|work| {
            roster::change(work, roster::leased(work, lease)?, |state| state.claim(lease, self.now()))
        });
        self.0.placed(claimed.and_then(|claimed| Ok(claimed?)))
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.0.placed(self.0.write(|work| {
            let user = work.user(&lease.user)?;
            user.map_or(Ok(()), |user| roster::change(work, user, |state| state.release(lease)))
        }))
    }

    fn queue(&self) -> Result<Queue, StoreError> {
        self.0.placed(self.0.read(|work| roster::queue(work, self.now())))
    }

    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError> {
        self.0.placed(self.0.read(|work| roster::sharers(work, keys)))
    }
}
