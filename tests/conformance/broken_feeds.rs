//! Feeds with one flaw each.

use std::collections::BTreeSet;
use std::sync::Mutex;

use hubsync::testkit::SystemFixture;
use hubsync::{
    AdapterError, Call, Change, Connector, DeltaPage, DeltaSource, ErrorKind, Feed, Lifetime, Listed,
    MemoryConnector, Outcome, Page, PageToken, Read, RowId, StateChanges, SyncState, Write,
};

use crate::memory::around;

crate::flaws::flaws! { DELTA_SOURCE:
    StartsOneLate breaks a_row_added_after_the_position_is_reported,
    ReportsARowOnce breaks every_edit_is_reported_in_the_next_cycle,
    NeverSaysMore breaks a_cycle_of_many_pages_misses_nothing_and_ends,
    EndsACycleAtThePresent breaks an_edit_made_during_a_cycle_is_not_skipped,
    KeepsItsOwnPosition breaks a_page_that_was_not_committed_comes_again,
    EmptiesItsLogWhenAcknowledged breaks acknowledging_again_discards_nothing_newer,
    RewindsAfterEachCycle breaks the_feed_leaves_old_changes_behind,
    GivesStalePayloads breaks a_payload_is_the_row_as_it_is_now,
    OmitsDeletes breaks a_removed_row_is_reported,
    CallsExpiryAnOutage breaks an_old_position_is_refused_as_expired_and_a_new_one_works,
    IsQuietWhenDown breaks a_missing_source_is_an_error_and_not_a_quiet_feed,
}

struct Flawed {
    flaw: Flaw,
    system: MemoryConnector,
    reported: Mutex<BTreeSet<RowId>>,
    own_position: Mutex<Option<SyncState>>,
}

fn fixture(flaw: Flaw, _: &str) -> SystemFixture {
    let system = MemoryConnector::new().page_size(5);
    let (reported, own_position) = Default::default();
    around(SystemFixture::new(Flawed { flaw, system: system.clone(), reported, own_position }), &system)
}

impl DeltaSource for Flawed {
    fn feed(&self) -> Feed {
        Feed::Current
    }

    fn position(&self, call: &Call<'_>) -> Result<SyncState, AdapterError> {
        self.system.position(call)
    }

    fn poll(&self, call: &Call<'_>, state: &SyncState) -> Result<DeltaPage, AdapterError> {
        let mut own = self.own_position.lock().unwrap();
        let from = own.get_or_insert_with(|| state.clone());
        if self.flaw != KeepsItsOwnPosition {
            from.clone_from(state);
        }
        let mut page = match (self.flaw, self.system.poll(call, from)) {
            (CallsExpiryAnOutage, Err(error)) if error.kind() == ErrorKind::CursorExpired => {
                return Err(AdapterError::retry(error));
            }
            (IsQuietWhenDown, Err(_)) => DeltaPage::default(),
            (_, page) => page?,
        };
        from.advance(&page);
        match self.flaw {
            StartsOneLate => page.changes = page.changes.into_iter().skip(1).collect(),
            ReportsARowOnce => {
                page.changes.retain(|it| self.reported.lock().unwrap().insert(it.id().clone()))
            }
            NeverSaysMore => page.more = false,
            EndsACycleAtThePresent => {
                // It passes over rows that the cycle has had, and yet moves its position beyond them.
                page.changes.retain(|change| state.get(change.id().as_str()).is_none());
                for change in &page.changes {
                    page.state.set(change.id().as_str(), "", Lifetime::Temporary);
                }
            }
            RewindsAfterEachCycle if !page.more => {
                page.state = StateChanges::default();
                page = page.set("change", "0");
            }
            GivesStalePayloads => {
                for change in &mut page.changes {
                    if let Change::Modify(Listed::Row(row)) = change {
                        row.fields.insert("note", "Note 1");
                    }
                }
            }
            OmitsDeletes => page.changes.retain(|change| !matches!(change, Change::Delete(_))),
            _ => {}
        }
        Ok(page)
    }

    fn acknowledge(&self, _: &Call<'_>, _: &SyncState) -> Result<(), AdapterError> {
        if self.flaw == EmptiesItsLogWhenAcknowledged {
            self.system.folder("ada", "contacts").prune_log();
        }
        Ok(())
    }
}

impl Connector for Flawed {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        self.system.list(call, page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        self.system.read(call, ids)
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        self.system.write(call, writes)
    }

    fn delta_source(&self, _: &Call<'_>) -> Option<&dyn DeltaSource> {
        Some(self)
    }
}
