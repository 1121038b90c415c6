//! Clauses about writing.

use super::SystemFixture;
use super::steps::{holds, ids, key, needed, patched, receipt};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{ErrorKind, Outcome, Patch, Read, Row, Value, Write};

/// Text that is syntax somewhere.
const AWKWARD: &[&str] = &[
    "O'Neil'); DROP TABLE people; --",
    r#"a "b", c; d\n\ <e> &amp; %s ?1"#,
    "=1+1",
    "007",
    "Zoë 渡辺 שלום 🦀",
    "two\nlines",
];

/// Fails unless the row is as it was.
fn untouched(system: &SystemFixture, row: &Row) -> Checked {
    let now = system.row(&row.id)?;
    system.check_fields("before", &row.fields, &now)?;
    system.check_version("before", row.version.as_ref(), &now)
}

pub(super) fn a_create_makes_one_row_under_the_id_in_its_receipt(system: &SystemFixture) -> Checked {
    let row = system.written(system.create(0))?;
    holds(&row, &(system.sample)(0))?;
    ensure!(row.create_key.is_none_or(|named| named == key(0)), "the row names another create's key");
    same("the rows listed", system.listed_ids()?, ids([&row]))
}

pub(super) fn an_update_sets_its_fields_and_keeps_the_rest(system: &SystemFixture) -> Checked {
    let (row, other) = (system.add(0)?, system.add(1)?);
    let updated = system.written(Write::update(&row, (system.change)(1)))?;
    holds(&updated, &system.changed(0, 1))?;
    untouched(system, &other)?;
    same("the rows listed", system.listed_ids()?, ids([&updated, &other]))
}

pub(super) fn an_update_clears_fields(system: &SystemFixture) -> Checked {
    let row = system.edit(&system.add(0)?.id, 1)?;
    let cleared = system.written(Write::update(&row, system.clearing()))?;
    for (name, value) in (system.change)(1).iter() {
        ensure!(cleared.fields.get(name) != value, "{name:?} was cleared, but is still {value:?}");
    }
    holds(&cleared, &patched((system.sample)(0), &system.clearing()))
}

pub(super) fn a_delete_removes_its_row_and_no_other(system: &SystemFixture) -> Checked {
    let (row, other) = (system.add(0)?, system.add(1)?);
    receipt(system.write_one(Write::delete(&row))?)?;
    same("a read of the deleted row", system.read_one(&row.id)?, Read::Absent)?;
    untouched(system, &other)
}

pub(super) fn an_update_does_not_bring_a_removed_row_back(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    system.remove(&row.id)?;
    let outcome = system.write_one(Write::update(&row, (system.change)(1)))?;
    ensure!(matches!(outcome, Outcome::Gone | Outcome::Mismatch), "its outcome was {outcome:?}");
    same("the listing", system.list()?, [])
}

pub(super) fn a_delete_of_a_removed_row_is_no_failure(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    system.remove(&row.id)?;
    let outcome = system.write_one(Write::delete(&row))?;
    ensure!(
        matches!(outcome, Outcome::Gone | Outcome::Mismatch | Outcome::Done(_)),
        "its outcome was {outcome:?}"
    );
    Ok(())
}

pub(super) fn a_batch_has_one_outcome_for_each_write_in_order(system: &SystemFixture) -> Checked {
    let (updated, deleted) = (system.add(0)?, system.add(1)?);
    let mut writes = vec![
        (Write::update(&updated, (system.change)(1)), Some(system.changed(0, 1))),
        (Write::delete(&deleted), None),
    ];
    writes.extend((2..system.many).map(|n| (system.create(n), Some((system.sample)(n)))));
    writes.rotate_right(1);
    let (writes, results): (Vec<_>, Vec<_>) = writes.into_iter().unzip();
    for (outcome, result) in system.write(&writes)?.into_iter().zip(results) {
        let id = receipt(outcome)?.id;
        match result {
            Some(fields) => holds(&system.row(&id)?, &fields)?,
            None => same("the id in the receipt of the delete", &id, &deleted.id)?,
        }
    }
    same("the length of the listing", system.list()?.len(), writes.len() - 1)
}

pub(super) fn a_receipt_agrees_with_the_next_read(system: &SystemFixture) -> Checked {
    let check = |write: Write| -> Checked<Row> {
        let receipt = receipt(system.write_one(write)?)?;
        let row = system.row(&receipt.id)?;
        system.check_version("in the receipt", receipt.version.as_ref(), &row)?;
        receipt.stored.iter().try_for_each(|stored| system.check_fields("in the receipt", stored, &row))?;
        Ok(row)
    };
    let row = check(system.create(0))?;
    check(Write::update(&row, (system.change)(1))).map(drop)
}

pub(super) fn every_write_is_refused_and_changes_nothing(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    for write in [system.create(1), Write::update(&row, (system.change)(1)), Write::delete(&row)] {
        let outcomes = system.connector.write(&system.call(), &[write]).map_err(|error| error.kind());
        ensure!(
            matches!(
                outcomes.as_deref(),
                Ok([Outcome::Rejected(_)]) | Err(ErrorKind::Rejected | ErrorKind::Misconfigured)
            ),
            "a write was answered with {outcomes:?}"
        );
    }
    untouched(system, &row)?;
    same("the rows listed", system.listed_ids()?, ids([&row]))
}

pub(super) fn a_stale_update_is_a_mismatch_and_changes_nothing(system: &SystemFixture) -> Checked {
    let stale = system.add(0)?;
    let edited = system.edit(&stale.id, 1)?;
    same("its outcome", system.write_one(Write::update(&stale, (system.change)(2)))?, Outcome::Mismatch)?;
    untouched(system, &edited)
}

pub(super) fn a_stale_delete_is_a_mismatch_and_changes_nothing(system: &SystemFixture) -> Checked {
    let stale = system.add(0)?;
    let edited = system.edit(&stale.id, 1)?;
    same("its outcome", system.write_one(Write::delete(&stale))?, Outcome::Mismatch)?;
    untouched(system, &edited)
}

pub(super) fn a_mismatch_does_not_undo_or_stop_the_rest_of_its_batch(system: &SystemFixture) -> Checked {
    let rows = [system.add(0)?, system.add(1)?, system.add(2)?];
    system.edit(&rows[1].id, 1)?;
    let outcomes = system.write(&rows.each_ref().map(|row| Write::update(row, (system.change)(2))))?;
    let [Outcome::Done(first), Outcome::Mismatch, Outcome::Done(last)] = &outcomes[..] else {
        return Err(crate::testkit::Violation::new(format!("the outcomes were {outcomes:?}")));
    };
    holds(&system.row(&first.id)?, &system.changed(0, 2))?;
    holds(&system.row(&last.id)?, &system.changed(2, 2))
}

pub(super) fn a_repeated_create_is_answered_with_the_first_row(system: &SystemFixture) -> Checked {
    let row = system.written(system.create(0))?;
    same("the id in the second receipt", &receipt(system.write_one(system.create(0))?)?.id, &row.id)?;
    same("the rows listed", system.listed_ids()?, ids([&row]))
}

pub(super) fn a_repeated_create_does_not_undo_an_edit(system: &SystemFixture) -> Checked {
    let edited = system.edit(&system.written(system.create(0))?.id, 1)?;
    receipt(system.write_one(system.create(0))?)?;
    untouched(system, &edited)
}

pub(super) fn a_row_reads_back_just_as_it_was_written(system: &SystemFixture) -> Checked {
    let created = system.written(system.create(0))?;
    same("a row that was created", &created.fields, &(system.sample)(0))?;
    let updated = system.written(Write::update(&created, (system.change)(1)))?;
    same("a row that was updated", &updated.fields, &system.changed(0, 1))?;
    let cleared = system.written(Write::update(&updated, system.clearing()))?;
    same("a row that was cleared", cleared.fields, patched(updated.fields, &system.clearing()))
}

pub(super) fn text_within_the_limits_is_kept_as_it_is_or_rejected(system: &SystemFixture) -> Checked {
    let (limits, mut row) = (system.capabilities()?.limits, system.add(0)?);
    let long = "long ".repeat(2000) + "text";
    for text in AWKWARD.iter().copied().chain([long.as_str()]) {
        let fit = |name| {
            let most = limits.get(name).and_then(|limit| limit.chars).unwrap_or(usize::MAX);
            Value::from(text.chars().take(most).collect::<String>().trim_end())
        };
        let model = (system.change)(1);
        let change: Patch = (model.iter())
            .map(|(name, value)| (name, value.map(|v| v.as_text().map_or_else(|| v.clone(), |_| fit(name)))))
            .collect();
        let expected = patched(row.fields.clone(), &change);
        match system.write_one(Write::update(&row, change))? {
            Outcome::Rejected(_) => untouched(system, &row)?,
            outcome => {
                row = system.row(&receipt(outcome)?.id)?;
                same("the row", &row.fields, &expected)?;
            }
        }
    }
    Ok(())
}

pub(super) fn a_refused_row_is_rejected_and_leaves_nothing_behind(system: &SystemFixture) -> Checked {
    let write = Write::create(key(0), needed(&system.refused, "refuses")?.clone());
    let outcomes = system.connector.write(&system.call(), &[write]).map_err(|error| error.kind());
    ensure!(
        matches!(outcomes.as_deref(), Ok([Outcome::Rejected(_)]) | Err(ErrorKind::Rejected)),
        "it was answered with {outcomes:?}"
    );
    same("the listing", system.list()?, [])?;
    holds(&system.written(system.create(1))?, &(system.sample)(1))
}
