//! A row can pass for another: for one that has moved, or for the copy of a create in doubt. Nothing is lost if
//! that guess is wrong.

use hubsync::config::{FilteredOut, Operations, Untaken};
use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

fn giving_no_edits(b: MemoryConnector) -> World {
    let world = World::new([ideal(), b]);
    world.bind("b", |binding| binding.gives(Operations::ALL.without(Operations::UPDATE)));
    world
}

#[test]
fn a_users_row_that_passes_for_a_lost_copy_is_not_deleted_with_the_record() {
    let world = giving_no_edits(ideal().assigns_ids());
    world.create("a", "Ada; emails=[ada@x]; note=poet").fail("b", Fault::ReplyLostAfter(0)).sync();
    world.delete("a", "Ada").create("b", "Ada; emails=[ada@x]; note=mine").recover();
    world.assert_holds("b", ["Ada; emails=[ada@x]; note=mine"]).assert_quiet();
}

#[test]
fn a_users_row_that_passes_for_a_moved_one_is_not_deleted_with_the_record() {
    let world = giving_no_edits(ideal());
    world.create("a", "Ada; emails=[ada@x]; note=poet").settle().delete("a", "Ada").delete("b", "Ada");
    world.create_as("b", "new", "Ada; emails=[ada@x]; note=mine").recover();
    world.assert_holds("b", ["Ada; emails=[ada@x]; note=mine"]).assert_quiet();
}

#[test]
fn a_restored_row_that_is_like_a_create_which_was_given_up_is_not_deleted_with_the_record() {
    let (world, ada) = (World::new([ideal(), ideal().assigns_ids(), ideal()]), "Ada; emails=[ada@x]");
    world.create("a", ada).fail("b", Fault::ReplyLostAfter(1)).sync().delete("b", "Ada").recover();
    world.down("c").delete("a", "Ada").sync().create_as("b", "restored", ada).sync().assert_holds("b", [ada]);
}

#[test]
fn a_new_row_is_not_taken_for_a_copy_that_the_hub_itself_removed() {
    let world = World::ideal(2);
    world.bind("b", |it| it.filter(Filter::equals("categories", "work")).filtered_out(FilteredOut::Retract));
    world.create("a", "Ada; uid=1; categories=[work]; note=poet").settle();
    world.edit("a", "Ada", "categories=[golf]").settle().bind("b", |binding| binding);
    world.create_as("b", "own", "Ada; uid=1; title=Dr").sync();
    world.assert_all(["Ada; uid=1; categories=[golf]; note=poet; title=Dr"]).assert_quiet();
}

#[test]
fn a_row_that_is_changed_back_and_moved_is_written_over_only_in_a_conflict() {
    let (world, ada) = (World::new([ideal(), ideal().assigns_ids()]), "Ada; emails=[ada@x]; note=poet");
    world
        .create("a", ada)
        .fail("b", Fault::ReplyLostAfter(1))
        .sync()
        .edit("b", "Ada", "note=maths")
        .recover();
    world.delete("b", "Ada").create_as("b", "moved", ada).sync();
    let lost = Vec::from_iter(world.report().conflicts().map(|conflict| conflict.lost.clone()));
    assert_eq!(lost, [Some("poet".into())]);
    world.assert_all(["Ada; emails=[ada@x]; note=maths"]).assert_quiet();
}

#[test]
fn a_row_that_moves_outside_the_window_goes_on_syncing_where_deletes_are_not_taken() {
    for untaken in [Untaken::Stand, Untaken::Mirror] {
        let (world, talk) =
            (World::of(Domain::calendar(), [ideal(), ideal()]), "Talk; uid=1; start=2030-01-02");
        let coming = Filter::after("start", config::When::now());
        world.bind("b", |it| {
            it.filter(coming).gives(Operations::CREATE | Operations::UPDATE).untaken(untaken)
        });
        world.create("a", talk).settle().wait(DAY * 9).delete("b", "Talk");
        world.create_as("b", "moved", &format!("{talk}; note=good")).sync();
        world.assert_all([&format!("{talk}; note=good")]).assert_quiet();
    }
}

#[test]
fn a_restored_row_that_cannot_bring_its_record_back_is_not_deleted_at_the_next_reading() {
    let world = World::new([basic(), ideal()]);
    world.create("a", "Ada").settle().down("b").delete("a", "Ada").sync();
    world.level("a", Level::InboundOnly).create("a", "Ada").recover().assert_holds("a", ["Ada"]);
}

#[test]
fn deleting_a_copy_and_its_late_twin_deletes_the_record() {
    let world = World::new([ideal(), ideal().assigns_ids()]);
    world.create("a", "Ada; emails=[ada@x]").fail("b", Fault::Late).sync().recover();
    world.system("b").land_late_writes();
    world.sync().assert_count("b", 2).delete("b", "Ada").delete("b", "Ada");
    world.sync().assert_all([]).recover().assert_all([]);
}

#[test]
fn a_row_that_only_moves_does_not_beat_a_delete() {
    for withheld in [Operations::DELETE, Operations::UPDATE] {
        let world = World::ideal(2);
        world.bind("b", |binding| binding.gives(Operations::ALL.without(withheld)));
        world.create("a", "Ada; emails=[ada@x]").settle().delete("a", "Ada").delete("b", "Ada");
        world.create_as("b", "moved", "Ada; emails=[ada@x]").sync().assert_all([]).assert_quiet();
    }
}

#[test]
fn an_edit_of_a_moved_row_is_no_conflict_for_an_old_create_that_was_given_up() {
    let world = World::new([ideal(), ideal().assigns_ids()]);
    world.create("a", "Ada; emails=[ada@x]; note=poet").fail("b", Fault::ReplyLostAfter(0)).sync().recover();
    world.delete("b", "Ada").create_as("b", "moved", "Ada; emails=[ada@x]; note=maths").sync();
    world.assert_all(["Ada; emails=[ada@x]; note=maths"]).assert_lost([]).assert_quiet();
}

#[test]
fn a_row_that_is_just_like_a_create_which_was_given_up_is_written_over_only_in_a_conflict() {
    let (world, ada) = (World::new([ideal(), ideal().assigns_ids()]), "Ada; emails=[ada@x]; note=poet");
    world.create("a", ada).fail("b", Fault::ReplyLostAfter(0)).sync().recover().delete("a", "Ada").settle();
    world.create("a", "Ada; emails=[ada@x]; note=maths").create_as("b", "restored", ada).sync();
    world.assert_all(["Ada; emails=[ada@x]; note=maths"]).assert_lost(["b: note=poet"]).assert_quiet();
}

#[test]
fn a_row_that_is_made_again_while_a_delete_waits_is_not_taken_for_one_that_moved() {
    let (world, ada) = (World::ideal(3), "Ada; uid=1; note=poet");
    world.bind("b", |it| it.gives(config::Operations::CREATE | config::Operations::UPDATE));
    world.create("a", ada).settle().delete("b", "Ada").settle();
    world.down("c").delete("a", "Ada").sync().sync().create_as("b", "again", ada).sync();
    world.up("c").recover().assert_all([ada]);
}

#[test]
fn a_guessed_copy_in_a_system_that_gives_nothing_does_not_undo_a_delete() {
    let world = World::new([ideal(), basic().assigns_ids()]);
    world.level("b", Level::InboundOnly).create("a", "Ada; uid=1; note=poet").create("a", "Bob; uid=2");
    world.crash_after_writing("b").edit("b", "Ada", "note=mine").delete("a", "Ada");
    world.recover().assert_all(["Bob; uid=2"]);
}
