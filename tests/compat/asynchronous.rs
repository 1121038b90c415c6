//! An async connector and feed, under the async hub.

use std::error::Error;
use std::sync::Arc;

use hubsync::tokio::{AsyncConnector, AsyncDeltaSource, AsyncHub, Bridge};
use hubsync::{
    AdapterError, Call, DeltaPage, Domain, Feed, Hub, MemoryConnector, MemoryStore, Outcome, Page, PageToken,
    Read, Row, RowId, SyncNow, SyncOptions, SyncState, User, Write,
};
use tokio::runtime::Handle;

/// It has one row, which never changes.
struct Directory(Row);

impl AsyncConnector for Directory {
    async fn list(&self, _: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::new([self.0.clone()]))
    }

    async fn read(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        Ok(ids.iter().map(|id| (*id == self.0.id).then(|| self.0.clone()).into()).collect())
    }

    async fn write(&self, _: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        Ok(writes.iter().map(|_| Outcome::Rejected("read only".into())).collect())
    }
}

impl AsyncDeltaSource for Directory {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    async fn position(&self, _: &Call<'_>) -> Result<SyncState, AdapterError> {
        Ok(SyncState::new().with("token", "0"))
    }

    async fn poll(&self, _: &Call<'_>, _: &SyncState) -> Result<DeltaPage, AdapterError> {
        Ok(DeltaPage::default())
    }
}

#[tokio::test]
async fn an_event_is_marked_and_run() -> Result<(), Box<dyn Error>> {
    let directory = Arc::new(Directory(Row::new("1", [("full_name", "Charles Babbage")])));
    let bridge = Bridge::new(Arc::clone(&directory), Handle::current()).with_feed(directory);
    let phone = MemoryConnector::new();
    let builder = Hub::builder(MemoryStore::new()).domain(Domain::contacts());
    let builder = builder.connector("directory", bridge).connector("phone", phone.clone());
    let hub = AsyncHub::open(|| builder.build()).await?.max_sessions(2);
    hub.with(|hub| hub.add_user(User::new("ada").account("directory", "ada").account("phone", "ada")))
        .await?;
    assert!(hub.sync("ada").await?.is_in_step());
    assert_eq!(phone.folder("ada", "contacts").len(), 1);
    assert_eq!(hub.mark(SyncNow::account("directory", "ada")).await?, Some("ada".into()));
    assert!(hub.run_next().await?.is_some());
    assert!(hub.sync_with("ada", SyncOptions::new()).await?.is_quiet());
    hub.close().await;
    Ok(())
}
