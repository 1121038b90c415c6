//! A system that is away for longer than the journal returns to a hub that has only hashes of its old values.

use hubsync::config::{Field, FieldMap, Mapping};
use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

fn stay_away(world: &World, system: &str) {
    world.wait(DAY * 40).sync().wait(DAY).sync().wait(DAY * 40).sync().up(system).wait(DAY).sync().sync();
}

/// It writes `020` as `+4420`.
fn respelling() -> MemoryConnector {
    let respell = |phone: &Value| Value::from(phone.unlabelled().as_text().unwrap().replace("020", "+4420"));
    basic().alters(move |row| {
        drop(row.insert("phones", Value::list(row.elements("phones").iter().map(respell))))
    })
}

#[test]
fn an_edit_that_brings_a_forgotten_record_back_is_not_undone_by_a_row_that_outlived_it() {
    let world = World::ideal(3);
    world.create("a", "Ada; note=poet; title=Ms; phones=[555, 666]").settle().level("a", Level::OutboundOnly);
    world.down("b").edit("b", "Ada", "note=; title=Dr; phones=[555]").delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.assert_holds("b c hub", ["Ada; title=Dr; phones=[555]"]).assert_lost([]);
}

#[test]
fn a_value_left_as_found_is_journalled_whole_when_a_forgotten_record_is_deleted() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; emails=[ada@x]; note=one").fail("b", Fault::ReplyLostAfter(1)).sync();
    world.edit("b", "Ada", "note=mine").wait(HOUR).sync().assert_set_aside(["b: note=mine"]);
    world.down("b").delete("a", "Ada").sync();
    stay_away(&world, "b");
    world.assert_all([]).assert_lost(["b: note=mine"]);
}

#[test]
fn an_edit_that_is_not_taken_stands_and_a_respelt_element_still_goes() {
    let world = World::new([ideal(), respelling()]);
    world.level("b", Level::InboundOnly).create("a", "Ada; phones=[555, 020 7946 0001]").settle();
    world
        .down("b")
        .edit("b", "Ada", "phones=[555, +4420 7946 0001, 777]")
        .edit("a", "Ada", "phones=[555]")
        .sync();
    stay_away(&world, "b");
    world.assert_holds("b", ["Ada; phones=[555, 777]"]).assert_holds("a hub", ["Ada; phones=[555]"]);
}

#[test]
fn an_unseen_copy_does_not_bring_a_removed_element_back_in_its_own_spelling() {
    let world = World::new([ideal(), respelling()]);
    world.create("a", "Ada; emails=[ada@x]; phones=[020 7946 0001]").crash_after_writing("b").down("b");
    world.edit("a", "Ada", "phones=[555]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all(["Ada; emails=[ada@x]; phones=[555]"]);
}

#[test]
fn an_edit_of_an_unseen_copy_is_left_as_found_where_the_hub_may_no_longer_write() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; emails=[ada@x]; note=one").fail("b", Fault::ReplyLostAfter(1)).sync().down("b");
    world.edit("b", "Ada", "note=mine").edit("a", "Ada", "note=two").level("b", Level::OutboundOnly).sync();
    world.wait(DAY * 40).sync().wait(DAY).sync().up("b").wait(DAY).sync();
    assert_eq!(world.about("b").unconfirmed.count, 1, "{}", world.report());
}

#[test]
fn a_row_that_outlived_a_forgotten_record_does_not_spread_its_own_spelling_when_the_record_returns() {
    let world = World::new([ideal(), ideal(), respelling()]);
    world.create("a", "Ada; emails=[ada@x]; phones=[020 7946 0001]").settle();
    world.down("b").down("c").edit("b", "Ada", "note=back").delete("a", "Ada").sync();
    stay_away(&world, "b");
    world.up("c").wait(DAY).sync().sync();
    world.assert_holds("a b hub", ["Ada; emails=[ada@x]; phones=[020 7946 0001]; note=back"]);
}

#[test]
fn its_own_spelling_is_kept_where_the_row_that_brings_the_record_back_never_had_the_element() {
    let world = World::new([ideal(), basic().alters(|row| drop(row.remove("phones"))), respelling()]);
    world.create("a", "Ada; emails=[ada@x]; phones=[020 7946 0001]").settle();
    world.down("b").down("c").edit("b", "Ada", "note=back").delete("a", "Ada").sync();
    stay_away(&world, "b");
    world.up("c").wait(DAY).sync().sync();
    world.assert_holds("c hub", ["Ada; emails=[ada@x]; phones=[+4420 7946 0001]; note=back"]);
}

#[test]
fn a_row_that_outlived_a_forgotten_record_is_not_doubled_when_the_person_is_added_again() {
    let world = World::ideal(3);
    world
        .create("a", "Ada; emails=[ada@x]")
        .settle()
        .bind("c", |it| it.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world
        .down("a")
        .delete("a", "Ada")
        .create_as("a", "again", "Ada; emails=[ada@x]; note=new")
        .delete("b", "Ada")
        .sync();
    stay_away(&world, "a");
    world.assert_all(["Ada; emails=[ada@x]; note=new"]);
}

#[test]
fn a_clear_made_while_away_loses_in_the_open_to_a_record_that_was_forgotten_and_made_again() {
    let world = World::ideal(3);
    world.create("a", "Ada; emails=[ada@x]; note=poet").settle().down("c").edit("c", "Ada", "note=");
    world.delete("a", "Ada").sync().wait(DAY * 40).sync().wait(DAY).sync().wait(DAY * 40).sync();
    world.create_as("b", "anew", "Ada; emails=[ada@x]; note=countess").sync().up("c").wait(DAY).settle();
    world.assert_all(["Ada; emails=[ada@x]; note=countess"]).assert_lost(["c: note="]);
}

#[test]
fn what_a_system_made_of_an_unseen_update_does_not_bring_a_forgotten_record_back() {
    let world = World::new([ideal(), respelling()]);
    world.create("a", "Ada; phones=[555]").settle().edit("a", "Ada", "phones=[020 7946 0001]");
    world.crash_after_writing("b").down("b").delete("a", "Ada").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all([]).assert_lost(["b: phones=+4420 7946 0001"]);
}

#[test]
fn a_record_is_forgotten_although_all_that_a_system_may_have_is_a_create_in_doubt() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; note=secret")
        .crash_after_writing("b")
        .down("b")
        .delete("a", "Ada")
        .wait(HOUR)
        .sync();
    world.wait(DAY * 40).sync().wait(DAY).sync().wait(DAY * 40).sync();
    let context = world
        .store
        .ledger(&USER.into())
        .unwrap()
        .unwrap()
        .contexts()
        .find(|it| *it.connector == "b")
        .unwrap()
        .id;
    let kept = world
        .store
        .load(
            &USER.into(),
            &store::Lookup::Marked { context, mark: store::Mark::InDoubt, after: None, limit: 9 },
        )
        .unwrap();
    assert!(kept.len() == 1 && !serde_json::to_string(&kept).unwrap().contains("secret"));
    world.up("b").wait(DAY).sync().sync().assert_all([]);
}

#[test]
fn an_unseen_update_does_not_bring_a_forgotten_record_back() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; note=one")
        .settle()
        .edit("a", "Ada", "note=two")
        .crash_after_writing("b")
        .down("b");
    world.delete("a", "Ada").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all([]).assert_lost([]);
}

#[test]
fn an_element_that_was_removed_while_away_does_not_return_unmentioned_under_a_newer_label() {
    let world = World::ideal(3);
    world.create("a", "Ada; phones=[555/home, 666]").settle().down("b").edit("b", "Ada", "phones=[666]");
    world
        .edit("c", "Ada", "phones=[555/work, 666]")
        .sync()
        .level("a", Level::OutboundOnly)
        .delete("c", "Ada")
        .sync();
    stay_away(&world, "b");
    world.assert_holds("b c hub", ["Ada; phones=[666]"]).assert_lost(["a: phones=555 (work)"]);
}

#[test]
fn nor_does_it_return_with_an_old_row_that_joins_anew() {
    let world = World::ideal(3);
    world.create("a", "Ada; uid=1; phones=[555, 666]").settle().down("b").edit("b", "Ada", "phones=[666]");
    world
        .bind("c", |it| it.gives(config::Operations::UPDATE | config::Operations::DELETE))
        .delete("c", "Ada")
        .sync();
    world.create_as("c", "again", "Ada; uid=1; phones=[555, 666]");
    stay_away(&world, "b");
    world.assert_all(["Ada; uid=1; phones=[666]"]).assert_lost(["c: phones=555"]);
}

#[test]
fn a_respelt_copy_of_a_create_in_doubt_does_not_bring_a_forgotten_record_back() {
    let world = World::new([ideal(), respelling()]);
    world
        .create("a", "Ada; emails=[ada@x]; note=poet; phones=[020 7946 0001]")
        .crash_after_writing("b")
        .down("b");
    world.delete("a", "Ada").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all([]).assert_lost(["b: phones=+4420 7946 0001"]);
}

#[test]
fn a_restored_row_that_cannot_bring_a_forgotten_record_back_leaves_it_to_one_that_can() {
    let world = World::ideal(3);
    world.create_as("c", "ada", "Ada; note=poet; phones=[555, 666]").settle();
    world.bind("c", |it| it.gives(config::Operations::UPDATE | config::Operations::DELETE));
    world
        .down("b")
        .edit("b", "Ada", "phones=[666]")
        .delete("c", "Ada")
        .sync()
        .wait(DAY * 40)
        .sync()
        .wait(DAY)
        .sync();
    world.create_as("c", "ada", "Ada; note=poet; title=Dr; phones=[555, 666]");
    stay_away(&world, "b");
    world.assert_holds("a b hub", ["Ada; note=poet; phones=[666]; title=Dr"]);
}

#[test]
fn a_row_that_outlives_a_record_which_was_forgotten_under_a_hold_is_not_doubled() {
    let world = World::ideal(3);
    world.create("a", "Ada; uid=1").create("a", "Bob").settle();
    world.bind("b", |it| it.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world.delete("a", "Ada").delete("a", "Bob").delete("c", "Ada").sync().down("c");
    let hold = world.wait(DAY * 40).sync().wait(DAY).sync().report().holds().next().unwrap().batch;
    world.hub().approve(USER, hold).unwrap();
    world.sync().sync().create_as("c", "again", "Ada; uid=1").up("c").recover();
    world.assert_holds("b", ["Ada; uid=1", "Bob"]);
}

#[test]
fn a_row_that_cannot_be_told_from_our_write_does_not_make_a_sure_edit_elsewhere_lose() {
    let world = World::new([ideal(), respelling(), ideal()]);
    world.create("a", "Ada; phones=[555]").settle().down("c").edit("a", "Ada", "phones=[020 7946 0001]");
    world
        .crash_after_writing("b")
        .down("b")
        .edit("c", "Ada", "title=Dr")
        .delete("a", "Ada")
        .wait(HOUR)
        .sync();
    stay_away(&world, "b");
    world.up("c").wait(DAY).sync().sync().assert_all(["Ada; phones=[555]; title=Dr"]);
}

#[test]
fn a_row_that_fails_a_filter_does_not_stand_in_for_a_forgotten_record() {
    let world = World::ideal(3);
    world.filter("c", !Filter::equals("title", "Spy"));
    world.create("a", "Ada; uid=1; note=poet; phones=[555]").settle().down("a").edit(
        "a",
        "Ada",
        "note=; title=Dr",
    );
    world
        .delete("c", "Ada")
        .create_as("c", "again", "Ada; uid=1; note=mine; title=Spy")
        .delete("b", "Ada")
        .sync();
    stay_away(&world, "a");
    assert_eq!(world.records("hub")[0].elements("phones").len(), 1, "{:?}", world.records("hub"));
    assert_eq!(world.records("hub")[0].get("note"), None);
}

/// Long enough for the journal to lose all that has happened.
fn forget(world: &World) -> &World {
    world.wait(DAY * 40).sync().wait(DAY).sync().wait(DAY * 40).sync()
}

#[test]
fn a_copy_that_a_filter_had_paused_outlives_a_forgotten_record() {
    let world = World::ideal(3);
    world.filter("c", !Filter::equals("title", "Spy")).create("a", "Ada").settle();
    world.edit("a", "Ada", "title=Spy").settle().down("b").delete("a", "Ada").sync();
    forget(&world).scan();
    stay_away(&world, "b");
    world.assert_holds("c", ["Ada"]).assert_holds("a b hub", []);
}

#[test]
fn an_old_value_is_still_known_after_a_filter_has_dropped_the_first_reading() {
    let world = World::ideal(2);
    world.filter("a", !Filter::equals("title", "Spy")).create("a", "Ada; note=one").settle();
    world.down("a").edit("a", "Ada", "note=mine; title=Spy").edit("b", "Ada", "note=two").sync();
    stay_away(&world, "a");
    world.edit("a", "Ada", "note=one; title=").settle().assert_all(["Ada; note=two"]).assert_lost([]);
}

#[test]
fn a_cleared_member_of_a_group_is_not_filled_by_a_row_that_outlived_the_record() {
    let domain = Domain::contacts().field("note", Field::group("pair")).field("title", Field::group("pair"));
    let world = World::of(domain, [ideal(), ideal(), ideal()]);
    world.create("a", "Ada; note=poet; title=Ms").settle().level("a", Level::OutboundOnly);
    world.down("b").edit("b", "Ada", "note=").delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.assert_holds("b c hub", ["Ada; title=Ms"]).assert_lost([]);
}

#[test]
fn a_removal_loses_a_conflict_to_a_row_that_brought_the_forgotten_record_back_first() {
    let world = World::ideal(3);
    world.create("a", "Ada; phones=[555, 666]").settle().down("a").down("b");
    world.edit("a", "Ada", "phones=[555]").edit("b", "Ada", "title=Dr").delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.up("a").recover().assert_all(["Ada; phones=[555, 666]; title=Dr"]).assert_lost(["a: phones="]);
}

#[test]
fn a_cut_value_under_a_mapping_does_not_spread_when_its_record_is_filled_again() {
    let cut = |row: &mut Record| {
        if let Some(memo) = row.text("Memo").map(|it| it[..4].to_owned()) {
            row.insert("Memo", memo);
        }
    };
    let world = World::new([ideal().alters(cut), ideal(), ideal()]);
    let mapped = |it: Binding| it.mapping(Mapping::new().field(FieldMap::new("note").theirs("Memo")));
    world.bind("a", mapped).create("c", "Ada; note=poet and more").settle();
    world
        .bind("a", |it| mapped(it).max_level(Level::OutboundOnly))
        .down("b")
        .edit("b", "Ada", "title=Dr")
        .delete("c", "Ada")
        .sync();
    stay_away(&world, "b");
    world.assert_holds("b c hub", ["Ada; note=poet and more; title=Dr"]);
}

#[test]
fn each_of_two_late_copies_is_tied_to_the_create_that_made_it() {
    let world = World::new([basic(), ideal()]);
    world.create("b", "Ada; emails=[ada@x]; note=one; role=x; title=Ms").fail("a", Fault::Late).sync();
    world.edit("b", "Ada", "title=Dr").fail("a", Fault::Late).wait(DAY).sync().down("a");
    world.system("a").land_late_writes();
    world.edit("b", "Ada", "note=two; title=Prof").sync();
    stay_away(&world, "a");
    world.assert_holds("b hub", ["Ada; emails=[ada@x]; note=two; role=x; title=Prof"]);
}

#[test]
fn a_respelling_of_a_removed_element_does_not_spread_once_edits_are_taken() {
    let world = World::new([ideal(), respelling()]);
    world.level("b", Level::InboundOnly).create("a", "Ada; phones=[020 7946 0001]").settle();
    world
        .edit("b", "Ada", "phones=[+4420 7946 0001, 777]")
        .settle()
        .down("b")
        .edit("a", "Ada", "phones=[555]")
        .sync();
    stay_away(world.level("b", Level::Full), "b");
    world.assert_holds("a hub", ["Ada; phones=[555, 777]"]);
}

#[test]
fn a_users_own_row_is_not_deleted_for_the_copy_of_a_forgotten_create() {
    let world = World::new([ideal(), ideal().declares(|_| Capabilities::new().keyed_creates())]);
    world
        .fail("b", Fault::Late)
        .fail("b", Fault::Late)
        .create("a", "Ada; uid=1; note=one; role=x; title=Ms")
        .sync();
    world.down("b").delete("a", "Ada").sync().create("b", "Ada; uid=1; note=two; role=y; title=Dr");
    stay_away(&world, "b");
    world.assert_all(["Ada; uid=1; note=two; role=y; title=Dr"]);
}

#[test]
fn an_element_that_was_removed_in_its_systems_own_spelling_stays_out_of_a_record_that_is_filled_again() {
    let world = World::new([ideal(), respelling(), ideal()]);
    world.create("a", "Ada; phones=[555, 020 7946 0001]").settle().level("a", Level::OutboundOnly);
    world.down("b").edit("b", "Ada", "phones=[555]").delete("c", "Ada").sync();
    stay_away(&world, "b");
    // No hash shows which element was respelt, so the row that still has it loses in the open.
    world.assert_holds("b c hub", ["Ada; phones=[555]"]).assert_lost(["a: phones=020 7946 0001"]);
}

#[test]
fn a_declared_cut_in_a_very_late_copy_does_not_spread() {
    let world = World::new([basic().declares(|it| it.exact().limit("note", Limit::new().chars(4))), ideal()]);
    world.create("b", "Ada; emails=[ada@x]; note=poet and more; title=Ms").fail("a", Fault::Late).sync();
    world.fail("a", Fault::Answer(Outcome::Rejected("full".into()))).wait(DAY * 2).sync().down("a");
    world.system("a").land_late_writes();
    stay_away(&world, "a");
    world.assert_holds("b hub", ["Ada; emails=[ada@x]; note=poet and more; title=Ms"]).assert_lost([]);
}

#[test]
fn a_damaged_element_does_not_spread_to_a_row_that_was_never_sent_it() {
    let bare = |phone: &Value| Value::from(Record::new().with("value", phone.unlabelled()));
    let unlabel = move |row: &mut Record| {
        drop(row.insert("phones", Value::list(row.elements("phones").iter().map(bare))))
    };
    let world = World::new([ideal().alters(unlabel), basic().alters(|_| ()), ideal()]);
    world.create("c", "Ada; phones=[555]").settle().down("b").edit("b", "Ada", "title=Dr");
    world.edit("c", "Ada", "phones=[555, 666/home]").sync().sync();
    world.level("a", Level::OutboundOnly).delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.assert_holds("b c hub", ["Ada; phones=[555]; title=Dr"]);
}

#[test]
fn a_clear_made_while_away_is_a_rival_of_a_later_value_that_outlived_the_record() {
    let world = World::ideal(3);
    world.create("a", "Ada; note=one").settle().down("b").edit("b", "Ada", "note=");
    world.edit("a", "Ada", "note=two").sync().down("a").delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.up("a").recover().assert_all(["Ada"]).assert_lost(["a: note=two"]);
}

#[test]
fn rejecting_the_clears_of_a_system_that_was_long_away_brings_no_deleted_record_back() {
    let world = World::ideal(2);
    (0..8).for_each(|n| _ = world.create("a", &format!("P{n}; note=one; title=Ms")));
    forget(world.settle().down("a").edit("b", "P0", "note=two").sync()).delete("b", "P0").sync();
    (0..8).for_each(|n| _ = world.edit("a", &format!("P{n}"), "title="));

    let hold = world.up("a").wait(DAY).sync().report().holds().next().unwrap().batch;
    world.hub().reject(USER, hold).unwrap();
    world.sync().sync().assert_all(
        ["P1", "P2", "P3", "P4", "P5", "P6", "P7"]
            .map(|name| format!("{name}; note=one; title=Ms"))
            .each_ref()
            .map(String::as_str),
    );
}

#[test]
fn an_edit_made_while_away_is_no_rival_of_an_older_value_that_outlived_the_record() {
    let world = World::ideal(3);
    world.create("a", "Ada; note=zero").settle().down("a").edit("c", "Ada", "note=one").sync().sync();
    world.down("b").edit("b", "Ada", "note=three").delete("c", "Ada").sync();
    stay_away(&world, "b");
    world.up("a").recover().assert_all(["Ada; note=three"]).assert_lost([]);
}

#[test]
fn a_declared_cut_in_a_very_late_copy_does_not_beat_a_newer_value() {
    let world = World::new([basic().declares(|it| it.exact().limit("note", Limit::new().chars(4))), ideal()]);
    world.create("b", "Ada; emails=[ada@x]; note=poet and more; title=Ms").fail("a", Fault::Late).sync();
    world.fail("a", Fault::Answer(Outcome::Rejected("full".into()))).wait(DAY * 2).sync().down("a");
    world.edit("b", "Ada", "note=countess").sync().system("a").land_late_writes();
    stay_away(&world, "a");
    world.assert_holds("b hub", ["Ada; emails=[ada@x]; note=countess; title=Ms"]);
    world
        .assert_holds("a", ["Ada; emails=[ada@x]; note=coun; title=Ms"])
        .assert_lost(["a: note=poet"])
        .assert_quiet();
}

#[test]
fn a_clear_in_an_account_that_was_removed_is_a_rival_of_a_later_value_too() {
    let world = World::ideal(3);
    let connect = |systems: &[&str]| world.accounts(systems.iter().map(|&system| Account::new(system, USER)));
    world.create("a", "Ada; note=one").settle();
    connect(&["a", "c"]).sync().edit("b", "Ada", "note=");
    world.edit("a", "Ada", "note=two").sync().down("a").delete("c", "Ada").sync();
    world.wait(DAY * 40).sync().wait(DAY).sync();
    connect(&["a", "b", "c"]).sync().sync();
    world.up("a").recover().assert_all(["Ada"]).assert_lost(["a: note=two"]);
}

#[test]
fn an_unseen_update_does_not_bring_a_removed_element_back_in_its_own_spelling() {
    let world = World::new([ideal(), respelling()]);
    world.create("a", "Ada; phones=[555]").settle().edit("a", "Ada", "phones=[555, 020 7946 0001]");
    world.crash_after_writing("b").down("b").edit("a", "Ada", "phones=[555, 666]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all(["Ada; phones=[555, 666]"]).assert_lost(["b: phones=+4420 7946 0001"]);
}

#[test]
fn an_older_element_that_is_gone_beside_the_spelling_of_a_forgotten_one_is_left_as_found() {
    let world = World::new([ideal(), respelling()]);
    world.create("a", "Ada; phones=[444, 555]").settle().edit("a", "Ada", "phones=[444, 555, 020 7946 0001]");
    world.crash_after_writing("b").down("b").edit("b", "Ada", "phones=[555, +4420 7946 0001]");
    world.edit("a", "Ada", "phones=[444, 555]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_holds("b", ["Ada; phones=[555]"]).assert_holds("a hub", ["Ada; phones=[444, 555]"]);
    world.assert_lost(["b: phones=+4420 7946 0001"]).assert_quiet();
}

#[test]
fn a_users_new_element_is_no_spelling_of_one_that_the_row_had_before_an_unseen_update() {
    let world = World::new([ideal(), respelling()]);
    world.create("a", "Ada; phones=[555, 020 7946 0001]").settle();
    world.edit("a", "Ada", "phones=[555, 020 7946 0001, 666]").crash_after_writing("b").down("b");
    world.edit("b", "Ada", "phones=[555, +4420 7946 0001, 666, 777]");
    world.edit("a", "Ada", "phones=[555, 666]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_holds("b", ["Ada; phones=[555, 666, 777]"]).assert_quiet();
}

/// It writes `@old` as `@new`. Unlike a number, an e-mail address is sent in the hub's spelling every time.
fn renaming_hosts() -> MemoryConnector {
    let rename = |email: &Value| Value::from(email.unlabelled().as_text().unwrap().replace("@old", "@new"));
    ideal()
        .alters(move |row| drop(row.insert("emails", Value::list(row.elements("emails").iter().map(rename)))))
}

#[test]
fn an_older_element_that_an_unseen_update_sent_in_our_spelling_was_removed_by_nobody() {
    let world = World::new([ideal(), renaming_hosts()]);
    world.create("a", "Ada; emails=[ada@old]").settle().edit("a", "Ada", "emails=[ada@old, al@old]");
    world.crash_after_writing("b").down("b").edit("a", "Ada", "emails=[ada@old]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_holds("a hub", ["Ada; emails=[ada@old]"]).assert_holds("b", ["Ada; emails=[ada@new]"]);
    world.assert_lost(["b: emails=al@new"]).assert_quiet();
}

#[test]
fn a_users_new_element_is_no_spelling_of_an_older_one_that_was_sent_in_our_spelling() {
    let world = World::new([ideal(), renaming_hosts()]);
    world.create("a", "Ada; emails=[ada@x, ada@old]").settle();
    world.edit("a", "Ada", "emails=[ada@x, ada@old, al@x]").crash_after_writing("b").down("b");
    world.edit("b", "Ada", "emails=[ada@x, ada@new, al@x, mine@x]");
    world.edit("a", "Ada", "emails=[ada@x, al@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_lost([]).assert_holds("b", ["Ada; emails=[ada@x, al@x, mine@x]"]);
    world.assert_set_aside(["b: emails=[ada@x, ada@new, al@x, mine@x]"]).assert_quiet();
}

#[test]
fn an_unseen_update_of_a_set_that_is_kept_as_one_text_does_not_bring_a_removed_element_back() {
    let respell =
        |row: &mut Record| drop(row.insert("phones", row.text("phones").unwrap().replace("020", "+4420")));
    let text = |phone: &Value| phone.unlabelled().as_text().unwrap_or_default().to_owned();
    let joined = FieldMap::new("phones").convert(
        1,
        |theirs| Some(Value::list(theirs.as_text()?.split('&'))),
        move |hub| Some(Vec::from_iter(hub.elements().iter().map(text)).join("&").into()),
    );
    let world = World::new([ideal(), basic().alters(respell)]);
    world.map("b", joined).create("a", "Ada; phones=[555]").settle();
    world.edit("a", "Ada", "phones=[555, 020 7946 0001]").crash_after_writing("b").down("b");
    world.edit("a", "Ada", "phones=[555, 666]").wait(HOUR).sync();
    stay_away(&world, "b");
    world
        .assert_holds("a hub", ["Ada; phones=[555, 666]"])
        .assert_holds("b", ["Ada; phones=555&+4420 7946 0001&666"]);
    world.assert_set_aside(["b: phones=[555, +4420 7946 0001]"]).assert_quiet();
}

#[test]
fn a_users_new_element_stays_beside_older_ones_that_were_respelt_together() {
    let world = World::new([ideal(), renaming_hosts()]);
    world.create("a", "Ada; emails=[ada@old, bo@old]").settle();
    world.edit("a", "Ada", "emails=[ada@old, bo@old, al@x]").crash_after_writing("b").down("b");
    world.edit("b", "Ada", "emails=[ada@new, bo@new, al@x, mine@x]");
    world.edit("a", "Ada", "emails=[bo@old, al@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    assert!(world.assert_lost([]).records("b")[0].to_string().contains("mine@x"));
}

#[test]
fn a_users_new_element_stays_beside_an_older_one_after_an_update_that_was_not_read_back() {
    let world = World::new([ideal(), renaming_hosts()]);
    world.create("a", "Ada; emails=[ada@x, ada@old]").settle();
    world.system("b").refuse("read", ErrorKind::Retry);
    world.edit("a", "Ada", "emails=[ada@x, ada@old, al@x]").sync().down("b");
    world.edit("b", "Ada", "emails=[ada@x, ada@new, al@x, mine@x]");
    world.edit("a", "Ada", "emails=[ada@x, al@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_holds("b", ["Ada; emails=[ada@x, al@x, mine@x]"]);
}

#[test]
fn an_element_that_was_removed_twice_does_not_stay_in_its_old_spelling() {
    let world = World::new([ideal(), renaming_hosts()]);
    world.create("a", "Ada; emails=[ada@x, ada@old]").settle().edit("a", "Ada", "emails=[ada@x]").settle();
    world.edit("a", "Ada", "emails=[ada@x, ada@old]").crash_after_writing("b").down("b");
    world.edit("a", "Ada", "emails=[ada@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all(["Ada; emails=[ada@x]"]).assert_lost(["b: emails=ada@new"]);
}

#[test]
fn a_forgotten_element_that_an_unseen_update_found_room_for_does_not_stay_in_its_own_spelling() {
    let keep_two =
        |row: &mut Record| drop(row.insert("emails", Value::list(row.elements("emails").iter().take(2))));
    let world = World::new([ideal(), renaming_hosts().alters(keep_two)]);
    world.create("a", "Ada; emails=[ada@x, ada@y, ada@old]").settle();
    world.edit("a", "Ada", "emails=[ada@x, ada@old]").crash_after_writing("b").down("b");
    world.edit("a", "Ada", "emails=[ada@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    world.assert_all(["Ada; emails=[ada@x]"]);
}

/// Its own element may be its spelling of the forgotten one, and the new one then a user's.
#[test]
fn a_new_element_beside_one_that_the_system_added_is_left_as_found_after_an_unseen_update() {
    let keep_two_and_own = |row: &mut Record| {
        let theirs = row.elements("emails").iter().filter(|it| it.as_text() != Some("own@b")).take(2);
        row.insert("emails", Value::list(theirs.cloned().chain(["own@b".into()])));
    };
    let world = World::new([ideal(), renaming_hosts().alters(keep_two_and_own)]);
    world.create("a", "Ada; emails=[ada@x, ada@y]").settle();
    world.edit("a", "Ada", "emails=[ada@x, ada@y, ada@old]").settle();
    world.edit("a", "Ada", "emails=[ada@x, ada@old]").crash_after_writing("b").down("b");
    world.edit("a", "Ada", "emails=[ada@x]").wait(HOUR).sync();
    stay_away(&world, "b");
    world
        .assert_holds("a hub", ["Ada; emails=[ada@x]"])
        .assert_holds("b", ["Ada; emails=[ada@x, ada@new, own@b]"]);
    world.assert_set_aside(["b: emails=[ada@x, ada@new, own@b]"]).assert_lost([]);
}
