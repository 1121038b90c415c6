//! Each row keeps its own spelling of a value, and an edit is still an edit.

use hubsync::Domain;

use crate::world::*;

const HERE: &str =
    "Jürgen Müller; phones=[+49 171 5550123/cell]; addresses=[{street:Hauptstraße 4|country:DE}]";
const THERE: &str =
    "Jurgen Muller; phones=[0171 5550123/cell]; addresses=[{street:Hauptstr. 4|country:Germany}]";

fn joined() -> World {
    let world = World::ideal(3);
    world.create_as("a", "1", HERE).create_as("b", "1", THERE).sync();
    world
}

#[test]
fn a_join_of_two_spellings_writes_to_neither_and_is_no_conflict() {
    let world = joined();
    world.assert_wrote("a b", 0).assert_holds("a c", [HERE]).assert_holds("b", [THERE]).assert_lost([]);
    world.assert_in_step().sync().assert_quiet();
}

#[test]
fn a_change_to_another_field_or_element_leaves_the_spellings() {
    let world = joined();
    world.edit("a", "1", "note=x; phones=[+49 171 5550123/work, 555]").sync();
    let there = THERE.replace("0171 5550123/cell", "0171 5550123/work, 555");
    world.assert_holds("b", [&format!("{there}; note=x")]).assert_lost([]).assert_quiet();
}

#[test]
fn a_new_value_and_a_removal_reach_the_other_spelling() {
    for editor in ["a", "b"] {
        let world = joined();
        world.edit(editor, "1", "Jürgen Roth; phones=[555]; addresses=").sync();
        world.assert_all(["Jürgen Roth; phones=[555]"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_user_who_adds_an_accent_or_a_country_code_has_made_an_edit() {
    let world = World::ideal(2);
    world.create_as("a", "1", "Jose; phones=[0171 5550123]").settle();
    world.edit("a", "1", "José; phones=[+49 171 5550123]").sync();
    world.assert_all(["José; phones=[+49 171 5550123]"]).assert_quiet();
}

#[test]
fn a_set_that_holds_one_number_twice_loses_no_label() {
    let (world, twice) = (World::ideal(3), "Ole; phones=[+49 171 5550123/cell, 0171 5550123/work]");
    world.create("a", twice).create("b", "Ole; phones=[0171 5550123/work]").settle().assert_all([twice]);
    world.edit("c", "Ole", "phones=[+49 171 5550123/cell, 0171 5550123/home]").sync();
    world.assert_all([&twice.replace("work", "home")]).assert_lost([]).assert_quiet();
}

#[test]
fn a_birthday_with_no_year_gains_the_year_that_another_system_knows() {
    let (world, ann) = (World::ideal(2), "Ann; emails=[ann@example.org]");
    world.create("a", &format!("{ann}; birthday=--0203")).create("b", &format!("{ann}; birthday=1990-02-03"));
    world.sync().assert_all([&format!("{ann}; birthday=1990-02-03")]).assert_lost([]).assert_quiet();
}

#[test]
fn an_event_keeps_its_own_zone_in_each_system_until_it_is_moved() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    let (here, there) = ("Vet; start=2030-03-01T09:00:00Z", "Vet; start=2030-03-01T10:00:00+01:00");
    world.create("a", here).create("b", there).sync().assert_wrote("a b", 0).assert_lost([]);
    world.edit("b", "Vet", "start=2030-03-01T11:00:00+01:00").sync();
    world.assert_all(["Vet; start=2030-03-01T11:00:00+01:00"]).assert_quiet();
}

#[test]
fn a_name_that_is_divided_in_two_ways_or_made_up_for_a_company_stays_as_each_has_it() {
    for pair in [
        [
            "Mary Ann Lee; given_name=Mary Ann; family_name=Lee",
            "Mary Ann Lee; given_name=Mary; middle_name=Ann; family_name=Lee",
        ],
        ["Pizza Roma; given_name=Pizza Roma", "Pizza Roma; given_name=Pizza; family_name=Roma"],
        ["Acme Ltd; organization=Acme Ltd", "organization=Acme Ltd"],
    ] {
        let [one, other] = pair.map(|row| format!("{row}; phones=[0113 496 0000]"));
        for [here, there] in [[&one, &other], [&other, &one]] {
            let world = World::ideal(2);
            world.create_as("a", "1", here).create_as("b", "1", there).sync().assert_count("hub", 1);
            world.assert_holds("a", [here]).assert_holds("b", [there]).assert_lost([]).assert_quiet();
            assert!(world.hub().verify(USER).unwrap().contexts.iter().all(|it| it.findings.is_empty()));
        }
    }
}

#[test]
fn two_flats_whose_numbers_have_changed_places_are_two_addresses() {
    let (world, [one, other]) =
        (World::ideal(2), ["{street:Flat 2 14 High St}", "{street:Flat 14 2 High St}"]);
    world
        .create("a", &format!("Ann; uid=1; addresses=[{one}]"))
        .create("b", &format!("Ann; uid=1; addresses=[{other}]"));
    world.sync().assert_all([&format!("Ann; uid=1; addresses=[{one}, {other}]")]);
}
