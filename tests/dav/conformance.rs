//! The conformance suites, on the real servers.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubsync::config::Class;
use hubsync::dav::DavConnector;
use hubsync::testkit::SystemFixture;
use hubsync::{Domain, Record, Value};

use crate::mock::{Reply, Request};
use crate::servers::Remote;
use crate::servers::Server::{self, Radicale, Sogo, Xandikos};

fn fixture(remote: Remote, connector: DavConnector, domain: Domain) -> SystemFixture {
    let fixture = SystemFixture::new(connector.batch_size(3)).many(4);
    // SOGo's tokens count seconds, and Cyrus takes a UID only once among all of a user's calendars.
    let (pause, run) =
        (Duration::from_millis(if remote.server == Sogo { 1100 } else { 0 }), uuid::Uuid::new_v4());
    let fixture = fixture.settles_with(move || {
        std::thread::sleep(pause);
        Ok(())
    });
    let fixture = match domain.class() {
        Class::Contact => fixture,
        _ => fixture.samples(move |n| {
            let day = chrono::NaiveDate::from_ymd_opt(2030, 1, 7).unwrap();
            Record::from([("uid", format!("{run}-{n}")), ("title", format!("Sample {n}"))]).with("start", day)
        }),
    };
    let unwritable = Record::new().with("title", Value::list(["a", "list"]));
    fixture.domain(domain).refuses(unwritable).vanishes_with(move || {
        remote.delete("");
        Ok(())
    })
}

fn direct(server: Server, domain: Domain) -> SystemFixture {
    let remote = server.collection(&domain);
    fixture(remote.clone(), remote.connector(), domain)
}

/// Neither server can be told to forget its tokens, so a relay turns old ones into ones it never gave.
fn expiring(server: Server, domain: Domain) -> SystemFixture {
    let remote = server.collection(&domain);
    let (given, expired) = <(Arc<Mutex<String>>, Arc<Mutex<String>>)>::default();
    let (recorded, stale) = (given.clone(), expired.clone());
    let (relay, connector) = remote.relay_with(move |request, server| {
        let mut request = request.clone();
        if request.purpose() == "sync" {
            let token =
                request.body.split(['<', '>']).skip_while(|part| *part != "d:sync-token").nth(1).unwrap();
            if stale.lock().unwrap().contains(token) {
                request.body = request.body.replace(&token[token.len() - 12..], "0123456789ab");
            }
        }
        let reply = server.send(&request);
        recorded.lock().unwrap().push_str(&reply.text());
        reply
    });
    fixture(remote, connector, domain).keeping(relay).expires_with(move || {
        expired.lock().unwrap().clone_from(&given.lock().unwrap());
        Ok(())
    })
}

/// What a server with no sync tokens and no reports would answer.
pub fn plainly(request: &Request, server: Server) -> Reply {
    match request.method.as_str() {
        "REPORT" => Reply::new(501, ""),
        _ => server.send(request).replacing("sync-token", "unknown"),
    }
}

fn plain(server: Server) -> SystemFixture {
    let remote = server.collection(&Domain::contacts());
    let damaged = Arc::<Mutex<BTreeSet<String>>>::default();
    let (paths, path) = (damaged.clone(), remote.path.clone());
    let (relay, connector) = remote.relay_with(move |request, server| match plainly(request, server) {
        reply if paths.lock().unwrap().contains(&request.path) => reply.replacing("END:VCARD", ""),
        reply => reply,
    });
    fixture(remote, connector, Domain::contacts()).keeping(relay).damages_with(move |id| {
        damaged.lock().unwrap().insert(format!("{path}{id}"));
        Ok(())
    })
}

hubsync::connector_conformance! {
    #[ignore = "needs the servers of tests/dav.sh"]
    mod radicale_contacts [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
        direct(Radicale, Domain::contacts());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod xandikos_contacts [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
        direct(Xandikos, Domain::contacts());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod radicale_events [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
        direct(Radicale, Domain::calendar());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod xandikos_events [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
        direct(Xandikos, Domain::calendar());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod without_reports
        [writes, versions, checked_versions, keyed_creates, rejections, missing_source, damaged_rows] =
        plain(Radicale);
}

hubsync::delta_source_conformance! {
    #[ignore = "needs the servers of tests/dav.sh"]
    mod radicale_contacts_feed [current, deletes, expiry, missing_source] = expiring(Radicale, Domain::contacts());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod xandikos_contacts_feed [current, deletes, expiry, missing_source] = expiring(Xandikos, Domain::contacts());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod radicale_tasks_feed [current, deletes, expiry, missing_source] = expiring(Radicale, Domain::tasks());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod xandikos_tasks_feed [current, deletes, expiry, missing_source] = expiring(Xandikos, Domain::tasks());
    #[ignore = "needs the servers of tests/dav.sh"]
    mod etag_feed [current, deletes, missing_source] = plain(Radicale);
}

/// The same suites on each server that needs root.
macro_rules! on_root_servers {
    ($($module:ident $server:ident),*) => {$(
        mod $module {
            use super::*;

            hubsync::connector_conformance! {
                #[ignore = "needs the servers of tests/servers.sh"]
                mod contacts [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
                    direct(Server::$server, Domain::contacts());
                #[ignore = "needs the servers of tests/servers.sh"]
                mod events [writes, versions, checked_versions, keyed_creates, rejections, missing_source] =
                    direct(Server::$server, Domain::calendar());
            }

            hubsync::delta_source_conformance! {
                #[ignore = "needs the servers of tests/servers.sh"]
                mod contacts_feed [current, deletes, missing_source] = direct(Server::$server, Domain::contacts());
                #[ignore = "needs the servers of tests/servers.sh"]
                mod tasks_feed [current, deletes, missing_source] = direct(Server::$server, Domain::tasks());
            }
        }
    )*};
}

on_root_servers!(cyrus Cyrus, sogo Sogo, davical Davical);
