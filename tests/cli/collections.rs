//! Folders of folders.

use std::fs;

use crate::desk::{Desk, Files, card, entry};

fn event(uid: &str) -> String {
    entry("VEVENT", uid, "DTSTART:20300107T090000Z\r\n")
}

fn calendars() -> Desk {
    let desk = Desk::new();
    desk.folder("a/home")
        .folder("a/work")
        .put("a/home/lunch.ics", event("lunch"))
        .put("a/work/review.ics", event("review"));
    desk.put("a/work/displayname", "At work").put("a/work/color", "#ff0000\n");
    desk
}

#[test]
fn each_folder_is_a_collection_with_its_name_and_colour_and_a_new_one_follows() {
    let desk = calendars();
    desk.sync("--state s a b").has("made the collection \"At work\"");
    assert_eq!(desk.names("b/work"), ["color", "displayname", "review.ics"]);
    assert_eq!(
        [desk.text("b/work/displayname").trim(), desk.text("b/work/color").trim()],
        ["At work", "#FF0000"]
    );
    desk.folder("b/chores").put("b/chores/t.ics", entry("VTODO", "bins", "")).sync("--state s");
    assert_eq!(desk.names("a/chores"), ["bins.ics"]);
}

#[test]
fn two_folders_that_have_the_same_already_join_with_no_file_changed() {
    let desk = calendars();
    for file in ["home/lunch.ics", "work/review.ics", "work/displayname", "work/color"] {
        desk.folder("b/home")
            .folder("b/work")
            .put(&format!("b/{}", file.replace(".ics", "-1.ics")), desk.text(&format!("a/{file}")));
    }
    desk.sync("--state s a b").lacks("wrote").lacks("gave");
    assert_eq!(
        (desk.names("b/home"), desk.text("b/work/color")),
        (vec!["lunch-1.ics".into()], "#ff0000\n".into())
    );
}

#[test]
fn a_pattern_is_remembered() {
    let desk = calendars();
    desk.sync("--state s a b --skip-collection at*");
    desk.sync("--state s");
    assert_eq!(desk.names("b"), ["home"]);
    desk.sync("--state s --collection *");
    assert_eq!(desk.names("b"), ["home", "work"]);
}

#[test]
fn a_folder_that_vanishes_waits_for_a_person_and_a_renamed_one_does_not() {
    let desk = calendars();
    desk.sync("--state s a b");
    fs::rename(desk.path("a/home"), desk.path("a/private")).unwrap();
    desk.sync("--state s").lacks("wrote");
    fs::remove_dir_all(desk.path("a/work")).unwrap();
    desk.run("sync --state s", 1).has("the collection is gone from a").has("hubsync approve");
    assert_eq!((desk.text("b/home/displayname").trim(), desk.names("b/work").len()), ("private", 3));
}

#[test]
fn a_file_that_is_moved_to_another_folder_is_moved_elsewhere_with_an_edit_that_was_made_there() {
    let desk = calendars();
    desk.sync("--state s a b");
    fs::rename(desk.path("a/home/lunch.ics"), desk.path("a/work/lunch.ics")).unwrap();
    desk.edit("b/home/lunch.ics", "The lunch", "Long lunch").sync("--state s").has("1 moved");
    assert!(desk.names("b/home").is_empty());
    assert!(["a", "b"].iter().all(|it| desk.text(&format!("{it}/work/lunch.ics")).contains("Long lunch")));
}

#[test]
fn a_name_that_is_a_path_stays_a_name() {
    let desk = calendars();
    desk.put("a/work/displayname", "../../\u{1b}[2Jout").sync("--state s a b").lacks("\u{1b}");
    assert_eq!(desk.names("b"), ["home", "work"]);
}

#[test]
fn many_collections_are_not_poured_into_one() {
    let desk = calendars();
    desk.put("b/ada.vcf", card("Ada", "")).run("sync --state s a b", 2).has("holds many collections");
}

#[test]
fn empty_folders_take_the_kinds_that_their_names_speak_of() {
    let desk = Desk::new();
    desk.folder("a/calendars/home").folder("a/contacts/book").folder(".calendars").folder(".contacts");
    desk.put("a/calendars/home/x.ics", event("x"))
        .put("a/contacts/book/ada.vcf", card("Ada", ""))
        .sync("--state s a .calendars .contacts");
    assert_eq!([desk.names(".calendars"), desk.names(".contacts")], [["home"], ["book"]]);
}

#[test]
fn an_empty_address_book_that_is_called_contacts_is_one() {
    let desk = Desk::new();
    desk.folder("a/work")
        .folder("b/contacts")
        .put("a/work/ada.vcf", card("Ada", ""))
        .put("b/contacts/displayname", "Mine");
    desk.sync("--state s a b");
    assert_eq!(desk.names("b"), ["contacts", "work"]);
}

#[test]
fn what_is_not_synced_is_never_passed_over_in_silence() {
    let desk = calendars();
    desk.sync("--state s a b");
    desk.folder("a/book").put("a/book/ada.vcf", card("Ada", "")).put("b/stray.ics", event("stray"));
    desk.run("sync --state s", 0).has("items of another kind").has("directly in");
    desk.run("sync --state s --collection nothing", 0).has("the patterns leave all out");
}

#[test]
fn a_place_within_a_folder_of_folders_and_a_busy_copy_of_many_are_refused() {
    let desk = calendars();
    desk.folder("a/copy").run("sync --state s a a/copy", 2).has("is within");
    desk.run("sync --state s a --busy b", 2).has("one calendar");
}

#[test]
fn a_file_of_the_user_s_own_keeps_its_folder_and_does_not_bring_a_removed_one_back() {
    let desk = calendars();
    desk.sync("--state s a b");
    fs::remove_dir_all(desk.put("b/work/notes.txt", "mine").path("a/work")).unwrap();
    desk.run("sync --state s", 1);
    desk.run("approve --state s", 0);
    (0..2).for_each(|_| _ = desk.run("sync --state s", 0).has("notes.txt is still in it"));
    assert_eq!(desk.names("a"), ["home"]);
}
