use std::fs;

use crate::desk::{Desk, Files, card, entry};

fn synced() -> Desk {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", "NOTE:one\r\n")).sync("--state s a b").has("contacts/b: wrote 1 new");
    desk
}

#[test]
fn the_first_place_named_wins_a_conflict_which_is_shown_and_is_no_failure() {
    for (order, winner, loser) in [("a b", "from a", "from b"), ("b a", "from b", "from a")] {
        let desk = synced();
        desk.edit("a/ada.vcf", "one", "from a").edit("b/ada.vcf", "one", "from b");
        desk.sync(&format!("--state s {order}")).has(loser);
        assert!(desk.text("a/ada.vcf").contains(winner) && desk.text("b/ada.vcf").contains(winner));
    }
}

#[test]
fn a_place_is_known_by_its_location_and_the_state_remembers_it() {
    let desk = synced();
    desk.run("sync --state s ./a/ a/../b", 0).has("nothing to do");
    let mut elsewhere = desk.edit("a/ada.vcf", "one", "two").command("sync --full --state ../s");
    crate::desk::Said::by(elsewhere.current_dir(desk.path("b")), 0).has("contacts/b: wrote 1 changed");
}

#[test]
fn a_place_can_be_added_and_left_out_and_keeps_its_items() {
    let desk = synced();
    desk.folder("other/a").sync("--state s a b other/a").has("contacts/other/a: wrote 1 new");
    desk.remove("a/ada.vcf").sync("--state s a other/a").has("no longer synced");
    assert_eq!((desk.names("b").len(), desk.names("other/a").len()), (1, 0));
}

#[test]
fn each_kind_goes_to_the_places_that_hold_it() {
    let desk = Desk::new();
    desk.folder("c").put("a/ada.vcf", card("Ada", "")).put("all.vcf", "").put("all.ics", "");
    desk.put("b/1.ics", entry("VEVENT", "event", "DTSTART:20300107T090000Z\r\n"))
        .put("b/2.ics", entry("VTODO", "task", ""));
    desk.sync("--state s a b c all.vcf all.ics").has("calendar/c: wrote 1 new").has("tasks/c: wrote 1 new");
    assert_eq!([desk.names("a"), desk.names("b")].concat(), ["ada.vcf", "1.ics", "2.ics"]);
    assert_eq!(desk.names("c"), ["ada.vcf", "event.ics", "task.ics"]);
    assert!(desk.text("all.vcf").contains("FN:Ada") && desk.text("all.ics").matches("SUMMARY").count() == 2);
}

#[test]
fn a_kind_that_appears_later_is_synced_too() {
    let desk = synced();
    desk.put("b/1.ics", entry("VTODO", "task", "")).sync("--state s");
    assert_eq!(desk.names("a"), ["ada.vcf", "task.ics"]);
}

#[test]
fn what_cannot_run_says_why_and_leaves_no_state() {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", ""))
        .put("notes.txt", "")
        .put("all.ics", "")
        .put("odd.csv", "x,y\n1,2\n");
    for (places, cause) in [
        ("", "nothing has been synced"),
        ("a", "two places"),
        ("a missing", "mkdir"),
        ("a missing.vcf", "touch"),
        ("a ./a", "same items"),
        ("a a/ada.vcf", "same items"),
        ("a notes.txt", "is no place"),
        ("a all.ics", "which no other place does"),
        ("a odd.csv", "no row of headings"),
        ("a ftp://127.0.0.1/", "https://"),
        ("a b --watch --every soon", "length of time"),
    ] {
        desk.run(&format!("sync --state s {places}"), 2).has(cause);
        assert!(!desk.path("s").exists());
    }

    assert!(desk.run("sync --json --state s a", 2).json()["error"].is_string());
}

#[test]
fn a_state_is_not_used_for_other_places_and_another_file_is_not_taken_for_one() {
    let desk = synced();
    desk.folder("c").folder("d").run("sync --state s c d", 2).has("Use a new state");
    desk.put("diary", "Dear diary, today I mistyped a command.")
        .run("sync --state diary a b", 2)
        .has("diary");
    assert!(desk.text("diary").ends_with("command.") && desk.names("c").is_empty());
}

#[test]
fn with_no_state_named_one_is_kept_under_xdg() {
    let desk = Desk::new();
    desk.put("a/ada.vcf", card("Ada", "NOTE:one\r\n")).sync("a b");
    desk.edit("a/ada.vcf", "one", "two").sync("").has("contacts/b: wrote 1 changed");
    assert!(desk.path("xdg/hubsync/state.db").is_file());
}

#[test]
fn a_moved_folder_and_a_directory_that_moved_with_its_state_go_on_where_they_were() {
    let desk = Desk::new();
    desk.folder("old/a").folder("old/b");
    ["Ada", "Bob", "Cy"].iter().for_each(|name| _ = desk.put(&format!("old/a/{name}.vcf"), card(name, "")));
    desk.sync("--state old/s old/a old/b");
    fs::rename(desk.path("old"), desk.path("new")).unwrap();
    fs::remove_file(desk.path("new/a/Bob.vcf")).unwrap();
    desk.sync("--state new/s").has("wrote 1 deleted");
    fs::rename(desk.path("new/b"), desk.path("c")).unwrap();
    fs::remove_file(desk.path("new/a/Cy.vcf")).unwrap();
    desk.sync("--state new/s new/a c").has("wrote 1 deleted");
    assert_eq!(desk.names("c"), ["ada.vcf"]);
}

#[test]
fn a_place_that_is_away_is_reported_while_the_others_sync() {
    let desk = synced();
    desk.folder("c").sync("--state s a b c");
    fs::rename(desk.path("b"), desk.path("away")).unwrap();
    desk.edit("a/ada.vcf", "one", "two")
        .run("sync --state s a b c", 1)
        .has("contacts/b: failed")
        .has("What to do");
    assert!(desk.text("c/ada.vcf").contains("two"));
    fs::rename(desk.path("away"), desk.path("b")).unwrap();
    desk.sync("--state s").has("contacts/b: wrote 1 changed");
}

#[test]
fn all_that_waits_for_a_person_is_printed_with_what_to_do() {
    let desk = synced();
    (0..6).for_each(|n| _ = desk.put(&format!("a/p{n}.vcf"), card(&format!("P{n}"), "")));
    desk.sync("--state s");
    (0..6).for_each(|n| _ = desk.remove(&format!("a/p{n}.vcf")));
    desk.put("b/cut.vcf", "BEGIN:VCARD\r\nFN:Cu").put("b/twin.vcf", card("Ada", "NOTE:twin\r\n"));
    let said = desk.run("sync --state s", 1);
    said.has("6 of 7").has("hubsync approve --state s").has("hubsync reject --state s");
    said.has("cut.vcf").has("mend or restore").has("twin.vcf").has("if they are copies");
    assert_eq!(desk.names("b").len(), 9);

    let json = desk.run("sync --json --state s", 1).json();
    assert_eq!((&json["in_step"], json["advice"].as_array().unwrap().len()), (&false.into(), 3));
    assert_eq!(json["contexts"][0]["held_deletes"]["records"]["count"], 6);
}

#[test]
#[cfg(unix)]
fn control_characters_never_reach_the_terminal() {
    let (desk, nasty) = (Desk::new(), "\u{1b}[2J\u{9b}\u{7f}\u{202e}");
    desk.folder(&format!("c{nasty}"))
        .put(&format!("a/{nasty}.vcf"), "broken")
        .put("x.csv", format!("Name,{nasty}\n"));
    for (state, flag) in [("s", ""), ("t", "--json")] {
        desk.put("a/1.vcf", card("X", &format!("NOTE:1{nasty}\r\n"))).put("b/1.vcf", card("X", "NOTE:2\r\n"));
        let said = desk.run(&format!("sync {flag} --state {state} b a c{nasty} x.csv"), 1);
        said.has("[2J").lacks("\u{1b}").lacks("\u{9b}").lacks("\u{7f}").lacks("\u{202e}");
    }
    desk.run(&format!("sync --state u a {nasty}"), 2).has("[2J").lacks("\u{1b}");
}
