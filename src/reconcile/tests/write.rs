//! Writes bring a row up to date, and then stop.

use std::time::Duration;

use proptest::prelude::*;

use super::fixture::{CRM, NOW, PHONE, World, record};
use crate::connector::{Capabilities, Outcome, Receipt, Write};
use crate::reconcile::due;
use crate::reconcile::write::risks::WriteRisks;
use crate::record::RecordId;
use crate::store::{Body, Fate, Intent, LostCreate};

fn answer() -> impl Strategy<Value = Outcome> {
    prop::sample::select(vec![
        Outcome::Unknown,
        Outcome::Mismatch,
        Outcome::RetryLater(None),
        Outcome::Rejected("no".into()),
    ])
}

proptest! {
    #[test]
    fn a_create_given_up_on_a_wrong_clock_does_not_wait_for_that_time(fields in record(), days in 2..1000u64) {
        let (world, ahead) = (World::exact(), NOW + Duration::from_secs(days * 86_400));
        let mut entry = world.made(&fields);
        world.write(PHONE, &mut entry, &Outcome::Unknown);
        let create = Intent { fate: Fate::Doubt(ahead), ..entry.link(PHONE).unwrap().intents[0].clone() };
        let mut body = Body::LostCreate(Box::new(LostCreate { context: PHONE, create, forget_at: ahead }));
        due::rewind(&world.0, &mut body, ahead, NOW);
        let Body::LostCreate(lost) = body else { panic!("it is forgotten") };
        prop_assert!(lost.create.in_doubt_until().is_some_and(|until| until < NOW + Duration::from_secs(3600)));
        prop_assert_eq!(lost.forget_at, ahead.min(NOW + LostCreate::REMEMBERED));
    }

    #[test]
    fn one_update_brings_a_row_up_to_date_and_none_follows(old in record(), new in record()) {
        let (world, done) = (World::exact(), Outcome::done(Receipt::new("copy").version("2")));
        let (mut entry, mut row) = (world.synced(&old), old);
        world.edit(CRM, &mut entry, &new);
        if let Some(Write::Update(update)) = world.write(PHONE, &mut entry, &done).map(|attempt| attempt.write) {
            prop_assert_eq!(update.expected, Some("1".into()));
            row.apply(&update.changes);
        }
        prop_assert!(world.same(&row, &new));
        prop_assert!([CRM, PHONE].iter().all(|context| world.write(*context, &mut entry, &done).is_none()));
        prop_assert!(world.saved(&entry).links().iter().all(|link| link.due.is_none()));
    }

    #[test]
    fn an_update_that_is_not_done_is_still_owed(old in record(), answer in answer()) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        world.edit(CRM, &mut entry, &old.clone().with("note", "new"));
        world.write(PHONE, &mut entry, &answer).unwrap();
        let entry = world.saved(&entry);
        let link = entry.link(PHONE).unwrap();
        prop_assert!(link.owes_write && link.due.is_some() && link.bases.agreed == old);
    }

    #[test]
    fn a_create_in_doubt_is_repeated_only_under_its_key(fields in record(), is_keyed: bool) {
        let capabilities = Capabilities::new();
        let world = World::with(if is_keyed { capabilities.keyed_creates() } else { capabilities });
        let mut entry = world.made(&fields);
        let first = world.write(PHONE, &mut entry, &Outcome::Unknown).unwrap().write;
        world.edit(CRM, &mut entry, &fields.with("note", "new"));
        let second = world.write(PHONE, &mut entry, &Outcome::Unknown).map(|attempt| attempt.write);
        prop_assert_eq!(second, is_keyed.then_some(first));
    }

    #[test]
    fn a_create_waits_while_any_row_could_be_its_record(facts: [bool; 6]) {
        let [is_stale, has_looked_again, awaits_review, has_waiting_row, awaits_join, is_held] = facts;
        let (record, other) = (RecordId::from_bytes([1; 16]), RecordId::from_bytes([2; 16]));
        let held_candidates = [if is_held { record } else { other }].into_iter().collect();
        let risks = WriteRisks { rival_rows: Default::default(), is_stale, has_looked_again, awaits_review, has_waiting_row, held_candidates, unanswered_creates: 0 };
        let is_all_known = (!is_stale || has_looked_again) && !awaits_review && !has_waiting_row && !awaits_join && !is_held;
        prop_assert_eq!(risks.withholds(record, awaits_join), !is_all_known);
    }
}
