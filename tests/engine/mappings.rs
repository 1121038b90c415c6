//! Each system keeps its own names and codes, and changing a mapping harms no record.

use hubsync::config::{FieldMap, Mapping};
use hubsync::*;

use crate::world::*;

const WHOLE: &str = "Ada; emails=[ada@x]; note=engines";
const CUT: &str = "Ada; emails=[ada@x]; note=eng";

fn shout(revision: u32, suffix: &'static str) -> FieldMap {
    FieldMap::new("note").convert(
        revision,
        move |theirs| Some(format!("{}{suffix}", theirs.as_text()?.to_lowercase()).into()),
        move |hub| Some(hub.as_text()?.trim_end_matches(suffix).to_uppercase().into()),
    )
}

#[test]
fn renames_tables_and_functions_work_both_ways() {
    let cases = [
        (FieldMap::new("note").theirs("Memo"), "Ada; Memo=one", "Memo=two"),
        (FieldMap::new("note").table([("one", "I"), ("two", "II")]), "Ada; note=I", "note=II"),
        (FieldMap::new("note").table([("three", "III")]), "Ada; note=one", "note=two"),
        (shout(1, ""), "Ada; note=ONE", "note=TWO"),
    ];
    for (map, sent, edit) in cases {
        let world = World::ideal(2);
        world.map("b", map).create("a", "Ada; note=one").sync().assert_holds("b", [sent]).assert_quiet();
        world.edit("b", "Ada", edit).sync().assert_holds("a hub", ["Ada; note=two"]).assert_quiet();
    }
}

#[test]
fn a_table_that_merges_two_values_does_not_spread_the_loss() {
    let world = World::ideal(2);
    world.map("b", FieldMap::new("role").table([("left", "X"), ("retired", "X")]));
    world.create("a", "Ada; role=retired").sync().edit("b", "Ada", "note=poet").sync();
    world.assert_holds("a", ["Ada; role=retired; note=poet"]).assert_quiet();
}

#[test]
fn slots_hold_some_of_a_set_and_leave_the_rest_alone() {
    let world = World::ideal(2);
    world.map("b", FieldMap::new("phones").slot("Mobile", "cell").slot("Work", "work"));
    world.create("a", "Ada; phones=[1/cell, 2/fax]").sync().assert_holds("b", ["Ada; Mobile=1"]);
    world
        .edit("b", "Ada", "Mobile=3; Work=4")
        .sync()
        .assert_holds("a", ["Ada; phones=[3/cell, 2/fax, 4/work]"]);
    world
        .edit("b", "Ada", "Mobile=")
        .sync()
        .assert_holds("a", ["Ada; phones=[2/fax, 4/work]"])
        .assert_quiet();
}

#[test]
fn a_written_constant_is_never_read_and_a_read_constant_never_written() {
    let world = World::ideal(2);
    world
        .map("a", FieldMap::new("source").read_constant("hr"))
        .map("b", FieldMap::new("note").write_constant("Busy"));
    world.create("a", "Ada; note=secret").sync().assert_holds("b", ["Ada; note=Busy; source=hr"]);
    world
        .edit("b", "Ada", "note=Free; source=me")
        .sync()
        .assert_holds("a", ["Ada; note=secret"])
        .assert_quiet();
}

fn both(row: &Record) -> Option<Value> {
    Some(format!("{} {}", row.text("title")?, row.text("full_name")?).into())
}

#[test]
fn a_derived_field_follows_the_fields_that_it_is_made_of() {
    let derived = FieldMap::new("salute");
    for (system, map) in [("a", derived.clone().read_derived(1, both)), ("b", derived.write_derived(1, both))]
    {
        let world = World::ideal(2);
        world
            .map(system, map)
            .create("a", "Ada; title=Dr")
            .sync()
            .assert_holds("b", ["Ada; title=Dr; salute=Dr Ada"]);
        world.edit("a", "Ada", "title=Lady").sync().assert_holds("b", ["Ada; title=Lady; salute=Lady Ada"]);
        world.edit("b", "Ada", "title=Prof").settle().assert_holds("b", ["Ada; title=Prof; salute=Prof Ada"]);
        world.assert_holds("a", ["Ada; title=Prof"]).assert_quiet();
    }
}

#[test]
fn a_field_can_be_one_way_or_withheld() {
    for (level, sent, taken) in [
        (Level::InboundOnly, "Ada; note=a", "Ada; note=a"),
        (Level::OutboundOnly, "Ada", "Ada; note=b"),
        (Level::None, "Ada", "Ada; note=a"),
    ] {
        let world = World::ideal(2);
        world
            .map("b", FieldMap::new("note").level(level))
            .create("a", "Ada; note=a")
            .sync()
            .assert_holds("b", [sent]);
        world.edit("b", "Ada", "note=b").sync().assert_holds("a", [taken]).assert_quiet();
    }
}

#[test]
fn a_create_only_field_travels_once() {
    let world = World::ideal(2);
    world
        .map("b", FieldMap::new("note").create_only())
        .create("a", "Ada; note=0")
        .create("b", "Bob; note=0")
        .sync();
    world
        .assert_all(["Ada; note=0", "Bob; note=0"])
        .edit("a", "Ada", "note=1")
        .edit("b", "Bob", "note=1")
        .sync();
    world
        .assert_holds("a", ["Ada; note=1", "Bob; note=0"])
        .assert_holds("b", ["Ada; note=0", "Bob; note=1"])
        .assert_quiet();
}

#[test]
fn unlisted_fields_stay_where_they_are_even_in_the_whole_row_of_an_update() {
    let world = World::ideal(2);
    world.bind("b", |binding| binding.mapping(Mapping::new().keep(["full_name"]).only_listed()));
    world.create("b", "Ada; salary=#9").sync().edit("a", "Ada", "Eve; note=poet").sync();
    let [Write::Update(update)] = &world.writes("b")[..] else { panic!("{:?}", world.writes("b")) };
    assert_eq!(update.fields, Record::new().with("full_name", "Eve").with("salary", 9));
    world.assert_holds("a hub", ["Eve; note=poet"]).assert_quiet();
}

#[test]
fn a_context_can_replace_its_bindings_mapping() {
    let world = World::ideal(2);
    world.map("b", FieldMap::new("title").theirs("Job"));
    world.context("b", |context| context.mapping(Mapping::new().rename("note", "Memo")));
    world
        .create("a", "Ada; note=poet; title=Dr")
        .sync()
        .assert_holds("b", ["Ada; Memo=poet; title=Dr"])
        .assert_quiet();
}

#[test]
fn withholding_a_field_clears_it_nowhere_and_restoring_it_merges_as_in_a_join() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0").create("a", "Bob; note=0").settle();
    world.map("b", FieldMap::new("note").level(Level::None)).assert_quiet();
    world.edit("b", "Ada", "note=").edit("a", "Bob", "note=a").edit("b", "Bob", "note=b").settle();
    world.bind("b", |binding| binding).sync().assert_all(["Ada; note=0", "Bob; note=a"]);
    world.assert_lost(["b: note=b"]).assert_quiet();
}

#[test]
fn pointing_a_field_at_an_empty_column_fills_it_and_clears_nothing() {
    let world = World::ideal(2);
    let column = |name| {
        move |binding: Binding| {
            binding.mapping(Mapping::new().keep(["full_name"]).rename("note", name).only_listed())
        }
    };
    world.bind("b", column("Old")).create("a", "Ada; note=poet").settle().bind("b", column("New")).sync();
    world
        .assert_holds("a hub", ["Ada; note=poet"])
        .assert_holds("b", ["Ada; Old=poet; New=poet"])
        .assert_quiet();
}

#[test]
fn a_function_with_a_new_revision_is_applied_to_rows_that_have_not_changed() {
    let world = World::ideal(2);
    world.map("a", shout(1, "")).create("a", "Ada; note=ONE").settle().map("a", shout(2, "!")).sync();
    world.assert_holds("b hub", ["Ada; note=one!"]).assert_holds("a", ["Ada; note=ONE"]).assert_quiet();
}

#[test]
fn a_new_constant_is_written_to_existing_rows() {
    let world = World::ideal(2);
    world.map("b", FieldMap::new("role").write_constant("old")).create("a", "Ada").settle();
    world.map("b", FieldMap::new("role").write_constant("new")).sync();
    world.assert_holds("b", ["Ada; role=new"]).assert_holds("a hub", ["Ada"]).assert_quiet();
}

#[test]
fn a_field_that_a_system_stops_and_starts_declaring_is_cleared_nowhere() {
    let world = World::ideal(2);
    let holds =
        |fields: &[&str]| drop(world.system("b").memory.clone().declares(|all| all.fields(fields.to_vec())));
    world.create("a", "Ada; note=poet").settle();
    holds(&["full_name"]);
    world.edit("b", "Ada", "note=").sync().assert_holds("a hub", ["Ada; note=poet"]).assert_quiet();
    holds(&["full_name", "note"]);
    world.sync().assert_all(["Ada; note=poet"]).assert_quiet();
}

#[test]
fn a_default_that_a_system_added_does_not_spread_when_its_mapping_is_revised() {
    let world = World::new([ideal(), ideal().adds_default("role", "staff")]);
    let role =
        |revision| FieldMap::new("role").convert(revision, |it| Some(it.clone()), |it| Some(it.clone()));
    world.map("b", role(1)).create("a", "Ada").settle().map("b", role(2)).settle();
    world.assert_holds("a hub", ["Ada"]).assert_quiet();
}

#[test]
fn a_new_revision_of_a_mapping_does_not_spread_what_the_best_system_had_cut() {
    let note = |revision| {
        FieldMap::new("note").convert(revision, |theirs| Some(theirs.clone()), |hub| Some(hub.clone()))
    };
    for a in [ideal().cuts("note", 3), basic().cuts("note", 3), limited("note", Limit::new().chars(3))] {
        let world = World::new([a, ideal()]);
        world.map("a", note(1)).create("b", WHOLE).settle().map("a", note(2)).sync();
        world.assert_holds("b hub", [WHOLE]).assert_holds("a", [CUT]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn nor_does_it_when_the_mapping_is_revised_while_the_create_is_in_doubt() {
    let same =
        |revision| FieldMap::new("role").convert(revision, |it| Some(it.clone()), |it| Some(it.clone()));
    for system in [ideal, basic] {
        for known in [0, 1, 2] {
            let world = World::new([ideal(), system().adds_default("role", "staff")]);
            world.map("b", same(1));
            (0..known).for_each(|n| _ = world.create("a", &format!("Person {n}")).settle());
            world.create("a", "Ada; emails=[ada@x]").crash_after_writing("b").map("b", same(2)).recover();
            assert!(
                world.records("a").iter().all(|it| it.get("role").is_none()),
                "{known}: {}",
                world.report()
            );
        }
    }
}
