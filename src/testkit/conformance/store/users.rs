//! Clauses about users.

use std::time::Duration;

use super::StoreFixture;
use super::fixture::{at_once, fails};
use super::reference::has_only;
use super::samples::{AWKWARD, changes, everything, session, time};
use crate::store::{ChangeSet, EntryChange, Expected, Lease, Pruning, Scope, StoreErrorKind};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{Account, Context, Filter, Level, User, UserId};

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
        fixture.put(&user)?;
        same("the user", form(fixture.store.user(&user.id)?.as_ref()), form(Some(&user)))?;
    }
    same("the number of users", fixture.store.users(None, 10)?.len(), 1)
}

pub(super) fn replacing_a_user_keeps_their_state_and_lease(fixture: &StoreFixture) -> Checked {
    let (lease, state) = (fixture.begin("ada")?, everything(1)?);
    fixture.store.commit(&lease, &state)?;
    fixture.put(&User::new("ada").account("crm", "ada"))?;
    has_only(&*fixture.store, &lease, &[&state])?;
    Ok(fixture.store.commit(&lease, &ChangeSet::default())?)
}

pub(super) fn users_are_paged_in_the_byte_order_of_their_ids(fixture: &StoreFixture) -> Checked {
    let sorted = ["", "10", "9", "Zoe", "ada", "ada ", "zoe", "émile"];
    sorted.iter().rev().try_for_each(|id| fixture.put(&User::new(*id)))?;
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
    fixture.store.mark(&lease.user, &Scope::of(&["crm"]), Duration::ZERO)?;
    fixture.store.remove_user(&lease.user)?;
    same("the schedule", fixture.store.schedule(&lease.user)?, None)?;
    same("the user dispatched", fixture.store.dispatch(session(1), lease.duration, &[])?, None)?;
    ensure!(fixture.store.user(&lease.user)?.is_none(), "the user is still there");
    has_only(&*fixture.store, &lease, &[])?;
    fixture.put(&User::new("ada"))?;
    same("the number of marks", fixture.store.schedule(&lease.user)?.map(|it| it.marks.len()), Some(1))?;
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
        changes.pruning = Some(Pruning::new(time(100), 100));
    });
    store.commit(&other, &removal)?;
    has_only(store, &ada, &[&shared])?;
    has_only(store, &other, &[&shared, &own, &removal])?;
    store.remove_user(&other.user)?;
    has_only(store, &ada, &[&shared])
}

pub(super) fn a_user_is_put_only_over_what_was_expected(fixture: &StoreFixture) -> Checked {
    let (store, stale) = (&*fixture.store, StoreErrorKind::Stale);
    let [first, second, third] = ["1", "2", "3"].map(|account| User::new("ada").account("crm", account));
    fails("a change of nobody", store.put_user(&first, Expected::Revision(1)), stale)?;
    store.put_user(&first, Expected::Absent)?;
    fails("adding them again", store.put_user(&third, Expected::Absent), stale)?;
    store.put_user(&second, Expected::Revision(1))?;
    fails("a change of an old revision", store.put_user(&third, Expected::Revision(1)), stale)?;
    same("the revision", store.schedule(&first.id)?.map(|schedule| schedule.revision), Some(2))?;
    same("the user", form(store.user(&first.id)?.as_ref()), form(Some(&second)))
}

pub(super) fn an_account_is_one_users_alone(fixture: &StoreFixture) -> Checked {
    let owner = |connector: &str, account: &str| fixture.store.owner(&connector.into(), &account.into());
    let bob = User::new("bob").account("crm", "ADA").account("phone", AWKWARD);
    fixture.put(&User::new("ada").account("crm", "ada").account(AWKWARD, AWKWARD))?;
    fixture.put(&bob)?;
    let greedy = User::new("bob").account("mail", "bob").account("crm", "ada");
    fails("taking another's account", fixture.put(&greedy), StoreErrorKind::Refused)?;
    same("the refused user", form(fixture.store.user(&bob.id)?.as_ref()), form(Some(&bob)))?;
    let owners =
        [owner("crm", "ada")?, owner(AWKWARD, AWKWARD)?, owner("crm", "ADA")?, owner("mail", "bob")?];
    same("the owners", owners, [Some("ada"), Some("ada"), Some("bob"), None].map(|id| id.map(UserId::from)))
}

pub(super) fn an_account_that_was_given_up_is_free(fixture: &StoreFixture) -> Checked {
    fixture.put(&User::new("ada").account("crm", "desk").account("phone", "desk"))?;
    fixture.put(&User::new("ada").account("phone", "desk"))?;
    fixture.put(&User::new("bob").account("crm", "desk"))?;
    fixture.store.remove_user(&"ada".into())?;
    same("the owner", fixture.store.owner(&"phone".into(), &"desk".into())?, None)?;
    Ok(fixture.put(&User::new("cy").account("phone", "desk"))?)
}

pub(super) fn of_rival_puts_made_at_once_just_one_succeeds(fixture: &StoreFixture) -> Checked {
    let store = &*fixture.store;
    let race = |what: &str, refusal, put: &(dyn Fn(u32) -> (User, Expected) + Sync)| {
        let results = at_once(4, |n| {
            let (user, expected) = put(n);
            store.put_user(&user, expected).map_err(|error| error.kind())
        });
        let count = |wanted| results.iter().filter(|result| **result == wanted).count();
        same(&format!("the puts made and refused {what}"), (count(Ok(())), count(Err(refusal))), (1, 3))
    };
    for id in ["a", "b", "c", "d", "e"] {
        race("of a new user", StoreErrorKind::Stale, &|_| (User::new(id), Expected::Absent))?;
        race("of one revision", StoreErrorKind::Stale, &|_| (User::new(id), Expected::Revision(1)))?;
        let rival = |n| (User::new(format!("{id}{n}")).account("crm", id), Expected::Anything);
        race("of one account", StoreErrorKind::Refused, &rival)?;
    }
    Ok(())
}
