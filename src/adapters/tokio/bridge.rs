//! An async connector as a blocking one.

use std::fmt;

use tokio::runtime::Handle;

use super::wait::wait;
use super::{AsyncConnector, AsyncDeltaSource};
use crate::{
    AdapterError, Call, Capabilities, Connector, DeltaPage, DeltaSource, Domain, Feed, Fields, Folder,
    FolderWrite, Outcome, Page, PageToken, Patch, Read, Record, RowId, SyncState, Target, Write,
};

/// Makes a [`Connector`] of an [`AsyncConnector`].
///
/// Each call's future is polled on the calling thread, and uses the runtime's sockets, timers and
/// tasks. It fails with [`Retry`](crate::ErrorKind::Retry) at its deadline, or if the runtime shuts down.
pub struct Bridge<C> {
    connector: C,
    runtime: Handle,
    feeds: Vec<Box<dyn Source>>,
}

impl<C: AsyncConnector> Bridge<C> {
    /// A bridge to `connector` on this runtime, such as [`Handle::current`]. One with a single thread
    /// must be running while the hub syncs.
    pub fn new(connector: C, runtime: Handle) -> Self {
        Self { connector, runtime, feeds: Vec::new() }
    }

    /// Adds a feed of changes. A context has the first that [`serves`](AsyncDeltaSource::serves) it. To
    /// make one value both connector and feed, share it in an `Arc`.
    #[must_use]
    pub fn with_feed(mut self, source: impl AsyncDeltaSource + 'static) -> Self {
        self.feeds.push(Box::new(FeedBridge { source, runtime: self.runtime.clone() }));
        self
    }
}

impl<C> fmt::Debug for Bridge<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge").field("feeds", &self.feeds.len()).finish_non_exhaustive()
    }
}

impl<C: AsyncConnector> Connector for Bridge<C> {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.list(call, page))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.read(call, ids))
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.write(call, writes))
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.capabilities(call))
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        self.feeds.iter().find(|feed| feed.serves(call)).map(|feed| &**feed as &dyn DeltaSource)
    }

    fn supports(&self, domain: &Domain) -> bool {
        self.connector.supports(domain)
    }

    fn fields(&self, domain: &Domain) -> Fields {
        self.connector.fields(domain)
    }

    fn folders(&self, call: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.folders(call))
    }

    fn is_read_only(&self) -> bool {
        self.connector.is_read_only()
    }

    fn write_folder(&self, call: &Call<'_>, write: &FolderWrite) -> Result<Target, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.write_folder(call, write))
    }

    fn move_rows(
        &self,
        call: &Call<'_>,
        ids: &[RowId],
        to: Option<&Target>,
    ) -> Result<Vec<Option<RowId>>, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.move_rows(call, ids, to))
    }

    fn undo_damage(&self, domain: &Domain, last: &Record, read: &Record) -> Patch {
        self.connector.undo_damage(domain, last, read)
    }

    fn moved(&self, call: &Call<'_>, missing: &[RowId]) -> Result<Vec<(RowId, RowId)>, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.connector.moved(call, missing))
    }
}

trait Source: DeltaSource {
    fn serves(&self, call: &Call<'_>) -> bool;
}

struct FeedBridge<S> {
    source: S,
    runtime: Handle,
}

impl<S: AsyncDeltaSource> Source for FeedBridge<S> {
    fn serves(&self, call: &Call<'_>) -> bool {
        self.source.serves(call)
    }
}

impl<S: AsyncDeltaSource> DeltaSource for FeedBridge<S> {
    fn feed(&self) -> Feed {
        self.source.feed()
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.source.position(call))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        wait(&self.runtime, call.time_left(), || self.source.poll(call, state))
    }

    fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> Result<(), AdapterError> {
        wait(&self.runtime, call.time_left(), || self.source.acknowledge(call, state))
    }
}
