//! Clauses about what a commit keeps.

use super::StoreFixture;
use super::fixture::fails;
use super::leases::rival;
use super::reference::has_only;
use super::samples::{
    AWKWARD, CRM, PHONE, adding, changes, entry, event, everything, id, ledger, ledger_of, link,
    past_session, putting, rowless, session, setting, time,
};
use crate::Lifetime::{Lasting, Temporary};
use crate::store::StoreErrorKind::{Busy, Refused};
use crate::store::{
    ChangeSet, EntryChange, JournalQuery, Lease, Ledger, LedgerChanges, Lookup, Mark, Pruning,
};
use crate::testkit::Violation;
use crate::testkit::conformance::suite::{Checked, same};
use crate::{StateChanges, StateStore, SyncState};

fn reopened(fixture: &StoreFixture) -> Checked<Box<dyn StateStore>> {
    Ok(fixture.reopen.as_ref().ok_or_else(|| Violation::new("the fixture needs `reopens_with`"))?()?)
}

pub(super) fn an_entry_reads_back_whole(fixture: &StoreFixture) -> Checked {
    let link = link(CRM, AWKWARD).version(AWKWARD).marked(Mark::Failing);
    let rich = entry(1).rich().link(link).link(rowless(PHONE)).build()?;
    let lease = fixture.begin_with([Ok(rich.clone())])?;
    same("the entry", fixture.store.load(&lease.user, &Lookup::Ids(&[id(1)]))?, [rich])
}

pub(super) fn a_replaced_or_removed_entry_leaves_no_trace(fixture: &StoreFixture) -> Checked {
    let first = entry(1).keys(&[1]).references(&[2]).link(link(CRM, "row 1").due(1)).build()?;
    let link = link(PHONE, "row 5").marked(Mark::Failing).due(2);
    let second = entry(1).keys(&[2]).references(&[3]).link(link).build()?;
    let lease = fixture.begin_with([Ok(first.clone())])?;
    fixture
        .store
        .commit(&lease, &changes(|c| c.entries.push(EntryChange::replace(first, second.clone()))))?;
    has_only(&*fixture.store, &lease, &[&adding([Ok(second.clone())])?])?;
    fixture.store.commit(&lease, &changes(|c| c.entries.push(EntryChange::remove(second))))?;
    has_only(&*fixture.store, &lease, &[])
}

pub(super) fn a_row_is_never_linked_twice(fixture: &StoreFixture) -> Checked {
    let on = |n, link| entry(n).link(link).build();
    let lease = fixture.begin_with([on(1, link(CRM, "a")), on(2, link(CRM, "b").gone())])?;
    let commit = |entries: Vec<_>| adding(entries).map(|changes| fixture.store.commit(&lease, &changes));
    fails("linking a linked row", commit(vec![on(3, link(CRM, "a"))])?, Refused)?;
    fails("linking a row that is linked but gone", commit(vec![on(3, link(CRM, "b"))])?, Refused)?;
    fails("linking a new row twice", commit(vec![on(3, link(CRM, "c")), on(4, link(CRM, "c"))])?, Refused)?;
    let distinct = [link(PHONE, "a"), link(CRM, "A"), link(CRM, "a "), rowless(CRM), rowless(CRM)];
    Ok(commit((3..).zip(distinct).map(|(n, link)| on(n, link)).collect())??)
}

pub(super) fn a_refused_commit_applies_nothing(fixture: &StoreFixture) -> Checked {
    let (lease, first, mut refused) = (fixture.begin("ada")?, everything(1)?, everything(2)?);
    fixture.store.commit(&lease, &first)?;
    refused.entries.push(EntryChange::add(entry(3).link(link(CRM, "row 1")).build()?));
    refused.history_from = Some(time(100));
    let schedule = || -> Checked<_> { Ok(fixture.store.schedule(&lease.user)?.map(|it| (it.due, it.marks))) };
    let before = schedule()?;
    refused.served = before.iter().flat_map(|(_, marks)| marks.clone()).collect();
    (refused.due_in, refused.pruning) = (Some(lease.duration), Some(Pruning::new(time(100), 10)));
    fails("the commit", fixture.store.commit(&lease, &refused), Refused)?;
    same("the due time and the marks", schedule()?, before)?;
    has_only(&*fixture.store, &lease, &[&first])?;
    Ok(fixture.store.commit(&lease, &everything(2)?)?)
}

pub(super) fn rows_may_pass_between_entries_in_one_commit(fixture: &StoreFixture) -> Checked {
    let on = |n, row| entry(n).link(link(CRM, row)).build();
    let lease = fixture.begin_with([on(1, "row 1"), on(2, "row 5"), on(4, "row 9")])?;
    let passing = vec![
        EntryChange::replace(on(1, "row 1")?, on(1, "row 5")?),
        EntryChange::replace(on(2, "row 5")?, on(2, "row 1")?),
        EntryChange::add(on(3, "row 9")?),
        EntryChange::remove(on(4, "row 9")?),
    ];
    fixture.store.commit(&lease, &changes(|changes| changes.entries = passing))?;
    has_only(&*fixture.store, &lease, &[&adding([on(1, "row 5"), on(2, "row 1"), on(3, "row 9")])?])
}

pub(super) fn the_ledger_is_the_last_one_committed(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    same("a new user's ledger", fixture.store.ledger(&lease.user)?, None)?;
    for ledger in [ledger("first")?, ledger(AWKWARD)?] {
        fixture.store.commit(&lease, &changes(|changes| changes.ledger = putting(&ledger)))?;
        fixture.store.commit(&lease, &ChangeSet::default())?;
        same("the ledger", fixture.store.ledger(&lease.user)?, Some(ledger))?;
    }
    Ok(())
}

pub(super) fn each_part_of_a_ledger_stays_until_it_is_put_or_removed(fixture: &StoreFixture) -> Checked {
    let (lease, mut stored) = (fixture.begin("ada")?, Ledger::default());
    let steps: [&[_]; 5] = [
        &[(PHONE, "first")],
        &[(CRM, "first"), (PHONE, "first")],
        &[(CRM, "first"), (PHONE, AWKWARD)],
        &[(PHONE, AWKWARD)],
        &[],
    ];
    for parts in steps {
        let ledger = ledger_of(parts)?;
        let step = changes(|changes| changes.ledger = Some(LedgerChanges::advance(&mut stored, &ledger)));
        fixture.store.commit(&lease, &step)?;
        same("the ledger", fixture.store.ledger(&lease.user)?, Some(ledger))?;
    }
    Ok(())
}

pub(super) fn a_sync_state_has_every_change_applied_in_order(fixture: &StoreFixture) -> Checked {
    let (lease, large) = (fixture.begin("ada")?, [0, 255].repeat(1 << 19));
    let mut removal = StateChanges::default();
    removal.remove("dropped");
    removal.remove("never set");
    let first = vec![
        (CRM, setting("dropped", b"x", Lasting)),
        (CRM, setting("page", b"1", Lasting)),
        (CRM, setting(AWKWARD, &large, Lasting)),
        (PHONE, setting("dropped", b"", Lasting)),
    ];
    let second =
        vec![(CRM, setting("page", b"2", Lasting)), (CRM, removal), (CRM, setting("page", b"3", Temporary))];
    for states in [first, second] {
        fixture.store.commit(&lease, &changes(|changes| changes.sync_states = states))?;
    }
    let mut expected = SyncState::new().with(AWKWARD, large);
    expected.insert("page", "3", Temporary);
    same("the state", fixture.store.sync_state(&lease.user, CRM)?, expected)?;
    same(
        "another context's",
        fixture.store.sync_state(&lease.user, PHONE)?,
        SyncState::new().with("dropped", ""),
    )
}

pub(super) fn the_journal_keeps_its_order_under_rising_positions(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    let events = [event(2, 2, 9)?, event(2, 1, 3)?, event(2, 1, 3)?, event(1, 3, 1)?];
    for batch in events.chunks(3) {
        fixture.store.commit(&lease, &changes(|changes| changes.journal = batch.to_vec()))?;
    }
    let (positions, found): (Vec<_>, Vec<_>) =
        fixture.store.journal(&lease.user, &JournalQuery::first(usize::MAX))?.into_iter().unzip();
    ensure!(positions.is_sorted_by(|a, b| a < b), "the positions are {positions:?}");
    same("the journal", found, events)
}

pub(super) fn the_journal_is_searched_by_record_session_and_position(fixture: &StoreFixture) -> Checked {
    let (lease, all) = (fixture.begin("ada")?, || JournalQuery::first(10));
    let events = vec![event(1, 1, 0)?, event(1, 2, 1)?, event(2, 1, 2)?, event(2, 2, 3)?, event(1, 1, 4)?];
    fixture.store.commit(&lease, &changes(|changes| changes.journal = events))?;
    let first = fixture.store.journal(&lease.user, &all())?.first().map_or(0, |(position, _)| *position);
    let queries: [(_, &[i64]); 8] = [
        (all().record(id(1)), &[0, 2, 4]),
        (all().session(session(1)), &[0, 1, 4]),
        (all().record(id(1)).session(session(1)), &[0, 4]),
        (all().record(id(1)).after(first), &[2, 4]),
        (all().session(session(1)).after(first), &[1, 4]),
        (JournalQuery::first(2).after(first), &[1, 2]),
        (JournalQuery::first(1).session(session(2)), &[2]),
        (all().after(u64::MAX), &[]),
    ];
    queries.iter().try_for_each(|(query, expected)| has_events(fixture, &lease, query, expected))
}

/// Fails unless a query finds the sample events with these times, in this order.
fn has_events(fixture: &StoreFixture, lease: &Lease, query: &JournalQuery, expected: &[i64]) -> Checked {
    let found = fixture.store.journal(&lease.user, query)?;
    let times: Vec<_> = found.iter().map(|(_, event)| event.at.as_micros()).collect();
    same(&format!("the events for {query:?}"), times, expected)
}

fn last_position(fixture: &StoreFixture, lease: &Lease) -> Checked<u64> {
    Ok(fixture.store.journal(&lease.user, &JournalQuery::first(100))?.last().map_or(0, |(at, _)| *at))
}

pub(super) fn the_journal_is_read_backwards_too(fixture: &StoreFixture) -> Checked {
    let (lease, all) = (fixture.begin("ada")?, || JournalQuery::last(10));
    let events = vec![event(1, 1, 0)?, event(2, 1, 1)?, event(1, 2, 2)?, event(1, 1, 3)?];
    fixture.store.commit(&lease, &changes(|changes| changes.journal = events))?;
    let last = last_position(fixture, &lease)?;
    let queries: [(_, &[i64]); 8] = [
        (all().before(u64::MAX), &[3, 2, 1, 0]),
        (JournalQuery::last(2).before(last), &[2, 1]),
        (JournalQuery::first(10).before(last), &[0, 1, 2]),
        (all().record(id(1)).before(last), &[1, 0]),
        (all().session(session(1)).before(last), &[2, 0]),
        (all().record(id(1)).session(session(1)), &[3, 0]),
        (all().after(last).before(last), &[]),
        (all().before(0), &[]),
    ];
    queries.iter().try_for_each(|(query, expected)| has_events(fixture, &lease, query, expected))
}

pub(super) fn pruning_drops_only_the_old_among_the_first_entries(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    let events = [1, 5, 2, 3, 9].into_iter().map(|at| event(1, 1, at)).collect::<Checked<_>>()?;
    fixture.store.commit(&lease, &changes(|changes| changes.journal = events))?;
    for (among_first, left) in [(3, &[5, 3, 9][..]), (0, &[5, 3, 9]), (usize::MAX, &[5, 9])] {
        fixture.store.commit(&lease, &changes(|c| c.pruning = Some(Pruning::new(time(5), among_first))))?;
        has_events(fixture, &lease, &JournalQuery::first(10), left)?;
        has_events(fixture, &lease, &JournalQuery::first(10).record(id(1)), left)?;
    }
    Ok(())
}

pub(super) fn a_pruned_position_is_not_used_again(fixture: &StoreFixture) -> Checked {
    let (lease, [old, new]) = (fixture.begin("ada")?, [event(1, 1, 1)?, event(2, 1, 9)?]);
    fixture.store.commit(&lease, &changes(|changes| changes.journal = vec![old]))?;
    let last = last_position(fixture, &lease)?;
    fixture.store.commit(&lease, &changes(|changes| changes.pruning = Some(Pruning::new(time(5), 10))))?;
    fixture.store.commit(&lease, &changes(|changes| changes.journal = vec![new]))?;
    has_events(fixture, &lease, &JournalQuery::first(10).after(last), &[9])
}

pub(super) fn an_erased_record_leaves_the_journal_before_new_entries_are_put(
    fixture: &StoreFixture,
) -> Checked {
    let (lease, old, new) =
        (fixture.begin("ada")?, vec![event(1, 2, 1)?, event(1, 1, 2)?], vec![event(2, 1, 9)?]);
    fixture.store.commit(&lease, &changes(|changes| changes.journal = old))?;
    let last = last_position(fixture, &lease)?;
    fixture.store.commit(&lease, &changes(|it| (it.erased, it.journal) = (vec![new[0].record], new)))?;
    fixture.store.scrub()?;
    has_events(fixture, &lease, &JournalQuery::first(10), &[1, 9])?;
    has_events(fixture, &lease, &JournalQuery::first(10).after(last), &[9])
}

pub(super) fn the_history_gives_the_last_committed_first(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    let [a, b, c] = [past_session(2, 10)?, past_session(3, 30)?, past_session(1, 20)?];
    for past in [&a, &b, &c] {
        fixture.store.commit(&lease, &changes(|changes| changes.history = Some(past.clone())))?;
    }
    same("the last session", fixture.store.history(&lease.user, 1)?, [c.clone()])?;
    same("the history", fixture.store.history(&lease.user, usize::MAX)?, [c, b, a])
}

pub(super) fn sessions_that_started_too_early_leave_the_history(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    let [a, b, c] = [past_session(1, 20)?, past_session(2, 19)?, past_session(3, 21)?];
    for (past, from) in [(&a, None), (&b, None), (&c, Some(time(20)))] {
        fixture
            .store
            .commit(&lease, &changes(|c| (c.history, c.history_from) = (Some(past.clone()), from)))?;
    }
    same("the history", fixture.store.history(&lease.user, 10)?, [c, a])
}

pub(super) fn a_commit_is_there_for_whoever_opens_the_store_next(fixture: &StoreFixture) -> Checked {
    let (lease, first, second) = (fixture.begin("ada")?, everything(1)?, everything(2)?);
    fixture.store.commit(&lease, &first)?;
    let other = reopened(fixture)?;
    has_only(&*other, &lease, &[&first])?;
    fixture.store.commit(&lease, &second)?;
    has_only(&*other, &lease, &[&first, &second])
}

pub(super) fn a_lease_binds_whoever_opens_the_store_next(fixture: &StoreFixture) -> Checked {
    let (lease, other) = (fixture.begin("ada")?, reopened(fixture)?);
    let other = other.dispatcher().ok_or_else(|| Violation::new("the other store has no dispatcher"))?;
    fails("a claim through the other store", other.claim(&rival(0)), Busy)?;
    fixture.store.release(&lease)?;
    other.claim(&rival(0))?;
    fails("a claim through the first store", fixture.store.claim(&rival(1)), Busy)
}
