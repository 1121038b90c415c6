//! Values that identify records change places.

use super::*;

/// Gives each of the first `count` people the address of the next.
fn rotate(world: &World, count: usize) -> &World {
    (0..count).fold(world, |_, n| {
        world.edit("a", &format!("P{n}"), &format!("emails=[p{}@example.org]", (n + 1) % count))
    })
}

#[test]
fn addresses_that_change_places_among_five_are_held_and_among_four_spread() {
    let world = World::ideal(2);
    rotate(world.crowd("a", 300).settle(), 4).sync().assert_wrote("b", 4).assert_in_step();
    let world = World::ideal(2);
    rotate(world.crowd("a", 300).settle(), 5).sync().assert_wrote("b", 0).assert_held(HoldKind::Shuffle, 5);
}

#[test]
fn names_that_slip_by_one_row_are_held_with_the_rows_at_both_ends() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..8).settle().content("a");
    let folder = world.folder("a");
    (1..8).for_each(|n| drop(folder.edit(format!("P{n}"), [("full_name", format!("P{}", n - 1))])));
    folder.edit("P0", Patch::new().clear("full_name"));
    world.reject(&world.sync().assert_held(HoldKind::Shuffle, 8)).sync().assert_content("a b", &before);
}

#[test]
fn a_new_address_in_the_same_sync_is_no_part_of_the_shuffle() {
    let world = World::ideal(2);
    rotate(world.crowd("a", 9).settle(), 6).edit("a", "P8", "emails=[new@example.org]").sync();
    world.assert_wrote("b", 1).assert_held(HoldKind::Shuffle, 6);
}

#[test]
fn a_real_edit_in_a_shuffled_row_is_kept_when_the_shuffle_is_rejected() {
    let world = World::ideal(2);
    rotate(world.staff("a", 0..20).settle(), 8).edit("a", "P1", "note=Real").sync();
    world.reject(&world.assert_held(HoldKind::Shuffle, 8)).sync().assert_in_step();
    let expected = World::ideal(2);
    world.assert_content("a b hub", &expected.staff("a", 0..20).edit("a", "P1", "note=Real").content("a"));
    assert!(world.conflicting_fields().is_empty());
}

#[test]
fn a_column_that_moved_with_the_shuffle_is_put_back_and_an_edit_in_it_is_a_conflict() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..20).settle().content("a");
    (0..8).for_each(|n| _ = world.edit("a", &format!("P{n}"), &format!("note=About {}", (n + 1) % 8)));
    rotate(&world, 8).edit("a", "P1", "note=Real").sync();
    world.reject(&world.assert_held(HoldKind::Shuffle, 8)).sync().assert_content("a b hub", &before);
    assert_eq!(world.conflicting_fields(), ["note"]);
}

#[test]
fn a_company_gets_new_addresses_which_take_an_approval_if_they_are_over_a_tenth_of_the_book() {
    for (book, staff, is_held) in [(9, 9, false), (100, 10, false), (99, 10, true), (40, 40, true)] {
        let world = World::ideal(2);
        world.crowd("a", book).settle();
        (0..staff).for_each(|n| _ = world.edit("a", &format!("P{n}"), &format!("emails=[p{n}@new.example]")));
        if is_held {
            world.approve(&world.sync().assert_wrote("b", 0).assert_held(HoldKind::Shuffle, staff as u64));
        }
        world.sync().assert_wrote("b", staff).assert_in_step();
    }
}

#[test]
fn one_address_that_is_filled_down_a_column_is_held_and_a_new_name_beside_it_spreads() {
    let world = World::ideal(2);
    world.staff("a", 0..20).settle().edit_each("a", 1..20, "emails=[p0@example.org]");
    let hold = world.edit("a", "P0", "full_name=Ada").sync().assert_held(HoldKind::Shuffle, 19);
    world.assert_wrote("b", 1).reject(&hold).sync().assert_in_step();
    let expected = World::ideal(1);
    world.assert_content("a b", &expected.staff("a", 0..20).edit("a", "P0", "full_name=Ada").content("a"));
}

#[test]
fn two_columns_that_are_swapped_under_their_headings_are_held_and_both_put_back() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..20).settle().content("a");
    for n in 0..20 {
        world.edit("a", &format!("P{n}"), &format!("emails=[About {n}]; note=p{n}@example.org"));
    }
    world.reject(&world.sync().assert_held(HoldKind::Shuffle, 20)).sync().assert_content("a b", &before);
}

#[test]
fn everyone_gains_a_second_address() {
    let world = World::ideal(2);
    world.staff("a", 0..20).settle();
    for n in 0..20 {
        world.edit("a", &format!("P{n}"), &format!("emails=[p{n}@example.org, p{n}@new.example]"));
    }
    world.sync().assert_wrote("b", 20).assert_in_step();
}

#[test]
fn a_family_takes_the_name_that_one_other_gives_up() {
    let world = World::ideal(2);
    world
        .crowd("a", 7)
        .edit_each("a", 0..6, "family_name=Smith")
        .edit("a", "P6", "family_name=Jones")
        .settle();
    world.edit_each("a", 0..6, "family_name=Jones").edit("a", "P6", "family_name=Brown").sync();
    world.assert_wrote("b", 7).assert_in_step();
}

#[test]
fn a_course_is_put_off_by_a_day() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    (1..9).for_each(|n| _ = world.create("a", &format!("Lesson {n}; start=2030-02-0{n}")));
    world.settle();
    (1..9).for_each(|n| _ = world.edit("a", &format!("Lesson {n}"), &format!("start=2030-02-0{}", n + 1)));
    world.sync().assert_wrote("b", 8).assert_in_step();
}

#[test]
fn a_renamed_row_is_merged_before_another_systems_new_rows_are_joined() {
    let world = World::ideal(3);
    world.filter("c", Filter::equals("title", "Clerk")).create("a", "Ada; emails=[ada@example.org]").settle();
    world.edit("a", "Ada", "full_name=Ada King; title=Clerk");
    world.create("c", "Ada King; emails=[ada@example.org]; title=Clerk").sync().assert_count("a b c hub", 1);
}

#[test]
fn a_shuffle_of_rows_that_are_held_for_a_clear_is_held_too() {
    let world = World::ideal(2);
    let before = world.staff("a", 0..8).settle().content("a");
    world.edit_each("a", 0..8, "note=").sync();
    let hold = rotate(&world, 8).sync().assert_held(HoldKind::Shuffle, 8);
    world.reject(&hold).sync().assert_content("a b hub", &before).assert_in_step();
}

#[test]
fn an_edit_to_a_row_that_is_held_in_a_shuffle_outlives_the_rejection() {
    let world = World::ideal(2);
    rotate(world.staff("a", 0..8).settle(), 8).sync().edit("a", "P0", "title=Chef").sync();
    world.reject(&world.assert_held(HoldKind::Shuffle, 8)).sync().assert_in_step();
    let expected = World::ideal(1);
    world.assert_content("a b", &expected.staff("a", 0..8).edit("a", "P0", "title=Chef").content("a"));
}
