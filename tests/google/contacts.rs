//! What is particular to Google's contacts.

use hubsync::{Patch, Value};

use crate::cloud::google::Google;
use crate::cloud::message::{Json, json, text};
use crate::cloud::world::{Setup, World, card};
use crate::cloud::{ADA, Reading};

const ALL: &str = "/v1/people/me/connections?personFields=names,addresses,organizations,phoneNumbers,memberships,relations,clientData";

fn only(world: &World<Google>) -> Json {
    world.cloud.get(ALL)["connections"][0].clone()
}

#[test]
fn an_edit_leaves_alone_what_has_no_field() {
    let world = World::<Google>::new(Reading::Kind);
    let person = json!({
        "names": [{"givenName": "Mary", "familyName": "Somerville", "phoneticGivenName": "Mairi"}],
        "organizations": [{"name": "Royal Society", "location": "London"}, {"name": "Observatory"}],
        "phoneNumbers": [{"value": "555 0100", "type": "Dacha", "canonicalForm": "+15550100"}],
        "addresses": [{"formattedValue": "Hanover Square"}],
    "relations": [{"person": "William", "type": "spouse"}],
        "clientData": [{"key": "another app", "value": "1"}],
        "memberships": [{"contactGroupMembership": {"contactGroupResourceName": "contactGroups/starred"}}],
    });
    world.cloud.user(
        "POST",
        "/v1/people:batchCreateContacts",
        json!({"contacts": [{"contactPerson": person}], "readMask": "names"}),
    );
    world.settle();
    let [(id, mary)] = world.folder("contacts").rows().try_into().unwrap();
    assert_eq!(mary.elements("phones"), [Value::labelled("555 0100", "Dacha")]);
    let phones = Value::list([Value::labelled("555 0100", "Dacha"), Value::labelled("555 0101", "cell")]);
    let changes = Patch::new()
        .set("family_name", "Fairfax")
        .set("title", "Author")
        .set("phones", phones)
        .set(
            "addresses",
            Value::list([mary.elements("addresses"), card("ADR:;;Chelsea").elements("addresses")].concat()),
        )
        .set("categories", Value::list(["Stars"]));
    world.folder("contacts").edit(id, changes);
    world.settle();
    let now = only(&world).to_string();
    for kept in [
        "Fairfax",
        "Mairi",
        "Author",
        "London",
        "Observatory",
        "+15550100",
        "mobile",
        "William",
        "another app",
        "starred",
        "Hanover Square",
        "Chelsea",
    ] {
        assert!(now.contains(kept), "{kept} is not in {now}");
    }
}

#[test]
fn a_group_that_is_renamed_or_removed_changes_its_members_categories() {
    let world = World::<Google>::new(Reading::Kind);
    world.folder("contacts").add(card("FN:Mary\nCATEGORIES:Friends,Work"));
    world.settle();
    let groups = world.cloud.get("/v1/contactGroups")["contactGroups"].clone();
    let path = |at: usize| format!("/v1/{}", text(&groups[at]["resourceName"]));
    world.cloud.user("PUT", &path(0), json!({"contactGroup": {"name": "Old friends"}}));
    world.cloud.user("DELETE", &path(1), Json::Null);
    world.settle();
    assert_eq!(world.only("contacts").elements("categories"), [Value::from("Old friends")]);
}

#[test]
fn a_group_card_becomes_a_group_and_no_person() {
    let world = World::<Google>::new(Reading::Kind);
    world.folder("contacts").add(card("UID:mary\nFN:Mary"));
    world.folder("contacts").add(card(
        "UID:club\nFN:Club\nX-ADDRESSBOOKSERVER-KIND:group\nX-ADDRESSBOOKSERVER-MEMBER:urn:uuid:mary",
    ));
    world.settle();
    assert_eq!(world.only_remote("contacts").elements("categories"), [Value::from("Club")]);
}

#[test]
fn a_contact_that_gets_another_resource_name_stays_one_contact() {
    for is_scanned in [false, true] {
        let world = World::<Google>::new(Reading::Kind);
        let id = world.folder("contacts").add(card("UID:mary\nFN:Mary"));
        world.settle();
        let old = only(&world);
        world.cloud.state().service.give_new_name(text(&old["resourceName"]), "people/108");
        if is_scanned {
            crate::cloud::stand_in::Service::expire_positions(&mut world.cloud.state().service);
        }
        world.folder("contacts").edit(&id, Patch::new().set("note", "Translator"));
        world.settle();
        assert_eq!(
            (world.only_remote("contacts").text("note"), world.folder("contacts").len()),
            (Some("Translator"), 1)
        );
    }
}

#[test]
fn someone_in_two_books_who_is_deleted_from_one_stays_in_the_other() {
    let world = World::<Google>::with(Setup { follows: true, ..Setup::default() });
    let [club, work] = ["Club", "Work"].map(|name| world.home.folder_at(ADA, "contacts", name));
    world.settle();
    let groups = world.cloud.get("/v1/contactGroups")["contactGroups"].clone();
    let member = |at: usize| json!({"contactGroupMembership": {"contactGroupResourceName": groups[at]["resourceName"]}});
    let person = json!({"names": [{"givenName": "Bob"}], "memberships": [member(0), member(1)]});
    world.cloud.user(
        "POST",
        "/v1/people:batchCreateContacts",
        json!({"contacts": [{"contactPerson": person}], "readMask": "names"}),
    );
    world.settle();
    club.remove(&club.rows()[0].0);
    world.settle();
    assert_eq!([club.len(), work.len()], [0, 1]);
}
