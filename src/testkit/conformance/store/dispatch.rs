//! Clauses about due times, sync-now marks and tickets.

use std::time::Duration;

use super::StoreFixture;
use super::fixture::{at_once, fails};
use super::leases::rival;
use super::samples::{AWKWARD, changes, id, session};
use crate::store::StoreErrorKind::{Busy, LeaseLost};
use crate::store::{ChangeSet, Expected, Key, Lease, Schedule, Scope, Sharer};
use crate::testkit::Violation;
use crate::testkit::conformance::suite::{Checked, same};
use crate::{ConnectorName, User, UserId};

const HOUR: Duration = Duration::from_hours(1);
const NOW: Duration = Duration::ZERO;

impl StoreFixture {
    fn schedule(&self, user: &str) -> Checked<Schedule> {
        self.store.schedule(&user.into())?.ok_or_else(|| Violation::new(format!("{user} has no schedule")))
    }

    fn marks(&self, user: &str) -> Checked<Vec<(Scope, u64)>> {
        Ok(self.schedule(user)?.marks.into_iter().map(|mark| (mark.scope, mark.times)).collect())
    }

    /// Ends a session that has served the marks that there are now.
    fn end(&self, lease: &Lease, due_in: Duration) -> Checked {
        let served = self.schedule(lease.user.as_str())?.marks;
        self.store.commit(lease, &changes(|c| (c.served, c.due_in) = (served, Some(due_in))))?;
        Ok(self.store.release(lease)?)
    }

    /// Adds a user who has no marks, and is not due for an hour.
    fn idle(&self, user: &str) -> Checked {
        self.end(&self.begin(user)?, HOUR)
    }

    fn mark(&self, user: &str, within: Duration) -> Checked {
        Ok(self.store.mark(&user.into(), &Scope::of(&["crm"]), within)?)
    }

    /// Fails unless dispatching, until nobody is left, gives these users in this order.
    fn dispatches(&self, what: &str, avoiding: &[ConnectorName], expected: &[&str]) -> Checked {
        let mut given = Vec::new();
        while given.len() <= expected.len()
            && let Some(user) = self.store.dispatch(session(500 + given.len() as u32), HOUR, avoiding)?
        {
            given.push(user);
        }
        same(&format!("the users dispatched {what}"), given, expected)
    }
}

pub(super) fn putting_a_user_marks_them_and_makes_them_due(fixture: &StoreFixture) -> Checked {
    fixture.idle("ada")?;
    fixture.dispatches("while idle", &[], &[])?;
    fixture.put(&User::new("ada"))?;
    same("the marks", fixture.marks("ada")?, [(Scope::all(), 1)])?;
    fixture.dispatches("after a put", &[], &["ada"])
}

pub(super) fn a_commit_says_when_its_user_is_next_due(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fixture.store.commit(&lease, &changes(|changes| changes.due_in = Some(fixture.term)))?;
    fixture.store.commit(&lease, &ChangeSet::default())?;
    fixture.store.release(&lease)?;
    fixture.wait(2);
    fixture.dispatches("half-way there", &[], &[])?;
    fixture.wait(3);
    fixture.dispatches("afterwards", &[], &["ada"])
}

pub(super) fn those_due_longest_are_dispatched_first(fixture: &StoreFixture) -> Checked {
    ["ada", "bob", "cy", "dee"].into_iter().try_for_each(|user| fixture.idle(user))?;
    for user in ["cy", "ada", "dee", "cy"] {
        fixture.mark(user, NOW)?;
        fixture.wait(1);
    }
    fixture.dispatches("in turn", &[], &["cy", "ada", "dee"])
}

pub(super) fn a_disabled_user_is_dispatched_too_but_is_not_in_the_queue(fixture: &StoreFixture) -> Checked {
    let mut ada = User::new("ada");
    ada.enabled = false;
    fixture.put(&ada)?;
    same("those who wait", fixture.store.queue()?.waiting, 0)?;
    fixture.dispatches("while disabled", &[], &["ada"])
}

pub(super) fn the_queue_counts_those_who_are_due(fixture: &StoreFixture) -> Checked {
    fixture.idle("ada")?;
    fixture.begin("bob")?;
    ["cy", "dee"].into_iter().try_for_each(|user| fixture.put(&User::new(user)))?;
    fixture.wait(2);
    let queue = fixture.store.queue()?;
    same("those who wait, and those who run", (queue.waiting, queue.running), (2, 1))?;
    same("whether the longest wait is as long as it was", queue.longest_wait >= fixture.term / 4, true)
}

pub(super) fn shares_are_found_across_users_until_they_or_their_users_go(fixture: &StoreFixture) -> Checked {
    let ([low, high], [ada, bob]) =
        ([Key(i64::MIN), Key(7)], [fixture.begin("ada")?, fixture.begin(AWKWARD)?]);
    let finds = |what: &str, expected: &[(Key, &str, u32)]| {
        let mut found = fixture.store.sharers(&[high, low, high, Key(0)])?;
        found.sort();
        same(
            what,
            found,
            Vec::from_iter(expected.iter().map(|(key, user, n)| Sharer::new(*key, *user, id(*n)))),
        )
    };
    fixture
        .store
        .commit(&ada, &changes(|it| it.shares.put = vec![(low, id(1)), (high, id(1)), (high, id(2))]))?;
    fixture.store.commit(&bob, &changes(|it| it.shares.put = vec![(high, id(1))]))?;
    finds("the sharers", &[(low, "ada", 1), (high, AWKWARD, 1), (high, "ada", 1), (high, "ada", 2)])?;
    fixture.store.commit(&ada, &changes(|it| it.shares.removed = vec![(high, id(1))]))?;
    finds("the sharers after a removal", &[(low, "ada", 1), (high, AWKWARD, 1), (high, "ada", 2)])?;
    fixture.store.remove_user(&ada.user)?;
    finds("the sharers without a user", &[(high, AWKWARD, 1)])
}

pub(super) fn users_of_a_connector_to_avoid_are_passed_over(fixture: &StoreFixture) -> Checked {
    fixture.put(&User::new("ada").account("crm", "ada").account(AWKWARD, "ada"))?;
    fixture.wait(1);
    fixture.put(&User::new("bob").account("crm", "bob"))?;
    fixture.dispatches("with one connector avoided", &["phone".into(), AWKWARD.into()], &["bob"])?;
    fixture.dispatches("with none avoided", &[], &["ada"])
}

pub(super) fn a_user_is_dispatched_again_once_a_lease_has_run_out(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin_briefly()?;
    fixture.mark("ada", NOW)?;
    fixture.dispatches("during a session", &[], &[])?;
    fixture.wait(5);
    same(
        "the user taken over",
        fixture.store.dispatch(session(2), fixture.term, &[])?,
        Some(lease.user.clone()),
    )?;
    fails("the old session's commit", fixture.store.commit(&lease, &ChangeSet::default()), LeaseLost)?;
    fails("a claim without the ticket", fixture.store.claim(&rival(0)), Busy)?;
    fixture.wait(5);
    fixture.dispatches("after the ticket ran out", &[], &["ada"])
}

pub(super) fn a_ticket_admits_one_session(fixture: &StoreFixture) -> Checked {
    fixture.put(&User::new("ada"))?;
    fixture.store.dispatch(session(1), HOUR, &[])?;
    let [first, second] = [0, 1].map(|n| rival(n).with_ticket(session(1)));
    fails("a claim with another ticket", fixture.store.claim(&rival(2).with_ticket(session(2))), LeaseLost)?;
    fixture.store.claim(&first)?;
    fixture.store.claim(&first)?;
    fails("a second session's claim", fixture.store.claim(&second), LeaseLost)?;
    fixture.store.release(&first)?;
    fails("that claim once the first has ended", fixture.store.claim(&second), LeaseLost)
}

pub(super) fn a_schedule_tells_dispatched_from_running_and_ended(fixture: &StoreFixture) -> Checked {
    let holder = || -> Checked<_> {
        let holder = fixture.schedule("ada")?.holder;
        Ok(holder.map(|it| (it.session, it.started.map(|started| it.until.duration_since(started)))))
    };
    let lease = rival(0).with_ticket(session(1));
    fixture.put(&User::new("ada"))?;
    fixture.store.dispatch(session(1), HOUR, &[])?;
    same("the holder and its lease when dispatched", holder()?, Some((session(1), None)))?;
    fixture.store.claim(&lease)?;
    same("the holder and its lease when running", holder()?, Some((lease.session, Some(lease.duration))))?;
    fixture.store.release(&lease)?;
    same("the holder when ended", holder()?, None)
}

pub(super) fn a_mark_only_ever_brings_the_due_time_forward(fixture: &StoreFixture) -> Checked {
    fixture.idle("ada")?;
    fixture.mark("ada", fixture.term)?;
    fixture.mark("ada", HOUR * 2)?;
    fixture.mark("nobody", NOW)?;
    fixture.wait(2);
    fixture.dispatches("half-way there", &[], &[])?;
    fixture.wait(3);
    fixture.dispatches("afterwards", &[], &["ada"])
}

pub(super) fn marks_of_one_scope_are_counted_as_one(fixture: &StoreFixture) -> Checked {
    let [lower, upper, odd] = ["crm", "Crm", AWKWARD].map(|name| Scope::of(&[name]));
    fixture.idle("ada")?;
    for scope in [&lower, &odd, &upper, &lower, &lower] {
        fixture.store.mark(&"ada".into(), scope, NOW)?;
    }
    same("the marks", fixture.marks("ada")?, [(upper, 1), (odd, 1), (lower, 3)])
}

pub(super) fn a_mark_that_was_set_again_is_not_served(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    fixture.mark("ada", NOW)?;
    let served = fixture.schedule("ada")?.marks;
    fixture.mark("ada", NOW)?;
    fixture.store.commit(&lease, &changes(|changes| changes.served = served))?;
    same("the marks", fixture.marks("ada")?, [(Scope::of(&["crm"]), 2)])
}

pub(super) fn a_mark_since_the_claim_outweighs_the_sessions_due_time(fixture: &StoreFixture) -> Checked {
    let (ada, bob) = (fixture.begin("ada")?, fixture.begin("bob")?);
    fixture.mark("ada", NOW)?;
    // Bob keeps the mark from before his claim, as after a session that failed.
    for lease in [ada, bob] {
        fixture.store.commit(&lease, &changes(|changes| changes.due_in = Some(HOUR)))?;
        fixture.store.release(&lease)?;
    }
    fixture.dispatches("after their sessions", &[], &["ada"])
}

pub(super) fn dispatches_made_at_once_give_each_user_once(fixture: &StoreFixture) -> Checked {
    let (store, mut users) = (&*fixture.store, Vec::from_iter((10..34).map(|n| UserId::from(n.to_string()))));
    users.iter().try_for_each(|id| store.put_user(&User::new(id), Expected::Absent))?;
    let mut given = Vec::new();
    for round in 0..8 {
        for user in at_once(4, |n| store.dispatch(session(round * 4 + n), HOUR, &[])) {
            given.extend(user?);
        }
    }
    given.sort();
    users.sort();
    same("the users dispatched", given, users)
}
