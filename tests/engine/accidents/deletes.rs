//! Deletes that creep, and places that are emptied. `mass_deletes` has those of one session.

use super::*;

#[test]
fn deletes_that_creep_between_syncs_are_counted_over_a_day() {
    let world = World::ideal(2);
    world.crowd("a", 100).settle().delete_crowd("a", 0..4).sync().wait(HOUR * 10);
    world.delete_crowd("a", 4..8).sync().assert_in_step().wait(HOUR * 10);
    world.delete_crowd("a", 8..12).sync().assert_held(HoldKind::Deletes, 4);
    world.delete("a", "P12").sync().assert_count("b", 92).assert_held(HoldKind::Deletes, 5);
}

#[test]
fn the_same_deletes_over_several_days_spread() {
    let world = World::ideal(2);
    world.crowd("a", 100).settle();
    for day in 0..6 {
        world.wait(DAY).delete_crowd("a", day * 6..day * 6 + 6).sync().assert_in_step();
    }
    world.assert_count("b", 64);
}

#[test]
fn a_decision_starts_the_count_anew() {
    for decide in [World::approve, World::reject] {
        let world = World::ideal(2);
        world.crowd("a", 50).settle().delete_crowd("a", 0..8).sync().delete_crowd("a", 8..12).sync();
        decide(&world, &world.assert_held(HoldKind::Deletes, 4)).sync();
        world.delete_crowd("a", 20..28).sync().assert_in_step();
    }
}

#[test]
fn deletes_that_a_clock_far_ahead_has_counted_are_forgotten() {
    let mut world = World::ideal(2);
    world.crowd("a", 50).settle().wait(DAY * 365).delete_crowd("a", 0..8).sync();
    world.clock = host::ManualClock::new("2030-01-01T01:00:00Z".parse().unwrap());
    world.delete_crowd("a", 8..16).sync().assert_count("b", 34);
}

#[test]
fn what_changes_elsewhere_while_a_drive_is_unmounted_reaches_it_when_it_returns() {
    let world = World::new([basic(), ideal()]);
    let drive = world.create("a", "Ada").create("a", "Bob").create("a", "Cy").settle().back_up("a");
    world.restore("a", &Vec::new()).delete("b", "Ada").edit("b", "Bob", "note=new").create("b", "Di");
    world.settle().assert_wrote("a", 0).assert_held(HoldKind::Deletes, 3);
    world
        .restore("a", &drive)
        .sync()
        .assert_all(["Bob; note=new", "Cy", "Di"])
        .assert_in_step()
        .assert_quiet();
}

#[test]
fn two_records_that_leave_a_filter_have_not_emptied_their_place() {
    let world = World::ideal(2);
    world.bind("b", |it| {
        it.filter(Filter::equals("title", "Clerk")).filtered_out(config::FilteredOut::Retract)
    });
    world.staff("a", 0..2).settle().edit_each("a", 0..2, "title=Director").sync();
    world.assert_count("b", 0).assert_in_step();
}
