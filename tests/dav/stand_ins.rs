//! Servers that cannot be run here, played by a relay that gives Xandikos one of their habits.

use std::sync::atomic::{AtomicBool, Ordering};

use hubsync::Domain;

use crate::mock::{Delivery, Reply};
use crate::servers::Server::Xandikos;
use crate::world::World;
use crate::{assert_says, card};

/// `CardDAV/Plugin.php` of sabre/dav converts to the version that a request asks for, and to 3.0 if it asks for none.
/// `VCardConverter` of sabre/vobject then gives a birthday the year 1604, and the card its own PRODID.
#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn a_card_that_sabre_would_convert_keeps_its_version_and_its_birthday_has_no_year() {
    let remote = Xandikos.collection(&Domain::contacts());
    remote.put("ada.vcf", &card("Ada", "BDAY:--0203\r\n").replace("VERSION:3.0", "VERSION:4.0"));
    let (_relay, connector) = remote.relay_with(|request, server| {
        let reply = server.send(request);
        if request.body.contains("\"4.0\"") || request.header("accept").is_some_and(|it| it.contains("4.0")) {
            return reply;
        }
        let reply = reply.replacing("VERSION:4.0", "VERSION:3.0\r\nPRODID:-//Sabre//Sabre VObject 4.5.6//EN");
        reply.replacing("BDAY:--0203", "BDAY;X-APPLE-OMIT-YEAR=1604:1604-02-03")
    });
    let world = World::contacts(connector);
    world.sync();
    world.local.edit(world.row("Ada").0, [("note", "Edited")]);
    world.sync();
    ["VERSION:4.0", "BDAY:--0203", "NOTE:Edited"].iter().for_each(|line| assert_says(remote.only().1, line));
    assert!(!world.row("Ada").1.to_string().contains("1604"));
    world.assert_quiet();
}

#[test]
#[ignore = "needs the servers of tests/dav.sh"]
fn a_server_that_picks_its_own_name_and_uid_and_loses_a_reply_has_one_card() {
    let (remote, has_answered) = (Xandikos.collection(&Domain::contacts()), AtomicBool::new(false));
    let path = remote.path.clone();
    let (_relay, connector) = remote.relay_with(move |request, server| {
        if request.header("if-none-match").is_none() {
            return server.send(request);
        }
        let (mut own, name) = (request.clone(), uuid::Uuid::new_v4());
        (own.path, own.body) =
            (format!("{path}{name}.vcf"), request.body.replace("UID:Ada", &format!("UID:{name}")));
        assert_eq!(server.send(&own).status, 201);
        let delivery =
            if has_answered.swap(true, Ordering::SeqCst) { Delivery::Whole } else { Delivery::Dropped };
        Reply::new(201, "").header("location", &own.path).delivered(delivery)
    });
    let world = World::contacts(connector);
    world.add("Ada");
    for _ in 0..3 {
        world.try_sync();
        world.wait(60);
    }
    assert_eq!((remote.names().len(), world.local.len()), (1, 1));
    world.assert_quiet();
}
