//! Feeds are partial, late and repetitive, and their position must move with what was taken.

use hubsync::memory::Fault;
use hubsync::*;

use crate::world::*;

use crate::spies::Shared;

const ADA: &str = "Ada; emails=[ada@x]";

fn modify(id: &str, version: &str, note: &str) -> Change {
    Change::Modify(Row::new(id, [("full_name", id), ("note", note)]).version(version).into())
}

#[test]
fn a_partial_change_sets_clears_and_leaves_alone_with_no_read() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=long; role=x").settle().edit("a", "Ada", "title=Dr; role=");
    let changes = Patch::new().set("title", "Dr").clear("role");
    world.system("a").announces([Change::ModifyAttribute(PartialRow::new("Ada", changes).version("2"))]);
    assert_eq!(world.sync().calls("a.read"), 0);
    world.assert_all(["Ada; note=long; title=Dr"]).assert_quiet();
}

#[test]
fn a_partial_change_to_an_unknown_row_has_it_read() {
    let world = World::ideal(2);
    let changes = Patch::new().set("title", "Dr");
    world.sync().create("a", "Ada; title=Dr");
    world.system("a").announces([Change::ModifyAttribute(PartialRow::new("Ada", changes))]);
    world.sync().assert_all(["Ada; title=Dr"]).assert_quiet();
}

#[test]
fn a_log_that_replays_old_entries_undoes_nothing() {
    let world = World::ideal(2);
    world.system("a").keeps_a_log();
    world
        .create("a", "Ada; note=old")
        .create("a", "Bob")
        .settle()
        .edit("b", "Ada", "note=new")
        .delete("b", "Bob")
        .settle();
    world.system("a").announces([modify("Ada", "1", "old"), modify("Bob", "2", "old")]);
    world.sync().assert_all(["Ada; note=new"]).assert_quiet();
}

#[test]
fn an_announced_move_keeps_the_link_though_no_key_matches() {
    let world = World::ideal(2);
    let copy = world.create("a", "Ada").settle().row("b", "Ada");
    world.delete("a", "Ada").create("a", "Eve").system("a").announces([Change::moved("Ada", "Eve")]);
    assert_eq!(world.sync().assert_all(["Eve"]).assert_quiet().row("b", "Eve"), copy);
}

#[test]
fn an_update_can_give_a_row_a_new_id() {
    let world = World::new([ideal(), basic()]);
    let folder = world.create("a", "Ada").settle().folder("b");
    world.system("b").on_write(move |outcomes| {
        let [Outcome::Done(receipt)] = &mut outcomes[..] else { panic!("{outcomes:?}") };
        receipt.id = folder.add(folder.remove(&receipt.id).unwrap());
    });
    world.edit("a", "Ada", "Eve").sync().assert_all(["Eve"]).assert_quiet();
}

#[test]
fn each_page_is_committed_before_it_is_acknowledged() {
    let world = World::new([ideal().page_size(2), ideal()]);
    let mut trace = world.sync().crowd("a", 4).sync().trace.get();
    trace.retain(|call| ["a.poll", "a.acknowledge", "store.commit"].contains(&call.as_str()));
    trace.dedup();
    let first = trace.iter().position(|call| call == "a.poll").unwrap();
    assert_eq!(trace[first..first + 6], ["a.poll", "store.commit", "a.acknowledge"].repeat(2));
}

#[test]
fn a_page_whose_commit_fails_is_not_acknowledged_and_comes_again() {
    let world = World::ideal(2);
    let left = world.settle().create("a", "Ada").store.commits_left.clone();
    world.system("a").on_poll(move |_, _| left.set(Some(0)));
    assert!(world.try_sync(&SyncOptions::new()).is_err());
    assert_eq!(world.calls("a.acknowledge"), 0);
    world.up("a").store.commits_left.set(None);
    world.sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_failed_acknowledgement_is_repeated_before_the_next_poll() {
    let world = World::ideal(2);
    world.settle().create("a", "Ada").system("a").refuse("acknowledge", ErrorKind::Retry);
    let mut trace = world.sync().up("a").sync().trace.get();
    trace.retain(|call| call == "a.poll" || call == "a.acknowledge");
    assert_eq!(trace[..2], ["a.acknowledge", "a.poll"]);
    world.assert_all(["Ada"]).assert_quiet();
}

#[test]
fn an_empty_page_is_not_the_end_and_temporary_state_goes_with_the_cycle() {
    let world = World::ideal(2);
    let states: Shared<Vec<(bool, bool)>> = Shared::default();
    let seen = states.clone();
    world.sync().create("a", "Ada").system("a").on_poll(move |state, page| {
        if seen.get().is_empty() {
            *page = DeltaPage::new([]).set("lasting", "1").more();
            page.state.set("temporary", "1", Lifetime::Temporary);
        }
        seen.with(|seen| seen.push((state.get("lasting").is_some(), state.get("temporary").is_some())));
    });
    world.sync().assert_all(["Ada"]).sync();
    assert_eq!(states.get(), [(false, false), (true, true), (true, false)]);
}

#[test]
fn an_empty_page_of_a_listing_is_not_the_end() {
    let world = World::new([basic(), ideal()]);
    let mut first = Some(Page::default().next(Some("0")));
    world.system("a").on_list(move |page| first.take().into_iter().for_each(|empty| *page = empty));
    world.create("a", "Ada").sync().assert_all(["Ada"]);
}

#[test]
fn a_feed_that_breaks_off_resumes_after_its_last_committed_page() {
    let world = World::new([ideal().page_size(2), ideal()]);
    let mut polls = 0;
    world.sync().crowd("a", 6).system("a").before(move |call, _| {
        polls += usize::from(call == "poll");
        if polls > 2 { Err(AdapterError::retry("gone")) } else { Ok(()) }
    });
    assert_eq!(world.sync().up("a").sync().system("a").take_calls().rows_listed, 2);
    world.assert_count("b", 6).assert_quiet();
}

#[test]
fn a_feeds_warnings_reach_the_report() {
    let world = World::ideal(2);
    world.sync().system("a").on_poll(|_, page| page.warnings.push("odd entry".into()));
    assert_eq!(world.sync().about("a").warnings.samples, ["odd entry"]);
}

#[test]
fn two_partial_changes_to_one_row_in_one_page_both_count() {
    let world = World::ideal(2);
    let partial = |field: &str| {
        let changes = Patch::new().set(field, "new");
        Change::ModifyAttribute(PartialRow::new("Ada", changes))
    };
    world.create("a", "Ada").settle().edit("a", "Ada", "note=new; role=new");
    world.system("a").announces([partial("note"), partial("role")]);
    world.sync().assert_all(["Ada; note=new; role=new"]).assert_quiet();
}

#[test]
fn a_feed_that_asks_for_time_is_not_punished_with_a_scan() {
    let world = World::ideal(2);
    world.sync().system("a").before(|call, _| {
        if call == "poll" { Err(AdapterError::retry_after(MINUTE, "busy")) } else { Ok(()) }
    });
    (0..5).for_each(|_| assert_eq!(world.wait(HOUR).sync().calls("a.list"), 0));
}

#[test]
fn a_cycle_that_an_earlier_session_began_is_followed_by_another() {
    let world = World::ideal(2);
    world.settle();
    // The cycle covers only the time before it began, and its second page fails.
    let a = world.system("a").memory.clone();
    world.system("a").on_poll(move |state, page| {
        if state.get("cycle").is_some() {
            *page = DeltaPage::new([]);
        } else if page.changes.is_empty() {
            *page = DeltaPage::new([]).more();
            page.state.set("cycle", "open", Lifetime::Temporary);
            a.fail(Fault::Call(ErrorKind::Retry));
        }
    });
    world.sync().create("a", ADA).create("b", ADA).sync().assert_all([ADA]);
    assert_eq!(world.about("b").joined, 1);
}
