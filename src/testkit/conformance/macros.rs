//! The macros that turn clauses into tests, and the lists of clauses.
//!
//! Capabilities are known only at run time, and a test cannot skip itself without passing. So the
//! call lists the groups that it wants, and one more test checks that list against the adapter.

/// Makes a module with one test for each clause of a store's contract.
///
/// The expression makes a [`StoreFixture`](crate::testkit::StoreFixture), anew for each test.
/// Attributes, such as `#[ignore = "needs a server"]`, go on every test. The clauses of
/// [`StateStore`](crate::StateStore) always apply. The brackets list the other groups that do.
///
/// | Group | Applies when |
/// |---|---|
/// | `directory`, `dispatcher` | The store has a [`dispatcher`](crate::StateStore::dispatcher). |
/// | `reopening` | The fixture [`reopens_with`](crate::testkit::StoreFixture::reopens_with). |
/// | `shared_leases` | Both hold. |
///
/// ```
/// use hubsync::{MemoryStore, testkit::StoreFixture};
///
/// hubsync::store_conformance! {
///     mod memory [directory, dispatcher] = StoreFixture::on_manual_clock(MemoryStore::with_clock);
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! store_conformance {
    ($($call:tt)+) => { $crate::__conformance_modules! { STORE StoreFixture $($call)+ } };
}

/// Makes a module with one test for each clause of [`Connector`](crate::Connector)'s contract.
///
/// The expression makes a [`SystemFixture`](crate::testkit::SystemFixture), anew for each test.
/// Attributes, such as `#[ignore = "needs a server"]`, go on every test. The brackets list the groups
/// of clauses that apply; if the list is wrong, a test fails and gives the right one.
///
/// | Group | Applies when |
/// |---|---|
/// | `writes`, `read_only` | The fixture is not, or is, [`read_only`](crate::testkit::SystemFixture::read_only). |
/// | `versions` | Rows have versions, and they are not declared [`Versions::None`](crate::Versions::None). |
/// | `checked_versions` | It writes, and declares `Repeating` or `Unique` versions. |
/// | `unique_versions` | It declares `Unique` versions. |
/// | `keyed_creates` | It writes, and declares keyed creates. |
/// | `exact` | It writes, and declares that it is exact. |
/// | `rejections` | It writes, and the fixture has a record that it [`refuses`](crate::testkit::SystemFixture::refuses). |
/// | `missing_source` | The fixture [`vanishes_with`](crate::testkit::SystemFixture::vanishes_with). |
/// | `damaged_rows` | The fixture [`damages_with`](crate::testkit::SystemFixture::damages_with). |
///
/// ```
/// use hubsync::{MemoryConnector, Versions, testkit::SystemFixture};
///
/// hubsync::connector_conformance! {
///     mod phone [writes, keyed_creates, exact] =
///         SystemFixture::new(MemoryConnector::new().versions(Versions::None));
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! connector_conformance {
    ($($call:tt)+) => { $crate::__conformance_modules! { CONNECTOR SystemFixture $($call)+ } };
}

/// Makes a module with one test for each clause of [`DeltaSource`](crate::DeltaSource)'s contract,
/// for the feed of a fixture's connector. It is called as
/// [`connector_conformance!`](crate::connector_conformance) is.
///
/// | Group | Applies when |
/// |---|---|
/// | `current` | The feed declares [`Feed::Current`](crate::Feed::Current). |
/// | `deletes` | The fixture does not say [`feed_omits_deletes`](crate::testkit::SystemFixture::feed_omits_deletes). |
/// | `expiry` | The fixture [`expires_with`](crate::testkit::SystemFixture::expires_with). |
/// | `missing_source` | The fixture [`vanishes_with`](crate::testkit::SystemFixture::vanishes_with). |
///
/// ```
/// use hubsync::{MemoryConnector, testkit::SystemFixture};
///
/// hubsync::delta_source_conformance! {
///     mod phone_feed [current, deletes] = SystemFixture::new(MemoryConnector::new());
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! delta_source_conformance {
    ($($call:tt)+) => { $crate::__conformance_modules! { DELTA_SOURCE SystemFixture $($call)+ } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_modules {
    ($suite:ident $kind:ident $($(#[$attribute:meta])* mod $name:ident [$($group:ident),* $(,)?] = $fixture:expr;)+) => {$(
        mod $name {
            #[allow(unused_imports)]
            use super::*;

            fn conformance_fixture() -> $crate::testkit::$kind {
                $fixture
            }

            #[test]
            $(#[$attribute])*
            fn the_listed_groups_are_those_that_apply() -> ::core::result::Result<(), $crate::testkit::Violation> {
                $crate::testkit::Suite::$suite.check_groups(&[$(stringify!($group)),*], &conformance_fixture())
            }

            $crate::__conformance_tests! { groups $suite [$(#[$attribute])*] always $($group)* }
        }
    )+};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_tests {
    (groups $suite:ident $attributes:tt $($group:ident)*) => {$(
        $crate::__conformance_clauses! { $suite $group => [$crate::__conformance_tests] clauses $suite $attributes }
    )*};
    (clauses $suite:ident $attributes:tt $($clause:ident)*) => {$(
        $crate::__conformance_tests! { clause $suite $attributes $clause }
    )*};
    (clause $suite:ident [$($attribute:tt)*] $clause:ident) => {
        #[test]
        $($attribute)*
        fn $clause() -> ::core::result::Result<(), $crate::testkit::Violation> {
            $crate::testkit::Suite::$suite.check(stringify!($clause), &conformance_fixture())
        }
    };
}

/// Calls the macro in brackets with the tokens that follow it, and then the clauses of one group.
#[doc(hidden)]
#[macro_export]
macro_rules! __conformance_clauses {
    (STORE always => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        removing_a_user_erases_all_that_is_theirs
        an_unknown_user_has_nothing_and_is_no_error
        users_with_the_same_ids_and_rows_are_kept_apart
        the_journal_is_read_backwards_too
        pruning_drops_only_the_old_among_the_first_entries
        an_erased_record_leaves_the_journal_before_new_entries_are_put
        a_pruned_position_is_not_used_again
        an_entry_reads_back_whole
        a_replaced_or_removed_entry_leaves_no_trace
        a_row_is_never_linked_twice
        a_refused_commit_applies_nothing
        rows_may_pass_between_entries_in_one_commit
        the_ledger_is_the_last_one_committed
        each_part_of_a_ledger_stays_until_it_is_put_or_removed
        a_sync_state_has_every_change_applied_in_order
        the_journal_keeps_its_order_under_rising_positions
        the_journal_is_searched_by_record_session_and_position
        the_history_gives_the_last_committed_first
        sessions_that_started_too_early_leave_the_history
        entries_are_found_by_id
        entries_are_found_by_row_present_or_not
        each_key_finds_its_first_entries
        entries_present_in_a_context_are_left_out_before_the_limit
        entries_that_refer_to_a_key_are_paged
        links_are_paged_by_every_mark
        links_are_counted_by_mark
        due_links_are_paged_by_time_and_then_id
        a_collection_is_paged_by_id
        present_rows_are_paged_in_byte_order_with_their_versions
        a_look_up_may_name_very_many_things
        after_any_changes_every_index_agrees_with_the_memory_store
    } };
    (STORE directory => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_user_reads_back_as_they_were_last_put
        replacing_a_user_keeps_their_state_and_lease
        users_are_paged_in_the_byte_order_of_their_ids
        a_user_is_put_only_over_what_was_expected
        an_account_is_one_users_alone
        an_account_that_was_given_up_is_free
        of_rival_puts_made_at_once_just_one_succeeds
    } };
    (STORE dispatcher => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        an_unknown_user_cannot_be_claimed
        a_running_lease_keeps_out_every_session_but_its_own
        a_lease_runs_out_after_its_duration
        a_commit_starts_the_lease_anew
        a_lease_that_merely_ran_out_still_commits
        a_session_that_was_taken_over_commits_nothing
        a_release_frees_the_user_and_ends_the_right_to_commit
        a_release_by_another_session_does_nothing
        of_claims_made_at_once_just_one_succeeds
        putting_a_user_marks_them_and_makes_them_due
        a_commit_says_when_its_user_is_next_due
        those_due_longest_are_dispatched_first
        a_disabled_user_is_dispatched_too_but_is_not_in_the_queue
        the_queue_counts_those_who_are_due
        shares_are_found_across_users_until_they_or_their_users_go
        users_of_a_connector_to_avoid_are_passed_over
        a_user_is_dispatched_again_once_a_lease_has_run_out
        a_ticket_admits_one_session
        a_schedule_tells_dispatched_from_running_and_ended
        a_mark_only_ever_brings_the_due_time_forward
        marks_of_one_scope_are_counted_as_one
        a_mark_that_was_set_again_is_not_served
        a_mark_since_the_claim_outweighs_the_sessions_due_time
        dispatches_made_at_once_give_each_user_once
    } };
    (STORE reopening => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_commit_is_there_for_whoever_opens_the_store_next
    } };
    (STORE shared_leases => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_lease_binds_whoever_opens_the_store_next
    } };
    (CONNECTOR always => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        an_empty_source_lists_no_rows
        a_listing_has_every_row_once
        a_listing_shows_rows_as_a_read_does
        a_read_finds_what_a_user_entered
        a_read_answers_each_id_in_order
        a_read_ignores_the_filters
        a_removed_row_is_absent_and_not_listed
        an_id_is_never_given_to_another_row
    } };
    (CONNECTOR versions => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_version_moves_whenever_its_row_changes
        a_version_stays_while_its_row_does
    } };
    (CONNECTOR unique_versions => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_reverted_row_has_a_version_that_it_never_had
    } };
    (CONNECTOR missing_source => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_missing_source_is_an_error_and_not_an_empty_listing
        the_rows_of_a_missing_source_are_not_absent
    } };
    (CONNECTOR damaged_rows => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_damaged_row_is_unreadable_and_not_absent
        a_damaged_row_does_not_hide_the_others
    } };
    (CONNECTOR writes => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_create_makes_one_row_under_the_id_in_its_receipt
        an_update_sets_its_fields_and_keeps_the_rest
        an_update_clears_fields
        a_delete_removes_its_row_and_no_other
        an_update_does_not_bring_a_removed_row_back
        a_delete_of_a_removed_row_is_no_failure
        a_batch_has_one_outcome_for_each_write_in_order
        a_receipt_agrees_with_the_next_read
    } };
    (CONNECTOR read_only => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        every_write_is_refused_and_changes_nothing
    } };
    (CONNECTOR checked_versions => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_stale_update_is_a_mismatch_and_changes_nothing
        a_stale_delete_is_a_mismatch_and_changes_nothing
        a_mismatch_does_not_undo_or_stop_the_rest_of_its_batch
    } };
    (CONNECTOR keyed_creates => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_repeated_create_is_answered_with_the_first_row
        a_repeated_create_does_not_undo_an_edit
    } };
    (CONNECTOR exact => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_row_reads_back_just_as_it_was_written
        text_within_the_limits_is_kept_as_it_is_or_rejected
    } };
    (CONNECTOR rejections => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_refused_row_is_rejected_and_leaves_nothing_behind
    } };
    (DELTA_SOURCE always => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_row_added_after_the_position_is_reported
        every_edit_is_reported_in_the_next_cycle
        a_cycle_of_many_pages_misses_nothing_and_ends
        an_edit_made_during_a_cycle_is_not_skipped
        a_page_that_was_not_committed_comes_again
        acknowledging_again_discards_nothing_newer
        the_feed_leaves_old_changes_behind
    } };
    (DELTA_SOURCE current => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_payload_is_the_row_as_it_is_now
    } };
    (DELTA_SOURCE deletes => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_removed_row_is_reported
    } };
    (DELTA_SOURCE expiry => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        an_old_position_is_refused_as_expired_and_a_new_one_works
    } };
    (DELTA_SOURCE missing_source => [$($then:tt)+] $($first:tt)*) => { $($then)+! { $($first)*
        a_missing_source_is_an_error_and_not_a_quiet_feed
    } };
    ($suite:ident $group:ident => $($rest:tt)*) => {
        compile_error! { concat!("this suite has no group of clauses named `", stringify!($group), "`") }
    };
}
