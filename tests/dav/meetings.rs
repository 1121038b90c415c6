//! Who is told of a meeting, judged by what the servers deliver: mail, and items in an inbox.

use std::cell::Cell;

use hubsync::config::Class;
use hubsync::dav::Scheduling;
use hubsync::operator::UndoOptions;
use hubsync::{Call, Connector, Domain, Record, Value};

use crate::calendars::{item, record};
use crate::mock::Reply;
use crate::servers::{Remote, Server, setting};
use crate::world::World;

on_servers!([cyrus Cyrus, sogo Sogo, davical Davical] [
    both_hear_of_what_the_other_does_from_invitation_to_undo,
    no_one_hears_of_a_copy_or_of_its_edit_or_delete,
    a_meeting_that_was_made_on_the_server_and_is_deleted_elsewhere_is_cancelled,
    a_meeting_is_not_copied_and_deleted_when_the_server_refuses_to_move_it,
    a_new_meeting_that_another_account_organizes_is_a_copy,
]);

const GUEST: &str = "guest@elsewhere.test";

/// One that Ada organizes, for Bob, who is on her server, and for a guest, who is not.
struct Meeting {
    server: Server,
    uid: String,
    mails_seen: Cell<usize>,
}

/// Where the server puts invitations.
fn calendar_of(server: Server, user: &str) -> Remote {
    let name = match server {
        Server::Cyrus => "Default",
        Server::Sogo => "personal",
        _ => "calendar",
    };
    let calendar = server.remote(user, Class::Calendar, name);
    // DAViCal has none at first. The others make theirs when they are first asked.
    calendar.ask("MKCALENDAR", "", ("depth", "0"), "");
    calendar
}

/// A user's hub, which sees only this meeting, since other tests use the same calendar.
fn device(meeting: &Meeting, user: &str, scheduling: Scheduling) -> World {
    let connector = calendar_of(meeting.server, user).connector().scheduling(scheduling);
    World::filtered(Domain::calendar(), connector, hubsync::Filter::equals("uid", meeting.uid.as_str()))
}

fn answer_of_bob(meeting: &Record) -> String {
    let mut attendees = meeting.elements("attendees").iter().filter_map(Value::as_structure);
    let bob = attendees.find(|it| it.to_string().contains("bob@")).unwrap();
    bob.text("status").unwrap_or("needs-action").into()
}

impl Meeting {
    fn new(server: Server) -> Self {
        calendar_of(server, "bob");
        Self { server, uid: uuid::Uuid::new_v4().to_string(), mails_seen: Cell::new(0) }
    }

    fn text(&self, day: u8) -> String {
        let times = format!("DTSTART:203701{day}T090000Z\r\nDTEND:203701{day}T100000Z\r\n");
        let ada =
            "ORGANIZER:mailto:ada@example.test\r\nATTENDEE;PARTSTAT=ACCEPTED:mailto:ada@example.test\r\n";
        let others = ["bob@example.test", GUEST]
            .map(|it| format!("ATTENDEE;PARTSTAT=NEEDS-ACTION;RSVP=TRUE:mailto:{it}\r\n"));
        item("VEVENT", &self.uid, &format!("{times}{ada}{}", others.concat()))
    }

    /// Each kind of message that anyone has had about it since this was last asked, such as `bob REQUEST`.
    fn take_deliveries(&self) -> Vec<String> {
        let mut deliveries = Vec::new();
        for user in ["ada", "bob"].into_iter().filter(|_| self.server != Server::Sogo) {
            let inbox = self.server.remote(
                user,
                Class::Calendar,
                if self.server == Server::Cyrus { "Inbox" } else { ".in" },
            );
            for name in inbox.names() {
                let text = inbox.ask("GET", &name, ("depth", "0"), "").text();
                let method = text.lines().find_map(|line| line.strip_prefix("METHOD:"));
                if let Some(method) = method.filter(|_| text.contains(&self.uid)) {
                    deliveries.push(format!("{user} {method}"));
                    inbox.delete(&name);
                }
            }
        }
        let mail = std::fs::read_to_string(setting("HUBSYNC_MAIL")).unwrap();
        let mail = Vec::from_iter(mail.lines().filter(|line| line.ends_with(&self.uid)));
        for line in &mail[self.mails_seen.replace(mail.len())..] {
            let words = Vec::from_iter(line.split([' ', '@']));
            deliveries.push(format!("{} {}", words[0], words[2]));
        }
        deliveries.sort();
        deliveries.dedup();
        deliveries
    }

    /// DAViCal sends no mail, so its guests hear nothing.
    #[track_caller]
    fn assert_attendees_got(&self, method: &str) {
        let told = ["bob", "guest"].into_iter().filter(|it| *it == "bob" || self.server != Server::Davical);
        assert_eq!(self.take_deliveries(), Vec::from_iter(told.map(|it| format!("{it} {method}"))));
    }

    #[track_caller]
    fn assert_no_one_heard(&self) {
        assert_eq!(self.take_deliveries(), [""; 0]);
    }

    fn is_on_for(&self, world: &World) -> bool {
        world.local.rows().iter().any(|(_, fields)| fields.text("status") != Some("cancelled"))
    }
}

fn both_hear_of_what_the_other_does_from_invitation_to_undo(server: Server) {
    let meeting = Meeting::new(server);
    let [ada, bob] = ["ada", "bob"].map(|user| device(&meeting, user, Scheduling::NewMeetings));
    // SOGo's sync tokens count whole seconds.
    let settle = || {
        for world in [&ada, &bob, &ada] {
            std::thread::sleep(std::time::Duration::from_millis(if server == Server::Sogo {
                1100
            } else {
                0
            }));
            world.sync();
        }
    };
    settle();

    let row = ada.local.add(record(&meeting.text(12)));
    settle();
    meeting.assert_attendees_got("REQUEST");

    let (invitation, fields) = bob.row(&meeting.uid);
    let accept = |it: &Value| match it.as_structure().filter(|_| it.to_string().contains("bob@")) {
        Some(parts) => parts.clone().with("status", "accepted").into(),
        None => it.clone(),
    };
    bob.local.edit(invitation, [("attendees", Value::list(fields.elements("attendees").iter().map(accept)))]);
    settle();
    assert!(meeting.take_deliveries().contains(&"ada REPLY".into()));
    assert_eq!(answer_of_bob(&ada.row(&meeting.uid).1), "accepted");

    let later = record(&meeting.text(13));
    ada.local.edit(&row, ["start", "end"].map(|field| (field, later.get(field).unwrap().clone())));
    settle();
    match server {
        // It changes Bob's copy, and puts nothing in his inbox, as it gave that copy this SEQUENCE already.
        Server::Cyrus => assert_eq!(meeting.take_deliveries(), ["guest REQUEST"]),
        _ => meeting.assert_attendees_got("REQUEST"),
    }
    assert_eq!(bob.row(&meeting.uid).1.get("start"), later.get("start"));
    // Cyrus leaves it to the organizer's program to reset the answers.
    let answer = if server == Server::Cyrus { "accepted" } else { "needs-action" };
    assert_eq!(answer_of_bob(&ada.row(&meeting.uid).1), answer);
    ada.local.edit(&row, [("note", "Bring the plans")]);
    settle();
    meeting.take_deliveries();
    assert_eq!(answer_of_bob(&ada.row(&meeting.uid).1), answer);

    ada.local.remove(row);
    settle();
    meeting.assert_attendees_got("CANCEL");
    assert!(!meeting.is_on_for(&bob));

    let undo = ada.hub.undo("ada", &UndoOptions::new()).unwrap();
    settle();
    meeting.assert_attendees_got("REQUEST");
    assert!(meeting.is_on_for(&ada) && meeting.is_on_for(&bob), "{undo}");
    [ada, bob].iter().for_each(World::assert_quiet);
    meeting.assert_no_one_heard();
}

fn no_one_hears_of_a_copy_or_of_its_edit_or_delete(server: Server) {
    for scheduling in [Scheduling::Client, Scheduling::NewMeetings] {
        let meeting = Meeting::new(server);
        let ada = device(&meeting, "ada", scheduling);
        let row = ada.local.add(record(&meeting.text(12)));
        assert_eq!(ada.try_sync().written.created, 1);
        ada.local.put(&row, record(&meeting.text(13)));
        assert_eq!(ada.try_sync().written.updated, 1);
        ada.local.remove(row);
        assert_eq!(ada.try_sync().written.deleted, 1);
        meeting.assert_no_one_heard();
    }
}

fn a_meeting_that_was_made_on_the_server_and_is_deleted_elsewhere_is_cancelled(server: Server) {
    let meeting = Meeting::new(server);
    calendar_of(server, "ada").put(&format!("{}.ics", meeting.uid), &meeting.text(12));
    meeting.assert_attendees_got("REQUEST");
    let ada = device(&meeting, "ada", Scheduling::Client);
    ada.sync();
    meeting.assert_no_one_heard();

    if server == Server::Sogo {
        let (row, fields) = ada.row(&meeting.uid);
        let newcomer = Value::from(Record::from([("value", "mailto:new@elsewhere.test")]));
        ada.local
            .edit(row, [("attendees", Value::list(fields.elements("attendees").iter().chain([&newcomer])))]);
        crate::assert_says(ada.hub.sync("ada").unwrap(), "waits until you let the sync send invitations");
        meeting.assert_no_one_heard();
    }

    ada.local.remove(ada.row(&meeting.uid).0);
    ada.sync();
    meeting.assert_attendees_got("CANCEL");
}

fn a_meeting_is_not_copied_and_deleted_when_the_server_refuses_to_move_it(server: Server) {
    let (meeting, domain) = (Meeting::new(server), Domain::calendar());
    let (calendar, name) = (calendar_of(server, "ada"), format!("{}.ics", meeting.uid));
    calendar.put(&name, &meeting.text(12));
    let other = server.remote("ada", Class::Calendar, &meeting.uid).make();
    let (_relay, connector) = calendar.relay_with(|request, server| {
        if request.method == "MOVE" { Reply::new(403, "") } else { server.send(request) }
    });
    let moved = server.sign_in("ada", connector).move_rows(
        &Call::new("ada", &domain),
        &[name.into()],
        Some(&other.path.into()),
    );
    crate::assert_says(moved.unwrap_err(), "would cancel it");
}

fn a_new_meeting_that_another_account_organizes_is_a_copy(server: Server) {
    let meeting = Meeting::new(server);
    let carol = device(&meeting, "carol", Scheduling::NewMeetings);
    carol.sync();
    carol.local.add(record(&meeting.text(12)));
    carol.sync();
    let calendar = calendar_of(server, "carol");
    let copy = calendar.names().iter().map(|name| calendar.get(name)).find(|it| it.contains(&meeting.uid));
    crate::assert_says(copy.unwrap(), "SCHEDULE-AGENT=CLIENT");
    meeting.assert_no_one_heard();
}
