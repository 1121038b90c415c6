//! The example numbers of every region, from the package `phonenumbers`.

use std::collections::BTreeSet;

use hubsync::{Record, Value};

use super::installed;
use crate::world::*;

struct Example {
    region: String,
    national: String,
    international: String,
    compact: String,
}

fn examples() -> Vec<Example> {
    let example = |line: &str| {
        let [region, national, international, compact] =
            Vec::from_iter(line.split('\t').map(str::to_owned)).try_into().unwrap();
        Example { region, national, international, compact }
    };
    let examples = Vec::from_iter(installed("numbers.tsv").lines().map(example));
    assert!(BTreeSet::from_iter(examples.iter().map(|it| &it.region)).len() > 240);
    examples
}

/// Gives each pair of numbers to two rows of one name, and returns the pairs that join, or those that do not.
fn pairs_that(join: bool, pairs: &[[String; 2]]) -> Vec<&[String; 2]> {
    let world = World::ideal(2);
    for (at, pair) in pairs.iter().enumerate() {
        for (system, number) in ["a", "b"].into_iter().zip(pair) {
            let row = Record::from([("full_name", format!("P{at}"))]).with(system, at as i64);
            world.folder(system).add(row.with("phones", Value::list([number.as_str()])));
        }
    }
    let records = world.sync().records("hub");
    let joined = records.iter().filter(|it| it.get("b").is_some()).filter_map(|it| it.get("a")?.as_integer());
    let joined = BTreeSet::from_iter(joined);
    pairs.iter().zip(0..).filter(|(_, at)| joined.contains(at) == join).map(|(pair, _)| pair).collect()
}

#[test]
#[ignore = "needs the data of tests/matching.sh"]
fn the_national_and_international_forms_are_one_number() {
    let forms = |it: Example| [[it.national.clone(), it.international], [it.compact, it.national]];
    assert_eq!(pairs_that(false, &Vec::from_iter(examples().into_iter().flat_map(forms))), [&["", ""]; 0]);
}

#[test]
#[ignore = "needs the data of tests/matching.sh"]
fn different_numbers_are_two() {
    let (examples, mut pairs) = (examples(), Vec::new());
    for (at, one) in examples.iter().enumerate() {
        let others = || examples[..at].iter().filter(|other| other.compact != one.compact);
        let neighbours = others().filter(|other| other.region == one.region);
        pairs.extend(neighbours.map(|other| [one.national.clone(), other.international.clone()]));
        // Two countries can have one national number, so those are compared with their codes.
        let alike = others().filter(|other| other.compact.ends_with(&one.compact[one.compact.len() - 7..]));
        pairs.extend(alike.take(3).map(|other| [one.international.clone(), other.compact.clone()]));
        let mut mistyped = one.compact.clone().into_bytes();
        let digit = &mut mistyped[4 + at % (one.compact.len() - 4)];
        *digit = if *digit == b'7' { b'3' } else { b'7' };
        pairs.push([one.national.clone(), String::from_utf8(mistyped).unwrap()]);
    }
    assert_eq!(pairs_that(true, &pairs), [&["", ""]; 0]);
}
