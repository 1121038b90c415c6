//! Bringing back a value that lost, and splitting a wrong join.

use super::*;
use crate::world::*;

fn last_conflict(world: &World) -> PastConflict {
    world.only_looks(|hub| hub.conflicts(USER, 1)).conflicts.remove(0)
}

#[test]
fn a_value_that_lost_comes_back_everywhere_and_that_can_be_undone() {
    let world = World::ideal(3);
    world.create("a", "Ada; note=0").settle().edit("a", "Ada", "note=1").edit("b", "Ada", "note=2").settle();
    let conflict = last_conflict(&world);
    assert_says(&conflict, r#"Ada: note: "2" from b lost to "1""#);
    assert_says(world.hub().bring_back(USER, conflict.id).unwrap(), r#"note: "1" -> "2""#);
    world.sync().assert_all(["Ada; note=2"]).assert_quiet();
    assert_eq!((conflict.fate, last_conflict(&world).fate), (Fate::Lost, Fate::Back));
    assert_eq!(world.undo().action, Action::BringBack);
    world.sync().assert_all(["Ada; note=1"]);
}

#[test]
fn an_element_comes_back_alone_and_a_group_whole() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world.create("a", "Tea; start=2030-01-05; end=2030-01-06; attendees=[x@x/0, y@y/0]").settle();
    world.edit("a", "Tea", "end=2030-01-09; attendees=[x@x/a, y@y/a]");
    world.edit("b", "Tea", "start=2030-01-01; attendees=[y@y/0]").settle();
    let conflicts = world.hub().conflicts(USER, 2).unwrap();
    assert!(!conflicts.has_more && world.hub().conflicts(USER, 1).unwrap().has_more);
    conflicts.conflicts.iter().for_each(|it| drop(world.hub().bring_back(USER, it.id).unwrap()));
    world.sync().assert_all(["Tea; start=2030-01-01; end=2030-01-06; attendees=[y@y/a]"]).assert_quiet();
}

#[test]
fn an_edit_that_was_set_aside_comes_back() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; note=0").settle().edit("a", "Ada", "note=1").crash_after_writing("b");
    world
        .edit("b", "Ada", "note=")
        .recover()
        .assert_holds("a hub", ["Ada; note=1"])
        .assert_holds("b", ["Ada"]);
    let conflict = last_conflict(&world);
    assert!(conflict.was_set_aside);
    world.hub().bring_back(USER, conflict.id).unwrap();
    world.sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_wrong_number_and_a_deleted_record_are_refused() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; uid=1; note=1")
        .create("b", "Ada; uid=1; note=2")
        .settle()
        .delete("a", "Ada")
        .settle();
    let refusal = |id: ConflictId| world.hub().bring_back(USER, id).unwrap_err();
    for number in ["0", "1", "99", "18446744073709551615"] {
        assert_says(refusal(number.parse().unwrap()), "is not on record");
    }
    let conflict = last_conflict(&world);
    assert_eq!((conflict.fate, &*conflict.description), (Fate::Deleted, "Ada"));
    assert_says(refusal(conflict.id), "undo the delete first");
}

const FATHER: &str = "Jo; uid=1; phones=[555]; title=Dr; note=father; emails=[old@x]";
const SON: &str = "Jo; uid=2; phones=[555, 777]; note=son; role=pupil";

#[test]
fn a_split_gives_each_side_its_own_values_and_its_own_later_edits() {
    let world = World::ideal(3);
    world.create("a", FATHER).create("b", SON).settle().assert_count("hub", 1);
    world.edit("a", "Jo", "title=Prof").edit("b", "Jo", "nickname=Junior").settle();
    let split = world.hub().split(USER, world.explain("Jo").record, None).unwrap();
    assert!(split.is_unmixed && split.connector == "b");
    let (father, son) = (FATHER.replace("Dr", "Prof"), format!("{SON}; nickname=Junior"));
    world.sync().assert_all([&father, &son]).assert_in_step().assert_quiet();
    assert_eq!(world.folder("b").get("Jo").unwrap().text("note"), Some("son"));
    assert_eq!(world.undo().kept[0].because, KeptBecause::Split);
    assert_says(world.hub().split(USER, split.remaining.record, None).unwrap_err(), "no join");
}

#[test]
fn the_split_of_a_join_by_identity_leaves_the_identity_to_one_record() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1").create("b", "Bob; uid=1").settle();
    world.hub().split(USER, world.explain("Ada").record, None).unwrap();
    world.sync().assert_holds("a hub", ["Ada; uid=1", "Bob"]);
}

#[test]
fn a_copy_is_not_split_off_and_a_join_older_than_the_journal_is_not_unmixed() {
    let world = World::ideal(3);
    let record = world.create("a", FATHER).create("b", SON).settle().explain("Jo").record;
    assert_says(world.hub().split(USER, record, Some(&"c".into())).unwrap_err(), "no item of c was joined");
    world.wait(DAY * 31).sync();
    assert_says(world.hub().split(USER, record, None).unwrap_err(), "name the system");
    assert_says(
        world.hub().split(USER, record, Some(&"b".into())).unwrap(),
        "correct the values of both by hand",
    );
    world.sync().assert_count("a b c hub", 2).assert_quiet();
}

#[test]
fn a_row_split_off_in_a_context_that_is_only_written_to_stays_out_of_the_hub() {
    let world = World::ideal(2);
    world.level("b", Level::InboundOnly).create("a", FATHER).create("b", SON).settle();
    assert_eq!(world.hub().split(USER, world.explain("Jo").record, None).unwrap().parted, None);
    world.sync().assert_holds("a hub", [FATHER]).assert_count("b", 2).assert_quiet();
}
