//! Wrappers that watch a connector or a store, and make them do what the in-memory ones cannot.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, HistoryEntry, JournalEntry, JournalQuery, Key, Lease,
    Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError, StoreErrorKind, UserDirectory,
};
use hubsync::*;

/// A value that a test and its hooks can both reach.
#[derive(Clone, Default)]
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn with<R>(&self, act: impl FnOnce(&mut T) -> R) -> R {
        act(&mut self.0.lock().unwrap())
    }

    pub fn set(&self, value: T) {
        self.with(|slot| *slot = value);
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.with(|value| value.clone())
    }

    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.with(std::mem::take)
    }
}

/// Calls in order, such as `a.poll` and `store.commit`.
pub type Trace = Shared<Vec<String>>;

type Before = dyn FnMut(&str, &Call<'_>) -> Result<(), AdapterError> + Send;
type Rewrite<T> = Option<Box<dyn FnMut(&mut T) + Send>>;
type Polled = dyn FnMut(&SyncState, &mut DeltaPage) + Send;

#[derive(Default)]
struct Hooks {
    before: Option<Box<Before>>,
    list: Rewrite<Page>,
    read: Rewrite<Vec<Read>>,
    write: Rewrite<Vec<Outcome>>,
    poll: Option<Box<Polled>>,
    spoiler: Option<RowId>,
    feed: Option<Feed>,
}

/// A connector whose answers a test can rewrite.
#[derive(Clone)]
pub struct System {
    pub name: String,
    pub memory: MemoryConnector,
    pub writes: Shared<Vec<Write>>,
    hooks: Arc<Mutex<Hooks>>,
    trace: Trace,
}

impl std::ops::Deref for System {
    type Target = MemoryConnector;

    fn deref(&self) -> &MemoryConnector {
        &self.memory
    }
}

impl System {
    pub fn new(name: &str, memory: MemoryConnector, trace: Trace) -> Self {
        Self { name: name.into(), memory, writes: Shared::default(), hooks: Arc::default(), trace }
    }

    fn hooks(&self) -> std::sync::MutexGuard<'_, Hooks> {
        self.hooks.lock().unwrap()
    }

    /// Runs before each call, given its name, and may fail it.
    pub fn before(&self, hook: impl FnMut(&str, &Call<'_>) -> Result<(), AdapterError> + Send + 'static) {
        self.hooks().before = Some(Box::new(hook));
    }

    /// Runs once, just before the next call of this name.
    pub fn just_before(&self, name: &'static str, act: impl FnOnce() + Send + 'static) {
        let mut act = Some(act);
        self.before(move |call, _| {
            act.take_if(|_| call == name).into_iter().for_each(|act| act());
            Ok(())
        });
    }

    /// Fails every call of this name.
    pub fn refuse(&self, name: &'static str, kind: ErrorKind) {
        self.before(
            move |call, _| if call == name { Err(AdapterError::new(kind, "refused")) } else { Ok(()) },
        );
    }

    pub fn on_list(&self, hook: impl FnMut(&mut Page) + Send + 'static) {
        self.hooks().list = Some(Box::new(hook));
    }

    pub fn on_read(&self, hook: impl FnMut(&mut Vec<Read>) + Send + 'static) {
        self.hooks().read = Some(Box::new(hook));
    }

    pub fn on_write(&self, hook: impl FnMut(&mut Vec<Outcome>) + Send + 'static) {
        self.hooks().write = Some(Box::new(hook));
    }

    pub fn on_poll(&self, hook: impl FnMut(&SyncState, &mut DeltaPage) + Send + 'static) {
        self.hooks().poll = Some(Box::new(hook));
    }

    /// Rewrites every row that is read. The system should list only ids.
    pub fn on_row(&self, mut hook: impl FnMut(&mut Row) + Send + 'static) {
        self.on_read(move |reads| {
            for read in reads {
                if let Read::Found(row) = read {
                    hook(row);
                }
            }
        });
    }

    /// The next page of the feed has these changes in place of the true ones.
    pub fn announces(&self, changes: impl IntoIterator<Item = Change>) {
        let mut changes = Some(Vec::from_iter(changes));
        self.on_poll(move |_, page| changes.take().into_iter().for_each(|changes| page.changes = changes));
    }

    /// Any read that includes this row is rejected as a whole.
    pub fn chokes_on(&self, row: impl Into<RowId>) {
        self.hooks().spoiler = Some(row.into());
    }

    pub fn keeps_a_log(&self) {
        self.hooks().feed = Some(Feed::Log);
    }

    /// Removes all hooks.
    pub fn behave(&self) {
        *self.hooks() = Hooks::default();
    }

    fn begin(&self, name: &str, call: &Call<'_>) -> Result<(), AdapterError> {
        self.trace.with(|trace| trace.push(format!("{}.{name}", self.name)));
        self.hooks().before.as_mut().map_or(Ok(()), |hook| hook(name, call))
    }
}

fn rewritten<T>(hook: &mut Rewrite<T>, mut answer: T) -> T {
    hook.iter_mut().for_each(|hook| hook(&mut answer));
    answer
}

impl Connector for System {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.begin("list", call)?;
        Ok(rewritten(&mut self.hooks().list, self.memory.list(call, page)?))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.begin("read", call)?;
        if self.hooks().spoiler.as_ref().is_some_and(|row| ids.contains(row)) {
            return Err(AdapterError::rejected("the reply is malformed"));
        }
        Ok(rewritten(&mut self.hooks().read, self.memory.read(call, ids)?))
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.writes.with(|all| all.extend_from_slice(writes));
        self.begin("write", call)?;
        Ok(rewritten(&mut self.hooks().write, self.memory.write(call, writes)?))
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.begin("capabilities", call)?;
        self.memory.capabilities(call)
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        self.memory.delta_source(call).and(Some(self as &dyn DeltaSource))
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        self.memory.folders(call)
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        self.begin("write_folder", call)?;
        self.memory.write_folder(call, write)
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        self.begin("move_rows", call)?;
        self.memory.move_rows(call, ids, to)
    }
}

impl DeltaSource for System {
    fn feed(&self) -> Feed {
        self.hooks().feed.unwrap_or(Feed::Current)
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.begin("position", call)?;
        self.memory.position(call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        self.begin("poll", call)?;
        let mut page = self.memory.poll(call, state)?;
        self.hooks().poll.iter_mut().for_each(|hook| hook(state, &mut page));
        Ok(page)
    }

    fn acknowledge(&self, call: &Call<'_>, _: &SyncState) -> Result<(), AdapterError> {
        self.begin("acknowledge", call)
    }
}

/// A store that counts, and that can be made to fail.
#[derive(Clone)]
pub struct Store {
    pub memory: Shared<MemoryStore>,
    /// How many more commits succeed, if they are to fail after that.
    pub commits_left: Shared<Option<usize>>,
    /// The disk is so full that only a small commit fits.
    pub has_no_room_for_entries: Shared<bool>,
    /// How many entries and rows it has handed out.
    pub loaded: Shared<usize>,
    /// The most entries in one commit.
    pub largest_commit: Shared<usize>,
    trace: Trace,
}

impl Store {
    pub fn new(memory: MemoryStore, trace: Trace) -> Self {
        let (commits_left, has_no_room_for_entries, loaded, largest_commit) = Default::default();
        Self {
            memory: Shared(Arc::new(Mutex::new(memory))),
            commits_left,
            has_no_room_for_entries,
            loaded,
            largest_commit,
            trace,
        }
    }

    fn call(&self, name: &str) -> MemoryStore {
        self.trace.with(|trace| trace.push(format!("store.{name}")));
        self.memory.get()
    }

    fn counted<T>(&self, found: Vec<T>) -> Vec<T> {
        self.loaded.with(|loaded| *loaded += found.len());
        found
    }
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$answer, StoreError> {
            self.call(stringify!($name)).$name($($argument),*)
        }
    )*};
}

impl StateStore for Store {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    forward! {
        remove_user(id: &UserId) -> ();
        ledger(user: &UserId) -> Option<Ledger>;
        sync_state(user: &UserId, context: ContextId) -> SyncState;
        count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        if self.commits_left.get() == Some(0)
            || self.has_no_room_for_entries.get() && !changes.entries.is_empty()
        {
            return Err(StoreError::new(StoreErrorKind::Unavailable, "the disk is full"));
        }
        self.commits_left.with(|left| *left = left.map(|left| left - 1));
        self.largest_commit.with(|most| *most = changes.entries.len().max(*most));
        self.call("commit").commit(lease, changes)
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        Ok(self.counted(self.call("load").load(user, lookup)?))
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        Ok(self.counted(self.call("rows").rows(user, context, after, limit)?))
    }
}

impl UserDirectory for Store {
    forward! {
        put_user(user: &User, expected: Expected) -> ();
        user(id: &UserId) -> Option<User>;
        users(after: Option<&UserId>, limit: usize) -> Vec<User>;
        owner(connector: &ConnectorName, account: &AccountId) -> Option<UserId>;
    }
}

impl Dispatcher for Store {
    forward! {
        schedule(user: &UserId) -> Option<Schedule>;
        mark(user: &UserId, scope: &Scope, within: Duration) -> ();
        dispatch(ticket: SessionId, duration: Duration, avoiding: &[ConnectorName]) -> Option<UserId>;
        claim(lease: &Lease) -> ();
        release(lease: &Lease) -> ();
        queue() -> Queue;
        sharers(keys: &[Key]) -> Vec<Sharer>;
    }
}
