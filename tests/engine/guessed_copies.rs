//! After an unanswered create, a row that shares a key with it may be our copy, edited since, or a user's own.
//! Its merge must lose nothing in either case.

use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

/// `a` has Ada, and does not know whether her create reached `b`, where `landed` of them did.
pub fn after_a_lost_create(b: MemoryConnector, ada: &str, landed: usize) -> World {
    let world = World::new([ideal(), b]);
    world.create("a", ada).fail("b", Fault::ReplyLostAfter(landed)).sync();
    world
}

#[test]
fn an_edit_made_elsewhere_stands_when_an_edited_copy_is_known_only_by_a_key() {
    for (home, away) in [("a", "b"), ("b", "a")] {
        let world = World::new([ideal().assigns_ids(), ideal().assigns_ids()]);
        world.create(home, "Ada; emails=[ada@x]; title=Dr").fail(away, Fault::ReplyLostAfter(1)).sync();
        world.edit(away, "Ada", "note=poet").edit(home, "Ada", "title=Lady").sync();
        world.assert_all(["Ada; emails=[ada@x]; title=Lady; note=poet"]).assert_lost([]);
        world.assert_in_step().assert_quiet();
    }
}

#[test]
fn the_uid_given_to_a_copy_that_is_known_only_by_a_key_stays_out_of_the_hub() {
    for a in [ideal().assigns_ids(), basic()] {
        let world = World::new([a.adds_default("uid", "theirs"), ideal()]);
        world.create("b", "Ada; emails=[ada@x]; title=Dr; note=poet");
        world.fail("a", Fault::ReplyLostAfter(1)).sync();
        world.edit("a", "Ada", "note=own").edit("b", "Ada", "title=Lady").sync();
        world.assert_holds("b hub", ["Ada; emails=[ada@x]; title=Lady; note=poet"]);
        // This system has never been seen to keep a note, so the edit cannot be told from its doing.
        world.assert_holds("a", ["Ada; emails=[ada@x]; title=Lady; note=own; uid=theirs"]);
        world.assert_set_aside(["a: note=own"]).assert_lost([]).assert_in_step().assert_quiet();
    }
}

#[test]
fn an_element_that_a_guessed_copy_lacks_is_neither_removed_nor_put_back() {
    let world = after_a_lost_create(ideal().assigns_ids(), "Ada; emails=[ada@x, work@x]", 0);
    world.create("b", "Ada; emails=[ada@x]; note=poet").sync();
    world.assert_holds("a hub", ["Ada; emails=[ada@x, work@x]; note=poet"]).recover();
    world
        .assert_holds("b", ["Ada; emails=[ada@x]; note=poet"])
        .assert_set_aside(["b: emails=[ada@x]"])
        .assert_quiet();
}

#[test]
fn an_element_removed_elsewhere_does_not_come_back_from_a_guessed_copy() {
    let world = after_a_lost_create(ideal().assigns_ids(), "Ada; emails=[ada@x, work@x]", 1);
    world.edit("b", "Ada", "emails=[ada@x, work@x, home@x]").edit("a", "Ada", "emails=[ada@x]").sync();
    world.assert_all(["Ada; emails=[ada@x, home@x]"]).recover().assert_lost([]).assert_quiet();
}

#[test]
fn a_field_cleared_elsewhere_is_in_conflict_with_its_edit_in_a_guessed_copy() {
    let world = after_a_lost_create(ideal().assigns_ids(), "Ada; emails=[ada@x]; title=Dr", 1);
    world.edit("b", "Ada", "title=Lady").edit("a", "Ada", "title=").sync();
    world.assert_all(["Ada; emails=[ada@x]"]).assert_lost(["b: title=Lady"]).recover().assert_quiet();
}

#[test]
fn a_users_element_in_a_guessed_copy_is_not_taken_for_a_form_of_ours() {
    let world = after_a_lost_create(basic(), "Ada; uid=1; emails=[ada@x]", 0);
    world
        .create("b", "Ada; uid=1; emails=[own@x]")
        .fail("b", Fault::Answer(Outcome::RetryLater(Some(HOUR))))
        .sync();
    world
        .edit("b", "Ada", "emails=")
        .recover()
        .assert_holds("a hub", ["Ada; uid=1; emails=[ada@x]"])
        .assert_quiet();
}

#[test]
fn an_element_typed_into_a_guessed_copy_that_lacked_it_is_not_doubled() {
    for typed in ["emails=[ada@x]", "emails=[own@x, ada@x]"] {
        let world = after_a_lost_create(basic(), "Ada; uid=1; emails=[ada@x]", 0);
        let busy = Fault::Answer(Outcome::RetryLater(Some(HOUR)));
        world.create("b", "Ada; uid=1; emails=[own@x]").fail("b", busy).sync();
        world.edit("b", "Ada", typed).recover().assert_holds("a hub", ["Ada; uid=1; emails=[ada@x]"]);
        world.assert_holds("b", [&format!("Ada; uid=1; {typed}")]).assert_quiet();
    }
}

#[test]
fn a_late_copy_is_tied_to_the_create_that_made_it_and_not_to_a_newer_one() {
    let world = World::new([ideal().assigns_ids(), ideal()]);
    world.create("b", "Ada; emails=[ada@x]; note=one").fail("a", Fault::Late).sync();
    world.wait(HOUR).edit("b", "Ada", "note=two").fail("a", Fault::ReplyLostAfter(0)).sync();
    world.system("a").land_late_writes();
    world.sync().recover().assert_all(["Ada; emails=[ada@x]; note=two"]).assert_quiet();
    // A user could have made that row too, so its note goes in a conflict.
    world.assert_lost(["a: note=one"]);
}

#[test]
fn a_users_row_that_shares_only_a_key_with_a_create_that_was_given_up_joins_as_any_other() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; uid=1; note=maths; role=x; title=Dr").fail("b", Fault::Late).sync();
    world.level("b", Level::OutboundOnly).recover().create("b", "Lady; uid=1; nickname=Ada").sync();
    world
        .assert_holds("a hub", ["Ada; uid=1; note=maths; role=x; title=Dr; nickname=Ada"])
        .assert_set_aside([]);
}

#[test]
fn a_restored_row_that_passes_for_a_copy_undoes_no_clear_unseen() {
    let world = World::new([basic(), ideal()]);
    let ada = "Ada; emails=[ada@x]; title=Dr; note=poet";
    world.create("a", ada).create("b", "Bob; emails=[bob@x]").settle();
    world.delete("a", "Ada").edit("b", "Ada", "note=").fail("a", Fault::ReplyLostAfter(0)).sync();
    world.create("a", ada).sync();
    world.assert_all([ada, "Bob; emails=[bob@x]"]).assert_lost(["b: note="]);
}
