//! An unanswered update may land before or after the next edit, and must undo no part of it.

use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

#[test]
fn a_change_to_one_member_of_a_group_that_lands_late_undoes_no_half_of_a_users_edit() {
    for versions in [Versions::None, Versions::Unchecked] {
        let world = World::of(Domain::calendar(), [ideal(), ideal().versions(versions)]);
        world.create("a", "Talk; start=2030-01-05; end=2030-01-06").settle();
        world.edit("a", "Talk", "end=2030-01-07").fail("b", Fault::Late).sync();
        let moved = "Talk; start=2030-02-01; end=2030-02-02";
        world.edit("b", "Talk", moved).sync().assert_all([moved]).system("b").land_late_writes();
        assert_eq!(world.records("b")[0].get("end"), Some(&crate::notation::value("2030-01-07")));
        world.sync().assert_all([moved]).recover().assert_all([moved]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_group_moved_back_is_in_conflict_with_an_edit_to_the_move_in_doubt() {
    let (world, talk) =
        (World::of(Domain::calendar(), [ideal(), ideal()]), "Talk; start=2030-01-05; end=2030-01-06");
    world.create("a", talk).settle();
    world.edit("a", "Talk", "start=2030-02-01; end=2030-02-02").fail("b", Fault::ReplyLostAfter(1)).sync();
    world.edit("a", "Talk", talk).edit("b", "Talk", "end=2030-02-03").sync().assert_all([talk]);
    assert_eq!(world.about("b").conflicts.count, 1);
    world.recover().assert_quiet();
}

#[test]
fn a_member_that_happens_to_be_as_it_was_sent_does_not_hide_a_conflict() {
    let (world, talk) =
        (World::of(Domain::calendar(), [ideal(), ideal()]), "Talk; start=2030-02-01; end=2030-02-09");
    world.create("a", "Talk; start=2030-01-05; end=2030-01-06").settle();
    world.edit("a", "Talk", talk).fail("b", Fault::ReplyLostAfter(0)).sync();
    world.edit("b", "Talk", "end=2030-02-09").sync().assert_all(["Talk; start=2030-01-05; end=2030-02-09"]);
    assert_eq!(world.about("b").conflicts.count, 1);
    world.recover().assert_quiet();
}

#[test]
fn a_set_is_sent_whole_again_when_part_of_a_write_in_doubt_turns_out_to_have_landed() {
    let world = World::new([ideal(), ideal().versions(Versions::Unchecked)]);
    world.create("a", "Ada; emails=[ada@x]").settle();
    world.edit("a", "Ada", "emails=[ada@x, one@x]").fail("b", Fault::Late).sync();
    world.edit("a", "Ada", "emails=[ada@x, two@x]").sync().system("b").land_late_writes();
    world.edit("b", "Ada", "emails=[ada@x, one@x, own@x]").sync();
    world.assert_all(["Ada; emails=[ada@x, two@x, own@x]"]).recover().assert_lost([]).assert_quiet();
}

#[test]
fn a_write_that_a_late_one_overwrites_is_made_again() {
    let world = World::new([ideal(), basic().cuts("note", 3)]);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=first").fail("b", Fault::Late).sync();
    let (b, mut writes) = (world.system("b").memory.clone(), 0);
    world.system("b").on_write(move |_| {
        writes += 1;
        if writes == 1 {
            b.land_late_writes();
        }
    });
    world.edit("a", "Ada", "note=second").sync().recover().assert_holds("b", ["Ada; note=sec"]);
    world.assert_holds("a hub", ["Ada; note=second"]).assert_quiet();
}

#[test]
fn a_value_that_late_writes_put_back_twice_is_not_accepted_as_damage() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=first");
    world.fail("b", Fault::Late).fail("b", Fault::Late).sync();
    let (b, mut writes) = (world.folder("b"), 0);
    let row = world.row("b", "Ada");
    world.system("b").on_write(move |_| {
        writes += 1;
        if writes <= 2 {
            b.edit(&row, [("note", "first")]);
        }
    });
    world.edit("a", "Ada", "note=second").sync().recover().assert_all(["Ada; note=second"]).assert_quiet();
}
