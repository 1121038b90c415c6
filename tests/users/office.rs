//! A CRM and a phone, with contacts and tasks, and a hub between them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::config::{Config, ConnectorSettings, EventMode, Settings};
use hubsync::host::{Clock, ManualClock, SeededIds};
use hubsync::memory::MemoryFolder;
use hubsync::report::ContextReport;
use hubsync::*;

use crate::hubs::user_on;
use crate::time;
pub use crate::time::{DAY, HOUR, MINUTE, SECOND};

type Hook = Arc<dyn Fn(&str, &Call<'_>) -> Result<(), AdapterError> + Send + Sync>;

/// A system in memory that runs a hook before each call, and tells it the method's name.
#[derive(Clone)]
pub struct System {
    pub memory: MemoryConnector,
    hook: Arc<Mutex<Option<Hook>>>,
}

impl System {
    pub fn before_calls(
        &self,
        hook: impl Fn(&str, &Call<'_>) -> Result<(), AdapterError> + Send + Sync + 'static,
    ) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub fn mend(&self) {
        *self.hook.lock().unwrap() = None;
    }

    pub fn contacts(&self, account: &str) -> MemoryFolder {
        self.memory.folder(account, "contacts")
    }

    pub fn add(&self, account: &str, name: &str) -> RowId {
        self.contacts(account).add([("full_name", name)])
    }

    pub fn names(&self, account: &str) -> Vec<String> {
        let rows = self.contacts(account).rows();
        let mut names = Vec::from_iter(rows.iter().map(|(_, row)| row.text("full_name").unwrap().to_owned()));
        names.sort();
        names
    }

    fn enter(&self, method: &str, call: &Call<'_>) -> Result<&MemoryConnector, AdapterError> {
        let hook = self.hook.lock().unwrap().clone();
        hook.map_or(Ok(()), |hook| hook(method, call)).map(|()| &self.memory)
    }
}

impl Connector for System {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.enter(if page.is_some() { "list on" } else { "list" }, call)?.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.enter("read", call)?.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let outcomes = self.enter("write", call)?.write(call, writes)?;
        self.enter("written", call).map(|_| outcomes)
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        self.enter("capabilities", call)?.capabilities(call)
    }

    fn delta_source(&self, call: &Call<'_>) -> Option<&dyn DeltaSource> {
        self.memory.delta_source(call)
    }
}

pub struct Office {
    pub clock: ManualClock,
    pub store: MemoryStore,
    pub crm: System,
    pub phone: System,
    pub config: Config,
    ids: SeededIds,
}

pub fn user(id: &str) -> User {
    user_on(id, ["crm", "phone"])
}

impl Office {
    /// Both systems are polled.
    pub fn new() -> Self {
        Self::of(MemoryConnector::new(), MemoryConnector::new())
    }

    pub fn with_events(events: EventMode) -> Self {
        let mut office = Self::new();
        office.config.connectors =
            ["crm", "phone"].map(|name| ConnectorSettings::new(name).events(events)).into();
        office
    }

    pub fn of(crm: MemoryConnector, phone: MemoryConnector) -> Self {
        let clock = time::clock();
        let [crm, phone] = [crm, phone].map(|memory| System { memory, hook: Arc::default() });
        let (store, mut config) = (MemoryStore::with_clock(clock.clone()), Config::default());
        config.domains = vec![Domain::contacts(), Domain::tasks()];
        Self { clock, store, crm, phone, config, ids: SeededIds::new(1) }
    }

    pub fn settings(mut self, settings: Settings) -> Self {
        self.config.settings = Some(settings);
        self
    }

    pub fn builder(&self, store: impl StateStore + 'static) -> HubBuilder {
        (Hub::builder(store).clock(self.clock.clone()).ids(self.ids.clone()).config(self.config.clone()))
            .connector("crm", self.crm.clone())
            .connector("phone", self.phone.clone())
    }

    /// A new hub each time, as if every step were taken on another machine.
    pub fn hub(&self) -> Hub {
        self.builder(self.store.clone()).build().unwrap()
    }

    /// Adds users a second apart.
    pub fn hire(&self, users: &[&str]) -> &Self {
        for id in users {
            self.hub().add_user(user(id)).unwrap();
            self.wait(SECOND);
        }
        self
    }

    pub fn wait(&self, time: Duration) -> &Self {
        self.clock.advance(time);
        self
    }

    pub fn run_next(&self) -> Option<Report> {
        Some(self.hub().run(&self.hub().claim().unwrap()?).unwrap())
    }

    /// Runs sessions until nobody is due.
    pub fn drain(&self) -> Vec<Report> {
        let reports = Vec::from_iter(std::iter::from_fn(|| self.run_next()).take(500));
        assert!(reports.len() < 500, "somebody is always due");
        reports
    }

    /// Drains, and names each session by its user and its domains.
    pub fn sessions(&self) -> Vec<String> {
        let name = |report: Report| {
            let name = |it: &ContextReport| format!("{} {}", it.domain, it.collection).trim().to_owned();
            let mut domains = Vec::from_iter(report.contexts.iter().map(name));
            domains.dedup();
            format!("{}: {}", report.user, domains.join(", "))
        };
        self.drain().into_iter().map(name).collect()
    }

    pub fn due_in(&self, user: &str) -> Duration {
        self.hub().schedule(user).unwrap().unwrap().due.duration_since(self.clock.now())
    }

    pub fn mark(&self, event: SyncNow) -> &Self {
        self.hub().mark(event).unwrap().unwrap();
        self
    }
}
