//! The merge invents nothing, and loses nothing without a conflict.

use proptest::option;
use proptest::prelude::*;

use super::fixture::{CRM, PHONE, World, record};
use crate::reconcile::effects::{Effects, Note};
use crate::reconcile::join::attach;
use crate::reconcile::merge::table::{Base, Verdict, merge_cell};
use crate::reconcile::references::Referents;
use crate::record::{Record, Value};

fn value() -> impl Strategy<Value = Option<Value>> {
    option::of("[ab]?".prop_map(Value::from))
}

fn filled(value: Option<&Value>) -> Option<&Value> {
    value.filter(|value| !value.is_blank())
}

/// The fields, or groups, that had a conflict.
fn conflicts(effects: &Effects) -> Vec<&str> {
    let fields = effects.notes.iter().filter_map(|note| match note {
        Note::Conflict { field, .. } => Some(field.as_str()),
        _ => None,
    });
    fields.collect()
}

fn time(fields: &Record) -> [Option<&Value>; 2] {
    [fields.get("start"), fields.get("end")]
}

proptest! {
    #[test]
    fn a_value_that_a_user_entered_is_kept_or_loses_a_conflict(agreed in value(), hub in value(), row in value()) {
        let (agreed, hub, row) = (agreed.as_ref(), hub.as_ref(), row.as_ref());
        for (base, old) in [(Base::Known(agreed), agreed), (Base::Contested(agreed), None), (Base::Unknown, None)] {
            if let Verdict::Plain(choice) = merge_cell(base, hub, row) {
                let merged = choice.of(hub, row);
                for entered in [filled(hub).filter(|hub| Some(*hub) != old), filled(row)].into_iter().flatten() {
                    prop_assert_eq!(merged.as_ref(), Some(entered), "from {:?}", base);
                }
            }
        }
    }

    #[test]
    fn without_a_base_neither_side_comes_first(hub in value(), row in value()) {
        let merged = |hub: &Option<Value>, row: &Option<Value>| match merge_cell(Base::Unknown, hub.as_ref(), row.as_ref()) {
            Verdict::Plain(choice) => Some(filled(choice.of(hub.as_ref(), row.as_ref()).as_ref()).cloned()),
            Verdict::Conflict(_) => None,
        };
        prop_assert_eq!(merged(&hub, &row), merged(&row, &hub));
    }

    #[test]
    fn edits_on_one_side_are_all_taken(old in record(), new in record()) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        let effects = world.edit(PHONE, &mut entry, &new);
        prop_assert!(world.same(&entry.record.fields, &new) && conflicts(&effects).is_empty());
        prop_assert_eq!(entry.link(CRM).unwrap().owes_write, !world.same(&old, &new));
    }

    #[test]
    fn edits_on_both_sides_conflict_only_in_one_cell(old in record(), crm in record(), phone in record()) {
        let world = World::exact();
        let mut entry = world.synced(&old);
        world.edit(CRM, &mut entry, &crm);
        let (effects, hub) = (world.edit(PHONE, &mut entry, &phone), &entry.record.fields);
        let mut expected = Vec::new();
        for field in ["name", "note"] {
            let [old, crm, phone] = [&old, &crm, &phone].map(|it| it.get(field));
            prop_assert_eq!(hub.get(field), if crm == old { phone } else { crm });
            expected.extend((crm != old && phone != old && crm != phone).then_some(field));
        }
        prop_assert_eq!(time(hub), if time(&crm) == time(&old) { time(&phone) } else { time(&crm) });
        expected.extend((time(&crm) != time(&old) && time(&phone) != time(&old) && time(&crm) != time(&phone)).then_some("time"));
        for tag in ["w", "x", "y", "z"].map(Value::from) {
            let [old, crm, phone, hub] = [&old, &crm, &phone, hub].map(|it| it.elements("tags").contains(&tag));
            prop_assert_eq!(hub, if old { crm && phone } else { crm || phone });
        }
        let mut shown = conflicts(&effects);
        shown.sort_unstable();
        prop_assert_eq!(shown, expected);
    }

    #[test]
    fn a_join_fills_blanks_and_unites_sets(crm in record(), phone in record()) {
        let (world, mut effects) = (World::exact(), Effects::default());
        let mut entry = world.made(&crm);
        attach::attach(world.env(PHONE), &mut entry, &world.new_row(PHONE, &phone), &Referents::default(), &mut effects);
        let hub = &entry.record.fields;
        prop_assert_eq!(hub.get("note"), crm.get("note").or(phone.get("note")));
        let differs = crm.get("note").zip(phone.get("note")).is_some_and(|(ours, theirs)| ours != theirs);
        prop_assert_eq!(conflicts(&effects).contains(&"note"), differs);
        for tag in ["w", "x", "y", "z"].map(Value::from) {
            let [crm, phone, hub] = [&crm, &phone, hub].map(|it| it.elements("tags").contains(&tag));
            prop_assert_eq!(hub, crm || phone);
        }
    }
}
