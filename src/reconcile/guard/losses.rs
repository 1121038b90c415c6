//! When deletes, or clears of one field, are too many. They are counted over a window of time, so that
//! a loss which creeps in between syncs is still one loss.

use crate::config::Settings;
use crate::record::{FieldName, Timestamp};
use crate::store::{GuardState, HoldKind, Loss};

/// Losses within this part of the window of each other share one count.
const SLOTS: u32 = 24;
/// The most counts that are kept, however many fields there are.
const MOST_COUNTS: usize = 256;

/// Whether losing `lost` records, or one field of so many, is too much where `left` keep it.
pub fn are_too_many(limits: &Settings, lost: u64, left: u64) -> bool {
    let lost_percent = lost.saturating_mul(100);
    let share = |percent: u64| lost.saturating_add(left).saturating_mul(percent);
    let is_half = limits.hold_share_over < 100 && lost_percent >= share(limits.hold_share_over);
    lost >= limits.hold_share_from && is_half || are_bulk(limits, lost, lost.saturating_add(left))
}

/// Whether deletes are too many by their number alone, with those that this session has `passed`.
pub fn are_over_limit(limits: &Settings, waiting: u64, passed: u64) -> bool {
    waiting + passed > limits.hold_deletes_over
}

/// Whether `some` of `all` records reach the bulk share.
pub fn are_bulk(limits: &Settings, some: u64, all: u64) -> bool {
    some >= limits.hold_bulk_from && some.saturating_mul(100) > all.saturating_mul(limits.hold_bulk_over)
}

/// A context that has lost `gone` rows looks emptied if it has no more than this many. A few may have been
/// saved into the empty folder of a drive that is not mounted.
pub fn most_rows_if_emptied(limits: &Settings, gone: u64) -> Option<u64> {
    (gone >= limits.hold_emptied_from.max(1)).then_some(gone / 10)
}

fn is_recent(limits: &Settings, loss: &Loss, now: Timestamp) -> bool {
    // The second test drops what a clock that ran far ahead has counted.
    now < loss.at + limits.hold_window && loss.at < now + limits.hold_window
}

/// What has passed within the window. `field` is `None` for deletes.
#[derive(Clone, Copy, Default)]
pub struct Recent {
    pub lost: u64,
    /// At least this many records still have the field.
    pub left: u64,
}

pub fn recent(state: &GuardState, limits: &Settings, field: Option<&FieldName>, now: Timestamp) -> Recent {
    let losses =
        state.losses.iter().filter(|loss| loss.field.as_ref() == field && is_recent(limits, loss, now));
    losses.fold(Recent::default(), |sum, loss| Recent { lost: sum.lost + loss.records, left: loss.others })
}

/// Counts losses that pass.
pub fn add(state: &mut GuardState, limits: &Settings, loss: Loss) {
    state.losses.retain(|earlier| is_recent(limits, earlier, loss.at));
    match state.losses.iter_mut().rfind(|earlier| earlier.field == loss.field) {
        Some(last) if loss.at < last.at + limits.hold_window / SLOTS => {
            last.records += loss.records;
            last.others = loss.others;
        }
        _ => state.losses.push(loss),
    }
    if state.losses.len() > MOST_COUNTS {
        let oldest_clear = state.losses.iter().position(|loss| loss.field.is_some());
        state.losses.remove(oldest_clear.unwrap_or(0));
    }
}

/// A person has seen and decided a batch, so what led up to it no longer counts.
pub fn start_anew(state: &mut GuardState, kind: HoldKind) {
    state.losses.retain(|loss| match kind {
        HoldKind::Deletes => loss.field.is_some(),
        HoldKind::Clears => loss.field.is_none(),
        HoldKind::Shuffle | HoldKind::Vanished => true,
        HoldKind::Rollback => false,
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_that_are_half_or_ten_that_are_over_a_tenth_are_too_many() {
        let cases =
            [(4, 0, false), (5, 5, true), (5, 6, false), (9, 10, false), (10, 89, true), (10, 90, false)];
        for (lost, left, expected) in cases {
            assert_eq!(are_too_many(&Settings::new(), lost, left), expected, "{lost} lost, {left} left");
        }
    }

    #[test]
    fn a_share_of_100_percent_holds_nothing() {
        assert!(!are_too_many(&Settings::new().hold_share_over(100).hold_bulk_over(100), 50, 0));
    }
}
