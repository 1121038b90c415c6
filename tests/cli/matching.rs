//! Duplicates, groups and merged events, through whole runs of the command.

use crate::desk::{Desk, Files, card, entry};

const BOTH: &str = "--state s.db a b";

fn lines<'t>(text: &'t str, name: &str) -> Vec<&'t str> {
    text.lines().filter(|line| line.split([':', ';']).next() == Some(name)).collect()
}

fn robert_and_bob() -> Desk {
    let (desk, shared) = (Desk::new(), "EMAIL:rs@example.org\r\nTEL;TYPE=CELL:+44 7700 900001\r\n");
    desk.put("a/r.vcf", card("Robert Smith", &format!("{shared}TITLE:Dr\r\nNOTE:tenor\r\n")));
    desk.put("b/b.vcf", card("Bob Smith", &format!("{shared}ROLE:treasurer\r\n")));
    desk.sync(BOTH).has("1 pair of likely duplicates").has("hubsync duplicates");
    desk
}

fn pair(desk: &Desk) -> String {
    let pairs = desk.run("duplicates --state s.db --json", 0).json();
    let [kept, spare] = [0, 1].map(|at| &pairs["pairs"][0]["records"][at]);
    assert_eq!([&kept["fields"]["full_name"], &spare["fields"]["full_name"]], ["Robert Smith", "Bob Smith"]);
    format!("{} {}", kept["record"].as_str().unwrap(), spare["record"].as_str().unwrap())
}

#[test]
fn duplicates_are_counted_listed_previewed_merged_and_undone() {
    let desk = robert_and_bob();
    desk.sync(BOTH).lacks("duplicates");
    desk.run("duplicates --state s.db", 0).has("similar given name").has(&pair(&desk));
    desk.run("merge --above 0.9 --dry-run --state s.db", 0).has("would merge 1 pair");
    desk.run(&format!("merge {} --state s.db", pair(&desk)), 0).has("Merged 1 pair");
    desk.sync(BOTH);
    for folder in ["a", "b"] {
        assert_eq!(desk.names(folder).len(), 1);
        assert_eq!(desk.file_with(folder, "ROLE:treasurer"), desk.file_with(folder, "NOTE:tenor"));
    }
    desk.run("undo --state s.db", 0);
    desk.sync(BOTH);
    assert_eq!(desk.file_with("b", "ROLE:treasurer"), desk.file_with("b", "FN:Bob Smith"));
}

#[test]
fn two_that_differ_are_not_listed_again() {
    let desk = robert_and_bob();
    desk.run(&format!("merge {} --different --state s.db", pair(&desk)), 0);
    desk.run("duplicates --state s.db", 0).has("no likely duplicates");
}

#[test]
fn a_group_of_version_4_is_copied_in_the_form_that_its_new_folder_uses_and_is_no_row_of_a_sheet() {
    let desk = Desk::new();
    desk.put("a/g.vcf", card("Choir", "KIND:group\r\nMEMBER:urn:uuid:ann\r\n").replace("3.0", "4.0"));
    desk.put("b/chess.vcf", card("Chess", "X-ADDRESSBOOKSERVER-KIND:group\r\n"));
    desk.put("a/ann.vcf", card("Ann", "")).put("people.csv", "Name,Labels\nBob,\n");
    desk.sync("--state s.db a b people.csv");
    let copy = desk.text(&desk.file_with("b", "FN:Choir"));
    let apples = ["X-ADDRESSBOOKSERVER-KIND:group", "X-ADDRESSBOOKSERVER-MEMBER:urn:uuid:ann"];
    assert!(copy.contains("VERSION:3.0") && apples.iter().all(|line| copy.contains(line)), "{copy}");
    assert_eq!([lines(&copy, "KIND").len(), lines(&copy, "MEMBER").len()], [0, 0]);
    assert_eq!(desk.text("people.csv"), "Name,Labels\nBob,\nAnn,Choir\n");
    desk.edit("people.csv", "Bob,", "Bob,Choir").sync("--state s.db a b people.csv");
    assert_eq!(lines(&desk.text("a/g.vcf"), "MEMBER").len(), 2);
}

#[test]
fn a_birthday_with_no_year_has_none_in_any_form() {
    let desk = Desk::new();
    desk.put("a/ann.vcf", card("Ann", "BDAY;X-APPLE-OMIT-YEAR=1604:1604-02-03\r\n"));
    desk.put("b/ann.vcf", card("Ann", "").replace("3.0", "4.0")).put("people.csv", "Name,Birthday\n");
    desk.sync("--state s.db a b people.csv");
    assert_eq!(lines(&desk.text("b/ann.vcf"), "BDAY"), ["BDAY:--0203"]);
    assert!(desk.text("people.csv").contains("--02-03"), "{}", desk.text("people.csv"));
    desk.edit("people.csv", "--02-03", "1990-02-03").sync("--state s.db a b people.csv");
    assert_eq!(lines(&desk.text("a/ann.vcf"), "BDAY"), ["BDAY:1990-02-03"]);
}

fn synced(kind: &str, more: &str) -> Desk {
    let desk = Desk::new();
    desk.put("a/e.ics", entry(kind, "e", more)).put("b/e.ics", entry(kind, "e", more)).sync(BOTH);
    desk
}

#[test]
fn a_cancelled_class_stays_cancelled_when_its_series_moves_to_another_day() {
    let desk = synced("VEVENT", "DTSTART;TZID=Europe/Berlin:20300304T190000\r\nRRULE:FREQ=WEEKLY\r\n");
    desk.edit("a/e.ics", "20300304T190000", "20300305T200000");
    desk.edit("b/e.ics", "END:VEVENT", "EXDATE;TZID=Europe/Berlin:20300408T190000\r\nEND:VEVENT").sync(BOTH);
    for file in ["a/e.ics", "b/e.ics"] {
        assert_eq!(lines(&desk.text(file), "EXDATE"), ["EXDATE;TZID=Europe/Berlin:20300409T200000"]);
    }
}

#[test]
fn a_cancellation_does_not_move_onto_a_class_that_was_there_already() {
    let desk = synced("VEVENT", "DTSTART:20300304T190000Z\r\nRRULE:FREQ=WEEKLY;BYDAY=MO,WE,FR\r\n");
    desk.edit("a/e.ics", "20300304", "20300308").edit("a/e.ics", "MO,WE,FR", "MO,FR");
    desk.edit("b/e.ics", "END:VEVENT", "EXDATE:20300320T190000Z\r\nEND:VEVENT").sync(BOTH).has("conflict");
    assert_eq!(lines(&desk.text("a/e.ics"), "EXDATE"), [""; 0]);
}

#[test]
fn an_exception_that_follows_its_series_has_a_later_stamp() {
    let desk = synced("VEVENT", "DTSTART:20300304T190000Z\r\nRRULE:FREQ=WEEKLY\r\n");
    let times = "RECURRENCE-ID:20300311T190000Z\r\nDTSTART:20300311T190000Z\r\nDTSTAMP:20300101T000000Z";
    desk.edit(
        "b/e.ics",
        "END:VCALENDAR",
        &format!("BEGIN:VEVENT\r\nUID:e\r\n{times}\r\nEND:VEVENT\r\nEND:VCALENDAR"),
    );
    desk.edit("a/e.ics", "T190000Z", "T200000Z").sync(BOTH);
    for text in ["a/e.ics", "b/e.ics"].map(|file| desk.text(file)) {
        assert_eq!(lines(&text, "RECURRENCE-ID"), ["RECURRENCE-ID:20300311T200000Z"]);
        assert_eq!(lines(&text, "DTSTAMP"), ["DTSTAMP:20300101T000001Z"; 2]);
    }
}

#[test]
fn an_alarm_that_is_dismissed_here_and_moved_there_is_one_with_both_changes() {
    for uid in ["", "UID:bell\r\n"] {
        let alarm = format!(
            "BEGIN:VALARM\r\n{uid}ACTION:DISPLAY\r\nDESCRIPTION:Go\r\nTRIGGER:-PT15M\r\nEND:VALARM\r\n"
        );
        let desk = synced("VEVENT", &format!("DTSTART:20300301T090000Z\r\n{alarm}"));
        desk.edit("a/e.ics", "END:VALARM", "ACKNOWLEDGED:20300301T084600Z\r\nEND:VALARM");
        desk.edit("b/e.ics", "-PT15M", "-PT5M").sync(BOTH).lacks("conflict");
        for text in ["a/e.ics", "b/e.ics"].map(|file| desk.text(file)) {
            assert_eq!(
                (lines(&text, "TRIGGER"), lines(&text, "ACKNOWLEDGED").len()),
                (vec!["TRIGGER:-PT5M"], 1)
            );
        }
    }
}

#[test]
fn a_sub_task_that_is_moved_on_each_side_has_one_parent() {
    let desk = synced("VTODO", "RELATED-TO;RELTYPE=PARENT:hall\r\n");
    desk.edit("a/e.ics", ":hall", ":kitchen").edit("b/e.ics", ":hall", ":porch").sync(BOTH).has("conflict");
    assert_eq!(lines(&desk.text("a/e.ics"), "RELATED-TO"), lines(&desk.text("b/e.ics"), "RELATED-TO"));
    assert_eq!(lines(&desk.text("a/e.ics"), "RELATED-TO").len(), 1);
}

#[test]
fn a_change_advances_the_stamps_and_a_change_of_status_the_sequence() {
    let desk =
        synced("VEVENT", "DTSTART:20300301T090000Z\r\nLAST-MODIFIED:20200101T000000Z\r\nSEQUENCE:1\r\n");
    desk.edit("a/e.ics", "END:VEVENT", "STATUS:CANCELLED\r\nEND:VEVENT").sync(BOTH);
    let text = desk.text("b/e.ics");
    assert!(lines(&text, "DTSTAMP")[0] > "DTSTAMP:20300101T000000Z", "{text}");
    assert!(lines(&text, "LAST-MODIFIED")[0] > "LAST-MODIFIED:2021" && text.contains("SEQUENCE:2"), "{text}");

    let (desk, ann) = (Desk::new(), card("Ann", "REV:20200101T000000Z\r\n"));
    desk.put("a/ann.vcf", &ann).put("b/ann.vcf", &ann).sync(BOTH);
    desk.edit("a/ann.vcf", "END:VCARD", "NOTE:x\r\nEND:VCARD").sync(BOTH);
    assert!(lines(&desk.text("b/ann.vcf"), "REV")[0] > "REV:2021");
}
