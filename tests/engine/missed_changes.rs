//! Feeds forget, fail and stay silent, and the change must arrive all the same.

use hubsync::config::Mapping;
use hubsync::*;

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
