//! Files of many items, whole and broken.

use hubsync::Patch;
use hubsync::ical::{Calendar, ErrorKind, Item};

use crate::{ISLAND, calendar, event, item, text, vevent};

const MOVED: &str = "RECURRENCE-ID:20300107T090000Z";
const ON_ISLAND: &str = "DTSTART;TZID=Island:20300107T090000";

/// Each item's UID, or the kind and line of its error.
fn outline(file: &str) -> String {
    let calendar = Calendar::parse(file.as_bytes()).unwrap();
    assert_eq!(calendar.to_bytes(), file.as_bytes());
    let places = calendar.iter().map(|item| match item {
        Ok(item) => Item::parse(item.as_bytes()).unwrap().uid().unwrap_or("-".to_owned()),
        Err(error) => format!("{:?}@{}", error.kind(), error.line().unwrap()),
    });
    places.collect::<Vec<_>>().join(" ")
}

fn written(calendar: &Calendar) -> String {
    String::from_utf8(calendar.to_bytes()).unwrap()
}

#[test]
fn components_are_grouped_by_uid_with_the_zones_that_they_use() {
    let (exception, other, series) = (vevent("a", MOVED), vevent("b", "SUMMARY:B"), vevent("a", ON_ISLAND));
    let file = calendar(&[&exception, &other, "BEGIN:VFREEBUSY\nEND:VFREEBUSY\n", &series, ISLAND].concat());
    let items: Vec<_> =
        Calendar::parse(file.as_bytes()).unwrap().iter().map(|item| text(item.unwrap())).collect();
    assert_eq!(items, [calendar(&[ISLAND, &exception, &series].concat()), calendar(&other)]);
    assert_eq!(
        outline(&calendar(&[&*other, &other, &vevent("", "A:1"), &vevent("", "A:1")].concat())),
        "b b - -"
    );
}

#[test]
fn a_broken_component_takes_only_its_own_series_with_it() {
    let [a, b] = ["a", "b"].map(|uid| vevent(uid, "SUMMARY:Fine"));
    for (components, expected) in [
        ([&*a, &b, &vevent("a", &format!("{MOVED}\nno colon"))].concat(), "Malformed@14 b"),
        ([&*a.replace("END:VEVENT\n", ""), &b].concat(), "Truncated@3 b"),
        ([&*vevent("a", "BEGIN:VALARM"), &b].concat(), "Truncated@3 b"),
        ([&*vevent("a", "END:VALARM"), &b].concat(), "Malformed@5 b"),
        (["SUMMARY no colon\nX-NAME:Home\n", &b].concat(), "Malformed@3 b"),
        (
            [&*ISLAND.replace("BEGIN:DAYLIGHT", "?"), &vevent("a", ON_ISLAND), &b].concat(),
            "Malformed@11 Malformed@11 b",
        ),
        ([&*vevent("a", &"BEGIN:X\n".repeat(100)), &b].concat(), "TooLarge@12 b"),
        ([&*vevent("a", &"A:1\n".repeat(50_000)), &b].concat(), "TooLarge@50003 b"),
        (
            [&*vevent("a", &format!("EXDATE:{}\n", "20300101,".repeat(9000)).repeat(9)), &b].concat(),
            "TooLarge@10 b",
        ),
    ] {
        assert_eq!(outline(&calendar(&components)), expected);
    }
    assert_eq!(outline(&format!("hello\n{}\n{}", calendar(&a), calendar(&b))), "Stray@1 a b");
    assert_eq!(outline(&calendar(&a).replace("2.0", "1.0")), "Malformed@2");
}

#[test]
fn a_file_cut_anywhere_gives_no_item_that_may_lack_its_exceptions() {
    let file = calendar(&[vevent("a", "SUMMARY:A"), vevent("a", MOVED)].concat());
    for length in "BEGIN:VCALENDAR".len()..file.len() - 1 {
        assert_eq!(outline(&file[..length]), "Truncated@1");
    }
}

#[test]
fn an_item_is_exactly_one_series() {
    let [a, b] = ["a", "b"].map(|uid| vevent(uid, "SUMMARY:Fine"));
    for file in [String::new(), calendar(""), calendar(&(a.clone() + &b)), calendar(&a) + &calendar(&a)] {
        assert_eq!(Item::parse(file.as_bytes()).unwrap_err().kind(), ErrorKind::Stray);
    }
}

#[test]
fn changes_adds_and_removes_leave_every_other_byte() {
    let [a, b, c] = ["a", "b", "c"].map(|uid| vevent(uid, "summary:Old"));
    let wide = |text: String| -> Vec<u8> {
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    };
    let mut file =
        Calendar::parse(&wide(calendar(&[&*a, &b, &vevent("a", MOVED), &c].concat()) + "\n")).unwrap();
    file.get_mut(0).unwrap().apply(&Patch::new().set("title", "New").clear("exceptions")).unwrap();
    file.retain(|index, _| index != 2);
    let [d, e] = ["d", "e"].map(|uid| vevent(uid, ON_ISLAND));
    for new in [&d, &e] {
        file.push(Item::parse(calendar(&[ISLAND, new].concat()).replace('\n', "\r\n").as_bytes()).unwrap());
    }
    assert_eq!(
        file.to_bytes(),
        wide(calendar(&[ISLAND, &vevent("a", "SUMMARY:New"), &b, &d, &e].concat()) + "\n")
    );
}

#[test]
fn an_item_whose_zone_means_something_else_in_the_file_gets_a_calendar_of_its_own() {
    let first = calendar(&[ISLAND, &vevent("a", ON_ISLAND)].concat());
    let mut file = Calendar::parse(first.as_bytes()).unwrap();
    let other = item(&[ISLAND.replace("+0600", "+0700"), vevent("b", ON_ISLAND)].concat());
    file.push(other.clone());
    assert_eq!(written(&file), first + &text(&other));
}

#[test]
fn an_empty_or_cut_file_gets_a_calendar_for_what_is_added() {
    assert_eq!(outline(&written(&Calendar::new())), "");
    for (old, expected) in [("", "1"), ("BEGIN:VCALENDAR\nBEGIN:VEV", "Truncated@1 1")] {
        let mut file = Calendar::parse(old.as_bytes()).unwrap();
        file.push(event("SUMMARY:New"));
        assert_eq!(outline(&written(&file)), expected);
    }
}

#[test]
fn a_small_file_cannot_swell_through_a_zone_that_every_item_uses() {
    let zone = ISLAND.replace("TZID:Island", &format!("TZID:Island\nCOMMENT:{}", "x".repeat(1 << 20)));
    let file = calendar(&(zone + &vevent("", ON_ISLAND).repeat(300)));
    assert_eq!(Calendar::parse(file.as_bytes()).map(drop).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_new_zone_is_not_continued_by_an_indented_stray_line() {
    let record = event("DTSTART;TZID=Europe/Berlin:20300107T090000").to_record();
    let mut file = Calendar::parse(b"BEGIN:VCALENDAR\n stray\nEND:VCALENDAR\n").unwrap();
    file.push(Item::from_record(&record, hubsync::ical::Component::Event).unwrap());
    let reread = Calendar::parse(&file.to_bytes()).unwrap();
    assert_eq!(reread.get(0).map(Item::to_record), Some(record));
}
