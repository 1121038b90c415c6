//! An accident in one system is held, and does not spread. Ordinary use is never held.

mod clears;
mod deletes;
mod everyday;
mod rollbacks;
mod shuffles;

use hubsync::operator::UndoOptions;
use hubsync::report::{Hold, HoldKind};
use hubsync::*;

use crate::notation::picture;
use crate::world::*;

type Backup = Vec<(RowId, Record)>;

impl World {
    /// Adds `P0`, `P1` and so on, each with an address, a title and a note.
    fn staff(&self, system: &str, numbers: std::ops::Range<usize>) -> &Self {
        let person = |n| format!("P{n}; emails=[p{n}@example.org]; title=Clerk; note=About {n}");
        numbers.fold(self, |_, n| self.create(system, &person(n)))
    }

    fn edit_each(&self, system: &str, numbers: std::ops::Range<usize>, changes: &str) -> &Self {
        numbers.fold(self, |_, n| self.edit(system, &format!("P{n}"), changes))
    }

    fn back_up(&self, system: &str) -> Backup {
        self.folder(system).rows()
    }

    /// Puts every row back, so that all have new versions.
    fn restore(&self, system: &str, backup: &Backup) -> &Self {
        let folder = self.folder(system);
        folder.rows().into_iter().for_each(|(id, _)| drop(folder.remove(id)));
        backup.iter().for_each(|(id, fields)| folder.put(id, fields.clone()));
        self
    }

    /// The same, touching only the rows that differ.
    fn restore_changed(&self, system: &str, backup: &Backup) -> &Self {
        let (folder, now) = (self.folder(system), self.back_up(system));
        now.iter().filter(|row| !backup.contains(row)).for_each(|(id, _)| drop(folder.remove(id)));
        backup
            .iter()
            .filter(|row| !now.contains(row))
            .for_each(|(id, fields)| folder.put(id, fields.clone()));
        self
    }

    fn content(&self, system: &str) -> Vec<Record> {
        picture(self.records(system))
    }

    #[track_caller]
    fn assert_content(&self, systems: &str, expected: &[Record]) -> &Self {
        for system in systems.split(' ') {
            assert_eq!(self.content(system), expected, "in {system}, after {}", self.report());
        }
        self
    }

    fn conflicting_fields(&self) -> Vec<String> {
        let report = self.report();
        let conflicts = report.contexts.iter().flat_map(|context| &context.conflicts.samples);
        conflicts.map(|conflict| conflict.field.to_string()).collect()
    }

    /// The last report's only hold, which must be of this kind and size.
    #[track_caller]
    fn assert_held(&self, kind: HoldKind, records: u64) -> Hold {
        let report = self.report();
        let holds = Vec::from_iter(report.holds().map(|hold| (hold.kind, hold.records.count)));
        assert_eq!((holds, report.is_in_step()), (vec![(kind, records)], false), "{report}");
        report.holds().next().unwrap().clone()
    }

    #[track_caller]
    fn approve(&self, hold: &Hold) -> &Self {
        assert_eq!(self.hub().approve(USER, hold.batch).unwrap(), hold.records.count);
        self
    }

    #[track_caller]
    fn reject(&self, hold: &Hold) -> &Self {
        assert_eq!(self.hub().reject(USER, hold.batch).unwrap(), hold.records.count);
        self
    }
}

/// An accident in `b`, to 30 people, and the hold that it ends in.
struct Accident {
    kind: HoldKind,
    records: u64,
    says: &'static str,
    happen: fn(&World, &Backup),
}

const ACCIDENTS: [Accident; 5] = [
    Accident {
        kind: HoldKind::Deletes,
        records: 12,
        says: "12 of 30 records",
        happen: |world, _| _ = world.delete_crowd("b", 10..22),
    },
    Accident {
        kind: HoldKind::Deletes,
        records: 30,
        says: "b looks emptied",
        happen: |world, _| _ = world.restore("b", &Vec::new()),
    },
    Accident {
        kind: HoldKind::Clears,
        records: 12,
        says: "b may have lost a column",
        happen: |world, _| _ = world.edit_each("b", 10..22, "note="),
    },
    Accident {
        kind: HoldKind::Shuffle,
        records: 12,
        says: "b looks shuffled",
        happen: |world, _| {
            (10..22).for_each(|n| {
                _ = world.edit("b", &format!("P{n}"), &format!("emails=[p{}@example.org]", 31 - n))
            })
        },
    },
    Accident {
        kind: HoldKind::Rollback,
        records: 7,
        says: "b looks as it did on 3 January 2030",
        happen: |world, backup| _ = world.restore("b", backup),
    },
];

/// Each accident, on systems with and without feeds and versions, in pages of three. The story is also given
/// what the systems held before it.
fn for_each_accident(story: impl Fn(&World, &Accident, Backup)) {
    let systems: [fn() -> MemoryConnector; 3] = [ideal, basic, || ideal().without_feed().lists_ids()];
    for (accident, system) in ACCIDENTS.iter().flat_map(|it| systems.map(|system| (it, system))) {
        let world = World::new([ideal(), system().page_size(4)]);
        let backup =
            world.settings(|settings| settings.page_size = 3).staff("a", 0..30).settle().back_up("b");
        world.wait(DAY * 2).edit_each("a", 0..3, "title=Director").delete_crowd("a", 3..5).sync();
        let before = world.wait(DAY).staff("a", 30..32).settle().wait(DAY * 2).back_up("b");
        (accident.happen)(&world, &backup);
        story(&world, accident, before);
    }
}

fn content_of(backup: &Backup) -> Vec<Record> {
    picture(backup.iter().map(|(_, fields)| fields.clone()))
}

#[test]
fn an_accident_is_held_and_says_what_it_looks_like_in_a_dry_run_a_report_and_the_status() {
    for_each_accident(|world, accident, before| {
        let dry_run = world.hub().dry_run(USER).unwrap();
        let hold = world.sync().assert_wrote("a b", 0).assert_held(accident.kind, accident.records);
        let status = world.hub().overview(USER).unwrap();
        assert!(status.needs_attention() && status.contexts[1].holds == [hold.clone()], "{status}");
        for text in [dry_run.to_string(), world.report().to_string(), status.to_string()] {
            assert!(text.contains(accident.says), "{text}");
        }
        assert_eq!(hold.batch.to_string().parse(), Ok(hold.batch));
        world.assert_content("a hub", &content_of(&before)).assert_quiet();
        assert_eq!(world.assert_held(accident.kind, accident.records).batch, hold.batch);
    });
}

#[test]
fn a_rejected_accident_is_mended() {
    for_each_accident(|world, accident, before| {
        world.reject(&world.sync().assert_held(accident.kind, accident.records));
        world.sync().assert_wrote("a", 0).assert_content("a b hub", &content_of(&before));
        world.assert_in_step().assert_quiet();
    });
}

#[test]
fn an_approved_accident_spreads() {
    for_each_accident(|world, accident, _| {
        let after = world.content("b");
        world.approve(&world.sync().assert_held(accident.kind, accident.records));
        world.sync().assert_wrote("b", 0).assert_content("a b hub", &after).assert_in_step().assert_quiet();
    });
}

#[test]
fn a_hold_lapses_when_the_data_returns() {
    for_each_accident(|world, accident, before| {
        let hold = world.sync().assert_held(accident.kind, accident.records);
        world.restore("b", &before).sync().assert_wrote("a b", 0).assert_in_step();
        world.assert_content("a b hub", &content_of(&before)).assert_quiet();
        assert!(matches!(world.hub().approve(USER, hold.batch), Err(Error::Stale(_))));
    });
}

#[test]
fn an_approval_lapses_if_the_data_has_returned_unreported() {
    for_each_accident(|world, accident, before| {
        world.approve(&world.sync().assert_held(accident.kind, accident.records));
        world.restore("b", &before).folder("b").prune_log();
        world.sync().assert_content("a b hub", &content_of(&before)).assert_quiet();
    });
}

#[test]
fn a_decision_that_is_undone_is_held_again() {
    for decide in [World::approve, World::reject] {
        for_each_accident(|world, accident, before| {
            let hold = world.sync().assert_held(accident.kind, accident.records);
            decide(world.wait(MINUTE), &hold).wait(MINUTE).hub().undo(USER, &UndoOptions::new()).unwrap();
            let again = world.sync().assert_wrote("a b", 0).assert_held(accident.kind, accident.records);
            assert_eq!(again.to_string(), hold.to_string());
            world.reject(&again).sync().assert_content("a b hub", &content_of(&before)).assert_in_step();
        });
    }
}

#[test]
fn an_approval_that_has_spread_is_taken_back() {
    for_each_accident(|world, accident, before| {
        world.approve(&world.sync().assert_held(accident.kind, accident.records));
        let approval = world.journal().last().unwrap().session;
        world.sync().wait(MINUTE).hub().undo(USER, &UndoOptions::new().session(approval)).unwrap();
        world.sync().assert_content("a hub", &content_of(&before)).assert_in_step().assert_quiet();
    });
}

#[test]
fn a_crash_lets_no_part_of_an_accident_through() {
    // Each of the first commits, and then every third, since they come in runs of a kind.
    for commits in (0..8).chain((8..).step_by(3)) {
        let has_crashed = std::cell::Cell::new(false);
        for_each_accident(|world, accident, before| {
            world.store.commits_left.set(Some(commits));
            has_crashed.set(world.try_sync(&SyncOptions::new()).is_err() | has_crashed.get());
            world.store.commits_left.set(None);
            let hold = world.wait(HOUR).sync().assert_held(accident.kind, accident.records);
            world.reject(&hold).store.commits_left.set(Some(commits));
            has_crashed.set(world.try_sync(&SyncOptions::new()).is_err() | has_crashed.get());
            world.store.commits_left.set(None);
            world.recover().assert_content("a b hub", &content_of(&before)).assert_in_step();
        });
        if !has_crashed.get() {
            break;
        }
    }
}

#[test]
fn an_accident_that_is_read_in_time_slices_is_held_whole() {
    for_each_accident(|world, accident, before| {
        let hub = world.settings(|settings| settings.time_slice = Default::default()).wait(MINUTE).hub();
        hub.mark_user(USER).unwrap();
        let slices = std::iter::repeat_with(|| hub.run(&hub.claim().unwrap().unwrap()).unwrap());
        let (number, last) = slices.enumerate().find(|(_, report)| !report.has_yielded()).unwrap();
        let holds = Vec::from_iter(last.holds().map(|hold| (hold.kind, hold.records.count)));
        assert!(number > 0 && holds == [(accident.kind, accident.records)], "slice {number}: {last}");
        world.assert_content("a hub", &content_of(&before));
    });
}

#[test]
fn nothing_is_written_to_a_place_that_looks_emptied_or_rolled_back_and_all_else_syncs() {
    for_each_accident(|world, accident, before| {
        let hold =
            world.create("a", "Ada").create("b", "Bob").sync().assert_held(accident.kind, accident.records);
        assert_eq!(hold.stops_writes, accident.kind == HoldKind::Rollback || accident.records == 30);
        world.assert_wrote("a", 1).assert_wrote("b", usize::from(!hold.stops_writes));
        assert_eq!(world.about("b").owed.count, u64::from(hold.stops_writes));
        if hold.stops_writes {
            // Bob was saved into what stood in for the real data, and has not been deleted.
            world.restore("b", &before).sync().assert_count("a b hub", 32).assert_in_step().assert_quiet();
        }
    });
}

#[test]
fn a_binding_has_limits_of_its_own() {
    let off: config::Guard = toml::from_str(
        "hold_emptied_from = 99\nhold_share_over = 100\nhold_bulk_from = 99\nhold_clears = false\n\
         hold_shuffle_from = 99\nhold_rollback_from = 99\nhold_window = '1h'",
    )
    .unwrap();
    for_each_accident(|world, _, _| {
        let after = world.content("b");
        world
            .bind("b", |binding| binding.guard(off.clone()))
            .sync()
            .assert_content("a", &after)
            .assert_in_step();
    });
    for_each_accident(|world, accident, _| {
        world
            .bind("a", |binding| binding.guard(off.clone()))
            .sync()
            .assert_held(accident.kind, accident.records);
    });
}

#[test]
fn one_edit_costs_the_same_however_many_changes_are_held() {
    let [few, many] = [20, 1000].map(|count| {
        let world = World::ideal(2);
        world.settings(|settings| settings.report_samples = 5).staff("a", 0..count + 1).settle();
        world.edit_each("a", 1..count + 1, "note=").settle().edit("a", "P0", "full_name=Ada").sync();
        world.assert_wrote("b", 1).assert_held(HoldKind::Clears, count as u64);
        (world.calls("store."), world.store.loaded.get(), world.system("a").take_calls().rows_read)
    });
    assert_eq!(few, many);
}

#[test]
fn a_log_that_shows_only_part_of_an_emptied_place_does_not_let_it_be_written_to() {
    let world = World::ideal(2);
    world.system("b").keeps_a_log();
    world.staff("a", 0..30).settle().restore("b", &Vec::new()).create("a", "Ada");
    world.system("b").on_poll(|_, page| page.changes.truncate(20));
    world.sync().assert_wrote("b", 0).assert_held(HoldKind::Deletes, 30);
}
