//! An editor saves tagged values in every kind of place, while syncs are killed at random moments.
//!
//! `HUBSYNC_SEED` chooses the edits and the moments. How they fall among a sync's steps also depends on
//! the machine, so a failure prints the story of each value that went missing.

mod places;

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use siphasher::sip::SipHasher13;

use crate::desk::Files;
use places::{FIELDS, PLACES, Place, Places};

const KILLS: usize = 200;
const PEOPLE: usize = 16;
const SAVES_PER_RUN: usize = 4;

/// Chance from a seed.
struct Dice {
    seed: SipHasher13,
    rolls: u64,
}

impl Dice {
    fn new(seed: u64, purpose: u64) -> Self {
        Self { seed: SipHasher13::new_with_keys(seed, purpose), rolls: 0 }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rolls += 1;
        self.seed.hash(&self.rolls.to_le_bytes()) as usize % bound
    }

    fn part_of(&mut self, time: Duration) -> Duration {
        time * self.below(1000) as u32 / 1000
    }
}

/// A value that the editor entered.
#[derive(Debug)]
struct Save {
    #[expect(dead_code, reason = "a failure prints it")]
    run_and_place: (usize, Place),
    person: String,
    field: usize,
    tag: String,
    replaced: String,
}

struct Editor {
    places: Places,
    dice: Dice,
    people: Vec<String>,
    saves: Vec<Save>,
    tags: usize,
}

impl Editor {
    fn new_tag(&mut self) -> String {
        self.tags += 1;
        format!("tag{}x", self.tags)
    }

    fn add_person(&mut self, run: usize) {
        let (place, tag) = (PLACES[self.dice.below(PLACES.len())], self.new_tag());
        let person = format!("Person{}", self.people.len());
        if self.places.add(place, &person, &tag) {
            self.people.push(person.clone());
            self.saves.push(Save {
                run_and_place: (run, place),
                person,
                field: 0,
                tag,
                replaced: String::new(),
            });
        }
    }

    fn edit(&mut self, run: usize) {
        // Half are where a sync is likely to be writing: in a field that has just been edited somewhere.
        let recent = self.saves.iter().rev().nth(self.dice.below(4 * SAVES_PER_RUN));
        let (person, field) = match recent.filter(|_| self.dice.below(2) == 0) {
            Some(save) => (save.person.clone(), save.field),
            None => (self.people[self.dice.below(self.people.len())].clone(), self.dice.below(FIELDS.len())),
        };
        let (place, tag) = (PLACES[self.dice.below(PLACES.len())], self.new_tag());
        if let Some(replaced) = self.places.edit(place, &person, field, &tag) {
            self.saves.push(Save { run_and_place: (run, place), person, field, tag, replaced });
        }
    }

    /// Makes a few saves, spread over about this time.
    fn work(&mut self, run: usize, time: Duration) {
        for _ in 0..SAVES_PER_RUN {
            thread::sleep(self.dice.part_of(time * 2 / SAVES_PER_RUN as u32));
            // New people come early, so that the end seldom waits for a create in doubt.
            if run < KILLS / 2 && self.dice.below(25) == 0 { self.add_person(run) } else { self.edit(run) }
        }
    }

    fn sync(&self) -> Command {
        let mut command = self.places.desk.command(&format!("sync --state s {}", self.places.arguments()));
        let log = File::create(self.places.desk.path("log")).unwrap();
        command
            .env("HUBSYNC_PASSWORD", "x")
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        command
    }

    /// A new copy that is edited before any sync has seen it has only its name to be known by, so the hub asks.
    fn answer_holds(&self) {
        let status = self.places.desk.command("status --state s --json").output().unwrap();
        let status: serde_json::Value = serde_json::from_slice(&status.stdout).unwrap();
        let contexts = status["contexts"].as_array().unwrap().iter();
        for held in contexts.filter_map(|it| it["held_joins"]["samples"].as_array()).flatten() {
            let mut candidates = held["candidates"].as_array().into_iter().flatten();
            if let Some(same) = candidates.find(|it| it["description"] == held["description"]) {
                let [id, record] = [&held["id"], &same["record"]].map(|it| it.as_str().unwrap());
                self.places.desk.run(&format!("resolve {id} --same {record} --state s"), 0);
            }
        }
    }

    /// Syncs until all is in step, and returns the last exit status. A killed run's create in the sheet stays
    /// in doubt for a minute.
    fn settle(&self) -> Option<i32> {
        let sync = || self.sync().status().unwrap().code();
        for _ in 0..70 {
            if sync() == Some(0) {
                break;
            }
            self.answer_holds();
            thread::sleep(Duration::from_secs(1));
        }
        sync()
    }

    /// The values that `conflicts` shows as having lost to another edit.
    fn shown_to_have_lost(&self) -> HashSet<String> {
        let said = self.places.desk.run("conflicts --state s --limit 100000 --json", 0).json();
        let real = said["conflicts"].as_array().unwrap().iter().filter(|it| it["was_set_aside"] != true);
        real.filter_map(|conflict| Some(conflict["lost"].as_str()?.into())).collect()
    }
}

/// Runs syncs beside the editor until enough have been killed. Returns how many ended by themselves.
fn kill_syncs(editor: &mut Editor, mut dice: Dice) -> usize {
    // The time within which a sync is killed. It settles where about one in five ends first.
    let mut span = Duration::from_millis(300);
    let (mut killed, mut ended) = (0, 0);
    while killed < KILLS {
        let (mut sync, run) = (editor.sync().spawn().unwrap(), killed + ended);
        let status = thread::scope(|scope| {
            scope.spawn(|| editor.work(run, span / 2));
            thread::sleep(dice.part_of(span));
            sync.kill().and_then(|()| sync.wait()).unwrap()
        });
        if status.signal() == Some(9) {
            killed += 1;
            span = span * 105 / 100;
        } else {
            assert!(matches!(status.code(), Some(0 | 1)), "run {run}: {}", editor.places.desk.text("log"));
            ended += 1;
            editor.answer_holds();
            span = span * 82 / 100;
        }
        span = span.min(Duration::from_secs(5));
    }
    ended
}

#[test]
#[ignore = "needs the Radicale of tests/dav.sh"]
fn no_edit_is_lost_while_syncs_are_killed_at_200_random_moments() {
    let seed = std::env::var("HUBSYNC_SEED").map_or(1, |seed| seed.parse().unwrap());
    let places = Places::new(std::env::var("HUBSYNC_RADICALE").unwrap());
    let mut editor =
        Editor { places, dice: Dice::new(seed, 0), people: Vec::new(), saves: Vec::new(), tags: 0 };
    (0..PEOPLE).for_each(|_| editor.add_person(0));
    let ended = kill_syncs(&mut editor, Dice::new(seed, 1));
    let status = editor.settle();
    let said = editor.places.desk.text("log");

    let rows = PLACES.map(|place| editor.places.rows(place));
    let shown = editor.shown_to_have_lost();
    let conflicts = editor.places.desk.run("conflicts --state s --limit 100000", 0).0;
    let mut missing = String::new();
    for save in &editor.saves {
        let stands = rows
            .iter()
            .flatten()
            .any(|(name, values)| *name == save.person && values[save.field] == save.tag);
        let was_replaced = editor.saves.iter().any(|later| later.replaced == save.tag);
        if !stands && !was_replaced && !shown.contains(&save.tag) {
            missing += &format!("\n{} is missing, after:", save.tag);
            missing.extend(
                conflicts.lines().filter(|line| line.contains(&save.tag)).map(|line| format!("\n{line}")),
            );
            let story = editor.saves.iter().filter(|it| (&it.person, it.field) == (&save.person, save.field));
            missing.extend(story.map(|save| format!("\n  {save:?}")));
        }
    }
    assert!(missing.is_empty(), "with seed {seed}:{missing}");

    editor.people.sort();
    for (place, own) in PLACES.iter().zip(&rows) {
        let names = Vec::from_iter(own.iter().map(|(name, _)| name.clone()));
        assert_eq!(names, editor.people, "with seed {seed}, in {place:?}, after: {said}");
        assert_eq!(*own, rows[0], "with seed {seed}, in {place:?}, after: {said}");
    }
    assert_eq!(status, Some(0), "with seed {seed}: {said}");
    // Otherwise the run would have shown little: values must have been carried, and not only have met.
    let saves = editor.saves.len();
    assert!(
        ended > 10 && saves > 2 * KILLS && shown.len() < saves / 2,
        "{ended} ended, {saves} saves, {shown:?}"
    );
}
