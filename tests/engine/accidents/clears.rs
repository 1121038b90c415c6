//! Many records lose the same field.

use hubsync::operator::Cause;

use super::*;

fn notes(world: &World, system: &str) -> usize {
    world.records(system).iter().filter(|record| record.get("note").is_some()).count()
}

#[test]
fn the_shares_are_of_the_records_that_had_the_field() {
    for (had, cleared, is_held) in
        [(4, 4, false), (10, 5, true), (11, 5, false), (99, 10, true), (100, 10, false)]
    {
        let world = World::ideal(2);
        world.crowd("a", 400).edit_each("a", 400 - had..400, "note=old").settle();
        world.edit_each("a", 400 - cleared..400, "note=").sync();
        assert_eq!(notes(&world, "b"), if is_held { had } else { had - cleared }, "{cleared} of {had}");
        assert_eq!(world.report().is_in_step(), !is_held);
    }
}

#[test]
fn clears_of_different_fields_are_not_added_up() {
    let world = World::ideal(2);
    world.staff("a", 0..8).settle().edit_each("a", 0..4, "note=").edit_each("a", 4..8, "title=").sync();
    world.assert_wrote("b", 8).assert_in_step();
}

#[test]
fn clears_that_creep_are_counted_over_a_day_and_a_batch_goes_stale_when_it_grows() {
    let world = World::ideal(2);
    world.staff("a", 0..40).settle();
    (0..10).for_each(|n| _ = world.wait(HOUR).edit_each("a", n..n + 1, "note=").sync());
    let old = world.assert_held(HoldKind::Clears, 1);
    let new = world.edit("a", "P10", "note=").sync().assert_held(HoldKind::Clears, 2);
    assert!(matches!(world.hub().approve(USER, old.batch), Err(Error::Stale(_))));
    world.approve(&new).sync().edit_each("a", 11..15, "note=").sync().assert_in_step();
    assert_eq!(notes(&world, "b"), 25);
}

#[test]
fn losing_one_of_two_numbers_everywhere_is_a_clear() {
    let world = World::ideal(2);
    (0..6).for_each(|n| _ = world.create("a", &format!("P{n}; phones=[10{n}/home, 20{n}/work]")));
    let before = world.settle().content("a");
    (0..6).for_each(|n| _ = world.edit("a", &format!("P{n}"), &format!("phones=[10{n}/home]")));
    world.reject(&world.sync().assert_held(HoldKind::Clears, 6)).sync().assert_content("a b", &before);
}

#[test]
fn a_rejection_keeps_the_real_edits_in_the_same_rows() {
    let world = World::ideal(2);
    world.staff("a", 0..6).settle().edit_each("a", 0..6, "note=").edit("a", "P0", "title=Director");
    let hold = world.sync().edit("b", "P1", "title=Chef").sync().assert_held(HoldKind::Clears, 6);
    // The user types a new note before the next session has put the old one back.
    world.reject(&hold).edit("a", "P2", "note=Typed again").sync().assert_in_step().assert_quiet();
    let person = |n, title, note| format!("P{n}; emails=[p{n}@example.org]; title={title}; note={note}");
    let plain = |n| person(n, "Clerk", format!("About {n}"));
    let all = [
        person(0, "Director", "About 0".into()),
        person(1, "Chef", "About 1".into()),
        person(2, "Clerk", "Typed again".into()),
        plain(3),
        plain(4),
        plain(5),
    ];
    world.assert_all(all.each_ref().map(String::as_str)).assert_lost([]);
}

#[test]
fn a_held_row_stays_held_when_another_of_its_fields_is_edited() {
    let world = World::ideal(2);
    world.staff("a", 0..6).settle().edit_each("a", 0..6, "note=").sync().wait(DAY * 3);
    world.edit("a", "P0", "title=Director").sync().assert_wrote("b", 0).assert_held(HoldKind::Clears, 6);
}

#[test]
fn clears_that_only_the_read_before_a_write_finds_are_held_too() {
    let world = World::ideal(2);
    world.staff("a", 0..6).settle().edit_each("b", 0..6, "note=").folder("b").prune_log();
    world.edit_each("a", 0..6, "title=Director").sync().assert_held(HoldKind::Clears, 6);
    assert_eq!(notes(&world, "a"), 6);
}

#[test]
fn clears_and_deletes_are_decided_apart() {
    let world = World::ideal(2);
    world.staff("a", 0..40).settle().edit_each("a", 0..12, "note=").delete_crowd("a", 20..32).sync();
    let [deletes, clears] = world.about("a").holds.try_into().unwrap();
    assert_eq!(world.about("a").held_deletes.unwrap().batch, deletes.batch);
    world.approve(&deletes).sync().assert_count("b", 28).assert_held(HoldKind::Clears, 12);
    assert_eq!(notes(world.reject(&clears).sync().assert_in_step(), "a"), 28);
}

#[test]
fn explain_shows_the_held_value() {
    let world = World::ideal(2);
    world.staff("a", 0..6).settle().edit_each("a", 0..6, "note=").sync();
    let story = world.hub().explain(USER, "P3").unwrap().matches.samples.remove(0);
    let [difference] = &story.systems[0].differences[..] else { panic!("{story}") };
    assert!(matches!(difference.cause, Cause::ChangeHeld { hold: HoldKind::Clears, .. }));
    assert_eq!((difference.hub.clone(), &difference.held), (Some("About 3".into()), &None));
}

#[test]
fn a_clear_does_not_walk_the_links() {
    let [few, many] = [400, 3000].map(|count| {
        let world = World::ideal(2);
        world.staff("a", 0..count).settle();
        Vec::from_iter((0..12).map(|n| world.edit_each("a", n..n + 1, "note=").sync().store.loaded.get()))
    });
    assert_eq!(few, many);
    assert!(many.iter().filter(|loaded| **loaded > 20).count() <= 2, "{many:?}");
}
