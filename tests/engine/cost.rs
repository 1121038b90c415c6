//! A session's work must follow what changed, and not what is stored.

use hubsync::*;

use crate::world::*;

/// The store calls, and the entries loaded, in a session after one edit.
fn one_edit(world: &World) -> (usize, usize) {
    world.edit("a", "P7", "note=new").sync();
    let cost = (world.calls("store."), world.store.loaded.get());
    for system in ["a", "b"] {
        let calls = world.system(system).take_calls();
        assert!(calls.lists == 0 && calls.rows_listed + calls.rows_read <= 3, "{system}: {calls:?}");
    }
    world.assert_wrote("a", 0).assert_wrote("b", 1);
    cost
}

#[test]
fn one_edit_costs_the_same_among_thousands_as_among_twenty() {
    let [few, many] = [20, 3000].map(|count| {
        let world = World::new([ideal().lists_ids(), ideal().drops("photo")]);
        one_edit(world.crowd("a", count).settle())
    });
    assert_eq!(few, many);
    assert!(many.0 <= 100 && many.1 <= 10, "{many:?}");
}

#[test]
fn one_edit_costs_the_same_however_much_is_owed_to_a_system_that_is_down() {
    let [few, many] =
        [20, 3000].map(|count| one_edit(World::ideal(3).sync().down("c").crowd("a", count).settle()));
    assert_eq!(few, many);
}

#[test]
fn one_edit_costs_the_same_however_much_is_filtered_out() {
    let [few, many] = [20, 2000].map(|count| {
        let world = World::ideal(3);
        one_edit(
            world.filter("c", Filter::equals("note", "vip")).crowd("a", count).crowd("c", count).settle(),
        )
    });
    assert_eq!(few, many);
}

#[test]
fn a_session_with_one_edit_calls_the_store_fifteen_times_at_most() {
    let world = World::ideal(2);
    world.crowd("a", 20).settle().edit("a", "P1", "note=old").sync();
    assert!(one_edit(&world).0 <= 15, "{:?}", world.trace.get());
}

#[test]
fn a_quiet_session_loads_and_changes_no_entry() {
    let world = World::ideal(2);
    world.crowd("a", 50).settle().store.largest_commit.take();
    world.sync();
    assert_eq!((world.store.loaded.get(), world.store.largest_commit.get()), (0, 0));
}

#[test]
fn store_calls_in_a_first_sync_are_constant_for_each_page() {
    for full in [&["a"][..], &["a", "b"]] {
        let calls = |page: usize, pages: usize| {
            let world = World::new([ideal().page_size(page), ideal().page_size(page)]);
            world.settings(|settings| settings.page_size = page);
            full.iter().for_each(|system| _ = world.crowd(system, page * pages));
            let calls = world.sync().calls("store.");
            world.assert_count("a b hub", page * pages);
            assert!(world.store.largest_commit.get() <= 2 * page, "{}", world.store.largest_commit.get());
            calls
        };
        assert_eq!(calls(20, 4), calls(200, 4));
        assert_eq!(calls(20, 12) - calls(20, 8), calls(20, 8) - calls(20, 4));
    }
}

#[test]
fn reads_and_writes_keep_to_the_declared_batch_size() {
    let world = World::new([ideal().lists_ids().declares(|all| all.batch_size(4)), ideal().page_size(3)]);
    world.crowd("a", 12).sync();
    assert_eq!((world.calls("a.read"), world.calls("b.write")), (3, 4));
}

#[test]
fn one_edit_costs_the_same_however_many_records_wait_for_a_retry() {
    let [few, many] = [20, 2000].map(|count| {
        let world = World::new([ideal(), ideal(), ideal().rejects(|_| Some("full".into()))]);
        one_edit(world.settings(|settings| settings.report_samples = 5).crowd("a", count).settle())
    });
    assert_eq!(few, many);
}

#[test]
fn one_edit_costs_the_same_however_many_rows_are_held() {
    let [few, many] = [20, 1000].map(|count| {
        let world = World::ideal(2);
        (0..count).for_each(|n| _ = world.create_as("a", &format!("copy-{n}"), "Echo; uid=same"));
        one_edit(world.settings(|settings| settings.report_samples = 5).crowd("a", 10).settle())
    });
    assert_eq!(few, many);
}

#[test]
fn a_scan_that_finds_nothing_changes_no_entry() {
    let world = World::new([basic(), ideal().without_feed()]);
    world.crowd("a", 50).settle().store.largest_commit.take();
    assert_eq!(world.sync().store.largest_commit.get(), 0);
}
