//! What fuzzing found.

use hubsync::ical::{Calendar, Item};

use crate::{event, record_of};

#[test]
fn an_empty_parameter_is_copied() {
    assert!(record_of(&event("SUMMARY;X-A=:Talk")).get("ical_summary").is_some());
}

#[test]
fn an_unknown_encoding_beside_base64_is_copied() {
    assert_eq!(record_of(&event("ATTACH;ENCODING=X;ENCODING=BASE64:?")).elements("extras").len(), 1);
}

#[test]
fn a_new_zone_is_not_continued_by_an_indented_stray_line() {
    let record = event("DTSTART;TZID=Europe/Berlin:20300107T090000").to_record();
    let mut file = Calendar::parse(b"BEGIN:VCALENDAR\n stray\nEND:VCALENDAR\n").unwrap();
    file.push(Item::from_record(&record, hubsync::ical::Component::Event).unwrap());
    let reread = Calendar::parse(&file.to_bytes()).unwrap();
    assert_eq!(reread.get(0).map(Item::to_record), Some(record));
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
