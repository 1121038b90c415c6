//! Clauses about listing and reading.

use super::SystemFixture;
use super::steps::{holds, ids, needed};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{Filter, Read, RowId};

pub(super) fn an_empty_source_lists_no_rows(system: &SystemFixture) -> Checked {
    same("the listing", system.list()?, [])
}

pub(super) fn a_listing_has_every_row_once(system: &SystemFixture) -> Checked {
    let added = ids(&system.add_many()?);
    same("the rows listed", system.listed_ids()?, added)?;
    same("the length of the listing", system.list()?.len(), system.many as usize)
}

pub(super) fn a_listing_shows_rows_as_a_read_does(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    system.add(1)?;
    system.list()?;
    system.edit(&row.id, 1)?;
    let listing = system.list()?;
    same("the length of the listing", listing.len(), 2)?;
    listing.iter().try_for_each(|listed| system.check_listed(listed))
}

pub(super) fn a_read_finds_what_a_user_entered(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    holds(&row, &(system.sample)(0))?;
    holds(&system.edit(&row.id, 1)?, &system.changed(0, 1))
}

pub(super) fn a_read_answers_each_id_in_order(system: &SystemFixture) -> Checked {
    let mut asked: Vec<RowId> = system.add_many()?.into_iter().map(|row| row.id).collect();
    let removed = asked.remove(0);
    system.remove(&removed)?;
    asked.reverse();
    asked.rotate_left(1);
    asked.insert(1, removed.clone());
    let found = |read: Read| if let Read::Found(row) = read { Some(row.id) } else { None };
    let answers: Vec<_> = system.read(&asked)?.into_iter().map(found).collect();
    let expected: Vec<_> = asked.into_iter().map(|id| Some(id).filter(|id| *id != removed)).collect();
    same("the rows found", answers, expected)
}

pub(super) fn a_read_ignores_the_filters(system: &SystemFixture) -> Checked {
    let row = system.edit(&system.add(0)?.id, 1)?;
    let other = (system.change)(2);
    let filters: Vec<_> =
        other.iter().filter_map(|(name, value)| Some(Filter::equals(name, value?))).collect();
    let reads = system.connector.read(&system.call_with(&filters), &[row.id])?;
    ensure!(matches!(reads[..], [Read::Found(_)]), "a row that fails the filters was read as {reads:?}");
    Ok(())
}

pub(super) fn a_removed_row_is_absent_and_not_listed(system: &SystemFixture) -> Checked {
    let (removed, kept) = (system.add(0)?, system.add(1)?);
    system.remove(&removed.id)?;
    same("a read of the removed row", system.read_one(&removed.id)?, Read::Absent)?;
    holds(&system.row(&kept.id)?, &(system.sample)(1))?;
    same("the rows listed", system.listed_ids()?, ids([&kept]))
}

pub(super) fn an_id_is_never_given_to_another_row(system: &SystemFixture) -> Checked {
    let (first, last) = (system.add(0)?, system.add(1)?);
    system.remove(&last.id)?;
    let next = system.add(2)?;
    ensure!(next.id != first.id && next.id != last.id, "a new row got the id {:?} again", next.id);
    Ok(())
}

pub(super) fn a_version_moves_whenever_its_row_changes(system: &SystemFixture) -> Checked {
    let mut row = system.add(0)?;
    for change in 1..=3 {
        let edited = system.edit(&row.id, change)?;
        ensure!(edited.version.is_some(), "row {:?} has no version", row.id);
        ensure!(
            edited.version != row.version,
            "row {:?} changed, but kept version {:?}",
            row.id,
            row.version
        );
        row = edited;
    }
    Ok(())
}

pub(super) fn a_version_stays_while_its_row_does(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    system.edit(&system.add(1)?.id, 1)?;
    same("the version of a row that was left alone", system.row(&row.id)?.version, row.version)
}

pub(super) fn a_reverted_row_has_a_version_that_it_never_had(system: &SystemFixture) -> Checked {
    let first = system.edit(&system.add(0)?.id, 1)?;
    let reverted = system.edit(&system.edit(&first.id, 2)?.id, 1)?;
    ensure!(reverted.version != first.version, "version {:?} came back", first.version);
    Ok(())
}

pub(super) fn a_missing_source_is_an_error_and_not_an_empty_listing(system: &SystemFixture) -> Checked {
    system.add(0)?;
    system.list()?;
    needed(&system.vanish, "vanishes_with")?()?;
    let listing = system.connector.list(&system.call(), None);
    ensure!(listing.is_err(), "the source is missing, but was listed as {listing:?}");
    Ok(())
}

pub(super) fn the_rows_of_a_missing_source_are_not_absent(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    needed(&system.vanish, "vanishes_with")?()?;
    let reads = system.connector.read(&system.call(), &[row.id]);
    ensure!(
        matches!(reads.as_deref(), Err(_) | Ok([Read::Unreadable(_)])),
        "the source is missing, but a row was read as {reads:?}"
    );
    Ok(())
}

pub(super) fn a_damaged_row_is_unreadable_and_not_absent(system: &SystemFixture) -> Checked {
    let row = system.add(0)?;
    needed(&system.damage, "damages_with")?(&row.id)?;
    let read = system.read_one(&row.id)?;
    ensure!(matches!(read, Read::Unreadable(_)), "a damaged row was read as {read:?}");
    Ok(())
}

pub(super) fn a_damaged_row_does_not_hide_the_others(system: &SystemFixture) -> Checked {
    let (before, damaged, after) = (system.add(0)?, system.add(1)?, system.add(2)?);
    needed(&system.damage, "damages_with")?(&damaged.id)?;
    let listed = system.listed_ids()?;
    ensure!(listed.is_superset(&ids([&before, &after])), "only {listed:?} were listed");
    let reads = system.read(&[before.id, damaged.id, after.id])?;
    ensure!(
        matches!(reads[..], [Read::Found(_), _, Read::Found(_)]),
        "its neighbours were read as {reads:?}"
    );
    Ok(())
}
