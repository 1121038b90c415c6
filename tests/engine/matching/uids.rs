//! A group's members and a sub-task's parent are named in each system by that system's own UIDs.

use hubsync::Domain;

use crate::world::*;

const ANN_HERE: &str = "Ann; uid=ann-a; emails=[ann@example.org]";
const ANN_THERE: &str = "Ann; uid=ann-b; emails=[ann@example.org]";

fn choir(members: &str) -> String {
    format!("Choir; uid=g; kind=group; members=[{members}]")
}

#[test]
fn a_member_has_each_systems_uid_in_any_order_and_across_pages() {
    for (b, page) in [(ideal as fn() -> _, 1000), (ideal, 1), (basic, 1000)] {
        for id in ["0 first", "z last"] {
            let world = World::new([ideal(), b()]);
            world.settings(|it| it.page_size = page).create("a", ANN_HERE).create("b", ANN_THERE);
            world.create_as("a", id, &choir("urn:uuid:ann-a, urn:uuid:nobody")).settle();
            world.assert_holds("a", [ANN_HERE, &choir("urn:uuid:ann-a, urn:uuid:nobody")]);
            world.assert_holds("b", [ANN_THERE, &choir("urn:uuid:ann-b, urn:uuid:nobody")]);
            world.assert_in_step().assert_quiet();
        }
    }
}

#[test]
fn a_member_who_joins_or_leaves_under_another_uid_does_so_everywhere() {
    let (world, bob) = (World::ideal(2), "Bob; uid=bob");
    world.create("a", ANN_HERE).create("a", bob).create("b", ANN_THERE).create("a", &choir("bob")).settle();
    world.edit("b", "Choir", "members=[bob, ann-b]").sync();
    world.assert_holds("a", [ANN_HERE, bob, &choir("bob, ann-a")]).assert_quiet();
    world.edit("a", "Choir", "members=[bob]").sync();
    world.assert_holds("b", [ANN_THERE, bob, &choir("bob")]).assert_lost([]).assert_quiet();
}

#[test]
fn one_group_in_two_systems_has_its_member_once() {
    let world = World::ideal(2);
    world
        .create("a", ANN_HERE)
        .create("a", &choir("ann-a"))
        .create("b", ANN_THERE)
        .create("b", &choir("ann-b"));
    world
        .settle()
        .assert_holds("a", [ANN_HERE, &choir("ann-a")])
        .assert_holds("b", [ANN_THERE, &choir("ann-b")]);
    world.assert_quiet();
}

#[test]
fn a_system_that_gives_rows_uids_of_its_own_gets_those_in_its_groups() {
    let renames = ideal().alters(|row| {
        let uid = row.text("uid").filter(|uid| !uid.starts_with("own-")).map(|uid| format!("own-{uid}"));
        row.extend(uid.map(|uid| ("uid", uid)));
    });
    let world = World::new([ideal(), renames]);
    world.create("a", "Zoe; uid=zoe").create("a", &choir("zoe")).settle();
    world.assert_holds("b", ["Zoe; uid=own-zoe", "Choir; uid=own-g; kind=group; members=[own-zoe]"]);
    world.assert_holds("a", ["Zoe; uid=zoe", &choir("zoe")]).assert_in_step().assert_quiet();
}

#[test]
fn a_sub_task_has_each_systems_parent_and_only_one() {
    let world = World::of(Domain::tasks(), [ideal(), ideal()]);
    let [here, there] = ["a", "b"].map(|side| format!("Hall; uid=hall-{side}; due=2030-03-01"));
    world.create("a", &here).create("b", &there).create("a", "Paint; uid=p; parent=hall-a").settle();
    world.assert_holds("b", [&there, "Paint; uid=p; parent=hall-b"]);
    world.edit("a", "Paint", "parent=kitchen").edit("b", "Paint", "parent=porch").sync();
    world.assert_holds("b", [&there, "Paint; uid=p; parent=kitchen"]).assert_lost(["b: parent=porch"]);
}
