//! An async connector and feed that cannot answer unless their runtime is running.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use hubsync::memory::MemoryFolder;
use hubsync::tokio::{AsyncConnector, AsyncDeltaSource, Bridge};
use hubsync::{
    AdapterError, Call, Capabilities, Connector, DeltaPage, DeltaSource, Domain, Feed, Hub, HubBuilder,
    MemoryConnector, Outcome, Page, PageToken, Read, RowId, StateStore, SyncState, User, Write,
};
use tokio::runtime::Handle;
use tokio::sync::RwLock;

use crate::hubs::user_on;

#[derive(Default)]
pub struct Remote {
    pub system: MemoryConnector,
    /// Calls wait while a test holds this.
    pub gate: RwLock<()>,
    pub calls: AtomicUsize,
    pub lists: AtomicUsize,
    pub acknowledged: AtomicUsize,
}

impl Remote {
    async fn reach(&self) -> &MemoryConnector {
        self.calls.fetch_add(1, SeqCst);
        drop(self.gate.read().await);
        tokio::time::sleep(Duration::from_millis(1)).await;
        tokio::spawn(async {}).await.unwrap();
        &self.system
    }

    async fn source(&self, call: &Call<'_>) -> &dyn DeltaSource {
        self.reach().await.delta_source(call).unwrap()
    }

    pub async fn until_called(&self, times: usize) {
        while self.calls.load(SeqCst) < times {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

impl AsyncConnector for Remote {
    async fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        assert_ne!(call.account(), "panics");
        self.lists.fetch_add(1, SeqCst);
        self.reach().await.list(call, page)
    }

    async fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.reach().await.read(call, ids)
    }

    async fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let system = self.reach().await;
        call.write_each_async(writes, async |write| {
            Ok(system.write(call, std::slice::from_ref(write))?.remove(0))
        })
        .await
    }

    async fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.reach().await.capabilities(call)
    }
}

impl AsyncDeltaSource for Remote {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    async fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.source(call).await.position(call)
    }

    async fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        self.source(call).await.poll(call, state)
    }

    async fn acknowledge(&self, call: &Call<'_>, state: &SyncState) -> Result<(), AdapterError> {
        self.acknowledged.fetch_add(1, SeqCst);
        self.source(call).await.acknowledge(call, state)
    }

    fn serves(&self, call: &Call<'_>) -> bool {
        call.account() != "feedless"
    }
}

/// An async CRM and a blocking phone.
#[derive(Clone, Default)]
pub struct World {
    pub crm: Arc<Remote>,
    pub phone: MemoryConnector,
}

impl World {
    pub fn builder(&self, store: impl StateStore + 'static) -> HubBuilder {
        let crm = Bridge::new(self.crm.clone(), Handle::current()).with_feed(self.crm.clone());
        Hub::builder(store)
            .domain(Domain::contacts())
            .connector("crm", crm)
            .connector("phone", self.phone.clone())
    }

    /// A user with one person in each system, and their folders in the CRM and on the phone.
    pub fn user(&self, id: &str) -> (User, [MemoryFolder; 2]) {
        let folders = [&self.crm.system, &self.phone].map(|system| system.folder(id, "contacts"));
        folders[0].add([("full_name", "Charles Babbage")]);
        folders[1].add([("full_name", "Mary Somerville")]);
        (user_on(id, ["crm", "phone"]), folders)
    }
}
