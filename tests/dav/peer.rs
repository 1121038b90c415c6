//! vdirsyncer, as an independent client of the same collection.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hubsync::Domain;
use hubsync::ical::{Component, Item};

use crate::card;
use crate::journey::files;
use crate::servers::{Remote, Server, USER, setting};
use crate::world::World;

on_both_servers!(vdirsyncer_sees_our_contacts_and_we_see_its, vdirsyncer_sees_our_events_and_we_see_its);

struct Peer(tempfile::TempDir);

impl Peer {
    fn new(remote: &Remote, protocol: &str, extension: &str) -> Self {
        let peer = Self(tempfile::tempdir().unwrap());
        let (url, folder, status) = (remote.url(), peer.folder(), peer.0.path().join("status"));
        let config = format!(
            "[general]\nstatus_path = {status:?}\n\
             [pair both]\na = \"here\"\nb = \"there\"\ncollections = null\n\
             [storage here]\ntype = \"filesystem\"\npath = {folder:?}\nfileext = \".{extension}\"\n\
             [storage there]\ntype = {protocol:?}\nurl = {url:?}\nusername = {USER:?}\npassword = \"x\"\n"
        );
        fs::create_dir(folder).unwrap();
        fs::write(peer.0.path().join("config"), config).unwrap();
        peer.run("discover");
        peer
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("items")
    }

    #[track_caller]
    fn run(&self, verb: &str) {
        let mut command = Command::new(setting("HUBSYNC_VDIRSYNCER"));
        command.arg("--config").arg(self.0.path().join("config")).arg(verb).env("no_proxy", "127.0.0.1");
        let output = command.stdin(Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// The file that holds this text.
    fn find(&self, text: &str) -> Option<PathBuf> {
        let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(text);
        files(&self.folder()).into_iter().find(|(_, bytes)| holds(bytes)).map(|(path, _)| path)
    }
}

fn replace_in(path: &Path, old: &str, new: &str) {
    fs::write(path, fs::read_to_string(path).unwrap().replace(old, new)).unwrap();
}

/// Each side creates, edits and deletes. The world starts with `kept`, `theirs` and `ours`, each with a
/// note; `added` is an item with the UID `added`.
fn exchange(world: &World, peer: &Peer, (name, added): (&str, String)) {
    ["kept", "theirs", "ours"]
        .iter()
        .for_each(|uid| drop(world.local.edit(world.row(uid).0, [("note", format!("About {uid}"))])));
    world.sync();
    peer.run("sync");
    replace_in(&peer.find("About kept").unwrap(), "About kept", "Their edit");
    fs::remove_file(peer.find("About theirs").unwrap()).unwrap();
    fs::write(peer.folder().join(name), added).unwrap();
    peer.run("sync");

    world.sync();
    assert_eq!(
        (world.row("kept").1.text("note"), world.local.find("uid", "theirs")),
        (Some("Their edit"), None)
    );
    world.local.edit(world.row("added").0, [("note", "Our edit")]);
    world.local.remove(world.row("ours").0);
    world.sync();
    peer.run("sync");
    assert_eq!((peer.find("Our edit"), peer.find("About ours")), (Some(peer.folder().join(name)), None));
    assert_eq!((files(&peer.folder()).len(), world.local.len()), (2, 2));
    world.assert_quiet();
}

fn vdirsyncer_sees_our_contacts_and_we_see_its(server: Server) {
    let remote = server.collection(&Domain::contacts());
    let world = World::contacts(remote.connector());
    ["kept", "theirs", "ours"].iter().for_each(|name| drop(world.add(name)));
    exchange(&world, &Peer::new(&remote, "carddav", "vcf"), ("added.vcf", card("added", "")));
}

fn vdirsyncer_sees_our_events_and_we_see_its(server: Server) {
    let remote = server.collection(&Component::Event.domain());
    let world = World::new(Component::Event.domain(), remote.connector());
    let event = |uid| crate::calendars::item("VEVENT", uid, crate::calendars::START);
    for uid in ["kept", "theirs", "ours"] {
        world.local.add(Item::parse(event(uid).as_bytes()).unwrap().to_record());
    }
    exchange(&world, &Peer::new(&remote, "caldav", "ics"), ("added.ics", event("added")));
}
