//! A group card and a category are one fact, and each system is given the form that it uses.

use std::collections::BTreeSet;

use hubsync::Value;
use hubsync::operator::UndoOptions;

use crate::world::*;

/// `a` has a group card, and `b` a category.
fn two_habits() -> World {
    let world = World::ideal(2);
    world.create("a", "Ann; uid=ann").create("a", "Choir; uid=g; kind=group; members=[urn:uuid:ann]");
    world.create("b", "Bob; uid=bob; categories=[Chess]").settle();
    world
}

/// Every membership that a system has, as `Choir: Ann` from a card or `Ann: Choir` from a category.
fn memberships(world: &World, system: &str) -> BTreeSet<String> {
    let (records, mut all) = (world.records(system), BTreeSet::new());
    for record in &records {
        let name = record.text("full_name").unwrap();
        all.extend(record.elements("categories").iter().map(|category| format!("{name}: {category}")));
        for uid in record.elements("members").iter().filter_map(Value::as_text) {
            let member = records.iter().find(|it| it.text("uid") == uid.strip_prefix("urn:uuid:"));
            all.extend(member.map(|member| format!("{name}: {}", member.text("full_name").unwrap())));
        }
    }
    all
}

#[track_caller]
fn assert_in_both_forms(world: &World, expected: &[[&str; 2]]) {
    world.assert_in_step();
    let texts = |text: fn(&[&str; 2]) -> String| BTreeSet::from_iter(expected.iter().map(text));
    assert_eq!(memberships(world, "a"), texts(|[group, member]| format!("{group}: {member}")));
    assert_eq!(memberships(world, "b"), texts(|[group, member]| format!("{member}: {group}")));
    assert!(world.records("b").iter().all(|record| record.get("kind").is_none()));
    world.assert_lost([]).sync().assert_quiet();
}

#[test]
fn each_system_gets_the_others_groups_in_its_own_form() {
    assert_in_both_forms(&two_habits(), &[["Choir", "Ann"], ["Chess", "Bob"]]);
}

#[test]
fn joining_and_leaving_cross_in_both_directions_at_once() {
    let world = two_habits();
    world.edit("a", "Choir", "members=[urn:uuid:bob]").edit("b", "Ann", "categories=[Choir, Chess]").sync();
    assert_in_both_forms(&world, &[["Choir", "Bob"], ["Chess", "Ann"], ["Chess", "Bob"]]);
    world.edit("b", "Bob", "categories=[Chess]").sync();
    assert_in_both_forms(&world, &[["Chess", "Ann"], ["Chess", "Bob"]]);
}

#[test]
fn a_group_that_is_renamed_or_deleted_takes_its_category_along_and_leaves_its_people() {
    let world = two_habits();
    world.edit("a", "Choir", "Singers").sync();
    assert_in_both_forms(&world, &[["Singers", "Ann"], ["Chess", "Bob"]]);
    world.delete("a", "Singers").sync().assert_count("b", 2);
    assert_in_both_forms(&world, &[["Chess", "Bob"]]);
}

#[test]
fn a_member_whose_card_comes_later_gets_the_category_then() {
    let world = two_habits();
    world.edit("a", "Choir", "members=[urn:uuid:ann, urn:uuid:cy]").settle().create("a", "Cy; uid=cy").sync();
    assert_in_both_forms(&world, &[["Choir", "Ann"], ["Choir", "Cy"], ["Chess", "Bob"]]);
}

#[test]
fn a_system_that_began_empty_is_a_whole_copy() {
    let (world, rows) =
        (World::ideal(2), ["Ann; uid=ann; categories=[Chess]", "Choir; kind=group; members=[ann]"]);
    world.create("a", rows[0]).create("a", rows[1]).settle().assert_all(rows).assert_quiet();
}

#[test]
fn a_crash_while_the_forms_are_written_doubles_no_group() {
    for system in ["a", "b"] {
        let world = World::ideal(2);
        world.create("a", "Ann; uid=ann").create("a", "Choir; uid=g; kind=group; members=[urn:uuid:ann]");
        world.create("b", "Bob; uid=bob; categories=[Chess]").crash_after_writing(system).recover();
        assert_in_both_forms(world.assert_count("a", 4), &[["Choir", "Ann"], ["Chess", "Bob"]]);
    }
}

#[test]
fn undoing_the_first_sync_leaves_each_user_their_own_groups() {
    let world = two_habits();
    world.hub().undo(USER, &UndoOptions::new()).unwrap();
    assert_in_both_forms(world.sync(), &[["Choir", "Ann"], ["Chess", "Bob"]]);
}

#[test]
fn an_undo_crosses_between_the_forms_as_the_change_did() {
    let world = two_habits();
    world.edit("b", "Ann", "categories=[Chess]").settle().hub().undo(USER, &UndoOptions::new()).unwrap();
    assert_in_both_forms(world.sync(), &[["Choir", "Ann"], ["Chess", "Bob"]]);
}

#[test]
fn a_member_of_two_groups_of_one_name_keeps_the_category_when_one_goes() {
    let world = two_habits();
    world.create_as("a", "second", "Choir; uid=h; kind=group; members=[urn:uuid:ann, urn:uuid:bob]").settle();
    world.delete("a", "second").sync();
    assert_in_both_forms(&world, &[["Choir", "Ann"], ["Chess", "Bob"]]);
}
