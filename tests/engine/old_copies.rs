//! A copy that joins late has not heard of what users removed meanwhile.

use hubsync::config::FieldMap;
use hubsync::*;

use crate::world::*;

/// `a` has the best priority, but is down until the others have had this change.
fn meeting_an_old_copy(domain: Domain, old: &str, change: &str) -> World {
    let world = World::of(domain, [ideal(), ideal(), ideal()]);
    world.down("a").create("a", old).create("b", old).settle();
    world.edit("c", "Ada", change).settle().up("a").sync();
    world
}

#[test]
fn a_cleared_field_is_not_filled_again_and_the_old_value_is_shown() {
    let world = meeting_an_old_copy(Domain::contacts(), "Ada; uid=1; note=poet", "note=");
    world.assert_all(["Ada; uid=1"]).assert_lost(["a: note=poet"]).assert_quiet();
}

#[test]
fn a_removed_element_does_not_come_back() {
    let world =
        meeting_an_old_copy(Domain::contacts(), "Ada; uid=1; emails=[old@x, ada@x]", "emails=[ada@x]");
    world.assert_all(["Ada; uid=1; emails=[ada@x]"]).assert_lost(["a: emails=old@x"]).assert_quiet();
}

#[test]
fn a_cleared_member_of_a_group_does_not_come_back() {
    let weekly = "Ada; uid=1; start=2030-01-07; recurrence=weekly";
    let world = meeting_an_old_copy(Domain::calendar(), weekly, "recurrence=");
    world.assert_all(["Ada; uid=1; start=2030-01-07"]).assert_quiet();
}

#[test]
fn a_field_that_nobody_cleared_is_still_filled() {
    let world = World::ideal(2);
    world.down("a").create("a", "Ada; uid=1; note=poet").create("b", "Ada; uid=1; title=Dr").settle();
    world
        .edit("b", "Ada", "title=")
        .sync()
        .up("a")
        .sync()
        .assert_all(["Ada; uid=1; note=poet"])
        .assert_lost([]);
}

#[test]
fn a_row_restored_while_its_create_is_in_doubt_undoes_a_removal_only_in_a_conflict() {
    let (world, ada) =
        (World::new([ideal(), ideal().assigns_ids()]), "Ada; uid=1; note=poet; emails=[ada@x]");
    world.create("a", ada).settle().edit("a", "Ada", "note=; emails=").delete("b", "Ada");
    world.fail("b", memory::Fault::Answer(Outcome::Unknown)).sync().create("b", ada).sync();
    assert_eq!(world.about("b").conflicts.count + world.about("a").conflicts.count, 2);
    world.recover().assert_all([ada]).assert_quiet();
}

#[test]
fn a_row_that_outlived_its_record_where_nothing_is_written_joins_the_next_one() {
    let world = World::ideal(2);
    world.level("b", Level::OutboundOnly).create("b", "Ada; uid=1; note=poet").settle();
    world.delete("a", "Ada").settle().create("a", "Ada; uid=1").settle();
    world.assert_all(["Ada; uid=1; note=poet"]).assert_quiet();
}

#[test]
fn an_update_in_a_read_only_place_brings_a_deleted_copy_back() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world.level("b", Level::OutboundOnly).create("b", "Ada; uid=1; title=Engineer").settle();
        world.delete("a", "Ada").settle().scan().assert_holds("a hub", []);
        world.edit("b", "Ada", "title=Pilot").sync().assert_all(["Ada; uid=1; title=Pilot"]).assert_quiet();
    }
}

#[test]
fn a_new_mapping_is_no_edit_of_a_row_that_outlived_its_record() {
    let world = World::new([ideal(), basic()]);
    world.level("b", Level::OutboundOnly).create("b", "Ada; uid=1; job=Engineer").settle();
    world.delete("a", "Ada").settle().map("b", FieldMap::new("title").theirs("job")).settle().scan();
    world.assert_holds("a hub", []).assert_quiet();
}

#[test]
fn a_row_that_outlived_its_record_keeps_what_is_known_of_its_respellings() {
    let respell = |email: &Value| Value::from(email.unlabelled().as_text().unwrap().replace("a.b@", "ab@"));
    let respelling = ideal().alters(move |row| {
        let emails = Vec::from_iter(row.elements("emails").iter().map(respell));
        row.insert("emails", Value::list(emails));
    });
    let (world, ada) = (World::new([ideal(), respelling]), "Ada; uid=1; emails=[a.b@x]");
    world.bind("b", |binding| binding.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world.create("a", ada).settle().delete("a", "Ada").settle().create("a", ada).settle();
    world.edit("b", "Ada", "emails=").sync().assert_holds("a hub", ["Ada; uid=1"]);
}

#[test]
fn a_whole_value_replaces_a_cut_in_silence_unless_a_user_typed_the_cut() {
    for (first, lost) in [("math", 0), ("poet", 1)] {
        let world = World::new([ideal(), limited("note", Limit::new().chars(4))]);
        world.down("a").create("a", "Ada; uid=1; note=mathematics");
        world.create("b", &format!("Ada; uid=1; note={first}")).settle().edit("b", "Ada", "note=math").sync();
        world.up("a").sync().assert_holds("a hub", ["Ada; uid=1; note=mathematics"]);
        assert_eq!(world.report().conflicts().count(), lost, "after {first}");
    }
}

#[test]
fn a_row_that_outlives_a_second_record_behind_a_filter_still_makes_none() {
    let world = World::ideal(2);
    world.bind("a", |it| {
        let gives = config::Operations::CREATE | config::Operations::DELETE;
        it.max_level(Level::OutboundOnly).gives(gives).filter(Filter::equals("title", "Dr"))
    });
    world.create("a", "Ada; uid=1; title=Dr").settle().delete("b", "Ada").settle();
    world.create_as("b", "second", "Ada; uid=1; title=Ms").edit("a", "Ada", "title=Ms").settle();
    world.delete("b", "Ada").settle().edit("a", "Ada", "title=Dr").settle().assert_holds("b hub", []);
}

#[test]
fn a_clear_in_a_system_that_was_down_during_a_delete_is_not_undone_by_an_old_copy() {
    let world = World::ideal(3);
    world.bind("a", |it| it.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world.level("b", Level::OutboundOnly).create("b", "Ada; uid=1; note=poet").settle();
    world.edit("b", "Ada", "note=").down("b").delete("c", "Ada").sync().up("b").recover();
    world.assert_all(["Ada; uid=1"]).assert_quiet();
}

#[test]
fn a_row_that_takes_no_deletes_gets_the_edits_that_it_missed_when_a_delete_is_undone() {
    let world = World::ideal(3);
    world.bind("b", |it| it.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world.create("a", "Ada; uid=1; note=old").settle().down("b").down("c");
    world.edit("a", "Ada", "note=new").sync().delete("a", "Ada").sync().up("b").wait(HOUR).sync();
    world.edit("c", "Ada", "title=Dr").up("c").recover().assert_all(["Ada; uid=1; note=new; title=Dr"]);
}
