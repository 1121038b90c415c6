//! A value that was changed and changed back looks untouched, but a user chose it.

use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

/// `a` changes a note and changes it back, while an edit of it in `b` cannot reach the hub.
fn change_and_change_back(world: &World) -> &World {
    world.edit("a", "Ada", "note=typo").sync().edit("a", "Ada", "note=maths").sync()
}

#[test]
fn an_edit_in_a_system_that_was_down_stands_and_is_shown_as_a_conflict() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=maths").settle().down("b").edit("b", "Ada", "note=poet");
    change_and_change_back(&world).up("b").sync();
    world.assert_all(["Ada; note=poet"]).assert_lost(["a: note=maths"]).assert_quiet();
}

#[test]
fn so_does_an_edit_that_waited_behind_a_filter() {
    let world = World::ideal(2);
    world.filter("b", Filter::equals("role", "in")).create("a", "Ada; role=in; note=maths").settle();
    world.edit("a", "Ada", "role=out").settle().edit("b", "Ada", "note=poet").sync();
    change_and_change_back(&world).edit("a", "Ada", "role=in").sync();
    world.assert_all(["Ada; role=in; note=poet"]).assert_lost(["a: note=maths"]).assert_quiet();
}

#[test]
fn an_edit_made_after_catching_up_is_no_conflict() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=maths").settle().down("b");
    change_and_change_back(&world).up("b").sync().edit("b", "Ada", "note=poet").sync();
    world.assert_all(["Ada; note=poet"]).assert_lost([]).assert_quiet();
}

#[test]
fn an_element_that_is_entered_here_while_it_comes_and_goes_elsewhere_is_a_conflict() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().down("b").edit("b", "Ada", "categories=[golf]");
    world.edit("a", "Ada", "categories=[golf]").sync().edit("a", "Ada", "categories=").sync().up("b").sync();
    world.assert_all(["Ada; categories=[golf]"]).assert_lost(["a: categories="]).assert_quiet();
}

#[test]
fn taking_back_an_edit_is_not_mistaken_for_a_late_write_whose_version_is_past() {
    let world = World::new([ideal(), ideal().versions(Versions::Repeating)]);
    world.create("a", "Ada; note=0").settle().edit("a", "Ada", "note=1").fail("b", Fault::Late).sync();
    world.edit("b", "Ada", "note=2").sync().edit("b", "Ada", "note=1").sync();
    world.assert_all(["Ada; note=1"]).assert_lost([]);
}

#[test]
fn a_value_that_was_changed_back_is_shown_when_it_loses_to_the_owners_delete() {
    let world = World::ideal(2);
    world
        .bind("b", Binding::owns_existence)
        .create("b", "Ada; note=maths")
        .settle()
        .down("b")
        .delete("b", "Ada");
    change_and_change_back(&world).up("b").sync();
    world.assert_all([]).assert_lost(["a: note=maths"]).assert_quiet();
}
