//! Each context's [`Counts`] as committed, which answer the look-ups that would find nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::record::Timestamp;
use crate::store::{ContextId, Counts, Entry, EntryChange, Ledger, Lookup, Pile};

/// It is kept apart from the ledger, since what a look-up teaches is not worth a commit of its own.
#[derive(Default)]
pub struct Tally(RefCell<BTreeMap<ContextId, Counts>>);

impl Tally {
    pub fn of(ledger: &Ledger) -> Self {
        Self(RefCell::new(ledger.contexts.iter().map(|state| (state.id, state.counts.clone())).collect()))
    }

    pub fn get(&self, context: ContextId, pile: Pile) -> Option<u64> {
        self.0.borrow().get(&context)?.get(pile)
    }

    pub fn learn(&self, context: ContextId, pile: Pile, count: u64) {
        self.0.borrow_mut().entry(context).or_default().learn(pile, count);
    }

    pub fn finds_nothing(&self, lookup: &Lookup<'_>) -> bool {
        match *lookup {
            Lookup::Ids(ids) => ids.is_empty(),
            Lookup::Rows { rows, .. } => rows.is_empty(),
            Lookup::Keys { keys, .. } | Lookup::Referring { keys, .. } => keys.is_empty(),
            Lookup::Marked { context, mark, .. } => self.get(context, mark.into()) == Some(0),
            Lookup::Due { context, .. } => self.get(context, Pile::DUE) == Some(0),
            Lookup::Collection { .. } => false,
        }
    }

    /// Learns from a look-up that has `found` all of a pile.
    pub fn note(&self, lookup: &Lookup<'_>, found: usize) {
        match *lookup {
            Lookup::Marked { context, mark, after: None, limit } if found < limit => {
                self.learn(context, mark.into(), found as u64);
            }
            Lookup::Due { context, by: Timestamp::LAST, after: None, limit } if found < limit => {
                self.learn(context, Pile::DUE, found as u64);
            }
            _ => {}
        }
    }

    /// Follows a commit, and brings up to date the ledger that goes with it.
    pub fn follow(&mut self, changes: &[EntryChange], ledger: &mut Ledger) {
        let all = self.0.get_mut();
        let mut old_links = Vec::new();
        for EntryChange { before, after, .. } in changes {
            old_links.extend(before.iter().flat_map(Entry::links));
            for new in after.iter().flat_map(Entry::links) {
                let old = old_links
                    .iter()
                    .position(|old| old.context == new.context)
                    .map(|at| old_links.swap_remove(at));
                all.entry(new.context).or_default().follow(old.as_ref(), Some(&new));
            }
            for old in old_links.drain(..) {
                all.entry(old.context).or_default().follow(Some(&old), None);
            }
        }
        for state in &mut ledger.contexts {
            state.counts.clone_from(all.entry(state.id).or_default());
        }
    }
}
