//! A new row finds the record that it is, or the create that made it, and no other.

use proptest::collection::vec;
use proptest::prelude::*;

use super::fixture::{PHONE, World, entry_of, record};
use crate::connector::Outcome;
use crate::reconcile::join::copies::{self, CreateFingerprint, Likeness};
use crate::reconcile::join::matching::{Awaited, JoinVerdict, Pool, Rank};
use crate::reconcile::keys;
use crate::record::Record;
use crate::store::{Body, UnmatchedRow};

fn sent(world: &World, fields: &Record) -> CreateFingerprint {
    let mut entry = world.made(fields);
    world.write(PHONE, &mut entry, &Outcome::Unknown).unwrap();
    CreateFingerprint::of_create(world.env(PHONE), entry.link(PHONE).unwrap().create_in_doubt().unwrap())
}

proptest! {
    #[test]
    fn a_row_joins_only_a_record_with_its_key_and_only_if_that_is_clear(records in vec(record(), 0..4), row in record()) {
        let (world, mut pool) = (World::exact(), Pool::default());
        let (env, new) = (world.env(PHONE), world.new_row(PHONE, &row));
        for (fields, number) in records.iter().zip(0..) {
            pool.add(env, &entry_of(number, Body::from(world.made(fields))));
        }
        let (probe, awaited) = (keys::probe(&world.0, env.context, &row), Awaited { in_doubt: vec![], given_up: vec![] });
        let verdict = match pool.verdict(env, &new, &probe, &awaited, Rank::default()) {
            JoinVerdict::Later(rank, _) => pool.verdict(env, &new, &probe, &awaited, rank),
            verdict => verdict,
        };
        let namesakes = Vec::from_iter(records.iter().filter(|it| it.get("name") == row.get("name")));
        let is_equal = namesakes.iter().any(|it| world.same(it, &row));
        let are_alike = namesakes.iter().all(|it| world.same(it, namesakes[0]));
        match verdict {
            JoinVerdict::New { .. } => prop_assert!(namesakes.is_empty()),
            JoinVerdict::Join(at) if is_equal => prop_assert!(world.same(&records[at], &row)),
            JoinVerdict::Join(at) => prop_assert!(are_alike && namesakes.contains(&&records[at])),
            _ => prop_assert!(!is_equal && !are_alike),
        }
    }

    #[test]
    fn a_row_is_surely_the_copy_of_just_a_create_that_sent_it(creates in vec(record(), 1..4), at: prop::sample::Index, other in record()) {
        let world = World::exact();
        let in_doubt = Vec::from_iter(creates.iter().map(|fields| sent(&world, fields)));
        let maker = |row: &UnmatchedRow| copies::maker_of(world.env(PHONE), row, Likeness::Certain, &in_doubt, &[]);
        for fields in [at.get(&creates), &other] {
            let row = world.new_row(PHONE, fields);
            prop_assert_eq!(maker(&row), creates.iter().position(|sent| world.same(sent, fields)));
            prop_assert_eq!(maker(&UnmatchedRow { may_be_ours: false, ..row }), None);
        }
    }
}
