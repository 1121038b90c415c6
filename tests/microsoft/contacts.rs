//! What is particular to Outlook's contacts.

use hubsync::oauth::OAuth;
use hubsync::{Call, Connector as _, Domain, Patch, Value};

use crate::cloud::graph::Graph;
use crate::cloud::message::{Json, json, text};
use crate::cloud::stand_in::{Service as _, StandIn};
use crate::cloud::world::{World, card};
use crate::cloud::{ADA, Reading};

fn only(world: &World<Graph>) -> (String, Json) {
    let contact = world.cloud.get("/v1.0/me/contacts")["value"][0].clone();
    (format!("/v1.0/me/contacts/{}", text(&contact["id"]).replace('/', "%2F")), contact)
}

#[test]
fn what_outlook_has_no_place_for_stays_whole_at_home() {
    let world = World::<Graph>::new(Reading::Kind);
    let many = String::from_iter(
        (1..=8).map(|n| format!("\nTEL;TYPE=cell:555 010{n}\nEMAIL;TYPE=work:mary{n}@example.org")),
    );
    let own = card(&format!("FN:Dr Mary S.\nN:Somerville;Mary;;;\nBDAY:--1226\nTEL;TYPE=fax:555 0199{many}"));
    let id = world.folder("contacts").add(own.clone());
    world.settle();
    let (path, contact) = only(&world);
    assert_eq!(
        (&contact["mobilePhone"], &contact["birthday"]),
        (&json!("555 0101"), &json!("1604-12-26T11:59:00Z"))
    );
    let copy = world.only_remote("contacts");
    assert_eq!(
        (copy.elements("emails").len(), copy.elements("phones").len(), copy.text("birthday")),
        (3, 7, Some("--1226"))
    );
    assert!(copy.elements("phones").contains(&Value::labelled("555 0199", "work,fax")));

    world.cloud.user(
        "PATCH",
        &path,
        json!({"displayName": "Dr Mary S.", "mobilePhone": "555 0111", "spouseName": "William"}),
    );
    world.folder("contacts").edit(id, Patch::new().set("note", "Translator"));
    world.settle();
    let changed = card(&format!(
        "FN:Dr Mary S.\nN:Somerville;Mary;;;\nBDAY:--1226\nNOTE:Translator\nTEL;TYPE=fax:555 0199{}",
        many.replace("555 0101", "555 0111")
    ));
    let now = world.only("contacts");
    assert!(
        changed
            .iter()
            .all(|(field, value)| value.elements().iter().all(|it| now.elements(field).contains(it))),
        "{now}"
    );
    assert_eq!(
        (now.elements("phones").len(), &only(&world).1["displayName"], &only(&world).1["spouseName"]),
        (9, &json!("Dr Mary S."), &json!("William"))
    );
}

#[test]
fn a_users_copy_of_a_contact_is_another_contact() {
    let world = World::<Graph>::new(Reading::Kind);
    world.folder("contacts").add(card("UID:mary\nFN:Mary"));
    world.settle();
    let (_, contact) = only(&world);
    world.cloud.state().service.copy(text(&contact["id"]));
    world.settle();
    assert_eq!(
        Vec::from_iter(world.folder("contacts").rows().iter().map(|(_, it)| it.text("uid"))),
        [Some("mary"), None]
    );
}

#[test]
fn a_contact_in_the_bin_is_deleted_though_its_id_still_finds_it() {
    let world = World::<Graph>::new(Reading::Harsh);
    world.folder("contacts").add(card("FN:Mary"));
    world.settle();
    world.cloud.user("DELETE", &only(&world).0, Json::Null);
    world.settle();
    assert!(world.folder("contacts").is_empty());
}

#[test]
fn a_company_names_each_mailbox_and_one_that_is_not_there_is_no_empty_one() {
    let cloud = StandIn::<Graph>::new(Reading::Kind);
    let connector = Graph::connector(
        OAuth::client_credentials(cloud.client().secret("s")).unwrap(),
        &cloud.mock.url,
        false,
    );
    let domain = Domain::contacts();
    assert_eq!(connector.list(&Call::new(ADA, &domain), None).unwrap().rows, []);
    assert!(connector.read(&Call::new("../nobody@example.org", &domain), &["a".into()]).is_err());
    let users = Vec::from_iter(cloud.state().log.iter().map(|it| it.path[1..3].join(" ")));
    assert_eq!([&users[0], &users[1]], ["users ada@example.org", "users ../nobody@example.org"]);
}
