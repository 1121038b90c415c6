//! Nothing that the guard holds reaches the record, unless a person approves it.

use proptest::prelude::*;

use super::fixture::{CRM, PHONE, World, entry_of, record};
use crate::config::Settings;
use crate::connector::Row;
use crate::reconcile::effects::Effects;
use crate::reconcile::guard::decision::BatchDecision;
use crate::reconcile::guard::ruling::Ruling;
use crate::reconcile::guard::{deletes, losses, review, suspect};
use crate::reconcile::read::observe;
use crate::reconcile::read::reading::ReadReason;
use crate::reconcile::references::Referents;
use crate::store::{Body, DeleteStage};

proptest! {
    #[test]
    fn a_greater_loss_is_never_the_safer(lost in 0..600u64, left in 1..6000u64) {
        let is_held = |lost, left| losses::are_too_many(&Settings::new(), lost, left);
        prop_assert!(!is_held(lost, left) || is_held(lost + 1, left) && is_held(lost, left - 1));
    }

    #[test]
    fn a_held_clear_spreads_only_if_it_is_approved(old in record(), mut new in record(), is_approved: bool) {
        let (world, old, referents) = (World::exact(), old.with("note", "keep me"), Referents::default());
        let (env, effects, mut record) = (world.env(PHONE), &mut Effects::default(), world.synced(&old));
        new.remove("note");
        suspect::screen(env, &mut record, &Row::new("copy", new.clone()), ReadReason::Reported, &referents, effects);
        let mut entry = entry_of(1, Body::from(world.saved(&record)));
        review::apply(env, &mut entry, &Ruling { clears: ["note".into()].into(), ..Ruling::default() }, &referents, effects);
        prop_assert!(entry.fields() == Some(&old) && entry.due(CRM).is_none() && entry.due(PHONE).is_none());

        if is_approved { BatchDecision::Approve } else { BatchDecision::Reject }.apply(&mut entry, PHONE).unwrap();
        review::apply(env, &mut entry, &Ruling::default(), &referents, effects);
        // The row's other edits are merged either way.
        let expected = if is_approved { new } else { new.with("note", "keep me") };
        prop_assert!(world.same(entry.fields().unwrap(), &expected));
    }

    #[test]
    fn an_edit_that_the_deleter_never_saw_beats_the_delete(old in record(), new in record()) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        observe::absent(world.env(PHONE), &mut entry);
        world.edit(CRM, &mut entry, &new);
        deletes::advance(world.env(PHONE), &mut entry, DeleteStage::Approved, &mut Effects::default());
        prop_assert_eq!(entry.is_deleted(), world.same(&old, &new));
    }
}
