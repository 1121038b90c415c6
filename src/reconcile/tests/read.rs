//! What is believed of a feed, and what our own writes are taken for.

use proptest::prelude::*;

use super::fixture::{CRM, PHONE, World, record};
use crate::connector::delta::{Change, DeltaPage, Feed, PartialRow};
use crate::connector::{Capabilities, Listed, Outcome, Receipt, Row};
use crate::reconcile::effects::Note;
use crate::reconcile::read::hints::{self, Belief, ChangeHint};
use crate::reconcile::read::observe;
use crate::record::{Patch, Record};
use crate::store::{Body, DeleteStage};

fn change() -> impl Strategy<Value = Change> {
    ("[ab]", "[ab]", record(), 0..4).prop_map(|(id, other, fields, kind)| match kind {
        0 => Change::Modify(Row::new(id, fields).into()),
        1 => Change::ModifyAttribute(PartialRow::new(id, Record::new().diff(&fields))),
        2 => Change::moved(other, id),
        _ => Change::Delete(id.into()),
    })
}

proptest! {
    #[test]
    fn a_log_only_says_which_rows_to_read(changes in prop::collection::vec(change(), 0..6)) {
        let hints = hints::of_feed(DeltaPage::new(changes.clone()), Feed::Log);
        prop_assert!(changes.iter().all(|change| matches!(hints[change.id()], ChangeHint::Check)));
    }

    #[test]
    fn only_a_feeds_last_word_on_a_row_is_believed(changes in prop::collection::vec(change(), 0..6)) {
        for (id, hint) in hints::of_feed(DeltaPage::new(changes.clone()), Feed::Current) {
            let said = Vec::from_iter(changes.iter().filter(|change| *change.id() == id));
            match hint {
                ChangeHint::Listed(listed) => prop_assert_eq!(said.last().copied(), Some(&Change::Modify(listed))),
                ChangeHint::Partial { .. } => prop_assert!(matches!(said[..], [Change::ModifyAttribute(_)])),
                ChangeHint::Deleted => prop_assert!(matches!(said.last(), Some(Change::Delete(_)))),
                ChangeHint::Check => {}
            }
        }
    }

    #[test]
    fn no_payload_is_believed_while_a_write_is_in_doubt(old in record(), listed in record()) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        world.edit(CRM, &mut entry, &old.clone().with("note", "new"));
        world.write(PHONE, &mut entry, &Outcome::Unknown).unwrap();
        let partial = ChangeHint::Partial { changes: Patch::new(), version: None, modified: None };
        for hint in [ChangeHint::Listed(Listed::Row(Row::new("copy", listed).version("2"))), partial] {
            prop_assert_eq!(hints::believe(hint, &Body::from(entry.clone()), PHONE, true), Belief::MustRead);
        }
    }

    #[test]
    fn a_write_in_doubt_is_no_edit_whether_or_not_it_landed(old in record(), new in record(), has_landed: bool) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        world.edit(CRM, &mut entry, &new);
        world.write(PHONE, &mut entry, &Outcome::Unknown);
        let effects = world.edit(PHONE, &mut entry, if has_landed { &new } else { &old });
        prop_assert!(world.same(&entry.record.fields, &new) && effects.events.is_empty());
        prop_assert_eq!(entry.link(PHONE).unwrap().owes_write, !has_landed && !world.same(&old, &new));
    }

    #[test]
    fn what_may_be_a_cut_of_our_write_neither_spreads_nor_is_written_over(fields in record(), kept in 1..8usize) {
        let (world, fields) = (World::with(Capabilities::new()), fields.with("note", "likes engines"));
        let mut entry = world.synced(&fields);
        let effects = world.edit(PHONE, &mut entry, &fields.clone().with("note", &"likes engines"[..kept]));
        prop_assert_eq!(&entry.record.fields, &fields);
        prop_assert!(effects.notes.iter().any(|note| matches!(note, Note::Unconfirmed(_))));
        prop_assert!(world.write(PHONE, &mut entry, &Outcome::done(Receipt::new("copy"))).is_none());
    }

    #[test]
    fn an_absence_only_proposes_a_delete(fields in record()) {
        let world = World::exact();
        let mut entry = world.synced(&fields);
        observe::absent(world.env(PHONE), &mut entry);
        let entry = world.saved(&entry);
        prop_assert_eq!(entry.fields(), Some(&fields));
        prop_assert_eq!(entry.link(PHONE).unwrap().delete_stage(), Some(DeleteStage::Proposed));
    }
}
