//! Stray lines that cost nothing, and damage that must not pass for an edit.

use hubsync::ical::{Calendar, Component, Item};
use hubsync::{Patch, Record, Timestamp};

use crate::{calendar, event, record_of, text, time, vevent};

fn copy(item: &Item) -> String {
    text(&Item::from_record(&record_of(item), item.kind()).unwrap()).replace("\r\n ", "")
}

/// Each item's UID, or `!` for an error.
fn uids(file: &str) -> String {
    let calendar = Calendar::parse(file.as_bytes()).unwrap();
    assert_eq!(calendar.to_bytes(), file.as_bytes());
    calendar.iter().map(|item| item.map_or("!".into(), |item| item.uid().unwrap())).collect()
}

#[test]
fn a_description_with_bare_line_breaks_is_whole() {
    let note = "Agenda\nbring lunch, and a pen\n\nDial-in: 555 0100\n10:30 coffee\nhttps://example.org/j/1";
    let record = record_of(&event(&format!("DESCRIPTION:{note}\nLOCATION:Hall")));
    assert_eq!(record, Record::from([("uid", "1"), ("note", note), ("location", "Hall")]));
}

#[test]
fn a_lone_piece_of_an_extension_or_a_person_with_no_address_costs_nothing() {
    for stray in ["X-APPLE-RADIUS=49.9", "ORGANIZER;CN=Car Hire"] {
        for above in ["DESCRIPTION:Room 1", "DTSTART:20300107T090000Z"] {
            assert_eq!(record_of(&event(&format!("{above}\n{stray}"))), record_of(&event(above)));
        }
    }
}

#[test]
fn a_stray_line_in_no_item_costs_nothing() {
    let a = vevent("a", "RRULE:FREQ=DAILY");
    for other in
        ["BEGIN:VFREEBUSY\nORGANIZER;CN=Car Hire\nUID\nEND:VFREEBUSY\n", "X\n", "REFRESH - INTERVAL:PT1H\n"]
    {
        assert_eq!(uids(&calendar(&format!("{other}{a}{other}"))), "a");
    }
}

#[test]
fn an_iphones_place_keeps_its_title_however_that_is_escaped() {
    for (written, copied) in [
        ("Ringweg 3\\; 1010 Wien", "\"Ringweg 3; 1010 Wien\""),
        ("Hof\\, Tor 2\\; Wien", "\"Hof, Tor 2; Wien\""),
        ("Ringweg 3\n1010 Wien\nAustria", "Ringweg 3^n1010 Wien^nAustria"),
    ] {
        let place = |title| {
            format!("X-APPLE-STRUCTURED-LOCATION;VALUE=URI;X-APPLE-RADIUS=70;X-TITLE={title}:geo:48.2,16.3")
        };
        let copy = copy(&event(&place(written)));
        assert!(copy.contains(&place(copied)), "{copy}");
    }
}

#[test]
fn a_series_never_loses_an_exception_to_damage() {
    let series = vevent("a", "RRULE:FREQ=DAILY");
    let exception = vevent("a", "RECURRENCE-ID:20300107T090000Z");
    let with = |damaged: &str| uids(&calendar(&[&series, damaged, &vevent("b", "SUMMARY:B")].concat()));
    assert_eq!(with(&exception), "ab");
    assert_eq!(with(&"\0".repeat(exception.len())), "!");
    assert_eq!(with(&exception.replace("UID:a", "UID\0a")), "!!b");
    assert_eq!(with(&exception.replace("UID:a", "UID:\0")), "!!b");
    assert_eq!(with(&(vevent("c", "SUMMARY:C").trim().to_owned() + &exception)), "!!b");
    assert_eq!(with(&exception.replace("BEGIN:", "BEGIN ")), "!!!b");
}

#[test]
fn html_goes_when_its_text_changes_and_only_then() {
    let html = "X-ALT-DESC;FMTTYPE=text/html:<p>Room 1</p>";
    let after = |note: &str, patch: Patch| {
        let mut item = event(&format!("DESCRIPTION:{note}\n{html}"));
        item.apply(&patch).unwrap();
        text(&item)
    };
    assert!(!after("Room 1", Patch::new().set("note", "Room 2")).contains("Room 1"));
    assert!(!after("Room 1", Patch::new().clear("note")).contains("Room 1"));
    assert!(after("Room 1", Patch::new().set("note", "Room 1\n").set("title", "T")).contains(html));
    assert!(after("", Patch::new().set("note", "Bring lunch")).contains(html));
    let both = event(&format!("DESCRIPTION:Room 2\n{}", html.replace('1', "2"))).to_record();
    assert!(after("Room 1", Record::new().diff(&both)).contains("<p>Room 2</p>"));
}

#[test]
fn twenty_four_hours_are_not_a_day_when_the_clocks_change() {
    let start = "DTSTART;TZID=Europe/Berlin:20300330T120000";
    for (length, end) in [("PT24H", "2030-03-31T12:00:00+01:00"), ("P1D", "2030-03-31T12:00:00+02:00")] {
        let lines = [
            format!("DURATION:{length}"),
            format!("RDATE;VALUE=PERIOD:20310101T000000Z/{length}"),
            format!("TRIGGER:-{length}"),
        ];
        let item =
            event(&format!("{start}\n{}\n{}\nBEGIN:VALARM\n{}\nEND:VALARM", lines[0], lines[1], lines[2]));
        assert!(lines.iter().all(|line| copy(&item).contains(line)), "{}", copy(&item));
        let first = Component::Event.occurrences(&item.to_record(), Timestamp::EPOCH).unwrap().next();
        assert_eq!(first.unwrap().get("end"), Some(&time(end)));
    }
}

#[test]
fn the_hours_of_one_duration_never_describe_another() {
    let mut item = event("DURATION:PT24H");
    item.apply(&Patch::new().set("duration", 2 * 86_400)).unwrap();
    assert!(text(&item).contains("DURATION:P2D\n"));
}

#[test]
fn a_control_character_gives_a_valid_line() {
    let item = Item::from_record(&Record::new().with("note", "a\u{B}b\u{7}"), Component::Event).unwrap();
    assert!(text(&item).contains(":a\\nb\r\n") && !text(&item).contains("QUOTED"), "{}", text(&item));
    assert_eq!(item.to_record().text("note"), Some("a\u{B}b\u{7}"));
}

#[test]
fn an_invitation_whose_lines_look_like_properties_keeps_its_whole_description() {
    for lines in [
        "Agenda:\n1. coffee",
        "Passcode:1234\nsee you",
        "URL for the call follows",
        "End: 5pm",
        "Location: Room 4\nStatus: tbc\nDuration: 1 hour\nNote: bring ID\nSummary:\nnone",
        "TEL 555\ntel: 555",
    ] {
        let note = format!("Hello\n{lines}");
        let record = record_of(&event(&format!("DESCRIPTION:{note}\nLOCATION:Hall")));
        assert_eq!(record, Record::from([("uid", "1"), ("note", &note), ("location", "Hall")]));
    }
    for damaged in ["SUMMARY lunch with Bo", "URL example.org", "dtstart 20300107", "<<<<<<< HEAD"] {
        assert_eq!(uids(&calendar(&vevent("a", &format!("DESCRIPTION:Hello\n{damaged}")))), "!", "{damaged}");
    }
}

#[test]
fn a_program_that_writes_names_in_mixed_case_keeps_its_properties_through_an_edit() {
    let mut item = event("Description:Hello\nLocation: Hall");
    let place = record_of(&item).get("location").cloned();
    item.apply(&Patch::new().set("note", "Bye")).unwrap();
    let record = record_of(&item);
    assert!(place.is_some());
    assert_eq!((record.text("note"), record.get("location")), (Some("Bye"), place.as_ref()));
}

#[test]
fn a_property_in_mixed_case_is_not_swallowed_by_the_line_above() {
    for (above, line) in [
        ("X-A:1", "Location: Hall"),
        ("LOCATION:Hall", "Description: Hello"),
        ("DESCRIPTION:Hello", "Url: https://example.org/"),
    ] {
        let apart = record_of(&event(&format!("{above}\nSUMMARY:Tea\n{line}")));
        assert_eq!(record_of(&event(&format!("SUMMARY:Tea\n{above}\n{line}"))), apart, "{line}");
    }
}

#[test]
fn a_link_in_the_middle_of_a_description_is_part_of_it() {
    let note = "Join\nUrl: https://example.org/1\nSee you there";
    assert_eq!(
        record_of(&event(&format!("DESCRIPTION:{note}"))),
        Record::from([("uid", "1"), ("note", note)])
    );
}

#[test]
fn a_pasted_invitation_neither_cancels_its_event_nor_invites_anyone() {
    for line in [
        "Status: CANCELLED",
        "Duration: PT1H",
        "Attendee: mailto:a@example.org",
        "Organizer: mailto:a@example.org",
    ] {
        let note = format!("Hello\n{line}");
        let record = record_of(&event(&format!("DESCRIPTION:{note}")));
        assert_eq!(record, Record::from([("uid", "1"), ("note", &note)]));
    }
}
