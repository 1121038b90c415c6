//! A ledger as it is committed: a document for each account and each context, and a head for the rest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::document::{Format, is_default};
use super::ledger::Unsplit;
use super::{AccountState, ContextId, ContextState, ContextSummary, Edits, Ledger};
use crate::record::{AccountId, ConnectorName, Timestamp};

/// The parts of a [`Ledger`] that a commit changes.
///
/// A store keeps each part as a document, and [joins](LedgerHead::join) them when it is asked for the ledger. Or
/// it keeps the ledger whole, and [applies](Self::apply_to) the changes to that.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LedgerChanges {
    /// The new head. A user's first changes always have one.
    pub head: Option<LedgerHead>,
    /// Accounts, by their [keys](StoredAccount::key).
    pub accounts: Edits<(ConnectorName, AccountId), StoredAccount>,
    /// Contexts, by their ids.
    pub contexts: Edits<ContextId, StoredContext>,
}

/// The part of a ledger that is about no one account or context.
///
/// A whole ledger's document reads as a head too. The next changes to that ledger then bring all of its parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LedgerHead(Ledger);

/// The part of a ledger that is about one account.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAccount {
    #[serde(rename = "format")]
    format: Format,
    #[serde(rename = "account")]
    state: AccountState,
}

/// The part of a ledger that is about one context.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredContext {
    #[serde(rename = "format")]
    format: Format,
    #[serde(rename = "context")]
    state: ContextState,
    /// A copy of its account's, for the summary alone.
    #[serde(rename = "parked", default, skip_serializing_if = "is_default")]
    parked: Option<String>,
}

fn account_key(state: &AccountState) -> (ConnectorName, AccountId) {
    (state.connector.clone(), state.account.clone())
}

fn context_key(state: &ContextState) -> ContextId {
    state.id
}

/// The keys that only `old` has, and the items of `new` that `old` lacks or that `is_stored` denies.
fn compare<'a, T, K: Ord>(
    old: &[T],
    new: &'a [T],
    key: fn(&T) -> K,
    is_stored: impl Fn(&T, &T) -> bool,
) -> (Vec<K>, impl Iterator<Item = &'a T>) {
    let mut old = BTreeMap::from_iter(old.iter().map(|item| (key(item), item)));
    let changed = new.iter().filter(|new| !old.remove(&key(new)).is_some_and(|old| is_stored(old, new)));
    let changed = Vec::from_iter(changed);
    (old.into_keys().collect(), changed.into_iter())
}

/// Leaves the list in the order of its keys, so that a session finds the same in every store.
fn edit<T, K: Ord>(list: &mut Vec<T>, key: fn(&T) -> K, removed: &[K], put: impl Iterator<Item = T>) {
    list.retain(|item| !removed.contains(&key(item)));
    list.sort_by_key(key);
    for item in put {
        match list.binary_search_by_key(&key(&item), key) {
            Ok(at) => list[at] = item,
            Err(at) => list.insert(at, item),
        }
    }
}

impl LedgerChanges {
    /// Makes `stored`, which is the ledger as the store has it, the same as `current`. Returns what the store
    /// must be given to follow.
    pub(crate) fn advance(stored: &mut Ledger, current: &Ledger) -> Self {
        let is_split = !stored.unsplit.0;
        let head = LedgerHead::of(current);
        let is_head_stored = is_split && *stored != Ledger::default() && LedgerHead::of(stored).0 == head.0;

        let (removed, changed) =
            compare(&stored.accounts, &current.accounts, account_key, |old, new| is_split && old == new);
        let put = changed.map(|state| StoredAccount { format: Format, state: state.clone() }).collect();
        let accounts = Edits { removed, put };

        let (removed, changed) = compare(&stored.contexts, &current.contexts, context_key, |old, new| {
            is_split && old == new && stored.parked(old) == current.parked(new)
        });
        let part = |state: &ContextState| StoredContext {
            format: Format,
            state: state.clone(),
            parked: current.parked(state).map(String::from),
        };
        let contexts = Edits { removed, put: changed.map(part).collect() };

        *stored = Ledger { unsplit: Unsplit(false), ..current.clone() };
        Self { head: (!is_head_stored).then_some(head), accounts, contexts }
    }

    /// Changes a ledger that is kept whole. A user who has none yet starts with the default.
    pub fn apply_to(&self, ledger: &mut Ledger) {
        if let Some(LedgerHead(head)) = &self.head {
            let (accounts, contexts) =
                (std::mem::take(&mut ledger.accounts), std::mem::take(&mut ledger.contexts));
            *ledger = Ledger { accounts, contexts, ..head.clone() };
        }
        let (accounts, contexts) = (&self.accounts, &self.contexts);
        edit(
            &mut ledger.accounts,
            account_key,
            &accounts.removed,
            accounts.put.iter().map(|it| it.state.clone()),
        );
        edit(
            &mut ledger.contexts,
            context_key,
            &contexts.removed,
            contexts.put.iter().map(|it| it.state.clone()),
        );
    }
}

impl LedgerHead {
    fn of(ledger: &Ledger) -> Self {
        Self(Ledger {
            format: Format,
            accounts: Vec::new(),
            contexts: Vec::new(),
            filled: ledger.filled.clone(),
            handover: ledger.handover.clone(),
            unsplit: Unsplit(false),
            ..*ledger
        })
    }

    /// See [`Ledger::last_good_sync`].
    pub fn last_good_sync(&self) -> Option<Timestamp> {
        self.0.last_good_sync()
    }

    /// The ledger that has this head and these parts, which may come in any order.
    pub fn join(self, accounts: Vec<StoredAccount>, contexts: Vec<StoredContext>) -> Ledger {
        let Self(mut ledger) = self;
        ledger.unsplit = Unsplit(!ledger.accounts.is_empty() || !ledger.contexts.is_empty());
        edit(&mut ledger.accounts, account_key, &[], accounts.into_iter().map(|it| it.state));
        edit(&mut ledger.contexts, context_key, &[], contexts.into_iter().map(|it| it.state));
        ledger
    }
}

impl StoredAccount {
    /// Its connector and its id, which no other account of the ledger has.
    pub fn key(&self) -> (ConnectorName, AccountId) {
        account_key(&self.state)
    }
}

impl StoredContext {
    /// Its id, and what an administrator is shown of it.
    pub fn summary(&self) -> ContextSummary<'_> {
        ContextSummary::new(&self.state, self.parked.as_deref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Contexts 1 and 2 are on one account, and 3 is on another.
    fn ledger() -> Ledger {
        let account = |name: &str| AccountState { connector: name.into(), ..AccountState::default() };
        let context = |(id, name): (u32, &str)| ContextState {
            id: ContextId(id),
            connector: name.into(),
            ..ContextState::default()
        };
        Ledger {
            accounts: ["crm", "phone"].map(account).into(),
            contexts: [(1, "crm"), (2, "crm"), (3, "phone")].map(context).into(),
            ..Ledger::default()
        }
    }

    /// Whether the head is written, how many accounts are, and which contexts.
    fn written(stored: &mut Ledger, change: impl FnOnce(&mut Ledger)) -> (bool, usize, Vec<u32>) {
        let (mut whole, mut current) = (stored.clone(), stored.clone());
        change(&mut current);
        let changes = LedgerChanges::advance(stored, &current);
        changes.apply_to(&mut whole);
        assert_eq!([&whole, &*stored], [&current; 2]);
        let contexts = changes.contexts.put.iter().map(|it| it.summary().id.0).collect();
        (changes.head.is_some(), changes.accounts.put.len(), contexts)
    }

    #[test]
    fn only_the_parts_that_changed_are_written() {
        let stored = &mut Ledger::default();
        assert_eq!(written(stored, |it| *it = ledger()), (true, 2, vec![1, 2, 3]));
        assert_eq!(written(stored, |it| it.contexts[1].error = Some("down".into())), (false, 0, vec![2]));
        assert_eq!(written(stored, |it| it.accounts[0].data = Some("token".into())), (false, 1, vec![]));
        assert_eq!(written(stored, |it| it.accounts[0].parked = Some("why".into())), (false, 1, vec![1, 2]));
        assert_eq!(written(stored, |it| it.latest = Some(Timestamp::EPOCH)), (true, 0, vec![]));
        assert_eq!(written(stored, |it| _ = it.contexts.remove(0)), (false, 0, vec![]));
    }

    #[test]
    fn a_ledger_that_was_stored_whole_is_split_by_its_first_change() {
        let stored = &mut LedgerHead(ledger()).join(Vec::new(), Vec::new());
        assert_eq!(*stored, ledger());
        assert_eq!(written(stored, |it| _ = it.contexts.remove(0)), (true, 2, vec![2, 3]));
        assert_eq!(written(stored, |it| it.contexts[1].error = Some("down".into())), (false, 0, vec![3]));
    }
}
