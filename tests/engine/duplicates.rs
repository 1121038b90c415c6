//! Crashes, lost replies and lost state must not make a second copy.

use hubsync::memory::Fault;
use hubsync::report::HoldReason;
use hubsync::*;

use crate::world::*;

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
