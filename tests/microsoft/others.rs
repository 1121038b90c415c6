//! Checks by what others have written: Microsoft's schema, and the crate io-msgraph.

use hubsync::ical::Item;
use io_msgraph::v1::rest::users::contacts::MsgraphContact;
use io_msgraph::v1::rest::users::events::MsgraphEvent;

use crate::cloud::Reading;
use crate::cloud::graph::Graph;
use crate::cloud::message::{json, list, text};
use crate::cloud::stories::{SERIES, person};
use crate::cloud::world::{World, event, starts};

mod corpus {
    use super::*;
    use crate::cloud::graph::csdl;
    use crate::cloud::message::{Answered, Asked, Json};

    #[test]
    #[ignore = "needs the schema in HUBSYNC_CORPUS"]
    fn the_check_against_the_schema_can_fail() {
        let events = "/v1.0/me/calendar/events";
        for (method, target, body, reply, fault) in [
            ("GET", "/v1.0/me/addressBooks", Json::Null, json!({}), "graph.user has no addressBooks"),
            ("GET", &format!("{events}?$select=title"), Json::Null, json!({}), "graph.event has no title"),
            ("POST", events, json!({"showAs": "away"}), json!({}), "request.showAs cannot be"),
            ("POST", events, json!({"categories": null}), json!({}), "request.categories cannot be"),
            (
                "POST",
                events,
                json!({"recurrence": {"range": {"startDate": "20370107"}}}),
                json!({}),
                "startDate cannot be",
            ),
            ("POST", &format!("{events}/a/accept"), json!({"tell": true}), Json::Null, "no parameter tell"),
            (
                "GET",
                events,
                Json::Null,
                json!({"value": [{"isAllDay": "yes"}]}),
                "response.isAllDay cannot be",
            ),
        ] {
            let asked = Asked::new(method, target, [].into(), body.to_string().as_bytes());
            let faults = csdl::check(&asked, &Answered::new(200, reply)).expect("HUBSYNC_CORPUS is not set");
            assert!(matches!(&faults[..], [only] if only.contains(fault)), "{target}: {faults:?}");
        }
        // And a stand-in makes it of all that passes.
        let world = World::<Graph>::new(Reading::Kind);
        world.cloud.user("POST", "/v1.0/me/contacts", json!({"displayName": "Mary", "mood": "odd"}));
        world.sync();
        assert!(std::mem::take(&mut world.cloud.state().violations)[0].contains("no response.mood"));
    }
}

#[test]
fn another_client_finds_the_same_person_in_what_is_sent() {
    let world = World::<Graph>::new(Reading::Kind);
    world.folder("contacts").add(person());
    world.sync();
    let found: MsgraphContact = serde_json::from_value(world.cloud.take_writes().remove(0).body).unwrap();
    let texts =
        [&found.given_name, &found.surname, &found.company_name, &found.job_title, &found.mobile_phone];
    assert_eq!(
        texts.map(|it| it.as_deref().unwrap()),
        ["Charles", "Babbage", "Engines", "Inventor", "+44 7700 900001"]
    );
    let (emails, home) =
        (found.email_addresses.as_option().unwrap(), found.home_address.as_option().unwrap());
    assert_eq!(
        (emails[0].address.as_deref(), home.city.as_deref()),
        (Some("charles@example.org"), Some("London"))
    );
}

#[test]
fn another_client_finds_the_same_series_in_what_was_stored() {
    let (world, own) = (World::<Graph>::new(Reading::Harsh), event("choir", SERIES));
    world.folder("calendar").add(own.clone());
    world.sync();
    let id = text(&world.cloud.get("/v1.0/me/calendar/events")["value"][0]["id"]).replace('/', "%2F");
    let select = io_msgraph::v1::rest::users::events::ical::MSGRAPH_EVENT_ICAL_SELECT;
    let master = world
        .cloud
        .get(&format!("/v1.0/me/calendar/events/{id}?$select={select}&$expand=exceptionOccurrences"));
    let parse = |json: &serde_json::Value| serde_json::from_value::<MsgraphEvent>(json.clone()).unwrap();
    let exceptions = Vec::from_iter(list(&master["exceptionOccurrences"]).iter().map(parse));
    let found = Item::parse(parse(&master).to_ical_series(&Vec::from_iter(&exceptions)).as_bytes())
        .unwrap()
        .to_record();
    assert_eq!((starts(&found), found.text("title")), (starts(&own), Some("Choir")));
}
