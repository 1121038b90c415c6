//! What a record holds.

use hubsync::ical::{Component, Item};
use hubsync::{Bytes, Record, Value};

use crate::{ISLAND, calendar, event, item, parts, record_of, time, vevent};

#[test]
fn a_meeting_has_plain_fields() {
    let meeting = event(
        "SUMMARY:Engines\\, again\nDTSTART;TZID=Europe/Berlin:20300107T090000\nDURATION:PT90M\nCLASS:PRIVATE\n\
         RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=-1FR,MO;COUNT=5\nEXDATE;VALUE=DATE:20300304,20300311\nPRIORITY:5\n\
         ORGANIZER;CN=King, Ada:MAILTO:ada@example.org\nCATEGORIES:work,a\\,b\nLOCATION:\n\
         ATTENDEE;ROLE=OPT-PARTICIPANT;PARTSTAT=ACCEPTED;RSVP=TRUE;X-SEAT=4:mailto:cb@example.org\n\
         BEGIN:VALARM\nACTION:AUDIO\nTRIGGER;RELATED=END:-PT5M\nEND:VALARM",
    );
    let weekdays = Value::list([parts([("day", "friday".into()), ("nth", (-1).into())]), "monday".into()]);
    let rule = [
        ("frequency", "monthly".into()),
        ("interval", 2.into()),
        ("count", 5.into()),
        ("weekdays", weekdays),
    ];
    let attendee = parts([
        ("value", "cb@example.org".into()),
        ("role", "optional".into()),
        ("status", "accepted".into()),
        ("rsvp", true.into()),
        ("parameters", parts([("x-seat", "4".into())])),
    ]);
    let alarm = parts([("action", "audio".into()), ("trigger", (-300).into()), ("from_end", true.into())]);
    let expected = Record::from([
        ("uid", "1".into()),
        ("title", "Engines, again".into()),
        ("start", time("2030-01-07T09:00:00[Europe/Berlin]")),
        ("duration", 5400.into()),
        ("visibility", "private".into()),
        ("recurrence", parts(rule)),
        ("excluded_dates", Value::list([time("2030-03-04"), time("2030-03-11")])),
        ("priority", 5.into()),
        ("organizer", parts([("value", "ada@example.org".into()), ("name", "King, Ada".into())])),
        ("categories", Value::list(["a,b", "work"])),
        ("attendees", Value::list([attendee])),
        ("alarms", Value::list([alarm])),
    ]);
    assert_eq!(record_of(&meeting), expected);
}

#[test]
fn tasks_and_journals_are_told_by_their_component() {
    let task =
        item("BEGIN:VTODO\nDUE;VALUE=DATE:20300501\nPERCENT-COMPLETE:40\nSTATUS:IN-PROCESS\nEND:VTODO\n");
    let expected =
        [("due", time("2030-05-01")), ("percent_complete", 40.into()), ("status", "in-process".into())];
    assert_eq!((task.kind(), record_of(&task), task.uid()), (Component::Task, Record::from(expected), None));
    let journal = item("BEGIN:VJOURNAL\nUID:j\nDESCRIPTION:One\nDESCRIPTION:Two\nEND:VJOURNAL\n");
    let record = record_of(&journal);
    assert_eq!((journal.kind(), journal.uid().as_deref()), (Component::Journal, Some("j")));
    assert_eq!((record.text("note"), record.elements("extras").len()), (Some("One"), 1));
}

#[test]
fn what_servers_rewrite_changes_only_volatile_fields() {
    let sent = [
        vevent(
            "1",
            "DTSTART;TZID=Europe/Berlin:20300107T090000\nDURATION:PT60M\nURL:https://example.org/a,b\n\
             RRULE:FREQ=WEEKLY;INTERVAL=1;BYDAY=TU,MO;WKST=MO\nEXDATE:20300114T080000Z,20300121T080000Z\n\
             BEGIN:VALARM\nTRIGGER;RELATED=START;VALUE=DURATION:-P1DT0H0M0S\nACTION:AUDIO\nEND:VALARM",
        ),
        vevent(
            "1",
            "RECURRENCE-ID:20300108T080000Z\nATTENDEE:mailto:b@example.org\nATTENDEE:mailto:a@example.org",
        ),
    ];
    let stored = [
        "PRODID:server\nBEGIN:VTIMEZONE\nTZID:Europe/Berlin\nEND:VTIMEZONE\n".to_owned(),
        vevent(
            "1",
            "attendee:MAILTO:a@example.org\nATTENDEE:mailto:b@example.org\nDTSTAMP:20300101T000000Z\nSEQUENCE:3\n\
             RECURRENCE-ID;TZID=\"Europe/Berlin\":20300108T090000",
        ),
        vevent(
            "1",
            "DTSTAMP:20300101T000000Z\nDTSTART;VALUE=DATE-TIME;TZID=Europe/Berlin:20300107T090000\nDURATION:PT1H\n\
             EXDATE;TZID=Europe/Berlin:20300121T090000\nEXDATE;TZID=UTC:20300114T080000\nRRULE:BYDAY=MO,TU;FREQ=WEEKLY\n\
             URL:https://example.org/a\\,b\nBEGIN:VALARM\nACTION:AUDIO\nTRIGGER:-P1D\nEND:VALARM",
        ),
    ];
    let changes = record_of(&item(&sent.concat())).diff(&record_of(&item(&stored.concat())));
    let changed: Vec<_> = changes.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(changed, ["ical_stamps", "ical_zones", "product", "stamp"]);
}

#[test]
fn zones_keep_their_names() {
    for (line, expected) in [
        (";TZID=W. Europe Standard Time:20300107T090000", "[W. Europe Standard Time]"),
        (";TZID=\"(UTC+01:00) Bern, Rome\":20300107T090000", "[(UTC+01:00) Bern, Rome]"),
        (";TZID=(UTC+01:00) Bern, Rome:20300107T090000", "[(UTC+01:00) Bern, Rome]"),
        (";TZID=Europe/Berlin:20300107T090000Z", "Z"),
        (":2030-01-07T09:00:00+01:00", "+01:00"),
        (":20300107T090000", ""),
    ] {
        let record = record_of(&event(&format!("DTSTART{line}")));
        assert_eq!(record.get("start"), Some(&time(&format!("2030-01-07T09:00:00{expected}"))), "{line}");
    }
}

#[test]
fn an_occurrence_is_named_in_the_zone_of_its_series() {
    for (zone, excluded, expected) in [
        ("Island", ":20300701T030000Z", "2030-07-01T09:00:00[Island]"),
        ("Island", ":20301201T040000Z", "2030-12-01T09:00:00[Island]"),
        (
            "Tokyo Standard Time",
            ";TZID=/example.org/1/Europe/London:20300701T010000",
            "2030-07-01T09:00:00[Tokyo Standard Time]",
        ),
        // Berlin's clocks show 02:30 twice that night, and only the first has that name.
        ("Europe/Berlin", ":20301027T003000Z", "2030-10-27T02:30:00[Europe/Berlin]"),
        ("Europe/Berlin", ":20301027T013000Z", "2030-10-27T01:30:00Z"),
        ("Nowhere", ":20300701T030000Z", "2030-07-01T03:00:00Z"),
    ] {
        let lines = format!("DTSTART;TZID={zone}:20300107T090000\nEXDATE{excluded}");
        let record = record_of(&item(&(ISLAND.to_owned() + &vevent("1", &lines))));
        assert_eq!(record.elements("excluded_dates"), [time(expected)]);
        assert_eq!(record.elements("time_zones").len(), usize::from(zone == "Island"));
    }
}

#[test]
fn an_invitation_to_one_occurrence_has_only_its_exception() {
    let invitation = event("RECURRENCE-ID;RANGE=THISANDFUTURE:20300107T090000Z\nSUMMARY:Once");
    let exception = [
        ("recurrence_id", time("2030-01-07T09:00:00Z")),
        ("this_and_future", true.into()),
        ("title", "Once".into()),
    ];
    let expected = Record::new().with("uid", "1").with("exceptions", Value::list([parts(exception)]));
    assert_eq!(record_of(&invitation), expected);
}

#[test]
fn what_has_no_field_or_cannot_be_read_is_an_extra() {
    let record = record_of(&event(
        "DTSTART:soon\nRRULE:FREQ=OFTEN\nGEO:1.5;2.5\nX-LIST;X-A=1,2:a,b\\,c\\nd\nATTACH;ENCODING=BASE64;VALUE=BINARY:AAEC\n\
         BEGIN:VLOCATION\nUID:l\nNAME:Hall\nEND:VLOCATION",
    ));
    let extra = |name: &str, value: Value| Record::new().with("name", name).with("value", value);
    let expected = [
        Record::new()
            .with("name", "VLOCATION")
            .with("definition", "BEGIN:VLOCATION\nNAME:Hall\nUID:l\nEND:VLOCATION\n"),
        extra("ATTACH", Bytes::from(vec![0, 1, 2]).into()),
        extra("DTSTART", "soon".into()),
        extra("GEO", "1.5;2.5".into()),
        extra("RRULE", "FREQ=OFTEN".into()),
        extra("X-LIST", "a,b\\,c\nd".into()).with("parameters", parts([("x-a", Value::list(["1", "2"]))])),
    ];
    assert_eq!(record, Record::new().with("uid", "1").with("extras", Value::list(expected)));
}

#[test]
fn text_is_read_in_any_character_set() {
    let file = calendar(&vevent("1", "SUMMARY:Caf@ Müller"));
    let latin: Vec<u8> = file.replace('@', "é").chars().map(|character| character as u8).collect();
    let wide: Vec<u8> = file.replace('@', "e\u{301}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let encoded = file.replace(":Caf@", ";ENCODING=QUOTED-PRINTABLE:Caf=C3=\n=A9").into_bytes();
    for bytes in [latin, wide, encoded] {
        assert_eq!(record_of(&Item::parse(&bytes).unwrap()).text("title"), Some("Café Müller"));
    }
}

#[test]
fn an_empty_parameter_is_copied() {
    assert!(record_of(&event("SUMMARY;X-A=:Talk")).get("ical_summary").is_some());
}

#[test]
fn an_unknown_encoding_beside_base64_is_copied() {
    assert_eq!(record_of(&event("ATTACH;ENCODING=X;ENCODING=BASE64:?")).elements("extras").len(), 1);
}
