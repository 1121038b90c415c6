//! Sessions that have a host's threads, and so call several systems at once.
#![allow(clippy::disallowed_methods, reason = "these tests are the host, with its threads")]

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use hubsync::host::{Job, Parallel};
use hubsync::report::Status;
use hubsync::*;

use crate::world::*;

#[derive(Clone, Copy)]
enum Host {
    Threads,
    /// On this thread, before the session's own work.
    JobsFirst,
    /// As when no thread can be started.
    DropsJobs,
}

impl Parallel for Host {
    fn width(&self) -> usize {
        4
    }

    fn run(&self, jobs: Vec<Job<'_>>, own: &mut dyn FnMut()) {
        std::thread::scope(|scope| {
            match self {
                Self::Threads => jobs.into_iter().for_each(|job| drop(scope.spawn(job))),
                Self::JobsFirst => jobs.into_iter().for_each(|job| job()),
                Self::DropsJobs => drop(jobs),
            }
            own();
        });
    }
}

fn sync(world: &World, host: Host) -> &World {
    world.try_sync(&SyncOptions::new().parallel(host)).unwrap();
    world
}

/// The first call of this name to each of the systems waits for the others, and fails if they do not come.
fn meet(world: &World, name: &'static str, systems: &[&str]) {
    let (place, company) = (Arc::new((Mutex::new(0), Condvar::new())), systems.len());
    for system in systems {
        let (place, mut is_first) = (place.clone(), true);
        world.system(system).before(move |call, _| {
            if call != name || !std::mem::take(&mut is_first) {
                return Ok(());
            }
            let mut present = place.0.lock().unwrap();
            *present += 1;
            place.1.notify_all();
            let waited = place.1.wait_timeout_while(present, Duration::from_secs(20), |it| *it < company);
            if waited.unwrap().1.timed_out() { Err(AdapterError::retry("it was alone")) } else { Ok(()) }
        });
    }
}

#[test]
fn three_systems_are_listed_polled_read_and_written_at_the_same_time() {
    let world = World::new([ideal().lists_ids(), ideal().lists_ids(), ideal().lists_ids()]);
    world.create("a", "Ada").create("b", "Bob").create("c", "Cy");
    for (round, call) in ["list", "poll", "read", "write"].into_iter().enumerate() {
        meet(&world, call, &["a", "b", "c"]);
        sync(&world, Host::Threads).assert_in_step().assert_wrote("a b c", 2);
        world.assert_all(
            ["Ada", "Bob", "Cy"]
                .map(|name| match round {
                    0 => name.to_owned(),
                    _ => format!("{name}; note={}", round - 1),
                })
                .each_ref()
                .map(String::as_str),
        );
        for (system, name) in [("a", "Ada"), ("b", "Bob"), ("c", "Cy")] {
            world.edit(system, name, &format!("note={round}"));
        }
    }
}

#[test]
fn threads_change_no_systems_calls() {
    let [alone, first, dropped] = [None, Some(Host::JobsFirst), Some(Host::DropsJobs)].map(|host| {
        let world = World::new([ideal().lists_ids().page_size(3), basic().page_size(4), ideal().lists_ids()]);
        let mut calls = Vec::new();
        world.crowd("a", 10).create("c", "Cy");
        for system in ["b", "c", "a"] {
            world.try_sync(&host.into_iter().fold(SyncOptions::new(), SyncOptions::parallel)).unwrap();
            let trace = world.assert_in_step().trace.get();
            calls.extend(
                ["a.", "b.", "c."]
                    .map(|it| Vec::from_iter(trace.iter().filter(|call| call.starts_with(it)).cloned())),
            );
            world.edit(system, "P1", &format!("note={system}"));
        }
        calls
    });
    assert_eq!([&first, &dropped], [&alone; 2]);
}

#[test]
fn the_next_page_is_listed_while_the_last_is_committed() {
    let world = World::new([ideal().page_size(5), ideal()]);
    let mut trace = sync(world.crowd("a", 15), Host::JobsFirst).assert_count("a b hub", 15).trace.get();
    trace.retain(|call| ["a.list", "store.commit"].contains(&call.as_str()));
    let from_first_page = trace.iter().skip_while(|call| *call != "a.list").take(5);
    assert!(from_first_page.eq(["a.list", "a.list", "store.commit", "a.list", "store.commit"]), "{trace:?}");
}

#[test]
fn an_edit_that_one_systems_write_runs_into_reaches_those_that_were_written_beside_it() {
    for racer in ["b", "c", "d"] {
        let world = World::new([ideal(), ideal(), basic(), ideal().versions(Versions::Unchecked)]);
        world.create("a", "Ada").settle().edit("a", "Ada", "note=poet");
        let (folder, row) = (world.folder(racer), world.row(racer, "Ada"));
        let call = if racer == "b" { "write" } else { "read" };
        world.system(racer).just_before(call, move || drop(folder.edit(row, [("title", "Countess")])));
        sync(&world, Host::JobsFirst).assert_in_step().assert_all(["Ada; note=poet; title=Countess"]);
        world.assert_lost([]).assert_quiet();
    }
}

#[test]
fn a_reaction_in_one_systems_receipt_reaches_those_that_were_written_beside_it() {
    for reactor in ["b", "c"] {
        let system =
            |name| if name == reactor { basic().declares(|it| it.reactions(["title"])) } else { ideal() };
        let world = World::new(["a", "b", "c"].map(system));
        world.create("a", "Ada; title=Miss").settle().edit("a", "Ada", "note=married");
        let (folder, row) = (world.folder(reactor), world.row(reactor, "Ada"));
        world.system(reactor).on_write(move |outcomes| {
            folder.edit(&row, [("title", "Countess")]);
            outcomes[0] = Outcome::done(Row::new(&row, folder.get(&row).unwrap()));
        });
        sync(&world, Host::JobsFirst).assert_in_step().assert_all(["Ada; note=married; title=Countess"]);
    }
}

#[test]
fn a_system_that_fails_holds_up_none_beside_it() {
    for call in ["poll", "write"] {
        let world = World::ideal(3);
        world
            .create("a", "Ada")
            .settle()
            .edit("a", "Ada", "note=poet")
            .system("b")
            .refuse(call, ErrorKind::Retry);
        sync(&world, Host::Threads).assert_holds("a c hub", ["Ada; note=poet"]);
        assert!(matches!(world.about("b").status, Status::Failed { .. }));
        assert_eq!(world.calls(&format!("b.{call}")), 1);
        world.up("b").recover().assert_all(["Ada; note=poet"]);
    }
}

#[test]
fn an_answer_that_has_waited_longer_than_a_call_may_take_is_asked_for_again() {
    let world = World::new([ideal().page_size(1), ideal()]);
    let (clock, mut pages) = (world.crowd("a", 3).create("b", "Bob").clock.clone(), 0);
    world.system("a").on_list(move |_| {
        pages += 1;
        clock.advance(if pages > 1 { Duration::from_secs(40) } else { Duration::ZERO });
    });
    assert_eq!(sync(&world, Host::JobsFirst).assert_count("a b hub", 4).calls("b.list"), 2);
}

#[test]
fn a_write_with_no_precondition_waits_for_no_other_system_after_its_read() {
    let world = World::new([ideal(), basic(), basic()]);
    world.create("a", "Ada").settle().edit("a", "Ada", "note=poet");
    let mut trace = sync(&world, Host::JobsFirst).trace.get();
    trace.retain(|call| call.ends_with(".read") || call.ends_with(".write"));
    assert_eq!(trace, ["b.read", "b.write", "b.read", "c.read", "c.write", "c.read"]);
}

#[test]
fn a_delete_that_one_system_answers_with_an_edit_is_not_sent_to_the_next() {
    let world = World::ideal(3);
    world.create("a", "Ada").settle().delete("a", "Ada").edit_before_write("b", "Ada", "note=poet");
    sync(&world, Host::JobsFirst).assert_all(["Ada; note=poet"]);
    assert!(matches!(world.writes("c")[..], [Write::Update(_)]), "{:?}", world.writes("c"));
}

#[test]
fn a_call_that_ran_out_of_time_is_not_made_again() {
    let world = World::ideal(2);
    let clock = world.create("a", "Ada").settle().clock.clone();
    world.system("b").before(move |call, _| match call {
        "poll" => {
            clock.advance(MINUTE * 2);
            Err(AdapterError::retry("it timed out"))
        }
        _ => Ok(()),
    });
    assert_eq!(sync(&world, Host::JobsFirst).calls("b.poll"), 1);
}

#[test]
fn a_scan_that_yields_uses_each_page_token_once() {
    let world = World::new([ideal().page_size(2), ideal()]);
    let clock = world.settings(|it| it.time_slice = Duration::from_secs(25)).crowd("a", 19).clock.clone();
    world.system("a").on_list(move |_| clock.advance(Duration::from_secs(10)));
    let (hub, options, mut slices) = (world.hub(), SyncOptions::new().parallel(Host::JobsFirst), 0);
    while hub.run_with(&hub.claim().unwrap().unwrap(), &options).unwrap().has_yielded() {
        slices += 1;
    }
    assert!(slices > 1);
    assert_eq!(world.assert_count("a b hub", 19).calls("a.list"), 10);
}

#[test]
fn two_full_books_that_meet_are_each_listed_and_read_once() {
    let world = World::new([ideal().lists_ids(), ideal().lists_ids()]);
    world.settings(|it| it.page_size = 20);
    sync(world.create("a", "Ada").create("b", "Ada"), Host::JobsFirst).assert_all(["Ada"]);
    assert_eq!(["a.list", "a.read", "b.list", "b.read"].map(|call| world.calls(call)), [1; 4]);
}
