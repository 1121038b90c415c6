//! What must hold of either service. Each story is told under both readings.

use std::time::Duration;

use hubsync::report::Status;
use hubsync::{
    Account, Bytes, Call, Connector as _, Domain, FolderWrite, Hub, Look, MemoryConnector, MemoryStore,
    Outcome, Patch, Read, Record, User, Value, Write,
};

use super::message::{Asked, Json, json};
use super::stand_in::{Accident, Service, StandIn};
use super::world::{Setup, World, card, domains, event, starts, task};
use super::{ADA, PHOTO, Reading};

/// Makes two tests of each story.
#[macro_export]
macro_rules! stories {
    ($service:ty) => {
        $crate::stories!($service: a_person_arrives_whole_and_an_edit_changes_only_its_field
            a_series_keeps_its_zone_and_its_exceptions_through_every_change
            a_series_in_a_zone_of_its_own_making_keeps_its_instants a_time_with_no_zone_is_put_in_the_users
            a_recurrence_that_cannot_be_expressed_is_reported_and_the_rest_syncs
            a_cancelled_event_is_shown_as_such_and_is_not_deleted a_copy_of_a_meeting_mails_no_one
            a_new_meeting_invites_when_that_is_allowed_and_an_old_one_never
            an_event_that_is_deleted_can_be_put_back whichever_write_meets_an_accident_nothing_is_lost_or_doubled
            a_new_state_joins_every_copy_and_changes_nothing a_write_to_a_row_that_has_moved_on_is_a_mismatch
            a_long_wait_holds_back_every_collection_that_shares_its_quota a_revoked_grant_parks_the_account
            collections_follow_the_account_and_none_is_made_for_nothing an_item_that_is_moved_at_home_moves_there
            with_no_change_a_collection_costs_one_request an_occurrence_that_its_user_edits_during_our_write_keeps_the_edit
            an_occurrence_that_its_user_deletes_after_a_lost_reply_stays_deleted
            an_item_that_the_service_cannot_give_holds_back_no_other a_name_that_is_changed_in_one_half_reaches_the_other
            two_users_cannot_write_to_one_persons_account);
    };
    ($service:ty: $($story:ident)*) => {
        $crate::stories!(kind Kind $service: $($story)*);
        $crate::stories!(harsh Harsh $service: $($story)*);
    };
    ($module:ident $reading:ident $service:ty: $($story:ident)*) => {
        mod $module {$(
            #[test]
            fn $story() {
                $crate::cloud::stories::$story::<$service>($crate::cloud::Reading::$reading);
            }
        )*}
    };
}

const PERSON: &str = "UID:charles\nFN:Charles Babbage\nN:Babbage;Charles;;;\nORG:Engines;Design\nTITLE:Inventor\n\
    NICKNAME:Chas\nBDAY:1791-12-26\nNOTE:Hates street music\\nand organs\nCATEGORIES:Friends,Royal Society\n\
    TEL;TYPE=cell:+44 7700 900001\nTEL;TYPE=home:+44 20 7946 0001\nTEL;TYPE=work,fax:+44 20 7946 0002\nTEL:+44 20 7946 0003\n\
    EMAIL:charles@example.org\nURL:https://example.org/engine\nADR;TYPE=home:;;1 Dorset Street;London;;W1U 4EG;England";

/// Its third week is the first of summer time.
pub const SERIES: &str = "SUMMARY:Choir\nDTSTART;TZID=Europe/Berlin:20370317T190000\nDURATION:PT90M\n\
    RRULE:FREQ=WEEKLY;COUNT=8\nEXDATE;TZID=Europe/Berlin:20370324T190000\n\
    BEGIN:VALARM\nACTION:DISPLAY\nDESCRIPTION:Go\nTRIGGER:-PT30M\nEND:VALARM\n---\n\
    RECURRENCE-ID;TZID=Europe/Berlin:20370407T190000\nSUMMARY:Choir, late\nX-MOOD:sleepy\n\
    DTSTART;TZID=Europe/Berlin:20370408T210000\nDTEND;TZID=Europe/Berlin:20370408T220000\n---\n\
    RECURRENCE-ID;TZID=Europe/Berlin:20370421T190000\nSUMMARY:Concert\nLOCATION:Hall\n\
    DTSTART;TZID=Europe/Berlin:20370421T190000\nDTEND;TZID=Europe/Berlin:20370421T220000";

pub const MEETING: &str = "SUMMARY:Review\nDTSTART:20370107T090000Z\nDTEND:20370107T100000Z\n\
    ORGANIZER:mailto:ada@example.org\nATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:bob@example.org";

pub fn person() -> Record {
    card(PERSON).with("photo", Bytes::from(PHOTO))
}

/// Makes the only row of a domain at home into another.
pub fn replace<S: Service>(world: &World<S>, domain: &str, new: &Record) {
    let [(id, old)] = world.folder(domain).rows().try_into().unwrap();
    world.folder(domain).edit(id, old.diff(new));
}

/// Changes the only row of a domain in the service, as its user might.
fn edit_remotely<S: Service>(world: &World<S>, at: usize, change: impl Fn(&Record) -> Patch) -> Outcome {
    let (connector, domain) = (world.cloud.connector(), &domains()[at]);
    let call = Call::new(ADA, domain);
    let id = connector.list(&call, None).unwrap().rows[0].id().clone();
    let Read::Found(row) = connector.read(&call, &[id]).unwrap().remove(0) else { panic!() };
    connector.write(&call, &[Write::update(&row, change(&row.fields))]).unwrap().remove(0)
}

fn sorted(record: &Record, field: &str) -> Vec<String> {
    let mut all = Vec::from_iter(record.elements(field).iter().map(Value::to_string));
    all.sort();
    all
}

fn titles(series: &Record) -> Vec<&str> {
    series.elements("exceptions").iter().map(|it| it.as_structure().unwrap().text("title").unwrap()).collect()
}

#[track_caller]
pub fn assert_refused(report: &hubsync::Report, why: &str) {
    assert!(!report.is_in_step() && report.to_string().contains(why), "expected {why:?} in: {report}");
}

pub fn a_person_arrives_whole_and_an_edit_changes_only_its_field<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    let id = world.folder("contacts").add(person());
    world.settle();
    let copy = world.only_remote("contacts");
    for (field, _) in person().iter().filter(|(field, _)| *field != "photo") {
        assert_eq!(sorted(&copy, field.as_str()), sorted(&person(), field.as_str()), "{field}");
    }
    assert!(matches!(copy.get("photo"), Some(Value::Bytes(bytes)) if bytes.starts_with(PHOTO)));

    edit_remotely(&world, 0, |_| Patch::new().set("title", "Professor"));
    world.settle();
    assert_eq!(person().diff(&world.only("contacts")), Patch::new().set("title", "Professor"));

    let cleared = ["birthday", "nickname", "addresses", "phones", "categories", "note"];
    world.folder("contacts").edit(&id, Patch::from_iter(cleared.map(|field| (field, None))));
    world.settle();
    let copy = world.only_remote("contacts");
    assert_eq!(
        (cleared.map(|field| copy.get(field)), copy.text("full_name")),
        ([None; 6], Some("Charles Babbage"))
    );

    world.folder("contacts").edit(id, Patch::new().clear("photo").set("title", "Sir"));
    if S::REMOVES_PHOTOS {
        world.settle();
    } else {
        assert_refused(&world.try_sync(), "cannot remove a contact's photo");
    }
    let copy = world.only_remote("contacts");
    assert_eq!(
        (copy.get("photo").is_none(), copy.text("title"), world.only("contacts").get("photo")),
        (S::REMOVES_PHOTOS, Some("Sir"), None)
    );
}

pub fn a_series_keeps_its_zone_and_its_exceptions_through_every_change<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    world.folder("calendar").add(event("choir", SERIES));
    let check = |text: &str| {
        replace(&world, "calendar", &event("choir", text));
        world.settle();
        let (copy, own) = (world.only_remote("calendar"), event("choir", text));
        assert_eq!(
            (starts(&copy), titles(&copy), copy.get("start")),
            (starts(&own), titles(&own), own.get("start")),
            "{text}"
        );
        assert_eq!(world.only("calendar"), own);
    };
    check(SERIES);
    let longer = SERIES.replace("PT90M", "PT2H");
    check(&longer);
    let fewer = longer.replace("20370324T190000", "20370324T190000,20370428T190000");
    check(&fewer);
    let later = fewer.replace("T190000", "T193000");
    check(&later);
    let retitled = later.replace("SUMMARY:Choir\n", "SUMMARY:Singing\nLOCATION:Church\n");
    check(&retitled);
    let plainer = retitled.rsplit_once("\n---\n").unwrap().0;
    check(plainer);

    // What the service never had of an exception outlasts an edit there.
    edit_remotely(&world, 1, |series| {
        let exception = series.elements("exceptions")[0].as_structure().unwrap().clone();
        Patch::new().set("exceptions", Value::list([exception.with("title", "Choir, very late")]))
    });
    world.settle();
    assert_eq!(world.only("calendar"), event("choir", &plainer.replace("Choir, late", "Choir, very late")));
}

pub fn a_series_in_a_zone_of_its_own_making_keeps_its_instants<S: Service>(reading: Reading) {
    let part = |name, month, from, to| {
        format!(
            "BEGIN:{name}\nDTSTART:16010101T020000\nTZOFFSETFROM:{from}\nTZOFFSETTO:{to}\nRRULE:FREQ=YEARLY;BYMONTH={month}\nEND:{name}\n"
        )
    };
    let zone = part("STANDARD", "11;BYDAY=1SU", "-0400", "-0500")
        + &part("DAYLIGHT", "3;BYDAY=2SU", "-0500", "-0400");
    let series = |hour| {
        let text = format!(
            "BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:Head office\n{zone}END:VTIMEZONE\nBEGIN:VEVENT\nUID:a\nSUMMARY:Call\n\
             DTSTART;TZID=Head office:20370107T{hour}0000\nDURATION:PT1H\nRRULE:FREQ=WEEKLY\nEND:VEVENT\nEND:VCALENDAR\n"
        );
        hubsync::ical::Item::parse(text.as_bytes()).unwrap().to_record()
    };
    let world = World::<S>::new(reading);
    world.folder("calendar").add(series(10));
    for hour in [10, 11] {
        replace(&world, "calendar", &series(hour));
        world.settle();
        assert_eq!(starts(&world.only_remote("calendar")), starts(&series(hour)));
    }
}

pub fn a_time_with_no_zone_is_put_in_the_users<S: Service>(reading: Reading) {
    let (world, floating) = (World::<S>::new(reading), event("a", "SUMMARY:Lunch\nDTSTART:20370707T120000"));
    world.folder("calendar").add(floating.clone());
    world.settle();
    assert_eq!(
        (starts(&world.only_remote("calendar")), world.only("calendar")),
        (vec!["2037-07-07T10:00:00Z".into()], floating)
    );

    // It stays in that zone, also once its user is in another.
    let (world, series) =
        (World::<S>::new(reading), "DTSTART;TZID=Asia/Tokyo:20370707T120000\nRRULE:FREQ=DAILY;COUNT=2");
    world.folder("calendar").add(event("a", series));
    world.settle();
    replace(&world, "calendar", &event("a", &format!("{series}\nEXDATE:20370708T120000")));
    world.settle();
    assert_eq!(starts(&world.only_remote("calendar")), ["2037-07-07T03:00:00Z"]);
}

pub fn a_recurrence_that_cannot_be_expressed_is_reported_and_the_rest_syncs<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    world
        .folder("calendar")
        .add(event("a", &SERIES.replacen("RECURRENCE-ID;", "RECURRENCE-ID;RANGE=THISANDFUTURE;", 1)));
    world.folder("calendar").add(event("b", "SUMMARY:Plain\nDTSTART;VALUE=DATE:20370107"));
    world.folder("tasks").add(task("c", "SUMMARY:Oil\nDUE;VALUE=DATE:20370107\nRRULE:FREQ=WEEKLY;COUNT=3"));
    let report = world.try_sync();
    ["and all later ones", "recur"].iter().for_each(|why| assert_refused(&report, why));
    assert_eq!(
        (world.only_remote("calendar").text("title"), world.remote("tasks")),
        (Some("Plain"), Vec::new())
    );
}

pub fn a_cancelled_event_is_shown_as_such_and_is_not_deleted<S: Service>(reading: Reading) {
    let (world, text) =
        (World::<S>::new(reading), "SUMMARY:Picnic\nDTSTART;VALUE=DATE:20370107\nSTATUS:CANCELLED");
    world.folder("calendar").add(event("a", text));
    world.settle();
    assert!(world.cloud.take_writes()[0].body.to_string().contains("Cancelled: Picnic"));
    let copy = world.only_remote("calendar");
    assert_eq!([copy.text("title"), copy.text("status")], [Some("Picnic"), Some("cancelled")]);
    replace(&world, "calendar", &event("a", &text.replace("CANCELLED", "CONFIRMED")));
    world.settle();
    let copy = world.only_remote("calendar");
    assert_eq!([copy.text("title"), copy.text("status")], [Some("Picnic"), None]);
}

pub fn a_copy_of_a_meeting_mails_no_one<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    world.settle();
    let others = MEETING.replace("mailto:ada", "mailto:carol");
    for text in [MEETING.to_owned(), format!("{others}\nATTENDEE;PARTSTAT=ACCEPTED:mailto:{ADA}"), others] {
        let uid = uuid::Uuid::new_v4().to_string();
        let id = world.folder("calendar").add(event(&uid, &text));
        world.settle();
        let changed = event(
            &uid,
            &format!("{}\nATTENDEE;PARTSTAT=DECLINED:mailto:dan@example.org", text.replace("T09", "T08")),
        );
        replace(&world, "calendar", &changed);
        world.settle();
        let copy = world.only_remote("calendar");
        assert_eq!(
            (sorted(&copy, "attendees"), copy.get("organizer")),
            (sorted(&changed, "attendees"), changed.get("organizer"))
        );
        world.folder("calendar").remove(id);
        world.settle();
    }
    assert_eq!((world.cloud.take_mail(), world.remote("calendar")), (Vec::new(), Vec::new()));
}

pub fn a_new_meeting_invites_when_that_is_allowed_and_an_old_one_never<S: Service>(reading: Reading) {
    let setup = Setup { reading, sends_invitations: true, ..Setup::default() };
    let mut world = World::<S>::with(setup);
    world.folder("calendar").add(event("old", &MEETING.replace("Review", "Old review")));
    world.settle();
    world.clock.advance(Duration::from_mins(1));
    world.folder("calendar").add(event("past", &MEETING.replace("2037", "2020")));
    world.settle();
    assert_eq!(world.cloud.take_mail(), [""; 0]);

    let id = world.folder("calendar").add(event("new", MEETING));
    world.settle();
    assert_eq!(world.cloud.take_mail(), ["bob@example.org"]);
    world.folder("calendar").edit(&id, Patch::new().set("location", "Garden"));
    world.settle();
    assert_eq!(world.cloud.take_mail(), ["bob@example.org"]);

    // Without leave, what Bob would hear of waits, and what is only Ada's does not.
    world.forget(Setup { sends_invitations: false, ..setup });
    world.settle();
    world.folder("calendar").edit(&id, Patch::new().set("alarms", event("", SERIES).get("alarms").unwrap()));
    world.settle();
    world.folder("calendar").edit(&id, Patch::new().set("location", "Attic"));
    assert_refused(&world.try_sync(), "would mail people");
    world.folder("calendar").remove(&id);
    assert_refused(&world.try_sync(), "would mail people");
    assert_eq!((world.cloud.take_mail().len(), world.remote("calendar").len()), (0, 3));
}

pub fn an_event_that_is_deleted_can_be_put_back<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    for _ in 0..2 {
        let id = world.folder("calendar").add(event("choir", SERIES));
        world.settle();
        assert_eq!(starts(&world.only_remote("calendar")), starts(&event("choir", SERIES)));
        world.folder("calendar").remove(id);
        world.settle();
        assert_eq!(world.remote("calendar"), []);
    }
}

pub fn whichever_write_meets_an_accident_nothing_is_lost_or_doubled<S: Service>(reading: Reading) {
    let chore = |due| task("oil", &format!("SUMMARY:Oil\nDUE;VALUE=DATE:{due}{}", S::REPEATS));
    let made = [person(), event("choir", SERIES), chore(20_370_107)];
    let other_photo = Bytes::from([PHOTO, b"new"].concat());
    let longer = SERIES.replace("PT90M", "PT2H").replace("Concert", "Gala");
    let changed = [
        person().with("title", "Professor").with("photo", other_photo),
        event("choir", &longer),
        chore(20_370_114),
    ];
    let names = ["contacts", "calendar", "tasks"];
    let tell = |accident: Option<(usize, Accident)>| {
        let world = World::<S>::new(reading);
        world.cloud.state().accidents.extend(accident);
        let ids = [0, 1, 2].map(|at| world.folder(names[at]).add(made[at].clone()));
        let mut copies = Vec::new();
        for records in [&made, &changed] {
            names.iter().zip(records).for_each(|(name, record)| replace(&world, name, record));
            world.try_sync();
            world.recover();
            assert_eq!(names.map(|name| world.only(name)), *records, "{accident:?}");
            // Google's own id stands in for a task's UID.
            copies.extend(names.iter().flat_map(|name| world.remote(name)).map(|it| it.with("uid", "")));
        }
        names.iter().zip(ids).for_each(|(name, id)| drop(world.folder(name).remove(id)));
        world.try_sync();
        world.recover();
        assert_eq!(
            names.map(|name| world.remote(name).len() + world.folder(name).len()),
            [0; 3],
            "{accident:?}"
        );
        (copies, world.cloud.take_writes().len())
    };
    let (expected, writes) = tell(None);
    for accident in [Accident::Fails, Accident::ReplyLost, Accident::LastWords, Accident::Throttled(120)] {
        (0..writes)
            .for_each(|at| assert_eq!(tell(Some((at, accident))).0, expected, "{accident:?} at write {at}"));
    }
}

pub fn an_occurrence_that_its_user_edits_during_our_write_keeps_the_edit<S: Service>(reading: Reading) {
    for (at, expected) in [
        ("2037-04-21T17:00:00Z", &["Choir, late", "Theirs"][..]),
        ("2037-04-28T17:00:00Z", &["Choir, late", "Concert", "Theirs"]),
    ] {
        let world = World::<S>::new(reading);
        world.folder("calendar").add(event("choir", SERIES));
        world.settle();
        let (path, title) = S::occurrence(&world.cloud, at);
        let edit = json!({title: "Theirs"}).to_string();
        world.cloud.state().meanwhile = Some(Asked::new("PATCH", &path, [].into(), edit.as_bytes()));
        replace(&world, "calendar", &event("choir", &SERIES.replace("SUMMARY:Choir\n", "SUMMARY:Singing\n")));
        world.try_sync();
        world.recover();
        for series in [world.only("calendar"), world.only_remote("calendar")] {
            assert_eq!((series.text("title"), &titles(&series)[..]), (Some("Singing"), expected));
        }
    }
}

pub fn an_occurrence_that_its_user_deletes_after_a_lost_reply_stays_deleted<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    world.folder("calendar").add(event("choir", SERIES));
    world.settle();
    replace(&world, "calendar", &event("choir", &SERIES.replace("SUMMARY:Choir\n", "SUMMARY:Singing\n")));
    world.cloud.state().accidents.push((0, Accident::LastWords));
    world.try_sync();
    world.cloud.user("DELETE", &S::occurrence(&world.cloud, "2037-04-21T17:00:00Z").0, Json::Null);
    world.recover();
    for series in [world.only("calendar"), world.only_remote("calendar")] {
        assert_eq!((titles(&series), starts(&series).len()), (vec!["Choir, late"], 6));
    }
}

pub fn an_item_that_the_service_cannot_give_holds_back_no_other<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    let lunch = |n: usize| event(&n.to_string(), &format!("SUMMARY:Lunch\nDTSTART:2037010{n}T120000Z"));
    let ids = [1, 2, 3].map(|n| world.folder("calendar").add(lunch(n)));
    world.settle();
    let listed = world.cloud.connector().list(&Call::new(ADA, &domains()[1]), None).unwrap().rows;
    world.cloud.state().damaged = Some(listed[1].id().to_string());
    ids.iter().for_each(|id| _ = world.folder("calendar").edit(id, Patch::new().set("location", "Garden")));
    world.cloud.take_writes();
    assert_refused(&world.try_sync(), "answered 500");
    assert_eq!(world.cloud.take_writes().len(), 2);
    world.cloud.state().damaged = None;
    world.recover();
    assert!(world.remote("calendar").iter().map(|it| it.text("location")).eq([Some("Garden"); 3]));
}

pub fn a_name_that_is_changed_in_one_half_reaches_the_other<S: Service>(reading: Reading) {
    for at in [1, 2] {
        let world = World::<S>::with(Setup { reading, follows: true, ..Setup::default() });
        world.home.folder_at(ADA, "calendar", "Work").add(event("choir", SERIES));
        world.settle();
        world.home.folder_at(ADA, "tasks", "Work").add(task("oil", "SUMMARY:Oil"));
        world.settle();
        let (connector, domain) = (world.cloud.connector(), &domains()[at]);
        let half =
            connector.folders(&Call::new(ADA, domain)).unwrap().into_iter().find(|it| it.name == "Work");
        let mut look = Look::default();
        look.name = Some("Job".into());
        let call = Call::new(ADA, domain).with_target(half.unwrap().target);
        connector.write_folder(&call, &FolderWrite::Change(look)).unwrap();
        world.settle();
        assert_eq!([1, 2].map(|at| shelves(&world, at).join(" ")), ["Job calendar", "Job tasks"]);
    }
}

pub fn two_users_cannot_write_to_one_persons_account<S: Service>(reading: Reading) {
    let (cloud, home) = (StandIn::<S>::new(reading), MemoryConnector::new());
    let hub = Hub::builder(MemoryStore::new()).domain(Domain::contacts()).connector("home", home.clone());
    let hub = hub.connector("cloud", S::only_for(cloud.connector(), ADA)).build().unwrap();
    let in_step = ["ada", "bob"].map(|name| {
        home.folder(name, "contacts").add([("full_name", name)]);
        let user = User::new(name).with_account(Account::new("home", name));
        hub.add_user(user.with_account(Account::new("cloud", name))).unwrap();
        hub.sync(name).unwrap().is_in_step()
    });
    assert_eq!((in_step, home.folder("bob", "contacts").len()), ([true, false], 1));
}

pub fn a_new_state_joins_every_copy_and_changes_nothing<S: Service>(reading: Reading) {
    let mut world = World::<S>::new(reading);
    let more = "\nTEL;TYPE=cell:+44 7700 900002\nEMAIL;TYPE=work:a@example.org\nEMAIL:b@example.org\nEMAIL:c@example.org";
    let rows = [
        ("contacts", card(&format!("{PERSON}{more}"))),
        (
            "calendar",
            event(
                "choir",
                &SERIES
                    .replace("Europe/Berlin", "W. Europe Standard Time")
                    .replace("COUNT=8", "UNTIL=20370601T120000Z"),
            ),
        ),
        ("tasks", task("oil", "SUMMARY:Oil\nPRIORITY:2\nSTATUS:NEEDS-ACTION\nDUE;VALUE=DATE:20370107")),
    ];
    rows.iter().for_each(|(domain, fields)| drop(world.folder(domain).add(fields.clone())));
    world.settle();
    for cloud_first in [false, true] {
        world.cloud.take_writes();
        world.forget(Setup { reading, cloud_first, ..Setup::default() });
        let report = world.settle();
        assert!(report.contexts.iter().all(|it| it.conflicts.count == 0), "{report}");
        assert_eq!(Vec::from_iter(world.cloud.take_writes().iter().map(|it| it.body.to_string())), [""; 0]);
        rows.iter().for_each(|(domain, fields)| assert_eq!(fields.diff(&world.only(domain)), Patch::new()));
    }
}

pub fn a_write_to_a_row_that_has_moved_on_is_a_mismatch<S: Service>(reading: Reading) {
    let cloud = StandIn::<S>::new(reading);
    let connector = cloud.connector();
    for (domain, fields) in domains().iter().zip([person(), event("a", SERIES), task("b", "SUMMARY:Oil")]) {
        let call = Call::new(ADA, domain);
        let write = |write| connector.write(&call, &[write]).unwrap().remove(0);
        let Outcome::Done(receipt) = write(Write::create(hubsync::CreateKey::from_bytes([7; 16]), fields))
        else {
            panic!()
        };
        let Read::Found(stale) = connector.read(&call, &[receipt.id]).unwrap().remove(0) else { panic!() };
        let note = |text| Write::update(&stale, Patch::new().set("note", text));
        assert!(matches!(write(note("First")), Outcome::Done(_)));
        assert_eq!(
            [write(note("Second")), write(Write::delete(&stale))],
            [Outcome::Mismatch, Outcome::Mismatch]
        );
    }
}

pub fn a_long_wait_holds_back_every_collection_that_shares_its_quota<S: Service>(reading: Reading) {
    let world = World::<S>::with(Setup { reading, follows: true, ..Setup::default() });
    let books = ["one", "two"].map(|name| world.home.folder_at(ADA, "contacts", name));
    world.settle();
    books.iter().zip(["Ada", "Bob"]).for_each(|(book, name)| drop(book.add([("full_name", name)])));
    world.cloud.take_writes();
    world.cloud.state().accidents.push((0, Accident::Throttled(600)));
    assert!(!world.try_sync().is_in_step());
    world.clock.advance(Duration::from_mins(9));
    assert!(!world.try_sync().is_in_step());
    assert_eq!(world.cloud.take_writes().len(), 1);
    world.clock.advance(Duration::from_mins(2));
    world.settle();
    assert_eq!(world.cloud.take_writes().len(), 2);
}

pub fn a_revoked_grant_parks_the_account<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    world.folder("contacts").add(person());
    world.settle();
    world.cloud.state().is_revoked = true;
    let report = world.try_sync();
    assert!(matches!(report.context("cloud", "contacts").unwrap().status, Status::Parked(_)), "{report}");
    world.cloud.mock.take();
    world.try_sync();
    assert_eq!((world.cloud.mock.take().len(), world.only("contacts")), (0, person()));
    world.cloud.state().is_revoked = false;
    replace(&world, "contacts", &person().with("title", "Professor"));
    world.hub.resume("ada", "cloud").unwrap();
    world.settle();
    assert_eq!(world.only_remote("contacts").text("title"), Some("Professor"));
}

/// The names of the service's own collections for a domain.
fn shelves<S: Service>(world: &World<S>, at: usize) -> Vec<String> {
    let folders = world.cloud.connector().folders(&Call::new(ADA, &domains()[at])).unwrap();
    let mut names = Vec::from_iter(folders.into_iter().map(|it| it.name));
    names.sort();
    names
}

pub fn collections_follow_the_account_and_none_is_made_for_nothing<S: Service>(reading: Reading) {
    let setup = Setup { reading, follows: true, ..Setup::default() };
    let mut world = World::<S>::with(setup);
    let home = world.home.clone();
    home.folder_at(ADA, "contacts", "Club").add(card(PERSON));
    home.folder_at(ADA, "calendar", "Work").add(event("choir", SERIES));
    world.settle();
    let all = |world: &World<S>| [0, 1, 2].map(|at| shelves(world, at).join(" "));
    assert_eq!(all(&world), ["Club contacts", "Work calendar", "tasks"]);
    assert_eq!((world.remote("contacts"), world.remote("calendar")), (Vec::new(), Vec::new()));

    home.folder_at(ADA, "tasks", "Work").add(task("oil", "SUMMARY:Oil"));
    world.settle();
    assert_eq!(all(&world), ["Club contacts", "Work calendar", "Work tasks"]);

    world.cloud.take_writes();
    world.forget(setup);
    world.settle();
    assert_eq!((world.cloud.take_writes().len(), home.folder_at(ADA, "tasks", "Work").len()), (0, 1));
}

pub fn an_item_that_is_moved_at_home_moves_there<S: Service>(reading: Reading) {
    let mut world = World::<S>::with(Setup { reading, follows: true, ..Setup::default() });
    let rows =
        [("contacts", person()), ("calendar", event("choir", SERIES)), ("tasks", task("oil", "SUMMARY:Oil"))];
    let folder = |world: &World<S>, domain: &str, number| {
        world.home.folder_at(ADA, domain, format!("{domain} {number}"))
    };
    let ids = rows
        .clone()
        .map(|(domain, fields)| (folder(&world, domain, 2), folder(&world, domain, 1).add(fields)));
    world.settle();
    for ((domain, fields), (second, id)) in rows.iter().zip(&ids) {
        folder(&world, domain, 1).remove(id);
        second.add(fields.clone());
    }
    let moved: u64 = world.settle().contexts.iter().map(|it| it.written.moved).sum();
    assert_eq!(moved, S::KINDS_THAT_MOVE);
    world.home = hubsync::MemoryConnector::new();
    world.forget(Setup { reading, follows: true, ..Setup::default() });
    world.settle();
    assert_eq!(
        [1, 2].map(|number| rows.each_ref().map(|(domain, _)| folder(&world, domain, number).len())),
        [[0; 3], [1; 3]]
    );
}

pub fn with_no_change_a_collection_costs_one_request<S: Service>(reading: Reading) {
    let world = World::<S>::new(reading);
    [("contacts", person()), ("calendar", event("choir", SERIES)), ("tasks", task("oil", "SUMMARY:Oil"))]
        .into_iter()
        .for_each(|(domain, fields)| drop(world.folder(domain).add(fields)));
    world.settle();
    world.sync();
    world.cloud.take_count();
    world.sync();
    assert_eq!(world.cloud.take_count(), 3);
}

/// `fewest` is how many requests the service needs for them.
pub fn ten_thousand_contacts_upload_in_batches<S: Service>(fewest: usize) {
    let world = World::<S>::new(Reading::Kind);
    for n in 0..10_000 {
        let email = Value::labelled(format!("p{n}@example.org"), "home");
        world.folder("contacts").add(
            Record::from([("uid", format!("p{n}")), ("full_name", format!("Person {n}"))])
                .with("emails", Value::list([email])),
        );
    }
    assert_eq!(world.sync().context("cloud", "contacts").unwrap().written.created, 10_000);
    let count = world.cloud.take_count();

    assert!(count * 10 <= fewest * 12, "{count} requests");
}
