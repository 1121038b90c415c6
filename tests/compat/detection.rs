//! The ready-made feeds, over a system of one's own.

use std::error::Error;
use std::sync::Mutex;
use std::time::Duration;

use hubsync::detection::{
    ChangeType, DeltaView, Document, DocumentPage, Documents, EntryKey, ModifiedSince, Persistence,
    SourceTime, StartAt, ViewColumns, ViewEntry, ViewLayout, ViewTables,
};
use hubsync::{
    AdapterError, Anchor, Call, Change, DeltaSource, Domain, PageToken, RowId, SyncState, Timestamp,
};

struct Tables(Mutex<Vec<ViewEntry>>);

impl ViewTables for Tables {
    fn columns(&self, _: &Call<'_>) -> Result<ViewColumns, AdapterError> {
        Ok(ViewColumns::new(["id"], ["id", "op"]))
    }

    fn entries(&self, _: &Call<'_>, _: Option<&EntryKey>, _: usize) -> Result<Vec<ViewEntry>, AdapterError> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn remove(&self, _: &Call<'_>, keys: &[EntryKey]) -> Result<(), AdapterError> {
        self.0.lock().unwrap().retain(|entry| !keys.contains(&entry.key));
        Ok(())
    }
}

#[test]
fn a_view_is_drained_without_a_hub() -> Result<(), Box<dyn Error>> {
    let (anchor, domain) = (Anchor::new(["id"]), Domain::contacts());
    let id = anchor.join(["7"]);
    assert_eq!(anchor.split(&id), Some(vec!["7".to_owned()]));
    let layout = ViewLayout::new(anchor).change_type("op").rename(ChangeType::Delete, "D");
    let entry = ViewEntry::new(EntryKey::new("1"), [("id", "7"), ("op", "D")]);
    let view = DeltaView::new(Tables(Mutex::new(vec![entry])), layout).page_size(9);
    let (call, mut state) = (Call::new("ada", &domain), SyncState::new());
    let page = view.poll(&call, &state)?;
    state.advance(&page);
    view.acknowledge(&call, &state)?;
    assert_eq!(page.changes, [Change::Delete(id)]);
    assert!(view.tables().0.lock().unwrap().is_empty());
    Ok(())
}

struct Notes(SourceTime);

impl Documents for Notes {
    fn now(&self, _: &Call<'_>) -> Result<SourceTime, AdapterError> {
        Ok(self.0)
    }

    fn modified_since(
        &self,
        _: &Call<'_>,
        _: Option<SourceTime>,
        _: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        let documents = [Document::Live(RowId::from("a").into(), self.0), Document::Stub("b".into(), self.0)];
        Ok(DocumentPage::new(documents).next(None::<PageToken>))
    }
}

#[test]
fn documents_are_polled_by_time() -> Result<(), Box<dyn Error>> {
    let feed = (ModifiedSince::new(Notes(Timestamp::EPOCH.into())).start_at(StartAt::StartOfData))
        .persistence(Persistence::EndOfCycle)
        .overlap(Duration::from_secs(60))
        .stubs_kept(Duration::MAX);
    let page = feed.poll(&Call::new("ada", &Domain::contacts()), &SyncState::new())?;
    assert_eq!(Vec::from_iter(page.changes.iter().map(|change| change.id().as_str())), ["a", "b"]);
    assert_eq!(feed.documents().0.to_string().parse::<SourceTime>()?, feed.documents().0);
    Ok(())
}
