//! Clauses about users.

use std::time::Duration;

use super::StoreFixture;
use super::fixture::fails;
use super::reference::has_only;
use super::samples::{AWKWARD, changes, everything, session, time};
use crate::store::{ChangeSet, EntryChange, Lease};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{Account, Context, Filter, Level, StoreErrorKind, User, UserId};

/// A user cannot be compared, but their stored form can.
fn form(user: Option<&User>) -> Option<serde_json::Value> {
    serde_json::to_value(user?).ok()
}

pub(super) fn a_user_reads_back_as_they_were_last_put(fixture: &StoreFixture) -> Checked {
    let work = Context::new("calendar").collection("work").target(AWKWARD).level(Level::InboundOnly);
    let account = Account::new("phone", AWKWARD).context(work.filter(Filter::equals("title", AWKWARD)));
    let mut changed = User::new(AWKWARD).with_account(account);
    changed.enabled = false;
    for user in [User::new(AWKWARD).account("crm", "ada"), changed] {
        fixture.store.put_user(&user)?;
        same("the user", form(fixture.store.user(&user.id)?.as_ref()), form(Some(&user)))?;
    }
    same("the number of users", fixture.store.users(None, 10)?.len(), 1)
}

pub(super) fn replacing_a_user_keeps_their_state_and_lease(fixture: &StoreFixture) -> Checked {
    let (lease, state) = (fixture.begin("ada")?, everything(1)?);
    fixture.store.commit(&lease, &state)?;
    fixture.store.put_user(&User::new("ada").account("crm", "ada"))?;
    has_only(&*fixture.store, &lease, &[&state])?;
    Ok(fixture.store.commit(&lease, &ChangeSet::default())?)
}

pub(super) fn users_are_paged_in_the_byte_order_of_their_ids(fixture: &StoreFixture) -> Checked {
    let sorted = ["", "10", "9", "Zoe", "ada", "ada ", "zoe", "émile"];
    sorted.iter().rev().try_for_each(|id| fixture.store.put_user(&User::new(*id)))?;
    let page = |after: Option<&str>, limit| -> Checked<Vec<UserId>> {
        let users = fixture.store.users(after.map(UserId::from).as_ref(), limit)?;
        Ok(users.into_iter().map(|user| user.id).collect())
    };
    same("all users", page(None, usize::MAX)?, sorted)?;
    same("the first page", page(None, 2)?, ["", "10"])?;
    same("the page after a user", page(Some("Zoe"), 2)?, ["ada", "ada "])?;
    same("the page after no user", page(Some("b"), 5)?, ["zoe", "émile"])
}

pub(super) fn removing_a_user_erases_all_that_is_theirs(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fixture.store.commit(&lease, &everything(1)?)?;
    fixture.store.remove_user(&lease.user)?;
    ensure!(fixture.store.user(&lease.user)?.is_none(), "the user is still there");
    has_only(&*fixture.store, &lease, &[])?;
    fixture.store.put_user(&User::new("ada"))?;
    let commit = fixture.store.commit(&lease, &ChangeSet::default());
    fails("a commit under the old lease", commit, StoreErrorKind::LeaseLost)?;
    has_only(&*fixture.store, &lease, &[])
}

pub(super) fn an_unknown_user_has_nothing_and_is_no_error(fixture: &StoreFixture) -> Checked {
    let nobody = Lease::new("nobody", session(1), Duration::from_mins(1));
    ensure!(fixture.store.user(&nobody.user)?.is_none(), "a user was found");
    has_only(&*fixture.store, &nobody, &[])?;
    fixture.store.release(&nobody)?;
    Ok(fixture.store.remove_user(&nobody.user)?)
}

pub(super) fn users_with_the_same_ids_and_rows_are_kept_apart(fixture: &StoreFixture) -> Checked {
    let (store, shared, own) = (&*fixture.store, everything(1)?, everything(2)?);
    let (ada, other) = (fixture.begin("ada")?, fixture.begin("ADA")?);
    store.commit(&ada, &shared)?;
    store.commit(&other, &shared)?;
    store.commit(&other, &own)?;
    let removal = changes(|changes| {
        changes.entries =
            shared.entries.iter().flat_map(|c| c.after.clone()).map(EntryChange::remove).collect();
        changes.history_from = Some(time(100));
    });
    store.commit(&other, &removal)?;
    has_only(store, &ada, &[&shared])?;
    has_only(store, &other, &[&shared, &own, &removal])?;
    store.remove_user(&other.user)?;
    has_only(store, &ada, &[&shared])
}
