//! Feeds forget, fail and stay silent, and the change must arrive all the same.

use hubsync::config::Mapping;
use hubsync::memory::Fault;
use hubsync::*;

use crate::spies::Shared;
use crate::world::*;

#[test]
fn changes_pruned_from_the_log_are_found_by_the_periodic_scan() {
    let world = World::ideal(2);
    world.create("a", "Ada").create("a", "Bob").settle();
    world.edit("a", "Ada", "note=new").delete("a", "Bob").create("a", "Cy").folder("a").prune_log();
    world.wait(DAY * 6).sync().assert_holds("b", ["Ada", "Bob"]);
    world.wait(DAY).sync().assert_all(["Ada; note=new", "Cy"]).assert_quiet();
}

#[test]
fn a_scan_on_request_finds_what_the_feed_dropped() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=new").folder("a").prune_log();
    world.scan().assert_all(["Ada; note=new"]).assert_quiet();
}

#[test]
fn an_expired_token_brings_a_scan_and_then_a_new_token() {
    let world = World::ideal(2);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=1").folder("a").expire_tokens();
    world.sync().assert_all(["Ada; note=1"]);
    world.edit("a", "Ada", "note=2").sync().assert_all(["Ada; note=2"]);
    assert_eq!(world.calls("a.list"), 0);
    world.assert_quiet();
}

#[test]
fn a_feed_that_always_fails_for_its_token_brings_a_scan_and_then_a_new_token() {
    let world = World::ideal(2);
    let mut has_new_token = false;
    world.create("a", "Ada").settle().system("a").before(move |call, _| {
        has_new_token |= call == "position";
        if call == "poll" && !has_new_token { Err(AdapterError::retry("500")) } else { Ok(()) }
    });
    world.edit("a", "Ada", "note=1").recover().assert_all(["Ada; note=1"]);
    world.edit("a", "Ada", "note=2").sync().assert_all(["Ada; note=2"]);
    assert_eq!(world.calls("a.list"), 0);
    world.assert_quiet();
}

#[test]
fn an_unreported_revert_of_our_write_spreads() {
    for versions in [Versions::Unique, Versions::Repeating, Versions::None] {
        let world = World::new([ideal(), ideal().versions(versions)]);
        world.create("a", "Ada; note=old").settle().edit("a", "Ada", "note=new").sync();
        world.edit("b", "Ada", "note=old").folder("b").prune_log();
        world.sync().assert_all(["Ada; note=old"]).assert_quiet();
    }
}

#[test]
fn an_unreported_delete_of_our_create_spreads() {
    let world = World::ideal(2);
    world.create("a", "Ada").sync().delete("b", "Ada").folder("b").prune_log();
    world.sync().assert_all([]).assert_quiet();
}

#[test]
fn an_edit_made_during_a_scan_is_in_the_next_poll() {
    let world = World::ideal(2);
    let folder = world.create("a", "Ada").folder("a");
    world.system("a").on_list(move |_| drop(folder.edit("Ada", [("note", "meanwhile")])));
    world.sync().up("a").sync().assert_all(["Ada; note=meanwhile"]).assert_quiet();
}

#[test]
fn a_scan_reads_only_the_rows_whose_version_moved() {
    let world = World::new([ideal().without_feed().lists_ids(), ideal()]);
    world.crowd("a", 10).settle().edit("a", "P3", "note=new").sync().assert_wrote("b", 1);
    assert_eq!(world.system("a").take_calls().rows_read, 1);
}

#[test]
fn a_scan_reads_every_row_after_a_change_of_level_filter_or_mapping() {
    let changes: [fn(Binding) -> Binding; 3] = [
        |binding| binding.max_level(Level::OutboundOnly),
        |binding| binding.filter(!Filter::equals("note", "private")),
        |binding| binding.mapping(Mapping::new().rename("title", "Job")),
    ];
    for change in changes {
        let world = World::new([ideal().lists_ids(), ideal()]);
        world.crowd("a", 10).settle().bind("a", change).sync();
        assert_eq!(world.system("a").take_calls().rows_read, 10);
        assert_eq!(world.sync().system("a").take_calls().rows_read, 0);
    }
}

#[test]
fn versions_that_a_system_disowns_are_not_trusted() {
    let world = World::new([basic(), ideal()]);
    world.system("a").on_list(|page| {
        for listed in &mut page.rows {
            if let Listed::Row(row) = listed {
                row.version = Some("always".into());
            }
        }
    });
    world.create("a", "Ada").settle().edit("a", "Ada", "note=new").sync().assert_all(["Ada; note=new"]);
}

const FIVE: [&str; 5] = ["Ada", "Bob", "Cy", "Di", "Ed"];

/// Gives five synced rows in `a` a note each. Returns the token that the hub had before that.
fn note_five_rows(world: &World) -> String {
    let token: Shared<String> = Shared::default();
    let seen = token.clone();
    FIVE.iter().fold(world, |_, name| world.create("a", name)).settle();
    world.system("a").on_poll(move |state, _| seen.set(state.text("change").unwrap().into()));
    FIVE.iter().fold(world.sync().up("a"), |_, name| world.edit("a", name, "note=brief"));
    token.get()
}

/// Takes the notes back. The feed gives net changes, so from `token` it has nothing to report.
fn revert_five_rows(world: &World, token: String) -> &World {
    world.system("a").on_poll(move |state, page| {
        if state.text("change") == Some(&token) {
            page.changes.clear();
        }
    });
    FIVE.iter().fold(world, |_, name| world.edit("a", name, "note="))
}

fn notes_in_the_hub(world: &World) -> usize {
    world.records("hub").iter().filter(|record| record.get("note").is_some()).count()
}

#[test]
fn no_part_of_a_large_page_is_committed_ahead_of_its_token_so_an_unreported_revert_is_not_missed() {
    for commits in 0.. {
        let world = World::ideal(2);
        world.settings(|settings| settings.hold_clears = false);
        let token = note_five_rows(world.settings(|settings| settings.page_size = 2));
        world.store.commits_left.set(Some(commits));
        let has_finished = world.try_sync(&SyncOptions::new()).is_ok();
        world.store.commits_left.set(None);
        assert!(matches!(notes_in_the_hub(&world), 0 | 5), "half a page after {commits} commits");
        revert_five_rows(&world, token).recover().assert_all(FIVE).assert_lost([]).assert_quiet();
        if has_finished {
            break;
        }
    }
}

#[test]
fn a_scan_that_is_cut_short_is_repeated_so_an_unreported_revert_is_not_missed() {
    let world = World::new([ideal().page_size(2), ideal()]);
    let token = note_five_rows(&world);
    assert_eq!(notes_in_the_hub(world.fail("a", Fault::ListingAfter(1)).scan()), 2);
    assert_eq!(revert_five_rows(&world, token).sync().calls("a.list"), 3);
    world.assert_all(FIVE).assert_lost([]).assert_quiet();
}

#[test]
fn a_row_that_a_dead_session_had_read_makes_no_record_once_it_has_gone_unreported() {
    let world = World::new([ideal().page_size(1), ideal()]);
    world.settle().create("a", "Ada").create("a", "Bob");
    let mut polls = 0;
    world.system("a").before(move |call, _| {
        polls += usize::from(call == "poll");
        if polls > 1 { Err(AdapterError::retry("no answer")) } else { Ok(()) }
    });
    world.sync().up("a").delete("a", "Ada").system("a").on_poll(|_, page| {
        page.changes.retain(|change| change.id().as_str() != "Ada");
    });
    world.sync().assert_all(["Bob"]);
}
