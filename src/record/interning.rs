//! One copy of each field name. Every record repeats the same few, so reading one would otherwise
//! spend most of its allocations on them.

use std::cell::Cell;
use std::sync::Arc;

const SLOTS: usize = 256;
const LONGEST: usize = 32;

thread_local! {
    static RECENT: [Cell<Option<Arc<str>>>; SLOTS] = const { [const { Cell::new(None) }; SLOTS] };
}

/// Four bytes at a time. With this factor the usual fields of a contact each have a slot to themselves.
fn slot_of(name: &str) -> usize {
    let mix = |hash: u32, word: u32| (hash ^ word).wrapping_mul(0x27D4_EB2F);
    let (words, rest) = name.as_bytes().as_chunks();
    let hash = words.iter().fold(name.len() as u32, |hash, word| mix(hash, u32::from_le_bytes(*word)));
    let hash = rest.iter().fold(hash, |hash, byte| mix(hash, (*byte).into()));
    (hash >> 24) as usize % SLOTS
}

pub(super) fn shared(name: &str) -> Arc<str> {
    if name.len() > LONGEST {
        return name.into();
    }
    let share = |recent: &[Cell<Option<Arc<str>>>; SLOTS]| {
        let slot = &recent[slot_of(name)];
        let text = slot.take().filter(|text| **text == *name).unwrap_or_else(|| name.into());
        slot.set(Some(text.clone()));
        text
    };
    RECENT.try_with(share).unwrap_or_else(|_| name.into())
}
