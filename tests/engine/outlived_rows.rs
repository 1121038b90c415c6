//! A row that the hub may not delete outlives its record. It must neither double a later record nor damage it.

use hubsync::config::Operations;
use hubsync::*;

use crate::world::*;

const ADA: &str = "Ada; emails=[ada@x]";
const WHOLE: &str = "Ada; emails=[ada@x]; note=engines";
const CUT: &str = "Ada; emails=[ada@x]; note=eng";

#[test]
fn a_paused_row_that_outlived_its_record_is_known_by_what_it_holds_now() {
    let world = World::ideal(2);
    world.filter("b", Filter::equals("note", "vip")).create("a", "Ada; emails=[ada@x]; note=vip").settle();
    world.edit("b", "Ada", "emails=[new@x]; note=no").settle().delete("a", "Ada").settle();
    world.create_as("a", "anew", "Ada; emails=[new@x]; note=vip").settle().assert_count("a b hub", 1);
}

#[test]
fn a_row_that_outlived_its_record_joins_the_next_where_only_updates_are_taken() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.receives(Operations::UPDATE));
    world.create("b", ADA).settle().delete("a", "Ada").settle().assert_holds("b", [ADA]);
    let ada = format!("{ADA}; note=poet");
    world.create_as("a", "anew", &ada).sync().assert_all([&ada]).assert_quiet();
}

#[test]
fn a_row_that_outlived_its_record_makes_no_other_after_its_drive_was_away() {
    let world = World::new([ideal(), basic()]);
    world.level("b", Level::OutboundOnly).crowd("b", 3).settle().delete("a", "P0").settle();
    let rows = world.folder("b").rows();
    world.delete_crowd("b", 0..3).settle();
    rows.into_iter().for_each(|(id, fields)| world.folder("b").put(id, fields));
    world.settle().assert_count("a hub", 2).assert_in_step().assert_quiet();
}

/// `a` has the best priority, takes no deletes, and holds a cut copy of `b`'s record.
fn with_a_cut_copy_that_cannot_be_deleted() -> [World; 2] {
    [ideal(), basic()].map(|a| {
        let world = World::new([a.cuts("note", 3), ideal(), ideal()]);
        world.bind("a", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
        world.create("b", WHOLE).settle().assert_holds("a", [CUT]);
        world
    })
}

#[test]
fn a_lingering_record_brought_back_by_an_edit_to_its_cut_copy_has_its_text_whole() {
    for world in with_a_cut_copy_that_cannot_be_deleted() {
        world.down("c").delete("b", "Ada").settle().assert_holds("b hub", []);
        let whole = format!("{WHOLE}; title=Dr");
        world.edit("a", "Ada", "title=Dr").sync().assert_holds("b hub", [&whole]);
        world.up("c").sync().assert_holds("b c hub", [&whole]);
        world.assert_holds("a", [&format!("{CUT}; title=Dr")]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_cut_copy_that_outlived_its_record_joins_it_when_entered_anew_and_spreads_no_damage() {
    for world in with_a_cut_copy_that_cannot_be_deleted() {
        let copy = world.row("a", "Ada");
        world.delete("b", "Ada").settle().assert_holds("b c hub", []);
        world.create_as("b", "anew", WHOLE).sync().assert_holds("b c hub", [WHOLE]).assert_holds("a", [CUT]);
        world.edit("a", "Ada", "role=poet").sync().assert_holds("b c hub", [&format!("{WHOLE}; role=poet")]);
        assert_eq!(world.assert_lost([]).assert_in_step().assert_quiet().row("a", "Ada"), copy);
    }
}

#[test]
fn a_copy_cut_to_a_declared_limit_spreads_nothing_when_it_joins_the_next_record() {
    let world = World::new([limited("note", Limit::new().chars(3)), ideal()]);
    world.bind("a", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world.create("b", "Ada; emails=[ada@x]; note=engines").settle().delete("b", "Ada").settle();
    world.create_as("b", "anew", "Ada; emails=[ada@x]; note=poetry").sync();
    world.assert_holds("b hub", ["Ada; emails=[ada@x]; note=poetry"]);
    world.assert_holds("a", ["Ada; emails=[ada@x]; note=poe"]).assert_quiet();
}

#[test]
fn an_edit_of_a_cut_copy_that_outlived_its_record_brings_that_copy_back_as_it_stands() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    world.bind("b", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world
        .create("a", "Ada; note=engines")
        .settle()
        .delete("a", "Ada")
        .settle()
        .scan()
        .assert_holds("a hub", []);
    world.edit("b", "Ada", "role=poet").sync().assert_all(["Ada; note=eng; role=poet"]).assert_quiet();
}

#[test]
fn half_an_event_in_a_copy_that_outlived_it_does_not_replace_the_whole_of_the_next() {
    let world = World::of(Domain::calendar(), [ideal().drops("end"), ideal()]);
    world.bind("a", |binding| binding.receives(Operations::CREATE | Operations::UPDATE));
    world.create("b", "Fair; uid=u; start=2030-02-01; end=2030-02-03").settle().delete("b", "Fair").settle();
    let next = "Fair; uid=u; start=2030-03-01; end=2030-03-03";
    world.create_as("b", "anew", next).sync().assert_holds("b hub", [next]).assert_quiet();
}

#[test]
fn a_row_that_is_let_go_is_not_stored_again_while_another_system_refuses_the_delete() {
    let refusing = ideal().rejects(|write| matches!(write, Write::Delete(_)).then(|| "no".into()));
    let world = World::new([basic(), refusing, ideal()]);
    world.create("c", ADA).settle().level("a", Level::OutboundOnly).edit("c", "Ada", "note=poet").settle();
    world.delete("c", "Ada").settle().store.largest_commit.take();
    assert_eq!(world.sync().store.largest_commit.get(), 0);
}
