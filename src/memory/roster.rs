//! The in-memory store's users: whose accounts are whose, who is due, and who has them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use crate::config::User;
use crate::record::{AccountId, ConnectorName, SessionId, Timestamp, UserId};
use crate::store::{
    ChangeSet, Expected, Holder, Lease, Schedule, Scope, StoreError, StoreErrorKind, SyncMark,
};

#[derive(Clone, Default)]
pub(super) struct Roster {
    members: BTreeMap<UserId, Member>,
    owners: HashMap<(ConnectorName, AccountId), UserId>,
    /// The enabled users.
    queue: BTreeSet<(Timestamp, UserId)>,
    /// The latest time that the clock has shown since it was last set back.
    latest: Option<Timestamp>,
}

#[derive(Clone)]
struct Member {
    user: User,
    schedule: Schedule,
    /// The earliest time that a mark has asked for since the last claim.
    asked: Option<Timestamp>,
    /// When they were added, or last given out or committed to.
    stamped: Timestamp,
}

fn accounts(user: &User) -> impl Iterator<Item = (ConnectorName, AccountId)> {
    user.accounts.iter().map(|account| (account.connector.clone(), account.id.clone()))
}

fn lost(lease: &Lease) -> StoreError {
    StoreError::new(StoreErrorKind::LeaseLost, format!("this session does not have user {:?}", lease.user))
}

impl Member {
    fn is_held_by(&self, session: SessionId) -> bool {
        self.schedule.holder.is_some_and(|holder| holder.session == session)
    }

    fn is_free(&self, now: Timestamp) -> bool {
        self.schedule.holder.is_none_or(|holder| holder.until <= now)
    }
}

impl Roster {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn user(&self, id: &UserId) -> Option<User> {
        self.members.get(id).map(|member| member.user.clone())
    }

    pub fn users(&self, after: Option<&UserId>, limit: usize) -> Vec<User> {
        let members = self.members.range::<UserId, _>((after.map_or(Unbounded, Excluded), Unbounded));
        members.take(limit).map(|(_, member)| member.user.clone()).collect()
    }

    pub fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Option<UserId> {
        self.owners.get(&(connector.clone(), account.clone())).cloned()
    }

    pub fn schedule(&self, id: &UserId) -> Option<Schedule> {
        self.members.get(id).map(|member| member.schedule.clone())
    }

    pub fn put(&mut self, user: &User, expected: Expected, now: Timestamp) -> Result<(), StoreError> {
        if !expected.admits(self.members.get(&user.id).map(|member| member.schedule.revision)) {
            return Err(StoreError::new(StoreErrorKind::Stale, format!("user {:?} has changed", user.id)));
        }
        let is_anothers = |account: &_| self.owners.get(account).is_some_and(|owner| *owner != user.id);
        if let Some((connector, account)) = accounts(user).find(is_anothers) {
            let why = format!("account {account:?} on {connector:?} is another user's");
            return Err(StoreError::new(StoreErrorKind::Refused, why));
        }
        let schedule = Schedule::new(0, now, None, Vec::new());
        let fresh = Member { user: user.clone(), schedule, asked: None, stamped: now };
        let mut member = self.take(&user.id).map_or(fresh, |old| Member { user: user.clone(), ..old });
        member.schedule.revision += 1;
        self.latest = self.latest.max(Some(now));
        self.owners.extend(accounts(user).map(|account| (account, user.id.clone())));
        self.members.insert(user.id.clone(), member);
        self.mark(&user.id, &Scope::all(), Duration::ZERO, now);
        Ok(())
    }

    pub fn remove(&mut self, id: &UserId) {
        self.take(id);
    }

    fn take(&mut self, id: &UserId) -> Option<Member> {
        let member = self.members.remove(id)?;
        accounts(&member.user).for_each(|account| _ = self.owners.remove(&account));
        self.queue.remove(&(member.schedule.due, id.clone()));
        Some(member)
    }

    /// Changes a member, and their place in the queue with it.
    fn change(&mut self, id: &UserId, change: impl FnOnce(&mut Member)) {
        let Some(member) = self.members.get_mut(id) else { return };
        self.queue.remove(&(member.schedule.due, id.clone()));
        change(member);
        self.queue.extend(member.user.enabled.then(|| (member.schedule.due, id.clone())));
    }

    /// Notes the time on a member. If the clock has been set back since the last note, their lease and their
    /// due time have as long to run from now as they had from then.
    fn stamp(&mut self, id: &UserId, now: Timestamp) {
        self.latest = self.latest.max(Some(now));
        self.change(id, |Member { schedule, stamped, .. }| {
            let rewound = |time: Timestamp| time.min(now + time.duration_since(*stamped));
            schedule.due = rewound(schedule.due);
            schedule.holder.iter_mut().for_each(|holder| holder.until = rewound(holder.until));
            *stamped = now;
        });
    }

    fn stamp_those_ahead(&mut self, now: Timestamp) {
        if self.latest > Some(now) {
            let ahead = self.members.iter().filter(|(_, member)| member.stamped > now);
            Vec::from_iter(ahead.map(|(id, _)| id.clone())).iter().for_each(|id| self.stamp(id, now));
            self.latest = Some(now);
        }
    }

    pub fn mark(&mut self, id: &UserId, scope: &Scope, within: Duration, now: Timestamp) {
        self.change(id, |Member { schedule, asked, .. }| {
            let by = now + within;
            (schedule.due, *asked) = (schedule.due.min(by), Some(asked.map_or(by, |asked| asked.min(by))));
            match schedule.marks.binary_search_by(|mark| mark.scope.cmp(scope)) {
                Ok(at) => {
                    schedule.marks[at] = SyncMark::new(scope.clone(), schedule.marks[at].times + 1, now)
                }
                Err(at) => schedule.marks.insert(at, SyncMark::new(scope.clone(), 1, now)),
            }
        });
    }

    pub fn dispatch(
        &mut self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
        now: Timestamp,
    ) -> Option<UserId> {
        self.stamp_those_ahead(now);
        let is_wanted = |member: &Member| {
            member.is_free(now) && member.user.accounts.iter().all(|it| !avoiding.contains(&it.connector))
        };
        let mut due = self.queue.iter().take_while(|(due, _)| *due <= now).map(|(_, id)| id);
        let id = due.find(|id| self.members.get(*id).is_some_and(is_wanted))?.clone();
        self.stamp(&id, now);
        self.members.get_mut(&id)?.schedule.holder = Some(Holder::new(ticket, None, now + duration));
        Some(id)
    }

    pub fn claim(&mut self, lease: &Lease, now: Timestamp) -> Result<(), StoreError> {
        self.stamp(&lease.user, now);
        let member = self.members.get_mut(&lease.user).ok_or_else(|| lost(lease))?;
        match lease.ticket {
            _ if member.is_held_by(lease.session) => {}
            Some(ticket) if member.is_held_by(ticket) => {}
            Some(_) => return Err(lost(lease)),
            None if member.is_free(now) => {}
            None => {
                let why = format!("another session has user {:?}", lease.user);
                return Err(StoreError::new(StoreErrorKind::Busy, why));
            }
        }
        member.schedule.holder = Some(Holder::new(lease.session, Some(now), now + lease.duration));
        member.asked = None;
        Ok(())
    }

    pub fn release(&mut self, lease: &Lease) {
        if let Some(member) = self.members.get_mut(&lease.user) {
            member.schedule.holder.take_if(|holder| holder.session == lease.session);
        }
    }

    /// Fails unless the lease's session may commit.
    pub fn fence(&self, lease: &Lease) -> Result<(), StoreError> {
        let holder = self.members.get(&lease.user).filter(|member| member.is_held_by(lease.session));
        holder.map(drop).ok_or_else(|| lost(lease))
    }

    /// Its part of a commit that has passed the fence.
    pub fn commit(&mut self, lease: &Lease, changes: &ChangeSet, now: Timestamp) {
        self.stamp(&lease.user, now);
        self.change(&lease.user, |Member { schedule, asked, .. }| {
            schedule.holder.iter_mut().for_each(|holder| holder.until = now + lease.duration);
            let is_served = |mark: &SyncMark| {
                changes.served.iter().any(|served| served.scope == mark.scope && served.times == mark.times)
            };
            schedule.marks.retain(|mark| !is_served(mark));
            if let Some(wait) = changes.due_in {
                schedule.due = asked.map_or(now + wait, |asked| asked.min(now + wait));
            }
        });
    }
}
