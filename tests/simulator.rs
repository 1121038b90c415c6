//! A short run of the simulator, and evidence that it notices a broken promise.
#![allow(clippy::unwrap_used, reason = "a test")]

use hubsync::store::{
    ChangeSet, ContextId, Dispatcher, Entry, HistoryEntry, JournalEntry, JournalQuery, Lease, Ledger, Lookup,
    Mark, StoreError,
};
use hubsync::testkit::{Breach, Coverage, Simulator, Tally};
use hubsync::{MemoryStore, RowId, StateStore, SyncState, UserId, Version};

fn play(simulator: &Simulator, seeds: std::ops::Range<u64>) -> Result<Tally, Breach> {
    let mut tally = Tally::default();
    for seed in seeds {
        tally += simulator.run(seed)?;
    }
    Ok(tally)
}

#[test]
fn the_promises_hold_in_memory_and_all_but_the_rarest_faults_and_rules_are_reached() {
    let tally = play(&Simulator::new(), 0..400).unwrap();
    let unreached: Vec<_> =
        tally.iter().filter(|(name, count)| *count == 0 && *name != "filter: copy retracted").collect();
    assert_eq!((tally.histories(), unreached), (400, Vec::new()));
}

#[cfg(feature = "sqlite")]
#[test]
fn on_sqlite_the_promises_hold_and_the_histories_are_the_same() {
    let sqlite =
        Simulator::with_store(|clock| hubsync::sqlite::SqliteStore::options().clock(clock).in_memory());
    assert_eq!(play(&sqlite, 0..60).unwrap(), play(&Simulator::new(), 0..60).unwrap());
}

#[test]
fn the_promises_hold_when_every_session_yields_after_each_page() {
    let simulator = Simulator::new();
    (0..60).try_for_each(|seed| simulator.run_in_slices(seed).map(drop)).unwrap();
}

#[test]
fn the_promises_hold_for_teams_that_share_a_system_and_every_rule_of_sharing_is_reached() {
    let (simulator, mut tally) = (Simulator::new(), Coverage::default());
    (0..200).for_each(|seed| tally += simulator.run_team(seed).unwrap());
    assert_eq!(
        (tally.histories(), tally.iter().filter(|(name, _)| !name.starts_with("excuse")).count()),
        (200, 14),
        "{tally}"
    );
}

#[test]
fn the_promises_hold_as_collections_come_and_go_and_every_rule_of_following_is_reached() {
    let (simulator, mut tally) = (Simulator::new(), Coverage::default());
    (0..100).for_each(|seed| tally += simulator.run_accounts(seed).unwrap());
    assert_eq!(tally.iter().filter(|(name, _)| !name.starts_with("excuse")).count(), 15, "{tally}");
}

#[test]
fn a_seed_always_gives_the_same_history_and_another_seed_another() {
    let simulator = Simulator::new();
    assert_eq!(simulator.run(3), simulator.run(3));
    assert_ne!(simulator.run(3), simulator.run(4));
}

/// A store that cannot find anything by key, so that rows never join.
struct Keyless(MemoryStore);

macro_rules! unchanged {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$result, StoreError> {
            self.0.$name($($argument),*)
        }
    )*};
}

impl StateStore for Keyless {
    fn dispatcher(&self) -> Option<&dyn Dispatcher> {
        self.0.dispatcher()
    }

    fn load(&self, user: &UserId, lookup: &Lookup<'_>) -> Result<Vec<Entry>, StoreError> {
        if matches!(lookup, Lookup::Keys { .. }) { Ok(Vec::new()) } else { self.0.load(user, lookup) }
    }

    unchanged! {
        commit(lease: &Lease, changes: &ChangeSet) -> ();
        count(user: &UserId, context: ContextId, mark: Mark) -> u64;
        history(user: &UserId, limit: usize) -> Vec<HistoryEntry>;
        journal(user: &UserId, query: &JournalQuery) -> Vec<(u64, JournalEntry)>;
        ledger(user: &UserId) -> Option<Ledger>;
        remove_user(id: &UserId) -> ();
        rows(user: &UserId, context: ContextId, after: Option<&RowId>, limit: usize) -> Vec<(RowId, Option<Version>)>;
        sync_state(user: &UserId, context: ContextId) -> SyncState;
    }
}

#[test]
fn a_broken_promise_is_told_with_its_seed_and_a_shortened_history() {
    let broken = Simulator::with_store(|clock| Ok(Keyless(MemoryStore::with_clock(clock))));
    let breach = play(&broken, 0..20).unwrap_err();
    let story = breach.to_string();
    assert!(story.starts_with(&format!("seed {}: P5", breach.seed())), "{story}");
    let actions = story
        .lines()
        .filter(|line| line.trim_start().starts_with("user ") && !line.contains("user:"))
        .count();
    assert!((1..15).contains(&actions), "{story}");
    assert_eq!(broken.run(breach.seed()), Err(breach));
}

/// It takes a crash and two changes of configuration, and so is kept as its seed.
#[test]
fn a_respelt_element_that_was_left_as_found_is_sent_a_change_that_it_missed_while_only_read() {
    Simulator::new().run(742_043_249_050).unwrap();
}

/// It takes a crash during a create, a system that cuts text and a new id.
#[test]
fn a_cut_value_that_is_typed_back_in_a_row_which_passes_for_a_late_copy_loses_a_conflict() {
    Simulator::new().run(464_805_635_287).unwrap();
}

/// It takes a mapping, a create in doubt and a system that stays away for longer than the journal.
#[test]
fn a_clear_in_a_copy_whose_sent_value_is_forgotten_is_an_edit_under_a_mapping_too() {
    Simulator::new().run(145_729_238_030).unwrap();
}

/// It takes a read that fails halfway through a page, and a log that then lags behind what it had shown.
#[test]
fn a_row_that_was_read_before_a_failure_is_not_doubled_while_its_log_lags() {
    Simulator::new().run(558_230_410_142).unwrap();
}

/// It takes a copy that is edited while its account is away for longer than the journal, and a shared row that returns.
#[test]
fn a_copy_whose_edit_lost_to_a_teams_delete_is_in_step_once_the_record_is_back() {
    Simulator::new().run_team(657_865_624_748).unwrap();
}
