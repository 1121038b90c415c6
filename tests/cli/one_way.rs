//! Places that are only read, only written, or given only the times of events.

use crate::desk::{Desk, Files, card, entry};

#[test]
fn a_place_stays_one_way_until_it_is_told_otherwise() {
    for flag in ["--only-read a", "--only-write b"] {
        let desk = Desk::new();
        desk.put("a/ada.vcf", card("Ada", "")).sync(&format!("--state s a b {flag}"));
        desk.put("b/bob.vcf", card("Bob", "")).sync("--state s");
        assert_eq!((desk.names("a").len(), desk.names("b").len()), (1, 2));
        desk.sync("--state s --both-ways a --both-ways b");
        assert_eq!(desk.names("a").len(), 2);
    }
}

#[test]
fn a_busy_copy_has_the_times_and_nothing_private() {
    let desk = Desk::new();
    desk.put("a/x.ics", entry("VEVENT", "x", "DTSTART:20300107T090000Z\r\nLOCATION:Clinic\r\n"))
        .sync("--state s a b --busy b");
    desk.edit("a/x.ics", "T09", "T11").sync("--state s");
    let copy = desk.text(&format!("b/{}", desk.names("b")[0]));
    assert!(
        copy.contains("SUMMARY:Busy")
            && copy.contains("T11")
            && !copy.contains("Clinic")
            && !copy.contains("The x"),
        "{copy}"
    );
}

#[test]
fn a_busy_place_that_was_left_out_is_still_busy_when_it_is_named_again() {
    let desk = Desk::new();
    desk.folder("c")
        .put("a/x.ics", entry("VEVENT", "x", "DTSTART:20300107T090000Z\r\n"))
        .sync("--state s a --busy b");
    desk.sync("--state s a c");
    desk.sync("--state s a b c");
    assert!(desk.names("b").iter().all(|name| !desk.text(&format!("b/{name}")).contains("The x")));
}
