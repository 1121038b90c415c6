//! Comparing a store with the one in memory, by everything that can be asked of it.

use std::collections::BTreeMap;

use super::StoreFixture;
use super::samples::{BOOK, CRM, PHONE, changes, entry, id, link, rowless, time};
use crate::store::{
    ChangeSet, Dispatcher, Entry, EntryChange, Expected, JournalQuery, Key, Lease, Lookup, Mark,
    UserDirectory,
};
use crate::testkit::conformance::suite::{Checked, same};
use crate::{MemoryStore, RowId, StateStore, User};

/// Entries, rows and keys are numbered below this wherever stores are compared.
const FEW: u32 = 12;

/// A memory store in which the lease's user has had these commits.
fn reference(lease: &Lease, commits: &[&ChangeSet]) -> Checked<MemoryStore> {
    let store = MemoryStore::new();
    store.put_user(&User::new(&lease.user), Expected::Anything)?;
    store.claim(lease)?;
    commits.iter().try_for_each(|changes| store.commit(lease, changes))?;
    Ok(store)
}

/// Fails unless the store has just these commits for the lease's user.
pub(super) fn has_only(store: &dyn StateStore, lease: &Lease, commits: &[&ChangeSet]) -> Checked {
    agree(store, &reference(lease, commits)?, lease)
}

fn agree(store: &dyn StateStore, reference: &dyn StateStore, lease: &Lease) -> Checked {
    let (user, after, limit) = (&lease.user, None, 100);
    let ids: Vec<_> = (0..FEW).map(id).collect();
    let rows: Vec<RowId> = (0..FEW).map(|n| format!("row {n}").into()).collect();
    let keys: Vec<_> = (0..4).map(Key).collect();
    let mut lookups = vec![Lookup::Ids(&ids), Lookup::Collection { collection: BOOK, after, limit }];
    for keys in keys.chunks(1).chain([&keys[..]]) {
        lookups.push(Lookup::Referring { keys, after, limit });
        lookups.extend([None, Some(CRM)].map(|lacking| Lookup::Keys { keys, lacking, limit_each: 2 }));
    }
    for context in [CRM, PHONE] {
        lookups.extend(rows.chunks(4).map(|rows| Lookup::Rows { context, rows }));
        lookups.push(Lookup::Due { context, by: time(5), after: None, limit });
        for &mark in Mark::ALL {
            lookups.push(Lookup::Marked { context, mark, after, limit });
            let what = format!("the count of {mark:?} in {context:?}");
            same(&what, store.count(user, context, mark)?, reference.count(user, context, mark)?)?;
        }
        same(
            "the rows",
            store.rows(user, context, None, limit)?,
            reference.rows(user, context, None, limit)?,
        )?;
        same("the sync state", store.sync_state(user, context)?, reference.sync_state(user, context)?)?;
    }
    for lookup in &lookups {
        same(
            &format!("the entries for {lookup:?}"),
            store.load(user, lookup)?,
            reference.load(user, lookup)?,
        )?;
    }
    let events = |store: &dyn StateStore| -> Checked<Vec<_>> {
        Ok(store.journal(user, &JournalQuery::first(limit))?.into_iter().map(|(_, event)| event).collect())
    };
    same("the journal", events(store)?, events(reference)?)?;
    same("the ledger", store.ledger(user)?, reference.ledger(user)?)?;
    same("the history", store.history(user, limit)?, reference.history(user, limit)?)
}

/// A fixed sequence of numbers that look random.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as u32 % bound
    }

    fn keys(&mut self) -> Vec<i64> {
        (0..4).filter(|_| self.below(3) == 0).collect()
    }

    fn entry(&mut self, n: u32) -> Checked<Entry> {
        let mut sample = entry(n).keys(&self.keys()).references(&self.keys());
        for context in [CRM, PHONE] {
            // Mostly its own row, so that links change in place; sometimes another's, to be refused.
            let row = format!("row {}", if self.below(5) == 0 { self.below(FEW) } else { n });
            let drawn = match (self.below(8), Mark::ALL.get(self.below(20) as usize)) {
                (0, _) => continue,
                (1, _) => rowless(context),
                (2, _) => link(context, &row).gone(),
                (_, mark) => link(context, &row)
                    .version(&self.below(2).to_string())
                    .marked(*mark.unwrap_or(&Mark::Linked)),
            };
            sample = sample.link(if self.below(2) == 0 { drawn.due(self.below(8).into()) } else { drawn });
        }
        sample.build()
    }
}

pub(super) fn after_any_changes_every_index_agrees_with_the_memory_store(fixture: &StoreFixture) -> Checked {
    let lease = fixture.begin("ada")?;
    let (reference, mut dice) = (reference(&lease, &[])?, Dice(1));
    for _ in 0..120 {
        let mut drawn = BTreeMap::new();
        for _ in 0..=dice.below(3) {
            let n = dice.below(FEW);
            let change = match (reference.load(&lease.user, &Lookup::Ids(&[id(n)]))?.pop(), dice.below(6)) {
                (None, _) => EntryChange::add(dice.entry(n)?),
                (Some(before), 0) => EntryChange::remove(before),
                (Some(before), _) => EntryChange::replace(before, dice.entry(n)?),
            };
            drawn.insert(n, change);
        }
        let changes = changes(|changes| changes.entries = drawn.into_values().collect());
        let commit = |store: &dyn StateStore| store.commit(&lease, &changes).map_err(|error| error.kind());
        same("the result of a commit", commit(&*fixture.store), commit(&reference))?;
        agree(&*fixture.store, &reference, &lease)?;
    }
    Ok(())
}
