//! People who share what usually tells people apart.

use super::tally::{Known, Tally};
use crate::notation::record;

const GIVEN: [&str; 6] = ["John", "Joan", "Jon", "Ann", "Anna", "Sam"];
const FAMILY: [&str; 5] = ["Smith", "Roy", "Müller", "García", "Li"];

/// Those who live or work together in the `n`th place.
fn housemates(n: usize) -> Vec<String> {
    let (family, town) = (FAMILY[n % FAMILY.len()], n / 7);
    let name = |at: usize| format!("{} {family}", GIVEN[(n / 5 + at) % GIVEN.len()]);
    let home =
        format!("phones=[+44 113 496 {n:04}/home]; addresses=[{{street:{n} High Street|city:Town {town}}}]");
    let mailbox = format!("emails=[office{n}@example.org]");
    let firm = format!("organization=Firm {n}; phones=[+44 20 7946 {n:04}/work]");
    match n % 7 {
        0 => Vec::from_iter((0..4).map(|at| format!("{}; {home}; {mailbox}", name(at)))),
        1 => Vec::from_iter(
            [1950, 1985].map(|year| format!("{}; {home}; {mailbox}; birthday={year}-05-05", name(0))),
        ),
        2 => Vec::from_iter(["", " Jr.", " III"].map(|suffix| format!("{}{suffix}; {home}", name(0)))),
        // Twins.
        3 => Vec::from_iter((0..2).map(|at| format!("{}; {home}; birthday=2001-02-03", name(at)))),
        4 => (0..3)
            .map(|at| format!("{}; {firm}; {mailbox}", name(at)))
            .chain([format!("{firm}; {mailbox}")])
            .collect(),
        5 => Vec::from_iter(["Mr", "Mrs"].map(|title| format!("{title} {}; {home}; {mailbox}", name(0)))),
        // Namesakes in one firm, each with an extension and an address of their own.
        _ => Vec::from_iter((0..3).map(|at| {
            let own = format!("emails=[own{n}.{at}@example.org]; phones=[+44 20 7946 {n:04} x{at}]");
            format!("{}; organization=Firm {n}; {own}", name(0))
        })),
    }
}

#[test]
fn households_namesakes_colleagues_and_shared_mailboxes_never_join_wrongly() {
    let people = Vec::from_iter((0..210).flat_map(housemates));
    // Some are in one book only, so that a housemate is the best match there is.
    let book = |lacking: usize, spell: fn(&str) -> String| -> Vec<Known> {
        let known = people.iter().enumerate().filter(|(at, _)| at % 3 != lacking);
        known.map(|(at, row)| (at.to_string(), record("full_name", &spell(row)))).collect()
    };
    for [here, there] in [[0, 1], [1, 2], [2, 0]] {
        let abroad = book(here, str::to_owned);
        let tally = Tally::of([abroad, book(there, |row| row.replace("+44 ", "0").replace('ü', "ue"))]);
        assert_eq!((tally.wrong_joins, tally.joins), (vec![], tally.pairs));
    }
}
