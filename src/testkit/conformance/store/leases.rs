//! Clauses about leases.

use std::time::Duration;

use super::StoreFixture;
use super::fixture::{at_once, fails};
use super::reference::has_only;
use super::samples::{everything, session};
use crate::User;
use crate::store::StoreErrorKind::{Busy, LeaseLost};
use crate::store::{ChangeSet, Expected, Lease};
use crate::testkit::conformance::suite::{Checked, same};

pub(super) fn rival(n: u32) -> Lease {
    Lease::new("ada", session(100 + n), Duration::from_hours(1))
}

pub(super) fn an_unknown_user_cannot_be_claimed(fixture: &StoreFixture) -> Checked {
    fails("the claim", fixture.store.claim(&rival(0)), LeaseLost)
}

pub(super) fn a_running_lease_keeps_out_every_session_but_its_own(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fails("another session's claim", fixture.store.claim(&rival(0)), Busy)?;
    fixture.store.claim(&lease)?;
    fixture.begin("bob").map(drop)
}

pub(super) fn a_lease_runs_out_after_its_duration(fixture: &StoreFixture) -> Checked {
    fixture.begin_briefly()?;
    fixture.wait(2);
    fails("a claim half-way through the lease", fixture.store.claim(&rival(0)), Busy)?;
    fixture.wait(3);
    Ok(fixture.store.claim(&rival(0))?)
}

pub(super) fn a_commit_starts_the_lease_anew(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin_briefly()?;
    fixture.wait(3);
    fixture.store.commit(&lease, &ChangeSet::default())?;
    fixture.wait(2);
    fails("a claim soon after the commit", fixture.store.claim(&rival(0)), Busy)?;
    fixture.wait(3);
    Ok(fixture.store.claim(&rival(0))?)
}

pub(super) fn a_lease_that_merely_ran_out_still_commits(fixture: &StoreFixture) -> Checked {
    let (lease, state) = (fixture.begin_briefly()?, everything(1)?);
    fixture.wait(5);
    fixture.store.commit(&lease, &state)?;
    has_only(&*fixture.store, &lease, &[&state])
}

pub(super) fn a_session_that_was_taken_over_commits_nothing(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin_briefly()?;
    fixture.wait(5);
    fixture.store.claim(&rival(0))?;
    fails("its commit", fixture.store.commit(&lease, &everything(1)?), LeaseLost)?;
    fixture.store.release(&rival(0))?;
    fails("its commit once the other has ended", fixture.store.commit(&lease, &everything(1)?), LeaseLost)?;
    has_only(&*fixture.store, &lease, &[])
}

pub(super) fn a_release_frees_the_user_and_ends_the_right_to_commit(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fixture.store.release(&lease)?;
    fails("a commit after the release", fixture.store.commit(&lease, &everything(1)?), LeaseLost)?;
    has_only(&*fixture.store, &lease, &[])?;
    Ok(fixture.store.claim(&rival(0))?)
}

pub(super) fn a_release_by_another_session_does_nothing(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fixture.store.release(&rival(0))?;
    fails("a claim", fixture.store.claim(&rival(1)), Busy)?;
    Ok(fixture.store.commit(&lease, &ChangeSet::default())?)
}

pub(super) fn of_claims_made_at_once_just_one_succeeds(fixture: &StoreFixture) -> Checked {
    const RIVALS: u32 = 4;
    let store = &*fixture.store;
    store.put_user(&User::new("ada"), Expected::Anything)?;
    for round in 0..10 {
        let leases: Vec<_> = (0..RIVALS).map(|n| rival(round * RIVALS + n)).collect();
        let results = at_once(RIVALS, |n| store.claim(&leases[n as usize]).map_err(|error| error.kind()));
        let count = |wanted| results.iter().filter(|result| **result == wanted).count();
        same("the claims granted and refused", (count(Ok(())), count(Err(Busy))), (1, leases.len() - 1))?;
        leases.iter().try_for_each(|lease| store.release(lease))?;
    }
    Ok(())
}
