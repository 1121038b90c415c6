use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use hubsync::detection::{
    Document, DocumentPage, Documents, ModifiedSince, Persistence, SourceTime, StartAt,
};
use hubsync::{AdapterError, Call, DeltaSource, Domain, ErrorKind, Listed, PageToken, SyncState};

use crate::{cycle, ids, step};

/// Its clock, and its documents by id. A page holds two.
#[derive(Clone)]
struct Database(Arc<Mutex<(SourceTime, BTreeMap<String, Document>)>>);

fn at(second: impl ToString) -> SourceTime {
    format!("2030-01-01T00:00:{}Z", second.to_string()).parse().unwrap()
}

impl Database {
    /// These documents were saved at second 10, and it is second 20.
    fn with(ids: &str) -> Self {
        let database = Self(Arc::new(Mutex::new((at(20), BTreeMap::new()))));
        ids.split_whitespace().for_each(|id| database.save(id, at(10)));
        database
    }

    fn save(&self, id: &str, time: SourceTime) {
        self.0.lock().unwrap().1.insert(id.into(), Document::Live(Listed::Id(id.into(), None), time));
    }

    fn delete(&self, id: &str, time: SourceTime) {
        self.0.lock().unwrap().1.insert(id.into(), Document::Stub(id.into(), time));
    }

    fn set_clock(&self, time: SourceTime) {
        self.0.lock().unwrap().0 = time;
    }

    /// The source of a process that has just started.
    fn source(&self) -> ModifiedSince<Self> {
        ModifiedSince::new(self.clone()).overlap(Duration::ZERO)
    }
}

impl Documents for Database {
    fn now(&self, _: &Call<'_>) -> Result<SourceTime, AdapterError> {
        Ok(self.0.lock().unwrap().0)
    }

    fn modified_since(
        &self,
        _: &Call<'_>,
        _: Option<SourceTime>,
        page: Option<&PageToken>,
    ) -> Result<DocumentPage, AdapterError> {
        let database = self.0.lock().unwrap();
        let mut rest = database.1.range(page.map_or("", PageToken::as_str).to_owned()..);
        let mut found = DocumentPage::new(rest.by_ref().take(2).map(|(_, document)| document.clone()));
        found.next = rest.next().map(|(id, _)| id.into());
        Ok(found)
    }
}

fn call() -> Call<'static> {
    static MAIL: LazyLock<Domain> = LazyLock::new(|| Domain::new("mail"));
    Call::new("ada", &MAIL)
}

fn poll(source: &dyn DeltaSource, state: &mut SyncState) -> String {
    ids(&cycle(source, &call(), state))
}

/// The state without the running cycle's own entries.
fn stored(state: &SyncState) -> Vec<String> {
    let names = state.iter().map(|(name, ..)| name).filter(|name| !name.starts_with("poll/"));
    names.map(|name| format!("{name}={}", state.text(name).unwrap())).collect()
}

#[test]
fn since_is_inclusive_and_comes_from_the_sources_clock() {
    let (database, mut state) = (Database::with("a"), SyncState::new());
    assert_eq!(poll(&database.source(), &mut state), "a");
    assert_eq!(stored(&state), ["SYNC_CHECK_DOCS=false", "SYNC_TIME=2030-01-01T00:00:20Z"]);
    database.save("before", at("19.999999999"));
    database.save("on", at(20));
    database.set_clock(at(30));
    assert_eq!(poll(&database.source(), &mut state), "on");
    assert_eq!(poll(&database.source(), &mut state), "");
}

#[test]
fn it_starts_where_it_is_told_to_but_only_without_a_state() {
    let database = Database::with("a");
    database.save("b", at(15));
    let starts = [(StartAt::StartOfData, "a b"), (StartAt::Time(at(15)), "b"), (StartAt::EndOfData, "")];
    let mut states = starts.map(|(start, expected)| {
        let mut state = SyncState::new();
        assert_eq!(poll(&database.source().start_at(start), &mut state), expected);
        (start, state)
    });
    database.save("c", at(25));
    database.set_clock(at(30));
    for (start, state) in &mut states {
        assert_eq!(poll(&database.source().start_at(*start), state), "c");
    }
}

#[test]
fn a_start_in_the_future_waits() {
    let (database, mut state) = (Database::with("a"), SyncState::new());
    let source = database.source().start_at(StartAt::Time(at(40)));
    assert_eq!(poll(&source, &mut state), "");
    database.save("early", at(30));
    database.save("late", at(45));
    database.set_clock(at(50));
    assert_eq!(poll(&source, &mut state), "late");
}

#[test]
fn after_read_keeps_a_table_of_delivered_documents_until_the_cycle_completes() {
    let (database, mut state) = (Database::with("a c"), SyncState::new());
    database.delete("b", at(12));
    let source = database.source();
    assert_eq!(ids(&step(&source, &call(), &mut state)), "a -b");
    assert_eq!(
        stored(&state),
        [
            "SYNC_CHECK_DOCS=true",
            "SYNC_TIME=NULL_DATE",
            "delivered/a=2030-01-01T00:00:20Z",
            "delivered/b=2030-01-01T00:00:20Z"
        ]
    );
    assert_eq!(poll(&source, &mut state), "c");
    assert_eq!(
        state,
        SyncState::new().with("SYNC_CHECK_DOCS", "false").with("SYNC_TIME", "2030-01-01T00:00:20Z")
    );
}

#[test]
fn after_a_crash_a_delivered_document_is_skipped_only_if_it_has_not_changed() {
    let (database, mut state) = (Database::with("a_same b_edited c_deleted f_tick g_rest"), SyncState::new());
    database.delete("d_stub", at(10));
    database.delete("e_restored", at(10));
    let source = database.source();
    (0..3).for_each(|_| drop(step(&source, &call(), &mut state)));
    database.save("b_edited", at(25));
    database.delete("c_deleted", at(25));
    database.save("e_restored", at(25));
    database.save("f_tick", at(20));
    database.set_clock(at(30));
    assert_eq!(poll(&database.source(), &mut state), "b_edited -c_deleted e_restored f_tick g_rest");
    assert_eq!(poll(&database.source(), &mut state), "");
}

#[test]
fn end_of_cycle_keeps_no_table_and_repeats_the_cycle() {
    let (database, mut state) = (Database::with("a b c d e"), SyncState::new());
    let start = || database.source().persistence(Persistence::EndOfCycle);
    assert_eq!(ids(&step(&start(), &call(), &mut state)), "a b");
    assert_eq!(stored(&state), ["SYNC_CHECK_DOCS=false", "SYNC_TIME=NULL_DATE"]);
    assert_eq!(poll(&start(), &mut state), "a b c d e");
    assert_eq!(poll(&start(), &mut state), "");
}

#[test]
fn a_page_that_was_never_committed_is_delivered_again() {
    let (database, mut state) = (Database::with("a b c d e"), SyncState::new());
    let source = database.source();
    step(&source, &call(), &mut state);
    assert_eq!(ids(&source.poll(&call(), &state).unwrap()), "c d");
    assert_eq!(poll(&source, &mut state.clone()), "c d e");
    assert_eq!(poll(&database.source(), &mut state), "c d e");
}

#[test]
fn each_reader_has_its_own_table() {
    let (database, mut first, mut second) = (Database::with("a b c d e"), SyncState::new(), SyncState::new());
    let source = database.source();
    step(&source, &call(), &mut first);
    assert_eq!(poll(&source, &mut second), "a b c d e");
    assert_eq!(poll(&source, &mut first), "c d e");
}

#[test]
fn a_document_changed_during_the_cycle_waits_for_the_next() {
    let (database, mut state) = (Database::with("a b c d"), SyncState::new());
    let source = database.source();
    step(&source, &call(), &mut state);
    database.save("a", at(25));
    database.save("d", at(25));
    database.set_clock(at(30));
    assert_eq!(poll(&source, &mut state), "c");
    assert_eq!(poll(&source, &mut state), "a d");
}

#[test]
fn the_overlap_catches_a_late_commit_even_across_a_crash() {
    let (database, mut state) = (Database::with("a b c"), SyncState::new());
    let start = || database.source().overlap(Duration::from_secs(5));
    step(&start(), &call(), &mut state);
    database.save("a", at(16));
    database.set_clock(at(40));
    assert_eq!(poll(&start(), &mut state), "a c");
    database.save("b", at(35));
    database.save("c", at(34));
    assert_eq!(poll(&start(), &mut state), "b");
}

#[test]
fn a_cursor_expires_when_stubs_may_be_purged_or_the_clock_goes_back_or_it_is_garbled() {
    let database = Database::with("a");
    let source = database.source().stubs_kept(Duration::from_secs(10));
    let state = source.position(&call()).unwrap();
    let failure = |now, state| {
        database.set_clock(at(now));
        source.poll(&call(), state).err().map(|error| error.kind())
    };
    assert_eq!(failure(30, &state), None);
    assert_eq!(failure(31, &state), Some(ErrorKind::CursorExpired));
    assert_eq!(failure(19, &state), Some(ErrorKind::CursorExpired));
    assert_eq!(failure(20, &state.clone().with("SYNC_TIME", "soon")), Some(ErrorKind::CursorExpired));
}

#[test]
fn more_documents_than_a_page_share_the_cursors_tick_and_one_is_edited_within_it() {
    let database = Database::with("a b c d e");
    database.set_clock(at(10));
    let source = database.source();
    let mut state = source.position(&call()).unwrap();
    assert_eq!(ids(&step(&source, &call(), &mut state)), "a b");
    database.save("a", at(10));
    assert_eq!(poll(&source, &mut state), "c d e");
    database.set_clock(at(11));
    assert_eq!(poll(&source, &mut state), "a b c d e");
    assert_eq!(poll(&source, &mut state), "");
}

#[test]
fn stamps_that_differ_in_the_seventh_decimal_both_arrive() {
    let (database, mut state) = (Database::with(""), SyncState::new());
    database.save("a", at("20.0000001"));
    database.set_clock(at("20.0000002"));
    assert_eq!(poll(&database.source(), &mut state), "a");
    assert_eq!(state.text("SYNC_TIME"), Some("2030-01-01T00:00:20.000000200Z"));
    database.save("b", at("20.0000003"));
    database.set_clock(at("20.0000004"));
    assert_eq!(poll(&database.source(), &mut state), "b");
}

#[test]
fn by_default_a_commit_that_is_later_than_its_stamp_is_not_missed() {
    let (database, mut state) = (Database::with(""), SyncState::new());
    let source = ModifiedSince::new(database.clone());
    assert_eq!(poll(&source, &mut state), "");
    database.save("slow", at(19));
    database.set_clock(at(21));
    assert_eq!(poll(&source, &mut state), "slow");
}

#[test]
fn a_document_that_is_restored_and_deleted_again_during_an_interrupted_cycle_is_reported_again() {
    let (database, mut state) = (Database::with("b c"), SyncState::new());
    database.delete("a", at(10));
    assert_eq!(ids(&step(&database.source(), &call(), &mut state)), "-a b");
    database.save("a", at(22));
    database.delete("a", at(25));
    database.set_clock(at(30));
    assert_eq!(poll(&database.source(), &mut state), "-a c");
}
