//! iCalendar to and from records.

#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests fail as tests do")]

mod corpus;
mod damage;
mod editing;
mod files;
#[path = "../shared/hubs.rs"]
mod hubs;
mod occurrences;
mod reading;
mod syncing;
#[path = "../shared/time.rs"]
mod time;
mod writing;

use hubsync::ical::Item;
use hubsync::{Record, Value};

/// A zone that no table knows: five hours east of UTC, and six from April to September.
const ISLAND: &str = "BEGIN:VTIMEZONE\nTZID:Island\n\
    BEGIN:STANDARD\nDTSTART:16011001T030000\nRRULE:FREQ=YEARLY;BYMONTH=10\nTZOFFSETFROM:+0600\nTZOFFSETTO:+0500\nEND:STANDARD\n\
    BEGIN:DAYLIGHT\nDTSTART:16010401T020000\nRRULE:FREQ=YEARLY;BYMONTH=4\nTZOFFSETFROM:+0500\nTZOFFSETTO:+0600\nEND:DAYLIGHT\n\
    END:VTIMEZONE\n";

fn calendar(components: &str) -> String {
    format!("BEGIN:VCALENDAR\nVERSION:2.0\n{components}END:VCALENDAR\n")
}

/// A VEVENT of these lines, which are separated by line feeds.
fn vevent(uid: &str, lines: &str) -> String {
    format!("BEGIN:VEVENT\nUID:{uid}\n{lines}\nEND:VEVENT\n")
}

fn item(components: &str) -> Item {
    Item::parse(calendar(components).as_bytes()).unwrap()
}

fn event(lines: &str) -> Item {
    item(&vevent("1", lines))
}

fn text(item: &Item) -> String {
    String::from_utf8(item.as_bytes().to_vec()).unwrap()
}

fn time(text: &str) -> Value {
    let date = text.parse::<chrono::NaiveDate>().map(Value::from);
    date.unwrap_or_else(|_| text.parse::<hubsync::DateTime>().unwrap().into())
}

fn parts<const N: usize>(parts: [(&str, Value); N]) -> Value {
    Record::from(parts).into()
}

/// The item's record, once it has been seen to survive a copy with nothing lost but METHOD.
#[track_caller]
fn record_of(item: &Item) -> Record {
    let record = item.to_record();
    let copy = Item::from_record(&record, item.kind()).unwrap();
    let mut expected = record.clone();
    let is_kept = |extra: &&Value| extra.as_structure().unwrap().text("name") != Some("METHOD");
    match record.elements("ical_calendar").iter().filter(is_kept).collect::<Vec<_>>() {
        kept if kept.is_empty() => expected.remove("ical_calendar"),
        kept => expected.insert("ical_calendar", Value::list(kept)),
    };
    assert_eq!(copy.to_record(), expected, "through {}", text(&copy));
    record
}
