//! A row that is missing, refused or out of sight must not be taken for a delete.

use hubsync::config::{Operations, When};
use hubsync::memory::Fault;
use hubsync::report::Status;
use hubsync::store::Event;
use hubsync::*;

use crate::world::*;

#[test]
fn a_create_rejected_three_times_stays_at_home_and_then_arrives() {
    let world = World::ideal(2);
    world.create("a", "Ada");
    for _ in 0..3 {
        world.fail("b", Fault::Answer(Outcome::Rejected("over quota".into()))).wait(HOUR).sync();
        world.assert_holds("a hub", ["Ada"]).assert_holds("b", []);
        let failure = &world.about("b").failures.samples[0];
        assert_eq!((&*failure.description, &*failure.message), ("Ada", "over quota"));
    }
    world.wait(HOUR).sync().assert_all(["Ada"]).assert_quiet();
    assert!(world.report().is_in_step());
}

#[test]
fn a_listing_that_fails_halfway_deletes_nothing() {
    let world = World::new([basic().page_size(2), ideal()]);
    world.crowd("a", 6).settle().fail("a", Fault::ListingAfter(2)).sync();
    assert!(matches!(world.about("a").status, Status::Failed { kind: ErrorKind::Retry, .. }));
    world.assert_count("a b hub", 6).assert_wrote("a b", 0).assert_quiet();
}

#[test]
fn a_book_emptied_but_for_one_new_contact_has_its_deletes_held() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world.crowd("a", 20).settle().delete_crowd("b", 0..20).create("b", "Ada").sync();
        assert_eq!(world.about("b").held_deletes.unwrap().records.count, 20);
        world.assert_count("a hub", 21).assert_holds("b", ["Ada"]).assert_quiet();
    }
}

#[test]
fn nine_tenths_of_a_book_vanishing_is_held() {
    let world = World::ideal(2);
    world.crowd("a", 20).settle().delete_crowd("b", 0..18).create("b", "Ada").sync();
    assert_eq!(world.about("b").held_deletes.unwrap().records.count, 18);
    world.assert_count("a hub", 21).assert_count("b", 3).assert_quiet();
}

#[test]
fn a_fresh_row_left_out_of_two_listings_is_neither_deleted_nor_doubled() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada").sync().system("b").on_list(|page| page.rows.clear());
    world.sync().assert_wrote("a b", 0).sync().assert_wrote("a b", 0);
    world.up("b").sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_deleted_record_restored_under_its_old_id_returns_everywhere() {
    for deleter in ["a", "b"] {
        let world = World::ideal(3);
        let row = world.create("a", "Ada; uid=1").settle().row("b", "Ada");
        world.delete(deleter, "Ada").settle().assert_all([]);
        world.create_as("b", row.as_str(), "Ada; uid=1").sync().assert_all(["Ada; uid=1"]).assert_quiet();
    }
}

#[test]
fn a_row_restored_while_its_delete_is_still_spreading_returns_everywhere() {
    let world = World::ideal(3);
    world.create("b", "Ada").settle().down("c").delete("b", "Ada").sync().assert_holds("a", []);
    world.create("b", "Ada").sync().up("c").sync().assert_all(["Ada"]).assert_quiet();
    assert!(world.journal().iter().any(|entry| entry.event == Event::Restored));
}

#[test]
fn narrowing_and_widening_a_window_neither_deletes_nor_doubles() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    let events = ["Old; start=2029-11-01", "Own; start=2029-10-01", "New; start=2030-01-05"];
    let window = |days| world.filter("b", Filter::after("start", When::days_ago(days)));
    window(365).create("a", events[0]).create("b", events[1]).create("a", events[2]).settle();
    window(7).sync().assert_all(events).assert_wrote("a b", 0).assert_quiet();
    window(365).sync().assert_all(events).assert_wrote("a b", 0).assert_quiet();
}

#[test]
fn a_feed_that_deletes_an_unknown_id_is_ignored() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().system("a").announces([Change::Delete("nobody".into())]);
    assert!(world.sync().report().is_in_step());
    world.assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_row_that_only_left_the_feeds_view_is_moved_and_not_deleted() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world.create("a", "Talk; start=2030-01-05").settle().edit("a", "Talk", "start=2035-01-05");
    world.system("a").announces([Change::Delete("Talk".into())]);
    world.sync().assert_all(["Talk; start=2035-01-05"]).assert_quiet();
}

#[test]
fn a_delete_that_a_read_cannot_confirm_waits() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().delete("a", "Ada").system("a").refuse("read", ErrorKind::Retry);
    world.sync().assert_holds("b hub", ["Ada"]);
    world.up("a").sync().assert_all([]).assert_quiet();
}

#[test]
fn a_missing_folder_is_an_error_and_not_an_empty_one() {
    let world = World::new([basic(), ideal()]);
    world.create("a", "Ada").settle().system("a").refuse("list", ErrorKind::Misconfigured);
    world.delete("a", "Ada").sync().assert_holds("b hub", ["Ada"]);
    assert!(matches!(world.about("a").status, Status::Failed { kind: ErrorKind::Misconfigured, .. }));
}

#[test]
fn a_create_that_is_absent_at_its_first_read_back_is_a_failure() {
    let world = World::new([ideal(), basic()]);
    let folder = world.create("a", "Ada").folder("b");
    world
        .system("b")
        .on_write(move |_| folder.rows().into_iter().for_each(|(id, _)| drop(folder.remove(id))));
    world.sync().assert_holds("a hub", ["Ada"]);
    assert_eq!(world.about("b").failures.count, 1);
    world.up("b").recover().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_connectors_first_location_changes_nothing_and_another_deletes_nothing() {
    let world = World::ideal(2);
    let locate = |name: &str| {
        let settings = hubsync::config::ConnectorSettings::new("b").location("contacts", name);
        world.configure(|config| config.connectors = vec![settings])
    };
    world.crowd("a", 4).settle().delete("b", "P0");
    locate("here").settle().assert_count("a b", 3).delete("b", "P1");
    locate("there").settle().assert_count("a b", 3).assert_in_step().assert_quiet();
}

#[test]
fn a_row_that_vanishes_as_an_unreadable_one_appears_is_not_deleted_unasked() {
    let world = World::new([ideal(), ideal().lists_ids().drops("note")]);
    world
        .create("a", "Ada; uid=1; note=poet")
        .create("a", "Bob")
        .create("a", "Cy")
        .settle()
        .delete("b", "Ada");
    world.create_as("b", "moved", "Ada; uid=1").system("b").chokes_on("moved");
    assert_eq!(world.sync().about("b").holds.len(), 1);
    world.up("b").sync().assert_in_step().assert_holds("a hub", ["Ada; uid=1; note=poet", "Bob", "Cy"]);
}

#[test]
fn a_row_that_has_been_unreadable_for_a_while_holds_no_delete() {
    let world = World::new([ideal(), ideal().lists_ids()]);
    world.create("a", "Ada").create("a", "Bob").create("b", "Junk").system("b").chokes_on("Junk");
    world.settle().delete("b", "Ada").sync().assert_holds("a hub", ["Bob"]);
}

#[test]
fn a_filtered_row_that_never_merged_is_not_deleted_with_the_record_that_it_matched() {
    let domain = Domain::contacts().policy(config::Policy::prefer(["b"]));
    let world = World::of(domain, [ideal(), ideal(), ideal()]);
    world.bind("b", |binding| binding.gives(Operations::UPDATE).filter(Filter::equals("role", "in")));
    world.create("a", "Ada; uid=1; role=in").create("b", "Ada; uid=1; role=out; note=mine").settle();
    world.down("c").delete("a", "Ada").sync().edit("b", "Ada", "role=in").sync().up("c").settle();
    world.assert_holds("b", ["Ada; uid=1; role=in; note=mine"]);
}
