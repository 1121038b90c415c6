//! A deleted row can come back under its old id. It must find its record, and undo no edit in silence.

use hubsync::config::Operations;
use hubsync::memory::Fault;

use crate::world::*;

const ADA: &str = "Ada; emails=[ada@x]";

#[test]
fn a_restored_row_beats_a_delete_made_elsewhere_at_the_same_time() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.gives(Operations::ALL.without(Operations::DELETE)));
    world.create("b", ADA).settle().delete("b", "Ada").settle();
    world.delete("a", "Ada").create("b", ADA).sync().assert_all([ADA]).assert_quiet();
}

#[test]
fn a_row_deleted_before_our_update_was_read_back_can_be_restored() {
    let world = World::new([ideal(), basic(), ideal()]);
    world.create("b", ADA).settle().down("c");
    let b = world.folder("b");
    world.system("b").on_write(move |_| drop(b.remove("Ada")));
    world.edit("a", "Ada", "note=poet").sync().assert_holds("a b hub", []);
    let ada = format!("{ADA}; note=poet");
    world.up("b").create("b", &ada).sync().up("c").recover().assert_all([&ada]).assert_quiet();
}

#[test]
fn a_restored_row_that_is_unreadable_at_first_is_read_again_unasked() {
    let world = World::new([ideal().lists_ids(), ideal()]);
    world.create("a", ADA).settle().down("b").delete("a", "Ada").sync().assert_holds("hub", []);
    world.create("a", ADA).system("a").chokes_on("Ada");
    world.sync().up("a").up("b").sync().assert_all([ADA]).assert_quiet();
}

#[test]
fn a_row_restored_where_deletes_are_not_given_nor_creates_taken_is_sent_what_it_missed() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world.bind("b", |binding| {
            binding
                .gives(Operations::ALL.without(Operations::DELETE))
                .receives(Operations::ALL.without(Operations::CREATE))
        });
        world.create("b", "Ada; note=old; role=x").settle().delete("b", "Ada").settle();
        world.edit("a", "Ada", "note=new; title=Dr; role=").settle().assert_holds("b", []);
        world.create("b", "Ada; note=old; role=x").sync().assert_all(["Ada; note=new; title=Dr"]);
        world.assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_stale_row_restored_while_its_replacement_is_in_doubt_is_in_conflict_with_the_edit() {
    // The row may as well be our copy, edited since. That edit would be the later one, so it wins.
    let cases = [("b", "a", "note=old", "a: note=new"), ("a", "b", "note=old", "b: note=new")];
    for (deleter, editor, kept, lost) in cases {
        for system in [ideal, || ideal().assigns_ids()] {
            let (world, old) = (World::new([system(), system()]), "Ada; uid=1; title=Dr; note=old");
            let row = world.create("a", old).settle().row(deleter, "Ada");
            world.delete(deleter, "Ada").edit(editor, "Ada", "note=new");
            assert_eq!(world.fail(deleter, Fault::ReplyLostAfter(0)).sync().about(deleter).in_doubt, 1);
            let ada = format!("Ada; uid=1; title=Dr; {kept}");
            world.create_as(deleter, row.as_str(), old).sync().assert_all([&ada]);
            world.recover().assert_all([&ada]).assert_lost([lost]).assert_in_step().assert_quiet();
        }
    }
}

#[test]
fn a_restored_row_is_not_taken_for_a_repeat_of_the_create_that_first_made_it() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Late).sync().edit("a", "Ada", "note=maths").settle();
    let (row, fields) = world.folder("b").rows().remove(0);
    world.delete("b", "Ada").edit("a", "Ada", "note=").sync().folder("b").put(row, fields);
    world.recover().assert_all(["Ada"]).assert_quiet();
}
