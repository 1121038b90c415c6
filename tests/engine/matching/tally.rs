//! How well a first sync of two books, and the list of duplicates after it, find the people who are in both.

use std::collections::HashSet;

use hubsync::{Record, Value};

use crate::world::*;

/// A row, and the person whom it is truly about.
pub type Known = (String, Record);

#[derive(Debug, Default)]
pub struct Tally {
    /// The people who are in both books.
    pub pairs: usize,
    pub joins: usize,
    pub wrong_joins: Vec<Record>,
    pub right_suggestions: usize,
    pub wrong_suggestions: usize,
}

/// Who a record's rows are about travels in its categories, which say nothing for a match or against one.
fn people(record: &Record) -> Vec<&str> {
    let marks = record.elements("categories").iter().filter_map(Value::as_text);
    marks.map(|mark| mark.split_once(' ').unwrap().1).collect()
}

impl Tally {
    pub fn of(books: [Vec<Known>; 2]) -> Self {
        let world = World::ideal(2);
        let here = HashSet::<&String>::from_iter(books[0].iter().map(|(person, _)| person));
        let mut tally =
            Self { pairs: books[1].iter().filter(|it| here.contains(&it.0)).count(), ..Self::default() };
        for (system, book) in ["a", "b"].into_iter().zip(books) {
            for (person, mut row) in book {
                row.retain(|_, value| *value != "".into());
                world.folder(system).add(row.with("categories", Value::list([format!("{system} {person}")])));
            }
        }
        for record in world.sync().records("hub") {
            match people(&record)[..] {
                [_] => {}
                [one, other] if one == other => tally.joins += 1,
                _ => tally.wrong_joins.push(record),
            }
        }
        for pair in world.hub().duplicates(USER).unwrap().pairs {
            let [one, other] = pair.records.each_ref().map(|it| people(&it.fields)[0]);
            *if one == other { &mut tally.right_suggestions } else { &mut tally.wrong_suggestions } += 1;
        }
        tally
    }

    /// No join is wrong, this share of the pairs is found, and nine suggestions in ten are right.
    #[track_caller]
    #[allow(clippy::disallowed_macros, reason = "the manual's figures are read from this")]
    pub fn assert_finds(&self, percent: usize) {
        println!("{self:?}");
        assert_eq!(self.wrong_joins, []);
        assert!(
            100 * (self.joins + self.right_suggestions) >= percent * self.pairs && self.pairs > 0,
            "{self:?}"
        );
        assert!(self.right_suggestions >= 9 * self.wrong_suggestions, "{self:?}");
    }
}

/// A set of one element, or nothing.
pub fn one(element: impl Into<Value>) -> Value {
    let mut element = element.into();
    if let Value::Structure(parts) = &mut element {
        parts.retain(|_, part| *part != "".into());
    }
    if element == "".into() || element == Record::new().into() { "".into() } else { Value::list([element]) }
}
