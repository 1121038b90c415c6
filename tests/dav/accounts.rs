//! A whole account on a real server, beside a folder of folders.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hubsync::config::Class;
use hubsync::ical::Component;
use hubsync::report::HoldKind;
use hubsync::vdir::VdirConnector;
use hubsync::{Account, Binding, Collections, Domain, Filter, Hub, Report, User};

use crate::calendars::item;
use crate::hubs::in_memory;
use crate::journey::files;
use crate::mock::Mock;
use crate::servers::{Remote, Server};
use crate::{assert_says, card};

on_servers!([radicale Radicale, cyrus Cyrus, sogo Sogo, davical Davical] [
    collections_are_made_on_either_side_and_their_names_and_colours_follow,
    an_event_that_is_moved_while_a_phone_edits_it_is_one_event_with_the_edit,
    a_collection_that_vanishes_is_held_until_a_person_decides,
    twenty_collections_cost_two_requests_and_an_edit_at_most_three_more,
    a_window_keeps_old_events_on_the_server_but_no_series,
    an_event_of_no_length_arrives_and_reads_back_as_it_was,
]);

struct Mirror {
    server: Server,
    user: String,
    /// Each of its collections starts with this, since other tests may have used the account.
    prefix: String,
    directory: tempfile::TempDir,
    relay: Mock,
    hub: Hub,
    _turn: Option<MutexGuard<'static, ()>>,
}

/// An account that no other test changes meanwhile. Radicale fails a listing during which a collection is deleted, and
/// SOGo keeps all of a user's colours in one setting.
fn account(server: Server, fresh_name: &str) -> (String, Option<MutexGuard<'static, ()>>) {
    static TURNS: [Mutex<()>; 5] = [const { Mutex::new(()) }; 5];
    match server {
        Server::Radicale => (fresh_name.into(), None),
        _ => ("carol".into(), Some(TURNS[server as usize].lock().unwrap_or_else(PoisonError::into_inner))),
    }
}

fn event(uid: &str, more: &str) -> String {
    item("VEVENT", uid, &format!("DTSTART:20370107T090000Z\r\nDTEND:20370107T100000Z\r\n{more}"))
}

impl Mirror {
    fn new(server: Server) -> Self {
        Self::with(server, Binding::new("server", "calendar"))
    }

    fn with(server: Server, binding: Binding) -> Self {
        let prefix = format!("t{:.8}", uuid::Uuid::new_v4().simple().to_string());
        let (user, _turn) = account(server, &prefix);
        let (directory, relay) =
            (tempfile::tempdir().unwrap(), Mock::new(move |request| server.send(request)));
        let mut folders = VdirConnector::new();
        for (domain, name) in [("contacts", "contacts"), ("calendar", "calendars"), ("tasks", "calendars")] {
            fs::create_dir_all(directory.path().join(name)).unwrap();
            folders = folders.folder(domain, directory.path().join(name));
        }
        let domains = [Domain::contacts(), Component::Event.domain(), Component::Task.domain()];
        let builder =
            in_memory(domains).connector("server", server.sign_in(&user, relay.connector(server.base())));
        let hub = builder.connector("folders", folders).binding(binding).build().unwrap();
        let accounts = ["server", "folders"]
            .map(|it| Account::new(it, &*user).follow(Collections::all().only(format!("{prefix}*"))));
        hub.add_user(accounts.into_iter().fold(User::new("ada"), User::with_account)).unwrap();
        Self { server, user, prefix, directory, relay, hub, _turn }
    }

    fn name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn remote(&self, class: Class, name: &str) -> Remote {
        self.server.remote(&self.user, class, &self.name(name))
    }

    fn calendar(&self, name: &str) -> Remote {
        self.remote(Class::Calendar, name)
    }

    fn local(&self, name: &str) -> PathBuf {
        self.directory.path().join("calendars").join(self.name(name))
    }

    /// The path and text of each event in a local calendar.
    fn events(&self, name: &str) -> Vec<(PathBuf, String)> {
        let events = files(&self.local(name)).into_iter().filter(|(path, _)| path.extension().is_some());
        events.map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap())).collect()
    }

    fn try_sync(&self) -> Report {
        // SOGo's tags count whole seconds, and are not trusted for the first three.
        std::thread::sleep(std::time::Duration::from_millis(if self.server == Server::Sogo {
            3100
        } else {
            0
        }));
        self.relay.take();
        self.hub.sync("ada").unwrap()
    }

    #[track_caller]
    fn sync(&self) -> Report {
        let report = self.try_sync();
        assert!(report.is_in_step(), "{report}");
        report
    }

    #[track_caller]
    fn assert_quiet(&self) {
        let report = self.sync();
        assert!(report.is_quiet(), "{report}");
    }
}

fn collections_are_made_on_either_side_and_their_names_and_colours_follow(server: Server) {
    let mirror = Mirror::new(server);
    let (work, book) = (mirror.calendar("work").make(), mirror.remote(Class::Contact, "book").make());
    // SOGo takes no name twice, and DAViCal escapes one twice.
    let odd = if server == Server::Davical { "" } else { " & <play>" };
    let [first, choir, singing, office] =
        [&format!("Work{odd}"), "Chœur", "Singing", "Office"].map(|it| mirror.name(it));
    work.set(&format!("<displayname>{}</displayname>", first.replace('&', "&amp;").replace('<', "&lt;")));
    work.set("<calendar-color xmlns='http://apple.com/ns/ical/'>#FF8800FF</calendar-color>");
    work.put("a.ics", &event(&mirror.name("a"), ""));
    book.put("b.vcf", &card(&mirror.name("b"), ""));
    fs::create_dir(mirror.local("choir")).unwrap();
    fs::write(mirror.local("choir").join("displayname"), choir + "\n").unwrap();
    fs::write(mirror.local("choir").join("c.ics"), event(&mirror.name("c"), "")).unwrap();
    mirror.sync();
    let read = |name| fs::read_to_string(mirror.local("work").join(name)).unwrap();
    assert_eq!([read("displayname").trim(), read("color").trim()], [&first, "#FF8800"]);
    assert_eq!((mirror.events("work").len(), mirror.calendar("choir").names().len()), (1, 1));
    let cards = files(&mirror.directory.path().join("contacts").join(mirror.name("book")));
    assert_eq!(cards.keys().filter(|path| path.extension().is_some()).count(), 1);
    mirror.assert_quiet();

    fs::write(mirror.local("choir").join("displayname"), singing).unwrap();
    fs::write(mirror.local("choir").join("color"), "#00aa11").unwrap();
    work.set(&format!("<displayname>{office}</displayname>"));
    mirror.sync();
    ["Singing", "#00AA11"]
        .iter()
        .for_each(|part| assert_says(mirror.calendar("choir").look().unwrap(), part));
    assert_eq!(read("displayname").trim(), office);
    mirror.assert_quiet();
}

fn an_event_that_is_moved_while_a_phone_edits_it_is_one_event_with_the_edit(server: Server) {
    let mirror = Mirror::new(server);
    let [home, work] = ["home", "work"].map(|name| mirror.calendar(name).make());
    home.put("a.ics", &event(&mirror.name("a"), ""));
    mirror.sync();
    fs::rename(&mirror.events("home")[0].0, mirror.local("work").join("moved.ics")).unwrap();
    home.put("a.ics", &event(&mirror.name("a"), "LOCATION:Room 2\r\n"));
    mirror.sync();
    assert_eq!((home.names().len(), mirror.events("home").len(), mirror.events("work").len()), (0, 0, 1));
    [work.only().1, mirror.events("work").remove(0).1].iter().for_each(|text| assert_says(text, "Room 2"));
    mirror.assert_quiet();
}

fn a_collection_that_vanishes_is_held_until_a_person_decides(server: Server) {
    let mirror = Mirror::new(server);
    let [home, work] = ["home", "work"].map(|name| mirror.calendar(name).make());
    home.put("a.ics", &event(&mirror.name("a"), ""));
    work.put("b.ics", &event(&mirror.name("b"), ""));
    mirror.sync();
    let hold = || {
        let [hold] = Vec::from_iter(mirror.try_sync().holds().cloned()).try_into().unwrap();
        assert_eq!((hold.kind, hold.records.count), (HoldKind::Vanished, 1));
        hold.batch
    };

    home.delete("");
    let batch = hold();
    assert_eq!(mirror.events("home").len(), 1);
    mirror.hub.reject("ada", batch).unwrap();
    mirror.sync();
    assert_eq!(home.names().len(), 1);

    fs::remove_dir_all(mirror.local("work")).unwrap();
    let batch = hold();
    assert_eq!(work.names().len(), 1);
    mirror.hub.approve("ada", batch).unwrap();
    mirror.sync();
    assert_eq!(work.look(), None);
    mirror.assert_quiet();
}

fn twenty_collections_cost_two_requests_and_an_edit_at_most_three_more(server: Server) {
    let mirror = Mirror::new(server);
    for number in 0..20 {
        let (name, uid) = (format!("c{number}"), mirror.name(&format!("u{number}")));
        match number {
            ..15 => mirror.calendar(&name).make().put("a.ics", &event(&uid, "")),
            _ => mirror.remote(Class::Contact, &name).make().put("a.vcf", &card(&uid, "")),
        }
    }
    assert_eq!(mirror.sync().contexts.iter().map(|it| it.written.created).sum::<u64>(), 20);
    let cost = || {
        mirror.sync();
        mirror.relay.take_purposes()
    };
    assert_eq!(cost(), ["describe"; 2]);

    mirror.calendar("c3").put("a.ics", &event(&mirror.name("u3"), "LOCATION:Room 2\r\n"));
    let requests = cost();
    assert!(requests.len() <= 5, "{requests:?}");
    let (path, text) = mirror.events("c3").remove(0);
    assert_eq!(cost(), ["describe"; 2]);

    fs::write(path, text.replace("Room 2", "Room 33")).unwrap();
    let requests = cost();
    assert!(requests.len() <= 5, "{requests:?}");
    assert_says(mirror.calendar("c3").only().1, "Room 33");
}

fn a_window_keeps_old_events_on_the_server_but_no_series(server: Server) {
    let recent = Filter::after("start", hubsync::config::When::days_ago(30));
    let mirror = Mirror::with(server, Binding::new("server", "calendar").filter(recent));
    let (home, old) = (mirror.calendar("home").make(), |name, more| {
        event(&mirror.name(name), more).replace("2037", "2020")
    });
    home.put("old.ics", &old("old", ""));
    home.put("weekly.ics", &old("weekly", "RRULE:FREQ=WEEKLY\r\n"));
    home.put("new.ics", &event(&mirror.name("new"), ""));
    mirror.sync();
    let asked = Vec::from_iter(
        mirror.relay.take().into_iter().filter(|it| it.body.contains("<d:href>")).map(|it| it.body),
    );
    // Asked for the series, these two give every event.
    assert_eq!(
        [asked[0].contains("new.ics"), asked[0].contains("old.ics")],
        [true, matches!(server, Server::Sogo | Server::Davical)]
    );
    assert_eq!((mirror.events("home").len(), home.names().len()), (2, 3));
    mirror.assert_quiet();
}

fn an_event_of_no_length_arrives_and_reads_back_as_it_was(server: Server) {
    let mirror = Mirror::new(server);
    fs::create_dir(mirror.local("home")).unwrap();
    for (name, end) in [("a", ""), ("b", "DTEND:20370107T090000Z\r\n"), ("c", "DURATION:PT0S\r\n")] {
        let text = item("VEVENT", &mirror.name(name), &format!("DTSTART:20370107T090000Z\r\n{end}"));
        fs::write(mirror.local("home").join(format!("{name}.ics")), text).unwrap();
    }
    let before = mirror.events("home");
    assert!(mirror.sync().contexts.iter().all(|it| it.altered.count + it.unconfirmed.count == 0));
    assert_eq!((mirror.calendar("home").names().len(), mirror.events("home")), (3, before));
    mirror.assert_quiet();
}
