//! Events and tasks on the real servers.

use hubsync::dav::Scheduling;
use hubsync::ical::{Component, Item};
use hubsync::{Connector, Record};

use crate::assert_says;
use crate::mock::{Mock, Reply, found};
use crate::servers::Server;
use crate::world::World;

on_both_servers!(
    the_server_is_told_not_to_mail_attendees_and_the_marker_does_not_spread,
    the_server_may_mail_attendees_when_asked,
    a_meeting_that_the_server_looks_after_stays_in_its_care,
    events_and_tasks_share_a_calendar,
    a_weekly_meeting_keeps_its_zone_when_each_side_retitles_it,
    an_update_builds_on_the_servers_sequence,
);

const PARTIES: &str = "ORGANIZER:mailto:ada@corp.example\r\nATTENDEE;CN=Charles:mailto:cb@corp.example\r\n";
pub const START: &str = "DTSTART:20300107T090000Z\r\n";

pub fn item(kind: &str, uid: &str, more: &str) -> String {
    let within = format!("UID:{uid}\r\nDTSTAMP:20300101T000000Z\r\nSUMMARY:{uid}\r\n{more}");
    format!(
        "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:x\r\nBEGIN:{kind}\r\n{within}END:{kind}\r\nEND:VCALENDAR\r\n"
    )
}

fn meeting(more: &str) -> String {
    item("VEVENT", "m", &format!("{START}{PARTIES}{more}"))
}

pub fn record(item: &str) -> Record {
    Item::parse(item.as_bytes()).unwrap().to_record()
}

fn markers(item: &str) -> usize {
    item.matches("SCHEDULE-AGENT=CLIENT").count()
}

fn the_server_is_told_not_to_mail_attendees_and_the_marker_does_not_spread(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    let (relay, connector) = remote.relay();
    let world = World::new(Component::Event.domain(), connector);
    let row = world.local.add(record(&meeting("")));
    world.sync();
    assert_eq!(markers(&remote.only().1), 2);

    let invited = record(&meeting("ATTENDEE:mailto:mary@corp.example\r\n"));
    world.local.edit(&row, [("attendees", invited.get("attendees").unwrap().clone())]);
    world.sync();
    let (name, stored) = remote.only();
    assert_eq!(markers(&stored), 3);

    remote.put(&name, &stored.replace("CN=Charles", "CN=Charles;PARTSTAT=ACCEPTED;SCHEDULE-STATUS=2.0"));
    world.sync();
    let spread = world.row("m").1.to_string().to_lowercase();
    assert!(spread.contains("accepted") && !spread.contains("schedule"), "{spread}");

    world.local.remove(row);
    world.sync();
    let delete = relay.take().pop().unwrap();
    assert_eq!((&*delete.method, delete.header("schedule-reply")), ("DELETE", Some("F")));
    world.assert_quiet();
}

fn the_server_may_mail_attendees_when_asked(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    let (relay, connector) = remote.relay();
    let world = World::new(Component::Event.domain(), connector.scheduling(Scheduling::Server));
    let row = world.local.add(record(&meeting("")));
    world.sync();
    assert_eq!(markers(&remote.only().1), 0);
    world.local.remove(row);
    world.sync();
    let delete = relay.take().pop().unwrap();
    assert_eq!((&*delete.method, delete.header("schedule-reply")), ("DELETE", None));
}

fn a_meeting_that_the_server_looks_after_stays_in_its_care(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    remote.put("m.ics", &meeting(""));
    let world = World::new(Component::Event.domain(), remote.connector());
    world.sync();
    world.local.edit(world.row("m").0, [("title", "Retitled")]);
    world.sync();
    assert_says(remote.get("m.ics"), "SUMMARY:Retitled");
    assert_eq!(markers(&remote.get("m.ics")), 0);
}

fn events_and_tasks_share_a_calendar(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    remote.put("e.ics", &item("VEVENT", "e", START));
    remote.put("t.ics", &item("VTODO", "t", "DUE;VALUE=DATE:20300107\r\n"));
    let [events, tasks] =
        [Component::Event, Component::Task].map(|kind| World::new(kind.domain(), remote.connector()));
    for (world, uid) in [(&events, "e"), (&tasks, "t")] {
        world.sync();
        world.local.edit(world.row(uid).0, [("note", "edited")]);
        world.sync();
    }
    assert_says(remote.get("t.ics"), "DUE;VALUE=DATE:20300107");
    remote.delete("t.ics");
    tasks.sync();
    events.assert_quiet();
    assert_eq!((events.local.len(), tasks.local.len()), (1, 0));
    assert_says(remote.only().1, "DESCRIPTION:edited");
}

fn a_weekly_meeting_keeps_its_zone_when_each_side_retitles_it(server: Server) {
    const WEEKLY: &str =
        "DTSTART;TZID=Europe/Berlin:20300107T090000\r\nDURATION:PT60M\r\nRRULE:FREQ=WEEKLY\r\n";
    let remote = server.collection(&Component::Event.domain());
    let world = World::new(Component::Event.domain(), remote.connector());
    let original = record(&item("VEVENT", "m", WEEKLY));
    let row = world.local.add(original.clone());
    world.sync();
    let (name, stored) = remote.only();
    remote.put(&name, &stored.replace("SUMMARY:m", "SUMMARY:Theirs"));
    world.sync();
    let advanced: hubsync::DateTime = "2030-01-01T00:00:01Z".parse().unwrap();
    assert_eq!(world.row("m").1, original.with("title", "Theirs").with("stamp", advanced));
    world.local.edit(row, [("title", "Ours")]);
    world.sync();
    for line in ["SUMMARY:Ours", "DTSTART;TZID=Europe/Berlin:20300107T090000", "\nTZID:Europe/Berlin"] {
        assert_says(remote.get(&name), line);
    }
    world.assert_quiet();
}

fn an_update_builds_on_the_servers_sequence(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    let (relay, connector) = remote.relay();
    let world = World::new(Component::Event.domain(), connector);
    let row = world.local.add(record(&item("VEVENT", "m", &format!("{START}SEQUENCE:1\r\n"))));
    world.sync();
    let (name, stored) = remote.only();
    remote.put(&name, &stored.replace("SEQUENCE:1", "SEQUENCE:7"));
    world.local.edit(row, [("title", "Ours")]);
    world.sync();
    ["SUMMARY:Ours", "SEQUENCE:7"].iter().for_each(|line| assert_says(remote.get(&name), line));
    assert!(!relay.take_purposes().contains(&"DELETE".into()));
    world.assert_quiet();
}

#[test]
fn a_calendar_is_offered_only_for_what_it_takes() {
    let calendar = |name, kinds| {
        let kinds =
            format!("<c:supported-calendar-component-set>{kinds}</c:supported-calendar-component-set>");
        found(name, &format!("<resourcetype><collection/><c:calendar/></resourcetype>{kinds}"))
    };
    let home = found("/home/", "")
        + &calendar("/home/any/", "")
        + &calendar("/home/events/", "<c:comp name='VEVENT'/>")
        + &calendar("/home/tasks/", "<c:comp name='VTODO'/><c:comp name='VJOURNAL'/>");
    let server = Mock::new(move |_| Reply::multistatus(&home));
    for (kind, name) in [(Component::Event, "events"), (Component::Task, "tasks")] {
        let folders = server.connector("/home/").folders(&hubsync::Call::new("ada", &kind.domain())).unwrap();
        assert_eq!(Vec::from_iter(folders.iter().map(|folder| &folder.name)), ["any", name]);
    }
}
