//! Many deletes at once wait for a person.

use hubsync::config::Settings;
use hubsync::report::DeleteBatch;
use hubsync::*;

use crate::world::*;

fn held(total: usize, deleted: usize) -> World {
    let world = World::ideal(2);
    world.crowd("a", total).settle().delete_crowd("a", 0..deleted).sync();
    world
}

fn batch(world: &World) -> DeleteBatch {
    world.about("a").held_deletes.unwrap().batch
}

#[test]
fn deletes_are_held_if_they_are_all_or_five_and_half_or_ten_and_over_a_tenth_or_over_500() {
    let all = [(1, 1, false), (2, 2, true), (4, 4, true), (5, 4, false)];
    let half = [(9, 5, true), (10, 5, true), (11, 5, false), (19, 9, false)];
    let tenth = [(99, 10, true), (100, 10, false), (100, 11, true)];
    let cases = [&all[..], &half, &tenth, &[(5100, 500, false), (5100, 501, true)]].concat();
    for (total, deleted, is_held) in cases {
        let world = held(total, deleted);
        let reported = world.about("a").held_deletes.map(|held| (held.records.count, held.out_of));
        assert_eq!(reported, is_held.then_some((deleted as u64, total as u64)), "{deleted} of {total}");
        world.assert_count("b hub", if is_held { total } else { total - deleted }).assert_quiet();
    }
}

#[test]
fn the_thresholds_can_be_set() {
    let changes: [fn(&mut Settings); 2] = [
        |settings| settings.hold_deletes_over = 1,
        |settings| (settings.hold_share_from, settings.hold_share_over) = (2, 10),
    ];
    for change in changes {
        let world = World::ideal(2);
        world.settings(change).crowd("a", 10).settle().delete_crowd("a", 0..2).sync().assert_count("b", 10);
    }
}

#[test]
fn deletes_spread_over_pages_are_counted_together() {
    let world = World::new([ideal().page_size(2), ideal()]);
    world.settings(|settings| settings.page_size = 2).crowd("a", 8).settle();
    world.delete_crowd("a", 0..8).sync().assert_count("b", 8).assert_quiet();
}

#[test]
fn everything_else_syncs_while_deletes_are_held() {
    let world = held(8, 6);
    world.edit("a", "P7", "note=new").create("b", "Ada").sync().assert_wrote("a b", 1).assert_count("b", 9);
}

#[test]
fn approved_deletes_spread_and_the_approval_covers_no_later_ones() {
    let world = held(11, 6);
    assert_eq!(world.hub().approve_deletes(USER, batch(&world)).unwrap(), 6);
    world.sync().assert_count("a b hub", 5).assert_quiet();
    world.delete_crowd("a", 6..11).sync().assert_count("b hub", 5).assert_quiet();
}

#[test]
fn deletes_made_between_the_approval_and_the_session_are_not_covered() {
    let world = held(12, 7);
    world.hub().approve_deletes(USER, batch(&world)).unwrap();
    world.delete_crowd("a", 7..12).sync().assert_count("b hub", 5).assert_quiet();
}

#[test]
fn rejected_deletes_are_put_back() {
    let world = held(8, 6);
    assert_eq!(world.hub().reject_deletes(USER, batch(&world)).unwrap(), 6);
    assert!(world.sync().assert_count("a b hub", 8).assert_quiet().report().is_in_step());
}

#[test]
fn held_deletes_lapse_when_their_rows_return() {
    let world = held(8, 8);
    world.crowd("a", 8).sync().assert_wrote("a b", 0).assert_count("a b hub", 8).assert_quiet();
    assert!(world.report().is_in_step());
}

#[test]
fn the_rest_of_a_batch_stays_held_when_most_rows_return() {
    let world = held(8, 8);
    world.crowd("a", 6).sync().assert_count("b hub", 8);
    assert_eq!(world.hub().approve_deletes(USER, batch(&world)).unwrap(), 2);
}

#[test]
fn an_approved_delete_lapses_if_its_row_has_returned_unreported() {
    let world = held(6, 6);
    world.hub().approve_deletes(USER, batch(&world)).unwrap();
    world.crowd("a", 1).folder("a").prune_log();
    world.sync().assert_count("a b hub", 1).assert_quiet();
}

#[test]
fn a_batch_is_good_across_sessions_but_stale_once_grown_or_decided() {
    let world = held(8, 6);
    let old = batch(&world);
    assert_eq!(batch(world.sync()), old);
    let new = batch(world.delete("a", "P6").sync());
    assert!(matches!(world.hub().approve_deletes(USER, old), Err(Error::Stale(_))));
    assert_eq!(world.hub().reject_deletes(USER, new).unwrap(), 7);
    assert!(matches!(world.hub().approve_deletes(USER, new), Err(Error::Stale(_))));
}

#[test]
fn an_edit_made_while_a_delete_is_held_survives_the_approval() {
    let world = held(6, 6);
    world.edit("b", "P0", "note=wanted").settle().hub().approve_deletes(USER, batch(&world)).unwrap();
    world.sync().assert_all(["P0; emails=[p0@example.org]; note=wanted"]).assert_quiet();
}

#[test]
fn rejected_deletes_from_a_read_only_source_stay_rejected() {
    let world = World::ideal(2);
    world.level("a", Level::OutboundOnly).crowd("a", 6).settle().delete_crowd("a", 0..6).sync();
    world.hub().reject_deletes(USER, batch(&world)).unwrap();
    assert!(world.sync().assert_count("b hub", 6).assert_count("a", 0).assert_quiet().report().is_in_step());
}

#[test]
fn a_whole_book_under_new_ids_is_no_delete() {
    let world = World::new([basic(), ideal()]);
    let folder = world.crowd("a", 20).settle().folder("a");
    folder.rows().into_iter().for_each(|(id, _)| drop(folder.add(folder.remove(id).unwrap())));
    assert!(world.sync().assert_wrote("a b", 0).assert_count("a b hub", 20).report().is_in_step());
    world.assert_quiet();
}

#[test]
fn the_owner_of_existence_is_held_too() {
    let world = World::ideal(2);
    world.bind("a", Binding::owns_existence).crowd("a", 6).settle().delete_crowd("a", 0..6).sync();
    world.assert_count("b hub", 6).assert_quiet();
}

#[test]
fn rows_that_are_kept_out_do_not_dilute_the_share() {
    let world = World::ideal(2);
    (0..20).for_each(|n| _ = world.create("a", &format!("Own{n}; note=own")));
    world.filter("a", !Filter::equals("note", "own")).crowd("a", 6).settle().delete_crowd("a", 0..6).sync();
    world.assert_count("b hub", 6);
}
