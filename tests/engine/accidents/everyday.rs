//! A guard that cries wolf gets switched off.

use std::cell::Cell;

use super::*;

const SYSTEMS: [&str; 3] = ["a", "b", "c"];
const TEXTS: [&str; 4] = ["title", "note", "nickname", "organization"];

/// Someone who makes a few changes a day, and often to what they have only just touched.
struct Owner {
    world: World,
    dice: Cell<u64>,
    size: usize,
    /// The UIDs of the people in the book, the last touched last.
    people: Vec<String>,
    /// For each edit, the one that takes it back.
    regrets: Vec<(String, Patch)>,
    serial: usize,
}

impl Owner {
    fn below(&self, limit: usize) -> usize {
        self.dice.set(
            self.dice.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407),
        );
        (self.dice.get() >> 33) as usize % limit
    }

    /// A place in a list: half of the time, one of its last five.
    fn pick(&self, length: usize) -> usize {
        length - 1 - self.below(if self.below(2) == 0 { length.min(5) } else { length })
    }

    fn row(&self, system: &str, uid: &str) -> Option<RowId> {
        self.world.folder(system).find("uid", uid)
    }

    fn add(&mut self, system: &str) {
        self.serial += 1;
        let (n, uid) = (self.serial, format!("u{}", self.serial));
        let mut person = Record::new().with("uid", uid.as_str()).with("full_name", format!("P{n}"));
        person.insert("emails", Value::list([format!("p{n}@example.org")]));
        for (rarity, field) in TEXTS.into_iter().enumerate() {
            if self.below(1 << rarity) == 0 {
                person.insert(field, format!("Text {}", self.below(5)));
            }
        }
        self.world.folder(system).add(person);
        self.people.push(uid);
    }

    fn edit(&mut self, system: &str, uid: String, change: Patch) {
        let folder = self.world.folder(system);
        let Some(row) = self.row(system, &uid) else { return };
        let before = folder.get(&row).unwrap();
        folder.edit(&row, change);
        self.regrets.push((uid.clone(), folder.get(&row).unwrap().diff(&before)));
        self.people.retain(|other| *other != uid);
        self.people.push(uid);
    }

    fn act(&mut self, system: &str) {
        self.serial += 1;
        let (n, at, text) = (self.serial, self.pick(self.people.len()), TEXTS[self.below(TEXTS.len())]);
        let change = match self.below(10) {
            0..3 if self.people.len() + self.below(5) < self.size + 2 => return self.add(system),
            0..3 => {
                let folder = self.world.folder(system);
                let row = self.row(system, &self.people[at]);
                return row.into_iter().for_each(|row| drop((folder.remove(row), self.people.remove(at))));
            }
            3 | 4 if !self.regrets.is_empty() => {
                let (uid, change) = self.regrets.remove(self.pick(self.regrets.len()));
                return self.edit(system, uid, change);
            }
            5 => Patch::new().clear(text),
            6 => Patch::new().set("full_name", format!("Renamed {n}")),
            7 => Patch::new().set("emails", Value::list([format!("new{n}@example.org")])),
            _ => Patch::new().set(text, format!("Text {}", self.below(5))),
        };
        self.edit(system, self.people[at].clone(), change);
    }
}

fn a_year_raises_no_hold(size: usize, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        // Scanning hundreds of rows in each of 700 sessions would only make the test slow.
        let world = World::new([ideal(), ideal().lists_ids(), if size < 100 { basic() } else { ideal() }]);
        let (dice, people, regrets) = (Cell::new(seed), Vec::new(), Vec::new());
        let mut owner = Owner { world, dice, size, people, regrets, serial: 0 };
        (0..size).for_each(|_| owner.add("a"));
        owner.world.settle();
        let (mut updated, mut deleted) = (0, 0);
        for day in 0..365 {
            let favourite = owner.below(3);
            for _ in 0..=owner.below(6) {
                owner.act(SYSTEMS[if owner.below(3) == 0 { owner.below(3) } else { favourite }]);
                owner.world.wait(HOUR);
                if owner.below(4) == 0 {
                    owner.world.sync().assert_in_step();
                }
            }
            let report = owner.world.sync().report();
            assert!(report.is_in_step(), "seed {seed}, day {day}: {report}");
            updated += report.contexts.iter().map(|context| context.taken.updated).sum::<u64>();
            deleted += report.contexts.iter().map(|context| context.taken.deleted).sum::<u64>();
            owner.world.wait(HOUR * 21);
        }
        assert!(updated > 200 && deleted > 40, "seed {seed}: {updated} updated, {deleted} deleted");
        owner.world.assert_content("a b c", &owner.world.content("hub"));
    }
}

#[test]
fn a_year_in_a_book_of_30_raises_no_hold() {
    a_year_raises_no_hold(30, 0..4);
}

#[test]
fn a_year_in_a_book_of_300_raises_no_hold() {
    a_year_raises_no_hold(300, 10..12);
}

#[test]
fn a_year_in_a_book_of_3000_raises_no_hold() {
    a_year_raises_no_hold(3000, 20..22);
}
