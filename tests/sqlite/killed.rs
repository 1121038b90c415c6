//! A real process, killed at random moments while users go on working.

#![cfg(unix)]

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use hubsync::memory::Fault;
use hubsync::{Domain, Hub, MemoryConnector, Outcome, Record, User};
use tempfile::tempdir;

use crate::child;
use crate::world::{World, person, uid};

const KILLS: u32 = 200;
/// Longer than a lease, and shorter than a write stays in doubt.
const BETWEEN_ROUNDS: Duration = Duration::from_mins(10);

/// The users of the three systems, and what every system must hold in the end.
///
/// So that there is just one right result, each user edits a field of their own, and a person is either
/// one who is edited or one who may be deleted by the user who added them.
struct Users {
    random: u64,
    expected: BTreeMap<String, Record>,
    deletable: Vec<(usize, String)>,
    changes: u32,
}

impl Users {
    fn below(&mut self, bound: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound
    }

    fn change(&mut self, world: &World) {
        self.changes += 1;
        let (n, side) = (self.changes, self.below(3));
        let folder = world.systems()[side].folder("ada");
        let mut editable = folder.records();
        editable.retain(|record| record.get("role").is_none());
        match self.below(8) {
            0 | 1 if self.deletable.len() > 3 => {
                let oldest_few = self.below(3);
                let (side, uid) = self.deletable.remove(oldest_few);
                world.systems()[side].folder("ada").remove(&uid);
                self.expected.remove(&uid);
            }
            2..=5 if editable.len() > 5 => {
                // Mostly the newest, whose creates may still be in doubt.
                let among = if self.below(2) == 0 { 3 } else { editable.len() };
                let uid = editable[editable.len() - 1 - self.below(among)].text("uid").unwrap();
                let (field, value) = (["title", "note", "nickname"][side], format!("edit {n}"));
                folder.edit(uid, [(field, value.as_str())]);
                self.expected.get_mut(uid).unwrap().insert(field, value);
            }
            kind => {
                let mut person = person(n);
                if kind == 6 || kind == 0 {
                    person.insert("role", "guest");
                    self.deletable.push((side, uid(n)));
                }
                folder.add(&person);
                self.expected.insert(uid(n), person);
            }
        }
    }
}

fn be_the_child(directory: &Path, round: u32) {
    let world = World::at(directory);
    world.clock.advance(BETWEEN_ROUNDS * round);
    println!("started");
    world.hub().sync("ada").unwrap();
    println!("finished");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

/// Starts a child and kills it after `delay`. Returns whether it was still at work.
fn kill_after(delay: Duration, directory: &Path, round: u32) -> bool {
    let mut child = child::command(&[], directory, round).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.ends_with("started")));
    std::thread::sleep(delay);
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(9), "the child failed by itself");
    !lines.any(|line| line == "finished")
}

#[test]
fn killed_at_200_random_moments_it_loses_and_doubles_nothing() {
    if let Some((directory, round)) = child::job() {
        return be_the_child(&directory, round);
    }
    let directory = tempdir().unwrap();
    let world = World::at(directory.path());
    let mut users = Users { random: 1, expected: BTreeMap::new(), deletable: Vec::new(), changes: 0 };
    let (mut rounds, mut kills, mut amid_writes, mut span) = (0, 0, 0, Duration::from_millis(50));
    let rows = || world.systems().map(|system| system.folder("ada").rows());
    while kills < KILLS {
        (0..3).for_each(|_| users.change(&world));
        let (before, delay) = (rows(), span * users.below(1000) as u32 / 1000);
        // The span settles a little above the length of a session, on a machine of any speed.
        if kill_after(delay, directory.path(), rounds) {
            (kills, span) = (kills + 1, span.mul_f64(1.04));
            amid_writes += u32::from(rows() != before);
        } else {
            span = span.mul_f64(0.85);
        }
        rounds += 1;
    }
    println!(
        "{kills} kills in {rounds} rounds, {amid_writes} after a write, among {} changes",
        users.changes
    );
    assert!(amid_writes >= KILLS / 10, "only {amid_writes} kills came after a write to a system");
    world.clock.advance(BETWEEN_ROUNDS * rounds);
    world.store().check().unwrap();
    // These users delete more than a tenth of their book in a day, and mean it.
    let hub = world.hub();
    while let Some(held) = hub.sync("ada").unwrap().held_deletes().next() {
        hub.approve("ada", held.batch).unwrap();
    }
    world.assert_converges(&hub, "ada", &Vec::from_iter(users.expected.into_values()));
}

#[test]
fn a_row_with_its_own_uid_is_not_held_for_sharing_a_first_name_with_a_lost_create() {
    let directory = tempdir().unwrap();
    let world = World::at(directory.path());
    let (smith, doe) = (person(1).with("full_name", "John Smith"), person(2).with("full_name", "John Doe"));
    let phone = MemoryConnector::new().assigns_ids();
    let hub = (Hub::builder(world.store()).clock(world.clock.clone()).domain(Domain::contacts()))
        .connector("crm", world.crm.clone())
        .connector("phone", phone.clone())
        .build()
        .unwrap();
    hub.add_user(User::new("ada").account("crm", "ada").account("phone", "ada")).unwrap();
    world.crm.folder("ada").add(&smith);
    phone.fail(Fault::Answer(Outcome::Unknown));
    hub.sync("ada").unwrap();
    phone.folder("ada", "contacts").add(doe.clone());
    for _ in 0..3 {
        world.clock.advance(BETWEEN_ROUNDS);
        hub.sync("ada").unwrap();
    }
    assert_eq!(world.crm.folder("ada").records(), [smith, doe], "{}", hub.sync("ada").unwrap());
    assert_eq!(phone.folder("ada", "contacts").len(), 2);
}
