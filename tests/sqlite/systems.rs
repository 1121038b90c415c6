//! Systems whose rows are in a file, and so outlast the process that syncs them.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::testkit::SystemFixture;
use hubsync::{
    AdapterError, Call, Capabilities, Change, Connector, DeltaPage, DeltaSource, Feed, Listed, Outcome, Page,
    PageToken, Patch, Read, Receipt, Record, Row, RowId, SyncState, Versions, Write,
};
use rusqlite::Connection;

const PAGE: usize = 5;

/// What a system offers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Keyed creates, unique versions and a feed.
    Modern,
    /// None of those.
    Plain,
}

/// Sees each write first. It may change it, and may give the outcome to report instead of the true
/// one; a write that it rejects is not made.
type Quirk = Arc<dyn Fn(&mut Write) -> Option<Outcome> + Send + Sync>;

/// One system in a file that several may share. Each write is its own transaction.
#[derive(Clone)]
pub struct System {
    name: &'static str,
    kind: Kind,
    file: Arc<Mutex<Connection>>,
    quirk: Option<Quirk>,
}

impl System {
    pub fn open(directory: &Path, name: &'static str, kind: Kind) -> Self {
        let file = Connection::open(directory.join("systems.db")).unwrap();
        // Only the process is ever lost, so nothing need reach the disk. A deleted row has no fields.
        let schema = "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS rows
            (change INTEGER PRIMARY KEY AUTOINCREMENT, folder, id, fields, UNIQUE (folder, id))";
        file.execute_batch(schema).unwrap();
        Self { name, kind, file: Arc::new(Mutex::new(file)), quirk: None }
    }

    /// This system, no longer exact.
    pub fn with_quirk(self, quirk: impl Fn(&mut Write) -> Option<Outcome> + Send + Sync + 'static) -> Self {
        Self { quirk: Some(Arc::new(quirk)), ..self }
    }

    pub fn folder(&self, account: &str) -> Folder<'_> {
        Folder { system: self, name: format!("{}/{account}", self.name) }
    }
}

/// One account's rows.
pub struct Folder<'a> {
    system: &'a System,
    name: String,
}

impl Folder<'_> {
    /// Changes in order, each with its number, and with its row unless that is deleted.
    fn select(&self, condition: &str, value: impl rusqlite::ToSql) -> Vec<(i64, RowId, Option<Row>)> {
        let file = self.system.file.lock().unwrap();
        let sql =
            format!("SELECT change, id, fields FROM rows WHERE folder = ?1 AND {condition} ORDER BY change");
        let mut statement = file.prepare_cached(&sql).unwrap();
        let found = statement.query_map((&self.name, value), |found| {
            let (change, id, fields): (i64, String, Option<String>) = found.try_into()?;
            let mut row =
                fields.map(|fields| Row::new(&id, serde_json::from_str::<Record>(&fields).unwrap()));
            if self.system.kind == Kind::Modern {
                row = row.map(|row| row.version(change.to_string()));
            }
            Ok((change, id.into(), row))
        });
        found.unwrap().map(Result::unwrap).collect()
    }

    fn store(&self, id: &RowId, fields: Option<&Record>) {
        let fields = fields.map(|fields| serde_json::to_string(fields).unwrap());
        let sql = "REPLACE INTO rows (folder, id, fields) VALUES (?1, ?2, ?3)";
        self.system.file.lock().unwrap().execute(sql, (&self.name, id.as_str(), fields)).unwrap();
    }

    fn last_change(&self) -> i64 {
        let sql = "SELECT coalesce(max(change), 0) FROM rows";
        self.system.file.lock().unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
    }

    fn get(&self, id: &RowId) -> Option<Row> {
        self.select("id = ?2", id.as_str()).pop()?.2
    }

    pub fn rows(&self) -> Vec<Row> {
        self.select("change > ?2", 0).into_iter().filter_map(|(_, _, row)| row).collect()
    }

    /// The fields of all rows, in the order of their UIDs.
    pub fn records(&self) -> Vec<Record> {
        let mut records: Vec<_> = self.rows().into_iter().map(|row| row.fields).collect();
        records.sort_by(|a, b| a.text("uid").cmp(&b.text("uid")));
        records
    }

    pub fn find(&self, uid: &str) -> Option<Row> {
        self.rows().into_iter().find(|row| row.fields.text("uid") == Some(uid))
    }

    pub fn add(&self, fields: &Record) -> RowId {
        let id = format!("row-{}", self.last_change() + 1).into();
        self.store(&id, Some(fields));
        id
    }

    pub fn edit(&self, uid: &str, changes: impl Into<Patch>) {
        let mut row = self.find(uid).unwrap();
        row.fields.apply(&changes.into());
        self.store(&row.id, Some(&row.fields));
    }

    pub fn remove(&self, uid: &str) {
        self.store(&self.find(uid).unwrap().id, None);
    }

    fn write(&self, write: &Write) -> Outcome {
        let done = |id: &RowId| {
            let mut receipt = Receipt::new(id);
            receipt.version = self.get(id).and_then(|row| row.version);
            Outcome::Done(receipt)
        };
        let (id, expected, fields) = match write {
            Write::Create(create) if self.system.kind == Kind::Plain => {
                return done(&self.add(&create.fields));
            }
            Write::Create(create) => {
                let id = create.key.to_string().into();
                if self.get(&id).is_none() {
                    self.store(&id, Some(&create.fields));
                }
                return done(&id);
            }
            Write::Update(update) => (&update.id, &update.expected, Some(&update.fields)),
            Write::Delete(delete) => (&delete.id, &delete.expected, None),
        };
        match self.get(id) {
            None => Outcome::Gone,
            Some(row) if row.version != *expected => Outcome::Mismatch,
            Some(_) => {
                self.store(id, fields);
                done(id)
            }
        }
    }
}

impl Connector for System {
    fn list(&self, call: &Call<'_>, _: Option<&PageToken>) -> Result<Page, AdapterError> {
        Ok(Page::new(self.folder(call.account().as_str()).rows()))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let folder = self.folder(call.account().as_str());
        Ok(ids.iter().map(|id| folder.get(id).into()).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let folder = self.folder(call.account().as_str());
        let write = |mut write| match self.quirk.as_ref().and_then(|quirk| quirk(&mut write)) {
            Some(rejection @ Outcome::Rejected(_)) => rejection,
            reported => reported.unwrap_or(folder.write(&write)),
        };
        Ok(writes.iter().cloned().map(write).collect())
    }

    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        let common = Capabilities::new().batch_size(PAGE).late_writes(Duration::from_mins(25));
        let common = if self.quirk.is_none() { common.exact() } else { common };
        Ok(match self.kind {
            Kind::Modern => common.versions(Versions::Unique).keyed_creates(),
            Kind::Plain => common.versions(Versions::None),
        })
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        (self.kind == Kind::Modern).then_some(self)
    }
}

impl DeltaSource for System {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        Ok(SyncState::new().with("change", self.folder(call.account().as_str()).last_change().to_string()))
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let mut last: i64 = state.text("change").unwrap().parse().unwrap();
        let mut changes = self.folder(call.account().as_str()).select("change > ?2", last).into_iter();
        let mut page = DeltaPage::new(changes.by_ref().take(PAGE).map(|(change, id, row)| {
            last = change;
            row.map_or(Change::Delete(id), |row| Change::Modify(Listed::Row(row)))
        }));
        page.more = changes.next().is_some();
        Ok(page.set("change", last.to_string()))
    }
}

fn fixture(kind: Kind) -> SystemFixture {
    let directory = tempfile::tempdir().unwrap();
    SystemFixture::new(System::open(directory.path(), "crm", kind)).keeping(directory)
}

// Other tests blame the store or the engine for what they find, so these systems must be sound.
hubsync::connector_conformance! {
    mod modern [writes, versions, checked_versions, unique_versions, keyed_creates, exact] = fixture(Kind::Modern);
    mod plain [writes, exact] = fixture(Kind::Plain);
}

hubsync::delta_source_conformance! {
    mod feed [current, deletes] = fixture(Kind::Modern);
}
