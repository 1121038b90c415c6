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

fn held_fields(hold: &Hold) -> Vec<&str> {
    hold.fields.iter().map(|field| field.as_str()).collect()
}

#[test]
fn a_second_loss_in_rows_that_are_held_is_held_too() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..20).settle().content("a");
    let old = world.edit_each("b", 0..20, "title=").sync().assert_held(HoldKind::Clears, 20);
    let new = world.edit_each("b", 0..20, "emails=; note=").sync().assert_held(HoldKind::Clears, 20);
    assert_eq!(held_fields(&new), ["emails", "note", "title"]);
    assert!(matches!(world.hub().reject(USER, old.batch), Err(Error::Stale(_))));
    world.reject(&new).sync().assert_content("a b hub", &before).assert_in_step().assert_quiet();
}

#[test]
fn a_second_loss_that_creeps_through_held_rows_is_held_whole() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..20).settle().content("a");
    world.edit_each("b", 0..20, "title=").sync();
    (0..10).for_each(|n| _ = world.edit_each("b", n..n + 1, "note=").sync());
    let hold = world.assert_held(HoldKind::Clears, 20);
    world.reject(&hold).sync().assert_content("a b hub", &before).assert_in_step();
}

#[test]
fn a_second_loss_just_after_a_decision_is_held() {
    for decide in [World::approve, World::reject] {
        let world = World::ideal(2);
        let before = world.staff("a", 0..20).settle().content("a");
        decide(&world, &world.edit_each("b", 0..20, "title=").sync().assert_held(HoldKind::Clears, 20));
        let hold = world.edit_each("b", 0..20, "note=").sync().assert_held(HoldKind::Clears, 20);
        world.reject(&hold).sync().assert_content("a b hub", &before).assert_in_step();
    }
}

#[test]
fn real_edits_just_after_a_rejection_do_not_reopen_it() {
    let world = World::ideal(2);
    world.staff("a", 0..20).settle().edit_each("b", 0..20, "note=").sync();
    world.reject(&world.assert_held(HoldKind::Clears, 20)).edit_each("b", 0..20, "title=Chef").sync();
    assert_eq!(notes(world.assert_in_step().assert_wrote("a", 20), "b"), 20);
}

#[test]
fn a_real_edit_in_a_rejected_row_still_beats_a_delete() {
    let world = World::ideal(2);
    world.staff("a", 0..8).settle().edit_each("b", 0..8, "note=").edit("b", "P1", "title=Chef").sync();
    let hold = world.delete_crowd("a", 1..3).sync().assert_held(HoldKind::Clears, 8);
    world.reject(&hold).sync().assert_in_step().assert_quiet();
    let expected = World::ideal(1);
    expected.staff("a", 0..2).staff("a", 3..8).edit("a", "P1", "title=Chef");
    world.assert_content("a b hub", &expected.content("a"));
}

#[test]
fn a_rejected_value_that_also_loses_a_conflict_is_kept_in_the_journal() {
    let world = World::ideal(2);
    world.staff("a", 0..8).settle().edit_each("b", 0..8, "note=").edit("b", "P1", "title=Chef").sync();
    let hold = world.edit("a", "P1", "title=Judge").sync().assert_held(HoldKind::Clears, 8);
    world.reject(&hold).sync().assert_in_step().assert_lost(["b: title=Chef"]).assert_quiet();
}

const TWO_ADDRESSES: &str = "addresses=[{street:High St|city:Bath}, {street:Mill St|city:York}]";

#[test]
fn a_loss_inside_a_field_is_a_clear() {
    for loss in [
        "addresses=[{street:High St|city:Bath}]",
        "addresses=[{city:Bath}, {city:York}]",
        "addresses=[{street: |city:Bath}, {street:Mill St|city:York}]",
        "categories=[friends]",
    ] {
        let world = World::ideal(2);
        world.staff("a", 0..10).edit_each("a", 0..10, TWO_ADDRESSES);
        let before = world.edit_each("a", 0..10, "categories=[friends, work]").settle().content("a");
        let hold = world.edit_each("b", 0..5, loss).sync().assert_held(HoldKind::Clears, 5);
        world.reject(&hold).sync().assert_content("a b hub", &before).assert_in_step();
    }
}

#[test]
fn a_whole_office_moves_to_a_shorter_address() {
    let world = World::ideal(2);
    world.staff("a", 0..20).edit_each("a", 0..20, TWO_ADDRESSES).settle();
    world.edit_each("b", 0..20, "addresses=[{street:High St|city:Bath}, {city:Leeds}]").sync();
    world.assert_wrote("a", 20).assert_in_step();
}

#[test]
fn the_list_of_conflicts_says_that_a_value_was_rejected() {
    let world = World::ideal(2);
    world.staff("a", 0..6).settle().edit_each("a", 0..6, "note=").sync();
    let list = world.reject(&world.assert_held(HoldKind::Clears, 6)).sync().hub().conflicts(USER, 9).unwrap();
    assert_eq!(list.conflicts.iter().filter(|conflict| conflict.was_rejected).count(), 6);
    assert_eq!(list.to_string().matches("from a was held, and then rejected").count(), 6, "{list}");
}
