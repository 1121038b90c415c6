//! Books in which one person in a hundred has a second card.

use hubsync::operator::Duplicates;
use hubsync::{Record, Value};

use crate::sample::Person;
use crate::{Fallible, ensure};

const EVERY: usize = 100;

/// With a `surname`, everyone has that one.
pub fn book(size: usize, surname: Option<&str>) -> impl Iterator<Item = Record> {
    (0..size).map(move |n| {
        let is_second = n % EVERY == 1;
        let person = Person(n - usize::from(is_second));
        let mut given = person.name("given", 6);
        given.extend(is_second.then_some('h'));
        let family = surname.map_or_else(|| person.name("family", 8), str::to_owned);
        (person.record().with("uid", Person(n).uid()).with("full_name", format!("{given} {family}")))
            .with("given_name", given)
            .with("family_name", family)
    })
}

/// All the second cards must be found, and nine pairs in ten be right.
pub fn check(found: &Duplicates, size: usize) -> Fallible {
    let person = |fields: &Record| fields.get("customer_number").and_then(Value::as_integer);
    let right =
        found.pairs.iter().filter(|it| person(&it.records[0].fields) == person(&it.records[1].fields));
    let (right, listed) = (right.count(), found.pairs.len());
    ensure(
        right == (size + EVERY - 2) / EVERY && 10 * right >= 9 * listed,
        format!("{right} of {listed} pairs are right"),
    )
}
