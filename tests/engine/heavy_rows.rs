//! Pages are bounded by bytes as well as by records.

use std::sync::{Arc, Mutex};

use hubsync::{
    AdapterError, Bytes, Call, Capabilities, Connector, Domain, Hub, Listed, MemoryConnector, MemoryStore,
    Outcome, Page, PageToken, Read, Record, RowId, User, Write,
};

/// Lists only ids, takes batches of any size, and notes the size of each.
#[derive(Clone, Default)]
struct Counting(MemoryConnector, Arc<Mutex<Vec<usize>>>);

impl Connector for Counting {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let page = self.0.list(call, page)?;
        Ok(Page::new(page.rows.iter().map(|it| Listed::Id(it.id().clone(), it.version().cloned())))
            .next(page.next))
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.1.lock().unwrap().push(ids.len());
        self.0.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.1.lock().unwrap().push(writes.len());
        self.0.write(call, writes)
    }

    fn capabilities(&self, call: &Call<'_>) -> Result<Capabilities, AdapterError> {
        Ok(self.0.capabilities(call)?.batch_size(10_000))
    }
}

/// The largest batch that is read, and the largest that is written, in a first sync of 300 such contacts.
fn largest_batches(photo_bytes: usize) -> [usize; 2] {
    let (from, to, photo) = (Counting::default(), Counting::default(), Bytes::from(vec![7; photo_bytes]));
    for n in 0..300 {
        from.0
            .folder("ada", "contacts")
            .add(Record::from([("full_name", format!("Person {n}"))]).with("photo", photo.clone()));
    }
    let hub = Hub::builder(MemoryStore::new()).domain(Domain::contacts());
    let hub = hub.connector("from", from.clone()).connector("to", to.clone()).build().unwrap();
    hub.add_user(User::new("ada").account("from", "ada").account("to", "ada")).unwrap();
    assert!(hub.sync("ada").unwrap().is_in_step());
    assert_eq!(to.0.folder("ada", "contacts").len(), 300);
    [from, to].map(|it| it.1.lock().unwrap().iter().copied().max().unwrap())
}

#[test]
fn cards_with_photos_go_in_smaller_pages_than_plain_ones() {
    assert_eq!([largest_batches(1000), largest_batches(256 << 10)], [[200, 300], [100, 47]]);
}
