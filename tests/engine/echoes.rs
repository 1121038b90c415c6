//! Our own writes come back, and must be told from a user's edits.

use hubsync::*;

use crate::world::*;

#[test]
fn defaults_added_by_a_versionless_system_cost_one_write_and_go_nowhere() {
    let world = World::new([ideal(), basic().adds_default("note", "").adds_default("role", "staff")]);
    world.create("a", "Ada").sync().assert_wrote("b", 1).assert_wrote("a", 0);
    world.assert_holds("a hub", ["Ada"]).assert_quiet();
}

#[test]
fn a_new_version_stamp_and_order_on_every_read_are_no_change() {
    let world = World::new([ideal().versions(Versions::Unchecked).without_feed().lists_ids(), ideal()]);
    let mut reads = 0;
    world.system("a").on_list(|page| {
        page.rows.iter_mut().for_each(|row| *row = Listed::Id(row.id().clone(), Some("listed".into())));
    });
    world.system("a").on_row(move |row| {
        reads += 1;
        let mut emails = row.fields.elements("emails").to_vec();
        emails.rotate_left(reads % 2);
        row.fields = row.fields.clone().with("emails", emails).with("revision", reads.to_string());
        row.version = Some(reads.to_string().into());
    });
    world.create("a", "Ada; emails=[one@x, two@x]").sync().assert_quiet().assert_quiet();
    world.edit("a", "Ada", "note=poet").sync().assert_wrote("b", 1).assert_wrote("a", 0).assert_quiet();
    assert_eq!(world.records("b")[0].text("note"), Some("poet"));
}

#[test]
fn an_echo_is_dropped_by_its_version_or_by_its_content() {
    for b in [ideal(), ideal().versions(Versions::None)] {
        let world = World::new([ideal(), b]);
        let b = world.create("a", "Ada").sync().sync().about("b");
        assert_eq!((b.echoes, b.taken.total()), (1, 0));
        assert_eq!(world.sync().about("b").echoes, 0);
    }
}

#[test]
fn an_echo_under_our_version_is_not_read() {
    let world = World::new([ideal(), ideal().lists_ids()]);
    assert_eq!(world.create("a", "Ada").sync().sync().calls("b.read"), 0);
}

#[test]
fn an_edit_on_top_of_a_pending_echo_is_taken() {
    for b in [ideal(), ideal().versions(Versions::None), basic()] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada").settle().edit("a", "Ada", "note=ours").sync();
        world.edit("b", "Ada", "note=theirs; title=Dr").sync();
        world.assert_all(["Ada; note=theirs; title=Dr"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn only_a_system_that_may_alter_is_read_back() {
    let world = World::new([ideal(), ideal(), ideal().drops("photo")]);
    world.create("a", "Ada").sync();
    assert_eq!((world.calls("b.read"), world.calls("c.read")), (0, 1));
}

#[test]
fn a_stored_row_in_the_receipt_saves_the_read_back() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    let folder = world.folder("b");
    world.system("b").on_write(move |outcomes| {
        if let [Outcome::Done(receipt)] = &mut outcomes[..] {
            receipt.stored = folder.get(&receipt.id);
        }
    });
    assert_eq!(world.create("a", "Ada; note=engines").sync().calls("b.read"), 0);
    world
        .edit("b", "Ada", "title=Dr")
        .sync()
        .assert_holds("a", ["Ada; note=engines; title=Dr"])
        .assert_quiet();
}

#[test]
fn an_edit_that_cannot_be_told_from_damage_is_left_on_both_sides() {
    let world = World::new([ideal(), ideal().drops("photo")]);
    let (folder, row) = (world.create("a", "Ada").settle().folder("b"), world.row("b", "Ada"));
    world.system("b").just_before("read", move || drop(folder.edit(row, [("note", "odd"), ("title", "Dr")])));
    world.edit("a", "Ada", "note=ours").sync().assert_wrote("b", 1);
    assert_eq!(world.about("b").unconfirmed.samples[0].fields, ["note"]);
    world.sync().assert_holds("a hub", ["Ada; note=ours; title=Dr"]);
    world.assert_holds("b", ["Ada; note=odd; title=Dr"]).assert_set_aside(["b: note=odd"]).assert_quiet();
}

#[test]
fn a_value_that_comes_back_wrong_with_no_version_is_not_sent_again() {
    let world = World::new([ideal(), basic().cuts("note", 3)]);
    let first = world.create("a", "Ada").settle().edit("a", "Ada", "note=engines").sync().writes("b").len();
    assert_eq!(first + world.sync().writes("b").len(), 1);
    world.assert_holds("a hub", ["Ada; note=engines"]).assert_holds("b", ["Ada; note=eng"]).assert_quiet();
}

#[test]
fn damage_seen_under_our_version_is_not_sent_again() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    world
        .create("a", "Ada")
        .settle()
        .edit("a", "Ada", "note=engines")
        .sync()
        .assert_wrote("b", 1)
        .assert_quiet();
}

#[test]
fn damage_first_seen_after_a_crash_does_not_spread() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b.cuts("note", 3).adds_default("role", "staff")]);
        world.create("a", "Ada; uid=1; note=engines").crash_after_writing("b").recover();
        world.assert_holds("a hub", ["Ada; uid=1; note=engines"]).assert_count("b", 1);
        world.edit("a", "Ada", "note=poetry").crash_after_writing("b").recover();
        world.assert_holds("a hub", ["Ada; uid=1; note=poetry"]).assert_quiet();
    }
}

#[test]
fn damage_to_any_member_of_a_group_that_we_sent_does_not_spread() {
    let b = basic().alters(|row| drop(row.insert("end", row.get("start").unwrap().clone())));
    let world = World::of(Domain::calendar(), [ideal(), b]);
    world.create("b", "Talk; start=2030-01-05; end=2030-01-09").settle().edit(
        "a",
        "Talk",
        "start=2030-01-06",
    );
    world.settle().assert_holds("a hub", ["Talk; start=2030-01-06; end=2030-01-09"]).assert_quiet();
}

#[test]
fn a_field_that_an_update_made_a_system_drop_stays_elsewhere() {
    let world = World::new([ideal(), ideal().drops("photo")]);
    world.create("b", "Ada; photo=bytes:x").settle().edit("a", "Ada", "note=poet").settle();
    world.assert_holds("a hub", ["Ada; photo=bytes:x; note=poet"]).assert_quiet();
}

#[test]
fn a_payload_from_before_our_write_undoes_nothing() {
    let world = World::ideal(2);
    world.create("b", "Ada; note=old").settle().edit("a", "Ada", "note=new").sync();
    let stale = Row::new("Ada", [("full_name", "Ada"), ("note", "old")]).version("1");
    world.system("b").announces([Change::Modify(stale.into())]);
    world.sync().assert_all(["Ada; note=new"]).assert_quiet();
}

#[test]
fn a_failed_read_back_does_not_let_damage_spread() {
    let world = World::new([ideal(), ideal().cuts("note", 3)]);
    world.create("a", "Ada; note=engines").system("b").refuse("read", ErrorKind::Retry);
    world
        .sync()
        .up("b")
        .settle()
        .assert_holds("a hub", ["Ada; note=engines"])
        .assert_count("b", 1)
        .assert_quiet();
}
