//! The first release kept members and parents among the extras, as plain text, and read 1604 as a year. After an
//! upgrade the same rows are read differently, which is no edit.

use hubsync::Domain;
use hubsync::config::{ElementKey, Field, JoinKey, Mapping};

use crate::world::*;

const OLD_GROUP: &str = "Choir; extras=[{name:X-ADDRESSBOOKSERVER-KIND|value:group}, \
    {name:X-ADDRESSBOOKSERVER-MEMBER|value:urn:uuid:ann-a}, {name:X-ADDRESSBOOKSERVER-MEMBER|value:urn:uuid:bob}]";
const AS_READ_NOW: &str = "extras=; kind=group; members=[urn:uuid:ann-a, urn:uuid:bob]";

fn before_the_upgrade(domain: Domain) -> World {
    World::of(
        domain.field("extras", Field::set(ElementKey::Whole)).key(JoinKey::new(["old"])),
        [ideal(), ideal()],
    )
}

/// Both systems' rows of one name are read with these differences from then on.
fn upgrade(world: &World, domain: Domain, name: &str, differences: &str) {
    world.settle().configure(|config| config.domains = vec![domain]);
    world.edit("a", name, differences).edit("b", name, differences);
}

#[test]
fn a_member_who_was_removed_just_before_stays_removed() {
    for editor in ["a", "b"] {
        let world = before_the_upgrade(Domain::contacts());
        upgrade(world.create("a", OLD_GROUP), Domain::contacts(), "Choir", AS_READ_NOW);
        world.edit(editor, "Choir", "members=[urn:uuid:bob]").sync();
        world.assert_all(["Choir; kind=group; members=[urn:uuid:bob]"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_parent_or_a_birthday_that_was_changed_just_before_is_no_conflict() {
    for editor in ["a", "b"] {
        let world = before_the_upgrade(Domain::tasks());
        world.create("a", "Paint; extras=[{name:RELATED-TO|value:hall}]");
        upgrade(&world, Domain::tasks(), "Paint", "extras=; parent=hall");
        world
            .edit(editor, "Paint", "parent=porch")
            .sync()
            .assert_all(["Paint; parent=porch"])
            .assert_lost([]);

        let world = before_the_upgrade(Domain::contacts());
        upgrade(world.create("a", "Ann; birthday=1604-02-03"), Domain::contacts(), "Ann", "birthday=--0203");
        world
            .edit(editor, "Ann", "birthday=1980-02-04")
            .sync()
            .assert_all(["Ann; birthday=1980-02-04"])
            .assert_lost([]);
    }
}

#[test]
fn a_group_that_was_copied_with_another_systems_uids_gets_its_own() {
    for (home, away) in [("a", "b"), ("b", "a")] {
        let world = before_the_upgrade(Domain::contacts());
        let [here, there] = ["a", "b"].map(|side| format!("Ann; uid=ann-{side}; emails=[ann@example.org]"));
        world.create(home, &here).create(away, &there).create(home, OLD_GROUP);
        upgrade(&world, Domain::contacts(), "Choir", AS_READ_NOW);
        let choir = |ann: &str| format!("Choir; kind=group; members=[urn:uuid:{ann}, urn:uuid:bob]");
        world
            .settle()
            .assert_holds(home, [&here, &choir("ann-a")])
            .assert_holds(away, [&there, &choir("ann-b")]);
        world.assert_lost([]).assert_in_step().assert_quiet();
    }
}

#[test]
fn a_system_that_keeps_the_old_fields_as_it_was_sent_them_changes_nothing() {
    let world = before_the_upgrade(Domain::contacts());
    world.create("a", OLD_GROUP).settle().configure(|config| config.domains = vec![Domain::contacts()]);
    world.edit("a", "Choir", AS_READ_NOW).sync().assert_wrote("a b", 0).assert_in_step().assert_quiet();
}

#[test]
fn a_group_that_was_copied_as_a_person_is_taken_out_of_that_place_alone() {
    let world = before_the_upgrade(Domain::contacts());
    world
        .bind("b", |binding| binding.mapping(Mapping::new().keep(["full_name", "categories"]).only_listed()));
    world.create("a", OLD_GROUP).create("a", "Bob; uid=bob").settle().assert_count("b", 2);
    world.configure(|config| config.domains = vec![Domain::contacts()]).edit("a", "Choir", AS_READ_NOW);
    world.settle().assert_holds("b", ["Bob; categories=[Choir]"]).assert_count("a", 2);
    world.assert_in_step().assert_quiet();
}
