//! A system may respell an element of a set. It is still the same element, and no other is taken for it.

use hubsync::memory::Fault;
use hubsync::*;

use crate::guessed_copies::after_a_lost_create;
use crate::world::*;

/// `b` has no versions, and holds the hub's `020 7946 0001` as `+4420 7946 0001`, by a create or by an update.
fn with_a_renamed_number() -> [World; 2] {
    let rename = |phone: &Value| {
        let number = phone.unlabelled().as_text().unwrap().replace("020", "+4420");
        match phone.label().and_then(Value::as_text) {
            Some(label) => Value::labelled(number, label),
            None => number.into(),
        }
    };
    [false, true].map(|is_update| {
        let b = basic().alters(move |row| {
            drop(row.insert("phones", Value::list(row.elements("phones").iter().map(rename))))
        });
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; phones=[555/cell]");
        if is_update {
            world.settle();
        }
        world.edit("a", "Ada", "phones=[555/cell, 020 7946 0001/home]").sync().assert_wrote("b", 1);
        world.sync().assert_holds("b", ["Ada; phones=[555/cell, +4420 7946 0001/home]"]);
        world
    })
}

fn renaming(system: MemoryConnector) -> MemoryConnector {
    let rename = |email: &Value| Value::from(email.unlabelled().as_text().unwrap().replace("a.b@", "ab@"));
    system
        .alters(move |row| drop(row.insert("emails", Value::list(row.elements("emails").iter().map(rename)))))
}

#[test]
fn removing_a_number_that_was_renamed_removes_the_hubs() {
    for world in with_a_renamed_number() {
        world.edit("b", "Ada", "phones=[555/cell]").sync();
        world.assert_all(["Ada; phones=[555/cell]"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn relabelling_a_number_that_was_renamed_keeps_the_hubs_spelling() {
    for world in with_a_renamed_number() {
        world.edit("b", "Ada", "phones=[555/cell, +4420 7946 0001/work]").sync();
        world.assert_holds("a hub", ["Ada; phones=[555/cell, 020 7946 0001/work]"]);
        world
            .assert_holds("b", ["Ada; phones=[555/cell, +4420 7946 0001/work]"])
            .assert_lost([])
            .assert_quiet();
    }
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
fn an_element_renamed_in_a_guessed_copy_is_known_though_it_changes_meanwhile() {
    let world =
        after_a_lost_create(renaming(ideal().assigns_ids()), "Ada; uid=1; emails=[a.b@x/home]; title=Dr", 1);
    world.edit("b", "Ada", "title=Lady").edit("a", "Ada", "emails=[a.b@x/work]").sync();
    world.assert_holds("b", ["Ada; uid=1; emails=[ab@x]; title=Lady"]);
    world.recover().edit("b", "Ada", "emails=").sync().assert_holds("a hub", ["Ada; uid=1; title=Dr"]);
}

#[test]
fn an_element_is_no_longer_left_as_found_once_a_user_has_removed_its_renamed_form() {
    let world = World::new([ideal(), renaming(basic())]);
    world
        .level("b", Level::InboundOnly)
        .create("a", "Ada; uid=1; emails=[a.b@x]")
        .create("b", "Ada; uid=1; emails=[c@x]");
    world.sync().assert_set_aside(["b: emails=[c@x, ab@x]"]);
    world.edit("b", "Ada", "emails=[c@x]").settle().level("b", Level::Full).settle();
    world
        .assert_holds("a hub", ["Ada; uid=1; emails=[a.b@x, c@x]"])
        .assert_holds("b", ["Ada; uid=1; emails=[c@x, ab@x]"]);
}

#[test]
fn a_renamed_element_does_not_spread_from_a_row_that_outlived_its_record_and_is_no_longer_written() {
    let world = World::new([ideal(), renaming(ideal())]);
    world.create("a", "Ada; uid=1; emails=[a.b@x]").create("b", "Ada; uid=1").settle();
    world.level("b", Level::OutboundOnly).edit("a", "Ada", "emails=[c@x]").settle();
    world.delete("a", "Ada").settle().create("a", "Ada; uid=1; emails=[c@x]").settle();
    world.assert_holds("a hub", ["Ada; uid=1; emails=[c@x]"]);
}
