//! Other systems' records as new items.

use hubsync::ical::{Component, ErrorKind, Item};
use hubsync::{Record, Value};

use crate::{parts, text, time};

fn write(record: &Record) -> Item {
    Item::from_record(record, Component::Event).unwrap()
}

#[test]
fn a_new_item_has_what_the_standard_requires_and_none_of_it_reads_back() {
    let record = Record::new()
        .with("uid", "1")
        .with("start", time("2030-01-07"))
        .with("alarms", Value::list([parts([("trigger", (-3601).into())])]));
    let item = write(&record);
    let lines: Vec<String> =
        text(&item).lines().map(|line| line.split(";X-HUBSYNC").next().unwrap().to_owned()).collect();
    assert_eq!(
        lines.join(" "),
        "BEGIN:VCALENDAR VERSION:2.0 PRODID:-//hubsync//hubsync//EN BEGIN:VEVENT UID:1 DTSTAMP:19700101T000000Z \
         DTSTART;VALUE=DATE:20300107 BEGIN:VALARM ACTION TRIGGER:-PT1H0M1S DESCRIPTION END:VALARM END:VEVENT END:VCALENDAR"
    );
    assert_eq!(item.to_record(), record);
}

#[test]
fn a_copy_gets_a_zone_that_means_what_the_tables_do() {
    for zone in [
        "Europe/Berlin",
        "Pacific Standard Time",
        "Australia/Lord_Howe",
        "Africa/Cairo",
        "Asia/Jerusalem",
        "Asia/Tokyo",
    ] {
        let record = Record::new()
            .with("start", time(&format!("1975-01-07T09:00:00[{zone}]")))
            .with("recurrence", parts([("frequency", "daily".into()), ("interval", 3.into())]));
        let item = write(&record);
        assert_eq!(item.to_record(), record);
        // Under another name, only its definition explains it.
        let renamed = text(&item).replace(zone, "Elsewhere").replace("X-HUBSYNC-STAND-IN:1\r\n", "");
        let defined = Item::parse(renamed.as_bytes()).unwrap().to_record();
        let starts =
            |record| Component::Event.occurrences(record, hubsync::Timestamp::EPOCH).unwrap().take(12_000);
        assert_eq!(
            starts(&record).zip(starts(&defined)).take_while(|(a, b)| a == b).count(),
            12_000,
            "{zone}"
        );
    }
    let berlin = text(&write(&Record::new().with("start", time("2030-01-07T09:00:00[Europe/Berlin]"))));
    assert!(berlin.contains("RRULE:FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU"), "{berlin}");
}

#[test]
fn fields_and_parts_that_the_format_lacks_read_back_the_same() {
    let record = Record::new()
        .with("start", time("2030-01-07T09:00:00+05:30"))
        .with("due", time("2030-01-08"))
        .with("room\n1", "a;b\r\nEND:VEVENT")
        .with("note", "bell\u{7}\nEND:VEVENT")
        .with(
            "added_dates",
            Value::list([parts([("start", time("2030-02-01T09:00:00Z")), ("duration", 60.into())])]),
        )
        .with(
            "attendees",
            Value::list([parts([
                ("value", "a@example.org".into()),
                ("name", "A \"B\"\n: C".into()),
                ("seat", 4.into()),
            ])]),
        );
    assert_eq!(write(&record).to_record(), record);
}

#[test]
fn a_rule_can_be_given_as_text_and_ends_in_utc() {
    let until = parts([("frequency", "daily".into()), ("until", time("2030-07-01T09:00:00[Europe/Berlin]"))]);
    for (rule, line) in [
        ("weekly".into(), "RRULE:FREQ=WEEKLY\r"),
        ("RRULE:BYDAY=MO;FREQ=WEEKLY".into(), "RRULE:FREQ=WEEKLY;BYDAY=MO\r"),
        (until, "RRULE:FREQ=DAILY;UNTIL=20300701T070000Z\r"),
    ] {
        assert!(text(&write(&Record::new().with("recurrence", rule))).contains(line), "{line}");
    }
}

#[test]
fn an_end_wins_over_a_duration() {
    let record = Record::new().with("end", time("2030-01-08"));
    assert_eq!(write(&record.clone().with("duration", 60)).to_record(), record);
}

#[test]
fn what_cannot_be_written_is_refused_by_name() {
    let one = |element: Value| Value::list([element]);
    let definition = |text: &str| one(parts([("name", "Island".into()), ("definition", text.into())]));
    for (field, value) in [
        ("start", "tomorrow".into()),
        ("title", Value::list(["a", "b"])),
        ("priority", "high".into()),
        ("duration", i64::MIN.into()),
        ("recurrence", "FREQ=DAILY;X=\r\nEND:VEVENT".into()),
        ("recurrence", parts([("frequency", "daily".into()), ("months", 13.into())])),
        ("attendees", one(parts([("name", "Ada".into())]))),
        ("alarms", one("soon".into())),
        ("exceptions", one(parts([("title", "Moved".into())]))),
        ("extras", one(parts([("name", "END".into()), ("value", "VEVENT".into())]))),
        ("extras", one(parts([("name", "X:\nY".into())]))),
        ("extras", definition("BEGIN:X\nEND:X\nEND:VEVENT")),
        ("time_zones", definition("BEGIN:VEVENT\nEND:VEVENT")),
    ] {
        let record = Record::new().with("start", time("2030-01-07T09:00:00[Island]")).with(field, value);
        let error = Item::from_record(&record, Component::Event).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unwritable, "{error}");
        assert!(error.to_string().contains(&format!("`{field}`")), "{error}");
    }
}
