//! A system goes back to an earlier state, and what only looks like that.

use super::*;

/// Forty people in `a` and `b`, and a backup of `b`.
fn backed_up() -> (World, Backup) {
    let world = World::ideal(2);
    let backup = world.staff("a", 0..40).settle().wait(DAY).back_up("b");
    (world, backup)
}

#[test]
fn three_writes_that_are_undone_are_held_and_two_spread() {
    let (world, backup) = backed_up();
    world.edit_each("a", 0..2, "title=Director").sync().restore("b", &backup).sync();
    world.assert_wrote("a", 2).assert_in_step();
    let (world, backup) = backed_up();
    world.edit_each("a", 0..3, "title=Director").sync().restore_changed("b", &backup).sync();
    world.assert_held(HoldKind::Rollback, 3);
}

#[test]
fn rows_that_the_hub_deleted_come_back() {
    let (world, backup) = backed_up();
    world.delete_crowd("a", 0..3).settle().restore_changed("b", &backup).sync().assert_count("a", 37);
    world.reject(&world.assert_held(HoldKind::Rollback, 3)).sync().assert_count("a b hub", 37).assert_quiet();
}

#[test]
fn people_added_again_behind_a_filter_are_no_rollback_when_it_is_lifted() {
    let world = World::ideal(2);
    world.staff("a", 0..40).settle().wait(DAY).delete_crowd("a", 0..3).settle();
    world.filter("b", Filter::equals("title", "Director")).staff("b", 0..3).settle().assert_count("a", 37);
    world.bind("b", |binding| binding).sync().assert_count("a b", 40).assert_in_step();
}

#[test]
fn rows_come_back_while_their_delete_is_still_owed_to_a_system_that_is_down() {
    let world = World::ideal(3);
    let backup = world.staff("a", 0..40).settle().back_up("b");
    world.down("c").delete_crowd("a", 0..3).settle().restore_changed("b", &backup).sync();
    let hold = world.up("c").sync().assert_count("a c", 37).assert_held(HoldKind::Rollback, 3);
    world.reject(&hold).sync().assert_count("a b c hub", 37).assert_in_step().assert_quiet();
}

#[test]
fn a_backup_is_restored_under_new_ids() {
    let (world, backup) = backed_up();
    let now = world.edit_each("a", 0..3, "title=Director").staff("a", 40..42).settle().content("a");
    let moved =
        Vec::from_iter(backup.into_iter().map(|(id, fields)| (format!("restored {id}").into(), fields)));
    let hold = world.restore("b", &moved).sync().assert_held(HoldKind::Rollback, 5);
    world.reject(&hold).sync().assert_content("a b hub", &now).assert_in_step().assert_quiet();
}

#[test]
fn a_backup_from_several_edits_ago_is_known() {
    let (world, backup) = backed_up();
    for title in ["Director", "Chair", "Retired"] {
        world.wait(DAY * 40).edit_each("a", 0..3, &format!("title={title}")).sync();
    }
    world.restore_changed("b", &backup).sync().assert_held(HoldKind::Rollback, 3);
}

#[test]
fn the_same_backup_is_held_again_after_a_rejection() {
    let (world, backup) = backed_up();
    world.edit_each("a", 0..2, "title=Director").delete("a", "P5").staff("a", 40..41).sync();
    for _ in 0..3 {
        let hold = world.restore_changed("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
        world.reject(&hold).sync().assert_in_step();
    }
}

#[test]
fn edits_made_after_the_restore_spread_and_do_not_hide_it() {
    let (world, backup) = backed_up();
    world.edit_each("a", 0..5, "title=Director").sync().restore("b", &backup);
    world.edit("b", "P1", "nickname=Pip").edit("b", "P9", "title=Cook").sync();
    world.assert_wrote("a", 1).reject(&world.assert_held(HoldKind::Rollback, 5)).sync().assert_in_step();
    let pip = world.folder("a").get("P1").unwrap();
    assert_eq!((pip.text("title"), pip.text("nickname")), (Some("Director"), Some("Pip")));
    world.assert_content("b hub", &world.content("a"));
}

#[test]
fn an_edit_made_to_a_restored_backup_is_not_lost_when_the_real_data_returns() {
    let (world, backup) = backed_up();
    let real = world.edit_each("a", 0..3, "title=Director").settle().back_up("b");
    world.restore("b", &backup).sync().edit("b", "P9", "title=Cook").sync().assert_wrote("a", 1);
    let now = world.content("a");
    let hold = world.restore("b", &real).sync().assert_held(HoldKind::Rollback, 1);
    world.reject(&hold).sync().assert_content("a b hub", &now).assert_in_step();
}

#[test]
fn a_place_that_was_emptied_is_then_restored_from_an_old_backup() {
    let (world, backup) = backed_up();
    let now = world.edit_each("a", 0..2, "title=Director").staff("a", 40..42).settle().content("a");
    world.restore("b", &Vec::new()).sync().assert_held(HoldKind::Deletes, 42);
    let hold = world.restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
    world.reject(&hold).sync().assert_content("a b hub", &now).assert_in_step();
}

#[test]
fn a_restore_that_takes_back_only_its_users_own_changes_is_held() {
    let (world, backup) = backed_up();
    world.edit_each("b", 0..2, "title=Director").staff("b", 40..41).delete("b", "P9").settle();
    let (now, hold) =
        (world.content("a"), world.restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4));
    world.reject(&hold).sync().assert_content("a b hub", &now).assert_in_step();
}

#[test]
fn three_arrivals_that_vanish_in_a_restore_are_held_and_deleted_by_hand_are_not() {
    let (world, backup) = backed_up();
    world.staff("a", 40..43).sync().restore("b", &backup).sync().assert_held(HoldKind::Rollback, 3);
    let (world, _) = backed_up();
    world.staff("a", 40..42).sync().staff("a", 42..43).sync().delete_crowd("b", 40..43).sync();
    world.assert_count("a", 40).assert_in_step();
}

#[test]
fn the_arrivals_of_several_days_vanishing_at_once_are_held_whatever_the_versions() {
    let (world, backup) = backed_up();
    (40..43).for_each(|n| _ = world.staff("a", n..n + 1).sync().wait(DAY));
    world.restore_changed("b", &backup).sync().assert_held(HoldKind::Rollback, 3);
}

#[test]
fn deleting_the_records_that_were_just_updated_is_no_rollback() {
    let (world, _) = backed_up();
    world.edit_each("a", 0..3, "title=Director").sync().delete_crowd("b", 0..3).sync();
    world.assert_count("a", 37).assert_in_step();
}

#[test]
fn reverting_some_writes_and_keeping_a_later_one_is_no_rollback() {
    let (world, _) = backed_up();
    world.edit_each("a", 0..4, "title=Director").sync().edit("a", "P9", "title=Chef").sync();
    world.edit_each("b", 0..4, "title=Clerk").sync().assert_wrote("a", 4).assert_in_step();
}

#[test]
fn a_user_edits_the_same_few_records_back_and_forth() {
    for pause in [MINUTE, DAY * 3] {
        let (world, _) = backed_up();
        // Once they have gone back and forth, it makes no difference where.
        for (system, title) in
            ["a", "a", "a", "b", "a", "b", "b"].into_iter().zip(["Away", "Clerk"].iter().cycle())
        {
            world.wait(pause).edit_each(system, 0..4, &format!("title={title}")).sync().assert_in_step();
        }
    }
}

#[test]
fn a_user_who_restores_what_they_deleted_has_it_back() {
    let (world, backup) = backed_up();
    world
        .delete_crowd("b", 0..4)
        .settle()
        .restore("b", &backup)
        .sync()
        .assert_count("a", 40)
        .assert_in_step();
}

#[test]
fn later_changes_that_cancel_each_other_do_not_hide_a_restore() {
    let changes: [fn(&World) -> &World; 3] = [
        |world| world.edit_each("a", 0..4, "title=Director"),
        |world| world.staff("a", 40..44),
        |world| world.delete_crowd("a", 0..4),
    ];
    let detours: [fn(&World) -> &World; 4] = [
        |world| world.staff("a", 50..51).settle().delete("a", "P50"),
        |world| world.staff("b", 50..51).settle().delete("a", "P50"),
        |world| world.edit("a", "P9", "title=Oops").settle().edit("a", "P9", "title=Clerk"),
        |world| world.edit("b", "P9", "title=Oops").settle().edit("b", "P9", "title=Clerk"),
    ];
    for (change, detour) in changes.into_iter().flat_map(|change| detours.map(|detour| (change, detour))) {
        let (world, backup) = backed_up();
        let now = detour(change(&world).settle()).settle().content("a");
        let hold = world.restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
        world.reject(&hold).sync().assert_content("a b hub", &now).assert_in_step();
    }
}

#[test]
fn a_contact_that_came_before_the_edits_and_went_after_them_does_not_hide_a_restore() {
    let (world, backup) = backed_up();
    world.staff("a", 50..51).settle().edit_each("a", 0..4, "title=Director").settle();
    world.delete("a", "P50").settle().restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
}

#[test]
fn a_contact_that_was_deleted_and_added_again_does_not_hide_a_restore() {
    let (world, backup) = backed_up();
    world.edit_each("a", 0..4, "title=Director").settle().delete("a", "P9").settle();
    world.staff("a", 9..10).settle().restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
}

#[test]
fn a_slip_that_was_put_right_in_the_edited_records_does_not_hide_a_restore() {
    for (slip, mend) in [("title=Oops", "title=Director"), ("nickname=Oops", "nickname=")] {
        let (world, backup) = backed_up();
        for change in ["title=Director", slip, mend] {
            world.edit_each("a", 0..4, change).settle();
        }
        world.restore("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
    }
}

#[test]
fn reverting_some_writes_while_an_old_record_stays_deleted_is_no_rollback() {
    let (world, _) = backed_up();
    world.edit_each("a", 0..4, "title=Director").sync().delete("a", "P9").sync();
    world.edit_each("b", 0..4, "title=Clerk").sync().assert_wrote("a", 4).assert_in_step();
}

#[test]
fn ten_writes_that_are_undone_are_held_although_a_later_one_stands() {
    let (world, _) = backed_up();
    world.edit_each("a", 0..10, "title=Director").sync().edit("a", "P20", "title=Chef").sync();
    world.edit_each("b", 0..10, "title=Clerk").sync().assert_held(HoldKind::Rollback, 10);
}

#[test]
fn an_edit_on_top_of_a_restored_value_is_held_with_the_rest_and_is_a_conflict_if_rejected() {
    for (field, later, on_top) in [
        ("emails", "[p3@example.org, work@example.org]", "[p3@example.org, third@example.org]"),
        ("note", "About 3 and work", "About 3 and a third"),
    ] {
        let (world, backup) = backed_up();
        world.edit("a", "P3", &format!("{field}={later}")).settle().wait(DAY);
        let now = world.edit_each("a", 0..3, "title=Director").settle().content("a");
        world.restore("b", &backup).edit("b", "P3", &format!("{field}={on_top}")).sync();
        let hold = world.assert_content("a hub", &now).assert_held(HoldKind::Rollback, 4);
        assert_eq!(world.reject(&hold).sync().conflicting_fields(), [field]);
        world.assert_content("a b hub", &now).assert_quiet();
    }
}

#[test]
fn an_edit_on_top_of_a_restored_value_is_held_when_only_vanished_rows_show_the_restore() {
    let (world, backup) = backed_up();
    let now = world.edit("a", "P3", "note=About 3 and work").staff("a", 40..44).settle().content("a");
    world.restore("b", &backup).edit("b", "P3", "note=About 3 and a third").sync();
    world.assert_content("a hub", &now).assert_held(HoldKind::Rollback, 5);
}

#[test]
fn an_edit_to_a_field_that_last_changed_before_the_backup_spreads() {
    let (world, _) = backed_up();
    let backup = world.edit_each("a", 8..10, "title=Chef").settle().wait(DAY).back_up("b");
    world.edit_each("a", 0..3, "title=Director").settle().restore("b", &backup);
    world.edit("b", "P9", "title=Cook").sync().assert_wrote("a", 1).assert_held(HoldKind::Rollback, 3);
}

#[test]
fn no_record_is_created_beside_a_returned_row_that_is_still_held() {
    let (world, backup) = backed_up();
    world.delete_crowd("a", 0..3).settle().restore_changed("b", &backup).sync();
    world.delete_crowd("b", 1..3).sync().staff("a", 0..1).settle().assert_count("b", 38);
    world
        .approve(&world.assert_held(HoldKind::Rollback, 1))
        .sync()
        .assert_count("a b hub", 38)
        .assert_quiet();
}

#[test]
fn a_contact_that_came_and_went_does_not_hide_a_restore_of_a_places_own_edits() {
    let (world, backup) = backed_up();
    world
        .edit_each("b", 0..2, "title=Director")
        .settle()
        .staff("a", 50..51)
        .settle()
        .delete("a", "P50")
        .settle();
    world.edit_each("b", 2..4, "title=Director").settle().wait(DAY * 2);
    world.restore_changed("b", &backup).sync().assert_held(HoldKind::Rollback, 4);
}
