//! The systems as the hub reaches them. The world hears of every call, and can act before it.

use std::sync::{Arc, MutexGuard, Weak};

use super::oracle::Truth;
use super::people::user_of;
use super::script::CRM;
use crate::memory::MemoryFolder;
use crate::{
    AdapterError, Call, Capabilities, Change, Connector, DeltaPage, DeltaSource, Feed, Listed,
    MemoryConnector, Outcome, Page, PageToken, Read, Row, RowId, SyncState, Write,
};

pub trait Watcher: Send + Sync {
    fn truth(&self) -> MutexGuard<'_, Truth>;
    fn folder(&self, user: usize, system: usize) -> MemoryFolder;
    fn before_call(&self, user: usize);
}

pub struct Watched {
    pub world: Weak<dyn Watcher>,
    pub at: usize,
    pub system: MemoryConnector,
}

fn row_in(listed: &Listed) -> Option<&Row> {
    if let Listed::Row(row) = listed { Some(row) } else { None }
}

impl Watched {
    /// The world, and the number of the call's user.
    fn begin(&self, call: &Call<'_>) -> Result<(Arc<dyn Watcher>, usize), AdapterError> {
        let world =
            self.world.upgrade().ok_or_else(|| AdapterError::misconfigured("the history has ended"))?;
        let user = user_of(call.account().as_str());
        world.before_call(user);
        Ok((world, user))
    }
}

impl Connector for Watched {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let (world, user) = self.begin(call)?;
        let page = self.system.list(call, page)?;
        page.rows.iter().filter_map(row_in).for_each(|row| world.truth().show(user, self.at, row));
        Ok(page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let (world, user) = self.begin(call)?;
        let reads = self.system.read(call, ids)?;
        for (id, read) in ids.iter().zip(&reads) {
            match (read, world.folder(user, self.at).get(id)) {
                (Read::Found(row), _) => world.truth().show(user, self.at, row),
                (Read::Withdrawn, Some(hidden)) => world.truth().tell_withdrawn(user, id, &hidden),
                _ => {}
            }
        }
        Ok(reads)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let (world, user) = self.begin(call)?;
        let folder = world.folder(user, self.at);
        if self.at == CRM && writes.iter().any(|write| matches!(write, Write::Delete(_))) {
            // As before a user's delete.
            self.system.land_late_writes();
        }
        for write in writes {
            world.truth().check_write(user, self.at, write, write.id().and_then(|id| folder.get(id)));
        }
        let outcomes = self.system.write(call, writes);
        world.truth().tell(|| format!("    -> {outcomes:?}"));
        outcomes
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.system.capabilities(call)
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        self.system.delta_source(call).and(Some(self))
    }
}

impl DeltaSource for Watched {
    fn feed(&self) -> Feed {
        self.system.feed()
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.system.position(call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let (world, user) = self.begin(call)?;
        let page = self.system.poll(call, state)?;
        for change in &page.changes {
            if let Change::Modify(Listed::Row(row)) = change {
                world.truth().show(user, self.at, row);
            }
        }
        Ok(page)
    }
}
