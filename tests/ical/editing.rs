//! Which lines a change touches.

use hubsync::ical::Item;
use hubsync::{Patch, Record, Value};

use crate::{ISLAND, event, item, parts, text, time, vevent};

fn edited(mut item: Item, patch: Patch) -> String {
    item.apply(&patch).unwrap();
    text(&item)
}

/// A change to one part of the first element of a set.
fn edit_first(item: &Item, field: &str, part: &str, value: impl Into<Value>) -> Patch {
    let mut elements = item.to_record().elements(field).to_vec();
    elements[0] = elements[0].as_structure().unwrap().clone().with(part, value).into();
    Patch::new().set(field, elements)
}

fn series() -> Item {
    let main = "summary;language=en:Ta\n lk\nSEQUENCE:4\nDTSTART;TZID=Europe/Berlin:20300107T090000\nDURATION:PT60M\nLOCATION:\n\
        RRULE:INTERVAL=1;FREQ=WEEKLY\nEXDATE:20300114T080000Z\nATTENDEE:MAILTO:a@example.org\nATTENDEE:MAILTO:b@example.org\n\
        BEGIN:VALARM\ntrigger:-PT60M\nACTION:AUDIO\nEND:VALARM";
    let exception =
        |day| vevent("1", &format!("recurrence-id:203001{day}T080000Z\nSEQUENCE:6\nSUMMARY:On {day}"));
    item(&[vevent("1", main), exception(21), exception(28)].concat())
}

#[test]
fn each_edit_touches_only_its_own_line() {
    let (old, set) = (series(), |name: &str, value: Value| Patch::new().set(name, value));
    for (patch, before, after) in [
        (Record::new().diff(&old.to_record()), "", ""),
        (set("recurrence", "weekly".into()), "", ""),
        (set("title", "Tea".into()), "summary;language=en:Ta\n lk", "SUMMARY;LANGUAGE=en:Tea"),
        (set("location", "Hall".into()), "LOCATION:", "LOCATION:Hall"),
        (set("note", "Bring tea".into()), "BEGIN:VALARM", "DESCRIPTION:Bring tea\nBEGIN:VALARM"),
        (Patch::new().clear("alarms"), "BEGIN:VALARM\ntrigger:-PT60M\nACTION:AUDIO\nEND:VALARM\n", ""),
        (
            edit_first(&old, "attendees", "status", "declined"),
            "ATTENDEE:MAILTO:a",
            "ATTENDEE;PARTSTAT=DECLINED:mailto:a",
        ),
        (edit_first(&old, "alarms", "repeat", 2), "END:VALARM", "REPEAT:2\nEND:VALARM"),
        (edit_first(&old, "exceptions", "title", "Late"), "SUMMARY:On 21", "SUMMARY:Late"),
    ] {
        assert_eq!(edited(old.clone(), patch), text(&old).replace(before, after));
    }
}

#[test]
fn a_sequence_never_falls_and_rises_with_a_new_time() {
    let sequences = |patch| -> Vec<String> {
        edited(series(), patch)
            .lines()
            .filter_map(|line| line.strip_prefix("SEQUENCE:"))
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(sequences(Patch::new().set("title", "Tea").set("sequence", 1)), ["4", "6", "6"]);
    assert_eq!(sequences(Patch::new().clear("sequence").clear("ical_stamps")), ["4", "6", "6"]);
    assert_eq!(sequences(Patch::new().set("duration", 60).set("sequence", 1)), ["5", "6", "6"]);
    assert_eq!(sequences(Patch::new().set("duration", 60).set("sequence", 9)), ["9", "6", "6"]);
    let moved = edit_first(&series(), "exceptions", "start", time("2030-01-22"));
    assert_eq!(sequences(moved.clear("ical_stamps")), ["4", "7", "6"]);
    let new = Value::list([parts([("recurrence_id", time("2030-02-04T08:00:00Z"))])]);
    assert_eq!(sequences(Patch::new().set("exceptions", new)), ["4", "4"]);
}

#[test]
fn a_date_leaves_a_shared_line_and_the_others_stay() {
    let old = event("EXDATE;VALUE=DATE:20300101,20300102\nexdate;value=date:20300103\nSEQUENCE:0");
    let patch =
        Patch::new().set("excluded_dates", Value::list(["2030-01-02", "2030-01-03", "2030-01-04"].map(time)));
    let new = event(
        "EXDATE;VALUE=DATE:20300102\nexdate;value=date:20300103\nEXDATE;VALUE=DATE:20300104\nSEQUENCE:1",
    );
    assert_eq!(edited(old, patch), text(&new));
}

#[test]
fn a_move_to_another_zone_brings_that_zone_and_no_other() {
    let island = item(&(ISLAND.to_owned() + &vevent("1", "DTSTART;TZID=Island:20300107T090000"))).to_record();
    let mut moved =
        event("DTSTART;TZID=Europe/Berlin:20300107T090000\nDTEND;TZID=Europe/Berlin:20300107T100000");
    moved
        .apply(
            &Patch::new()
                .set("start", island.get("start").unwrap())
                .set("time_zones", island.get("time_zones").unwrap()),
        )
        .unwrap();
    assert_eq!(moved.to_record().get("time_zones"), island.get("time_zones"));
    let moved = edited(moved, Patch::new().set("start", time("2030-01-07T09:00:00[Asia/Tokyo]")));
    assert_eq!(
        moved.lines().filter(|line| line.starts_with("TZID:")).collect::<Vec<_>>(),
        ["TZID:Asia/Tokyo", "TZID:Island"]
    );
}

#[test]
fn a_repeat_does_not_take_the_place_of_a_cleared_field() {
    let mut item = event("DESCRIPTION:One\nDESCRIPTION:Two");
    let mut record = item.to_record();
    for patch in [Patch::new().clear("note"), Patch::new().set("note", "Three")] {
        item.apply(&patch).unwrap();
        record.apply(&patch);
        assert_eq!(item.to_record(), record);
    }
}

#[test]
fn the_html_of_a_note_goes_when_the_note_changes() {
    let old = event("DESCRIPTION;ALTREP=\"data:text/html,Old\":Old");
    assert_eq!(edited(old, Patch::new().set("note", "New")), text(&event("DESCRIPTION:New")));
}

#[test]
fn removing_the_line_that_told_the_character_set_leaves_the_others_readable() {
    let file = text(&event("SUMMARY;CHARSET=KOI8-R:@\nLOCATION:@"));
    let bytes: Vec<u8> = file.bytes().map(|byte| if byte == b'@' { 0xF1 } else { byte }).collect();
    let mut item = Item::parse(&bytes).unwrap();
    item.apply(&Patch::new().clear("title")).unwrap();
    assert_eq!(item.to_record().text("location"), Some("Я"));
}

#[test]
fn a_refused_change_leaves_the_item_as_it_was() {
    let mut item = series();
    assert!(item.apply(&Patch::new().set("title", "Tea").set("start", 5)).is_err());
    assert_eq!(item, series());
}
