//! A dispatcher in memory: whose accounts are whose, who is due, and who has them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;

use super::{
    ChangeSet, Dispatcher, Expected, Key, Lease, LeaseError, LeaseState, Queue, Schedule, Scope, Sharer,
    StoreError, StoreErrorKind, SyncMark, UserDirectory,
};
use crate::config::User;
use crate::host::Clock;
use crate::record::{AccountId, ConnectorName, RecordId, SessionId, Timestamp, UserId};

pub(crate) struct Roster {
    members: Mutex<Members>,
    clock: Arc<dyn Clock>,
}

#[derive(Clone, Default)]
struct Members {
    by_id: BTreeMap<UserId, Member>,
    owners: HashMap<(ConnectorName, AccountId), UserId>,
    queue: BTreeSet<(Timestamp, UserId)>,
    shares: BTreeMap<Key, BTreeSet<(UserId, RecordId)>>,
    /// No user is stamped later than this.
    latest: Option<Timestamp>,
}

#[derive(Clone)]
struct Member {
    user: User,
    revision: u64,
    lease: LeaseState,
    /// In the order of their scopes.
    marks: Vec<SyncMark>,
}

fn accounts(user: &User) -> impl Iterator<Item = (ConnectorName, AccountId)> {
    user.accounts.iter().map(|account| (account.connector.clone(), account.id.clone()))
}

impl Member {
    fn mark(&mut self, scope: &Scope, within: Duration, now: Timestamp) {
        self.lease.hasten(now + within);
        match self.marks.binary_search_by(|mark| mark.scope.cmp(scope)) {
            Ok(at) => self.marks[at] = SyncMark::new(scope.clone(), self.marks[at].times + 1, now),
            Err(at) => self.marks.insert(at, SyncMark::new(scope.clone(), 1, now)),
        }
    }
}

impl Members {
    fn take(&mut self, id: &UserId) -> Option<Member> {
        let member = self.by_id.remove(id)?;
        accounts(&member.user).for_each(|account| _ = self.owners.remove(&account));
        self.queue.remove(&(member.lease.due, id.clone()));
        Some(member)
    }

    /// Changes a member, and their place in the queue with it.
    fn change<T>(&mut self, id: &UserId, change: impl FnOnce(&mut Member) -> T) -> Option<T> {
        let member = self.by_id.get_mut(id)?;
        self.queue.remove(&(member.lease.due, id.clone()));
        let answer = change(member);
        self.queue.insert((member.lease.due, id.clone()));
        self.latest = self.latest.max(Some(member.lease.stamped));
        Some(answer)
    }

    fn add_shares(&mut self, user: &UserId, shares: &[(Key, RecordId)]) {
        for (key, entry) in shares {
            self.shares.entry(*key).or_default().insert((user.clone(), *entry));
        }
    }

    fn stamp_those_ahead(&mut self, now: Timestamp) {
        if self.latest > Some(now) {
            let ahead = self.by_id.iter().filter(|(_, member)| member.lease.stamped > now);
            for id in Vec::from_iter(ahead.map(|(id, _)| id.clone())) {
                self.change(&id, |member| member.lease.stamp(now));
            }
            self.latest = Some(now);
        }
    }
}

impl Roster {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { members: Mutex::default(), clock }
    }

    /// A panic in a store's commit has changed no member.
    fn members(&self) -> MutexGuard<'_, Members> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn len(&self) -> usize {
        self.members().by_id.len()
    }

    pub fn add_shares(&self, user: &UserId, shares: &[(Key, RecordId)]) {
        self.members().add_shares(user, shares);
    }

    /// A separate roster with the same users, and what `copy` makes of their state at that moment.
    pub fn snapshot<T>(&self, copy: impl FnOnce() -> T) -> (Self, T) {
        let members = self.members();
        (Self { members: Mutex::new(members.clone()), clock: self.clock.clone() }, copy())
    }

    /// Calls `write` if the lease's session may commit. Nobody can take the user over meanwhile.
    pub fn commit(
        &self,
        lease: &Lease,
        changes: &ChangeSet,
        write: impl FnOnce() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut members = self.members();
        let member = members.by_id.get(&lease.user).ok_or_else(|| LeaseError::Lost(lease.user.clone()))?;
        let mut renewed = member.lease;
        renewed.commit(lease, changes.due_in, self.clock.now())?;
        write()?;
        for (key, entry) in &changes.shares.removed {
            if let Entry::Occupied(mut sharers) = members.shares.entry(*key) {
                sharers.get_mut().remove(&(lease.user.clone(), *entry));
                sharers.get().is_empty().then(|| sharers.remove());
            }
        }
        members.add_shares(&lease.user, &changes.shares.put);
        let is_served = |mark: &SyncMark| {
            changes.served.iter().any(|served| served.scope == mark.scope && served.times == mark.times)
        };
        members.change(&lease.user, |member| {
            member.lease = renewed;
            member.marks.retain(|mark| !is_served(mark));
        });
        Ok(())
    }

    /// Drops a user once `erase` has dropped their state. No commit can come in between.
    pub fn remove(
        &self,
        id: &UserId,
        erase: impl FnOnce() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut members = self.members();
        erase()?;
        members.take(id);
        members.shares.retain(|_, sharers| {
            sharers.retain(|(user, _)| user != id);
            !sharers.is_empty()
        });
        Ok(())
    }
}

impl UserDirectory for Roster {
    fn put_user(&self, user: &User, expected: Expected) -> Result<(), StoreError> {
        let (mut members, now) = (self.members(), self.clock.now());
        if !expected.admits(members.by_id.get(&user.id).map(|member| member.revision)) {
            return Err(StoreError::new(StoreErrorKind::Stale, format!("user {:?} has changed", user.id)));
        }
        let is_anothers = |account: &_| members.owners.get(account).is_some_and(|owner| *owner != user.id);
        if let Some((connector, account)) = accounts(user).find(is_anothers) {
            let why = format!("account {account:?} on {connector:?} is another user's");
            return Err(StoreError::new(StoreErrorKind::Refused, why));
        }
        let member = match members.take(&user.id) {
            Some(old) => Member { user: user.clone(), revision: old.revision + 1, ..old },
            None => {
                Member { user: user.clone(), revision: 1, lease: LeaseState::new(now), marks: Vec::new() }
            }
        };
        members.owners.extend(accounts(user).map(|account| (account, user.id.clone())));
        members.by_id.insert(user.id.clone(), member);
        members.change(&user.id, |member| member.mark(&Scope::all(), Duration::ZERO, now));
        Ok(())
    }

    fn user(&self, id: &UserId) -> Result<Option<User>, StoreError> {
        Ok(self.members().by_id.get(id).map(|member| member.user.clone()))
    }

    fn users(&self, after: Option<&UserId>, limit: usize) -> Result<Vec<User>, StoreError> {
        let members = self.members();
        let page = members.by_id.range::<UserId, _>((after.map_or(Unbounded, Excluded), Unbounded));
        Ok(page.take(limit).map(|(_, member)| member.user.clone()).collect())
    }

    fn owner(&self, connector: &ConnectorName, account: &AccountId) -> Result<Option<UserId>, StoreError> {
        Ok(self.members().owners.get(&(connector.clone(), account.clone())).cloned())
    }
}

impl Dispatcher for Roster {
    fn schedule(&self, user: &UserId) -> Result<Option<Schedule>, StoreError> {
        let schedule =
            |it: &Member| Schedule::new(it.revision, it.lease.due, it.lease.holder, it.marks.clone());
        Ok(self.members().by_id.get(user).map(schedule))
    }

    fn mark(&self, user: &UserId, scope: &Scope, within: Duration) -> Result<(), StoreError> {
        self.members().change(user, |member| member.mark(scope, within, self.clock.now()));
        Ok(())
    }

    fn dispatch(
        &self,
        ticket: SessionId,
        duration: Duration,
        avoiding: &[ConnectorName],
    ) -> Result<Option<UserId>, StoreError> {
        let (mut members, now) = (self.members(), self.clock.now());
        members.stamp_those_ahead(now);
        let is_wanted = |member: &Member| {
            member.lease.is_free(now)
                && member.user.accounts.iter().all(|it| !avoiding.contains(&it.connector))
        };
        let mut due = members.queue.iter().take_while(|(due, _)| *due <= now).map(|(_, id)| id);
        let next = due.find(|id| members.by_id.get(*id).is_some_and(is_wanted)).cloned();
        Ok(next.inspect(|id| _ = members.change(id, |member| member.lease.dispatch(ticket, duration, now))))
    }

    fn claim(&self, lease: &Lease) -> Result<(), StoreError> {
        let claimed =
            self.members().change(&lease.user, |member| member.lease.claim(lease, self.clock.now()));
        Ok(claimed.unwrap_or_else(|| Err(LeaseError::Lost(lease.user.clone())))?)
    }

    fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.members().change(&lease.user, |member| member.lease.release(lease));
        Ok(())
    }

    fn queue(&self) -> Result<Queue, StoreError> {
        let (members, now, mut queue) = (self.members(), self.clock.now(), Queue::default());
        let due = members.queue.iter().take_while(|(due, _)| *due <= now);
        for member in due.filter_map(|(_, id)| members.by_id.get(id)).filter(|member| member.user.enabled) {
            if member.lease.is_free(now) {
                queue.waiting += 1;
                queue.longest_wait = queue.longest_wait.max(now.duration_since(member.lease.due));
            } else {
                queue.running += 1;
            }
        }
        Ok(queue)
    }

    fn sharers(&self, keys: &[Key]) -> Result<Vec<Sharer>, StoreError> {
        let (members, mut found) = (self.members(), Vec::new());
        for key in BTreeSet::from_iter(keys) {
            let sharers = members.shares.get(key).into_iter().flatten();
            found.extend(sharers.map(|(user, entry)| Sharer::new(*key, user, *entry)));
        }
        Ok(found)
    }
}
