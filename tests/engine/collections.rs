//! Collections that follow their accounts: none may be doubled, or lost unasked, and an item that moves stays one item.

use hubsync::memory::{Fault, MemoryFolder};
use hubsync::report::{FolderEvent, HoldKind};
use hubsync::*;

use crate::world::{USER, World, ideal};

fn following(systems: impl IntoIterator<Item = MemoryConnector>, wanted: &Collections) -> World {
    let systems = Vec::from_iter(systems);
    let accounts = Vec::from_iter(
        ["a", "b", "c"]
            .into_iter()
            .take(systems.len())
            .map(|it| Account::new(it, USER).follow(wanted.clone())),
    );
    let world = World::of(Domain::calendar(), systems);
    world.accounts(accounts);
    world
}

/// Both have `home`, with two events, and `work`.
fn in_step(systems: [MemoryConnector; 2]) -> World {
    let world = following(systems, &Collections::all());
    world.at("a", "work");
    world.add("a", "home", "Dentist").add("a", "home", "Lunch").settle().assert_in_step();
    world
}

impl World {
    fn at(&self, system: &str, target: &str) -> MemoryFolder {
        self.system(system).folder_at(USER, "calendar", target)
    }

    fn add(&self, system: &str, target: &str, title: &str) -> &Self {
        self.at(system, target).add([("uid", title), ("title", title)]);
        self
    }

    fn carry(&self, system: &str, title: &str, [from, to]: [&str; 2]) -> &Self {
        let from = self.at(system, from);
        self.at(system, to).add(from.remove(from.find("title", title).unwrap()).unwrap());
        self
    }

    fn note(&self, system: &str, target: &str, title: &str, note: &str) -> &Self {
        let folder = self.at(system, target);
        folder.edit(folder.find("title", title).unwrap(), [("note", note)]);
        self
    }

    /// Each of these systems has just these folders, each as `Name: Title (note), Title`.
    #[track_caller]
    fn assert_folders<const N: usize>(&self, systems: &str, expected: [&str; N]) -> &Self {
        for system in systems.split(' ') {
            let describe = |folder: Folder| {
                let event = |(_, it): (RowId, Record)| {
                    format!(
                        " {}{}",
                        it.text("title").unwrap(),
                        it.text("note").map(|it| format!(" ({it})")).unwrap_or_default()
                    )
                };
                let mut events =
                    Vec::from_iter(self.at(system, folder.target.as_str()).rows().into_iter().map(event));
                events.sort();
                format!("{}:{}", folder.name, events.join(","))
            };
            let mut found =
                Vec::from_iter(self.system(system).folders_of(USER, "calendar").into_iter().map(describe));
            found.sort();
            assert_eq!(found, expected, "in {system}, after {}", self.report());
        }
        self
    }

    #[track_caller]
    fn vanished(&self) -> report::Batch {
        let [hold] = Vec::from_iter(self.report().holds().cloned()).try_into().unwrap();
        assert_eq!((hold.kind, self.report().is_in_step()), (HoldKind::Vanished, false));
        hold.batch
    }
}

/// Runs what is due, as a worker would.
fn work_off(world: &World) {
    let hub = world.hub();
    while let Some(claim) = hub.claim().unwrap() {
        hub.run(&claim).unwrap();
    }
}

#[test]
fn folders_pair_by_id_and_then_by_name_and_the_rest_are_made() {
    let world = following([ideal(), ideal()], &Collections::all());
    world
        .add("a", "1", "Dentist")
        .add("b", "1", "Lunch")
        .add("a", "2", "Review")
        .add("b", "9", "Plans")
        .add("b", "choir", "Song");
    world.system("a").name_folder(USER, "2", "Work");
    world.system("b").name_folder(USER, "9", "WORK");
    world
        .sync()
        .assert_in_step()
        .assert_folders("a b", ["1: Dentist, Lunch", "Work: Plans, Review", "choir: Song"]);
}

#[test]
fn a_pair_outlasts_an_exchange_of_names() {
    let world = in_step([ideal(), ideal()]);
    world.system("b").name_folder(USER, "home", "work");
    world.system("b").name_folder(USER, "work", "home");
    world
        .sync()
        .assert_folders("a b", ["home:", "work: Dentist, Lunch"])
        .assert_wrote("a b", 0)
        .assert_quiet();
}

#[test]
fn of_two_new_names_the_first_system_s_wins_and_the_other_is_reported() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").name_folder(USER, "work", "Office");
    world.system("b").name_folder(USER, "work", "Job");
    world.sync().assert_folders("a b", ["Office:", "home: Dentist, Lunch"]);
    let is_loser = |it: &report::FolderReport| matches!(&it.event, FolderEvent::Lost(look) if look.name.as_deref() == Some("Job"));
    assert!(world.report().folders.iter().any(is_loser));
}

#[test]
fn a_folder_that_a_pattern_leaves_out_is_neither_made_nor_missed() {
    let world = following([ideal(), ideal()], &Collections::all().except("birth*"));
    world.add("a", "Birthdays", "Ada").add("a", "home", "Lunch").sync().assert_folders("b", ["home: Lunch"]);
    world.system("a").remove_folder(USER, "Birthdays");
    world.sync().assert_in_step();
}

#[test]
fn a_folder_that_was_made_without_a_reply_is_not_made_twice() {
    let world = following([ideal(), ideal()], &Collections::all());
    world.add("a", "home", "Lunch").fail("b", Fault::Unanswered).sync();
    assert!(!world.report().is_in_step());
    world.recover().assert_in_step().assert_folders("a b", ["home: Lunch"]);
}

#[test]
fn an_account_that_is_down_has_lost_no_folder() {
    let world = in_step([ideal(), ideal()]);
    assert_eq!(world.down("a").sync().report().holds().count(), 0);
    world.up("a").recover().assert_in_step().assert_folders("a b", ["home: Dentist, Lunch", "work:"]);
}

#[test]
fn a_folder_that_vanishes_is_held_and_a_rejection_puts_it_back() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").remove_folder(USER, "home");
    world.add("b", "work", "Review").recover().assert_folders("a", ["work: Review"]);
    world.hub().reject(USER, world.vanished()).unwrap();
    world
        .sync()
        .assert_in_step()
        .assert_folders("a b", ["home: Dentist, Lunch", "work: Review"])
        .assert_quiet();
}

#[test]
fn an_approved_removal_spreads_and_an_undo_brings_the_folder_back() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").remove_folder(USER, "home");
    world.hub().approve(USER, world.sync().vanished()).unwrap();
    world.sync().assert_in_step().assert_folders("a b", ["work:"]).assert_quiet();
    world.hub().undo(USER, &operator::UndoOptions::new()).unwrap();
    world.sync().assert_in_step().assert_folders("a b", ["home: Dentist, Lunch", "work:"]);
}

#[test]
fn an_edit_beats_the_removal_of_its_folder() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").remove_folder(USER, "home");
    world.hub().approve(USER, world.sync().vanished()).unwrap();
    world
        .note("b", "home", "Lunch", "at one")
        .settle()
        .assert_in_step()
        .assert_folders("a b", ["home: Lunch (at one)", "work:"]);
}

#[test]
fn a_folder_that_gets_a_new_id_and_name_is_known_by_its_rows() {
    let world = in_step([ideal(), ideal()]);
    world
        .at("b", "home")
        .rows()
        .into_iter()
        .for_each(|(id, fields)| world.at("b", "private").put(id, fields));
    world.system("b").remove_folder(USER, "home");
    world
        .sync()
        .assert_in_step()
        .assert_wrote("a b", 0)
        .assert_folders("a b", ["private: Dentist, Lunch", "work:"]);
}

#[test]
fn a_new_folder_whose_rows_have_the_ids_of_a_vanished_one_s_but_other_uids_is_another() {
    let world = in_step([ideal(), ideal()]);
    world
        .at("b", "home")
        .rows()
        .into_iter()
        .for_each(|(id, fields)| world.at("b", "other").put(&id, fields.with("uid", id.as_str())));
    world.system("b").remove_folder(USER, "home");
    world.sync().vanished();
}

#[test]
fn an_event_that_is_moved_while_it_is_edited_elsewhere_is_one_event_with_the_edit() {
    for other in [ideal(), ideal().without_moves()] {
        let world = in_step([ideal(), other]);
        world
            .carry("a", "Lunch", ["home", "work"])
            .note("b", "home", "Lunch", "at one")
            .sync()
            .assert_in_step();
        world.assert_folders("a b", ["home: Dentist", "work: Lunch (at one)"]).assert_lost([]).assert_quiet();
    }
}

#[test]
fn of_two_moves_to_different_folders_one_wins_and_an_edit_of_the_other_is_kept() {
    for other in [ideal(), ideal().without_moves()] {
        let world = in_step([ideal(), other]);
        world.at("a", "choir");
        world
            .settle()
            .carry("a", "Lunch", ["home", "work"])
            .carry("b", "Lunch", ["home", "choir"])
            .note("b", "choir", "Lunch", "at one");
        world
            .sync()
            .assert_in_step()
            .assert_folders("a b", ["choir:", "home: Dentist", "work: Lunch (at one)"])
            .assert_quiet();
    }
}

#[test]
fn a_move_takes_along_a_row_that_has_just_got_a_new_id_in_another_system() {
    for other in [ideal(), ideal().without_moves()] {
        let world = in_step([ideal(), other]);
        world
            .carry("a", "Lunch", ["home", "work"])
            .carry("b", "Lunch", ["home", "home"])
            .sync()
            .assert_in_step();
        world.assert_folders("a b", ["home: Dentist", "work: Lunch"]).assert_quiet();
    }
}

#[test]
fn moving_all_of_a_folder_is_not_held_and_deletes_nothing() {
    let world = in_step([ideal(), ideal()]);
    world
        .carry("a", "Lunch", ["home", "work"])
        .carry("a", "Dentist", ["home", "work"])
        .sync()
        .assert_in_step();
    world.assert_wrote("a b", 0).assert_folders("a b", ["home:", "work: Dentist, Lunch"]);
}

#[test]
fn a_move_waits_for_a_system_that_is_down_and_keeps_its_edit() {
    let world = in_step([ideal(), ideal()]);
    world.carry("a", "Lunch", ["home", "work"]).note("b", "home", "Lunch", "at one").down("b").sync();
    world.up("b").recover().assert_in_step().assert_folders("a b", ["home: Dentist", "work: Lunch (at one)"]);
}

#[test]
fn a_copy_in_a_second_folder_is_no_move() {
    let world = in_step([ideal(), ideal()]);
    world
        .add("a", "work", "Lunch")
        .sync()
        .assert_folders("a b", ["home: Dentist, Lunch", "work: Lunch"])
        .assert_quiet();
}

fn undo(world: &World, options: &operator::UndoOptions) -> operator::Undo {
    world.hub().undo(USER, options).unwrap()
}

#[test]
fn an_undo_after_a_decision_holds_the_folder_again_and_leaves_an_earlier_edit() {
    for decide in [Hub::approve, Hub::reject] {
        let world = in_step([ideal(), ideal()]);
        world.note("a", "home", "Lunch", "at one").sync().system("a").remove_folder(USER, "work");
        decide(&world.hub(), USER, world.sync().vanished()).unwrap();
        assert_eq!(undo(&world, &operator::UndoOptions::new()).folders.len(), 1);
        world.sync().assert_folders("b", ["home: Dentist, Lunch (at one)", "work:"]).vanished();
    }
}

#[test]
fn an_undo_after_a_new_name_takes_that_back_and_leaves_an_earlier_edit() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").name_folder(USER, "home", "Home");
    world.note("a", "home", "Lunch", "at one").sync().system("b").name_folder(USER, "home", "Oops");
    undo(world.sync(), &operator::UndoOptions::new());
    world.sync().assert_folders("a b", ["Home: Dentist, Lunch (at one)", "work:"]).assert_quiet();
}

#[test]
fn records_that_an_undo_has_brought_back_to_no_folder_are_not_in_step() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").remove_folder(USER, "home");
    world.hub().approve(USER, world.sync().vanished()).unwrap();
    undo(world.sync(), &operator::UndoOptions::new());
    assert!(world.hub().overview(USER).unwrap().contexts.iter().any(|it| it.is_unfinished));
    assert!(!world.hub().verify(USER).unwrap().is_in_step());
}

#[test]
fn a_folder_that_is_made_again_after_its_removal_stays() {
    let world = in_step([ideal(), ideal()]);
    world.system("a").remove_folder(USER, "work");
    world.hub().approve(USER, world.sync().vanished()).unwrap();
    world.sync().at("b", "work");
    world.sync().assert_in_step().assert_folders("a b", ["home: Dentist, Lunch", "work:"]);
}

#[test]
fn a_folder_that_vanishes_is_held_although_a_new_one_has_half_of_its_rows() {
    let world = in_step([ideal(), ideal()]);
    let (id, fields) = world.at("b", "home").rows().remove(0);
    world.at("b", "keep").put(id, fields);
    world.system("b").remove_folder(USER, "home");
    world.sync().vanished();
    assert_eq!(world.at("a", "home").len(), 2);
}

#[test]
fn an_edit_and_a_conflict_can_be_taken_back_after_a_move() {
    let world = in_step([ideal(), ideal()]);
    let session = world
        .note("a", "home", "Lunch", "at one")
        .note("b", "home", "Lunch", "at two")
        .sync()
        .report()
        .session;
    world.carry("a", "Lunch", ["home", "work"]).settle();
    assert_eq!(world.hub().explain(USER, "Lunch").unwrap().matches.count, 1);
    assert_eq!(
        undo(&world, &operator::UndoOptions::new().remove_copies()).kept[0].because,
        operator::KeptBecause::Moved
    );
    undo(&world, &operator::UndoOptions::new().session(session));
    world.sync().assert_folders("a b", ["home: Dentist", "work: Lunch"]);
    let conflict = world.hub().conflicts(USER, 1).unwrap().conflicts[0].id;
    world.hub().bring_back(USER, conflict).unwrap();
    world.sync().assert_folders("a b", ["home: Dentist", "work: Lunch (at two)"]);
}

#[test]
fn a_dry_run_and_a_verification_see_a_new_folder_and_a_dispatched_session_makes_it() {
    let world = in_step([ideal(), ideal()]);
    world.add("a", "choir", "Song").carry("a", "Lunch", ["home", "work"]);
    let (hub, foretold) = (world.hub(), "b would get the collection \"choir\"");
    assert!(
        hub.dry_run(USER).unwrap().to_string().contains(foretold)
            && hub.verify(USER).unwrap().to_string().contains(foretold)
    );
    world.assert_folders("b", ["home: Dentist, Lunch", "work:"]);
    hub.mark_user(USER).unwrap();
    work_off(&world);
    world.assert_folders("a b", ["choir: Song", "home: Dentist", "work: Lunch"]);
}

#[test]
fn an_event_that_is_moved_into_a_folder_keeps_it_from_being_removed() {
    let world = in_step([ideal(), ideal()]);
    world.system("b").remove_folder(USER, "work");
    world.hub().approve(USER, world.carry("a", "Lunch", ["home", "work"]).sync().vanished()).unwrap();
    world.settle().assert_in_step().assert_folders("a b", ["home: Dentist", "work: Lunch"]);
}

#[test]
fn an_edit_just_before_the_delete_that_ends_a_move_is_a_conflict_and_can_be_brought_back() {
    let world = in_step([ideal(), ideal().without_moves()]);
    let home = world.at("b", "home");
    world.system("b").just_before("write", move || {
        drop(home.edit(home.find("title", "Lunch").unwrap(), [("note", "at one")]))
    });
    world
        .carry("a", "Lunch", ["home", "work"])
        .settle()
        .assert_folders("a b", ["home: Dentist", "work: Lunch"]);
    world.hub().bring_back(USER, world.hub().conflicts(USER, 1).unwrap().conflicts[0].id).unwrap();
    world.sync().assert_folders("a b", ["home: Dentist", "work: Lunch (at one)"]);
}

#[test]
fn a_folder_that_keeps_its_name_under_a_new_id_keeps_its_links_although_it_has_lost_a_row() {
    let world = in_step([ideal(), ideal()]);
    world.system("b").name_folder(USER, "home", "Home");
    let lunch = world.sync().at("b", "home").find("title", "Lunch").unwrap();
    world.at("b", "new").put(&lunch, world.at("b", "home").get(&lunch).unwrap());
    world.system("b").name_folder(USER, "new", "Home");
    world.system("b").remove_folder(USER, "home");
    world
        .note("a", "home", "Lunch", "at one")
        .sync()
        .assert_folders("a b", ["Home: Lunch (at one)", "work:"]);
}

#[test]
fn an_undo_does_not_double_what_was_put_back_by_hand_and_then_moved() {
    let world = in_step([ideal(), ideal()]);
    world.at("a", "home").remove(world.at("a", "home").find("title", "Lunch").unwrap());
    let session = world.sync().report().session;
    world.sync().add("a", "home", "Lunch").settle().carry("a", "Lunch", ["home", "work"]).settle();
    undo(&world, &operator::UndoOptions::new().session(session));
    world.sync().assert_folders("a b", ["home: Dentist", "work: Lunch"]);
}

#[test]
fn an_undo_of_one_record_reaches_an_edit_from_before_its_move() {
    let world = in_step([ideal(), ideal()]);
    let session = world.note("a", "home", "Lunch", "at one").sync().report().session;
    world.carry("a", "Lunch", ["home", "work"]).settle();
    let record = world.hub().records_in(USER, "calendar", "work").next().unwrap().unwrap().0;
    undo(&world, &operator::UndoOptions::new().session(session).record(record));
    world.sync().assert_folders("a b", ["home: Dentist", "work: Lunch"]);
}

#[test]
fn a_row_that_the_hub_moved_without_a_reply_does_not_beat_the_user_s_next_move() {
    let world = in_step([ideal(), ideal()]);
    world.at("a", "choir");
    world.settle().carry("b", "Lunch", ["home", "work"]).fail("a", Fault::Unanswered).sync();
    world
        .carry("b", "Lunch", ["work", "choir"])
        .recover()
        .assert_folders("a b", ["choir: Lunch", "home: Dentist", "work:"]);
}

#[test]
fn a_row_that_the_hub_moved_without_a_reply_goes_back_when_its_user_takes_the_move_back() {
    let world = in_step([ideal(), ideal()]);
    world.carry("b", "Lunch", ["home", "work"]).fail("a", Fault::Unanswered).sync();
    world.carry("b", "Lunch", ["work", "home"]).note("a", "work", "Lunch", "at one").recover();
    world.assert_in_step().assert_folders("a b", ["home: Dentist, Lunch (at one)", "work:"]).assert_quiet();
}

#[test]
fn a_user_who_moves_on_the_row_that_the_hub_moved_without_a_reply_has_the_last_word() {
    for [first, second] in [["a", "b"], ["b", "a"]] {
        let world = in_step([ideal(), ideal()]);
        world.at("a", "choir");
        world.settle().carry(first, "Lunch", ["home", "work"]).fail(second, Fault::Unanswered).sync();
        world.carry(second, "Lunch", ["work", "choir"]).recover();
        world.assert_folders("a b", ["choir: Lunch", "home: Dentist", "work:"]).assert_quiet();
    }
}

#[test]
fn an_event_that_is_deleted_after_a_move_without_a_reply_stays_deleted() {
    let world = in_step([ideal(), ideal()]);
    world.carry("b", "Lunch", ["home", "work"]).fail("a", Fault::Unanswered).sync();
    let work = world.at("b", "work");
    work.remove(work.find("title", "Lunch").unwrap());
    world.recover().assert_in_step().assert_folders("a b", ["home: Dentist", "work:"]).assert_quiet();
}

#[test]
fn a_worker_that_is_told_of_one_folder_sees_the_whole_move() {
    let world = in_step([ideal(), ideal()]);
    work_off(&world);
    world.carry("a", "Lunch", ["home", "work"]).note("b", "home", "Lunch", "at one");
    world.hub().mark(SyncNow::account("a", USER).target("calendar", "home")).unwrap().unwrap();
    world.wait(std::time::Duration::from_secs(30));
    work_off(&world);
    world.assert_folders("a b", ["home: Dentist", "work: Lunch (at one)"]);
}

#[test]
fn a_row_that_the_hub_moved_without_a_reply_makes_no_record_when_the_next_move_is_a_delete() {
    let world = in_step([ideal(), ideal()]);
    world
        .add("a", "choir", "Lunch")
        .settle()
        .carry("b", "Lunch", ["home", "work"])
        .fail("a", Fault::Unanswered)
        .sync();
    let choir = world.at("b", "choir");
    choir.remove(choir.find("title", "Lunch").unwrap());
    world.carry("b", "Lunch", ["work", "choir"]).recover();
    world.assert_folders("a b", ["choir: Lunch", "home: Dentist", "work:"]).assert_quiet();
}

#[test]
fn a_move_of_which_one_folder_cannot_be_read_waits_and_keeps_an_edit() {
    // The first folder to be read meets the fault.
    for [from, to] in [["home", "work"], ["work", "home"]] {
        let world = in_step([ideal(), ideal()]);
        world.add("a", "work", "Plans").add("a", from, "Tea").settle();
        world.carry("a", "Tea", [from, to]).note("b", from, "Tea", "at four");
        world.fail("a", Fault::Call(ErrorKind::Retry)).sync().recover().assert_in_step();
        let expected = match to {
            "work" => ["home: Dentist, Lunch", "work: Plans, Tea (at four)"],
            _ => ["home: Dentist, Lunch, Tea (at four)", "work: Plans"],
        };
        world.assert_folders("a b", expected).assert_quiet();
    }
}

#[test]
fn of_two_moves_one_wins_although_the_end_of_the_other_could_not_be_read_at_first() {
    let world = in_step([ideal(), ideal()]);
    world.at("a", "choir");
    world.settle().carry("a", "Lunch", ["home", "work"]).carry("b", "Lunch", ["home", "choir"]);
    world.fail("b", Fault::Call(ErrorKind::Retry)).sync().recover();
    world.assert_folders("a b", ["choir:", "home: Dentist", "work: Lunch"]).assert_quiet();
}

#[test]
fn a_folder_that_looks_emptied_is_held_and_not_written_to_while_another_cannot_be_read() {
    let world = in_step([ideal(), ideal()]);
    world.add("a", "work", "Plans").add("a", "work", "Tea").settle();
    let work = world.at("a", "work");
    work.rows().into_iter().for_each(|(id, _)| _ = work.remove(id));
    // Only a folder that has changed is read, and the first to be read meets the fault.
    world.note("a", "home", "Lunch", "at one");
    world.add("b", "work", "Review").fail("a", Fault::Call(ErrorKind::Retry)).sync();
    assert_eq!((world.report().holds().count(), work.rows().len()), (1, 0), "{}", world.report());
}

#[test]
fn a_copy_that_waits_for_an_unread_folder_is_not_doubled_by_another_account_s() {
    let world = in_step([ideal(), ideal()]);
    world.note("a", "home", "Dentist", "at ten");
    world.add("a", "work", "Lunch").add("b", "work", "Lunch").fail("a", Fault::Call(ErrorKind::Retry)).sync();
    world.recover().assert_folders("a b", ["home: Dentist (at ten), Lunch", "work: Lunch"]).assert_quiet();
}

#[test]
fn a_row_that_waits_for_an_unread_folder_is_not_doubled_by_a_create_that_is_owed() {
    let world = in_step([ideal(), ideal()]);
    world.note("a", "home", "Dentist", "at ten").add("a", "work", "Lunch").add("b", "work", "Lunch");
    world.down("a").sync().up("a").wait(std::time::Duration::from_hours(1));
    world.fail("a", Fault::Call(ErrorKind::Retry)).sync();
    world.recover().assert_folders("a b", ["home: Dentist (at ten), Lunch", "work: Lunch"]).assert_quiet();
}

#[test]
fn an_old_copy_where_an_event_is_moved_to_does_not_undo_an_edit() {
    let world = in_step([ideal(), ideal()]);
    world.note("a", "home", "Lunch", "at one").settle();
    world.add("b", "work", "Lunch").carry("a", "Lunch", ["home", "work"]).recover();
    world.assert_folders("a b", ["home: Dentist", "work: Lunch (at one)"]).assert_quiet();
}

#[test]
fn a_folder_that_keeps_failing_holds_up_a_delete_in_another_for_three_sessions() {
    let world = in_step([ideal(), ideal()]);
    world.add("a", "work", "Plans").add("a", "work", "Tea").settle();
    let work = world.at("a", "work");
    work.remove(work.find("title", "Tea").unwrap());
    for left in [2, 2, 2, 1] {
        world.fail("a", Fault::ListingAfter(0)).scan();
        assert_eq!(world.at("b", "work").rows().len(), left, "{}", world.report());
    }
}

#[test]
fn a_move_waits_for_a_folder_that_could_not_be_made_at_once() {
    let world = in_step([ideal(), ideal()]);
    world
        .carry("a", "Lunch", ["home", "new"])
        .note("b", "home", "Lunch", "at one")
        .fail("b", Fault::Unanswered)
        .sync();
    world.recover().assert_folders("a b", ["home: Dentist", "new: Lunch (at one)", "work:"]);
}

#[test]
fn a_name_whose_reply_was_lost_does_not_beat_the_next_one() {
    for next in ["Family", "Ours"] {
        let world = in_step([ideal(), ideal()]);
        let rename = |name| world.system("a").name_folder(USER, "home", name);
        rename("Ours");
        world.settle();
        rename("House");
        world.fail("b", Fault::ReplyLostAfter(1)).sync().down("b");
        rename(next);
        world.sync().up("b").recover().assert_folders("a b", [&format!("{next}: Dentist, Lunch"), "work:"]);
    }
}
