//! A server stays the account that the state knows, however its URL has to be written now.

use std::io::{Read, Write};
use std::net::TcpListener;

use hubsync::sqlite::SqliteStore;
use hubsync::{Account, Context, Domain, Hub, MemoryConnector, StateStore, User};

use crate::desk::{Desk, Files, Said, card};

/// Makes the state `s`, of the folder `a` and this server.
fn remember(desk: &Desk, url: &str) {
    remember_as(desk, "dav", url);
}

fn remember_as(desk: &Desk, name: &str, url: &str) {
    let folder = format!("{}{}", desk.path("a").canonicalize().unwrap().display(), std::path::MAIN_SEPARATOR);
    let hub = Hub::builder(SqliteStore::options().open(desk.path("s")).unwrap()).domain(Domain::contacts());
    let hub = hub.connector("a", MemoryConnector::new()).connector(name, MemoryConnector::new());
    let account = |name: &str, id: &str| Account::new(name, id).context(Context::new("contacts"));
    let user = User::new("me").with_account(account("a", &folder)).with_account(account(name, url));
    hub.build().unwrap().add_user(user).unwrap();
}

/// The address of a server that lets no one in.
fn closed_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            drop(stream.read(&mut [0; 8192]));
            drop(
                stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"),
            );
        }
    });
    address
}

#[test]
fn a_remembered_url_that_could_no_longer_be_typed_still_opens() {
    for url in ["https://ada@dav.invalid:8443/calendars/team@example.org/", "https://dav.invalid/?token=x"] {
        let desk = Desk::new();
        remember(&desk, url);
        // This asks no server.
        desk.run("history --state s", 0);
    }
}

#[test]
fn an_at_sign_that_is_rewritten_as_advised_leaves_the_account_the_same() {
    let server = closed_server();
    let (old, new) = (format!("{server}/team@example.org/"), format!("{server}/team%40example.org/"));
    for is_configured in [true, false] {
        let desk = Desk::new();
        remember(&desk, &old);
        let contexts_after = |url: &str| {
            let connectors = format!("{{ name = 'a', place = 'a' }}, {{ name = 'dav', place = '{url}' }}");
            desk.put("c.toml", format!("state = 's'\nconnectors = [{connectors}]"));
            let arguments =
                if is_configured { "--config c.toml".into() } else { format!("--state s a {url}") };
            desk.run(&format!("sync {arguments}"), 1).lacks("no longer synced");
            let store = SqliteStore::options().open(desk.path("s")).unwrap();
            let ledger = store.ledger(&"me".into()).unwrap().unwrap();
            Vec::from_iter(ledger.contexts().map(|context| (context.id, context.account.clone())))
        };
        assert_eq!(contexts_after(&old), contexts_after(&new));
    }
    Desk::new().run(&format!("sync --state s {old} {new}"), 2).has("hold the same items");
}

#[test]
fn the_query_of_a_remembered_url_is_never_shown() {
    let server = closed_server();
    // An earlier release named the second place on a host by its path and query.
    for (name, query) in [("dav", "/?key=hunter2"), ("dav/?token=hunter2", "/?token=hunter2")] {
        let (desk, url) = (Desk::new(), format!("{server}{query}"));
        remember_as(&desk, name, &url);
        for arguments in ["sync", "sync --json", "status", "status --json", "verify"] {
            let output = desk.command(&format!("{arguments} --state s")).output().unwrap();
            Said(String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
                .has("dav")
                .lacks("hunter2");
        }
        desk.folder("c").run("sync --state s b c", 2).has("state of other places").lacks("hunter2");
        desk.put("a/ada.vcf", card("Ada", ""))
            .run("sync --state s a b", 0)
            .has("no longer synced")
            .lacks("hunter2");

        let desk = Desk::new();
        remember_as(&desk, name, &url.replace("://", "://ada@"));
        desk.run("sync --state s", 2).has("needs a password").lacks("hunter2");
    }
}

#[test]
fn a_query_is_sent_to_its_server_and_left_out_of_the_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/book/?key=hunter2", listener.local_addr().unwrap());
    let (sender, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut request = [0; 8192];
            drop(stream.read(&mut request));
            drop(sender.send(String::from_utf8_lossy(&request).into_owned()));
            drop(
                stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"),
            );
        }
    });
    Desk::new().run(&format!("sync --state s a {url}"), 2).has("127.0.0.1").lacks("hunter2");
    assert!(requests.try_iter().any(|request| request.contains("/book/?key=hunter2")));
}

#[test]
fn a_feed_s_path_is_in_no_output() {
    // Nothing listens once this is dropped.
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (desk, feed) = (Desk::new(), format!("http://{address}/hunter2/basic.ics?token=hunter2"));
    for command in [
        format!("sync --state s a {feed} --dry-run"),
        format!("sync --state s a {feed}"),
        "status --state s --json".into(),
    ] {
        desk.run(&command, 1).has(&address.to_string()).lacks("hunter2");
    }
}
