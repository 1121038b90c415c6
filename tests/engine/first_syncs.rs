//! A collection's first sync makes and joins records by a shorter way. That must change no result.

use hubsync::memory::Fault;
use hubsync::report::{HoldReason, Status};

use crate::world::*;

fn paged() -> World {
    let world = World::new([ideal().page_size(2), ideal().page_size(2)]);
    world.settings(|settings| settings.page_size = 2);
    world
}

#[test]
fn filling_an_empty_system_loads_each_record_once_whichever_is_the_full_one() {
    for full in ["a", "b"] {
        let world = World::ideal(2);
        world.crowd(full, 200).sync();
        assert_eq!(world.store.loaded.get(), 200);
        world.assert_count("a b hub", 200).assert_quiet();
    }
}

#[test]
fn rows_that_equal_their_records_join_them_without_being_stored_first() {
    let world = paged();
    for system in ["a", "b"] {
        (0..20).for_each(|n| _ = world.create(system, &format!("Person {n}; uid={n}")));
    }
    assert_eq!(world.sync().about("b").joined, 20);
    // The first book's rows to make their records, and each record to join it.
    assert_eq!(world.store.loaded.get(), 40);
    world.assert_count("a b hub", 20).assert_quiet();
}

#[test]
fn rows_of_one_uid_on_different_pages_are_held_all_the_same() {
    let world = paged();
    world.create("a", "Ada; uid=1").create("a", "Bob; uid=2").create("a", "Copy; uid=1").sync();
    assert_eq!(world.about("a").held_joins.samples[0].reason, HoldReason::SameIdentity);
    world.assert_holds("b hub", ["Ada; uid=1", "Bob; uid=2"]).assert_quiet();
}

#[test]
fn half_a_first_listing_makes_no_record_that_another_systems_row_could_wrongly_join() {
    let world = paged();
    world.create("a", "Ada; uid=1; emails=[ada@x]").create("a", "Bob").create_as(
        "a",
        "other",
        "Ada; uid=2; emails=[ada@x]",
    );
    world.create("b", "Ada; uid=2; emails=[ada@x]; note=poet").fail("a", Fault::ListingAfter(1)).sync();
    let ada = "Ada; uid=2; emails=[ada@x]; note=poet";
    world
        .assert_holds("hub", [ada])
        .recover()
        .assert_all(["Ada; uid=1; emails=[ada@x]", "Bob", ada])
        .assert_quiet();
}

#[test]
fn a_first_book_with_a_row_that_lacks_a_uid_goes_the_long_way_whole() {
    let (world, poet) = (paged(), "Ada; emails=[ada@x]; note=poet");
    world.create("a", "Ada; uid=1; emails=[ada@x]").create_as("a", "other", poet).create("b", poet);
    // The listing passes, and the read of the two namesakes fails.
    let a = hubsync::MemoryConnector::clone(world.system("a"));
    world.try_sync(&hubsync::SyncOptions::new().on_progress(move |_| a.go_down())).unwrap();
    world
        .assert_holds("hub", [poet])
        .up("a")
        .recover()
        .assert_all(["Ada; uid=1; emails=[ada@x]", poet])
        .assert_quiet();
}

#[test]
fn a_system_that_is_down_is_not_taken_for_empty() {
    let world = paged();
    world.create("a", "Ada; uid=1").create("a", "Bob; uid=2").create("b", "Ada; uid=1; note=poet");
    assert!(matches!(world.down("b").sync().about("b").status, Status::Failed { .. }));
    world.up("b").recover().assert_all(["Ada; uid=1; note=poet", "Bob; uid=2"]).assert_quiet();
}

#[test]
fn two_full_books_join_alike_by_the_short_way_and_by_the_long_one() {
    // A first page that is far from full is not worth the short way.
    for page_size in [2, 1000] {
        let world = paged();
        world.settings(|settings| settings.page_size = page_size);
        world.create("a", "Ada; uid=1").create("a", "Bob; uid=2").create("a", "Cy; uid=3; emails=[cy@x]");
        world
            .create("b", "Copy; uid=1")
            .create("b", "Bob; uid=2; note=poet")
            .create("b", "Cy; uid=3; emails=[cy@x]");
        world.create("b", "Ada; uid=1").create("b", "Di; uid=4").sync();
        assert_eq!((world.about("b").joined, world.about("b").held_joins.count), (3, 1));
        let all = ["Ada; uid=1", "Bob; uid=2; note=poet", "Cy; uid=3; emails=[cy@x]", "Di; uid=4"];
        world.assert_holds("a hub", all).assert_lost([]).assert_quiet();
    }
}
