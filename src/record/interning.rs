//! One copy of each field name. Every record repeats the same few, so reading one would otherwise
//! spend most of its allocations on them.

use std::cell::Cell;
use std::sync::Arc;

const SLOTS: usize = 256;
const LONGEST: usize = 32;

thread_local! {
    static RECENT: [Cell<Option<Arc<str>>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
}

pub(super) fn shared(name: &str) -> Arc<str> {
    if name.len() > LONGEST {
        return name.into();
    }
    let hash = name.bytes().fold(0, |hash: usize, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let share = |recent: &[Cell<Option<Arc<str>>>; SLOTS]| {
        let slot = &recent[hash % SLOTS];
        let text = slot.take().filter(|text| **text == *name).unwrap_or_else(|| name.into());
        slot.set(Some(text.clone()));
        text
    };
    RECENT.try_with(share).unwrap_or_else(|_| name.into())
}
