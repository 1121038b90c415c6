//! A connector and a feed of one's own, their conformance suites, and the connector in memory.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::config::ConnectorSettings;
use hubsync::memory::{Fault, MemoryFolder};
use hubsync::testkit::{Simulator, Suite, SystemFixture, Verdict};
use hubsync::{
    AdapterError, Call, Capabilities, Change, Connector, DeltaPage, DeltaSource, Domain, Feed, Folder, Hub,
    Listed, MemoryConnector, MemoryStore, Outcome, Page, PageToken, Patch, Read, Receipt, Record, Row, RowId,
    SyncState, User, Versions, Write,
};

/// Its rows, and the id of each change. A position in that log is a version.
#[derive(Default)]
struct Book(Mutex<(BTreeMap<RowId, Row>, Vec<RowId>)>);

impl Book {
    fn apply(&self, write: &Write) -> Outcome {
        let (rows, log) = &mut *self.0.lock().unwrap();
        let (id, fields) = match write {
            Write::Create(create) => (RowId::from(create.key.to_string()), Some(&create.fields)),
            Write::Update(update) => (update.id.clone(), Some(&update.fields)),
            Write::Delete(delete) => (delete.id.clone(), None),
        };
        match (rows.get(&id), write.id()) {
            (Some(_), None) => return Outcome::done(id),
            (None, Some(_)) => return Outcome::Gone,
            (Some(row), _) if row.version.as_ref() != write.expected() => return Outcome::Mismatch,
            _ => log.push(id.clone()),
        }
        let version = log.len().to_string();
        match fields {
            Some(fields) => rows.insert(id.clone(), Row::new(&id, fields.clone()).version(version.as_str())),
            None => rows.remove(&id),
        };
        Outcome::Done(Receipt::new(id).version(version))
    }
}

impl Connector for Book {
    fn list(&self, _: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let (rows, _) = &*self.0.lock().unwrap();
        let rest = rows.values().filter(|row| page.is_none_or(|page| row.id.as_str() > page.as_str()));
        let listed = Vec::from_iter(rest.take(5).map(|row| Listed::Id(row.id.clone(), row.version.clone())));
        let next = listed.last().map(|last| last.id().as_str().to_owned());
        Ok(Page::new(listed).next(next))
    }

    fn read(&self, _: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let (rows, _) = &*self.0.lock().unwrap();
        Ok(ids.iter().map(|id| rows.get(id).cloned().map_or(Read::Absent, Read::Found)).collect())
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        call.write_each(writes, |write| Ok(self.apply(write)))
    }

    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        Ok(Capabilities::new().versions(Versions::Unique).keyed_creates().exact().late_writes(Duration::ZERO))
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        Some(self)
    }

    fn supports(&self, domain: &Domain) -> bool {
        *domain.name() == "contacts"
    }

    fn folders(&self, _: &Call<'_>) -> Result<Vec<Folder>, AdapterError> {
        Ok(vec![Folder::new("main", "Everyone")])
    }
}

impl DeltaSource for Book {
    fn feed(&self) -> Feed {
        Feed::Log
    }

    fn position(&self, _: &Call<'_>) -> Result<SyncState, AdapterError> {
        Ok(SyncState::new().with("seen", self.0.lock().unwrap().1.len().to_string()))
    }

    fn poll(&self, _: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let (rows, log) = &*self.0.lock().unwrap();
        let seen = state.text("seen").unwrap_or("0").parse().map_err(AdapterError::cursor_expired)?;
        let change = |id: &RowId| match rows.contains_key(id) {
            true => Change::Modify(id.clone().into()),
            false => Change::Delete(id.clone()),
        };
        Ok(DeltaPage::new(log.iter().skip(seen).map(change)).set("seen", log.len().to_string()))
    }
}

fn fixture() -> SystemFixture {
    SystemFixture::new(Book::default())
        .domain(Domain::contacts())
        .account("ada")
        .target("main")
        .their_name("people")
        .settings(ConnectorSettings::new("book"))
        .samples(|n| Record::new().with("full_name", format!("Person {n}")))
        .changes(|n| Patch::new().set("note", format!("Note {n}")))
        .many(11)
        .settles_with(|| Ok(()))
        .keeping(())
}

hubsync::connector_conformance! {
    mod book [writes, versions, unique_versions, checked_versions, keyed_creates, exact] = fixture();
}

hubsync::delta_source_conformance! {
    mod book_feed [deletes] = fixture();
}

#[test]
fn the_suites_and_the_simulator_run_from_code() {
    let verdicts = Suite::CONNECTOR.run(fixture);
    assert!(verdicts.iter().all(|(_, verdict)| matches!(verdict, Verdict::Holds | Verdict::DoesNotApply)));
    assert!(Simulator::new().run(1).map_err(|breach| breach.seed()).is_ok());
}

#[test]
fn it_syncs_with_an_awkward_system_in_memory() -> Result<(), Box<dyn Error>> {
    let phone = (MemoryConnector::new().cuts("note", 4).drops("title").adds_default("nickname", "-"))
        .assigns_ids()
        .versions(Versions::None)
        .without_feed()
        .page_size(1);
    let (folder, book): (MemoryFolder, _) = (phone.folder("ada", "contacts"), Arc::new(Book::default()));
    let id = folder.add([("full_name", "Charles Babbage")]);
    let hub = Hub::builder(MemoryStore::new())
        .domain(Domain::contacts())
        .connector("book", Arc::clone(&book))
        .connector("phone", phone.clone())
        .build()?;
    hub.add_user(User::new("ada").account("book", "ada").account("phone", "ada"))?;
    assert!(hub.sync("ada")?.is_in_step());
    assert_eq!(hub.folders("ada", "book", "contacts")?[0].name, "Everyone");

    assert_eq!(folder.find("full_name", "Charles Babbage"), Some(id.clone()));
    folder.edit(&id, Patch::new().set("note", "Mill"));
    assert!(hub.sync("ada")?.is_in_step());
    assert!(book.0.lock().unwrap().0.values().all(|row| row.fields.get("note").is_some()));
    let calls = phone.take_calls();
    assert!(calls.lists > 0 && calls.rows_written == 0);

    phone.fail(Fault::ReplyLostAfter(1));
    assert_eq!(folder.get(&id), folder.remove(&id));
    assert!(folder.is_empty() && folder.rows().is_empty());
    Ok(())
}

#[test]
fn a_profiles_values_are_not_shown() {
    let shown = format!("{:?}", ConnectorSettings::new("book").profile("token", "sesame"));
    assert!(shown.contains("token") && !shown.contains("sesame"));
}
