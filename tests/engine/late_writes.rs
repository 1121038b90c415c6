//! A write with no answer may have landed, or may land yet.

use hubsync::host::{Clock, ManualClock, SeededIds};
use hubsync::memory::Fault;
use hubsync::report::HoldReason;
use hubsync::*;

use crate::spies::Shared;
use crate::world::*;

fn unkeyed() -> World {
    World::new([ideal(), ideal().assigns_ids()])
}

#[test]
fn the_intent_is_committed_before_a_write_and_the_outcome_after() {
    let world = World::ideal(2);
    let trace = world.create("a", "Ada").sync().trace.get();
    let at = trace.iter().position(|call| call == "b.write").unwrap();
    assert!(trace[at - 1] == "store.commit" && trace[at..].contains(&"store.commit".into()), "{trace:?}");
}

#[test]
fn a_keyed_create_is_repeated_at_once_under_the_same_key() {
    for fault in [Fault::Late, Fault::Unanswered] {
        let world = World::ideal(2);
        let writes = world.create("a", "Ada").fail("b", fault).sync().assert_all(["Ada"]).writes("b");
        assert!(writes.len() == 2 && writes[0] == writes[1], "{writes:?}");
        world.system("b").land_late_writes();
        world.sync().assert_all(["Ada"]).assert_quiet();
    }
}

#[test]
fn an_update_is_repeated_at_once_under_its_precondition() {
    for fault in [Fault::Late, Fault::Unanswered] {
        let world = World::ideal(2);
        world.create("a", "Ada").settle().edit("a", "Ada", "note=1").fail("b", fault).sync();
        world.assert_all(["Ada; note=1"]).edit("a", "Ada", "note=2").sync().system("b").land_late_writes();
        world.sync().assert_all(["Ada; note=2"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn an_update_that_lands_after_a_newer_one_is_not_taken_for_an_edit() {
    for b in [basic(), ideal().versions(Versions::None), ideal().versions(Versions::Repeating)] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada; note=0").settle().edit("a", "Ada", "note=1").fail("b", Fault::Late).sync();
        world.edit("a", "Ada", "note=0").settle().system("b").land_late_writes();
        world.sync().recover().assert_all(["Ada; note=0"]).assert_quiet();
    }
}

#[test]
fn an_update_that_landed_unseen_is_not_taken_for_an_edit_when_its_row_is_restored() {
    let world = World::new([ideal(), basic()]);
    world.level("b", Level::InboundOnly).create("a", "Ada; note=0").settle();
    world.edit("a", "Ada", "note=1").fail("b", Fault::Late).sync().edit("a", "Ada", "note=2").sync();
    world.system("b").land_late_writes();
    let row = world.row("b", "Ada");
    world.delete("b", "Ada").wait(HOUR).sync().assert_holds("b", []);
    world.create_as("b", row.as_str(), "Ada; note=1").settle().assert_all(["Ada; note=2"]).assert_quiet();
}

#[test]
fn once_the_doubt_has_ended_the_same_value_is_a_users_edit() {
    for (b, wait) in [(ideal(), std::time::Duration::ZERO), (basic(), HOUR)] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada").settle().edit("a", "Ada", "note=1").fail("b", Fault::Late).sync();
        world.edit("a", "Ada", "note=2").sync().wait(wait).sync();
        world.edit("b", "Ada", "note=1").sync().assert_all(["Ada; note=1"]).assert_quiet();
    }
}

#[test]
fn an_unkeyed_create_is_repeated_only_after_its_window_and_a_complete_scan() {
    let world = unkeyed();
    world.create("a", "Ada").fail("b", Fault::Late).sync().assert_wrote("b", 1);
    assert_eq!(world.wait(MINUTE * 4).scan().assert_wrote("b", 0).about("b").in_doubt, 1);
    world.wait(MINUTE * 5).fail("b", Fault::ListingAfter(0)).sync().assert_wrote("b", 0);
    assert_eq!(world.sync().calls("b.list"), 1);
    world.assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_create_that_lands_within_its_window_is_joined_and_brought_up_to_date() {
    let world = unkeyed();
    world.create("a", "Ada; note=1").fail("b", Fault::Late).sync().edit("a", "Ada", "Eve; note=2").sync();
    world.system("b").land_late_writes();
    world.sync().assert_all(["Eve; note=2"]).assert_lost([]).recover().assert_quiet();
}

#[test]
fn a_create_that_lands_after_it_was_given_up_is_held() {
    let world = unkeyed();
    world.create("a", "Ada").fail("b", Fault::Late).sync().recover().system("b").land_late_writes();
    assert_eq!(world.sync().about("b").held_joins.samples[0].reason, HoldReason::LateCopy);
    world.assert_holds("a hub", ["Ada"]).assert_count("b", 2).assert_quiet();
}

#[test]
fn a_record_deleted_while_its_create_was_in_doubt_stays_deleted() {
    let world = unkeyed();
    world.create("a", "Ada").fail("b", Fault::Late).sync().delete("a", "Ada").settle();
    world.system("b").land_late_writes();
    world.sync().assert_all([]).recover().assert_quiet();
}

#[test]
fn a_copy_altered_beyond_recognition_is_not_spread() {
    let b = basic().alters(|row| *row = [("full_name", "LOVELACE, A.")].into());
    let world = World::new([ideal(), b]);
    world.create("a", "Ada Lovelace").fail("b", Fault::Unanswered).sync().recover();
    world.assert_holds("a hub", ["Ada Lovelace"]).assert_count("b", 1).assert_quiet();
}

#[test]
fn an_unanswered_delete_is_found_out() {
    for fault in [Fault::Late, Fault::Unanswered] {
        let world = World::ideal(2);
        world
            .create("a", "Ada")
            .settle()
            .delete("a", "Ada")
            .fail("b", fault)
            .settle()
            .assert_all([])
            .assert_quiet();
    }
}

#[test]
fn a_row_that_may_be_our_copy_is_held_and_nothing_is_created_beside_it() {
    let b = basic().alters(|row| drop(row.insert("full_name", "LOVELACE, A.")));
    let world = World::new([ideal(), b]);
    let ada = "Ada Lovelace; title=Dr; note=poet";
    world.create("a", ada).fail("b", Fault::Unanswered).sync().recover().assert_count("b", 1);
    let held = world.about("b").held_joins.samples.remove(0);
    assert_eq!(held.reason, HoldReason::MaybeOurs);
    world.hub().settle_join(USER, held.id, JoinDecision::Same(held.candidates[0].record)).unwrap();
    world.sync().assert_holds("a hub", [ada]).assert_count("b", 1).assert_quiet();
}

#[test]
fn an_old_update_that_lands_on_a_newer_one_is_put_right() {
    for b in [basic(), ideal().versions(Versions::Unchecked)] {
        let world = World::new([ideal(), b]);
        world.create("a", "Ada").settle().edit("a", "Ada", "note=1").fail("b", Fault::Late).sync();
        world.edit("a", "Ada", "note=2").settle().system("b").land_late_writes();
        world.sync().recover().assert_all(["Ada; note=2"]).assert_quiet();
    }
}

#[test]
fn an_edit_to_another_field_is_taken_while_a_write_is_in_doubt() {
    for b in [ideal(), basic()] {
        let world = World::new([ideal(), b]);
        world
            .create("a", "Ada")
            .settle()
            .edit("a", "Ada", "note=1")
            .fail("b", Fault::ReplyLostAfter(1))
            .sync();
        world.edit("b", "Ada", "title=Dr").sync().assert_all(["Ada; note=1; title=Dr"]).assert_quiet();
    }
}

#[test]
fn a_create_in_doubt_is_matched_before_any_key() {
    let world = World::new([ideal(), ideal().assigns_ids()]);
    world.create("a", "Ada; emails=[ada@x]; note=ours").fail("b", Fault::Late).sync();
    world.create_as("b", "own", "Ada; emails=[ada@x]; note=own").system("b").land_late_writes();
    world
        .sync()
        .assert_all(["Ada; emails=[ada@x]; note=ours", "Ada; emails=[ada@x]; note=own"])
        .assert_quiet();
}

#[test]
fn a_keyed_create_that_lands_after_its_record_was_deleted_is_deleted() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Late).settle().delete("a", "Ada").settle();
    world.system("b").land_late_writes();
    world.sync().assert_all([]).recover().assert_quiet();
}

#[test]
fn a_late_delete_of_a_restored_record_is_not_taken_for_a_users() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; uid=1").settle().delete("a", "Ada").fail("b", Fault::Late).sync();
    world.create("a", "Ada; uid=1").settle().system("b").land_late_writes();
    world.sync().recover().assert_all(["Ada; uid=1"]).assert_quiet();
}

#[test]
fn a_doubt_ends_when_a_never_repeating_version_moves() {
    let world = World::new([ideal(), ideal().drops("photo")]);
    world
        .create("a", "Ada")
        .settle()
        .edit("a", "Ada", "note=ours")
        .fail("b", Fault::ReplyLostAfter(0))
        .sync();
    world.edit("b", "Ada", "title=Dr").fail("b", Fault::Answer(Outcome::Rejected("no".into()))).sync();
    world.edit("b", "Ada", "note=own").sync().assert_lost(["b: note=own"]);
    world.recover().assert_all(["Ada; note=ours; title=Dr"]).assert_quiet();
}

#[test]
fn a_users_own_row_taken_for_our_copy_clears_nothing() {
    let world = unkeyed();
    let ada = "Ada; emails=[ada@x]; phones=[1]; note=poet; title=Dr";
    world.create("a", ada).fail("b", Fault::Late).sync().create("b", "Ada; emails=[ada@x]").sync();
    assert_eq!(world.about("b").unconfirmed.samples[0].fields, ["note", "phones", "title"]);
    world.recover().assert_holds("a hub", [ada]).assert_count("b", 1).assert_quiet();
}

#[test]
fn an_altered_copy_is_known_by_its_key_its_uid_or_what_is_left_of_it() {
    let rename = |row: &mut Record| drop(row.insert("full_name", "XYZ"));
    let cases = [
        (ideal().alters(rename), "Ada"),
        (basic().alters(rename), "Ada; uid=1"),
        (basic().cuts("full_name", 3), "Ada King"),
    ];
    for (b, ada) in cases {
        let world = World::new([ideal(), b]);
        world.create("a", ada).fail("b", Fault::ReplyLostAfter(1)).settle().assert_count("b", 1);
        world.delete("a", ada.trim_end_matches("; uid=1")).sync().assert_all([]).recover().assert_quiet();
    }
}

#[test]
fn a_keyed_create_is_not_repeated_for_a_deleted_record() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::ReplyLostAfter(0)).sync().down("b").delete("a", "Ada").sync();
    world.up("b").sync().assert_wrote("b", 0).recover().assert_all([]).assert_quiet();
}

#[test]
fn a_late_copy_that_its_user_has_edited_is_still_held() {
    let world = unkeyed();
    world
        .create("a", "Ada; emails=[ada@x]")
        .fail("b", Fault::Late)
        .sync()
        .recover()
        .system("b")
        .land_late_writes();
    world.edit("b", "row-2", "note=edited").sync().assert_count("a hub", 1).assert_quiet();
    assert_eq!(world.about("b").held_joins.samples[0].reason, HoldReason::LateCopy);
}

#[test]
fn a_row_under_a_new_id_is_not_taken_for_a_create_that_was_given_up() {
    let world = unkeyed();
    world.create("a", "Ada; emails=[ada@x]; note=1").fail("b", Fault::Late).sync().recover();
    let ada = "Ada; emails=[ada@x]; note=3";
    world.edit("a", "Ada", "note=2").settle().delete("b", "Ada").create_as("b", "moved", ada).sync();
    world.assert_all([ada]).assert_lost([]).assert_quiet();
}

#[test]
fn a_deleted_records_copy_is_known_by_its_create_key_alone() {
    let b = ideal().alters(|row| drop(row.insert("full_name", "XYZ")));
    let world = World::new([ideal(), b]);
    world.create("a", "Ada").fail("b", Fault::ReplyLostAfter(1)).sync().assert_holds("b", ["XYZ"]);
    world.down("b").delete("a", "Ada").sync().up("b").sync().assert_all([]).recover().assert_quiet();
}

/// Jumps once, past a call's deadline, as soon as the intent of a create has been committed.
struct StallingClock {
    clock: ManualClock,
    store: MemoryStore,
    has_stalled: Shared<bool>,
}

impl Clock for StallingClock {
    fn now(&self) -> Timestamp {
        let user = USER.into();
        let ledger = self.store.ledger(&user).unwrap().unwrap_or_default();
        let in_doubt = |context| self.store.count(&user, context, store::Mark::InDoubt).unwrap();
        if !self.has_stalled.get() && ledger.contexts().any(|context| in_doubt(context.id) > 0) {
            self.has_stalled.set(true);
            self.clock.advance(MINUTE * 2);
        }
        self.clock.now()
    }
}

#[test]
fn a_session_that_stalls_past_a_writes_deadline_does_not_send_it() {
    let (world, has_stalled) = (unkeyed(), Shared::default());
    let store = world.create("a", "Ada").store.memory.get();
    let clock =
        StallingClock { clock: world.clock.clone(), store: store.clone(), has_stalled: has_stalled.clone() };
    let builder = Hub::builder(store).clock(clock).ids(SeededIds::new(2)).domain(Domain::contacts());
    let plug = |builder: HubBuilder, name| builder.connector(name, world.system(name).clone());
    ["a", "b"].into_iter().fold(builder, plug).build().unwrap().sync(USER).unwrap();
    assert!(has_stalled.get());
    world.assert_wrote("b", 0).sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_row_that_may_be_a_users_own_is_not_deleted_as_our_copy() {
    let world = World::new([ideal(), basic()]);
    world.create("a", "Ada; uid=1; note=poet").fail("b", Fault::ReplyLostAfter(0)).sync().delete("a", "Ada");
    world.create("b", "Ada; uid=1; note=own").recover().assert_holds("b", ["Ada; uid=1; note=own"]);
}

#[test]
fn a_write_that_lands_on_a_row_which_outlived_its_record_does_not_bring_that_back() {
    let world = World::new([ideal(), basic()]);
    world.bind("b", |binding| binding.receives(config::Operations::CREATE | config::Operations::UPDATE));
    world.create("a", "Ada; note=one").settle().edit("a", "Ada", "note=two").fail("b", Fault::Late).sync();
    world.edit("a", "Ada", "note=three").sync().delete("a", "Ada").sync();
    world.system("b").land_late_writes();
    world.recover().assert_holds("a hub", []).assert_count("b", 1).assert_quiet();
}

#[test]
fn a_copy_that_lands_too_late_is_held_even_if_its_system_is_then_away_for_months() {
    let (world, ada) = (unkeyed(), "Ada; emails=[ada@x]; note=poet");
    world.create("a", ada).fail("b", Fault::Late).sync().wait(HOUR).scan().assert_all([ada]);
    world.down("b").system("b").land_late_writes();
    world.wait(DAY * 40).sync().wait(DAY).sync().up("b").wait(DAY).sync().assert_holds("a hub", [ada]);
    assert_eq!(Vec::from_iter(world.report().held_joins().map(|it| it.reason)), [HoldReason::LateCopy]);
}

#[test]
fn a_late_update_of_a_row_that_was_deleted_and_restored_is_no_edit() {
    let world = World::new([ideal(), basic()]);
    world
        .create("a", "Ada; uid=1; note=one")
        .settle()
        .edit("a", "Ada", "note=two")
        .fail("b", Fault::Late)
        .sync();
    let row = world.row("b", "Ada");
    world.delete("b", "Ada").edit("a", "Ada", "title=Dr");
    world.fail("b", Fault::Answer(Outcome::RetryLater(None))).sync();
    world.create_as("b", row.as_str(), "Ada; uid=1; note=two; title=Dr").sync();
    world.edit("b", "Ada", "note=three").sync().system("b").land_late_writes();
    world.recover().assert_all(["Ada; uid=1; note=three; title=Dr"]).assert_quiet();
}
