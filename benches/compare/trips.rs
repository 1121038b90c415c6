//! Calls to the store, which must follow the pages and not the records in them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hubsync::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, HistoryEntry, JournalEntry, JournalQuery, Key, Lease,
    Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError, UserDirectory,
};
use hubsync::{
    AccountId, ConnectorName, Hub, MemoryStore, RowId, SessionId, StateStore, SyncState, User, UserId,
    Version,
};

use crate::books::{Books, USER, contacts};
use crate::table::{Amount, Target};
use crate::{Fallible, Run};

const SESSIONS: [&str; 3] = ["First sync", "An edit to every record", "Joining two full books"];

struct Counting {
    store: MemoryStore,
    calls: Arc<AtomicUsize>,
}

macro_rules! counted {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$answer, StoreError> {
            self.calls.fetch_add(1, Ordering::Relaxed);
            self.store.$name($($argument),*)
        }
    )*};
}

impl StateStore for Counting {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    counted! {
        remove_user(id: &UserId) -> ();
        commit(lease: &Lease, changes: &ChangeSet) -> ();
        ledger(user: &UserId) -> Option<Ledger>;
        sync_state(user: &UserId, context: ContextId) -> SyncState;
        load(user: &UserId, lookup: &Lookup<'_>) -> Vec<Entry>;
        rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
        count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
    }
}

impl UserDirectory for Counting {
    counted! {
        put_user(user: &User, expected: Expected) -> ();
        user(id: &UserId) -> Option<User>;
        users(after: Option<&UserId>, limit: usize) -> Vec<User>;
        owner(connector: &ConnectorName, account: &AccountId) -> Option<UserId>;
    }
}

impl Dispatcher for Counting {
    counted! {
        schedule(user: &UserId) -> Option<Schedule>;
        mark(user: &UserId, scope: &Scope, within: Duration) -> ();
        dispatch(ticket: SessionId, duration: Duration, avoiding: &[ConnectorName]) -> Option<UserId>;
        claim(lease: &Lease) -> ();
        release(lease: &Lease) -> ();
        queue() -> Queue;
        sharers(keys: &[Key]) -> Vec<Sharer>;
    }
}

/// The calls in each of [`SESSIONS`].
fn calls(pages: usize, page: usize) -> Fallible<[usize; 3]> {
    let (count, calls) = (pages * page, Arc::<AtomicUsize>::default());
    let books = || Books::on(Counting { store: MemoryStore::new(), calls: calls.clone() }, page);
    let session = |hub: &Hub| {
        calls.store(0, Ordering::Relaxed);
        Ok((hub.sync(USER)?, calls.load(Ordering::Relaxed)))
    };
    let copied = books()?.fill(contacts(count), []);
    let first = copied.checked(0, count, session)?;
    copied.crm.rows().iter().for_each(|(row, _)| drop(copied.crm.edit(row, [("title", "Buyer")])));
    let edits = copied.checked(0, count, session)?;
    Ok([first, edits, books()?.fill(contacts(count), contacts(count).rev()).checked(count, 0, session)?])
}

/// The calls in a session that carries one edit, and drops the echo of the one before.
fn calls_for_one_edit() -> Fallible<usize> {
    let calls = Arc::<AtomicUsize>::default();
    let books = Books::on(Counting { store: MemoryStore::new(), calls: calls.clone() }, 1000)?
        .fill(contacts(100), []);
    books.hub.sync(USER)?;
    for (row, _) in books.crm.rows().iter().take(3) {
        books.crm.edit(row, [("title", "Buyer")]);
        calls.store(0, Ordering::Relaxed);
        books.checked(0, 1, |hub| Ok((hub.sync(USER)?, ())))?;
    }
    Ok(calls.load(Ordering::Relaxed))
}

pub fn run(run: &mut Run) -> Fallible {
    let pages = run.size(100);
    run.table.heading(format_args!("Calls to the store for {pages} pages of 1,000 records"));
    for ((work, large), small) in SESSIONS.iter().zip(calls(pages, 1000)?).zip(calls(pages, 100)?) {
        run.table.row(
            work,
            Amount::Count(large),
            ("pages of 100", Amount::Count(small)),
            Target::AtMost(1.0),
        );
    }
    let (calls, limit) = (Amount::Count(calls_for_one_edit()?), Amount::Count(15));
    run.table.row("A session with one edit", calls, ("limit", limit), Target::AtMost(1.0));
    Ok(())
}
