//! Crashes, lost replies and lost state must not make a second copy.

use hubsync::memory::Fault;
use hubsync::report::HoldReason;
use hubsync::*;

use crate::guessed_copies::after_a_lost_create;
use crate::world::*;

const WHOLE: &str = "Ada; emails=[ada@x]; note=engines";
const CUT: &str = "Ada; emails=[ada@x]; note=eng";

#[test]
fn a_crash_after_a_system_replaced_our_id_and_uid_leaves_one_row_a_side() {
    for b in [ideal().assigns_ids(), basic()] {
        let world = World::new([ideal(), b.alters(|row| drop(row.insert("uid", "theirs")))]);
        world.create("a", "Ada; uid=ours").crash_after_writing("b").recover();
        world.assert_holds("a hub", ["Ada; uid=ours"]).assert_holds("b", ["Ada; uid=theirs"]).assert_quiet();
    }
}

#[test]
fn a_reply_lost_partway_through_500_creates_leaves_exactly_500() {
    for n in [1, 237, 500] {
        for b in [ideal(), ideal().assigns_ids(), basic()] {
            let world = World::new([ideal(), b]);
            world.crowd("a", 500).fail("b", Fault::ReplyLostAfter(n)).sync().recover();
            world.assert_count("a b hub", 500).assert_quiet();
        }
    }
}

#[test]
fn a_commit_failing_partway_through_500_creates_leaves_exactly_500() {
    for n in [1, 237, 500] {
        for b in [ideal(), ideal().assigns_ids(), basic()] {
            let world = World::new([ideal(), b.page_size(n)]);
            world.crowd("a", 500).crash_after_writing("b");
            assert_eq!(world.folder("b").len(), n);
            world.recover().assert_count("a b hub", 500).assert_quiet();
        }
    }
}

#[test]
fn a_crash_at_any_commit_ends_as_if_there_had_been_none() {
    for b in [ideal, basic] {
        for commits in 0.. {
            let world = World::new([ideal().page_size(2), b().page_size(2), ideal().assigns_ids()]);
            world.create("a", "Ada").create("a", "Bob").create("b", "Cy").settle();
            world.edit("a", "Ada", "note=poet").edit("b", "Ada", "title=Dr").delete("c", "Bob");
            world.create("a", "Di; uid=4").create("b", "Di; uid=4; note=twin").create("c", "Ed");
            world.store.commits_left.set(Some(commits));
            let has_finished = world.try_sync(&SyncOptions::new()).is_ok();
            world.store.commits_left.set(None);
            world.recover().assert_all(["Ada; note=poet; title=Dr", "Cy", "Di; uid=4; note=twin", "Ed"]);
            world.assert_lost([]).assert_quiet();
            if has_finished {
                break;
            }
        }
    }
}

#[test]
fn the_same_people_under_the_same_uids_are_one_each() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; uid=1")
        .create("a", "Bob; uid=2")
        .create("b", "Bob; uid=2")
        .create("b", "Ada; uid=1");
    world.sync().assert_all(["Ada; uid=1", "Bob; uid=2"]).assert_wrote("a b", 0).assert_quiet();
}

#[test]
fn the_same_people_under_different_uids_are_one_each_and_keep_their_own() {
    let world = World::ideal(2);
    let a = ["Ada; uid=a1; emails=[ada@x]", "Bob; uid=a2; phones=[555]"];
    let b = ["Ada; uid=b1; emails=[ada@x]", "Bob; uid=b2; phones=[555]"];
    world.create("a", a[0]).create("a", a[1]).create("b", b[0]).create("b", b[1]).sync();
    world.assert_holds("a", a).assert_holds("b", b).assert_count("hub", 2).assert_lost([]).assert_quiet();
}

#[test]
fn lost_state_is_rejoined_with_no_creates() {
    let world = World::new([ideal(), basic()]);
    world.crowd("a", 10).create("b", "Ada").settle();
    let accounts = world.hub().user(USER).unwrap().unwrap().accounts;
    world.hub().remove_user(USER).unwrap();
    world.accounts(accounts).sync().assert_wrote("a b", 0).assert_count("a b hub", 11).assert_quiet();
}

#[test]
fn state_rolled_back_to_a_backup_makes_no_copies() {
    let world = World::ideal(2);
    let backup = world.create("a", "Ada").settle().store.memory.get().snapshot();
    world.create("a", "Bob").edit("b", "Ada", "note=poet").settle().store.memory.set(backup);
    world.sync().assert_all(["Ada; note=poet", "Bob"]).assert_wrote("a b", 0).assert_quiet();
}

#[test]
fn seven_hundred_copies_under_one_uid_are_named_and_do_not_spread() {
    let world = World::ideal(2);
    (0..700).for_each(|n| _ = world.create_as("a", &format!("copy-{n}"), "Echo; uid=same"));
    let held = world.crowd("a", 10).sync().about("a").held_joins;
    assert_eq!((held.count, held.samples.len()), (699, 100));
    assert!(
        held.samples.iter().all(|row| row.description == "Echo" && row.reason == HoldReason::SameIdentity)
    );
    world.assert_count("b hub", 11).assert_count("a", 710).assert_quiet();
}

#[test]
fn a_keyed_create_that_never_landed_is_not_repeated_beside_a_users_own_row() {
    let world = World::ideal(2);
    world.create("a", "Ada; emails=[ada@x]; title=Dr").fail("b", Fault::ReplyLostAfter(0)).sync();
    world.assert_holds("b", []).create("b", "Ada; emails=[ada@x]; note=poet");
    world.sync().recover().assert_holds("a hub", ["Ada; emails=[ada@x]; title=Dr; note=poet"]);
    // The row may also be our copy, with its title cleared.
    world.assert_holds("b", ["Ada; emails=[ada@x]; note=poet"]).assert_set_aside(["b: title="]);
    world.assert_lost([]).assert_in_step().assert_quiet();
}

#[test]
fn a_copy_that_lands_after_it_was_given_up_but_before_another_is_made_is_adopted() {
    for a in [ideal().assigns_ids(), basic()] {
        let world = World::new([a.cuts("note", 3), ideal()]);
        world.create("b", WHOLE).fail("a", Fault::Late).sync();
        world.wait(HOUR).fail("a", Fault::Answer(Outcome::RetryLater(Some(HOUR)))).sync();
        assert_eq!(world.assert_wrote("a", 1).assert_holds("a", []).about("a").in_doubt, 0);
        world.system("a").land_late_writes();
        world.sync().assert_in_step().recover().assert_holds("a", [CUT]).assert_holds("b hub", [WHOLE]);
        world.assert_lost([]).assert_in_step().assert_quiet();
    }
}

#[test]
fn a_keyed_create_that_lands_after_its_repeat_was_deleted_and_an_edit_beat_that_leaves_one_row() {
    let world = World::ideal(2);
    world.create("a", "Ada").fail("b", Fault::Late).sync().assert_wrote("b", 2).assert_all(["Ada"]);
    world.delete("b", "Ada").edit("a", "Ada", "note=poet").sync();
    assert_eq!(world.about("b").undeleted.samples, ["Ada"]);
    world.system("b").land_late_writes();
    world.sync().assert_all(["Ada; note=poet"]).recover().assert_all(["Ada; note=poet"]);
    world.assert_lost([]).assert_in_step().assert_quiet();
}

#[test]
fn a_create_is_not_made_again_while_a_new_row_that_may_be_its_copy_cannot_be_read() {
    let world = after_a_lost_create(ideal().assigns_ids().lists_ids(), "Ada; emails=[ada@x]", 1);
    world.system("b").chokes_on(world.row("b", "Ada"));
    world.wait(HOUR).sync().wait(HOUR).sync().assert_count("b", 1);
    world.up("b").sync().assert_all(["Ada; emails=[ada@x]"]).assert_in_step().assert_quiet();
}

#[test]
fn a_row_that_is_never_mended_holds_a_create_up_for_a_day_only() {
    let world = after_a_lost_create(ideal().assigns_ids().lists_ids(), "Ada", 0);
    world.create("b", "Junk").system("b").chokes_on("Junk");
    world.wait(HOUR).sync().assert_holds("b", ["Junk"]).wait(DAY).sync().assert_holds("b", ["Junk", "Ada"]);
}

#[test]
fn a_guessed_copy_that_is_deleted_is_not_made_again_while_a_repeat_may_land() {
    let world =
        World::new([ideal(), ideal().lists_ids().assigns_ids().declares(Capabilities::keyed_creates)]);
    world.system("b").on_row(|row| row.create_key = None);
    world.system("b").on_write(|outcomes| outcomes[0] = Outcome::Unknown);
    world.create("a", "Ada; emails=[ada@x]; title=Dr").sync();
    let (folder, row) = (world.folder("b"), world.row("b", "Ada"));
    let copy = folder.remove(&row).unwrap().with("title", "Lady");
    folder.put("copy", copy);
    world.up("b").sync().delete("b", "Ada").edit("a", "Ada", "note=poet").sync().assert_wrote("b", 0);
    world.recover().assert_count("a b", 1).assert_quiet();
}
