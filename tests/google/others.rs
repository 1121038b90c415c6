//! Checks by what others have written: Google's discovery documents, and the crates io-gpeople and io-gcal.

use hubsync::ical::Item;
use io_gcal::v3::rest::events::GcalEvent;
use io_gpeople::v1::rest::people::GpeoplePerson;

use crate::cloud::Reading;
use crate::cloud::google::{Google, discovery};
use crate::cloud::message::{Answered, Asked, Json, json};
use crate::cloud::stories::{SERIES, person};
use crate::cloud::world::{World, event, starts};

#[test]
#[ignore = "needs the documents of tests/services.sh"]
fn the_check_against_the_discovery_documents_can_fail() {
    let events = "/calendar/v3/calendars/primary/events";
    for (method, target, body, reply, fault) in [
        ("GET", "/v1/people/me/contacts", Json::Null, json!({}), "no such method"),
        ("GET", &format!("{events}?pageSize=1"), Json::Null, json!({}), "no parameter pageSize"),
        (
            "GET",
            "/v1/people/me/connections?personFields=phones",
            Json::Null,
            json!({}),
            "cannot be \"phones\"",
        ),
        ("POST", &format!("{events}?sendUpdates=no"), json!({}), json!({}), "cannot be \"no\""),
        ("POST", &format!("{events}/a/move"), Json::Null, json!({}), "destination is required"),
        ("POST", events, json!({"title": "A"}), json!({}), "no request.title"),
        ("POST", events, json!({"start": {"date": "20370107"}}), json!({}), "request.start.date cannot be"),
        ("POST", events, json!({}), json!({"sequence": "1"}), "response.sequence cannot be"),
    ] {
        let asked = Asked::new(method, target, [].into(), body.to_string().as_bytes());
        let faults =
            discovery::check(&asked, &Answered::new(200, reply)).expect("HUBSYNC_DISCOVERY is not set");
        assert!(matches!(&faults[..], [only] if only.contains(fault)), "{target}: {faults:?}");
    }
    // And a stand-in makes it of all that passes.
    let world = World::<Google>::new(Reading::Kind);
    world.cloud.user(
        "POST",
        events,
        json!({"start": {"date": "2037-01-07"}, "end": {"date": "2037-01-08"}, "mood": "odd"}),
    );
    world.sync();
    assert!(std::mem::take(&mut world.cloud.state().violations)[0].contains("no response.items.mood"));
}

#[test]
fn another_client_finds_the_same_person_in_what_is_sent() {
    let world = World::<Google>::new(Reading::Kind);
    world.folder("contacts").add(person());
    world.sync();
    let sent = world.cloud.take_writes().into_iter().find(|it| it.target.contains("batchCreate")).unwrap();
    let found: GpeoplePerson =
        serde_json::from_value(sent.body["contacts"][0]["contactPerson"].clone()).unwrap();
    let (name, job, day) =
        (&found.names[0], &found.organizations[0], found.birthdays[0].date.as_ref().unwrap());
    let texts = [
        &name.given_name,
        &name.family_name,
        &job.name,
        &job.title,
        &found.email_addresses[0].value,
        &found.addresses[0].city,
    ];
    assert_eq!(
        texts.map(|it| it.as_deref().unwrap()),
        ["Charles", "Babbage", "Engines", "Inventor", "charles@example.org", "London"]
    );
    assert_eq!([day.year, day.month, day.day], [Some(1791), Some(12), Some(26)]);
    let mobile = found.phone_numbers.iter().find(|it| it.phone_type.as_deref() == Some("mobile")).unwrap();
    assert_eq!((mobile.value.as_deref(), found.phone_numbers.len()), (Some("+44 7700 900001"), 4));
}

#[test]
fn another_client_finds_the_same_series_in_what_is_sent() {
    let (world, own) = (World::<Google>::new(Reading::Kind), event("choir", SERIES));
    world.folder("calendar").add(own.clone());
    world.sync();
    let sent = Vec::from_iter(
        world.cloud.take_writes().into_iter().map(|it| serde_json::from_value::<GcalEvent>(it.body).unwrap()),
    );
    let found =
        Item::parse(sent[0].to_ical_series(&Vec::from_iter(&sent[1..])).as_bytes()).unwrap().to_record();
    assert_eq!(
        (starts(&found), found.text("title"), found.text("uid")),
        (starts(&own), Some("Choir"), Some("choir"))
    );
}
