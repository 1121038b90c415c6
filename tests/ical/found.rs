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
    assert_eq!(reread.get(1).map(Item::to_record), Some(record));
}
