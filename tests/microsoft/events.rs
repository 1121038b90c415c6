//! What is particular to Outlook's calendars.

use hubsync::{Patch, Value};

use crate::cloud::graph::Graph;
use crate::cloud::message::{Json, json, text};
use crate::cloud::stories::{SERIES, assert_refused, replace};
use crate::cloud::world::{Setup, World, event, starts};
use crate::cloud::{ADA, Reading};

const EVENTS: &str = "/v1.0/me/calendar/events";

fn only(world: &World<Graph>) -> (String, Json) {
    let event = world.cloud.get(EVENTS)["value"][0].clone();
    (format!("{EVENTS}/{}", text(&event["id"]).replace('/', "%2F")), event)
}

/// The stand-in reckons a pattern's days in a way of its own.
#[track_caller]
fn assert_same_days(world: &World<Graph>, what: &str) {
    let ours = Vec::from_iter(starts(&world.only("calendar")).into_iter().filter(|it| it.as_str() < "2044"));
    let theirs =
        Vec::from_iter(world.cloud.state().service.starts().into_iter().filter(|it| it.as_str() < "2044"));
    assert_eq!(ours, theirs[..theirs.len().min(100)], "{what}");
}

fn series(day: &str, rule: &str) -> hubsync::Record {
    event("a", &format!("SUMMARY:A\nDTSTART;TZID=America/New_York:{day}T220000\nDURATION:PT1H\n{rule}"))
}

#[test]
fn each_rule_that_has_a_pattern_falls_on_the_same_days() {
    for (day, rule) in [
        ("20370107", "DAILY;INTERVAL=3;UNTIL=20370120T025959Z"),
        ("20370107", "DAILY;BYDAY=MO,TU,WE,TH,FR;UNTIL=20370201"),
        ("20370107", "WEEKLY;INTERVAL=2;BYDAY=SU,WE"),
        ("20370107", "WEEKLY;INTERVAL=2;BYDAY=SU,WE;WKST=SU;COUNT=9"),
        ("20370107", "MONTHLY;INTERVAL=5"),
        ("20370131", "MONTHLY;BYMONTHDAY=-1"),
        ("20370130", "MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1"),
        ("20370128", "MONTHLY;BYDAY=-1WE"),
        ("20370102", "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=2"),
        ("20370131", "YEARLY"),
        ("20370228", "YEARLY;BYMONTH=2;BYMONTHDAY=-1"),
        ("20371126", "YEARLY;INTERVAL=2;BYMONTH=11;BYDAY=4TH"),
    ] {
        let world = World::<Graph>::new(Reading::Harsh);
        world.folder("calendar").add(series(day, &format!("RRULE:FREQ={rule}")));
        world.settle();
        assert_same_days(&world, rule);
    }
}

#[test]
fn a_rule_that_has_no_pattern_is_never_approximated() {
    for (day, rule) in [
        ("20370131", "RRULE:FREQ=MONTHLY"),
        ("20400229", "RRULE:FREQ=YEARLY"),
        ("20370107", "RRULE:FREQ=MONTHLY;BYMONTHDAY=7,21"),
        ("20370129", "RRULE:FREQ=MONTHLY;BYDAY=5TH"),
        ("20370107", "RRULE:FREQ=MONTHLY;BYDAY=WE"),
        ("20370107", "RRULE:FREQ=YEARLY;BYMONTH=1,7"),
        ("20370107", "RRULE:FREQ=HOURLY"),
        ("20370107", "RRULE:FREQ=WEEKLY;BYDAY=FR"),
        ("20370107", "RRULE:FREQ=WEEKLY\nEXRULE:FREQ=MONTHLY"),
        ("20370107", "RRULE:FREQ=WEEKLY\nRDATE:20370109T100000Z"),
        (
            "20370107",
            "RRULE:FREQ=DAILY\n---\nRECURRENCE-ID;TZID=America/New_York:20370108T220000\nDTSTART:20370111T120000Z",
        ),
    ] {
        let world = World::<Graph>::new(Reading::Kind);
        world.folder("calendar").add(series(day, rule));
        assert!(!world.try_sync().is_in_step() && world.cloud.take_writes().is_empty(), "{rule}");
    }
}

#[test]
fn outlooks_thirty_first_is_the_last_day_of_a_short_month() {
    for day in [29, 30, 31] {
        let world = World::<Graph>::new(Reading::Kind);
        let time = |hour| json!({"dateTime": format!("2037-01-{day}T{hour}:00:00"), "timeZone": "Pacific Standard Time"});
        let range = json!({"type": "noEnd", "startDate": format!("2037-01-{day}"), "recurrenceTimeZone": "Pacific Standard Time"});
        let recurrence =
            json!({"pattern": {"type": "absoluteMonthly", "interval": 1, "dayOfMonth": day}, "range": range});
        world.cloud.user(
            "POST",
            EVENTS,
            json!({"start": time(20), "end": time(21), "recurrence": recurrence}),
        );
        world.cloud.user("DELETE", &format!("{}@2037-03-{day}", only(&world).0), Json::Null);
        world.settle();
        assert_same_days(&world, &day.to_string());
    }
}

#[test]
fn a_cancelled_occurrence_that_is_wanted_back_is_reported() {
    let world = World::<Graph>::new(Reading::Kind);
    world.folder("calendar").add(event("choir", SERIES));
    world.settle();
    let whole =
        event("choir", &SERIES.replace("EXDATE;TZID=Europe/Berlin:20370324T190000", "LOCATION:Church"));
    replace(&world, "calendar", &whole);
    assert_refused(&world.try_sync(), "cannot bring back");
    assert_eq!(
        (world.only("calendar"), &only(&world).1["location"]["displayName"]),
        (whole, &json!("Church"))
    );
}

#[test]
fn an_invitation_has_its_organizers_uid_and_is_answered_only_with_leave() {
    for sends_invitations in [false, true] {
        let world = World::<Graph>::with(Setup { sends_invitations, ..Setup::default() });
        let time = |hour| json!({"dateTime": format!("2037-01-07T{hour}:00:00"), "timeZone": "UTC"});
        let wrapped = String::from_iter(
            b"\x04\0\0\0\x82\0vCal-Uid\x01\0\0\0review@example.org\0".map(|byte| format!("{byte:02X}")),
        );
        world.cloud.state().service.receive(&json!({
            "subject": "Review", "start": time(10), "end": time(11), "iCalUId": wrapped, "isOrganizer": false, "showAs": "tentative",
            "organizer": {"emailAddress": {"address": "bob@example.org"}}, "responseStatus": {"response": "notResponded"},
            "attendees": [{"type": "required", "emailAddress": {"address": ADA}}],
        }));
        world.settle();
        let [(id, own)] = world.folder("calendar").rows().try_into().unwrap();
        assert_eq!((own.text("uid"), own.text("status")), (Some("review@example.org"), None));
        let accepted =
            own.elements("attendees")[0].as_structure().unwrap().clone().with("status", "accepted");
        world.folder("calendar").edit(&id, Patch::new().set("attendees", Value::list([accepted])));
        if sends_invitations {
            world.settle();
            assert_eq!(only(&world).1["responseStatus"]["response"], "accepted");
        } else {
            assert_refused(&world.try_sync(), "would mail people");
        }
        assert_eq!(world.cloud.take_mail().len(), usize::from(sends_invitations));

        world.folder("calendar").remove(id);
        assert_eq!(world.try_sync().is_in_step(), sends_invitations);
        assert_eq!(world.cloud.take_mail().len(), usize::from(sends_invitations));
    }
}

#[test]
fn a_users_copy_of_an_event_is_another_event_and_one_in_the_bin_is_deleted() {
    let world = World::<Graph>::new(Reading::Harsh);
    world.folder("calendar").add(event("a", "SUMMARY:Lunch\nDTSTART:20370107T120000Z"));
    world.settle();
    let (path, first) = only(&world);
    world.cloud.state().service.copy(text(&first["id"]));
    world.settle();
    assert_eq!(world.folder("calendar").len(), 2);
    world.cloud.user("DELETE", &path, Json::Null);
    world.settle();
    assert_ne!(world.only("calendar").text("uid"), Some("a"));
}

#[test]
fn an_event_that_is_too_new_to_be_listed_is_not_taken_for_deleted() {
    let world = World::<Graph>::new(Reading::Kind);
    world.cloud.state().service.let_listings_lag();
    world.folder("calendar").add(event("a", "SUMMARY:Lunch\nDTSTART:20370107T120000Z"));
    (0..3).for_each(|_| drop(world.sync()));
    assert_eq!((world.folder("calendar").len(), world.cloud.take_writes().len()), (1, 1));
}
