//! An undo brings back what a session changed, and destroys nothing that a user made.

use super::*;
use crate::world::*;

fn kept(undo: &Undo) -> Vec<(&str, &str, KeptBecause)> {
    undo.kept
        .iter()
        .map(|it| (&*it.description, it.field.as_ref().map_or("", FieldName::as_str), it.because))
        .collect()
}

#[test]
fn old_values_and_deleted_records_return_everywhere_and_the_undo_can_be_undone() {
    let world = World::new([ideal(), basic(), ideal()]);
    let before = ["Ada; note=0; phones=[1/home, 2]", "Bob; uid=b; title=Dr"];
    world.create("a", before[0]).create("b", before[1]).settle();
    world.edit("a", "Ada", "note=; title=Lady; phones=[1/work, 3]").edit("c", "Bob", "title=Mr").sync();
    let after = ["Ada; title=Lady; phones=[1/work, 3]"];
    let edits = world.report().session;
    world.delete("b", "Bob").settle().assert_all(after);

    let preview = world.only_looks(|hub| hub.dry_run_undo(USER, &UndoOptions::new()));
    assert_says(&preview, "Nothing was changed");
    assert_eq!(world.undo().reversed, preview.reversed);
    let undo = world.undo_with(UndoOptions::new().session(edits));
    world.sync().assert_all(before).assert_in_step().assert_quiet();
    assert_eq!(world.undo().undone, undo.session.unwrap());
    world.sync().assert_all([after[0], "Bob; uid=b; title=Mr"]).assert_quiet();
}

#[test]
fn a_mass_delete_approved_by_mistake_is_taken_back_at_every_stage() {
    let world = World::ideal(3);
    world.settings(|it| it.page_size = 3).crowd("a", 10).settle();
    let all = world.records("hub");
    world.delete_crowd("b", 0..8).sync().hub().approve_deletes(USER, world.batch()).unwrap();
    assert_says(world.undo(), "(delete held again)");
    world.sync().assert_count("a c hub", 10).hub().reject_deletes(USER, world.batch()).unwrap();
    assert_eq!(world.undo().action, Action::Reject);
    world.sync().assert_count("b", 2).hub().approve_deletes(USER, world.batch()).unwrap();
    let approval = world.journal().last().unwrap().session;
    world.settle().assert_count("a b c hub", 2);
    assert_eq!(world.undo_with(UndoOptions::new().session(approval)).reversed.len(), 8);
    world.sync().assert_count("a b c", 10).assert_in_step().assert_quiet();
    assert_eq!(world.records("hub"), all);
    world.undo();
    world.sync().assert_count("a b c hub", 2).assert_in_step();
}

#[test]
fn what_has_been_edited_or_deleted_since_is_kept_and_listed() {
    let world = World::ideal(2);
    world.create("a", "Ada; note=0; title=0; categories=[x]").create("a", "Bob; note=0").settle();
    world.edit("a", "Ada", "note=1; title=1; categories=[y]").edit("a", "Bob", "note=1").sync();
    let session = world.report().session;
    world.edit("b", "Ada", "note=2; categories=[y, z]").delete("b", "Bob").sync();
    let undo = world.undo_with(UndoOptions::new().session(session));
    assert_eq!(
        kept(&undo),
        [("Ada", "note", KeptBecause::EditedSince), ("Bob", "", KeptBecause::DeletedSince)]
    );
    assert_says(undo, "kept: Ada: note: edited since");
    world.sync().assert_all(["Ada; note=2; title=0; categories=[x, z]"]);
}

#[test]
fn an_edit_that_has_not_synced_yet_beats_the_undo() {
    let world = World::ideal(2);
    world
        .create("a", "Ada; note=0")
        .settle()
        .edit("a", "Ada", "note=1")
        .sync()
        .edit("b", "Ada", "note=2")
        .undo();
    world.sync().assert_all(["Ada; note=2"]).assert_lost(["(operator): note=0"]);
}

#[test]
fn a_group_is_kept_whole_if_one_member_has_been_edited_since() {
    let world = World::of(Domain::calendar(), [ideal(), ideal()]);
    world
        .create("a", "Tea; start=2030-01-08; end=2030-01-09")
        .settle()
        .edit("a", "Tea", "start=2030-01-01")
        .sync();
    let session = world.report().session;
    world.edit("b", "Tea", "end=2030-01-02").sync();
    assert_eq!(world.undo_with(UndoOptions::new().session(session)).session, None);
    world.sync().assert_all(["Tea; start=2030-01-01; end=2030-01-02"]);
}

#[test]
fn one_record_is_undone_alone() {
    let world = World::ideal(2);
    world.settings(|settings| settings.hold_emptied_from = 3);
    world.create("a", "Ada").create("a", "Bob").settle().delete("a", "Ada").delete("a", "Bob").sync();
    world.create("b", "Cy").sync().undo_with(UndoOptions::new().record(world.explain("Bob").record));
    world.sync().assert_all(["Bob", "Cy"]);
}

#[test]
fn a_delete_that_a_system_has_not_had_yet_leaves_its_row_alone() {
    let world = World::ideal(3);
    world.create("c", "Ada").settle().down("c").delete("a", "Ada").sync().undo();
    world.up("c").sync().assert_wrote("c", 0).assert_all(["Ada"]).assert_quiet();
}

#[test]
fn a_record_put_back_by_hand_is_not_doubled() {
    let world = World::ideal(2);
    world.settings(|settings| settings.hold_emptied_from = 3);
    world.crowd("a", 2).settle().delete_crowd("a", 0..2).sync();
    let session = world.report().session;
    world.crowd("a", 1).sync().create("b", "P1; emails=[p1@example.org]");
    assert_eq!(world.undo_with(UndoOptions::new().session(session)).kept[0].because, KeptBecause::AddedAgain);
    world.sync().assert_count("a b hub", 2).assert_quiet();
}

#[test]
fn references_to_a_restored_record_point_at_its_new_rows() {
    let domain = Domain::new("staff").field("boss", Field::single().refers_to("staff"));
    let world = World::of(domain, [ideal(), ideal()]);
    world.create("a", "Ada").create("a", "Bob; boss=@Ada").settle().delete("b", "Ada").settle().undo();
    world.sync().assert_quiet();
    for system in ["a", "b"] {
        let bob = world.folder(system).get(world.row(system, "Bob")).unwrap();
        assert_eq!(bob.get("boss"), Some(&Value::reference(world.row(system, "Ada"))));
    }
}

#[test]
fn a_reference_that_pointed_at_a_deleted_record_points_at_no_one_again() {
    let domain = Domain::new("staff").field("boss", Field::single().refers_to("staff"));
    let world = World::of(domain, [ideal(), ideal()]);
    world
        .create("a", "Ada")
        .create("a", "Bob; boss=@Ada")
        .create("a", "Cy")
        .settle()
        .delete("a", "Ada")
        .settle();
    world.edit("a", "Bob", "boss=@Cy").sync().undo();
    world.sync().assert_holds("a b", ["Bob", "Cy"]).assert_quiet();
}

#[test]
fn copies_go_only_on_request_and_a_users_own_rows_never() {
    let world = World::ideal(3);
    world.create("a", "Ada; uid=1").create("b", "Ada; uid=1").create("b", "Bob").create("b", "Cy").sync();
    let first = UndoOptions::new().session(world.report().session);
    assert_says(world.undo(), "kept: 3 records (Ada; Bob; Cy): added by that session");
    world.edit("c", "Cy", "note=mine").sync().assert_count("a b c", 3);

    let undo = world.undo_with(first.remove_copies());
    assert_eq!(kept(&undo), [("Cy", "", KeptBecause::EditedSince)]);
    assert_says(undo, "- Ada (deleted); the user's own item in a, b stays, and stops syncing");
    world
        .sync()
        .assert_holds("c hub", ["Cy; note=mine"])
        .assert_count("a", 2)
        .assert_count("b", 3)
        .assert_quiet();

    world.edit("b", "Bob", "Robert").sync().undo();
    world
        .sync()
        .assert_count("a b c hub", 3)
        .assert_all(["Ada; uid=1", "Robert", "Cy; note=mine"])
        .assert_quiet();
    world.undo_with(UndoOptions::new().record(world.explain("Ada").record));
    world.sync().assert_count("a b", 3).assert_count("c", 2);
}

#[test]
fn a_row_that_was_put_back_is_still_the_users_own() {
    let world = World::ideal(2);
    let first = UndoOptions::new().session(world.create("a", "Ada").sync().report().session).remove_copies();
    world.delete("a", "Ada").sync().undo();
    assert_eq!(world.undo_with(first.clone()).reversed, []);
    world.sync().undo_with(first);
    world.sync().assert_holds("a", ["Ada"]).assert_count("b", 0);
}

#[test]
fn a_row_left_behind_can_be_let_in_again() {
    let world = World::ideal(2);
    world.create("a", "Ada").sync().undo_with(UndoOptions::new().remove_copies());
    let found = world.sync().assert_count("b", 0).hub().explain(USER, "Ada").unwrap().matches.samples;
    let row = found.iter().find(|it| it.deleted.is_none()).unwrap();
    assert_says(row, "left behind");
    world.hub().settle_join(USER, row.record, JoinDecision::Different).unwrap();
    world.sync().assert_all(["Ada"]).assert_quiet();
}

#[test]
fn what_a_join_merged_stays() {
    let world = World::ideal(2);
    world.down("b").create("a", "Ada; uid=1; note=0").sync().up("b");
    let undo = world.create("b", "Ada; uid=1; title=Lady").edit("a", "Ada", "note=1").sync().undo();
    assert_eq!(kept(&undo), [("Ada", "", KeptBecause::Joined)]);
    world.sync().assert_all(["Ada; uid=1; note=0; title=Lady"]);
}

#[test]
fn a_system_that_cannot_be_written_to_is_named() {
    let world = World::ideal(2);
    world.level("a", Level::OutboundOnly).create("a", "Ada").settle().delete("a", "Ada").sync();
    assert_says(world.undo(), "+ Ada (restored); the configuration keeps this from a");
    world.sync().assert_holds("b", ["Ada"]).assert_count("a", 0).assert_quiet();
}

#[test]
fn an_undo_that_is_cut_short_is_finished_by_another() {
    let world = World::ideal(2);
    world.settings(|it| it.page_size = 2).crowd("a", 10).settle().delete_crowd("a", 0..4).sync();
    let options = UndoOptions::new().session(world.report().session);
    world.store.commits_left.set(Some(1));
    assert!(matches!(world.hub().undo(USER, &options), Err(Error::Store(_))));
    world.store.commits_left.set(None);
    assert_eq!(world.assert_count("hub", 8).undo_with(options).reversed.len(), 2);
    world.sync().assert_count("a b", 10);
}

#[test]
fn a_session_that_the_journal_may_have_only_in_part_is_refused() {
    let world = World::ideal(2);
    let refusal = || world.hub().undo(USER, &UndoOptions::new()).unwrap_err();
    assert_says(refusal(), "no change to any record is known");
    world.create("a", "Ada").sync().delete("a", "Ada").sync().wait(DAY * 31);
    assert_says(refusal(), "is too old to be undone");
}
