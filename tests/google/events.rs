//! What is particular to Google's calendars.

use hubsync::{Patch, Value};

use crate::cloud::google::Google;
use crate::cloud::message::{Json, json, list, text};
use crate::cloud::stories::{MEETING, SERIES, assert_refused, replace};
use crate::cloud::world::{Setup, World, event, starts};
use crate::cloud::{ADA, Reading};

const EVENTS: &str = "/calendar/v3/calendars/primary/events";

fn invitation() -> Json {
    json!({
        "id": "theirs", "iCalUID": "review", "summary": "Review", "hangoutLink": "https://meet.example/abc", "colorId": "5",
        "start": {"dateTime": "2037-01-07T09:00:00Z"}, "end": {"dateTime": "2037-01-07T10:00:00Z"},
        "organizer": {"email": "bob@example.org"},
        "attendees": [{"email": ADA, "responseStatus": "needsAction"}, {"email": "carol@example.org", "responseStatus": "accepted"}],
    })
}

#[test]
fn rules_that_outlook_lacks_are_kept_as_they_are() {
    for rule in [
        "RRULE:FREQ=HOURLY;INTERVAL=5",
        "RRULE:FREQ=MONTHLY;BYMONTHDAY=7,31",
        "RDATE;TZID=Asia/Tokyo:20370301T100000",
    ] {
        let (world, own) = (
            World::<Google>::new(Reading::Kind),
            event("a", &format!("DTSTART;TZID=Asia/Tokyo:20370107T100000\n{rule}")),
        );
        world.folder("calendar").add(own.clone());
        world.settle();
        assert_eq!(
            (starts(&world.only_remote("calendar")), &world.cloud.get(EVENTS)["items"][0]["recurrence"]),
            (starts(&own), &json!([rule]))
        );
    }
}

#[test]
fn an_occurrence_that_is_cancelled_in_google_can_be_brought_back() {
    let world = World::<Google>::new(Reading::Kind);
    world.folder("calendar").add(event("choir", SERIES));
    world.settle();
    let master = world.cloud.get(EVENTS)["items"][0]["id"].clone();
    world.cloud.user("DELETE", &format!("{EVENTS}/{}_20370414T170000Z", text(&master)), Json::Null);
    world.settle();
    assert_eq!(
        world.only("calendar"),
        event("choir", &SERIES.replace("20370324T190000", "20370324T190000,20370414T190000"))
    );
    let whole = event("choir", &SERIES.replace("EXDATE;TZID=Europe/Berlin:20370324T190000\n", ""));
    replace(&world, "calendar", &whole);
    world.settle();
    assert_eq!((starts(&world.only_remote("calendar")), starts(&whole).len()), (starts(&whole), 8));
}

#[test]
fn an_invitation_is_answered_only_with_leave_and_only_for_its_user() {
    for sends_invitations in [false, true] {
        let world = World::<Google>::with(Setup { sends_invitations, ..Setup::default() });
        world.cloud.state().service.receive(ADA, invitation());
        world.settle();
        let [(id, own)] = world.folder("calendar").rows().try_into().unwrap();
        let declined = own
            .elements("attendees")
            .iter()
            .map(|it| it.as_structure().unwrap().clone().with("status", "declined"));
        world.folder("calendar").edit(id, Patch::new().set("attendees", Value::list(declined)));
        if !sends_invitations {
            assert_refused(&world.try_sync(), "would mail people");
            continue;
        }
        world.settle();
        let now = world.cloud.get(&format!("{EVENTS}/theirs"));
        let answers = Vec::from_iter(list(&now["attendees"]).iter().map(|it| text(&it["responseStatus"])));
        assert_eq!(
            (answers, &now["colorId"], world.cloud.take_mail()),
            (vec!["declined", "accepted"], &json!("5"), vec!["bob@example.org".into()])
        );
    }
}

#[test]
fn an_invitation_to_one_occurrence_is_an_event_and_a_birthday_is_none() {
    let (world, mut one) =
        (World::<Google>::with(Setup { sends_invitations: true, ..Setup::default() }), invitation());
    (one["id"], one["recurringEventId"], one["originalStartTime"]) =
        ("series_1".into(), "series".into(), one["start"].clone());
    let birthday = json!({"id": "b", "eventType": "birthday", "start": {"date": "2037-01-07"}, "end": {"date": "2037-01-08"}});
    [one, birthday].into_iter().for_each(|it| world.cloud.state().service.receive(ADA, it));
    world.settle();
    assert_eq!(
        (starts(&world.only("calendar")), world.only("calendar").text("uid")),
        (vec!["2037-01-07T09:00:00Z".into()], Some("review"))
    );
    world.folder("calendar").remove(&world.folder("calendar").rows()[0].0);
    world.settle();
    assert_eq!(world.remote("calendar"), []);
}

#[test]
fn a_copy_never_writes_over_an_invitation_that_has_just_come() {
    let world = World::<Google>::new(Reading::Kind);
    world.cloud.state().service.receive(ADA, invitation());
    let create = hubsync::Write::create(hubsync::CreateKey::from_bytes([1; 16]), event("review", MEETING));
    let outcomes = hubsync::Connector::write(
        &world.cloud.connector(),
        &hubsync::Call::new(ADA, &hubsync::Domain::calendar()),
        &[create],
    );
    assert!(matches!(outcomes.unwrap()[..], [hubsync::Outcome::Rejected(_)]));
    assert_eq!(world.cloud.take_writes().len(), 0);
}

#[test]
fn someone_elses_calendar_is_only_read() {
    let (world, holidays) = (
        World::<Google>::with(Setup { follows: true, ..Setup::default() }),
        "en.uk#holiday@group.v.calendar.google.com",
    );
    world.cloud.state().service.share_calendar(holidays, "Holidays");
    world.cloud.state().service.receive(holidays, invitation());
    world.settle();
    let copy = world.home.folder_at(ADA, "calendar", "Holidays");
    copy.edit(&copy.rows()[0].0, Patch::new().set("title", "Mine"));
    world.settle();
    assert_eq!(world.cloud.take_writes().len(), 0);
}

#[test]
fn one_private_occurrence_hides_its_series_there_and_a_long_note_stays_whole_at_home() {
    let world = World::<Google>::new(Reading::Kind);
    let more = format!("CLASS:PRIVATE\nDESCRIPTION:{}", "long".repeat(3000));
    let own = event("choir", &SERIES.replace("LOCATION:Hall", &more));
    world.folder("calendar").add(own.clone());
    world.settle();
    let master = world.cloud.get(EVENTS)["items"][0].clone();
    world.cloud.user("PATCH", &format!("{EVENTS}/{}", text(&master["id"])), json!({"location": "Church"}));
    world.settle();
    assert_eq!(
        (&master["visibility"], world.only("calendar")),
        (&json!("private"), own.with("location", "Church"))
    );
}

#[test]
fn a_meeting_is_moved_only_with_leave_and_its_attendees_are_told() {
    for sends_invitations in [false, true] {
        let world = World::<Google>::with(Setup { sends_invitations, follows: true, ..Setup::default() });
        let mut meeting = invitation();
        meeting["organizer"]["email"] = ADA.into();
        world.cloud.state().service.receive(ADA, meeting);
        let [from, to] = ["calendar", "Work"].map(|name| world.home.folder_at(ADA, "calendar", name));
        world.settle();
        let [(id, fields)] = from.rows().try_into().unwrap();
        from.remove(id);
        to.add(fields);
        if sends_invitations {
            world.sync();
        } else {
            assert_refused(&world.try_sync(), "the meeting \"Review\" cannot be moved");
        }
        assert_eq!(world.cloud.take_mail().len(), usize::from(sends_invitations));
    }
}

#[test]
fn a_date_that_is_added_to_a_series_leaves_its_exceptions() {
    let world = World::<Google>::new(Reading::Harsh);
    world.folder("calendar").add(event("choir", SERIES));
    world.settle();
    let more =
        event("choir", &SERIES.replace("COUNT=8", "COUNT=8\nRDATE;TZID=Europe/Berlin:20370601T190000"));
    replace(&world, "calendar", &more);
    world.settle();
    assert_eq!((starts(&world.only_remote("calendar")), world.only("calendar")), (starts(&more), more));
}
