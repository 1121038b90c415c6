//! Connectors with one flaw each.

use std::sync::{Arc, Mutex};

use hubsync::memory::MemoryFolder;
use hubsync::testkit::SystemFixture;
use hubsync::{
    AdapterError, Call, Capabilities, Connector, Listed, MemoryConnector, Outcome, Page, PageToken, Patch,
    Read, Receipt, Record, RowId, Versions, Write,
};

use crate::memory::{around, nameless};

crate::flaws::flaws! { CONNECTOR:
    ListsItsHeader breaks an_empty_source_lists_no_rows,
    ListsOnePage breaks a_listing_has_every_row_once,
    CachesItsListing breaks a_listing_shows_rows_as_a_read_does,
    LeavesOutAField breaks a_read_finds_what_a_user_entered,
    SortsItsAnswers breaks a_read_answers_each_id_in_order,
    FiltersReads breaks a_read_ignores_the_filters,
    CannotTellAbsence breaks a_removed_row_is_absent_and_not_listed,
    ReusesIds breaks an_id_is_never_given_to_another_row,
    HasACoarseClock breaks a_version_moves_whenever_its_row_changes,
    VersionsTheWholeFolder breaks a_version_stays_while_its_row_does,
    CallsHashesUnique breaks a_reverted_row_has_a_version_that_it_never_had,
    ListsNothingWhenDown breaks a_missing_source_is_an_error_and_not_an_empty_listing,
    FindsNothingWhenDown breaks the_rows_of_a_missing_source_are_not_absent,
    TakesDamageForAbsence breaks a_damaged_row_is_unreadable_and_not_absent,
    StopsAtDamage breaks a_damaged_row_does_not_hide_the_others,
    EchoesTheCreateKey breaks a_create_makes_one_row_under_the_id_in_its_receipt,
    StoresOnlyTheChanges breaks an_update_sets_its_fields_and_keeps_the_rest,
    IgnoresClears breaks an_update_clears_fields,
    OnlySaysItDeleted breaks a_delete_removes_its_row_and_no_other,
    Upserts breaks an_update_does_not_bring_a_removed_row_back,
    RejectsWhatIsGone breaks a_delete_of_a_removed_row_is_no_failure,
    AnswersCreatesFirst breaks a_batch_has_one_outcome_for_each_write_in_order,
    GivesTheOldVersion breaks a_receipt_agrees_with_the_next_read,
    WritesThoughReadOnly breaks every_write_is_refused_and_changes_nothing,
    UpdatesBlindly breaks a_stale_update_is_a_mismatch_and_changes_nothing,
    DeletesBlindly breaks a_stale_delete_is_a_mismatch_and_changes_nothing,
    StopsAtAMismatch breaks a_mismatch_does_not_undo_or_stop_the_rest_of_its_batch,
    IgnoresCreateKeys breaks a_repeated_create_is_answered_with_the_first_row,
    OverwritesOnARepeat breaks a_repeated_create_does_not_undo_an_edit,
    AddsADefault breaks a_row_reads_back_just_as_it_was_written,
    CutsLongText breaks text_within_the_limits_is_kept_as_it_is_or_rejected,
    IsUnsureOfRejections breaks a_refused_row_is_rejected_and_leaves_nothing_behind,
}

struct Flawed {
    flaw: Flaw,
    system: MemoryConnector,
    folder: MemoryFolder,
    damaged: Arc<Mutex<Option<RowId>>>,
    cache: Mutex<Option<Page>>,
}

fn fixture(flaw: Flaw, clause: &str) -> SystemFixture {
    let system = MemoryConnector::new().page_size(5).rejects(nameless);
    let system = match flaw {
        Flawless if clause.starts_with("every_write_is_refused") => {
            system.rejects(|_| Some("read-only".into()))
        }
        CallsHashesUnique => system.versions(Versions::Repeating),
        IgnoresCreateKeys | EchoesTheCreateKey => system.assigns_ids(),
        AddsADefault => system.adds_default("title", "none"),
        CutsLongText => system.cuts("note", 255),
        _ => system,
    };
    let (folder, damaged) = (system.folder("ada", "contacts"), Arc::<Mutex<_>>::default());
    let flawed = Flawed {
        flaw,
        system: system.clone(),
        folder: folder.clone(),
        damaged: damaged.clone(),
        cache: None.into(),
    };
    let fixture =
        around(SystemFixture::new(flawed), &system).refuses([("note", "no name")]).damages_with(move |id| {
            *damaged.lock().unwrap() = Some(id.clone());
            Ok(())
        });
    if flaw != ReusesIds {
        return fixture;
    }
    fixture.adds_with(move |fields| {
        let id = RowId::from(folder.len().to_string());
        folder.put(&id, fields.clone());
        Ok(id)
    })
}

impl Flawed {
    fn read_one(&self, call: &Call<'_>, id: &RowId) -> Result<Read, AdapterError> {
        let is_damaged = self.damaged.lock().unwrap().as_ref() == Some(id);
        let mut row =
            match (self.flaw, self.system.read(call, std::slice::from_ref(id)).map(|mut it| it.remove(0))) {
                (TakesDamageForAbsence, _) if is_damaged => return Ok(Read::Absent),
                (StopsAtDamage, _) if is_damaged => return Err(AdapterError::retry("bad syntax")),
                _ if is_damaged => return Ok(Read::Unreadable("bad syntax".into())),
                (FiltersReads, _) if !call.filters().is_empty() => return Ok(Read::Absent),
                (FindsNothingWhenDown, Err(_)) => return Ok(Read::Absent),
                (CannotTellAbsence, Ok(Read::Absent)) => return Ok(Read::Unreadable("not found".into())),
                (_, Ok(Read::Found(row))) => row,
                (_, other) => return other,
            };
        match self.flaw {
            LeavesOutAField => drop(row.fields.remove("note")),
            HasACoarseClock => row.version = Some("09:00".into()),
            VersionsTheWholeFolder => row.version = Some(format!("{:?}", self.folder).into()),
            _ => {}
        }
        Ok(Read::Found(row))
    }

    fn write_one(&self, call: &Call<'_>, write: &Write) -> Result<Outcome, AdapterError> {
        let put = |id: &RowId, fields: Record| {
            self.folder.put(id, fields);
            Ok(Outcome::done(Receipt::new(id)))
        };
        let mut write = write.clone();
        match (self.flaw, &mut write) {
            (StoresOnlyTheChanges, Write::Update(update)) => {
                return put(
                    &update.id,
                    update.changes.iter().map(|(name, it)| (name, it.unwrap())).collect(),
                );
            }
            (Upserts | UpdatesBlindly, Write::Update(update)) => {
                return put(&update.id, update.fields.clone());
            }
            (OverwritesOnARepeat, Write::Create(create)) => {
                return put(&create.key.to_string().into(), create.fields.clone());
            }
            (IgnoresClears, Write::Update(update)) => {
                let set = update.changes.iter().filter(|(_, value)| value.is_some());
                update.changes = set.map(|(name, value)| (name, value.cloned())).collect::<Patch>();
            }
            (OnlySaysItDeleted | DeletesBlindly, Write::Delete(delete)) => {
                if self.flaw == DeletesBlindly {
                    self.folder.remove(&delete.id);
                }
                return Ok(Outcome::done(Receipt::new(&delete.id)));
            }
            _ => {}
        }
        Ok(match (self.flaw, self.system.write(call, std::slice::from_ref(&write))?.remove(0), write) {
            (EchoesTheCreateKey, _, Write::Create(create)) => {
                Outcome::done(Receipt::new(create.key.to_string()))
            }
            (GivesTheOldVersion, _, Write::Update(update)) => {
                Outcome::done(Receipt::new(update.id).version(update.expected.unwrap()))
            }
            (RejectsWhatIsGone, Outcome::Gone, _) => Outcome::Rejected("not found".into()),
            (IsUnsureOfRejections, Outcome::Rejected(_), _) => Outcome::Unknown,
            (_, outcome, _) => outcome,
        })
    }
}

impl Connector for Flawed {
    fn list(&self, call: &Call<'_>, page: Option<&PageToken>) -> Result<Page, AdapterError> {
        let mut page = match self.system.list(call, page) {
            Err(_) if self.flaw == ListsNothingWhenDown => Page::default(),
            page => page?,
        };
        match self.flaw {
            ListsItsHeader => page.rows.push(Listed::Id("id".into(), None)),
            ListsOnePage => page.next = None,
            CachesItsListing => page = self.cache.lock().unwrap().get_or_insert(page).clone(),
            _ => {}
        }
        Ok(page)
    }

    fn read(&self, call: &Call<'_>, ids: &[RowId]) -> Result<Vec<Read>, AdapterError> {
        let mut ids = ids.to_vec();
        if self.flaw == SortsItsAnswers {
            ids.sort();
        }
        ids.iter().map(|id| self.read_one(call, id)).collect()
    }

    fn write(&self, call: &Call<'_>, writes: &[Write]) -> Result<Vec<Outcome>, AdapterError> {
        let (mut writes, mut outcomes) = (writes.to_vec(), Vec::new());
        if self.flaw == AnswersCreatesFirst {
            writes.sort_by_key(|write| !matches!(write, Write::Create(_)));
        }
        for write in &writes {
            let stopped = self.flaw == StopsAtAMismatch && outcomes.contains(&Outcome::Mismatch);
            outcomes.push(if stopped { Outcome::Mismatch } else { self.write_one(call, write)? });
        }
        Ok(outcomes)
    }

    /// The best, whatever the flaw.
    fn capabilities(&self, _: &Call<'_>) -> Result<Capabilities, AdapterError> {
        Ok(Capabilities::new().versions(Versions::Unique).keyed_creates().exact().batch_size(5))
    }
}
