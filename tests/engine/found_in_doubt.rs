//! Histories that the simulator found, in which a write's outcome is unknown.

use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

/// `a` has Ada, and does not know whether her create reached `b`, where `landed` of them did.
fn after_a_lost_create(b: MemoryConnector, ada: &str, landed: usize) -> World {
    let world = World::new([ideal(), b]);
    world.create("a", ada).fail("b", Fault::ReplyLostAfter(landed)).sync();
    world
}

fn renaming(system: MemoryConnector) -> MemoryConnector {
    let rename = |email: &Value| Value::from(email.unlabelled().as_text().unwrap().replace("a.b@", "ab@"));
    system
        .alters(move |row| drop(row.insert("emails", Value::list(row.elements("emails").iter().map(rename)))))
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
fn a_create_is_not_made_again_while_a_new_row_that_may_be_its_copy_cannot_be_read() {
    let world = after_a_lost_create(ideal().assigns_ids().lists_ids(), "Ada; emails=[ada@x]", 1);
    world.system("b").chokes_on(world.row("b", "Ada"));
    world.wait(HOUR).sync().wait(HOUR).sync().assert_count("b", 1);
    world.up("b").sync().assert_all(["Ada; emails=[ada@x]"]).assert_in_step().assert_quiet();
}

#[test]
fn a_row_that_is_never_mended_holds_a_create_up_for_a_day_only() {
    let world = after_a_lost_create(ideal().assigns_ids().lists_ids(), "Ada", 0);
    world.create("b", "Junk").system("b").chokes_on("Junk");
    world.wait(HOUR).sync().assert_holds("b", ["Junk"]).wait(DAY).sync().assert_holds("b", ["Junk", "Ada"]);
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
fn removing_a_renamed_element_that_was_seen_under_no_version_removes_the_hubs() {
    let world = World::new([ideal(), renaming(basic())]);
    world.create("a", "Ada; emails=[ada@x]").settle();
    let b = world.system("b").memory.clone();
    let mut busy = Some(Fault::Answer(Outcome::RetryLater(Some(HOUR))));
    world.system("b").on_write(move |_| busy.take().into_iter().for_each(|fault| b.fail(fault)));
    world.edit("a", "Ada", "emails=[ada@x, a.b@x]").sync().assert_holds("b", ["Ada; emails=[ada@x, ab@x]"]);
    world.edit("b", "Ada", "emails=[ada@x]").recover().assert_all(["Ada; emails=[ada@x]"]).assert_quiet();
}

#[test]
fn an_edit_to_what_a_write_in_doubt_may_have_left_does_not_double_the_element() {
    let world = World::new([ideal(), renaming(basic())]);
    world.create("a", "Ada; emails=[ada@x]").settle();
    world.edit("a", "Ada", "emails=[ada@x, a.b@x]").fail("b", Fault::ReplyLostAfter(1)).sync();
    world.wait(HOUR).fail("b", Fault::Answer(Outcome::RetryLater(Some(HOUR)))).sync();
    world.edit("b", "Ada", "emails=[ada@x, ab@x/home]").recover();
    world.assert_holds("a hub", ["Ada; emails=[ada@x, a.b@x/home]"]).assert_quiet();
}

#[test]
fn removing_ones_own_element_does_not_remove_one_whose_write_never_landed() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; emails=[ada@x]").settle();
    world.edit("a", "Ada", "emails=[ada@x, work@x]").fail("b", Fault::ReplyLostAfter(0)).sync();
    world.edit("b", "Ada", "emails=[ada@x, own@x]");
    world.wait(HOUR).fail("b", Fault::Answer(Outcome::RetryLater(Some(HOUR)))).sync();
    world
        .edit("b", "Ada", "emails=[ada@x]")
        .recover()
        .assert_all(["Ada; emails=[ada@x, work@x]"])
        .assert_quiet();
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

#[test]
fn a_guessed_copy_that_is_deleted_is_not_made_again_while_a_repeat_may_land() {
    let world =
        World::new([ideal(), ideal().lists_ids().assigns_ids().declares(Capabilities::keyed_creates)]);
    world.system("b").on_row(|row| row.create_key = None);
    world.system("b").on_write(|outcomes| outcomes[0] = Outcome::Unknown);
    world.create("a", "Ada; emails=[ada@x]; title=Dr").sync();
    let (folder, row) = (world.folder("b"), world.row("b", "Ada"));
    let copy = folder.remove(&row).unwrap().with("title", "Lady");
    folder.put("copy", copy);
    world.up("b").sync().delete("b", "Ada").edit("a", "Ada", "note=poet").sync().assert_wrote("b", 0);
    world.recover().assert_count("a b", 1).assert_quiet();
}

#[test]
fn an_element_renamed_in_a_guessed_copy_is_known_though_it_changes_meanwhile() {
    let world =
        after_a_lost_create(renaming(ideal().assigns_ids()), "Ada; uid=1; emails=[a.b@x/home]; title=Dr", 1);
    world.edit("b", "Ada", "title=Lady").edit("a", "Ada", "emails=[a.b@x/work]").sync();
    world.assert_holds("b", ["Ada; uid=1; emails=[ab@x]; title=Lady"]);
    world.recover().edit("b", "Ada", "emails=").sync().assert_holds("a hub", ["Ada; uid=1; title=Dr"]);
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
fn a_users_row_that_shares_only_a_key_with_a_create_that_was_given_up_joins_as_any_other() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; uid=1; note=maths; role=x; title=Dr").fail("b", Fault::Late).sync();
    world.level("b", Level::OutboundOnly).recover().create("b", "Lady; uid=1; nickname=Ada").sync();
    world
        .assert_holds("a hub", ["Ada; uid=1; note=maths; role=x; title=Dr; nickname=Ada"])
        .assert_set_aside([]);
}

#[test]
fn a_restored_row_is_not_taken_for_a_repeat_of_the_create_that_first_made_it() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Late).sync().edit("a", "Ada", "note=maths").settle();
    let (row, fields) = world.folder("b").rows().remove(0);
    world.delete("b", "Ada").edit("a", "Ada", "note=").sync().folder("b").put(row, fields);
    world.recover().assert_all(["Ada"]).assert_quiet();
}
