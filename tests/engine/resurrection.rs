//! What was deleted stays deleted, unless someone was editing it at the time.

use hubsync::config::Operations;
use hubsync::memory::Fault;
use hubsync::store::Event;
use hubsync::*;

use crate::world::*;

#[test]
fn a_system_back_from_offline_brings_its_edit_but_not_what_was_deleted() {
    let world = World::ideal(3);
    world.create("a", "Ada; phones=[111, 222]").create("a", "Bob").settle().down("c");
    world.edit("a", "Ada", "phones=[111]").delete("a", "Bob").edit("c", "Ada", "note=poet").settle();
    world.up("c").sync().assert_all(["Ada; phones=[111]; note=poet"]).assert_quiet();
}

#[test]
fn an_edit_weeks_old_does_not_save_a_record_from_a_read_only_source() {
    let world = World::ideal(2);
    world.level("a", Level::OutboundOnly).create("a", "Ada; phones=[111]").settle();
    world.edit("b", "Ada", "phones=[222]").sync().wait(DAY * 21).sync();
    world.delete("a", "Ada").sync().assert_all([]).assert_quiet();
}

#[test]
fn an_edit_beats_a_delete_in_the_same_session_whichever_has_priority() {
    for (deleter, editor) in [("a", "b"), ("b", "a")] {
        let world = World::ideal(3);
        world.create("a", "Ada").settle().delete(deleter, "Ada").edit(editor, "Ada", "note=poet").sync();
        assert_eq!(world.about(deleter).undeleted.samples, ["Ada"]);
        assert!(
            world
                .journal()
                .iter()
                .any(|entry| entry.event == Event::DeleteLost && entry.connector == deleter)
        );
        world.assert_all(["Ada; note=poet"]).assert_quiet();
    }
}

#[test]
fn an_edit_taken_since_a_read_only_source_was_last_read_beats_its_delete() {
    let world = World::ideal(2);
    world.level("a", Level::OutboundOnly).create("a", "Ada").settle().down("a");
    world.edit("b", "Ada", "note=poet").sync().delete("a", "Ada").up("a").sync();
    world.assert_holds("b hub", ["Ada; note=poet"]).assert_quiet();
}

#[test]
fn an_edit_still_owed_to_a_system_beats_its_delete() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet");
    world.fail("b", Fault::Answer(Outcome::Rejected("no".into()))).settle().sync().assert_holds("b", ["Ada"]);
    world.delete("b", "Ada").sync().recover().assert_all(["Ada; note=poet"]).assert_quiet();
}

#[test]
fn an_edit_met_on_the_way_to_deleting_a_copy_brings_the_record_back() {
    let world = World::ideal(3);
    world.create("a", "Ada").settle().delete("a", "Ada").edit_before_write("c", "Ada", "note=poet").settle();
    world.assert_all(["Ada; note=poet"]).assert_quiet();
}

#[test]
fn an_edit_on_a_system_that_was_down_for_the_delete_brings_the_record_back() {
    let world = World::ideal(3);
    world
        .create("a", "Ada; title=Dr")
        .settle()
        .down("c")
        .delete("a", "Ada")
        .settle()
        .assert_holds("b hub", []);
    world
        .edit("c", "Ada", "note=poet")
        .up("c")
        .sync()
        .assert_all(["Ada; title=Dr; note=poet"])
        .assert_quiet();
}

#[test]
fn a_volatile_change_does_not_beat_a_delete() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().delete("a", "Ada").edit("b", "Ada", "revision=2").sync();
    world.assert_all([]).assert_quiet();
}

#[test]
fn a_row_that_cannot_take_a_delete_is_kept_out_until_it_is_edited() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world.create("a", "Ada").settle().delete("a", "Ada").settle().scan();
    world.assert_holds("a hub", []).assert_holds("b", ["Ada"]).assert_quiet();
    world.edit("b", "Ada", "note=poet").sync().assert_all(["Ada; note=poet"]).assert_quiet();
}

#[test]
fn once_every_system_has_confirmed_only_the_journal_has_the_record() {
    let world = World::ideal(2);
    let id = world.create("a", "Ada").settle().journal()[0].record;
    let stored = || world.store.load(&USER.into(), &store::Lookup::Ids(&[id])).unwrap().len();
    world.down("b").delete("a", "Ada").settle();
    assert_eq!(stored(), 1);
    world.up("b").settle();
    assert_eq!(stored(), 0);
    let last = world.journal().pop().unwrap().event;
    assert!(matches!(last, Event::Deleted { fields, .. } if fields == [("full_name", "Ada")].into()));
}

#[test]
fn a_row_restored_where_records_cannot_be_made_stays_there_alone() {
    let world = World::ideal(3);
    let row = world.level("b", Level::InboundOnly).create("a", "Ada").settle().row("b", "Ada");
    world.down("c").delete("a", "Ada").settle().create_as("b", row.as_str(), "Ada").sync().up("c").sync();
    world.assert_holds("a c hub", []).assert_holds("b", ["Ada"]).assert_quiet();
}

#[test]
fn a_matching_row_made_while_the_record_was_being_deleted_keeps_it() {
    let world = World::ideal(2);
    world.down("b").create("a", "Ada; uid=1").settle().delete("a", "Ada").create("b", "Ada; uid=1");
    world.up("b").sync().assert_all(["Ada; uid=1"]).assert_quiet();
}
