//! A huge sync must give way to others, and lose nothing by it.

use hubsync::config::{EventMode, Settings};
use hubsync::memory::Fault;
use hubsync::store::{ContextId, Ending};
use hubsync::*;

use crate::office::*;

const PAGE: usize = 10;
const ROWS: usize = 100;

/// Every page uses up the time slice. Ada has a hundred contacts in the CRM.
fn office(crm: MemoryConnector) -> Office {
    let settings = Settings::new().page_size(PAGE).time_slice(Default::default());
    let office = Office::of(crm, MemoryConnector::new().page_size(PAGE).assigns_ids()).settings(settings);
    (0..ROWS)
        .for_each(|n| office.crm.contacts("ada").put(format!("row {n}"), [("full_name", format!("P{n}"))]));
    office.hire(&["ada"]);
    office
}

fn paged() -> MemoryConnector {
    MemoryConnector::new().page_size(PAGE).lists_ids()
}

fn run(office: &Office, slices: usize) {
    assert!((0..slices).all(|_| office.run_next().unwrap().has_yielded()));
}

fn assert_in_step(office: &Office) {
    assert!(office.drain().last().unwrap().is_in_step());
    assert_eq!(office.phone.names("ada"), office.crm.names("ada"));
    for context in 1..=4u32 {
        assert_eq!(office.store.sync_state(&"ada".into(), ContextId(!context)).unwrap(), SyncState::new());
    }
}

#[test]
fn a_huge_first_sync_lets_others_go_and_reads_and_writes_each_row_once() {
    for crm in [paged(), paged().without_feed(), paged().without_feed().versions(Versions::None)] {
        let office = office(crm);
        office.hire(&["bob"]);
        let turns = [(); 3].map(|()| office.wait(SECOND).run_next().unwrap());
        assert_eq!(
            turns.each_ref().map(|it| (it.user.as_str(), it.has_yielded())),
            [("ada", true), ("bob", false), ("ada", true)]
        );
        assert!(turns[0].to_string().starts_with("ada: under way"), "{}", turns[0]);
        assert_in_step(&office);
        let (crm, phone) = (office.crm.memory.take_calls(), office.phone.memory.take_calls());
        assert_eq!([crm.rows_listed, crm.rows_read, phone.rows_written], [ROWS as u64; 3]);
        let history = office.hub().history("ada", 99).unwrap();
        assert!(
            history.len() >= 2 * ROWS / PAGE && history[1..].iter().all(|it| it.ending == Ending::Yielded)
        );
    }
}

#[test]
fn a_listing_of_one_huge_page_is_sliced_too() {
    let office = office(paged().page_size(ROWS));
    run(&office, 5);
    assert_eq!(office.crm.memory.take_calls().rows_read, 50);
    assert_in_step(&office);
    assert_eq!(office.crm.memory.take_calls().rows_read, 50);
}

#[test]
fn a_session_yields_only_once_its_time_is_up() {
    let office = office(paged()).settings(Settings::new().page_size(PAGE));
    let clock = office.clock.clone();
    office.crm.before_calls(move |method, _| {
        clock.advance(SECOND * if method == "read" { 20 } else { 0 });
        Ok(())
    });
    run(&office, 1);
    assert_eq!(office.crm.memory.take_calls().rows_read, 30);
}

#[test]
fn a_scan_goes_on_although_page_tokens_do_not_outlive_a_session() {
    let office = office(paged());
    let is_fresh = std::sync::atomic::AtomicBool::new(false);
    office.crm.before_calls(move |method, _| {
        let order = std::sync::atomic::Ordering::SeqCst;
        match method {
            "capabilities" | "list" => is_fresh.store(method == "list", order),
            "list on" if !is_fresh.load(order) => return Err(AdapterError::cursor_expired("old token")),
            _ => {}
        }
        Ok(())
    });
    assert_in_step(&office);
    assert_eq!(office.crm.memory.take_calls().rows_read, ROWS as u64);
}

#[test]
fn a_slice_that_fails_costs_only_itself() {
    let office = office(paged());
    run(&office, 6);
    office.crm.memory.go_down();
    office.drain();
    office.crm.memory.come_up();
    office.crm.memory.take_calls();
    assert_in_step(office.wait(MINUTE));
    assert_eq!(office.crm.memory.take_calls().rows_read, 40);
}

#[test]
fn changes_made_between_slices_arrive_with_the_next_cycle() {
    for (crm, slices) in [(paged(), 4), (paged().without_feed(), 4), (paged(), 14)] {
        let office = office(crm);
        run(&office, slices);
        let contacts = office.crm.contacts("ada");
        contacts.edit("row 1", [("full_name", "Renamed")]);
        ["row 2", "row 99"].into_iter().for_each(|row| drop(contacts.remove(row)));
        office.crm.add("ada", "New");
        // No time passes, so only the mark can bring the next cycle.
        assert_in_step(office.mark(SyncNow::account("crm", "ada").domain("contacts")));
    }
}

#[test]
fn a_mark_set_while_a_sliced_scan_is_failing_is_not_lost() {
    let mut office = office(paged());
    office.config.connectors = Office::with_events(EventMode::AtOnce).config.connectors;
    run(&office, 4);
    office.crm.memory.go_down();
    office.crm.contacts("ada").edit("row 1", [("full_name", "Renamed")]);
    office.mark(SyncNow::account("crm", "ada")).drain();
    office.crm.memory.come_up();
    office.wait(MINUTE).drain();
    assert_in_step(office.wait(5 * MINUTE));
}

#[test]
fn a_sliced_scan_still_finds_deletes_and_still_holds_too_many() {
    for (gone, left) in [(10, 90), (25, ROWS), (60, ROWS)] {
        let office = office(paged().without_feed());
        assert_in_step(&office);
        (0..gone).for_each(|n| drop(office.crm.contacts("ada").remove(format!("row {n}"))));
        office.crm.memory.take_calls();
        let reports = office.wait(HOUR).drain();
        let held: u64 = reports.last().unwrap().held_deletes().map(|held| held.records.count).sum();
        assert_eq!((office.phone.names("ada").len(), held), (left, if left == ROWS { gone } else { 0 }));
        assert!(reports.len() > 5 && office.crm.memory.take_calls().rows_read == gone);
    }
}

#[test]
fn a_long_feed_is_sliced() {
    let office = office(paged());
    assert_in_step(&office);
    (0..50).for_each(|n| _ = office.crm.add("ada", &format!("Q{n}")));
    office.crm.memory.take_calls();
    run(office.wait(HOUR), 2);
    assert_eq!(office.crm.memory.take_calls().rows_read, 20);
    assert_in_step(&office);
    assert_eq!(office.crm.memory.take_calls().rows_read, 30);
}

#[test]
fn pages_of_a_feed_that_change_nothing_do_not_end_a_slice() {
    let office = office(paged());
    assert_in_step(&office);
    let contacts = office.crm.contacts("ada");
    (0..50).for_each(|n| drop(contacts.remove(contacts.add([("full_name", format!("Q{n}"))]))));
    office.crm.memory.take_calls();
    office.wait(HOUR).run_next();
    assert!(office.crm.memory.take_calls().rows_listed >= 50);
}

#[test]
fn a_create_whose_reply_is_lost_in_any_slice_is_not_doubled() {
    for (slices, fault) in (10..18).zip([Fault::Unanswered, Fault::ReplyLostAfter(3)].into_iter().cycle()) {
        let office = office(paged());
        run(&office, slices);
        office.phone.memory.fail(fault);
        office.drain();
        assert_in_step(office.wait(HOUR));
    }
}

#[test]
fn a_session_asked_for_by_name_or_long_after_trusts_no_earlier_slice() {
    for is_by_name in [true, false] {
        let office = office(paged().without_feed());
        run(&office, 4);
        office.crm.contacts("ada").edit("row 1", [("full_name", "Renamed")]);
        match is_by_name {
            true => assert!(office.hub().sync("ada").unwrap().is_in_step()),
            false => drop(office.wait(DAY).drain()),
        }
        assert_eq!(office.phone.names("ada"), office.crm.names("ada"));
        assert_in_step(office.wait(HOUR));
    }
}

#[test]
fn a_context_that_is_changed_between_slices_starts_its_scan_again() {
    let changes: [fn(Context) -> Context; 2] = [|it| it.level(Level::OutboundOnly), |it| it.target("empty")];
    for (change, expected) in changes.into_iter().zip([ROWS, 0]) {
        let office = office(paged());
        run(&office, 4);
        office.crm.memory.take_calls();
        office
            .hub()
            .update_user("ada", |ada| ada.accounts[0].contexts = vec![change(Context::new("contacts"))])
            .unwrap();
        office.drain();
        assert_eq!(office.crm.memory.take_calls().rows_read, expected as u64);
        assert_eq!(office.store.sync_state(&"ada".into(), ContextId(!1)).unwrap(), SyncState::new());
    }
}

#[test]
fn a_row_that_a_user_makes_between_slices_is_joined_and_not_doubled() {
    let phones = || [paged(), paged().without_feed(), paged().without_feed().versions(Versions::None)];
    for (phone, slices) in [12, 16].into_iter().flat_map(|slices| phones().map(|phone| (phone, slices))) {
        let mut office = office(paged());
        office.phone.memory = phone.assigns_ids();
        run(&office, slices);
        let copied = office.phone.names("ada");
        let owed = office.crm.names("ada").into_iter().find(|name| !copied.contains(name)).unwrap();
        assert!(!copied.is_empty());
        office.phone.add("ada", &owed);
        office.drain();
        assert_in_step(office.wait(HOUR));
        assert_eq!(office.phone.names("ada").len(), ROWS);
    }
}
