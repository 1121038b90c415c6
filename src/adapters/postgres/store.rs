//! The store itself.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::database::{Database, LONG_TIMEOUT, Values, limit, micros};
use super::failure::about;
use super::{commit, load, names, roster};
use crate::adapters::relational::{decode, read_ledger};
use crate::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, HistoryEntry, JournalEntry, JournalOrder,
    JournalQuery, Key, Lease, LeaseError, Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError,
    UserDirectory,
};
use crate::{
    AccountId, ConnectorName, Lifetime, RowId, SessionId, StateStore, SyncState, User, UserId, Version,
};

/// A store in a schema of a PostgreSQL database. Its clones share one pool of connections, and any
/// number of stores on any number of machines may use the same schema.
///
/// Its calls block. They may be made, and it may be dropped, on any thread.
#[derive(Clone)]
pub struct PostgresStore(Arc<Database>);

impl PostgresStore {
    pub(super) fn new(database: Database) -> Self {
        Self(Arc::new(database))
    }

    fn documents<T: DeserializeOwned>(
        &self,
        what: &str,
        sql: &str,
        values: Values<'_>,
    ) -> Result<Vec<T>, StoreError> {
        self.0.placed(|| self.0.query(sql, values)?.iter().map(|row| decode(what, row.try_get(0)?)).collect())
    }

    fn user_id(&self, sql: &str, values: Values<'_>) -> Result<Option<UserId>, StoreError> {
        self.0.placed(|| self.0.column(sql, values)?.pop().map(|id| Ok(names::text(id)?.into())).transpose())
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.0.place).finish()
    }
}

fn bytes(user: &UserId) -> &[u8] {
    user.as_str().as_bytes()
}

fn uuid(session: SessionId) -> Uuid {
    Uuid::from_bytes(session.to_bytes())
}

impl StateStore for PostgresStore {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        self.0.placed(|| Ok(self.0.ask(LONG_TIMEOUT, &self.0.sql.remove_user, &[&bytes(id)]).map(drop)?))
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        self.0.placed(|| commit::commit(&self.0, lease, changes))
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError> {
        self.0.placed(|| {
            let rows = self.0.query(&self.0.sql.ledger, &[&bytes(user)])?;
            let part = |row: &tokio_postgres::Row| Ok((row.try_get(0)?, row.try_get(1)?));
            read_ledger(rows.iter().map(part).collect::<Result<_, tokio_postgres::Error>>()?)
        })
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError> {
        self.0.placed(|| {
            let mut state = SyncState::new();
            for row in self.0.query(&self.0.sql.sync_state, &[&bytes(user), &i64::from(context.0)])? {
                let lifetime = if row.try_get(1)? { Lifetime::Temporary } else { Lifetime::Lasting };
                state.insert(names::text(row.try_get(0)?)?, row.try_get::<_, Vec<u8>>(2)?, lifetime);
            }
            Ok(state)
        })
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        self.0.placed(|| load::entries(&self.0, user, lookup))
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        size: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        self.0.placed(|| load::rows(&self.0, user, context, after, size))
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError> {
        let (sql, user, context) = (&self.0.sql, bytes(user), i64::from(context.0));
        let count = self.0.placed(|| match mark {
            Mark::Linked => self.0.column(&sql.count_linked, &[&user, &context]),
            _ => self.0.column(&sql.count_marked, &[&user, &context, &i64::from(mark.bit())]),
        });
        Ok(count?.pop().map_or(0, i64::unsigned_abs))
    }

    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError> {
        let bound = |position: u64| i64::try_from(position).unwrap_or(i64::MAX);
        let (after, before) = (query.after.map_or(0, bound), query.before.map_or(i64::MAX, bound));
        let (sql, session) = (&self.0.sql, query.session.map(uuid));
        let [all, by_record, by_session] = match query.order {
            JournalOrder::OldestFirst => [&sql.journal, &sql.record_journal, &sql.session_journal],
            JournalOrder::NewestFirst => {
                [&sql.journal_back, &sql.record_journal_back, &sql.session_journal_back]
            }
        };
        let page: Values<'_> = &[&bytes(user), &after, &before, &limit(query.limit)];
        self.0.placed(|| {
            let rows = match query
                .record
                .map(|id| (by_record, load::uuid(id)))
                .or(session.map(|id| (by_session, id)))
            {
                Some((sql, id)) => self.0.query(sql, &[page, &[&id, &session]].concat())?,
                None => self.0.query(all, page)?,
            };
            let read = |row: &tokio_postgres::Row| {
                Ok((row.try_get::<_, i64>(0)?.unsigned_abs(), decode("a journal entry", row.try_get(1)?)?))
            };
            rows.iter().map(read).collect()
        })
    }

    fn history(&self, user: &UserId, size: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        self.documents("a past session", &self.0.sql.history, &[&bytes(user), &limit(size)])
    }
}

impl UserDirectory for PostgresStore {
    fn put_user(&self, user: &User, expected: Expected) -> Result<(), StoreError> {
        self.0.placed(|| roster::put(&self.0, user, expected))
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        Ok(self.documents("a user", &self.0.sql.user, &[&bytes(id)])?.pop())
    }

    fn users(&self, after: Option<&UserId>, size: usize) -> Result<Vec<User>, StoreError> {
        let least = after.map(|id| [bytes(id), &[0]].concat()).unwrap_or_default();
        self.documents("a user", &self.0.sql.users, &[&least, &limit(size)])
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError> {
        self.user_id(&self.0.sql.owner, &[&names::account_key(connector, account)])
    }
}

impl Dispatcher for PostgresStore {
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError> {
        self.0.placed(|| roster::schedule(&self.0, user))
    }

    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError> {
        self.0.placed(|| roster::mark(&self.0, user, scope, within))
    }

    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError> {
        let avoiding: Vec<_> = avoiding.iter().map(|name| name.as_str().as_bytes()).collect();
        self.user_id(&self.0.sql.dispatch, &[&uuid(ticket), &micros(duration), &avoiding, &self.0.now()])
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        let (user, ticket, term) = (&lease.user, lease.ticket.map(uuid), micros(lease.duration));
        let values: Values<'_> = &[&bytes(user), &uuid(lease.session), &ticket, &term, &self.0.now()];
        self.0.placed(|| {
            let rows =
                self.0.ask(self.0.timeout, &self.0.sql.claim, values).map_err(|fault| about(user, fault))?;
            let was_free = rows.first().map(|row| row.try_get(0)).transpose()?;
            if was_free == Some(true) { Ok(()) } else { Err(LeaseError::Busy(user.clone()).into()) }
        })
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.0.placed(|| {
            self.0.write(&lease.user, &self.0.sql.release, &[&bytes(&lease.user), &uuid(lease.session)])
        })
    }

    fn queue(&self) -> Result<Queue, StoreError> {
        self.0.placed(|| roster::queue(&self.0))
    }

    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError> {
        self.0.placed(|| roster::sharers(&self.0, keys))
    }
}
