//! Sessions against the real servers, and what they cost.

use std::sync::atomic::{AtomicBool, Ordering};

use hubsync::host::ManualClock;
use hubsync::report::Status;
use hubsync::sqlite::SqliteStore;
use hubsync::{Account, Context, Domain, Hub, MemoryConnector, Record, Timestamp, User};

use crate::conformance::plainly;
use crate::hubs::{between, in_memory};
use crate::mock::{Delivery, Reply};
use crate::servers::{Remote, Server};
use crate::world::World;
use crate::{assert_says, card};

on_both_servers!(
    no_change_is_one_request_a_collection_and_one_edit_is_two_even_in_a_new_process,
    our_own_writes_are_batched_and_their_echoes_are_not_read,
    what_the_server_insists_on_never_spreads_back,
    a_lost_reply_makes_no_second_copy,
    an_edit_made_just_before_our_write_is_merged,
    a_collection_that_is_deleted_deletes_nothing,
    other_clients_names_for_items_are_kept,
    a_control_character_in_one_card_holds_up_no_other,
);

fn book(server: Server, names: &[&str]) -> Remote {
    let remote = server.collection(&Domain::contacts());
    names.iter().for_each(|name| remote.put(&format!("{name}.vcf"), &card(name, "")));
    remote
}

fn no_change_is_one_request_a_collection_and_one_edit_is_two_even_in_a_new_process(server: Server) {
    let (home, work) = (book(server, &["a", "b"]), book(server, &["c"]));
    let ((relay, _), local, directory) = (home.relay(), MemoryConnector::new(), tempfile::tempdir().unwrap());
    // Nothing but the state file lasts from one hub to the next.
    let hub = || {
        let builder = Hub::builder(SqliteStore::open(directory.path().join("state.db")).unwrap());
        let builder = builder.domain(Domain::contacts()).connector("local", local.clone());
        builder.connector("dav", relay.connector("/")).build().unwrap()
    };
    let account = |connector| {
        let context = |name, remote: &Remote| Context::new("contacts").collection(name).target(&remote.path);
        Account::new(connector, "ada").context(context("home", &home)).context(context("work", &work))
    };
    hub().add_user(User::new("ada").with_account(account("local")).with_account(account("dav"))).unwrap();
    let session = || {
        let report = hub().sync("ada").unwrap();
        assert!(report.is_in_step(), "{report}");
        (
            report.contexts.iter().map(|context| context.written.total()).sum::<u64>(),
            relay.take_purposes().join(" "),
        )
    };
    assert_eq!(session(), (3, "describe describe token list multiget token list multiget".into()));
    assert_eq!(session(), (0, "sync sync".into()));
    home.put("a.vcf", &card("a", "NOTE:edited\r\n"));
    assert_eq!(session(), (1, "sync multiget sync".into()));
    work.delete("c.vcf");
    assert_eq!(session(), (1, "sync sync multiget".into()));
    assert_eq!(session(), (0, "sync sync".into()));
}

fn our_own_writes_are_batched_and_their_echoes_are_not_read(server: Server) {
    let (relay, connector) = book(server, &[]).relay();
    let world = World::contacts(connector);
    let rows = ["a", "b", "c"].map(|name| world.add(name));
    world.sync();
    assert_eq!(relay.take_purposes()[3..], ["PUT", "PUT", "PUT", "multiget"]);
    rows[..2].iter().for_each(|row| drop(world.local.edit(row, [("note", "edited")])));
    world.sync();
    assert_eq!(relay.take_purposes(), ["sync", "multiget", "PUT", "PUT", "multiget"]);
    world.assert_quiet();
    assert_eq!(relay.take_purposes(), ["sync"]);
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn without_a_working_sync_report_the_counts_are_the_same() {
    for gives_tokens in [false, true] {
        let remote = book(Server::Radicale, &["a", "b", "c"]);
        let (relay, connector) = remote.relay_with(move |request, server| match request.purpose() {
            "sync" => Reply::new(403, "<error xmlns='DAV:'><supported-report/></error>"),
            "token" if !gives_tokens => plainly(request, server),
            _ => server.send(request),
        });
        let world = World::contacts(connector);
        world.sync();
        remote.delete("c.vcf");
        world.sync();
        assert_eq!(world.local.len(), 2);
        relay.take();
        world.assert_quiet();
        assert_eq!(relay.take_purposes(), ["list"]);
        remote.put("a.vcf", &card("a", "NOTE:edited\r\n"));
        world.sync();
        assert_eq!(relay.take_purposes(), ["list", "multiget"]);
        assert_eq!(world.row("a").1.text("note"), Some("edited"));
    }
}

fn what_the_server_insists_on_never_spreads_back(server: Server) {
    let remote = book(server, &[]);
    let (world, nameless) = (World::contacts(remote.connector()), Record::from([("organization", "Acme")]));
    let row = world.local.add(nameless.clone());
    world.sync();
    let (name, item) = remote.only();
    ["VERSION:3.0", "\nUID:", "\nFN"].iter().for_each(|line| assert_says(&item, line));

    remote.put(&name, &item.replace("END:VCARD", "NOTE:edited\r\nEND:VCARD"));
    world.sync();
    assert_eq!(world.local.get(row), Some(nameless.with("note", "edited")));
    world.assert_quiet();
}

fn a_lost_reply_makes_no_second_copy(server: Server) {
    let (remote, is_first) = (book(server, &[]), AtomicBool::new(true));
    let (_relay, connector) = remote.relay_with(move |request, server| match server.send(request) {
        reply if request.method == "PUT" && is_first.swap(false, Ordering::SeqCst) => {
            reply.delivered(Delivery::Dropped)
        }
        reply => reply,
    });
    let world = World::contacts(connector);
    world.local.add([("full_name", "No UID")]);
    world.add("b");
    world.sync();
    world.assert_quiet();
    assert_eq!((remote.names().len(), world.local.len()), (2, 2));
}

fn an_edit_made_just_before_our_write_is_merged(server: Server) {
    let (remote, is_first) = (book(server, &["a"]), AtomicBool::new(true));
    let rival = remote.clone();
    let (_relay, connector) = remote.relay_with(move |request, server| {
        if request.method == "PUT" && is_first.swap(false, Ordering::SeqCst) {
            rival.put("a.vcf", &card("a", "TITLE:theirs\r\n"));
        }
        server.send(request)
    });
    let world = World::contacts(connector);
    world.sync();
    world.local.edit(world.row("a").0, [("note", "ours")]);
    world.sync();
    world.sync();
    ["TITLE:theirs", "NOTE:ours"].iter().for_each(|line| assert_says(remote.get("a.vcf"), line));
    assert_eq!(world.row("a").1.text("title"), Some("theirs"));
    world.assert_quiet();
}

fn a_collection_that_is_deleted_deletes_nothing(server: Server) {
    let remote = book(server, &["a"]);
    let world = World::contacts(remote.connector());
    world.sync();
    remote.delete("");
    for _ in 0..4 {
        assert!(matches!(world.try_sync().status, Status::Failed { .. }));
    }
    assert_eq!(world.local.len(), 1);
}

fn other_clients_names_for_items_are_kept(server: Server) {
    let remote = book(server, &[]);
    let names = ["a%40b.example.vcf", "two%20words.vcf", "%E6%B8%A1.vcf", "a%2Bb%26c%3D.vcf", "100%25.vcf"];
    names.iter().enumerate().for_each(|(n, name)| remote.put(name, &card(&n.to_string(), "")));
    let world = World::contacts(remote.connector());
    world.sync();
    assert_eq!(world.local.len(), names.len());
    world.local.rows().into_iter().for_each(|(row, _)| drop(world.local.edit(row, [("note", "ours")])));
    world.sync();
    names.iter().for_each(|name| assert_says(remote.get(name), "NOTE:ours"));
    world.assert_quiet();
    assert_eq!((remote.names().len(), world.local.len()), (names.len(), names.len()));
}

fn a_control_character_in_one_card_holds_up_no_other(server: Server) {
    let remote = book(server, &["a", "b", "c"]);
    // The servers keep such a card out, but one may be there from before they did.
    let (_relay, connector) =
        remote.relay_with(|request, server| server.send(request).replacing("FN:b", "FN:b\x01!"));
    let world = World::contacts(connector);
    world.sync();
    assert_eq!((world.local.len(), world.row("b").1.text("full_name")), (3, Some("b\x01!")));
    world.assert_quiet();
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn what_the_server_refuses_is_reported_by_name_and_arrives_once_it_is_taken() {
    let (remote, is_first) = (book(Server::Radicale, &[]), AtomicBool::new(true));
    let rival = remote.clone();
    let (_relay, connector) = remote.relay_with(move |request, server| {
        if request.method == "PUT" && is_first.swap(false, Ordering::SeqCst) {
            rival.put("rival.vcf", &card("Babbage", ""));
        }
        server.send(request)
    });
    let world = World::contacts(connector);
    ["Ada", "Babbage", "Charles"].iter().for_each(|name| drop(world.add(name)));
    let report = world.try_sync();
    assert_eq!((report.written.created, report.failures.count), (2, 1));
    assert_says(&report.failures.samples[0].description, "Babbage");
    assert_says(&report.failures.samples[0].message, "409 Conflict (no-uid-conflict)");
    remote.delete("rival.vcf");
    world.wait(60);
    world.sync();
    assert_eq!(remote.names().len(), 3);
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn no_write_starts_after_the_deadline_and_the_rest_follow_in_the_next_session() {
    let (remote, clock) = (book(Server::Radicale, &[]), ManualClock::new(Timestamp::EPOCH));
    let (slow, local) = (clock.clone(), MemoryConnector::new());
    let (_relay, connector) = remote.relay_with(move |request, server| {
        slow.advance(std::time::Duration::from_secs(if request.method == "PUT" { 35 } else { 0 }));
        server.send(request)
    });
    ["a", "b", "c"].iter().for_each(|name| drop(local.folder("ada", "contacts").add([("full_name", *name)])));
    let builder = in_memory([Domain::contacts()]).clock(clock.clone());
    let hub = between(builder, "ada", ("local", local), ("dav", connector.most_in_flight(1)));
    for count in [2, 3] {
        hub.sync("ada").unwrap();
        assert_eq!(remote.names().len(), count);
    }
}
