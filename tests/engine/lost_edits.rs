//! Edits to different cells all survive; in one cell the policy decides, and the loser is kept.

use hubsync::config::{Field, Policy, Winner};
use hubsync::memory::Fault;
use hubsync::store::JournalQuery;
use hubsync::*;
use serde_json::json;

use crate::world::*;

fn clash(world: &World) -> &World {
    world.create("a", "Ada; note=0; title=0").settle();
    world.edit("a", "Ada", "note=a; title=a").edit("b", "Ada", "note=b; title=b")
}

fn with(domain: Domain) -> World {
    World::of(domain, [ideal(), ideal()])
}

#[test]
fn edits_to_different_fields_merge_declared_or_not() {
    let world = World::ideal(3);
    world.create("a", "Ada; role=x").settle().edit("a", "Ada", "note=poet").edit("b", "Ada", "shoe=#5");
    world
        .edit("c", "Ada", "role=")
        .sync()
        .assert_all(["Ada; note=poet; shoe=#5"])
        .assert_lost([])
        .assert_quiet();
}

#[test]
fn the_same_edit_on_two_sides_is_no_conflict() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet").edit("b", "Ada", "note=poet").sync();
    world.assert_wrote("a b", 0).assert_lost([]).assert_quiet();
}

#[test]
fn the_better_priority_wins_and_the_loser_is_reported_and_journalled() {
    let world = World::ideal(2);
    let conflict = clash(&world).sync().about("b").conflicts.samples.remove(0);
    assert_eq!(
        [&*conflict.description, conflict.winner.as_str(), conflict.loser.as_str()],
        ["Ada", "a", "b"]
    );
    assert_eq!((conflict.kept, conflict.lost), (Some("a".into()), Some("b".into())));
    world.assert_all(["Ada; note=a; title=a"]).assert_lost(["b: note=b", "b: title=b"]).assert_quiet();
}

#[test]
fn a_bindings_priority_overrides_the_order_of_connectors() {
    let world = World::ideal(2);
    clash(world.bind("b", |binding| binding.priority(0))).sync().assert_all(["Ada; note=b; title=b"]);
}

#[test]
fn the_better_priority_wins_even_when_it_is_read_later() {
    let world = World::ideal(2);
    clash(&world).down("a").sync().up("a").sync();
    world.assert_all(["Ada; note=a; title=a"]).assert_lost(["b: note=b", "b: title=b"]).assert_quiet();
}

#[test]
fn a_later_edit_replaces_a_value_whatever_its_priority() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=a").sync().edit("b", "Ada", "note=b").sync();
    world.assert_all(["Ada; note=b"]).assert_lost([]).assert_quiet();
}

#[test]
fn a_cell_carries_the_best_priority_of_those_who_entered_its_value() {
    let world = World::ideal(3);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=same").edit("c", "Ada", "note=same");
    world.edit("b", "Ada", "note=other").down("a").down("b").sync().up("a").sync().up("b").sync();
    world.assert_all(["Ada; note=same"]).assert_lost(["b: note=other"]).assert_quiet();
}

#[test]
fn a_field_can_prefer_another_system() {
    let world = with(Domain::contacts().field("note", Field::single().policy(Policy::prefer(["b"]))));
    clash(&world).sync().assert_all(["Ada; note=b; title=a"]).assert_lost(["a: note=a", "b: title=b"]);
}

#[test]
fn the_latest_source_time_wins_and_without_one_priority_does() {
    for (a, b, winner) in
        [(Some(1), Some(2), "b"), (Some(2), Some(1), "a"), (Some(1), Some(1), "a"), (None, Some(2), "a")]
    {
        let world = with(Domain::contacts().policy(Policy::latest()));
        clash(&world);
        for (system, time) in [("a", a), ("b", b)] {
            let row = world.row(system, "Ada");
            time.into_iter()
                .for_each(|time| world.folder(system).set_modified(&row, Timestamp::from_micros(time)));
        }
        world.sync().assert_all([&format!("Ada; note={winner}; title={winner}")]).assert_quiet();
    }
}

#[test]
fn a_function_can_decide() {
    let world = with(Domain::contacts().policy(Policy::custom(|field, hub, incoming| {
        assert_eq!((hub.connector.as_str(), incoming.value), ("a", Some(&"b".into())));
        if *field == "title" { Winner::Incoming } else { Winner::Hub }
    })));
    clash(&world).sync().assert_all(["Ada; note=a; title=b"]).assert_quiet();
}

#[test]
fn clearing_a_field_conflicts_with_editing_it() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0").settle().edit("a", "Ada", "note=").edit("b", "Ada", "note=b").sync();
    world.assert_all(["Ada"]).assert_lost(["b: note=b"]).assert_quiet();
}

#[test]
fn adds_and_removes_in_a_set_all_survive() {
    let world = World::ideal(3);
    world.create("a", "Ada; phones=[1, 2, 3]").settle().edit("a", "Ada", "phones=[2, 3, 4]");
    world.edit("b", "Ada", "phones=[5, 3, 1]").sync();
    world.assert_all(["Ada; phones=[3, 4, 5]"]).assert_lost([]).assert_quiet();
}

#[test]
fn elements_are_known_by_their_normalised_keys() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "emails=[Ada@X]; phones=[(555) 12, ask]");
    world.edit("b", "Ada", "emails=[ada@x]; phones=[555-12, none]").sync();
    world.assert_holds("hub", ["Ada; emails=[Ada@X]; phones=[(555) 12, ask, none]"]).assert_quiet();
}

#[test]
fn repeats_of_one_number_pair_by_label() {
    let world = World::ideal(2);
    world.create("a", "Ada; phones=[1/home, 1/work]").settle().edit("a", "Ada", "phones=[1/work]");
    world.edit("b", "Ada", "phones=[1/work, 1/home, 2/cell]").sync();
    world.assert_all(["Ada; phones=[1/work, 2/cell]"]).assert_lost([]).assert_quiet();
}

#[test]
fn two_labels_for_one_number_conflict_in_that_element_alone() {
    let world = World::ideal(2);
    world.create("a", "Ada; phones=[1/home]").settle().edit("a", "Ada", "phones=[1/work]");
    world.edit("b", "Ada", "phones=[1/cell, 2/fax]").sync();
    world.assert_all(["Ada; phones=[1/work, 2/fax]"]).assert_lost(["b: phones=1 (cell)"]).assert_quiet();
}

#[test]
fn a_group_wins_or_loses_together() {
    let world = with(Domain::calendar());
    world.create("a", "Talk; start=2030-01-05; end=2030-01-09").settle().edit(
        "a",
        "Talk",
        "start=2030-01-08",
    );
    world.edit("b", "Talk", "end=2030-01-06; location=Hall").sync();
    assert_eq!(world.about("b").conflicts.samples[0].field, "schedule");
    world.assert_all(["Talk; start=2030-01-08; end=2030-01-09; location=Hall"]).assert_quiet();
}

#[test]
fn an_identity_is_copied_on_create_and_never_updated() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1").settle().edit("a", "Ada", "uid=2; note=poet").sync();
    world
        .assert_holds("b hub", ["Ada; uid=1; note=poet"])
        .assert_holds("a", ["Ada; uid=2; note=poet"])
        .assert_quiet();
}

#[test]
fn a_volatile_field_travels_only_with_real_changes_and_never_conflicts() {
    let world = World::ideal(2);
    world.create("a", "Ada; revision=r1").settle().edit("a", "Ada", "revision=r2").assert_quiet();
    world
        .edit("a", "Ada", "revision=r3; note=poet")
        .sync()
        .assert_holds("b", ["Ada; revision=r3; note=poet"]);
    world.edit("a", "Ada", "revision=r4; note=x").edit("b", "Ada", "revision=r5; title=Dr").sync();
    world.assert_lost([]).assert_quiet();
}

#[test]
fn every_kind_of_value_arrives_as_it_was_given() {
    let world = World::of(Domain::new("things"), [ideal(), basic()]);
    let times =
        "utc=2030-01-01T09:00:00Z; floating=2030-01-01T09:00:00; zoned=2030-01-01T09:00:00[Europe/Berlin]";
    let fields = crate::notation::record(
        "name",
        &format!("It; n=#-5; raw=bytes:x; parts={{a:b}}; list=[z, a]; {times}"),
    );
    let fields = fields.with("price", "0.10".parse::<Decimal>().unwrap()).with("flag", false);
    world.folder("a").add(fields.clone());
    assert_eq!(format!("{:?}", world.sync().assert_quiet().records("b")), format!("{:?}", [fields]));
}

#[test]
fn an_update_carries_its_version_its_changes_and_the_whole_row() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0; role=x").settle().edit("a", "Ada", "note=1; role=").sync();
    let [Write::Update(update)] = &world.writes("b")[..] else { panic!("{:?}", world.writes("b")) };
    assert_eq!(
        (&update.expected, &update.changes),
        (&Some("1".into()), &Patch::new().set("note", "1").clear("role"))
    );
    assert_eq!(update.fields, Record::from([("full_name", "Ada"), ("note", "1")]));
}

#[test]
fn an_edit_just_before_our_write_is_merged_after_the_mismatch() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet").edit_before_write("b", "Ada", "title=Dr");
    world.sync().assert_wrote("b", 2).assert_all(["Ada; note=poet; title=Dr"]).assert_quiet();
}

#[test]
fn a_system_that_checks_no_versions_is_read_again_before_a_write() {
    for versions in [Versions::None, Versions::Unchecked] {
        let world = World::new([ideal().versions(versions), ideal()]);
        let folder = world.create("a", "Ada").settle().edit("b", "Ada", "note=b").folder("a");
        world.system("b").just_before("poll", move || drop(folder.edit("Ada", [("note", "a")])));
        world.sync().assert_all(["Ada; note=a"]).assert_lost(["b: note=b"]).assert_quiet();
    }
}

#[test]
fn endless_mismatches_are_given_up_for_this_session() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet");
    (0..100).for_each(|_| _ = world.fail("b", Fault::Answer(Outcome::Mismatch)));
    assert!((2..=10).contains(&world.sync().writes("b").len()), "{}", world.writes("b").len());
    assert_eq!(world.about("b").failures.count, 1);
    world.up("b").wait(HOUR).sync().assert_all(["Ada; note=poet"]).assert_quiet();
}

#[test]
fn the_journal_tells_a_records_life_with_origins() {
    let world = World::ideal(2);
    world.create("a", "Ada; uid=1; note=0").create("b", "Ada; uid=1; note=0").create("a", "Bob").settle();
    let session = world.edit("b", "Ada", "note=1").sync().report().session;
    let record = world.delete("a", "Ada").settle().journal()[0].record;
    let read = |query: JournalQuery| world.hub().journal(USER, &query).unwrap();
    let life = read(JournalQuery::first(10).record(record));
    let last = json!({ "full_name": "Ada", "uid": "1", "note": "1" });
    assert_eq!(
        Vec::from_iter(life.iter().map(|(_, entry)| (entry.connector.as_str(), json!(entry.event)))),
        [
            ("a", json!({ "created": { "row": "Ada" } })),
            ("b", json!({ "joined": { "row": "Ada" } })),
            ("b", json!({ "changed": { "field": "note", "before": "0", "after": "1" } })),
            ("a", json!({ "deleted": { "fields": last, "rows": ["Ada", "Ada"], "contexts": [1, 2] } })),
        ]
    );
    assert_eq!(read(JournalQuery::first(10).session(session)), life[2..3]);
    assert_eq!(read(JournalQuery::first(1).record(record).after(life[0].0)), life[1..2]);
}

#[test]
fn systems_are_read_in_order_of_priority() {
    let world = World::ideal(3);
    let mut trace = world.bind("c", |binding| binding.priority(0)).sync().trace.get();
    trace.retain(|call| call.ends_with(".list"));
    assert_eq!(trace, ["c.list", "a.list", "b.list"]);
}

#[test]
fn a_policy_on_one_member_stands_for_its_group() {
    let world = with(Domain::calendar().field("end", Field::group("schedule").policy(Policy::prefer(["b"]))));
    world.create("a", "Talk; start=2030-01-05").settle().edit("a", "Talk", "start=2030-01-06");
    world.edit("b", "Talk", "start=2030-01-07").sync().assert_all(["Talk; start=2030-01-07"]).assert_quiet();
}

#[test]
fn a_number_removed_on_one_side_and_relabelled_on_another_is_a_conflict() {
    let world = World::ideal(2);
    world.create("a", "Ada; phones=[1/home, 2]").settle().edit("a", "Ada", "phones=[2]");
    world.edit("b", "Ada", "phones=[1/work, 2]").sync();
    world.assert_all(["Ada; phones=[2]"]).assert_lost(["b: phones=1 (work)"]).assert_quiet();
}

#[test]
fn an_edit_that_a_system_keeps_rejecting_is_not_undone_by_that_system() {
    let is_update = |write: &Write| matches!(write, Write::Update(_)).then(|| "locked".into());
    let world = World::new([ideal().rejects(is_update), ideal()]);
    world.create("a", "Ada; note=0").settle().edit("b", "Ada", "note=1").sync().edit("a", "Ada", "title=Dr");
    world.recover().assert_holds("b hub", ["Ada; note=1; title=Dr"]).assert_lost([]).assert_quiet();
}

#[test]
fn an_edit_hidden_under_our_own_unchecked_version_is_still_found() {
    let world = World::new([ideal(), ideal().versions(Versions::Unchecked)]);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet").edit_before_write("b", "Ada", "title=Dr");
    world.settle().assert_all(["Ada; note=poet; title=Dr"]).assert_quiet();
}

#[test]
fn a_delete_is_sent_before_a_create_that_may_need_its_room() {
    let world = World::ideal(2);
    world
        .create("a", "Ada")
        .create("a", "Bob")
        .settle()
        .edit("a", "Ada", "note=x")
        .delete("a", "Bob")
        .create("a", "Cy");
    assert!(matches!(world.sync().writes("b")[..], [Write::Delete(_), _, _]), "{:?}", world.writes("b"));
}
