//! Stores with one flaw each.

#![allow(clippy::disallowed_methods, reason = "one flaw is a race, which a sleep makes certain")]

use std::sync::Mutex;
use std::time::Duration;

use hubsync::host::{Clock, ManualClock};
use hubsync::store::{
    ChangeSet, ContextId, Dispatcher, Entry, Expected, HistoryEntry, JournalEntry, JournalOrder,
    JournalQuery, Key, Lease, Ledger, Lookup, Mark, Queue, Schedule, Scope, Sharer, StoreError,
    StoreErrorKind, UserDirectory,
};
use hubsync::testkit::StoreFixture;
use hubsync::{
    AccountId, ConnectorName, MemoryStore, RowId, SessionId, StateStore, SyncState, Timestamp, User, UserId,
    Version,
};

crate::flaws::flaws! { STORE:
    EnablesEveryone breaks a_user_reads_back_as_they_were_last_put,
    ReplacesByDeleting breaks replacing_a_user_keeps_their_state_and_lease,
    SortsWithoutCase breaks users_are_paged_in_the_byte_order_of_their_ids,
    OnlyHidesRemovedUsers breaks removing_a_user_erases_all_that_is_theirs,
    FailsOnStrangers breaks an_unknown_user_has_nothing_and_is_no_error,
    SharesOneLedger breaks users_with_the_same_ids_and_rows_are_kept_apart,
    ClaimsStrangers breaks an_unknown_user_cannot_be_claimed,
    GrantsEveryClaim breaks a_running_lease_keeps_out_every_session_but_its_own,
    LeasesForEver breaks a_lease_runs_out_after_its_duration,
    NeverRenews breaks a_commit_starts_the_lease_anew,
    FencesByTime breaks a_lease_that_merely_ran_out_still_commits,
    ReclaimsOnCommit breaks a_session_that_was_taken_over_commits_nothing,
    NeverReleases breaks a_release_frees_the_user_and_ends_the_right_to_commit,
    ReleasesForAnyone breaks a_release_by_another_session_does_nothing,
    LooksAndThenClaims breaks of_claims_made_at_once_just_one_succeeds,
    PutsOverAnything breaks a_user_is_put_only_over_what_was_expected,
    HidesTakenAccounts breaks an_account_is_one_users_alone,
    KeepsOldAccounts breaks an_account_that_was_given_up_is_free,
    LooksAndThenPuts breaks of_rival_puts_made_at_once_just_one_succeeds,
    SkipsUnchangedUsers breaks putting_a_user_marks_them_and_makes_them_due,
    AlwaysReschedules breaks a_commit_says_when_its_user_is_next_due,
    DispatchesById breaks those_due_longest_are_dispatched_first,
    PassesOverTheDisabled breaks a_disabled_user_is_dispatched_too_but_is_not_in_the_queue,
    CountsTheRunningAsWaiting breaks the_queue_counts_those_who_are_due,
    KeepsOldShares breaks shares_are_found_across_users_until_they_or_their_users_go,
    KeepsErasedEvents breaks an_erased_record_leaves_the_journal_before_new_entries_are_put,
    AvoidsOneConnector breaks users_of_a_connector_to_avoid_are_passed_over,
    GivesTicketsForEver breaks a_user_is_dispatched_again_once_a_lease_has_run_out,
    ReusesTickets breaks a_ticket_admits_one_session,
    StartsOnDispatch breaks a_schedule_tells_dispatched_from_running_and_ended,
    MarksAtOnce breaks a_mark_only_ever_brings_the_due_time_forward,
    FoldsScopes breaks marks_of_one_scope_are_counted_as_one,
    ServesEveryMark breaks a_mark_that_was_set_again_is_not_served,
    OverwritesDueTimes breaks a_mark_since_the_claim_outweighs_the_sessions_due_time,
    LooksAndThenDispatches breaks dispatches_made_at_once_give_each_user_once,
    ReversesTheFirstPage breaks the_journal_is_read_backwards_too,
    PrunesWithoutBound breaks pruning_drops_only_the_old_among_the_first_entries,
    CountsPositions breaks a_pruned_position_is_not_used_again,
    DropsNuls breaks an_entry_reads_back_whole,
    KeepsOldIndexRows breaks a_replaced_or_removed_entry_leaves_no_trace,
    HidesRefusals breaks a_row_is_never_linked_twice,
    CommitsTheJournalFirst breaks a_refused_commit_applies_nothing,
    AppliesEntriesOneByOne breaks rows_may_pass_between_entries_in_one_commit,
    ClearsTheLedger breaks the_ledger_is_the_last_one_committed,
    KeepsRemovedContexts breaks each_part_of_a_ledger_stays_until_it_is_put_or_removed,
    ReversesStateChanges breaks a_sync_state_has_every_change_applied_in_order,
    SortsTheJournalByTime breaks the_journal_keeps_its_order_under_rising_positions,
    SearchesByOneTerm breaks the_journal_is_searched_by_record_session_and_position,
    SortsHistoryByStart breaks the_history_gives_the_last_committed_first,
    DropsHistoryOnTheLine breaks sessions_that_started_too_early_leave_the_history,
    AnswersInTheOrderAsked breaks entries_are_found_by_id,
    FindsOnlyPresentRows breaks entries_are_found_by_row_present_or_not,
    SharesTheLimitAmongKeys breaks each_key_finds_its_first_entries,
    LeavesOutAfterTheLimit breaks entries_present_in_a_context_are_left_out_before_the_limit,
    RestartsReferrers breaks entries_that_refer_to_a_key_are_paged,
    LacksOneMark breaks links_are_paged_by_every_mark,
    CountsAllLinks breaks links_are_counted_by_mark,
    PagesByTimeAlone breaks due_links_are_paged_by_time_and_then_id,
    SortsSignedBytes breaks a_collection_is_paged_by_id,
    ReadsVersionsAsNumbers breaks present_rows_are_paged_in_byte_order_with_their_versions,
    CutsLongLookups breaks a_look_up_may_name_very_many_things,
    MissesChangesOfDueTime breaks after_any_changes_every_index_agrees_with_the_memory_store,
    ReadsOnlyAsItOpens breaks a_commit_is_there_for_whoever_opens_the_store_next,
    KeepsLeasesToItself breaks a_lease_binds_whoever_opens_the_store_next,
}

struct Flawed {
    flaw: Flaw,
    store: MemoryStore,
    clock: ManualClock,
    /// The last lease that was granted, and its first end.
    holder: Mutex<Option<(Lease, Timestamp)>>,
    hidden: Mutex<Option<UserId>>,
    last_ledger: Mutex<Option<Ledger>>,
}

fn fixture(flaw: Flaw, _: &str) -> StoreFixture {
    let clock = ManualClock::new(Timestamp::EPOCH);
    let store = MemoryStore::with_clock(clock.clone());
    let (holder, hidden, last_ledger) = Default::default();
    let flawed = Flawed { flaw, store: store.clone(), clock: clock.clone(), holder, hidden, last_ledger };
    StoreFixture::new(flawed, move |time| clock.advance(time)).reopens_with(move || {
        Ok(if matches!(flaw, ReadsOnlyAsItOpens | KeepsLeasesToItself) {
            store.snapshot()
        } else {
            store.clone()
        })
    })
}

fn is_present(entry: &Entry, context: ContextId) -> bool {
    entry.links().any(|link| link.context == context && link.present)
}

fn lasting(lease: &Lease, duration: Duration) -> Lease {
    Lease::new(&lease.user, lease.session, duration)
}

impl Flawed {
    fn seize(&self, lease: &Lease) -> Result<(), StoreError> {
        let mut holder = self.holder.lock().unwrap();
        holder.iter().try_for_each(|(other, _)| self.store.release(other))?;
        *holder = Some((lease.clone(), self.clock.now() + lease.duration));
        self.store.claim(lease)
    }

    /// The first user, by id, whom nobody has and who is due.
    fn first_due(&self) -> Result<Option<UserId>, StoreError> {
        let is_due = |id: &UserId| {
            let schedule = self.store.schedule(id).unwrap().unwrap();
            schedule.holder.is_none() && schedule.due <= self.clock.now()
        };
        Ok(self.store.users(None, 100)?.into_iter().map(|user| user.id).find(is_due))
    }

    fn distort(&self, changes: &mut ChangeSet) {
        match self.flaw {
            ClearsTheLedger if changes.ledger.is_none() => {
                changes.ledger.insert(Default::default()).contexts.removed.push(ContextId(1));
            }
            KeepsRemovedContexts => changes.ledger.iter_mut().for_each(|it| it.contexts.removed.clear()),
            ReversesStateChanges => changes.sync_states.reverse(),
            DropsHistoryOnTheLine => {
                changes.history_from = changes.history_from.map(|from| from + Duration::from_micros(1));
            }
            AlwaysReschedules => drop(changes.due_in.get_or_insert_default()),
            PrunesWithoutBound => changes.pruning.iter_mut().for_each(|it| it.among_first = usize::MAX),
            _ => {}
        }
        for change in &mut changes.entries {
            let (Some(before), Some(after)) = (&mut change.before, &change.after) else { continue };
            if self.flaw == KeepsOldIndexRows {
                *before = after.clone();
            } else if self.flaw == MissesChangesOfDueTime {
                // Without its due times, the store does not know to take them out of its index.
                let mut form = serde_json::to_value(&*before).unwrap();
                for link in form["links"].as_array_mut().unwrap() {
                    link.as_object_mut().unwrap().remove("due");
                }
                *before = serde_json::from_value(form).unwrap();
            }
        }
    }
}

impl StateStore for Flawed {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        Some(self)
    }

    fn remove_user(&self, id: &UserId) -> Result<(), StoreError> {
        if self.flaw == OnlyHidesRemovedUsers {
            *self.hidden.lock().unwrap() = Some(id.clone());
            return Ok(());
        }
        self.store.remove_user(id)
    }

    fn commit(&self, lease: &Lease, changes: &ChangeSet) -> Result<(), StoreError> {
        let (mut changes, mut part) = (changes.clone(), ChangeSet::default());
        self.distort(&mut changes);
        if let Some(ledger) = &changes.ledger {
            ledger.apply_to(self.last_ledger.lock().unwrap().get_or_insert_default());
        }
        let left = self.holder.lock().unwrap().as_ref().map(|(_, end)| end.duration_since(self.clock.now()));
        match self.flaw {
            NeverRenews => return self.store.commit(&lasting(lease, left.unwrap()), &changes),
            FencesByTime if left == Some(Duration::ZERO) => self.store.release(lease)?,
            ReclaimsOnCommit => drop(self.store.claim(lease)),
            ServesEveryMark => changes.served = self.store.schedule(&lease.user)?.unwrap().marks,
            OverwritesDueTimes => self.store.claim(lease)?,
            KeepsOldShares => changes.shares.removed.clear(),
            KeepsErasedEvents => changes.erased.clear(),
            HidesRefusals => return self.store.commit(lease, &changes).or(Ok(())),
            CommitsTheJournalFirst => {
                part.journal = std::mem::take(&mut changes.journal);
                self.store.commit(lease, &part)?;
            }
            AppliesEntriesOneByOne => {
                for change in changes.entries.drain(..) {
                    part.entries = vec![change];
                    self.store.commit(lease, &part)?;
                }
            }
            _ => {}
        }
        self.store.commit(lease, &changes)
    }

    fn ledger(&self, user: &UserId) -> Result<Option<Ledger>, StoreError> {
        match self.flaw {
            SharesOneLedger => Ok(self.last_ledger.lock().unwrap().clone()),
            FailsOnStrangers if self.store.user(user)?.is_none() => {
                Err(StoreError::new(StoreErrorKind::Refused, "no such user"))
            }
            _ => self.store.ledger(user),
        }
    }

    fn sync_state(&self, user: &UserId, context: ContextId) -> Result<SyncState, StoreError> {
        self.store.sync_state(user, context)
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        let mut asked = *lookup;
        match (self.flaw, &mut asked) {
            (LeavesOutAfterTheLimit, Lookup::Keys { lacking, .. }) => *lacking = None,
            (RestartsReferrers, Lookup::Referring { after, .. }) => *after = None,
            (LacksOneMark, Lookup::Marked { mark: Mark::Arrived, limit, .. }) => *limit = 0,
            (PagesByTimeAlone, Lookup::Due { after: Some((_, id)), .. }) => {
                *id = hubsync::RecordId::from_bytes([u8::MAX; 16]);
            }
            (CutsLongLookups, Lookup::Ids(ids)) => *ids = &ids[..ids.len().min(65_535)],
            _ => {}
        }
        let mut found = self.store.load(user, &asked)?;
        match (self.flaw, *lookup) {
            (DropsNuls, _) => {
                found = serde_json::from_str(&serde_json::to_string(&found).unwrap().replace("\\u0000", ""))
                    .unwrap();
            }
            (AnswersInTheOrderAsked, Lookup::Ids(ids)) => {
                found.sort_by_key(|entry| ids.iter().position(|id| *id == entry.id()));
            }
            (FindsOnlyPresentRows, Lookup::Rows { context, .. }) => {
                found.retain(|it| is_present(it, context))
            }
            (SharesTheLimitAmongKeys, Lookup::Keys { limit_each, .. }) => found.truncate(limit_each),
            (LeavesOutAfterTheLimit, Lookup::Keys { lacking: Some(context), .. }) => {
                found.retain(|entry| !is_present(entry, context));
            }
            (SortsSignedBytes, _) => found.sort_by_key(|entry| entry.id().to_bytes().map(u8::cast_signed)),
            _ => {}
        }
        Ok(found)
    }

    fn rows(
        &self,
        user: &UserId,
        context: ContextId,
        after: Option<&RowId>,
        limit: usize,
    ) -> Result<Vec<(RowId, Option<Version>)>, StoreError> {
        let mut rows = self.store.rows(user, context, after, limit)?;
        for version in rows.iter_mut().flat_map(|(_, version)| version) {
            if let (ReadsVersionsAsNumbers, Ok(number)) = (self.flaw, version.as_str().parse::<u32>()) {
                *version = number.to_string().into();
            }
        }
        Ok(rows)
    }

    fn count(&self, user: &UserId, context: ContextId, mark: Mark) -> Result<u64, StoreError> {
        self.store.count(user, context, if self.flaw == CountsAllLinks { Mark::Linked } else { mark })
    }

    fn journal(&self, user: &UserId, query: &JournalQuery) -> Result<Vec<(u64, JournalEntry)>, StoreError> {
        let mut query = query.clone();
        query.session.take_if(|_| self.flaw == SearchesByOneTerm && query.record.is_some());
        let is_reversed = self.flaw == ReversesTheFirstPage && query.order == JournalOrder::NewestFirst;
        if is_reversed {
            query.order = JournalOrder::OldestFirst;
        }
        let skipped = query.after.take_if(|_| self.flaw == CountsPositions).unwrap_or(0);
        let mut journal = self.store.journal(user, &query)?.split_off(skipped as usize);
        if is_reversed {
            journal.reverse();
        }
        if self.flaw == SortsTheJournalByTime {
            journal.sort_by_key(|(_, event)| event.at);
        }
        Ok(journal)
    }

    fn history(&self, user: &UserId, limit: usize) -> Result<Vec<HistoryEntry>, StoreError> {
        let mut history = self.store.history(user, limit)?;
        if self.flaw == SortsHistoryByStart {
            history.sort_by_key(|session| std::cmp::Reverse(session.started));
        }
        Ok(history)
    }
}

impl UserDirectory for Flawed {
    fn put_user(&self, user: &User, mut expected: Expected) -> Result<(), StoreError> {
        let mut user = user.clone();
        user.enabled |= self.flaw == EnablesEveryone;
        let old = self.store.user(&user.id)?;
        match self.flaw {
            ReplacesByDeleting => self.store.remove_user(&user.id)?,
            PutsOverAnything => expected = Expected::Anything,
            HidesTakenAccounts => return self.store.put_user(&user, expected).or(Ok(())),
            KeepsOldAccounts => user.accounts.extend(old.into_iter().flat_map(|old| old.accounts)),
            SkipsUnchangedUsers if old.is_some() => return Ok(()),
            LooksAndThenPuts if old.is_none() => {
                std::thread::sleep(Duration::from_millis(100));
                expected = Expected::Anything;
            }
            _ => {}
        }
        self.store.put_user(&user, expected)
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        Ok(self.store.user(id)?.filter(|_| self.hidden.lock().unwrap().as_ref() != Some(id)))
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError> {
        let mut users = self.store.users(after, limit)?;
        if self.flaw == SortsWithoutCase {
            users.sort_by_key(|user| user.id.as_str().to_lowercase());
        }
        Ok(users)
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError> {
        self.store.owner(connector, account)
    }
}

impl Dispatcher for Flawed {
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError> {
        let mut schedule = self.store.schedule(user)?;
        if let (StartsOnDispatch, Some(Schedule { holder: Some(holder), .. })) = (self.flaw, &mut schedule) {
            holder.started.get_or_insert(self.clock.now());
        }
        Ok(schedule)
    }

    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError> {
        match self.flaw {
            MarksAtOnce => self.store.mark(user, scope, Duration::ZERO),
            FoldsScopes => self.store.mark(user, &Scope::from_stored(scope.as_str().to_lowercase()), within),
            _ => self.store.mark(user, scope, within),
        }
    }

    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError> {
        match self.flaw {
            AvoidsOneConnector => self.store.dispatch(ticket, duration, &avoiding[..avoiding.len().min(1)]),
            GivesTicketsForEver => self.store.dispatch(ticket, Duration::MAX, avoiding),
            PassesOverTheDisabled => {
                let user = self.store.dispatch(ticket, duration, avoiding)?;
                Ok(user.filter(|user| self.store.user(user).unwrap().unwrap().enabled))
            }
            DispatchesById | LooksAndThenDispatches => {
                let user = self.first_due()?;
                std::thread::sleep(Duration::from_millis(20));
                user.iter().for_each(|user| drop(self.store.claim(&Lease::new(user, ticket, duration))));
                Ok(user)
            }
            _ => self.store.dispatch(ticket, duration, avoiding),
        }
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        match self.flaw {
            ClaimsStrangers => self.store.put_user(&User::new(&lease.user), Expected::Anything)?,
            ReusesTickets if self.store.claim(&lasting(lease, lease.duration)).is_ok() => return Ok(()),
            GrantsEveryClaim => return self.seize(lease),
            LeasesForEver => return self.store.claim(&lasting(lease, Duration::MAX)),
            LooksAndThenClaims if self.holder.lock().unwrap().is_none() => {
                std::thread::sleep(Duration::from_millis(100));
                return self.seize(lease);
            }
            _ => {}
        }
        self.store.claim(lease)?;
        *self.holder.lock().unwrap() = Some((lease.clone(), self.clock.now() + lease.duration));
        Ok(())
    }

    fn queue(&self) -> Result<Queue, StoreError> {
        let mut queue = self.store.queue()?;
        if self.flaw == CountsTheRunningAsWaiting {
            queue.waiting += queue.running;
        }
        Ok(queue)
    }

    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError> {
        self.store.sharers(keys)
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        match (self.flaw, self.holder.lock().unwrap().take()) {
            (NeverReleases, _) => Ok(()),
            (ReleasesForAnyone, Some((holder, _))) => self.store.release(&holder),
            _ => self.store.release(lease),
        }
    }
}
