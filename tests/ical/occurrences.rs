//! When a series happens.

use hubsync::ical::Item;

use crate::{ISLAND, event, item, vevent};

/// One field of the first occurrences from a day on.
fn times(item: &Item, from: &str, field: &str, count: usize) -> String {
    let all =
        item.kind().occurrences(&item.to_record(), format!("{from}T00:00:00Z").parse().unwrap()).unwrap();
    let times: Vec<_> =
        all.take(count).map(|one| one.get(field).map_or("-".to_owned(), ToString::to_string)).collect();
    times.join(" ")
}

#[test]
fn each_part_of_a_rule_picks_its_days() {
    for (start, rule, expected) in [
        ("20300131", "MONTHLY", "2030-01-31 2030-03-31 2030-05-31 2030-07-31"),
        ("20280229", "YEARLY", "2028-02-29 2032-02-29 2036-02-29 2040-02-29"),
        ("20300101", "DAILY;INTERVAL=10;COUNT=3", "2030-01-01 2030-01-11 2030-01-21"),
        ("20300101", "WEEKLY;UNTIL=20300115", "2030-01-01 2030-01-08 2030-01-15"),
        ("20300101", "WEEKLY;INTERVAL=2;BYDAY=TU,SU", "2030-01-01 2030-01-06 2030-01-15 2030-01-20"),
        ("20300101", "WEEKLY;INTERVAL=2;BYDAY=TU,SU;WKST=SU", "2030-01-01 2030-01-13 2030-01-15 2030-01-27"),
        ("20300101", "MONTHLY;BYDAY=-1FR;COUNT=3", "2030-01-01 2030-01-25 2030-02-22"),
        (
            "20300131",
            "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
            "2030-01-31 2030-02-28 2030-03-29 2030-04-30",
        ),
        ("20300130", "MONTHLY;BYMONTHDAY=-2", "2030-01-30 2030-02-27 2030-03-30 2030-04-29"),
        ("20291231", "YEARLY;BYWEEKNO=1;BYDAY=MO", "2029-12-31 2030-12-30 2031-12-29 2033-01-03"),
        ("20381225", "YEARLY;BYWEEKNO=52;BYDAY=SA;COUNT=3", "2038-12-25 2039-01-01 2039-12-31"),
        ("20300410", "YEARLY;BYYEARDAY=100", "2030-04-10 2031-04-10 2032-04-09 2033-04-10"),
        ("20301128", "YEARLY;BYMONTH=11;BYDAY=4TH", "2030-11-28 2031-11-27 2032-11-25 2033-11-24"),
    ] {
        let series = event(&format!("DTSTART;VALUE=DATE:{start}\nRRULE:FREQ={rule}"));
        assert_eq!(times(&series, "2000-01-01", "start", 4), expected, "{rule}");
    }
}

#[test]
fn a_meeting_keeps_its_hour_when_the_clocks_change_in_any_kind_of_zone() {
    for (zone, winter, summer) in
        [("Europe/Berlin", 1, 2), ("W. Europe Standard Time", 1, 2), ("Island", 5, 6)]
    {
        let lines = format!(
            "DTSTART;TZID={zone}:20300326T090000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY;UNTIL=20300402T070000Z"
        );
        let series = item(&(ISLAND.to_owned() + &vevent("1", &lines)));
        let expected = format!("2030-03-26T10:00:00+0{winter}:00 2030-04-02T10:00:00+0{summer}:00");
        assert_eq!(times(&series, "2030-01-01", "end", 9), expected);
    }
}

#[test]
fn dates_are_added_excluded_and_moved() {
    let series = item(
        &[
            "DTSTART:20300101T090000Z\nRRULE:FREQ=DAILY;COUNT=7\nEXDATE;VALUE=DATE:20300102\nEXDATE:20300101T090000Z\n\
             RDATE:20300103T090000Z,20300103T120000Z",
            "RECURRENCE-ID;TZID=Asia/Tokyo:20300104T180000\nDTSTART:20291225T090000Z\nSUMMARY:Early",
            "RECURRENCE-ID;RANGE=THISANDFUTURE:20300106T090000Z\nDTSTART:20300106T110000Z\nSUMMARY:Later",
        ]
        .map(|lines| vevent("1", lines))
        .concat(),
    );
    assert_eq!(
        times(&series, "2000-01-01", "start", 9).replace(":00:00Z", ""),
        "2029-12-25T09 2030-01-03T09 2030-01-03T12 2030-01-05T09 2030-01-06T11 2030-01-07T11"
    );
    assert_eq!(times(&series, "2000-01-01", "title", 9), "Early - - - Later Later");
}

#[test]
fn a_task_recurs_by_its_due_date_if_it_has_no_start() {
    let task = item("BEGIN:VTODO\nDUE;VALUE=DATE:20000415\nRRULE:FREQ=YEARLY\nEND:VTODO\n");
    assert_eq!(times(&task, "2030-01-01", "due", 2), "2029-04-15 2030-04-15");
}

#[test]
fn a_long_past_is_skipped_up_to_its_last_occurrence() {
    for (rule, expected) in [
        ("SECONDLY", "2029-12-31T23:59:59Z 2030-01-01T00:00:00Z"),
        ("SECONDLY;COUNT=4000000000", "2029-12-31T23:59:59Z 2030-01-01T00:00:00Z"),
        ("MINUTELY;INTERVAL=20;BYHOUR=9;BYMONTH=6", "2029-06-30T09:40:00Z 2030-06-01T09:00:00Z"),
        ("DAILY;UNTIL=19990101T000000Z", "1999-01-01T00:00:00Z"),
        ("YEARLY;INTERVAL=100", "2001-01-01T00:00:00Z 2101-01-01T00:00:00Z"),
    ] {
        let series = event(&format!("DTSTART:19010101T000000Z\nRRULE:FREQ={rule}"));
        assert_eq!(times(&series, "2030-01-01", "start", 2), expected, "{rule}");
    }
}

#[test]
fn a_rule_that_never_matches_comes_to_an_end() {
    for rule in [
        "SECONDLY;INTERVAL=2;BYSECOND=1",
        "DAILY;BYMONTH=2;BYMONTHDAY=30",
        "HOURLY;BYSETPOS=2",
        "YEARLY;INTERVAL=4294967295",
    ] {
        let series = event(&format!("DTSTART:20000101T000000Z\nRRULE:FREQ={rule}"));
        assert_eq!(times(&series, "2030-01-01", "start", 2), "2000-01-01T00:00:00Z", "{rule}");
    }
}

#[test]
fn an_event_from_the_first_day_of_time_to_the_last_has_occurrences() {
    use chrono::NaiveDate;
    use hubsync::{Record, Timestamp, Value};

    let days = [NaiveDate::MIN, NaiveDate::MAX].map(Value::Date);
    for [start, end] in [[&days[0], &days[1]], [&days[1], &days[0]]] {
        for from in [i64::MIN, 0, i64::MAX].map(Timestamp::from_micros) {
            for rule in ["secondly", "weekly", "FREQ=YEARLY;BYWEEKNO=1"] {
                let record = Record::new().with("start", start).with("end", end).with("recurrence", rule);
                let occurrences = hubsync::ical::Component::Event.occurrences(&record, from);
                assert!(occurrences.unwrap().next().is_some());
            }
        }
    }
}
