//! The people of `fake_1000.csv`. Only tests that need the corpus belong here, for the test script skips them by name.

#![allow(clippy::disallowed_methods, reason = "the corpus is a folder that the environment names")]

use std::path::PathBuf;

use hubsync::{Record, Value};

use super::tally::{Known, Tally, one};

fn row(line: &str) -> Known {
    let [_, given, family, born, city, email, person] = Vec::from_iter(line.split(','))[..] else {
        panic!("{line}")
    };
    let row = Record::from([("given_name", given.trim()), ("family_name", family.trim())])
        .with("birthday", born.parse::<chrono::NaiveDate>().map_or_else(|_| born.into(), Value::from))
        .with("addresses", one(Record::from([("city", city)])))
        .with("emails", one(email));
    (person.into(), row)
}

#[test]
#[ignore = "needs the corpus"]
fn two_rows_of_each_person_never_join_wrongly_and_most_are_found() {
    let corpus = PathBuf::from(std::env::var_os("HUBSYNC_CORPUS").expect("HUBSYNC_CORPUS is not set"));
    let rows = Vec::from_iter(
        std::fs::read_to_string(corpus.join("people/fake_1000.csv")).unwrap().lines().skip(1).map(row),
    );
    let people = || rows.chunk_by(|a, b| a.0 == b.0);
    let nth = |at: usize| people().filter_map(|rows| rows.get(at).cloned()).collect();
    let nth_back = |at: usize| people().filter_map(|rows| rows.iter().nth_back(at).cloned()).collect();
    Tally::of([nth(0), nth(1)]).assert_finds(65);
    Tally::of([nth_back(0), nth_back(1)]).assert_finds(65);
}
